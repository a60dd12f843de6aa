"""`neurocomputer build`."""

import shlex
import time
from pathlib import Path
from typing import Any

import click

from neurocomputer.cli.cores import (
    board_option,
    cores_option,
    describe_core,
    recall_only_design,
    recall_only_option,
)
from neurocomputer.cli.options import config_options, json_option, print_json, seed_option
from neurocomputer.cli.preload import memory_option, preload_on


@click.command()
@board_option(required=True)
@config_options
@memory_option
@recall_only_option
@cores_option
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the bitstream, its report and the logs.  [default: build/BOARD]",
)
@click.option(
    "--clock",
    type=float,
    metavar="MHZ",
    help="Fail unless this clock is met. By default, the board's own, lowered if need be.",
)
@click.option(
    "--baud",
    type=int,
    metavar="RATE",
    help="The serial port's rate.  [default: the fastest that the board allows, up to 3000000]",
)
@seed_option
@click.option(
    "--seeds",
    type=click.IntRange(1, 1000),
    default=1,
    metavar="N",
    help="Try up to N placer seeds, from --seed on, until one meets timing.",
)
@json_option
def command(
    board_name: str,
    settings: dict[str, Any],
    memory_path: Path | None,
    recall_only: bool,
    cores: int | None,
    output: Path | None,
    clock: float | None,
    baud: int | None,
    seed: int,
    seeds: int,
    as_json: bool,
) -> None:
    """Build a bitstream of the core behind a board's serial port.

    Sizes that you leave out are chosen to fit the board. If timing fails, there is no bitstream.

    \b
    Example:
      neurocomputer build --board icebreaker --output build/icebreaker
      neurocomputer build --board ulx3s-85f --recall-only --memory album.mem --cores 2
    """
    from rich.console import Console

    from neurocomputer.boards.build import build, select_pll
    from neurocomputer.boards.definition import load_board
    from neurocomputer.boards.fit import choose
    from neurocomputer.hdl.cost import RESOURCE_NAMES
    from neurocomputer.hdl.dispatcher import RecallOnlyCore
    from neurocomputer.sim.tools import find_tool

    board = load_board(board_name)
    if cores is not None and not recall_only:
        raise ValueError("--cores needs --recall-only")
    if recall_only:
        core, loss = recall_only_design(memory_path, settings, cores, board)
        design: dict[str, Any] = {"config": core, "core": RecallOnlyCore, "quantisation": loss}
    elif memory_path:
        config, memory = preload_on(board, memory_path, settings)
        design = {"config": config, "memory": memory}
    else:
        design = {"config": choose(board, settings)}
    # Refuse an impossible clock or rate before Yosys is installed.
    select_pll(board, design["config"], clock, baud)
    output = output or Path("build", Path(board_name).stem)
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.print(f"{board.name}: {describe_core(design['config'])}")
    yosys, start = find_tool("yosys"), time.monotonic()

    def progress(step: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - start), 60)
        console.print(f"{minutes:3}:{seconds:02}  {step}")

    with console.status("Working"):
        report = build(
            board,
            output=output,
            yosys=yosys,
            clock_mhz=clock,
            baud=baud,
            seeds=range(seed, seed + seeds),
            progress=progress,
            **design,
        )
    if as_json:
        print_json(report)
        return
    click.echo(f"Wrote {output / report['bitstream']}")
    click.echo(
        f"  clock: {round(report['clock_mhz'], 2):g} MHz (the routed design allows "
        f"{report['fmax_mhz']:.2f})"
    )
    if untimed_path := report["untimed_path"]:
        click.echo(
            "  paths that nextpnr does not time (multipliers, RAM ports): bounded at "
            f"{untimed_path['fmax_mhz']:.2f} MHz"
        )
    click.echo(f"  serial port: {report['baud']:,} baud")
    for kind, name in RESOURCE_NAMES.items():
        if available := report["available"][kind]:
            click.echo(f"  {name}: {report['resources'][kind]:,} of {available:,}")
    flash_option = " --flash" if board.family.usually_flash_only else ""
    click.echo(f"Load it with: neurocomputer program {shlex.quote(str(output))}{flash_option}")
