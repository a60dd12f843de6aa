"""How files become bits. A memory keeps it in its metadata, so that probes are treated alike."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from neurocomputer.golden.config import MAX_NEURONS
from neurocomputer.golden.validation import real_number, whole_number

#: Width and height.
type Size = tuple[int, int]

#: The threshold that Otsu's method finds in each picture.
OTSU = "otsu"


def squarest(neurons: int) -> Size:
    """The rectangle of this many pixels that is closest to a square, and no taller than wide."""
    height = next(side for side in range(math.isqrt(neurons), 0, -1) if neurons % side == 0)
    return neurons // height, height


@dataclass(frozen=True)
class Preparation:
    """Each field is a key of `Neurocomputer.metadata`, and `None` until a file has needed it."""

    picture_size: Size | None = None
    #: `OTSU`, or the grey level, of 255, above which a pixel is +1.
    picture_threshold: float | str | None = None
    #: The value above which a grey value in a table or an array is +1.
    value_threshold: float | None = None
    #: The header of each bit's column in a table.
    column_headers: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if (size := self.picture_size) is not None:
            if not isinstance(size, list | tuple) or len(size) != 2:
                raise ValueError(f"picture_size must be a width and a height, not {size!r}")
            sides = (whole_number("a side of picture_size", side, 1, MAX_NEURONS) for side in size)
            vars(self)["picture_size"] = size = tuple(sides)  # type: ignore[assignment]
            whole_number("the pixels in a picture's size", math.prod(size), 2, MAX_NEURONS)
        if self.picture_threshold not in (None, OTSU):
            real_number("the threshold of a picture, a grey level,", self.picture_threshold, 1, 254)
        if self.value_threshold is not None:
            real_number("threshold", self.value_threshold, -sys.float_info.max, sys.float_info.max)
        if (headers := self.column_headers) is not None:
            if not isinstance(headers, list | tuple) or {*map(type, headers)} != {str}:
                raise ValueError(f"column_headers must be a list of strings, not {headers!r:.60}")
            vars(self)["column_headers"] = tuple(headers)

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, Any]) -> Self:
        return cls(**{key: metadata.get(key) for key in cls.__dataclass_fields__})

    def as_metadata(self) -> dict[str, Any]:
        return {
            key: list(value) if isinstance(value, tuple) else value
            for key, value in vars(self).items()
            if value is not None
        }

    def size(self, neurons: int) -> Size:
        """The size at which to draw a pattern of this many bits."""
        if self.picture_size is None:
            return squarest(neurons)
        width, height = self.picture_size
        if width * height != neurons:
            raise ValueError(
                f"a size of {width}x{height} has {width * height} pixels, but the patterns have "
                f"{neurons} bits"
            )
        return self.picture_size
