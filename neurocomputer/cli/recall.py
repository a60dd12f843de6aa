"""`neurocomputer recall`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.cores import recall_only_option
from neurocomputer.cli.memory_options import (
    files_argument,
    memory_argument,
    memory_options,
    open_memory,
    plot_option,
    protect,
    reading_options,
    report_inputs,
    save_plot,
)
from neurocomputer.cli.options import print_json, seed_option
from neurocomputer.text_formatting import escape_text, format_count

if TYPE_CHECKING:
    from neurocomputer.inputs import Inputs
    from neurocomputer.probing import Finding
    from neurocomputer.results import RecallResult

_SHARE = click.FloatRange(0, 1)
_COLOURS = {"match": "green", "doubtful": "yellow", "wrong": "red", "no match": "red"}
_RESULT_FIELDS = ("distance_bits", "outcome", "iterations", "flips", "rounds", "in_span", "cycles")


@click.command()
@memory_argument
@files_argument
@click.option("--noise", type=_SHARE, default=0, help="First flip this share of the bits.")
@click.option(
    "--hide", metavar="REGION", help="First hide top, bottom, left, right or X,Y,WIDTH,HEIGHT."
)
@click.option(
    "--method", type=click.Choice(["auto", "flow", "deep"]), default="auto", show_default=True
)
@click.option("--desaturation", type=_SHARE, help="D: the share of each self-weight to keep.")
@click.option(
    "--max-distance",
    type=click.IntRange(min=0),
    metavar="BITS",
    help="Match any stored pattern this close to the probe, in place of the default test.",
)
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    help="A directory for NAME.recalled.png files, or a .hex or .mem file for $readmemh.",
)
@click.option("--show", is_flag=True, help="Draw each probe and its result in the terminal.")
@plot_option("--plot", "Draw stored, probe and recalled side by side in this file.")
@plot_option("--steps", "Draw the first probe's recall step by step, with its energy.")
@recall_only_option
@seed_option
@reading_options
@memory_options
def command(
    path: Path,
    files: tuple[Path, ...],
    noise: float,
    hide: str | None,
    method: str,
    desaturation: float | None,
    max_distance: int | None,
    output: Path | None,
    show: bool,
    plot: Path | None,
    steps: Path | None,
    recall_only: bool,
    seed: int,
    backend: str,
    overwrite: bool,
    settings: dict[str, Any],
    as_json: bool,
    **reading: Any,
) -> None:
    """Recall from pictures, tables or arrays, and say what each matches.

    FILES are scaled and thresholded as the stored ones were. The memory file does not change.

    \b
    Example:
      neurocomputer recall album.mem photos/ --noise 0.2 --plot recall.png
      neurocomputer recall album.mem photos/cat.jpg --hide bottom --output results/
      neurocomputer recall font.mem probes.txt --output expected.hex
    """
    from neurocomputer.inputs import Preparation, read_patterns
    from neurocomputer.probing import judge, recall_probes, spoil
    from neurocomputer.quantisation import check_options
    from neurocomputer.recall_only import RecallOnly, read_trained
    from neurocomputer.recall_output import list_output_paths, write_states

    if recall_only and (method == "deep" or desaturation is not None or steps):
        raise ValueError("a recall-only core has no --method deep, --desaturation or --steps")
    memory = read_trained(path) if recall_only else open_memory(path, backend, overwrite, settings)
    with memory:
        neurons, preparation = memory.config.neurons, Preparation.from_metadata(memory.metadata)
        reading |= {"hide": hide, "stored": memory.stored.patterns} if hide else {}
        inputs = read_patterns(files, preparation, neurons=neurons, **reading)
        size, known = inputs.preparation.size(neurons), inputs.known
        output_paths = list_output_paths(output, inputs.names) if output else []
        protect([path, *inputs.files], plot, steps, *output_paths)
        report_inputs(inputs)
        probes = spoil(inputs.patterns, noise, known, seed)
        if recall_only:
            with RecallOnly(memory, backend=backend, **check_options(settings)) as core:
                result = recall_probes(core, probes, known, max_distance)
        else:
            result = recall_probes(
                memory, probes, known, max_distance, method=method, desaturation=desaturation
            )
        findings = judge(inputs, result, known)
        if steps:
            from neurocomputer.plots import plot_steps

            memory.metadata |= inputs.preparation.as_metadata()
            save_plot(plot_steps(memory, probes[0], desaturation=desaturation), steps)
    if plot:
        from neurocomputer.plots import plot_recall

        verdicts = [finding.verdict for finding in findings]
        figure = plot_recall(result, size=size, names=inputs.names, known=known, verdicts=verdicts)
        save_plot(figure, plot)
    if output:
        written = write_states(output, result.states, inputs.names, size)
        click.echo(f"Wrote {written} to {escape_text(output)}", err=True)
    if show:
        from neurocomputer.terminal import side_by_side

        visible = probes if known is None else probes * known
        for name, *patterns in zip(inputs.names, visible, result.states, strict=True):
            probe, state = (pattern.reshape(size[::-1]) for pattern in patterns)
            drawing = side_by_side({"probe": probe, "recalled": state})
            click.echo(f"{escape_text(name)}\n{drawing}", err=as_json)
    if as_json:
        entries = [_entry(inputs, result, row, finding) for row, finding in enumerate(findings)]
        print_json({"memory": path, "results": entries})
    else:
        _print_report(path, inputs.names, findings)


def _entry(inputs: Inputs, result: RecallResult, row: int, finding: Finding) -> dict[str, Any]:
    columns = {name: getattr(result, name) for name in _RESULT_FIELDS}
    counts = {name: None if column is None else column[row] for name, column in columns.items()}
    source = {"probe": inputs.names[row], "file": inputs.files[row]}
    return source | vars(finding) | counts | {"state": result.states[row]}


def _explanation(finding: Finding) -> str:
    name = ("the negative of " if finding.negative else "") + escape_text(finding.nearest)
    if finding.nearest_distance is None:
        return "the memory is empty"
    if finding.verdict == "no match":
        apart = format_count(finding.nearest_distance, "bit")
        return f"ended {apart} from {name}" if finding.nearest_distance else f"ended on {name}"
    if finding.verdict == "wrong":
        return f"{name}, though the input itself is stored"
    return name + (
        f" (differs from the input in {finding.distance:.0%})" if finding.distance else ""
    )


def _print_report(path: Path, names: list[str], findings: list[Finding]) -> None:
    width = min(32, max(len(escape_text(name)) for name in names))
    for name, finding in zip(names, findings, strict=True):
        verdict = click.style(f"{finding.verdict:<8}", _COLOURS[finding.verdict])
        click.echo(f"{escape_text(name):<{width}}  {verdict}  {_explanation(finding)}")
    tally = Counter(finding.verdict for finding in findings)
    others = "".join(f", {tally[word]:,} {word}" for word in ("doubtful", "wrong") if tally[word])
    others += f", {tally['no match']:,} did not" if tally["no match"] else ""
    click.echo(f"\n{tally['match']:,} of {len(findings):,} matched{others}.")
    if tally["doubtful"]:
        click.echo(
            "Doubtful: the recall ended on a stored pattern, but the probe is not credibly a copy "
            "of it.\n--max-distance BITS replaces that test."
        )
    if tally["wrong"] or tally["no match"]:
        click.echo(
            f"`neurocomputer info {escape_text(path)}` says how much noise this memory tolerates."
        )
