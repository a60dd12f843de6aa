"""`export` as a user runs it. tests/test_export_tools.py puts the files through other tools."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer import Config, Neurocomputer
from neurocomputer.boards.definition import load_board
from neurocomputer.cli import main
from neurocomputer.cli.preload import preload, preload_on
from neurocomputer.export.names import identifier
from neurocomputer.patterns import random_patterns

ROOT = Path(__file__).parents[1]
SMALL = ("--neurons", "8", "--lanes", "2")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*options, status=0):
    result = CliRunner().invoke(main, ["export", "--output", "ip", *options])
    assert result.exit_code == status, result.output
    return result


def saved(config, count=3, **options):
    memory = Neurocomputer(config, **options)
    memory.store(random_patterns(count, config.neurons))
    memory.save("album.mem")
    return Path("album.mem")


def contents(folder):
    return {path.name: path.read_text("utf-8") for path in Path(folder).iterdir()}


def test_options_and_a_file_give_the_same_bytes_with_no_local_path(tmp_path):
    report = export(*SMALL, "--name", "mem", "--prefix", "nc", "--bus", "wishbone", "--json")
    Path("core.toml").write_text(
        'neurons = 8\nlanes = 2\nname = "x"\nprefix = "nc"\nbus = "wishbone"'
    )
    again = ["export", "--config", "core.toml", "--name", "mem", "--output", tmp_path / "a b/c"]
    subprocess.run([sys.executable, "-m", "neurocomputer", *again], check=True)
    files = contents("ip")
    assert files == contents("a b/c")
    assert sorted(json.loads(report.stdout)["files"]) == sorted(f"ip/{name}" for name in files)
    assert not re.search(rf"{ROOT}|{tmp_path}|site-packages|\.py\b", "".join(files.values()))

    top, *inner = re.findall(r"(?m)^module (\S+?)[( ]", files["mem.v"])
    assert top == "mem"
    assert all(re.fullmatch(r"nc__\w+", name) for name in inner)
    assert len(files["mem.md"].splitlines()) <= 75
    register_map = json.loads(files["mem.json"])
    assert register_map["window"]["registers"]["REPLY"]["offset"] == 16
    assert register_map["command_set"]["registers"]["CAPACITY"]["reset"] == 7


def test_it_replaces_only_its_own_files():
    options = ("--recall-only", *SMALL, "--name", "top")
    export(*options)
    export(*options, "--bus", "axi-lite")
    Path("ip/top.c").write_text("int main;")
    before = contents("ip")
    assert "s_axi_awaddr" in before["top.v"]
    assert "top.c is not from an earlier export" in export(*options, status=2).output
    assert contents("ip") == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--name", "a; $system(1)"], "must be a letter"),
        (["--name", "../up"], "must be a letter"),
        (["--name", "a\n"], "must be a letter"),
        (["--name", "logic"], "keyword of Verilog"),
        (["--prefix", "volatile"], "keyword of C"),
        (["--name", "aclk"], "one of its ports"),
        (["--name", "n" * 49], "the most is 48"),
        (["--bus", "apb"], "axi-stream, axi-lite, wishbone"),
        (["--board", "arty"], "arty-a7-35, arty-a7-100"),
        (["--board", "arty-a7-35", "--bus", "wishbone"], "choose one"),
        (["--board", "arty-a7-35", "--baud", "9600"], "one of the protocol's rates"),
        (["--baud", "115200"], "baud needs a board"),
        (["--cores", "2"], "needs --recall-only"),
        (["--recall-only", "--spram"], "not in SPRAM"),
        (["--memory", "album.mem", "--spram"], "cannot be initialised"),
        (["--memory", "album.mem", "--neurons", "9"], "has neurons=8, not 9"),
        (["--memory", "album.mem", "--catalogue", "2"], "do not fit a catalogue of 2"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(options, message):
    saved(Config(8))
    assert message in export(*SMALL, *options, status=2).output
    assert not Path("ip").exists()


def test_export_write_failure_names_file_and_keeps_earlier_export():
    export(*SMALL)
    earlier_files = contents("ip")
    Path("ip/.neurocomputer.h.tmp").symlink_to("/dev/full")
    result = export(*SMALL, "--bus", "wishbone", status=2)
    assert "No space left on device: 'ip/neurocomputer.h'" in result.output
    assert contents("ip") == earlier_files


@given(st.text("aZ_9$é \n", max_size=6))
def test_an_accepted_name_is_an_identifier_that_no_inner_module_has(name):
    try:
        identifier("name", name)
    except ValueError:
        return
    assert name.isascii() and name.isidentifier() and "__" not in f"_{name}_"


def test_a_memory_brings_its_core_but_not_its_spram():
    path = saved(Config(12, lanes=6, rule="hebb", weight_ram="single-port"), count=1)
    config, memory = preload(path, {"lanes": 4})
    assert config == Config(12, lanes=4, rule="hebb")
    assert len(memory.entries) == 1
    with pytest.raises(ValueError, match="float weights"):
        preload(saved(Config(12), backend="float"), {})


def test_a_board_takes_a_memory_only_in_block_ram():
    config, memory = preload_on(load_board("icebreaker"), saved(Config(32), count=9), {})
    assert (config.weight_ram, len(memory.entries)) == ("dual-port", 9)
    arguments = ["build", "--board", "icebreaker", "--memory", str(saved(Config(256)))]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2
    assert "SPRAM cannot be initialised" in result.output


def test_a_recall_only_export_has_its_weights_and_only_its_calls():
    export("--recall-only", "--memory", str(saved(Config(16))), "--name", "m", "--bus", "wishbone")
    assert list(json.loads(contents("ip")["m.json"])["command_set"]["commands"]) == [
        "IDENTIFY",
        "RECALL",
    ]
    assert re.findall(r"(?m)^int m_(\w+)", contents("ip")["m.h"]) == ["init", "recall", "command"]
    subprocess.run(["cc", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-c", "ip/m.c"], check=True)


def test_the_arty_files_have_its_pins_and_say_that_they_are_not_timed():
    assert "Not timed" in export("--recall-only", *SMALL, "--board", "arty-a7-100").output
    files = contents("ip")
    for suffix in ("v", "xdc", "tcl", "md"):
        assert "not timed" in files[f"neurocomputer.{suffix}"].lower()
    pins = re.findall(r"PACKAGE_PIN (\w+) .*get_ports (\w+)", files["neurocomputer.xdc"])
    assert pins == [("E3", "clk100"), ("D9", "btn0"), ("A9", "uart_rx"), ("D10", "uart_tx")]
    assert "-part xc7a100tcsg324-1\n" in files["neurocomputer.tcl"]


@pytest.mark.parametrize(
    ("options", "expected"), [([], "3,000,000 baud"), (["--baud", "12000000"], "12,000,000 baud")]
)
def test_export_arty_baud_option_sets_rate(options, expected):
    export("--recall-only", *SMALL, "--board", "arty-a7-35", *options)
    assert f"| {expected}" in contents("ip")["neurocomputer.md"]


def test_the_embedding_example_labels_its_samples():
    example = [sys.executable, ROOT / "examples/embed_core.py"]
    output = subprocess.run(example, check=True, capture_output=True, text=True).stdout
    assert re.findall(r"pattern (\d) .* label (\S+)", output) == [(n, n) for n in "2031"]
