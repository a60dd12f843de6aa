"""Scenarios that drive the arithmetic and the registers to their ends."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocomputer.golden.backend import Patterns
from neurocomputer.golden.commands import Method, Opcode, Register, StoreMode, registers
from neurocomputer.golden.config import MAX_LIMIT
from neurocomputer.golden.formats import DESATURATION_ONE, SPAN_BITS
from neurocomputer.sim.script import WORD_MAX, Script

#: About the cycles that `extremes` may spend on writing weights.
_WRITING_CYCLES = 300_000


def _extreme_weights(s: Script, pattern: Patterns) -> list[NDArray[Any]]:
    neurons, most = s.config.neurons, s.config.formats.weight_max
    aligned = np.outer(pattern, pattern).astype(np.int64)
    diagonal = np.eye(neurons, dtype=np.int64)
    # The pattern's fields are zero, from the greatest terms that can cancel.
    cancelling = aligned * np.resize([1, -1], neurons)[:, None]
    cancelling[neurons - neurons % 2 :] = 0
    shapes = [aligned, -aligned, cancelling, np.ones_like(aligned), diagonal, -diagonal]
    return [most * shape for shape in shapes] + [aligned - diagonal]


def extremes(s: Script) -> None:
    """Every rule and method, at both ends of D, on weights whose sums are greatest or zero."""
    config, pattern = s.config, s.random(1)
    probes = np.vstack([pattern, np.ones_like(pattern), -np.ones_like(pattern)])
    cases = list(itertools.product(_extreme_weights(s, pattern[0]), config.rules))
    count = max(2, _WRITING_CYCLES // (config.neurons * (config.neurons + 40 * config.blocks)))
    for case in s.rng.permutation(len(cases))[:count]:
        columns, rule = cases[case]
        s.begin(rule)
        s.set(Register.ITERATION_LIMIT, 3)
        s.set(Register.DEEP_ROUNDS, 3)
        s.write_weights(columns)
        for desaturation in (0, DESATURATION_ONE):
            s.set(Register.DESATURATION, desaturation)
            s.recall(probes, Method.FLOW)
        s.recall(pattern, Method.DEEP)
        s.set(Register.FADING, int(s.rng.choice([0, config.formats.vector_one // 8])))
        s.store(probes)
        s.set(Register.STRENGTH, 1)
        s.send(Opcode.UNLEARN, payload=[2])
        s.read(Opcode.READ_COLUMN, min(config.neurons, 8))


def ties(s: Script) -> None:
    """Large self-weights that D = 0 must cancel exactly, since the other weights are tiny."""
    neurons, most = s.config.neurons, s.config.formats.weight_max
    for _ in range(8 if neurons <= 64 else 1):
        s.begin()
        s.set(Register.ITERATION_LIMIT, 2)
        s.set(Register.DESATURATION, 0)
        columns = s.rng.integers(-1, 2, (neurons, neurons))
        np.fill_diagonal(columns, s.rng.integers(-most, most + 1, neurons))
        s.write_weights(columns)
        s.recall(s.random(8), Method.FLOW)


def span(s: Script) -> None:
    """Nearly the identity, with one field just inside or outside what the span check allows."""
    neurons, formats = s.config.neurons, s.config.formats
    identity = formats.weight_max * np.eye(neurons, dtype=np.int64)
    s.begin()
    s.set(Register.DESATURATION, DESATURATION_ONE)
    s.write_weights(identity)
    for neuron in s.rng.permutation(neurons)[:8].tolist():
        other = (neuron + 1) % neurons
        column = identity[other].copy()
        for step in (-2, -1, 0, 1, 2):
            column[neuron] = (formats.weight_one >> SPAN_BITS) + step
            s.send(Opcode.WRITE_COLUMN, other, column)
            s.recall(s.random(4), Method.FLOW)
        s.send(Opcode.WRITE_COLUMN, other, identity[other])


def reprojection(s: Script) -> None:
    """Weights that are no projector, so that a residual takes every re-projection allowed."""
    neurons, one = s.config.neurons, s.config.formats.weight_one
    for _ in range(3 if neurons <= 64 else 1):
        s.begin("projection")
        s.write_weights(np.diag(s.rng.integers(one * 11 // 20, one * 3 // 4, neurons)))
        s.store(s.random(2))
        s.read_all(columns=2)


def limits(s: Script) -> None:
    """Counters that wrap or stop at their ends, and the longest recall."""
    config = s.config
    for rule in config.rules:
        s.begin(rule)
        s.set(Register.UPDATES, WORD_MAX - 1)
        s.set(Register.COUNT, (1 << config.index_bits) - 2 if rule == "stream" else 0)
        stored = s.store(s.random(3))
        s.set(Register.COUNT, config.pattern_limit(rule) - 1)
        s.store(s.random(2))
        s.recall(stored, Method.FLOW)
        s.read_all(columns=2)
    if "stream" in config.rules:  # Its ring wraps twice while its indices do.
        s.begin("stream")
        s.set(Register.COUNT, (1 << config.index_bits) - config.neurons)
        listed = s.store(s.random(min(2 * config.neurons, 600) + 1), StoreMode.LIST)
        s.set(Register.ITERATION_LIMIT, 0)
        s.recall(s.probes(listed, 12, 0), Method.FLOW)
        s.read(Opcode.READ_ENTRY, min(config.neurons, 40) + 1)
    if "hebb" in config.rules:
        _unlearning_limits(s)
    s.begin()
    for rank, capacity in ((0, 0), (config.neurons, config.neurons), (config.neurons, 1)):
        s.set(Register.RANK, rank)
        s.set(Register.CAPACITY, capacity)
        s.store(s.random(2), chained=True)
    # Each neuron copies the one before, and the first negates the last: this never settles.
    s.begin()
    if config.neurons <= 64:
        ring = np.roll(np.eye(config.neurons, dtype=np.int64), 1, axis=1)
        ring[-1] *= -1
        s.write_weights(ring * config.formats.weight_max)
        s.set(Register.ITERATION_LIMIT, MAX_LIMIT)
        s.set(Register.DEEP_ROUNDS, MAX_LIMIT)
        s.recall(s.flipped(np.ones_like(s.random(1)), 1), Method.AUTO)


def _unlearning_limits(s: Script) -> None:
    specs, floor_bits = registers(s.config), s.config.formats.floor_bits
    most = {register: spec.most for register, spec in specs.items()}
    for values in (
        {Register.EXPONENT: most[Register.EXPONENT]},
        {Register.EXPONENT: floor_bits - 1, Register.STRENGTH: 1},
        {Register.EXPONENT: floor_bits - 12, Register.STRENGTH: 1},
        {Register.STRENGTH: WORD_MAX},
        {Register.SEED: WORD_MAX},
        {Register.COUNT: 0xFFFF, Register.STEPS: 0xFFFEFE, Register.STRENGTH: 1},
        {Register.COUNT: 0xFFFF, Register.STEPS: most[Register.STEPS]},
        {Register.COUNT: 0xFFFF},
        {Register.COUNT: most[Register.COUNT]},
        {Register.NOISE_LOW: WORD_MAX},
        *({Register.COUNT: count} for count in (3, 4, 5, 7)),
    ):
        s.begin("hebb")
        s.store(s.random(2))
        for register, value in values.items():
            s.set(register, value)
        s.send(Opcode.UNLEARN, payload=[3])
        s.read_all(columns=2)
    if s.config.neurons <= 64:  # As much noise as a doubling and a step will take.
        one = s.config.formats.weight_one
        s.begin("hebb")
        s.store(s.random(2))
        s.write_weights(np.eye(s.config.neurons, dtype=np.int64) * (one * 15 // 32))
        s.set(Register.NOISE_LOW, (one**2 // 4 - 100) & WORD_MAX)
        s.send(Opcode.UNLEARN, payload=[3])
        s.read_all(columns=2)
    s.set(Register.COUNT, 0)
    s.send(Opcode.UNLEARN, payload=[WORD_MAX])
    s.send(Opcode.UNLEARN)
