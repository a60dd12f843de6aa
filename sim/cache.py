"""The user's cache: installed tools, and builds named by a hash of their inputs."""

import contextlib
import hashlib
import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from neurocomputer.golden.errors import name_file_in_errors, write_file

#: Written last into an entry. It holds the entry's signature, or nothing in an older cache.
_COMPLETE = ".complete"
_CHUNK_BYTES = 1 << 18
#: The entries with a `verify` function that this process has checked.
_verified_entries: set[Path] = set()

type Verifier = Callable[[Path], bool]


def cache_root() -> Path:
    """Where everything is kept. It is safe to delete when nothing is running."""
    return Path(os.environ.get("NEUROCOMPUTER_CACHE") or user_cache_path("neurocomputer")).resolve()


def digest(inputs: Iterable[str | Path]) -> str:
    """A short hash of some texts and of the contents of some files."""
    whole = hashlib.sha256()
    for item in inputs:
        content = item.read_bytes() if isinstance(item, Path) else item.encode()
        whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:20]


def cached(
    kind: str, name: str, fill: Callable[[Path], object], *, verify: Verifier | None = None
) -> Path:
    """The directory `kind/name` of the cache, which `fill` fills if it is missing or damaged.

    An entry counts only once `fill` has returned, so an interrupted one is started afresh. It is
    filled in place, because installed tools and precompiled headers remember their paths.

    Each call checks the CRC-32 of every file. An entry too large for that supplies `verify`: its
    files' sizes and timestamps are then checked once in each process, and only if they have
    changed does `verify` decide whether the contents are intact.
    """
    directory = (cache_root() / kind).resolve() / name
    if not _is_intact(directory, verify):
        directory.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(directory.parent / f"{name}.lock"):
            if not _is_intact(directory, verify):
                (directory / _COMPLETE).unlink(missing_ok=True)
                if directory.exists():
                    shutil.rmtree(directory)
                directory.mkdir()
                with name_file_in_errors(directory):
                    fill(directory)
                write_file(directory / _COMPLETE, _compute_signature(directory, verify))
    return directory


def _is_intact(directory: Path, verify: Verifier | None) -> bool:
    try:
        recorded = (directory / _COMPLETE).read_bytes()
        if directory in _verified_entries:
            return True
        signature = _compute_signature(directory, verify)
        if signature != recorded and not (verify and verify(directory)):
            return False
    except FileNotFoundError:
        return False
    if signature != recorded:
        # A read-only cache is verified in full each time. "r+" never recreates a marker that
        # another process has removed in order to rebuild the entry.
        with contextlib.suppress(OSError), (directory / _COMPLETE).open("r+b") as marker:
            marker.write(signature)
            marker.truncate()
    if verify:
        _verified_entries.add(directory)
    return True


def _compute_signature(directory: Path, verify: Verifier | None) -> bytes:
    """A hash of each file's name, size, mode, and CRC-32 or, with `verify`, timestamps."""
    signature, prefix_length = hashlib.sha256(), len(str(directory))
    for file in _list_files(str(directory)):
        status = file.stat(follow_symlinks=False)
        version = (status.st_mtime_ns, status.st_ctime_ns) if verify else _compute_crc(file.path)
        fields = (file.path[prefix_length:], status.st_size, status.st_mode & 0o100, version)
        signature.update(ascii(fields).encode())
    return signature.hexdigest().encode()


def _list_files(directory: str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(directory) as entries:
        ordered = sorted(entries, key=lambda entry: entry.name)
    for entry in ordered:
        # A tool that is written in Python updates its bytecode as it runs.
        if entry.name in (_COMPLETE, "__pycache__"):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _list_files(entry.path)
        else:
            yield entry


def _compute_crc(path: str) -> int:
    crc = 0
    with Path(path).open("rb", buffering=0) as file:
        while chunk := file.read(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
    return crc
