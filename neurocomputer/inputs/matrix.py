"""The result of every format's reader: a matrix of numbers, not yet divided into patterns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs.preparation import Size


class Names(NamedTuple):
    values: Sequence[str]
    #: Completes "named by ...".
    origin: str


class Caption(NamedTuple):
    """A line of text between rows, which may name the block of rows next to it."""

    text: str
    #: The error to raise if it names no block; `None` for a title or a comment.
    error: Exception | None = None


@dataclass(frozen=True, kw_only=True)
class Matrix:
    values: NDArray[Any]
    #: The file, and the array within it, for messages.
    source: str
    #: The format, for the summary.
    format: str
    #: The array's key in an archive, if it names the patterns instead of the file's name.
    key: str = ""
    #: Gives the position in the file of the value at a row and a column.
    locate: Callable[[int, int], str]
    #: One for each row.
    names: Names | None = None
    #: One for each pattern, from another file or array.
    labels: Names | None = None
    #: One for each column.
    headers: Sequence[str] | None = None
    #: Set if the format itself says that each row is one picture of this size.
    size: Size | None = None
    #: Whether labels show that each row is one pattern.
    is_labelled: bool = False
    #: Whether the format draws pictures, so that a block of rows is a grid by default.
    is_drawing: bool = False
    #: Whether rows are memory words, any number of which may form a pattern.
    is_memory: bool = False
    #: Of each row in a text file. Rows on consecutive lines form a block.
    line_numbers: Sequence[int] = ()
    #: By line number.
    captions: Mapping[int, Caption] = field(default_factory=dict)
    #: The integers of a leading line that gives the sizes.
    declared_sizes: tuple[int, ...] = ()
    #: What was left out or changed, for the summary.
    notes: tuple[str, ...] = ()

    def get_block_heights(self) -> list[int]:
        starts = np.flatnonzero(np.diff(self.line_numbers) > 1) + 1
        return [int(height) for height in np.diff([0, *starts, len(self.values)])]
