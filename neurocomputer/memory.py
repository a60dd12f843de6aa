"""`Neurocomputer`: one associative memory, on any backend."""

import dataclasses
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocomputer.backends import LOCAL_BACKENDS, open_board, open_local, protect_board
from neurocomputer.checks import as_mask, as_names, as_patterns
from neurocomputer.golden.backend import Backend, Mask, Patterns, Recalls, real_weights
from neurocomputer.golden.commands import DEFAULT_DESATURATION, Method, Register
from neurocomputer.golden.config import Config, overlaid
from neurocomputer.golden.rules import Projection, Rule, built_in_rule
from neurocomputer.golden.validation import one_of, real_number
from neurocomputer.image import MemoryImage, Unlearning
from neurocomputer.ledger import Listing
from neurocomputer.matching import confirm_matches, select_radius
from neurocomputer.overload import memory_full
from neurocomputer.progress import progress, uninterrupted
from neurocomputer.recovery import BackendGuard
from neurocomputer.results import RecallResult, StoreResult
from neurocomputer.stability import unlearn_and_check, warn_if_unstable
from neurocomputer.teacher import Teacher

type PathLike = str | os.PathLike[str]

_METHODS = {method.name.lower(): method for method in Method}
#: Probes between two updates of the progress bar.
_PROBES_AT_ONCE = 2048


