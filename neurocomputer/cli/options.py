"""Options that mean the same in every command, and the way that commands report."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.golden.settings_file import read_settings

if TYPE_CHECKING:
    from neurocomputer.golden.config import Config

type Command = Callable[..., Any]

#: Each option's name is a field of `Config`.
_CONFIG_OPTIONS: dict[str, dict[str, Any]] = {
    "neurons": {"type": int, "help": "Bits in a pattern."},
    "rule": {"metavar": "NAME", "help": "projection (default), hebb, widrow-hoff or stream."},
    "lanes": {"type": int, "help": "Weights added per cycle in a recall."},
    "multipliers": {"type": int, "help": "Weights rewritten per cycle in a store."},
    "weight_bits": {"type": int, "help": "Bits in a weight; derived from --neurons by default."},
    "capacity": {"type": int, "help": "The greatest rank; 0.8 of --neurons by default."},
    "catalogue": {"type": int, "help": "Entries in the catalogue of patterns; 0 leaves it out."},
    "allow_narrow": {"is_flag": True, "help": "Permit weights too narrow to learn safely."},
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Random seed."
)


def backend_option(default: str) -> Callable[[Command], Command]:
    """Give a command `backend`, from `--backend` and `--baud`."""
    option = click.option(
        "--backend",
        default=default,
        show_default=True,
        metavar="NAME",
        help="golden, verilator, float, or a serial port (a device path or a pyserial URL).",
    )
    return lambda command: option(baud_option(command))


def baud_option(command: Command) -> Command:
    """Add `--baud`, which reaches the command in its `backend`, as `PORT@BAUD`."""

    @functools.wraps(command)
    def with_baud(*, backend: str, baud: int | None, **arguments: Any) -> Any:
        return command(backend=backend if baud is None else _join_baud(backend, baud), **arguments)

    return click.option(
        "--baud",
        type=click.IntRange(min=1),
        metavar="RATE",
        help="The only rate to try on the serial port.  [default: each in turn]",
    )(with_baud)


def _join_baud(backend: str, baud: int) -> str:
    from neurocomputer.backends import LOCAL_BACKENDS
    from neurocomputer.serial_port import split_baud

    if backend in LOCAL_BACKENDS:
        raise click.UsageError(f"--baud needs a serial port as --backend, not {backend}")
    port, included = split_baud(backend)
    if included not in (None, baud):
        raise click.UsageError(f"--baud {baud} contradicts --backend {backend}")
    return f"{port}@{baud}"


def config_options(command: Command) -> Command:
    """Give a command `settings`: the fields of `Config` set by `--config` and, over it, options."""

    @functools.wraps(command)
    def with_settings(*, config_file: Path | None, **arguments: Any) -> Any:
        settings = read_settings(config_file) if config_file else {}
        for name in _CONFIG_OPTIONS:
            if (value := arguments.pop(name)) is not None:
                settings[name] = value
        return command(settings=settings, **arguments)

    decorated: Command = click.option(
        "--config",
        "config_file",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A TOML file of configuration fields. Options override it.",
    )(with_settings)
    for name, details in reversed(_CONFIG_OPTIONS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", default=None, **details)(decorated)
    return decorated


def make_config(settings: dict[str, Any]) -> Config:
    """The configuration that `settings` ask for."""
    from neurocomputer.golden.config import DEFAULT_NEURONS, Config

    return Config.from_mapping({"neurons": DEFAULT_NEURONS} | settings)


def mark(passed: bool) -> str:
    """What starts the line that reports one check."""
    return click.style("ok  ", "green") if passed else click.style("FAIL", "red")


def print_json(document: Any) -> None:
    """Print a report on standard output. NumPy values become plain ones, and paths text."""
    click.echo(json.dumps(document, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
