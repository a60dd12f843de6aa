"""Delimited tables: comments, titles, the header, rows of numbers and a row of totals.

A row is set aside only on clear evidence, so that a typing error never passes for a header.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.config import MAX_NEURONS
from neurocomputer.inputs import limits
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.cells import SEPARATORS, CellParser, Row
from neurocomputer.inputs.label_columns import MAX_CLASS_COUNT, Table, find_labels, get_label_rank
from neurocomputer.inputs.matrix import Caption, Matrix
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.text import Text, sample_evenly
from neurocomputer.inputs.thresholding import is_bit
from neurocomputer.text_formatting import format_count

#: A # starts a comment after two numbers or, between spaces, after a number and one more cell.
_TRAILING_COMMENT = re.compile(
    r"((?:\d|true|false)[\s,;|]{1,30}"
    r"(?:[+-]?[\d.]{1,30}(?:e[+-]?\d{1,3})?\s{0,80}"
    r"|(?:\"[^\"]{0,80}\"[,;|]?|[^\"#]{0,80})\s(?=# )))#",
    re.IGNORECASE,
)
#: A row as Python, NumPy, MATLAB or C writes it.
_BRACKETED_ROW = re.compile(r"\s*[\[{(]+\s*[-+]?[\d.]+[\s,]+[-+\d]")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_TOTALS_LABEL = re.compile(r"\W*(grand )?(totals?|sum|mean|average)\b", re.IGNORECASE)
#: Shorter rows of grey values may be a permutation of 0, 1, 2, ... by chance.
_MIN_PERMUTED_HEADER_WIDTH = 8


class _Shape(NamedTuple):
    """What a full row looks like."""

    model: Row
    width: int
    number_count: int


def read_table(text: Text, options: ReadOptions, declared_sizes: tuple[int, ...]) -> Matrix:
    rows, hash_rows = _split_comments(text)
    # If every name starts with #, `rows` holds a header at most.
    sample = sample_evenly(rows) if len(rows) > 1 else (sample_evenly(hash_rows) + rows) * 2
    parser = CellParser(text.path, sample)
    if len(rows) > 2 or not (options.neurons or declared_sizes):
        _check_width(parser, rows[-1:], options)
    shape = _find_shape(parser, rows) or _find_shape(parser, hash_rows)
    if shape is None or (shape.model in hash_rows and shape.model.text.startswith("# ")):
        raise ValueError(f"{text.path} holds no rows of numbers")
    if options.neurons in (shape.width, shape.width - 1):
        limits.check_pattern_count(text.path, len(rows) - 1)
    named_rows = _find_rows_named_with_hash(parser, hash_rows, rows, shape, options)
    captions = {row.line_number: Caption(row.text.strip("# \t")) for row in hash_rows}
    header, rows = _split_header(parser, sorted(rows + named_rows), shape, captions)
    if not (rows := rows[: max(0, len(rows) - (options.footer_rows or 0))]):
        raise ValueError(f"{text.path} has no rows but comments and footer rows")
    rows = _split_captions(parser, rows, shape, captions)

    values = parser.parse_rows(rows, shape.model)
    if options.footer_rows is None:
        _check_totals_row(text, rows[-1], values)
    line_numbers = [row.line_number for row in rows]
    table = Table(
        str(text.path), values, header, line_numbers, lambda i, j: parser.get_cell(rows[i], j)
    )
    labels = find_labels(table, options, declared_sizes)
    columns = _order_columns(parser, header, labels.data_columns)
    is_contiguous = columns == list(range(columns[0], columns[-1] + 1))
    values = values[:, columns[0] : columns[-1] + 1] if is_contiguous else values[:, columns]

    def locate_cell(row: int, column: int) -> str:
        return f"row {line_numbers[row]}, column {columns[column] + 1}"

    if np.isnan(values.min()):
        row, column = divmod(int(np.argmax(np.isnan(values))), len(columns))
        cell = table.get_cell(row, columns[column])
        cause = f"{cell[:40]!r}, not a number" if cell else "empty"
        raise ValueError(f"{text.path}: {locate_cell(row, column)} is {cause}")
    headers = [header[column] for column in columns] if header else None
    notes = labels.notes
    if options.footer_rows:
        notes += (f"without the last {format_count(options.footer_rows, 'row')}",)
    return Matrix(
        values=values,
        source=str(text.path),
        format="table",
        locate=locate_cell,
        names=labels.names,
        headers=None if headers is None or _is_numbering(parser, headers) else headers,
        is_labelled=labels.is_labelled,
        line_numbers=line_numbers,
        captions=captions,
        notes=notes,
    )


def _split_comments(text: Text) -> tuple[list[Row], list[Row]]:
    """The rows without their trailing comments, and the rows that start with #."""
    rows, hash_rows = [], []
    for line_number, line in enumerate(text.lines, 1):
        start = line.find("#", 1)
        if start > 0 and (comment := _TRAILING_COMMENT.search(line, max(0, start - 200))):
            line = line[: comment.end(1)]
        if _BRACKETED_ROW.match(line):
            line = line.strip().lstrip("[{( ").rstrip("]}),; ")
        line = line.rstrip(";")
        if line.lstrip().startswith("#"):
            hash_rows.append(Row(line_number, line.lstrip()))
        elif line.strip().strip(SEPARATORS + '"'):
            rows.append(Row(line_number, line))
    return rows, hash_rows


