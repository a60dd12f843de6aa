"""The registers through which a memory-mapped bus reaches a core's two streams."""

from enum import IntEnum
from typing import Any

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.commands import VERSION, WORD_BITS, Field

WORD_BYTES = WORD_BITS // 8
#: Of a word's address.
ADDRESS_BITS = 3
#: "NCM" and the command set's version.
MAGIC = 0x4E434D00 | VERSION
#: The cycles that an access waits for the core before it fails. Once a command or a reply has
#: begun, the core pauses for under half of this between two words.
PATIENCE = 255


class Port(IntEnum):
    """The registers, by word address."""

    ID = 0
    STATE = 1
    COMMAND = 2
    COMMAND_LAST = 3
    REPLY = 4


#: Each register's access and meaning.
PORTS = {
    Port.ID: ("read", f"The constant 0x{MAGIC:08X}; its low byte is the command set's version"),
    Port.STATE: ("read, write", "The flags below. Any write clears `failed`"),
    Port.COMMAND: ("write", "Sends a word of a command"),
    Port.COMMAND_LAST: ("write", "Sends the last word of a command"),
    Port.REPLY: ("read", "Takes the next word of a reply"),
}

STATE = {
    "room": Field(0, 1, "The core has taken every word written so far"),
    "reply": Field(1, 1, "A reply word is waiting; also the `irq` output"),
    "last": Field(2, 1, "The waiting word ends its reply"),
    "open": Field(3, 1, "A command has been begun and not ended"),
    "busy": Field(4, 1, "A command has been ended, and its reply has not been read to the end"),
    "failed": Field(5, 1, "An access has ended in a bus error"),
}


class Window(wiring.Component):
    """Serves one access at a time. Hold it until `done`; dropping it before has no effect.

    An access fails, and changes nothing but the `failed` flag, if the register does not take it, a
    write leaves out a byte, or the core is not ready within `PATIENCE` cycles. So no core can hang
    a bus. `error` and `read_data` are valid with `done`, and follow the inputs with no register.
    """

    def __init__(self, core: wiring.Component) -> None:
        self._core = core
        super().__init__(
            {
                "request": In(1),
                "write": In(1),
                "address": In(ADDRESS_BITS),
                "write_data": In(WORD_BITS),
                "strobes": In(WORD_BYTES),
                "done": Out(1),
                "error": Out(1),
                "read_data": Out(WORD_BITS),
                "irq": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        command, reply = core.command, core.reply
        is_open = Signal()
        failed = Signal()
        waiting = Signal()
        allowed = Signal()
        # `owed` counts replies. Several recall-only cores can queue some thousands of commands.
        sent = Signal()
        owed = Signal(16)
        waited = Signal(range(PATIENCE + 1))
        flags = {
            "room": ~command.valid,
            "reply": reply.valid,
            "last": reply.valid & reply.payload.last,
            "open": is_open,
            "busy": owed.any(),
            "failed": failed,
        }

        with m.If(command.ready):
            m.d.sync += command.valid.eq(0)
        with m.If(self.request & self.write & self.strobes.all()):
            with m.If(self.address == Port.STATE):
                m.d.comb += allowed.eq(1)
                m.d.sync += failed.eq(0)
            with m.If(self.address.matches(Port.COMMAND, Port.COMMAND_LAST)):
                last = self.address == Port.COMMAND_LAST
                m.d.comb += [allowed.eq(1), waiting.eq(command.valid)]
                with m.If(~command.valid):
                    m.d.comb += sent.eq(last)
                    m.d.sync += [
                        command.valid.eq(1),
                        command.payload.data.eq(self.write_data),
                        command.payload.last.eq(last),
                        is_open.eq(~last),
                    ]
        with m.If(self.request & ~self.write):
            m.d.comb += allowed.eq(self.address.matches(Port.ID, Port.STATE, Port.REPLY))
            with m.If(self.address == Port.ID):
                m.d.comb += self.read_data.eq(MAGIC)
            with m.If(self.address == Port.STATE):
                m.d.comb += [self.read_data[STATE[name].bits].eq(flags[name]) for name in STATE]
            with m.If(self.address == Port.REPLY):
                m.d.comb += [reply.ready.eq(1), waiting.eq(~reply.valid)]
                with m.If(reply.valid):
                    m.d.comb += self.read_data.eq(reply.payload.data)

        m.d.comb += [
            self.done.eq(self.request & (~waiting | (waited == PATIENCE))),
            self.error.eq(~allowed | waiting),
            self.irq.eq(reply.valid),
        ]
        m.d.sync += [waited.eq(0), owed.eq(owed + sent - (flags["last"] & reply.ready))]
        with m.If(self.request & ~self.done):
            m.d.sync += waited.eq(waited + 1)
        with m.If(self.done & self.error):
            m.d.sync += failed.eq(1)
        return m
