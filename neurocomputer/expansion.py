"""A wider code for patterns in which few bits vary, such as the glyphs of a monospaced font."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocomputer.checks import as_patterns
from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.config import MAX_NEURONS
from neurocomputer.golden.validation import whole_number
from neurocomputer.memory import Neurocomputer
from neurocomputer.results import RecallResult


class Expansion:
    """Appends products of two bits to each pattern, up to `neurons` bits in all.

    A memory's true load is its patterns over the bits that vary among them. Products of bits that
    vary in `examples` vary too, and independently, so they lower that load. This is a code for
    the host to apply before `store` and `recall`; in logic it is one XNOR gate per added bit.
    """

    def __init__(self, examples: ArrayLike, neurons: int, *, seed: int = 0) -> None:
        patterns = np.atleast_2d(as_patterns(examples, name="examples"))
        self.width = patterns.shape[1]
        self.neurons = whole_number("neurons", neurons, self.width, MAX_NEURONS)
        spread = 1 - patterns.mean(0) ** 2
        if np.count_nonzero(spread) < 2:
            raise ValueError("the examples must differ from each other in at least two bits")
        rng = np.random.default_rng(seed)
        #: The two bits of each product, drawn in proportion to their variance.
        self.pairs = np.array(
            [
                rng.choice(self.width, 2, replace=False, p=spread / spread.sum())
                for _ in range(self.neurons - self.width)
            ],
            np.intp,
        ).reshape(-1, 2)

    def encode(self, patterns: ArrayLike) -> Patterns:
        """(..., width) patterns or probes as (..., neurons) ones."""
        bits = as_patterns(patterns, self.width)
        return np.concatenate([bits, bits[..., self.pairs].prod(-1, np.int8)], -1)

    def recall(
        self,
        memory: Neurocomputer,
        probes: ArrayLike,
        *,
        max_distance: int | None = None,
        **options: Any,
    ) -> RecallResult:
        """Encode probes and recall them. Distances and verdicts count the original bits only.

        One wrong bit makes several products wrong, which the default test would take for a rival.
        """
        result = memory.recall(self.encode(probes), **options)
        return result.rematch(np.arange(self.neurons) < self.width, max_distance)

    def decode(self, states: ArrayLike) -> Patterns:
        """The original bits of recalled states."""
        return as_patterns(states, self.neurons, "states")[..., : self.width]
