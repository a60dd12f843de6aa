"""Fits a recall-only core into a board's block RAM. Synthesis decides whether its logic fits."""

import contextlib

from neurocomputer.boards.definition import Board
from neurocomputer.boards.fit import USUAL_LANES
from neurocomputer.golden.quantised import MIN_BITS
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.hdl.ram_cost import RamShape, place_ram

#: Left for the serial link and the scratch space.
_LINK_BLOCKS = 4


def weight_blocks(board: Board, config: RecallOnlyConfig) -> int:
    """The block RAMs that the weights take."""
    shape = RamShape(config.lanes * config.weight_bits, config.neurons * config.groups)
    placement = place_ram(shape, board.family.name)
    return config.cores * placement.cells * (placement.kind == "block")


def fit_recall_only(board: Board, config: RecallOnlyConfig, *, any_lanes: bool) -> RecallOnlyConfig:
    """`config` if its weights fit or, with `any_lanes`, with as many of the usual lanes as fit."""
    choices = [config]
    if any_lanes:
        # Without RAM in its logic cells, a device spends two blocks on each lane's own fields.
        most = min(config.neurons, 4 if board.resources.sprams else USUAL_LANES)
        choices = [config.replace(lanes=lanes) for lanes in range(most, 0, -1)]
    room = board.resources.block_rams
    roomy = (each for each in choices if weight_blocks(board, each) + _LINK_BLOCKS <= room)
    chosen = next(roomy, None) or min(choices, key=lambda each: weight_blocks(board, each))
    if (blocks := weight_blocks(board, chosen)) >= room:
        raise ValueError(
            f"{config.neurons} neurons at {config.weight_bits} bits, times {config.cores} cores, "
            f"do not fit {board.name}: the weights need {blocks:,} block RAMs (it has {room:,})"
        )
    return chosen


def find_widest_fit(board: Board, config: RecallOnlyConfig, *, any_lanes: bool) -> int | None:
    """The greatest `weight_bits`, up to `config`'s, that `fit_recall_only` accepts."""
    for weight_bits in range(config.weight_bits, MIN_BITS - 1, -1):
        candidate = config.replace(weights=None, weight_bits=weight_bits)
        with contextlib.suppress(ValueError):
            return fit_recall_only(board, candidate, any_lanes=any_lanes).weight_bits
    return None
