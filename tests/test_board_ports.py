"""From a board definition to the top module's ports, their constraints and the serial rate."""

import importlib
import pkgutil
import re

import amaranth_boards
import pytest
from amaranth import Module
from amaranth.build import Attrs
from amaranth.lib import wiring
from amaranth_boards.icebreaker_bitsy import ICEBreakerBitsyPlatform
from amaranth_boards.resources import UARTResource
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer.boards.built_in import BUILT_IN
from neurocomputer.boards.definition import Board, load_board
from neurocomputer.boards.flow import Flow
from neurocomputer.boards.top import Top, link_baud
from neurocomputer.cli import main
from neurocomputer.golden.frames import BAUD_RATES
from neurocomputer.hdl.serial_core import select_baud
from neurocomputer.hdl.verilog import to_verilog
from neurocomputer.sim.tools import find_tool

#: The protocol's rates up to 3 Mbaud that have a termios constant on Linux.
STANDARD_RATES = {115_200, 230_400, 460_800, 921_600, 1_000_000, 2_000_000, 3_000_000}

#: Each platform's crystal, rx and tx pins, and the crystal's I/O standard where the family has one.
PLATFORM_PINS = {
    "colorlight_5a75b_r7_0.Colorlight_5A75B_R70Platform": "P6 M13 P11 LVCMOS33",
    "ecp5_5g_evn.ECP55GEVNPlatform": "A10 P2 P3 LVCMOS33",
    "ecpix5.ECPIX545Platform": "K23 R26 R24 LVCMOS33",
    "ecpix5.ECPIX585Platform": "K23 R26 R24 LVCMOS33",
    "icebreaker.ICEBreakerPlatform": "35 6 9",
    "icepi_zero.IcepiZero1_3Platform": "M1 K16 K15 LVCMOS33",
    "icesugar.ICESugarPlatform": "35 4 6",
    "icesugar_pro.ICESugarProPlatform": "P6 A9 B9 LVCMOS33",
    **{f"ulx3s.ULX3S_{size}F_Platform": "G2 M1 L4 LVCMOS33" for size in (12, 25, 45, 85)},
    "versa_ecp5.VersaECP5Platform": "P3 C11 A11 LVDS",
    "versa_ecp5_5g.VersaECP55GPlatform": "P3 C11 A11 LVDS",
}
REFUSED_PLATFORMS = {"supercon19badge.Supercon19BadgePlatform": "PLL cannot run from 8 MHz"}


class Loopback(wiring.Component):
    rx: wiring.In(1)
    tx: wiring.Out(1)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.tx.eq(self.rx)
        return m


def make_board(platform, **keys):
    return Board.from_mapping({"name": "test", "platform": platform} | keys)


def generate_verilog(board):
    return to_verilog(Top(board, board.pll(board.clock_mhz), Loopback()), "neurocomputer")


def list_platforms():
    """Return every class of amaranth-boards whose name a board file may give, by that name."""
    names = (module.name for module in pkgutil.iter_modules(amaranth_boards.__path__))
    return {
        f"{name}.{class_name}": platform
        for name in names
        for class_name, platform in vars(importlib.import_module(f"amaranth_boards.{name}")).items()
        if re.fullmatch(r"\w+Platform", class_name)
    }


def test_platforms_supported_device_with_uart_is_in_a_table():
    names = {
        name
        for name, platform in list_platforms().items()
        if platform.__module__.endswith(name.partition(".")[0])
        and str(getattr(platform, "device", "")).startswith(("iCE40UP5K", "LFE5"))
        and any(resource.name == "uart" for resource in platform.resources)
    }
    assert names == PLATFORM_PINS.keys() | REFUSED_PLATFORMS.keys()


@pytest.mark.parametrize("name", PLATFORM_PINS)
def test_platform_with_uart_constrains_every_port(name):
    board = make_board(name)
    crystal, rx, tx, *crystal_standard = PLATFORM_PINS[name].split()
    constraints, verilog = board.family.constraints(board), generate_verilog(board)
    pins = dict(
        re.findall(r'(?:set_io (?:-pullup yes )?|COMP ")(\w+)\W+(?:SITE ")?(\w+)', constraints)
    )
    assert pins.items() >= {"crystal": crystal, "rx": rx, "tx": tx}.items()
    assert pins.keys() == set(re.search(r"module neurocomputer\((.*)\)", verilog)[1].split(", "))
    if crystal_standard:
        standards = dict(re.findall(r'PORT "(\w+)" IO_TYPE=(\w+)', constraints))
        assert standards == dict.fromkeys(pins, "LVCMOS33") | {"crystal": crystal_standard[0]}


