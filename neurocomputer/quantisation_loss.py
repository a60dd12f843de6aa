"""The recall that quantised weights lose against the memory's own, on the same probes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.analysis import tolerated_flips, trial
from neurocomputer.golden.backend import Mask, Patterns
from neurocomputer.golden.quantised import Quantised
from neurocomputer.memory import Neurocomputer

#: The share of recalls that a default width may lose, at the most noise from which the memory
#: itself recalls `_TOLERATED_RECALL`. With less noise the loss is smaller.
MAX_LOSS, _TOLERATED_RECALL = 0.02, 0.95
#: The same pair at more noise. A few similar patterns can take a memory below `_TOLERATED_RECALL`
#: within a few flips, where the first limit says nothing about the other patterns.
_MAX_DEGRADED_LOSS, _DEGRADED_RECALL = 0.05, 0.7
_BISECTION_PROBES, _BATCH_PROBES = 400, 1000
_REPORT_BATCHES, _MAX_BATCHES = 4, 8
#: Sampling stops early once the loss is this many standard errors from its limit.
_DECISIVE_ERRORS = 3


@dataclass(frozen=True)
class Loss:
    """Update flow before and after quantisation, on the same probes."""

    weight_bits: int
    patterns: int
    stable_before: int
    stable_after: int
    probes: int
    #: The share of flipped bits in each probe.
    noise: float
    recalled_before: float
    recalled_after: float

    def __str__(self) -> str:
        return (
            f"At {self.weight_bits} bits, {self.stable_after:,} of {self.patterns:,} patterns are "
            f"stable ({self.stable_before:,} at full width). From {self.noise:.1%} noise, update "
            f"flow recalls {self.recalled_after:.1%} ({self.recalled_before:.1%} at full width)."
        )


class _Batch(NamedTuple):
    targets: Patterns
    probes: Patterns
    #: Which probes the memory itself recalls.
    recalled: Mask


class _NoiseLevel:
    """Probes at the most noise from which `memory` recalls `min_recall` of `patterns`."""

    def __init__(
        self, memory: Neurocomputer, patterns: Patterns, min_recall: float, seed: int
    ) -> None:
        self._memory, self._patterns = memory, patterns
        self._generator = np.random.default_rng(seed)
        self._batches: list[_Batch] = []
        flip_count = tolerated_flips(
            memory,
            recalled=min_recall,
            probes=_BISECTION_PROBES,
            method="flow",
            patterns=patterns,
            seed=self._generator,
        )
        # With no noise at all, any width that keeps the patterns stable would seem to lose nothing.
        self.noise = (flip_count or 1) / memory.config.neurons

    def compare_batch(self, index: int, weights: Quantised, iteration_limit: int) -> Mask:
        """Two rows: the probes of batch `index` that the memory recalls, and that `weights` do."""
        while index >= len(self._batches):
            full_width = trial(
                self._memory,
                self.noise,
                probes=_BATCH_PROBES,
                patterns=self._patterns,
                seed=self._generator,
            )
            self._batches.append(
                _Batch(full_width.targets, full_width.result.probes, full_width.recalled)
            )
        targets, probes, recalled = self._batches[index]
        states = weights.recall(probes, iteration_limit).states
        return np.stack([recalled, (states == targets).all(1)])

    def estimate_loss(self, weights: Quantised, limit: float) -> tuple[float, float]:
        """The loss, minus and plus its standard error, from enough probes to test `limit`."""
        differences: NDArray[np.int64] = np.zeros(0, np.int64)
        for index in range(_MAX_BATCHES):
            before, after = self.compare_batch(index, weights, self._memory.config.iteration_limit)
            differences = np.append(differences, before.astype(np.int64) - after)
            loss, error = differences.mean(), differences.std() / math.sqrt(len(differences))
            if abs(loss - limit) > _DECISIVE_ERRORS * error:
                break
        return loss - error, loss + error


class LossMeter:
    """Compares quantised weights with `memory`, every width on the same seeded probes."""

    def __init__(self, memory: Neurocomputer, seed: int = 0) -> None:
        if not len(memory):
            raise ValueError("the memory is empty: store some patterns first")
        patterns = memory.stored.patterns
        #: The stored patterns that are fixed points at full width. No other can be lost.
        self.stable_patterns = patterns[memory.recall(patterns, method="flow").flips == 0]
        if not len(self.stable_patterns):
            raise ValueError(
                "no stored pattern is stable even at full width: the memory is overloaded"
            )
        self._memory, self._seed = memory, seed

    @cached_property
    def _tolerated_level(self) -> _NoiseLevel:
        return _NoiseLevel(self._memory, self.stable_patterns, _TOLERATED_RECALL, self._seed)

    @cached_property
    def _degraded_level(self) -> _NoiseLevel:
        return _NoiseLevel(self._memory, self.stable_patterns, _DEGRADED_RECALL, self._seed)

    def count_lost_patterns(self, weights: Quantised) -> int:
        """How many of `stable_patterns` are not fixed points of `weights`."""
        return int(np.count_nonzero(~weights.is_stable(self.stable_patterns)))

    def meets_limits(self, weights: Quantised) -> bool:
        """Whether `weights` lose no pattern and, by a standard error, less recall than allowed."""
        return (
            not self.count_lost_patterns(weights)
            and self._tolerated_level.estimate_loss(weights, MAX_LOSS)[1] <= MAX_LOSS
            and self._degraded_level.estimate_loss(weights, _MAX_DEGRADED_LOSS)[1]
            <= _MAX_DEGRADED_LOSS
        )

    def exceeds_max_loss(self, weights: Quantised) -> bool:
        """Whether `weights` lose more than `MAX_LOSS`, by a standard error."""
        return self._tolerated_level.estimate_loss(weights, MAX_LOSS)[0] > MAX_LOSS

    def measure_loss(self, weights: Quantised, iteration_limit: int) -> Loss:
        """The report on a core that has these `weights` and this `iteration_limit`."""
        level, patterns = self._tolerated_level, self._memory.stored.patterns
        before, after = np.hstack(
            [level.compare_batch(i, weights, iteration_limit) for i in range(_REPORT_BATCHES)]
        )
        return Loss(
            weight_bits=weights.weight_bits,
            patterns=len(patterns),
            stable_before=len(self.stable_patterns),
            stable_after=int(weights.is_stable(patterns).sum()),
            probes=len(before),
            noise=level.noise,
            recalled_before=float(before.mean()),
            recalled_after=float(after.mean()),
        )
