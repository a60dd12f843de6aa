"""Checks that the stored patterns are still fixed points after a change."""

import contextlib
import warnings
from collections.abc import Callable

import numpy as np

from neurocomputer.golden.backend import Backend, Mask, Patterns
from neurocomputer.golden.commands import Method
from neurocomputer.image import Unlearning
from neurocomputer.ledger import Listing
from neurocomputer.teacher import Teacher

#: Patterns that are tried at a time, so that an overloaded memory is found out early.
_TRIED_AT_ONCE = 64
_MAX_LABELS = 5


class UnstablePatternsWarning(UserWarning):
    """A stored pattern is not a fixed point, so no probe can recall it exactly."""


class _PatternsLostError(Exception):
    """Makes `undo_on_error` undo an unlearning."""


def find_fixed_points(device: Backend, patterns: Patterns, desaturation: float) -> Mask:
    """Return whether each pattern is a fixed point."""
    if not len(patterns):
        return np.zeros(0, bool)
    return np.asarray(device.recall(patterns, Method.FLOW, desaturation).flips == 0)


def warn_if_unstable(
    device: Backend, stored: Listing, desaturation: float, *, can_unlearn: bool
) -> None:
    """The warning points at the user's line that called `store` or `unlearn`."""
    for start in range(0, len(stored.indices), _TRIED_AT_ONCE):
        batch = stored.patterns[start : start + _TRIED_AT_ONCE]
        if not (is_fixed := find_fixed_points(device, batch, desaturation)).all():
            index = stored.indices[start + is_fixed.argmin()]
            advice = "call unlearn(), or use" if can_unlearn else "use"
            warnings.warn(
                f"the memory is overloaded: stored patterns are unstable (the first is {index} of "
                f"{len(stored.indices)}); {advice} the projection rule at its default width",
                UnstablePatternsWarning,
                stacklevel=4,
            )
            return


def unlearn_and_check(
    device: Backend, teacher: Teacher, call: Unlearning, get_desaturation: Callable[[], float]
) -> int:
    """Unlearn, and return the steps taken. Warn if a fixed point is lost, and undo a default call.

    The warning points at the user's line that called `unlearn`.
    """
    stored = teacher.ledger.listing()
    fixed = np.flatnonzero(find_fixed_points(device, stored.patterns, get_desaturation()))
    can_undo = call.is_default and len(fixed)
    with (
        contextlib.suppress(_PatternsLostError),
        teacher.undo_on_error() if can_undo else contextlib.nullcontext(),
    ):
        step_count = teacher.unlearn(call)
        lost = fixed[~find_fixed_points(device, stored.patterns[fixed], get_desaturation())]
        if can_undo and len(lost):
            step_count = 0
            raise _PatternsLostError
    if len(lost):
        labels = ", ".join(stored.label(position) for position in lost[:_MAX_LABELS])
        labels += f" and {len(lost) - _MAX_LABELS} more" * (len(lost) > _MAX_LABELS)
        advice = (
            "so it was undone. It cannot keep patterns that are nearly equal: use the projection "
            "rule, or pass `steps` to accept the loss"
            if can_undo
            else "and further steps may not bring them back"
        )
        warnings.warn(
            f"unlearning made stored patterns unstable that were fixed points ({labels}), {advice}",
            UnstablePatternsWarning,
            stacklevel=3,
        )
    return step_count
