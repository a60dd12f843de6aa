"""Unlearning in fixed point, with the defaults: it must gain much and ruin nothing."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_targets import drift, recalled, taught, unlearning

from neurocomputer import Neurocomputer, UnstablePatternsWarning
from neurocomputer.analysis import weight_statistics
from neurocomputer.golden.rules import projector
from neurocomputer.patterns import add_noise, glyphs, random_patterns


@pytest.mark.parametrize("seed", range(2))
def test_it_lifts_an_overloaded_memory_and_ten_more_calls_leave_it_there(seed):
    measured = unlearning(random_patterns(51, 128, seed), 0.1, seed)
    assert measured["before"] < 0.02
    assert measured["after ten more"] == measured["after"] >= 0.95
    assert measured["more steps"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("font", ["DejaVuSans-Bold.ttf", "DejaVuSerif-Bold.ttf"])
def test_it_recovers_94_bold_glyphs(font):
    measured = unlearning(glyphs(font=font), 0.05, 1)
    assert measured["before"] == 0
    assert measured["after"] >= 0.7


@pytest.mark.parametrize(
    ("neurons", "count", "repeats", "bits"),
    [(64, 5, 2000, 16), (64, 5, 1000, 14), (64, 24, 200, 16)],
)
def test_repeats_do_not_cut_unlearning_short(neurons, count, repeats, bits):
    patterns = random_patterns(count, neurons)
    memory = taught(np.tile(patterns, (repeats, 1)), "hebb", weight_bits=bits)
    memory.unlearn()
    assert recalled(memory, 0.1, patterns) >= 0.95


AWKWARD = {
    "random": lambda one, count, seed: random_patterns(count, len(one), seed),
    "equal": lambda one, count, seed: np.tile(one, (count, 1)),
    "negated": lambda one, count, seed: np.outer((-1) ** np.arange(count), one),
    "near": lambda one, count, seed: add_noise(np.tile(one, (count, 1)), 1 / len(one), seed),
    "drift": drift,
}


@settings(max_examples=60)
@given(st.integers(2, 24), st.integers(1, 12), st.sampled_from(list(AWKWARD)), st.integers(0, 999))
def test_default_unlearn_keeps_fixed_points_and_converges_or_is_undone(neurons, count, kind, seed):
    memory = taught(AWKWARD[kind](random_patterns(1, neurons, seed)[0], count, seed), "hebb")
    patterns, hebb_weights = memory.stored.patterns, memory.weights()
    was_fixed = memory.recall(patterns).flips == 0
    with warnings.catch_warnings(record=True, action="always") as caught:
        memory.unlearn(seed=seed)
    assert not memory.recall(patterns).flips[was_fixed].any()
    if any("undone" in str(warning.message) for warning in caught):
        assert (memory.weights() == hebb_weights).all()
        with pytest.warns(UnstablePatternsWarning, match="were fixed points"):
            memory.unlearn(256 * count, seed=seed)
    weights = memory.weights()
    assert weight_statistics(memory).scaled_projector_error < 0.25
    assert memory.unlearn(seed=seed + 1) == 0
    assert (memory.weights() == weights).all()


@pytest.mark.parametrize("neurons", [2, 3, 17, 64])
@pytest.mark.parametrize("count", [1, 1000])
def test_a_lone_pattern_keeps_its_whole_basin(neurons, count):
    memory = taught(np.tile(random_patterns(1, neurons), (count, 1)), "hebb")
    memory.unlearn()
    assert recalled(memory, (neurons - 1) // 4 / neurons) == 1


@pytest.mark.parametrize("backend", ["golden", "float"])
def test_many_short_calls_equal_one_long_call(backend):
    whole, pieces = (taught(random_patterns(6, 24), "hebb", backend=backend) for _ in range(2))
    steps = whole.unlearn()
    assert sum(pieces.unlearn(size) for size in [0, 1, 1, 2, *[7] * 300]) == steps == 6 * 256
    assert (pieces.weights() == whole.weights()).all()


@pytest.mark.parametrize("strength", [None, 1e9])
def test_no_step_on_the_chip_has_delta_at_or_below_zero(strength):
    # Such a step would make an eigenvalue within the span zero or negative.
    patterns = random_patterns(4, 16)
    memory, span = taught(patterns, "hebb"), np.linalg.eigh(projector(patterns))[1][:, -4:]
    for _ in range(20):
        assert memory.unlearn(1, strength=strength) == 1
        values = np.linalg.eigvalsh(span.T @ memory.weights() @ span)
        assert values[0] > 0.02 * values[-1]


def test_the_chip_follows_the_float_reference_on_the_same_seed():
    patterns, weights = random_patterns(12, 32), []
    for backend, seed in (("float", 3), ("golden", 3), ("golden", 4)):
        memory = taught(patterns, "hebb", backend=backend)
        memory.unlearn(100, seed=seed)
        weights.append(memory.weights())
    exact, same, other = weights
    assert np.linalg.norm(same - exact) < 0.01 * np.linalg.norm(exact)
    assert np.linalg.norm(other - exact) > 0.1 * np.linalg.norm(exact)


def test_store_and_forget_after_unlearning_equal_a_fresh_start():
    patterns = random_patterns(14, 48)
    memory = taught(patterns[:10], "hebb")
    memory.unlearn(seed=5)
    memory.store(patterns[10:])
    memory.forget(0, 3)
    fresh = taught(np.delete(patterns, [0, 3], 0), "hebb")
    fresh.unlearn(seed=5)
    assert (memory.weights() == fresh.weights()).all()
    assert recalled(memory, 0.1) > 0.95
    assert memory.unlearn() == 0


def test_a_memory_that_has_unlearnt_is_not_told_to_unlearn():
    patterns = random_patterns(31, 64)
    memory = taught(patterns[:30], "hebb")
    with pytest.warns(UnstablePatternsWarning, match="call unlearn"):
        memory.store(patterns[30])
    memory = taught(drift(patterns[0], 20, 0), "hebb")
    memory.unlearn()
    with pytest.warns(UnstablePatternsWarning, match=r"\); use the projection rule"):
        memory.store(patterns[1])


def create_twin_memory(neurons=64, **options):
    patterns = random_patterns(1, neurons).repeat(2, axis=0)
    patterns[1, 0] *= -1
    memory = Neurocomputer(neurons, rule="hebb", **options)
    memory.store(patterns, ["first", "twin"])
    return memory


@pytest.mark.parametrize("neurons", [16, 64, 256])
def test_default_unlearn_that_loses_a_fixed_point_is_undone(neurons, tmp_path):
    memory = create_twin_memory(neurons)
    memory.save(tmp_path / "before")
    with pytest.warns(UnstablePatternsWarning, match=r"\((first|twin)\), so it was undone"):
        assert memory.unlearn() == 0
    memory.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert memory.recall(memory.stored.patterns).match.tolist() == [0, 1]


def test_unlearn_with_steps_that_loses_a_fixed_point_warns():
    memory = create_twin_memory()
    with pytest.warns(UnstablePatternsWarning, match="were fixed points"):
        assert memory.unlearn(5) == 5
    assert memory.recall(memory.stored.patterns, method="flow").flips.any()
