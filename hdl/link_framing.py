"""Between a frame's content and its bytes on the wire: escapes, the CRC-32 and the end mark."""

from typing import Any

from amaranth.hdl import Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc import Processor
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.frames import END, ESCAPE, ESCAPE_FLIP
from neurocomputer.hdl.uart import BYTE_STREAM, BYTE_STROBE

CONTENT_STREAM = stream.Signature(data.StructLayout({"data": 8, "last": 1}))


def _add_crc(m: Module, restart: Value) -> Processor:
    """A CRC-32 that restarts by reset, which unlike its `start` input costs no logic."""
    crc = CRC32_ETHERNET(data_width=8).create()
    m.submodules.crc = ResetInserter(restart)(crc)
    return crc


class Deframer(wiring.Component):
    """Gives each frame's bytes, CRC included, and then pulses `end`, with `intact` beside it.

    Bytes must come at least four cycles apart. `content.payload` holds until the next one.
    """

    def __init__(self) -> None:
        super().__init__(
            {"wire": In(BYTE_STROBE), "content": Out(BYTE_STROBE), "end": Out(1), "intact": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        crc = _add_crc(m, self.end)
        escaped = Signal()
        m.d.comb += [crc.data.eq(self.content.payload), crc.valid.eq(self.content.valid)]
        m.d.sync += [
            self.content.valid.eq(0),
            self.end.eq(0),
            self.intact.eq(crc.match_detected & ~escaped),
        ]
        with m.If(self.wire.valid):
            octet = self.wire.payload
            m.d.sync += [
                self.content.payload.eq(octet ^ Mux(escaped, ESCAPE_FLIP, 0)),
                self.content.valid.eq(~octet.matches(END, ESCAPE)),
                self.end.eq(octet == END),
                escaped.eq(octet == ESCAPE),
            ]
        return m


class Framer(wiring.Component):
    """Turns content into a frame, at three cycles a byte. `done` pulses as its `END` leaves."""

    def __init__(self) -> None:
        super().__init__({"content": In(CONTENT_STREAM), "wire": Out(BYTE_STREAM), "done": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        crc = _add_crc(m, self.done)
        octet = Signal(8)
        last = Signal()
        special = Signal()
        # Whether `octet` is of the CRC, and which of its bytes comes next.
        checking = Signal()
        lane = Signal(2)
        m.d.comb += crc.data.eq(octet)
        m.d.sync += self.done.eq(0)

        with m.FSM():
            with m.State("Take"):
                m.d.comb += self.content.ready.eq(1)
                m.d.sync += [octet.eq(self.content.payload.data), checking.eq(0)]
                m.d.sync += last.eq(self.content.payload.last)
                with m.If(self.content.valid):
                    m.next = "Inspect"
            with m.State("Take CRC"):
                m.d.sync += [octet.eq(crc.crc.word_select(lane, 8)), checking.eq(1)]
                m.d.sync += lane.eq(lane + 1)
                m.next = "Inspect"
            with m.State("Inspect"):
                m.d.comb += crc.valid.eq(~checking)
                m.d.sync += special.eq(octet.matches(END, ESCAPE))
                with m.If(octet.matches(END, ESCAPE)):
                    m.next = "Escape"
                with m.Else():
                    m.next = "Send"
            with m.State("Escape"):
                m.d.comb += [self.wire.valid.eq(1), self.wire.payload.eq(ESCAPE)]
                with m.If(self.wire.ready):
                    m.next = "Send"
            with m.State("Send"):
                m.d.comb += self.wire.valid.eq(1)
                m.d.comb += self.wire.payload.eq(octet ^ Mux(special, ESCAPE_FLIP, 0))
                with m.If(self.wire.ready):
                    with m.If(~last):
                        m.next = "Take"
                    with m.Elif(checking & (lane == 0)):
                        m.next = "End"
                    with m.Else():
                        m.next = "Take CRC"
            with m.State("End"):
                m.d.comb += [self.wire.valid.eq(1), self.wire.payload.eq(END)]
                with m.If(self.wire.ready):
                    m.d.sync += self.done.eq(1)
                    m.next = "Take"
        return m
