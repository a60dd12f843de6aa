"""`store`, `recall`, `forget` and `info`, as a user types them."""

import json
import shlex
import signal
import string
import subprocess
import sys

import numpy as np
import pytest
from commands import DATA, DIGITS, PHOTOS, matches, report, run
from PIL import Image, ImageEnhance, ImageOps

from neurocomputer import Neurocomputer, RecallOnly
from neurocomputer.golden.integer import IntegerModel
from neurocomputer.inputs import read_patterns
from neurocomputer.patterns import add_noise, glyphs, random_patterns
from neurocomputer.plots import plot_recall, plot_steps, plot_weights
from neurocomputer.sim.tools import find_tool

NAMES = sorted(path.stem for path in PHOTOS.iterdir())
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_folder_of_photographs():
    suggestion = run("store", "m", PHOTOS).output.partition("Try it: neurocomputer ")[2]
    assert "8 of 8 matched" in run(*shlex.split(suggestion)).output
    assert matches("m", PHOTOS, "--noise", 0.3) == NAMES
    assert matches("m", PHOTOS, "--hide", "bottom", "--noise", 0.05) == NAMES
    assert "did you mean 'cat'" in run("forget", "m", "cat.jpg", status=2).output
    run("forget", "m", "cat")
    assert "7 of 8 matched" in run("recall", "m", PHOTOS).output
    info = report("info", "m")
    assert (info["rank"], info["fixed_points"], info["advice"]) == (7, 7, [])
    assert info["tolerated_noise"] > 0.3
    assert info["metadata"] == {"picture_size": [32, 32], "picture_threshold": "otsu"}


def test_a_table_of_digits(tmp_path):
    assert "--threshold 8" in run("store", "m", DIGITS, status=2).output
    assert not (tmp_path / "m").exists()
    run("store", "m", DIGITS, "--threshold", 8)
    assert matches("m", DIGITS, "--noise", 0.03) == NUMBERS
    assert "five and nine: 6 bits apart" in run("info", "m").output
    run("forget", "m", "five", "--index", 0)
    assert run("info", "m", "--list").output.split()[1::2] == NUMBERS[1:5] + NUMBERS[6:]


def test_500_crops_of_photographs_are_all_fixed_points(tmp_path):
    generator = np.random.default_rng(0)
    photos = [Image.open(PHOTOS / f"{name}.jpg") for name in ("astronaut", "cat", "coffee")]
    (tmp_path / "crops").mkdir()
    for number in range(500):
        x, y, side = generator.integers([0, 0, 40], [90, 40, 66]).tolist()
        photos[number % 3].crop((x, y, x + side, y + side)).save(f"crops/{number}.bmp")
    assert report("store", "m", "crops")["picture_size"] == [32, 32]
    results = report("recall", "m", "crops", "--method", "flow")["results"]
    assert [(result["flips"], result["verdict"]) for result in results] == [(0, "match")] * 500


def test_a_picture_that_was_edited_still_matches():
    run("store", "m", PHOTOS, "--size", "24x20")
    cat = Image.open(PHOTOS / "cat.jpg")
    ImageEnhance.Brightness(cat).enhance(0.4).resize((70, 50)).save("dark.jpg", quality=40)
    ImageOps.invert(cat).save("negative.png")
    for hiding in ([], ["--hide", "0,0,8,8"]):
        results = report("recall", "m", "dark.jpg", "negative.png", *hiding)["results"]
        assert [(r["match"], r["negative"]) for r in results] == [("cat", False), ("cat", True)]
    assert "picture size" in run("store", "m", "dark.jpg", "--size", "20x24", status=2).output


def test_a_stranger_or_a_mix_up_is_never_called_a_match():
    run("store", "m", PHOTOS / "cat.jpg")
    assert report("recall", "m", PHOTOS / "coins.png")["results"][0]["verdict"] == "doubtful"
    np.save("close.npy", [first := random_patterns(1, 64)[0], add_noise(first, 0.1)])
    run("store", "n", "close.npy")
    results = report("recall", "n", *["close.npy"] * 60, "--noise", 0.25)["results"]
    verdicts = {(r["verdict"], r["nearest"] == r["probe"], bool(r["match"])) for r in results}
    assert verdicts >= {("match", True, True), ("wrong", False, False)}
    assert all(r["match"] in (None, r["probe"]) for r in results)


