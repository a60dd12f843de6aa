"""The options that say how to read a file whose content does not determine it."""

from dataclasses import dataclass

from neurocomputer.golden.config import MAX_NEURONS
from neurocomputer.golden.validation import one_of, whole_number
from neurocomputer.inputs.limits import MAX_LINES
from neurocomputer.inputs.preparation import Size

TEXT_FORMATS = ("table", "art", "binary", "hex", "decimal")
LAYOUTS = ("rows", "columns", "grids")
HASH_ROWS = ("names", "comments")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is the command-line option of the same name, and `None` if it is not given."""

    neurons: int | None = None
    size: Size | None = None
    threshold: float | None = None
    format: str | None = None
    layout: str | None = None
    name_column: str | None = None
    labels: str | None = None
    array: str | None = None
    word_bits: int | None = None
    ink: str | None = None
    footer_rows: int | None = None
    hash_rows: str | None = None
    ignore_headers: bool = False

    def __post_init__(self) -> None:
        choices = {"format": TEXT_FORMATS, "layout": LAYOUTS, "hash_rows": HASH_ROWS}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None:
                one_of(name, value, allowed)
        ranges = {
            "neurons": (2, MAX_NEURONS),
            "word_bits": (1, MAX_NEURONS),
            "footer_rows": (0, MAX_LINES),
        }
        for name, (low, high) in ranges.items():
            if (value := getattr(self, name)) is not None:
                whole_number(name, value, low, high)
        if self.ink is not None and len(self.ink) != 1:
            raise ValueError(f"ink must be one character, not {self.ink!r}")
