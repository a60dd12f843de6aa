"""The match radius: the greatest Hamming distance from a probe to a pattern that it may match."""

import functools
import math
from statistics import NormalDist

#: The probability that an unrelated random probe is within the radius of a pattern or its negation.
FALSE_ACCEPT_RATE = 0.001


@functools.lru_cache
def compute_match_radius(bit_count: int, pattern_count: int) -> int:
    """Return the radius in bits, for probes with `bit_count` known bits.

    The normal quantile, with its continuity correction, errs on the safe side of the binomial one.
    Below about 50 bits no useful radius meets `FALSE_ACCEPT_RATE`, so it is at least an eighth.
    """
    quantile = -NormalDist().inv_cdf(FALSE_ACCEPT_RATE / (2 * max(pattern_count, 1)))
    radius = math.floor((bit_count - quantile * math.sqrt(bit_count) - 1) / 2)
    return max(radius, bit_count // 8, 1)
