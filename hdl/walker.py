"""Where the vector unit is: the neurons of a pass, and the block that the multipliers serve."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.config import Config
from neurocomputer.hdl.logic import step
from neurocomputer.hdl.operation import Extent


class Walker(wiring.Component):
    """Puts out each neuron of `extent` after `begin`, with its group, bank and slot.

    `slow` leaves every other cycle empty, for the write to a single-port RAM. `next_block` moves
    the block on, round and round.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "begin": In(1),
                "extent": In(Extent),
                "named": In(range(config.neurons)),
                "slow": In(1),
                "last": Out(1),
                "valid": Out(1),
                "neuron": Out(range(config.neurons)),
                "group": Out(range(config.groups)),
                "bank": Out(range(config.banks)),
                "slot": Out(range(config.multipliers)),
                "next_block": In(1),
                "first_block": Out(1),
                "last_block": Out(1),
                "block_group": Out(range(config.groups)),
                "block_bank": Out(range(config.banks)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        block_neuron = self._count_blocks(m)
        busy = Signal()
        resting = Signal()
        in_block, is_named = self.extent == Extent.BLOCK, self.extent == Extent.NAMED
        ends_block = self.slot == config.multipliers - 1
        last = (self.neuron == config.neurons - 1) | is_named | (in_block & ends_block)
        m.d.comb += [self.valid.eq(busy & ~resting), self.last.eq(last)]
        m.d.sync += resting.eq(self.valid & self.slow)
        with m.If(self.begin):
            m.d.sync += busy.eq(1)
            m.d.sync += self.neuron.eq(Mux(is_named, self.named, Mux(in_block, block_neuron, 0)))
        with m.Elif(self.valid):
            m.d.sync += [busy.eq(~last), self.neuron.eq(self.neuron + 1)]

        place = Cat(self.slot, self.bank, self.group)
        if config.lanes & config.lanes - 1 == 0:
            m.d.comb += place.eq(self.neuron)
            return m
        with m.If(self.begin):
            block = Mux(in_block, Cat(self.block_bank, self.block_group), 0)
            m.d.sync += place.eq(block.shift_left(len(self.slot)))
        with m.Elif(self.valid), m.If(step(m, self.slot, config.multipliers)):
            with m.If(step(m, self.bank, config.banks)):
                m.d.sync += self.group.eq(self.group + 1)
        return m

    def _count_blocks(self, m: Module) -> Signal:
        """The current block's first neuron."""
        config, size = self._config, self._config.multipliers
        neuron = Signal.like(self.neuron, name="block_neuron")
        m.d.comb += self.first_block.eq(neuron == 0)
        m.d.sync += self.last_block.eq(neuron == (config.blocks - 1) * size)
        with m.If(self.next_block & self.last_block):
            m.d.sync += Cat(neuron, self.block_group, self.block_bank).eq(0)
        with m.Elif(self.next_block):
            m.d.sync += neuron.eq(neuron + size)
            with m.If(step(m, self.block_bank, config.banks)):
                m.d.sync += self.block_group.eq(self.block_group + 1)
        return neuron
