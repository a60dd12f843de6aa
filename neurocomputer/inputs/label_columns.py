"""Separating the label columns of a table from its data columns."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.layout import is_square
from neurocomputer.inputs.matrix import Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.thresholding import is_bit

#: Headers of columns, and keys of arrays, that hold names. The first is preferred.
LABEL_WORDS = ("name", "label", "class", "target", "digit", "letter", "character", "filename", "id")
#: What pandas and R call their column of row numbers.
_INDEX_WORDS = ("", "index", "unnamed: 0", "row", "#")
#: Such a cell is a value with stray syntax, not a name.
_BIT_WITH_PUNCTUATION = re.compile(r"(.*[=\[{(]\s*)?[-+]?[01](\.0*)?[\]}),;\\ ]*")
_ONE_HOT_CHOICE = re.compile(r"(first|last):([1-9]\d{0,5})")
#: Columns count as one-hot labels if random bits would be one-hot with a lower probability.
_MAX_ONE_HOT_PROBABILITY = 1e-3
_MAX_ONE_HOT_PROBABILITY_IF_SQUARE = 0.1
MAX_CLASS_COUNT = 128


class Table(NamedTuple):
    source: str
    #: NaN where a cell is not a number.
    values: NDArray[np.floating]
    header: list[str] | None
    line_numbers: list[int]
    #: Gives the text at a row and a column.
    get_cell: Callable[[int, int], str]

    def get_title(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def describe_column(self, column: int) -> str:
        title = self.get_title(column)
        return f"column {title[:40]!r}" if title else f"column {column + 1}"


class Labels(NamedTuple):
    data_columns: list[int]
    names: Names | None
    #: False if the names are only a data frame's index.
    is_labelled: bool
    notes: tuple[str, ...]


def get_label_rank(word: str) -> int | None:
    """The index of a header, singular or plural, in `LABEL_WORDS`."""
    word = word.strip().lower()
    forms = (word, word.removesuffix("s"), word.removesuffix("es"))
    return next((rank for rank, known in enumerate(LABEL_WORDS) if known in forms), None)


def decode_one_hot(values: NDArray[Any]) -> NDArray[np.intp] | None:
    """The column of each row's only 1, or `None` if the rows are not one-hot."""
    is_hot = values == 1
    return is_hot.argmax(1) if is_bit(values).all() and (is_hot.sum(1) == 1).all() else None


def find_labels(table: Table, options: ReadOptions, declared_sizes: tuple[int, ...]) -> Labels:
    columns = list(range(table.values.shape[1]))
    while len(columns) > 1 and _is_empty(table, columns[0]):
        columns.pop(0)
    choice = options.name_column
    index_columns = [columns[0]] if _is_index(table, columns[0]) else []
    labels = [] if choice == "none" else _find_certain_labels(table, columns, choice is None)
    if choice is None:
        remaining = [column for column in columns if column not in labels + index_columns]
        if len(remaining) != options.neurons:
            labels += _find_numeric_labels(table, remaining)
    if choice is None and not set(labels) - set(index_columns):
        remaining = [column for column in columns if column not in index_columns]
        if options.layout in (None, "rows") and len(remaining) not in declared_sizes:
            choice = _infer_name_column(table, remaining, options.neurons)

    one_hot_columns, names = [], None
    if choice and (match := _ONE_HOT_CHOICE.fullmatch(choice)):
        remaining = [column for column in columns if column not in labels + index_columns]
        count = int(match[2])
        one_hot_columns = remaining[:count] if match[1] == "first" else remaining[-count:]
        names = _read_one_hot_names(table, one_hot_columns, f"the {match[1]} {count} columns")
    elif choice and choice != "none":
        labels.insert(0, _find_chosen_column(table, columns, choice))
    is_labelled = bool(one_hot_columns or set(labels) - set(index_columns))
    labels = list(dict.fromkeys(labels + index_columns))
    excluded = {*labels, *one_hot_columns}
    if not names and labels and choice != "none":
        column = labels.pop(0)
        cells = [table.get_cell(row, column) for row in range(len(table.values))]
        names = Names(cells, table.describe_column(column)) if any(cells) else None
    data_columns = [column for column in columns if column not in excluded]
    if len(data_columns) < 1 + is_labelled:
        raise ValueError(
            f"{table.source} has no pattern: write one pattern per row, with commas, semicolons, "
            "tabs or spaces between its values"
        )
    notes = tuple(f"without {table.describe_column(column)}" for column in labels)
    return Labels(data_columns, names, is_labelled, notes)