@pytest.mark.parametrize("options", [[], ["--catalogue", 0], ["--recall-only"]])
def test_recall_command_gives_the_verdicts_and_distances_of_the_api(options):
    capitals, probes = glyphs(string.ascii_uppercase), glyphs(string.ascii_letters)
    np.save("capitals.npy", capitals)
    np.save("probes.npy", probes)
    run("store", "m", "capitals.npy")
    memory = Neurocomputer.load("m")
    core = RecallOnly(memory) if "--recall-only" in options else memory
    method = {} if "--recall-only" in options else {"method": "flow"}
    for max_distance in (None, 10):
        limit = [] if max_distance is None else ["--max-distance", max_distance]
        results = report("recall", "m", "probes.npy", "--method", "flow", *options, *limit)
        expected = core.recall(probes, max_distance=max_distance, **method)
        for result, verdict, match, distance in zip(
            results["results"],
            expected.verdict,
            expected.match,
            expected.distance_bits,
            strict=True,
        ):
            assert result["index"] == (None if match < 0 else match)
            assert result["distance_bits"] == distance
            assert (result["verdict"] == "doubtful") == (verdict == "doubtful")
        assert {"match", "doubtful"} <= set(expected.verdict)


@pytest.mark.parametrize("rule", ["projection", "hebb"])
def test_recall_command_with_hide_counts_only_visible_bits(rule):
    np.save("stored.npy", patterns := random_patterns(3, 256))
    np.save("painted.npy", np.where(np.arange(256) < 128, 1, patterns))
    run("store", "m", "stored.npy", "--rule", rule)
    results = report("recall", "m", "painted.npy", "--hide", "top")["results"]
    summary = [(r["verdict"], r["index"], r["distance"], r["distance_bits"]) for r in results]
    assert summary == [("match", index, 0, 0) for index in range(3)]


def test_hidden_bits_never_reach_the_memory():
    np.save("a.npy", pattern := random_patterns(1, 64))
    np.save("b.npy", pattern * np.repeat([1, -1], 32))
    run("store", "m", "a.npy", "--rule", "hebb")
    a, b = (report("recall", "m", f, "--hide", "bottom")["results"][0] for f in ("a.npy", "b.npy"))
    assert a["flips"] == b["flips"] > 0 and a["state"] == b["state"] == pattern[0].tolist()


def test_results_as_pictures_stay_in_their_folder(tmp_path):
    (tmp_path / "t.csv").write_text("../a,1,0,0,1\n../a,1,1,0,0\n")
    run("store", "m", "t.csv")
    result = run("recall", "m", "t.csv", "--output", "out", "--show")
    assert "│▀▄│" in result.output
    written = read_patterns("out")
    assert written.names == ["___a.2.recalled", "___a.recalled"]
    assert written.patterns.tolist() == [[1, 1, -1, -1], [1, -1, -1, 1]]
    picture = written.files[0]
    assert "is an input" in run("recall", "m", picture, "--plot", picture, status=2).output


def test_recall_command_with_hide_ignores_painted_pixels():
    run("store", "m", DATA / "painted" / "stored")
    expected = [f"p{index}" for index in range(6)]
    assert matches("m", DATA / "painted" / "probes", "--hide", "top") == expected


def test_recall_command_hex_output_loads_in_icarus_and_reads_back(tmp_path):
    patterns, names = random_patterns(3, 35), ["a */ b", "ff\n@0 ff", "/* c \\"]
    np.savez("p.npz", patterns=patterns, names=names)
    run("store", "m", "p.npz")
    run("recall", "m", "p.npz", "--output", "out.hex")
    assert np.array_equal(read_patterns("out.hex").patterns, patterns)
    (tmp_path / "top.v").write_text("""
        module top;
          reg [0:34] patterns [0:2];
          integer m, i;
          initial begin
            $readmemh("out.hex", patterns);
            for (m = 0; m < 3; m = m + 1) for (i = 0; i < 35; i = i + 1) $display(patterns[m][i]);
          end
        endmodule
    """)
    icarus = find_tool("iverilog")
    icarus.run("top.v", cwd=tmp_path)
    lines = icarus.companion("vvp").run("a.out", cwd=tmp_path).splitlines()
    assert lines == [str(int(bit > 0)) for bit in patterns.ravel()]


