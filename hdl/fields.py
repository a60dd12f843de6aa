"""The lanes of the flow engine: each holds the fields of its neurons, and decides their flips."""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Module, Mux, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.formats import SPAN_BITS
from neurocomputer.hdl.fan_out import fan_out, select
from neurocomputer.hdl.logic import add_with_carry, register, taps
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.sizes import Sizes

#: Deeper field memories go to block RAM, where one wide word wastes less than many narrow ones.
_SHALLOW = 16


def decision_latency(config: Sizes) -> int:
    """Cycles from `decide` to `flips`. A sum of fields from RAM needs a register after it."""
    return 2 if config.groups == 1 else 3


def lanes_per_ram(config: Sizes) -> int:
    return 1 if config.groups <= _SHALLOW else config.lanes


class _Lane(NamedTuple):
    new_field: Value
    flips: Value
    in_span: Value


class FieldLanes(wiring.Component):
    """The exact fields F = C y, and the self terms S = round((D - 1) C_ii).

    - `add`, with `group` and `weights`: F += W or, with `subtract`, F -= W; `double` makes that
      2 W. These two come a cycle before `add`.
    - `decide`, with `decided_group`, and `state` a cycle later: `flips` = (y F + S < 0) and
      `in_span` = (F is y, within 1/8), after `decision_latency`. With `clear`, F = 0 as well.
      It may come as early as the last `add`.
    - `select`, held, with `group` and `place`: `field`, after `select_latency` and one more cycle.

    A place is a position in `order`, which lists the lanes so that neighbours lie close together
    on the chip. A lane costs one adder of `field_bits`, for both sums, and no multiplier.
    """

    def __init__(self, config: Sizes, order: Sequence[int] | None = None) -> None:
        self._config = config
        lanes, groups = config.lanes, range(config.groups)
        self._order = order or range(lanes)
        super().__init__(
            {
                "group": In(groups),
                "weights": In(lanes * config.weight_bits),
                "add": In(1),
                "subtract": In(1),
                "double": In(1),
                "decide": In(1),
                "decided_group": In(groups),
                "clear": In(1),
                "state": In(lanes),
                "flips": Out(lanes),
                "in_span": Out(lanes),
                "select": In(1),
                "place": In(range(lanes)),
                "field": Out(signed(config.field_bits)),
                "self_write": In(1),
                "self_group": In(groups),
                "self_place": In(range(lanes)),
                "self_term": In(signed(config.self_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config, bits = Module(), self._config, self._config.field_bits
        clear = register(m, self.decide & self.clear, "next_clearing")
        controls = fan_out(
            m,
            platform,
            config,
            config.lanes,
            subtracting=self.subtract,
            doubling=self.double,
            deciding=self.decide,
            carry=register(m, self.subtract & ~self.decide, "next_carry"),
            writing=self.add | clear,
            clearing=clear,
        )
        group = self.group | register(m, self.decided_group, "deciding_group")
        written_group = register(m, group, "written_group")
        self_terms = self._self_terms(m, platform)

        # One group's state stands still until its flips are known.
        state = self.state if config.groups == 1 else register(m, self.state, "decided_state")
        fields, lanes = [], {}
        for places in batched(range(config.lanes), lanes_per_ram(config), strict=True):
            m.submodules[f"fields{places[0]}"] = ram = Ram(bits * len(places), config.groups)
            control = controls[places[0]]
            for number, place in enumerate(places):
                fields.append(ram.read_data.word_select(number, bits).as_signed())
                lane = self._order[place]
                inputs = controls[place], fields[-1], self_terms[place], state
                lanes[lane] = self._lane(m, lane, *inputs)
            sums = Cat(lanes[self._order[place]].new_field for place in places)
            m.d.comb += [
                ram.read_address.eq(group),
                ram.write.eq(control.writing),
                ram.write_address.eq(written_group),
                ram.write_data.eq(Mux(control.clearing, 0, sums)),
            ]
        selected = select(m, platform, config, fields, self.place, self.select, "selected")
        m.d.comb += self.field.eq(selected)

        _, flips, in_span = zip(*(lanes[lane] for lane in range(config.lanes)), strict=True)
        decisions = Cat(*flips, *in_span)
        if config.groups > 1:
            with m.If(taps(m, self.decide, 2, "decide")[-1]):
                decisions = register(m, decisions, "decisions")
        m.d.comb += Cat(self.flips, self.in_span).eq(decisions)
        return m

    def _self_terms(self, m: Module, platform: Any) -> list[Value]:
        """For each place, its self term, a cycle after `decided_group`."""
        config, terms = self._config, []
        writes = fan_out(
            m,
            platform,
            config,
            config.lanes,
            self_writing=self.self_write,
            written_place=self.self_place,
            written_term=self.self_term,
        )
        group = register(m, self.self_group, "written_self_group")
        for place, write in enumerate(writes):
            m.submodules[f"self{place}"] = ram = Ram(config.self_bits, config.groups)
            m.d.comb += [
                ram.read_address.eq(self.decided_group),
                ram.write.eq(write.self_writing & (write.written_place == place)),
                ram.write_address.eq(group),
                ram.write_data.eq(write.written_term),
            ]
            terms.append(ram.read_data.as_signed())
        return terms

    def _lane(
        self, m: Module, lane: int, control: Any, field: Value, self_term: Value, state: Value
    ) -> _Lane:
        """One adder. `state` is that of the group whose fields it has in this cycle."""
        config, negative = self._config, ~self.state[lane]
        weight = self.weights.word_select(lane, config.weight_bits).as_signed()
        multiple = Mux(control.doubling, weight.shift_left(1), weight)
        step = Mux(control.subtracting, ~multiple, multiple)
        # For y = -1, y F + S < 0 is F - S > 0, which is F + ~S >= 0.
        threshold = Mux(negative, ~self_term, self_term)
        addend = register(m, Mux(control.deciding, threshold, step), f"addend{lane}")
        total = add_with_carry(field, addend, control.carry)

        # F is 7 or 8 eighths, or -9 or -8: the same low bits under either sign.
        one, eighths = 1 << SPAN_BITS, field[config.weight_bits - 1 - SPAN_BITS :]
        low, high = eighths[: SPAN_BITS + 1], eighths[SPAN_BITS + 1 :]
        negative = ~state[lane]
        in_span = Mux(negative, high.all(), ~high.any()) & ((low == one) | (low == one - 1))
        return _Lane(total[: config.field_bits], total[-1] ^ negative, in_span)
