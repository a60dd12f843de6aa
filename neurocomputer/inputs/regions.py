"""The hidden region of a probe."""

import re
from typing import NamedTuple

import numpy as np

from neurocomputer.golden.backend import Mask
from neurocomputer.inputs.preparation import Size


class Region(NamedTuple):
    """A rectangle of pixels in a picture of `size`. `right` and `bottom` are exclusive."""

    left: int
    top: int
    right: int
    bottom: int
    size: Size

    def build_known_mask(self) -> Mask:
        """True for each bit of a pattern that is outside the region."""
        known = np.ones(self.size[::-1], bool)
        known[self.top : self.bottom, self.left : self.right] = False
        return known.ravel()

    def scale_to(self, size: Size, *, includes_partial: bool) -> Region:
        """The pixels of another size that the region covers wholly, or also those in part."""
        edges = []
        for index, edge in enumerate((self.left, self.top, self.right, self.bottom)):
            quotient, remainder = divmod(edge * size[index % 2], self.size[index % 2])
            edges.append(quotient + (remainder > 0 and includes_partial == (index >= 2)))
        left, top, right, bottom = edges
        return Region(left, top, right, bottom, size)


def parse_region(text: str, size: Size) -> Region:
    """A half ("top", "bottom", "left", "right") or an "X,Y,WIDTH,HEIGHT" box."""
    width, height = size
    halves = {
        "top": (0, 0, width, height // 2),
        "bottom": (0, height - height // 2, width, height // 2),
        "left": (0, 0, width // 2, height),
        "right": (width - width // 2, 0, width // 2, height),
    }
    if text not in halves and not re.fullmatch(r" *\d{1,9} *(, *\d{1,9} *){3}", text):
        raise ValueError(f"a region is {', '.join(halves)} or X,Y,WIDTH,HEIGHT, not {text!r}")
    left, top, box_width, box_height = halves.get(text) or map(int, text.split(","))
    right, bottom = left + box_width, top + box_height
    if right > width or bottom > height or not 0 < box_width * box_height < width * height:
        raise ValueError(f"the region {text} must hide some, not all, of {width}x{height} pixels")
    return Region(left, top, right, bottom, size)
