"""Quantisation, `RecallOnly` on each backend, and the commands that take --recall-only."""

import contextlib
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer import Config, Neurocomputer, NeurocomputerError, RecallOnly, quantisation
from neurocomputer.boards.definition import load_board
from neurocomputer.boards.recall_only import fit_recall_only, weight_blocks
from neurocomputer.cli import main
from neurocomputer.cli.cores import recall_only_design
from neurocomputer.golden.machine import Machine
from neurocomputer.golden.quantised import Quantised, greatest
from neurocomputer.golden.recall_only import RecallOnlyConfig, RecallOnlyMachine
from neurocomputer.patterns import add_noise, glyphs, random_patterns
from neurocomputer.quantisation import quantise, recall_only_config

PATTERNS = random_patterns(6, 24)
PROBES = np.vstack([add_noise(PATTERNS, 0.05), -PATTERNS, random_patterns(30, 24, 1)])
FIELDS = ("states", "outcome", "iterations", "flips", "match", "inverted", "in_span")


def trained(patterns, **options):
    memory = Neurocomputer(patterns.shape[1], **options)
    memory.store(patterns, [f"p{number}" for number in range(len(patterns))])
    return memory


@pytest.fixture(scope="module")
def reference():
    return trained(random_patterns(128, 256))


@pytest.fixture
def file(tmp_path):
    trained(PATTERNS).save(tmp_path / "small.mem")
    return tmp_path / "small.mem"


def assert_same(result, expected):
    for name in FIELDS:
        assert np.array_equal(getattr(result, name), getattr(expected, name)), name


def by_the_formula(columns, state, limit):
    states = [state.astype(np.int64)]
    while True:
        fields = states[-1] @ columns
        new = np.where(fields == 0, states[-1], np.sign(fields))
        if np.array_equal(new, states[-1]):
            return states, "fixed"
        if len(states) > limit:
            return states, "limit"
        states.append(new)
        if len(states) > 2 and np.array_equal(new, states[-3]):
            return states, "cycle"


@given(st.integers(2, 70), st.integers(2, 16), st.integers(1, 6), st.booleans(), st.integers(0, 99))
def test_flow_follows_the_formula_for_one_probe_or_many(neurons, bits, limit, symmetric, seed):
    weights = np.random.default_rng(seed).normal(size=(neurons, neurons))
    quantised = Quantised.of(weights + symmetric * weights.T, 0.15, bits)
    probes = random_patterns(5, neurons, seed)
    together = quantised.recall(probes, limit)
    for row, probe in enumerate(probes):
        states, outcome = by_the_formula(quantised.columns, probe, limit)
        for result, place in ((together, row), (quantised.recall(probe[None], limit), 0)):
            assert np.array_equal(result.states[place], states[-1])
            assert ("fixed", "cycle", "limit")[result.outcome[place]] == outcome
            assert result.iterations[place] == len(states) - 1
            assert result.flips[place] == np.count_nonzero(np.diff(states, axis=0))


@given(st.integers(2, 40), st.integers(2, 16), st.floats(0, 1), st.integers(0, 99))
def test_weights_and_their_greatest_fields_fit_their_widths(neurons, bits, desaturation, seed):
    weights = np.random.default_rng(seed).standard_cauchy((neurons, neurons))
    quantised = Quantised.of(weights, desaturation, bits)
    config = RecallOnlyConfig(neurons=neurons, lanes=1, weight_bits=bits, weights=quantised)
    others = quantised.columns - np.diag(quantised.self_terms)
    assert np.abs(others).max() <= greatest(bits)
    assert (
        0 <= quantised.self_terms.min() <= quantised.self_terms.max() <= greatest(config.self_bits)
    )
    assert (np.sign(others).T @ others).max() <= greatest(config.field_bits)


def measure_fresh_loss(memory, weights, noise):
    """The share of recalls lost, on other probes than those that select the width."""
    targets = np.resize(memory.stored.patterns, (3000, memory.config.neurons))
    probes = add_noise(targets, noise, seed=99)
    before = (memory.recall(probes, method="flow").states == targets).all(1)
    after = (weights.recall(probes, memory.config.iteration_limit).states == targets).all(1)
    return before.mean() - after.mean()


