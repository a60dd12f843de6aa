"""The commands that move values and compute nothing: clearing, registers, columns and entries."""

from amaranth.hdl import Mux, Signal, Value

from neurocomputer.golden.commands import Loading, Opcode, Register, Status
from neurocomputer.hdl.catalogue import Request
from neurocomputer.hdl.learning import Learning
from neurocomputer.hdl.logic import at_least, fits
from neurocomputer.hdl.operation import Dot, Extent, Sink, Source
from neurocomputer.hdl.recalling import Recalling
from neurocomputer.hdl.script import Script


class Housekeeping:
    """Columns pass through X, so that a damaged one never reaches the weights."""

    def __init__(
        self, script: Script, word: Value, learning: Learning, recalling: Recalling
    ) -> None:
        self._script, self._learning, self._recalling = script, learning, recalling
        s, m, vector = script, script.m, script.units.vector
        self._name = s.number[: (len(Register) - 1).bit_length()]
        self._too_great = Signal()
        with m.Switch(self._name):
            for name, spec in s.specs.items():
                with m.Case(name):
                    m.d.sync += self._too_great.eq(at_least(s.argument, spec.most + 1))

        bits = s.config.weight_bits
        self._bad_weight = Signal()
        is_weight = fits(word.as_signed(), bits) & (word[:bits] != 1 << bits - 1)
        with m.If(vector.x_write):
            m.d.sync += vector.x_address.eq(vector.x_address + 1)
            m.d.sync += self._bad_weight.eq(
                ~is_weight | (self._bad_weight & vector.x_address.any())
            )
        is_column = s.opcode.matches(Opcode.READ_COLUMN, Opcode.WRITE_COLUMN)
        m.d.comb += vector.x_written.eq(word)
        m.d.sync += vector.x_lent.eq(is_column & (~vector.run | vector.done))

    def build(self) -> None:
        self._clear()
        self._registers()
        self._columns()
        with self._script.catalogue("READ_ENTRY", Request.FETCH):
            self._script.m.next = "REPLY"

    def wake(self, altered: Value) -> None:
        """The first state of a core with a preloaded memory: keep that, if it is still whole."""
        m = self._script.m
        with m.State("WAKE"):
            m.next = "IDLE"
            with m.If(altered):
                self._empty()

    def _empty(self) -> None:
        s, m = self._script, self._script.m
        m.d.sync += [
            s.registers[name].eq(spec.reset) for name, spec in s.specs.items() if spec.saved
        ]
        if s.units.catalogue:
            m.d.comb += s.units.catalogue.clear.eq(1)
        m.next = "ERASE"

    def _clear(self) -> None:
        s, m = self._script, self._script.m
        commanded = Signal()
        with m.State("CLEAR"):
            m.d.sync += [
                s.registers[Register.RULE].eq(s.number),
                s.registers[Register.LOADING].eq(Mux(s.flag, Loading.STARTED.value, 0)),
                self._learning.refused.eq(0),
                commanded.eq(1),
            ]
            self._empty()
        with s.vector("ERASE", factor=0, sink=Sink.REPLACE):  # Also the first state after reset.
            m.d.comb += s.units.vector.next_block.eq(1)
            with m.If(s.units.vector.last_block & commanded):
                m.next = "REPLY"
            with m.Elif(s.units.vector.last_block):
                m.next = "IDLE"

    def _registers(self) -> None:
        s, m = self._script, self._script.m
        with m.State("GET"):
            with m.Switch(self._name):
                for name, value in s.registers.items():
                    with m.Case(name):
                        m.d.sync += s.argument.eq(value)
            m.next = "REPLY"
        with m.State("CHECK_VALUE"):  # The comparison takes a cycle.
            m.next = "SET"
        with m.State("SET"):
            with m.If(self._too_great):
                s.refuse(Status.BAD_ARGUMENT)
            with m.Else():
                for name, spec in s.specs.items():
                    if spec.writable:
                        with m.If(self._name == name):
                            m.d.sync += s.registers[name].eq(s.argument)
                with m.If(self._name == Register.DESATURATION):
                    m.d.sync += self._recalling.stale.eq(1)
                m.next = "REPLY"

    def _columns(self) -> None:
        s, m, formats = self._script, self._script.m, self._script.formats
        with s.vector("READ_COLUMN", source=Source.COLUMN, sink=Sink.X):
            m.next = "REPLY"
        with m.State("CHECK_COLUMN"):
            with m.If(self._bad_weight):
                s.refuse(Status.BAD_ARGUMENT)
            with m.Else():
                m.next = "WRITE_COLUMN"
        align = 1 << formats.vector_bits - formats.weight_bits
        rows = {"extent": Extent.BLOCK, "source": Source.X, "factor": align, "sink": Sink.ROW}
        column = {"extent": Extent.NAMED, "factor": -formats.vector_one, "sink": Sink.REPLACE}
        loading = s.registers[Register.LOADING]
        with s.blocks("WRITE_COLUMN", rows, column):
            with m.If(loading.any()):
                m.d.sync += loading.eq(loading | Loading.COLUMN_WRITTEN.value)
            m.next = "REPLY"
            if "projection" in s.config.rules:
                with m.If(s.rule_is("projection")):
                    m.next = "TRACE"
        if "projection" in s.config.rules:
            self._derive_rank()

    def _derive_rank(self) -> None:
        """Set RANK to the trace of the weights, rounded to nearest: a projector's rank."""
        s, m, trace = self._script, self._script.m, self._script.units.vector.dot
        fraction_bits = (s.formats.weight_one * s.formats.residual_one).bit_length() - 1
        rank = s.registers[Register.RANK]
        rounded = trace[fraction_bits:][: len(rank)] + trace[fraction_bits - 1]
        with s.vector("TRACE", source=Source.DIAGONAL, dot=Dot.SUM):
            m.d.sync += rank.eq(Mux(trace[-1], 0, rounded))
            m.next = "REPLY"
