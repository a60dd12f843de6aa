"""The analysis of Gowin paths that nextpnr does not time, and its effect on a build."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer.boards.family import DESIGN
from neurocomputer.boards.gowin_timing import find_longest_untimed_path, widen_luts
from neurocomputer.boards.sdf import parse_sdf
from neurocomputer.golden.errors import NeurocomputerError

CLOCK_TO_Q_NS, SETUP_NS, WIRE_NS = 0.5, 0.4, 1.0


def format_delay(maximum_ns):
    return f"(0:0:{maximum_ns * 1000:g}) (0:0:0)"


def make_sdf(*stages, capture_clock_ns=0.25):
    """Return nextpnr's SDF for a chain of cells, each given as (type, input port, output port).

    As in nextpnr, only a DFF and a "timed" LUT4 have delays of their own.
    """
    cells, wires = [], []
    for index, (cell_type, input_port, _) in enumerate(stages):
        name = rf"core.cell\${index}"
        body = {
            "DFF": f"(IOPATH CLK Q {format_delay(CLOCK_TO_Q_NS)})"
            f"(SETUPHOLD (posedge D) (posedge CLK) {format_delay(SETUP_NS)})",
            "timed LUT4": f"(IOPATH I0 F {format_delay(1)})",
        }.get(cell_type, "")
        cells.append(f'(CELL\n(CELLTYPE "{cell_type.split()[-1]}")\n(INSTANCE {name})\n{body})')
        if clock := {"DFF": "CLK", "RAM16SDP4": "CLK", "DP": "CLKB"}.get(cell_type):
            clock_ns = capture_clock_ns if index else 0.25
            wires.append(f"pll/CLKOUT {name}/{clock} {format_delay(clock_ns)}")
        if index:
            source = rf"core.cell\${index - 1}/{stages[index - 1][2]}"
            wires.append(f"{source} {name}/{input_port} {format_delay(WIRE_NS)}")
    cells.append('(CELL\n(CELLTYPE "rPLL")\n(INSTANCE pll)\n)')
    return "\n".join([*(f"(INTERCONNECT {wire})" for wire in wires), *cells])


DFF = ("DFF", "D", "Q")
TIMED_LUT = ("timed LUT4", "I0", "F")
MULTIPLIER = ("MULT18X18", "A3", "DOUT20")
RAM_PORT_B = ("DP", "ADB4", "DOB0")


@pytest.mark.parametrize(
    ("stages", "expected_cell_ns"),
    [
        ([DFF, MULTIPLIER, DFF], CLOCK_TO_Q_NS + 5 + SETUP_NS),
        ([DFF, ("MULT36X36", "B0", "DOUT70"), DFF], CLOCK_TO_Q_NS + 10 + SETUP_NS),
        ([DFF, TIMED_LUT, MULTIPLIER, TIMED_LUT, DFF], CLOCK_TO_Q_NS + 1 + 5 + 1 + SETUP_NS),
        ([RAM_PORT_B, TIMED_LUT, TIMED_LUT, DFF], 3.46 + 2 + SETUP_NS),
        ([RAM_PORT_B, MULTIPLIER, RAM_PORT_B], 3.46 + 5 + 0.351),
        ([DFF, TIMED_LUT, RAM_PORT_B], CLOCK_TO_Q_NS + 1 + 0.351),
        ([DFF, ("RAM16SDP4", r"DI\[2\]", "")], CLOCK_TO_Q_NS + 0.351),
        ([DFF, ("LUT2", "I1", "F"), ("LUT4", "I3", "F"), DFF], 0.5 + 1.099 + 0.626 + SETUP_NS),
    ],
)
def test_untimed_path_of_each_kind_sums_cells_and_wires(stages, expected_cell_ns):
    path = find_longest_untimed_path(parse_sdf(make_sdf(*stages)))
    assert path.period_ns == pytest.approx(expected_cell_ns + WIRE_NS * (len(stages) - 1))
    assert [path.steps[end][1].cell for end in (0, -1)] == [
        "core.cell$0",
        f"core.cell${len(stages) - 1}",
    ]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=5))
def test_untimed_path_in_pipeline_is_the_deepest_stage(depths):
    stages = [DFF, *[TIMED_LUT] * 20, DFF]  # Slower than any other, but nextpnr times it.
    for depth in depths:
        stages += [MULTIPLIER, *[TIMED_LUT] * depth, DFF]
    path = find_longest_untimed_path(parse_sdf(make_sdf(*stages)))
    assert path.period_ns == pytest.approx(7.9 + 2 * max(depths))


def test_untimed_path_early_capture_clock_adds_skew():
    graph = parse_sdf(make_sdf(DFF, MULTIPLIER, DFF, capture_clock_ns=0.05))
    assert find_longest_untimed_path(graph).period_ns == pytest.approx(7.9 + 0.2)


def test_untimed_path_fully_timed_design_is_none():
    assert find_longest_untimed_path(parse_sdf(make_sdf(DFF, TIMED_LUT, DFF))) is None


def test_untimed_path_unknown_cell_is_refused():
    graph = parse_sdf(make_sdf(DFF, ("ALU54D", "A0", "DOUT0"), DFF))
    with pytest.raises(NeurocomputerError, match=r"port A0 of ALU54D cell core.cell\$1"):
        find_longest_untimed_path(graph)


@given(st.integers(1, 4), st.integers(0, 0xFFFF))
def test_widen_luts_any_table_ignores_added_inputs(input_count, table):
    size = 1 << input_count
    cell = {"type": f"LUT{input_count}", "parameters": {"INIT": f"{table:016b}"[-size:]}}
    widen_luts({"modules": {DESIGN: {"cells": {"lut": cell}}}})
    assert cell["type"] == "LUT4"
    assert list(map(int, reversed(cell["parameters"]["INIT"]))) == [
        table >> inputs % size & 1 for inputs in range(16)
    ]
