"""Boards: the built-in ones, and those that users define in TOML with the same keys."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from neurocomputer.boards.built_in import BUILT_IN
from neurocomputer.boards.ecp5 import Ecp5
from neurocomputer.boards.family import DEFAULT_IO_STANDARD, TIES, Family, Pll, Port, Tie
from neurocomputer.boards.gowin import Gowin
from neurocomputer.boards.ice40 import Ice40
from neurocomputer.boards.platforms import apply_platform
from neurocomputer.golden.config import DEFAULT_NEURONS, Config
from neurocomputer.golden.frames import BAUD_RATES
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.golden.settings_file import read_settings
from neurocomputer.golden.validation import one_of, real_number, whole_number
from neurocomputer.hdl.cost import Resources

FAMILIES: dict[str, Family] = {
    device: family for family in (Ice40(), Ecp5(), Gowin()) for device in family.devices
}
#: A clock that was printed to two decimals and typed back still finds its PLL setting.
_ROUNDING_MHZ = 0.005


@dataclasses.dataclass(frozen=True, kw_only=True)
class Board:
    """An FPGA with a crystal and a serial port. `rx_pin` is the FPGA's input."""

    name: str
    device: str
    package: str = ""
    #: An ECP5's speed grade.
    speed: int = 6
    crystal_pin: str
    crystal_mhz: float
    rx_pin: str
    tx_pin: str
    io_standard: str = DEFAULT_IO_STANDARD
    #: The crystal's I/O standard, if it differs from `io_standard`.
    crystal_io_standard: str = ""
    #: How to hold other pins: a key of `TIES` for each.
    ties: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: The fastest rate of the board's serial bridge.
    baud: int = 115_200
    #: The clock that a build aims for first.
    clock_mhz: float = 50
    #: The board's name in openFPGALoader.
    programmer: str = ""
    #: Fields of the default `Config`. Those left out are chosen to fit.
    config: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    #: Cores for other numbers of neurons: each is like `config`, and may have its own `clock_mhz`.
    designs: Sequence[Mapping[str, Any]] = ()

    @classmethod
    def from_mapping(cls, keys: Mapping[str, Any]) -> Self:
        """Check a definition. Its `platform`, a class of amaranth-boards, fills in the pins."""
        fields = dataclasses.fields(cls)
        for key in keys:
            one_of("a board's key", key, ["platform", *(field.name for field in fields)])
        values = dict(keys)
        if "platform" in values:
            values = apply_platform(values.pop("platform"), values, FAMILIES)
        for key in ("device", "crystal_pin", "crystal_mhz", "rx_pin", "tx_pin"):
            if values.get(key, "") == "":
                raise ValueError(f"the board needs {key}")
        for key in values.keys() & {field.name for field in fields if field.type is str}:
            if key != "name":
                values[key] = _word(key, values[key])
        values["ties"] = _normalise_ties(values.get("ties", {}))
        board = cls(**values)
        board._check()
        return board

    def _check(self) -> None:
        one_of("device", self.device, FAMILIES)
        if not isinstance(self.name, str) or not re.fullmatch(r"[^\0-\x1f\x7f-\x9f]+", self.name):
            raise ValueError(f"name must be one line of text, not {self.name!r}")
        if not self.package and not isinstance(self.family, Gowin):
            raise ValueError("the board needs package")
        if len(set(self.pins.values())) < len(self.pins):
            raise ValueError(f"crystal_pin, rx_pin and tx_pin must differ: {self.pins}")
        for port in self.tie_ports:
            if port.pin in self.pins.values():
                raise ValueError(f"ties.{port.pin} names a pin that is in use: {self.pins}")
        self.family.check_board(self)
        whole_number("speed", self.speed, 6, 8)
        whole_number("baud", self.baud, min(BAUD_RATES), max(BAUD_RATES))
        real_number("crystal_mhz", self.crystal_mhz, 3, 400)
        if not self.plls:
            raise ValueError(f"the {self.device}'s PLL cannot run from {self.crystal_mhz:g} MHz")
        if not isinstance(self.config, Mapping):
            raise ValueError(f"config must be a table, not {self.config!r}")
        if not isinstance(self.designs, list | tuple) or not all(
            isinstance(design, Mapping) and "neurons" in design for design in self.designs
        ):
            raise ValueError(f"designs must be tables that each have neurons, not {self.designs!r}")
        for fields, clock_mhz in self._cores:
            self.pll(clock_mhz)
            Config.from_mapping({"neurons": DEFAULT_NEURONS, **fields})

    @cached_property
    def _cores(self) -> list[tuple[Mapping[str, Any], float]]:
        designs = [dict(design) for design in self.designs]
        clocks = [design.pop("clock_mhz", self.clock_mhz) for design in designs]
        return [*zip(designs, clocks, strict=True), (self.config, self.clock_mhz)]

    def own_fields(self, neurons: int) -> Mapping[str, Any] | None:
        """The fields that the board chooses for a core of this size, if it has any for it."""
        return next((f for f, _ in self._cores if f.get("neurons", neurons) == neurons), None)

    def clock_for(self, config: Config | RecallOnlyConfig) -> float:
        """The clock that a build aims for first: a design's own, if the core is that design."""
        built = config.as_dict()
        own = (mhz for f, mhz in self._cores if all(built.get(key) == f[key] for key in f))
        return next(own, self.clock_mhz)

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON and for `from_mapping`."""
        return dataclasses.asdict(self)

    @property
    def family(self) -> Family:
        return FAMILIES[self.device]

    @property
    def resources(self) -> Resources:
        """All that the device has."""
        return self.family.devices[self.device].resources

    @property
    def pins(self) -> dict[str, str]:
        """The pins of the crystal and the UART, by port name."""
        return {"crystal": self.crystal_pin, "rx": self.rx_pin, "tx": self.tx_pin}

    @property
    def tie_ports(self) -> dict[Port, Tie]:
        """The top module's port for each tied pin."""
        return {
            Port(f"tie_{pin}", pin, self.io_standard, tie.pull): tie
            for pin, level in self.ties.items()
            if (tie := TIES[level])
        }

    @property
    def ports(self) -> list[Port]:
        """Every port of the top module."""
        return [
            Port("crystal", self.crystal_pin, self.crystal_io_standard or self.io_standard, "NONE"),
            Port("rx", self.rx_pin, self.io_standard, "UP"),
            Port("tx", self.tx_pin, self.io_standard, "UP"),
            *self.tie_ports,
        ]

    @cached_property
    def plls(self) -> list[Pll]:
        """One setting for each clock that the PLL can make, slowest first."""
        settings: dict[float, Pll] = {}
        for pll in self.family.plls(self.crystal_mhz):
            settings.setdefault(round(pll.mhz, 6), pll)
        return [settings[mhz] for mhz in sorted(settings)]

    def pll(self, mhz: float) -> Pll:
        """The setting with the fastest clock that is not above `mhz`."""
        slowest, fastest = (round(self.plls[end].mhz, 2) for end in (0, -1))
        mhz = real_number(f"the clock of {self.name}, in MHz,", mhz, slowest, fastest)
        return next(pll for pll in reversed(self.plls) if pll.mhz <= mhz + _ROUNDING_MHZ + 1e-9)


