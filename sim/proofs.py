"""What is proved of the RTL. Each function builds the bench of one small unit."""

from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring

from neurocomputer.golden.formats import Formats
from neurocomputer.golden.frames import Request
from neurocomputer.hdl.bits import BitMemory
from neurocomputer.hdl.catalogue import Catalogue
from neurocomputer.hdl.fields import FieldLanes
from neurocomputer.hdl.flip_queue import FlipQueue
from neurocomputer.hdl.flow import FlowEngine
from neurocomputer.hdl.link_inbound import Inbound
from neurocomputer.hdl.logic import fits, saturate, taps
from neurocomputer.hdl.normaliser import Normaliser
from neurocomputer.hdl.update import UpdateEngine
from neurocomputer.hdl.weights import weight_latency
from neurocomputer.sim.core_proofs import TINY, core, dots, ending, waits
from neurocomputer.sim.formal import Bench, Proof, moves


def _saturated(b: Bench, bits: int) -> Value:
    """Any signed value but the least, which the core never makes and refuses to be given."""
    return saturate(b.free(signed(bits)), bits)


def flip_queue() -> Bench:
    """Follows any one neuron of two groups of 18 lanes, which make two segments."""
    lanes = 18
    b = Bench(queue := FlipQueue(lanes=lanes, groups=2))
    m, mask, flip = b.m, queue.masks.payload, queue.flips.payload
    b.drive(mask, queue.masks.valid, queue.flips.ready)
    lane, group = b.constant(range(lanes)), b.constant(1)
    enters = moves(queue.masks) & (mask.group == group) & mask.flips.bit_select(lane, 1)
    leaves = moves(queue.flips) & (flip.neuron == group * lanes + lane) & (lane < lanes)
    # A mask goes in while the last flip of the one before waits, so two can be owed.
    owed, states = Signal(2), Signal(2)
    m.d.sync += [owed.eq(owed + enters - leaves), states.eq(states >> leaves)]
    with m.If(enters):
        m.d.sync += states.bit_select((owed - leaves)[0], 1).eq(mask.state.bit_select(lane, 1))

    b.never("no flip is given twice or invented", leaves & (owed == 0), ("candidate0", 0))
    b.never("no flip is lost", ~queue.busy & (owed != 0), ("flips1", 0))
    b.never("a flip carries its state", leaves & (flip.state != states[0]), ("state1", 0))
    b.never("a stalled flip stays", b.withdraws(queue.flips), ("chosen_group", b.free()))
    idle = queue.busy & ~queue.flips.valid
    b.never("it never idles with work", b.lasting(idle, 1), ("flips__valid", 0))
    b.reach("two flips of a neuron in the second segment", leaves & (owed == 2) & (lane == 17))
    return b


def _link() -> tuple[Bench, Inbound, Value]:
    """The inbound link with a ring of four words, and whether the last byte has been dealt with."""
    b = Bench(link := Inbound(buffer_words=3))
    b.drive(link.wire.payload, link.command.ready)
    recent = Signal(4)  # Bytes come faster here than a UART gives them.
    b.m.d.comb += link.wire.valid.eq(b.free() & ~recent.any())
    b.m.d.sync += recent.eq(Cat(link.wire.valid, recent))
    return b, link, ~recent.any()


def frames() -> Bench:
    """Which frames are obeyed, against a second reading of each. The solver picks the CRC."""
    b, link, _ = _link()
    m, report, queue, deframer = b.m, link.report, b.part("queue"), b.part("deframer")
    b.cut("deframer.intact", "runnable")
    begun, kind = b.flag(deframer.content.valid, deframer.end), Signal(8)
    with m.If(deframer.content.valid & ~begun):
        m.d.sync += kind.eq(deframer.content.payload)
    intact = deframer.end & deframer.intact & begun
    is_run = b.past(intact & (kind == Request.RUN))
    b.never("only an intact RUN is queued", queue.commit & ~is_run, ("commit", 1))
    status, known = Cat(report.accepted, report.opened, report.tag), kind.matches(*Request)
    b.never(
        "a damaged or unknown frame leaves the status alone",
        (status != b.past(status)) & ~b.past(b.past(intact & known)),
        ("report__opened", deframer.end),
    )
    b.reach("a frame is queued", queue.commit)
    return b


def ring() -> Bench:
    """The queue of commands, whichever frames are accepted."""
    b, link, quiet = _link()
    queue, deframer, ram = b.part("queue"), b.part("deframer"), b.part("queue.ring")
    b.cut("deframer.content__payload", "deframer.intact", "runnable", "queue.ring.read_data")
    head, tail, committed = ram.write_address[2:], ram.read_address[2:], Signal(2)
    with b.m.If(queue.commit):
        b.m.d.sync += committed.eq(head)
    queued = (head - tail)[:2] < (committed - tail)[:2]
    between = quiet & ~b.flag(deframer.content.valid, deframer.end)
    b.never("no frame overwrites a queued one", queue.write & queued, ("advance", 1))
    b.never("a rejected frame gives its room back", between & (head != committed), ("abandon", 0))
    b.never(
        "the core gets only queued words",
        (tail != b.past(tail)) & b.past(tail == committed),
        ("queue.fsm_state", b.signal("queue.fsm_state") + 1),
    )
    b.never(
        "a stalled command word stays",
        b.withdraws(link.command),
        ("queue.command__valid", b.free()),
    )
    b.reach("a command reaches the core", link.command.valid)
    b.reach("a frame is rejected with words in the ring", queue.abandon & (head != committed))
    return b


