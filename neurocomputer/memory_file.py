"""The memory file: a safetensors container, described in docs/files.md.

Equal memories give equal bytes. Nothing read is trusted, even under a good checksum.
"""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from neurocomputer.checks import as_names
from neurocomputer.golden.commands import Register, pack_bits, pattern_words, registers, unpack_bits
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.validation import whole_number
from neurocomputer.image import MemoryImage, Unlearning
from neurocomputer.ledger import Listing
from neurocomputer.safe_writing import locked, replace_file

type Tensors = dict[str, NDArray[Any]]

VERSION = 1
MAX_FILE_BYTES = 1 << 30
#: Escaping can double it, and safetensors allows a header of 100 MB.
MAX_DOCUMENT_BYTES = 40_000_000

#: The only key of the container's metadata, since safetensors writes several in a random order.
_KEY = "neurocomputer"
_TENSOR_TYPES = {
    "checksum": ("U8",),
    "indices": ("I64",),
    "patterns": ("U32",),
    "weights": ("I16", "I32", "F64"),
}
_SECTIONS = {
    "config": dict,
    "registers": dict,
    "names": list,
    "unlearnings": list,
    "metadata": dict,
}


class _NotOursError(ValueError):
    """The file is of another kind or version, and may be quite sound."""


def write_memory(path: Path, image: MemoryImage, *, overwrite: bool = False) -> bytes:
    """Replace the file at `path`, atomically and under its lock, and return its checksum.

    Unless `overwrite` is set, a file that differs from `image.file_checksums` is refused.
    """
    try:
        text, tensors = _encode(image)
        # What could not be read back must never replace a good file.
        _decode(json.loads(text), tensors)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"cannot save {path}: {error}") from error
    tensors["checksum"] = _checksum(text, tensors)
    with locked(path):
        expected = None if overwrite else image.file_checksums.get(path.resolve())
        if expected and path.exists() and _read_checksum(path) != expected:
            raise NeurocomputerError(
                f"another writer has changed {path} since this memory loaded or saved it, and "
                "saving would lose that change: save to another path, load the file again and "
                "repeat your changes, or pass overwrite=True"
            )
        replace_file(path, safetensors.numpy.save(tensors, {_KEY: text}))
    return tensors["checksum"].tobytes()


