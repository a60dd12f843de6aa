"""A report's curves as a picture."""

import io
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from neurocomputer.experiments.report import Report
from neurocomputer.golden.errors import name_file_in_errors

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def draw(report: Report, path: Path) -> None:
    """Write a PNG file: measured curves with their 95% bands, and published ones dashed."""
    figure = Figure(figsize=(1.6 + 3.9 * len(report.panels), 3.7), layout="constrained")
    figure.suptitle(report.title)
    row = figure.subplots(1, len(report.panels), squeeze=False)[0]
    for axes, panel in zip(row, report.panels, strict=True):
        axes.set_prop_cycle(color=_COLOURS)
        for curve in panel.curves:
            if curve.published:
                axes.plot(curve.x, curve.y, "--", color="black", linewidth=1, label=curve.label)
                continue
            (line,) = axes.plot(curve.x, curve.y, ".-", label=curve.label)
            if curve.low and curve.high:
                colour = line.get_color()
                axes.fill_between(curve.x, curve.low, curve.high, color=colour, alpha=0.2, lw=0)
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label, **panel.axes)
        if axes.get_xscale() == "log":
            axes.set_xticks(panel.curves[0].x, [f"{x:g}" for x in panel.curves[0].x])
            axes.set_xticks([], minor=True)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.legend(fontsize="small")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    # A palette makes the file a third of the size.
    with name_file_in_errors(path):
        Image.open(picture).convert("RGB").quantize(128).save(path, "png", optimize=True)
