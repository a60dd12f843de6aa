"""Static timing analysis of the Gowin paths that nextpnr ignores.

nextpnr 0.11 has no timing model for a LUT with under four inputs, so `widen_luts` removes those
before placement. Nor has it one for a multiplier, for the read data and address of a dual-port
block RAM's port B, for a LUT RAM's write data, or for the pass-through LUTs that it inserts before
flip-flops. It still routes those nets, and its SDF file has their delays, so
`find_longest_untimed_path` adds the missing cell delays and finds the longest path that uses one.
"""

import graphlib
import re
from collections import defaultdict
from collections.abc import Set
from typing import Any, NamedTuple

from neurocomputer.boards.family import DESIGN, TimingPath
from neurocomputer.boards.sdf import CellPort, SetupCheck, TimingGraph
from neurocomputer.golden.errors import NeurocomputerError

#: From each input of a LUT to its output at speed grade C6/I5, from Apicula's database.
LUT_NS = {"I0": 1.032, "I1": 1.099, "I2": 0.822, "I3": 0.626}
#: A block RAM's clock to read data, from the same database.
RAM_READ_NS = 3.46
#: The longest setup time of any RAM input in that database.
RAM_SETUP_NS = 0.351
#: From any input to any output. The database has no multipliers, so these are budgets: about
#: twice the 2.3 ns that Gowin's tools give from an 18x18 multiplier's input register to its output,
#: and twice that again for the four multipliers and the adder of a 36x36.
MULTIPLIER_NS = {"MULT9X9": 5.0, "MULT18X18": 5.0, "MULT36X36": 10.0}

_RAM_TYPE = re.compile(r"(SP|SDP|DP|ROM)(X9)?|RAM16SDP\d")
_LUT_TYPE = re.compile(r"LUT[1-4]")

#: For each port, the delay from each port that precedes it.
type _Delays = dict[CellPort, dict[CellPort, float]]


class _Arrival(NamedTuple):
    """The longest path to a port, as a linked list back to a clock input."""

    time_ns: float
    port: CellPort
    previous: _Arrival | None


def widen_luts(netlist: dict[str, Any]) -> None:
    """Make each LUT of a Yosys netlist a LUT4, so that nextpnr times and optimises its paths.

    The added inputs stay unconnected and the truth table repeats, as gowin_pack would repeat it.
    """
    for cell in netlist["modules"][DESIGN]["cells"].values():
        if _LUT_TYPE.fullmatch(cell["type"]):
            table_bits = 1 << int(cell["type"].removeprefix("LUT"))
            table = cell["parameters"]["INIT"].zfill(table_bits)[-table_bits:]
            cell["type"], cell["parameters"]["INIT"] = "LUT4", table * (16 // table_bits)


def find_longest_untimed_path(graph: TimingGraph) -> TimingPath | None:
    """Return the slowest register-to-register path that nextpnr omits, or `None` if it omits none.

    Raises `NeurocomputerError` if a path enters a port whose delay is unknown here too.
    """
    added_arcs, added_checks = _model_missing_timing(graph)
    fan_in = {sink: {source: delay} for sink, (source, delay) in graph.wires.items()}
    fan_in |= graph.arcs | added_arcs
    checks = graph.checks | added_checks

    # The longest path to each port, and the longest that passes through one of `added_arcs`.
    longest: dict[CellPort, _Arrival] = {}
    longest_untimed: dict[CellPort, _Arrival] = {}
    for port in _sort_topologically(fan_in):
        sources = fan_in.get(port, {})
        if _is_clock(port) and port in graph.wires:
            longest[port] = _Arrival(graph.wires[port][1], port, None)
            continue
        for arrivals, source_arrivals in (
            (longest, longest),
            (longest_untimed, longest if port in added_arcs else longest_untimed),
        ):
            candidates = [
                _Arrival(arrival.time_ns + delay, port, arrival)
                for source, delay in sources.items()
                if (arrival := source_arrivals.get(source))
            ]
            if candidates:
                arrivals[port] = max(candidates, key=lambda candidate: candidate.time_ns)

    _check_all_ports_modelled(graph, longest.keys() - checks.keys(), fan_in)

    endings = [
        (arrival.time_ns + check.setup_ns - longest[check.clock].time_ns, arrival)
        for port, check in checks.items()
        if (arrival := (longest if port in added_checks else longest_untimed).get(port))
    ]
    return _trace_path(*max(endings, key=lambda ending: ending[0])) if endings else None


def _is_clock(port: CellPort) -> bool:
    return port.port in ("CLK", "CLKA", "CLKB")


def _check_all_ports_modelled(graph: TimingGraph, ports: Set[CellPort], fan_in: _Delays) -> None:
    """Raise an error if a path stops at one of `ports`, a data input of a cell that drives a net.

    A cell that drives none is an output buffer, or a LUT that only reserves a LUT RAM's site.
    """
    sources = {source for delays in fan_in.values() for source in delays}
    driving_cells = {source.cell for source, _ in graph.wires.values()}
    for port in (ports & graph.wires.keys()) - sources:
        if port.cell in driving_cells and not _is_clock(port):
            raise NeurocomputerError(
                f"cannot bound the clock: port {port.port} of {graph.cell_types[port.cell]} cell "
                f"{port.cell} has no timing model"
            )


def _model_missing_timing(
    graph: TimingGraph,
) -> tuple[_Delays, dict[CellPort, SetupCheck]]:
    """Return the arcs and setup checks that `graph` lacks for its LUTs, multipliers and RAMs."""
    inputs: dict[str, list[CellPort]] = defaultdict(list)
    for sink in graph.wires:
        if not _is_clock(sink):
            inputs[sink.cell].append(sink)

    arcs: _Delays = {}
    for output, _ in graph.wires.values():
        cell_type = graph.cell_types[output.cell]
        if output in graph.arcs:
            continue
        if _LUT_TYPE.fullmatch(cell_type):
            arcs[output] = {port: LUT_NS[port.port] for port in inputs[output.cell]}
        elif cell_type in MULTIPLIER_NS:
            arcs[output] = dict.fromkeys(inputs[output.cell], MULTIPLIER_NS[cell_type])
        elif _RAM_TYPE.fullmatch(cell_type):
            arcs[output] = {_get_ram_clock(graph, output.cell): RAM_READ_NS}

    timed_inputs = graph.checks.keys() | {port for starts in graph.arcs.values() for port in starts}
    checks = {
        port: SetupCheck(_get_ram_clock(graph, cell), RAM_SETUP_NS)
        for cell, ports in inputs.items()
        if _RAM_TYPE.fullmatch(graph.cell_types[cell])
        for port in ports
        if port not in timed_inputs
    }
    return arcs, checks


def _get_ram_clock(graph: TimingGraph, cell: str) -> CellPort:
    """Return the RAM's only clock input, or else that of port B, whose timing is missing."""
    clock = CellPort(cell, "CLKB")
    return clock if clock in graph.wires else CellPort(cell, "CLK")


def _sort_topologically(fan_in: _Delays) -> list[CellPort]:
    try:
        return list(graphlib.TopologicalSorter(fan_in).static_order())
    except graphlib.CycleError as error:
        raise NeurocomputerError(
            f"cannot bound the clock: cell {error.args[1][0].cell} is in a combinational loop"
        ) from error


def _trace_path(period_ns: float, end: _Arrival) -> TimingPath:
    steps = []
    arrival: _Arrival | None = end
    while arrival:
        steps.append((arrival.time_ns, arrival.port))
        arrival = arrival.previous
    return TimingPath(period_ns, steps[::-1])
