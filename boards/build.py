"""From a board and a configuration to a bitstream that meets timing, and its report."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth.lib import wiring

from neurocomputer.boards.definition import FAMILIES, Board
from neurocomputer.boards.family import Pll
from neurocomputer.boards.fit import shortage
from neurocomputer.boards.flow import ROUTING_LOG, Flow, Routed, Yosys
from neurocomputer.boards.report import REPORT
from neurocomputer.boards.top import board_verilog, link_baud
from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError, write_file
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.hdl.core import Core
from neurocomputer.hdl.cost import Resources
from neurocomputer.hdl.uart import MIN_CYCLES_PER_BIT

#: Another clock means another baud divider, and so another placement, whose speed differs by a few
#: per cent. A clock that is meant to work next time stays this far below the one measured.
CLOCK_MARGIN = 0.93
#: The most clocks that one build tries.
MOST_CLOCKS = 3
_SLOW_LOGIC = 30_000


class TimingError(NeurocomputerError):
    """The routed design is too slow for its clock. `clock_mhz` is one that should work, if any."""

    def __init__(self, message: str, clock_mhz: float | None) -> None:
        super().__init__(message)
        self.clock_mhz = clock_mhz


@dataclass(frozen=True)
class _Attempt:
    pll: Pll
    seed: int
    resources: Resources
    routed: Routed

    @property
    def meets_timing(self) -> bool:
        return self.routed.fmax_mhz >= self.pll.mhz


def build(
    board: Board,
    config: Config | RecallOnlyConfig,
    output: Path,
    yosys: Yosys,
    *,
    clock_mhz: float | None = None,
    baud: int | None = None,
    seeds: Sequence[int] = (0,),
    core: Callable[..., wiring.Component] = Core,
    memory: Snapshot | None = None,
    quantisation: dict[str, Any] | None = None,
    progress: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Write a bitstream and `report.json` into `output`, and return the report.

    The first of `seeds` that meets timing is used. If none does, an explicit `clock_mhz` raises
    `TimingError`; the board's own clock gives way to one that the routed design allows.
    `baud` fixes the serial port's rate, which by default is the fastest up to 3 Mbaud.

    `core(config)` makes any component with `CORE_SIGNATURE`. With a `memory`, the call is
    `core(config, memory=memory)`, and the component must start up holding it. `quantisation`,
    the recall that a recall-only core has lost, goes into the report.
    """
    pll = select_pll(board, config, clock_mhz, baud)
    if not seeds:
        raise ValueError("a build needs at least one placer seed")
    single_port = isinstance(config, Config) and config.weight_ram == "single-port"
    if memory is not None and single_port and board.resources.sprams:
        raise ValueError(
            f"the {board.device}'s SPRAM cannot be initialised, so it cannot start up holding a "
            "memory: load the memory over the serial port"
        )
    preload = {} if memory is None else {"memory": memory}

    output.mkdir(parents=True, exist_ok=True)
    flow = Flow(board, output, yosys)
    for name in {REPORT, *(family.bitstream for family in FAMILIES.values())}:
        (output / name).unlink(missing_ok=True)

    for _ in range(MOST_CLOCKS if clock_mhz is None else 1):
        progress(f"Synthesising for {round(pll.mhz, 2):g} MHz")
        flow.synthesise(board_verilog(board, pll, core(config, **preload), config.neurons, baud))
        attempts = _try_seeds(flow, pll, seeds, progress)
        best = max(attempts, key=lambda attempt: attempt.routed.fmax_mhz)
        # The best of several seeds is luck, which the next placement will not have.
        slower = _safe_pll(board, min(attempt.routed.fmax_mhz for attempt in attempts), baud)
        if best.meets_timing or slower is None:
            break
        pll = slower
    if not best.meets_timing:
        raise _timing_error(best, slower, baud, output)

    progress("Writing the bitstream")
    report = _report(flow, config, best, link_baud(board, best.pll, baud), flow.pack())
    if quantisation:
        report["quantisation"] = quantisation
    write_file(output / REPORT, json.dumps(report, indent=2) + "\n")
    return report


