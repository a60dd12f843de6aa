"""One recall-only core: the flow engine, its weights, and a sequencer for three commands."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from neurocomputer.golden.commands import (
    NO_MATCH,
    Method,
    Opcode,
    Status,
    pattern_words,
)
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.hdl.bits import BitMemory, Unloader
from neurocomputer.hdl.column_loader import ColumnLoader
from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.fixed_lanes import FixedLanes
from neurocomputer.hdl.flow import FlowEngine
from neurocomputer.hdl.logic import at_least, register, step, taps
from neurocomputer.hdl.packets import Packets, Start
from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.preload import in_groups, packed
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.weights import weight_addresses


class RecallUnit(wiring.Component):
    """A command whose header comes with `silent` gets no reply.

    `outside_cycles` are added to each count, for what lies between this unit and the streams.
    With no weights built in, it erases its own after a reset, in N^2 cycles.
    """

    def __init__(self, config: RecallOnlyConfig, *, outside_cycles: int = 0) -> None:
        self._config, self._outside_cycles = config, outside_cycles
        super().__init__(dict(CORE_SIGNATURE.members) | {"silent": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        silent = Signal()
        self._packets = packets = Packets(m, self, config.neurons, muted=silent)
        self._add_units(m)
        flips = Signal(range(config.neurons * config.iteration_limit + 1))
        iterations = Signal(range(config.iteration_limit + 1))
        m.d.sync += [
            flips.eq(flips + self._flow.flipped),
            iterations.eq(iterations + self._flow.iterated),
        ]
        accepted = packets.status == Status.OK
        recalled = accepted & register(m, packets.opcode == Opcode.RECALL, "recalling")
        outcome = Mux(recalled, self._flow.outcome, 0)
        status = packets.status_word(outcome=outcome, iterations=iterations)

        with m.FSM(init="ERASE" if self._loader else "IDLE"):
            with packets.idle(self._outside_cycles):
                m.d.comb += self._bits.rewind.eq(1)
                m.d.sync += [silent.eq(self.silent), flips.eq(0), iterations.eq(0)]
            packets.decode(self._starts())
            self._recall(m)
            if self._loader:
                self._write_column(m, self._loader)
            with packets.sending("REPLY", status):
                m.next = "CYCLES"
                with m.If(recalled):
                    m.next = "FLIPS"
                with m.Elif(accepted & (packets.opcode == Opcode.IDENTIFY)):
                    m.next = "IDENTITY_0"
            packets.send("FLIPS", flips, "MATCH")
            packets.send("MATCH", NO_MATCH, "PATTERN")
            packets.endings(config.identity_words(), self._unloader)
        return m

    def _add_units(self, m: Module) -> None:
        config, built_in = self._config, self._config.weights
        width, depth = config.lanes * config.weight_bits, len(weight_addresses(config))
        if built_in:
            fields: FieldLanes = FixedLanes(config, built_in.self_terms.tolist())
            words = in_groups(config, built_in.columns - np.diag(built_in.self_terms))
            weights = Ram(width, depth, contents=packed(words, config.weight_bits))
            self._loader = None
        else:
            fields, weights = FieldLanes(config), Ram(width, depth)
            m.submodules.loader = self._loader = ColumnLoader(config, weights, fields)
        m.submodules.weights, m.submodules.fields = weights, fields
        m.submodules.bits = self._bits = bits = BitMemory(config)
        m.submodules.flow = self._flow = flow = FlowEngine(config, bits, fields)
        m.submodules.unloader = self._unloader = unloader = Unloader(config)
        m.d.comb += [
            weights.read_address.eq(register(m, flow.weight_address, "reading")),
            fields.weights.eq(taps(m, weights.read_data, config.read_latency - 1, "column")[-1]),
            fields.group.eq(flow.fields_group),
            flow.settle.eq(1),
            flow.limit.eq(config.iteration_limit),
            bits.group.eq(flow.bits_group | unloader.group),
            bits.word.eq(self.command.payload.data),
            unloader.bits.eq(bits.planes.state),
        ]

    def _starts(self) -> dict[Opcode, Start]:
        neurons, number = self._config.neurons, self._packets.number
        flagged = self._packets.flag | self._packets.with_distance
        is_flow = number.matches(Method.FLOW, Method.AUTO) & ~flagged
        starts = {
            Opcode.IDENTIFY: Start(True, "REPLY"),
            Opcode.RECALL: Start(is_flow, "TAKE_PROBE", pattern_words(neurons)),
        }
        if self._loader:
            starts[Opcode.WRITE_COLUMN] = Start(~at_least(number, neurons), "TAKE_COLUMN", neurons)
        return starts

    def _recall(self, m: Module) -> None:
        offer = self._bits.word_valid.eq(self.command.valid)
        with self._packets.taking("TAKE_PROBE", offer, ready=self._bits.word_taken):
            m.next = "SETTLE"
        with m.State("SETTLE"):
            m.d.comb += self._flow.run.eq(1)
            with m.If(self._flow.done):
                m.next = "REPLY"

    def _write_column(self, m: Module, loader: ColumnLoader) -> None:
        number = self._packets.number
        m.d.comb += [loader.column.eq(number), loader.word.eq(self.command.payload.data)]
        m.d.comb += loader.rewind.eq(self._bits.rewind)
        with m.State("ERASE"):
            m.d.comb += [loader.run.eq(1), loader.erase.eq(1)]
            with m.If(loader.done), m.If(step(m, number, self._config.neurons)):
                m.next = "IDLE"
        with self._packets.taking("TAKE_COLUMN", loader.take.eq(self.command.valid)):
            m.next = "AWAIT_CHECK"
        with m.State("AWAIT_CHECK"):
            m.next = "CHECK_COLUMN"
        with m.State("CHECK_COLUMN"):
            m.next = "WRITE_COLUMN"
            with m.If(loader.out_of_range):
                self._packets.refuse(Status.BAD_ARGUMENT)
        with m.State("WRITE_COLUMN"):
            m.d.comb += [loader.run.eq(1), self._flow.invalidate.eq(1)]
            with m.If(loader.done):
                m.next = "REPLY"
