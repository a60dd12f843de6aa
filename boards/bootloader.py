"""Chooses where an ECP5 bitstream goes in flash, so that a bootloader survives.

An ECP5 boots from offset 0. A bootloader there is a bitstream with the multiboot flag, which lets
it jump to the user's bitstream at another offset. Writing to 0 would erase such a bootloader, and
writing anywhere else would not boot without one, so the flash is read first.
"""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from neurocomputer.boards.loader import run_loader
from neurocomputer.golden.errors import NeurocomputerError

#: Where both of the ULX3S's bootloaders, DFU and TinyFPGA, expect the user's bitstream.
ULX3S_USER_OFFSET = 0x200000
#: Covers a bitstream's comment and first commands, which take under 500 bytes.
_HEADER_BYTES = 4096
#: The preamble, a few commands, VERIFY_ID, the optional compression dictionary, and then
#: LSC_PROG_CNTRL0, whose operand is control register 0.
_CONTROL_REGISTER = re.compile(
    rb"\xff\xff\xbd\xb3.{0,32}?\xe2\0\0\0.{4}(?:\x02\0\0\0.{8})?\x22\0\0\0(.{4})", re.DOTALL
)
_MULTIBOOT_FLAG = 1 << 20


def has_bootloader(header: bytes) -> bool:
    """Return whether `header`, the start of a flash, holds a multiboot ECP5 bitstream."""
    found = _CONTROL_REGISTER.search(header)
    return found is not None and bool(int.from_bytes(found[1]) & _MULTIBOOT_FLAG)


def select_flash_offset(loader_command: Sequence[str], *, is_ulx3s: bool) -> int:
    """Read the flash with `loader_command`, and return the offset from which a bitstream boots.

    Raises `NeurocomputerError` if that offset cannot be determined.
    """
    output: list[str] = []
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "header.bin")
        # The status is ignored: the loader also fails if the FPGA cannot boot from a blank flash.
        dump_arguments = ["--dump-flash", f"--file-size={_HEADER_BYTES}", str(path)]
        run_loader([*loader_command, *dump_arguments], output.append)
        header = path.read_bytes() if path.exists() else b""
    if has_bootloader(header):
        if is_ulx3s:
            return ULX3S_USER_OFFSET
        raise NeurocomputerError(
            "the flash starts with a bootloader, so nothing was written. Pass the offset of the "
            "user bitstream as `-- --offset ADDRESS`, or `-- --offset 0` to erase the bootloader"
        )
    if is_ulx3s and len(header) < _HEADER_BYTES:
        raise NeurocomputerError(
            "could not read the flash to check for a bootloader, so nothing was written. Check "
            f"that the board is plugged in, or pass `-- --offset {ULX3S_USER_OFFSET:#x}` if it "
            "has a bootloader and `-- --offset 0` if not.\n" + "\n".join(output[-5:])
        )
    return 0
