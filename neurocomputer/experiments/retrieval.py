"""Gorodnichy's results on recall: capacity, attraction radius, cycles and update flow."""

import itertools

import numpy as np

from neurocomputer.analysis import (
    direct_radius,
    indirect_radius,
    projector_radius,
    trajectory,
    trial,
)
from neurocomputer.experiments.lab import Lab
from neurocomputer.experiments.report import Claim, Curve, Panel, Report, Row
from neurocomputer.patterns import add_noise
from neurocomputer.statistics import Estimate, bootstrap, crossing, mean, share

_PROBES = 100
#: M at N = 100, D, and the radius in bits, from Gorodnichy's paper of 2001.
_RADIUS_TABLE = (
    (40, 0.15, 12.6),
    (50, 0.15, 8.2),
    (60, 0.15, 4.7),
    (70, 0.15, 2.2),
    (80, 0.1, 0.9),
)


def capacity(lab: Lab) -> Report:
    neurons = lab.neurons(256)
    variants = (
        ("Hebb", "hebb", 0, range(4, 26, 2), Claim("0.13", 0.11, 0.15)),
        ("Projection, D = 1", "projection", 1, range(20, 52, 2), Claim("0.3", 0.25, 0.35)),
        ("Projection, D = 0.15", "projection", 0.15, range(46, 72, 2), Claim("0.5", 0.5)),
    )
    rows, curves = [], []
    for label, rule, desaturation, percents, claim in variants:
        counts = np.unique([round(percent * neurons / 100) for percent in percents])
        with lab.memory(neurons, rule) as memory:
            errors = []
            for _ in lab.sets(5, 30):
                memory.clear()
                for count in counts:
                    memory.store(lab.patterns(count - len(memory), neurons))
                    run = trial(
                        memory, 0.08, probes=_PROBES, desaturation=desaturation, seed=lab.random
                    )
                    errors.append(run.errors)
        good = np.reshape(errors, (-1, len(counts), _PROBES)) <= round(0.02 * neurons)
        loads = counts / neurons
        limits = [crossing(loads, shares, 0.9) for shares in good.mean(2)]
        rows.append(Row(f"Capacity M/N: {label}", mean(limits), ".3f", claim))
        curves.append(Curve.estimated(label, loads, [share(at) for at in good.swapaxes(0, 1)]))
    with lab.memory(neurons) as memory:
        recalled = []
        for _ in lab.sets(5, 30):
            memory.clear()
            for load, noise in ((0.5, 0.08), (0.7, 0.02)):
                memory.store(lab.patterns(load * neurons - len(memory), neurons))
                recalled.append(trial(memory, noise, probes=2 * _PROBES, seed=lab.random).recalled)
    complete = Claim("complete", 0.99)
    rows += [
        Row("Exact recall, M = 0.5N, 8% noise", share(recalled[0::2]), ".1%", complete),
        Row("Exact recall, M = 0.7N, 2% noise", share(recalled[1::2]), ".1%", complete),
    ]
    return Report(
        "Capacity",
        f"N = {neurons}, {len(good)} sets of random patterns. The capacity is the load at which "
        "90% of probes with 8% noise end with at most 2% of their bits wrong.",
        rows,
        [Panel("Load M/N", "Share retrieved from 8% noise", curves, {"xlim": (0, 1.05)})],
    )


