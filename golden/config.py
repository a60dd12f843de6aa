"""One configuration for the float reference, the integer model and the RTL."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, Self

from neurocomputer.golden.formats import Formats, default_weight_bits, narrowest_weight_bits
from neurocomputer.golden.validation import one_of, real_number, true_or_false, whole_number

#: A rule's position here is its code on the chip.
RULES = ("projection", "hebb", "widrow-hoff", "stream")
WEIGHT_RAMS = ("dual-port", "single-port")
#: The fields that a host can change on a built core.
SETTINGS = ("rule", "capacity", "iteration_limit", "deep_rounds", "fading")
#: The fields that give a memory's bits their meaning.
ESSENTIALS = ("neurons", "weight_bits", "rule")
MAX_NEURONS = 8192
MAX_WEIGHT_BITS = 24
MAX_CATALOGUE = 65535
#: The greatest `iteration_limit` and `deep_rounds`.
MAX_LIMIT = 255
DEFAULT_ITERATION_LIMIT = 64
DEFAULT_DEEP_ROUNDS = 96
DEFAULT_LANES = 64
DEFAULT_NEURONS = 256


def overlaid(fields: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`fields`, with those `changes` that are set. Multipliers follow new lanes, unless given."""
    chosen = {name: value for name, value in changes.items() if value is not None}
    dropped = "multipliers" if "lanes" in chosen else None
    return {name: value for name, value in fields.items() if name != dropped} | chosen