def test_recall_command_output_onto_a_memory_file_is_refused():
    for name in ("m", "other.mem"):
        run("store", name, DIGITS, "--threshold", 8)
    assert "a memory file" in run("recall", "m", DIGITS, "--output", "other.mem", status=2).stderr
    assert len(Neurocomputer.load("other.mem")) == 10


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["recall", "m", "p.npy", "--output", "a.hex"], "a.hex"),
        (["recall", "m", "p.npy", "--output", "."], "p.recalled.png"),
        (["recall", "m", "p.npy", "--plot", "a.png"], "a.png"),
        (["recall", "m", "p.npy", "--steps", "a.svg"], "a.svg"),
        (["info", "m", "--list", "--plot", "a.pdf"], "a.pdf"),
    ],
)
def test_command_on_a_full_disk_names_the_file(tmp_path, arguments, name):
    np.save("p.npy", random_patterns(1, 16))
    run("store", "m", "p.npy")
    (tmp_path / name).symlink_to("/dev/full")
    assert f"No space left on device: '{name}'" in run(*arguments, status=2).stderr


def test_plots_are_written():
    run("store", "m", DIGITS, "--threshold", 8)
    run("recall", "m", DIGITS, "--hide", "top", "--plot", "a.png", "--steps", "b.png")
    run("info", "m", "--list", "--plot", "c.png")
    assert all(len(Image.open(f"{name}.png").getcolors(1 << 20)) > 100 for name in "abc")


def test_figures_and_notebook_views_show_the_recall():
    memory, patterns = Neurocomputer(256), glyphs("ABC")
    stored = memory.store(patterns, ["$\\bad$", "<b>", None])
    result = memory.recall(probes := add_noise(patterns, 0.2))
    figure = plot_recall(result)
    drawn = [axes.images[0].get_array().ravel() for axes in figure.axes]
    assert np.array_equal(drawn, [*patterns, *probes, *patterns])
    assert figure._repr_png_().startswith(b"\x89PNG")
    energy = plot_steps(memory, probes[0]).axes[-1].lines[1].get_ydata()
    assert len(energy) == result.iterations[0] + 1 and (np.diff(energy) < 0).all()
    assert np.array_equal(plot_weights(memory).axes[0].images[0].get_array(), memory.weights())
    for view, images in ((memory, 3), (result, 9), (memory.recall(probes[1]), 3)):
        assert view._repr_html_().count("<img") == images and "&lt;b&gt;" in view._repr_html_()
    assert "3 stored" in stored._repr_html_()


def test_duplicates_are_reported_and_a_second_run_adds_nothing(tmp_path):
    (tmp_path / "t.csv").write_text("a,1,0,0,1\nb,1,1,0,0\nc,1,0,0,1\n")
    assert "c is the same pattern as a" in run("store", "m", "t.csv").output
    before = (tmp_path / "m").read_bytes()
    assert report("store", "m", "t.csv")["already_stored"] == ["a", "b", "c"]
    assert (tmp_path / "m").read_bytes() == before
    assert report("forget", "m", "a")["copies"] == ["c"]