def load_board(name: str | Path) -> Board:
    """A built-in board by its name, or the board that a TOML file defines."""
    if isinstance(name, str) and name.lower() in BUILT_IN:
        return Board.from_mapping({"name": name.lower(), **BUILT_IN[name.lower()]})
    path = Path(name)
    if not path.is_file():
        raise ValueError(
            f"there is no board {str(name)!r}: name one of {', '.join(BUILT_IN)}, or a TOML file"
        )
    keys = read_settings(path)
    try:
        return Board.from_mapping({"name": path.stem} | keys)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _word(key: str, value: object) -> str:
    """These values end up in constraint files and on command lines, so each is one plain word."""
    if type(value) not in (str, int) or not re.fullmatch(r"(\w[\w/-]*)?", str(value), re.ASCII):
        raise ValueError(f"{key} must be one word of letters and digits, not {value!r}")
    return str(value).upper() if key.endswith(("_pin", "io_standard")) else str(value)


def _normalise_ties(ties: object) -> dict[str, str]:
    """Return the `ties` table with its pins in upper case, after checking each entry."""
    if not isinstance(ties, Mapping):
        raise ValueError(f'ties must be a table such as {{ L2 = "high" }}, not {ties!r}')
    normalised: dict[str, str] = {}
    for key, level in ties.items():
        if not re.fullmatch(r"[A-Za-z0-9]+", str(key)):
            raise ValueError(f"a pin in ties must be letters and digits, not {key!r}")
        if (pin := str(key).upper()) in normalised:
            raise ValueError(f"ties names pin {pin} twice")
        spelling = level.lower() if isinstance(level, str) else level
        normalised[pin] = one_of(f"ties.{key}", spelling, TIES)
    return normalised
