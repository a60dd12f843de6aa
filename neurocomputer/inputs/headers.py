"""Matching the columns of a table to the headers that a memory remembers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.matrix import Matrix


def match_headers(matrix: Matrix, expected: Sequence[str]) -> Matrix:
    """Put the columns in the order of `expected`, ignoring letter case where that is unique."""
    actual, expected = list(matrix.headers or expected), list(expected)
    if Counter(actual) != Counter(expected):
        actual, expected = ([title.casefold() for title in side] for side in (actual, expected))
    if actual == expected:
        return matrix
    unknown, missing = Counter(actual) - Counter(expected), Counter(expected) - Counter(actual)
    if not unknown and not missing and len(set(actual)) == len(actual):
        indices = {title: index for index, title in enumerate(actual)}
        values = matrix.values[:, [indices[title] for title in expected]]
        return replace(matrix, values=values, notes=(*matrix.notes, "columns reordered by header"))
    cause = "its columns are in another order, and some have the same header"
    if unknown or missing:
        cause = (
            f"its headers differ from the memory's: it has {_format_titles(unknown)} and lacks "
            f"{_format_titles(missing)}"
        )
    raise OptionRequiredError(
        f"{matrix.source}: {cause}",
        [Reading("columns that are in the memory's order", ("--ignore-headers",))],
    )


def _format_titles(titles: Counter[str]) -> str:
    listed = ", ".join(f"{title[:40]!r}" for title in list(titles)[:3]) or "none"
    return listed + (f" ({len(titles)} in all)" if len(titles) > 3 else "")
