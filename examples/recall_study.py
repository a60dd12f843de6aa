"""Prints the tables of docs/recall.md, and draws its figure.

python examples/recall_study.py curves docs/figures/recall.png    golden backend
python examples/recall_study.py rtl                               Verilator backend
python examples/recall_study.py fonts                             golden backend
python examples/recall_study.py verdicts golden                   or verilator
"""

import itertools
import string
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance

from neurocomputer import Neurocomputer, UnstablePatternsWarning
from neurocomputer.expansion import Expansion
from neurocomputer.inputs import read_patterns
from neurocomputer.patterns import add_noise, glyphs, random_patterns

N = 256
NOISES = (0.02, 0.05, 0.08, 0.12, 0.16, 0.20, 0.24, 0.28, 0.32)
MONO = "DejaVuSansMono-Bold.ttf"
PHOTOS = sorted((Path(__file__).parents[1] / "tests" / "data" / "photos").iterdir())


def at_load(load, seed=0):
    return random_patterns(round(load * N), N, seed)


def holding(patterns, **options):
    memory = Neurocomputer(patterns.shape[1], **options)
    memory.store(patterns)
    return memory


def targets(patterns, count):
    return patterns[np.arange(count) % len(patterns)]


def is_right(states, wanted):
    return (states == wanted).all(1)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def curves(path, count=282):
    warnings.simplefilter("ignore", UnstablePatternsWarning)
    sets = {f"random, M = {load}N": at_load(load) for load in (0.1, 0.3, 0.5, 0.7)}
    sets |= {"94 bold glyphs": glyphs(), "94 monospaced glyphs": glyphs(font=MONO)}
    figure = Figure(figsize=(10, 5.4), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, sharey=True)
    span_rows = []
    for panel, (title, patterns) in zip(panels.flat, sets.items(), strict=True):
        projection, hebb = holding(patterns), holding(patterns, rule="hebb")
        wanted = targets(patterns, count)
        shares = {"nearest neighbour": [], "auto (flow, then deep)": [], "flow": [], "Hebb": []}
        wrong = np.zeros(3, int)
        for noise in NOISES:
            probes = add_noise(wanted, noise, seed=1)
            auto = projection.recall(probes)
            nearest = patterns[(probes.astype(np.float32) @ patterns.T).argmax(1)]
            flow = projection.recall(probes, method="flow")
            states = nearest, auto.states, flow.states, hebb.recall(probes).states
            for curve, found in zip(shares.values(), states, strict=True):
                curve.append(is_right(found, wanted).mean())
            missed = ~is_right(auto.states, wanted)
            wrong += missed.sum(), auto.in_span[missed].sum(), (auto.match[missed] >= 0).sum()
        span_rows.append((title, count * len(NOISES), *wrong))
        for (label, curve), style in zip(shares.items(), ("k:", "o-", "s-", "^-"), strict=True):
            panel.plot(100 * np.array(NOISES), 100 * np.array(curve), style, label=label, ms=4)
        panel.set_title(title)
        panel.grid(alpha=0.3)
    figure.supxlabel("noise, % of bits")
    figure.supylabel("recalled, %")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(path, dpi=90)
    for cells in span_rows:
        row(*cells)


def rtl(count=470):
    points = [(0.1, 0.08), (0.5, 0.08), (0.7, 0.02), (0.5, 0.16), (0.7, 0.08), (0.8, 0.04)]
    points += [(0.3, 0.28), (0.5, None)]
    cases = [(f"M = {load}N", at_load(load), noise) for load, noise in points]
    for title, patterns, noise in [*cases, ("94 bold glyphs", glyphs(), 0.05)]:
        wanted = targets(patterns, count)
        known = None if noise else add_noise(np.ones_like(wanted), 0.4, seed=1) < 0
        probes = add_noise(wanted, noise, seed=1) if noise else np.where(known, wanted, -1)
        with holding(patterns, backend="verilator") as memory:
            memory.recall(patterns[0])  # The first recall after a store also rebuilds the fields.
            flow, auto = (memory.recall(probes, method=m, known=known) for m in ("flow", "auto"))
        right = is_right(auto.states, wanted)
        row(
            f"{title}, {f'{noise:.0%} noise' if noise else '40% known'}",
            f"{is_right(flow.states, wanted).mean():.1%}",
            f"{right.mean():.1%}",
            (auto.match[~right] >= 0).sum(),
            auto.doubtful[right].sum(),
            f"{flow.cycles.mean():,.0f}",
            f"{auto.cycles.mean():,.0f}",
            f"{auto.cycles.max():,}",
        )


