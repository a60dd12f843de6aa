"""The STORE command: each storage rule as a short sequence. `golden.integer` gives the formulas."""

from amaranth.hdl import Const, Signal

from neurocomputer.golden.commands import Register, Status, StoreMode, StoreOutcome
from neurocomputer.golden.formats import REPROJECTIONS
from neurocomputer.hdl.catalogue import Request
from neurocomputer.hdl.logic import at_least, register
from neurocomputer.hdl.operation import Addend, Dot, Extent, Sink, Source
from neurocomputer.hdl.script import Script


class Learning:
    """The states from STORE, entered with the pattern in the flips plane, to REPLY."""

    def __init__(self, script: Script) -> None:
        self._script = s = script
        m, formats, dot = s.m, s.formats, s.units.vector.dot
        #: A chained store is skipped after this.
        self.refused = Signal()
        self._mode = s.number[:2]
        self._catalogue = s.units.catalogue
        self._repeat = self._catalogue.found if self._catalogue else Const(0)

        # Wide comparisons are registered, to keep them out of the state machine's path.
        novel = Signal()
        count_full = Signal()
        for rule in s.config.rules:
            with m.If(s.rule_is(rule)):
                m.d.sync += novel.eq(at_least(dot, formats.known_energy(rule)))
                limit = s.config.pattern_limit(rule)
                m.d.sync += count_full.eq(at_least(s.registers[Register.COUNT], limit))
        self._novel, self._count_full = novel, count_full
        self._clean = register(m, at_least(dot, formats.clean_energy), "clean")
        self._settled = register(m, at_least(dot, formats.settled_energy), "settled")
        self._overlapping = register(m, at_least(dot, formats.novel_overlap), "overlapping")
        rank, capacity = s.registers[Register.RANK], s.registers[Register.CAPACITY]
        self._rank_full = register(m, rank >= capacity, "rank_full")

    def build(self) -> None:
        s, m = self._script, self._script.m
        routines = {
            "projection": self._projection,
            "hebb": self._hebb,
            "widrow-hoff": self._widrow_hoff,
            "stream": self._stream,
        }
        with s.running("STORE", s.units.flow):  # The fields become C v.
            m.next = "SEEN_BEFORE"
        with s.catalogue("SEEN_BEFORE", Request.LOOK_UP):
            m.next = "ADMIT"
        self._admit()
        with s.vector("RESIDUAL", source=Source.RESIDUAL, sink=Sink.U, dot=Dot.ENERGY):
            m.d.comb += s.units.normaliser.load.eq(1)
            m.next = "DEPENDENT"
            for rule in s.config.rules:
                if rule != "hebb":
                    with m.If(self._novel & s.rule_is(rule)):
                        m.next = rule.upper()
        for rule in s.config.rules:
            routines[rule]()
        if {"projection", "stream"} & set(s.config.rules):
            with s.update_by_unit("ADD_UNIT", Sink.ADD):
                m.next = "LIST"
        with m.State("DEPENDENT"):
            m.d.sync += s.outcome.eq(StoreOutcome.DEPENDENT)
            m.next = "LIST"
        self._list()

    def _admit(self) -> None:
        s, m, catalogue = self._script, self._script.m, self._catalogue
        is_bounded = (self._mode != StoreMode.REHEARSE) & ~s.rule_is("stream")
        no_entry = (catalogue.entries == s.config.catalogue) & ~self._repeat if catalogue else 0
        with m.State("ADMIT"):  # Refuse before anything changes.
            m.d.sync += self.refused.eq(1)
            with m.If(s.flag & self.refused):
                s.refuse(Status.SKIPPED)
            with m.Elif(is_bounded & self._count_full):
                s.refuse(Status.COUNT_FULL)
            with m.Elif(is_bounded & no_entry):
                s.refuse(Status.CATALOGUE_FULL)
            with m.Elif(self._mode == StoreMode.LIST):
                m.next = "LIST"
            if "hebb" in s.config.rules:
                with m.Elif(s.rule_is("hebb")):
                    m.next = "HEBB"
            with m.Else():
                m.next = "RESIDUAL"

    def _list(self) -> None:
        s, m = self._script, self._script.m
        count = s.registers[Register.COUNT]
        relearnt = s.rule_is("stream") & (s.outcome == StoreOutcome.STORED)
        with m.State("LIST"):
            m.d.sync += self.refused.eq(0)
            with m.If(self._mode == StoreMode.REHEARSE):
                m.next = "REPLY"
            with m.Elif(~self._repeat | relearnt):
                m.next = "ADD_ENTRY"
            with m.Else():
                m.next = "COUNT"
        with s.catalogue("ADD_ENTRY", Request.ADD):
            m.next = "COUNT"
        with m.State("COUNT"):
            m.d.sync += count.eq(count + 1)
            m.next = "REPLY"

    def _projection(self) -> None:
        s, m = self._script, self._script.m
        passes = Signal(range(REPROJECTIONS + 1))
        rank = s.registers[Register.RANK]
        with s.normalise("PROJECTION"):
            m.d.sync += passes.eq(0)
            m.next = "REPROJECT"
            with m.If(self._clean):
                m.next = "RAISE_RANK"
        with s.vector("REPROJECT", **s.unit, sink=Sink.X):  # A small residual is partly rounding.
            m.d.sync += passes.eq(passes + 1)
            m.next = "REMOVE_SPAN"
        with s.product("REMOVE_SPAN", addend=Addend.X, sink=Sink.U, dot=Dot.ENERGY):  # e = u - C u
            m.d.comb += s.units.normaliser.load.eq(1)
            m.next = "RENORMALISE"
        with s.normalise("RENORMALISE"):
            m.next = "REPROJECT"
            with m.If(self._settled | (passes == REPROJECTIONS)):
                m.next = "TRUE_LENGTH"
        with s.vector("TRUE_LENGTH", **s.unit, dot=Dot.OVERLAP):  # |e| = v.u
            m.next = "DEPENDENT"
            with m.If(self._overlapping):
                m.next = "RAISE_RANK"
        with m.State("RAISE_RANK"):
            with m.If(self._rank_full):
                s.refuse(Status.RANK_FULL)
            with m.Else():
                m.d.sync += rank.eq(rank + 1)
                m.next = "ADD_UNIT"

    def _hebb(self) -> None:
        s = self._script
        of_row, of_column = s.formats.hebb_factors
        with s.update(
            "HEBB", {"factor": of_row}, factor=of_column, sink=Sink.ADD
        ):  # C += v v^T / N
            s.m.next = "LIST"

    def _widrow_hoff(self) -> None:
        s = self._script
        rate = s.formats.widrow_hoff_rate
        with s.update("WIDROW-HOFF", {"source": Source.U}, factor=rate, sink=Sink.ADD):  # e v^T / N
            s.m.next = "LIST"

    def _stream(self) -> None:
        s, m = self._script, self._script.m
        fading = s.registers[Register.FADING]
        with s.vector("STREAM", source=Source.U, dot=Dot.OVERLAP):
            m.next = "STREAM_SCALE"
        with s.normalise("STREAM_SCALE", at_least=s.units.vector.dot):  # max(e.e, v.e)
            m.next = "FADE"
        with s.update("FADE", {}, factor=fading, sink=Sink.FADE):
            m.next = "FADE_DIAGONAL"
        twice = fading.shift_left(1)
        with s.update(
            "FADE_DIAGONAL", {}, factor=twice, sink=Sink.FADE_DIAGONAL, extent=Extent.BLOCK
        ):
            m.next = "ADD_UNIT"
