"""The vector unit's pipeline: when each thing happens to a neuron, and what travels with it."""

from amaranth.hdl import Module, Value

from neurocomputer.golden.config import Config
from neurocomputer.hdl.fan_out import select_latency
from neurocomputer.hdl.logic import element, taps
from neurocomputer.hdl.scaler import Scaler
from neurocomputer.hdl.update import UpdateEngine
from neurocomputer.hdl.walker import Walker
from neurocomputer.hdl.weights import weight_latency


class Stages:
    """In cycles after the walker puts a neuron out."""

    def __init__(self, config: Config) -> None:
        of_lanes, of_slots = select_latency(config.lanes), select_latency(config.multipliers)
        to_weight = weight_latency(config) + UpdateEngine.SHOWING + of_slots
        #: The source is chosen.
        self.source = max(to_weight, of_lanes + 2)
        #: A weight is addressed to be the source; a group of bits and fields is addressed.
        self.weight, self.group = self.source - to_weight, self.source - of_lanes - 2
        #: The update engine is told which of its rows to show, for a weight.
        self.shown = self.source - of_slots - 1
        self.addend = self.source + Scaler.ADDEND
        self.value = self.source + Scaler.LATENCY
        #: A sweep addresses the weights to read, and to write.
        self.read = self.value + 1 - weight_latency(config)
        self.write = self.value + UpdateEngine.LATENCY - 1
        # A single-port RAM is read in even cycles, so it must be written in odd ones.
        self.write_delay = config.weight_ram == "single-port" and (self.write - self.read) % 2 == 0
        self.write += self.write_delay
        #: The last. The dot product is whole a cycle earlier, which leaves time to compare it.
        self.done = self.write


class Line:
    """The walker's outputs at each stage. Synthesis drops those that go unused."""

    def __init__(self, m: Module, config: Config, walker: Walker, stages: int) -> None:
        self.valid = taps(m, walker.valid, stages, "valid", reset=True)
        self.last = taps(m, walker.valid & walker.last, stages, "last", reset=True)
        self.neuron = taps(m, walker.neuron, stages, "neuron")
        self.group = taps(m, walker.group, stages, "group")
        self.bank = taps(m, walker.bank, stages, "bank")
        self.slot = taps(m, walker.slot, stages, "slot")
        #: The lane's position in `lane_order`.
        self.place = taps(m, element(walker.slot, config.banks, walker.bank), stages, "place")
        #: The neuron's bit of each plane, from the stage before the source.
        self.bits: dict[int, Value] = {}

    def state(self, stage: int) -> Value:
        return self.bits[stage][0]

    def probe(self, stage: int) -> Value:
        return self.bits[stage][1]

    def known(self, stage: int) -> Value:
        return self.bits[stage][2]
