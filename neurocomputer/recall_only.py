"""`RecallOnly`: a trained memory on the recall-only core, simulated or on a board."""

import contextlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocomputer.backends import open_port
from neurocomputer.checks import as_patterns
from neurocomputer.driver import identify, run_recalls, write_columns
from neurocomputer.golden.commands import Method, is_recall_only
from neurocomputer.golden.quantised import Quantised
from neurocomputer.golden.recall_only import read_identity
from neurocomputer.golden.transport import Transport
from neurocomputer.image import MemoryImage
from neurocomputer.matching import find_matches
from neurocomputer.memory import Neurocomputer, PathLike
from neurocomputer.memory_file import read_memory
from neurocomputer.quantisation import OPTIONS, check_board_width, recall_only_config
from neurocomputer.quantisation_loss import Loss, LossMeter
from neurocomputer.results import RecallResult


class RecallOnly:
    """Update flow on the quantised weights that `memory` has now.

    `backend` is "golden", "verilator", or the serial port of a board that runs a bitstream of
    `build --recall-only`. Such a board is sent the weights, or must have these built in. `options`
    are `weight_bits` (by default, the narrowest that loses no pattern and at most 2 points of
    recall), `allow_narrow`, `lanes`, `cores`, `iteration_limit` and `read_latency`; a board has
    its own.
    """

    def __init__(
        self, memory: Neurocomputer, *, backend: PathLike = "golden", **options: Any
    ) -> None:
        self.backend, self.stored = str(backend), memory.stored
        self._memory = _on_host(memory.image())
        self._transport: Transport | None = None
        self._closed = False
        if self.backend == "float":
            raise ValueError("a recall-only core has no float backend: use golden")
        if self.backend in ("golden", "verilator"):
            self.config = recall_only_config(self._memory, options)
        else:
            self._open_board(options)
        if self.backend == "verilator":
            from neurocomputer.sim.recall_only import recall_only_core

            self._transport = recall_only_core(self.config)

    def _open_board(self, asked: dict[str, Any]) -> None:
        name = f"the board on {self.backend}"
        with contextlib.ExitStack() as on_failure:
            link = on_failure.enter_context(contextlib.closing(open_port(self.backend)))
            if not is_recall_only(words := identify(link)):
                raise ValueError(f"{name} has the learning core, not a recall-only one")
            board = read_identity(words)
            built = {option: board[option] for option in OPTIONS if option in board}
            for option, value in ({"neurons": self._memory.config.neurons} | asked).items():
                if value is not None and value != built.get(option, value):
                    raise ValueError(f"{name} is built with {option}={built[option]}, not {value}")
            # Whoever built weights in has accepted their width.
            accepted = {} if board["loadable"] else {"allow_narrow": True}
            self.config = recall_only_config(self._memory, asked | built | accepted)
            if board["loadable"]:
                if not (asked.get("weight_bits") or asked.get("allow_narrow")):
                    check_board_width(self._memory, self.weights, name)
                write_columns(link, self.weights.columns)
            elif board["fingerprint"] != self.weights.fingerprint:
                raise ValueError(
                    f"{name} has another memory built in: build it again with this one"
                )
            self._transport = link
            on_failure.pop_all()

    @classmethod
    def load(cls, path: PathLike, backend: PathLike = "golden", **options: Any) -> Self:
        """The memory in a file."""
        return cls(read_trained(path), backend=backend, **options)

    @property
    def weights(self) -> Quantised:
        assert self.config.weights
        return self.config.weights

    def loss(self, seed: int = 0) -> Loss:
        """Measure, on the golden models, the recall that quantisation has cost."""
        return LossMeter(self._memory, seed).measure_loss(self.weights, self.config.iteration_limit)

    def recall(self, probes: ArrayLike, *, max_distance: int | None = None) -> RecallResult:
        """Recall from probes of shape (M, N), or from one of shape (N,).

        The core has no catalogue and no span check: the host names each final state and counts its
        distance, and `in_span` is false. `max_distance` is as for `Neurocomputer.recall`.
        """
        if self._closed:
            raise ValueError("this RecallOnly is closed")
        clean = as_patterns(probes, self.config.neurons, "probes")
        batch = np.atleast_2d(clean)
        if self._transport and len(batch):
            recalls = run_recalls(self._transport, batch, Method.FLOW, with_distance=False)
        else:
            recalls = self.weights.recall(batch, self.config.iteration_limit)
        matches = find_matches(self.stored, batch, None, recalls.states, max_distance)
        return RecallResult.of(recalls, matches, clean, self.stored)

    def close(self) -> None:
        """Release the simulator or the port."""
        self._closed = True
        if self._transport:
            self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_trained(path: PathLike) -> Neurocomputer:
    """The memory in a file, on the host."""
    return _on_host(read_memory(Path(path)))


def _on_host(image: MemoryImage) -> Neurocomputer:
    backend = "float" if image.weights.dtype.kind == "f" else "golden"
    return Neurocomputer.from_image(image, backend=backend)
