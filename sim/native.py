"""The RTL as a transport: a Verilated core in this process, driven by a loop in C++."""

import contextlib
import ctypes
import itertools
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Self

import numpy as np

from neurocomputer.golden.commands import Words
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.sim import design
from neurocomputer.sim.design import CoreFaultError, Fault
from neurocomputer.sim.output_pipe import pipe_to_file

_RUNNING = 1
_FAULTS = {2: Fault.HUNG, 3: Fault.WITHDRAWN, 4: Fault.UNASKED}
_NO_LIMIT = 2**64 - 1
_FUNCTIONS = {
    "core_open": (c_void_p, [c_void_p, c_size_t, c_char_p]),
    "core_close": (None, [c_void_p, c_char_p]),
    "core_load": (None, [c_void_p, c_void_p, c_void_p, c_void_p, c_size_t]),
    "core_reset": (None, [c_void_p]),
    "core_abandon": (None, [c_void_p]),
    "core_run": (c_int, [c_void_p, c_uint64]),
    "core_cycles": (c_uint64, [c_void_p]),
    "core_reply_count": (c_uint64, [c_void_p]),
    "core_reply_words": (c_uint64, [c_void_p]),
    "core_replies": (None, [c_void_p, c_void_p, c_void_p]),
}


class NativeCore:
    """The core of `config.hardware()` under Verilator, just out of reset.

    `waveform` is a VCD file to write, and `coverage` a file for Verilator's line coverage; both
    are complete after `close`, which raises any error in writing them. With a `stall_seed`, both
    streams stall at random. `verilog` is another design to run, whose module `top` has the core's
    ports and the size of `config`.
    """

    def __init__(
        self,
        config: Config,
        waveform: Path | None = None,
        *,
        stall_seed: int | None = None,
        verilog: str | None = None,
        top: str = design.TOP,
        coverage: Path | None = None,
    ) -> None:
        self.config = config
        for path in filter(None, [waveform, coverage]):
            Path(path).write_bytes(b"")  # Fail before compiling, and with the system's reason.
        self._library = load_library(
            design.build_core(
                design.core_verilog(config) if verilog is None else verilog,
                top,
                Path(__file__).with_suffix(".cpp"),
                trace=waveform is not None,
                coverage=coverage is not None,
            ),
            _FUNCTIONS,
        )
        stalls = design.stall_pattern(stall_seed)
        resources = contextlib.ExitStack()
        self._free = weakref.finalize(self, resources.close)
        waveform_pipe, coverage_pipe = (
            os.fsencode(resources.enter_context(pipe_to_file(path))) if path else None
            for path in (waveform, coverage)
        )
        self._pointer = self._library.core_open(stalls.ctypes.data, len(stalls), waveform_pipe)
        resources.callback(self._library.core_close, self._pointer, coverage_pipe)
        self._lock = threading.Lock()
        self.reset()

    @property
    def cycles(self) -> int:
        """Clock cycles simulated so far."""
        with self._lock:
            return int(self._library.core_cycles(self._core))

    def exchange(self, commands: Sequence[Words] | Words) -> list[Words]:
        """Run each packet (or each row) exactly once, in order, and return the reply to each.

        After Ctrl-C, the packets that the core had begun still take effect, and the rest do not.
        A core that hangs or breaks the rules of a stream raises `CoreFaultError`.
        """
        if not len(commands):
            return []
        with self._lock:
            self._send(commands)
            self._finish()
            return self._replies()

    def reset(self) -> None:
        """Pulse the reset line for one cycle."""
        with self._lock:
            self._library.core_reset(self._core)

    def reset_during(self, commands: Sequence[Words] | Words, cycles: int) -> None:
        """Send packets, and pulse the reset line after so many cycles or the last reply."""
        with self._lock:
            self._send(commands)
            end = self._library.core_cycles(self._core) + cycles
            while left := end - self._library.core_cycles(self._core):
                if not self._run(left):
                    break
            self._library.core_reset(self._core)

    def close(self) -> None:
        """Release the core. Closing twice is harmless."""
        with self._lock:
            self._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _core(self) -> int:
        if not self._free.alive:
            raise NeurocomputerError("the simulated core is closed")
        return int(self._pointer)

    def _send(self, commands: Sequence[Words] | Words) -> None:
        words, ends = design.flatten(commands)
        budgets = design.cycle_budgets(self.config, words, ends)
        # An interrupted batch may have left the core in the middle of a command.
        self._library.core_abandon(self._core)
        self._finish()
        addresses = (array.ctypes.data for array in (words, ends, budgets))
        self._library.core_load(self._core, *addresses, len(ends))

    def _run(self, cycles: int) -> bool:
        """Run for a moment, and say whether replies are still due."""
        progress = self._library.core_run(self._core, cycles)
        if progress in _FAULTS:
            raise CoreFaultError(_FAULTS[progress], self._replies())
        return bool(progress == _RUNNING)

    def _finish(self) -> None:
        while self._run(_NO_LIMIT):
            pass

    def _replies(self) -> list[Words]:
        words = np.empty(self._library.core_reply_words(self._core), np.uint32)
        ends = np.empty(self._library.core_reply_count(self._core), np.int64)
        self._library.core_replies(self._core, words.ctypes.data, ends.ctypes.data)
        return [words[start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]


def load_library(path: Path, functions: Mapping[str, tuple[Any, Any]]) -> ctypes.CDLL:
    """Load a harness, given the result and argument types of each of its functions."""
    library = ctypes.CDLL(path)
    for name, (result, arguments) in functions.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library
