"""Fits the cost model's logic prices to Yosys and nextpnr. Run it after a change to the RTL:

    python -m neurocomputer.calibration FOLDER > prices.py && mv prices.py hdl/logic_prices.py

It synthesises every sample, which takes some minutes. FOLDER keeps the counts, so an
interrupted run goes on where it stopped.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from neurocomputer.boards.definition import Board, load_board
from neurocomputer.boards.fit import needs
from neurocomputer.boards.flow import Flow
from neurocomputer.boards.top import board_verilog
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import write_file
from neurocomputer.hdl.core import Core
from neurocomputer.hdl.cost import FAMILY_NAMES, LINK_LOGIC, Resources, logic_terms
from neurocomputer.sim.cache import digest
from neurocomputer.sim.tools import find_tool

_ONE_RULE: dict[str, Any] = {"rules": ["projection"]}
_LEAN: dict[str, Any] = _ONE_RULE | {"deep": False, "catalogue": 0}
SAMPLES = {
    "icebreaker": [
        Config(256, lanes=2, catalogue=208, weight_ram="single-port", read_latency=1, **_ONE_RULE),
        Config(32, lanes=8, multipliers=1, **_LEAN),
        Config(64, lanes=4, catalogue=64),
        Config(128, lanes=1, weight_bits=18, rules=["projection", "stream"], deep=False),
    ],
    "ulx3s-85f": [
        Config(384, lanes=32, multipliers=8),
        Config(16, lanes=1, **_LEAN),
        Config(64, lanes=64, multipliers=2, **_ONE_RULE),
        Config(128, lanes=8, weight_bits=20, rules=["projection", "hebb"], catalogue=0),
    ],
    "tang-nano-9k": [
        Config(128, lanes=8, multipliers=4),
        Config(24, lanes=2, **_LEAN),
        Config(96, lanes=16, multipliers=1, rules=["projection", "stream"], deep=False),
        Config(128, lanes=8, **_ONE_RULE),
    ],
}
#: The share of a design's logic by which one family's price may differ from the others' for the
#: same penalty as a 1% error in one sample. The families share most of their prices.
_SPREAD = 0.1


def count(board: Board, config: Config, folder: Path) -> Resources:
    """What the tools make of a board's design."""
    folder = folder / digest([board.name, repr(config)])
    folder.mkdir(parents=True, exist_ok=True)
    if not (result := folder / "resources.json").exists():
        flow = Flow(board, folder, find_tool("yosys"))
        flow.synthesise(
            board_verilog(board, board.pll(board.clock_mhz), Core(config), config.neurons)
        )
        write_file(result, json.dumps(flow.count()))
    return Resources(*json.loads(result.read_text()))


def fit(samples: list[tuple[str, Config, int]]) -> dict[str, dict[str, float]]:
    """Each family's prices: least squares on the relative error, held near a shared set."""
    terms = [logic_terms(config, family) for family, config, _ in samples]
    measured = np.array([logic - LINK_LOGIC[family] for family, _, logic in samples])
    shares = np.array([list(row.values()) for row in terms]) / measured[:, None]
    scale = shares.max(0)
    shares /= scale
    members = [np.array([[family == name] for family, _, _ in samples]) for name in FAMILY_NAMES]
    matrix = np.hstack([shares, *(shares * member for member in members)])
    penalties = np.repeat([0.01, *[0.01 / _SPREAD] * len(members)], len(scale))
    solution = np.linalg.solve(matrix.T @ matrix + np.diag(penalties**2), matrix.sum(0))
    shared, *differences = solution.reshape(-1, len(scale)) / scale
    return {
        family: dict(zip(terms[0], (shared + difference).round(2).tolist(), strict=True))
        for family, difference in zip(FAMILY_NAMES, differences, strict=True)
    }


def main(folder: Path) -> None:
    samples = []
    for name, configs in SAMPLES.items():
        board = load_board(name)
        for config in configs:
            resources = count(board, config, folder)
            print(name, resources, "estimated as", tuple(needs(board, config)), file=sys.stderr)
            samples.append((board.family.name, config, resources.logic))
    print(
        '"""Logic cells for each of `cost.logic_terms`. `neurocomputer.calibration` writes this."""'
    )
    print(f"\nPRICES: dict[str, dict[str, float]] = {json.dumps(fit(samples), indent=4)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
