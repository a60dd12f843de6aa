"""The weight memory."""

from typing import Any

from amaranth.hdl import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.config import Config
from neurocomputer.hdl.logic import register, taps
from neurocomputer.hdl.preload import in_groups, packed
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.sizes import Sizes


def weight_latency(config: Sizes) -> int:
    """Cycles from an address to its weights: the address register, and the RAM's own latency."""
    return 1 + config.read_latency


def weight_addresses(config: Sizes) -> range:
    return range(config.neurons * config.groups)


def lane_order(config: Config) -> list[int]:
    """The lanes, with those that share a multiplier side by side, as they lie on a chip."""
    return sorted(range(config.lanes), key=lambda lane: lane % config.multipliers)


class WeightMemory(wiring.Component):
    """Word k * groups + g holds the weights from neuron k to the neurons of group g, one a lane.

    A read gives a whole word. A write fills one bank of it, `multipliers` lanes, with the
    `write_data` of the next cycle. It starts with the weights of `memory`, or else with anything.
    """

    def __init__(self, config: Config, memory: Snapshot | None = None) -> None:
        self._config = config
        self._rows = None if memory is None else in_groups(config, memory.weights.T)
        super().__init__(
            {
                "read_address": In(weight_addresses(config)),
                "read_data": Out(config.lanes * config.weight_bits),
                "write": In(config.banks),
                "write_address": In(weight_addresses(config)),
                "write_data": In(config.multipliers * config.weight_bits),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        read_address = register(m, self.read_address, "reading")
        write = register(m, self.write, "writing", reset=True)
        write_address = register(m, self.write_address, "written_address")
        words = []
        for bank, enable in enumerate(write):
            m.submodules[f"bank{bank}"] = ram = Ram(
                len(self.write_data),
                len(weight_addresses(config)),
                single_port=config.weight_ram == "single-port",
                contents=self._contents(bank),
            )
            m.d.comb += [
                ram.read_address.eq(read_address),
                ram.write.eq(enable),
                ram.write_address.eq(write_address),
                ram.write_data.eq(self.write_data),
            ]
            words.append(taps(m, ram.read_data, config.read_latency - 1, f"bank{bank}_data")[-1])
        m.d.comb += self.read_data.eq(Cat(words))
        return m

    def _contents(self, bank: int) -> list[int]:
        if self._rows is None:
            return []
        size = self._config.multipliers
        return packed(self._rows[:, bank * size : (bank + 1) * size], self._config.weight_bits)