@pytest.mark.parametrize(
    ("patterns", "noises"),
    [
        pytest.param(random_patterns(64, 256), (0.15, 0.25), id="64 of 256"),
        pytest.param(random_patterns(179, 256), (0.01, 0.035), id="179 of 256"),
        pytest.param(random_patterns(16, 64), (0.1, 0.2), id="16 of 64"),
        pytest.param(glyphs()[26:52], (0.05, 0.17), id="26 glyphs"),
        pytest.param(glyphs(), (0.01, 0.03), id="94 glyphs"),
    ],
)
def test_quantise_default_width_loss_within_two_points(patterns, noises):
    weights = quantise(memory := trained(patterns))
    assert weights.is_stable(patterns).all()
    assert max(measure_fresh_loss(memory, weights, noise) for noise in noises) <= 0.02
    narrower = quantise(memory, weights.weight_bits - 2, allow_narrow=True)
    assert measure_fresh_loss(memory, narrower, noises[-1]) > 0.02


def test_quantise_similar_patterns_default_width_holds_at_high_noise():
    patterns = random_patterns(40, 256)
    patterns[1:8:2] = add_noise(patterns[0:8:2], 2 / 256)
    memory = trained(patterns)
    assert measure_fresh_loss(memory, quantise(memory), 0.25) <= 0.05


def test_quantise_width_loses_pattern_names_default_width():
    memory = trained(glyphs()[26:52])
    with pytest.raises(ValueError, match=f"{quantise(memory).weight_bits} bits keep them all"):
        quantise(memory, 3)


def test_the_loss_is_measured_with_noise_even_if_the_memory_tolerates_none():
    loss = RecallOnly(trained(glyphs())).loss()
    assert loss.noise > 0
    assert loss.recalled_after < loss.recalled_before


def test_it_fails_if_no_width_fits(reference, monkeypatch):
    monkeypatch.setattr(quantisation, "MAX_BITS", 2)
    with pytest.raises(NeurocomputerError, match="no width up to 2 bits"):
        quantise(reference)


def test_four_bits_do_the_reference_work_and_the_loss_shows_that_three_do_worse(reference):
    three, four = (RecallOnly(reference, weight_bits=bits) for bits in (3, 4))
    targets = np.arange(1000) % 128
    result = four.recall(add_noise(reference.stored.patterns[targets], 0.08))
    assert (result.match == targets).mean() >= 0.99
    narrow, wide = three.loss(), four.loss()
    assert narrow.stable_after == wide.stable_after == 128
    assert narrow.recalled_after + 0.2 < wide.recalled_after < wide.recalled_before


