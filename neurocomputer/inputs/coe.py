"""Xilinx coefficient (.coe) files."""

import re

from neurocomputer.inputs.matrix import Matrix
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.text import Text
from neurocomputer.inputs.words import RADIX_NAMES, Words, decode_words

_RADIX = re.compile(r"\s*(?:memory_initialization_)?radix\s*=\s*(\d{1,9})", re.IGNORECASE)
_VECTOR = re.compile(r"\s*(?:memory_initialization_vector|coefdata)\s*=?", re.IGNORECASE)


def is_coe(text: Text) -> bool:
    statements = (line for line in text.lines if line.strip() and line.lstrip()[0] not in ";#")
    first = next(statements, "")
    return bool(_RADIX.match(first) or _VECTOR.match(first))


def read_coe(text: Text, options: ReadOptions) -> Matrix:
    """A semicolon ends a statement. What follows is a comment, unless it is the vector."""
    radix, is_in_vector, has_ended = None, False, False
    digits: list[str] = []
    line_numbers: list[int] = []
    for line_number, line in enumerate(text.lines, 1):
        statement, terminator, rest = line.partition(";")
        if match := _RADIX.match(statement):
            radix = int(match[1])
            statement, terminator, _ = rest.partition(";") if _VECTOR.match(rest) else ("", "", "")
        if match := _VECTOR.match(statement):
            is_in_vector, statement = True, statement[match.end() :]
        words = statement.replace(",", " ").replace("_", "").split()
        if is_in_vector:
            digits += words
            line_numbers += [line_number] * len(words)
            # A semicolon at the start of a line ends the vector only if no word follows.
            has_ended = bool(terminator) or (has_ended and not words)
            is_in_vector = not (terminator and words)
        elif words and not statement.lstrip().startswith("#"):
            raise ValueError(f"{text.path}: line {line_number} is outside the vector of words")
    if radix not in RADIX_NAMES:
        raise ValueError(f"{text.path}: memory_initialization_radix must be 2, 8, 10 or 16")
    if digits and not has_ended:
        raise ValueError(f"{text.path} may be truncated: its vector does not end with a semicolon")
    return decode_words(Words(str(text.path), radix, digits, line_numbers), options)
