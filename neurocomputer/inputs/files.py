"""Finding input files in directories, and opening them with or without gzip."""

import contextlib
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from neurocomputer.inputs import limits

_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_GZIP_SIGNATURE = b"\x1f\x8b"


class InputFile(NamedTuple):
    path: Path
    #: Its path within the directory that was given, without the suffix.
    name: str


def strip_gzip_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def get_suffix(path: Path) -> str:
    """The suffix of the content, in lower case: ".csv" for "a.CSV.gz"."""
    return strip_gzip_suffix(path).suffix.lower()


def get_stem(path: Path) -> str:
    return strip_gzip_suffix(path).stem


@contextlib.contextmanager
def open_input(path: Path, byte_limit: int) -> Iterator[io.BufferedIOBase]:
    """Open the content of a file, after checking its uncompressed size in constant memory."""
    limits.check_byte_count(path, path.stat().st_size, byte_limit)
    with path.open("rb") as file:
        if not file.peek().startswith(_GZIP_SIGNATURE):
            yield file
            return
        with gzip.GzipFile(fileobj=file) as content:
            byte_count = 0
            try:
                while chunk := content.read(1 << 18):
                    byte_count += len(chunk)
                    limits.check_byte_count(path, byte_count, limits.MAX_FILE_BYTES)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise ValueError(f"{path} is a damaged gzip file: {error}") from error
            content.seek(0)
            yield content


def find_files(path: Path, suffix_groups: Sequence[Collection[str]]) -> list[InputFile]:
    """The file itself, or the directory's files of the first suffix group that it contains."""
    if not path.exists():
        raise FileNotFoundError(f"there is no file or directory {path}")
    if path.is_file():
        return [InputFile(path, get_stem(path))]
    if not path.is_dir():
        raise ValueError(f"cannot read {path}: it is not a regular file or a directory")
    found = sorted(_walk_directory(path), key=_get_natural_sort_key)
    for suffixes in suffix_groups:
        endings = tuple(suffixes)
        if selected := [f for f in found if strip_gzip_suffix(f).name.lower().endswith(endings)]:
            break
    else:
        known = " ".join(suffix for suffixes in suffix_groups for suffix in suffixes)
        raise ValueError(f"the directory {path} holds no file that ends in {known}")
    if skipped := sorted(set(found) - set(selected)):
        more = f" and {len(skipped) - 3} more" if len(skipped) > 3 else ""
        listed = ", ".join(map(str, skipped[:3]))
        warnings.warn(f"left out, as not of a kind to read here: {listed}{more}", stacklevel=3)
    return [
        InputFile(file, strip_gzip_suffix(file.relative_to(path)).with_suffix("").as_posix())
        for file in selected
    ]


def _walk_directory(directory: Path) -> Iterator[Path]:
    """Regular files at any depth, without hidden files and those that operating systems add."""

    def is_visible(name: str) -> bool:
        return not name.startswith(".") and name not in _SYSTEM_FILES

    def raise_error(error: OSError) -> None:
        raise error

    file_count = 0
    for root, subdirectories, names in directory.walk(on_error=raise_error):
        subdirectories[:] = filter(is_visible, subdirectories)
        limits.check_pattern_count(directory, file_count := file_count + len(names))
        yield from (root / name for name in names if is_visible(name) and (root / name).is_file())


def _get_natural_sort_key(path: Path) -> tuple[list[str | int], Path]:
    """frame2 sorts before frame10."""
    parts = re.split(r"([0-9]+)", path.as_posix().lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path
