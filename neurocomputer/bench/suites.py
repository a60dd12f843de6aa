"""The parts of the benchmark, and the targets that each is held to."""

import contextlib
import os
import tracemalloc
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from neurocomputer.bench import peers, ways
from neurocomputer.bench.chip import Build
from neurocomputer.bench.timing import Contender, Row, against, race
from neurocomputer.bench.work import GLYPH_SIDE, Work
from neurocomputer.golden.config import Config
from neurocomputer.stability import UnstablePatternsWarning

#: The loads at which the rules other than projection still recall.
_HEBB_LOAD, _STREAM_LOAD = 0.06, 0.2
_UNLEARNING_STEPS = 200
#: A speed counts only if this share of the probes is recalled.
_RECALLED = 0.99


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    unit: str
    least: float | None = None
    most: float | None = None
    recalled: float | None = None

    @property
    def met(self) -> bool:
        enough = self.recalled is None or self.recalled >= _RECALLED
        return enough and (self.least or 0) <= self.measured <= (self.most or np.inf)


@dataclass
class Bench:
    """Each part adds to `rows` and `targets`. Targets apply at the reference size only."""

    #: The first serves every part; the others only "sweep".
    sizes: Sequence[int] = (256, 64, 1024)
    builds: Sequence[Build] = ()
    rounds: int = 5
    probes: int = 1000
    seed: int = 0
    rows: list[Row] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)

    def _work(self, **changes: Any) -> Work:
        return replace(Work(self.sizes[0], count=self.probes, seed=self.seed), **changes)

    def _race(self, work: Work, operation: str, *contenders: Contender) -> list[Row]:
        rows = race(work, operation, contenders, self.rounds)
        self.rows += rows
        return rows

    def _aim(self, work: Work, target: Target) -> None:
        if work.neurons == Work.neurons:
            self.targets.append(target)

    def _faster(self, work: Work, what: str, row: Row, least: float) -> None:
        assert row.speedup
        self._aim(work, Target(what, row.speedup, "times", least, recalled=row.recalled))

    def chip(self) -> None:
        """The builds of the reports, against NumPy."""
        for build in self.builds:
            work = build.work(self.seed)
            rows, numpy = self._beside_numpy(build, work)
            recalls = against(numpy["recall"], [rows["latency"], rows["throughput"], rows["link"]])
            self.rows += [numpy["recall"], *recalls]
            latency, throughput, _ = recalls
            if "store" not in rows:
                self._faster(work, f"{throughput.contender}, over NumPy", throughput, 8)
                continue
            self._faster(work, f"{latency.contender}, over NumPy", latency, 2)
            self.rows += [numpy["store"], *against(numpy["store"], [rows["store"]])]
            self._faster(work, f"{build.name}, store, over NumPy", self.rows[-1], 2)

    def _beside_numpy(self, build: Build, work: Work) -> tuple[dict[str, Row], dict[str, Row]]:
        """The build's rows, and NumPy's best for each operation.

        NumPy runs before and after, so that a slow spell of the machine cannot flatter the chip.
        """
        contenders = {"recall": [ways.numpy_batched(work)]}
        if isinstance(build.config, Config):
            contenders["store"] = ways.numpy_stores(work)

        def timed() -> dict[str, Row]:
            return {job: race(work, job, each, self.rounds)[0] for job, each in contenders.items()}

        before, rows, after = timed(), build.measure(work), timed()
        return rows, {job: min(before[job], after[job], key=attrgetter("seconds")) for job in after}

    def host(self) -> None:
        """The golden backend against NumPy and, under Hebb's rule, the PyPI packages."""
        work = self._work()
        singles = ways.numpy_single(work), ways.golden_single(work)
        # Threads spin for a while after their work, so theirs comes last.
        threaded = ways.numpy_threaded(work, os.process_cpu_count() or 1)
        batched = ways.numpy_batched(work), ways.golden_batched(work)
        numpy, golden, *_ = self._race(work, "recall", *batched, *singles, threaded)
        what, ratio = "Golden recall, time over NumPy's", golden.seconds / numpy.seconds
        self._aim(work, Target(what, ratio, "times", None, 1.5, golden.recalled))
        solved = partial(peers.projector, work.patterns)
        at_once = Contender("NumPy, all at once", solved, len(work.patterns))
        self._race(work, "store", *ways.numpy_stores(work), at_once, ways.golden_store(work))

        work = self._work(rule="hebb", load=_HEBB_LOAD)
        packages = [ways.package_recall(work, name) for name in peers.PACKAGES]
        ours = ways.numpy_batched(work), ways.golden_batched(work), ways.golden_single(work)
        _, golden, _, *others = self._race(work, "recall", *ours, *packages)
        for other in others:
            (row,) = against(other, [golden])
            self._faster(work, f"Golden recall, over {other.contender}", row, 2)
        packages = [ways.package_store(work, name) for name in peers.PACKAGES]
        self._race(work, "store", *ways.numpy_stores(work), ways.golden_store(work), *packages)
        self._unlearning(self._work(rule="hebb", load=0.25))

    def _unlearning(self, work: Work) -> None:
        def steps(backend: str) -> Contender:
            def run() -> None:
                with warnings.catch_warnings(action="ignore", category=UnstablePatternsWarning):
                    work.stored_afresh(backend=backend).unlearn(_UNLEARNING_STEPS)

            return Contender(backend, run, _UNLEARNING_STEPS)

        self._race(work, "unlearning step", steps("float"), steps("golden"))

    def interfaces(self) -> None:
        """Each way in: golden, Verilator, an emulated serial port and the command line."""
        work = self._work()
        with contextlib.ExitStack() as stack:
            openers = ways.verilator, ways.serial, ways.command_line
            opened = [stack.enter_context(opener(work)) for opener in openers]
            baseline = ways.numpy_batched(work), ways.golden_batched(work)
            simulated = self._race(work, "recall", *baseline, *opened)[2]
        rate = 1 / simulated.seconds
        self._aim(work, Target("Verilator", rate, "recalls/s", 2000, None, simulated.recalled))
        seconds = min(ways.help_text().time()[0] for _ in range(self.rounds))
        self.targets.append(Target("neurocomputer --help", seconds, "s", most=0.3))

    def sweep(self) -> None:
        """Other sizes, loads, data, rules and methods."""
        works = [self._work(neurons=neurons) for neurons in sorted(self.sizes)]
        works += [self._work(load=0.25), self._work(load=0.7, noise=0.02)]
        works += [self._work(noise=0.16, method=method) for method in ("flow", "auto", "deep")]
        works += [self._work(rule="hebb", load=_HEBB_LOAD), self._work(rule="widrow-hoff")]
        works += [self._work(rule="stream", load=_STREAM_LOAD)]
        if self.sizes[0] == GLYPH_SIDE**2:
            works += [self._work(real=True, noise=0.05, method=each) for each in ("flow", "auto")]
        rounds, self.rounds = self.rounds, min(self.rounds, 2)
        for work in works:
            with ways.verilator(work) as simulated:
                batched = ways.numpy_batched(work), ways.golden_batched(work)
                self._race(work, "recall", *batched, simulated)
            if work.method == "flow":
                self._race(work, "store", *ways.numpy_stores(work), ways.golden_store(work))
        self.rounds = rounds

    def scale(self) -> None:
        """Time and memory on the golden backend, with 10 times the neurons or 1,000 the probes."""
        small = self._work(load=0.1)
        large = replace(small, neurons=10 * small.neurons)
        many = replace(small, count=1000 * small.count)
        for work in (small, large):
            self._grow(work, "store", ways.golden_store(work))
        for work in (small, large, many):
            self._grow(work, "recall", ways.golden_batched(work))

    def _grow(self, work: Work, operation: str, contender: Contender) -> None:
        tracemalloc.start()
        try:
            contender.run()
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        seconds, _ = contender.time()
        name = f"golden, {contender.count:,} at once"
        method = (
            f"CPU; {1e12 * seconds / work.neurons**2:,.0f} ps a weight; peak {peak / 1e6:,.1f} MB"
        )
        self.rows.append(Row(str(work), operation, name, seconds, method, speedup=None))
