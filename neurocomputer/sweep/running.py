"""A whole sweep, with a journal that lets it go on after an interruption."""

import contextlib
import dataclasses
import itertools
import json
import os
from pathlib import Path

from neurocomputer.backends import LOCAL_BACKENDS, board_config
from neurocomputer.golden.config import SETTINGS
from neurocomputer.golden.errors import name_file_in_errors
from neurocomputer.golden.validation import whole_number
from neurocomputer.progress import progress
from neurocomputer.safe_writing import locked
from neurocomputer.sweep import workers as places
from neurocomputer.sweep.measuring import Tally
from neurocomputer.sweep.plan import Job, Sweep, job_keys
from neurocomputer.sweep.report import Point, summarise

MAX_WORKERS = 1024


def run_sweep(
    sweep: Sweep,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    journal: str | os.PathLike[str] | None = None,
) -> list[Point]:
    """Measure every point, with the same numbers wherever and however often it is cut up.

    `workers` are local processes, one for each core by default; `scheduler` is the address of a
    Dask cluster to use instead. Each finished job is added to the `journal` file, and those found
    there are not run again. A board's memory is overwritten.
    """
    if sweep.backend not in LOCAL_BACKENDS:
        if scheduler or workers not in (None, 1):
            raise ValueError("a board serves one worker: leave out --workers and --scheduler")
        sweep, workers = _as_built(sweep), 1
    jobs = sweep.jobs()
    keys = job_keys(jobs)
    if workers is not None and scheduler:
        raise ValueError("a cluster has its own workers: give --workers or --scheduler, not both")
    workers = (os.process_cpu_count() or 1) if workers is None else workers
    workers = whole_number("workers", workers, 1, MAX_WORKERS)
    with contextlib.ExitStack() as stack:
        done = {}
        if journal:
            stack.enter_context(locked(journal))
            done = read_journal(Path(journal))
            _append_text(Path(journal), "")  # Fail before any job runs.
        todo = [
            place
            for place, (key, job) in enumerate(zip(keys, jobs, strict=True))
            if len(done.get(key, ())) != len(job.probings)
        ]
        advance = stack.enter_context(progress("Sweeping", len(jobs)))
        advance(len(jobs) - len(todo))
        finished = _start([jobs[place] for place in todo], workers, scheduler)
        for place, tallies in stack.enter_context(contextlib.closing(finished)):
            done[key := keys[todo[place]]] = tallies
            if journal:
                # The newline comes first, to end any line that a kill cut short.
                _append_text(Path(journal), f"\n{json.dumps([key, tallies])}")
            advance(1)
    return [
        point
        for memory in itertools.batched(range(len(jobs)), sweep.trials, strict=True)
        for point in summarise(sweep.name, jobs[memory[0]], [done[keys[i]] for i in memory])
    ]


def _append_text(path: Path, text: str) -> None:
    with name_file_in_errors(path), path.open("a", encoding="utf-8") as file:
        file.write(text)


def _as_built(sweep: Sweep) -> Sweep:
    """The sweep with the board's own build in place of whatever it leaves to defaults."""
    fields = board_config(sweep.backend).as_dict()
    built = {key: value for key, value in fields.items() if key not in SETTINGS}
    return dataclasses.replace(
        sweep,
        neurons=sweep.neurons or built["neurons"],
        weight_bits=[bits or built["weight_bits"] for bits in sweep.weight_bits],
        settings=built | sweep.settings,
    )


def _start(jobs: list[Job], workers: int, scheduler: str | None) -> places.Finished:
    if scheduler and jobs:
        return places.run_on_cluster(jobs, scheduler)
    if (workers := min(workers, len(jobs))) > 1:
        return places.run_in_processes(jobs, workers)
    return places.run_here(jobs)


def read_journal(path: Path) -> dict[str, list[Tally]]:
    """The finished jobs. A line that is cut short or damaged only means a job to run again."""
    done = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError, TypeError, OverflowError, RecursionError):
            key, rows = json.loads(line)
            done[key] = [Tally(*map(int, row)) for row in rows]
    return done
