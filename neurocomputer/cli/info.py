"""`neurocomputer info`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.memory_options import (
    memory_argument,
    memory_options,
    open_memory,
    plot_option,
    protect,
    save_plot,
)
from neurocomputer.cli.options import print_json, seed_option
from neurocomputer.text_formatting import escape_text, format_count

if TYPE_CHECKING:
    from neurocomputer.health import Health
    from neurocomputer.memory import Neurocomputer


@click.command()
@memory_argument
@click.option("--list", "only_list", is_flag=True, help="Only list the indices and names.")
@plot_option("--plot", "Draw the weight matrix in this file.")
@seed_option
@memory_options
def command(
    path: Path, only_list: bool, plot: Path | None, seed: int, as_json: bool, **opening: Any
) -> None:
    """Measure a memory: its load, the noise it tolerates, its closest patterns.

    \b
    Example:
      neurocomputer info album.mem --plot weights.png
    """
    from neurocomputer.health import examine

    protect([path], plot)
    with open_memory(path, **opening) as memory:
        stored, config = memory.stored, memory.config
        if plot:
            from neurocomputer.plots import plot_weights

            save_plot(plot_weights(memory), plot)
        health = None if only_list else examine(memory, seed=seed)
    if as_json:
        report = {"memory": path, "neurons": config.neurons, "rule": config.rule}
        if health:
            pairs = [
                pair._asdict() | {"names": [stored.name_of[index] for index in pair[:2]]}
                for pair in health.closest_pairs
            ]
            report |= vars(health) | {"closest_pairs": pairs}
        listing = {"names": stored.names, "indices": stored.indices}
        print_json(report | listing | {"config": config.as_dict(), "metadata": memory.metadata})
    elif health:
        _tell(path, memory, health)
    else:
        for index, name in stored.name_of.items():
            click.echo(f"{index}\t{escape_text(name or '')}")


def _tell(path: Path, memory: Neurocomputer, health: Health) -> None:
    from neurocomputer.health import PROBES, RECALLED
    from neurocomputer.inputs import Preparation

    config, preparation = memory.config, Preparation.from_metadata(memory.metadata)
    click.echo(
        f"{escape_text(path)}: {format_count(health.patterns, 'pattern')}, "
        f"{config.neurons} neurons, {config.rule} rule, {config.weight_bits}-bit weights"
    )
    rows = []
    if level := preparation.picture_threshold:
        how = "each at its own threshold" if isinstance(level, str) else f"white above {level:g}"
        rows.append(("Pictures", "{}x{}, {}".format(*preparation.size(config.neurons), how)))
    if preparation.value_threshold is not None:
        rows.append(("Grey values", f"+1 above {preparation.value_threshold:g}"))
    if health.patterns:
        room = f" of at most {config.capacity}" if config.rule == "projection" else ""
        true_load = f"{health.true_load:.2f} against the {health.varying_bits} bits that vary"
        newest = "the newest " if health.measured < health.patterns else ""
        noise = "none: it fails even on clean probes"
        if health.tolerated_noise is not None:
            flow = f"{health.tolerated_noise_flow or 0:.1%} by update flow alone"
            noise = f"{health.tolerated_noise:.1%} of the bits ({flow})"
        rows += [
            ("Rank", f"{health.rank}{room}"),
            ("Load", f"{health.load:.2f} per neuron; {true_load}"),
            ("Fixed points", f"{health.fixed_points} of {newest}{health.measured}"),
            ("Noise tolerated", noise),
            ("", f"meaning that {RECALLED:.0%} of {PROBES} probes end with every bit right"),
        ]
    names = memory.stored.name_of

    def label(index: int) -> str:
        name = names[index]
        is_unique = name and memory.stored.names.count(name) == 1
        return escape_text(name if is_unique else f"{name or ''} #{index}".lstrip())

    for place, (first, second, distance) in enumerate(health.closest_pairs):
        pair = f"{label(first)} and {label(second)}"
        apart = f"{format_count(distance, 'bit')} apart ({distance / config.neurons:.1%})"
        rows.append(("" if place else "Most alike", f"{pair}: {apart if distance else 'the same'}"))
    for title, text in rows:
        click.echo(f"  {title:<17}{text}")
    for advice in health.advice:
        click.echo(f"\n{textwrap.fill(advice, 80)}")