def test_platform_any_other_name_is_refused_with_its_cause():
    causes = "is a base class|the device of|defines no UART|defines no crystal"
    accepted_names = {"tang_nano_9k.TangNano9kPlatform", "versa_ecp5_5g.VersaECP5Platform"}
    for name in list_platforms().keys() - PLATFORM_PINS.keys() - accepted_names:
        with pytest.raises(ValueError, match=REFUSED_PLATFORMS.get(name, causes)):
            make_board(name)


def test_platform_without_uart_takes_connector_pins_and_keeps_crystal_standard():
    bitsy = make_board(
        "icebreaker_bitsy.ICEBreakerBitsyPlatform", rx_pin="edge_0:0", tx_pin="edge_0:1"
    )
    assert bitsy.pins == {"crystal": "35", "rx": "47", "tx": "44"}
    logicbone = make_board("logicbone.LogicbonePlatform", rx_pin="C20", tx_pin="D19")
    assert [port.io_standard for port in logicbone.ports] == ["LVCMOS18", "LVCMOS33", "LVCMOS33"]


def test_platform_uart_on_connector_resolves_to_package_pins(monkeypatch):
    uart = UARTResource(0, rx="0", tx="1", conn=("edge", 0), attrs=Attrs(IO_STANDARD="SB_LVCMOS"))
    resources = [*ICEBreakerBitsyPlatform.resources, uart]
    monkeypatch.setattr(ICEBreakerBitsyPlatform, "resources", resources)
    board = make_board("icebreaker_bitsy.ICEBreakerBitsyPlatform")
    assert (board.rx_pin, board.tx_pin) == ("47", "44")


@pytest.mark.parametrize(
    ("package", "crystal_pin", "primitive"),
    [("sg48", 35, "PAD"), ("SG48", 35, "PAD"), ("sg48", 20, "CORE"), ("uwg30", "b3", "PAD")],
)
def test_ice40_pll_crystal_on_pll_pin_uses_pad_primitive(package, crystal_pin, primitive):
    board = make_board("icebreaker.ICEBreakerPlatform", package=package, crystal_pin=crystal_pin)
    assert re.findall(r"SB_PLL40_(\w+)", generate_verilog(board)) == [primitive]


def test_ecp5_5g_without_speed_and_lower_case_standard_gets_valid_settings():
    keys = {"name": "test", "device": "LFE5UM5G-45F", "package": "bg381", "io_standard": "lvcmos25"}
    board = Board.from_mapping(
        keys | {"crystal_pin": "P3", "crystal_mhz": 25, "rx_pin": "C11", "tx_pin": "A11"}
    )
    assert {"--speed=8", "--package=CABGA381"} <= set(board.family.router_arguments(board))
    assert board.family.constraints(board).count("IO_TYPE=LVCMOS25") == 3


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("icebreaker", {"package": "tq144"}, "package must be one of SG48, UWG30"),
        ("icebreaker", {"crystal_pin": 20, "rx_pin": 35}, "the PLL takes pin 35"),
        ("icebreaker", {"rx_pin": "pmod_9:1"}, r"'pmod_9:1' is not an I/O pin .* \(pmod_0, "),
        ("icebreaker", {"rx_pin": "pmod_0:5"}, "'pmod_0:5' is not an I/O pin"),
        ("ulx3s-25f", {"io_standard": "LVDS"}, "io_standard must be one of"),
        ("ulx3s-25f", {"crystal_io_standard": "TMDS"}, "crystal_io_standard must be one of"),
        ("tang-nano-9k", {"io_standard": ""}, "io_standard must be one of"),
    ],
)
def test_board_setting_that_tools_reject_is_refused(name, keys, cause):
    with pytest.raises(ValueError, match=cause):
        make_board(BUILT_IN[name]["platform"], **keys)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["icebreaker", "ulx3s-25f", "tang-nano-9k"])
def test_flow_nonexistent_pin_is_bad_input(tmp_path, name):
    board = make_board(BUILT_IN[name]["platform"], rx_pin="999")
    flow = Flow(board, tmp_path, find_tool("yosys"))
    flow.synthesise(generate_verilog(board))
    with pytest.raises(ValueError, match=r"does not match the .*\n.*999"):
        flow.count()


