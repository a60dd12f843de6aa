"""What `store`, `recall`, `forget`, `info` and `sweep` share."""

import dataclasses
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.options import Command, backend_option, config_options, json_option
from neurocomputer.golden.errors import name_file_in_errors
from neurocomputer.text_formatting import escape_text, format_shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from neurocomputer.inputs.reader import Inputs, Summary
    from neurocomputer.memory import Neurocomputer

#: Items of one kind that a report lists before it only counts them.
MAX_LISTED = 10
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _together(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _size(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX*,]\s*(\d{1,9})\s*)?", text)):
        raise click.BadParameter(f"write a size as 32 or 40x30, not {text!r}")
    return int(found[1]), int(found[2] or found[1])


def _plot_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and (path.suffix.lower() not in _PLOT_SUFFIXES or not path.parent.is_dir()):
        kinds = ", ".join(_PLOT_SUFFIXES)
        raise click.BadParameter(f"{path} must end in {kinds}, and be in a folder that exists")
    return path


def plot_option(name: str, help_text: str) -> Callable[[Command], Command]:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option(name, type=kind, callback=_plot_path, help=help_text)


memory_argument = click.argument("path", metavar="MEMORY", type=click.Path(path_type=Path))
files_argument = click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
#: Each is a keyword argument of `read_patterns`, which validates it.
READING_OPTIONS: dict[str, dict[str, Any]] = {
    "size": {
        "callback": _size,
        "metavar": "WxH",
        "help": "The size of one pattern. Pictures are scaled to it.",
    },
    "threshold": {
        "type": float,
        "help": "Grey values above this are +1. Tables need it; each picture finds its own.",
    },
    "format": {"metavar": "NAME", "help": "Of a text file: table, art, binary, hex or decimal."},
    "layout": {"metavar": "NAME", "help": "What the patterns are: rows, columns or grids."},
    "name_column": {
        "metavar": "WHICH",
        "help": "A table's names: first, last, none, a header, or last:K for K one-hot columns.",
    },
    "labels": {"metavar": "FILE", "help": "A file of names, or their key in an .npz file."},
    "array": {"metavar": "KEY", "help": "The array to read from an .npz file."},
    "word_bits": {"type": int, "help": "The width of a word in a $readmemh or .coe file."},
    "ink": {"metavar": "CHAR", "help": "The character that is +1 in ASCII art."},
    "footer_rows": {"type": int, "help": "Rows to leave out at the end of a table."},
    "hash_rows": {"metavar": "KIND", "help": "Full rows that start with #: names or comments."},
    "ignore_headers": {"is_flag": True, "help": "Match a table's columns by position."},
}
reading_options = _together(
    *(
        click.option(f"--{name.replace('_', '-')}", **details)
        for name, details in READING_OPTIONS.items()
    )
)
memory_options = _together(
    backend_option("golden"),
    click.option(
        "--overwrite", is_flag=True, help="Replace patterns that only the board on the port holds."
    ),
    config_options,
    json_option,
)


def check_board(backend: str, overwrite: bool) -> int | None:
    """Refuse to wipe a board's patterns. Returns its neurons, if it is a board."""
    from neurocomputer.backends import LOCAL_BACKENDS, board_config, protect_board

    if not overwrite:
        protect_board(backend)
    return None if backend in LOCAL_BACKENDS else board_config(backend).neurons


def check_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A configuration file sets fields of `Config`, and no other argument of `Neurocomputer`."""
    from neurocomputer.golden.config import Config
    from neurocomputer.golden.validation import one_of

    for key in settings:
        one_of("a configuration key", key, [field.name for field in dataclasses.fields(Config)])
    return settings


def open_memory(
    path: Path, backend: str, overwrite: bool, settings: dict[str, Any], *, to_change: bool = False
) -> Neurocomputer:
    """The memory in a file, on a backend."""
    from neurocomputer.memory import Neurocomputer
    from neurocomputer.memory_file import read_memory

    image = read_memory(path)
    if to_change and backend == "float" and image.weights.dtype.kind != "f":
        raise ValueError(f"the float backend would leave {path} with weights that no core can load")
    return Neurocomputer.from_image(
        image, backend=backend, overwrite=overwrite, **check_settings(settings)
    )


def protect(inputs: Iterable[Path], *outputs: Path | None) -> None:
    """Refuse to write a result over a file that the command reads."""
    targets = {output.resolve() for output in outputs if output and output.exists()}
    for path in set(inputs) if targets else ():
        if path.resolve() in targets:
            raise ValueError(f"{path} is an input, and would be overwritten: choose another name")


def save_plot(figure: Figure, path: Path) -> None:
    with name_file_in_errors(path):
        figure.savefig(path)
    click.echo(f"Wrote {escape_text(path)}", err=True)


def report_inputs(inputs: Inputs) -> None:
    """Say on standard error what was read. Files that were read alike share a line."""
    groups: dict[tuple[str, str], list[Summary]] = {}
    for summary in inputs.summaries:
        groups.setdefault((summary.details, summary.name_origin), []).append(summary)
    for (details, name_origin), group in groups.items():
        shape = format_shape(sum(item.pattern_count for item in group), inputs.patterns.shape[1])
        source = group[0].source + f" and {len(group) - 1:,} more" * (len(group) > 1)
        line = f"Read {shape} from {source} ({details}), named by {name_origin}."
        click.echo(escape_text(line), err=True)


def format_reading_options(reading: dict[str, Any]) -> list[str]:
    """The arguments that give the reading options again, except those that a memory remembers."""
    arguments = []
    for name, value in reading.items():
        if name not in ("size", "threshold") and value is not None and value is not False:
            arguments += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
    return arguments


def echo_some(lines: list[str], *, err: bool = False) -> None:
    for line in lines[:MAX_LISTED]:
        click.echo(f"  {escape_text(line)}", err=err)
    if len(lines) > MAX_LISTED:
        click.echo(f"  ... and {len(lines) - MAX_LISTED:,} more (--json lists all)", err=err)
