"""`neurocomputer verify`, on a sound core and on a broken one."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from neurocomputer import Config
from neurocomputer.cli import main, verify_modes
from neurocomputer.sim import design, verification
from neurocomputer.sim.scenarios import SCENARIOS

SIMULATORS = [pytest.param("cocotb", marks=pytest.mark.cocotb), "native"]


def verify(*arguments):
    return CliRunner().invoke(main, ["verify", "--neurons", "2", *map(str, arguments)])


@pytest.fixture
def broken(monkeypatch):
    """A core in which one bit of what the weight memory is given is stuck at 0."""
    sound = design.core_verilog(Config(2))
    verilog, changes = re.subn(r"(rewritten0 <= .*);", r"\1 & ~1;", sound)
    assert changes == 1
    monkeypatch.setattr(design, "core_verilog", lambda _: verilog)


def test_a_sound_core_passes_every_scenario():
    result = verify("--simulator", "native", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"]) == (0, True)
    assert [entry["scenario"] for entry in report["scenarios"]] == list(SCENARIOS)
    assert all(entry["cycles"] > entry["packets"] > 0 for entry in report["scenarios"])


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_a_broken_core_exits_with_1_and_leaves_a_waveform(broken, simulator, tmp_path):
    waveform = tmp_path / "a failure.vcd"
    scenarios = ("--scenario", "registers", "--scenario", "storage")
    result = verify("--simulator", simulator, *scenarios, "--seed", 7, "--waveform", waveform)
    assert result.exit_code == 1
    assert "1 of 2 scenarios failed" in result.stderr
    assert re.search(r"scenario storage, seed 7: packet \d+ .*weight \[\d, \d\] is", result.stderr)
    assert f"the waveform is in {waveform}" in result.stderr
    assert "reply__payload" in waveform.read_text()


def test_a_soak_shrinks_its_failure_and_leaves_a_waveform(broken):
    result = verify("--soak", "--seed", 7, "--json")
    (failed,) = json.loads(result.stdout)["rounds"]
    assert result.exit_code == 1
    # One step is enough to write an odd weight.
    told = (
        r"sequences \(reset 0 cycles into store, \w+\), seed 7: packet \d+ .*weight \[\d, \d\] is"
    )
    assert re.search(told, result.stderr)
    assert f"the waveform is in {failed['waveform']}" in result.stderr
    assert "reply__payload" in Path(failed["waveform"]).read_text()


def test_a_soak_runs_one_round_at_least(monkeypatch):
    monkeypatch.setattr(verify_modes, "_SEQUENCES_PER_ROUND", 3)
    result = verify("--soak", "--minutes", 0)
    assert (result.exit_code, result.stdout.count("seed")) == (0, 1)


@pytest.mark.cocotb
def test_cocotb_is_the_default():
    result = verify("--scenario", "flow", "--json")
    assert (result.exit_code, json.loads(result.stdout)["simulator"]) == (0, "cocotb")


def test_without_cocotb_the_native_harness_stands_in_and_says_so(monkeypatch):
    monkeypatch.setattr(verification, "has_cocotb", lambda: False)
    result = verify("--scenario", "flow")
    assert result.exit_code == 0
    assert re.search("cocotb is not installed.*native harness", result.stderr)
    assert "equals the golden model" in result.stdout
    result = verify("--simulator", "cocotb")
    assert result.exit_code == 1
    assert "--simulator native" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--scenario", "flwo"], "one of storage, correlated, flow"),
        (["--lanes", 3], "lanes must be from 1 to 2"),
        (["--waveform", "no such folder/flow.vcd"], "writable folder"),
        (["--waveform", "flow.fst"], ".vcd"),
        (["--soak", "--coverage"], "only one of"),
        (["--mutate", 5, "--scenario", "flow"], "only one of"),
        (["--minutes", 1], "goes with --soak"),
        (["--soak", "--minutes", "nan"], "--minutes"),
        (["--prove"], "configurations of its own"),
    ],
)
def test_bad_usage_exits_with_2(arguments, cause):
    result = verify(*arguments)
    assert result.exit_code == 2
    assert cause in result.stderr
