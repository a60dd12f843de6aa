"""The integer model behind the command set: what the RTL must answer to any packet."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurocomputer.golden.backend import Recalls
from neurocomputer.golden.commands import (
    DEEP_RULES,
    HEADER,
    NO_MATCH,
    STATUS,
    Loading,
    Method,
    Opcode,
    Register,
    Status,
    StoreMode,
    Words,
    identity_words,
    pack_bits,
    pack_fields,
    pattern_words,
    unpack_bits,
)
from neurocomputer.golden.config import RULES, Config
from neurocomputer.golden.formats import DESATURATION_ONE
from neurocomputer.golden.integer import IntegerModel


class _RefusedError(Exception):
    def __init__(self, status: Status) -> None:
        self.status = status


class Header(NamedTuple):
    """The fields of `HEADER`."""

    opcode: Opcode
    number: int
    flag: bool
    with_distance: bool


def require(condition: object, status: Status = Status.BAD_ARGUMENT) -> None:
    if not condition:
        raise _RefusedError(status)


def recall_reply(result: Recalls, with_distance: bool = False) -> list[int]:
    """RECALL's reply for the first probe, but for the cycles."""
    fields = {name: getattr(result, name)[0] for name in STATUS if name != "status"}
    flips, match = int(result.flips[0]), int(result.match[0]) & NO_MATCH
    distance = [int(result.distance_bits[0])] * with_distance
    return [pack_fields(STATUS, fields), flips, match, *pack_bits(result.states[0]), *distance]


class Responder(ABC):
    """A `Transport` to a golden model. It has no clock, so each reply's last word is 0.

    A packet is checked in this order: its opcode, its header's argument, whether the memory is
    complete, its length, its values.
    """

    def __init__(self, neurons: int) -> None:
        self._neurons = neurons

    @abstractmethod
    def _accepts(self, header: Header) -> bool: ...

    def _is_blocked_by_load(self, header: Header) -> bool:
        return False

    @abstractmethod
    def _run(self, header: Header, payload: Words) -> list[int]: ...

    def exchange(self, commands: Sequence[Words] | Words) -> list[Words]:
        return [self.execute(command) for command in commands]

    def close(self) -> None:  # noqa: B027
        """The model holds nothing to release."""

    def execute(self, command: Words) -> Words:
        opcode, *arguments = (field.get(int(command[0])) for field in HEADER.values())
        try:
            require(opcode in Opcode, Status.BAD_OPCODE)
            header = Header(Opcode(opcode), *arguments)
            require(self._accepts(header))
            require(not self._is_blocked_by_load(header), Status.INCOMPLETE)
            require(len(command) - 1 == self._length(header.opcode, header.flag), Status.BAD_LENGTH)
            reply = self._run(header, np.asarray(command[1:], np.uint32))
        except _RefusedError as refusal:
            reply = [refusal.status]
        return np.array([*reply, 0], np.uint32)

    def _length(self, opcode: Opcode, flag: bool) -> int:
        pattern = pattern_words(self._neurons)
        return {
            Opcode.STORE: pattern,
            Opcode.RECALL: pattern * (1 + flag),
            Opcode.UNLEARN: 1,
            Opcode.SET: 1,
            Opcode.WRITE_COLUMN: self._neurons,
        }.get(opcode, 0)


class Machine(Responder):
    """The learning core."""

    def __init__(self, config: Config) -> None:
        super().__init__(config.neurons)
        self.config = config
        self.reset()

    def reset(self) -> None:
        self.model = IntegerModel(self.config)
        self._last_store_refused = False

    def _accepts(self, header: Header) -> bool:
        config, model, (opcode, number, flag, _) = self.config, self.model, header
        match opcode:
            case Opcode.CLEAR:
                return number < len(RULES) and RULES[number] in config.rules
            case Opcode.STORE:
                # Unlearnt weights are no longer counts, so Hebb's step does not apply to them.
                unlearnt = model.rule == "hebb" and (
                    model.get(Register.STEPS) or model.get(Register.EXPONENT)
                )
                return number == StoreMode.LIST or (number in StoreMode and not unlearnt)
            case Opcode.RECALL:
                needs_deep = number == Method.DEEP or flag
                return number in Method and (self._deep_applies or not needs_deep)
            case Opcode.UNLEARN:
                return model.rule == "hebb"
            case Opcode.GET:
                return number in model.specs
            case Opcode.SET:
                return number in model.specs and model.specs[Register(number)].writable
            case Opcode.READ_COLUMN | Opcode.WRITE_COLUMN:
                return number < config.neurons
            case Opcode.READ_ENTRY:
                return number < model.get(Register.ENTRIES)
            case Opcode.IDENTIFY:
                return True

    def _is_blocked_by_load(self, header: Header) -> bool:
        loading = self.model.get(Register.LOADING)
        learns = header.opcode == Opcode.UNLEARN or (
            header.opcode == Opcode.STORE and header.number != StoreMode.LIST
        )
        if learns:
            return bool(loading & Loading.COLUMN_WRITTEN)
        return header.opcode == Opcode.RECALL and loading != 0

    @property
    def _deep_applies(self) -> bool:
        return self.config.deep and self.model.rule in DEEP_RULES

    def _run(self, header: Header, payload: Words) -> list[int]:
        model, (opcode, number, flag, with_distance) = self.model, header
        match opcode:
            case Opcode.IDENTIFY:
                return [Status.OK, *identity_words(self.config)]
            case Opcode.CLEAR:
                model.registers[Register.RULE] = number
                model.clear(begin_load=flag)
                self._last_store_refused = False
            case Opcode.STORE:
                return self._store(StoreMode(number), flag, payload)
            case Opcode.RECALL:
                return recall_reply(self._recall(Method(number), flag, payload), with_distance)
            case Opcode.UNLEARN:
                return [Status.OK, model.run_unlearning(int(payload[0]))]
            case Opcode.GET:
                return [Status.OK, model.get(Register(number))]
            case Opcode.SET:
                require(payload[0] <= model.specs[Register(number)].most)
                model.registers[Register(number)] = int(payload[0])
            case Opcode.READ_COLUMN:
                return [Status.OK, *model.matrix.columns[number].astype(np.int32).view(np.uint32)]
            case Opcode.WRITE_COLUMN:
                column = payload.view(np.int32).astype(np.int64)
                require(np.abs(column).max() <= self.config.formats.weight_max)
                model.write_column(number, column)
            case Opcode.READ_ENTRY:
                index, pattern = model.catalogue.slots[number]
                return [Status.OK, index, *pack_bits(pattern)]
        return [Status.OK]

    def _store(self, mode: StoreMode, chained: bool, payload: Words) -> list[int]:
        require(not (chained and self._last_store_refused), Status.SKIPPED)
        stores = self.model.store(unpack_bits(payload[None], self.config.neurons), mode)
        self._last_store_refused = bool(stores.refusal)
        require(not stores.refusal, stores.refusal)
        return [STATUS["outcome"].put(int(stores.outcome[0]))]

    def _recall(self, method: Method, masked: bool, payload: Words) -> Recalls:
        vectors = unpack_bits(payload.reshape(1 + masked, -1), self.config.neurons)
        return self.model.recall(
            vectors[:1],
            method if self._deep_applies else Method.FLOW,
            self.model.get(Register.DESATURATION) / DESATURATION_ONE,
            vectors[1:] > 0 if masked else None,
        )
