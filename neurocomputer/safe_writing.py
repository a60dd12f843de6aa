"""Files that survive a kill, a power cut and a second writer."""

import contextlib
import os
import shutil
import warnings
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from neurocomputer.golden.errors import name_file_in_errors

#: A wait for a lock that lasts longer is announced.
_PATIENCE_SECONDS = 2


def _beside(path: Path, suffix: str) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}.{suffix}")


@contextlib.contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other writers off a file. A thread may nest it, and a killed holder releases it."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is {'a folder, ' if path.is_dir() else ''}not a regular file")
    if not path.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {path.parent} does not exist")
    lock = FileLock(_beside(path, "lock"), is_singleton=True)
    with name_file_in_errors(path, replace=True):
        try:
            held = lock.acquire(timeout=_PATIENCE_SECONDS)
        except Timeout:
            warnings.warn(f"another program is changing {path}: waiting for it", stacklevel=3)
            held = lock.acquire()
    with held:
        yield


def replace_file(path: Path, content: bytes) -> None:
    """Write a file so that, whenever this stops, it is all of the old one or all of the new."""
    with locked(path), name_file_in_errors(path, replace=True):
        # One name for every draft, so that the next write removes what a killed one left.
        draft, target = _beside(path, "draft"), path.resolve()
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(f"{path} is read-only")
        draft.unlink(missing_ok=True)
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        if os.name == "posix":
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
