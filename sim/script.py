"""A list of command packets in the making, with the seeded patterns that go into it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocomputer.golden.backend import Mask, Patterns
from neurocomputer.golden.commands import (
    WORD_BITS,
    Method,
    Opcode,
    Register,
    StoreMode,
    Words,
    header,
    pack_bits,
    registers,
)
from neurocomputer.golden.config import RULES, Config

WORD_MAX = (1 << WORD_BITS) - 1
#: About the cycles that one run of stores may take, so that large and narrow cores verify quickly.
_STORE_CYCLES = 1_400_000


class Script:
    def __init__(self, config: Config, seed: int | list[int]) -> None:
        self.config = config
        self.rng = np.random.default_rng(seed)
        self.packets: list[Words] = []
        #: How many times this core rewrites all of its weights in good time.
        self.affordable = max(8, _STORE_CYCLES // (config.neurons * config.blocks + 1024))

    def load(self, share: float) -> int:
        """`share` of N patterns: at least one, and fewer on a large or narrow core."""
        return max(1, round(share * min(self.config.neurons, self.affordable)))

    def random(self, count: int) -> Patterns:
        return self.rng.choice(np.array([-1, 1], np.int8), (count, self.config.neurons))

    def flipped(self, patterns: Patterns, flips: int) -> Patterns:
        """Each pattern with this many of its bits flipped."""
        order = self.rng.random(patterns.shape).argsort(-1)
        return np.where(order < flips, -patterns, patterns)

    def probes(self, patterns: Patterns, count: int, noise: float) -> Patterns:
        """Some of the patterns, each with this share of its bits flipped."""
        return self.flipped(self.rng.choice(patterns, count), round(noise * self.config.neurons))

    def send(
        self,
        opcode: int,
        number: int = 0,
        payload: ArrayLike = (),
        flag: bool = False,
        with_distance: bool = False,
    ) -> None:
        first_word = header(opcode, number, flag, with_distance)
        words = np.append(first_word, np.asarray(payload, np.int64))
        self.packets.append(words.astype(np.uint32))

    def begin(self, rule: str | None = None) -> None:
        """Clear the memory, and apply the configuration's settings, by default under its rule."""
        config = self.config.replace(rule=rule or self.config.rule)
        self.send(Opcode.CLEAR, RULES.index(config.rule))
        for register, spec in registers(config).items():
            if spec.writable and not spec.of_memory:
                self.set(register, spec.reset)

    def set(self, register: Register, value: int) -> None:
        self.send(Opcode.SET, register, [value])

    def store(
        self, patterns: Patterns, mode: StoreMode = StoreMode.LEARN, chained: bool = False
    ) -> Patterns:
        for words in pack_bits(patterns):
            self.send(Opcode.STORE, mode, words, chained)
        return patterns

    def recall(
        self,
        probes: Patterns,
        method: Method,
        known: Mask | None = None,
        *,
        with_distance: bool = True,
    ) -> None:
        payloads = pack_bits(probes)
        if known is not None:
            payloads = np.hstack([payloads, pack_bits(known)])
        for words in payloads:
            self.send(Opcode.RECALL, method, words, known is not None, with_distance)

    def write_weights(self, columns: NDArray[Any]) -> None:
        for number, column in enumerate(columns):
            self.send(Opcode.WRITE_COLUMN, number, column)

    def read(self, opcode: Opcode, count: int) -> None:
        """Read the first `count` registers, catalogue slots or columns."""
        for number in range(count):
            self.send(opcode, number)

    def read_all(self, columns: int | None = None) -> None:
        """Read every register, and every column or the first few."""
        self.read(Opcode.GET, len(Register))
        self.read(Opcode.READ_COLUMN, columns or self.config.neurons)
