"""Reads the SDF file that nextpnr writes: a routed design's delays, as a graph of cell ports."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

_NAME = r"((?:\\.|[^\s()\\])+)"
_DELAY = r"\([^:()]+:[^:()]+:([^:()]+)\)"
_INSTANCE = re.compile(rf'\(CELLTYPE "([^"]*)"\)\s*\(INSTANCE {_NAME}\)')
_INTERCONNECT = re.compile(rf"\(INTERCONNECT {_NAME} {_NAME} {_DELAY} {_DELAY}")
_IOPATH = re.compile(rf"\(IOPATH {_NAME} {_NAME} {_DELAY} {_DELAY}")
_SETUP = re.compile(rf"\(SETUPHOLD \(\w+ {_NAME}\) \(\w+ {_NAME}\) {_DELAY}")
_PICOSECONDS_PER_NANOSECOND = 1000


class CellPort(NamedTuple):
    cell: str
    port: str


class SetupCheck(NamedTuple):
    clock: CellPort
    setup_ns: float


@dataclass
class TimingGraph:
    """Maximum delays in nanoseconds. Those of wires and arcs are keyed by their end."""

    cell_types: dict[str, str] = field(default_factory=dict)
    #: Each connected input's driver, and the routed delay from it.
    wires: dict[CellPort, tuple[CellPort, float]] = field(default_factory=dict)
    #: The delays to each output from inputs of the same cell, including its clock.
    arcs: dict[CellPort, dict[CellPort, float]] = field(default_factory=lambda: defaultdict(dict))
    checks: dict[CellPort, SetupCheck] = field(default_factory=dict)


def parse_sdf(text: str) -> TimingGraph:
    """Return the graph of `text`, which must have nextpnr's layout and a timescale of 1 ps."""
    graph = TimingGraph()
    for source, sink, *delays in _INTERCONNECT.findall(text):
        graph.wires[_parse_port(sink)] = _parse_port(source), _to_nanoseconds(*delays)
    for block in re.split(r"\(CELL\s", text):
        if not (instance := _INSTANCE.search(block)):
            continue
        cell = _remove_escapes(instance[2])
        graph.cell_types[cell] = instance[1]
        for source, sink, *delays in _IOPATH.findall(block):
            start, end = (
                CellPort(cell, _remove_escapes(source)),
                CellPort(cell, _remove_escapes(sink)),
            )
            graph.arcs[end][start] = _to_nanoseconds(*delays)
        for data, clock, setup in _SETUP.findall(block):
            check = SetupCheck(CellPort(cell, clock), _to_nanoseconds(setup))
            graph.checks[CellPort(cell, _remove_escapes(data))] = check
    return graph


def _remove_escapes(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name)


def _parse_port(path: str) -> CellPort:
    cell, _, port = _remove_escapes(path).rpartition("/")
    return CellPort(cell, port)


def _to_nanoseconds(*picoseconds: str) -> float:
    return max(map(float, picoseconds)) / _PICOSECONDS_PER_NANOSECOND
