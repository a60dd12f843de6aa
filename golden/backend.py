"""What every backend does: the float reference, the integer model and the driver of a core."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.commands import Method, Register, Status, StoreMode
from neurocomputer.golden.config import Config

#: One pattern a row, -1 or +1.
type Patterns = NDArray[np.int8]
type Mask = NDArray[np.bool]
type Counts = NDArray[np.int64]


@dataclass
class Stores:
    """The outcome of each pattern that went in, and why the next one, if any, did not."""

    outcome: Counts
    refusal: Status = Status.OK
    cycles: Counts | None = None


@dataclass
class Recalls:
    """The fields of RECALL's reply, for each probe."""

    states: Patterns
    outcome: Counts
    iterations: Counts
    flips: Counts
    rounds: Counts
    in_span: Mask
    inverted: Mask
    match: Counts
    #: The Hamming distance from the probe's known bits to the state.
    distance_bits: Counts
    cycles: Counts | None = None

    @classmethod
    def blank(cls, probes: Patterns) -> Recalls:
        """The probes as states, and zero in every other field."""
        outcome, iterations, flips, rounds, match, distance = np.zeros((6, len(probes)), np.int64)
        in_span, inverted = np.zeros((2, len(probes)), bool)
        return cls(
            probes.copy(), outcome, iterations, flips, rounds, in_span, inverted, match, distance
        )

    @classmethod
    def joined(cls, parts: list[Recalls]) -> Recalls:
        names = [name for name, column in vars(parts[0]).items() if column is not None]
        return cls(**{name: np.concatenate([vars(p)[name] for p in parts]) for name in names})


@dataclass
class Snapshot:
    """All that a memory holds."""

    #: C[i, k]: integers, but on the float backend, where they are the weights themselves.
    weights: NDArray[np.int32] | NDArray[np.float64]
    #: The writable registers that belong to the memory.
    registers: dict[Register, int]
    #: The catalogue, oldest first: each entry's index and pattern.
    entries: list[tuple[int, Patterns]] = field(default_factory=list)


class Backend(Protocol):
    config: Config

    def clear(self, *, begin_load: bool = False) -> None:
        """Empty the memory. With `begin_load`, it is incomplete until LOADING is set to 0."""

    def store(self, patterns: Patterns, mode: StoreMode = StoreMode.LEARN) -> Stores:
        """Store the patterns in order, up to the first that is refused."""

    def recall(
        self, probes: Patterns, method: Method, desaturation: float, known: Mask | None = None
    ) -> Recalls:
        """Recall from each probe."""

    def unlearn(self, steps: int, strength: float | None, seed: int) -> int:
        """Take up to `steps` steps of unlearning, and return how many were taken."""

    def get(self, register: Register) -> int:
        """Read a register."""

    def set_registers(self, values: dict[Register, int]) -> None:
        """Write these registers, in order. Those that the core lacks are left out."""

    def entries(self) -> list[tuple[int, Patterns]]:
        """The catalogue, oldest first."""

    def snapshot(self) -> Snapshot:
        """Read the whole memory."""

    def restore(self, snapshot: Snapshot) -> None:
        """Replace the whole memory."""

    def close(self) -> None:
        """Release whatever the backend holds."""


def holds_memory(backend: Backend) -> bool:
    """Return whether a pattern was stored, or a projector written, since the last CLEAR."""
    return bool(backend.get(Register.COUNT) or backend.get(Register.RANK))


def count_differences(probes: Patterns, states: Patterns, known: Mask | None = None) -> Counts:
    """Return the Hamming distance between each probe's known bits and its state."""
    differs = probes != states if known is None else (probes != states) & known
    return np.asarray(np.add.reduce(differs.view(np.uint8), -1, np.uint16), np.int64)


def weight_scale(config: Config, registers: dict[Register, int]) -> float:
    """What an integer weight of 1 stands for."""
    if config.rule == "hebb":
        return 2.0 ** -registers[Register.EXPONENT] / config.neurons
    return 1 / config.formats.weight_one


def real_weights(config: Config, snapshot: Snapshot) -> NDArray[np.float64]:
    """The matrix that a snapshot's weights stand for."""
    integers = snapshot.weights.dtype.kind == "i"
    return snapshot.weights * np.float64(
        weight_scale(config, snapshot.registers) if integers else 1
    )


def unlearning_registers(neurons: int, strength: float | None, seed: int) -> dict[Register, int]:
    """The settings that give unlearning this strength and seed."""
    floor = 0 if strength is None else min(max(round(neurons**2 / (2 * strength)), 1), 2**32 - 1)
    # The chip's key is SEED ^ STEPS, so neighbouring seeds must differ in their high bits too.
    return {Register.STRENGTH: floor, Register.SEED: seed * 0x9E3779B1 % 2**32}
