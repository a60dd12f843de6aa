"""`neurocomputer store`."""

import contextlib
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.memory_options import (
    check_board,
    check_settings,
    echo_some,
    files_argument,
    format_reading_options,
    memory_argument,
    memory_options,
    open_memory,
    reading_options,
    report_inputs,
)
from neurocomputer.cli.options import print_json
from neurocomputer.golden.errors import MemoryFullError
from neurocomputer.text_formatting import escape_text, format_count

if TYPE_CHECKING:
    from neurocomputer.inputs import Inputs
    from neurocomputer.memory import Neurocomputer


@click.command()
@memory_argument
@files_argument
@reading_options
@memory_options
def command(
    path: Path,
    files: tuple[Path, ...],
    backend: str,
    overwrite: bool,
    settings: dict[str, Any],
    as_json: bool,
    **reading: Any,
) -> None:
    """Add patterns from files to a memory file.

    FILES are pictures, tables, bit strings, $readmemh and .coe files, ASCII art, NumPy or IDX
    files, or directories of them. A new MEMORY takes its size from them. What it holds already,
    under the same name, is left as it is.

    \b
    Example:
      neurocomputer store album.mem photos/
      neurocomputer store digits.mem digits.csv --threshold 8
      neurocomputer store font.mem font.hex --size 8x16
    """
    from neurocomputer.inputs import Preparation, pictures, read_patterns
    from neurocomputer.memory import Neurocomputer
    from neurocomputer.progress import uninterrupted
    from neurocomputer.safe_writing import locked

    if path.is_dir() or path.suffix.lower() in (*pictures.SUFFIXES, ".csv", ".tsv", ".npy"):
        raise ValueError(f"the first argument names the memory file, such as my.mem, not {path}")
    with locked(path), contextlib.ExitStack() as stack:
        if is_new := not path.exists():
            neurons = check_settings(settings).get("neurons", check_board(backend, overwrite))
            inputs = read_patterns(files, neurons=neurons, **reading)
            # A board would otherwise go on with whatever rule it last had.
            settings = settings | {"neurons": inputs.patterns.shape[1]}
            memory = stack.enter_context(Neurocomputer(backend=backend, overwrite=True, **settings))
        else:
            memory = open_memory(path, backend, overwrite, settings, to_change=True)
            before = Preparation.from_metadata(stack.enter_context(memory).metadata)
            inputs = read_patterns(files, before, neurons=memory.config.neurons, **reading)
            _require_same_preparation(path, before.as_metadata(), inputs)
        report_inputs(inputs)
        memory.metadata |= inputs.preparation.as_metadata()
        report, stop = _store(memory, inputs)
        if report["added"]:
            with uninterrupted():
                memory.save(path)
        report = {"memory": path, "neurons": memory.config.neurons, **report}
        if as_json:
            print_json(report | inputs.preparation.as_metadata())
        _print_report(report, memory, inputs, err=as_json)
    if isinstance(stop, MemoryFullError):
        left = report["left_out"]
        raise ValueError(
            f"{stop}. {path} is saved without the last {len(left)}, from {left[0]!r} on"
        )
    if stop:
        click.echo("Interrupted. The same command stores the rest.", err=True)
        raise stop
    if is_new and not as_json:
        words = ["neurocomputer", "recall", str(path), str(files[0]), "--noise", "0.1"]
        words += format_reading_options(reading)
        click.echo(f"Try it: {escape_text(shlex.join(words))}")


def _require_same_preparation(path: Path, remembered: dict[str, Any], inputs: Inputs) -> None:
    for key, value in inputs.preparation.as_metadata().items():
        if remembered.get(key, value) != value:
            raise ValueError(
                f"the patterns in {path} have a {key.replace('_', ' ')} of {remembered[key]}, not "
                f"{value}: leave the option out, or start a new memory"
            )


def _new_patterns(memory: Neurocomputer, inputs: Inputs) -> dict[int, str]:
    """The inputs to store, by index, with their names. A stream is refreshed by a repeat."""
    stored, new = memory.stored, {}
    held = set(zip(stored.names, map(bytes, stored.patterns), strict=True))
    taken = set(stored.names)
    for index, is_picture in enumerate(inputs.from_pictures):
        name, bits = inputs.names[index], bytes(inputs.patterns[index])
        if is_picture and name in taken and (name, bits) not in held:
            name = inputs.files[index].as_posix()
        if memory.rule.fades or (name, bits) not in held:
            new[index] = name
    return new


def _store(memory: Neurocomputer, inputs: Inputs) -> tuple[dict[str, Any], BaseException | None]:
    """Store as much as fits, or as there is time for. Returns a report, and what stopped it."""
    new, earlier, first = _new_patterns(memory, inputs), memory.stored, memory.next_index
    patterns, names = inputs.patterns[list(new)], list(new.values())
    stop: BaseException | None = None
    try:
        memory.store(patterns, names)
    except MemoryFullError as error:
        stop = error
    except KeyboardInterrupt as interrupt:
        if memory.rule.repeats:
            raise  # Its passes are unfinished, so the old file is the better memory.
        stop = interrupt
    added = (memory.next_index - first) % (1 << memory.config.index_bits)

    seen: dict[bytes, str] = {}
    for index, pattern in enumerate(earlier.patterns):
        seen.setdefault(bytes(pattern), earlier.label(index))
    same = []
    for name, pattern in zip(names[:added], patterns, strict=False):
        if (bits := bytes(pattern)) in seen:
            same.append([name, seen[bits]])
        seen.setdefault(bits, name)
    flat = (patterns == patterns[:, :1]).all(1)
    report = {
        "patterns": len(memory),
        "added": names[:added],
        "already_stored": [name for index, name in enumerate(inputs.names) if index not in new],
        "left_out": names[added:],
        "duplicates": same,
        "blank": [name for name, blank in zip(names[:added], flat, strict=False) if blank],
    }
    return report, stop


def _print_report(
    report: dict[str, Any], memory: Neurocomputer, inputs: Inputs, *, err: bool
) -> None:
    from neurocomputer.health import is_crowded

    config, how = memory.config, ""
    if any(inputs.from_pictures):
        how = " ({}x{}, black and white)".format(*inputs.preparation.size(config.neurons))
    click.echo(
        f"Stored {format_count(len(report['added']), 'pattern')} of {config.neurons} bits{how}. "
        f"{escape_text(report['memory'])} now holds {len(memory):,}.",
        err=err,
    )
    if report["already_stored"]:
        click.echo(f"Skipped {len(report['already_stored']):,} that it held already.", err=err)
    if report["duplicates"]:
        click.echo("Some are duplicates, and a recall gives the earlier name:", err=err)
        lines = [
            f"{name} is the same pattern as {'an earlier ' * (name == first)}{first}"
            for name, first in report["duplicates"]
        ]
        echo_some(lines, err=err)
    if report["blank"]:
        click.echo("Some are blank, with every bit the same:", err=err)
        echo_some(report["blank"], err=err)
    if is_crowded(memory, memory.rank):
        click.echo("It is crowded: `neurocomputer info` says how much noise it takes.", err=err)