def fonts(count=2820):
    def share(patterns, method="auto", neurons=N):
        code, wanted = Expansion(patterns, neurons), targets(patterns, count)
        probes = add_noise(wanted, 0.05, seed=1)
        result = code.recall(holding(code.encode(patterns)), probes, method=method)
        right = is_right(code.decode(result.states), wanted)
        rejections.append(result.doubtful[right].mean())
        return f"{right.mean():.0%}"

    faces = [("DejaVuSans-Bold.ttf", 16), ("DejaVuSans-Bold.ttf", 14), ("DejaVuSans.ttf", 16)]
    for font, size in [*faces, ("DejaVuSerif-Bold.ttf", 16), *((MONO, s) for s in (16, 15, 14))]:
        patterns, rejections = glyphs(font=font, size=size), []
        row(
            f"{font.removesuffix('.ttf')}, {size} px",
            np.count_nonzero(patterns.std(0)),
            share(patterns, "flow"),
            *(share(patterns, neurons=neurons) for neurons in (256, 320, 384)),
            f"{max(rejections):.1%}",
        )


def count_accepted(result):
    return np.count_nonzero((result.match >= 0) | result.inverted)


def measure_random_probes(backend):
    """Print the maximum false-accept rate over the rules and loads, at each size."""
    warnings.simplefilter("ignore", UnstablePatternsWarning)
    rules, loads = ("projection", "hebb", "widrow-hoff", "stream"), (0, 0.04, 0.1, 0.3, 0.7)
    # A hopeless probe takes every round of deep recall, which is slow to simulate.
    sizes = {64: 10_000, 256: 2_000} if backend == "golden" else {64: 2_000}
    options = {"backend": backend, "deep_rounds": 96 if backend == "golden" else 2}
    for neurons, count in sizes.items():
        accepted = []
        for rule, load in itertools.product(rules, loads):
            patterns = random_patterns(max(1, round(load * neurons)), neurons)
            with holding(patterns, rule=rule, **options) as memory:
                accepted.append(count_accepted(memory.recall(random_patterns(count, neurons, 1))))
        row(f"{count:,} random probes, N = {neurons}", f"{max(accepted) / count:.2%}")


def measure_other_glyphs(backend):
    others = string.digits + string.punctuation, string.ascii_lowercase + string.digits + "#$%&@?"
    for font in ("DejaVuSans-Bold.ttf", "DejaVuSans.ttf", "DejaVuSerif-Bold.ttf"):
        with holding(glyphs(string.ascii_uppercase, font=font), backend=backend) as memory:
            row(font, *(count_accepted(memory.recall(glyphs(text, font=font))) for text in others))


def paint_block(picture, corner, side, colour):
    box = np.multiply([corner, corner, corner + side, corner + side], picture.size * 2)
    ImageDraw.Draw(picture).rectangle(box.tolist(), fill=colour)
    return picture


def measure_photographs(backend):
    """Print how many copies there are, are recalled, match, and match another photograph."""
    blocks = list(itertools.product((0, 0.25, 0.5), ("black", "gray", "white")))
    edits = {
        "smaller": lambda photo: [photo.reduce(factor) for factor in (2, 3, 4)],
        "darker": lambda photo: [
            ImageEnhance.Brightness(photo).enhance(k) for k in (0.6, 0.4, 0.2)
        ],
        "9% painted": lambda photo: [paint_block(photo.copy(), x, 0.3, c) for x, c in blocks],
        "25% painted": lambda photo: [paint_block(photo.copy(), x, 0.5, c) for x, c in blocks],
    }
    patterns = read_patterns(PHOTOS, size=(32, 32)).patterns
    with holding(patterns, backend=backend) as memory:
        for title, edit in edits.items():
            copies = [copy for path in PHOTOS for copy in edit(Image.open(path).convert("RGB"))]
            with tempfile.TemporaryDirectory() as directory:
                for index, copy in enumerate(copies):
                    copy.save(Path(directory, f"{index}.png"))
                result = memory.recall(read_patterns(directory, size=(32, 32)).patterns)
            expected = np.arange(len(PHOTOS)).repeat(len(copies) // len(PHOTOS))
            right = is_right(result.states, patterns[expected])
            matched = np.count_nonzero(result.match == expected)
            row(title, len(copies), right.sum(), matched, count_accepted(result) - matched)


def measure_verdicts(backend):
    for measure in (measure_other_glyphs, measure_photographs, measure_random_probes):
        measure(backend)


if __name__ == "__main__":
    studies = {"curves": curves, "rtl": rtl, "fonts": fonts, "verdicts": measure_verdicts}
    studies[sys.argv[1]](*sys.argv[2:])