def radius(lab: Lab) -> Report:
    neurons = lab.neurons(100)
    loads, desaturations = (0.3, 0.5, 0.7), (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8, 1)
    samples = []
    with lab.memory(neurons) as memory:
        for _ in lab.sets(8, 60):
            memory.clear()
            for load in loads:
                memory.store(lab.patterns(load * neurons - len(memory), neurons))
                samples += [
                    (
                        indirect_radius(memory, probes=_PROBES, desaturation=d, seed=lab.random),
                        direct_radius(memory, desaturation=d),
                    )
                    for d in desaturations
                ]
    # Axes: kind of radius, load, D, set.
    indirect, direct = np.reshape(samples, (-1, len(loads), len(desaturations), 2)).transpose(
        3, 1, 2, 0
    )
    theory = [
        [projector_radius(neurons, round(load * neurons), d) for d in desaturations]
        for load in loads
    ]
    default, formula = desaturations.index(0.15), theory[1][desaturations.index(0.15)]
    rows = [
        Row(
            f"Best D, M = {load}N",
            bootstrap(radii.T, lambda sets: desaturations[sets.mean(0).argmax()]),
            ".2f",
            Claim("0.15", 0.1, 0.2),
        )
        for load, radii in zip(loads, indirect, strict=True)
    ]
    rows += [
        Row(
            "Bits of radius that D = 0.15 gains on D = 1, M = 0.5N",
            mean(indirect[1, default] - indirect[1, -1]),
            ".1f",
            Claim("a drastic gain", 0.04 * neurons),
        ),
        Row(
            "Direct radius in bits, M = 0.5N, D = 0.15",
            mean(direct[1, default]),
            ".2f",
            Claim(f"{formula:.2f}, by formula", 0.95 * formula, 1.05 * formula),
        ),
    ]
    indirect_curves, direct_curves = (
        [
            Curve.estimated(f"M = {load}N", desaturations, [mean(sets) for sets in radii])
            for load, radii in zip(loads, kind, strict=True)
        ]
        for kind in (indirect, direct)
    )
    direct_curves += [
        Curve.exact("" if place else "Formula", desaturations, radii, published=True)
        for place, radii in enumerate(theory)
    ]
    return Report(
        "Attraction radius against desaturation",
        f"N = {neurons}, {indirect.shape[-1]} sets, {_PROBES} probes for each flip count. The "
        "indirect radius is the last flip count before the mean final error passes 0.1 bit. The "
        "direct radius comes from the learnt weights.",
        rows,
        [
            Panel("Desaturation D", "Indirect radius, bits", indirect_curves),
            Panel("Desaturation D", "Direct radius, bits", direct_curves),
        ],
    )


def radius_table(lab: Lab) -> Report:
    neurons = lab.neurons(100)
    percents, _, published = zip(*_RADIUS_TABLE, strict=True)
    samples = []
    with lab.memory(neurons) as memory:
        for _set in lab.sets(100, 400):
            memory.clear()
            for percent, d, _bits in _RADIUS_TABLE:
                count = round(percent * neurons / 100) - len(memory)
                memory.store(lab.random.random((count, neurons)) < 0.4)
                samples += [
                    indirect_radius(memory, probes=probes, desaturation=d, seed=lab.random)
                    for probes in (_PROBES, 10)
                ]
    radii = np.reshape(samples, (-1, len(percents), 2)).T * 100 / neurons
    many, few = ([mean(sets) for sets in kind] for kind in radii)
    unit = "bits" if neurons == 100 else "bits per 100 neurons"
    rows = [
        Row(
            f"Radius in {unit}, M = {percent / 100}N, D = {d}",
            measured,
            ".1f",
            Claim(str(bits), max(0, bits - 1), bits + 1),
        )
        for (percent, d, bits), measured in zip(_RADIUS_TABLE, many, strict=True)
    ]
    loads = np.divide(percents, 100)
    curves = [
        Curve.estimated(f"{_PROBES} probes a set", loads, many),
        Curve.estimated("10 probes a set", loads, few),
        Curve.exact("Published", loads, published, published=True),
    ]
    return Report(
        "Attraction radius against load",
        f"N = {neurons}, {radii.shape[-1]} sets of patterns with P(+1) = 0.4, {_PROBES} probes "
        "for each set and flip count. The radius is the mean of the sets' indirect radii.",
        [*rows, Row("The same at M = 0.4N, with 10 probes", few[0], ".1f")],
        [Panel("Load M/N", f"Indirect radius, {unit}", curves)],
    )