@pytest.mark.parametrize(
    "board",
    [
        *(load_board(name) for name in BUILT_IN if name.startswith("ulx3s")),
        *(make_board(f"ulx3s.ULX3S_{size}F_Platform") for size in (12, 25, 45, 85)),
    ],
    ids=lambda board: f"{board.name}-{board.device}",
)
def test_ulx3s_default_ties_hold_wifi_gpio0_high_on_every_revision(board):
    constraints, verilog = board.family.constraints(board), generate_verilog(board)
    assert 'LOCATE COMP "tie_L2" SITE "L2";' in constraints
    assert "assign tie_L2 = 1'h1;" in verilog
    assert 'LOCATE COMP "tie_F1" SITE "F1";' in constraints
    assert 'IOBUF PORT "tie_F1" IO_TYPE=LVCMOS33 PULLMODE=UP;' in constraints
    assert "input tie_F1;" in verilog


@pytest.mark.parametrize(
    ("keys", "expected_pins"),
    [
        ({"ties": {"b2": "low"}}, {"L2", "F1", "B2"}),
        ({"ties": {"l2": "none"}}, {"F1"}),
        ({"rx_pin": "f1"}, {"L2"}),
    ],
)
def test_platform_ties_with_overrides_are_merged(keys, expected_pins):
    board = make_board("ulx3s.ULX3S_45F_Platform", **keys)
    assert {port.pin for port in board.tie_ports} == expected_pins
    assert Board.from_mapping(board.as_dict()) == board


@pytest.mark.parametrize(
    ("name", "pins", "expected_line"),
    [
        ("icebreaker", ("2", "3", "4"), "set_io -pullup yes tie_4 4"),
        ("ecpix5-85f", ("A2", "A3", "A4"), 'IOBUF PORT "tie_A4" IO_TYPE=LVCMOS33 PULLMODE=UP;'),
        ("tang-nano-9k", ("25", "26", "27"), 'IO_PORT "tie_27" IO_TYPE=LVCMOS33 PULL_MODE=UP;'),
    ],
)
def test_ties_on_each_family_reach_verilog_and_constraints(name, pins, expected_line):
    ties = dict(zip(pins, ("high", "low", "pull-up"), strict=True))
    board = make_board(BUILT_IN[name]["platform"], ties=ties)
    verilog, constraints = generate_verilog(board), board.family.constraints(board)
    assert dict(re.findall(r"assign tie_(\w+) = 1'h(.);", verilog)) == {pins[0]: "1", pins[1]: "0"}
    assert f"input tie_{pins[2]};" in verilog
    assert expected_line in constraints.splitlines()
    assert set(re.findall(r'tie_(\w+)"? (?:SITE ")?\1\b', constraints)) == set(pins)


@pytest.mark.parametrize(
    ("ties", "cause"),
    [
        (["L2"], "ties must be a table"),
        ({"4": 1}, "ties.4 must be one of high, low, pull-up"),
        ({"4 5": "high"}, "letters and digits"),
        ({"": "high"}, "letters and digits"),
        ({"a1": "high", "A1": "low"}, "pin A1 twice"),
        ({"6": "high"}, "in use"),
        ({"4": "pull-down"}, "no pull-down"),
    ],
)
def test_ties_invalid_entry_is_refused(ties, cause):
    with pytest.raises(ValueError, match=cause):
        make_board("icebreaker.ICEBreakerPlatform", ties=ties)


@pytest.mark.parametrize("name", BUILT_IN)
def test_link_baud_built_in_board_defaults_to_3_mbaud(name):
    board = load_board(name)
    assert link_baud(board, board.pll(board.clock_mhz)) == 3_000_000


@given(st.floats(10e6, 400e6), st.integers(115_200, 12_000_000))
def test_select_baud_default_is_standard_and_accepted_explicitly(clock_hz, bridge_baud):
    baud = select_baud(clock_hz, bridge_baud)
    assert baud in STANDARD_RATES
    assert select_baud(clock_hz, bridge_baud, baud) == baud


@pytest.mark.parametrize("baud", BAUD_RATES)
def test_select_baud_explicit_protocol_rate_is_kept(baud):
    assert select_baud(72e6, 12_000_000, baud) == baud


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--board icebreaker --baud 9600", "one of the protocol's rates (115200, "),
        ("--board icebreaker --baud 0", "not 0"),
        ("--board ulx3s-85f --baud 4000000", "exceeds the serial bridge's maximum, 3000000"),
        (
            "--board icebreaker --baud 6000000",
            "36 MHz or more: at 24.75 MHz the maximum is 4000000",
        ),
        ("--board ecpix5-85f --baud 12000000 --clock 70", "needs a clock of 72 MHz"),
    ],
)
def test_build_impossible_baud_is_refused_before_writing(tmp_path, options, cause):
    result = CliRunner().invoke(main, ["build", *options.split(), f"--output={tmp_path / 'out'}"])
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "out").exists()
