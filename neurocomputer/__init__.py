"""An associative-memory core for FPGAs, and the Python that drives it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurocomputer.golden.config import Config as Config
    from neurocomputer.golden.errors import MemoryFullError as MemoryFullError
    from neurocomputer.golden.errors import NeurocomputerError as NeurocomputerError
    from neurocomputer.golden.rules import Rule as Rule
    from neurocomputer.memory import Neurocomputer as Neurocomputer
    from neurocomputer.recall_only import RecallOnly as RecallOnly
    from neurocomputer.results import RecallResult as RecallResult
    from neurocomputer.results import StoreResult as StoreResult
    from neurocomputer.stability import UnstablePatternsWarning as UnstablePatternsWarning

# Imported on first use, so that the command line can print its help without loading NumPy.
_HOMES = {
    "Config": "golden.config",
    "MemoryFullError": "golden.errors",
    "Neurocomputer": "memory",
    "NeurocomputerError": "golden.errors",
    "RecallOnly": "recall_only",
    "RecallResult": "results",
    "Rule": "golden.rules",
    "StoreResult": "results",
    "UnstablePatternsWarning": "stability",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
