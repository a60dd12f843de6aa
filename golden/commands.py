"""The command set: the one definition behind the RTL's decoder, the driver and the C header.

Commands and replies are packets of 32-bit words. A command is a header (an opcode in its low byte
and an argument above) and a payload. Every command gets one reply: a status word, a payload, and
last the count of clock cycles. A refused command changes nothing, and its reply has no payload.

Bit i of a pattern is bit i % 32 of word i // 32, and is 1 for +1. Weights take a word each, in
two's complement.
"""

import math
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.config import MAX_LIMIT, RULES, WEIGHT_RAMS, Config
from neurocomputer.golden.formats import DESATURATION_ONE, narrowest_weight_bits
from neurocomputer.golden.radius import compute_match_radius

type Words = NDArray[np.uint32]

WORD_BITS = 32
#: Changes with the meaning of any command.
VERSION = 2
#: The word that stands for "no match".
NO_MATCH = 0xFFFF_FFFF


class Field(NamedTuple):
    """Some bits of a word."""

    offset: int
    width: int
    meaning: str

    def put(self, value: Any) -> Any:
        """Move an integer, or an array of them, into place."""
        return value << self.offset

    def get(self, word: Any) -> Any:
        """Take the field out of a word, or an array of them."""
        return word >> self.offset & (1 << self.width) - 1

    @property
    def bits(self) -> slice:
        return slice(self.offset, self.offset + self.width)


class Opcode(IntEnum):
    IDENTIFY = 1
    CLEAR = 2
    STORE = 3
    RECALL = 4
    UNLEARN = 5
    GET = 6
    SET = 7
    READ_COLUMN = 8
    WRITE_COLUMN = 9
    READ_ENTRY = 10


class Status(IntEnum):
    OK = 0
    BAD_OPCODE = 1
    BAD_ARGUMENT = 2
    BAD_LENGTH = 3
    RANK_FULL = 4
    CATALOGUE_FULL = 5
    COUNT_FULL = 6
    SKIPPED = 7
    INCOMPLETE = 8


STATUSES = {
    Status.OK: "Done",
    Status.BAD_OPCODE: "There is no such command",
    Status.BAD_ARGUMENT: "Out of range, or not available in this core or under this rule",
    Status.BAD_LENGTH: "The packet is too short or too long",
    Status.RANK_FULL: "A new direction would take the rank past the capacity",
    Status.CATALOGUE_FULL: "The catalogue has no room for a new pattern",
    Status.COUNT_FULL: "The rule takes no more patterns until a CLEAR",
    Status.SKIPPED: "A chained store that follows a refused one",
    Status.INCOMPLETE: "A load has begun and not ended, so the memory may be half written",
}


class StoreMode(IntEnum):
    #: Learn the pattern, give it the next index and list it in the catalogue.
    LEARN = 0
    #: Only learn it: one step of a later Widrow-Hoff pass.
    REHEARSE = 1
    #: Only index and list it: restores a saved catalogue.
    LIST = 2


class Method(IntEnum):
    FLOW = 0
    DEEP = 1
    AUTO = 2


class StoreOutcome(IntEnum):
    STORED = 0
    DEPENDENT = 1


class RecallOutcome(IntEnum):
    FIXED = 0
    CYCLE = 1
    LIMIT = 2


class Loading(IntFlag):
    """The bits of the LOADING register."""

    #: Set by a flagged CLEAR. Patterns may be missing, so RECALL is refused.
    STARTED = 1
    #: Set by WRITE_COLUMN after that. The weights may be partial, so learning is refused too.
    COLUMN_WRITTEN = 2


HEADER = {
    "opcode": Field(0, 8, "The command"),
    "number": Field(8, 16, "A rule, register, column, catalogue slot, store mode or method"),
    "flag": Field(
        24, 1, "CLEAR: a load begins. STORE: chained. RECALL: a mask of the known bits follows"
    ),
    "with_distance": Field(25, 1, "RECALL: the reply's payload ends with the distance"),
}

STATUS = {
    "status": Field(0, 4, "0, or why the command was refused"),
    "outcome": Field(4, 2, "STORE: stored or dependent. RECALL: fixed, cycle or limit"),
    "in_span": Field(6, 1, "RECALL: the weights map the state to itself"),
    "inverted": Field(7, 1, "RECALL: only the state's negation matches"),
    "rounds": Field(8, 8, "RECALL: rounds of deep recall"),
    "iterations": Field(16, 16, "RECALL: synchronous updates"),
}

