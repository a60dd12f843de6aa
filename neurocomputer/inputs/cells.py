"""The cells of a delimited table: the separator, and the spellings of numbers."""

import csv
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs.text import SAMPLE_LINE_LENGTH
from neurocomputer.text_formatting import format_count

#: On a tie the first wins: in "1,0;0,0" the commas are decimal.
SEPARATORS = ";\t,| "
_NUMBER = re.compile(r"[+-]?(\d++\.?\d*+|\.\d+)(e[+-]?\d+)?")
_THOUSANDS_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BOOLEANS = {"true": 1.0, "false": 0.0}
_TO_ASCII = str.maketrans("\N{MINUS SIGN}\N{EN DASH},", "--.")
_CELLS_PER_CHUNK = 1 << 18


class Row(NamedTuple):
    line_number: int
    text: str


def parse_number(cell: str) -> float:
    """The value of a cell, or NaN if it is not a number."""
    plain = cell.strip().lstrip("'").lower().translate(_TO_ASCII)
    return float(plain) if _NUMBER.fullmatch(plain) else _BOOLEANS.get(plain, math.nan)


class _NumberCache(dict[str, float]):
    def __missing__(self, cell: str) -> float:
        value = self[cell] = parse_number(cell)
        return value


class CellParser:
    """Splits and parses the rows of one file, with the separator that finds the most numbers.

    Only the second half of `sample` counts, since titles may have other separators.
    """

    def __init__(self, path: Path, sample: Sequence[Row]) -> None:
        self.path = path
        self._numbers = _NumberCache()

        def count_numbers(separator: str) -> int:
            lines = (row.text[:SAMPLE_LINE_LENGTH] for row in sample[len(sample) // 2 :])
            cells = (cell for line in lines for cell in _split_line(line, separator))
            return sum(not math.isnan(self._numbers[cell]) for cell in cells)

        self.separator = max(SEPARATORS, key=count_numbers)
        self._delimiter = None if self.separator == " " else self.separator

    def split_row(self, row: Row) -> list[str]:
        """The cells of a row, without empty cells at its end."""
        if row.text.count('"') % 2 and f'{self.separator}"' in self.separator + row.text:
            raise ValueError(
                f"{self.path}: row {row.line_number} opens a quotation mark and does not close it"
            )
        try:
            cells = _split_line(row.text, self.separator)
        except csv.Error as error:
            raise ValueError(f"{self.path}: row {row.line_number}: {error}") from error
        while cells and not cells[-1].strip():
            cells.pop()
        return cells

    def get_cell(self, row: Row, column: int) -> str:
        cells = (
            self.split_row(row) if '"' in row.text else row.text.split(self._delimiter, column + 1)
        )
        return cells[column].strip()

    def parse_cells(self, cells: Sequence[str]) -> NDArray[np.float64]:
        return np.fromiter(map(self._numbers.__getitem__, cells), np.float64, len(cells))

    def parse_rows(self, rows: Sequence[Row], model: Row) -> NDArray[np.floating]:
        """The numbers of rows that must be as long as `model`, with NaN for any other cell."""
        is_text = np.isnan(self.parse_cells(self.split_row(model)))
        values: NDArray[np.floating] = np.zeros((len(rows), len(is_text)), np.float32)
        start = 0
        for chunk in itertools.batched(rows, _CELLS_PER_CHUNK // len(is_text) + 1, strict=False):
            numbers = self._parse_plain_rows(chunk, is_text)
            if numbers is None:
                numbers = np.array([self._parse_row(row, model, len(is_text)) for row in chunk])
            with np.errstate(over="ignore"):
                if ((numbers.astype(values.dtype) != numbers) & ~np.isnan(numbers)).any():
                    values = values.astype(np.float64)
            values[start : (start := start + len(chunk))] = numbers
        self._check_commas(rows)
        return values

    def _parse_plain_rows(
        self, rows: Sequence[Row], is_text: NDArray[np.bool]
    ) -> NDArray[np.float64] | None:
        """The fast path, for rows whose numbers NumPy can parse. Returns `None` for others."""
        converters = dict.fromkeys(np.flatnonzero(is_text).tolist(), parse_number)
        lines = [row.text.rstrip(self.separator) for row in rows]
        try:
            numbers = np.loadtxt(
                lines,
                delimiter=self._delimiter,
                comments=None,
                quotechar='"',
                converters=converters,
                ndmin=2,
            )
        except ValueError:
            return None
        return numbers if numbers.shape == (len(rows), len(is_text)) else None

    def _parse_row(self, row: Row, model: Row, width: int) -> NDArray[np.float64]:
        if len(cells := self.split_row(row)) != width:
            raise self.build_length_error(row, model)
        return self.parse_cells(cells)

    def build_length_error(self, row: Row, model: Row) -> ValueError:
        cell_count = format_count(len(self.split_row(row)), "cell")
        return ValueError(
            f"{self.path}: row {row.line_number} has {cell_count}, but row "
            f"{model.line_number} has {len(self.split_row(model))}: correct it or delete it"
        )

    def _check_commas(self, rows: Sequence[Row]) -> None:
        """Refuse a file in which every comma in a number may be a thousands separator."""
        cells = [cell for cell, value in self._numbers.items() if "," in cell and value == value]
        if cells and all(_THOUSANDS_GROUPS.fullmatch(cell.strip()) for cell in cells):
            for row in rows:
                if cells[0] in row.text and cells[0] in self.split_row(row):
                    raise ValueError(
                        f"{self.path}: row {row.line_number}: the comma in {cells[0].strip()} may "
                        "mark decimals or thousands; write the numbers without commas"
                    )


def _split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    line = line.strip().replace("\t", " ") if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
