"""What the benches send. A scenario is a function that adds packets to a script.

It says nothing of the replies: those come from the golden model. Each starts from reset, and ends
by reading every register and every weight.
"""

import functools
import zlib
from collections.abc import Callable

import numpy as np

from neurocomputer.golden.commands import (
    HEADER,
    WORD_BITS,
    Loading,
    Method,
    Opcode,
    Register,
    StoreMode,
    Words,
    desaturation_code,
    pattern_words,
    registers,
)
from neurocomputer.golden.config import RULES, Config
from neurocomputer.golden.formats import UNLEARNING_STEPS_PER_PATTERN
from neurocomputer.golden.validation import one_of
from neurocomputer.sim import worst_cases
from neurocomputer.sim.random_commands import random_steps, take_steps
from neurocomputer.sim.script import WORD_MAX, Script

#: Filling a catalogue takes time that grows with its square.
_MOST_ENTRIES = 2048


def _storage(s: Script) -> None:
    """Random patterns up to the capacity and past it, where only dependent ones go in."""
    s.begin()
    first = s.store(s.random(s.load(0.5)))
    s.recall(s.probes(first, 4, 0.05), Method.FLOW)
    rest = min(s.load(0.35), s.config.capacity)
    if s.load(1) < s.config.neurons:
        s.set(Register.RANK, s.config.capacity - rest)
    s.store(s.random(rest + 3), chained=True)
    s.store(first[:1], chained=True)
    s.store(-first[:1])
    s.store(first[:1], chained=True)
    s.recall(s.probes(first, 4, 0.02), Method.FLOW)


def _correlated(s: Script) -> None:
    """Near-duplicates, a drift, repeats and dependent sets, which all need re-projection."""
    s.begin()
    base = s.store(s.random(1))
    near = s.store(s.flipped(base.repeat(s.load(0.08), 0), 3))
    frame = base
    for _ in range(s.load(0.08)):
        frame = s.store(s.flipped(frame, 1))
    s.store(np.vstack([near[:2], -near[:2], np.ones_like(base), -np.ones_like(base)]))
    # The corners of a small cube span far fewer directions than they number.
    side = s.rng.integers(4, size=s.config.neurons)
    s.store(s.random(1) * np.where(np.arange(12)[:, None] >> side & 1, -1, 1).astype(np.int8))
    s.recall(s.probes(near, 1, 0.05), Method.AUTO)
    s.set(Register.DEEP_ROUNDS, 6)
    s.recall(s.probes(near, 5, 0.05), Method.AUTO)


def _flow(s: Script) -> None:
    """Update flow at several desaturations, to fixed points, cycles and the iteration limit."""
    s.begin()
    s.recall(s.random(1), Method.FLOW)
    stored = s.store(s.random(s.load(0.5)))
    for desaturation in (0.15, 0, 0.05, 0.5, 1):
        s.set(Register.DESATURATION, desaturation_code(desaturation))
        for noise in (0, 0.08, 0.2, 0.5, 0.95):
            s.recall(s.probes(stored, 4, noise), Method.FLOW)
    s.set(Register.DESATURATION, desaturation_code(0.1))
    for limit in (0, 1, 2, 3):
        s.set(Register.ITERATION_LIMIT, limit)
        s.recall(s.probes(stored, 3, 0.1).repeat(2, 0), Method.FLOW)


def _deep(s: Script) -> None:
    """Deep recall, auto and completion, on random patterns and on some one flip apart."""
    s.begin()
    stored = s.store(s.random(s.load(0.4)))
    twins = s.store(s.flipped(stored[:1].repeat(4, 0), 1))
    for rounds, count in ((12, 3), (1, 1), (0, 1)):
        s.set(Register.DEEP_ROUNDS, rounds)
        for method in Method:
            for noise in (0.05, 0.2, 0.95):
                s.recall(s.probes(stored, count, noise), method)
            s.recall(s.probes(twins, count, 0.2), method)
            for share in (0, 0.5, 1):
                probes = s.probes(np.vstack([stored[:4], twins]), 1, 0)
                known = s.rng.random(probes.shape) < share
                s.recall(np.where(known, probes, s.random(1)), method, known)


