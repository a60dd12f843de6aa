"""A whole memory, apart from any backend: what a memory file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.commands import Register
from neurocomputer.golden.config import ESSENTIALS, SETTINGS, Config, overlaid
from neurocomputer.golden.validation import real_number, whole_number
from neurocomputer.ledger import Listing


class Unlearning(NamedTuple):
    """The arguments of one call of `unlearn`, kept to repeat it on a rebuilt memory."""

    steps: int | None = None
    strength: float | None = None
    seed: int = 0

    @property
    def is_default(self) -> bool:
        return self.steps is None and self.strength is None

    @classmethod
    def checked(cls, steps: object, strength: object, seed: object) -> Unlearning:
        return cls(
            None if steps is None else whole_number("steps", steps, 0, 2**63),
            None if strength is None else real_number("strength", strength, 1e-9, 1e9),
            whole_number("seed", seed, 0, 2**63),
        )


@dataclass(frozen=True)
class MemoryImage:
    config: Config
    #: As in `Snapshot`.
    weights: NDArray[np.int32] | NDArray[np.float64]
    registers: dict[Register, int]
    stored: Listing
    unlearnings: tuple[Unlearning, ...] = ()
    #: JSON values that travel with the memory, such as how its pictures were prepared.
    metadata: dict[str, Any] = field(default_factory=dict)
    #: The checksum that each file had when this memory was last read from it or written to it.
    file_checksums: dict[Path, bytes] = field(default_factory=dict)

    def core_fields(self, changes: Mapping[str, Any], *, as_saved: bool) -> dict[str, Any]:
        """The fields of a core for this memory, with `changes` that do not alter its meaning.

        They start `as_saved`, or else as only what any core must share with the memory.
        """
        saved = self.config.as_dict()
        for name in ESSENTIALS:
            if changes.get(name) not in (None, saved[name]):
                raise ValueError(f"this memory has {name}={saved[name]}, not {changes[name]}")
        names = saved if as_saved else (*ESSENTIALS, *SETTINGS, "allow_narrow")
        return overlaid({name: saved[name] for name in names}, changes)

    def snapshot(self, config: Config) -> Snapshot:
        """The memory as a core built as `config` holds it."""
        return Snapshot(self.weights, self.registers, self.stored.catalogue_entries(config))
