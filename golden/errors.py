"""The errors that the package raises on purpose. Bad input is a plain `ValueError`."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


class NeurocomputerError(Exception):
    """A failure with a message meant for the user: a tool, a build, a link or a check."""


class MemoryFullError(NeurocomputerError, ValueError):
    """A store was refused. The first `accepted` patterns of the batch went in."""

    def __init__(self, message: str, accepted: int = 0) -> None:
        super().__init__(message)
        self.accepted = accepted


@contextlib.contextmanager
def name_file_in_errors(path: str | os.PathLike[str], *, replace: bool = False) -> Iterator[None]:
    """Give `path` to an `OSError` that names no file, as from `write` or `close` on a full disk.

    Enter it before the file is opened, since buffered data is written on `close`. With `replace`,
    `path` also replaces any other name, such as a temporary file's.
    """
    try:
        yield
    except OSError as error:
        name = os.fspath(path)
        if error.errno is None:
            # Without an errno, setting `filename` would replace the message with "None".
            if name not in str(error):
                error.args = (f"{error}: {name!r}",)
        elif replace or error.filename is None:
            error.filename = name
            del error.filename2
        raise


def write_file(path: Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8 with its own line endings. Any `OSError` names `path`."""
    with name_file_in_errors(path):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
