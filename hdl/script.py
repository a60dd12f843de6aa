"""The words that the sequencer's routines are written in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from amaranth.hdl import Const, Module, Signal, Value

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.commands import Register, registers
from neurocomputer.golden.config import RULES, Config
from neurocomputer.hdl.bits import BitMemory, Unloader
from neurocomputer.hdl.catalogue import Catalogue, Request
from neurocomputer.hdl.distance import DistanceCounter
from neurocomputer.hdl.flow import FlowEngine
from neurocomputer.hdl.normaliser import Normaliser
from neurocomputer.hdl.operation import Extent, Sink, Source
from neurocomputer.hdl.packets import Packets
from neurocomputer.hdl.update import relays_rows
from neurocomputer.hdl.vector import VectorUnit


@dataclass(frozen=True)
class Units:
    bits: BitMemory
    unloader: Unloader
    flow: FlowEngine
    vector: VectorUnit
    normaliser: Normaliser
    catalogue: Catalogue | None
    counter: DistanceCounter


class Routine(Protocol):
    """Some of the sequencer's states. Its constructor adds the logic that runs in every state."""

    def build(self) -> None:
        """Add the states."""


class Script(Packets):
    """The sequencer's state machine, as it is being built, and the registers that all routines see.

    Each context manager makes a state that runs a unit. Its body applies in the cycle in which the
    unit is done, and says where to go next.
    """

    def __init__(
        self, m: Module, core: Any, config: Config, units: Units, memory: Snapshot | None
    ) -> None:
        super().__init__(m, core, config.neurons)
        self.config, self.formats, self.units = config, config.formats, units
        self.specs = registers(config)
        self.preloaded, held = memory is not None, memory.registers if memory else {}
        self.registers = {
            name: Signal(
                range(spec.most + 1), init=held.get(name, spec.reset), name=name.name.lower()
            )
            for name, spec in self.specs.items()
        }
        #: A command's single payload word; then its reply's.
        self.argument = Signal(32)
        self.outcome = Signal(2)

    def rule_is(self, *rules: str) -> Value:
        codes = [RULES.index(rule) for rule in rules if rule in self.config.rules]
        if len(codes) == len(self.config.rules):
            return Const(1)
        return self.registers[Register.RULE].matches(*codes)

    @contextmanager
    def running(self, state: str, unit: Any, *inputs: Any) -> Iterator[None]:
        with self.m.State(state):
            self.m.d.comb += [unit.run.eq(1), *inputs]
            with self.m.If(unit.done):
                yield

    @contextmanager
    def vector(self, state: str, **operation: Any) -> Iterator[None]:
        """One pass of the vector unit. What `operation` leaves out is zero; `factor` is then 1."""
        vector = self.units.vector
        fields = ({"factor": 1} | operation).items()
        with self.running(
            state, vector, *(vector.operation[name].eq(value) for name, value in fields)
        ):
            yield

    @contextmanager
    def blocks(
        self, state: str, first: dict[str, Any], second: dict[str, Any], *, once: bool = False
    ) -> Iterator[None]:
        """Two passes for each block of rows. With `once`, only the first block has the first."""
        with self.vector(state, **first):
            self.m.next = f"{state}_2"
        with self.vector(f"{state}_2", **second):
            self.m.d.comb += self.units.vector.next_block.eq(1)
            self.m.next = f"{state}_2" if once else state
            with self.m.If(self.units.vector.last_block):
                yield

    @contextmanager
    def update(
        self, state: str, rows: dict[str, Any], *, once: bool = False, **columns: Any
    ) -> Iterator[None]:
        """One dithered update of the weights: load each block's `rows`, then sweep the columns."""
        loading = rows | {"extent": Extent.BLOCK, "sink": Sink.ROW}
        with self.blocks(state, loading, columns, once=once):
            updates = self.registers[Register.UPDATES]
            self.m.d.sync += updates.eq(updates + 1)
            yield

    @contextmanager
    def update_by_unit(self, state: str, sink: Sink) -> Iterator[None]:
        """Add or subtract u u^T. Its rows are its columns, so a sweep can relay them."""
        with self.update(state, self.unit, once=relays_rows(self.config), **self.unit, sink=sink):
            yield

    @contextmanager
    def product(self, state: str, **result: Any) -> Iterator[None]:
        """Pass -C X through the vector unit."""
        sweep = {"source": Source.X, "sink": Sink.MULTIPLY}
        with self.blocks(state, sweep, result | {"extent": Extent.BLOCK, "source": Source.PRODUCT}):
            yield

    @contextmanager
    def catalogue(self, state: str, request: Request) -> Iterator[None]:
        """One request to the catalogue, or an empty cycle in a core without one."""
        if self.units.catalogue is None:
            with self.m.State(state):
                yield
        else:
            with self.running(
                state, self.units.catalogue, self.units.catalogue.request.eq(request)
            ):
                yield

    @contextmanager
    def normalise(self, state: str, at_least: Value | None = None) -> Iterator[None]:
        """Find the scale for `unit`, from the loaded energy or from `at_least` if that is more."""
        normaliser = self.units.normaliser
        if at_least is not None:
            # The comparison takes two cycles.
            for now, then in (
                (state, f"{state}_COMPARE"),
                (f"{state}_COMPARE", f"{state}_GREATER"),
            ):
                with self.m.State(now):
                    self.m.d.comb += normaliser.energy.eq(at_least)
                    self.m.next = then
            with self.m.State(f"{state}_GREATER"):
                self.m.d.comb += [
                    normaliser.energy.eq(at_least),
                    normaliser.load.eq(normaliser.exceeds),
                ]
                self.m.next = state = f"{state}_ROOT"
        with self.running(state, normaliser):
            yield

    @property
    def unit(self) -> dict[str, Any]:
        """The part of an operation that reads U, normalised."""
        normaliser = self.units.normaliser
        return {"source": Source.U, "factor": normaliser.factor, "shift": normaliser.shift}