#: The words of IDENTIFY's reply.
IDENTITY = (
    {
        "version": Field(0, 8, "The version of the command set"),
        "weight_bits": Field(8, 8, "Bits in a weight"),
        "neurons": Field(16, 16, "Neurons"),
    },
    {
        "lanes": Field(0, 16, "Weights added in one cycle"),
        "multipliers": Field(16, 16, "Weights rewritten in one cycle"),
    },
    {
        "catalogue": Field(0, 16, "Catalogue entries"),
        "rules": Field(16, 4, "One bit for each rule that is built in; none if recall-only"),
        "deep": Field(20, 1, "Deep recall is built in"),
        "weight_ram": Field(21, 1, "The weight memory has a single port"),
        "read_latency": Field(22, 3, "Cycles from a weight's address to its value"),
    },
)


class Command(NamedTuple):
    """A command's description, for the docs and the C header."""

    number: str
    payload: str
    reply: str
    meaning: str


COMMANDS = {
    Opcode.IDENTIFY: Command("", "", "3 identity words", "Report the configuration"),
    Opcode.CLEAR: Command("rule", "", "", "Empty the memory and choose its rule"),
    Opcode.STORE: Command("store mode", "pattern", "", "Learn one pattern"),
    Opcode.RECALL: Command(
        "method",
        "probe, then the known mask if flagged",
        "flips, match, state, then the distance if requested",
        "Recall a state",
    ),
    Opcode.UNLEARN: Command("", "most steps", "steps taken", "Unlearn a Hebb memory"),
    Opcode.GET: Command("register", "", "value", "Read a register"),
    Opcode.SET: Command("register", "value", "", "Write a register"),
    Opcode.READ_COLUMN: Command("column", "", "N weights", "Read a column of weights"),
    Opcode.WRITE_COLUMN: Command("column", "N weights", "", "Write a column of weights"),
    Opcode.READ_ENTRY: Command("slot", "", "index, pattern", "Read a catalogue entry"),
}


class Register(IntEnum):
    RULE = 0
    ENTRIES = 1
    COUNT = 2
    RANK = 3
    UPDATES = 4
    EXPONENT = 5
    STEPS = 6
    NOISE_LOW = 7
    NOISE_HIGH = 8
    DESATURATION = 9
    ITERATION_LIMIT = 10
    CAPACITY = 11
    FADING = 12
    STRENGTH = 13
    SEED = 14
    DEEP_ROUNDS = 15
    RADIUS = 16
    LOADING = 17


@dataclass(frozen=True)
class RegisterSpec:
    """A register holds 0 to `most`. CLEAR resets those that belong to the memory."""

    most: int
    reset: int
    meaning: str
    of_memory: bool = False
    writable: bool = True
    #: It describes a change in progress, and is zero in a complete memory.
    transient: bool = False

    @property
    def saved(self) -> bool:
        """Whether the register travels with a memory's weights."""
        return self.of_memory and self.writable and not self.transient


#: The desaturation that suits each rule. Hebb recalls best with no self-connection at all.
DEFAULT_DESATURATION = {"projection": 0.15, "hebb": 0.0, "widrow-hoff": 0.15, "stream": 0.15}
#: Deep recall needs weights that are a projector.
DEEP_RULES = ("projection", "widrow-hoff")
_WORD_MAX = (1 << WORD_BITS) - 1


def desaturation_code(desaturation: float) -> int:
    return round(desaturation * DESATURATION_ONE)


