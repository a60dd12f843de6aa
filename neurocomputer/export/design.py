"""What to export."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth.lib import wiring

from neurocomputer.export.arty import PARTS, PORTS, Arty, ArtyTop, select_arty_baud
from neurocomputer.export.buses import BUSES, BusTop
from neurocomputer.export.names import identifier
from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.config import Config
from neurocomputer.golden.machine import Machine, Responder
from neurocomputer.golden.recall_only import RecallOnlyConfig, RecallOnlyMachine
from neurocomputer.golden.validation import one_of
from neurocomputer.hdl.core import Core
from neurocomputer.hdl.dispatcher import RecallOnlyCore


@dataclass(frozen=True)
class Design:
    """A core, and what stands around it. The configuration's settings are its values at reset."""

    config: Config | RecallOnlyConfig
    #: The top module, and the stem of each file.
    name: str = "neurocomputer"
    #: Starts the names of the inner modules, and all names in C. By default, `name`.
    prefix: str | None = None
    #: One of `BUSES`; AXI4-Stream by default.
    bus: str | None = None
    #: One of `PARTS`, for a whole design behind that board's serial port, with no bus.
    board: str | None = None
    #: What a learning core holds from power-up. A recall-only core's weights are in `config`.
    memory: Snapshot | None = None
    #: The rate of a board's serial port; 3 Mbaud by default.
    baud: int | None = None

    def __post_init__(self) -> None:
        identifier("name", self.name)
        if self.prefix is not None:
            identifier("prefix", self.prefix)
        if self.bus is not None:
            one_of("bus", self.bus, BUSES)
        if self.board is not None:
            one_of("board", self.board, PARTS)
            if self.bus is not None:
                raise ValueError("a board's design has a serial port, and no bus: choose one")
            select_arty_baud(self.baud)
        elif self.baud is not None:
            raise ValueError("baud needs a board: a design with a bus has no serial port")
        if self.name in self.ports:
            raise ValueError(f"the name cannot be {self.name!r}, which is one of its ports")
        if isinstance(self.config, RecallOnlyConfig):
            if self.memory:
                raise ValueError("a recall-only core takes its weights from its configuration")
        elif self.memory and self.config.weight_ram == "single-port":
            raise ValueError(
                "the iCE40's SPRAM (single-port weight RAM) cannot be initialised, so it cannot "
                "start up holding a memory: use block RAM, or write the memory from a host"
            )

    @property
    def bus_name(self) -> str:
        return self.bus or "axi-stream"

    @property
    def ports(self) -> dict[str, Any]:
        return PORTS if self.board else BUSES[self.bus_name].ports

    @property
    def preloaded(self) -> bool:
        held = self.config.weights if isinstance(self.config, RecallOnlyConfig) else self.memory
        return held is not None

    @property
    def learning_config(self) -> Config:
        """`config`, or a learning core of its size that is slower at every command."""
        if isinstance(self.config, RecallOnlyConfig):
            return Config(self.config.neurons, lanes=1)
        return self.config

    @cached_property
    def arty(self) -> Arty | None:
        return Arty(self.board, self.baud) if self.board else None

    def top(self) -> wiring.Component:
        if isinstance(self.config, RecallOnlyConfig):
            core: wiring.Component = RecallOnlyCore(self.config)
        else:
            core = Core(self.config, self.memory)
        if self.arty:
            return ArtyTop(self.arty, core, self.config.neurons)
        return BusTop(BUSES[self.bus_name], core)

    def machine(self) -> Responder:
        """The golden model of this design at power-up."""
        if isinstance(self.config, RecallOnlyConfig):
            return RecallOnlyMachine(self.config)
        machine = Machine(self.config)
        if self.memory:
            machine.model.restore(self.memory)
        return machine
