"""Patterns to try a memory on: random ones, the glyphs of real fonts, and noisy probes."""

import importlib.util
import string
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocomputer.checks import as_patterns
from neurocomputer.golden.validation import real_number

type Seed = int | np.random.Generator

#: The 94 visible ASCII characters.
PRINTABLE = string.ascii_letters + string.digits + string.punctuation


def random_patterns(count: int, neurons: int, seed: Seed = 0) -> NDArray[np.int8]:
    """`count` patterns of independent, fair bits."""
    bits = np.random.default_rng(seed).integers(0, 2, (count, neurons), np.int8)
    return 2 * bits - 1


def add_noise(patterns: ArrayLike, noise: float, seed: Seed = 0) -> NDArray[np.int8]:
    """Flip exactly round(noise * N) distinct bits of each pattern."""
    clean = as_patterns(patterns)
    flips = np.ones(clean.shape, np.int8)
    flips[..., : round(real_number("noise", noise, 0, 1) * clean.shape[-1])] = -1
    return clean * np.random.default_rng(seed).permuted(flips, axis=-1)


def glyphs(
    characters: str = PRINTABLE,
    side: int = 16,
    font: str | Path = "DejaVuSans-Bold.ttf",
    size: int | None = None,
) -> NDArray[np.int8]:
    """One side x side picture per character, row by row, with ink as +1.

    `font` is a path, or the name of one of the fonts that come with Matplotlib. Its `size`
    in pixels is `side` by default.
    """
    from PIL import Image, ImageDraw, ImageFont

    face = ImageFont.truetype(
        font if Path(font).exists() else _bundled_fonts() / font, size or side
    )
    pictures = []
    for character in characters:
        picture = Image.new("L", (side, side))
        baseline = (side / 2, round(0.8 * side))
        ImageDraw.Draw(picture).text(baseline, character, fill=255, font=face, anchor="ms")
        pictures.append(np.asarray(picture).ravel() >= 128)
    return as_patterns(pictures)


def _bundled_fonts() -> Path:
    # Importing Matplotlib only to ask for its data folder would take longer than the demo's recall.
    package = importlib.util.find_spec("matplotlib")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("the glyphs' fonts come with matplotlib: install it")
    return Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