def _multiplier() -> Bench:
    """One row of the update engine, under any operation, with 6-bit weights."""
    config = TINY.replace(lanes=1, multipliers=1)
    b = Bench(update := UpdateEngine(config))
    m, formats = b.m, config.formats
    # A pass: `begin`, a pause, up to two elements, and time to drain.
    clock, sink, factor = Signal(3), Signal.like(update.sink), Signal.like(update.factor)
    m.d.sync += clock.eq(clock + 1)
    with m.If(clock.all()):
        m.d.sync += [sink.eq(b.free(len(sink))), factor.eq(b.free(len(factor)))]
    b.drive(update.random, update.odd)
    m.d.comb += [
        update.sink.eq(sink),
        update.factor.eq(factor),
        update.begin.eq(clock == 0),
        update.valid.eq(clock.matches(2, 3) & b.free()),
        update.value.eq(_saturated(b, formats.vector_bits)),
        update.weights.eq(_saturated(b, config.weight_bits)),
    ]
    return b


def products() -> Bench:
    """The sums of C x, for two neurons."""
    b = _multiplier()
    inverse, product, multiplying = map(b.signal, ("inverse0", "product0", "multiplying"))
    b.never(
        "no sum of products overflows",
        b.signal("accumulate") & multiplying & ~fits(inverse + product, len(inverse)),
        ("product0", b.free(len(product))),
    )
    b.reach("a sum needs the top bit", multiplying & ~fits(inverse, len(inverse) - 1))
    return b


def updates() -> Bench:
    """The new weights, from sums one bit wider than those that are kept."""
    b = _multiplier()
    kept = 2 * TINY.formats.vector_bits
    total = b.signal("inverse0")[:kept].as_signed() + b.signal("product0")
    updating = b.past(b.signal("valid_2")) & ~b.signal("multiplying")
    b.never(
        "no new weight wraps before it saturates",
        updating & ~fits(total, kept),
        ("product0", b.free(kept)),
    )
    b.reach("a weight saturates", updating & ~fits(total, kept - 1))
    return b


class _Flow(wiring.Component):
    """The flow engine with its bits and lanes, wired as in the core."""

    def __init__(self) -> None:
        super().__init__({})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.bits = bits = BitMemory(TINY)
        m.submodules.fields = fields = FieldLanes(TINY)
        m.submodules.flow = FlowEngine(TINY, bits, fields)
        return m


def flow() -> Bench:
    """Any run of probes on two neurons, with full-scale weights of any sign into the first."""
    b = Bench(_Flow())
    m, bits, fields, engine = b.m, b.part("bits"), b.part("fields"), b.part("flow")
    b.cut("fields.flips", "fields.in_span")
    idle = b.in_state("flow", "IDLE")
    b.drive(bits.word, bits.is_mask, engine.run)
    with m.If(idle):
        m.d.sync += Cat(engine.settle, engine.clamp, engine.limit).eq(b.free(10))
    most = TINY.formats.weight_max
    weights = [Mux(b.constant(1), most, -most) for _ in range(TINY.neurons)]
    column = taps(m, engine.weight_address, weight_latency(TINY), "column")[-1]
    m.d.comb += [bits.word_valid.eq(idle & b.free()), fields.weights.eq(Array(weights)[column])]

    field, state = b.part("fields.fields0").read_data.as_signed(), bits.planes.state
    exact = sum(Mux(bit, weight, -weight) for bit, weight in zip(state, weights, strict=True))
    finished = b.past(b.flag(engine.done, ~engine.done & ~idle))
    b.never("a run leaves the exact field", finished & (field != exact), ("flow.double", 0))
    updates = b.signal("flow.iterations")
    b.force("flow.iterations", b.free(len(updates)), when=idle)  # No trace has to count that far.
    b.never(
        "each update is done in 25 cycles",
        b.lasting(~idle & (updates == b.past(updates)), 24),
        ("flow.iterations", 0),
    )
    counted = ~idle & b.past(~idle) & (updates != b.past(updates))
    b.never(
        "updates count up by one, and none follows the limit",
        counted & ((updates != b.past((updates + 1)[:8])) | b.past(updates == engine.limit)),
        ("flow.at_limit", 0),
    )
    b.reach("the greatest field", finished & (field == -2 * most))
    return b


class _SixBitVectors(Formats):
    vector_bits = 6


def normaliser() -> Bench:
    """The reciprocal square root of any energy, with vectors narrower than a core's."""
    b = Bench(unit := Normaliser(_SixBitVectors(2, 6)))
    idle = b.in_state("", "IDLE")
    b.drive(unit.energy)
    loaded = b.flag(unit.load, Const(0))
    b.m.d.comb += [unit.load.eq(idle & b.free()), unit.run.eq(loaded & b.free())]
    b.never("it is done in 19 cycles", b.lasting(~idle, 18), ("factor", 0))
    b.reach("the longest run", b.lasting(~idle, 17))
    return b


def catalogue() -> Bench:
    """A catalogue of three entries whose tables hold anything, even chains that loop."""
    b = Bench(unit := Catalogue(TINY.replace(catalogue=3)))
    idle = b.in_state("", "IDLE")
    b.cut("heads.read_data", "labels.read_data", "patterns.read_data")
    b.drive(unit.run, unit.request, unit.early, unit.streaming, unit.state, unit.wanted_slot)
    b.m.d.comb += unit.clear.eq(idle & b.free())
    working = ~idle & ~unit.done & ~unit.early
    b.never("a request is done in 22 cycles", b.lasting(working, 20), ("visiting_4", 0))
    b.reach("a walk along every entry", b.lasting(working, 19))
    return b


PROOFS: dict[str, Proof] = {
    proof.__name__.replace("_", "-"): proof
    for proof in (
        *(flip_queue, frames, ring, products, updates, flow, normaliser, catalogue),
        *(core, dots, waits, ending),
    )
}
