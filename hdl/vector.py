"""The vector unit: one multiplier that scales a vector, and one for dot products.

It runs the passes of `hdl.operation`, and feeds the update engine, which it holds.
"""

from typing import Any

from amaranth.hdl import Cat, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.arithmetic import half
from neurocomputer.golden.config import Config
from neurocomputer.golden.formats import FREE_BITS
from neurocomputer.golden.randomness import Purpose
from neurocomputer.hdl.bits import BitMemory
from neurocomputer.hdl.fan_out import is_wide, select
from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.logic import (
    HANDSHAKE,
    at_least,
    element,
    register,
    saturate,
    taps,
    with_sign,
)
from neurocomputer.hdl.operation import (
    Dot,
    Extent,
    Sink,
    Source,
    Target,
    operation_layout,
    sweeps,
)
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.randomness import RandomBytes
from neurocomputer.hdl.scaler import Scaler
from neurocomputer.hdl.stages import Line, Stages
from neurocomputer.hdl.update import UpdateEngine, relays_rows
from neurocomputer.hdl.walker import Walker
from neurocomputer.hdl.weights import WeightMemory, lane_order, weight_addresses, weight_latency


class VectorUnit(wiring.Component):
    """A pass takes a cycle for each neuron, and about 15 more to drain.

    It drives the write ports of `weights`, the bit port of `bits` and the element ports of
    `fields`. Their read addresses are shared, so it puts out its own, which are zero when unused.
    """

    def __init__(
        self, config: Config, weights: WeightMemory, bits: BitMemory, fields: FieldLanes
    ) -> None:
        self._config, self._formats = config, config.formats
        self._weights, self._bits, self._fields = weights, bits, fields
        self._at = Stages(config)
        self._active = Signal()
        element_shape = signed(config.formats.vector_bits)
        super().__init__(
            HANDSHAKE
            | {
                "operation": In(operation_layout(config.formats)),
                # Held for a whole pass.
                "named": In(range(config.neurons)),
                "masked": In(1),
                "keys": In(32).array(len(Purpose)),
                "next_block": In(1),
                "last_block": Out(1),
                # The last dot product, and whether one of its values was half of full scale.
                "dot": Out(signed(config.formats.energy_bits)),
                "peaked": Out(1),
                # X, for the sequencer, between passes.
                "x_lent": In(1),
                "x_address": In(range(config.neurons)),
                "x_write": In(1),
                "x_written": In(element_shape),
                "x_read": Out(element_shape),
                "group": Out(range(config.groups)),
                "weight_address": Out(weight_addresses(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        m.submodules.walker = walker = Walker(config)
        op = Signal.like(self.operation, reset_less=True)
        active = self._active
        begin = Signal()
        update = UpdateEngine(config)
        # Idle multipliers are held still, to save power and simulation time, if one enable will do.
        m.submodules.update = update if is_wide(config) else EnableInserter(active)(update)
        m.d.sync += begin.eq(self.run & ~active)
        with m.If(self.run & ~active):
            m.d.sync += [active.eq(1), op.eq(self.operation)]
        with m.If(self.done):
            m.d.sync += active.eq(0)
        m.d.comb += [
            walker.begin.eq(begin),
            walker.extent.eq(op.extent),
            walker.named.eq(self.named),
            walker.next_block.eq(self.next_block),
            self.last_block.eq(walker.last_block),
            update.begin.eq(begin),
        ]

        at = self._at
        line = Line(m, config, walker, at.done)
        m.submodules.scaler = scaler = Scaler(config)
        value = scaler.value
        self._read_bits(m, platform, line)
        vectors = self._vector_memories(m, op, line, value)
        m.d.comb += [
            self.done.eq(line.last[at.done]),
            scaler.operation.eq(op),
            scaler.masked.eq(self.masked),
            scaler.source.eq(self._source(m, op, line, update, vectors)),
            scaler.u.eq(vectors["U"]),
            scaler.x.eq(vectors["X"]),
            scaler.probe.eq(line.probe(at.addend)),
            scaler.known.eq(line.known(at.addend)),
        ]
        random = self._random_bytes(m, op, line)
        self._sweep(m, op, line, walker, update, value, random)
        self._to_flow_engine(m, op, line, value, random)
        self._dot(
            m, op, line, value, restart=begin & ((op.extent == Extent.ALL) | walker.first_block)
        )
        return m

    def _read_bits(self, m: Module, platform: Any, line: Line) -> None:
        """Follow each neuron with its state, probe and known bits."""
        at, planes = self._at.group, self._bits.planes
        m.d.comb += self.group.eq(Mux(line.valid[at], line.group[at], 0))
        of_lanes = [
            Cat(planes.state[lane], planes.probe[lane], planes.known[lane])
            for lane in lane_order(self._config)
        ]
        selected = select(m, platform, self._config, of_lanes, line.place[at], self._active, "bits")
        bits = taps(m, selected, Scaler.LATENCY + 1, "planes")
        line.bits = dict(enumerate(bits, self._at.source - 1))

    def _vector_memories(self, m: Module, op: Any, line: Line, value: Value) -> dict[str, Value]:
        """U and X, each read for the source or else for the addend."""
        read = {}
        for name in ("U", "X"):
            m.submodules[name.lower()] = ram = Ram(len(value), self._config.neurons)
            is_source = op.source == Source[name]
            m.d.comb += [
                ram.read_address.eq(
                    Mux(
                        is_source,
                        line.neuron[self._at.source - 2],
                        line.neuron[self._at.addend - 2],
                    )
                ),
                ram.write.eq(line.valid[self._at.value] & (op.sink == Sink[name])),
                ram.write_address.eq(line.neuron[self._at.value]),
                ram.write_data.eq(value),
            ]
            read[name] = register(m, ram.read_data.as_signed(), f"{name.lower()}_element")
        m.d.comb += self.x_read.eq(ram.read_data)
        with m.If(self.x_lent):
            m.d.comb += [
                Cat(ram.read_address, ram.write_address).eq(self.x_address.replicate(2)),
                ram.write.eq(self.x_write),
                ram.write_data.eq(self.x_written),
            ]
        return read

    def _source(
        self, m: Module, op: Any, line: Line, update: UpdateEngine, vectors: dict[str, Value]
    ) -> Value:
        config, formats, at = self._config, self._formats, self._at.source
        # A product passes through `wide`, so it is picked a cycle earlier than a weight.
        picked = self._at.shown
        is_product = register(m, op.source == Source.PRODUCT, "is_product")
        m.d.comb += [
            self._fields.select.eq(self._active),
            self._fields.place.eq(line.place[self._at.group]),
            update.keep_sums.eq(op.source == Source.PRODUCT),
            update.shown_slot.eq(Mux(is_product, line.slot[picked - 1], line.slot[picked])),
        ]
        field, shift = self._fields.field, formats.residual_shift
        residual = with_sign(line.state(at - 1), formats.weight_one, half(shift)) - field
        wide = Mux(is_product, update.product, residual.shift_right(shift))
        if "hebb" in config.rules:
            shift = formats.unlearning_shift
            wide = Mux(op.source == Source.FIELD, (field + half(shift)).shift_right(shift), wide)
        wide = register(m, wide, "wide")

        source = Signal(signed(formats.vector_bits), name="chosen_source")
        with m.Switch(op.source):
            with m.Case(Source.STATE):
                m.d.comb += source.eq(with_sign(line.state(at), 1))
            for name, vector in vectors.items():
                with m.Case(Source[name]):
                    m.d.comb += source.eq(vector)
            with m.Case(Source.DIAGONAL, Source.COLUMN):
                m.d.comb += source.eq(update.weight)
            with m.Default():
                m.d.comb += source.eq(saturate(wide, formats.vector_bits))
        return source

    def _random_bytes(self, m: Module, op: Any, line: Line) -> Value:
        m.submodules.random = random = RandomBytes()
        m.d.comb += [
            random.neuron.eq(line.neuron[self._at.value - RandomBytes.LATENCY]),
            random.key.eq(self.keys[Purpose.DITHER]),
        ]
        for target, purpose, present in (
            (Target.RANDOM, Purpose.UNLEARNING, "hebb" in self._config.rules),
            (Target.VARIED, Purpose.FREE_NEURONS, self._config.deep),
        ):
            if present:
                with m.If(register(m, op.target == target, f"is_{target.name.lower()}")):
                    m.d.comb += [random.purpose.eq(purpose), random.key.eq(self.keys[purpose])]
        return random.byte

    def _sweep(
        self,
        m: Module,
        op: Any,
        line: Line,
        walker: Walker,
        update: UpdateEngine,
        value: Value,
        random: Value,
    ) -> None:
        """Read the weights, for a source or for the update engine, and write the latter's back."""
        config, weights, at = self._config, self._weights, self._at
        sweeping = sweeps(op.sink)
        swept = element(line.neuron[at.read - 1], config.groups, walker.block_group)
        swept = register(m, Mux(sweeping & line.valid[at.read - 1], swept, 0), "swept", reset=True)
        column = Mux(op.source == Source.COLUMN, self.named, line.neuron[at.weight])
        sourced = element(column, config.groups, line.group[at.weight])
        sourced = Mux(~sweeping & line.valid[at.weight], sourced, 0)
        m.d.comb += self.weight_address.eq(swept | sourced)

        bank = line.bank[at.weight + weight_latency(config) - 1]
        rewrites = sweeping & (op.sink != Sink.MULTIPLY)
        m.d.comb += [
            walker.slow.eq(rewrites & (config.weight_ram == "single-port")),
            update.sink.eq(op.sink),
            update.factor.eq(op.factor),
            update.odd.eq(self.keys[Purpose.DITHER][0]),
            update.valid.eq(line.valid[at.value]),
            update.slot.eq(line.slot[at.value]),
            update.bank.eq(Mux(sweeping, walker.block_bank, bank)),
            update.value.eq(value),
            update.random.eq(random),
            update.weights.eq(weights.read_data),
            weights.write.eq((line.valid[at.write] & rewrites) << walker.block_bank),
            weights.write_address.eq(
                element(line.neuron[at.write], config.groups, walker.block_group)
            ),
            weights.write_data.eq(taps(m, update.rewritten, at.write_delay, "rewritten")[-1]),
        ]
        if relays_rows(config):
            block = element(line.group[at.value - 1], config.banks, line.bank[at.value - 1])
            current = element(walker.block_group, config.banks, walker.block_bank)
            m.d.comb += update.relayed.eq(register(m, block <= current + 1, "up_to_next_block"))

    def _to_flow_engine(self, m: Module, op: Any, line: Line, value: Value, random: Value) -> None:
        at, bits, fields, one = self._at.value, self._bits, self._fields, self._formats.weight_one
        m.d.comb += [
            fields.self_write.eq(line.valid[at] & (op.sink == Sink.SELF_TERM)),
            fields.self_group.eq(line.group[at]),
            fields.self_place.eq(line.place[at]),
            fields.self_term.eq(value),
            bits.bit_valid.eq(line.valid[at] & (op.target != Target.NONE)),
        ]
        is_free = at_least(value, one - (one >> FREE_BITS)) & ~(self.masked & line.known(at))
        with m.Switch(op.target):
            with m.Case(Target.RANDOM):
                m.d.comb += bits.bit.eq(random[-1])
            with m.Case(Target.VARIED):
                m.d.comb += bits.bit.eq(line.state(at) ^ (is_free & random[-1]))
            with m.Default():
                m.d.comb += bits.bit.eq(~value[-1])

    def _dot(self, m: Module, op: Any, line: Line, value: Value, restart: Value) -> None:
        at, formats = self._at.value, self._formats
        positive = line.state(at) | (op.dot == Dot.SUM)
        is_energy = ~op.dot.matches(Dot.OVERLAP, Dot.SUM)
        other = Mux(is_energy, value, with_sign(positive, formats.residual_one))
        term = register(
            m, register(m, value, "dot_value") * register(m, other, "dot_other"), "term"
        )
        with m.If(restart & (op.dot != Dot.NONE)):
            m.d.sync += [self.dot.eq(0), self.peaked.eq(0)]
        with m.Elif(line.valid[at + 2] & (op.dot != Dot.NONE)):
            m.d.sync += self.dot.eq(self.dot + term)
        with m.If(line.valid[at] & at_least(value, formats.weight_one // 2)):
            m.d.sync += self.peaked.eq(1)
