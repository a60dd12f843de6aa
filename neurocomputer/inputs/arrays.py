"""NumPy's .npy and .npz files, never with pickle."""

import contextlib
import io
import math
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs import limits
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.label_columns import decode_one_hot, get_label_rank
from neurocomputer.inputs.layout import arrange_patterns
from neurocomputer.inputs.matrix import Matrix, Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.thresholding import is_bit
from neurocomputer.text_formatting import format_shape

NPY_SIGNATURE = b"\x93NUMPY"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_DATA_WORDS = re.compile(r"(?<![a-z])(x|images?|data|patterns?)(?![a-z])")
_LABEL_WORDS = re.compile(r"(?<![a-z])(y|labels?|targets?)(?![a-z])")

type Arrays = dict[str, NDArray[Any]]


@contextlib.contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged header or archive raises a dozen unrelated types.
        cause = "it holds Python objects, not numbers" if "allow_pickle" in str(error) else error
        raise ValueError(f"cannot read {path} as a NumPy file: {cause}") from error


def read_npy(path: Path, file: io.BufferedIOBase) -> NDArray[Any]:
    with _translate_errors(path):
        return np.lib.format.read_array(file)


def read_npz(path: Path, file: io.BufferedIOBase, options: ReadOptions) -> list[Matrix]:
    """The array that `options` or the usual keys select, or else every array, named by its key."""
    with _translate_errors(path):
        archive = zipfile.ZipFile(file)
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if "[Content_Types].xml" in members:
        raise ValueError(f"{path} is a spreadsheet or another Office file: save it as CSV UTF-8")
    if not all(member.filename.endswith(".npy") for member in members.values()):
        raise ValueError(f"{path} is a ZIP archive of other files than arrays: extract it first")
    byte_count = sum(member.file_size for member in members.values())
    limits.check_byte_count(path, byte_count, limits.MAX_ARRAY_BYTES)
    with _translate_errors(path):
        arrays = {key: np.lib.format.read_array(archive.open(m)) for key, m in members.items()}

    def build_member(key: str) -> Matrix:
        matrix = build_matrix(arrays[key], f"{path}, array {key}", "NumPy array")
        label_key = options.labels if options.labels in arrays else _find_label_key(arrays, key)
        if label_key is None:
            return replace(matrix, key=key if len(arrays) > 1 else "")
        names = Names(convert_to_names(arrays[label_key], str(path)), f"array {label_key}")
        return replace(matrix, labels=names)

    keys = _select_keys(path, arrays, options)
    matrices = list(map(build_member, keys))
    if len(keys) > 1 and not _are_compatible([arrays[key] for key in keys]):
        pairs = sorted(
            zip(keys, matrices, strict=True), key=lambda p: not is_bit(p[1].values).all()
        )
        readings = [reading for pair in pairs for reading in _list_readings(*pair, options)]
        raise OptionRequiredError(f"{path} holds arrays of different kinds: choose one", readings)
    used = {*keys, options.labels, *(_find_label_key(arrays, key) for key in keys)}
    if matrices and (unused := [key for key in arrays if key not in used]):
        matrices[0] = replace(matrices[0], notes=(f"without {', '.join(unused)}",))
    return matrices


def _select_keys(path: Path, arrays: Arrays, options: ReadOptions) -> list[str]:
    if options.array is not None:
        if options.array not in arrays:
            raise ValueError(f"{path} has no array {options.array!r}: it has {list(arrays)}")
        return [options.array]
    label_keys = {options.labels, *(_find_label_key(arrays, key) for key in arrays)}
    keys = [key for key in arrays if key not in label_keys]
    if len(keys) > 1:
        labelled = [key for key in keys if _find_label_key(arrays, key)]
        training = [key for key in labelled if "train" in key.lower()]
        numeric = [key for key in keys if arrays[key].ndim and arrays[key].dtype.kind in "biuf"]
        return next((found for found in (training, labelled) if len(found) == 1), numeric or keys)
    return keys


