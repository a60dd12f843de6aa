"""The cycles that a core takes, worked out with no simulator.

Unless it is given, the work is the reference one: N/2 random patterns are stored, and each
is recalled by update flow from 8% noise, after a different one.
"""

import math

from neurocomputer.golden.config import Config
from neurocomputer.golden.formats import POLISH_ITERATIONS
from neurocomputer.hdl.bits import Chunks, Unloader
from neurocomputer.hdl.catalogue import looks_early
from neurocomputer.hdl.flow import judging_latency
from neurocomputer.hdl.stages import Stages
from neurocomputer.hdl.update import relays_rows
from neurocomputer.hdl.weights import weight_latency

REFERENCE_LOAD, REFERENCE_NOISE = 0.5, 0.08


def recall_cycles(config: Config) -> float:
    """The mean for a recall of the reference work, under the projection rule."""
    # Both follow the golden model's means, from N = 16 to 1,024.
    flips = (1.9 + 14 / config.neurons) * round(REFERENCE_NOISE * config.neurons)
    iterations = 3.1 * config.neurons / (config.neurons + 16)
    return work_cycles(config, config.neurons / 2 + flips, iterations)


def work_cycles(config: Config, columns: float, iterations: float, rounds: float = 0) -> float:
    """The cycles of a recall that reads so many columns, in so many updates and deep rounds."""
    each_flow = 2 * _pass(config) + _drain(config) + _look_up(config, found=True)
    if config.catalogue and looks_early(config):  # It starts during the last update's columns.
        each_flow -= min(iterations, 1) * (_pass(config) + _drain(config))
    updates = iterations * (_pass(config) + _drain(config)) + columns * config.groups
    vector = config.neurons + _vector_drain(config)
    product = config.blocks * (vector + config.multipliers + _vector_drain(config))
    reply = Chunks(config).count + Unloader.LATENCY * (config.groups - 1) + 3
    return (
        _command(config) + updates + each_flow + rounds * (product + 3 * vector + each_flow) + reply
    )


def most_recall_cycles(config: Config, *, deep: bool) -> int:
    """A bound on any recall: as if every neuron flipped in every update, and every hash clashed."""
    neurons, groups = config.neurons, config.groups
    vector = neurons + 30
    look_up = (config.catalogue + 1) * (groups + 6)

    def flow(iterations: int) -> int:
        return (iterations + 2) * (neurons * groups + 2 * groups + 20) + look_up

    bound = 5 * Chunks(config).count + 20 + vector + flow(config.iteration_limit)
    if not deep:
        return bound
    product = config.blocks * (vector + config.multipliers + 30)
    each_round = product + 4 * vector + 2 * flow(POLISH_ITERATIONS)
    return bound + config.deep_rounds * each_round + flow(config.iteration_limit)


def store_cycles(config: Config) -> float:
    """The mean for a store of the reference work; under Widrow-Hoff, for one step."""
    neurons, rule = config.neurons, config.rule
    # Each store changes the weights, so the next sums all columns afresh.
    fields = _pass(config) + _drain(config) + neurons * config.groups
    listing = _look_up(config, found=False) + config.groups + 7
    step = 2 if config.weight_ram == "single-port" else 1
    rows = config.multipliers + _vector_drain(config)
    update = config.blocks * (rows + step * neurons + _vector_drain(config))
    symmetric = update - relays_rows(config) * (config.blocks - 1) * rows
    residual = neurons + _vector_drain(config)
    root = 2 * config.formats.vector_bits + config.formats.index_bits // 2
    fading = update + config.blocks * (rows + step * config.multipliers + _vector_drain(config))
    learning = {
        "projection": residual + root + symmetric,
        "hebb": update,
        "widrow-hoff": residual + update,
        "stream": 2 * residual + root + fading + symmetric,
    }
    return _command(config) + fields + listing + learning[rule]


def _command(config: Config) -> int:
    """The header, the pattern, the status and the count of cycles."""
    return Chunks(config).count + 5


def _pass(config: Config) -> int:
    """The flow engine visits every group, and judges the result."""
    return config.groups + judging_latency(config)


def _drain(config: Config) -> int:
    """The last column of a pass reaches the fields."""
    return weight_latency(config) - 1 + (config.groups > 1)


def _vector_drain(config: Config) -> int:
    return Stages(config).done + 2


def _look_up(config: Config, *, found: bool) -> float:
    if not config.catalogue:
        return 1
    chains = 1 << math.ceil(math.log2(config.catalogue))
    others = REFERENCE_LOAD * config.neurons / chains * (1 if found else 1 / 2)
    hashing = 0 if looks_early(config) else config.groups + 3
    return hashing + 4 + (found + others) * (config.groups + 5)