def _read_checksum(path: Path) -> bytes | None:
    """Return the checksum that a file declares, or `None` if it is no memory file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return bytes(file.get_tensor("checksum").tobytes())
    except safetensors.SafetensorError:
        return None


def read_memory(path: Path) -> MemoryImage:
    """The memory in a file, or a `ValueError` that says what is wrong with it."""
    if not path.exists():
        raise FileNotFoundError(f"there is no memory file {path}")
    try:
        document, tensors = _read_container(path)
        checksums = {path.resolve(): tensors["checksum"].tobytes()}
        return dataclasses.replace(_decode(document, tensors), file_checksums=checksums)
    except _NotOursError as error:
        raise ValueError(f"{path} {error}") from None
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is not a memory file, or is damaged ({error})") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _encode(image: MemoryImage) -> tuple[str, Tensors]:
    document = {
        "version": VERSION,
        "config": image.config.as_dict(),
        "registers": {name.name.lower(): int(value) for name, value in image.registers.items()},
        "names": image.stored.names,
        "unlearnings": [call._asdict() for call in image.unlearnings],
        "metadata": image.metadata,
    }
    text = json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
    if len(text) > MAX_DOCUMENT_BYTES:
        raise ValueError(f"its names and metadata take more than {MAX_DOCUMENT_BYTES:,} bytes")
    weights: NDArray[Any] = image.weights
    if weights.dtype.kind == "i" and image.config.weight_bits <= 16:
        weights = weights.astype(np.int16, casting="same_value")
    tensors = {
        "indices": image.stored.indices.astype(np.int64),
        "patterns": pack_bits(image.stored.patterns),
        "weights": weights,
    }
    return text, {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}


def _checksum(text: str, tensors: Tensors) -> NDArray[np.uint8]:
    digest = hashlib.sha256(text.encode())
    for name in ("indices", "patterns", "weights"):
        tensor = tensors[name]
        digest.update(f"\n{name} {tensor.dtype.name} {list(tensor.shape)}\n".encode())
        digest.update(tensor.ravel().astype(tensor.dtype.newbyteorder("<"), copy=False).data)
    return np.frombuffer(digest.digest(), np.uint8)


def _read_container(path: Path) -> tuple[dict[str, Any], Tensors]:
    if not path.is_file():
        raise _NotOursError(f"is {'a folder, ' if path.is_dir() else ''}not a memory file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _NotOursError(f"is not a memory file: none is over {MAX_FILE_BYTES:,} bytes")
    with safetensors.safe_open(path, "numpy") as file:
        text = (file.metadata() or {}).get(_KEY)
        if text is None:
            raise _NotOursError("is a safetensors file, but not a memory file")
        document = _expect("its description", json.loads(text), dict)
        if (version := whole_number("version", document.get("version"), 1, 2**63)) > VERSION:
            raise _NotOursError(
                f"is in format version {version}, and this release reads up to version "
                f"{VERSION}: upgrade neurocomputer"
            )
        if sorted(file.keys()) != list(_TENSOR_TYPES):
            raise ValueError(f"its tensors must be {', '.join(_TENSOR_TYPES)}")
        for name, types in _TENSOR_TYPES.items():
            if (found := file.get_slice(name).get_dtype()) not in types:
                raise ValueError(f"its {name} must have type {' or '.join(types)}, not {found}")
        tensors = {name: file.get_tensor(name) for name in _TENSOR_TYPES}
    if not np.array_equal(tensors["checksum"], _checksum(text, tensors)):
        raise ValueError("its checksum does not match its contents")
    return document, tensors


def _expect(name: str, value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be a {kind.__name__}, not {value!r:.40}")
    return value


def _require_shape(name: str, tensors: Tensors, *shape: int) -> NDArray[Any]:
    if tensors[name].shape != shape:
        raise ValueError(f"its {name} must have shape {shape}, not {tensors[name].shape}")
    return tensors[name]


def _decode(document: dict[str, Any], tensors: Tensors) -> MemoryImage:
    for section, kind in _SECTIONS.items():
        _expect(section, document.get(section), kind)
    config = Config.from_mapping(document["config"])
    held = _registers(config, document["registers"])
    if document["unlearnings"] and config.rule != "hebb":
        raise ValueError(f"a {config.rule} memory cannot have been unlearnt")
    return MemoryImage(
        config,
        _weights(config, _require_shape("weights", tensors, config.neurons, config.neurons)),
        held,
        _listing(config, held[Register.COUNT], document["names"], tensors),
        tuple(map(_unlearning, document["unlearnings"])),
        document["metadata"],
    )


def _weights(config: Config, weights: NDArray[Any]) -> NDArray[Any]:
    if weights.dtype.kind == "f":
        if not np.isfinite(weights).all():
            raise ValueError("a weight is not a finite number")
        return weights
    most = config.formats.weight_max
    for extreme in (weights.min(), weights.max()):
        whole_number(f"a weight of {config.weight_bits} bits", extreme, -most, most)
    return weights.astype(np.int32, copy=False)


def _registers(config: Config, values: dict[str, Any]) -> dict[Register, int]:
    specs = {name.name.lower(): spec for name, spec in registers(config).items() if spec.saved}
    if values.keys() != specs.keys():
        raise ValueError(f"its registers must be {', '.join(specs)}")
    return {
        Register[name.upper()]: whole_number(f"register {name}", values[name], 0, spec.most)
        for name, spec in specs.items()
    }


def _listing(config: Config, count: int, names: list[Any], tensors: Tensors) -> Listing:
    size, span, fades = len(names), 1 << config.index_bits, config.rule == "stream"
    if fades:
        whole_number("the number of patterns", size, 0, config.neurons)
    else:
        whole_number("register count", count, size, config.pattern_limit(config.rule))
    indices = _require_shape("indices", tensors, size)
    words = _require_shape("patterns", tensors, size, pattern_words(config.neurons))
    if ((indices < 0) | (indices >= (span if fades else count))).any():
        raise ValueError("a pattern's index is out of range")
    # A stream's indices wrap, so order is counted from the next index to be given out.
    if (np.diff((indices - count) % span) <= 0).any():
        raise ValueError("the patterns' indices are out of order")
    listing = Listing(indices, tuple(as_names(names, size)), unpack_bits(words, config.neurons))
    listing.catalogue_entries(config)
    return listing


def _unlearning(fields: Any) -> Unlearning:
    if set(_expect("an unlearning", fields, dict)) != set(Unlearning._fields):
        raise ValueError(f"an unlearning must have {', '.join(Unlearning._fields)}")
    return Unlearning.checked(**fields)
