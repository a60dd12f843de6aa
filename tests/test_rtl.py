"""The RTL equals the golden model, over sizes, widths and every build option."""

import numpy as np
import pytest

from neurocomputer import Config, Neurocomputer
from neurocomputer.patterns import random_patterns
from neurocomputer.sim import cocotb_runner, design
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.scenarios import scenario_names
from neurocomputer.sim.trial import Trial
from neurocomputer.sim.verification import run_trial

pytestmark = pytest.mark.slow

# Each is a build, so each covers as many options as it can.
CORES = {
    "smallest": Config(2),
    "ragged": Config(37, lanes=5, weight_bits=18, read_latency=3),
    "one-lane": Config(
        37,
        lanes=1,
        weight_bits=12,
        allow_narrow=True,
        weight_ram="single-port",
        read_latency=1,
        catalogue=0,
    ),
    "hebb-only": Config(
        16,
        lanes=6,
        multipliers=2,
        rule="hebb",
        rules=["hebb"],
        weight_ram="single-port",
        catalogue=5,
    ),
    # Its sweeps relay the next block's rows.
    "all-lanes": Config(100, lanes=100, multipliers=10, rules=["projection", "hebb"], deep=False),
    # So many lanes and multipliers that their control registers are copied.
    "wide": Config(70, lanes=68, multipliers=68, weight_bits=24, rules=["projection", "stream"]),
    "default": Config(256),
}


@pytest.mark.parametrize(
    ("core", "scenario"),
    [(core, scenario) for core, config in CORES.items() for scenario in scenario_names(config)],
)
def test_native_harness(core, scenario):
    verdict = run_trial(Trial.of(CORES[core], scenario, seed=1), "native")
    assert not verdict.mismatch, str(verdict)


@pytest.mark.cocotb
@pytest.mark.parametrize("core", CORES)
def test_cocotb_bench(core):
    config = CORES[core]
    names = scenario_names(config) if core in ("smallest", "ragged") else ["correlated", "flow"]
    trials = [Trial.of(config, name, seed=2) for name in names]
    verdicts = cocotb_runner.run_bench(design.core_verilog(config), trials)
    assert [str(verdict) for verdict in verdicts if verdict.mismatch] == []


def test_every_signal_of_a_waveform_has_a_name():
    verilog = design.core_verilog(CORES["ragged"])
    assert "$signal" not in verilog
    assert "$like" not in verilog


@pytest.mark.parametrize("scenario", ["flow", "random"])
def test_cycle_counts_leave_out_stalls(scenario):
    trial = Trial.of(CORES["ragged"], scenario, seed=3)
    counts = []
    for stall_seed in (None, 3):
        with NativeCore(trial.config, stall_seed=stall_seed) as core:
            counts.append([int(reply[-1]) for reply in core.exchange(trial.commands)])
    assert counts[0] == counts[1]
    assert min(counts[0]) > 0


def test_a_known_pattern_is_found_out_with_no_sweep_of_the_weights():
    config, patterns = CORES["default"], random_patterns(8, 256, 5)
    with Neurocomputer(256, backend="verilator") as memory:
        memory.store(patterns)
        again = memory.store(patterns)
    assert set(again.outcome) == {"dependent"}
    assert again.cycles.max() < config.neurons * config.blocks


@pytest.mark.parametrize("core", ["ragged", "one-lane"])
def test_a_reset_in_mid_command_leaves_a_fresh_core(core):
    config = CORES[core]
    rng = np.random.default_rng(4)
    after = Trial.of(config, "projection", seed=4)
    with NativeCore(config, stall_seed=4) as rtl:
        for name in scenario_names(config):
            rtl.reset_during(Trial.of(config, name, seed=4).commands, int(rng.integers(30_000)))
            verdict = after.judge(rtl.exchange(after.commands), None, rtl.cycles)
            assert not verdict.mismatch, f"after a reset in {name}: {verdict}"
            rtl.reset()
