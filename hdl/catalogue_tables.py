"""The catalogue's three tables, and the hash that leads into them."""

import functools
import operator
from typing import Any

import numpy as np
from amaranth.hdl import Module
from amaranth.lib import data

from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.config import Config
from neurocomputer.hdl.preload import in_groups, packed
from neurocomputer.hdl.ram import Ram


def fold(key: Any, bits: Any) -> list[Any]:
    """The key after one more group: it turns by one bit, and takes in the group's `bits`.

    The bits of a state are first negated, if need be, so that neuron 0's is clear.
    """
    turned = [key[-1], *key[:-1]]
    return [
        functools.reduce(operator.xor, bits[place :: len(key)], bit)
        for place, bit in enumerate(turned)
    ]


class Tables:
    """A key's head links to its newest entry, and each entry's label to the next older one.

    They start as they would be after adding the `listed` indices and patterns.
    """

    def __init__(self, m: Module, config: Config, listed: list[tuple[int, Patterns]]) -> None:
        self.link = link = data.StructLayout({"slot": range(config.catalogue), "valid": 1})
        self.label = label = data.StructLayout({"index": config.index_bits, "older": link})
        self.key_bits = max(1, (config.catalogue - 1).bit_length())
        states = np.array([pattern > 0 for _, pattern in listed], bool).reshape(-1, config.neurons)
        heads, labels = [0] * (1 << self.key_bits), []
        for slot, key in enumerate(self._keys(config, states)):
            entry = label.const({"index": listed[slot][0], "older": link.from_bits(heads[key])})
            labels.append(entry.as_bits())
            heads[key] = link.const({"slot": slot, "valid": 1}).as_bits()

        words = packed(in_groups(config, states), 1)
        m.submodules.heads = self.heads = Ram(link.size, len(heads), zeroed=True, contents=heads)
        m.submodules.labels = self.labels = Ram(label.size, config.catalogue, contents=labels)
        m.submodules.patterns = self.patterns = Ram(
            config.lanes, config.catalogue * config.groups, contents=words
        )

    def _keys(self, config: Config, states: Any) -> list[int]:
        rows = in_groups(config, states ^ states[:, :1]).reshape(-1, config.groups, config.lanes)
        zeros: Any = np.zeros((self.key_bits, len(states)), np.int32)
        return packed(np.transpose(functools.reduce(fold, rows.transpose(1, 2, 0), zeros)), 1)
