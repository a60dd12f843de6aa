"""Verdicts: unrelated probes are rejected, and copies of stored patterns are not."""

import itertools
import math
import string
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance

from neurocomputer import Config, Neurocomputer, RecallOnly
from neurocomputer.expansion import Expansion
from neurocomputer.golden.config import RULES
from neurocomputer.golden.radius import FALSE_ACCEPT_RATE, compute_match_radius
from neurocomputer.inputs import read_patterns
from neurocomputer.ledger import Listing
from neurocomputer.matching import find_matches
from neurocomputer.patterns import add_noise, glyphs, random_patterns

pytestmark = pytest.mark.filterwarnings("ignore:the memory is overloaded")

PHOTOS = sorted((Path(__file__).parent / "data" / "photos").iterdir())
OTHER_GLYPHS = (string.digits + string.punctuation, string.ascii_lowercase + "0123456789#$%&@?")


def create_memory(patterns, **options):
    memory = Neurocomputer(patterns.shape[1], **options)
    memory.store(patterns, [str(index) for index in range(len(patterns))])
    return memory


def count_accepted(result):
    return np.count_nonzero(np.isin(result.verdict, ["match", "inverted"]))


@settings(max_examples=60)
@given(st.integers(64, 1500), st.integers(1, 65535))
def test_radius_keeps_the_exact_binomial_tail_below_the_rate(neurons, count):
    radius = compute_match_radius(neurons, count)
    within = sum(math.comb(neurons, distance) for distance in range(radius + 1))
    assert 2 * count * within / 2**neurons <= FALSE_ACCEPT_RATE


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("neurons", "count"), [(64, 1), (64, 6), (100, 30), (256, 10)])
def test_unrelated_probes_are_rejected(rule, neurons, count):
    memory = create_memory(random_patterns(count, neurons), rule=rule, deep_rounds=8)
    assert count_accepted(memory.recall(random_patterns(3000, neurons, 1))) <= 9


@pytest.mark.parametrize("create_core", [lambda memory: memory, RecallOnly])
def test_doubtful_result_has_no_match_but_keeps_its_candidate(create_core):
    patterns, probes = random_patterns(3, 256), random_patterns(200, 256, 1)
    core = create_core(create_memory(patterns))
    result, accepting = core.recall(probes), core.recall(probes, max_distance=256)
    assert (result.states == accepting.states).all()
    assert (result.distance_bits == (probes != result.states).sum(1)).all()
    doubtful = result.verdict == "doubtful"
    assert set(accepting.verdict[doubtful]) == {"match", "inverted"}
    assert count_accepted(accepting) == doubtful.sum() > 50
    assert (result.match == -1).all() and not result.inverted.any() and not any(result.name)
    overlaps = (patterns[result.nearest] * result.states).sum(1)
    assert (abs(overlaps[doubtful]) == 256).all()


def test_max_distance_is_inclusive_and_checked():
    memory = create_memory(patterns := random_patterns(3, 100))
    probe = add_noise(patterns[1], 0.1)
    verdicts = [memory.recall(probe, max_distance=bits).verdict for bits in (9, 10, 1000)]
    assert verdicts == ["doubtful", "match", "match"]
    with pytest.raises(ValueError, match="max_distance"):
        memory.recall(probe, max_distance=0.1)


@pytest.mark.parametrize("characters", OTHER_GLYPHS)
@pytest.mark.parametrize("font", ["DejaVuSans-Bold", "DejaVuSans", "DejaVuSerif-Bold"])
def test_other_glyphs_rarely_match_capitals(font, characters):
    memory = create_memory(glyphs(string.ascii_uppercase, font=f"{font}.ttf"))
    assert count_accepted(memory.recall(glyphs(characters, font=f"{font}.ttf"))) <= 0.15 * 42


@pytest.mark.parametrize("characters", ["1", string.digits])
def test_blank_probe_matches_no_sparse_pattern(characters):
    result = create_memory(glyphs(characters)).recall(np.zeros(256, bool))
    assert result.verdict == "doubtful"


@pytest.mark.parametrize(
    ("patterns", "noise"),
    [
        (random_patterns(128, 256, 3), 0.16),
        (random_patterns(77, 256, 3), 0.28),
        (random_patterns(6, 64, 3), 0.2),
        (glyphs(), 0.05),
    ],
)
def test_recalled_noisy_copies_keep_their_match(patterns, noise):
    expected = np.resize(patterns, (500, patterns.shape[1]))
    result = create_memory(patterns).recall(add_noise(expected, noise, 4))
    recalled = (result.states == expected).all(1)
    assert recalled.mean() > 0.9
    assert (result.verdict[recalled] == "match").mean() >= 0.99


