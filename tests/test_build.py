"""The flow from design to bitstream, with the real tools."""

import hashlib
import json
import re
import subprocess
import sys

import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from click.testing import CliRunner
from serial_lines import Line

from neurocomputer.boards.build import TimingError, build
from neurocomputer.boards.definition import Board, load_board
from neurocomputer.boards.family import NETLIST
from neurocomputer.boards.fit import needs
from neurocomputer.boards.flow import ROUTING_LOG
from neurocomputer.cli import main
from neurocomputer.golden.commands import Method, Opcode, unpack_bits
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.ram import Ram
from neurocomputer.serial_link import SerialLink
from neurocomputer.sim import emulator
from neurocomputer.sim.compare import first_mismatch
from neurocomputer.sim.script import Script
from neurocomputer.sim.tools import find_tool

pytestmark = pytest.mark.slow

LEAN = 'rules = ["projection"]\ndeep = false\n'
#: The PLL has no simulation model, so the board's crystal stands in for its output.
NETLIST_SHELL = """
module SB_PLL40_PAD #(parameter DIVR = 0, DIVF = 0, DIVQ = 0, FILTER_RANGE = 0, FEEDBACK_PATH = "")
    (input PACKAGEPIN, RESETB, BYPASS, output PLLOUTGLOBAL, LOCK);
  reg [5:0] settling = 0;
  always @(posedge PACKAGEPIN) if (!LOCK) settling <= settling + 1;
  assign {PLLOUTGLOBAL, LOCK} = {PACKAGEPIN, &settling};
endmodule
module emulated_board(input clk, rx, reset, output tx, busy);
  neurocomputer board(.crystal(clk), .rx(rx), .tx(tx));
  assign busy = 1;
endmodule
"""


