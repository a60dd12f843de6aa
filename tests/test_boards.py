"""Board definitions, clocks, the power-on reset, and the choice of a core."""

import json
import re

import pytest
from amaranth.sim import Simulator
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from neurocomputer.boards import fit
from neurocomputer.boards.built_in import BUILT_IN
from neurocomputer.boards.definition import Board, load_board
from neurocomputer.boards.top import PowerOnReset
from neurocomputer.cli import main
from neurocomputer.golden.config import Config

BOARDS = {name: load_board(name) for name in BUILT_IN}
OWN_BOARD = """
device = "LFE5U-45F"
package = "CABGA381"
crystal_pin = "P3"
crystal_mhz = 25
rx_pin = "H18"
tx_pin = "J17"
"""


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("name", "crystal", "mhz", "into_fpga", "out_of_fpga"),
    [
        ("icebreaker", "35", 12, "6", "9"),
        ("tang-nano-9k", "52", 27, "18", "17"),
        ("ulx3s-25f", "G2", 25, "M1", "L4"),
        ("ulx3s-85f", "G2", 25, "M1", "L4"),
        ("ecpix5-85f", "K23", 100, "R26", "R24"),
    ],
)
def test_pins_agree_with_sources_other_than_amaranth_boards(
    name, crystal, mhz, into_fpga, out_of_fpga
):
    board = BOARDS[name]
    assert board.pins == {"crystal": crystal, "rx": into_fpga, "tx": out_of_fpga}
    assert board.crystal_mhz == mhz
    assert Board.from_mapping(json.loads(json.dumps(board.as_dict()))).pins == board.pins


@given(st.sampled_from(list(BOARDS.values())), st.floats(20, 200))
def test_the_pll_comes_close_from_below_and_its_printed_clock_finds_it_again(board, mhz):
    pll = board.pll(mhz)
    assert 0.85 * mhz < pll.mhz <= mhz + 0.006
    assert board.pll(round(pll.mhz, 2)).mhz == pytest.approx(pll.mhz, abs=0.011)

    setting, crystal = pll.dividers, board.crystal_mhz
    match board.family.name:
        case "ice40":
            oscillator = crystal * (setting["DIVF"] + 1) / (setting["DIVR"] + 1)
            divider, limits = 2 ** setting["DIVQ"], (533, 1066)
        case "ecp5":
            oscillator = crystal * setting["CLKOP_DIV"] / setting["CLKI_DIV"]
            divider, limits = setting["CLKOS_DIV"], (400, 800)
        case "gowin":
            divider, limits = setting["ODIV_SEL"], (400, 1200)
            oscillator = crystal * divider * (setting["FBDIV_SEL"] + 1) / (setting["IDIV_SEL"] + 1)
    assert limits[0] <= oscillator <= limits[1]
    assert oscillator / divider == pytest.approx(pll.mhz)


def test_reset_lasts_until_the_pll_has_stayed_locked():
    design, resets = PowerOnReset(20), []

    async def bench(context):
        for locked in [0] * 50 + [1] * 15 + [0] + [1] * 60 + [0] * 6:
            context.set(design.locked, locked)
            resets.append(context.get(design.reset))
            await context.tick()

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert all(resets[: 66 + 20])
    assert not any(resets[110:126])
    assert resets[-1]


def test_a_users_board_file(tmp_path):
    path = tmp_path / "my board.toml"
    path.write_text(OWN_BOARD.replace("rx_pin", "rx-pin") + "[config]\nneurons = 100", "utf-8-sig")
    board = load_board(str(path))
    assert (board.name, board.rx_pin, board.resources.block_rams) == ("my board", "H18", 108)
    assert fit.choose(board, {}).neurons == 100
    assert 'LOCATE COMP "tx" SITE "J17";' in board.family.constraints(board)


def test_a_boards_name_may_be_in_any_script():
    name = "実験\u00a02 👩\u200d🔬"
    assert Board.from_mapping(BUILT_IN["icebreaker"] | {"name": name}).name == name


def test_a_boards_design_is_chosen_by_its_size_and_keeps_its_clock_only_unchanged():
    board = BOARDS["ecpix5-85f"]
    (design,) = board.designs
    fast, narrow = (fit.choose(board, {"neurons": 256} | more) for more in ({}, {"lanes": 16}))
    assert (fast.lanes, board.clock_for(fast)) == (256, design["clock_mhz"])
    assert (narrow.lanes, board.clock_for(narrow)) == (16, board.clock_mhz)
    assert fit.choose(board, {"neurons": 255}).lanes <= fit.USUAL_LANES


def test_a_board_that_names_no_size_gets_one_with_every_feature():
    board = Board.from_mapping({"name": "small", "platform": "icesugar_pro.ICESugarProPlatform"})
    config = fit.choose(board, {})
    assert (config.neurons, config.deep, len(config.rules)) == (192, True, 4)
    assert config.catalogue >= config.capacity