@pytest.mark.parametrize(
    "words",
    [
        ["store", "m", "good.npy", "narrow.npy"],
        ["store", "m", "good.npy", "missing.png"],
        ["store", "m", "good.npy", "--rule", "hebb"],
        ["store", "m", "good.npy", "--backend", "float"],
        ["store", "m", "good.npy", "--backend", "goldne"],
        ["store", "m", DIGITS, "--threshold", "3"],
        ["store", "good.npy", "narrow.npy"],
        ["forget", "m", "one", "eleven"],
        ["forget", "m", "--index", "99"],
        ["recall", "m", "good.npy", "--hide", "0,0,9,9"],
        ["recall", "m", "good.npy", "--noise", "nan"],
        ["recall", "m", "good.npy", "--size", "0"],
        ["info", "good.npy"],
    ],
)
def test_a_mistake_changes_no_file(tmp_path, words):
    run("store", "m", DIGITS, "--threshold", 8)
    np.save("good.npy", random_patterns(2, 64))
    np.save("narrow.npy", random_patterns(2, 63))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "Error: " in run(*words, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_memory_keeps_what_went_in_and_info_advises():
    np.save("p.npy", random_patterns(60, 64))
    result = run("store", "m", "p.npy", "--json", status=2)
    assert "52 of the 60 went in" in result.stderr and "the last 8, from 'p:52'" in result.stderr
    assert len(json.loads(result.stdout)["left_out"]) == 8
    info = report("info", "m")
    assert info["patterns"] == info["fixed_points"] == 52
    assert "overloaded" in info["advice"][0]


def test_info_counts_the_load_against_the_bits_that_vary():
    patterns = random_patterns(20, 128)
    patterns[:, 24:] = 1
    np.save("p.npy", patterns)
    run("store", "m", "p.npy")
    info = report("info", "m")
    assert (info["varying_bits"], info["load"], info["true_load"]) == (24, 20 / 128, 20 / 25)
    distances = (patterns[:, None] != patterns).sum(2) + 999 * np.eye(20)
    pair = info["closest_pairs"][0]
    assert pair["distance"] == distances.min() == distances[pair["first"], pair["second"]]
    assert "overloaded" in run("store", "h", "p.npy", "--rule", "hebb").stderr
    assert "projection rule" in report("info", "h")["advice"][0]


def test_an_empty_memory_says_so():
    Neurocomputer(64).save("m")
    assert "0 patterns" in run("info", "m").output
    assert "the memory is empty" in run("recall", "m", PHOTOS, "--plot", "a.svg").output


def test_ctrl_c_keeps_what_went_in_and_the_same_command_ends_the_job(tmp_path, monkeypatch):
    np.save("p.npy", random_patterns(100, 256))
    run("store", "whole", "p.npy")
    store = IntegerModel.store
    with monkeypatch.context() as patch:
        patch.setattr(
            IntegerModel,
            "store",
            lambda *words: signal.raise_signal(signal.SIGINT) or store(*words),
        )
        assert "Interrupted" in run("store", "m", "p.npy", status=1).stderr
    assert 0 < len(Neurocomputer.load("m")) < 100
    run("store", "m", "p.npy")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.fixture
def port():
    words = "-m neurocomputer emulate --neurons 16 --lanes 8 --multipliers 4 --socket 0"
    with subprocess.Popen([sys.executable, *words.split()], stdout=subprocess.PIPE) as board:
        yield board.stdout.readline().decode().strip()
        board.terminate()


def test_a_board_gives_the_same_bits_and_is_not_wiped_unasked(port):
    board = ["--backend", port]
    for name, words in {"g": ["--size", 4], "b": board}.items():
        run("store", name, PHOTOS / "cat.jpg", PHOTOS / "coffee.jpg", PHOTOS / "coins.png", *words)
    run("forget", "g", "coffee")
    run("forget", "b", "coffee", *board)
    assert np.array_equal(Neurocomputer.load("g").weights(), Neurocomputer.load("b").weights())
    assert matches("g", PHOTOS / "cat.jpg", *board) == ["cat"]
    assert "--overwrite" in run("store", "new", PHOTOS / "rocket.jpg", *board, status=2).stderr
    assert "--overwrite" in run("sweep", *board, status=2).stderr
    run("forget", "g", "cat")
    assert "--overwrite" in run("recall", "g", PHOTOS / "coins.png", *board, status=2).stderr
    assert matches("g", PHOTOS / "coins.png", *board, "--overwrite") == ["coins"]
    small = ["--load", 0.2, "--noise", 0.1, "--trials", 2, "--probes", 4, "--overwrite"]
    small += ["--rule", "hebb"]
    assert report("sweep", *small, *board)["points"][0]["cycles_from"] == "counter"
    run("store", "new", PHOTOS / "rocket.jpg", *board)
    assert Neurocomputer.load("new").config.rule == "projection"


def test_help_option_imports_no_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "neurocomputer", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "click" in process.stderr and "numpy" not in process.stderr