def build_small(folder, board, settings, *options):
    """Build through the command line, in a path with a space, and check what is common to all."""
    (folder / "core.toml").write_text(LEAN + settings)
    output = folder / "my build"
    arguments = ["--board", board, "--config", folder / "core.toml", "--output", output, *options]
    result = CliRunner().invoke(main, ["build", "--json", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    report = json.loads(result.stdout)
    assert report == json.loads((output / "report.json").read_text())
    assert "Routing" in result.stderr

    config = Config.from_mapping(report["config"])
    assert (report["board"], report["neurons"]) == (board, config.neurons)
    assert report["clock_mhz"] <= report["fmax_mhz"]
    log = (output / ROUTING_LOG).read_text()
    assert "Critical path report for clock" in log
    # For Lattice devices, nextpnr works this out by itself from the PLL's parameters.
    constraint = float(re.findall(r"PASS at ([\d.]+) MHz", log)[-1])
    assert constraint == pytest.approx(report["clock_mhz"], rel=1e-3)

    # The cost model was not fitted to any of these configurations.
    estimate = needs(load_board(board), config)._asdict()
    assert estimate | {"logic": pytest.approx(estimate["logic"], rel=0.15)} == report["resources"]
    return output, report


def run_script(name, folder, *arguments):
    program = sys.executable.rpartition("python")[0] + name
    subprocess.run([program, *arguments], cwd=folder, check=True, capture_output=True)


def test_an_ice40_bitstream_and_its_netlist_on_the_vendors_cells(tmp_path, monkeypatch):
    settings = 'neurons = 96\nlanes = 1\ncatalogue = 40\nweight_ram = "single-port"'
    output, report = build_small(tmp_path, "icebreaker", settings, "--clock", 18)
    assert (report["clock_mhz"] * 1e6, report["baud"]) == (emulator.CLOCK_HZ, emulator.BAUD)
    run_script("yowasp-iceunpack", output, report["bitstream"], "unpacked.asc")  # Checks the CRC.
    assert ".device 5k" in (output / "unpacked.asc").read_text()

    find_tool("yosys").run(
        "-p",
        f"read_json {NETLIST}; hierarchy -top neurocomputer; splitnets; opt_clean -purge; "
        "write_verilog -noattr netlist.v; write_file cells.v +/ice40/cells_sim.v",
        cwd=output,
    )
    netlist = (output / "netlist.v").read_text()
    assert all(cell in netlist for cell in ("SB_RAM40_4K", "SB_SPRAM256KA", "SB_MAC16"))
    cells = (output / "cells.v").read_text().replace("module SB_PLL40_PAD", "module unused_pll")
    verilog = "`define NO_ICE40_DEFAULT_ASSIGNMENTS\n" + cells + netlist + NETLIST_SHELL
    monkeypatch.setattr(emulator, "_board_verilog", lambda config: verilog)

    config = Config.from_mapping(report["config"])
    board = emulator.EmulatedBoard(config)
    board.run(2000)  # The design's own power-on reset.
    script = Script(config, 0)
    patterns = script.store(script.random(4))
    script.read(Opcode.READ_COLUMN, 1)
    script.recall(script.flipped(patterns, 12), Method.FLOW)
    replies = SerialLink(Line(board), timeout=60).exchange(script.packets)
    assert first_mismatch(config, script.packets, replies) is None
    for index, (pattern, reply) in enumerate(zip(patterns, replies[-4:], strict=True)):
        assert reply[2] == index
        assert (unpack_bits(reply[3:-1], config.neurons) == pattern).all()


def test_an_ecp5_bitstream(tmp_path):
    settings = "neurons = 40\nlanes = 2\nmultipliers = 1\ncatalogue = 0"
    output, report = build_small(tmp_path, "ulx3s-25f", settings, "--clock", 40)
    run_script("yowasp-ecpunpack", output, report["bitstream"], "unpacked.config")
    assert (output / "unpacked.config").read_text().startswith(".device LFE5U-25F")


def test_a_gowin_bitstream(tmp_path):
    settings = "neurons = 48\nlanes = 1\ncatalogue = 0"
    output, report = build_small(tmp_path, "tang-nano-9k", settings, "--clock", 27)
    rows = (output / report["bitstream"]).read_text().split()
    assert f"{0x1100481B:032b}" in rows[3]  # The GW1NR-9C's JTAG identifier.
    assert report["fmax_mhz"] <= report["untimed_path"]["fmax_mhz"]
    cell_types = set(re.findall(r'CELLTYPE "(LUT.)"', (output / "neurocomputer.sdf").read_text()))
    assert cell_types == {"LUT4"}  # nextpnr times no other size.


class Echo(wiring.Component):
    """A stand-in core, which makes a build take seconds. `blocks` of RAM delay its reply."""

    def __init__(self, config, memory=1):
        self.blocks = memory
        super().__init__(CORE_SIGNATURE)

    def elaborate(self, platform):
        m = Module()
        m.submodules.ram = ram = Ram(16, 256 * self.blocks)
        address = Signal(16)
        m.d.sync += address.eq(self.command.payload.data[16:])
        m.d.comb += [
            self.command.ready.eq(1),
            ram.write.eq(self.command.valid),
            ram.write_data.eq(self.command.payload.data),
            ram.write_address.eq(address),
            ram.read_address.eq(~address),
            self.reply.valid.eq(address[0]),
            self.reply.payload.eq(ram.read_data),
        ]
        return m


def build_echo(output, *, board_mhz=24, **options):
    board = Board.from_mapping(load_board("icebreaker").as_dict() | {"clock_mhz": board_mhz})
    return build(board, Config(16), output, find_tool("yosys"), core=Echo, **options)


def test_failed_timing_leaves_no_bitstream_and_names_a_clock_that_works(tmp_path):
    for stale in ("neurocomputer.bin", "neurocomputer.bit", "report.json"):
        (tmp_path / stale).write_text("from an earlier build")
    steps = []
    with pytest.raises(TimingError, match=r"use --clock [\d.]+") as failure:
        build_echo(tmp_path, clock_mhz=200, seeds=[5, 6], progress=steps.append)
    assert [step[:6] for step in steps if step.startswith("Seed")] == ["Seed 5", "Seed 6"]
    assert not {path.suffix for path in tmp_path.iterdir()} & {".bin", ".bit"}
    assert not (tmp_path / "report.json").exists()
    assert "Critical path report" in (tmp_path / ROUTING_LOG).read_text()

    report = build_echo(tmp_path, clock_mhz=failure.value.clock_mhz, seeds=[5, 6])
    assert report["clock_mhz"] == pytest.approx(failure.value.clock_mhz, abs=0.005)


def test_a_boards_own_clock_gives_way_and_the_report_rebuilds_the_same_bits(tmp_path):
    first = build_echo(tmp_path / "first", board_mhz=200)
    assert 0.7 * first["fmax_mhz"] < first["clock_mhz"] <= first["fmax_mhz"] < 200
    build_echo(tmp_path / "again", clock_mhz=first["clock_mhz"], seeds=[first["seed"]])
    bits = (tmp_path / "again" / first["bitstream"]).read_bytes()
    assert hashlib.sha256(bits).hexdigest() == first["bitstream_sha256"]


def test_a_core_that_the_model_does_not_know_is_refused_before_routing(tmp_path):
    with pytest.raises(NeurocomputerError, match=r"needs 3\d block RAMs \(30 can"):
        build_echo(tmp_path, memory=28)


def test_spram_cannot_be_preloaded(tmp_path):
    config = Config(256, lanes=2, weight_ram="single-port")
    with pytest.raises(ValueError, match="SPRAM cannot be initialised"):
        build(load_board("icebreaker"), config, tmp_path, None, memory=object())
