"""IDX files, the format of MNIST."""

import io
import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs import limits
from neurocomputer.inputs.files import strip_gzip_suffix

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
SIGNATURES = tuple(bytes([0, 0, code]) for code in _DTYPES)


def read_idx(path: Path, file: io.BufferedIOBase) -> NDArray[Any]:
    try:
        code, dimension_count = struct.unpack(">2xBB", file.read(4))
        shape = struct.unpack(f">{dimension_count}I", file.read(4 * dimension_count))
    except struct.error as error:
        raise ValueError(f"{path}: the IDX header is truncated") from error
    dtype = np.dtype(_DTYPES[code])
    byte_count = math.prod(shape) * dtype.itemsize
    limits.check_byte_count(path, byte_count, limits.MAX_ARRAY_BYTES)
    limits.check_pattern_count(path, shape[0] if len(shape) > 2 else 0, math.prod(shape))
    content = file.read(byte_count + 1)
    if len(content) != byte_count or not 1 <= dimension_count <= 4:
        raise ValueError(f"{path}: the IDX data does not have the header's shape, {shape}")
    return np.frombuffer(content, dtype).reshape(shape)


def find_label_file(path: Path) -> Path | None:
    """The label file that MNIST's naming convention pairs with an image file, if it exists."""
    name = strip_gzip_suffix(path).name
    if "images" not in name or "idx3" not in name:
        return None
    name = name.replace("images", "labels").replace("idx3", "idx1")
    candidates = (path.with_name(name + suffix) for suffix in (path.suffix, "", ".gz"))
    return next(filter(Path.is_file, candidates), None)
