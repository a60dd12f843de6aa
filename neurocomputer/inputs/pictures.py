"""Pictures of any size, depth and colour, as bits: light is +1."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from neurocomputer.golden.backend import Mask, Patterns
from neurocomputer.inputs import limits
from neurocomputer.inputs.files import open_input
from neurocomputer.inputs.preparation import Size, squarest
from neurocomputer.inputs.regions import Region
from neurocomputer.inputs.thresholding import to_bipolar
from neurocomputer.progress import progress

#: Only these of Pillow's readers see a file. Others, such as PostScript's, run programs.
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "GIF", "TIFF", "WEBP")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".pbm", ".pgm", ".ppm", ".pnm"),
    *(".gif", ".tif", ".tiff", ".webp"),
)
#: The sides that a new memory chooses from: the first that leaves it at most half full.
_SIDES = (32, 40, 48, 56, 64)
_THREADS = 4
_MIN_FIT_CORRELATION = 0.85
#: The part of a resampling kernel that must be visible for its result to be stable.
_MIN_VISIBLE_WEIGHT = 0.1


@contextlib.contextmanager
def _open_picture(path: Path) -> Iterator[Image.Image]:
    with open_input(path, limits.MAX_FILE_BYTES) as file:
        try:
            with Image.open(cast(IO[bytes], file), formats=_FORMATS) as picture:
                _check_pixel_count(picture, limits.MAX_PIXELS)
                yield picture
        except Image.DecompressionBombError as error:
            raise ValueError(
                f"{path} is too large: the limit is {limits.MAX_DECODED_PIXELS:,} pixels, or "
                f"{limits.MAX_PIXELS:,} for a JPEG file"
            ) from error
        except UnidentifiedImageError as error:
            raise ValueError(f"{path} is not a picture, or is damaged") from error
        except Exception as error:  # Pillow's decoders raise many unrelated types.
            raise ValueError(f"cannot read the picture {path}: {error}") from error


def _check_pixel_count(picture: Image.Image, limit: int) -> None:
    if math.prod(picture.size) > limit:
        raise Image.DecompressionBombError


def _ignore_size_warning() -> warnings.catch_warnings[None]:
    return warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)


def _find_common_size(paths: Sequence[Path], max_pixels: int) -> Size | None:
    """The size of the pictures, if they all have the same, of `max_pixels` pixels or fewer."""
    sizes = set()
    for path in paths:
        with _ignore_size_warning(), _open_picture(path) as picture:
            if not 2 <= math.prod(picture.size) <= max_pixels:
                return None
            sizes.add(ImageOps.exif_transpose(picture).size)
    return sizes.pop() if len(sizes) == 1 else None


def choose_size(paths: Sequence[Path], neurons: int | None) -> Size:
    """The pictures' own size if it suits, or else a square."""
    own = _find_common_size(paths, neurons or _SIDES[0] ** 2)
    if neurons is None:
        sizes = [*([own] if own else []), *((side, side) for side in _SIDES)]
        return next((size for size in sizes if math.prod(size) >= 2 * len(paths)), sizes[-1])
    if own and math.prod(own) == neurons:
        return own
    width, height = squarest(neurons)
    if width > 2 * height:
        raise ValueError(
            f"{neurons} neurons make no squarish picture: give its size (--size {width}x{height})"
        )
    return width, height


def read_pictures(
    paths: Sequence[Path],
    size: Size,
    level: float | None,
    hidden: Region | None = None,
    stored: Patterns | None = None,
) -> Patterns:
    """One pattern per picture. Without a `level`, Otsu's method finds one for each picture.

    The pixels in `hidden` affect no bit, and the bits there are -1. Otsu's level for the other
    pixels may be far from that of the whole picture, so a level that fits `stored` is preferred.
    """
    known = hidden.build_known_mask() if hidden else np.ones(math.prod(size), bool)
    references = stored[:, known] > 0 if hidden and stored is not None else None

    def read_picture(path: Path) -> Patterns:
        grey, threshold = _read_grey_levels(path, size, hidden).ravel(), level
        if threshold is None and references is not None:
            threshold = _fit_threshold(grey[known], references)
        if threshold is None:
            threshold = _find_otsu_threshold(grey[known])
        return to_bipolar(known & (grey > threshold))

    patterns = []
    with (
        _ignore_size_warning(),
        progress("Reading pictures", len(paths)) as advance,
        ThreadPoolExecutor(_THREADS) as threads,
    ):
        for pattern in threads.map(read_picture, paths, buffersize=4 * _THREADS):
            patterns.append(pattern)
            advance(1)
    return np.array(patterns)