def select_pll(
    board: Board, config: Config | RecallOnlyConfig, clock_mhz: float | None, baud: int | None
) -> Pll:
    """Return the first clock to try. Raises `ValueError` for an impossible clock or `baud`."""
    pll = board.pll(board.clock_for(config) if clock_mhz is None else clock_mhz)
    link_baud(board, pll, baud)
    return pll


def _try_seeds(
    flow: Flow,
    pll: Pll,
    seeds: Sequence[int],
    progress: Callable[[str], None],
) -> list[_Attempt]:
    """Route with each seed in turn, up to the first that meets timing at this clock."""
    board, clock = flow.board, f"{round(pll.mhz, 2):g} MHz"
    resources = flow.count()
    if lack := shortage(resources, board.resources):
        raise NeurocomputerError(f"the design does not fit {board.name}: it needs {lack}")
    if resources.logic > _SLOW_LOGIC:
        progress(f"{resources.logic:,} logic cells may take half an hour to place and route")

    attempts = []
    for seed in seeds:
        routed = flow.route(pll.mhz, seed, progress, resources)
        attempts.append(_Attempt(pll, seed, resources, routed))
        progress(f"Seed {seed} reaches {routed.fmax_mhz:.2f} MHz, against {clock}")
        if attempts[-1].meets_timing:
            break
    return attempts


def _safe_pll(board: Board, fmax_mhz: float, baud: int | None) -> Pll | None:
    """The clock to try after a design has reached `fmax_mhz`, if the PLL and `baud` allow one."""
    slowest = next(pll for pll in board.plls if pll.mhz * 1e6 >= (baud or 0) * MIN_CYCLES_PER_BIT)
    if fmax_mhz < slowest.mhz:
        return None
    return board.pll(max(CLOCK_MARGIN * fmax_mhz, round(slowest.mhz, 2)))


def _timing_error(
    best: _Attempt, slower: Pll | None, baud: int | None, output: Path
) -> TimingError:
    clock_mhz = round(slower.mhz, 2) if slower else None
    if clock_mhz:
        advice = f"{clock_mhz:g} MHz should work: use --clock {clock_mhz:g}, or try more --seeds"
    elif baud and baud * MIN_CYCLES_PER_BIT > best.routed.fmax_mhz * 1e6:
        advice = f"A clock that slow cannot run {baud} baud: try a lower --baud, or more --seeds"
    else:
        advice = "The PLL makes no clock that slow: try fewer --lanes, or more --seeds"
    return TimingError(
        f"timing failed, so there is no bitstream: the routed design reaches "
        f"{best.routed.fmax_mhz:.2f} MHz, not {round(best.pll.mhz, 2):g}.\n{advice}.\n"
        f"The critical path is in {output / ROUTING_LOG}",
        clock_mhz,
    )


def _report(
    flow: Flow, config: Config | RecallOnlyConfig, best: _Attempt, baud: int, bitstream: Path
) -> dict[str, Any]:
    board = flow.board
    return {
        "board": board.name,
        "neurons": config.neurons,
        "lanes": config.lanes,
        "weight_bits": config.weight_bits,
        "bitstream": bitstream.name,
        "bitstream_sha256": hashlib.sha256(bitstream.read_bytes()).hexdigest(),
        "clock_mhz": round(best.pll.mhz, 4),
        "fmax_mhz": round(best.routed.fmax_mhz, 4),
        "critical_path": best.routed.critical_path,
        "untimed_path": best.routed.untimed_path,
        "baud": baud,
        "resources": best.resources._asdict(),
        "available": board.resources._asdict(),
        "config": config.as_dict(),
        "seed": best.seed,
        "tools": flow.versions(),
        "definition": board.as_dict(),
    }