def _is_empty(table: Table, column: int) -> bool:
    rows = range(len(table.values))
    return not table.get_title(column) and not any(table.get_cell(row, column) for row in rows)


def _is_index(table: Table, column: int) -> bool:
    """Whether a column has an index's header. Bits under it are data unless they count rows."""
    if not table.header or table.header[column].lower() not in _INDEX_WORDS:
        return False
    values = table.values[:, column]
    is_counter = bool((np.diff(values) == 1).all())
    return not np.isnan(values).any() and (is_counter or not is_bit(values).all())


def _find_certain_labels(table: Table, columns: list[int], includes_bits: bool) -> list[int]:
    """Columns of text at either edge, and those with a label's header. The best name is first."""

    def is_text(column: int) -> bool:
        rows = np.flatnonzero(np.isnan(table.values[:, column]))
        return 2 * len(rows) > len(table.values) and not all(
            _BIT_WITH_PUNCTUATION.fullmatch(table.get_cell(int(row), column)) for row in rows
        )

    def get_rank(column: int) -> tuple[bool, int]:
        rank = get_label_rank(table.get_title(column))
        return not is_text(column), len(LABEL_WORDS) - 2 if rank is None else rank

    labels = [
        column
        for column in (columns if table.header else ())
        if get_label_rank(table.get_title(column)) is not None
        and (includes_bits or not is_bit(table.values[:, column]).all())
    ]
    for inward in (columns, columns[::-1]):
        for column in inward:
            if column in labels or (column == columns[0] and _is_index(table, column)):
                continue
            # An empty column under a header is missing data.
            if not is_text(column) or (table.get_title(column) and not table.get_cell(0, column)):
                break
            labels.append(column)
    return sorted(labels, key=get_rank)


def _find_odd_header(table: Table, columns: list[int]) -> int | None:
    """The edge column whose header is unlike all others, such as kind among p0, p1, p2."""
    stems = [re.sub(r"\d+", "", table.get_title(column)) for column in columns]
    for edge, others in ((0, stems[1:]), (-1, stems[:-1])):
        if len(others) >= 3 and len(set(others)) == 1 and stems[edge] != others[0]:
            return columns[edge]
    return None


def _find_numeric_labels(table: Table, columns: list[int]) -> list[int]:
    """Edge columns that are not bits, and have an odd header or varied values beside bits."""
    odd_column = _find_odd_header(table, columns)
    if odd_column is not None and not is_bit(table.values[:, odd_column]).all():
        return [odd_column]
    labels = []
    for inward in (columns[:2], columns[:-3:-1]) if len(columns) > 2 else ():
        for column in inward:
            others = table.values[~is_bit(table.values[:, column]), column]
            if 2 * len(others) <= len(table.values) or len(np.unique(others)) <= 2:
                break
            labels.append(column)
    data_columns = [column for column in columns if column not in labels]
    has_only_bits = labels and data_columns and is_bit(table.values[:100, data_columns]).all()
    return list(dict.fromkeys(labels)) if has_only_bits else []


def _infer_name_column(table: Table, columns: list[int], neurons: int | None) -> str | None:
    """The value of --name-column for a table of numbers, if it has only one plausible value."""
    width = len(columns)
    if width < 3 or (neurons and not neurons <= width <= neurons + MAX_CLASS_COUNT):
        return None
    values = table.values[:, columns[0] : columns[-1] + 1]
    edges = {_get_choice(table, columns[0]): 0, _get_choice(table, columns[-1]): -1}
    fits_one_label = width - 1 == neurons if neurons else is_square(width - 1)

    def build_error(cause: str, choices: list[str]) -> OptionRequiredError:
        readings = []
        for choice in choices:
            count = int(match[2]) if (match := _ONE_HOT_CHOICE.fullmatch(choice)) else 1
            parts = [f"{width - count} bits", "a label"]
            first, second = parts if choice.startswith("last") else parts[::-1]
            readings.append(Reading(f"{first} and then {second}", ("--name-column", choice)))
        if neurons is None and len(outliers) != 1:
            readings.append(Reading(f"{width} bits and no label", ("--name-column", "none")))
        return OptionRequiredError(f"{table.source}: {cause}", readings)

    if width == neurons:
        return None
    outliers = {choice: _find_outliers(values, edge) for choice, edge in edges.items()}
    outliers = {choice: rows for choice, rows in outliers.items() if len(rows)}
    if len(outliers) == 1:
        [(choice, rows)] = outliers.items()
        if fits_one_label:
            return choice
        row, column = int(rows[0]), columns[edges[choice]]
        cell = (
            f"row {table.line_numbers[row]}, column {column + 1} is {table.get_cell(row, column)}"
        )
        raise build_error(
            f"{cell}, unlike the other columns: correct it if it is no label", [choice]
        )
    if choices := _find_one_hot_columns(values, neurons):
        if neurons and len(choices) == 1:
            return choices[0]
        raise build_error(f"some of its {width} columns may be one-hot labels", choices)
    if not fits_one_label:
        return None
    cause = f"each row has {width} numbers, which may be {width - 1} values and a label"
    if (odd_column := _find_odd_header(table, columns)) is not None:
        raise build_error(cause, [_get_choice(table, odd_column)])
    if neurons or not any(table.get_title(column).strip("0123456789") for column in columns):
        raise build_error(cause, list(edges))
    return None


