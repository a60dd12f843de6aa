"""The commands that read a finished build: `program`, on a mock openFPGALoader, and `boards`."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer.boards.bootloader import has_bootloader
from neurocomputer.boards.definition import load_board
from neurocomputer.boards.report import read_report
from neurocomputer.cli import main
from neurocomputer.golden.config import Config


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def write_build(directory, board_name):
    """Write what `program` reads of a build into `directory`, and return it."""
    board = load_board(board_name)
    directory.mkdir()
    (directory / board.family.bitstream).write_bytes(b"bits")
    report = {
        "board": board.name,
        "bitstream": board.family.bitstream,
        "bitstream_sha256": hashlib.sha256(b"bits").hexdigest(),
        "clock_mhz": 24,
        "fmax_mhz": 25,
        "baud": 4_000_000,
        "resources": dict.fromkeys(board.resources._fields, 4),
        "available": board.resources._asdict(),
        "config": Config(2).as_dict(),
        "definition": board.as_dict(),
    }
    (directory / "report.json").write_text(json.dumps(report))
    return directory


@pytest.fixture
def built(tmp_path):
    return write_build(tmp_path / "a build", "icebreaker")


@pytest.fixture
def loader(tmp_path, monkeypatch):
    """Make a mock the only program on PATH. It prints its arguments, and then `output`.

    With `--dump-flash`, it copies `flash` to the file that its last argument names.
    """
    monkeypatch.setenv("PATH", os.fspath(tmp_path))

    def install(version="1.0.0", output="DONE", status=0, flash=None):
        if flash is not None:
            (tmp_path / "flash").write_bytes(flash.ljust(4096, b"\xff"))
        path = tmp_path / "openFPGALoader"
        path.write_text(
            f"#!/bin/sh\n"
            f'if [ "$1" = -V ]; then echo openFPGALoader v{version}; exit; fi\n'
            f"for last; do :; done\n"
            f'case "$*" in *--dump-flash*) /bin/cp "{tmp_path}/flash" "$last";; esac\n'
            f'printf "<%s>" "$@"; echo; echo "{output}"; exit {status}\n'
        )
        path.chmod(0o755)

    return install


def test_program_loads_sram_unless_asked_for_flash(built, loader):
    loader()
    bitstream = built / "neurocomputer.bin"
    assert f"<--board=ice40_generic><--write-sram><{bitstream}>" in run("program", built).stderr
    result = run("program", bitstream, "--flash", "--programmer", "x", "--json", "--", "--verify")
    assert f"<--board=x><--write-flash><--verify><{bitstream}>" in result.stderr
    assert json.loads(result.stdout)["target"] == "flash"


@pytest.mark.parametrize(
    ("mock", "advice"),
    [
        (None, "apt install openfpgaloader"),
        ({"version": "0.6.1"}, "older than 0.10"),
        ({"status": 1}, "plugged in"),
        ({"version": "0.13.1", "output": "Wait for CDONE FAIL"}, "need --flash"),
        ({"output": "Wait for CDONE\nFail"}, "need --flash"),
        ({"output": "Wait for CDONEFail"}, "need --flash"),
    ],
)
def test_program_fails_with_advice(built, loader, mock, advice):
    if mock:
        loader(**mock)
    result = run("program", built)
    assert (result.exit_code, advice in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize(
    "output",
    [
        "Reset and Wait for CDONE:Fail",
        "Error: block protection is set\nReset and Wait for CDONE:Done",
        "flash overflow\nReset and Wait for CDONE:Done",
        "Verification failed at 256\nReset and Wait for CDONE:Done",
    ],
)
def test_program_flash_failure_with_status_zero_fails(built, loader, output):
    loader(output=output)
    result = run("program", built, "--flash")
    assert (result.exit_code, result.stdout) == (1, "")


@pytest.mark.parametrize(
    "options",
    ["--programmer ecpix5_r03", "-- -b ecpix5_r03", "-- -becpix5_r03", "-- --board=ecpix5_r03"],
)
def test_program_ecpix5_r03_needs_loader_0_12(tmp_path, loader, options):
    build = write_build(tmp_path / "build", "ecpix5-85f")
    loader(version="0.11.0")
    assert run("program", build).exit_code == 0
    result = run("program", build, *options.split())
    assert (result.exit_code, "older than 0.12" in result.stderr) == (1, True)
    loader(version="0.12.0")
    assert run("program", build, *options.split()).exit_code == 0


@pytest.fixture(scope="module")
def flash_images(tmp_path_factory):
    """The start of a flash, by its contents. ecppack makes the bitstreams from an empty design."""
    directory = tmp_path_factory.mktemp("images")
    (directory / "empty.config").write_text(".device LFE5U-25F\n")
    images = {"blank": b"", "unreadable": None}
    for name, options in {
        "bitstream": "--compress",
        "bootloader": "--bootaddr 0x200000",
        "quad bootloader": "--bootaddr 0x200000 --compress --spimode qspi --freq 38.8",
    }.items():
        packer = Path(sys.executable).with_name("yowasp-ecppack")
        command = [packer, *options.split(), "empty.config", "empty.bit"]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        images[name] = (directory / "empty.bit").read_bytes()[:4096]
    return images


@pytest.mark.parametrize(
    ("board_name", "image", "options", "expected_arguments"),
    [
        ("ulx3s-25f", "bootloader", "", "<--offset=0x200000>"),
        ("ulx3s-85f", "quad bootloader", "-- --quiet", "<--offset=0x200000><--quiet>"),
        ("ulx3s-25f", "bitstream", "", ""),
        ("ulx3s-25f", "blank", "", ""),
        ("ulx3s-25f", "bootloader", "-- -o 0", "<-o><0>"),
        ("ulx3s-25f", "unreadable", "--programmer ulx3s_dfu", ""),
        ("ecpix5-85f", "bitstream", "", ""),
    ],
)
def test_program_ecp5_flash_writes_at_boot_offset(
    tmp_path, loader, flash_images, board_name, image, options, expected_arguments
):
    loader(flash=flash_images[image])
    build = write_build(tmp_path / "build", board_name)
    result = run("program", build, "--flash", *options.split())
    assert result.exit_code == 0, result.stderr
    assert f"<--write-flash>{expected_arguments}<{build}/neurocomputer.bit>" in result.stderr


@pytest.mark.parametrize(
    ("board_name", "image", "cause"),
    [
        ("ulx3s-25f", "unreadable", "could not read the flash"),
        ("ecpix5-85f", "bootloader", "starts with a bootloader"),
    ],
)
def test_program_unknown_boot_offset_writes_nothing(
    tmp_path, loader, flash_images, board_name, image, cause
):
    loader(flash=flash_images[image])
    result = run("program", write_build(tmp_path / "build", board_name), "--flash")
    assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
    assert "--write-flash" not in result.stderr


@given(comment=st.binary(max_size=300), tail=st.binary(max_size=300))
def test_has_bootloader_any_comment_and_tail_reads_only_the_flag(flash_images, comment, tail):
    for name in ("bitstream", "bootloader", "quad bootloader"):
        assert has_bootloader(comment + flash_images[name] + tail) == (name != "bitstream")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("neurocomputer.bin", "other bits", "has changed"),
        ("report.json", "[]", "not the report"),
        ("report.json", "{", "not JSON"),
    ],
)
def test_program_refuses_a_damaged_build(built, loader, name, content, cause):
    loader()
    (built / name).write_text(content)
    result = run("program", built)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert "<" not in result.stderr


def test_a_copy_of_a_report_is_read_under_any_name(built, tmp_path):
    copy = (built / "report.json").copy(tmp_path / "FAST.JSON")
    assert read_report(copy) == read_report(built)


def test_the_table_divides_measured_cycles_by_the_clock(built):
    (row,) = json.loads(run("boards", built, "--json").stdout)["builds"]
    assert row["recall_us"] == pytest.approx(row["recall_cycles"] / 24)
    assert 0 < row["recall_us"] < row["recall_over_link_us"]
    assert "| Logic cells | 4 / 5,280 |" in run("boards", built).stdout
