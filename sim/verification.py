"""Running scenarios on the RTL, under cocotb or on the native harness."""

import dataclasses
import importlib.util
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from neurocomputer.golden.config import Config
from neurocomputer.golden.validation import one_of
from neurocomputer.sim import cocotb_runner, design
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.trial import Trial, Verdict

SIMULATORS = ("cocotb", "native")


def has_cocotb() -> bool:
    return importlib.util.find_spec("cocotb") is not None


def run_trial(
    trial: Trial, simulator: str, verilog: str | None = None, waveform: Path | None = None
) -> Verdict:
    """Run one scenario with stalls on both streams. `verilog` stands in for the core's own."""
    verilog = design.core_verilog(trial.config) if verilog is None else verilog
    if one_of("the simulator", simulator, SIMULATORS) == "cocotb":
        return cocotb_runner.run_bench(verilog, [trial], waveform)[0]
    with NativeCore(trial.config, waveform, stall_seed=trial.seed, verilog=verilog) as core:
        return trial.run(core)


def verify(
    config: Config, simulator: str, scenarios: Sequence[str], seed: int
) -> Iterator[Verdict]:
    """The verdict on each scenario, in order. They run side by side."""
    trials = [Trial.of(config, name, seed) for name in scenarios]
    # Build here, where Ctrl-C can stop it. The benches share this model.
    NativeCore(config).close()
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        yield from pool.map(lambda trial: run_trial(trial, simulator), trials)


def record_waveform(config: Config, simulator: str, verdict: Verdict, waveform: Path) -> Verdict:
    """Run a scenario again into a VCD file, up to the packet that differed."""
    trial = Trial.of(config, verdict.scenario, verdict.seed)
    if verdict.mismatch:
        trial = dataclasses.replace(trial, commands=trial.commands[: verdict.mismatch.packet + 1])
    run_trial(trial, simulator, waveform=waveform)
    return dataclasses.replace(verdict, waveform=waveform)