def _check_width(parser: CellParser, rows: list[Row], options: ReadOptions) -> None:
    """Refuse rows that are too long for a pattern and its labels, before they are parsed."""
    limit = limits.MAX_PATTERNS if options.layout else MAX_NEURONS + MAX_CLASS_COUNT
    for row in rows:
        if (width := len(parser.split_row(row))) > limit:
            raise ValueError(
                f"{parser.path}: row {row.line_number} has {width:,} cells, but a pattern has at "
                f"most {MAX_NEURONS:,}. If the file is one line of patterns, give their --size"
            )


def _count_numbers(parser: CellParser, cells: list[str]) -> int:
    return int(np.count_nonzero(~np.isnan(parser.parse_cells(cells))))


def _find_shape(parser: CellParser, rows: list[Row]) -> _Shape | None:
    """The most common length among the sampled rows that are mostly numbers."""
    shapes = []
    for row in sample_evenly(rows):
        cells = parser.split_row(row)
        shapes.append(_Shape(row, len(cells), _count_numbers(parser, cells)))
    max_count = max((shape.number_count for shape in shapes), default=0)
    full = [shape for shape in shapes if 2 * shape.number_count > max_count]
    if not full:
        return None
    width = Counter(shape.width for shape in full).most_common(1)[0][0]
    model = next(shape.model for shape in reversed(full) if shape.width == width)
    return _Shape(model, width, max_count)


def _find_rows_named_with_hash(
    parser: CellParser, hash_rows: list[Row], rows: list[Row], shape: _Shape, options: ReadOptions
) -> list[Row]:
    """The full rows whose first cell starts with #, if that is a name and not a comment mark."""
    if options.hash_rows == "comments":
        return []
    has_names = np.isnan(parser.parse_cells(parser.split_row(shape.model)[:1])[0])
    has_names |= bool(rows) and get_label_rank(parser.get_cell(rows[0], 0)) is not None
    has_names |= options.name_column == "first" or options.hash_rows == "names"
    named_rows = []
    for row in hash_rows:
        cells = parser.split_row(row) if row.text.count('"') % 2 == 0 else []
        if len(cells) != shape.width:
            continue
        is_mark_alone = cells[0].strip() == "#"
        if 2 * _count_numbers(parser, cells[1:]) < shape.number_count:
            named_rows += [row] * (is_mark_alone and parser.separator != " ")  # A header.
        elif (
            is_mark_alone
            or _SPREADSHEET_ERROR.fullmatch(cells[0])
            or (has_names and (options.hash_rows or shape.model.text.startswith("#")))
        ):
            named_rows.append(row)
        elif has_names:
            raise OptionRequiredError(
                f"{parser.path}: row {row.line_number} starts with #, but is a full row",
                [
                    Reading(f"a pattern named {cells[0][:40]!r}", ("--hash-rows", "names")),
                    Reading("a comment", ("--hash-rows", "comments")),
                ],
            )
    return named_rows


