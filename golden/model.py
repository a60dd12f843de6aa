"""What the float reference and the integer model share: registers, catalogue and refusals."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Mask, Patterns, Recalls, Snapshot, Stores
from neurocomputer.golden.catalogue import Catalogue
from neurocomputer.golden.commands import (
    Loading,
    Method,
    Register,
    Status,
    StoreMode,
    StoreOutcome,
    registers,
)
from neurocomputer.golden.config import RULES, Config
from neurocomputer.golden.recall import Network, Recaller


class RankFullError(Exception):
    """A new direction would take the rank past the capacity."""


class Model(ABC):
    """A `Backend` that computes on the host. Subclasses supply the arithmetic."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.specs = registers(config)
        self.registers = {register: spec.reset for register, spec in self.specs.items()}
        self._network: tuple[float, Network] | None = None
        self.clear()

    @abstractmethod
    def _learn(self, pattern: Patterns) -> bool:
        """Apply the rule once, and say whether the weights changed."""

    @abstractmethod
    def _desaturate(self, desaturation: float) -> Network: ...

    @abstractmethod
    def _read_weights(self) -> NDArray[Any]: ...

    @abstractmethod
    def _write_weights(self, weights: NDArray[Any] | int) -> None: ...

    @property
    def rule(self) -> str:
        return RULES[self.registers[Register.RULE]]

    def weights_changed(self) -> None:
        self._network = None

    def clear(self, *, begin_load: bool = False) -> None:
        self.registers |= {name: spec.reset for name, spec in self.specs.items() if spec.of_memory}
        self.registers[Register.LOADING] = Loading.STARTED * begin_load
        self.catalogue = Catalogue(self.config.entries(self.rule))
        self._write_weights(0)
        self.weights_changed()

    def get(self, register: Register) -> int:
        if register == Register.ENTRIES:
            return len(self.catalogue.slots)
        return self.registers[register]

    def set_registers(self, values: dict[Register, int]) -> None:
        self.registers |= {name: value for name, value in values.items() if name in self.specs}

    def store(self, patterns: Patterns, mode: StoreMode = StoreMode.LEARN) -> Stores:
        outcomes, refusal = [], Status.OK
        for pattern in patterns:
            refusal, outcome = self._store_one(pattern, mode)
            if refusal:
                break
            outcomes.append(outcome)
        return Stores(np.array(outcomes, np.int64), refusal)

    def _store_one(self, pattern: Patterns, mode: StoreMode) -> tuple[Status, StoreOutcome]:
        catalogue, index = self.catalogue, self.registers[Register.COUNT]
        endless, repeat = self.rule == "stream", pattern in catalogue
        if mode != StoreMode.REHEARSE and not endless:
            if index >= self.config.pattern_limit(self.rule):
                return Status.COUNT_FULL, StoreOutcome.STORED
            if not repeat and 0 < catalogue.size == len(catalogue.slots):
                return Status.CATALOGUE_FULL, StoreOutcome.STORED
        changed = True
        if mode != StoreMode.LIST:
            try:
                changed = self._learn(pattern)
            except RankFullError:
                return Status.RANK_FULL, StoreOutcome.STORED
            if changed:
                self.weights_changed()
        if mode != StoreMode.REHEARSE:
            # A faded frame that is learnt again needs an entry as young as its weights.
            if catalogue.size and (not repeat or (endless and changed)):
                catalogue.add(index, pattern)
            self.registers[Register.COUNT] = (index + 1) % (1 << self.config.index_bits)
        return Status.OK, StoreOutcome.STORED if changed else StoreOutcome.DEPENDENT

    def _raise_rank(self) -> None:
        if self.registers[Register.RANK] >= self.registers[Register.CAPACITY]:
            raise RankFullError
        self.registers[Register.RANK] += 1

    def recall(
        self, probes: Patterns, method: Method, desaturation: float, known: Mask | None = None
    ) -> Recalls:
        if self._network is None or self._network[0] != desaturation:
            self._network = desaturation, self._desaturate(desaturation)
        limit = self.registers[Register.ITERATION_LIMIT]
        rounds = self.registers.get(Register.DEEP_ROUNDS, 0)
        radius = self.registers.get(Register.RADIUS, self.config.neurons)
        recaller = Recaller(self._network[1], self.catalogue, limit, rounds, radius)
        return recaller.recall(probes, method, known)

    def entries(self) -> list[tuple[int, Patterns]]:
        return self.catalogue.oldest_first()

    def snapshot(self) -> Snapshot:
        held = {name: self.get(name) for name, spec in self.specs.items() if spec.saved}
        return Snapshot(self._read_weights(), held, self.entries())

    def restore(self, snapshot: Snapshot) -> None:
        self.clear()
        self._write_weights(snapshot.weights)
        for index, pattern in snapshot.entries:
            self.catalogue.add(index, pattern)
        self.set_registers(snapshot.registers)

    def close(self) -> None:  # noqa: B027
        """A model holds nothing to release."""
