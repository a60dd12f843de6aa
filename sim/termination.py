"""A rank that rises with every step of the sequencer, which proves that its loops end.

The states are listed in an order in which they can follow one another. A loop is a counter with the
states of its body. A state's rank is its place at each depth, with the counters in between, read as
one number. It has a fixed width, so it cannot rise for ever.
"""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value

from neurocomputer.golden.commands import IDENTITY
from neurocomputer.hdl.logic import union
from neurocomputer.sim.formal import Bench


class _Loop(NamedTuple):
    counter: Value
    body: Sequence[str | _Loop]


def sequencer_rank(b: Bench) -> Value:
    """For the bench of a core with every rule. A state that is left out ranks with IDLE."""
    return _rank(b, _order(b))[1]


def _order(b: Bench) -> list[str | _Loop]:
    def of(name: str) -> Value:
        return b.signal(f"sequencer.{name}")

    def blocks(state: str) -> _Loop:
        return _Loop(b.signal("vector.walker.block_neuron"), [state, f"{state}_2"])

    def counting(state: str, end: Value) -> _Loop:
        return _Loop((of("taken") - end - 1)[: len(end)], [state])

    def greater(state: str) -> list[str]:
        return [state, f"{state}_COMPARE", f"{state}_GREATER", f"{state}_ROOT"]

    checking = ["DECODE", "TAKE_PATTERN", "TAKE_MASK", "TAKE_VALUE", "TAKE_COLUMN"]
    housekeeping: list[str | _Loop] = [
        *("CLEAR", _Loop(b.signal("vector.walker.block_neuron"), ["ERASE"])),
        *("GET", "CHECK_VALUE", "SET", "READ_ENTRY", "READ_COLUMN"),
        *("CHECK_COLUMN", blocks("WRITE_COLUMN"), "TRACE"),
    ]
    learning: list[str | _Loop] = [
        *("STORE", "SEEN_BEFORE", "ADMIT", "RESIDUAL", "PROJECTION"),
        _Loop(of("passes"), [blocks("REMOVE_SPAN"), "RENORMALISE", "REPROJECT"]),
        *("TRUE_LENGTH", "RAISE_RANK", "STREAM", *greater("STREAM_SCALE")),
        *map(blocks, ("HEBB", "WIDROW-HOFF", "FADE", "FADE_DIAGONAL", "ADD_UNIT")),
        *("DEPENDENT", "LIST", "ADD_ENTRY", "COUNT"),
    ]
    deep_round: list[str | _Loop] = [
        *("CLIP", _Loop(of("varied"), ["SETTLE", "CHECK", "REJECTED", "VARY"])),
        *("LOAD_PROBE", "START_W", "START_U", "NEXT_U", "NEXT_W", blocks("ROUND")),
    ]
    recalling = [_Loop(~of("stale"), ["RECALL", "DESATURATE"]), _Loop(of("rounds"), deep_round)]
    unlearning_step: list[str | _Loop] = [
        *("UNLEARN_NEXT", "UNLEARN_TEST", "MEASURE", blocks("DOUBLE")),
        *("RANDOM_STATE", "RANDOM_FIELDS", "NARROW_FIELDS", *greater("UNLEARN_SCALE")),
        blocks("SUBTRACT_UNIT"),
    ]
    unlearning: list[str | _Loop] = [
        "UNLEARN",
        *(counting("SQUARE_COUNT", of("most_rank")), counting("SCALE_FLOOR", of("exponent"))),
        *(_Loop(Cat(of("floor"), of("steps")), unlearning_step), "UNLEARNT"),
    ]
    sent = of("x_address") - b.in_state("sequencer", "WEIGHT")
    replying: list[str | _Loop] = [
        *("DRAIN", "REPLY", *(f"IDENTITY_{number}" for number in range(len(IDENTITY)))),
        *("VALUE", "FLIPS", "INDEX", "PATTERN", "DISTANCE"),
        *(_Loop(sent[:-1], ["FETCH_WEIGHT", "WEIGHT"]), "CYCLES"),
    ]
    return ["IDLE", *checking, *housekeeping, *learning, *recalling, *unlearning, *replying]


def _rank(b: Bench, order: Sequence[str | _Loop]) -> tuple[Value, Value]:
    """Whether the sequencer is in one of these states, and if so its rank among them."""
    inside, ranks = [], []
    for item in order:
        if isinstance(item, str):
            is_inside, rank = b.in_state("sequencer", item), Cat()
        else:
            is_inside, rank = _rank(b, item.body)
            rank = Cat(rank, item.counter)
        inside.append(is_inside)
        ranks.append(rank)
    width = max(map(len, ranks))
    placed = (
        Mux(is_inside, rank | Const(place << width), 0)
        for place, (is_inside, rank) in enumerate(zip(inside, ranks, strict=True))
    )
    return Cat(inside).any(), union(placed)
