"""What is timed: a memory's patterns, and probes of them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomputer.golden.backend import Patterns
from neurocomputer.hdl.cycles import REFERENCE_LOAD, REFERENCE_NOISE
from neurocomputer.memory import Neurocomputer
from neurocomputer.patterns import add_noise, glyphs, random_patterns
from neurocomputer.stability import UnstablePatternsWarning

#: The side of a glyph, which makes 256 neurons.
GLYPH_SIDE = 16


@dataclass(frozen=True)
class Work:
    """By default, the reference work. No probe is of the same pattern as the one before."""

    neurons: int = 256
    load: float = REFERENCE_LOAD
    noise: float = REFERENCE_NOISE
    rule: str = "projection"
    method: str = "flow"
    #: The glyphs of a font, in place of random patterns.
    real: bool = False
    count: int = 1000
    seed: int = 0

    def __str__(self) -> str:
        data = f"{len(self.patterns)} {'glyphs' if self.real else 'random'}"
        return f"N={self.neurons}, {data}, {self.noise:.0%} noise, {self.rule}, {self.method}"

    @cached_property
    def patterns(self) -> Patterns:
        stored = max(1, round(self.load * self.neurons))
        if self.real:
            return glyphs(side=GLYPH_SIDE)[:stored]
        return random_patterns(stored, self.neurons, self.seed)

    @cached_property
    def targets(self) -> Patterns:
        return self.patterns[np.arange(self.count) % len(self.patterns)]

    @cached_property
    def probes(self) -> Patterns:
        return add_noise(self.targets, self.noise, self.seed + 1)

    @cached_property
    def memory(self) -> Neurocomputer:
        """The patterns, stored on the golden backend."""
        return self.stored_afresh()

    def stored_afresh(self, **options: Any) -> Neurocomputer:
        memory = Neurocomputer(self.neurons, rule=self.rule, **options)
        with warnings.catch_warnings(action="ignore", category=UnstablePatternsWarning):
            memory.store(self.patterns)
        return memory

    def recalled(self, states: ArrayLike) -> float:
        """The share of the first probes' states in which every bit is right."""
        right = np.asarray(states) > 0
        return float((right == (self.targets[: len(right)] > 0)).all(1).mean())
