"""Measurements of a memory: attraction radii, energies, attractors and weight statistics.

Each takes a `Neurocomputer` with any rule on any backend. Probes are made from `patterns`, which
are all the stored ones by default. `desaturation` is D, the memory's own by default.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocomputer.checks import as_patterns
from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.rules import Real, projector
from neurocomputer.golden.validation import real_number, whole_number
from neurocomputer.memory import Neurocomputer
from neurocomputer.patterns import Seed, add_noise
from neurocomputer.results import RecallResult
from neurocomputer.statistics import Estimate, share

MAX_PROBES = 1_000_000


@dataclass(frozen=True)
class Trial:
    """Noisy probes, the patterns that they were made from, and what the memory made of them."""

    targets: Patterns
    result: RecallResult

    @property
    def errors(self) -> NDArray[np.int64]:
        """The wrong bits in each final state."""
        return np.asarray(np.count_nonzero(self.result.states != self.targets, axis=1))

    @property
    def recalled(self) -> NDArray[np.bool]:
        """Whether each probe ended with every bit right."""
        return np.asarray(self.errors == 0)

    @property
    def endings(self) -> NDArray[np.str_]:
        """Each probe's end, as one of `ENDINGS`."""
        result = self.result
        tests = [
            result.outcome == "cycle",
            result.outcome == "limit",
            self.recalled,
            (result.match >= 0) | result.inverted | result.doubtful,
        ]
        return np.select(tests, ["cycle", "limit", "recalled", "other"], "spurious")


#: A fixed point is the probe's own pattern, another or a negated stored one, or spurious.
ENDINGS = ("recalled", "other", "spurious", "cycle", "limit")


def trial(
    memory: Neurocomputer,
    noise: float,
    *,
    probes: int = 200,
    method: str = "flow",
    desaturation: float | None = None,
    patterns: ArrayLike | None = None,
    seed: Seed = 0,
) -> Trial:
    """Recall from `probes` probes with this share of bits flipped, spread evenly over patterns."""
    targets, noisy = _probes(memory, noise, probes, patterns, seed)
    return Trial(targets, memory.recall(noisy, method=method, desaturation=desaturation))


def _probes(
    memory: Neurocomputer, noise: float, probes: int, patterns: ArrayLike | None, seed: Seed
) -> tuple[Patterns, Patterns]:
    generator, pool = np.random.default_rng(seed), _patterns(memory, patterns)
    count = whole_number("probes", probes, 1, MAX_PROBES)
    targets = pool[np.resize(generator.permutation(len(pool)), count)]
    return targets, add_noise(targets, noise, generator)


def projector_radius(neurons: int, count: int, desaturation: float) -> float:
    """The direct radius in theory, in bits: (1 - (1 + D) M/N) / (2 sqrt(M (N - M) / N^3))."""
    count = whole_number("count", count, 1, neurons - 1)
    margin = 1 - (1 + real_number("desaturation", desaturation, 0, 1)) * count / neurons
    return max(0.0, margin / (2 * math.sqrt(count * (neurons - count) / neurons**3)))


def direct_radius(
    memory: Neurocomputer, *, desaturation: float | None = None, patterns: ArrayLike | None = None
) -> float:
    """The flips that one update undoes, from the weights: `projector_radius` for any rule.

    It is the mean field that pulls a flipped bit back, over twice the RMS weight between neurons.
    """
    stored, weights = _patterns(memory, patterns), memory.weights()
    self_weight = _desaturation(memory, desaturation) * weights.diagonal().mean()
    np.fill_diagonal(weights, 0)
    margin = (stored @ weights.T * stored).mean() - self_weight
    spread = math.sqrt(np.square(weights).sum() / (weights.size - len(weights)))
    return max(0.0, float(margin / (2 * spread))) if spread else 0.0


