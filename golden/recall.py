"""Update flow and deep recall, for a batch of probes, in any model's arithmetic.

Update flow is `golden.flow`, on C with its diagonal times D.

Deep recall looks for a corner of the cube that lies in the span, by alternating directions:

    t = u + C w;   x = clip(b t + l probe, -1, 1);   u = t - x;   w = x - u

from w = probe and u = 0. A short flow from sign(x) follows each round, until a state is accepted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurocomputer.golden.arithmetic import saturate
from neurocomputer.golden.backend import Counts, Mask, Patterns, Recalls, count_differences
from neurocomputer.golden.catalogue import Catalogue
from neurocomputer.golden.commands import Method
from neurocomputer.golden.flow import Array, Flow, Span, batches
from neurocomputer.golden.formats import DEEP_ONE, DEEP_PULL, POLISH_ITERATIONS
from neurocomputer.golden.randomness import Purpose, random_bits


@dataclass(frozen=True)
class Network:
    """A memory's weights at one desaturation, and the arithmetic that goes with them."""

    #: Row k is the column of W that neuron k drives.
    columns: Array
    #: What desaturation added to each self-weight.
    self_terms: Array
    #: The weight that stands for 1.
    one: float
    #: A field this small counts as zero.
    tolerance: float
    free: Mask
    #: -C w, b t and the greatest magnitude, in deep recall's format.
    negated_product: Callable[[Array], Array]
    amplify: Callable[[Array], Array]
    vector_max: float

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.columns, self.tolerance, Span(self.self_terms, self.one))


@dataclass(frozen=True)
class Recaller:
    network: Network
    catalogue: Catalogue
    iteration_limit: int
    deep_rounds: int
    #: A state that is farther from its probe has no match. It never changes the dynamics.
    radius: int

    def recall(self, probes: Patterns, method: Method, known: Mask | None) -> Recalls:
        result = Recalls.blank(probes)
        for rows in batches(*probes.shape):
            if known is None and method != Method.DEEP:
                rows = self._settle(result, rows, self.iteration_limit, None)
            if method != Method.FLOW:
                self._deep(result, rows, probes, known, max(self.deep_rounds, 1))
            elif known is not None:
                self._deep(result, rows, probes, known, 1)
        result.distance_bits = count_differences(probes, result.states, known)
        if np.count_nonzero(too_far := result.distance_bits > self.radius):
            result.match[too_far], result.inverted[too_far] = -1, False
        return result

    def _settle(self, result: Recalls, rows: Counts, limit: int, known: Mask | None) -> Counts:
        """Run a flow on these rows, check their states, and return the rows not accepted."""
        self.network.flow.run(result, rows, limit, known)
        if len(rows) == 1 and self.catalogue.size:
            row = rows.item()
            index, negated = self.catalogue.look_up_one(result.states[row])
            result.match[row], result.inverted[row] = index, negated
            return rows[:0] if index >= 0 or negated else rows
        match, inverted = self.catalogue.look_up(result.states[rows])
        result.match[rows], result.inverted[rows] = match, inverted
        accepted = (match >= 0) | inverted if self.catalogue.size else result.in_span[rows]
        return rows[~accepted]

    def _deep(
        self, result: Recalls, rows: Counts, probes: Patterns, known: Mask | None, rounds: int
    ) -> None:
        if not len(rows):
            return
        network = self.network
        probe = probes[rows].astype(np.int64)
        w = probe * DEEP_ONE if known is None else probe * DEEP_ONE * known[rows]
        u = np.zeros_like(w)
        for number in range(1, rounds + 1):
            if not len(rows):
                return
            t = saturate(u - network.negated_product(w), network.vector_max)
            if known is None:
                x = saturate(network.amplify(t) + probe * DEEP_PULL, DEEP_ONE)
            else:
                x = np.where(known[rows], probe * DEEP_ONE, saturate(network.amplify(t), DEEP_ONE))
            u = saturate(t - x, network.vector_max)
            w = saturate(x - u, network.vector_max)
            result.rounds[rows] = number
            self._jump(result, rows, (x >= 0) != (result.states[rows] > 0))
            if number == rounds:
                self._settle(result, rows, self.iteration_limit, known)
                return
            rejected = self._settle(result, rows, POLISH_ITERATIONS, known)
            rejected = self._vary_free_neurons(result, rejected, known, number)
            going = np.isin(rows, rejected)
            rows, probe, u, w = rows[going], probe[going], u[going], w[going]

    def _vary_free_neurons(
        self, result: Recalls, rows: Counts, known: Mask | None, number: int
    ) -> Counts:
        """The span holds both values of a free neuron, so try another choice of them."""
        stuck = result.in_span[rows]
        if not stuck.any():
            return rows
        free = self.network.free
        toggles = free & random_bits(Purpose.FREE_NEURONS, number, len(free))
        tried = rows[stuck]
        self._jump(result, tried, toggles if known is None else toggles & ~known[tried])
        return np.concatenate([rows[~stuck], self._settle(result, tried, POLISH_ITERATIONS, known)])

    @staticmethod
    def _jump(result: Recalls, rows: Counts, flips: Mask) -> None:
        result.states[rows] ^= flips.view(np.int8) * np.int8(-2)
        result.flips[rows] += flips.sum(-1)
