"""What `store` and `recall` return. Each field has one value per pattern, or is a plain value
when a single pattern of shape (N,) was passed.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Mask, Patterns, Recalls, Stores
from neurocomputer.golden.commands import RecallOutcome, StoreOutcome
from neurocomputer.ledger import Listing
from neurocomputer.matching import Matches, find_matches

_WORDS = {
    kind: np.array([outcome.name.lower() for outcome in kind])
    for kind in (StoreOutcome, RecallOutcome)
}


def _shaped(values: NDArray[Any] | None, single: bool) -> Any:
    return values.item(0) if single and values is not None else values


def _words(codes: NDArray[Any], kind: type[StoreOutcome | RecallOutcome]) -> NDArray[np.str_]:
    return np.asarray(_WORDS[kind][codes])


@dataclass(frozen=True, eq=False)
class StoreResult:
    #: "stored", or "dependent" if the weights held the pattern already.
    outcome: Any
    #: The index that `RecallResult.match` and `forget` know the pattern by.
    index: Any
    #: Clock cycles on the chip; `None` on the golden and float backends.
    cycles: Any

    def _repr_html_(self) -> str:
        from neurocomputer.notebook import store_html

        return store_html(self)

    @classmethod
    def of(cls, stores: Stores, indices: NDArray[np.int64], single: bool) -> StoreResult:
        columns = _words(stores.outcome, StoreOutcome), indices, stores.cycles
        return cls(*(_shaped(column, single) for column in columns))


@dataclass(frozen=True, eq=False)
class RecallResult:
    #: The final states, -1 or +1, shaped like the probes.
    states: Patterns
    #: How the last flow ended: "fixed", "cycle" (of length 2) or "limit".
    outcome: Any
    #: Synchronous updates that flipped something.
    iterations: Any
    #: Flips on the way from the probe to the final state.
    flips: Any
    #: Rounds of deep recall.
    rounds: Any
    #: The state is a fixed point, and the weights map it to itself within 1/8 in every neuron.
    in_span: Any
    #: The state is the negation of a stored pattern and equals none, and it is not `doubtful`.
    inverted: Any
    #: The index of the first stored pattern that equals the state; -1 if none or `doubtful`.
    match: Any
    #: The state is a stored pattern or its negation, but the probe is not credibly a copy of it.
    doubtful: Any
    #: The Hamming distance from the probe's known bits to the state.
    distance_bits: Any
    #: Clock cycles on the chip; `None` on the golden and float backends.
    cycles: Any
    probes: Patterns = field(repr=False)
    stored: Listing = field(repr=False)

    def _repr_html_(self) -> str:
        from neurocomputer.notebook import recall_html

        return recall_html(self)

    @classmethod
    def of(
        cls, recalls: Recalls, matches: Matches, probes: Patterns, stored: Listing
    ) -> RecallResult:
        single = probes.ndim == 1
        columns: dict[str, Any] = vars(recalls) | matches._asdict()
        columns["outcome"] = _words(recalls.outcome, RecallOutcome)
        states = columns.pop("states").reshape(probes.shape)
        shaped = {name: _shaped(column, single) for name, column in columns.items()}
        return cls(states=states, probes=probes, stored=stored, **shaped)

    def rematch(self, known: Mask | None, max_distance: int | None) -> RecallResult:
        """Return these states, with verdicts that the host finds from the `known` bits alone."""
        probes, states = np.atleast_2d(self.probes, self.states)
        matches = find_matches(self.stored, probes, known, states, max_distance)._asdict()
        single = self.states.ndim == 1
        return replace(self, **{name: _shaped(column, single) for name, column in matches.items()})

    @cached_property
    def verdict(self) -> Any:
        """ "match", "inverted", "doubtful", "mixture" (in the span, not listed) or "spurious"."""
        tests = np.atleast_1d(self.match >= 0, self.inverted, self.doubtful, self.in_span)
        words = np.select(tests, ["match", "inverted", "doubtful", "mixture"], "spurious")
        return _shaped(words, self.states.ndim == 1)

    @cached_property
    def name(self) -> Any:
        """The name of the matching pattern, or `None`."""
        names = [self.stored.name_of.get(index) for index in np.atleast_1d(self.match).tolist()]
        return names[0] if self.states.ndim == 1 else names

    @cached_property
    def nearest(self) -> Any:
        """The index of the stored pattern that the state negates, or else of the closest one.

        It is found on the host, and is -1 for an empty memory.
        """
        states, stored = np.atleast_2d(self.states), self.stored
        positions = stored.find_states(states)[0]
        for rows in stored.split_batches(np.flatnonzero(positions < 0)) if stored.names else ():
            positions[rows] = stored.compute_overlaps(states[rows]).argmax(1)
        return _shaped(np.append(stored.indices, -1)[positions], self.states.ndim == 1)
