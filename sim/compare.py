"""Holding the RTL's replies against the golden model's, and naming the first difference."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurocomputer.golden.commands import (
    HEADER,
    STATUS,
    WORD_BITS,
    Opcode,
    Register,
    Status,
    Words,
    pattern_words,
)
from neurocomputer.golden.config import Config
from neurocomputer.golden.machine import Machine

#: The words of a reply between its status and any pattern.
_PAYLOAD = {
    Opcode.IDENTIFY: ("identity word 0", "identity word 1", "identity word 2"),
    Opcode.RECALL: ("flips", "match"),
    Opcode.UNLEARN: ("steps taken",),
    Opcode.READ_ENTRY: ("index",),
}


class Mismatch(NamedTuple):
    #: Counted from 0.
    packet: int
    message: str


def first_mismatch(
    config: Config, commands: Sequence[Words], replies: Sequence[Words], fault: str | None = None
) -> Mismatch | None:
    """Where a core, from reset, first parted from the golden model. Cycle counts are left out.

    `fault` says why there are fewer replies than commands.
    """
    machine = Machine(config.hardware())
    for packet, command in enumerate(commands):
        if packet < len(replies):
            difference = _difference(
                command, replies[packet], machine.execute(command), config.neurons
            )
        else:
            difference = f"the RTL {fault or 'gave no reply'}"
        if difference:
            opcode = HEADER["opcode"].get(int(command[0]))
            name = Opcode(opcode).name if opcode in Opcode else f"opcode {opcode}"
            return Mismatch(packet, f"packet {packet} ({name}): {difference}")
    return None


def _difference(command: Words, reply: Words, expected: Words, neurons: int) -> str | None:
    if np.array_equal(reply[:-1], expected[:-1]):
        return None
    if reply[0] != expected[0]:
        name, rtl, golden = _status_difference(int(reply[0]), int(expected[0]))
    elif len(reply) != len(expected):
        name, rtl, golden = "the number of words", len(reply), len(expected)
    else:
        word = int(np.argmax(reply != expected))
        name, rtl, golden = _payload_difference(
            command, word - 1, reply[word], expected[word], neurons
        )
    return f"{name} is {rtl} in the RTL and {golden} in the golden model"


def _status_difference(rtl: int, golden: int) -> tuple[str, object, object]:
    name, field = next(item for item in STATUS.items() if item[1].get(rtl ^ golden))
    rtl, golden = field.get(rtl), field.get(golden)
    if name == "status":
        return name, Status(rtl).name if rtl in Status else rtl, Status(golden).name
    return name, rtl, golden


def _payload_difference(
    command: Words, word: int, rtl: np.uint32, golden: np.uint32, neurons: int
) -> tuple[str, object, object]:
    opcode, number = (HEADER[name].get(int(command[0])) for name in ("opcode", "number"))
    if opcode == Opcode.GET:
        return f"register {Register(number).name}", rtl, golden
    if opcode == Opcode.READ_COLUMN:
        return f"weight [{word}, {number}]", rtl.view(np.int32), golden.view(np.int32)
    names = _PAYLOAD[opcode]
    if word < len(names):
        return names[word], rtl.view(np.int32), golden.view(np.int32)
    if word == len(names) + pattern_words(neurons):
        return "distance", rtl, golden
    bit = next(bit for bit in range(WORD_BITS) if (rtl ^ golden) >> bit & 1)
    neuron = (word - len(names)) * WORD_BITS + bit
    states = ("+1", "-1") if rtl >> bit & 1 else ("-1", "+1")
    return f"neuron {neuron}", *states