class Neurocomputer:
    """An associative memory of `neurons` bits.

    `backend` is "golden" (the bit-exact model), "verilator" (the RTL), a board's serial port, or
    "float" (the reference, which also takes a `Rule` of your own). `options` are the fields of
    `Config`, which may stand in place of `neurons`. A board keeps the memory that it holds, unless
    `overwrite` is set. `waveform` names a file for Verilator's trace.
    """

    def __init__(
        self,
        neurons: int | Config,
        *,
        backend: PathLike = "golden",
        rule: str | Rule | None = None,
        overwrite: bool = False,
        waveform: PathLike | None = None,
        **options: Any,
    ) -> None:
        self.backend = str(backend)
        own_rule = rule if isinstance(rule, Rule) else None
        if own_rule and self.backend != "float":
            raise ValueError(f"a Rule of your own needs backend='float', not {self.backend!r}")
        if waveform is not None and self.backend != "verilator":
            raise ValueError(f"a waveform needs backend='verilator', not {self.backend!r}")
        options["rule"] = ("stream" if own_rule.fades else "projection") if own_rule else rule
        asked = neurons.as_dict() if isinstance(neurons, Config) else {"neurons": neurons}
        asked = overlaid(asked, options)
        config = Config.from_mapping(asked)
        if self.backend in LOCAL_BACKENDS:
            self.rule = own_rule or built_in_rule(config.rule, config.fading)
            device = open_local(
                self.backend, config, self.rule, Path(waveform) if waveform else None
            )
        else:
            device = open_board(self.backend, asked, overwrite)
            self.rule = built_in_rule(device.config.rule, device.config.fading)
        self.config = device.config
        #: JSON values that are saved with the memory.
        self.metadata: dict[str, Any] = {}
        self._own_rule = own_rule is not None
        self._file_checksums: dict[Path, bytes] = {}
        try:
            self._teacher = Teacher(device, self.rule)
        except BaseException:
            device.close()
            raise
        self._guard = BackendGuard(device, self.backend, self._teacher)

    def __len__(self) -> int:
        return len(self._teacher.ledger)

    def __repr__(self) -> str:
        rule = type(self.rule).__name__ if self._own_rule else self.config.rule
        return (
            f"<Neurocomputer: {self.config.neurons} neurons, {len(self)} patterns, "
            f"{rule} rule, {self.backend} backend>"
        )

    def _repr_html_(self) -> str:
        from neurocomputer.notebook import memory_html

        return memory_html(self)

    @property
    def next_index(self) -> int:
        """The index that the next stored pattern gets."""
        return self._teacher.count

    @property
    def stored(self) -> Listing:
        """The `patterns` kept, with their `indices` and `names`, oldest first."""
        return self._teacher.ledger.listing()

    @property
    def is_empty(self) -> bool:
        """Nothing is stored. A board with no catalogue can hold patterns that `stored` lacks."""
        return self._teacher.all_listed and not len(self)

    @property
    def rank(self) -> int:
        """The independent patterns that the projection rule has counted; 0 under other rules."""
        with self._guard.use_device() as device:
            return device.get(Register.RANK)

    @property
    def desaturation(self) -> float:
        """The D that `recall` uses by default. Unlearning makes a Hebb memory a projection one."""
        unlearnt = self._teacher.unlearnings
        return DEFAULT_DESATURATION["projection"] if unlearnt else self.rule.desaturation

    def store(
        self, patterns: ArrayLike, names: str | Iterable[str | None] | None = None
    ) -> StoreResult:
        """Learn patterns of shape (M, N), or one of shape (N,).

        A full memory raises `MemoryFullError`; the patterns before the refused one stay stored.
        """
        clean = as_patterns(patterns, self.config.neurons)
        batch = np.atleast_2d(clean)
        with self._guard.use_device(changing=True):
            stores, indices = self._teacher.store(batch, as_names(names, len(batch)))
        if stores.refusal:
            raise memory_full(self.config, stores.refusal, len(indices), len(batch))
        self._warn_if_unstable()
        return StoreResult.of(stores, indices, clean.ndim == 1)

    def _warn_if_unstable(self) -> None:
        always_stable = isinstance(self.rule, Projection) and not self.config.allow_narrow
        if not always_stable and not self.rule.fades:
            can_unlearn = self.config.rule == "hebb" and not self._teacher.unlearnings
            with self._guard.use_device() as device:
                warn_if_unstable(device, self.stored, self.desaturation, can_unlearn=can_unlearn)

    def recall(
        self,
        probes: ArrayLike,
        *,
        method: str = "auto",
        desaturation: float | None = None,
        known: ArrayLike | None = None,
        max_distance: int | None = None,
    ) -> RecallResult:
        """Recall from probes of shape (M, N), or from one of shape (N,).

        `method` is "flow" (the papers' update flow), "deep", or "auto": flow, then deep for a
        state that is not accepted. `known` marks the bits to trust; the others are filled in.
        `max_distance`, in bits, replaces the default test of whether a probe matches its result.
        """
        clean = as_patterns(probes, self.config.neurons, "probes")
        mask = None if known is None else np.atleast_2d(as_mask(known, clean.shape))
        chosen = _METHODS[one_of("method", method, _METHODS)]
        if not (self.rule.projects and self.config.deep):
            if chosen == Method.DEEP or mask is not None:
                raise ValueError(
                    "deep recall and `known` need the projection or widrow-hoff rule"
                    if self.config.deep
                    else "deep recall and `known` need a core built with deep=True"
                )
            chosen = Method.FLOW
        if desaturation is None:
            desaturation = self.desaturation
        desaturation = real_number("desaturation", desaturation, 0, 1)
        batch, stored = np.atleast_2d(clean), self.stored
        radius = select_radius(max_distance, self.config.neurons, stored)
        with self._guard.use_device() as device:
            device.set_registers({Register.RADIUS: radius})
            recalls = self._recall(device, batch, chosen, desaturation, mask)
        matches = confirm_matches(stored, batch, mask, recalls, max_distance)
        return RecallResult.of(recalls, matches, clean.copy(), stored)

    @staticmethod
    def _recall(
        device: Backend, probes: Patterns, method: Method, desaturation: float, known: Mask | None
    ) -> Recalls:
        if not len(probes):
            return Recalls.blank(probes)
        if len(probes) <= _PROBES_AT_ONCE:
            return device.recall(probes, method, desaturation, known)
        parts = []
        with progress("Recalling", len(probes)) as advance:
            for start in range(0, len(probes), _PROBES_AT_ONCE):
                batch = slice(start, start + _PROBES_AT_ONCE)
                mask = None if known is None else known[batch]
                parts.append(device.recall(probes[batch], method, desaturation, mask))
                advance(len(parts[-1].states))
        return Recalls.joined(parts)

    def weights(self) -> NDArray[np.float64]:
        """The (N, N) matrix C that the weights stand for, with its true diagonal."""
        with self._guard.use_device() as device:
            return real_weights(self.config, device.snapshot())

    def unlearn(
        self, steps: int | None = None, *, strength: float | None = None, seed: int = 0
    ) -> int:
        """Turn a Hebb memory into a projection one, with no patterns. Returns the steps taken.

        It stops by itself, for good, before rounding error undoes the gain. `strength` is the
        paper's epsilon. The chip weakens any step that would make Delta less than 1/2; the float
        backend takes `strength` as it is, and a large one ruins the memory.

        If a stored pattern stops being a fixed point, it warns. A call with neither `steps` nor
        `strength` is then undone, and returns 0.
        """
        if self.config.rule != "hebb":
            raise ValueError(f"unlearn needs the hebb rule, not {self.config.rule}")
        call = Unlearning.checked(steps, strength, seed)
        with self._guard.use_device(changing=True) as device:
            taken = unlearn_and_check(device, self._teacher, call, lambda: self.desaturation)
        if taken and call.is_default:
            self._warn_if_unstable()
        return taken

    def forget(self, *indices_or_names: int | str) -> None:
        """Remove patterns, as if they had never been stored: later indices move down.

        A name removes every pattern that has it.
        """
        with self._guard.use_device(changing=True):
            if self.rule.fades:
                raise ValueError("a stream memory cannot forget on request: its patterns fade")
            self._teacher.forget(indices_or_names)
        if self._teacher.unlearnings:
            self._warn_if_unstable()

    def clear(self) -> None:
        """Empty the memory."""
        with self._guard.use_device(changing=True):
            self._teacher.clear()

    def image(self) -> MemoryImage:
        """The whole memory, apart from its backend."""
        self._teacher.require_all_listed("save")
        snapshot = self._guard.read_snapshot()
        return MemoryImage(
            self.config,
            snapshot.weights,
            snapshot.registers,
            self.stored,
            tuple(self._teacher.unlearnings),
            dict(self.metadata),
            dict(self._file_checksums),
        )

    @classmethod
    def from_image(
        cls,
        image: MemoryImage,
        *,
        backend: PathLike = "golden",
        overwrite: bool = False,
        **options: Any,
    ) -> Self:
        """A memory with the same bits as `image`. `options` may change how the core is built.

        A board that holds patterns which `image` lacks is refused, unless `overwrite` is set.
        """
        if image.weights.dtype.kind == "f" and backend != "float":
            raise ValueError("this memory has float weights, so it needs the float backend")
        fields = image.core_fields(options, as_saved=str(backend) in LOCAL_BACKENDS)
        if not overwrite:
            protect_board(str(backend), image.stored.patterns)
        memory = cls(backend=backend, overwrite=True, **fields)
        try:
            snapshot = image.snapshot(memory.config)
            if backend == "float":
                weights = real_weights(image.config, snapshot)
                snapshot = dataclasses.replace(snapshot, weights=weights)
            with uninterrupted(), memory._guard.use_device(changing=True) as device:
                device.restore(snapshot)
        except BaseException:
            memory.close()
            raise
        memory._teacher.adopt(image.stored, image.registers[Register.COUNT], image.unlearnings)
        memory.metadata, memory._file_checksums = dict(image.metadata), dict(image.file_checksums)
        return memory

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the configuration, weights, patterns and names to one file, atomically.

        If another writer has changed the file since this memory loaded or saved it, this raises
        `NeurocomputerError`, unless `overwrite` is set.
        """
        from neurocomputer.memory_file import write_memory

        if self._own_rule:
            raise ValueError("a memory file cannot hold a Rule of your own: save weights() instead")
        checksum = write_memory(Path(path), self.image(), overwrite=overwrite)
        self._file_checksums[Path(path).resolve()] = checksum

    @classmethod
    def load(
        cls,
        path: PathLike,
        backend: PathLike = "golden",
        *,
        overwrite: bool = False,
        **options: Any,
    ) -> Self:
        """The memory that `save` wrote, on any backend."""
        from neurocomputer.memory_file import read_memory

        image = read_memory(Path(path))
        return cls.from_image(image, backend=backend, overwrite=overwrite, **options)

    def close(self) -> None:
        """Release the simulator or the port. A board keeps its memory."""
        self._guard.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