def _read_grey_levels(path: Path, size: Size, hidden: Region | None) -> NDArray[np.float64]:
    """The picture upright, opaque and stretched to `size`, in levels from 0 to 255."""
    with _open_picture(path) as picture:
        picture.draft("L", (8 * max(size), 8 * max(size)))
        _check_pixel_count(picture, limits.MAX_DECODED_PIXELS)
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            warnings.warn(f"{path} has several frames: only the first is used", stacklevel=2)
        ImageOps.exif_transpose(picture, in_place=True)
        if hidden is None:
            levels, scale = _convert_to_levels(picture, None)
            grey = _resize_levels(levels, size) * scale
        else:
            grey = _resize_outside(picture, hidden)
        if not np.isfinite(grey).all():
            raise ValueError("some of its pixels are not numbers")
    return grey


def _resize_levels(levels: Image.Image, size: Size) -> NDArray[np.float64]:
    shrinks = levels.width >= size[0] and levels.height >= size[1]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BICUBIC
    return np.asarray(levels.resize(size, method), np.float64)


def _resize_outside(picture: Image.Image, hidden: Region) -> NDArray[np.float64]:
    """Resize by normalised convolution, with a weight of 0 for the pixels that `hidden` touches.

    A pixel that is hidden in part is used only for the bits that no other pixel covers.
    """
    grey = np.zeros(hidden.size[::-1])
    is_pending = hidden.build_known_mask().reshape(grey.shape)
    for includes_partial in (True, False):
        region = hidden.scale_to(picture.size, includes_partial=includes_partial)
        visible = Image.fromarray(region.build_known_mask().reshape(picture.size[::-1]))
        levels, scale = _convert_to_levels(picture, visible)
        weights = _resize_levels(visible.convert("F"), hidden.size) / 255
        is_covered = is_pending & (weights > _MIN_VISIBLE_WEIGHT * includes_partial)
        np.divide(_resize_levels(levels, hidden.size) * scale, weights, grey, where=is_covered)
        if not (is_pending := is_pending & ~is_covered).any():
            break
    return grey


def _convert_to_levels(
    picture: Image.Image, visible: Image.Image | None
) -> tuple[Image.Image, float]:
    """Brightness as floats, 0 outside the mask `visible`, and the factor that makes white 255."""

    def apply_mask(band: Image.Image) -> Image.Image:
        return Image.composite(band, Image.new(band.mode, band.size), visible) if visible else band

    if picture.mode.startswith(("I", "F")):
        # Pillow's own conversion to 8 bits would clip these, and leave most of them white.
        levels = apply_mask(Image.fromarray(np.asarray(picture, np.float32)))
        if picture.mode != "F":
            return levels, 1 / 257
        return levels, 255 if np.asarray(levels).max() <= 1 else 1
    if picture.has_transparency_data:
        grey, alpha = picture.convert("RGBA").convert("LA").split()
        # A drawing shows only on a background of the opposite shade.
        histogram = np.array(grey.histogram(apply_mask(alpha)))
        is_light = histogram @ (np.arange(256) - 127.5) > 0
        picture = Image.composite(grey, Image.new("L", grey.size, 0 if is_light else 255), alpha)
    return apply_mask(picture.convert("L")).convert("F"), 1


def _find_otsu_threshold(grey: NDArray[np.float64]) -> float:
    """The level that best separates the pixels into a dark class and a light one."""
    ordered = np.sort(grey)
    if ordered[-1] - ordered[0] <= 1e-6 * abs(ordered[-1]):
        return 127.5
    dark = np.arange(1, len(ordered))
    between = np.cumsum(ordered - ordered.mean())[:-1] ** 2 / (dark * (len(ordered) - dark))
    return float(ordered[np.argmax(np.where(np.diff(ordered) > 0, between, -1))])


def _fit_threshold(grey: NDArray[np.float64], references: Mask) -> float | None:
    """The level at which `grey` reproduces a reference or its negative, if there is one.

    Each candidate gives as many light pixels as a reference has. It is scored by the Matthews
    correlation, which unlike the Hamming distance gives no credit for a nearly blank reference.
    """
    references = np.concatenate([references, ~references])
    pixel_count, expected = len(grey), references.sum(1, float)
    levels = np.sort(grey)[np.maximum(pixel_count - 1 - expected.astype(int), 0)]
    is_light = grey > levels[:, None]
    actual, common = is_light.sum(1, float), (is_light & references).sum(1, float)
    variance = actual * (pixel_count - actual) * expected * (pixel_count - expected)
    correlations = (pixel_count * common - actual * expected) / np.sqrt(np.maximum(variance, 1))
    if correlations.max(initial=0) < _MIN_FIT_CORRELATION:
        return None
    return float(levels[correlations.argmax()])


def as_picture(pattern: Patterns, size: Size) -> Image.Image:
    """A black and white picture that reads back as the same pattern."""
    return Image.fromarray(pattern.reshape(size[::-1]) > 0)