def test_a_board_file_can_override_a_platforms_pins(tmp_path):
    path = tmp_path / "pmod.toml"
    path.write_text('platform = "icebreaker.ICEBreakerPlatform"\nrx_pin = 4\ntx_pin = "2"')
    assert load_board(path).pins == {"crystal": "35", "rx": "4", "tx": "2"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs device"),
        ("device = ", "not TOML"),
        (OWN_BOARD + "colour = 1", "not 'colour'"),
        (OWN_BOARD + 'name = ""', "name must be one line"),
        (OWN_BOARD + 'name = "two\\nlines"', "name must be one line"),
        (OWN_BOARD.replace("LFE5U-45F", "XC7A35T"), "device must be one of"),
        (OWN_BOARD.replace("H18", 'H18\\"; BLOCK ALLPATHS'), "rx_pin must be one word"),
        (OWN_BOARD.replace("H18", ""), "needs rx_pin"),
        (OWN_BOARD.replace("H18", "j17"), "must differ"),
        (OWN_BOARD.replace("25", '"25"'), "crystal_mhz must be a number"),
        (OWN_BOARD.replace("25", "4"), "cannot run from 4 MHz"),
        (OWN_BOARD + "clock_mhz = 900", "from 10 to 400"),
        (OWN_BOARD + "baud = 9600", "baud must be from 115200"),
        (OWN_BOARD + "config = 3", "config must be a table"),
        (OWN_BOARD + "[config]\nlanes = 0", "lanes must be from 1"),
        (OWN_BOARD + "[[designs]]\nlanes = 2", "each have neurons"),
        (OWN_BOARD + "[[designs]]\nneurons = 8\nclock-mhz = 900", "from 10 to 400"),
        ('platform = "os.system"', "must look like"),
        ('platform = "nothing.SuchPlatform"', "has no platform"),
        ('platform = "arty_a7.ArtyA7_35Platform"', "xc7a35ti"),
        pytest.param("#" * 2_000_000, "at most", id="huge"),
    ],
)
def test_a_bad_board_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    result = run("build", "--board", tmp_path / "bad.toml", "--output", tmp_path / "out")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert "bad.toml" in result.stderr
    assert not (tmp_path / "out").exists()


def test_every_board_has_a_default_that_learns_and_recalls_deeply():
    boards = {
        board["name"]: board for board in json.loads(run("boards", "--json").stdout)["boards"]
    }
    assert list(boards) == list(BUILT_IN)
    least = {"icebreaker": 256, "tang-nano-9k": 128, "ulx3s-85f": 384, "ecpix5-85f": 384}
    for name, board in boards.items():
        config = Config.from_mapping(board["config"])
        assert config == Config.from_mapping(BUILT_IN[name]["config"])
        assert config.neurons >= least.get(name, 0)
        assert config.deep
        assert config.catalogue >= config.capacity
        assert name in run("boards").stdout


@settings(max_examples=25)
@given(
    st.sampled_from(list(BOARDS.values())),
    st.fixed_dictionaries(
        {"neurons": st.integers(16, 700)},
        optional={
            "lanes": st.integers(1, 16),
            "rule": st.sampled_from(["hebb", "stream"]),
            "catalogue": st.integers(0, 2000),
        },
    ),
)
def test_a_choice_keeps_what_was_asked_or_names_one_that_fits(board, asked):
    try:
        config = fit.choose(board, asked)
    except ValueError as refusal:
        assert re.search(r"needs [\d,]+ (logic cells|block RAMs|SPRAMs|multipliers)", str(refusal))
        options = re.findall(r"--(\w+) (\d+)", str(refusal).partition("This fits:")[2])
        asked = {name: int(value) for name, value in options}
        config = fit.choose(board, asked)
    assert asked
    assert asked.items() <= config.as_dict().items()
    assert not fit.shortage(fit.needs(board, config), board.resources)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--board", "tang-nano-9k", "--neurons", 4096], "block RAMs"),
        (["--board", "icebreaker", "--neurons", 64, "--multipliers", 8], "10 multipliers"),
        (["--board", "ulx3s-25f", "--neurons", 192, "--lanes", 192], "logic cells"),
        (["--board", "icebreaker", "--clock", "nan"], "clock"),
        (["--board", "icebreaker", "--lanes", 4, "--multipliers", 3], "must divide"),
        (["--board", "icebraker"], "icebreaker"),
    ],
)
def test_a_refused_build_keeps_the_earlier_bitstream(tmp_path, options, cause):
    (tmp_path / "neurocomputer.bin").write_text("earlier")
    result = run("build", *options, "--output", tmp_path)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert (tmp_path / "neurocomputer.bin").read_text() == "earlier"
