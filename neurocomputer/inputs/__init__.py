"""Patterns from people's own files: pictures, tables, memory words, ASCII art and arrays."""

from neurocomputer.inputs.preparation import Preparation
from neurocomputer.inputs.reader import Inputs, read_patterns

__all__ = ["Inputs", "Preparation", "read_patterns"]
