"""A core behind the serial protocol: all of a board's design but its clock and pins."""

from numbers import Integral
from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.frames import BAUD_RATES
from neurocomputer.golden.validation import whole_number
from neurocomputer.hdl.link_inbound import Inbound
from neurocomputer.hdl.link_outbound import Outbound
from neurocomputer.hdl.uart import MIN_CYCLES_PER_BIT, UartReceiver, UartTransmitter

#: The words in 4 kbit, the smallest block RAM of the supported devices.
_BLOCK_WORDS = 128
#: The words that a buffer needs beside a column: two headers, and a slot that the ring keeps free.
_SPARE = 3
#: The fastest default rate. Apple's FTDI driver stops here, and rates above 4 Mbaud have no
#: termios constant, which pyserial needs on some versions of glibc.
MAX_DEFAULT_BAUD = 3_000_000


def default_buffer_words(neurons: int) -> int:
    """Three 4-kbit RAMs, or as many as the longest command needs."""
    return max(3, (neurons + _SPARE) // _BLOCK_WORDS + 1) * _BLOCK_WORDS - 1


def fastest_baud(clock_hz: float, bridge_baud: int) -> int:
    """The best of `BAUD_RATES` for this clock and a bridge that goes up to `bridge_baud`."""
    rates = [rate for rate in BAUD_RATES if rate <= min(bridge_baud, clock_hz / MIN_CYCLES_PER_BIT)]
    if not rates:
        raise ValueError(f"the serial link needs {min(BAUD_RATES)} baud or more, not {bridge_baud}")
    return max(rates)


def _check_protocol_rate(baud: object) -> None:
    if not isinstance(baud, Integral) or baud not in BAUD_RATES:
        rates = ", ".join(map(str, sorted(BAUD_RATES)))
        raise ValueError(f"baud must be one of the protocol's rates ({rates}), not {baud!r}")


def select_baud(clock_hz: float, bridge_baud: int, baud: int | None = None) -> int:
    """Return `baud`, or by default the fastest usable rate up to `MAX_DEFAULT_BAUD`.

    Raises `ValueError` if the protocol, the bridge or the clock does not allow `baud`.
    """
    if baud is None:
        return fastest_baud(clock_hz, min(bridge_baud, MAX_DEFAULT_BAUD))
    _check_protocol_rate(baud)
    if baud > bridge_baud:
        raise ValueError(f"baud {baud} exceeds the serial bridge's maximum, {bridge_baud}")
    if baud * MIN_CYCLES_PER_BIT > clock_hz:
        raise ValueError(
            f"baud {baud} needs a clock of {baud * MIN_CYCLES_PER_BIT / 1e6:g} MHz or more: "
            f"at {clock_hz / 1e6:g} MHz the maximum is {fastest_baud(clock_hz, bridge_baud)}"
        )
    return baud


class SerialCore(wiring.Component):
    """Serves `core`, any component with `CORE_SIGNATURE`, on an 8N1 UART.

    `rx` is synchronised here, and `tx` comes from a register. `baud` is one of `BAUD_RATES`, among
    which a host finds it by itself. `buffer_words` is the room for queued commands. The replies
    take one more RAM of 4 kbit.
    """

    def __init__(
        self,
        core: wiring.Component,
        *,
        neurons: int,
        clock_hz: float,
        baud: int,
        buffer_words: int | None = None,
    ) -> None:
        _check_protocol_rate(baud)
        if buffer_words is None:
            buffer_words = default_buffer_words(neurons)
        self.buffer_words = whole_number("buffer_words", buffer_words, neurons + _SPARE, 0xFFFF)
        self.core = core
        self._receiver = UartReceiver(clock_hz=clock_hz, baud=baud)
        self._transmitter = UartTransmitter(clock_hz=clock_hz, baud=baud)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        m.submodules.inbound = inbound = Inbound(buffer_words=self.buffer_words)
        m.submodules.core = core = self.core
        m.submodules.outbound = outbound = Outbound(buffer_words=self.buffer_words)
        m.submodules.transmitter = transmitter = self._transmitter

        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]
        wiring.connect(m, receiver.received, inbound.wire)
        wiring.connect(m, inbound.command, core.command)
        wiring.connect(m, inbound.report, outbound.report)
        wiring.connect(m, core.reply, outbound.reply)
        wiring.connect(m, outbound.wire, transmitter.send)
        return m
