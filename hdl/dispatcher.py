"""Several recall-only cores behind one pair of streams."""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFOBuffered

from neurocomputer.golden.commands import HEADER, Opcode, pattern_words
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.hdl.logic import step
from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.recall_unit import RecallUnit

#: The cycles that a register and a queue add to a command, and again to its reply.
_LATENCY = 3
#: The words of RECALL's reply beside the state: status, flips, match and cycles.
_REPLY_WORDS = 4


class RecallOnlyCore(wiring.Component):
    """Answers each packet on `command` with one on `reply`, as `golden.recall_only` specifies.

    Packets go to the cores in turn, and replies are collected in the same order. Each core has a
    queue for one command and one for a reply, so it waits for neither the streams nor a slower
    neighbour. Every core runs a WRITE_COLUMN, and the one whose turn it is answers.
    """

    def __init__(self, config: RecallOnlyConfig) -> None:
        self.config = config
        super().__init__(CORE_SIGNATURE)

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self.config
        if config.cores == 1:
            m.submodules.core = core = RecallUnit(config)
            wiring.connect(m, wiring.flipped(self.command), core.command)
            wiring.connect(m, wiring.flipped(self.reply), core.reply)
            return m

        width = len(self.command.payload.as_value())
        depth = pattern_words(config.neurons) + _REPLY_WORDS
        inboxes = [SyncFIFOBuffered(width=width + 1, depth=depth) for _ in range(config.cores)]
        outboxes = [SyncFIFOBuffered(width=width, depth=depth) for _ in range(config.cores)]
        for number, (inbox, outbox) in enumerate(zip(inboxes, outboxes, strict=True)):
            m.submodules[f"core{number}"] = core = RecallUnit(config, outside_cycles=2 * _LATENCY)
            m.submodules[f"inbox{number}"], m.submodules[f"outbox{number}"] = inbox, outbox
            m.d.comb += [
                Cat(core.command.payload, core.silent).eq(inbox.r_data),
                core.command.valid.eq(inbox.r_rdy),
                inbox.r_en.eq(core.command.ready),
                outbox.w_data.eq(core.reply.payload),
                outbox.w_en.eq(core.reply.valid),
                core.reply.ready.eq(outbox.w_rdy),
            ]
        self._deal(m, inboxes)
        self._collect(m, outboxes)
        return m

    def _deal(self, m: Module, inboxes: list[Any]) -> None:
        command, cores, loadable = self.command, len(inboxes), self.config.weights is None
        held = Signal.like(command.payload, reset_less=True)
        # One bit for each core: it is next; it answers the held word; it has yet to take that.
        turn = Signal(cores, init=1)
        owner = Signal(cores)
        pending = Signal(cores)
        inside = Signal()
        broadcasting = Signal()
        opcode = command.payload.data[HEADER["opcode"].bits]
        to_all = Mux(inside, broadcasting, opcode == Opcode.WRITE_COLUMN) & loadable

        blocked = pending & ~Cat(inbox.w_rdy for inbox in inboxes)
        m.d.comb += command.ready.eq(~blocked.any())
        m.d.sync += pending.eq(blocked)
        with m.If(command.ready):
            m.d.sync += [held.eq(command.payload), owner.eq(turn)]
        with m.If(command.ready & command.valid):
            m.d.sync += [
                pending.eq(turn | to_all.replicate(cores)),
                inside.eq(~command.payload.last),
                broadcasting.eq(to_all),
                turn.eq(Mux(command.payload.last, turn.rotate_left(1), turn)),
            ]
        for number, inbox in enumerate(inboxes):
            silent = ~owner[number] & loadable
            m.d.comb += [inbox.w_data.eq(Cat(held, silent)), inbox.w_en.eq(pending[number])]

    def _collect(self, m: Module, outboxes: list[Any]) -> None:
        reply = self.reply
        turn = Signal(range(len(outboxes)))
        word = Signal.like(reply.payload)
        offered = Array(outbox.r_rdy for outbox in outboxes)[turn]
        m.d.comb += word.eq(Array(outbox.r_data for outbox in outboxes)[turn])
        with m.If(~reply.valid | reply.ready):
            m.d.comb += [outbox.r_en.eq(turn == number) for number, outbox in enumerate(outboxes)]
            m.d.sync += [reply.payload.eq(word), reply.valid.eq(offered)]
            with m.If(offered & word.last):
                step(m, turn, len(outboxes))
