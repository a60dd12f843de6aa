"""The reply to each command, word by word."""

from amaranth.hdl import Mux

from neurocomputer.golden.commands import NO_MATCH, Opcode, Status, identity_words
from neurocomputer.hdl.logic import register, step
from neurocomputer.hdl.recalling import Recalling
from neurocomputer.hdl.script import Script

#: The state that sends the first word of a command's payload.
_PAYLOADS = {
    Opcode.IDENTIFY: "IDENTITY_0",
    Opcode.RECALL: "FLIPS",
    Opcode.UNLEARN: "VALUE",
    Opcode.GET: "VALUE",
    Opcode.READ_COLUMN: "FETCH_WEIGHT",
    Opcode.READ_ENTRY: "INDEX",
}


class Replying:
    """The states from REPLY to IDLE."""

    def __init__(self, script: Script, recalling: Recalling) -> None:
        self._script, self._recalling = script, recalling
        s, m, units = script, script.m, script.units
        recalled = register(m, s.opcode == Opcode.RECALL, "is_recall") & (s.status == Status.OK)
        self._status = s.status_word(
            outcome=s.outcome,
            in_span=recalled & units.flow.in_span,
            inverted=recalled & recalling.inverted,
            rounds=recalling.rounds,
            iterations=recalling.iterations,
        )
        self._reading_entry = register(m, s.opcode == Opcode.READ_ENTRY, "reading_entry")
        m.d.comb += units.unloader.bits.eq(units.bits.planes.state)
        if catalogue := units.catalogue:
            shown = Mux(self._reading_entry, catalogue.entry_bits, catalogue.gathered_state)
            m.d.comb += [
                units.unloader.bits.eq(shown),
                catalogue.wanted_slot.eq(s.number),
                catalogue.entry_group.eq(units.unloader.group),
            ]

    def build(self) -> None:
        s, m, units, recalling = self._script, self._script.m, self._script.units, self._recalling
        with s.sending("REPLY", self._status):
            m.next = "CYCLES"
            for opcode, state in _PAYLOADS.items():
                with m.If((s.opcode == opcode) & (s.status == Status.OK)):
                    m.next = state
        s.send("VALUE", s.argument, "CYCLES")
        s.send("FLIPS", recalling.flips, "INDEX")
        index = units.catalogue.index if units.catalogue else 0
        s.send("INDEX", Mux(recalling.matched | self._reading_entry, index, NO_MATCH), "PATTERN")
        with s.sending("FETCH_WEIGHT", s.argument, valid=0):
            m.d.sync += s.argument.eq(units.vector.x_read)
            step(m, units.vector.x_address, s.config.neurons)
            m.next = "WEIGHT"
        with s.sending("WEIGHT", s.argument):
            m.next = "FETCH_WEIGHT"
            with m.If(units.vector.x_address == 0):
                m.next = "CYCLES"
        s.send("DISTANCE", recalling.distance, "CYCLES")
        sends_distance = s.with_distance & ~self._reading_entry
        s.endings(identity_words(s.config), units.unloader, to_distance=sends_distance)
