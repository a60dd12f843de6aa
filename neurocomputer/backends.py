"""From a backend's name to a `Backend`."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from neurocomputer.driver import Driver, describe_core
from neurocomputer.golden.backend import Backend, Patterns, holds_memory
from neurocomputer.golden.commands import Register
from neurocomputer.golden.config import SETTINGS, Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.integer import IntegerModel
from neurocomputer.golden.reference import FloatModel
from neurocomputer.golden.rules import Rule
from neurocomputer.golden.transport import Transport

LOCAL_BACKENDS = ("golden", "verilator", "float")


class IncompleteMemoryError(NeurocomputerError, ValueError):
    """A board holds the part of a memory that an interrupted load or rebuild had written."""


def open_local(name: str, config: Config, rule: Rule, waveform: Path | None) -> Backend:
    """An empty memory on one of `LOCAL_BACKENDS`."""
    if name == "golden":
        return IntegerModel(config)
    if name == "float":
        return FloatModel(config, rule)
    from neurocomputer.sim.native import NativeCore

    driver = Driver(NativeCore(config, waveform=waveform), config)
    driver.clear()
    return driver


def open_port(port: str) -> Transport:
    """The link to the board on a serial port."""
    if not ("://" in port or os.sep in port or port.upper().startswith("COM")):
        raise ValueError(
            f"backend must be {', '.join(LOCAL_BACKENDS)} or a serial port "
            f"(such as /dev/ttyUSB1, COM3 or socket://localhost:7777), not {port!r}"
        )
    from neurocomputer.serial_link import SerialLink

    return SerialLink(port)


def open_board(port: str, asked: dict[str, Any], overwrite: bool) -> Backend:
    """The memory on a board, which must be built as `asked`. It is kept unless `overwrite`."""
    with contextlib.ExitStack() as on_failure:
        link = on_failure.enter_context(contextlib.closing(open_port(port)))
        board = describe_core(link)
        for name, value in asked.items():
            built = getattr(board, name)
            if name not in (*SETTINGS, "allow_narrow", "rules") and value != built:
                raise ValueError(f"the board on {port} is built with {name}={built}, not {value}")
        contents = Driver(link, board)
        if not overwrite and contents.get(Register.LOADING):
            raise IncompleteMemoryError(
                f"the memory on the board on {port} is incomplete: a load or a forget was "
                "interrupted. Load its file again, or pass overwrite=True (--overwrite) to start "
                "from an empty memory"
            )
        kept = not overwrite and holds_memory(contents)
        # A new memory starts from the defaults, not from whatever the last host left set.
        settings = {name: asked[name] for name in SETTINGS if name in asked}
        config = (board if kept else board.hardware()).replace(**settings)
        if kept and config.rule != board.rule:
            raise ValueError(
                f"the board on {port} holds a {board.rule} memory, not a {config.rule} one: "
                "pass overwrite=True (--overwrite) to replace it"
            )
        driver = Driver(link, config)
        if overwrite or config.rule != board.rule:
            driver.clear()
        on_failure.pop_all()
        return driver


def protect_board(backend: str, kept: Iterable[Patterns] = ()) -> None:
    """Raise a `ValueError` if `backend` is a board that holds any patterns but the `kept` ones."""
    if backend in LOCAL_BACKENDS:
        return
    with contextlib.closing(open_port(backend)) as link:
        board = Driver(link, describe_core(link))
        listed = {pattern.tobytes() for _, pattern in board.entries()}
        has_unlisted = not listed and holds_memory(board) and not board.get(Register.LOADING)
        if has_unlisted or listed - {each.tobytes() for each in kept}:
            raise ValueError(
                f"the board on {backend} holds other patterns, which would be lost: "
                "pass overwrite=True (--overwrite) to replace them"
            )


def board_config(port: str) -> Config:
    """What the board on a port is built as."""
    with contextlib.closing(open_port(port)) as link:
        return describe_core(link)
