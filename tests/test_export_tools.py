"""An export in other people's tools: Verilator, Icarus, cocotb's bus models, FuseSoC and Yosys."""

import functools
import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from neurocomputer import Config, Neurocomputer
from neurocomputer.boards.definition import FAMILIES
from neurocomputer.export import Design, vectors, write
from neurocomputer.golden.commands import Opcode, Status, header
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.frames import Answer, Decoder, Request, encode_request
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.sim import verilator
from neurocomputer.sim.emulator import line_levels
from neurocomputer.sim.script import Script
from neurocomputer.sim.tools import Tool, find_tool

pytestmark = pytest.mark.slow

SYNTHESIS = {family.name: family.synthesis for family in FAMILIES.values()}
SYNTHESIS["xc7"] = "synth_xilinx -family xc7 -flatten"
LEAN = {"rules": ["projection"], "deep": False}


def preloaded(config, name, **options):
    memory = Neurocomputer(config)
    memory.store(Script(config, 5).random(2))
    return Design(config, name, memory=memory.image().snapshot(config), **options)


DESIGNS = {
    design.name: design
    for design in (
        # Every range that can have one value has one.
        Design(Config(2, catalogue=1), "smallest"),
        Design(Config(12, lanes=5), "streams", "inner"),
        Design(Config(10, lanes=4, multipliers=2, catalogue=0), "axi", bus="axi-lite"),
        preloaded(Config(14, lanes=6, multipliers=3, rule="hebb"), "wish", bus="wishbone"),
        Design(RecallOnlyConfig(neurons=12, lanes=4, cores=2), "recalls", bus="axi-lite"),
        # These have RAMs that start as X.
        Design(Config(46, lanes=4, catalogue=2000, **LEAN), "wide"),
        Design(Config(9, lanes=2, weight_ram="single-port", **LEAN), "spram"),
    )
}
TO_MAP = {
    "block": preloaded(Config(48, lanes=1, catalogue=0, **LEAN), "block", bus="axi-lite"),
    "up5k": Design(Config(128, lanes=1, weight_ram="single-port", catalogue=0, **LEAN), "up5k"),
}
ARTY = Design(Config(4, **LEAN), "arty", board="arty-a7-35")
#: The parameters that hold a block RAM's contents.
CONTENTS = r"(INITP?|INITVAL|INIT_RAM)_[0-9A-F]{2}$"
SERIAL_HOST = """`timescale 1ns / 1ps
module host;
  reg clock = 0, rx = 1;
  reg [0:{bits}-1] levels = {bits}'b{levels};
  reg [7:0] octet;
  wire tx;
  integer n;
  arty board(.clk100(clock), .btn0(1'b0), .uart_rx(rx), .uart_tx(tx));
  always #5 clock = ~clock;
  initial begin
    #22000 for (n = 0; n < {bits}; n = n + 1) #{bit} rx = levels[n];
    #(500 * {bit}) $finish;
  end
  always @(negedge tx) begin
    #({bit} / 2) repeat (8) #{bit} octet = {{tx, octet[7:1]}};
    #{bit} $display("byte %h", octet);
  end
endmodule
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def export(name):
        folder = tmp_path_factory.mktemp(name)
        write((DESIGNS | TO_MAP | {"arty": ARTY})[name], folder)
        return folder

    return export


def icarus(folder, *arguments):
    iverilog = find_tool("iverilog")
    assert iverilog.run("-o", "tb", *arguments, cwd=folder) == ""
    return iverilog.companion("vvp").run("tb", cwd=folder)


@pytest.mark.parametrize("name", DESIGNS)
def test_lint_finds_nothing(exported, name):
    arguments = ["--quiet", "--lint-only", f"{name}.vlt", f"{name}.v"]
    assert find_tool("verilator").run(*arguments, cwd=exported(name)) == ""


@pytest.mark.parametrize("name", DESIGNS)
def test_the_testbench_passes_in_icarus(exported, name):
    # SystemVerilog's rules for time 0 are the harder ones; FuseSoC's run uses Verilog's.
    assert "PASS" in icarus(exported(name), "-g2012", f"{name}_tb.v", f"{name}.v")


def test_the_testbench_passes_in_verilator(exported):
    folder = exported("spram")
    text = "".join((folder / name).read_text() for name in ("spram_tb.v", "spram.v"))
    program = verilator.build(text, "spram_tb", None, options=["--timing", "--main"], program=True)
    assert "PASS" in Tool(program, "").run(cwd=folder)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("smallest_tb.hex", "2_00000001", "2_00000000", "got 00000001, expected 00000000"),
        ("smallest_tb.hex", "3_00000000\n", "", "cannot read all"),
        (
            "smallest.v",
            "output m_axis_tlast;",
            "output m_axis_tlast; assign m_axis_tlast = 1;",
            "X on",
        ),
    ],
)
def test_the_testbench_can_fail(exported, tmp_path, file, old, new, message):
    shutil.copytree(exported("smallest"), tmp_path, dirs_exist_ok=True)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    with pytest.raises(NeurocomputerError, match=message):
        icarus(tmp_path, "smallest_tb.v", "smallest.v")


def test_two_exports_share_a_design(exported):
    other = exported("wide") / "wide.v"
    assert "PASS" in icarus(exported("spram"), "-s", "spram_tb", "spram_tb.v", "spram.v", other)


@pytest.mark.parametrize(("target", "tool"), [("sim", "iverilog"), ("lint", "verilator")])
def test_fusesoc_runs(exported, tmp_path, target, tool):
    tool = find_tool(tool)
    variables = tool.environment | {"XDG_CACHE_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    log = Tool(Path(sys.executable), "", variables).run(
        *("-m", "fusesoc.main", "--cores-root", exported("smallest")),
        *("run", "--target", target, "::smallest"),
        cwd=tmp_path,
    )
    assert {"sim": "PASS", "lint": "V e r i l a t i o n"}[target] in log


@pytest.mark.cocotb
@pytest.mark.parametrize("name", ["streams", "axi", "wish"])
def test_third_party_bus_models(exported, tmp_path, monkeypatch, name):
    from cocotb_tools.check_results import get_results
    from cocotb_tools.runner import get_runner

    design = DESIGNS[name]
    commands = vectors.commands(design)
    replies = design.machine().exchange(commands)
    assert {Status.BAD_OPCODE, Status.BAD_LENGTH} <= {reply[0] for reply in replies}
    job = design.bus_name, *([words.tolist() for words in each] for each in (commands, replies))
    (tmp_path / "job.pickle").write_bytes(pickle.dumps(job))
    monkeypatch.setenv("PATH", find_tool("iverilog").environment["PATH"])
    monkeypatch.setenv("COCOTB_REWRITE_ASSERTION_FILES", "bus_bench.py")
    runner = get_runner("icarus")
    runner.build(sources=[exported(name) / f"{name}.v"], hdl_toplevel=name, build_dir=tmp_path)
    results = runner.test("bus_bench", name, seed=0)
    assert get_results(results) == ({"streams": 1, "axi": 3, "wish": 2}[name], 0)


@pytest.mark.parametrize(
    ("name", "family", "ram", "dsp"),
    [
        ("block", "xc7", "RAMB", "DSP48E1"),
        ("block", "ecp5", "DP16KD", "MULT18X18D"),
        ("block", "gowin", ("SDPB", "SDPX9B", "DPB", "DPX9B"), "MULT"),
        ("up5k", "ice40", "SB_SPRAM256KA", "SB_MAC16"),
    ],
    ids=["xc7", "ecp5", "gowin", "ice40"],
)
def test_yosys_maps_to_block_ram_and_dsp(exported, name, family, ram, dsp):
    folder, design = exported(name), TO_MAP[name]
    synthesis = f"{SYNTHESIS[family]} -top {name} -run :map_ffram"
    script = f"read_verilog {name}.v; {synthesis}; json -o cells.json {name}"
    find_tool("yosys").run("-q", "-p", script, cwd=folder)
    cells = json.loads((folder / "cells.json").read_text())["modules"][name]["cells"]
    kinds = [cell["type"] for cell in cells.values()]
    assert sum(kind.startswith(dsp) for kind in kinds) >= design.config.multipliers + 2
    assert family != "ice40" or "SB_RAM40_4K" in kinds

    weights = [cell for path, cell in cells.items() if "bank0.words.words" in path]
    rams = [cell["parameters"] for cell in weights if cell["type"].startswith(ram)]
    assert rams
    assert not any(cell["type"].startswith("$mem") for cell in weights)
    if design.memory:
        ones = np.bitwise_count(design.memory.weights.astype(np.int16).view(np.uint16)).sum()
        initial = [bits for each in rams for key, bits in each.items() if re.match(CONTENTS, key)]
        assert "".join(initial).count("1") == ones


def test_the_arty_design_answers_on_its_pins(exported):
    folder, arty = exported("arty"), ARTY.arty
    command = np.array([header(Opcode.IDENTIFY)], "<u4")
    requests = encode_request(Request.OPEN, 0) + encode_request(Request.RUN, 0, command.tobytes())
    levels = "".join(map(str, line_levels(requests)))
    (folder / "host.v").write_text(
        SERIAL_HOST.format(levels=levels, bits=len(levels), bit=1e9 / arty.baud)
    )
    log = icarus(folder, "host.v", "arty.v")
    frames = Decoder().feed(bytes.fromhex("".join(re.findall(r"byte (\w+)", log))))
    (reply,) = (frame.body for frame in frames if frame.kind == Answer.REPLY)
    expected = ARTY.machine().execute(command)
    assert np.frombuffer(reply, "<u4")[:-1].tolist() == expected[:-1].tolist()