def _rule(rule: str, s: Script) -> None:
    """One rule: stores, later passes, repeats and recalls, over a memory that was cleared."""
    s.store(s.random(1))
    s.begin(rule)
    s.set(Register.DEEP_ROUNDS, 4)
    stored = s.store(s.random(s.load(0.1) + 1))
    s.store(stored, StoreMode.REHEARSE)
    s.store(np.vstack([stored[-1:], stored[-1:], s.flipped(stored[:2], 1), stored[:1]]))
    for method in Method:
        s.recall(s.probes(stored, 3, 0.1), method)
    s.set(Register.FADING, s.config.formats.vector_one // 8)
    # The stream rule has let the first fade by its second coming, and lists it anew.
    s.store(s.random(4)[[0, 1, 2, 3, 0]])
    s.read(Opcode.READ_ENTRY, min(s.config.neurons, 16))
    s.set(Register.COUNT, s.config.pattern_limit(rule) - 2)
    s.store(s.random(3))
    s.set(Register.COUNT, (1 << s.config.index_bits) - 1)
    s.recall(s.store(s.random(2)), Method.FLOW)


def _unlearning(s: Script) -> None:
    """Unlearning in several runs, at two strengths, up to each of its own stops."""
    s.begin("hebb")
    s.send(Opcode.UNLEARN, payload=[1])
    stored = s.store(s.random(s.load(0.2)))
    for steps in (0, 1, s.load(0.2)):
        s.send(Opcode.UNLEARN, payload=[steps])
        s.recall(s.probes(stored, 2, 0.1), Method.AUTO)
    s.store(s.random(1))
    s.set(Register.SEED, int(s.rng.integers(WORD_MAX)))
    s.set(Register.STRENGTH, s.config.neurons**2)
    s.send(Opcode.UNLEARN, payload=[4])
    s.set(Register.STRENGTH, 0)
    s.send(Opcode.UNLEARN, payload=[s.affordable // 4])
    s.set(Register.STEPS, UNLEARNING_STEPS_PER_PATTERN * len(stored) - 2)
    s.send(Opcode.UNLEARN, payload=[4])
    s.set(Register.STEPS, 0)
    s.set(Register.NOISE_HIGH, registers(s.config)[Register.NOISE_HIGH].most)
    s.send(Opcode.UNLEARN, payload=[4])


def _weights(s: Script) -> None:
    """Written weights, lopsided and extreme, under recall and learning. Nothing may wrap."""
    s.begin()
    most, shape = s.config.formats.weight_max, (s.config.neurons,) * 2
    s.set(Register.ITERATION_LIMIT, 5)
    s.set(Register.DEEP_ROUNDS, 2)
    for columns in (np.full(shape, -most), s.rng.integers(-most, most + 1, shape)):
        s.write_weights(columns)
        probes = np.vstack([np.ones_like(s.random(1)), s.random(2)])
        s.recall(probes, Method.AUTO)
        for method in Method:  # The first weights would flip every bit, were it not known.
            s.recall(probes, method, np.ones_like(probes, bool))
        s.store(probes)
        s.recall(probes, Method.FLOW)
    for place, value in ((0, most + 1), (-1, -most - 1), (-1, 1 << WORD_BITS - 1)):
        column = s.rng.choice([-most, most], s.config.neurons)
        s.send(Opcode.WRITE_COLUMN, s.config.neurons - 1, column)
        s.recall(probes[-1:], Method.FLOW)
        column[place] = value
        s.send(Opcode.WRITE_COLUMN, 0, column)


def _registers(s: Script) -> None:
    """The identity, and each register at reset, at its ends, past them and after a clear."""
    s.send(Opcode.IDENTIFY)
    s.read(Opcode.GET, len(Register) + 1)
    specs = registers(s.config)
    for register in Register:
        most = specs[register].most if register in specs else 1
        for value in (0, most, most + 1, WORD_MAX, int(s.rng.integers(most + 1))):
            s.set(register, value)
            s.send(Opcode.GET, register)
    s.read(Opcode.GET, len(Register))
    for register in [*specs, *reversed(specs)]:  # No bit may be lost while another is set.
        s.set(register, specs[register].most)
        s.read(Opcode.GET, len(Register))
    s.send(Opcode.CLEAR, RULES.index(s.config.rule))


def _catalogue(s: Script) -> None:
    """A catalogue filled past its end: the stream rule wraps round, and the others refuse."""
    for rule in dict.fromkeys(rule for rule in ("stream", s.config.rule) if rule in s.config.rules):
        s.begin(rule)
        s.send(Opcode.READ_ENTRY)
        learnt = s.store(s.random(2))
        count = min(s.config.entries(rule), _MOST_ENTRIES)
        listed = s.store(s.random(count + 1), StoreMode.LIST)
        s.store(np.vstack([learnt[:1], s.random(1)]))
        s.read(Opcode.READ_ENTRY, count + 1)
        # With no updates, a recall only looks its probe up.
        s.set(Register.ITERATION_LIMIT, 0)
        probes = np.vstack([learnt, listed[:2], listed[-4:]])
        s.recall(np.vstack([probes, -probes, s.flipped(probes, 1)]), Method.FLOW)


def _radius(s: Script) -> None:
    """Probes and their negations at each side of several radii, with and without the distance."""
    s.begin()
    neurons, stored = s.config.neurons, s.store(s.random(1))
    for radius in (0, 1, neurons // 4, neurons // 2 - 1, neurons):
        s.set(Register.RADIUS, radius)
        for flips in (radius + 1, radius, 0, neurons // 2):
            probe = s.flipped(stored, flips)
            s.recall(np.vstack([probe, -probe]), Method.FLOW, with_distance=flips != radius)
        s.recall(probe, Method.AUTO, probe == stored)
    # Negative self-weights flip every bit in each update: the maximum distance, in every lane.
    s.write_weights(-s.config.formats.weight_max * np.eye(neurons, dtype=np.int64))
    for limit in (1, 2):
        s.set(Register.ITERATION_LIMIT, limit)
        s.recall(np.vstack([stored, -stored]), Method.FLOW)


def _loading(s: Script) -> None:
    """Each command at each stage of a load, and the rank that follows from written weights."""
    s.begin()
    neurons, one = s.config.neurons, s.config.formats.weight_one

    def use_memory() -> None:
        s.send(Opcode.GET, Register.LOADING)
        s.recall(s.random(1), Method.FLOW)
        s.send(Opcode.RECALL)
        for mode in StoreMode:
            s.store(s.random(1), mode)
        s.send(Opcode.UNLEARN, payload=[0])

    def write_self_weight(index: int, weight: int) -> None:
        s.send(Opcode.WRITE_COLUMN, index, weight * (np.arange(neurons) == index))
        s.send(Opcode.GET, Register.RANK)

    for rule in s.config.rules:
        s.send(Opcode.CLEAR, RULES.index(rule), flag=True)
        use_memory()
        write_self_weight(0, one // 2)
        use_memory()
        for loading in (Loading.COLUMN_WRITTEN, 0):
            s.set(Register.LOADING, loading)
            write_self_weight(1, 1)
            use_memory()
    s.send(Opcode.CLEAR, RULES.index(s.config.rule), flag=True)
    s.begin()
    for weight in (one // 2 - 1, one // 2, -1, 1 - one):
        write_self_weight(neurons - 1, weight)
    for index in range(neurons):
        write_self_weight(index, one - 1)


def _malformed(s: Script) -> None:
    """Unknown opcodes, bad arguments, wrong lengths and stray bits, each before a good command."""
    s.begin()
    s.set(Register.DEEP_ROUNDS, 2)
    stored = s.store(s.random(2))
    neurons, pattern = s.config.neurons, pattern_words(s.config.neurons)
    for opcode in (0, *Opcode, max(Opcode) + 1, 0x80 | Opcode.STORE, 0xFF):
        for number in (0, 3, 4, neurons, 0x100, 0x8000):
            for length in sorted({0, 1, 2, pattern - 1, pattern + 1, 2 * pattern + 1}):
                if opcode != Opcode.CLEAR or length or number >= len(RULES):
                    payload = s.rng.integers(4, size=length)
                    s.send(opcode, number, payload, bool(s.rng.integers(2)))
        s.recall(s.probes(stored, 1, 0.1), Method.FLOW)
    for bit in range(HEADER["number"].width):
        s.send(Opcode.GET, 1 << bit)
    for length in (neurons - 1, neurons + 1, 2 * neurons + 70):
        s.send(Opcode.WRITE_COLUMN, 1, np.ones(length))
    for opcode in (Opcode.STORE, Opcode.RECALL):
        s.send(opcode, payload=s.rng.integers(WORD_MAX, size=pattern))
        s.packets[-1][0] |= WORD_MAX << HEADER["with_distance"].bits.stop & WORD_MAX
    s.read(Opcode.READ_ENTRY, 4)


def _random(s: Script) -> None:
    """Every kind of command, in any order."""
    take_steps(s, random_steps(s.rng, min(150, s.affordable // 8)))


SCENARIOS: dict[str, Callable[[Script], None]] = {
    "storage": _storage,
    "correlated": _correlated,
    "flow": _flow,
    "deep": _deep,
    **{rule: functools.partial(_rule, rule) for rule in RULES},
    "unlearning": _unlearning,
    "weights": _weights,
    "registers": _registers,
    "catalogue": _catalogue,
    "radius": _radius,
    "loading": _loading,
    "malformed": _malformed,
    "extremes": worst_cases.extremes,
    "ties": worst_cases.ties,
    "span": worst_cases.span,
    "reprojection": worst_cases.reprojection,
    "limits": worst_cases.limits,
    "random": _random,
}


def scenario_names(config: Config) -> list[str]:
    """The scenarios for the rules that this core is built with."""
    needs = {rule: rule for rule in RULES} | {"unlearning": "hebb", "reprojection": "projection"}
    return [name for name in SCENARIOS if needs.get(name, config.rule) in config.rules]


def scenario_packets(name: str, config: Config, seed: int) -> list[Words]:
    """The commands of a scenario, for a core of `config.hardware()` that is just out of reset."""
    script = Script(config, [seed, zlib.crc32(name.encode())])
    SCENARIOS[one_of("the scenario", name, scenario_names(config))](script)
    script.read_all()
    return script.packets
