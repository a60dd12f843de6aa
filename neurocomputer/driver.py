"""The one driver: a `Backend` made of commands to a core, simulated or on a board."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import (
    Mask,
    Patterns,
    Recalls,
    Snapshot,
    Stores,
    unlearning_registers,
)
from neurocomputer.golden.commands import (
    HEADER,
    STATUS,
    Method,
    Opcode,
    Register,
    Status,
    StoreMode,
    Words,
    desaturation_code,
    header,
    identity_config,
    pack_bits,
    registers,
    unpack_bits,
)
from neurocomputer.golden.config import RULES, Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.transport import Transport

_SETTINGS = (Register.ITERATION_LIMIT, Register.CAPACITY, Register.FADING, Register.DEEP_ROUNDS)
_STORE_REFUSALS = (Status.RANK_FULL, Status.CATALOGUE_FULL, Status.COUNT_FULL)


def _packet(opcode: Opcode, number: int = 0, *payload: int, flag: bool = False) -> Words:
    return np.array([header(opcode, number, flag), *payload], np.uint32)


def _packets(headers: NDArray[np.integer] | int, *payloads: Words) -> Words:
    column = np.broadcast_to(np.asarray(headers, np.uint32), len(payloads[0]))
    return np.column_stack([column, *payloads])


def _numbered(opcode: Opcode, count: int) -> NDArray[np.uint32]:
    return np.asarray(header(opcode) + HEADER["number"].put(np.arange(count, dtype=np.uint32)))


def _run(transport: Transport, commands: Sequence[Words] | Words) -> list[Words]:
    """Run commands that the host has checked already, so that a refusal is a fault."""
    replies = transport.exchange(commands)
    if any(STATUS["status"].get(np.array([reply[0] for reply in replies], np.uint32))):
        for command, reply in zip(commands, replies, strict=True):
            if status := Status(STATUS["status"].get(int(reply[0]))):
                opcode = Opcode(HEADER["opcode"].get(int(command[0])))
                raise NeurocomputerError(f"the core refused {opcode.name} with {status.name}")
    return replies


def _table(replies: list[Words]) -> Words:
    return np.concatenate(replies).reshape(len(replies), -1)


def identify(transport: Transport) -> Words:
    """IDENTIFY's payload."""
    return _run(transport, [_packet(Opcode.IDENTIFY)])[0][1:-1]


def run_recalls(
    transport: Transport,
    probes: Patterns,
    method: Method,
    known: Mask | None = None,
    *,
    with_distance: bool = True,
) -> Recalls:
    """One RECALL for each probe, with the settings that the core has.

    Without `with_distance`, which a recall-only core refuses, each `distance_bits` is 0.
    """
    vectors = [pack_bits(bits) for bits in (probes, known) if bits is not None]
    first_word = header(Opcode.RECALL, method, known is not None, with_distance)
    replies = _table(_run(transport, _packets(first_word, *vectors)))
    status = {name: field.get(replies[:, 0].astype(np.int64)) for name, field in STATUS.items()}
    return Recalls(
        states=unpack_bits(replies[:, 3 : -1 - with_distance], probes.shape[1]),
        outcome=status["outcome"],
        iterations=status["iterations"],
        flips=replies[:, 1].astype(np.int64),
        rounds=status["rounds"],
        in_span=status["in_span"].astype(bool),
        inverted=status["inverted"].astype(bool),
        match=replies[:, 2].astype(np.int32).astype(np.int64),
        distance_bits=replies[:, -2].astype(np.int64) * with_distance,
        cycles=replies[:, -1].astype(np.int64),
    )


def column_commands(columns: NDArray[np.number]) -> Words:
    """The WRITE_COLUMN of each row."""
    words = columns.astype(np.int32).view(np.uint32)
    return _packets(_numbered(Opcode.WRITE_COLUMN, len(words)), words)


def write_columns(transport: Transport, columns: NDArray[np.number]) -> None:
    _run(transport, column_commands(columns))


def describe_core(transport: Transport) -> Config:
    """What a core is built as, with the rule and the settings that it has now."""
    config = identity_config(identify(transport))
    present = [name for name in (Register.RULE, *_SETTINGS) if name in registers(config)]
    replies = _run(transport, [_packet(Opcode.GET, name) for name in present])
    now = {name.name.lower(): int(reply[1]) for name, reply in zip(present, replies, strict=True)}
    fading = now.pop("fading", config.formats.fading_code(config.fading))
    limits = {name: max(value, 1) for name, value in now.items() if name != "rule"}
    return config.replace(
        rule=RULES[now["rule"]], fading=fading / config.formats.vector_one, **limits
    )


