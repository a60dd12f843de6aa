"""`neurocomputer estimate`."""

from typing import TYPE_CHECKING, Any

import click

from neurocomputer.cli.cores import board_option, describe_core
from neurocomputer.cli.options import config_options, json_option, make_config, print_json

if TYPE_CHECKING:
    from neurocomputer.golden.config import Config


@click.command()
@board_option(required=False)
@config_options
@json_option
def command(board_name: str | None, settings: dict[str, Any], as_json: bool) -> None:
    """Cycles, RAM blocks, multipliers and logic, at once and with no tools.

    Alone, it costs the bare core on each FPGA family. With --board, it costs the design that
    `build` would make, and finds the largest and the fastest that fit. Cycles are means for N/2
    random patterns, recalled from 8% noise; a recall's are those under the projection rule.

    \b
    Examples:
      neurocomputer estimate --neurons 256 --lanes 64
      neurocomputer estimate --board ulx3s-85f
    """
    report, text = _on_board(board_name, settings) if board_name else _bare(settings)
    if as_json:
        print_json(report)
    else:
        click.echo("\n".join(text))


def _cycles(config: Config) -> dict[str, Any]:
    from neurocomputer.hdl.cycles import recall_cycles, store_cycles

    return {
        "config": config.as_dict(),
        "recall_cycles": round(recall_cycles(config)),
        "store_cycles": round(store_cycles(config)),
    }


def _table(columns: dict[str, dict[str, int]]) -> list[str]:
    from neurocomputer.hdl.cost import RESOURCE_NAMES

    lines = ["", " " * 12 + "".join(f"{heading:>10}" for heading in columns)]
    for kind, name in RESOURCE_NAMES.items():
        if any(amounts := [column[kind] for column in columns.values()]):
            lines.append(f"{name:12}" + "".join(f"{amount:10,}" for amount in amounts))
    return lines


def _bare(settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    from neurocomputer.hdl.cost import FAMILY_NAMES, design_resources

    config = make_config(settings)
    resources = {
        family: design_resources(config, family, link=False)._asdict() for family in FAMILY_NAMES
    }
    report = _cycles(config) | {"resources": resources}
    return report, [
        describe_core(config),
        f"  recall: {report['recall_cycles']:,} cycles; store: {report['store_cycles']:,} cycles",
        *_table({FAMILY_NAMES[family]: amounts for family, amounts in resources.items()}),
    ]


def _on_board(name: str, settings: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    from neurocomputer.boards import fit
    from neurocomputer.boards.definition import load_board

    board = load_board(name)

    def costed(config: Config) -> dict[str, Any]:
        return _cycles(config) | {"resources": fit.needs(board, config)._asdict()}

    config = fit.nearest(board, settings)
    mhz = board.pll(board.clock_for(config)).mhz
    report: dict[str, Any] = {
        "board": board.name,
        "clock_mhz": mhz,
        "fits": fit.fits(board, config),
    }
    report |= costed(config) | {"available": board.resources._asdict()}
    text = [f"{board.name}: {describe_core(config)}"]
    for work in ("recall", "store"):
        cycles = report[f"{work}_cycles"]
        text.append(f"  {work}: {cycles:,} cycles ({cycles / mhz:,.1f} µs at {mhz:.4g} MHz)")
    text += [*_table({"needed": report["resources"], "device": report["available"]}), ""]
    text.append("It fits." if report["fits"] else f"It does not fit: {fit.lack(board, config)}.")
    others = {"largest": fit.largest(board, settings), "fastest": fit.fastest(board, config)}
    for title, other in others.items():
        report[title] = other and costed(other)
        if other:
            cycles = report[title]["recall_cycles"]
            text.append(f"The {title} that fits recalls in {cycles:,} cycles:")
            text.append(f"  {fit.as_options(other)}\n{describe_core(other).splitlines()[1]}")
    return report, text
