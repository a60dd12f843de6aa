"""One job of a sweep, as any worker runs it. Every figure is a whole number, so sums are exact."""

import contextlib
import warnings
from typing import NamedTuple

import numpy as np

from neurocomputer.analysis import trial
from neurocomputer.backends import LOCAL_BACKENDS
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import MemoryFullError
from neurocomputer.hdl.cycles import work_cycles
from neurocomputer.memory import Neurocomputer
from neurocomputer.results import RecallResult
from neurocomputer.stability import UnstablePatternsWarning
from neurocomputer.sweep.plan import Job


class Tally(NamedTuple):
    """Totals over the probes of one memory at one point."""

    #: Patterns that the memory accepted. Those that it refused are probed all the same.
    stored: int
    recalled: int
    wrong_bits: int
    flips: int
    rounds: int
    cycles: int
    #: Whether a core counted the cycles.
    counted: int


def measure(job: Job) -> list[Tally]:
    """A tally for each of the job's probings."""
    patterns, tallies = job.patterns(), []
    with Neurocomputer(job.config, backend=job.backend, overwrite=True) as memory:
        with (
            warnings.catch_warnings(action="ignore", category=UnstablePatternsWarning),
            contextlib.suppress(MemoryFullError),
        ):
            memory.store(patterns)
        for method, desaturation, noise in job.probings:
            flips = round(noise * job.config.neurons)
            run = trial(
                memory,
                noise,
                probes=job.probes,
                method=method,
                desaturation=desaturation,
                patterns=patterns,
                seed=np.random.default_rng([job.seed, job.trial, job.count, flips + 1]),
            )
            result, counted = run.result, run.result.cycles is not None
            cycles = result.cycles if counted else _estimated_cycles(job.config, result)
            columns = (run.recalled, run.errors, result.flips, result.rounds, cycles)
            totals = [memory.next_index, *(np.sum(column) for column in columns), counted]
            tallies.append(Tally(*map(int, totals)))
        if job.backend not in LOCAL_BACKENDS:
            memory.clear()
    return tallies


def _estimated_cycles(config: Config, result: RecallResult) -> int:
    """What the core would count for these recalls, each after the one before."""
    loading = np.count_nonzero(result.probes != np.roll(result.states, 1, axis=0), axis=1)
    work = (loading + result.flips, result.iterations, result.rounds)
    return round(len(loading) * work_cycles(config, *(float(np.mean(each)) for each in work)))
