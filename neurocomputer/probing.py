"""Spoiling inputs to make probes, and judging in plain words what came back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from neurocomputer.golden.backend import Mask, Patterns
from neurocomputer.inputs import Inputs
from neurocomputer.memory import Neurocomputer
from neurocomputer.patterns import add_noise
from neurocomputer.recall_only import RecallOnly
from neurocomputer.results import RecallResult


def spoil(patterns: Patterns, noise: float, known: Mask | None, seed: int) -> Patterns:
    """Add noise, and put random bits where they are not known, so that none can leak through."""
    generator = np.random.default_rng(seed)
    probes = add_noise(patterns, noise, generator) if noise else patterns
    if known is None:
        return probes
    return np.where(known, probes, generator.choice(np.array([-1, 1], np.int8), probes.shape))


def recall_probes(
    memory: Neurocomputer | RecallOnly,
    probes: Patterns,
    known: Mask | None,
    max_distance: int | None,
    **options: Any,
) -> RecallResult:
    """Recall with all bits free, after completing those that are not `known` if the core can.

    Completion clamps the known bits, yet a picture that was saved again has a few wrong. The
    verdict compares the final state with the probe's known bits alone.
    """
    if isinstance(memory, RecallOnly):
        result = memory.recall(probes)
    elif known is not None and memory.rule.projects and memory.config.deep:
        filled = memory.recall(probes, known=known, **options)
        result = memory.recall(filled.states, **options)
        work = ["iterations", "flips", "rounds"] + ([] if result.cycles is None else ["cycles"])
        totals = {name: getattr(filled, name) + getattr(result, name) for name in work}
        result = replace(result, probes=probes, **totals)
    else:
        result = memory.recall(probes, max_distance=max_distance, **options)
        if known is None and memory.config.catalogue:
            return result
    return result.rematch(known, max_distance)


@dataclass(frozen=True)
class Finding:
    #: "match" and "doubtful" as in `RecallResult`; "wrong", another stored pattern than the
    #: input, which is stored itself; or "no match".
    verdict: str
    #: The name and the index of the stored pattern, if the verdict is "match".
    match: str | None
    index: int | None
    #: The closest stored pattern or negation of one, and its distance from the state in bits.
    nearest: str | None
    nearest_distance: int | None
    #: Whether that is a negation. For a picture it matches all the same, since a drawing is the
    #: same in dark on light as in light on dark.
    negative: bool
    #: The fraction of known bits in which the state differs from the input before any noise.
    distance: float


def judge(inputs: Inputs, result: RecallResult, known: Mask | None = None) -> list[Finding]:
    """One finding for each input. The memory's result is only named here, never changed."""
    stored, findings = result.stored, []
    visible = slice(None) if known is None else known
    visible_patterns = set(map(bytes, stored.patterns[:, visible]))
    positions = stored.find_states(result.states)[0]
    accepted = (result.match >= 0) | result.inverted
    for row, is_picture in enumerate(inputs.from_pictures):
        given, state = inputs.patterns[row, visible], result.states[row]
        distance = np.count_nonzero(given != state[visible]) / len(given)
        if (closest := stored.closest(state) if positions[row] < 0 else positions[row]) is None:
            findings.append(Finding("no match", None, None, None, None, False, distance))
            continue
        differences = int(np.count_nonzero(state != stored.patterns[closest]))
        negative, label = 2 * differences > len(state), stored.label(closest)
        differences = min(differences, len(state) - differences)
        is_stored = bytes(given) in visible_patterns or (
            is_picture and bytes(-given) in visible_patterns
        )
        if differences or (negative and not is_picture):
            verdict = "no match"
        elif distance and is_stored:
            verdict = "wrong"
        else:
            verdict = "match" if accepted[row] else "doubtful"
        name, index = (label, int(stored.indices[closest])) if verdict == "match" else (None, None)
        findings.append(Finding(verdict, name, index, label, differences, negative, distance))
    return findings