def recall_edited_photographs(edit, directory):
    """Return whether each edited photograph is recalled in every bit, and whether it matches."""
    for photo in PHOTOS:
        edit(Image.open(photo).convert("RGB")).save(directory / f"{photo.stem}.png")
    patterns = read_patterns(PHOTOS, size=(32, 32)).patterns
    result = create_memory(patterns).recall(read_patterns(directory, size=(32, 32)).patterns)
    return (result.states == patterns).all(1), result.match == np.arange(len(PHOTOS))


@pytest.mark.parametrize(
    "edit",
    [
        lambda picture: picture.resize((60, 50)),
        lambda picture: ImageEnhance.Brightness(picture).enhance(0.4),
    ],
)
def test_smaller_or_darker_photographs_match(edit, tmp_path):
    assert recall_edited_photographs(edit, tmp_path)[1].all()


def test_painted_photographs_that_are_recalled_mostly_match(tmp_path):
    def paint_block(box, colour, picture):
        ImageDraw.Draw(picture).rectangle(box, fill=colour)
        return picture

    edits = itertools.product([(10, 10, 50, 40), (60, 40, 100, 80)], ["black", "gray", "white"])
    runs = [recall_edited_photographs(partial(paint_block, *edit), tmp_path) for edit in edits]
    recalled, matched = np.concatenate(runs, axis=1)
    assert recalled.mean() > 0.7 and matched[recalled].mean() > 0.9


def test_expanded_noisy_copies_keep_their_match():
    font = glyphs(font="DejaVuSansMono-Bold.ttf", size=15)
    code, expected = Expansion(font, 384), np.resize(font, (470, 256))
    memory = create_memory(code.encode(font))
    result = code.recall(memory, add_noise(expected, 0.05))
    recalled = (code.decode(result.states) == expected).all(1)
    assert recalled.mean() > 0.9 and (result.verdict[recalled] == "match").mean() >= 0.99
    assert (result.distance_bits[recalled] == 13).all()
    assert code.recall(memory, font[7]).name == "7"


def test_completion_is_doubtful_if_known_bits_fit_two_patterns():
    patterns = random_patterns(3, 128)
    patterns[1, :64] = patterns[0, :64]
    memory, known = create_memory(patterns), np.arange(128) < 64
    result = memory.recall(patterns, known=known)
    assert result.verdict.tolist() == ["doubtful", "doubtful", "match"]
    assert not result.distance_bits.any()
    assert memory.recall(patterns, known=~known).match.tolist() == [0, 1, 2]
    assert count_accepted(memory.recall(patterns, known=np.zeros(128, bool))) == 0


@settings(max_examples=100)
@given(st.integers(2, 80), st.integers(1, 9), st.floats(0, 0.5), st.integers(0, 999))
def test_separation_shortcut_gives_the_verdicts_of_the_full_tests(neurons, count, spread, seed):
    patterns = add_noise(random_patterns(1, neurons, seed).repeat(count, 0), spread, seed)
    stored = Listing(np.arange(count), (None,) * count, patterns)
    states = np.resize(np.vstack([patterns, -patterns]), (40, neurons))
    rng = np.random.default_rng(seed)
    probes = np.where(rng.random(states.shape) < rng.random((40, 1)) / 3, -states, states)
    # A mask turns the shortcut off.
    masks = None, np.ones(neurons, bool)
    quick, full = (find_matches(stored, probes, mask, states, None) for mask in masks)
    assert np.array_equal(quick, full)


@pytest.mark.slow
def test_verilator_gives_the_golden_verdicts_and_distances():
    config, patterns = Config(256), glyphs(string.ascii_uppercase)
    probes = np.vstack([glyphs(string.digits), add_noise(patterns, 0.1), -patterns[:2]])
    probes = np.vstack([probes, random_patterns(20, 256)])
    results = []
    for backend in ("golden", "verilator"):
        with Neurocomputer(config, backend=backend, deep_rounds=4) as memory:
            memory.store(patterns)
            results.append(memory.recall(probes))
    for name in ("verdict", "match", "distance_bits"):
        assert np.array_equal(*(getattr(result, name) for result in results))
    assert {"match", "inverted", "doubtful"} <= set(results[1].verdict)
