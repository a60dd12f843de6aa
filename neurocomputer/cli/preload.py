"""`--memory FILE`, which `export` and `build` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from neurocomputer.boards.definition import Board
    from neurocomputer.golden.backend import Snapshot
    from neurocomputer.golden.config import Config
    from neurocomputer.image import MemoryImage

memory_option = click.option(
    "--memory",
    "memory_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A memory file that the design holds from power-up, with no host.",
)


def _read(
    path: Path, settings: dict[str, Any], *, as_saved: bool
) -> tuple[MemoryImage, dict[str, Any]]:
    """The memory, and the fields of a core for it. Only dual-port RAM can be initialised."""
    from neurocomputer.memory_file import read_memory

    image = read_memory(path)
    if image.weights.dtype.kind == "f":
        raise ValueError(f"{path} has float weights, which no core can hold")
    return image, image.core_fields({"weight_ram": "dual-port"} | settings, as_saved=as_saved)


def preload(path: Path, settings: dict[str, Any]) -> tuple[Config, Snapshot]:
    """The file's memory, in the core that it was saved from with `settings` on top."""
    from neurocomputer.golden.config import Config

    image, fields = _read(path, settings, as_saved=True)
    config = Config.from_mapping(fields)
    return config, image.snapshot(config)


def preload_on(board: Board, path: Path, settings: dict[str, Any]) -> tuple[Config, Snapshot]:
    """The file's memory, in a core that fits the board's block RAM and lists all its patterns."""
    from neurocomputer.boards.fit import choose

    image, wanted = _read(path, settings, as_saved=False)
    entries = len(image.stored.catalogue_entries(image.config))
    try:
        config = choose(board, wanted)
        if config.catalogue < entries:
            config = choose(board, {"catalogue": entries} | wanted)
    except ValueError as error:
        if not board.resources.sprams or "does not fit" not in str(error):
            raise
        raise ValueError(
            f"{str(error).splitlines()[0]}\nThe {board.device}'s SPRAM cannot be initialised, so "
            "--memory has only the block RAM: build without it, and load the memory over the "
            "serial port"
        ) from error
    return config, image.snapshot(config)
