"""Choosing the reader of a file by its content."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from neurocomputer.inputs import arrays, art, coe, idx, limits, readmem, tables
from neurocomputer.inputs.files import get_suffix, open_input
from neurocomputer.inputs.matrix import Matrix, Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.text import Text, read_text, split_size_line

#: The length of a safetensors header, and its first characters.
MEMORY_FILE_SIGNATURE = rb'(?s).{4}\0{4}\{"'
_HEAD_BYTES = 512
_MAX_GRID_LINE = 32
#: Formats that have no reader, by their first bytes.
_UNSUPPORTED = {
    rb"MATLAB \d": (
        "a MATLAB file: export the matrix with writematrix(X, 'patterns.csv'), or in Python "
        "with numpy.save('patterns.npy', scipy.io.loadmat(FILE)['X'])"
    ),
    rb"\x89HDF": "an HDF5 file: load the array with h5py, and write it with numpy.save",
    rb"\x80[\x02-\x05]": "a pickle, which can run code: write the array with numpy.save",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet or another Office file: save it as CSV UTF-8",
    MEMORY_FILE_SIGNATURE: "a memory file or another safetensors file, not a file of patterns",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|P[1-6]\r?\n": "a picture: give it a suffix such as .png",
    rb":[0-9A-Fa-f]{10,}\s": "an Intel HEX file: write one word per line, as for $readmemh",
    rb"(?is).*\bdata_radix\s*=": "a Quartus MIF file: write one word per line, as for $readmemh",
}


def _read_head(path: Path, file: io.BufferedIOBase) -> bytes:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    for signature, description in _UNSUPPORTED.items():
        if re.match(signature, head):
            raise ValueError(f"{path} is {description}")
    return head


def _read_array(path: Path, file: io.BufferedIOBase, head: bytes) -> NDArray[Any] | None:
    """The content of an IDX or .npy file, or `None` for any other file."""
    if head.startswith(idx.SIGNATURES):
        return idx.read_idx(path, file)
    if head.startswith(arrays.NPY_SIGNATURE) or get_suffix(path) == ".npy":
        return arrays.read_npy(path, file)
    return None


def read_matrices(path: Path, options: ReadOptions) -> list[Matrix]:
    """The matrices of any file but a picture. Only an .npz archive has more than one."""
    with open_input(path, limits.MAX_ARRAY_BYTES) as file:
        head = _read_head(path, file)
        if head.startswith(arrays.ZIP_SIGNATURES) or get_suffix(path) == ".npz":
            return arrays.read_npz(path, file, options)
        if (array := _read_array(path, file, head)) is None:
            return [_read_text_matrix(read_text(path, file), options)]
    if not head.startswith(idx.SIGNATURES):
        return [arrays.build_matrix(array, str(path), "NumPy array")]
    if array.ndim == 1:
        raise ValueError(f"{path} holds labels, not pictures: give it as the value of --labels")
    return [arrays.build_matrix(array, str(path), "IDX")]


def _read_text_matrix(text: Text, options: ReadOptions) -> Matrix:
    # Without a size, a line that is too long for a row of a grid is a pattern.
    if options.neurons is None:
        limits.check_pattern_count(
            text.path, sum(len(line) > _MAX_GRID_LINE for line in text.lines) - 1
        )
    if coe.is_coe(text):
        return coe.read_coe(text, options)
    sizes: tuple[int, ...] = ()
    if not options.word_bits and options.format != "decimal":
        text, sizes = split_size_line(text)
    if options.format == "art" or (not options.format and art.is_art(text)):
        matrix = art.read_art(text, options)
    elif options.format != "table" and (options.format or readmem.has_words(text, options)):
        matrix = readmem.read_words(text, options)
    else:
        matrix = tables.read_table(text, options, sizes)
    return replace(matrix, declared_sizes=sizes)


def read_label_file(path: Path) -> Names:
    """The labels in an IDX or .npy file, or in a text file with one per line."""
    with open_input(path, limits.MAX_ARRAY_BYTES) as file:
        if (array := _read_array(path, file, _read_head(path, file))) is not None:
            limits.check_pattern_count(path, array.shape[0] if array.ndim else 0)
            return Names(arrays.convert_to_names(array, str(path)), str(path))
        lines = read_text(path, file).lines
    return Names([line.strip() for line in lines if line.strip()], str(path))
