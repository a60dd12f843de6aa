"""The host's list of what was stored: patterns, their indices and their names."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Counts, Mask, Patterns
from neurocomputer.golden.catalogue import Catalogue
from neurocomputer.golden.config import Config
from neurocomputer.golden.validation import whole_number

type Reals = NDArray[np.float32]

#: Pairs of a state and a stored pattern that are compared at a time.
_PAIRS_AT_ONCE = 1 << 18


class Record(NamedTuple):
    number: int
    name: str | None
    pattern: bytes


@dataclass(frozen=True)
class Listing:
    """A ledger at one moment, oldest first."""

    indices: Counts
    names: tuple[str | None, ...]
    patterns: Patterns

    @cached_property
    def name_of(self) -> dict[int, str | None]:
        return dict(zip(self.indices.tolist(), self.names, strict=True))

    @cached_property
    def _real_patterns(self) -> Reals:
        return self.patterns.astype(np.float32)

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {index: position for position, index in enumerate(self.indices.tolist())}

    @cached_property
    def _catalogue(self) -> Catalogue:
        catalogue = Catalogue(len(self.indices))
        for position, pattern in enumerate(self.patterns):
            catalogue.add(position, pattern)
        return catalogue

    @cached_property
    def _separations(self) -> Reals:
        """The values of `get_separations`, or -1 until they are first needed."""
        return np.full(len(self.indices), -1, np.float32)

    def find_indices(self, indices: Counts) -> Counts:
        """Return the position of each index in this list, or -1."""
        positions = map(self._positions.get, indices.tolist(), repeat(-1))
        return np.fromiter(positions, np.int64, len(indices))

    def find_states(self, states: Patterns) -> tuple[Counts, Mask]:
        """Return the position of the first pattern that equals each state or else its negation,
        or -1; and whether it is the negation.
        """
        positions, negated = self._catalogue.look_up(states)
        if negated.any():
            positions[negated] = self._catalogue.look_up(-states[negated])[0]
        return positions, negated

    def split_batches(self, rows: Counts) -> Iterator[Counts]:
        """Yield `rows` in parts for which `compute_overlaps` takes bounded memory."""
        step = max(64, _PAIRS_AT_ONCE // max(self.patterns.shape))
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def compute_overlaps(self, states: Patterns | Reals) -> Reals:
        """Return the dot product of each state with each pattern."""
        return np.asarray(np.asarray(states, np.float32) @ self._real_patterns.T)

    def get_separations(self, positions: Counts) -> Reals:
        """Return the distance from each of these patterns to its closest rival.

        The rivals are the other patterns, their negations, and the two constant vectors.
        """
        neurons = self.patterns.shape[1]
        if len(missing := positions[self._separations[positions] < 0]):
            for batch in self.split_batches(np.unique(missing)):
                overlaps = np.abs(self.compute_overlaps(patterns := self.patterns[batch]))
                closest = np.maximum((overlaps * (overlaps < neurons)).max(1), abs(patterns.sum(1)))
                self._separations[batch] = (neurons - closest) / 2
        return self._separations[positions]

    def get_separation_by_index(self, index: int) -> float:
        """Return the same for the pattern with this index, or -1 if there is none."""
        if (position := self._positions.get(index)) is None:
            return -1
        if self._separations[position] < 0:
            self.get_separations(np.array([position]))
        return float(self._separations[position])

    def label(self, place: int) -> str:
        """The name of the pattern at this place, or else its index, as "#7"."""
        return self.names[place] or f"#{self.indices[place]}"

    def places(self, wanted: int | str) -> list[int]:
        """The places of the patterns with this index or name. It is an error if there is none."""
        kind, keys = ("name", self.names) if isinstance(wanted, str) else ("index", self.indices)
        if kind == "index":
            wanted = whole_number("index", wanted, 0, 2**63)
        if not (found := [place for place, key in enumerate(keys) if key == wanted]):
            raise ValueError(f"none of the {len(keys)} patterns has the {kind} {wanted!r}")
        return found

    def closest(self, state: Patterns) -> int | None:
        """The place of the pattern that is closest to a state or, if closer, to its negation."""
        if not self.names:
            return None
        overlaps = self.compute_overlaps(state)
        return int(np.argmax(np.abs(overlaps) + (overlaps > 0) / 2))

    def catalogue_entries(self, config: Config) -> list[tuple[int, Patterns]]:
        """The entries that the chip's catalogue holds for these patterns."""
        entries = list(zip(self.indices.tolist(), self.patterns, strict=True))
        size = config.entries(config.rule)
        if not size or config.rule == "stream":
            return entries[-size:] if size else []
        first: dict[bytes, tuple[int, Patterns]] = {}
        for entry in entries:
            first.setdefault(entry[1].tobytes(), entry)
        if len(first) > size:
            raise ValueError(f"{len(first)} different patterns do not fit a catalogue of {size}")
        return list(first.values())


class Ledger:
    """Every pattern, or under a fading rule the newest N, less repeats that taught nothing."""

    def __init__(self, neurons: int, *, fades: bool) -> None:
        self._neurons, self._fades = neurons, fades
        self._records: deque[Record] = deque()
        self._copies: Counter[bytes] = Counter()
        self._listing: Listing | None = None

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

    def extend(
        self,
        indices: Iterable[int],
        names: Iterable[str | None],
        patterns: Iterable[Patterns],
        taught: Iterable[bool],
    ) -> None:
        self._listing = None
        for index, name, pattern, changed in zip(indices, names, patterns, taught, strict=False):
            key = pattern.tobytes()
            if self._fades and not changed and key in self._copies:
                continue
            self._records.append(Record(int(index), name, key))
            self._copies[key] += 1
            if self._fades and len(self._records) > self._neurons:
                oldest = self._records.popleft().pattern
                self._copies[oldest] -= 1
                if not self._copies[oldest]:
                    del self._copies[oldest]

    def listing(self) -> Listing:
        if self._listing is None:
            patterns = np.frombuffer(b"".join(record.pattern for record in self), np.int8)
            self._listing = Listing(
                np.array([record.number for record in self], np.int64),
                tuple(record.name for record in self),
                patterns.reshape(-1, self._neurons),
            )
        return self._listing
