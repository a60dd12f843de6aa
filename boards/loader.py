"""Runs openFPGALoader, and detects the failures that its exit status omits."""

import re
import shutil
import subprocess
from collections.abc import Callable, Sequence

from neurocomputer.golden.errors import NeurocomputerError

LOADER = "openFPGALoader"
#: Early releases write an iCE40's flash even when they are asked for SRAM.
_MIN_VERSION = (0, 10)
#: Board names that later releases added.
_MIN_VERSION_BY_PROGRAMMER = {"ecpix5_r03": (0, 12)}

#: For an iCE40 the exit status is 0 whatever happens: a CDONE timeout prints FAIL (Fail from
#: 1.0.0), and a refused flash write prints its cause. The loader flushes stdout before each
#: newline, so in a pipe a message can follow the previous one with no separator.
_FAILURE = re.compile(
    r"fail$|block protection is set|flash overflow|verification failed|wait: error", re.IGNORECASE
)

_HOW_TO_INSTALL = """Install it with one of
  sudo apt install openfpgaloader     (Debian, Ubuntu)
  sudo pacman -S openfpgaloader       (Arch)
  brew install openfpgaloader         (macOS)
or see https://trabucayre.github.io/openFPGALoader/guide/install.html"""


def find_loader(programmer: str) -> str:
    """Return the path of an openFPGALoader that is new enough for the board name `programmer`."""
    path = shutil.which(LOADER)
    if path is None:
        raise NeurocomputerError(f"{LOADER} is not on PATH. {_HOW_TO_INSTALL}")
    lines: list[str] = []
    run_loader([path, "-V"], lines.append)
    found = re.search(r"v(\d+)\.(\d+)", " ".join(lines))
    major, minor = _MIN_VERSION_BY_PROGRAMMER.get(programmer, _MIN_VERSION)
    if found and (int(found[1]), int(found[2])) < (major, minor):
        raise NeurocomputerError(
            f"{path} is {found[0]}, older than {major}.{minor}, the minimum for "
            f"{programmer or 'any board'}. {_HOW_TO_INSTALL}"
        )
    return path


def run_loader(command: Sequence[str], echo: Callable[[str], None]) -> bool:
    """Run `command`, pass each line of output to `echo`, and return whether it succeeded."""
    failed = False
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        for line in map(str.rstrip, process.stdout or ()):
            echo(line)
            failed |= bool(_FAILURE.search(line))
    return not (failed or process.returncode)


def get_option(arguments: Sequence[str], short_name: str, long_name: str) -> str | None:
    """Return the last value that `arguments` give to the loader's option, or `None`."""
    value = None
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if argument in (short_name, long_name):
            value = following
        elif argument.startswith(f"{long_name}="):
            value = argument.partition("=")[2]
        elif argument.startswith(short_name):
            value = argument.removeprefix(short_name)
    return value
