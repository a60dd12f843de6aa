"""`neurocomputer boards`."""

from pathlib import Path

import click

from neurocomputer.cli.options import json_option, print_json


@click.command()
@click.argument("builds", nargs=-1, type=click.Path(exists=True, path_type=Path))
@json_option
def command(builds: tuple[Path, ...], as_json: bool) -> None:
    """List the built-in boards and their default cores.

    Given the folders of finished BUILDS, print their resources, clocks and times as a Markdown
    table. That counts each core's cycles in Verilator.

    \b
    Examples:
      neurocomputer boards
      neurocomputer boards build/*
    """
    if builds:
        _tabulate(builds, as_json)
    else:
        _list(as_json)


def _tabulate(builds: tuple[Path, ...], as_json: bool) -> None:
    from neurocomputer.board_table import as_markdown, board_rows
    from neurocomputer.boards.report import read_report

    rows = board_rows([read_report(build) for build in builds])
    if as_json:
        print_json({"builds": rows})
    else:
        click.echo(as_markdown(rows))


def _list(as_json: bool) -> None:
    from rich.console import Console
    from rich.table import Table

    from neurocomputer.boards.built_in import BUILT_IN
    from neurocomputer.boards.definition import load_board
    from neurocomputer.boards.fit import choose
    from neurocomputer.golden.config import RULES

    cores = [(board, choose(board, {})) for board in map(load_board, BUILT_IN)]
    if as_json:
        boards = [board.as_dict() | {"config": config.as_dict()} for board, config in cores]
        print_json({"boards": boards})
        return
    table = Table("Board", "Device", box=None, pad_edge=False)
    for heading in ("Neurons", "Lanes", "MHz"):
        table.add_column(heading, justify="right")
    table.add_column("Rules")
    for board, config in cores:
        rules = "all" if config.rules == RULES else ", ".join(config.rules)
        figures = (config.neurons, config.lanes, round(board.pll(board.clock_mhz).mhz, 2))
        table.add_row(board.name, board.device, *(f"{figure:g}" for figure in figures), rules)
    Console().print(table)
