"""What a build writes and reports, with mocks of Yosys, nextpnr and the packer."""

import errno
import io
import json
import tempfile

import pytest
from click.testing import CliRunner
from test_build import Echo
from test_gowin_timing import DFF, MULTIPLIER, TIMED_LUT, make_sdf

from neurocomputer.boards import build as build_module
from neurocomputer.boards.definition import load_board
from neurocomputer.boards.family import DESIGN, NETLIST
from neurocomputer.boards.flow import ROUTING_LOG, VERILOG, Flow
from neurocomputer.cli import main
from neurocomputer.sim import tools

#: 7.9 ns for the multiplier and its registers, and 2 ns for each LUT.
UNTIMED_MHZ = 1000 / (7.9 + 2 * 16)
SDF = make_sdf(DFF, MULTIPLIER, *[TIMED_LUT] * 16, DFF)


class MockYosys:
    version = "0"

    def run(self, *arguments, cwd, log):
        (cwd / NETLIST).write_text(json.dumps({"modules": {DESIGN: {"cells": {}}}}))


def run_mock_tool(flow, name, arguments, log_name, watch=None):
    """Report 100 MHz for the paths that nextpnr times, and write each file that was asked for."""
    step = {"to": {"cell": "timed"}}
    report = {
        "utilization": {cell: {"used": 1} for cell in flow.board.family.cells},
        "fmax": {"clk": {"achieved": 100}},
        "critical_paths": [{"from": "clk", "to": "clk", "path": [step]}],
    }
    contents = {"--report": json.dumps(report), "--sdf": SDF, "--output": "bits"}
    for option, _, file_name in (argument.partition("=") for argument in arguments):
        if option in contents:
            (flow.folder / file_name).write_text(contents[option])


@pytest.fixture
def run_build(tmp_path, monkeypatch):
    build = build_module.build
    monkeypatch.setattr(
        build_module, "build", lambda *args, **keys: build(*args, core=Echo, **keys)
    )
    monkeypatch.setattr(tools, "find_tool", lambda name: MockYosys())
    monkeypatch.setattr(Flow, "_run", run_mock_tool)
    command = ["build", "--board=tang-nano-9k", f"--output={tmp_path}"]
    return lambda *options: CliRunner().invoke(main, [*command, *options])


def test_build_default_clock_above_untimed_path_is_lowered_and_reported(run_build, tmp_path):
    result = run_build("--baud=1000000")
    assert f"bounded at {UNTIMED_MHZ:.2f} MHz" in result.stdout, result.output
    report = json.loads((tmp_path / "report.json").read_text())
    ends = {"from": "core.cell$0", "to": "core.cell$18"}
    assert report["untimed_path"] == {"fmax_mhz": round(UNTIMED_MHZ, 4)} | ends
    assert (report["fmax_mhz"], report["critical_path"]) == (round(UNTIMED_MHZ, 4), ends)
    assert 0.85 * UNTIMED_MHZ < report["clock_mhz"] < UNTIMED_MHZ
    assert report["baud"] == 1_000_000
    assert "core.cell$1.DOUT20" in (tmp_path / ROUTING_LOG).read_text()


def test_build_explicit_clock_above_untimed_path_writes_no_bitstream(run_build, tmp_path):
    result = run_build("--clock=27")
    assert (result.exit_code, f"reaches {UNTIMED_MHZ:.2f} MHz" in result.stderr) == (1, True)
    assert not {"neurocomputer.fs", "report.json"} & {path.name for path in tmp_path.iterdir()}


def test_build_clock_too_slow_for_explicit_baud_names_the_option(run_build, monkeypatch):
    monkeypatch.setattr(f"{__name__}.SDF", make_sdf(DFF, MULTIPLIER, *[TIMED_LUT] * 30, DFF))
    result = run_build("--baud=3000000")
    assert (result.exit_code, "try a lower --baud" in result.stderr) == (1, True), result.stderr


@pytest.mark.parametrize("file_name", [VERILOG, "neurocomputer.cst", ROUTING_LOG])
def test_build_write_failure_names_the_file(run_build, tmp_path, file_name):
    (tmp_path / file_name).symlink_to("/dev/full")
    result = run_build()
    assert result.exit_code == 2
    assert f"No space left on device: '{tmp_path / file_name}'" in result.stderr


def test_pack_disk_full_after_tool_succeeds_removes_bitstream(run_build, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: io.FileIO("/dev/full", "w"))
    with pytest.raises(OSError, match=r"neurocomputer\.fs") as failure:
        Flow(load_board("tang-nano-9k"), tmp_path, MockYosys()).pack()
    assert failure.value.errno == errno.ENOSPC
    assert not (tmp_path / "neurocomputer.fs").exists()
