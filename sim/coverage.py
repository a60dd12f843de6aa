"""Which lines of the core's Verilog, and which states and transitions, the benches reach."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from amaranth.hdl import Fragment

from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.hdl.core import Core
from neurocomputer.sim import design
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.trial import Trial

#: The least share of lines that passes. Every state and transition must be reached.
LINES_TARGET = 0.98

_MARK = "reached <= 1; // "
#: `left` is the state of a cycle ago, unless a reset has ended it.
_WATCHER = """  reg reached;
  integer left = -1;
  always @(posedge clk) left <= rst ? -1 : fsm_state;
"""
#: A line that does something when it runs. Contents of memories and empty arms would only pad.
_ASSIGNMENT = re.compile(r" +(?!words\[\d+\] = |assign |reg |wire |initial |\(\*)\S.* <?= .*;")
_MODULE = re.compile(rf"(?ms)^module {design.TOP}__([a-z]+)(?:_\d+)?\(.*?(?=^endmodule)")


@dataclass(frozen=True)
class Tally:
    total: int
    missed: list[str]

    @property
    def share(self) -> float:
        return 1 - len(self.missed) / self.total


@dataclass(frozen=True)
class Coverage:
    states: Tally
    transitions: Tally
    lines: Tally

    @property
    def passed(self) -> bool:
        machines = self.states.missed + self.transitions.missed
        return not machines and self.lines.share >= LINES_TARGET


def measure(config: Config, trials: Sequence[Trial]) -> Coverage:
    """Run the trials, which must pass, on a core that counts."""
    verilog = design.cached_verilog(
        [Path(__file__), design.core_verilog(config)], lambda: _watched(config)
    )
    with tempfile.TemporaryDirectory() as scratch:
        counts = Path(scratch, "coverage.dat")
        with NativeCore(
            config, stall_seed=trials[0].seed, verilog=verilog, coverage=counts
        ) as core:
            for trial in trials:
                if (verdict := trial.run(core)).mismatch:
                    raise NeurocomputerError(str(verdict))
        ran = _lines_run(counts.read_text("utf-8"))

    found: dict[str, dict[str, bool]] = {"state": {}, "transition": {}, "line": {}}
    module = ""
    for number, line in enumerate(verilog.splitlines(), 1):
        if line.startswith("module "):
            module = re.split(r"\W", line)[1]
        if _MARK in line:
            kind, name = line.partition(_MARK)[2].split(" ", 1)
            found[kind][name] = ran[number]
        elif number in ran and _ASSIGNMENT.fullmatch(line):
            found["line"][f"{module}, line {number}: {line.strip()}"] = ran[number]
    tallies = (
        Tally(len(points), [name for name, reached in points.items() if not reached])
        for points in found.values()
    )
    return Coverage(*tallies)


def _lines_run(counts: str) -> dict[int, bool]:
    """For each line in Verilator's counts, whether every block that it belongs to ran."""
    ran: dict[int, bool] = {}
    for spans, count in re.findall(r"(?m)\x01S\x02([\d,-]+).*' (\d+)$", counts):
        for span in spans.split(","):
            first, _, last = span.partition("-")
            for line in range(int(first), int(last or first) + 1):
                ran[line] = ran.get(line, True) and int(count) > 0
    return ran


def _watched(config: Config) -> str:
    """The core's Verilog, with one more line for each state and transition of each machine."""
    core = Fragment.get(Core(config.hardware()), None)

    def watch(module: re.Match[str]) -> str:
        if "fsm_state <= " not in module[0]:
            return module[0]
        names = core.find_generated(module[1], "fsm").decoding
        arms = {f"fsm_state == {code}": f"state {module[1]} {name}" for code, name in names.items()}
        for old, new in _transitions(module[0]):
            condition = f"left == {old} && fsm_state == {new}"
            arms[condition] = f"transition {module[1]} {names[old]} -> {names[new]}"
        blocks = (
            f"  always @(posedge clk) if (!rst && {condition}) begin\n    {_MARK}{name}\n  end\n"
            for condition, name in arms.items()
        )
        return "".join([module[0], _WATCHER, *blocks])

    return _MODULE.sub(watch, design.core_verilog(config))


def _transitions(module: str) -> Iterator[tuple[int, int]]:
    """Each assignment to the state, with the arm of the state's own case that holds it."""
    blocks = re.findall(r"(?ms)^    casez \(fsm_state\)$.*?^    endcase", module)
    (cases,) = (block for block in blocks if "fsm_state <= " in block)
    old = 0
    for arm, new in re.findall(r"(?m)^ {6}\d+'h(\w+):|fsm_state <= \d+'h(\w+);", cases):
        if arm:
            old = int(arm, 16)
        else:
            yield old, int(new, 16)
