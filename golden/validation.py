"""Checks of single values, each with a message that names the value and what is allowed."""

import numbers
from collections.abc import Iterable


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int, or raise a `ValueError` that names it and its range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value}")
    return int(value)


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float, or raise a `ValueError` that names it and its range."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    if value < low or not value <= high:  # NaN fails, and a huge int is never converted.
        raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return `value`, or raise a `ValueError` that lists the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return str(value)


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return value
