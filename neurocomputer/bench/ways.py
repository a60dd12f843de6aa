"""The ways in, each as a contender: NumPy, the golden model, Verilator, serial, command line."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from neurocomputer.bench import peers
from neurocomputer.bench.timing import Contender
from neurocomputer.bench.work import Work
from neurocomputer.golden.errors import NeurocomputerError, name_file_in_errors
from neurocomputer.memory import Neurocomputer

_COMMAND = (sys.executable, "-m", "neurocomputer")
#: Probes times N^2 for the slow ways: 256 probes at 256 neurons.
_SLOW_WEIGHTS = 256**3
NUMPY, GOLDEN, VERILATOR = "NumPy, batched", "golden, batched", "Verilator"


def _some(work: Work, share: float = 1) -> Any:
    return work.probes[: max(8, round(share * _SLOW_WEIGHTS / work.neurons**2))]


def _numpy_flow(work: Work) -> peers.NumpyFlow:
    return peers.NumpyFlow(work.memory.weights(), work.memory.desaturation)


def numpy_batched(work: Work) -> Contender:
    flow = _numpy_flow(work)
    return Contender(NUMPY, lambda: flow.batched(work.probes), work.count)


def numpy_threaded(work: Work, threads: int) -> Contender:
    from threadpoolctl import ThreadpoolController

    flow, controller = _numpy_flow(work), ThreadpoolController()

    def run() -> Any:
        with controller.limit(limits=threads):
            return flow.batched(work.probes)

    return Contender(f"{NUMPY}, {threads} threads", run, work.count, time.perf_counter)


def numpy_single(work: Work) -> Contender:
    flow, probes = _numpy_flow(work), _some(work)
    return Contender("NumPy, one by one", lambda: flow.one_by_one(probes), len(probes))


def numpy_stores(work: Work) -> list[Contender]:
    """The rule's one-pattern step, if NumPy has one here."""
    if store := peers.NUMPY_STORES.get(work.rule):
        return [Contender("NumPy, one by one", lambda: store(work.patterns), len(work.patterns))]
    return []


def package_recall(work: Work, name: str) -> Contender:
    recall, probes = peers.PACKAGES[name](work.patterns), _some(work, 1 / 2)
    return Contender(name, lambda: recall(probes), len(probes))


def package_store(work: Work, name: str) -> Contender:
    return Contender(name, lambda: peers.PACKAGES[name](work.patterns), len(work.patterns))


def golden_batched(work: Work) -> Contender:
    return _recalling(GOLDEN, work, work.memory, work.probes)


def golden_single(work: Work) -> Contender:
    memory, probes = work.memory, _some(work)

    def run() -> Any:
        return [memory.recall(probe, method=work.method).states for probe in probes]

    return Contender("golden, one by one", run, len(probes))


def golden_store(work: Work) -> Contender:
    return Contender("golden", work.stored_afresh, len(work.patterns))


def _recalling(name: str, work: Work, memory: Neurocomputer, probes: Any, **how: Any) -> Contender:
    def run() -> Any:
        return memory.recall(probes, method=work.method).states

    return Contender(name, run, len(probes), **how)


@contextlib.contextmanager
def verilator(work: Work) -> Iterator[Contender]:
    with Neurocomputer.from_image(work.memory.image(), backend="verilator") as memory:
        # A round of deep recall takes N^2 / multipliers cycles.
        probes = _some(work, 1 if work.method == "flow" else 1 / 16)
        yield _recalling(VERILATOR, work, memory, probes)


@contextlib.contextmanager
def serial(work: Work) -> Iterator[Contender]:
    """An emulated board on a loopback socket. It times the emulator, not a board."""
    command = [*_COMMAND, "emulate", "--neurons", str(work.neurons), "--socket", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as emulator:
        try:
            assert emulator.stdout and emulator.stderr
            if not (announcement := emulator.stdout.readline()):
                raise NeurocomputerError(f"the emulator failed:\n{emulator.stderr.read().decode()}")
            port = json.loads(announcement)["port"]
            # Patterns cross the link far sooner than weights would.
            with work.stored_afresh(backend=port) as memory:
                probes = _some(work, 1 / 4)
                yield _recalling("serial, emulated", work, memory, probes, clock=time.perf_counter)
        finally:
            emulator.terminate()


@contextlib.contextmanager
def command_line(work: Work) -> Iterator[Contender]:
    """One `neurocomputer recall`, from the start of Python to its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        memory, probes = Path(folder, "memory.mem"), Path(folder, "probes.npy")
        work.memory.save(memory)
        with name_file_in_errors(probes):
            np.save(probes, work.probes)

        def run() -> Any:
            printed = _run("recall", memory, probes, "--method", work.method, "--json")
            return [result["state"] for result in json.loads(printed)["results"]]

        yield Contender("command line, golden", run, work.count, _children_time)


def help_text() -> Contender:
    return Contender("neurocomputer --help", lambda: _run("--help"), 1, _children_time)


def _run(*arguments: str | Path) -> str:
    process = subprocess.run([*_COMMAND, *arguments], capture_output=True, encoding="utf-8")
    if process.returncode:
        raise NeurocomputerError(f"neurocomputer {arguments[0]} failed:\n{process.stderr}")
    return process.stdout


def _children_time() -> float:
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
