"""The recall-only RTL against its golden model, in every bit."""

import numpy as np
import pytest

from neurocomputer import Config
from neurocomputer.driver import column_commands
from neurocomputer.golden.commands import STATUS, Method, Opcode, RecallOutcome, Status, pack_bits
from neurocomputer.golden.quantised import Quantised, greatest
from neurocomputer.golden.recall_only import RecallOnlyConfig, RecallOnlyMachine
from neurocomputer.sim.recall_only import recall_only_core
from neurocomputer.sim.script import Script


def hard_weights(neurons, bits, seed=0):
    """Nearly symmetric, so that flows end in all three ways, with rows at both extremes."""
    rng, most = np.random.default_rng(seed), greatest(bits)
    columns = rng.integers(-most, most + 1, (neurons, neurons))
    columns = np.triu(columns) + np.triu(columns, 1).T
    columns[:, 0], columns[:, 1] = most, -most
    np.fill_diagonal(columns, rng.integers(0, 2 * most, neurons))
    columns[2, 2], columns[3, 3] = 0, greatest(bits + 2)
    return Quantised(columns.astype(np.int32), bits)


def core(neurons, lanes, bits, cores, built_in, **options):
    weights = hard_weights(neurons, bits) if built_in else None
    sizes = {"neurons": neurons, "lanes": lanes, "weight_bits": bits, "cores": cores}
    return RecallOnlyConfig(**sizes, weights=weights, iteration_limit=7, **options)


WIDE = core(35, 35, 3, 3, True)
CORES = {
    "wide, built in": WIDE,
    "narrow, built in": core(37, 8, 5, 1, True, read_latency=1),
    "narrow, loadable": core(37, 6, 4, 2, False),
    "wide, loadable": core(20, 20, 2, 1, False),
}


def packets(config, seed):
    """Recalls, among packets that are refused for each reason and weights that change."""
    script, neurons = Script(Config(config.neurons), seed), config.neurons
    probe, extremes = pack_bits(script.random(1)[0]), np.ones((2, neurons), np.int8)
    extremes[1] = -1
    script.recall(script.random(4), Method.FLOW, with_distance=False)
    script.packets += list(column_commands(hard_weights(neurons, config.weight_bits).columns))
    script.recall(np.vstack([extremes, script.random(150)]), Method.FLOW, with_distance=False)
    script.recall(script.random(1), Method.FLOW, with_distance=True)
    for opcode in [0, *Opcode, 11, 255]:
        for number in (0, 1, 2, 3, neurons - 1, neurons):
            for payload in ([], [0], probe, [*probe, 0], [0] * neurons, [0] * (neurons + 1)):
                script.send(opcode, number, payload, flag=script.rng.random() < 0.2)
        script.recall(script.random(3), Method.AUTO, with_distance=False)
    most, self_most = greatest(config.weight_bits), greatest(config.self_bits)
    for value in (most, most + 1, -most, -most - 1, -1, self_most, self_most + 1, 1 << 31):
        for row in (0, 4, neurons - 1):
            script.send(Opcode.WRITE_COLUMN, 4, np.where(np.arange(neurons) == row, value, 1))
            script.recall(script.random(3), Method.FLOW, with_distance=False)
    return script.packets


def assert_equal(config, commands, replies):
    expected = RecallOnlyMachine(config).exchange(commands)
    for number, (reply, golden) in enumerate(zip(replies, expected, strict=True)):
        assert reply[:-1].tolist() == golden[:-1].tolist(), f"packet {number}"


@pytest.mark.parametrize("stall_seed", [None, 1])
@pytest.mark.parametrize("config", CORES.values(), ids=CORES)
def test_every_reply_equals_the_golden_model(config, stall_seed):
    commands = packets(config, stall_seed or 0)
    with recall_only_core(config, stall_seed=stall_seed) as rtl:
        replies = rtl.exchange(commands)
    assert_equal(config, commands, replies)
    statuses = np.array([reply[0] for reply in replies])
    assert set(STATUS["outcome"].get(statuses)) == set(RecallOutcome)
    assert set(STATUS["status"].get(statuses)) == set(list(Status)[:4])


@pytest.mark.parametrize("config", CORES.values(), ids=CORES)
def test_a_reset_at_any_moment_leaves_a_fresh_core(config):
    commands = packets(config, 2)[: config.neurons + 12]
    with recall_only_core(config, stall_seed=3) as rtl:
        for cycles in range(1, 12_000, 397):
            rtl.reset_during(commands, cycles)
            assert_equal(config, commands, rtl.exchange(commands))
            rtl.reset()


def recalls(config, count):
    script = Script(Config(config.neurons), 4)
    script.recall(script.random(count), Method.FLOW, with_distance=False)
    return script.packets


@pytest.mark.parametrize("config", CORES.values(), ids=CORES)
def test_the_count_of_cycles_is_what_an_idle_core_takes(config):
    with recall_only_core(config) as rtl:
        rtl.exchange(recalls(config, config.cores))
        for command in recalls(config, 8):
            start = rtl.cycles
            (reply,) = rtl.exchange([command])
            # The harness takes one more, to put the first word on the stream.
            assert reply[-1] == rtl.cycles - start - 1


def test_cores_work_at_the_same_time():
    with recall_only_core(WIDE) as rtl:
        start = rtl.cycles
        busy = sum(int(reply[-1]) for reply in rtl.exchange(recalls(WIDE, 600)))
        assert busy / (rtl.cycles - start) > 0.9 * WIDE.cores
