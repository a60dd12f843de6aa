"""Whether a probe is credibly a copy of the stored pattern that it ended on.

Every probe ends in some attractor, so equality with a stored pattern proves nothing about the
probe. The chip applies the radius; the tests here need the other stored patterns. None of them
changes a state. docs/recall.md gives the formulas and the measured error rates.
"""

from typing import Any, NamedTuple

import numpy as np

from neurocomputer.golden.backend import Counts, Mask, Patterns, Recalls, count_differences
from neurocomputer.golden.radius import compute_match_radius
from neurocomputer.golden.validation import whole_number
from neurocomputer.ledger import Listing, Reals

#: Flips are biased towards a rival if they exceed their expected number by this many deviations.
_MAX_DEVIATIONS = 4
#: A runner-up that is farther than the result by this many times sqrt(N) bits is no rival.
_CLEAR_MARGIN = 2


class Matches(NamedTuple):
    """The fields of `RecallResult` that make up its verdict, for each probe."""

    match: Counts
    inverted: Mask
    doubtful: Mask
    distance_bits: Counts


def select_radius(max_distance: int | None, bit_count: int, stored: Listing) -> int:
    """Return `max_distance`, or else the default radius for probes of `bit_count` known bits."""
    if max_distance is None:
        return compute_match_radius(bit_count, len(stored.indices))
    return min(whole_number("max_distance", max_distance, 0, 2**63), bit_count)


def confirm_matches(
    stored: Listing,
    probes: Patterns,
    known: Mask | None,
    recalls: Recalls,
    max_distance: int | None,
) -> Matches:
    """Add the host's tests to the replies of a core whose RADIUS is `select_radius`."""
    distance, states = recalls.distance_bits, recalls.states
    match, inverted, doubtful = recalls.match, recalls.inverted, np.zeros(len(probes), bool)
    if len(probes) == 1 and known is None:
        # For one probe, the calls to NumPy below would take as long as the recall.
        separation = stored.get_separation_by_index(match.item())
        if _needs_no_tests(separation, distance.item(), probes.shape[1]):
            return Matches(match, inverted, doubtful, distance)
    positions = stored.find_indices(match)
    if len(unmatched := np.flatnonzero(positions < 0)):
        too_far = distance[unmatched] > select_radius(max_distance, probes.shape[1], stored)
        positions[unmatched] = stored.find_states(states[unmatched])[0]
        doubtful[unmatched] = too_far & (positions[unmatched] >= 0)
    if max_distance is None:
        rows = np.flatnonzero(((match >= 0) | inverted) & (positions >= 0))
        if known is None:
            separations = stored.get_separations(positions[rows])
            rows = rows[~_needs_no_tests(separations, distance[rows], probes.shape[1])]
        for batch in stored.split_batches(rows):
            signs = np.where(inverted[batch, None], np.float32(-1), np.float32(1))
            mask = None if known is None else known[batch]
            doubtful[batch] = _has_rival(stored, probes[batch] * signs, states[batch] * signs, mask)
        match, inverted = np.where(doubtful, -1, match), inverted & ~doubtful
    return Matches(match, inverted, doubtful, distance)


def find_matches(
    stored: Listing,
    probes: Patterns,
    known: Mask | None,
    states: Patterns,
    max_distance: int | None,
) -> Matches:
    """The same for states that no catalogue has checked. `known` is one mask for all probes."""
    bit_count = probes.shape[1] if known is None else int(np.count_nonzero(known))
    recalls, (positions, negated) = Recalls.blank(states), stored.find_states(states)
    recalls.distance_bits = count_differences(probes, states, known)
    too_far = recalls.distance_bits > select_radius(max_distance, bit_count, stored)
    recalls.match = np.where(negated | too_far, -1, np.append(stored.indices, -1)[positions])
    recalls.inverted = negated & ~too_far
    masks = None if known is None else np.broadcast_to(known, probes.shape)
    matches = confirm_matches(stored, probes, masks, recalls, max_distance)
    return matches._replace(doubtful=matches.doubtful | (too_far & (positions >= 0)))


def _is_clear(margin: Any, distance: Any, bit_count: Any) -> Any:
    """Return whether a runner-up, `margin` bits farther than the result, is too far to matter."""
    return (margin >= distance) | (margin >= _CLEAR_MARGIN * bit_count**0.5)


def _needs_no_tests(separation: Any, distance: Any, bit_count: int) -> Any:
    """Return whether every rival is clear, by the triangle inequality. Takes numbers or arrays."""
    return _is_clear(separation - 2 * distance, distance, bit_count)


def _has_rival(stored: Listing, probes: Reals, results: Reals, known: Mask | None) -> Mask:
    """Return whether another pattern explains each probe as well as its result, a stored pattern.

    Distances count the known bits only.
    """
    result_overlaps = stored.compute_overlaps(results)
    is_other = np.abs(result_overlaps) < probes.shape[1]
    bit_count: Reals = np.full((len(probes), 1), probes.shape[1], np.float32)
    if known is not None:
        probes, results = probes * known, results * known
        result_overlaps = stored.compute_overlaps(results)
        bit_count = np.maximum(known.sum(1, keepdims=True), 1).astype(np.float32)
    distance = np.count_nonzero(probes != results, axis=1, keepdims=True).astype(np.float32)
    probe_overlaps = stored.compute_overlaps(probes)
    best_other = np.max(np.abs(probe_overlaps) * is_other - bit_count * ~is_other, 1, keepdims=True)
    runner_up = (bit_count - best_other) / 2
    to_blank = (bit_count - np.abs(probes.sum(1, keepdims=True))) / 2
    rejected = (runner_up < distance) | (to_blank < distance)

    separation = (bit_count - result_overlaps) / 2
    if known is not None:
        # The known bits do not tell the result from another pattern.
        rejected |= ((separation == 0) & is_other).any(1, keepdims=True)
        rejected |= ~known.any(1, keepdims=True)
    noise = distance / bit_count
    # The probe's flips that fall on the bits in which each pattern differs from the result.
    shared_flips = (distance + separation - (bit_count - probe_overlaps) / 2) / 2
    variance = np.maximum(separation * (1 - separation / bit_count) * (noise * (1 - noise)), 1 / 4)
    biased = shared_flips - noise * separation - 1 / 2 > _MAX_DEVIATIONS * np.sqrt(variance)
    rejected |= biased.any(1, keepdims=True) & ~_is_clear(runner_up - distance, distance, bit_count)
    return np.asarray(rejected[:, 0])