@pytest.mark.parametrize("options", [{"rule": "hebb"}, {"rule": "stream"}, {"backend": "float"}])
def test_any_rule_or_backend_can_do_the_training(options):
    memory = trained(patterns := random_patterns(4, 64), **options)
    assert RecallOnly(memory).recall(add_noise(patterns, 0.03)).name == ["p0", "p1", "p2", "p3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cores": 0}, "cores must be from 1"),
        ({"lanes": 25}, "lanes must be from 1 to 24"),
        ({"weight_bits": 1}, "weight_bits must be from 2"),
        ({"neurons": 32}, "this memory has neurons=24"),
        ({"multipliers": 4}, "has no multipliers"),
        ({"allow_narrow": "no"}, "true or false"),
        ({"backend": "float"}, "no float backend"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        RecallOnly(trained(PATTERNS), **options)


def test_an_empty_memory_is_refused():
    with pytest.raises(ValueError, match="empty"):
        RecallOnly(Neurocomputer(8))


def test_later_changes_to_the_memory_do_not_reach_it():
    memory = trained(PATTERNS)
    small = RecallOnly(memory)
    memory.clear()
    assert small.loss().patterns == 6
    assert small.recall(PATTERNS[3]).name == "p3"


def test_verilator_gives_the_golden_results(file):
    with RecallOnly.load(file, "verilator", lanes=8) as rtl:
        result = rtl.recall(PROBES)
        assert rtl.recall(PROBES[:0]).states.shape == (0, 24)
    assert_same(result, RecallOnly.load(file).recall(PROBES))
    assert result.match[:6].tolist() == [0, 1, 2, 3, 4, 5]
    assert result.inverted[6:12].all()
    with pytest.raises(ValueError, match="closed"):
        rtl.recall(PROBES)


@contextlib.contextmanager
def emulator(*options):
    command = [sys.executable, "-m", "neurocomputer", "emulate", "--socket=0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_an_emulated_board_takes_weights_and_recalls_through_its_uart(file, tmp_path):
    expected = RecallOnly.load(file, weight_bits=6).recall(PROBES)
    np.save(tmp_path / "probes.npy", PROBES)
    with emulator("--recall-only", "--neurons=24", "--lanes=4", "--cores=2") as port:
        with RecallOnly.load(file, port) as board:
            assert_same(board.recall(PROBES), expected)
        arguments = ["recall", str(file), str(tmp_path / "probes.npy"), "--backend", port, "--json"]
        printed = CliRunner().invoke(main, [*arguments, "--recall-only"]).stdout
        refused = CliRunner().invoke(main, arguments)
    states = [result["state"] for result in json.loads(printed)["results"]]
    assert np.array_equal(states, expected.states)
    assert refused.exit_code == 2
    assert "this core is recall-only" in refused.stderr


def test_a_board_must_hold_this_memory_in_this_core(monkeypatch):
    memory = trained(PATTERNS)

    def connect(machine, memory, **options):
        monkeypatch.setattr("neurocomputer.recall_only.open_port", lambda _: machine)
        return RecallOnly(memory, backend="/dev/board", **options)

    board = RecallOnlyMachine(recall_only_config(memory, {"weight_bits": 5}))
    expected = RecallOnly(memory, weight_bits=5).recall(PROBES)
    assert_same(connect(board, memory).recall(PROBES), expected)
    with pytest.raises(ValueError, match="another memory built in"):
        connect(board, trained(PATTERNS[:5]))
    with pytest.raises(ValueError, match="built with weight_bits=5, not 4"):
        connect(board, memory, weight_bits=4)
    with pytest.raises(ValueError, match="built with neurons=24, not 32"):
        connect(board, trained(random_patterns(2, 32)))
    with pytest.raises(ValueError, match="has the learning core"):
        connect(Machine(Config(24)), memory)


def test_a_loadable_board_refuses_a_memory_that_its_width_would_spoil(reference, monkeypatch):
    board = RecallOnlyMachine(RecallOnlyConfig(neurons=256, lanes=8, weight_bits=2))
    monkeypatch.setattr("neurocomputer.recall_only.open_port", lambda _: board)
    with pytest.raises(ValueError, match="no longer stable"):
        RecallOnly(reference, backend="/dev/board")


def test_recall_only_loadable_board_loses_recall_needs_consent(reference, monkeypatch):
    def connect_board(board_bits, **options):
        board = RecallOnlyMachine(RecallOnlyConfig(neurons=256, lanes=8, weight_bits=board_bits))
        monkeypatch.setattr("neurocomputer.recall_only.open_port", lambda _: board)
        return RecallOnly(reference, backend="/dev/board", **options).config.weight_bits

    with pytest.raises(ValueError, match=r"too narrow.* At 4 bits.*--weight-bits 6.*allow-narrow"):
        connect_board(4)
    assert connect_board(4, allow_narrow=True) == connect_board(4, weight_bits=4) == 4
    assert connect_board(6) == 6


@pytest.mark.parametrize("command", ["build", "emulate"])
def test_command_default_width_too_large_names_widest_fit(reference, tmp_path, command):
    reference.save(path := tmp_path / "reference.mem")
    arguments = [command, "--board=tang-nano-9k", "--recall-only", f"--memory={path}"]
    result = CliRunner().invoke(main, [*arguments, "--cores=2"])
    assert result.exit_code == 2
    expected = r"at 6 bits.* do not fit .*\n.*--weight-bits (\d)(.*)\. At \1 bits.*recalls \d"
    weight_bits, flag = re.search(expected, result.stderr).groups()
    settings = {"weight_bits": int(weight_bits), "allow_narrow": bool(flag)}
    board = load_board("tang-nano-9k")
    assert recall_only_design(path, settings, 2, board)[0].weight_bits == int(weight_bits)
    with pytest.raises(ValueError, match="do not fit"):
        recall_only_design(path, settings | {"weight_bits": int(weight_bits) + 1}, 2, board)


def test_768_neurons_of_six_bits_fit_the_ecp5_85f():
    board = load_board("ecpix5-85f")
    config = fit_recall_only(board, recall_only_config(None, {"neurons": 768}), any_lanes=True)
    assert (config.weight_bits, config.lanes, weight_blocks(board, config)) == (6, 32, 198)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cores", "2"], "--cores needs --recall-only"),
        (["--recall-only", "--neurons", "1024"], "do not fit ecpix5-85f: the weights need"),
        (["--recall-only", "--neurons", "1024"], "The widest that fits is --weight-bits 3."),
        (["--recall-only", "--neurons", "4096"], "No width fits"),
        (["--recall-only", "--rule", "hebb"], "has no rule"),
    ],
)
def test_build_refuses_before_it_synthesises(options, message, tmp_path):
    output = tmp_path / "build"
    result = CliRunner().invoke(
        main, ["build", "--board=ecpix5-85f", f"--output={output}", *options]
    )
    assert result.exit_code == 2
    assert message in result.stderr
    assert not output.exists()