def indirect_radius(
    memory: Neurocomputer,
    *,
    probes: int = 100,
    tolerance: float = 0.1,
    method: str = "flow",
    desaturation: float | None = None,
    patterns: ArrayLike | None = None,
    seed: Seed = 0,
) -> int:
    """The last flip count before the mean final error passes `tolerance` bits, by Monte Carlo.

    More `probes` meet more rare failures, so they give a smaller radius.
    """
    generator, neurons = np.random.default_rng(seed), memory.config.neurons
    tolerance = real_number("tolerance", tolerance, 0, neurons)
    for flips in range(1, neurons // 2 + 1):
        errors = trial(
            memory,
            flips / neurons,
            probes=probes,
            method=method,
            desaturation=desaturation,
            patterns=patterns,
            seed=generator,
        ).errors
        if errors.mean() > tolerance:
            return flips - 1
    return neurons // 2


def tolerated_flips(
    memory: Neurocomputer,
    *,
    recalled: float = 0.95,
    probes: int = 200,
    method: str = "auto",
    patterns: ArrayLike | None = None,
    seed: Seed = 0,
) -> int | None:
    """The most flips from which this share of probes is recalled, by bisection.

    `None` means that too few are recalled even with no noise.
    """
    generator, neurons = np.random.default_rng(seed), memory.config.neurons
    recalled = real_number("recalled", recalled, 0, 1)

    def tolerates(flips: int) -> bool:
        """A failed deep recall is slow, so a few probes go first, and may settle the matter."""
        targets, noisy = _probes(memory, flips / neurons, probes, patterns, generator)
        failed = 0
        for part in np.split(np.arange(probes), [round((1 - recalled) * probes) + 3]):
            states = memory.recall(noisy[part], method=method).states
            failed += int((states != targets[part]).any(1).sum())
            if (probes - failed) / probes < recalled:
                return False
        return True

    good, bad = -1, neurons // 2 + 1
    while bad - good > 1:
        flips = (good + bad) // 2
        good, bad = (flips, bad) if tolerates(flips) else (good, flips)
    return None if good < 0 else good


def attractor_shares(
    memory: Neurocomputer,
    desaturations: Iterable[float],
    noise: float,
    *,
    probes: int = 500,
    patterns: ArrayLike | None = None,
    seed: int = 0,
) -> dict[float, dict[str, Estimate]]:
    """For each D, the share of the same probes that update flow takes to each of `ENDINGS`."""
    shares = {}
    for desaturation in desaturations:
        endings = trial(
            memory, noise, probes=probes, desaturation=desaturation, patterns=patterns, seed=seed
        ).endings
        shares[desaturation] = {ending: share(endings == ending) for ending in ENDINGS}
    return shares


@dataclass(frozen=True)
class Trajectory:
    """The states of one update flow, from the probe on, with both energies of each."""

    states: Patterns
    #: -1/2 y.Wy. It never rises for a projector at D = 1.
    quadratic_energy: Real
    #: -1/2 sum |(Wy)_i|. It never rises for any symmetric W.
    absolute_energy: Real


def trajectory(
    memory: Neurocomputer, probe: ArrayLike, *, desaturation: float | None = None
) -> Trajectory:
    """Replay the update flow from one probe on the host, from the memory's weights."""
    states = [as_patterns(probe, memory.config.neurons, "probe")]
    if states[0].ndim != 1:
        raise ValueError(f"a trajectory starts from one probe, not from {len(states[0])}")
    weights = memory.weights()
    np.fill_diagonal(weights, weights.diagonal() * _desaturation(memory, desaturation))
    zero = 1e-11 * np.abs(weights).max()
    for _ in range(memory.config.iteration_limit):
        state = states[-1]
        if not (flips := state * (weights @ state) < -zero).any():
            break
        states.append(np.where(flips, -state, state))
        if len(states) > 2 and np.array_equal(states[-1], states[-3]):
            break
    path = np.array(states)
    fields = path @ weights.T
    return Trajectory(path, -(path * fields).sum(1) / 2, -np.abs(fields).sum(1) / 2)


@dataclass(frozen=True)
class WeightStatistics:
    #: For a projector of rank M, M/N.
    diagonal_mean: float
    diagonal_deviation: float
    off_diagonal_mean: float
    #: For a projector of rank M, close to sqrt(M (N - M) / N^3).
    off_diagonal_rms: float
    largest: float
    #: |C - C^T| / |C|, in Frobenius norms.
    asymmetry: float
    #: |C - P| / |P|, for the projector P on the patterns.
    projector_error: float
    #: The same for the best multiple of C, since recall is blind to the scale.
    scaled_projector_error: float


def weight_statistics(
    memory: Neurocomputer, *, patterns: ArrayLike | None = None
) -> WeightStatistics:
    """The moments of the weights, and their distance from the exact projector."""
    weights, exact = memory.weights(), projector(_patterns(memory, patterns))
    between = weights[~np.eye(len(weights), dtype=bool)]
    size, exact_size = np.linalg.norm(weights) or 1.0, np.linalg.norm(exact)
    multiple = max(0.0, np.vdot(weights, exact)) / size**2
    return WeightStatistics(
        diagonal_mean=float(weights.diagonal().mean()),
        diagonal_deviation=float(weights.diagonal().std()),
        off_diagonal_mean=float(between.mean()),
        off_diagonal_rms=math.sqrt(np.square(between).mean()),
        largest=float(np.abs(weights).max()),
        asymmetry=float(np.linalg.norm(weights - weights.T) / size),
        projector_error=float(np.linalg.norm(weights - exact) / exact_size),
        scaled_projector_error=float(np.linalg.norm(multiple * weights - exact) / exact_size),
    )


def _patterns(memory: Neurocomputer, patterns: ArrayLike | None) -> Patterns:
    given = memory.stored.patterns if patterns is None else patterns
    if not len(pool := np.atleast_2d(as_patterns(given, memory.config.neurons))):
        raise ValueError("there are no patterns to measure the memory on: store some first")
    return pool


def _desaturation(memory: Neurocomputer, desaturation: float | None) -> float:
    chosen = memory.desaturation if desaturation is None else desaturation
    return real_number("desaturation", chosen, 0, 1)
