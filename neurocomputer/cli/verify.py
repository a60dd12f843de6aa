"""`neurocomputer verify`."""

import functools
import os
import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli import verify_modes
from neurocomputer.cli.options import (
    config_options,
    json_option,
    make_config,
    mark,
    print_json,
    seed_option,
)
from neurocomputer.golden.errors import NeurocomputerError

if TYPE_CHECKING:
    from neurocomputer.golden.config import Config
    from neurocomputer.sim.trial import Verdict

_SOAK_MINUTES = 60


@click.command()
@config_options
@click.option(
    "--scenario",
    "scenarios",
    multiple=True,
    metavar="NAME",
    help="Run only this scenario. May be repeated.",
)
@click.option(
    "--simulator",
    type=click.Choice(["cocotb", "native"]),
    help="What drives Verilator: cocotb by default, or the faster native harness.",
)
@click.option(
    "--waveform",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write a VCD file of the first scenario that fails, or else of the first.",
)
@click.option(
    "--soak",
    is_flag=True,
    help="Run random command sequences instead, on random cores unless one is given.",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, 1e6),
    help=f"When --soak starts no more rounds; {_SOAK_MINUTES} by default.",
)
@click.option("--prove", is_flag=True, help="Run the formal proofs instead.")
@click.option("--coverage", is_flag=True, help="Measure what the scenarios reach.")
@click.option(
    "--mutate",
    type=click.IntRange(1, 10_000),
    metavar="COUNT",
    help="Measure how many of COUNT random faults the scenarios catch.",
)
@seed_option
@json_option
def command(
    settings: dict[str, Any],
    scenarios: tuple[str, ...],
    simulator: str | None,
    waveform: Path | None,
    soak: bool,
    minutes: float | None,
    prove: bool,
    coverage: bool,
    mutate: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Check the RTL against the golden model, bit for bit.

    Each scenario sends commands to the Verilated core, with random stalls on both streams, and
    compares every reply and then every weight. A difference exits with status 1.

    \b
    Example:
      neurocomputer verify --neurons 100 --lanes 8
      neurocomputer verify --neurons 16 --scenario flow --waveform flow.vcd
      neurocomputer verify --soak --minutes 10
    """
    if soak + prove + coverage + bool(mutate) + bool(scenarios or simulator) > 1:
        raise ValueError(
            "give only one of --soak, --prove, --coverage, --mutate and --scenario or --simulator"
        )
    if minutes is not None and not (soak and minutes >= 0):
        raise ValueError("--minutes is a number, and goes with --soak")
    if prove and settings:
        raise ValueError("--prove has configurations of its own")
    if waveform and (prove or coverage or mutate):
        raise ValueError("--waveform goes with the scenarios or with --soak")
    if waveform and (waveform.suffix != ".vcd" or not os.access(waveform.parent, os.W_OK)):
        raise ValueError(f"--waveform must be a .vcd file in a writable folder, not {waveform}")

    config = make_config(settings) if settings else None
    tell = functools.partial(click.echo, err=as_json)
    if soak:
        minutes = _SOAK_MINUTES if minutes is None else minutes
        report = verify_modes.soak(config, seed, minutes, waveform, tell)
    elif prove:
        report = verify_modes.prove(tell)
    elif coverage:
        report = verify_modes.cover(config, seed, tell)
    elif mutate:
        report = verify_modes.mutate(config, seed, mutate, tell)
    else:
        report = _run_scenarios(make_config(settings), scenarios, simulator, waveform, seed, tell)
    if as_json:
        print_json({"passed": not report.failures} | report.details)
    if report.failures:
        raise NeurocomputerError("\n  ".join([report.summary, *report.failures]))
    tell(report.summary)


def _run_scenarios(
    config: Config,
    scenarios: tuple[str, ...],
    simulator: str | None,
    waveform: Path | None,
    seed: int,
    tell: verify_modes.Tell,
) -> verify_modes.Report:
    from neurocomputer.sim import verification
    from neurocomputer.sim.scenarios import scenario_names

    simulator = _choose_simulator(simulator, verification.has_cocotb())
    click.echo(
        f"Verifying {config.neurons} neurons, {config.lanes} lanes and {config.weight_bits}-bit "
        f"weights with the {simulator} bench, seed {seed}. A new configuration is compiled first.",
        err=True,
    )
    verdicts = []
    for verdict in verification.verify(
        config, simulator, scenarios or scenario_names(config), seed
    ):
        verdicts.append(verdict)
        tell(_row(verdict))
    if waveform:
        first = next((i for i, verdict in enumerate(verdicts) if verdict.mismatch), 0)
        click.echo(f"Writing the waveform of {verdicts[first].scenario} to {waveform}", err=True)
        verdicts[first] = verification.record_waveform(config, simulator, verdicts[first], waveform)

    failures = [str(verdict) for verdict in verdicts if verdict.mismatch]
    replies = sum(verdict.packets for verdict in verdicts)
    summary = f"The RTL equals the golden model in all {replies:,} replies."
    if failures:
        summary = f"{len(failures)} of {len(verdicts)} scenarios failed"
    details = {"simulator": simulator, "config": config.as_dict()}
    entries = [verdict.as_dict() for verdict in verdicts]
    return verify_modes.Report(summary, failures, details | {"scenarios": entries})


def _choose_simulator(asked: str | None, has_cocotb: bool) -> str:
    if has_cocotb or asked == "native":
        return asked or "cocotb"
    missing = (
        f"cocotb is not installed in Python {platform.python_version()} on {platform.machine()} "
        "(its wheels are for Python 3.14, on x86-64 or macOS)"
    )
    if asked:
        raise NeurocomputerError(f"{missing}: use --simulator native for the same scenarios")
    click.echo(f"{missing}, so the same scenarios run on the native harness.", err=True)
    return "native"


def _row(verdict: Verdict) -> str:
    counts = f"{verdict.packets:>7,} replies{verdict.cycles:>13,} cycles"
    return f"{mark(not verdict.mismatch)} {verdict.scenario:<12}{counts}"
