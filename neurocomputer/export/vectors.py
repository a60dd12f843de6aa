"""The exported testbench's commands, and the golden model's replies to them.

They are few, so that an event-driven simulator gets through a large core's.
"""

from collections.abc import Iterator

import numpy as np

from neurocomputer.export.design import Design
from neurocomputer.golden.backend import Patterns, Snapshot
from neurocomputer.golden.commands import HEADER, STATUS, Method, Opcode, Register, Status, Words
from neurocomputer.golden.quantised import greatest
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.sim.script import Script

#: A line's first digit: a word to send, the last of a command, one to expect, the cycle count.
SEND, SEND_LAST, EXPECT, CYCLES = range(4)
_SEED = 0
#: The most columns that are written to a recall-only core.
_COLUMNS = 12


def commands(design: Design) -> list[Words]:
    """Three refusals, and then every opcode, rule and kind of recall that the core has."""
    s = Script(design.learning_config, _SEED)
    s.send(0xFF, payload=[1, 2])
    s.send(Opcode.RECALL)
    s.send(Opcode.READ_COLUMN, s.config.neurons)
    s.send(Opcode.IDENTIFY)
    if isinstance(design.config, RecallOnlyConfig):
        _recall_only(s, design.config)
    else:
        _learning(s, design.memory)
    return s.packets


def _recall_only(s: Script, config: RecallOnlyConfig) -> None:
    most = greatest(config.weight_bits)
    for number in s.rng.permutation(config.neurons)[: 1 if config.weights else _COLUMNS]:
        column = s.rng.integers(-most, most + 1, config.neurons)
        column[number] = most
        s.send(Opcode.WRITE_COLUMN, int(number), column)
    s.recall(s.random(2 * config.cores + 2), Method.FLOW, with_distance=False)


def _learning(s: Script, memory: Snapshot | None) -> None:
    config = s.config
    s.read(Opcode.GET, len(Register))
    if memory:
        listed = [pattern for _, pattern in memory.entries]
        _use(s, np.array(listed) if listed else s.random(1))
    for rule in sorted(config.rules, key=lambda rule: rule != config.rule):
        s.begin(rule)
        stored = s.store(s.random(3 if rule == config.rule else 1))
        if rule == "hebb":
            s.send(Opcode.UNLEARN, payload=[1])
        if rule == config.rule:
            _use(s, stored)
        else:
            s.recall(s.probes(stored, 1, 0.1), Method.FLOW)
    most = config.formats.weight_max
    s.send(Opcode.WRITE_COLUMN, 1, s.rng.integers(-most, most + 1, config.neurons))
    s.send(Opcode.READ_COLUMN, 1)


def _use(s: Script, stored: Patterns) -> None:
    s.set(Register.DEEP_ROUNDS, 2)
    s.recall(s.probes(stored, 4, 0.05), Method.FLOW)
    for method in (Method.AUTO, Method.DEEP):
        s.recall(s.probes(stored, 1, 0.1), method)
    s.recall(stored[:1], Method.AUTO, s.random(1) > 0)
    s.send(Opcode.READ_ENTRY, len(stored) - 1)
    s.send(Opcode.READ_COLUMN, s.config.neurons - 1)


def vector_lines(design: Design, packets: list[Words]) -> Iterator[str]:
    """One word a line, for `$readmemh`."""
    for number, (packet, reply) in enumerate(
        zip(packets, design.machine().exchange(packets), strict=True)
    ):
        opcode = HEADER["opcode"].get(int(packet[0]))
        name = Opcode(opcode).name if opcode in Opcode else f"opcode {opcode}"
        status = Status(STATUS["status"].get(int(reply[0])))
        notes = f" // command {number}: {name}", f" // {status.name}"
        for words, note, kinds in zip(
            (packet, reply), notes, ((SEND, SEND_LAST), (EXPECT, CYCLES)), strict=True
        ):
            for place, word in enumerate(words):
                yield f"{kinds[place == len(words) - 1]}_{word:08x}{'' if place else note}"
