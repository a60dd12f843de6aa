"""Converting the numbers of a table or an array to bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Patterns
from neurocomputer.inputs.matrix import Matrix

#: A suggested threshold must leave at least this fraction of the values on each side.
_MIN_CLASS_FRACTION = 0.01


def is_bit(values: NDArray[Any]) -> NDArray[np.bool]:
    return np.asarray((values == 1) | (values == 0) | (values == -1))


def to_bipolar(is_set: NDArray[np.bool]) -> Patterns:
    bits = is_set.astype(np.int8)
    bits += bits
    bits -= 1
    return bits


def convert_to_bits(matrix: Matrix, threshold: float | None) -> tuple[Patterns, bool]:
    """The values as -1/+1, and whether `threshold` was applied. It never is to 0/1 or -1/+1."""
    values = matrix.values
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        cause = _describe_first(matrix, ~np.isfinite(values))
        raise ValueError(f"{matrix.source}: {cause}, not a finite number")
    has_only_bits = low >= -1 and high <= 1 and is_bit(values).all()
    if has_only_bits and (low >= 0 or values.all()):
        return to_bipolar(values > 0), False
    if threshold is None and has_only_bits:
        raise ValueError(
            f"{matrix.source}: {_describe_first(matrix, values == 0)} but "
            f"{_describe_first(matrix, values == -1)}: use 0/1 or -1/+1, not both"
        )
    if threshold is None:
        raise ValueError(_explain_grey_values(matrix, low, high))
    if low < high and not low <= threshold < high:
        raise ValueError(
            f"{matrix.source}: its values run from {low:g} to {high:g}, so a threshold of "
            f"{threshold:g} would leave every pattern blank"
        )
    return to_bipolar(values > threshold), True


def _describe_first(matrix: Matrix, mask: NDArray[np.bool]) -> str:
    row, column = map(int, np.unravel_index(np.argmax(mask), mask.shape))
    return f"{matrix.locate(row, column)} is {matrix.values[row, column]:g}"


def _explain_grey_values(matrix: Matrix, low: float, high: float) -> str:
    """Suggest the midpoint as a threshold, unless a few outliers determine it."""
    values, is_grey = matrix.values, ~is_bit(matrix.values)
    cause = f"{matrix.source}: {_describe_first(matrix, is_grey)}, not 0/1 or -1/+1"
    midpoint = float(f"{low / 2 + high / 2:g}")
    is_above = values > midpoint
    keeps_ones = not is_grey.any(where=is_above) or midpoint < 1
    if not keeps_ones and np.count_nonzero(values == 1) > np.count_nonzero(is_grey):
        return f"{cause}, although most values are bits: correct it"
    if not _MIN_CLASS_FRACTION <= is_above.mean() <= 1 - _MIN_CLASS_FRACTION:
        return (
            f"{cause}. Grey values need a threshold, but check for outliers first: nearly all "
            f"values are at one end of the range {low:g} to {high:g}"
        )
    return (
        f"{cause}. If these are grey values, give a threshold: they run from {low:g} to {high:g}, "
        f"so try --threshold {midpoint:g}"
    )
