"""The distance counter: a pipelined population count over the groups of a bit vector."""

import functools
import operator
from collections.abc import Sequence
from itertools import batched
from typing import Any

from amaranth.hdl import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.hdl.logic import register, taps
from neurocomputer.hdl.sizes import Sizes

#: The terms of one sum, in each stage of the adder tree.
_FAN_IN = 4


class DistanceCounter(wiring.Component):
    """Counts the set bits of `differences` over one pass of the flow engine.

    With a single group it counts in every cycle and ignores `valid`, so that no enable has to
    reach lanes all over the chip.

    Ports:
        valid: `differences` and `first` hold one group of a pass.
        first: This is group 0, which restarts the count.
        differences: One bit for each lane: its neuron differs from the probe.
        distance: The count, until the next pass.

    Latency: ceil(log4(lanes)) + 1 cycles from the last group, and so at most 8. The catalogue takes
    longer than that to find a state.
    """

    def __init__(self, config: Sizes) -> None:
        self._config = config
        super().__init__(
            {
                "valid": In(1),
                "first": In(1),
                "differences": In(config.lanes),
                "distance": Out(range(config.neurons + 1)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, accumulates = Module(), self._config.groups > 1
        valid: Value = Const(1)
        counts: list[Value] = list(self.differences)
        if accumulates:
            counts = list(register(m, self.differences, "registered"))
            valid = register(m, self.valid, "valid1", reset=True)
        stage = 1
        while len(counts) > _FAN_IN:
            sums = [_add_terms(terms) for terms in batched(counts, _FAN_IN, strict=False)]
            counts = [
                Signal(range(_FAN_IN**stage + 1), name=f"count{stage}_{index}", reset_less=True)
                for index in range(len(sums))
            ]
            # The enable also saves simulation time.
            with m.If(valid):
                m.d.sync += [count.eq(total) for count, total in zip(counts, sums, strict=True)]
            stage += 1
            if accumulates:
                valid = register(m, valid, f"valid{stage}", reset=True)
        if accumulates:
            counts.append(Mux(taps(m, self.first, stage, "first")[-1], 0, self.distance))
        with m.If(valid):
            m.d.sync += self.distance.eq(_add_terms(counts))
        return m


def _add_terms(terms: Sequence[Value]) -> Value:
    return functools.reduce(operator.add, terms)
