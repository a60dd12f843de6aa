"""The error that lists the possible readings of a file, each with the option that selects it."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from neurocomputer.text_formatting import escape_text


class Reading(NamedTuple):
    """One interpretation of a file, and the command-line arguments that select it."""

    description: str
    arguments: tuple[object, ...]


class OptionRequiredError(ValueError):
    """A file that needs an option. The message has one line for each of `readings`."""

    def __init__(self, cause: str, readings: Iterable[Reading] = ()) -> None:
        self.readings = list(readings)
        lines = [cause] + [
            f"  For {description}, try {shlex.join(map(str, arguments))}"
            for description, arguments in self.readings
        ]
        super().__init__("\n".join(map(escape_text, lines)))
