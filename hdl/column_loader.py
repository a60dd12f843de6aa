"""Takes a column of quantised weights from a packet, and writes it once the packet proves sound."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.commands import WORD_BITS
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.logic import HANDSHAKE, element, fits, register, step
from neurocomputer.hdl.ram import Ram


class ColumnLoader(wiring.Component):
    """Drives the write ports of `weights` and of the self terms in `fields`.

    After `rewind`, each `take` puts a `word` in scratch space. `out_of_range` follows by two
    cycles. A run copies the scratch, or with `erase` zeros, to `column`, in N cycles.
    """

    def __init__(self, config: RecallOnlyConfig, weights: Ram, fields: FieldLanes) -> None:
        self._config, self._weights, self._fields = config, weights, fields
        super().__init__(
            HANDSHAKE
            | {
                "column": In(range(config.neurons)),
                "erase": In(1),
                "rewind": In(1),
                "word": In(WORD_BITS),
                "take": In(1),
                "out_of_range": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        neuron = Signal(range(config.neurons))
        m.submodules.scratch = scratch = Ram(config.self_bits, config.neurons)
        m.d.comb += [
            scratch.write.eq(self.take),
            scratch.write_address.eq(neuron),
            scratch.write_data.eq(self.word),
            scratch.read_address.eq(neuron),
        ]
        with m.If(self.take | self.run):
            m.d.comb += self.done.eq(step(m, neuron, config.neurons))
        is_self = register(m, neuron == self.column, "is_self")
        self._check(m, is_self)
        self._copy(m, Mux(register(m, self.erase, "erasing"), 0, scratch.read_data), is_self)
        with m.If(self.rewind):
            m.d.sync += [neuron.eq(0), self.out_of_range.eq(0)]
        return m

    def _check(self, m: Module, is_self: Value) -> None:
        config, word = self._config, self.word.as_signed()
        is_least = word[-1] & ~word[: config.weight_bits - 1].any()
        is_weight = register(m, fits(word, config.weight_bits) & ~is_least, "is_weight")
        is_self_term = register(m, ~word[config.self_bits - 1 :].any(), "is_self_term")
        taken = register(m, self.take, "taken", reset=True)
        with m.If(taken & ~Mux(is_self, is_self_term, is_weight)):
            m.d.sync += self.out_of_range.eq(1)

    def _copy(self, m: Module, value: Value, is_self: Value) -> None:
        """A group's word is written again as each lane joins it, so the last write is whole."""
        config, weights, fields = self._config, self._weights, self._fields
        lane = Signal(range(config.lanes))
        group = Signal(range(config.groups))
        copying = register(m, self.run, "copying", reset=True)
        finishing = register(m, self.done, "finishing")
        address = element(register(m, self.column, "column"), config.groups, group)
        gathered = Signal.like(weights.write_data, reset_less=True)
        with m.If(copying):
            m.d.sync += gathered.word_select(lane, config.weight_bits).eq(Mux(is_self, 0, value))
            with m.If(step(m, lane, config.lanes)):
                m.d.sync += group.eq(group + 1)
            with m.If(finishing):
                m.d.sync += Cat(lane, group).eq(0)
        m.d.sync += [
            weights.write.eq(copying),
            weights.write_address.eq(address),
            fields.self_write.eq(copying & is_self),
            fields.self_group.eq(group),
            fields.self_place.eq(lane),
            fields.self_term.eq(value),
        ]
        m.d.comb += weights.write_data.eq(gathered)
