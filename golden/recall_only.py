"""The recall-only core: its configuration, and what it must answer to any packet."""

import dataclasses
import math
from typing import Any, Self, override

import numpy as np

from neurocomputer.golden.commands import (
    IDENTITY,
    VERSION,
    Field,
    Method,
    Opcode,
    Status,
    Words,
    pack_fields,
    unpack_bits,
)
from neurocomputer.golden.config import DEFAULT_ITERATION_LIMIT, MAX_LIMIT, MAX_NEURONS
from neurocomputer.golden.machine import Header, Responder, recall_reply, require
from neurocomputer.golden.quantised import MAX_BITS, MIN_BITS, Quantised, greatest, self_bits
from neurocomputer.golden.validation import whole_number

MAX_CORES = 16
DEFAULT_WEIGHT_BITS = 6

#: The words of IDENTIFY's reply. The bits in which a learning core lists its rules are zero.
RECALL_ONLY_IDENTITY = (
    IDENTITY[0],
    {"lanes": IDENTITY[1]["lanes"], "cores": Field(16, 16, "Recalls in progress at once")},
    {
        "iteration_limit": Field(0, 8, "The most updates in a flow"),
        "loadable": Field(8, 1, "WRITE_COLUMN sets the weights"),
        "read_latency": IDENTITY[2]["read_latency"],
    },
    {"fingerprint": Field(0, 32, "The CRC-32 of the weights that are built in, or 0")},
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecallOnlyConfig:
    """`cores` copies of update flow. Only `weights` and `iteration_limit` affect a result."""

    neurons: int
    lanes: int
    weight_bits: int = DEFAULT_WEIGHT_BITS
    cores: int = 1
    iteration_limit: int = DEFAULT_ITERATION_LIMIT
    read_latency: int = 2
    #: Built in for good. Without them the core starts with zeros, and takes WRITE_COLUMN.
    weights: Quantised | None = None

    def __post_init__(self) -> None:
        limits = {
            "neurons": (2, MAX_NEURONS),
            "lanes": (1, self.neurons),
            "weight_bits": (MIN_BITS, MAX_BITS),
            "cores": (1, MAX_CORES),
            "iteration_limit": (1, MAX_LIMIT),
            "read_latency": (1, 4),
        }
        for name, (low, high) in limits.items():
            vars(self)[name] = whole_number(name, getattr(self, name), low, high)
        if self.weights:
            held = len(self.weights.columns), self.weights.weight_bits
            if held != (self.neurons, self.weight_bits):
                raise ValueError("these weights are for {} neurons at {} bits".format(*held))

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON. The fingerprint stands for the weights."""
        sizes = {name: value for name, value in vars(self).items() if name != "weights"}
        return sizes | {
            "recall_only": True,
            "loadable": self.weights is None,
            "fingerprint": self.weights.fingerprint if self.weights else 0,
        }

    def identity_words(self) -> list[int]:
        values = self.as_dict() | {"version": VERSION}
        return [pack_fields(fields, values) for fields in RECALL_ONLY_IDENTITY]

    @property
    def groups(self) -> int:
        """Cycles that the lanes take for one column."""
        return math.ceil(self.neurons / self.lanes)

    @property
    def self_bits(self) -> int:
        return self_bits(self.neurons, self.weight_bits)

    @property
    def field_bits(self) -> int:
        """Holds the field of any state: under the weights built in, or else under any weights."""
        most = greatest(self.weight_bits)
        reach = self.weights.reach if self.weights else (self.neurons - 1) * most
        return max(reach, most).bit_length() + 1


def read_identity(words: Words) -> dict[str, int]:
    """The fields of a recall-only core's IDENTIFY payload."""
    return {
        name: field.get(int(word))
        for fields, word in zip(RECALL_ONLY_IDENTITY, words, strict=True)
        for name, field in fields.items()
    }


class RecallOnlyMachine(Responder):
    """Takes IDENTIFY, RECALL by flow and, if no weights are built in, WRITE_COLUMN."""

    def __init__(self, config: RecallOnlyConfig) -> None:
        super().__init__(config.neurons)
        self.config = config
        zeros = np.zeros((config.neurons, config.neurons), np.int32)
        self._weights = config.weights or Quantised(zeros, config.weight_bits)

    @override
    def _accepts(self, header: Header) -> bool:
        opcode, number, flag, with_distance = header
        if opcode == Opcode.RECALL:
            return number in (Method.FLOW, Method.AUTO) and not flag and not with_distance
        if opcode == Opcode.WRITE_COLUMN:
            return self.config.weights is None and number < self.config.neurons
        return opcode == Opcode.IDENTIFY

    @override
    def _run(self, header: Header, payload: Words) -> list[int]:
        config, opcode, number = self.config, header.opcode, header.number
        if opcode == Opcode.IDENTIFY:
            return [Status.OK, *config.identity_words()]
        if opcode == Opcode.RECALL:
            probe = unpack_bits(payload[None], config.neurons)
            return recall_reply(self._weights.recall(probe, config.iteration_limit))
        column = payload.view(np.int32).astype(np.int64)
        require(np.abs(np.delete(column, number)).max() <= greatest(config.weight_bits))
        require(0 <= column[number] <= greatest(config.self_bits))
        self._weights.columns[number] = column
        self._weights = Quantised(self._weights.columns, config.weight_bits)
        return [Status.OK]
