"""Model checking: a bench of claims around a unit, through Yosys to ABC.

Each claim must be proved for all time on the sound unit, and refuted on a broken one. Each goal
must be reached, so that no proof holds only because nothing happens.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from amaranth.back import rtlil
from amaranth.hdl import Cat, Fragment, Module, Mux, Signal, Value

from neurocomputer.golden.errors import write_file
from neurocomputer.hdl.logic import register
from neurocomputer.sim.tools import find_tool

_TO_GATES = (
    "read_rtlil bench.il; hierarchy -top bench; proc; flatten; opt_clean -purge; memory_collect; "
    "memory_map; opt_expr -fine -undriven -mux_undef; wreduce; opt_clean; techmap; "
    "setundef -zero; dffunmap; aigmap; opt_clean -purge; delete -input w:fault; design -save gates"
)
_FAULT_BITS = 8
#: ABC gives up after this long.
_SECONDS = 600
#: PDR gives no verdict on a flag that is low even in the states that cannot be reached.
_IN_ANY_STATE = "comb; cone -O 0; strash; dsat"


class Finding(NamedTuple):
    bench: str
    #: "claim", "goal", or "fault": a claim on the unit that is broken for it.
    kind: str
    name: str
    #: The length of a trace that breaks the claim or reaches the goal, if there is one.
    cycles: int | None
    passed: bool

    def __str__(self) -> str:
        found = {"claim": "refuted", "fault": "refuted when broken", "goal": "reached"}[self.kind]
        absent = "proved" if self.kind == "claim" and self.passed else "no verdict or no trace"
        result = absent if self.cycles is None else f"{found} in {self.cycles} cycles"
        return f"{self.bench}: {self.name}: {result}"


def moves(stream: Any) -> Value:
    return stream.valid & stream.ready


def _trace_cycles(log: str, skipped: int = 0) -> int | None:
    trace = re.search(r"was asserted in frame (\d+)", log)
    return int(trace[1]) + 1 + skipped if trace else None


class Bench:
    """A unit, whose insides are named by paths such as `flow.queue`, and what is said of it.

    The solver chooses the reset line and every free signal anew in each cycle.
    """

    def __init__(self, unit: Any) -> None:
        self.m = Module()
        self.m.submodules.unit = self._fragment = Fragment.get(unit, None)
        self._fault = Signal(_FAULT_BITS, name="fault")
        self._inputs = [self._fault]
        self._claims: dict[str, Value] = {}
        self._goals: dict[str, Value] = {}

    def part(self, path: str) -> Any:
        """The component at `path`."""
        return self._find(path).origins[0]

    def signal(self, path: str) -> Any:
        """The signal that a component drives, named by the last word of `path`."""
        return self._driver(path)[2]

    def in_state(self, path: str, *states: str) -> Value:
        machine = self._find(path).generated["fsm"]
        return machine.state.matches(*(machine.encoding[state] for state in states))

    def free(self, shape: Any = 1) -> Any:
        self._inputs.append(Signal(shape, name=f"free{len(self._inputs)}"))
        return self._inputs[-1]

    def drive(self, *ports: Any) -> None:
        """Leave these inputs to the solver."""
        self.m.d.comb += [port.eq(self.free(len(Value.cast(port)))) for port in ports]

    def constant(self, shape: Any) -> Any:
        """Any value, the same for all time."""
        chosen, held = Signal(reset_less=True), Signal(shape, reset_less=True)
        value = Mux(chosen, held, self.free(shape))
        self.m.d.sync += [chosen.eq(1), held.eq(value)]
        return value

    def cut(self, *paths: str) -> None:
        """Let these signals take any value. What is then proved holds for the real ones too."""
        for path in paths:
            self.force(path, self.free(len(self.signal(path))))

    def force(self, path: str, value: Any, when: Any = 1) -> None:
        """Drive a signal with `value` in place of its own logic. A register takes it a cycle on."""
        fragment, domain, signal = self._driver(path)
        forcing = Module()
        with forcing.If(when):
            forcing.d[domain] += signal.eq(value)
        fragment.add_statements(domain, Fragment.get(forcing, None).statements[domain])

    def past(self, value: Any) -> Any:
        """The value of a cycle ago, or zero after a reset."""
        return register(self.m, Value.cast(value), "past", reset=True)

    def flag(self, rise: Value, fall: Value) -> Signal:
        """High from the cycle after `rise` to that of `fall`, which wins."""
        flag = Signal()
        self.m.d.sync += flag.eq((flag | rise) & ~fall)
        return flag

    def withdraws(self, stream: Any) -> Value:
        """Whether a stream changes or drops a word that has not moved."""
        changed = Value.cast(stream.payload) != self.past(stream.payload)
        return self.past(stream.valid & ~stream.ready) & (~stream.valid | changed)

    def lasting(self, condition: Value, cycles: int) -> Value:
        """Whether `condition` has held for more than so many cycles on end."""
        history = Signal(cycles)  # A counter would be smaller, and far harder to prove.
        self.m.d.sync += history.eq(Cat(1, history) & condition.replicate(cycles))
        return condition & history[-1]

    def never(self, name: str, violation: Value, broken: tuple[str, Any]) -> None:
        """Claim `name`, which must fail once the signal at a path is forced to a value."""
        self._claims[name] = violation
        self.force(*broken, when=self._fault == len(self._claims))

    def reach(self, name: str, goal: Value) -> None:
        self._goals[name] = goal

    def check(self, name: str) -> Iterator[Finding]:
        yosys = find_tool("yosys")
        flags = Signal(len(self._claims) + len(self._goals), name="flags")
        self.m.d.comb += flags.eq(Cat(*self._claims.values(), *self._goals.values()))
        variants = (
            f"design -load gates; connect -nounset -set fault {_FAULT_BITS}'d{fault}; "
            f"write_aiger -zinit {fault}.aig"
            for fault in range(len(self._claims) + 1)
        )
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            design = rtlil.convert(self.m, "bench", ports=[*self._inputs, flags], emit_src=False)
            write_file(folder / "bench.il", design)
            yosys.run("-q", "-p", "; ".join([_TO_GATES, *variants]), cwd=folder)

            def solve(kind: str, what: str, flag: int, fault: int = 0) -> Finding:
                def run(engine: str) -> str:
                    script = f"&r {fault}.aig; &cone -O {flag}; &scl; &put; {engine}"
                    return yosys.companion("yosys-abc").run("-s", "-c", script, cwd=folder)

                if kind != "claim":
                    cycles = _trace_cycles(run(f"dc2; bmc3 -F 400 -T {_SECONDS}"))
                    return Finding(name, kind, what, cycles, cycles is not None)
                # Looking a cycle ahead spares the prover the registers that hold past values.
                # It leaves the first cycle out, so that is checked by itself.
                first = run("bmc3 -F 1")
                later = run(f"enlarge -F 2; scleanup; dc2; pdr -T {_SECONDS}; {_IN_ANY_STATE}")
                proved = "Property proved" in later or "UNSATISFIABLE" in later
                cycles = _trace_cycles(first) or _trace_cycles(later, skipped=1)
                return Finding(name, kind, what, cycles, proved and not cycles)

            for flag, claim in enumerate(self._claims):
                yield solve("claim", claim, flag)
                yield solve("fault", claim, flag, flag + 1)
            for flag, goal in enumerate(self._goals, len(self._claims)):
                yield solve("goal", goal, flag)

    def _find(self, path: str) -> Any:
        fragment = self._fragment
        for name in filter(None, path.split(".")):
            fragment = fragment.find_subfragment(name)
        return fragment

    def _driver(self, path: str) -> tuple[Any, str, Any]:
        holder, _, name = path.rpartition(".")
        fragment = self._find(holder)
        (found,) = (
            (fragment, domain, signal)
            for domain, statements in fragment.statements.items()
            for signal in statements._lhs_signals()
            if signal.name == name
        )
        return found


type Proof = Callable[[], Bench]
