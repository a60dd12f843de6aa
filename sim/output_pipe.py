"""A named pipe between Verilator's runtime and a file that it writes.

When a write fails, as on a full disk, the runtime aborts the process (waveforms) or ignores the
failure (coverage). Through the pipe, the failure becomes an `OSError` that names the file.
"""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from neurocomputer.golden.errors import name_file_in_errors

_CHUNK_BYTES = 1 << 16


@contextlib.contextmanager
def pipe_to_file(destination: Path) -> Iterator[Path]:
    """Yield the path of a pipe that is copied into `destination`.

    The writer must close the pipe before the block ends. A write error is raised only then.
    """
    errors: list[OSError] = []
    with contextlib.ExitStack() as stack:
        # Not a TemporaryDirectory, whose own finalizer may run before the writer's at exit.
        pipe = Path(tempfile.mkdtemp(), "pipe")
        stack.callback(shutil.rmtree, pipe.parent)
        os.mkfifo(pipe)
        reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        stack.callback(os.close, reader)
        os.set_blocking(reader, True)
        # While this end is open, the reader sees no end of file.
        with pipe.open("wb"):
            arguments = (reader, Path(destination).open("wb"), errors)  # noqa: SIM115
            thread = threading.Thread(target=_copy_and_close, args=arguments, daemon=True)
            thread.start()
            stack.callback(thread.join)
            yield pipe
    if errors:
        with name_file_in_errors(destination):
            raise errors[0]


def _copy_and_close(reader: int, file: BinaryIO, errors: list[OSError]) -> None:
    try:
        with file:
            while chunk := os.read(reader, _CHUNK_BYTES):
                file.write(chunk)
    except OSError as error:
        errors.append(error)
        # Discard the rest, so that the writer never blocks.
        while os.read(reader, _CHUNK_BYTES):
            pass
