"""The update engine: the multipliers that sweep the weights."""

from typing import Any

from amaranth.hdl import Array, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.arithmetic import half
from neurocomputer.golden.config import Config
from neurocomputer.hdl.fan_out import fan_out, is_wide, select
from neurocomputer.hdl.logic import register, saturate, taps
from neurocomputer.hdl.operation import Sink


def relays_rows(config: Config) -> bool:
    """Whether a sweep picks the next block's rows out of its columns, for a second register each.

    That saves loading them for an update by u u^T. Only a wide core has blocks long enough to gain.
    """
    return is_wide(config) and config.blocks > 1 and config.neurons % config.multipliers == 0


class UpdateEngine(wiring.Component):
    """Each multiplier serves one row of a block, and takes one column a cycle:

        total = (C + dither, or the sum so far) - (row, or C) * scalar

    `sink` picks the form. The new weights appear on `rewritten`, `LATENCY` cycles after `value`.
    A row costs one multiplier and one adder of `product_bits`.
    """

    LATENCY = 5
    #: Cycles from `weights` to the register that `shown_slot` selects from.
    SHOWING = 2

    def __init__(self, config: Config) -> None:
        self._config, formats = config, config.formats
        slots = range(config.multipliers)
        super().__init__(
            {
                # Held for a whole pass, from the cycle of `begin`.
                "sink": In(Sink),
                "keep_sums": In(1),
                "factor": In(signed(formats.vector_bits)),
                "odd": In(1),
                "begin": In(1),
                # One element, and a cycle later its weights.
                "valid": In(1),
                "slot": In(slots),
                "bank": In(range(config.banks)),
                "value": In(signed(formats.vector_bits)),
                "random": In(8),
                # With `relays_rows`: the last such elements of a pass are the next pass's rows.
                "relayed": In(1),
                "weights": In(config.lanes * config.weight_bits),
                "rewritten": Out(config.multipliers * config.weight_bits),
                # One row's sum, with `keep_sums`, or else its weight. `select` gives the timing.
                "shown_slot": In(slots),
                "product": Out(signed(formats.product_bits - formats.vector_bits + 1)),
                "weight": Out(signed(config.weight_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config, formats = Module(), self._config, self._config.formats
        controls = self._controls(m, platform)
        relayed = self._relay(m, platform) if relays_rows(config) else [None] * len(controls)
        rows = [self._row(m, slot, each, relayed[slot]) for slot, each in enumerate(controls)]
        sums, rewritten = zip(*rows, strict=True)
        shown = ~select(m, platform, config, sums, self.shown_slot, Value.cast(1), "shown")
        m.d.comb += [
            self.rewritten.eq(Cat(rewritten)),
            self.product.eq(shown),
            self.weight.eq(shown[formats.vector_bits - config.weight_bits :]),
        ]
        return m

    def _controls(self, m: Module, platform: Any) -> list[Any]:
        config, sink = self._config, self.sink
        loading = register(m, sink == Sink.ROW, "loading")
        adding = register(m, sink == Sink.ADD, "adding")
        multiplying = register(m, sink == Sink.MULTIPLY, "next_multiplying")
        by_factor = register(
            m, sink.matches(Sink.FADE, Sink.FADE_DIAGONAL, Sink.REPLACE), "by_factor"
        )
        signed_value = Mux(adding, -self.value, self.value)[: len(self.value)].as_signed()
        valid = taps(m, self.valid, 2, "valid")
        keeping = register(m, self.keep_sums, "keeping")
        return fan_out(
            m,
            platform,
            config,
            config.multipliers,
            multiplying=multiplying,
            replacing=sink == Sink.REPLACE,
            of_weights=sink.matches(Sink.MULTIPLY, Sink.FADE, Sink.FADE_DIAGONAL),
            diagonal_only=sink == Sink.FADE_DIAGONAL,
            restart=self.begin & (sink == Sink.MULTIPLY),
            bank=self.bank,
            slot=self.slot,
            **({} if relays_rows(config) else {"load": valid[1] & loading}),
            scalar=register(m, Mux(by_factor, self.factor, signed_value), "next_scalar"),
            dither=register(m, (self.random + (self.odd & ~loading))[:8], "next_dither"),
            accumulate=Mux(multiplying, valid[2], ~keeping),
        )

    def _relay(self, m: Module, platform: Any) -> list[tuple[Value, Value]]:
        """Each row's factor and dither, from a shift register that the last pass has filled."""
        config, rows = self._config, []
        controls = fan_out(
            m,
            platform,
            config,
            config.multipliers,
            shifting=register(m, self.valid & self.relayed, "next_shifting"),
            taking=self.begin,
        )
        passed = taps(m, Cat(self.random, self.value), 2, "passed")[-1]
        for slot, control in reversed(list(enumerate(controls))):
            with m.If(control.shifting):
                passed = register(m, passed, f"next_row{slot}")
            with m.If(control.taking):
                row = register(m, passed, f"row{slot}")
            rows.append((row[8:].as_signed(), row[:8]))
        return rows[::-1]

    def _row(
        self, m: Module, slot: int, control: Any, relayed: tuple[Value, Value] | None
    ) -> tuple[Value, Value]:
        """One multiplier. Returns the top of its sum, inverted, and its new weight."""
        config, formats = self._config, self._config.formats
        is_here = control.slot == slot
        if relayed:
            row, row_dither = relayed
        else:
            was_here = register(m, is_here, f"was_here{slot}")
            with m.If(control.load & was_here):
                row = register(m, control.scalar, f"row{slot}")
                row_dither = register(m, control.dither, f"row_dither{slot}")

        lanes = range(slot, config.lanes, config.multipliers)
        banks = Array(self.weights.word_select(lane, config.weight_bits) for lane in lanes)
        weight = Signal(signed(config.weight_bits), name=f"weight{slot}")
        m.d.comb += weight.eq(banks[control.bank])
        aligned = weight.shift_left(formats.vector_bits - config.weight_bits)
        chosen = Mux(control.of_weights, Mux(control.diagonal_only & ~is_here, 0, aligned), row)
        multiplicand = register(m, chosen, f"multiplicand{slot}")
        product = register(m, multiplicand * control.scalar, f"product{slot}")
        kept = register(m, Mux(control.replacing, 0, weight), f"kept{slot}")
        dithered = Cat(1, (row_dither + control.dither)[:8], kept).as_signed()
        base = dithered.shift_left(formats.update_shift - 9)

        # Held inverted, since ~a + b = ~(a - b), and an adder is smaller than a subtractor.
        # It starts as it restarts, or an ECP5 would spend a gate on each bit that differs.
        start, used = ~half(formats.vector_bits - 1), 2 * formats.vector_bits
        inverse = Signal(
            signed(formats.product_bits), init=start, name=f"inverse{slot}", reset_less=True
        )
        total = inverse + product
        with m.If(control.restart):
            m.d.sync += inverse.eq(start)
        with m.Elif(control.accumulate):
            # An update never looks at the top bits, and constants there need no multiplexer.
            topless = Cat(base, base[-1])
            m.d.sync += inverse.eq(Mux(control.multiplying, total, -1 ^ topless))
        updated = ~register(m, total[formats.update_shift : used], f"updated{slot}")
        rewritten = saturate(updated.as_signed(), config.weight_bits)
        return inverse[formats.vector_bits - 1 :], register(m, rewritten, f"rewritten{slot}")
