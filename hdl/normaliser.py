"""The reciprocal square root that turns a residual into a unit vector."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.formats import Formats
from neurocomputer.hdl.logic import HANDSHAKE, register


class Normaliser(wiring.Component):
    """`golden.arithmetic.normaliser` of the energy last loaded, by adders alone.

    It finds the greatest r with r^2 m < 2^k, for the energy's leading bits m, a bit every two
    cycles: it keeps r m and the remainder, and appending a 1 to r takes 4 r m + m from the latter.
    `exceeds` says, two cycles late, that `energy` is greater than the one loaded.
    """

    def __init__(self, formats: Formats) -> None:
        self._formats = formats
        super().__init__(
            HANDSHAKE
            | {
                "energy": In(signed(formats.energy_bits)),
                "load": In(1),
                "exceeds": Out(1),
                "factor": Out(formats.vector_bits - 1),
                "shift": Out(range(formats.energy_bits // 2)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, formats = Module(), self._formats
        held = Signal(formats.energy_bits, reset_less=True)
        mantissa = held[-formats.mantissa_bits :]
        remainder = Signal(formats.vector_bits + formats.mantissa_bits, reset_less=True)
        root_times_mantissa = Signal.like(remainder)
        cost = Signal.like(remainder)
        offered = register(m, self.energy, "offered")
        m.d.sync += self.exceeds.eq(offered > held.as_signed())
        with m.If(register(m, self.load, "loading")):
            m.d.sync += held.eq(offered | 1)

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [
                    remainder.eq((1 << formats.mantissa_bits - 2) - 1),
                    root_times_mantissa.eq(0),
                ]
                with m.If(self.run):
                    m.d.sync += [self.shift.eq(formats.energy_bits // 2 - 1), self.factor.eq(0)]
                    m.next = "ALIGN"
            with m.State("ALIGN"):  # Two bits at a time, since the root moves by one.
                with m.If(held[-2:].any()):
                    m.next = "COST"
                with m.Else():
                    m.d.sync += [held.eq(held.shift_left(2)), self.shift.eq(self.shift - 1)]
            with m.State("COST"):
                m.d.sync += cost.eq(root_times_mantissa.shift_left(2) + mantissa)
                m.next = "DIGIT"
            with m.State("DIGIT"):
                widened = Cat(Const(3, 2), remainder)
                left = widened - cost
                digit, doubled = ~left[-1], root_times_mantissa.shift_left(1)
                m.d.sync += [
                    remainder.eq(Mux(digit, left, widened)),
                    root_times_mantissa.eq(Mux(digit, doubled + mantissa, doubled)),
                    self.factor.eq(Cat(digit, self.factor)),
                ]
                m.next = "COST"
                # The first digit is always 1, so it marks the end when it reaches the top.
                with m.If(self.factor[-2]):
                    m.d.comb += self.done.eq(1)
                    m.next = "IDLE"
        return m
