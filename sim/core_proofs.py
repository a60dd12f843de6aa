"""What is proved of the whole core."""

from amaranth.hdl import Cat, Const, Mux, Value

from neurocomputer.golden.commands import STATUS, Status
from neurocomputer.golden.config import MAX_LIMIT, Config
from neurocomputer.hdl.core import Core
from neurocomputer.hdl.logic import fits
from neurocomputer.hdl.stages import Stages
from neurocomputer.sim.formal import Bench, moves
from neurocomputer.sim.termination import sequencer_rank

TINY = Config(2, weight_bits=6, allow_narrow=True, catalogue=2, read_latency=1)
_COMPARISONS = ("clean", "settled", "overlapping", "noisy")
#: The states that a command may pass through and still be refused.
_CHECKING = (
    *("IDLE", "DECODE", "DRAIN", "REPLY", "CYCLES", "CHECK_VALUE", "CHECK_COLUMN"),
    *("TAKE_PATTERN", "TAKE_MASK", "TAKE_VALUE", "TAKE_COLUMN", "STORE", "SEEN_BEFORE", "ADMIT"),
    *("RESIDUAL", "PROJECTION", "REPROJECT", "REMOVE_SPAN", "REMOVE_SPAN_2", "RENORMALISE"),
    "TRUE_LENGTH",
)


def _control() -> tuple[Bench, Core]:
    """The whole core with every rule, any packets, and any data in its memories and sums."""
    b = Bench(core := Core(TINY.replace(multipliers=1)))
    b.drive(core.command.payload, core.command.valid, core.reply.ready)
    b.cut("vector.term", "vector.scaler.total", "fields.flips", "fields.in_span")
    rams = ["bits.ram", "vector.x", "catalogue.heads", "catalogue.labels", "catalogue.patterns"]
    b.cut(*(f"{ram}.read_data" for ram in rams))
    b.cut("sequencer.energy", *(f"sequencer.{name}" for name in _COMPARISONS))
    return b, core


def core() -> Bench:
    b, unit = _control()
    command, reply = unit.command, unit.reply
    catalogue, script = b.part("catalogue"), b.part("sequencer")._script
    ends, answered = moves(command) & command.payload.last, moves(reply) & reply.payload.last
    owed = b.flag(ends, answered)
    b.never(
        "a stalled reply word stays", b.withdraws(reply), ("sequencer.reply__valid", ~reply.valid)
    )
    b.never(
        "each command gets one reply, after its last word",
        Mux(owed, command.ready, reply.valid),
        ("sequencer.command__ready", 1),
    )

    header = moves(command) & ~b.flag(moves(command), ends)
    opens = reply.valid & ~b.flag(moves(reply), answered)
    refused = b.flag(opens & (reply.payload.data[STATUS["status"].bits] != Status.OK), header)
    too_great, rank_full = b.signal("sequencer._too_great"), b.signal("sequencer.rank_full")
    checking = (
        b.in_state("sequencer", *_CHECKING)
        | (b.in_state("sequencer", "SET") & too_great)
        | (b.in_state("sequencer", "RAISE_RANK") & rank_full)
    )
    registers = Cat(script.registers.values())
    writes = b.part("weights").write.any() | catalogue.adding | catalogue.clear
    b.never(
        "a refused command never gets past the checks",
        refused & b.flag(~checking, header),
        ("sequencer.status", Status.SKIPPED),
    )
    b.never(
        "the checks change no weight, register or entry",
        (checking & writes) | (b.past(checking) & (registers != b.past(registers))),
        ("sequencer.rank", b.in_state("sequencer", "DRAIN")),
    )
    b.reach("a refusal", refused)
    b.reach("a stalled reply", b.past(reply.valid & ~reply.ready))
    b.reach("a command changes the weights", owed & b.part("weights").write.any())
    return b


def dots() -> Bench:
    """The walker's neurons reach the sum in one stage here, and a pass ends any time after them."""
    b, unit = _control()
    dot, term = b.part("vector").dot, b.signal("vector.term")
    b.cut("flow.done", "catalogue.done", "normaliser.done")
    b.force(f"vector.valid_{Stages(unit.config).value + 2}", b.part("vector.walker").valid)
    b.force("vector.done", b.free() & _has_walked(b))
    b.never("no dot product overflows", ~fits(dot + term, len(dot)), ("vector.dot", dot + term))
    b.reach("a sum of two of the least terms", dot == -1 << len(term))
    return b


def _has_walked(b: Bench) -> Value:
    walking = b.part("vector.walker").begin | b.signal("vector.walker.busy")
    return b.part("vector")._active & ~walking


def _surprises(b: Bench) -> dict[str, Value]:
    """What `waits` proves that the vector unit never does, and `ending` relies on."""
    done, changed = b.part("vector").done, b.part("sequencer").weights_changed
    return {
        "no two passes end in successive cycles": done & b.past(done),
        "no weight changes while the self terms are renewed": changed
        & b.in_state("sequencer", "DESATURATE", "RECALL"),
    }


def waits() -> Bench:
    """The units that the sequencer waits for. The other three have benches of their own."""
    b, _ = _control()
    vector, normaliser = b.part("vector"), b.part("normaliser")
    any_state = "sequencer.fsm_state", b.free(len(b.signal("sequencer.fsm_state")))
    b.never(
        "a pass of the vector unit is done in 23 cycles",
        b.lasting(vector.run & ~vector.done, 22),
        ("vector.done", 0),
    )
    early = vector.done & ~_has_walked(b)
    b.never("no pass ends before its walk", early, ("vector.done", b.free()))
    for (name, surprise), broken in zip(
        _surprises(b).items(), (("vector.done", 1), any_state), strict=True
    ):
        b.never(name, surprise, broken)
    b.never(
        "the normaliser never starts before it is loaded",
        normaliser.run & ~b.flag(normaliser.load, Const(0)),
        any_state,
    )
    b.reach("a pass ends", vector.done)
    return b


def ending() -> Bench:
    """With `waits`, every command ends: each step of the sequencer raises its rank."""
    b, unit = _control()
    names = ("vector", "normaliser", "catalogue", "flow")
    idle = b.in_state("sequencer", "IDLE")
    # Any time in a unit, and any counts to start from: more behaviour, in far shorter traces.
    b.cut(*(f"{name}.done" for name in names), f"vector.valid_{Stages(unit.config).write}")
    for name in ("count", "steps", "strength", "exponent", "deep_rounds"):
        b.force(f"sequencer.{name}", b.free(len(b.signal(f"sequencer.{name}"))), when=idle)
    rounds = b.free(len(b.signal("sequencer.rounds")))
    b.force("sequencer.rounds", Mux(rounds == MAX_LIMIT, 0, rounds), when=idle)
    surprised = b.flag(Cat(_surprises(b).values()).any(), Const(0))

    for_unit = Cat(b.part(name).run & ~b.part(name).done for name in names).any()
    for_host = unit.command.ready | (unit.reply.valid & ~unit.reply.ready)
    rank = sequencer_rank(b)
    before = b.past(rank)
    stuck = (rank < before) | ((rank == before) & ~b.past(for_unit | for_host))
    b.never(
        "the sequencer's rank rises, unless it waits for a unit or the host",
        b.past(~idle) & ~idle & stuck & ~surprised,
        ("sequencer.passes", 0),
    )
    b.reach("a doubling of the weights", b.in_state("sequencer", "DOUBLE_2") & ~surprised)
    return b
