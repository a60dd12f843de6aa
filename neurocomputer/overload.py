"""What a memory says when it holds too much."""

from neurocomputer.golden.commands import Status
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import MemoryFullError


def memory_full(config: Config, refusal: Status, accepted: int, offered: int) -> MemoryFullError:
    cause = {
        Status.RANK_FULL: f"the memory is at its capacity of {config.capacity} independent "
        "patterns (use more neurons, or raise `capacity` and accept a weaker recall)",
        Status.CATALOGUE_FULL: f"the catalogue is full at {config.catalogue} patterns "
        "(raise `catalogue`)",
        Status.COUNT_FULL: f"the memory is full at {config.pattern_limit(config.rule)} stores",
    }[refusal]
    return MemoryFullError(
        f"{cause}; {accepted} of the {offered} went in, and all that was stored is kept", accepted
    )