def cycles(lab: Lab) -> Report:
    neurons = lab.neurons(100)
    noises, desaturations = (0.08, 0.15, 0.5), (0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.6, 1)
    samples = []
    with lab.memory(neurons) as memory:
        for _ in lab.sets(8, 60):
            memory.clear()
            memory.store(lab.patterns(neurons / 2, neurons))
            samples += [
                trial(memory, noise, probes=_PROBES, desaturation=d, seed=lab.random).endings
                for noise, d in itertools.product(noises, desaturations)
            ]
    endings = np.reshape(samples, (-1, len(noises), len(desaturations), _PROBES))

    def measured(ending: str, noise: float, d: float) -> Estimate:
        return share(endings[:, noises.index(noise), desaturations.index(d)] == ending)

    few, none = Claim("few, for D > 0.1", high=0.05), Claim("none", 0, 0)
    rows = [
        Row("Cycles, 8% noise, D = 0", measured("cycle", 0.08, 0), ".1%"),
        Row("Cycles, 8% noise, D = 0.15", measured("cycle", 0.08, 0.15), ".1%", few),
        Row("Cycles, 15% noise, D = 0.15", measured("cycle", 0.15, 0.15), ".1%", few),
        Row("Cycles, 50% noise, D = 0.15", measured("cycle", 0.5, 0.15), ".1%", few),
        Row("Cycles, 50% noise, D = 1", measured("cycle", 0.5, 1), ".1%", none),
        Row("Spurious fixed points, 8% noise, D = 1", measured("spurious", 0.08, 1), ".1%"),
        Row(
            "Spurious fixed points, 8% noise, D = 0.15",
            measured("spurious", 0.08, 0.15),
            ".1%",
            Claim("fewer", high=0.05),
        ),
    ]
    panels = [
        Panel(
            "Desaturation D",
            label,
            [
                Curve.estimated(
                    f"{noise:.0%} noise",
                    desaturations,
                    [measured(ending, noise, d) for d in desaturations],
                )
                for noise in noises
            ],
        )
        for ending, label in (("cycle", "Share of cycles"), ("spurious", "Share spurious"))
    ]
    return Report(
        "Cycles and spurious fixed points against desaturation",
        f"N = {neurons}, M = 0.5N, {len(endings)} sets, {_PROBES} probes for each point. "
        "50% noise is a start that says nothing of any pattern.",
        rows,
        panels,
    )


def update_flow(lab: Lab) -> Report:
    neurons, noises = lab.neurons(256), (0.02, 0.04, 0.06, 0.08, 0.1, 0.12)
    samples, clock_cycles = [], []
    with lab.memory(neurons) as memory:
        for _ in lab.sets(5, 30):
            memory.clear()
            memory.store(lab.patterns(neurons / 2, neurons))
            for noise in noises:
                result = trial(memory, noise, probes=_PROBES, seed=lab.random).result
                # A probe is loaded as flips from the last state.
                loading = np.count_nonzero(result.probes[1:] != result.states[:-1], axis=1).mean()
                samples.append((result.flips.mean(), result.iterations.mean(), loading))
                if noise == 0.08 and result.cycles is not None:
                    clock_cycles.append(result.cycles.mean())
        path = trajectory(memory, add_noise(memory.stored.patterns[0], 0.12, lab.random))
    flips, iterations, loading = np.reshape(samples, (-1, len(noises), 3)).T
    dense, at = neurons * (iterations + 1), noises.index(0.08)
    rows = [
        Row(
            "Share of neurons that flip in an iteration",
            mean(flips[at] / iterations[at] / neurons),
            ".1%",
            Claim("only a few", high=0.1),
        ),
        Row("Columns of weights read: dense products", mean(dense[at]), ".0f"),
        Row("Columns of weights read: update flow", mean(flips[at] + loading[at]), ".0f"),
        Row("Dense over update flow", mean(dense[at] / (flips[at] + loading[at])), ".1f"),
        Row("The same, once the probe is loaded", mean((dense[at] - neurons) / flips[at]), ".1f"),
    ]
    if clock_cycles:
        rows.append(Row("Clock cycles for a recall", mean(clock_cycles), ".0f"))
    columns = {"Dense products": dense, "Update flow": flips + loading, "Its flips alone": flips}
    energies = {"-y.Wy / 2": path.quadratic_energy, "-Σ|Wy| / 2": path.absolute_energy}
    return Report(
        "The saving from update flow",
        f"N = {neurons}, M = 0.5N, 8% noise, {flips.shape[1]} sets of {_PROBES} probes. A dense "
        "recall reads N columns for each iteration, and N more to see that nothing flips.",
        rows,
        [
            Panel(
                "Noise",
                "Columns read in a recall",
                [
                    Curve.estimated(label, noises, [mean(sets) for sets in counts])
                    for label, counts in columns.items()
                ],
                {"yscale": "log"},
            ),
            Panel(
                "Iteration of one recall from 12% noise",
                "Energy",
                [Curve.exact(label, range(len(y)), y) for label, y in energies.items()],
            ),
        ],
    )
