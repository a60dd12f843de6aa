"""The UNLEARN command. `golden.integer.IntegerModel.run_unlearning` gives the formulas."""

from amaranth.hdl import Cat, Mux, Signal

from neurocomputer.golden.commands import Register
from neurocomputer.golden.formats import UNLEARNING_STEPS_PER_PATTERN
from neurocomputer.hdl.logic import at_least, register, times
from neurocomputer.hdl.operation import Dot, Sink, Source, Target
from neurocomputer.hdl.script import Script


class Unlearning:
    """The states from UNLEARN, entered with the most steps in `argument`, to REPLY."""

    def __init__(self, script: Script) -> None:
        self._script = s = script
        m, registers = s.m, s.registers
        self._count = registers[Register.COUNT][:16]
        self._steps = registers[Register.STEPS]
        self._noise = Cat(registers[Register.NOISE_LOW], registers[Register.NOISE_HIGH])
        self._taken = Signal.like(self._steps, name="taken")
        #: The least denominator, M in weight units, and min(M, N)^2.
        self._floor = Signal(max(s.formats.floor_bits, 32) + 1, name="floor")
        self._square = Signal(range(s.config.neurons**2 + 1), name="square")
        self._floor_outgrown = self._floor[s.formats.floor_bits :].any()
        spent = self._steps >= times(self._count, UNLEARNING_STEPS_PER_PATTERN)
        self._finished = register(
            m, spent | (self._taken == s.argument) | self._floor_outgrown, "finished"
        )
        self._noisy = register(m, self._noise.shift_left(2) >= s.units.vector.dot, "noisy")

    def build(self) -> None:
        s, m, vector = self._script, self._script.m, self._script.units.vector
        floor, noise, exponent = self._floor, self._noise, s.registers[Register.EXPONENT]
        self._prepare()
        with m.State("UNLEARN_NEXT"):  # `finished` is a cycle late.
            m.next = "UNLEARN_TEST"
        with m.State("UNLEARN_TEST"):
            m.next = "MEASURE"
            with m.If(self._finished):
                m.next = "UNLEARNT"
        with s.vector("MEASURE", source=Source.DIAGONAL, dot=Dot.ENERGY):
            with m.If(self._noisy):
                m.next = "UNLEARNT"
            with m.Elif(vector.peaked):
                m.next = "RANDOM_STATE"
            with m.Else():
                m.next = "DOUBLE"
        with s.update("DOUBLE", {}, factor=-s.formats.vector_one, sink=Sink.FADE):
            m.d.sync += [exponent.eq(exponent + 1), floor.eq(floor << 1), noise.eq(noise << 2)]
            m.next = "UNLEARN_NEXT"
        with s.vector("RANDOM_STATE", target=Target.RANDOM):
            m.d.comb += s.units.normaliser.load.eq(1)
            m.d.comb += s.units.normaliser.energy.eq(floor.shift_right(s.formats.floor_shift))
            m.next = "RANDOM_FIELDS"
        with s.running("RANDOM_FIELDS", s.units.flow):
            m.next = "NARROW_FIELDS"
        with s.vector("NARROW_FIELDS", source=Source.FIELD, sink=Sink.U, dot=Dot.OVERLAP):
            m.next = "UNLEARN_SCALE"
        with s.normalise("UNLEARN_SCALE", at_least=vector.dot.shift_right(2)):  # 2 max(M, s.h)
            m.next = "SUBTRACT_UNIT"
        with s.update_by_unit("SUBTRACT_UNIT", Sink.SUBTRACT):
            m.d.sync += [self._steps.eq(self._steps + 1), self._taken.eq(self._taken + 1)]
            m.d.sync += noise.eq(noise + self._square)
            m.next = "UNLEARN_NEXT"
        with m.State("UNLEARNT"):
            m.d.sync += s.argument.eq(self._taken)
            m.next = "REPLY"

    def _prepare(self) -> None:
        """Work out the square and the floor by counting, which is cheap beside a single step."""
        s, m, floor, counter = self._script, self._script.m, self._floor, self._taken
        strength = s.registers[Register.STRENGTH]
        neurons = s.config.neurons
        most_rank = Signal(range(neurons + 1))
        with m.State("UNLEARN"):
            m.d.sync += [counter.eq(0), self._square.eq(0)]
            m.d.sync += most_rank.eq(Mux(at_least(self._count, neurons), neurons, self._count))
            m.d.sync += floor.eq(
                Mux(strength.any(), strength, times(self._count, s.config.neurons))
            )
            m.next = "SQUARE_COUNT"
        with m.State("SQUARE_COUNT"):
            with m.If(counter[: len(most_rank)] == most_rank):
                m.d.sync += counter.eq(0)
                m.next = "SCALE_FLOOR"
            with m.Else():
                m.d.sync += [counter.eq(counter + 1), self._square.eq(self._square + most_rank)]
        with m.State("SCALE_FLOOR"):
            exponent = s.registers[Register.EXPONENT]
            with m.If((counter[: len(exponent)] == exponent) | self._floor_outgrown):
                m.d.sync += counter.eq(0)
                m.next = "UNLEARN_NEXT"
            with m.Else():
                m.d.sync += [counter.eq(counter + 1), floor.eq(floor << 1)]
