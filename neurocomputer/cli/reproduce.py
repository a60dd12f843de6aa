"""`neurocomputer reproduce`: the papers' results beside measured ones."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from neurocomputer.cli.options import (
    backend_option,
    config_options,
    json_option,
    print_json,
    seed_option,
)

if TYPE_CHECKING:
    from neurocomputer.experiments import Report


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
@backend_option("golden")
@click.option("--full", is_flag=True, help="Take more samples, as docs/results.md does.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    default="reproduced",
    show_default=True,
    help="The folder for each experiment's figure, NAME.png, and table, NAME.md.",
)
@click.option("--overwrite", is_flag=True, help="Use a board even if that erases its memory.")
@seed_option
@json_option
@config_options
def command(
    names: tuple[str, ...],
    backend: str,
    full: bool,
    output: Path,
    overwrite: bool,
    seed: int,
    as_json: bool,
    settings: dict[str, Any],
) -> None:
    """Measure the papers' results again, beside the published values.

    \b
    NAME is any of these; all run by default.
      On any backend:  capacity, radius, radius-table, cycles, update-flow,
                       stream, widrow-hoff, unlearning
      In floats only:  case-a, case-b, case-c

    Each experiment has its own size. For a board, give its --neurons. A result that disagrees
    with a paper is a finding, so the exit status is still 0.

    \b
    Example:
      neurocomputer reproduce radius-table cycles --backend verilator
    """
    from neurocomputer.experiments import EXPERIMENTS, Lab
    from neurocomputer.experiments.figures import draw
    from neurocomputer.golden.errors import write_file
    from neurocomputer.golden.validation import one_of

    chosen = {name: EXPERIMENTS[one_of("NAME", name, EXPERIMENTS)] for name in names or EXPERIMENTS}
    lab = Lab(backend, full, seed, settings, overwrite)
    source = click.get_current_context().get_parameter_source("backend")
    float_only = [name for name, experiment in chosen.items() if not experiment.on_chip]
    if float_only and backend != "float" and source != ParameterSource.DEFAULT:
        reason = f"{', '.join(float_only)}: only --backend float lets unlearning fail"
        if names:
            raise ValueError(f"{backend} cannot run {reason}")
        click.echo(f"Leaving out {reason}.", err=True)
        chosen = {name: chosen[name] for name in chosen if name not in float_only}
    output.mkdir(parents=True, exist_ok=True)
    documents = []
    for name, experiment in chosen.items():
        used = backend if experiment.on_chip else "float"
        # A fresh lab has fresh random numbers, so a result does not depend on what ran before.
        report = experiment.run(dataclasses.replace(lab, backend=used))
        draw(report, figure := output / f"{name}.png")
        write_file(output / f"{name}.md", report.markdown())
        if as_json:
            document = dataclasses.asdict(report)
            for fields, row in zip(document["rows"], report.rows, strict=True):
                del fields["style"]
                fields["agrees"] = row.verdict or None
            documents.append({"name": name, "backend": used, "figure": figure} | document)
        else:
            _show(f"{name}, on the {used} backend", report, figure)
    if as_json:
        print_json({"seed": seed, "full": full, "experiments": documents})


def _show(subtitle: str, report: Report, figure: Path) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from neurocomputer.experiments.report import COLUMNS

    colours = {"yes": "green", "maybe": "yellow", "no": "red", "": ""}
    table = Table(*COLUMNS, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.columns[4].no_wrap = True
    for row in report.rows:
        *cells, verdict = row.cells()
        table.add_row(*cells, Text(verdict, colours[verdict]))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(Text.assemble((report.title, "bold"), f" ({subtitle})"))
    console.print(report.method, table, f"Figure: {figure}\n")
