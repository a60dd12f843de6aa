"""From the options of `build`, `emulate` and their kin to a core, and from a core to words."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.options import Command

if TYPE_CHECKING:
    from neurocomputer.boards.definition import Board
    from neurocomputer.golden.config import Config
    from neurocomputer.golden.recall_only import RecallOnlyConfig
    from neurocomputer.memory import Neurocomputer

recall_only_option = click.option(
    "--recall-only", is_flag=True, help="Update flow alone, on narrow weights trained on the host."
)
cores_option = click.option(
    "--cores", type=int, help="With --recall-only: recalls in progress at once.  [default: 1]"
)


def board_option(*, required: bool) -> Callable[[Command], Command]:
    return click.option(
        "--board",
        "board_name",
        required=required,
        metavar="NAME",
        help="A name from `neurocomputer boards`, or a TOML file that defines a board.",
    )


def recall_only_design(
    memory_path: Path | None,
    settings: dict[str, Any],
    cores: int | None,
    board: Board | None = None,
) -> tuple[RecallOnlyConfig, dict[str, Any] | None]:
    """The core that the options ask for, and the recall lost to quantisation, which is printed."""
    from neurocomputer.boards.recall_only import fit_recall_only
    from neurocomputer.quantisation import recall_only_config
    from neurocomputer.quantisation_loss import LossMeter
    from neurocomputer.recall_only import read_trained

    memory = read_trained(memory_path) if memory_path else None
    config = recall_only_config(memory, settings if cores is None else settings | {"cores": cores})
    if board:
        any_lanes = "lanes" not in settings
        try:
            config = fit_recall_only(board, config, any_lanes=any_lanes)
        except ValueError as error:
            advice = _describe_widest_fit(board, config, memory, any_lanes=any_lanes)
            raise ValueError(f"{error}\n{advice}") from None
    if memory is None or config.weights is None:
        return config, None
    loss = LossMeter(memory).measure_loss(config.weights, config.iteration_limit)
    click.echo(loss, err=True)
    return config, dataclasses.asdict(loss)


def _describe_widest_fit(
    board: Board, config: RecallOnlyConfig, memory: Neurocomputer | None, *, any_lanes: bool
) -> str:
    """The widest weights that fit `board`, their loss for `memory`, and the options to use them."""
    from neurocomputer.boards.recall_only import find_widest_fit
    from neurocomputer.quantisation import quantise
    from neurocomputer.quantisation_loss import LossMeter

    weight_bits = find_widest_fit(board, config, any_lanes=any_lanes)
    if weight_bits is None:
        return "No width fits: use fewer neurons or cores, or a larger board."
    advice = f"The widest that fits is --weight-bits {weight_bits}"
    if memory is None:
        return f"{advice}."
    meter, weights = LossMeter(memory), quantise(memory, weight_bits, allow_narrow=True)
    if meter.count_lost_patterns(weights):
        advice += " --allow-narrow"
    return f"{advice}. {meter.measure_loss(weights, config.iteration_limit)}"


def describe_core(config: Config | RecallOnlyConfig) -> str:
    """A core's sizes on one line, and its features on another."""
    from neurocomputer.golden.config import Config

    sizes = f"{config.neurons} neurons of {config.weight_bits}-bit weights, lanes {config.lanes}"
    if not isinstance(config, Config):
        weights = "built in" if config.weights else "loaded over the serial port"
        return f"{sizes}, cores {config.cores}\n  recall-only; the weights are {weights}"
    catalogue = f"a catalogue of {config.catalogue}" if config.catalogue else "no catalogue"
    return (
        f"{sizes}, multipliers {config.multipliers}\n  rules: {', '.join(config.rules)}; "
        f"{'' if config.deep else 'no '}deep recall; {catalogue}"
    )
