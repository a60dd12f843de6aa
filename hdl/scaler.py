"""The vector unit's arithmetic: value = saturate(round(source * factor / 2^shift) + addend)."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.config import Config
from neurocomputer.golden.formats import DEEP_ONE, DEEP_PULL
from neurocomputer.hdl.logic import add_with_carry, fits, register, saturate, taps, with_sign
from neurocomputer.hdl.operation import Addend, operation_layout


class Scaler(wiring.Component):
    """`value` follows `source` by `LATENCY` cycles, and the addend's inputs by `ADDEND`."""

    ADDEND, LATENCY = 2, 5

    def __init__(self, config: Config) -> None:
        self._deep, element = config.deep, signed(config.formats.vector_bits)
        super().__init__(
            {
                # Held for a whole pass.
                "operation": In(operation_layout(config.formats)),
                "masked": In(1),
                "source": In(element),
                # What the addend is chosen from.
                "u": In(element),
                "x": In(element),
                "probe": In(1),
                "known": In(1),
                "value": Out(element),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, op = Module(), self.operation
        value = Signal(self.value.shape(), name="result", reset_less=True)
        m.d.comb += self.value.eq(value)
        product = register(m, register(m, self.source, "scaled") * op.factor, "product")
        # One bit below the point survives the shift, to round with.
        halves = register(m, product.shift_left(1) >> op.shift, "halves")
        addend = self._addend(m)
        total = register(m, add_with_carry(halves[1:].as_signed(), addend, halves[0]), "total")
        m.d.sync += value.eq(saturate(total, len(value)))
        if self._deep:
            clamped, probe = taps(m, Cat(self.masked & self.known, self.probe), 2, "clamp")[-1]
            with m.If(op.addend.matches(Addend.PROBE, Addend.PULL)):
                with m.If(clamped):
                    m.d.sync += value.eq(with_sign(probe, DEEP_ONE))
                with m.Elif(~fits(total, DEEP_ONE.bit_length())):
                    m.d.sync += value.eq(with_sign(~total[-1], DEEP_ONE))
        return m

    def _addend(self, m: Module) -> Signal:
        addend = Signal(self.value.shape(), reset_less=True)
        kind = self.operation.addend
        choices = {Addend.U: self.u, Addend.X: self.x}
        if self._deep:
            for name, size in {Addend.PROBE: DEEP_ONE, Addend.PULL: DEEP_PULL}.items():
                choices[name] = Mux(self.masked, 0, with_sign(self.probe, size))
        m.d.sync += addend.eq(0)
        with m.Switch(kind):
            for name, choice in choices.items():
                with m.Case(name):
                    m.d.sync += addend.eq(choice)
        return addend
