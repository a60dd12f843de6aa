"""Access to a backend that may fail, and saving a memory whose board or simulator has."""

import contextlib
import warnings
from collections.abc import Iterator

from neurocomputer.golden.backend import Backend, Snapshot
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.integer import IntegerModel
from neurocomputer.golden.rules import built_in_rule
from neurocomputer.teacher import Teacher


class BackendGuard:
    """Owns `device`, the backend called `name`, whose contents `teacher` lists on the host."""

    def __init__(self, device: Backend, name: str, teacher: Teacher) -> None:
        self._device, self._name, self._teacher = device, name, teacher
        self._is_closed = self._has_failed = False
        #: The backend failed in the middle of a change, so it may differ from the host's list.
        self._is_inconsistent = False

    @contextlib.contextmanager
    def use_device(self, *, changing: bool = False) -> Iterator[Backend]:
        """Yield the backend. If it fails, add to its error how to save the patterns."""
        if self._is_closed:
            raise ValueError("this Neurocomputer is closed")
        try:
            if self._is_inconsistent:
                raise NeurocomputerError(f"an earlier change to the memory on {self._name} failed")
            yield self._device
        except (NeurocomputerError, OSError) as error:
            self._has_failed = True
            self._is_inconsistent |= changing
            if not (pattern_count := len(self._teacher.ledger)) or not self._teacher.all_listed:
                raise
            raise NeurocomputerError(
                f"{error}.\nThe host still holds its patterns ({pattern_count:,}), and no memory "
                "file has changed. In Python, memory.save(path) writes them with no board, and "
                f"Neurocomputer.load(path, {self._name!r}, overwrite=True) puts them back"
            ) from error

    def read_snapshot(self) -> Snapshot:
        """Read the backend or, if it has failed, learn the host's patterns again without it."""
        if not self._is_inconsistent and not (self._is_closed and self._has_failed):
            try:
                with self.use_device() as device:
                    return device.snapshot()
            except NeurocomputerError, OSError:
                message = f"{self._name} has failed, so the golden model relearns the weights"
                warnings.warn(message, stacklevel=4)
        config = self._device.config
        # `capacity` may have been lowered since these patterns were accepted.
        model = IntegerModel(config.replace(capacity=config.neurons))
        teacher = Teacher(model, built_in_rule(config.rule, config.fading))
        teacher.replay(self._teacher.ledger.listing(), self._teacher.count)
        for call in self._teacher.unlearnings:
            teacher.unlearn(call)
        return model.snapshot()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._device.close()
