"""Convergent unlearning in floating point, as Semenov and Shuvalova (NIPS 1995) state it.

A step takes a random state s and sets C -= (eps / N) h h^T, with h = C s. It multiplies s.Cs by
Delta = 1 - (eps / N) s.Cs, and the signs of Delta decide where C / |C| goes:

    A  always positive    to the projector on the patterns
    B  zero at l steps    to a projector whose rank is l less
    C  once negative      to -x x^T, for some unit vector x: the memory is lost
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from neurocomputer.golden.rules import Real
from neurocomputer.golden.validation import real_number, whole_number

#: A Delta this small is zero, and so is an eigenvalue this small beside the largest.
_ZERO = 1e-9
#: In case C the weights square at each step. At this size they are -x x^T to every digit.
_DIVERGED = 1e100


def step(weights: Real, state: Real, rate: float, least_delta: float = -math.inf) -> float | None:
    """C -= rate h h^T in place, at a lower rate if Delta would be less than `least_delta`.

    Returns Delta, or `None`, with no change, once case C has run its course.
    """
    field = weights @ state
    if field @ field > _DIVERGED:
        return None
    overlap = float(state @ field)
    if 1 - rate * overlap < least_delta:
        rate = (1 - least_delta) / overlap
    weights -= np.outer(field, field) * rate
    return 1 - rate * overlap


def vanishing_strength(weights: Real, state: ArrayLike) -> float:
    """The one strength at which this state gives Delta = 0, and so case B."""
    s = np.asarray(state, np.float64)
    if (overlap := float(s @ weights @ s)) <= _ZERO * np.abs(weights).max():
        raise ValueError("no strength gives Delta = 0 for this state: s.Cs is not positive")
    return len(s) / overlap


@dataclass(frozen=True)
class Run:
    """The weights after unlearning, and Delta at each step."""

    weights: Real
    deltas: Real
    #: No further step could change `case`.
    decided: bool

    @property
    def case(self) -> Literal["A", "B", "C"]:
        if (self.deltas < -_ZERO).any():
            return "C"
        return "B" if (self.deltas <= _ZERO).any() else "A"

    @property
    def normalised(self) -> Real:
        """C / |C|, in the Frobenius norm."""
        return self.weights / float(np.linalg.norm(self.weights) or 1)

    @property
    def limit(self) -> Real:
        """Where the weights are heading, up to scale: a projector, or -x x^T in case C."""
        values, vectors = np.linalg.eigh(self.normalised)
        if self.case == "C":
            return np.asarray(-np.outer(vectors[:, 0], vectors[:, 0]))
        basis = vectors[:, values > _ZERO]
        return np.asarray(basis @ basis.T)


def unlearn(
    weights: ArrayLike,
    strength: float,
    steps: int | None = None,
    *,
    first_states: Iterable[ArrayLike] = (),
    seed: int | np.random.Generator = 0,
) -> Run:
    """Unlearn a copy of Hebb's weights at a fixed strength, for `steps` or until the case is sure.

    It is sure at the first negative Delta, or once strength * lambda_max < 1, since lambda_max
    never rises. `first_states` go before the random ones.
    """
    strength = real_number("strength", strength, 1e-9, 1e9)
    most = math.inf if steps is None else whole_number("steps", steps, 0, 2**63)
    values, vectors = np.linalg.eigh(symmetric(weights))
    if values[0] < -_ZERO * values[-1]:
        raise ValueError("unlearning starts from Hebb's weights, with their diagonal")
    # The weights never leave the span, so a step costs M^2 in its basis, not N^2.
    kept = values > _ZERO * values[-1]
    basis, inner, neurons = vectors[:, kept], np.diag(values[kept]), len(values)
    generator = np.random.default_rng(seed)
    states = np.array([*first_states], np.float64).reshape(-1, neurons)
    deltas: list[float] = []

    def decided() -> bool:
        failed = min(deltas, default=0) < -_ZERO
        return failed or bool(strength * np.linalg.eigvalsh(inner).max(initial=0) < 1)

    while len(deltas) < most and (steps is not None or not decided()):
        states = np.concatenate(
            [states, generator.choice([-1.0, 1.0], (neurons // 4 + 8, neurons))]
        )
        for state in states[: int(min(len(states), most - len(deltas)))] @ basis:
            if (delta := step(inner, state, strength / neurons)) is None:
                most = len(deltas)
                break
            deltas.append(delta)
        states = states[:0]
    return Run(basis @ inner @ basis.T, np.array(deltas), decided())


def symmetric(weights: ArrayLike) -> Real:
    """A copy of the weights, or a `ValueError` unless they are finite, square and symmetric."""
    matrix = np.array(weights, np.float64)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"weights must have shape (N, N), not {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ValueError("weights must be finite")
    if np.abs(matrix - matrix.T).max() > _ZERO * np.abs(matrix).max():
        raise ValueError("weights must be symmetric")
    return (matrix + matrix.T) / 2
