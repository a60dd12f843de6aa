"""The longer checks of `neurocomputer verify`. Each tells its progress, and gives a report."""

import dataclasses
import itertools
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from neurocomputer.cli.options import mark

if TYPE_CHECKING:
    from neurocomputer.golden.config import Config

type Tell = Callable[[str], object]

_SEQUENCES_PER_ROUND = 100
#: Survivors of the benches meet them again with so many other seeds.
_MORE_SEEDS = 3


class Report(NamedTuple):
    summary: str
    failures: list[str]
    details: dict[str, Any]


def soak(
    config: Config | None, seed: int, minutes: float, waveform: Path | None, tell: Tell
) -> Report:
    """Rounds of random sequences. A round depends on its seed alone, so it can be run again."""
    from neurocomputer.sim.soak import random_config, search

    end = time.monotonic() + 60 * minutes
    rounds: list[dict[str, Any]] = []
    for round_seed in itertools.count(seed):
        core = config or random_config(round_seed)
        verdict = search(core, round_seed, _SEQUENCES_PER_ROUND, waveform)
        rounds.append({"config": core.as_dict()} | verdict.as_dict())
        tell(
            f"{mark(not verdict.mismatch)} seed {round_seed}: {core.neurons} neurons, {core.lanes} "
            f"lanes, {core.weight_bits} bits, {verdict.packets:,} replies"
        )
        if verdict.mismatch or time.monotonic() >= end:
            break
    if verdict.mismatch:
        return Report(f"the soak failed on {core}", [str(verdict)], {"rounds": rounds})
    replies = sum(each["packets"] for each in rounds)
    return Report(
        f"The RTL equals the golden model in all {replies:,} replies.", [], {"rounds": rounds}
    )


def prove(tell: Tell) -> Report:
    from neurocomputer.sim.proofs import PROOFS

    findings = []
    for name, bench in PROOFS.items():
        for finding in bench().check(name):
            findings.append(finding)
            tell(f"{mark(finding.passed)} {finding}")
    claims = [finding.passed for finding in findings if finding.kind == "claim"]
    return Report(
        f"{sum(claims)} of {len(claims)} claims are proved.",
        [str(finding) for finding in findings if not finding.passed],
        {"findings": [finding._asdict() for finding in findings]},
    )


def cover(config: Config | None, seed: int, tell: Tell) -> Report:
    from neurocomputer.sim import benches, coverage

    config = config or benches.MEASURED
    found = coverage.measure(config, benches.all_trials(config, seed))
    for tally in vars(found).values():
        for name in tally.missed:
            tell(f"Not reached: {name}")
    counts = (f"{t.total - len(t.missed)} of {t.total} {kind}" for kind, t in vars(found).items())
    target = (
        f"every state and transition, and {coverage.LINES_TARGET:.0%} of lines, must be reached"
    )
    return Report(
        f"The benches reach {', '.join(counts)}.",
        [] if found.passed else [target],
        {"config": config.as_dict()} | dataclasses.asdict(found),
    )


def mutate(config: Config | None, seed: int, count: int, tell: Tell) -> Report:
    from neurocomputer.sim.benches import MEASURED
    from neurocomputer.sim.mutation import TARGET, Campaign, Fate

    config, mutants = config or MEASURED, []
    for mutant in Campaign(config, count, seed, _MORE_SEEDS).run():
        mutants.append(mutant)
        shown = f" ({mutant.scenario})" if mutant.scenario else ""
        tell(f"{mutant.number:>4} {mutant.fate}{shown}: {mutant.fault}")
    fates = Counter(mutant.fate for mutant in mutants)
    caught, missed, silent = (fates[fate] for fate in Fate)
    target = f"the benches must catch {TARGET:.0%} of the faults that change behaviour"
    return Report(
        f"Of {len(mutants)} faults the benches caught {caught} and missed {missed}; "
        f"{silent} changed nothing, there or with {_MORE_SEEDS} more seeds.",
        [] if caught >= TARGET * (caught + missed) else [target],
        {"config": config.as_dict(), "mutants": [mutant._asdict() for mutant in mutants]},
    )
