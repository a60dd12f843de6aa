"""`neurocomputer program`."""

from pathlib import Path

import click

from neurocomputer.cli.options import json_option, print_json


@click.command()
@click.argument("build", type=click.Path(exists=True, path_type=Path))
@click.argument("loader_options", nargs=-1, metavar="[-- LOADER_OPTIONS...]")
@click.option("--flash", is_flag=True, help="Write the flash, which lasts through power-off.")
@click.option("--programmer", metavar="NAME", help="The board's name in openFPGALoader.")
@json_option
def command(
    build: Path, loader_options: tuple[str, ...], flash: bool, programmer: str | None, as_json: bool
) -> None:
    """Load a bitstream into a board, through openFPGALoader.

    BUILD is the folder that `neurocomputer build` wrote. The bitstream goes into the FPGA's SRAM
    unless you pass --flash, which a stock iCEBreaker needs. A ULX3S keeps its bootloader. Whatever
    follows -- goes to openFPGALoader.

    \b
    Example:
      neurocomputer program build/ulx3s-85f
    """
    from neurocomputer.boards.program import program

    report = program(
        build,
        flash=flash,
        programmer=programmer,
        options=loader_options,
        echo=lambda line: click.echo(line, err=True),
    )
    target = "flash" if flash else "SRAM"
    if as_json:
        print_json({"target": target} | {key: report[key] for key in ("board", "baud", "config")})
    else:
        click.echo(f"Loaded the {target} of {report['board']}.")
