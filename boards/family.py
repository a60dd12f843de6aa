"""What the flow needs to know of an FPGA family. One module per family fills it in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from neurocomputer.boards.sdf import CellPort, TimingGraph
from neurocomputer.golden.validation import one_of
from neurocomputer.hdl.cost import Resources

if TYPE_CHECKING:
    from amaranth import Instance, Value

    from neurocomputer.boards.definition import Board

#: The top module, and the stem of every file that a build writes but its report.
DESIGN = "neurocomputer"
NETLIST = f"{DESIGN}.netlist.json"
DEFAULT_IO_STANDARD = "LVCMOS33"

type Pull = Literal["NONE", "UP", "DOWN"]


class Port(NamedTuple):
    """A port of the top module, and the constraints on its pin."""

    name: str
    pin: str
    io_standard: str
    pull: Pull


class Tie(NamedTuple):
    """One way to hold a pin that the design does not use."""

    #: The level that the pin drives, or `None` for an input.
    level: int | None
    pull: Pull


#: The values of a board's `ties`. "none" leaves the pin as the device's default.
TIES = {
    "high": Tie(1, "NONE"),
    "low": Tie(0, "NONE"),
    "pull-up": Tie(None, "UP"),
    "pull-down": Tie(None, "DOWN"),
    "none": None,
}


class Pll(NamedTuple):
    """One setting of a family's PLL."""

    mhz: float
    #: The primitive's parameters.
    dividers: Mapping[str, int]


class TimingPath(NamedTuple):
    """A path between two registers."""

    #: The clock period that it needs, with setup time and clock skew.
    period_ns: float
    #: The arrival time at each port, in nanoseconds after the clock edge.
    steps: Sequence[tuple[float, CellPort]]


class TimingSupplement(NamedTuple):
    """The steps that cover the paths that a family's router does not time."""

    #: Changes Yosys's JSON netlist in place, before the router reads it.
    adapt_netlist: Callable[[dict[str, Any]], None]
    #: Finds the slowest untimed path from the routed delays.
    find_untimed_path: Callable[[TimingGraph], TimingPath | None]


def check_io_standards(board: Board, uart: Collection[str], crystal: Collection[str]) -> None:
    """Raise `ValueError` unless the board's I/O standards are among these."""
    one_of("io_standard", board.io_standard, uart)
    if board.crystal_io_standard:
        one_of("crystal_io_standard", board.crystal_io_standard, crystal)


class Device(NamedTuple):
    resources: Resources
    #: What the family's tools call it.
    tool_name: str


class Family(ABC):
    """A family's devices, PLL, constraint format and tools."""

    #: Its name in the cost model.
    name: ClassVar[str]
    devices: ClassVar[Mapping[str, Device]]
    #: The share of a device's logic that nextpnr can place and route.
    routable_share: ClassVar[float]
    #: Whether its boards ship wired so that only the flash can be programmed.
    usually_flash_only: ClassVar[bool] = False
    #: Yosys's command.
    synthesis: ClassVar[str]
    #: The console scripts that place and route, and that write the bitstream.
    router: ClassVar[str]
    packer: ClassVar[str]
    #: File names in the build folder.
    constraint_file: ClassVar[str]
    routed_file: ClassVar[str]
    bitstream: ClassVar[str]
    #: The router's option that writes `routed_file`.
    routed_option: ClassVar[str]
    #: The field of `Resources` that each cell type in the router's report adds to, and how much.
    cells: ClassVar[Mapping[str, tuple[str, int]]]
    #: Set if the router's own timing analysis omits some paths.
    timing_supplement: ClassVar[TimingSupplement | None] = None

    @abstractmethod
    def check_board(self, board: Board) -> None:
        """Raise `ValueError` for a setting on which the tools would fail without a clear cause."""

    @abstractmethod
    def plls(self, crystal_mhz: float) -> Iterator[Pll]:
        """Every setting within the data sheet's limits. Of two with one output, the first wins."""

    @abstractmethod
    def pll_instance(
        self, board: Board, pll: Pll, *, crystal: Value, clock: Value, locked: Value
    ) -> Instance:
        """The PLL primitive."""

    @abstractmethod
    def constraints(self, board: Board) -> str:
        """The text that puts the top module's ports on the board's pins."""

    @abstractmethod
    def router_arguments(self, board: Board) -> list[str]:
        """The arguments that name the device and `constraint_file`."""

    def placer_arguments(self, used: Resources, available: Resources) -> list[str]:
        """Any more that suit a design of this size."""
        return []

    @abstractmethod
    def packer_arguments(self, board: Board) -> list[str]:
        """The arguments that turn `routed_file` into `bitstream`."""
