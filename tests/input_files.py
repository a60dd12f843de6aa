"""Glyphs, and the text forms in which people write them."""

import numpy as np

from neurocomputer.patterns import glyphs

NAMES = list("AEHLTX")


def make_grids(width=8, height=8):
    """Six glyphs as 0/1, of shape (6, height, width), with blank rows at the bottom."""
    side = max(width, height)
    squares = glyphs("".join(NAMES), side).reshape(-1, side, side) > 0
    left = (side - width) // 2
    return squares[:, :height, left : left + width].astype(int)


def flatten_grids(grids):
    return grids.reshape(len(grids), -1)


def format_rows(rows, separator=",", cell="{}"):
    return "".join(separator.join(map(cell.format, row)) + "\n" for row in rows)


def format_word(bits, radix=2):
    value = int("".join(map(str, bits)), 2)
    return {2: f"{value:0{len(bits)}b}", 10: str(value), 16: f"{value:0{-(-len(bits) // 4)}x}"}[
        radix
    ]


def draw_grids(grids, alphabet=".#", caption="", gap="\n", separator=""):
    """`caption` precedes each grid, with {} for its name."""
    return gap.join(
        caption.format(name) + format_rows(np.array(list(alphabet))[grid], separator)
        for name, grid in zip(NAMES, grids, strict=False)
    )


def strip_lines(text):
    return "".join(line.rstrip() + "\n" for line in text.splitlines())


def format_coe(words, radix, separator=",\n"):
    return (
        f"; A font; made by a script\nmemory_initialization_radix = {radix};\n"
        f"memory_initialization_vector =\n{separator.join(words)};\n"
    )


def encode_idx(array):
    header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
    return header + array.astype(np.uint8).tobytes()
