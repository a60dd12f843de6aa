"""The files that `recall --output` writes: one picture per result, or one `$readmemh` file."""

import re
from collections import Counter
from pathlib import Path

from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.errors import name_file_in_errors, write_file
from neurocomputer.inputs import readmem
from neurocomputer.inputs.formats import MEMORY_FILE_SIGNATURE
from neurocomputer.inputs.pictures import as_picture
from neurocomputer.inputs.preparation import Size
from neurocomputer.text_formatting import format_count


def _is_readmemh_path(output: Path) -> bool:
    return output.suffix.lower() in readmem.SUFFIXES and not output.is_dir()


def list_output_paths(output: Path, names: list[str]) -> list[Path]:
    """The files to write. Each picture is inside the directory, whatever its name holds."""
    if _is_readmemh_path(output):
        if output.is_file():
            with output.open("rb") as file:
                if re.match(MEMORY_FILE_SIGNATURE, file.read(16)):
                    raise ValueError(f"--output {output} would overwrite a memory file")
        return [output]
    if output.is_file():
        raise ValueError(f"--output must be a directory, or end in .hex or .mem, not {output}")
    use_counts: Counter[str] = Counter()
    paths = []
    for name in names:
        stem = re.sub(r"[^\w-]", "_", name)[-50:]
        use_counts[stem.casefold()] += 1
        number = f".{count}" if (count := use_counts[stem.casefold()]) > 1 else ""
        paths.append(output / f"{stem}{number}.recalled.png")
    return paths


def write_states(output: Path, states: Patterns, names: list[str], size: Size) -> str:
    """Write the files, and return a description such as "3 pictures"."""
    paths = list_output_paths(output, names)
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    if _is_readmemh_path(output):
        write_file(output, readmem.format_readmemh(states, names))
        return format_count(len(states), "word") + " for $readmemh"
    for path, state in zip(paths, states, strict=True):
        with name_file_in_errors(path):
            as_picture(state, size).save(path)
    return format_count(len(paths), "picture")
