"""`neurocomputer emulate`."""

import contextlib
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
from neurocomputer.cli.options import config_options, json_option, make_config, print_json
from neurocomputer.cli.preload import memory_option


@click.command()
@board_option(required=False)
@config_options
@recall_only_option
@cores_option
@memory_option
@click.option(
    "--socket",
    "socket_port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    help="Serve on this loopback port (0 picks a free one), not on a pseudo-terminal.",
)
@json_option
def command(
    board_name: str | None,
    settings: dict[str, Any],
    recall_only: bool,
    cores: int | None,
    memory_path: Path | None,
    socket_port: int | None,
    as_json: bool,
) -> None:
    """Serve a simulated board on a serial port, until Ctrl-C.

    It prints the port, which any --backend takes. Every byte goes through the UART pins of the
    Verilated design. With --board, the core is the one that `build` would choose for that board.

    \b
    Example:
      neurocomputer emulate --board icebreaker --socket 7777
      neurocomputer selftest --backend socket://localhost:7777
    """
    from neurocomputer.boards.definition import load_board
    from neurocomputer.boards.fit import choose
    from neurocomputer.sim.emulator import EmulatedBoard

    config: Any
    target = load_board(board_name) if board_name else None
    if recall_only:
        config, _ = recall_only_design(memory_path, settings, cores, target)
    elif memory_path or cores is not None:
        raise ValueError("--memory and --cores need --recall-only")
    else:
        config = choose(target, settings) if target else make_config(settings)
    click.echo(f"Emulating {describe_core(config)}\nA new core is compiled first.", err=True)
    board = EmulatedBoard(config)
    # Windows cannot import this, and has been told by now that it cannot run Verilator.
    from neurocomputer.sim.emulator_server import serve_socket, serve_terminal

    def announce(port: str) -> None:
        if as_json:
            print_json({"port": port, "config": config.as_dict()})
        else:
            click.echo(port)
        click.echo(
            f"Ready for --backend {port}. Ctrl-C stops it, and its memory is lost.", err=True
        )

    with contextlib.suppress(KeyboardInterrupt):
        if socket_port is None:
            serve_terminal(board, announce)
        else:
            serve_socket(board, socket_port, announce)
