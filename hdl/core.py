"""The associative-memory core."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib import wiring

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.config import Config
from neurocomputer.hdl.bits import BitMemory, Unloader
from neurocomputer.hdl.catalogue import Catalogue
from neurocomputer.hdl.distance import DistanceCounter
from neurocomputer.hdl.fan_out import is_wide
from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.flow import FlowEngine
from neurocomputer.hdl.logic import register
from neurocomputer.hdl.normaliser import Normaliser
from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.preload import check_memory
from neurocomputer.hdl.script import Units
from neurocomputer.hdl.sequencer import Sequencer
from neurocomputer.hdl.vector import VectorUnit
from neurocomputer.hdl.weights import WeightMemory, lane_order


class Core(wiring.Component):
    """Answers each packet on `command` with one on `reply`, as `golden.commands` defines them.

    It runs in the `sync` domain. After a reset it is empty, and takes its first command once it
    has erased the weights, which needs about N^2 / multipliers cycles.

    With a `memory`, it holds that from power-up, and is ready at once. A reset keeps it until a
    command changes a weight or the catalogue; from then on, a reset empties the core.
    """

    def __init__(self, config: Config, memory: Snapshot | None = None) -> None:
        if memory is not None:
            check_memory(config, memory)
        self.config, self._memory = config, memory
        super().__init__(CORE_SIGNATURE)

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self.config
        m.submodules.weights = weights = WeightMemory(config, self._memory)
        m.submodules.bits = bits = BitMemory(config)
        m.submodules.fields = fields = FieldLanes(config, lane_order(config))
        m.submodules.flow = flow = FlowEngine(config, bits, fields)
        m.submodules.vector = vector = VectorUnit(config, weights, bits, fields)
        m.submodules.normaliser = normaliser = Normaliser(config.formats)
        prefetch = is_wide(config) and config.groups == 1
        m.submodules.unloader = unloader = Unloader(config, prefetch=prefetch)
        catalogue = Catalogue(config, self._memory) if config.catalogue else None
        m.submodules.counter = counter = DistanceCounter(config)
        units = Units(bits, unloader, flow, vector, normaliser, catalogue, counter)
        m.submodules.sequencer = sequencer = Sequencer(config, units, self._memory)
        wiring.connect(m, wiring.flipped(self.command), sequencer.command)
        wiring.connect(m, wiring.flipped(self.reply), sequencer.reply)

        # One unit at a time reads each shared memory, and the others put out address 0.
        bits_group = flow.bits_group | vector.group | unloader.group
        if catalogue:
            m.submodules.catalogue = catalogue
            m.d.comb += [catalogue.state.eq(bits.planes.state), catalogue.early.eq(flow.iterated)]
            bits_group |= catalogue.bits_group
        weights_changed = register(m, weights.write.any(), "weights_changed")
        m.d.comb += [
            bits.group.eq(bits_group),
            fields.group.eq(flow.fields_group | vector.group),
            fields.weights.eq(weights.read_data),
            weights.read_address.eq(flow.weight_address | vector.weight_address),
            counter.valid.eq(bits.rewrite),
            counter.first.eq(bits.rewritten_group == 0),
            counter.differences.eq(flow.differences),
            flow.invalidate.eq(weights_changed),
            sequencer.weights_changed.eq(weights_changed),
        ]
        return m
