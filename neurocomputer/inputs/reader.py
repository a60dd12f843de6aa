"""Any mix of files and directories, as named patterns of one width."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurocomputer.golden.backend import Mask, Patterns
from neurocomputer.inputs import formats, idx, limits, pictures
from neurocomputer.inputs.files import InputFile, find_files, get_stem, get_suffix
from neurocomputer.inputs.headers import match_headers
from neurocomputer.inputs.layout import arrange_patterns
from neurocomputer.inputs.matrix import Matrix
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.preparation import OTSU, Preparation, Size
from neurocomputer.inputs.regions import parse_region
from neurocomputer.inputs.thresholding import convert_to_bits

type PathLike = str | os.PathLike[str]

#: Of a directory, only the files of the first group that it contains are read.
_SUFFIX_GROUPS = (
    pictures.SUFFIXES,
    (".csv", ".tsv", ".txt", ".tab", ".dat", ".npy", ".npz"),
    (".coe", ".hex", ".mem", ".data", ".idx", "-ubyte"),
)


class Summary(NamedTuple):
    """What was read from one file, from one array, or from all of the pictures."""

    source: str
    pattern_count: int
    #: The format, the layout, and what was left out.
    details: str
    #: Where the names came from.
    name_origin: str


@dataclass(frozen=True)
class Inputs:
    patterns: Patterns
    names: list[str]
    #: The file that each pattern came from.
    files: list[Path]
    #: What was done to them. Keep it with the memory, and pass it in when reading probes.
    preparation: Preparation
    summaries: list[Summary] = field(default_factory=list)
    #: The bits outside the hidden region, or `None` if nothing is hidden.
    known: Mask | None = None

    @property
    def from_pictures(self) -> list[bool]:
        is_picture = {file: _is_picture(file) for file in set(self.files)}
        return [is_picture[file] for file in self.files]


def _is_picture(path: Path) -> bool:
    return get_suffix(path) in pictures.SUFFIXES


def read_patterns(
    paths: PathLike | Iterable[PathLike],
    preparation: Preparation | None = None,
    *,
    neurons: int | None = None,
    size: Size | None = None,
    threshold: float | None = None,
    hide: str | None = None,
    stored: Patterns | None = None,
    **options: Any,
) -> Inputs:
    """Read pictures, directories, text files and arrays, in order.

    `size` and `threshold` override `preparation`; what neither gives is chosen from the files.
    The pixels of a picture in the region `hide` do not affect its other bits, and its threshold
    is then fitted to the memory's `stored` patterns. `options` are other fields of `ReadOptions`.
    """
    files = _list_files([paths] if isinstance(paths, str | os.PathLike) else paths)
    preparation = preparation or Preparation()
    if size is not None:
        preparation = replace(preparation, picture_size=size)
    if neurons is None and preparation.picture_size:
        neurons = math.prod(preparation.picture_size)
    level = preparation.value_threshold if threshold is None else threshold
    settings = ReadOptions(
        neurons=neurons, size=preparation.picture_size, threshold=level, **options
    )
    if neurons is not None:
        preparation.size(neurons)

    picture_files = [file for file in files if _is_picture(file.path)]
    parts: dict[InputFile, list[tuple[Patterns, list[str]]]] = {file: [] for file in files}
    summaries, pattern_count = [], len(picture_files)
    other_files = [file for file in parts if not _is_picture(file.path)]
    for file, matrix, is_grey in _read_bit_matrices(other_files, settings):
        neurons = matrix.values.shape[1]
        pattern_count += len(matrix.values)
        limits.check_pattern_count(file.path, pattern_count, pattern_count * neurons)
        if is_grey and picture_files and threshold is not None:
            raise ValueError(
                f"one threshold cannot serve both {file.path} and pictures: give them apart"
            )
        headers = preparation.column_headers
        if headers and not settings.ignore_headers:
            matrix = match_headers(matrix, headers)
        if matrix.headers and not headers and not settings.ignore_headers:
            headers = tuple(matrix.headers)
        preparation = replace(
            preparation,
            picture_size=preparation.picture_size or matrix.size,
            value_threshold=level if is_grey else preparation.value_threshold,
            column_headers=headers,
        )
        names, origin = _get_names(matrix, file.path)
        parts[file].append((matrix.values, names))
        details = [matrix.format, *matrix.notes, *([f"+1 above {level:g}"] if is_grey else [])]
        summaries.append(Summary(matrix.source, len(names), ", ".join(details), origin))
    if picture_files:
        picture_paths = [file.path for file in picture_files]
        size = preparation.picture_size or pictures.choose_size(picture_paths, neurons)
        limits.check_pattern_count("the pictures", pattern_count, pattern_count * math.prod(size))
        grey_level = preparation.picture_threshold or OTSU if threshold is None else threshold
        preparation = replace(preparation, picture_size=size, picture_threshold=grey_level)
        patterns = pictures.read_pictures(
            picture_paths,
            size,
            None if isinstance(grey_level, str) else grey_level,
            parse_region(hide, size) if hide else None,
            stored,
        )
        names = _get_picture_names(picture_files)
        for file, pattern, name in zip(picture_files, patterns, names, strict=True):
            parts[file] = [(pattern[None], [name])]
        source = str(picture_paths[0]) if len(names) == 1 else "pictures"
        summaries.append(Summary(source, len(names), "scaled to {}x{}".format(*size), "file name"))

    ordered = [(file.path, *part) for file in files for part in parts[file]]
    if not ordered:
        raise ValueError(f"{files[0].path} holds no patterns")
    patterns = np.concatenate([patterns for _, patterns, _ in ordered])
    region = parse_region(hide, preparation.size(patterns.shape[1])) if hide else None
    return Inputs(
        patterns,
        [name for _, _, names in ordered for name in names],
        [path for path, _, names in ordered for _ in names],
        preparation,
        summaries,
        region.build_known_mask() if region else None,
    )


def _list_files(paths: Iterable[PathLike]) -> list[InputFile]:
    """The files to read, without the label files that belong to IDX files among them."""
    files = [file for path in paths for file in find_files(Path(path), _SUFFIX_GROUPS)]
    if not files:
        raise ValueError("there are no files to read")
    limits.check_pattern_count("the files", len(files))
    label_files = {idx.find_label_file(file.path) for file in files}
    return [file for file in files if file.path not in label_files]


def _read_bit_matrices(
    files: list[InputFile], options: ReadOptions
) -> Iterator[tuple[InputFile, Matrix, bool]]:
    """Yield matrices of -1/+1 with one pattern per row, and whether each took the threshold.

    Unless `options` gives the width of a pattern, the first matrix sets it for the others.
    """
    is_width_given = options.neurons is not None
    for file in files:
        matrices = formats.read_matrices(file.path, options)
        label_file = Path(options.labels) if options.labels else idx.find_label_file(file.path)
        for matrix in matrices:
            if label_file and not matrix.labels:
                matrix = replace(matrix, labels=formats.read_label_file(label_file))
            bits, is_grey = convert_to_bits(matrix, options.threshold)
            is_one_pattern = len(bits) == 1 and not is_width_given and not matrix.declared_sizes
            patterns = arrange_patterns(
                replace(matrix, values=bits, is_labelled=matrix.is_labelled or is_one_pattern),
                options,
                max(len(files), len(matrices)),
            )
            options = replace(options, neurons=patterns.values.shape[1], size=patterns.size)
            yield file, patterns, is_grey


def _get_names(matrix: Matrix, path: Path) -> tuple[list[str], str]:
    """The name of each pattern, and where the names came from."""
    count, stem = len(matrix.values), matrix.key or get_stem(path)
    origin = ("array key" if matrix.key else "file name") + " and position" * (count > 1)
    given, origin = matrix.names or ([""] * count, origin)
    names = [name or (stem if count == 1 else f"{stem}:{row}") for row, name in enumerate(given)]
    return names, origin


def _get_picture_names(files: list[InputFile]) -> list[str]:
    """Pictures that would share a name are named by their paths."""
    paths: dict[str, set[Path]] = {}
    for file in files:
        paths.setdefault(file.name, set()).add(file.path)
    return [file.name if len(paths[file.name]) == 1 else file.path.as_posix() for file in files]
