"""A built core's speed: cycles counted in Verilator, over the clock in its build's report."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from neurocomputer.bench.timing import Row
from neurocomputer.bench.work import Work
from neurocomputer.boards.report import read_report
from neurocomputer.driver import Driver, run_recalls, write_columns
from neurocomputer.golden.commands import Method
from neurocomputer.golden.config import Config
from neurocomputer.golden.frames import recall_link_seconds
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.golden.validation import real_number
from neurocomputer.quantisation import OPTIONS, quantise, recall_only_config
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.recall_only import recall_only_core

#: Probes times N^2 that are simulated: 1,000 probes at 256 neurons.
_SIMULATED_WEIGHTS = 1000 * 256**2


@dataclass(frozen=True)
class Build:
    board: str
    clock_mhz: float
    baud: int
    config: Config | RecallOnlyConfig

    @classmethod
    def read(cls, path: Path, seed: int) -> Self:
        report = read_report(path)
        try:
            clock = real_number("clock_mhz", report["clock_mhz"], 1, report["fmax_mhz"])
            baud = round(real_number("baud", report["baud"], 1, 1e9))
            return cls(report["board"], clock, baud, _config(report["config"], seed))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    @property
    def name(self) -> str:
        config = self.config
        if isinstance(config, Config):
            return f"{self.board}, {config.lanes} lanes"
        return f"{self.board}, recall-only, {config.cores} x {config.lanes} lanes"

    def work(self, seed: int) -> Work:
        """The reference work at this size, or as much of it as the core holds."""
        work, config = Work(self.config.neurons, seed=seed), self.config
        if isinstance(config, RecallOnlyConfig):
            return work
        most = min(config.capacity, config.catalogue or config.capacity) / config.neurons
        return Work(config.neurons, load=min(work.load, most), seed=seed)

    def measure(self, work: Work) -> dict[str, Row]:
        """The "latency", "throughput" and "link" of a recall, and the "store" if it learns."""
        config, rows = self.config, {}
        with_distance = isinstance(config, Config)

        def row(operation: str, way: str, cycles: float, recalled: float | None = None) -> Row:
            method = f"{cycles:,.1f} cycles at {round(self.clock_mhz, 2):g} MHz"
            seconds = cycles / self.clock_mhz / 1e6
            return Row(str(work), operation, f"{self.name}{way}", seconds, method, recalled)

        rtl = NativeCore(config) if isinstance(config, Config) else recall_only_core(config)
        with contextlib.closing(rtl):
            if isinstance(config, Config):
                driver = Driver(rtl, config.replace(rule=work.rule))
                driver.clear()
                stores = driver.store(work.patterns).cycles
                assert stores is not None  # The RTL always counts them.
                rows["store"] = row("store", "", float(stores.mean()))
                driver.recall(work.probes[-1:], Method.FLOW, work.memory.desaturation)
            else:
                if config.weights is None:
                    weights = quantise(work.memory, config.weight_bits, allow_narrow=True)
                    write_columns(rtl, weights.columns)
                # Each core's first recall sums every column.
                run_recalls(rtl, work.probes[-config.cores :], Method.FLOW, with_distance=False)
            probes, start = work.probes[: 1 + _SIMULATED_WEIGHTS // work.neurons**2], rtl.cycles
            recalls = run_recalls(rtl, probes, Method.FLOW, with_distance=with_distance)
            elapsed, recalled = rtl.cycles - start, work.recalled(recalls.states)
        assert recalls.cycles is not None
        rows["latency"] = row("recall", ", latency", float(recalls.cycles.mean()), recalled)
        rows["throughput"] = row("recall", ", back to back", elapsed / len(probes), recalled)
        link_seconds = recall_link_seconds(work.neurons, self.baud, with_distance=with_distance)
        seconds = max(rows["throughput"].seconds, link_seconds)
        name, method = f"{self.name}, over its UART", f"calculated, {self.baud:,} baud"
        return rows | {"link": Row(str(work), "recall", name, seconds, method)}


def _config(fields: Mapping[str, Any], seed: int) -> Config | RecallOnlyConfig:
    if not fields.get("recall_only"):
        config = Config.from_mapping(fields)
        if "projection" not in config.rules:
            raise ValueError("the reference work needs the projection rule, which this core lacks")
        return config
    options = {name: fields.get(name) for name in OPTIONS}
    loadable = recall_only_config(None, options)
    if fields.get("loadable"):
        return loadable
    memory = Work(loadable.neurons, seed=seed).memory
    built_in = recall_only_config(memory, options | {"allow_narrow": True})
    if built_in.as_dict()["fingerprint"] != fields.get("fingerprint"):
        raise ValueError(
            "this core has another memory built in than the reference one, which "
            f"`neurocomputer bench --neurons {loadable.neurons} --save-memory FILE` writes"
        )
    return built_in
