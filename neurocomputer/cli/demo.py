"""`neurocomputer demo`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli import options
from neurocomputer.cli.memory_options import check_board
from neurocomputer.golden.errors import NeurocomputerError

if TYPE_CHECKING:
    from neurocomputer.demo import Demo


@click.command()
@options.config_options
@options.backend_option("verilator")
@click.option(
    "--noise",
    type=click.FloatRange(0, 1),
    default=0.1,
    show_default=True,
    help="Share of bits to flip.",
)
@click.option("--show", default="FPGA", show_default=True, help="The capital letters to draw.")
@click.option(
    "--waveform",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write Verilator's trace to this VCD file.",
)
@click.option("--overwrite", is_flag=True, help="Replace the memory that a board holds.")
@options.seed_option
@options.json_option
def command(
    settings: dict[str, Any],
    backend: str,
    noise: float,
    show: str,
    waveform: Path | None,
    overwrite: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Store a font's letters in the RTL, and recall them.

    Each letter is recalled from noise and completed from its left half, and every result and
    weight is compared with the golden model. A difference exits with status 1.

    \b
    Example:
      neurocomputer demo
      neurocomputer demo --backend golden --noise 0.2 --show HELLO
    """
    from neurocomputer.demo import picture_side, run_demo
    from neurocomputer.memory import Neurocomputer

    config = options.make_config(settings)
    picture_side(config.neurons)
    if not all("A" <= letter <= "Z" for letter in show.upper()):
        raise ValueError(f"--show takes letters from A to Z, not {show!r}")
    if backend == "verilator":
        click.echo("Starting the Verilated core. A new configuration is compiled first.", err=True)
    fields: dict[str, Any] = settings | {"neurons": config.neurons}
    check_board(backend, overwrite)
    with Neurocomputer(backend=backend, overwrite=True, waveform=waveform, **fields) as memory:
        demo = run_demo(memory, noise, seed)
    report = {"backend": backend, "config": memory.config.as_dict()} | _figures(demo)
    if as_json:
        options.print_json(report)
    else:
        for letter in show.upper():
            click.echo(
                demo.pictures(demo.letters.index(letter), shutil.get_terminal_size().columns)
            )
        _print_summary(report)
    if demo.differences:
        raise NeurocomputerError(
            f"the RTL differs from the golden model in: {', '.join(demo.differences)}"
        )


def _figures(demo: Demo) -> dict[str, Any]:
    def mean(cycles: Any) -> float | None:
        return None if cycles is None else float(cycles.mean())

    return {
        "letters": len(demo.letters),
        "noise": demo.noise,
        "recalled": demo.recalled(demo.denoised),
        "completed": demo.completed and demo.recalled(demo.completed),
        "cycles_per_store": mean(demo.store_cycles),
        "cycles_per_recall": mean(demo.denoised.cycles),
        "cycles_per_completion": demo.completed and mean(demo.completed.cycles),
        "equals_golden": None if demo.differences is None else not demo.differences,
    }


def _print_summary(report: dict[str, Any]) -> None:
    def line(text: str, work: str) -> None:
        cycles = report[f"cycles_per_{work}"]
        click.echo(f"{text:<46}{cycles:>7,.0f} cycles per {work}" if cycles else text)

    config, letters = report["config"], report["letters"]
    click.echo(
        f"{config['neurons']} neurons, {config['lanes']} lanes, {config['weight_bits']}-bit "
        f"weights, {config['rule']} rule, on the {report['backend']} backend"
    )
    line(f"Stored {letters} letters of DejaVu Sans Bold", "store")
    line(f"Recalled {report['recalled']} of {letters} from {report['noise']:.0%} noise", "recall")
    if report["completed"] is not None:
        line(f"Completed {report['completed']} of {letters} from the left half", "completion")
    if report["equals_golden"]:
        click.echo("The RTL equals the golden model in every weight, state and count.")
