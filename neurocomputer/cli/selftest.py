"""`neurocomputer selftest`."""

import contextlib

import click

from neurocomputer.cli.cores import describe_core
from neurocomputer.cli.options import baud_option, json_option, mark, print_json, seed_option
from neurocomputer.golden.errors import NeurocomputerError


@click.command()
@click.option(
    "--backend",
    required=True,
    metavar="PORT",
    help="The board's serial port: a device path or a pyserial URL.",
)
@baud_option
@click.option("--overwrite", is_flag=True, help="Erase the memory that the board holds.")
@seed_option
@json_option
def command(backend: str, overwrite: bool, seed: int, as_json: bool) -> None:
    """Check a connected board against the golden model, bit for bit.

    It runs the scenarios of `verify`, and leaves the board empty. A board that holds a memory is
    refused without --overwrite. A difference exits with status 1.

    \b
    Example:
      neurocomputer selftest --backend /dev/ttyUSB1
    """
    from neurocomputer.backends import LOCAL_BACKENDS
    from neurocomputer.selftest import borrowed, run_scenario
    from neurocomputer.serial_link import SerialLink
    from neurocomputer.serial_port import split_baud
    from neurocomputer.sim.scenarios import scenario_names

    port, _ = split_baud(backend)
    if port in LOCAL_BACKENDS:
        raise ValueError(f"--backend must be a serial port, not {port}: `verify` checks the RTL")
    results = []
    with (
        contextlib.closing(SerialLink(backend)) as link,
        borrowed(link, overwrite=overwrite) as config,
    ):
        click.echo(f"{port}, at {link.baud:,} baud: {describe_core(config)}", err=True)
        for name in scenario_names(config):
            results.append(result := run_scenario(link, config, name, seed))
            line = f"{mark(not result.mismatch)} {name:<12}{result.packets:>7,} replies"
            click.echo(line, err=as_json)

    failures = [f"{name}: {mismatch.message}" for name, _, mismatch in results if mismatch]
    if as_json:
        entries = [
            result._asdict() | {"mismatch": result.mismatch and result.mismatch._asdict()}
            for result in results
        ]
        report = {"passed": not failures, "port": port, "baud": link.baud, "seed": seed}
        print_json(report | {"config": config.as_dict(), "scenarios": entries})
    if failures:
        summary = f"{len(failures)} of {len(results)} scenarios failed"
        raise NeurocomputerError("\n  ".join([summary, *failures]))
    replies = sum(result.packets for result in results)
    click.echo(f"The board equals the golden model in all {replies:,} replies.", err=as_json)
