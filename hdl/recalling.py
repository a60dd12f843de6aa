"""The RECALL command: a flow, a check, and rounds of deep recall. `golden.recall` specifies it."""

from amaranth.hdl import Const, Mux, Signal, Value

from neurocomputer.golden.commands import DEEP_RULES, STATUS, Method, Register
from neurocomputer.golden.formats import (
    DEEP_GAIN,
    DEEP_GAIN_SHIFT,
    DESATURATION_ONE,
    POLISH_ITERATIONS,
)
from neurocomputer.hdl.catalogue import Request
from neurocomputer.hdl.logic import register
from neurocomputer.hdl.operation import Addend, Sink, Source, Target
from neurocomputer.hdl.script import Script


class Recalling:
    """The states from RECALL, entered with the probe in the flips plane, to REPLY."""

    def __init__(self, script: Script) -> None:
        self._script = s = script
        m, flow, catalogue = s.m, s.units.flow, s.units.catalogue
        #: The weights or D changed since the self terms were made.
        self.stale = Signal(init=1)
        self.iterations = Signal(STATUS["iterations"].width)
        self.rounds = Signal(STATUS["rounds"].width)
        self.flips = Signal(32)
        # A mask clamps the known bits, and only those count.
        self.distance = Mux(s.flag, 0, s.units.counter.distance)
        self.matched = self.inverted = Const(0)
        if catalogue:
            in_radius = register(m, self.distance <= s.registers[Register.RADIUS], "in_radius")
            self.matched = catalogue.found & in_radius
            self.inverted = catalogue.found_negation & ~catalogue.found & in_radius
        self._accepted = catalogue.found | catalogue.found_negation if catalogue else flow.in_span
        self.deep_applies: Value = s.rule_is(*DEEP_RULES) & s.config.deep

        method, began = s.number[:2], self.rounds != 0
        #: Completion and "deep" have no use for a flow from the probe itself.
        self._starts_deep = (s.flag | (method == Method.DEEP)) & s.config.deep
        last_round = (method == Method.FLOW) | ~self.deep_applies
        if s.config.deep:
            last_round |= began & (self.rounds >= s.registers[Register.DEEP_ROUNDS])
        self._last_round = register(m, last_round, "last_round")
        full_limit = s.registers[Register.ITERATION_LIMIT]
        m.d.sync += [
            flow.limit.eq(Mux(began & ~self._last_round, POLISH_ITERATIONS, full_limit)),
            flow.count_seek.eq(began),
            self.flips.eq(self.flips + flow.flipped),
            self.iterations.eq(self.iterations + flow.iterated),
        ]
        m.d.comb += [flow.clamp.eq(s.flag & s.config.deep), s.units.vector.masked.eq(s.flag)]

    def reset_counts(self) -> None:
        self._script.m.d.sync += [self.flips.eq(0), self.iterations.eq(0), self.rounds.eq(0)]

    def begin(self) -> None:
        m = self._script.m
        m.next = "SETTLE"
        with m.If(self.stale):
            m.next = "DESATURATE"
        if self._script.config.deep:
            with m.Elif(self._starts_deep):
                m.next = "LOAD_PROBE"

    def build(self) -> None:
        s, m, flow = self._script, self._script.m, self._script.units.flow
        removed = s.registers[Register.DESATURATION] - DESATURATION_ONE
        shift = DESATURATION_ONE.bit_length() - 1
        with s.vector(
            "DESATURATE", source=Source.DIAGONAL, factor=removed, shift=shift, sink=Sink.SELF_TERM
        ):
            m.d.sync += self.stale.eq(0)
            m.next = "RECALL"
        with m.State("RECALL"):
            self.begin()
        with s.running("SETTLE", flow, flow.settle.eq(1)):
            m.next = "CHECK"
        with s.catalogue("CHECK", Request.LOOK_UP):
            m.d.sync += s.outcome.eq(flow.outcome)
            m.next = "REPLY"
            if s.config.deep:
                with m.If(~self._accepted & ~self._last_round):
                    m.next = "REJECTED"
        if s.config.deep:
            self._deep()

    def _deep(self) -> None:
        """U holds t and then u; X holds x and then w."""
        s, m, flow = self._script, self._script.m, self._script.units.flow
        varied = Signal()
        with s.running("LOAD_PROBE", flow):  # Flips are counted from here.
            m.next = "START_W"
        with m.State("REJECTED"):
            with m.If(self.rounds == 0):
                m.next = "START_W"
            with m.Elif(flow.in_span & ~varied):
                m.next = "VARY"
            with m.Else():
                m.next = "NEXT_U"
        with s.vector("START_W", factor=0, addend=Addend.PROBE, sink=Sink.X):
            m.next = "START_U"
        with s.vector("START_U", factor=0, sink=Sink.U):
            m.next = "ROUND"
        with s.product("ROUND", factor=-1, addend=Addend.U, sink=Sink.U):  # t = u + C w
            m.d.sync += [self.rounds.eq(self.rounds + 1), varied.eq(0)]
            m.next = "CLIP"
        gain = {"source": Source.U, "factor": DEEP_GAIN, "shift": DEEP_GAIN_SHIFT}
        with s.vector("CLIP", **gain, addend=Addend.PULL, sink=Sink.X, target=Target.SIGN):
            m.next = "SETTLE"
        with s.vector("VARY", source=Source.DIAGONAL, target=Target.VARIED):  # Stuck in the span.
            m.d.sync += varied.eq(1)
            m.next = "SETTLE"
        with s.vector("NEXT_U", source=Source.X, factor=-1, addend=Addend.U, sink=Sink.U):  # t - x
            m.next = "NEXT_W"
        with s.vector("NEXT_W", source=Source.U, factor=-1, addend=Addend.X, sink=Sink.X):  # x - u
            m.next = "ROUND"
