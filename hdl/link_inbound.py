"""The link from the host: checks frames, and queues the commands of those that are in order."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.frames import Request
from neurocomputer.hdl.link_framing import Deframer
from neurocomputer.hdl.ports import PACKET_STREAM
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.uart import BYTE_STROBE

#: What the outbound side needs for a status. `poll`, `replay` and `alert` are pulses.
REPORT = wiring.Signature(
    {
        "poll": Out(1),
        "replay": Out(1),
        "alert": Out(1),
        "tag": Out(8),
        "opened": Out(1),
        "accepted": Out(8),
    }
)


class _CommandQueue(wiring.Component):
    """A ring of frames, each a header word and a command, that can take back the newest one.

    `write` puts `octet` in byte `lane` of the slot at the head, which is always free. `advance`
    moves the head on, and must not come while `full`. `commit` hands all before the head to the
    core, and `abandon` takes back all since the last commit. `full` lags by two cycles.
    """

    def __init__(self, slots: int) -> None:
        self._slots = slots
        super().__init__(
            {
                "octet": In(8),
                "lane": In(2),
                "write": In(1),
                "advance": In(1),
                "commit": In(1),
                "abandon": In(1),
                "full": Out(1),
                "command": Out(PACKET_STREAM),
            }
        )

    def _after(self, slot: Value) -> Value:
        return Mux(slot == self._slots - 1, 0, slot + 1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = Ram(8, 4 * self._slots)
        head = Signal(range(self._slots))
        ahead = Signal(range(self._slots))
        committed = Signal(range(self._slots))
        tail = Signal(range(self._slots))
        m.d.comb += [
            ring.write_address.eq(Cat(self.lane, head)),
            ring.write_data.eq(self.octet),
            ring.write.eq(self.write),
        ]
        m.d.sync += [ahead.eq(self._after(head)), self.full.eq(ahead == tail)]
        with m.If(self.advance | self.abandon):
            m.d.sync += head.eq(Mux(self.abandon, committed, ahead))
        with m.If(self.commit):
            m.d.sync += committed.eq(head)
        self._feed_core(m, ring, tail, committed)
        return m

    def _feed_core(self, m: Module, ring: Ram, tail: Signal, committed: Signal) -> None:
        word, last = self.command.payload.data, self.command.payload.last
        length = Signal.like(tail)
        position = Signal.like(tail)
        lane = Signal(2)
        arriving = Signal()
        in_command = Signal()
        m.d.comb += ring.read_address.eq(Cat(lane, tail))
        m.d.sync += arriving.eq(0)
        with m.If(arriving):
            m.d.sync += word.eq(Cat(word[8:], ring.read_data))

        with m.FSM():
            with m.State("Wait"):
                with m.If(tail != committed):
                    m.next = "Read"
            with m.State("Read"):
                m.d.sync += [lane.eq(lane + 1), arriving.eq(1)]
                with m.If(lane == 3):
                    m.next = "Release"
            with m.State("Release"):
                m.d.sync += [tail.eq(self._after(tail)), position.eq(position + 1)]
                m.d.sync += [last.eq(position == length), self.command.valid.eq(in_command)]
                with m.If(in_command):
                    m.next = "Offer"
                with m.Else():
                    m.next = "Header"
            with m.State("Header"):
                m.d.sync += [length.eq(word[16:]), position.eq(1), in_command.eq(1)]
                m.next = "Wait"
            with m.State("Offer"):
                m.d.sync += in_command.eq(~last)
                with m.If(self.command.ready):
                    m.d.sync += self.command.valid.eq(0)
                with m.If(~self.command.valid):
                    m.next = "Wait"


class Inbound(wiring.Component):
    """No word of a command reaches the core before its whole frame has passed every check.

    The other requests take no room in the queue, so they work while it is full or the core busy.
    Bytes must come at least eight cycles apart.
    """

    def __init__(self, *, buffer_words: int) -> None:
        self._slots = buffer_words + 1
        super().__init__(
            {"wire": In(BYTE_STROBE), "command": Out(PACKET_STREAM), "report": Out(REPORT)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.deframer = deframer = Deframer()
        m.submodules.queue = queue = _CommandQueue(self._slots)
        wiring.connect(m, wiring.flipped(self.wire), deframer.wire)
        wiring.connect(m, queue.command, wiring.flipped(self.command))

        octet, lane = deframer.content.payload, queue.lane
        kind = Signal(2)
        tag = Signal(8)
        length = Signal(range(self._slots))
        # Words begun, less the header and the CRC: at the end, it must equal `length`.
        words = Signal(len(length), init=2 ** len(length) - 1)
        started = Signal()
        past_header = Signal()
        malformed = Signal()
        overflow = Signal()

        # The head leaves a word only when another begins, so it ends on the CRC, and drops it.
        m.d.comb += queue.octet.eq(octet)
        m.d.sync += queue.write.eq(deframer.content.valid)
        with m.If(deframer.content.valid & past_header & (lane == 0)):
            m.d.comb += queue.advance.eq(~queue.full)
            m.d.sync += [words.eq(words + 1), overflow.eq(overflow | queue.full)]
            with m.If(words == words.init - 1):  # No frame is this long, and the count would wrap.
                m.d.sync += malformed.eq(1)
        with m.If(queue.write):
            m.d.sync += [lane.eq(lane + 1), started.eq(1)]
            with m.If(~past_header), m.Switch(lane):
                with m.Case(0):
                    m.d.sync += [kind.eq(octet), malformed.eq(octet[2:].any())]
                with m.Case(1):
                    m.d.sync += tag.eq(octet)
                for index in (2, 3):
                    with m.Case(index):
                        part = length[8 * (index - 2) :][:8]
                        m.d.sync += part.eq(octet)
                        m.d.sync += malformed.eq(malformed | octet[len(part) :].any())
                        m.d.sync += past_header.eq(index == 3)

        sound = Signal()
        runnable = Signal()
        in_order = self.report.opened & (tag == self.report.accepted)
        m.d.sync += sound.eq(~malformed & (lane == 0) & (words == length) & past_header)
        m.d.sync += runnable.eq(in_order & length.any() & ~overflow)
        with m.If(deframer.end):
            m.d.sync += [flag.eq(0) for flag in (lane, started, past_header, overflow)]
            m.d.sync += words.eq(words.init)
        ended = deframer.end & started
        self._obey(m, queue, ended, sound & deframer.intact, runnable, kind, tag)
        return m

    def _obey(
        self,
        m: Module,
        queue: _CommandQueue,
        ended: Value,
        sound: Value,
        runnable: Value,
        kind: Value,
        tag: Value,
    ) -> None:
        """Act on a frame that has just ended."""
        report = self.report
        run, poll = sound & runnable & (kind == Request.RUN), sound & (kind != Request.RUN)
        m.d.sync += [
            queue.commit.eq(ended & run),
            queue.abandon.eq(ended & ~run),
            report.poll.eq(ended & poll),
        ]
        with m.If(queue.commit):
            m.d.sync += report.accepted.eq(report.accepted + 1)
        with m.If(report.poll):
            m.d.comb += report.replay.eq(kind == Request.REPLAY)
            m.d.sync += report.tag.eq(tag)
            with m.If(kind == Request.OPEN):
                m.d.sync += report.opened.eq(1)

        # One alert for each run of bad frames, or a terminal that echoes would never fall silent.
        alerted = Signal()
        with m.If(queue.commit | report.poll):
            m.d.sync += alerted.eq(0)
        with m.Elif(queue.abandon):
            m.d.comb += report.alert.eq(~alerted)
            m.d.sync += alerted.eq(1)
