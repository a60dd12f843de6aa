"""`neurocomputer forget`."""

import difflib
from pathlib import Path
from typing import Any

import click

from neurocomputer.cli.memory_options import (
    echo_some,
    memory_argument,
    memory_options,
    open_memory,
)
from neurocomputer.cli.options import print_json
from neurocomputer.text_formatting import escape_text, format_count


@click.command()
@memory_argument
@click.argument("names", nargs=-1)
@click.option(
    "--index", "indices", type=int, multiple=True, help="Forget by index. May be repeated."
)
@memory_options
def command(
    path: Path, names: tuple[str, ...], indices: tuple[int, ...], as_json: bool, **opening: Any
) -> None:
    """Remove patterns from a memory file, as if it had never held them.

    A name removes every pattern that has it. `info --list` shows the names and indices.

    \b
    Example:
      neurocomputer forget album.mem cat rocket
    """
    from neurocomputer.progress import uninterrupted
    from neurocomputer.safe_writing import locked

    if not names and not indices:
        raise click.UsageError("Give the names of the patterns to forget, or --index.")
    if not path.exists():
        raise ValueError(f"there is no memory file {path}")
    with locked(path), open_memory(path, to_change=True, **opening) as memory:
        before = memory.stored
        _require_names(path, names, [name for name in before.names if name])
        memory.forget(*names, *indices)
        with uninterrupted():
            memory.save(path)
        after = memory.stored
    gone = [
        place
        for place, (index, name) in enumerate(zip(before.indices, before.names, strict=True))
        if name in names or index in indices
    ]
    removed = {bytes(before.patterns[place]) for place in gone}
    copies = [
        after.label(i) for i, pattern in enumerate(after.patterns) if bytes(pattern) in removed
    ]
    forgotten = [before.label(place) for place in gone]
    if as_json:
        left = len(after.names)
        print_json({"memory": path, "forgotten": forgotten, "patterns": left, "copies": copies})
        return
    count = format_count(len(gone), "pattern")
    click.echo(f"Forgot {count}. {escape_text(path)} now holds {len(after.names)}.")
    if copies:
        click.echo("The same bits are still stored under other names:")
        echo_some(copies)


def _require_names(path: Path, names: tuple[str, ...], held: list[str]) -> None:
    for name in names:
        if name not in held:
            close = difflib.get_close_matches(Path(name).stem, held, 1)
            hint = f"did you mean {close[0]!r}?" if close else "`info --list` shows the names"
            raise ValueError(f"{path} has no pattern named {name!r}: {hint}")