def _split_header(
    parser: CellParser, rows: list[Row], shape: _Shape, captions: dict[int, Caption]
) -> tuple[list[str] | None, list[Row]]:
    """The header, if there is one, and the rows after it. Titles are added to `captions`."""
    header, start = None, 0
    for row in rows[:-1]:
        cells = [cell.strip() for cell in parser.split_row(row)]
        numbers = parser.parse_cells(cells)
        number_count, filled_count = _count_numbers(parser, cells), sum(map(bool, cells))
        # "Digits 2024" is a title, but "A 1" is a truncated row.
        min_word_count = max(1, number_count + int(is_bit(numbers).any()))
        is_text = 2 * number_count < shape.number_count
        is_text &= filled_count - number_count >= min_word_count
        if is_text and len(cells) == shape.width - 1 > 1 and row.text.startswith('"'):
            cells.insert(0, "")  # R writes no header above its row names.
        if len(cells) == shape.width > 1:
            # A row of missing values, "NA,NA,NA", repeats itself as no header does.
            is_text &= 2 * len(set(cells)) > shape.width or filled_count <= 2
            if is_text or (header is None and _is_numbering(parser, cells)):
                header, is_text = cells, True
        elif is_text and len(cells) > shape.width and parser.separator != " ":
            is_text = len(parser.split_row(rows[start + 1])) != shape.width or bool(
                not _count_numbers(parser, parser.split_row(rows[start + 1]))
            )
        if not is_text:
            break
        captions[row.line_number] = Caption(row.text.strip(SEPARATORS + ":"))
        start += 1
    return header, rows[start:]


def _split_captions(
    parser: CellParser, rows: list[Row], shape: _Shape, captions: dict[int, Caption]
) -> list[Row]:
    """Move short lines without a separator, which may name grids, from `rows` to `captions`."""
    if shape.width < 3:
        return rows
    data_rows: list[Row] = []
    separator, is_spaced = parser.separator, parser.separator == " "
    for row in rows:
        label = row.text.strip(SEPARATORS + ":") if len(row.text) < 40 + shape.width else ""
        is_caption = label and (len(label.split()) <= 2 if is_spaced else separator not in label)
        if is_caption and data_rows:
            captions[row.line_number] = Caption(label, parser.build_length_error(row, shape.model))
        else:
            data_rows.append(row)
    return data_rows


def _is_numbering(parser: CellParser, cells: list[str]) -> bool:
    """Whether the numbers are 0, 1, 2, ... or 1, 2, 3, ..., like a data frame's default header."""
    numbers = parser.parse_cells(cells)
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) >= _MIN_PERMUTED_HEADER_WIDTH:
        numbers = np.sort(numbers)
    return len(numbers) > 2 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _order_columns(parser: CellParser, header: list[str] | None, columns: list[int]) -> list[int]:
    """Columns whose headers are column numbers are put in the order of those numbers."""
    if header and _is_numbering(parser, headers := [header[column] for column in columns]):
        numbers = parser.parse_cells(headers)
        if not np.isnan(numbers).any():
            return [columns[index] for index in np.argsort(numbers)]
    return columns


def _check_totals_row(text: Text, last_row: Row, values: NDArray[np.floating]) -> None:
    if len(values) < 3 or values.shape[1] < 3:
        return
    with np.errstate(invalid="ignore"):
        is_sum = np.isclose(values[:-1].sum(0, np.float64), values[-1], rtol=1e-4)
    inner = slice(1, -1)
    has_sums = is_sum[inner].all() and is_sum.sum() > 2 and values[-1, inner].any()
    has_grey_values = not (is_bit(values[-1, inner]) | np.isnan(values[-1, inner])).all()
    if _TOTALS_LABEL.match(last_row.text):
        is_totals_row = has_sums or has_grey_values
    else:
        is_totals_row = has_sums and abs(values[-1, inner]).max() > abs(values[:-1, inner]).max()
    if not is_totals_row:
        return
    readings = [Reading("the rows above it", ("--footer-rows", 1))]
    if not has_grey_values or not is_bit(values[:-1, inner]).all():
        readings.append(Reading("all rows", ("--footer-rows", 0)))
    raise OptionRequiredError(
        f"{text.path}: row {last_row.line_number} seems to be a totals row, not a pattern", readings
    )
