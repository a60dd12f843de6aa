"""The flip queue: from a mask of flipped neurons to their numbers, one a cycle."""

from itertools import batched
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.hdl.logic import element, union

_SEGMENT = 16


def _lowest(bits: Value) -> Value:
    """Only the lowest set bit, by a carry chain: synthesis would make a slower one of gates."""
    return (bits & ~(bits - 1))[: len(bits)]


def _position(one_hot: Value) -> Value:
    places = range(len(one_hot))
    return Cat(
        (one_hot & sum(1 << place for place in places if place >> digit & 1)).any()
        for digit in range(places[-1].bit_length())
    )


class FlipQueue(wiring.Component):
    """Gives each set bit of each mask exactly once, lowest first, with the neuron's new state.

    A mask is cut into segments. Each finds its own lowest bit while the lowest busy segment is
    chosen, so the loop that sets the clock is 16 bits wide even for 256 lanes. A mask's first flip
    comes out two cycles after the mask goes in. With one group, a mask must wait until it is idle.
    """

    def __init__(self, *, lanes: int, groups: int) -> None:
        self._lanes, self._groups = lanes, groups
        mask = data.StructLayout({"flips": lanes, "state": lanes, "group": range(groups)})
        flip = data.StructLayout({"neuron": range(lanes * groups), "state": 1})
        super().__init__(
            {
                "masks": In(stream.Signature(mask)),
                "flips": Out(stream.Signature(flip)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, offered = Module(), self.masks.payload
        parts = [
            slice(lanes[0], lanes[-1] + 1)
            for lanes in batched(range(self._lanes), _SEGMENT, strict=False)
        ]
        occupied = Signal(len(parts))
        chosen = Signal(len(parts))
        group = Signal.like(offered.group, reset_less=True)
        chosen_group = Signal.like(group)
        load = Signal()
        pick = Signal()
        first = Signal.like(occupied)
        m.d.comb += [
            self.masks.ready.eq(~occupied.any() | (self._groups == 1)),
            load.eq(self.masks.valid & self.masks.ready),
            pick.eq(~self.flips.valid | self.flips.ready),
            first.eq(_lowest(occupied)),
            self.busy.eq(occupied.any() | self.flips.valid),
        ]
        with m.If(load):
            m.d.sync += group.eq(offered.group)
        with m.If(pick):
            m.d.sync += [
                chosen.eq(first),
                chosen_group.eq(group),
                self.flips.valid.eq(occupied.any()),
            ]

        candidates = []
        for number, part in enumerate(parts):
            flips = Signal(part.stop - part.start, name=f"flips{number}", reset_less=True)
            state = Signal.like(flips, name=f"state{number}")
            # The state's bit, then the lane within the segment.
            candidate = Signal(_SEGMENT.bit_length(), name=f"candidate{number}", reset_less=True)
            with m.If(load):
                m.d.sync += [flips.eq(offered.flips[part]), state.eq(offered.state[part])]
                m.d.sync += occupied[number].eq(offered.flips[part].any())
            with m.Elif(pick & first[number]):
                rest = (flips & (flips - 1))[: len(flips)]
                m.d.sync += [flips.eq(rest), occupied[number].eq(rest.any())]
            with m.If(pick & first[number]), m.Switch(flips):
                for lane, bit in enumerate(state):
                    with m.Case("1".rjust(len(flips) - lane, "-").ljust(len(flips), "-")):
                        m.d.sync += candidate.eq(Cat(bit, Const(lane, len(candidate) - 1)))
            candidates.append(Mux(chosen[number], candidate, 0))

        winner = union(candidates)
        lane = Cat(winner[1:], _position(chosen))
        m.d.comb += [
            self.flips.payload.state.eq(winner[0]),
            self.flips.payload.neuron.eq(element(chosen_group, self._lanes, lane)),
        ]
        return m
