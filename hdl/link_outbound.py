"""The link to the host: frames replies and statuses, and keeps the newest replies for a replay."""

from typing import Any

from amaranth.hdl import Array, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.frames import HISTORY_BYTES, LINK_VERSION, Answer
from neurocomputer.hdl.link_framing import Framer
from neurocomputer.hdl.link_inbound import REPORT
from neurocomputer.hdl.ports import PACKET_STREAM
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.uart import BYTE_STREAM


class _History(wiring.Component):
    """A FIFO that can send again what it still holds. It lets the core work while a reply leaves.

    Bytes may come in every second cycle, and leave in every third. `rewind` only when `drained`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "sink": In(BYTE_STREAM),
                "source": Out(BYTE_STREAM),
                "rewind": In(1),
                "drained": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = Ram(8, HISTORY_BYTES)
        head, tail = ring.write_address, ring.read_address
        ahead = Signal.like(head, init=1)
        # Until the ring has filled once, the rest of it may hold replies from before a reset.
        wrapped = Signal()

        # `ready` rests for a cycle after each byte, which keeps the comparison off its path.
        m.d.comb += [ring.write_data.eq(self.sink.payload), ring.write.eq(self.sink.valid)]
        m.d.sync += self.sink.ready.eq(ahead != tail)
        with m.If(self.sink.valid & self.sink.ready):
            m.d.sync += [head.eq(ahead), ahead.eq(ahead + 1), self.sink.ready.eq(0)]
            m.d.sync += wrapped.eq(wrapped | head[-1] & ~ahead[-1])

        pending = Signal()
        arriving = Signal()
        m.d.sync += [pending.eq(head != tail), arriving.eq(0)]
        m.d.comb += self.drained.eq(~pending & ~arriving & ~self.source.valid)
        with m.If(self.rewind):
            m.d.sync += tail.eq(Mux(wrapped, ahead, 0))
        with m.Elif(arriving):
            m.d.sync += tail.eq(tail + 1)
        with m.If(arriving):
            m.d.sync += [self.source.payload.eq(ring.read_data), self.source.valid.eq(1)]
        with m.Elif(self.source.valid):
            m.d.sync += [self.source.valid.eq(~self.source.ready)]
        with m.Else():
            m.d.sync += arriving.eq(pending)
        return m


class Outbound(wiring.Component):
    """Replies leave through the history. A status waits for it to drain, and goes round it.

    So a status follows every reply that it counts, and polls never push a reply out.
    """

    def __init__(self, *, buffer_words: int) -> None:
        self._buffer_words = buffer_words
        super().__init__(
            {"reply": In(PACKET_STREAM), "report": In(REPORT), "wire": Out(BYTE_STREAM)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.framer = framer = Framer()
        m.submodules.history = history = _History()

        bypass = Signal()
        m.d.comb += [
            history.sink.payload.eq(framer.wire.payload),
            history.sink.valid.eq(framer.wire.valid & ~bypass),
            framer.wire.ready.eq(Mux(bypass, self.wire.ready, history.sink.ready)),
            self.wire.payload.eq(Mux(bypass, framer.wire.payload, history.source.payload)),
            self.wire.valid.eq(Mux(bypass, framer.wire.valid, history.source.valid)),
            history.source.ready.eq(self.wire.ready),
        ]
        self._compose(m, framer, history, bypass)
        return m

    def _compose(self, m: Module, framer: Framer, history: _History, bypass: Signal) -> None:
        """Choose the next frame, and give its content to the framer."""
        report, content = self.report, framer.content
        poll = Signal()
        replay = Signal()
        alert = Signal()
        asked = Signal()
        answered = Signal(8)
        index = Signal(3)

        # The core's word is copied in every cycle, and taken only once its bytes have gone.
        word = Signal.like(self.reply.payload)
        word_valid = Signal()
        m.d.sync += [word.eq(self.reply.payload), self.reply.ready.eq(0), history.rewind.eq(0)]
        m.d.sync += word_valid.eq(self.reply.valid & ~self.reply.ready)

        size = Const(self._buffer_words, 16)
        kind = Mux(asked, Answer.STATUS, Answer.ALERT)
        status = [kind, report.tag, LINK_VERSION, report.opened, report.accepted, answered]
        status += [size[:8], size[8:]]
        moved = content.valid & content.ready
        with m.If(moved):
            m.d.sync += index.eq(index + 1)

        with m.FSM():
            with m.State("Choose"):
                m.d.sync += [index.eq(0), bypass.eq(0)]
                with m.If(poll | alert):
                    m.next = "Settle"
                with m.Elif(word_valid):
                    m.next = "Reply header"
            # The history needs a cycle to notice a rewind.
            with m.State("Settle"):
                with m.If(~history.rewind):
                    m.next = "Drain"
            with m.State("Drain"):
                with m.If(history.drained & replay):
                    m.d.sync += [history.rewind.eq(1), replay.eq(0)]
                    m.next = "Settle"
                with m.Elif(history.drained):
                    m.d.sync += [asked.eq(poll), poll.eq(0), alert.eq(0), bypass.eq(1)]
                    m.next = "Status"
            with m.State("Status"):
                m.d.comb += [content.valid.eq(1), content.payload.last.eq(index == 7)]
                m.d.comb += content.payload.data.eq(Array(status)[index])
                with m.If(moved & (index == 7)):
                    m.next = "Finish"
            with m.State("Reply header"):
                m.d.comb += content.valid.eq(1)
                m.d.comb += content.payload.data.eq(Mux(index[0], answered, Answer.REPLY))
                with m.If(moved & index[0]):
                    m.d.sync += [index.eq(0), answered.eq(answered + 1)]
                    m.next = "Reply"
            # The framer takes a byte in every third cycle at most: time for the next word's copy.
            with m.State("Reply"):
                word_ends = index[:2] == 3
                m.d.comb += content.valid.eq(word_valid)
                m.d.comb += content.payload.data.eq(word.data.word_select(index[:2], 8))
                m.d.comb += content.payload.last.eq(word_ends & word.last)
                with m.If(moved & word_ends):
                    m.d.sync += self.reply.ready.eq(1)
                    with m.If(word.last):
                        m.next = "Finish"
            with m.State("Finish"):
                with m.If(framer.done):
                    m.next = "Choose"

        for wanted, pulse in ((poll, report.poll), (replay, report.replay), (alert, report.alert)):
            with m.If(pulse):
                m.d.sync += wanted.eq(1)
