"""The flow engine: update-flow recall, which reads only the columns of flipped neurons."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.commands import RecallOutcome
from neurocomputer.golden.config import MAX_LIMIT
from neurocomputer.hdl.bits import BitMemory, live_lanes
from neurocomputer.hdl.fan_out import is_wide
from neurocomputer.hdl.fields import FieldLanes, decision_latency
from neurocomputer.hdl.flip_queue import FlipQueue
from neurocomputer.hdl.logic import HANDSHAKE, any_later, element, register, step, taps
from neurocomputer.hdl.sizes import Sizes
from neurocomputer.hdl.weights import weight_addresses, weight_latency


def judging_latency(config: Sizes) -> int:
    """Cycles from a group's visit to the verdict on it. Many lanes take one more to be heard."""
    return decision_latency(config) + 2 + is_wide(config)


class FlowEngine(wiring.Component):
    """Moves the state to the one in the flips plane and, with `settle`, runs the dynamics from it.

    A run alternates a pass over the groups, which marks flips, with the columns of those flips,
    back to back, `groups` cycles each. The first pass seeks the new state; the others decide.
    It drives the rewriting ports of `bits` and the arithmetic ports of `fields`. Their `group`
    ports are shared, so it puts out its own, which are zero while it is idle.
    """

    def __init__(self, config: Sizes, bits: BitMemory, fields: FieldLanes) -> None:
        self._config, self._bits, self._fields = config, bits, fields
        super().__init__(
            HANDSHAKE
            | {
                # Held for a whole run.
                "settle": In(1),
                "limit": In(range(MAX_LIMIT + 1)),
                "clamp": In(1),
                "count_seek": In(1),
                # The weights changed, so the next run sums all columns afresh.
                "invalidate": In(1),
                # Pulses to count.
                "flipped": Out(1),
                "iterated": Out(1),
                # The lanes whose new state differs from the probe, while `bits` is rewritten.
                "differences": Out(config.lanes),
                # Valid from the cycle after `done`.
                "outcome": Out(2),
                "in_span": Out(1),
                "bits_group": Out(range(config.groups)),
                "fields_group": Out(range(config.groups)),
                "weight_address": Out(weight_addresses(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        m.submodules.queue = queue = FlipQueue(lanes=config.lanes, groups=config.groups)
        seeking = Signal()
        afresh = Signal(init=1)
        at_limit = Signal()
        passing = Signal()
        group = Signal(range(config.groups))
        iterations = Signal.like(self.limit)
        stop = Signal()

        written, judged, moved, repeated, spanned = self._pass(
            m, passing, group, seeking, afresh, at_limit
        )
        scanning, scanned_group = self._scan(m, queue, start=written, stop=stop)
        adding, added_group = self._add_columns(m, queue, afresh)
        busy = scanning | queue.busy | adding
        taken = queue.flips.valid & queue.flips.ready
        m.d.comb += [
            self.bits_group.eq(group | scanned_group),
            self.fields_group.eq(added_group),
            self._fields.decided_group.eq(group),
            self._fields.clear.eq(afresh),
        ]
        m.d.sync += [self.flipped.eq(taken & (~seeking | self.count_seek)), self.iterated.eq(0)]

        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [seeking.eq(1), at_limit.eq(0), iterations.eq(0)]
                with m.If(self.run):
                    m.next = "PASS"
            with m.State("PASS"):  # Visit each group once.
                m.d.comb += passing.eq(1)
                with m.If(step(m, group, config.groups)):
                    m.next = "JUDGE"
            with m.State("JUDGE"):  # The queue has started already; see whether it has work.
                with m.If(judged & ~seeking & (~moved | at_limit)):
                    m.d.comb += [stop.eq(1), self.done.eq(1)]
                    m.d.sync += self.in_span.eq(spanned & ~moved)
                    m.d.sync += self.outcome.eq(
                        Mux(moved, RecallOutcome.LIMIT, RecallOutcome.FIXED)
                    )
                    m.next = "IDLE"
                with m.Elif(judged):
                    cycling = ~seeking & repeated & (iterations != 0)
                    m.d.sync += [self.in_span.eq(0), self.iterated.eq(~seeking)]
                    m.d.sync += self.outcome.eq(
                        Mux(cycling, RecallOutcome.CYCLE, RecallOutcome.LIMIT)
                    )
                    m.d.sync += iterations.eq(iterations + ~seeking)
                    m.next = "COLUMNS"
            with m.State("COLUMNS"):  # Wait until a pass would see every flip in the fields.
                with m.If(~busy):
                    m.d.sync += [seeking.eq(0), afresh.eq(0), at_limit.eq(iterations == self.limit)]
                    m.next = "PASS"
                    with m.If(~self.settle | (self.outcome == RecallOutcome.CYCLE)):
                        m.next = "FINISH"
            with m.State("FINISH"):  # The last column is on its way into the fields.
                m.d.comb += self.done.eq(1)
                m.next = "IDLE"
        with m.If(self.invalidate):
            m.d.sync += afresh.eq(1)
        return m

    def _pass(
        self,
        m: Module,
        passing: Value,
        group: Value,
        seeking: Value,
        afresh: Value,
        at_limit: Value,
    ) -> tuple[Value, ...]:
        """Mark and apply one pass's flips.

        Returns a pulse when the last group is written, one when the pass is judged, and then
        whether anything flipped, the flips were the last pass's, and the state is in the span.
        """
        config, bits, fields = self._config, self._bits, self._fields
        latency, judging = decision_latency(config), judging_latency(config)
        valid = taps(m, passing, judging, "passing", reset=True)
        groups = taps(m, group, judging, "passed_group")
        # One group's planes stand still until they are rewritten.
        held = taps(m, bits.planes.as_value(), (latency - 1) * (config.groups > 1), "planes")
        old = bits.planes.shape()(held[-1])
        live = live_lanes(config, groups[latency])
        # Each is steady from the start of a pass, so the lanes can have it from a register.
        seeking, afresh, clamp, frozen = register(
            m, Cat(seeking, afresh, self.clamp, at_limit), "mode"
        )
        decided = fields.flips & live & ~Mux(clamp, old.known, 0)
        flips = Mux(seeking, (old.flips ^ old.state) & live, Mux(frozen, 0, decided))
        m.d.comb += [
            fields.decide.eq(passing),
            fields.state.eq(bits.planes.state),
            bits.rewrite.eq(valid[latency]),
            bits.rewritten_group.eq(groups[latency]),
            bits.new_state.eq((old.state ^ flips) & live),
            bits.new_flips.eq(Mux(afresh, live, flips)),
        ]
        # A single group's state is always in view, so its register spares the path through `flips`.
        state = old.state if config.groups == 1 else bits.new_state
        m.d.comb += self.differences.eq((state ^ old.probe) & live)

        evidence = [decided, decided ^ old.flips, ~fields.in_span & live]
        seen = Signal(len(evidence), reset_less=True)
        marks = [register(m, lanes, f"evidence{n}") for n, lanes in enumerate(evidence)]
        found = Cat(
            any_later(m, lanes, f"found{n}") if judging > latency + 2 else lanes.any()
            for n, lanes in enumerate(marks)
        )
        with m.If(valid[judging - 1]):
            m.d.sync += seen.eq(Mux(groups[judging - 1] == 0, 0, seen) | found)
        written, judged = (
            valid[stage] & (groups[stage] == config.groups - 1) for stage in (latency - 1, judging)
        )
        return written, judged, seen[0], ~seen[1], ~seen[2]

    def _scan(self, m: Module, queue: FlipQueue, start: Value, stop: Value) -> tuple[Value, Value]:
        """Offer each group's flips to the queue. Returns a busy flag and the group to read."""
        reading = Signal()
        group = Signal(range(self._config.groups))
        masks, planes = queue.masks, self._bits.planes
        waiting = masks.valid & ~masks.ready
        m.d.comb += [masks.payload.flips.eq(planes.flips), masks.payload.state.eq(planes.state)]
        with m.If(~waiting):
            m.d.sync += [masks.valid.eq(reading), masks.payload.group.eq(group)]
            with m.If(reading):
                m.d.sync += reading.eq(~step(m, group, self._config.groups))
        with m.If(start):
            m.d.sync += reading.eq(1)
        with m.If(stop):
            m.d.sync += Cat(reading, group, masks.valid).eq(0)
        return reading | masks.valid, Mux(waiting, masks.payload.group, group)

    def _add_columns(self, m: Module, queue: FlipQueue, afresh: Value) -> tuple[Value, Value]:
        """Add each flip's column to the fields. Returns a busy flag and the group to add."""
        config, fields = self._config, self._fields
        valid = queue.flips.valid
        flip = queue.flips.payload
        group = Signal(range(config.groups))
        if config.groups == 1:
            m.d.comb += queue.flips.ready.eq(1)
        else:
            valid, flip = Signal(name="sweeping"), Signal.like(flip, name="swept", reset_less=True)
            m.d.comb += queue.flips.ready.eq(~valid | (group == config.groups - 1))
            with m.If(valid):
                step(m, group, config.groups)
            with m.If(queue.flips.ready):
                m.d.sync += [valid.eq(queue.flips.valid), flip.eq(queue.flips.payload)]
        latency = weight_latency(config)
        adding = taps(m, valid, latency, "adding", reset=True)
        m.d.comb += [
            self.weight_address.eq(Mux(valid, element(flip.neuron, config.groups, group), 0)),
            fields.add.eq(adding[-1]),
            fields.subtract.eq(taps(m, ~flip.state, latency - 1, "subtract")[-1]),
            fields.double.eq(~afresh),
        ]
        return Cat(adding[:-2]).any(), taps(m, group, latency, "added_group", reset=True)[-1]
