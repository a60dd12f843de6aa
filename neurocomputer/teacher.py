"""Changes to a memory: batches of stores, passes, unlearning and rebuilding.

The host only puts commands in order here and keeps the ledger in step with the weights. All
arithmetic is the backend's.
"""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from neurocomputer.golden.backend import Backend, Counts, Patterns, Stores, holds_memory
from neurocomputer.golden.commands import Register, Status, StoreMode, StoreOutcome
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.formats import UNLEARNING_STEPS_PER_PATTERN
from neurocomputer.golden.rules import Rule
from neurocomputer.golden.validation import whole_number
from neurocomputer.image import Unlearning
from neurocomputer.ledger import Ledger, Listing
from neurocomputer.progress import progress, uninterrupted

#: The most passes of a repeating rule in one call of `store`.
MAX_PASSES = 200
#: Weight updates between two chances to stop: a fraction of a second on any backend.
_WEIGHTS_AT_ONCE = 1 << 21


class Teacher:
    #: The next index.
    count: int

    def __init__(self, backend: Backend, rule: Rule) -> None:
        self._backend, self._rule, self._config = backend, rule, backend.config
        self._batch = min(max(1, _WEIGHTS_AT_ONCE // self._config.neurons**2), 256)
        self.adopt(None, backend.get(Register.COUNT), ())
        if holds_memory(backend):
            self._adopt_catalogue()

    def _adopt_catalogue(self) -> None:
        """Take over the memory that a board holds already."""
        backend, hebb = self._backend, self._config.rule == "hebb"
        entries = backend.entries()
        indices = np.array([index for index, _ in entries], np.int64)
        patterns = np.array([pattern for _, pattern in entries], np.int8)
        unlearnt = hebb and backend.get(Register.STEPS) + backend.get(Register.EXPONENT)
        stored = Listing(indices, (None,) * len(entries), patterns)
        self.adopt(stored, self.count, [Unlearning()] if unlearnt else [])
        # The catalogue leaves repeats out, and under Hebb's rule they count.
        self.all_listed = len(entries) == self.count if hebb else bool(entries)

    def require_all_listed(self, action: str) -> None:
        if not self.all_listed:
            raise ValueError(
                f"cannot {action}: the board held patterns that no catalogue lists, and they would "
                "be lost; pass overwrite=True (--overwrite) to start from an empty memory"
            )

    def adopt(self, stored: Listing | None, count: int, unlearnings: Sequence[Unlearning]) -> None:
        """Take these to be what the backend holds."""
        self.ledger = Ledger(self._config.neurons, fades=self._rule.fades)
        self.count, self.unlearnings, self.all_listed = count, list(unlearnings), True
        if stored:
            self.ledger.extend(
                stored.indices, stored.names, stored.patterns, itertools.repeat(True)
            )

    def clear(self, *, begin_load: bool = False) -> None:
        with uninterrupted():
            self._backend.clear(begin_load=begin_load)
            self.adopt(None, 0, ())

    def store(self, patterns: Patterns, names: Sequence[str | None]) -> tuple[Stores, Counts]:
        """Store up to the first refusal. Returns the outcomes and the indices."""
        if self.unlearnings and len(patterns):
            self.require_all_listed("store after unlearning")
            with self._rebuilt(self.ledger.listing(), self.count):
                return self._store(patterns, names)
        stores, indices = self._store(patterns, names)
        if (stores.outcome == StoreOutcome.STORED).any():
            self._rehearse()
        return stores, indices

    def forget(self, keys: Iterable[int | str]) -> None:
        """Rebuild the memory without the patterns that have these indices or names."""
        self.require_all_listed("forget")
        stored = self.ledger.listing()
        found = [index for key in keys for index in self._find_indices(stored, key)]
        removed = np.unique(np.array(found, np.int64))
        kept = np.flatnonzero(~np.isin(stored.indices, removed))
        indices = stored.indices[kept] - removed.searchsorted(stored.indices[kept])
        names = tuple(stored.names[position] for position in kept)
        with self._rebuilt(
            Listing(indices, names, stored.patterns[kept]), self.count - len(removed)
        ):
            pass

    def _find_indices(self, stored: Listing, key: int | str) -> list[int]:
        # An index that a board's catalogue does not list belongs to a repeat of an earlier pattern.
        if not isinstance(key, str) and whole_number("index", key, 0, 2**63) < self.count:
            return [int(key)]
        return [int(stored.indices[position]) for position in stored.places(key)]

    def replay(self, stored: Listing, count: int) -> None:
        """Store these into the empty memory at their own indices, and go on from index `count`."""
        gaps = np.flatnonzero(np.diff(stored.indices) != 1) + 1
        for start, end in itertools.pairwise(
            [0, *gaps, len(stored.indices)] if stored.names else []
        ):
            self._set_count(int(stored.indices[start]))
            stores, _ = self._store(stored.patterns[start:end], stored.names[start:end])
            if stores.refusal:
                raise ValueError(
                    f"the other patterns do not fit without it ({stores.refusal.name})"
                )
        self._set_count(count)
        self._rehearse()

    def _set_count(self, count: int) -> None:
        self._backend.set_registers({Register.COUNT: count})
        self.count = count

    def unlearn(self, call: Unlearning) -> int:
        """Returns the steps taken. Slices keep a board answering, and Ctrl-C prompt."""
        most = UNLEARNING_STEPS_PER_PATTERN * self.count - self._backend.get(Register.STEPS)
        most = most if call.steps is None else min(most, call.steps)
        earlier, taken = self.unlearnings, 0
        with progress("Unlearning", most) as advance:
            while taken < most:
                asked = min(self._batch, most - taken)
                with uninterrupted():
                    steps = self._backend.unlearn(asked, call.strength, call.seed)
                    taken += steps
                    if taken:
                        self.unlearnings = [*earlier, call._replace(steps=taken)]
                advance(steps)
                if steps < asked:
                    break
        if taken or (not earlier and self._backend.get(Register.EXPONENT)):
            self.unlearnings = [*earlier, call]
        return taken

    @contextlib.contextmanager
    def undo_on_error(self) -> Iterator[None]:
        """If the block raises, restore the ledger and then, unless it has failed, the backend."""
        snapshot, all_listed = self._backend.snapshot(), self.all_listed
        before = self.ledger.listing(), self.count, self.unlearnings
        try:
            yield
        except BaseException as error:
            with uninterrupted():
                self.adopt(*before)
                self.all_listed = all_listed
                if not isinstance(error, NeurocomputerError | OSError):
                    self._backend.restore(snapshot)
            raise

    @contextlib.contextmanager
    def _rebuilt(self, stored: Listing, count: int) -> Iterator[None]:
        """Clear, store these again, run the block, and unlearn as before; or else undo it all.

        Until the end a board is marked as loading, so that no host uses what a dead link left.
        """
        calls = self.unlearnings
        with self.undo_on_error():
            self.clear(begin_load=True)
            self.replay(stored, count)
            yield
            for call in calls:
                self.unlearn(call)
            self._backend.set_registers({Register.LOADING: 0})

    def _store(self, patterns: Patterns, names: Sequence[str | None]) -> tuple[Stores, Counts]:
        parts, first, span = [], self.count, 1 << self._config.index_bits
        with progress("Storing", len(patterns)) as advance:
            for start in range(0, len(patterns), self._batch):
                batch = slice(start, start + self._batch)
                with uninterrupted():
                    part = self._backend.store(patterns[batch])
                    indices = (self.count + np.arange(len(part.outcome))) % span
                    taught = part.outcome == StoreOutcome.STORED
                    self.ledger.extend(indices, names[batch], patterns[batch], taught)
                    self.count = (self.count + len(indices)) % span
                parts.append(part)
                advance(len(indices))
                if part.refusal:
                    break
        cycles = [part.cycles for part in parts if part.cycles is not None]
        stores = Stores(
            np.concatenate([np.zeros(0, np.int64), *(part.outcome for part in parts)]),
            parts[-1].refusal if parts else Status.OK,
            np.concatenate(cycles) if cycles else None,
        )
        return stores, (first + np.arange(len(stores.outcome))) % span

    def _rehearse(self) -> None:
        """Pass over all patterns until the backend finds nothing to learn in any."""
        if not self._rule.repeats:
            return
        patterns = self.ledger.listing().patterns
        with progress("Rehearsing", MAX_PASSES) as advance:
            for _ in range(MAX_PASSES):
                converged = True
                for start in range(0, len(patterns), self._batch):
                    with uninterrupted():
                        batch = patterns[start : start + self._batch]
                        outcome = self._backend.store(batch, StoreMode.REHEARSE).outcome
                    converged &= bool((outcome == StoreOutcome.DEPENDENT).all())
                if converged:
                    return
                advance(1)
