"""`neurocomputer export`."""

from pathlib import Path
from typing import Any

import click

from neurocomputer.cli.cores import (
    cores_option,
    recall_only_design,
    recall_only_option,
)
from neurocomputer.cli.options import config_options, json_option, make_config, print_json
from neurocomputer.cli.preload import memory_option, preload
from neurocomputer.golden.validation import true_or_false
from neurocomputer.text_formatting import escape_text


@click.command()
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for the files.",
)
@click.option("--name", help="The top module, and the files' stem.  [default: neurocomputer]")
@click.option("--prefix", help="Starts the inner modules' names, and C's.  [default: the name]")
@click.option("--bus", metavar="NAME", help="axi-stream (default), axi-lite or wishbone.")
@click.option(
    "--board",
    metavar="NAME",
    help="arty-a7-35 or arty-a7-100: a whole design for Vivado, behind the serial port. Not timed.",
)
@click.option(
    "--baud", type=int, metavar="RATE", help="With --board, the serial rate.  [default: 3000000]"
)
@recall_only_option
@cores_option
@click.option("--spram", is_flag=True, help="Single-port weight RAM, for the iCE40's SPRAM.")
@memory_option
@config_options
@json_option
def command(
    output: Path,
    recall_only: bool,
    cores: int | None,
    spram: bool,
    memory_path: Path | None,
    settings: dict[str, Any],
    as_json: bool,
    **options: Any,
) -> None:
    """Write the core as Verilog, with a C driver, a testbench and a datasheet.

    The file of --config may also set name, prefix, bus, board, baud, recall-only and cores.

    \b
    Example:
      neurocomputer export --neurons 64 --bus axi-lite --name memory64 --output ip
    """
    from neurocomputer.export import Design, write

    chosen = {key: settings.pop(key) for key in options if key in settings}
    chosen |= {key: value for key, value in options.items() if value is not None}
    if spram:
        settings["weight_ram"] = "single-port"
    if true_or_false("recall-only", settings.pop("recall_only", False)) or recall_only:
        if spram:
            raise ValueError("a recall-only core keeps its weights in block RAM, not in SPRAM")
        design = Design(recall_only_design(memory_path, settings, cores)[0], **chosen)
    elif cores is not None or "cores" in settings:
        raise ValueError("--cores needs --recall-only")
    elif memory_path:
        config, memory = preload(memory_path, settings)
        design = Design(config, memory=memory, **chosen)
    else:
        design = Design(make_config(settings), **chosen)
    files = write(design, output)
    if as_json:
        print_json({"name": design.name, "config": design.config.as_dict(), "files": files})
        return
    click.echo(f"Wrote {len(files)} files to {escape_text(output)}. Start with {design.name}.md")
    click.echo(f"  {' '.join(sorted(path.name for path in files))}")
    if design.board:
        click.echo("Not timed: this design has been through neither Vivado nor a board.")