def registers(config: Config) -> dict[Register, RegisterSpec]:
    """The registers that a core has."""
    formats, spec = config.formats, RegisterSpec
    table = {
        Register.RULE: spec(
            len(RULES) - 1, RULES.index(config.rule), "The rule in use", writable=False
        ),
        Register.ENTRIES: spec(config.catalogue, 0, "Catalogue entries in use", True, False),
        Register.COUNT: spec((1 << config.index_bits) - 1, 0, "The next pattern's index", True),
        Register.RANK: spec(config.neurons, 0, "Independent patterns (projection rule)", True),
        Register.UPDATES: spec(_WORD_MAX, 0, "Weight updates so far: the dither's seed", True),
        Register.DESATURATION: spec(
            DESATURATION_ONE,
            desaturation_code(DEFAULT_DESATURATION[config.rule]),
            f"D, times {DESATURATION_ONE}",
        ),
        Register.ITERATION_LIMIT: spec(
            MAX_LIMIT, config.iteration_limit, "The most updates in a flow"
        ),
        Register.CAPACITY: spec(config.neurons, config.capacity, "The greatest rank"),
        Register.LOADING: spec(
            sum(Loading), 0, "Nonzero during a load; write 0 to end it", True, transient=True
        ),
    }
    if config.catalogue:
        table[Register.RADIUS] = spec(
            config.neurons,
            compute_match_radius(config.neurons, config.catalogue),
            "The maximum distance from a probe to its match, in bits",
        )
    if config.deep:
        table[Register.DEEP_ROUNDS] = spec(
            MAX_LIMIT, config.deep_rounds, "The most rounds in a deep recall; 0 acts as 1"
        )
    if "stream" in config.rules:
        table[Register.FADING] = spec(
            formats.vector_one // 8,
            formats.fading_code(config.fading),
            f"The share that fades per store, times {formats.vector_one}",
        )
    if "hebb" in config.rules:
        noise_high = (1 << formats.energy_bits - WORD_BITS) - 1
        table |= {
            Register.EXPONENT: spec(127, 0, "Doublings of the weights by unlearning", True),
            Register.STEPS: spec((1 << 24) - 1, 0, "Unlearning steps so far", True),
            Register.NOISE_LOW: spec(_WORD_MAX, 0, "Unlearning's rounding noise, low word", True),
            Register.NOISE_HIGH: spec(noise_high, 0, "Its high word", True),
            Register.STRENGTH: spec(_WORD_MAX, 0, "N^2 / (2 strength); 0 picks a safe one"),
            Register.SEED: spec(_WORD_MAX, 0, "The seed of unlearning's random states"),
        }
    return dict(sorted(table.items()))


def pattern_words(neurons: int) -> int:
    return math.ceil(neurons / WORD_BITS)


def header(opcode: int, number: int = 0, flag: bool = False, with_distance: bool = False) -> int:
    values = {"opcode": opcode, "number": number, "flag": flag, "with_distance": with_distance}
    return pack_fields(HEADER, values)


def pack_fields(fields: dict[str, Field], values: dict[str, Any]) -> int:
    """The word that holds those of `values` that `fields` names."""
    return sum(field.put(int(values.get(name, 0))) for name, field in fields.items())


def pack_bits(bits: NDArray[Any]) -> Words:
    """Patterns or masks, (..., N), as words. Positive is 1."""
    packed = np.zeros((*bits.shape[:-1], 4 * pattern_words(bits.shape[-1])), np.uint8)
    packed[..., : math.ceil(bits.shape[-1] / 8)] = np.packbits(bits > 0, -1, bitorder="little")
    return packed.view("<u4")


def unpack_bits(words: Words, neurons: int) -> NDArray[np.int8]:
    """The -1/+1 patterns in (..., words)."""
    octets = np.ascontiguousarray(words, "<u4").view(np.uint8)
    return np.unpackbits(octets, -1, neurons, "little").view(np.int8) * np.int8(2) - np.int8(1)


def identity_words(config: Config) -> list[int]:
    """IDENTIFY's payload."""
    values = config.as_dict() | {
        "version": VERSION,
        "rules": sum(1 << RULES.index(rule) for rule in config.rules),
        "weight_ram": WEIGHT_RAMS.index(config.weight_ram),
    }
    return [pack_fields(fields, values) for fields in IDENTITY]


def is_recall_only(words: Words) -> bool:
    """Whether IDENTIFY's payload, which must be of this version, is a recall-only core's."""
    if (version := IDENTITY[0]["version"].get(int(words[0]))) != VERSION:
        raise ValueError(
            f"the core speaks version {version} of the command set, and this package version "
            f"{VERSION}: rebuild the bitstream"
        )
    return not IDENTITY[2]["rules"].get(int(words[2]))


def identity_config(words: Words) -> Config:
    """The configuration that IDENTIFY's payload describes, with its settings at their defaults."""
    if is_recall_only(words):
        raise ValueError(
            "this core is recall-only: use `recall --recall-only`, or `RecallOnly` in Python"
        )
    values = {
        name: field.get(int(word))
        for fields, word in zip(IDENTITY, words, strict=True)
        for name, field in fields.items()
        if name != "version"
    }
    rules = [rule for code, rule in enumerate(RULES) if values["rules"] >> code & 1]
    values |= {
        "rules": rules,
        "rule": next(iter(rules), None),
        "deep": bool(values["deep"]),
        "weight_ram": WEIGHT_RAMS[values["weight_ram"]],
        "allow_narrow": values["weight_bits"] < narrowest_weight_bits(values["neurons"]),
    }
    return Config.from_mapping(values)
