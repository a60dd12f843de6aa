"""The native benches as one list, whose reach `coverage` and `mutation` measure."""

from collections.abc import Sequence

import numpy as np

from neurocomputer.golden.commands import Opcode, Words, header
from neurocomputer.golden.config import Config
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.random_commands import random_steps
from neurocomputer.sim.scenarios import scenario_names
from neurocomputer.sim.script import Script
from neurocomputer.sim.trial import Trial

#: Small enough to run hundreds of times, with every rule, two groups and a ragged last block.
MEASURED = Config(7, lanes=4, multipliers=2, catalogue=10)
_RESETS = 30


def all_trials(config: Config, seed: int) -> list[Trial]:
    """Every scenario, a long run of stores, and short sequences after a reset in mid-command."""
    rng = np.random.default_rng(seed)
    trials = [Trial.of(config, name, seed) for name in scenario_names(config)]
    trials.append(_roundings(config, seed))
    for _ in range(_RESETS):
        interrupted, *steps = random_steps(rng, 6)
        trials.append(
            Trial.of_steps(config, seed, interrupted, int(2 ** rng.uniform(1, 10)), steps)
        )
    return trials


def _roundings(config: Config, seed: int) -> Trial:
    """The lowest bits of a product tip only one rounding in thousands, so this makes many."""
    s = Script(config, seed)
    for _ in range(s.affordable // 4):
        s.begin()
        s.store(s.random(s.load(0.8)))
        s.read_all(columns=min(config.neurons, 8))
    return Trial(config, "roundings", seed, s.packets)


def miscounts(core: NativeCore, commands: Sequence[Words]) -> list[int]:
    """The packets whose count of cycles is not the harness's own, on a core with no stalls."""
    core.reset()
    core.exchange([np.array([header(Opcode.IDENTIFY)], np.uint32)])  # Outwait the erasing.
    wrong = []
    for packet, command in enumerate(commands):
        start = core.cycles
        (reply,) = core.exchange([command])
        # The harness takes a cycle to offer the first word.
        if reply[-1] != core.cycles - start - 1:
            wrong.append(packet)
    return wrong
