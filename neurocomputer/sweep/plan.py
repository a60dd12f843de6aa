"""What a sweep measures, cut into jobs. A job is one memory, and all the probes put to it."""

import hashlib
import importlib.metadata
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurocomputer.analysis import MAX_PROBES
from neurocomputer.checks import as_patterns
from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.commands import DEEP_RULES, DEFAULT_DESATURATION, Method
from neurocomputer.golden.config import DEFAULT_NEURONS, Config
from neurocomputer.golden.validation import one_of, real_number, whole_number
from neurocomputer.patterns import random_patterns

#: The most points times trials.
MAX_MEASUREMENTS = 1_000_000
MAX_LOAD = 2


class Probing(NamedTuple):
    method: str
    desaturation: float
    noise: float


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    backend: str
    count: int
    trial: int
    seed: int
    probes: int
    probings: tuple[Probing, ...]
    #: The patterns to draw from, or `None` for random ones.
    pool: Patterns | None = field(repr=False)

    def patterns(self) -> Patterns:
        """They depend on no other point of the sweep, and all rules and widths get the same."""
        generator = np.random.default_rng([self.seed, self.trial, self.count])
        if self.pool is None:
            return random_patterns(self.count, self.config.neurons, generator)
        return generator.choice(self.pool, self.count, replace=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Sweep:
    """Every combination of the lists, each on `trials` memories with `probes` probes apiece."""

    #: 256 by default, or the width of `patterns`.
    neurons: int | None = None
    #: Patterns per neuron.
    loads: Sequence[float] = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)
    noises: Sequence[float] = (0.05, 0.1, 0.2)
    #: `None` stands for each rule's own, and for the default width.
    desaturations: Sequence[float | None] = (None,)
    weight_bits: Sequence[int | None] = (None,)
    rules: Sequence[str] = ("projection",)
    methods: Sequence[str] = ("flow", "auto")
    trials: int = 10
    probes: int = 50
    seed: int = 0
    backend: str = "golden"
    #: Other fields of `Config`.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Draw each memory's patterns from these, in place of random ones; and what to call them.
    patterns: ArrayLike | None = None
    name: str = "random"

    def jobs(self) -> list[Job]:
        """Check everything, and list the jobs with the trials of each memory together."""
        pool = (
            None
            if self.patterns is None
            else np.atleast_2d(as_patterns(self.patterns, self.neurons))
        )
        neurons = DEFAULT_NEURONS if self.neurons is None else self.neurons
        neurons = neurons if pool is None else pool.shape[1]
        trials = whole_number("trials", self.trials, 1, MAX_MEASUREMENTS)
        probes = whole_number("probes", self.probes, 1, MAX_PROBES)
        seed = whole_number("seed", self.seed, 0, 2**63)
        axes = ("loads", "noises", "desaturations", "weight_bits", "rules", "methods")
        size = trials
        for axis in axes:
            if (
                isinstance(values := getattr(self, axis), str)
                or not np.ndim(values)
                or not len(values)
            ):
                raise ValueError(f"{axis} must be a list with a value or more, not {values!r}")
            size *= len(values)
        if size > MAX_MEASUREMENTS:
            raise ValueError(
                f"points times trials make {size:,}: the limit is {MAX_MEASUREMENTS:,}"
            )
        # At its default capacity the projection rule would refuse the highest loads.
        fields = {"capacity": neurons} | self.settings | {"neurons": neurons}
        configs = _distinct(
            Config.from_mapping(fields | {"rule": rule, "weight_bits": bits})
            for rule, bits in itertools.product(self.rules, self.weight_bits)
        )
        counts = _distinct(_count(load, neurons, pool) for load in self.loads)
        jobs = [
            Job(config, self.backend, count, trial, seed, probes, probings, pool)
            for config in configs
            if (probings := self._probings(config))
            for count in counts
            for trial in range(trials)
        ]
        if not jobs:
            raise ValueError(f"deep recall needs the {' or '.join(DEEP_RULES)} rule, and deep=true")
        return jobs

    def _probings(self, config: Config) -> tuple[Probing, ...]:
        """Without deep recall, "auto" is "flow", and "deep" is left out."""
        known = [method.name.lower() for method in Method]
        methods = [one_of("method", method, known) for method in self.methods]
        if not (config.deep and config.rule in DEEP_RULES):
            methods = ["flow" for method in methods if method != "deep"]
        own = DEFAULT_DESATURATION[config.rule]
        return _distinct(
            Probing(
                method,
                own if desaturation is None else real_number("desaturation", desaturation, 0, 1),
                real_number("noise", noise, 0, 1),
            )
            for method, desaturation, noise in itertools.product(
                methods, self.desaturations, self.noises
            )
        )


def job_keys(jobs: Sequence[Job]) -> list[str]:
    """A digest of all that each job's result depends on. The jobs share one pool."""
    common = hashlib.sha256(importlib.metadata.version("neurocomputer").encode())
    common.update(b"" if jobs[0].pool is None else jobs[0].pool.tobytes())
    return [hashlib.sha256(common.digest() + repr(job).encode()).hexdigest()[:32] for job in jobs]


def _distinct[T](values: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


def _count(load: float, neurons: int, pool: Patterns | None) -> int:
    count = max(1, round(real_number("load", load, 1e-9, MAX_LOAD) * neurons))
    if pool is not None and count > len(pool):
        raise ValueError(
            f"a load of {load:g} needs {count} patterns, and there are {len(pool)}: keep the "
            f"loads at {len(pool) * 1000 // neurons / 1000:g} or less"
        )
    return count
