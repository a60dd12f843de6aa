"""A serial port as the link needs it: held exclusively, never blocking for long, clear errors."""

import contextlib
import errno
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Protocol

import serial
from serial.tools import list_ports

from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.frames import BAUD_RATES

_WRITE_SECONDS = 10
_READ_BYTES = 1 << 16
_SHORTEST_NAP, _LONGEST_NAP = 50e-6, 1e-3


class LinkError(NeurocomputerError):
    """A board cannot be reached, or no longer can."""


class Port(Protocol):
    """A stream of bytes to a board and back, which may lose or damage some."""

    name: str

    def set_baud(self, baud: int) -> bool:
        """Change the rate, and say whether the port has it."""

    def write(self, octets: bytes) -> None: ...

    def read(self, seconds: float) -> bytes:
        """All that has arrived, as soon as there is any. Nothing, if none comes in time."""

    def close(self) -> None: ...


def split_baud(name: str) -> tuple[str, int | None]:
    """Split `PORT@BAUD` into the port and the rate, which is `None` for a plain `PORT`."""
    match = re.fullmatch(r"(.+)@([0-9]+)", name)
    if not match or ("://" not in name and Path(name).exists()):
        return name, None
    if int(match[2]) not in BAUD_RATES:
        raise ValueError(f"baud must be one of {format_rates(BAUD_RATES)}, not {match[2]}")
    return match[1], int(match[2])


def format_rates(rates: Iterable[int]) -> str:
    """List baud rates in ascending order, as `--baud` takes them."""
    return ", ".join(map(str, sorted(rates)))


class SerialPort:
    """A device path or a pyserial URL."""

    def __init__(self, name: str) -> None:
        self.name = name
        try:
            self._serial = serial.serial_for_url(
                name,
                baudrate=min(BAUD_RATES),
                timeout=0,
                # That handler refuses a timeout, and its socket has one of its own.
                write_timeout=None if name.lower().startswith("rfc2217:") else _WRITE_SECONDS,
                exclusive=True,
            )
        except OSError as error:
            raise LinkError(_advice(name, error)) from error
        # Linux can cut an FTDI bridge's latency timer from 16 ms to 1 ms. Elsewhere, do without.
        with contextlib.suppress(AttributeError, NotImplementedError, ValueError):
            self._serial.set_low_latency_mode(True)

    def set_baud(self, baud: int) -> bool:
        try:
            self._serial.baudrate = baud
        except Exception:  # Each platform refuses in its own way, some with `termios.error`.
            return False
        return True

    def write(self, octets: bytes) -> None:
        with self._connected():
            self._serial.write(octets)

    def read(self, seconds: float) -> bytes:
        # pyserial can wait only for a given count of bytes, which a stream of frames lacks.
        deadline, nap = time.monotonic() + seconds, _SHORTEST_NAP
        with self._connected():
            while not (octets := self._serial.read(_READ_BYTES)) and time.monotonic() < deadline:
                time.sleep(nap)
                nap = min(1.25 * nap, _LONGEST_NAP)
        return bytes(octets)

    def close(self) -> None:
        self._serial.close()

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise LinkError(
                f"lost the connection to {self.name} ({error}). Check the cable, or that the "
                "emulator is running and serves no other program, and connect again"
            ) from error


def _advice(name: str, error: OSError) -> str:
    match error.errno:
        case errno.EAGAIN | errno.EBUSY:
            return f"{name} is in use: close the other program or Neurocomputer that has it open"
        case errno.EACCES:
            return f"no permission to open {name}: join the group that owns it (often dialout)"
    ports = ", ".join(sorted(port.device for port in list_ports.comports())) or "none"
    return (
        f"cannot open {name}: {os.strerror(error.errno) if error.errno else error}\n"
        f"Serial ports on this computer: {ports}. `neurocomputer emulate` serves a simulated board"
    )