def _find_label_key(arrays: Arrays, key: str) -> str | None:
    """The array that names the patterns of `key`: y for X, y_train for x_train, or the only one."""
    data = arrays[key]
    if data.dtype.kind not in "biuf" or _holds_names(key, data):
        return None
    if data.ndim > 1 and len(arrays) < 100 and _DATA_WORDS.search(key.lower()):
        for other, labels in arrays.items():
            is_paired = _LABEL_WORDS.sub("*", other.lower()) == _DATA_WORDS.sub("*", key.lower())
            if is_paired and labels.shape != data.shape and labels.shape[:1] == data.shape[:1]:
                return other
    if len(arrays) < 100:
        names = [other for other, labels in arrays.items() if _holds_names(other, labels)]
        if names and len(names) == len(arrays) - 1:
            return names[0]
    return None


def _holds_names(key: str, array: NDArray[Any]) -> bool:
    return array.ndim == 1 and (array.dtype.kind in "SU" or get_label_rank(key) is not None)


def _are_compatible(arrays: list[NDArray[Any]]) -> bool:
    """Whether the arrays can hold patterns of one width, and are all bits or all grey values."""
    widths = [{math.prod(a.shape[1:]), a.size} if a.ndim > 1 else {a.size} for a in arrays]
    is_binary = {bool(is_bit(array).all()) for array in arrays}
    return bool(set.intersection(*widths)) and len(is_binary) == 1


def _list_readings(key: str, matrix: Matrix, options: ReadOptions) -> list[Reading]:
    """The readings of one array, each with all of the options that it needs."""
    if options.threshold is None and not is_bit(matrix.values).all():
        return [Reading(f"the grey values of {key}, given a threshold", ("--array", key))]
    try:
        shape = arrange_patterns(matrix, options).values.shape
    except OptionRequiredError as error:
        return [
            Reading(f"{key} as {description}", ("--array", key, *arguments))
            for description, arguments in error.readings
        ]
    except ValueError:
        return []
    return [Reading(f"{key} as {format_shape(*shape)}", ("--array", key))]


def build_matrix(array: NDArray[Any], source: str, format_name: str) -> Matrix:
    """An array of one pattern, of rows, or of pictures with one channel."""
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{source} holds {array.dtype} values, not real numbers")
    shape = array.shape
    if array.ndim == 4 and 1 in (shape[1], shape[3]):
        shape = (shape[0], *(shape[2:] if shape[1] == 1 else shape[1:3]))
    if len(shape) not in (1, 2, 3) or not array.size:
        raise ValueError(
            f"{source} has shape {array.shape}: use (bits,), (patterns, bits), "
            "(pictures, height, width) or (pictures, 1, height, width)"
        )
    limits.check_pattern_count(source, 0, array.size)
    values = array.reshape(shape[0] if len(shape) > 1 else 1, -1)

    def locate_element(row: int, column: int) -> str:
        indices = np.unravel_index(row * values.shape[1] + column, array.shape)
        return f"element [{', '.join(map(str, indices))}]"

    size = (shape[2], shape[1]) if len(shape) == 3 else None
    return Matrix(
        values=values, source=source, format=format_name, locate=locate_element, size=size
    )


def convert_to_names(labels: NDArray[Any], source: str) -> list[str]:
    """Labels of shape (M,) or (M, 1), or one-hot labels of shape (M, K), as text."""
    if labels.ndim == 2:
        is_numeric = labels.dtype.kind in "biuf"
        classes = decode_one_hot(labels) if is_numeric and labels.shape[1] > 1 else None
        labels = (
            classes if classes is not None else labels[:, 0] if labels.shape[1] == 1 else labels
        )
    if labels.ndim != 1:
        raise ValueError(f"{source}: labels of shape {labels.shape} are not a list or one-hot")
    return [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in labels]