class Driver:
    """Writes the configuration's settings to the core, and leaves its memory as it is."""

    def __init__(self, transport: Transport, config: Config) -> None:
        self.config = config
        self._transport = transport
        self._specs = registers(config)
        #: The settings that the core is known to have, so that a recall need not write them again.
        self._settings: dict[Register, int] = {}
        self.set_registers(
            {name: self._specs[name].reset for name in _SETTINGS if name in self._specs}
        )

    def _run(self, commands: Sequence[Words] | Words) -> list[Words]:
        return _run(self._transport, commands)

    def set_registers(self, values: dict[Register, int]) -> None:
        changed = {
            name: value
            for name, value in values.items()
            if name in self._specs and self._settings.get(name) != value
        }
        if changed:
            known, self._settings = self._settings | changed, {}
            self._run([_packet(Opcode.SET, name, value) for name, value in changed.items()])
            self._settings = {
                name: known[name] for name in known if not self._specs[name].of_memory
            }

    def get(self, register: Register) -> int:
        return int(self._run([_packet(Opcode.GET, register)])[0][1])

    def clear(self, *, begin_load: bool = False) -> None:
        self._run([_packet(Opcode.CLEAR, RULES.index(self.config.rule), flag=begin_load)])

    def store(self, patterns: Patterns, mode: StoreMode = StoreMode.LEARN) -> Stores:
        # Chained stores stop at the first refusal even when the whole batch is in flight.
        commands = _packets(header(Opcode.STORE, mode, flag=True), pack_bits(patterns))
        commands[0, 0] = header(Opcode.STORE, mode)
        replies = _table(self._transport.exchange(commands)).astype(np.int64)
        statuses = STATUS["status"].get(replies[:, 0])
        refusal = Status(next(iter(statuses[statuses != Status.OK]), Status.OK))
        if refusal and refusal not in _STORE_REFUSALS:
            raise NeurocomputerError(f"the core refused STORE with {refusal.name}")
        accepted = replies[statuses == Status.OK]
        return Stores(STATUS["outcome"].get(accepted[:, 0]), refusal, accepted[:, -1])

    def recall(
        self, probes: Patterns, method: Method, desaturation: float, known: Mask | None = None
    ) -> Recalls:
        self.set_registers({Register.DESATURATION: desaturation_code(desaturation)})
        return run_recalls(self._transport, probes, method, known)

    def unlearn(self, steps: int, strength: float | None, seed: int) -> int:
        self.set_registers(unlearning_registers(self.config.neurons, strength, seed))
        return int(self._run([_packet(Opcode.UNLEARN, 0, steps)])[0][1])

    def entries(self) -> list[tuple[int, Patterns]]:
        replies = self._run(_numbered(Opcode.READ_ENTRY, self.get(Register.ENTRIES))[:, None])
        entries = [
            (int(words[1]), unpack_bits(words[2:-1], self.config.neurons)) for words in replies
        ]
        count, span = self.get(Register.COUNT), 1 << self.config.index_bits
        return sorted(entries, key=lambda entry: (entry[0] - count) % span)

    def snapshot(self) -> Snapshot:
        columns = _table(self._run(_numbered(Opcode.READ_COLUMN, self.config.neurons)[:, None]))
        held = {name: self.get(name) for name, spec in self._specs.items() if spec.saved}
        return Snapshot(columns[:, 1:-1].T.astype(np.int32, order="C"), held, self.entries())

    def restore(self, snapshot: Snapshot) -> None:
        self._run(restore_commands(self.config, snapshot))

    def close(self) -> None:
        self._transport.close()


def restore_commands(config: Config, snapshot: Snapshot) -> list[Words]:
    """The commands that leave a core holding this memory. Until the last, it refuses to use it."""
    commands = [_packet(Opcode.CLEAR, RULES.index(config.rule), flag=True)]
    commands += list(column_commands(snapshot.weights.T))
    for index, pattern in snapshot.entries:
        commands.append(_packet(Opcode.SET, Register.COUNT, index))
        commands.append(_packet(Opcode.STORE, StoreMode.LIST, *pack_bits(pattern)))
    present = registers(config)
    held = [(name, value) for name, value in snapshot.registers.items() if name in present]
    held.append((Register.LOADING, 0))
    return commands + [_packet(Opcode.SET, name, value) for name, value in held]
