"""The cost model against the RTL. test_build.py holds it to three real builds as well."""

import json
import re
from collections import Counter

import pytest
from amaranth.hdl import Fragment, Module
from amaranth.lib import wiring
from click.testing import CliRunner
from test_rtl import CORES

from neurocomputer.board_table import measure_cycles
from neurocomputer.boards import fit
from neurocomputer.boards.built_in import BUILT_IN
from neurocomputer.boards.definition import load_board
from neurocomputer.cli import main
from neurocomputer.golden.config import Config
from neurocomputer.hdl.core import Core
from neurocomputer.hdl.cost import memories
from neurocomputer.hdl.cycles import recall_cycles, store_cycles
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.ram_cost import RamShape, place_ram
from neurocomputer.hdl.serial_core import SerialCore
from neurocomputer.hdl.verilog import to_verilog
from neurocomputer.sim.tools import find_tool


def estimate(*options):
    result = CliRunner().invoke(main, ["estimate", *map(str, options)])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in options else result.stdout


@pytest.mark.parametrize(
    "config",
    [
        Config(2),
        Config(37, lanes=5, weight_bits=18, catalogue=1),
        Config(510, lanes=4, multipliers=2, weight_ram="single-port", rules=["projection"]),
        Config(96, lanes=48, catalogue=0),
    ],
    ids=lambda config: str(config.neurons),
)
def test_the_model_knows_every_ram_of_the_design(config, monkeypatch):
    found, construct = Counter(), Ram.__init__

    def record(ram, width, depth, *, parts=1, single_port=False, **options):
        found[RamShape(width, depth, parts, single_port)] += 1
        construct(ram, width, depth, parts=parts, single_port=single_port, **options)

    monkeypatch.setattr(Ram, "__init__", record)
    Fragment.get(SerialCore(Core(config), neurons=config.neurons, clock_hz=1e8, baud=115200), None)
    assert found == memories(config)


SHAPES = [
    RamShape(9, 12),
    RamShape(25, 16),
    RamShape(18, 100),
    RamShape(16, 128, parts=4),
    RamShape(100, 64),
    RamShape(41, 5068),
    RamShape(72, 4608),
    RamShape(32, 16384, single_port=True),
    RamShape(16, 7000, single_port=True),
]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["icebreaker", "ulx3s-85f", "tang-nano-9k"])
def test_rams_go_where_yosys_puts_them(name, tmp_path):
    family = load_board(name).family

    class Rams(wiring.Component):
        def __init__(self):
            self.rams = [
                Ram(shape.width, shape.depth, parts=shape.parts, single_port=shape.single_port)
                for shape in SHAPES
            ]
            members = {f"ram{n}": wiring.Out(ram.signature) for n, ram in enumerate(self.rams)}
            super().__init__(members)

        def elaborate(self, platform):
            m = Module()
            for n, ram in enumerate(self.rams):
                m.submodules[f"ram{n}"] = ram
                wiring.connect(m, wiring.flipped(getattr(self, f"ram{n}")), ram)
            return m

    (tmp_path / "rams.v").write_text(to_verilog(Rams(), "rams"))
    script = f"read_verilog rams.v; {family.synthesis} -top rams -run :map_ffram; stat"
    log = find_tool("yosys").run("-p", script, cwd=tmp_path)
    log = log.rpartition("=== rams ===")[2].partition("=== design hierarchy ===")[0]
    kinds = {
        "spram": "SB_SPRAM.*",
        "lut": ".*DPR16X4|RAM16.*",
        "block": "SB_RAM.*|DP16KD|S?D?P(X9)?B?",
    }
    for kind, cells in kinds.items():
        placements = [place_ram(shape, family.name) for shape in SHAPES]
        counted = sum(int(line[0]) for line in re.findall(rf"(?m)^ +(\d+) +({cells})$", log))
        assert counted == sum(each.cells for each in placements if each.kind == kind), kind


@pytest.mark.parametrize("name", ["default", "all-lanes", "ragged"])
def test_cycles_are_within_five_per_cent(name):
    config = CORES[name]
    measured = measure_cycles(config)
    assert recall_cycles(config) == pytest.approx(measured.recall, rel=0.05)
    assert store_cycles(config) == pytest.approx(measured.store, rel=0.05)


@pytest.mark.parametrize("rule", ["hebb", "stream"])
@pytest.mark.filterwarnings("ignore::neurocomputer.UnstablePatternsWarning")
def test_store_cycles_follow_the_rule(rule):
    config = CORES["ragged"].replace(rule=rule)
    assert store_cycles(config) == pytest.approx(measure_cycles(config).store, rel=0.05)


def test_a_bare_core_is_costed_on_every_family(monkeypatch):
    monkeypatch.setattr("subprocess.Popen", None)  # No tool may run.
    report = estimate("--neurons", 256, "--lanes", 32, "--multipliers", 4, "--json")
    assert {cost["multipliers"] for cost in report["resources"].values()} == {6}
    assert report["resources"]["ecp5"]["block_rams"] >= 256 * 256 * 16 / 18432
    assert report["recall_cycles"] > 128 * 8
    assert re.search(r"multipliers +18 +18 +18", estimate())


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_largest_and_the_fastest_fit(name):
    board, report = load_board(name), estimate("--board", name, "--json")
    largest, fastest = (
        Config.from_mapping(report[key]["config"]) for key in ("largest", "fastest")
    )
    assert report["fits"]
    assert largest.neurons >= fastest.neurons == report["config"]["neurons"]
    assert report["fastest"]["recall_cycles"] <= report["recall_cycles"]
    assert fit.choose(board, fastest.as_dict()) == fastest
    assert fit.choose(board, {"neurons": largest.neurons}) == largest
    with pytest.raises(ValueError, match="does not fit"):
        fit.choose(board, {"neurons": largest.neurons * 11 // 10})


def test_no_design_is_suggested_with_more_multipliers_than_will_route():
    report = estimate("--board", "ecpix5-85f", "--neurons", 256, "--json")
    assert report["fastest"]["config"] == report["config"]
    assert (report["config"]["lanes"], report["config"]["multipliers"]) == (256, 64)


def test_what_does_not_fit_is_still_estimated():
    text = estimate("--board", "tang-nano-9k", "--neurons", 1024)
    assert re.search(r"does not fit: it needs .*block RAMs \(26", text)
    assert "largest that fits" in text