def _get_choice(table: Table, column: int) -> str:
    """The value of --name-column that selects an edge column."""
    if column == table.values.shape[1] - 1:
        return "last"
    return table.get_title(column) if column and table.get_title(column) else "first"


def _find_outliers(values: NDArray[np.floating], edge: int) -> NDArray[np.intp]:
    """The rows in which an edge column of integers is unlike inner columns of bits or fractions."""
    inner, column = values[:, 1:-1], values[:, edge]
    is_integer = np.isfinite(column) & (column == column.round())
    if not (is_integer.all() and inner.min() >= -1 and inner.max() <= 1):
        return np.empty(0, np.intp)
    is_bipolar = inner.min() == -1 and is_bit(inner).all() and inner.all()
    return np.flatnonzero((abs(column) > 1) | (is_bipolar & (column == 0)))


def _find_one_hot_columns(values: NDArray[np.floating], neurons: int | None) -> list[str]:
    """The values of --name-column that select one-hot columns at an edge.

    Columns of zeros may belong to either part, so both the fewest columns and the fewest that
    leave a square are offered.
    """
    row_count, width = values.shape
    if not neurons and is_square(width):
        return []
    choices, density = [], float((values[:100] == 1).mean())
    for side, inward in (("last", values[:, ::-1]), ("first", values)):
        window = inward[:, : width - neurons if neurons else min(width // 2, MAX_CLASS_COUNT)]
        hot_counts = np.cumsum(window == 1, axis=1, dtype=np.int16)
        counts = []
        for count in (np.flatnonzero((hot_counts == 1).all(0)) + 1).tolist():
            classes = decode_one_hot(window[:, :count])
            if classes is None or count < 2:
                continue
            probability = (count * density * (1 - density) ** (count - 1)) ** row_count
            class_count = len(np.unique(classes))
            if class_count == row_count and set(np.diff(classes).tolist()) in ({1}, {-1}):
                probability /= math.factorial(min(row_count, 20))  # One row per class, in order.
            is_evident = class_count >= 3 and probability < _MAX_ONE_HOT_PROBABILITY
            if is_square(width - count):
                is_evident = class_count >= 2 and probability < _MAX_ONE_HOT_PROBABILITY_IF_SQUARE
            if width - count == neurons or (is_evident and not neurons):
                counts.append(count)
        squares = [count for count in counts if is_square(width - count)]
        choices += [f"{side}:{count}" for count in dict.fromkeys(squares[:1] + counts[:1])]
    return choices


def _read_one_hot_names(table: Table, columns: list[int], origin: str) -> Names:
    classes = decode_one_hot(table.values[:, columns]) if columns else None
    if classes is None:
        raise ValueError(f"{table.source}: {origin} do not have exactly one 1 in every row")
    titles = [table.get_title(column) for column in columns]
    if not all(titles) or all(map(str.isdigit, titles)):
        titles = list(map(str, range(len(columns))))
    return Names([titles[index] for index in classes], f"{origin}, as one-hot labels")


def _find_chosen_column(table: Table, columns: list[int], choice: str) -> int:
    if table.header and choice in table.header:
        return table.header.index(choice)
    if choice not in ("first", "last"):
        raise ValueError(
            f"{table.source} has no column {choice!r}: use first, last, none, a header, or "
            "first:K or last:K for K one-hot columns"
        )
    return columns[0 if choice == "first" else -1]