@dataclasses.dataclass(frozen=True, init=False)
class Config:
    """A memory and the core that holds it. Whatever is left as `None` is derived from `neurons`.

    `lanes`, `multipliers`, `weight_ram` and `read_latency` change speed and area, never a result.
    """

    neurons: int
    #: The storage rule in use.
    rule: str
    #: Weights added to the fields in one cycle.
    lanes: int
    #: Weights rewritten in one cycle. Divides `lanes`.
    multipliers: int
    weight_bits: int
    #: Permit a `weight_bits` too narrow to learn safely, for experiments.
    allow_narrow: bool
    #: The rules that the core is built with; all by default. "hebb" brings unlearning.
    rules: tuple[str, ...]
    #: Whether the core is built with deep recall and completion.
    deep: bool
    #: Entries in the catalogue of stored patterns; 0 leaves it out.
    catalogue: int
    #: The rank past which the projection rule refuses a new pattern.
    capacity: int
    #: The most synchronous updates in one update-flow recall.
    iteration_limit: int
    #: The most rounds in one deep recall.
    deep_rounds: int
    #: The share of each weight that the stream rule removes per store (thrice on the diagonal).
    fading: float
    weight_ram: str
    #: Cycles from a weight's address to its value.
    read_latency: int

    def __init__(
        self,
        neurons: int,
        *,
        rule: str = "projection",
        lanes: int | None = None,
        multipliers: int | None = None,
        weight_bits: int | None = None,
        allow_narrow: bool = False,
        rules: Iterable[str] = RULES,
        deep: bool = True,
        catalogue: int | None = None,
        capacity: int | None = None,
        iteration_limit: int = DEFAULT_ITERATION_LIMIT,
        deep_rounds: int = DEFAULT_DEEP_ROUNDS,
        fading: float | None = None,
        weight_ram: str = "dual-port",
        read_latency: int = 2,
    ) -> None:
        neurons = whole_number("neurons", neurons, 2, MAX_NEURONS)
        lanes = min(neurons, DEFAULT_LANES) if lanes is None else lanes
        lanes = whole_number("lanes", lanes, 1, neurons)
        if multipliers is None:
            multipliers = next(k for k in range(min(lanes, 16), lanes + 1) if lanes % k == 0)
        if weight_bits is None:
            weight_bits = default_weight_bits(neurons)
        if catalogue is None:
            catalogue = max(256, 2 * neurons)
        if capacity is None:
            capacity = min(neurons - 1, math.ceil(4 * neurons / 5))
        if fading is None:
            fading = min(1 / (2 * neurons), 1 / 8)
        if isinstance(rules, str) or not isinstance(rules, Iterable):
            raise ValueError(f"rules must be a list of rule names, not {rules!r}")
        built = {one_of("each of rules", name, RULES) for name in rules}
        vars(self).update(
            neurons=neurons,
            rule=one_of("rule", rule, RULES),
            lanes=lanes,
            multipliers=whole_number("multipliers", multipliers, 1, lanes),
            weight_bits=whole_number("weight_bits", weight_bits, 6, MAX_WEIGHT_BITS),
            allow_narrow=true_or_false("allow_narrow", allow_narrow),
            rules=tuple(name for name in RULES if name in built),
            deep=true_or_false("deep", deep),
            catalogue=whole_number("catalogue", catalogue, 0, MAX_CATALOGUE),
            capacity=whole_number("capacity", capacity, 1, neurons),
            iteration_limit=whole_number("iteration_limit", iteration_limit, 1, MAX_LIMIT),
            deep_rounds=whole_number("deep_rounds", deep_rounds, 1, MAX_LIMIT),
            fading=real_number("fading", fading, 0, 1 / 8),
            weight_ram=one_of("weight_ram", weight_ram, WEIGHT_RAMS),
            read_latency=whole_number("read_latency", read_latency, 1, 4),
        )
        self._check_agreement()

    def _check_agreement(self) -> None:
        if self.lanes % self.multipliers:
            raise ValueError(f"multipliers ({self.multipliers}) must divide lanes ({self.lanes})")
        if self.rule not in self.rules:
            raise ValueError(f"rule {self.rule!r} is not among the rules built in: {self.rules}")
        narrowest = narrowest_weight_bits(self.neurons)
        if self.weight_bits < narrowest and not self.allow_narrow:
            raise ValueError(
                f"weight_bits={self.weight_bits} is too narrow to learn safely with "
                f"{self.neurons} neurons: use {narrowest} or more, or set allow_narrow "
                "(--allow-narrow) to experiment"
            )
        if self.fading and not self.formats.fading_code(self.fading):
            raise ValueError(
                f"fading={self.fading:g} rounds to nothing at {self.weight_bits} weight bits: "
                f"use 0, or {1 / self.formats.vector_one:g} or more"
            )

    @classmethod
    def from_mapping(cls, options: Mapping[str, Any]) -> Self:
        """Build a configuration from the keys of a file, refusing unknown ones."""
        names = [field.name for field in dataclasses.fields(cls)]
        for key in options:
            one_of("a configuration key", key, names)
        if "neurons" not in options:
            raise ValueError("the configuration does not say how many neurons it has")
        return cls(**options)

    def as_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON and for `from_mapping`."""
        return dataclasses.asdict(self) | {"rules": list(self.rules)}

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. Pass `None` to derive a field afresh."""
        return self.from_mapping(self.as_dict() | changes)

    def hardware(self) -> Self:
        """This core with its run-time settings at their defaults, so that one build serves all."""
        fields = {name: value for name, value in self.as_dict().items() if name not in SETTINGS}
        return self.from_mapping(fields | {"rule": self.rules[0]})

    @cached_property
    def formats(self) -> Formats:
        """Widths and thresholds."""
        return Formats(self.neurons, self.weight_bits)

    @property
    def groups(self) -> int:
        """Cycles that the lanes take for one column."""
        return math.ceil(self.neurons / self.lanes)

    @property
    def field_bits(self) -> int:
        return self.formats.field_bits

    @property
    def self_bits(self) -> int:
        """Width of the term that desaturation adds to a self-weight."""
        return self.weight_bits

    @property
    def banks(self) -> int:
        """Lanes for each multiplier."""
        return self.lanes // self.multipliers

    @property
    def blocks(self) -> int:
        """Cycles that the multipliers take for one column."""
        return math.ceil(self.neurons / self.multipliers)

    @property
    def index_bits(self) -> int:
        """Width of a pattern's index. The stream rule's indices wrap; the others stop."""
        return 31 if "stream" in self.rules else 16

    def entries(self, rule: str) -> int:
        """The catalogue entries that a rule uses: the stream rule keeps the newest N."""
        return min(self.catalogue, self.neurons) if rule == "stream" else self.catalogue

    def pattern_limit(self, rule: str) -> int:
        """The most stores between two clears, for all rules but stream. Hebb's counts must fit."""
        return min(65535, self.formats.weight_max) if rule == "hebb" else 65535
