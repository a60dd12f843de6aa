"""What an experiment runs on: a backend, an amount of effort and a source of random numbers."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from neurocomputer.backends import protect_board
from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.validation import whole_number
from neurocomputer.memory import Neurocomputer
from neurocomputer.patterns import random_patterns
from neurocomputer.progress import progress
from neurocomputer.stability import UnstablePatternsWarning

#: Below this, the experiments' steps of load and noise round to the same few counts.
LEAST_NEURONS, MOST_NEURONS = 32, 1024


@dataclass
class Lab:
    backend: str = "golden"
    #: Take enough samples for narrow intervals, not only for a first look.
    full: bool = False
    seed: int = 0
    #: Fields of `Config`, over each experiment's own. A board needs its `neurons` here.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Use a board even if it holds a memory, which is lost.
    overwrite: bool = False

    def __post_init__(self) -> None:
        if chosen := self.settings.keys() & {"rule", "capacity"}:
            raise ValueError(f"each experiment sets its own {min(chosen)}: leave it out")
        if "neurons" in self.settings:
            whole_number("neurons", self.settings["neurons"], LEAST_NEURONS, MOST_NEURONS)

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def neurons(self, default: int) -> int:
        return int(self.settings.get("neurons", default))

    def patterns(self, count: float, neurons: int) -> Patterns:
        return random_patterns(round(count), neurons, self.random)

    def sets(self, quick: int, full: int) -> Iterator[int]:
        """Count the pattern sets of a quick or a full run, with a progress bar."""
        total = full if self.full else quick
        with progress("Pattern sets", total) as advance:
            for number in range(total):
                yield number
                advance(1)

    @contextlib.contextmanager
    def memory(self, neurons: int, rule: str = "projection") -> Iterator[Neurocomputer]:
        """An empty memory that may be overloaded without a warning. A board is left empty."""
        options = self.settings | {"rule": rule}
        options.pop("neurons", None)
        if not self.overwrite:
            protect_board(self.backend)
        with (
            Neurocomputer(neurons, backend=self.backend, overwrite=True, **options) as memory,
            warnings.catch_warnings(action="ignore", category=UnstablePatternsWarning),
        ):
            try:
                yield memory
            finally:
                memory.clear()
