"""`neurocomputer sweep`."""

import logging
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.memory_options import (
    READING_OPTIONS,
    check_board,
    check_settings,
    memory_options,
    plot_option,
    protect,
    reading_options,
    report_inputs,
    save_plot,
)
from neurocomputer.cli.options import print_json, seed_option
from neurocomputer.text_formatting import escape_text, format_count

if TYPE_CHECKING:
    from neurocomputer.sweep import Point

_MAX_STEPS = 1000


def _numbers(text: str) -> list[Decimal]:
    if ":" not in text:
        return [Decimal(text)]
    start, stop, step = map(Decimal, text.split(":"))
    if not 0 <= (stop - start) / step < _MAX_STEPS:
        raise ValueError
    return [start + step * count for count in range(int((stop - start) / step) + 1)]


def _list_of(kind: type) -> dict[str, Any]:
    def parse(text: str) -> list[Any]:
        items = [item.strip() for item in text.split(",")]
        try:
            if kind is str:
                return items
            return [kind(str(number)) for item in items for number in _numbers(item)]
        except ValueError, ArithmeticError:
            examples = "12,16 or 12:18:2" if kind is int else "0.1,0.3 or 0.1:0.7:0.2"
            raise ValueError(f"{text!r} is no list or range, such as {examples}") from None

    return {"type": click.types.convert_type(parse), "metavar": "LIST"}


@click.command()
@click.option(
    "--load", "loads", **_list_of(float), help="Patterns per neuron. [default: 0.1:0.7:0.1]"
)
@click.option(
    "--noise", "noises", **_list_of(float), help="Shares of flipped bits. [default: 0.05,0.1,0.2]"
)
@click.option(
    "--desaturation",
    "desaturations",
    **_list_of(float),
    help="Values of D. [default: each rule's own]",
)
@click.option(
    "--method", "methods", **_list_of(str), help="flow, deep or auto. [default: flow,auto]"
)
@click.option("--trials", type=int, help="Memories for each point. [default: 10]")
@click.option("--probes", type=int, help="Probes for each memory and point. [default: 50]")
@click.option(
    "--patterns",
    "files",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Draw patterns from this file or folder, not at random. May be repeated.",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="sweep.csv",
    show_default=True,
    help="The CSV file to write.",
)
@plot_option("--plot", "The plot to write. [default: the CSV file's name, as .png]")
@click.option("--workers", type=int, help="Local processes. [default: one for each core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@seed_option
@reading_options
@memory_options
def command(
    files: tuple[Path, ...],
    output: Path,
    plot: Path | None,
    workers: int | None,
    scheduler: str | None,
    backend: str,
    overwrite: bool,
    settings: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Measure recall against load, noise, rule, weight bits and more.

    A LIST is values with commas, or START:STOP:STEP; every combination is measured. After an
    interruption, the same command goes on where it stopped.

    \b
    Example:
      neurocomputer sweep --load 0.1:0.7:0.1 --noise 0.08 --rule projection,hebb
      neurocomputer sweep --weight-bits 8:16:2 --allow-narrow --load 0.5 --output bits.csv
    """
    from neurocomputer.inputs import read_patterns
    from neurocomputer.sweep import Sweep, plot_sweep, run_sweep, write_csv

    if output.suffix.lower() != ".csv" or not output.parent.is_dir():
        raise ValueError(f"--output must be a .csv file in a folder that exists, not {output}")
    plot, journal = plot or output.with_suffix(".png"), output.with_suffix(".journal")
    reading = {name: options.pop(name) for name in READING_OPTIONS}
    options = {name: value for name, value in options.items() if value is not None}
    for name, axis in (("rule", "rules"), ("weight_bits", "weight_bits")):
        if (values := check_settings(settings).pop(name, None)) is not None:
            options[axis] = values if isinstance(values, list) else [values]
    neurons = settings.pop("neurons", check_board(backend, overwrite))
    if files:
        inputs = read_patterns(files, neurons=neurons, **reading)
        protect(inputs.files, output, plot)
        report_inputs(inputs)
        options |= {"patterns": inputs.patterns, "name": " ".join(map(str, files))}
        most = min(0.7, len(inputs.patterns) / inputs.patterns.shape[1])
        options.setdefault("loads", [most * step / 7 for step in range(1, 8)])
    sweep = Sweep(neurons=neurons, backend=backend, settings=settings, **options)
    # Dask logs a traceback for a lost scheduler, which the error below says in one line.
    logging.getLogger("distributed.client").addFilter(lambda record: not record.exc_info)
    if journal.exists():
        click.echo(f"Going on from {escape_text(journal)}", err=True)
    try:
        points = run_sweep(sweep, workers=workers, scheduler=scheduler, journal=journal)
    except BaseException:
        if journal.exists() and journal.stat().st_size:
            click.echo(f"The same command goes on from {escape_text(journal)}", err=True)
        else:
            journal.unlink(missing_ok=True)
        raise
    write_csv(points, output)
    click.echo(f"Wrote {format_count(len(points), 'point')} to {escape_text(output)}", err=True)
    save_plot(plot_sweep(points), plot)
    journal.unlink(missing_ok=True)
    if as_json:
        print_json({"csv": output, "plot": plot, "points": [vars(point) for point in points]})
    else:
        _print_report(points)


for _option in command.params:
    if _option.name in ("rule", "weight_bits"):
        vars(_option).update(_list_of(str if _option.name == "rule" else int))


def _print_report(points: list[Point]) -> None:
    row = "{:<12}{:>4}  {:<7}{:>5}{:>7}{:>7}{:>8}  {:<13}{:>9}{:>7}".format
    titles = ("rule", "bits", "method", "D", "load", "noise", "recall", "95% interval")
    click.echo(row(*titles, "cycles", "kbit"))
    for p in points:
        parameters = (
            p.rule,
            p.weight_bits,
            p.method,
            f"{p.desaturation:g}",
            f"{p.load:.3f}",
            f"{p.noise:g}",
        )
        rate = (f"{p.recall:.1%}", f"{p.recall_low:.1%}-{p.recall_high:.1%}")
        click.echo(
            row(*parameters, *rate, f"{p.cycles:,.0f}", f"{p.weight_memory_bits / 1024:,.0f}")
        )
    if points[0].cycles_from == "estimate":
        click.echo("The cycles are estimates: --backend verilator counts them.")
