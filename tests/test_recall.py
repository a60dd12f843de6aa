"""Update flow, deep recall, completion, and the check on each answer."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer import Config, Neurocomputer
from neurocomputer.expansion import Expansion
from neurocomputer.hdl.cycles import most_recall_cycles
from neurocomputer.patterns import add_noise, glyphs, random_patterns


def holding(patterns, **options):
    memory = Neurocomputer(patterns.shape[1], **options)
    memory.store(patterns)
    return memory


def share(states, wanted):
    return (states == wanted).all(1).mean()


def textbook_flow(weights, state, limit):
    """Dense synchronous dynamics, one probe at a time."""
    visited, flips = [state], 0
    while True:
        fields = weights @ state
        following = np.where(fields == 0, state, np.sign(fields))
        if (following == state).all():
            return state, "fixed", len(visited) - 1, flips
        if len(visited) > limit:
            return state, "limit", limit, flips
        flips += (following != state).sum()
        state = following
        visited.append(state)
        if len(visited) > 2 and (state == visited[-3]).all():
            return state, "cycle", len(visited) - 1, flips


@given(st.integers(4, 24), st.integers(0, 2**32), st.sampled_from([0, 1]), st.integers(1, 5))
def test_flow_is_the_dense_dynamics(neurons, seed, desaturation, limit):
    memory = holding(random_patterns(neurons // 2, neurons, seed), iteration_limit=limit)
    weights = memory.weights()
    weights[np.diag_indices(neurons)] *= desaturation
    for probe in random_patterns(5, neurons, seed + 1):
        result = memory.recall(probe, method="flow", desaturation=desaturation)
        state, *counts = textbook_flow(weights, probe, limit)
        assert (result.states == state).all()
        assert [result.outcome, result.iterations, result.flips] == counts


@pytest.mark.slow
@pytest.mark.parametrize(("count", "noise"), [(128, 0.08), (179, 0.02)])
def test_the_rtl_meets_the_papers_figures_and_auto_adds_no_cycles(count, noise):
    patterns = random_patterns(count, 256, 1)
    wanted = np.resize(patterns, (600, 256))
    probes = add_noise(wanted, noise, 2)
    with holding(patterns, backend="verilator") as memory:
        flow = memory.recall(probes, method="flow")
        easy = probes[flow.match >= 0][:100]
        again, auto = (memory.recall(easy, method=method) for method in ("flow", "auto"))
    assert share(flow.states, wanted) >= 0.99
    assert (auto.cycles[1:] == again.cycles[1:]).all()


@pytest.mark.slow
def test_columns_are_read_back_to_back():
    patterns = random_patterns(128, 256, 1)
    with holding(patterns, backend="verilator") as memory:
        result = memory.recall(add_noise(patterns, 0.08, 3), method="flow")
    columns = (result.probes[1:] != result.states[:-1]).sum(1) + result.flips[1:]
    overhead = result.cycles[1:] - memory.config.groups * columns
    assert overhead.min() > 0
    assert (overhead / (result.iterations[1:] + 2)).mean() < 25


@pytest.mark.slow
def test_a_recall_with_256_lanes_takes_at_most_240_cycles():
    patterns = random_patterns(128, 256, 1)
    lean = {"lanes": 256, "multipliers": 4, "rules": ["projection"], "deep": False}
    with Neurocomputer.from_image(holding(patterns).image(), backend="verilator", **lean) as memory:
        result = memory.recall(add_noise(patterns, 0.08, 2))
    assert share(result.states, patterns) >= 0.99
    assert result.cycles.mean() <= 240


@pytest.mark.parametrize(
    ("patterns", "noise", "least"),
    [
        (random_patterns(128, 256, 5), 0.16, 0.99),
        (random_patterns(179, 256, 5), 0.08, 0.97),
        (random_patterns(205, 256, 5), 0.04, 0.95),
        (random_patterns(77, 256, 5), 0.28, 0.95),
        (glyphs(), 0.05, 0.9),
        (glyphs(font="DejaVuSerif-Bold.ttf"), 0.05, 0.9),
    ],
)
def test_deep_recall_goes_far_beyond_flow(patterns, noise, least):
    wanted = np.resize(patterns, (400, 256))
    result = holding(patterns).recall(add_noise(wanted, noise, 6))
    assert share(result.states, wanted) >= least
    named = result.match >= 0
    assert (patterns[result.match[named]] == result.states[named]).all()
    assert share(result.states[named], wanted[named]) >= 0.995


@pytest.mark.parametrize(
    ("rule", "backend"),
    [("projection", "golden"), ("projection", "float"), ("widrow-hoff", "golden")],
)
def test_completion_keeps_the_known_bits_and_ignores_the_others(rule, backend):
    patterns = random_patterns(128, 256, 7)
    known = add_noise(np.ones_like(patterns), 0.4, 8) < 0
    memory = holding(patterns, rule=rule, backend=backend)
    blank, hostile = (
        memory.recall(np.where(known, patterns, rest), known=known) for rest in (1, -patterns)
    )
    assert share(blank.states, patterns) >= 0.99
    assert (blank.states == hostile.states).all()
    strangers = random_patterns(3, 256, 9)
    assert (memory.recall(strangers, known=known[0]).states == strangers)[:, known[0]].all()


def test_only_a_stored_pattern_is_a_match():
    patterns = np.repeat(np.int8([[1, 1, 1, 1], [1, -1, 1, 1], [1, 1, -1, 1]]), 16, axis=1)
    mixture = patterns[1] + patterns[2] - patterns[0]
    result = holding(patterns).recall([patterns[1], -patterns[1], mixture])
    assert result.verdict.tolist() == ["match", "inverted", "mixture"]
    assert result.match.tolist() == [1, -1, -1]
    assert result.in_span.all()
    crowded = holding(random_patterns(48, 64), deep_rounds=1).recall(random_patterns(20, 64, 1))
    assert set(crowded.verdict) == {"spurious"}


def test_without_a_catalogue_the_span_accepts():
    patterns = random_patterns(32, 64)
    result = holding(patterns, catalogue=0).recall(add_noise(patterns, 0.1))
    assert share(result.states, patterns) == 1
    assert result.rounds.any()
    assert result.in_span.all()
    assert (result.match == -1).all()
    assert (result.nearest == np.arange(32)).all()


@pytest.mark.parametrize("options", [{"rule": "hebb"}, {"rule": "stream"}, {"deep": False}])
def test_where_deep_recall_does_not_apply_auto_is_flow(options):
    memory, probes = holding(random_patterns(3, 64), **options), random_patterns(9, 64, 1)
    assert (memory.recall(probes).states == memory.recall(probes, method="flow").states).all()
    for arguments in ({"method": "deep"}, {"known": np.ones(64, bool)}):
        with pytest.raises(ValueError, match="deep recall and `known` need"):
            memory.recall(probes, **arguments)


@pytest.mark.slow
def test_a_hopeless_probe_ends_within_the_documented_bound():
    config = Config(37, lanes=5, weight_bits=18, read_latency=3, iteration_limit=4, deep_rounds=20)
    with Neurocomputer(config, backend="verilator") as memory:
        memory.store(random_patterns(29, 37))
        flow, auto = (memory.recall(random_patterns(20, 37, 1), method=m) for m in ("flow", "auto"))
    assert auto.rounds.max() == 20
    assert flow.cycles.max() <= most_recall_cycles(config, deep=False) < auto.cycles.max()
    assert auto.cycles.max() <= most_recall_cycles(config, deep=True)


def test_products_of_bits_rescue_a_cramped_font():
    patterns = glyphs(font="DejaVuSansMono-Bold.ttf", size=14)
    code, probes = Expansion(patterns, 384), add_noise(patterns, 0.05)
    assert share(holding(patterns, deep_rounds=16).recall(probes).states, patterns) < 0.5
    states = holding(code.encode(patterns)).recall(code.encode(probes)).states
    assert share(code.decode(states), patterns) >= 0.95


def test_the_key_value_example(capsys):
    runpy.run_path(Path(__file__).parents[1] / "examples" / "key_value.py")["main"]()
    assert capsys.readouterr().out.splitlines() == [
        "Kenya: Kenya is governed from Nairobi",
        "Iceland: Iceland is governed from Reykjavik",
        "Lima: Peru is governed from Lima",
        "Atlantis: not stored",
    ]
