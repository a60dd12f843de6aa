"""Loads a build's bitstream into a board, through openFPGALoader."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from neurocomputer.boards.bootloader import select_flash_offset
from neurocomputer.boards.definition import Board
from neurocomputer.boards.ecp5 import Ecp5
from neurocomputer.boards.loader import LOADER, find_loader, get_option, run_loader
from neurocomputer.boards.report import read_report
from neurocomputer.golden.errors import NeurocomputerError


def program(
    build: Path,
    *,
    flash: bool = False,
    programmer: str | None = None,
    options: Sequence[str] = (),
    echo: Callable[[str], None] = lambda line: None,
) -> dict[str, Any]:
    """Load the bitstream of the folder `build` into SRAM, or into flash, and return its report.

    `programmer` replaces the board's name in openFPGALoader, and `options` are added to its own.
    Unless `options` give an offset, a bootloader in an ECP5's flash is kept.
    """
    report = read_report(build)
    board = Board.from_mapping(report["definition"])
    bitstream = (build.parent if build.is_file() else build) / board.family.bitstream
    if build.is_file() and build.suffix != ".json" and build != bitstream:
        raise ValueError(f"{build} is not the bitstream of that build, which is {bitstream}")
    if hashlib.sha256(bitstream.read_bytes()).hexdigest() != report["bitstream_sha256"]:
        raise ValueError(f"{bitstream} has changed since it was built: build it again")
    programmer = programmer or board.programmer
    if not programmer and not options:
        raise ValueError(
            f"{board.name} has no programmer: pass --programmer with a name from "
            f"`{LOADER} --list-boards`"
        )

    board_arguments = [f"--board={programmer}"] if programmer else []
    programmer = get_option(options, "-b", "--board") or programmer
    command = [find_loader(programmer), *board_arguments]
    if flash and _can_erase_bootloader(board, programmer, options):
        is_ulx3s = any(name.startswith("ulx3s") for name in (programmer, board.programmer))
        if offset := select_flash_offset([*command, *options], is_ulx3s=is_ulx3s):
            echo(f"Keeping the bootloader: writing at offset {offset:#x}")
            options = [f"--offset={offset:#x}", *options]

    command += ["--write-flash" if flash else "--write-sram", *options, str(bitstream.absolute())]
    if not run_loader(command, echo):
        advice = (
            f"Check that the board is plugged in, and that {LOADER}'s udev rules are installed."
        )
        if board.family.usually_flash_only and not flash:
            advice += " Most iCE40 boards ship wired for flash only: those need --flash."
        raise NeurocomputerError(f"{LOADER} could not program {board.name}. {advice}")
    return report


def _can_erase_bootloader(board: Board, programmer: str, options: Sequence[str]) -> bool:
    """Whether a flash write would go to an ECP5's offset 0 without the user having asked for it."""
    uses_dfu = programmer.lower().endswith("dfu") or "--dfu" in options
    has_offset = get_option(options, "-o", "--offset") is not None
    return isinstance(board.family, Ecp5) and not uses_dfu and not has_offset
