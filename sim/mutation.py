"""Random faults in the core, and whether the benches catch them.

One netlist holds all the faults, each behind a switch, so that it is compiled once.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurocomputer.golden.commands import Words
from neurocomputer.golden.config import Config
from neurocomputer.golden.errors import NeurocomputerError, write_file
from neurocomputer.sim import design
from neurocomputer.sim.benches import all_trials, miscounts
from neurocomputer.sim.cache import cached, digest
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.tools import find_tool
from neurocomputer.sim.trial import Trial

#: The least share that passes, of the faults that are seen to change behaviour.
TARGET = 0.95

# Logic that synthesis would drop can hide no fault.
_PREPARE = f"read_verilog core.v; prep -flatten -top {design.TOP}; opt_clean -purge"
_SWITCH = "-ctrl fault 16"
# The first packet after power-up is a fault's number and a patience. A core that gives no reply
# for that long is made to babble, so that a hang is caught without waiting out the cycle budget.
_SWITCHED = """
module switched(
  input clk, rst, command__valid, reply__ready,
  input [32:0] command__payload,
  output command__ready, reply__valid,
  output [32:0] reply__payload
);
  reg [1:0] phase = 0;
  reg [15:0] fault = 0;
  reg [31:0] patience = 0, waited = 0;
  wire ready, valid, running = phase == 3, hung = waited > patience;
  wire [32:0] reply;
  always @(posedge clk) begin
    if (phase == 0) fault <= command__payload[15:0];
    if (phase == 1) patience <= command__payload[31:0];
    if (!rst && (phase < 2 ? command__valid : phase == 2 && reply__ready)) phase <= phase + 1;
    if (!hung) waited <= rst || !running || valid && reply[32] && reply__ready ? 0 : waited + 1;
  end
  assign command__ready = running ? ready : phase < 2;
  assign reply__valid = running ? valid || hung : phase == 2;
  assign reply__payload = running && !hung ? reply : 33'h1ffffffff;
  core core(
    .clk(clk), .rst(rst || !running), .fault(running ? fault : 16'd0),
    .command__payload(command__payload), .command__valid(command__valid), .command__ready(ready),
    .reply__payload(reply), .reply__valid(valid), .reply__ready(reply__ready)
  );
endmodule
"""


class Fate(StrEnum):
    CAUGHT = "caught"
    #: It passed the benches, but changed a reply, or a count of cycles, then or on other seeds.
    MISSED = "missed"
    #: Nothing that was run shows a difference. That is no proof that there is none.
    SILENT = "silent"


class Mutant(NamedTuple):
    number: int
    fault: str
    fate: Fate
    #: The scenario that showed it.
    scenario: str | None


class Campaign:
    """`count` faults, the benches with `seed`, and for survivors the same with `more_seeds`."""

    def __init__(self, config: Config, count: int, seed: int, more_seeds: int) -> None:
        self._config, self._seed = config, seed
        verilog = design.core_verilog(config)
        folder = cached(
            "mutants",
            digest([verilog, Path(__file__), str((count, seed)), find_tool("yosys").version]),
            lambda new: _inject(verilog, count, seed, new),
        )
        self._verilog = (folder / "mutants.v").read_text("utf-8") + _SWITCHED
        self.faults = list(map(_describe, (folder / "faults.ys").read_text("utf-8").splitlines()))
        self._timed = Trial.of(config, "random", seed)
        # On one core and in a mutant's order, since a reset leaves hash chains that cost cycles.
        with NativeCore(config, stall_seed=seed) as core:
            self._benches = self._record(core, seed)
            seeds = range(seed + 1, seed + 1 + more_seeds)
            self._later = [bench for each in seeds for bench in self._record(core, each)]
        slowest = max(reply[-1] for _, replies in self._benches + self._later for reply in replies)
        self._patience = 2 * int(slowest) + 10_000
        if (control := self.judge(0)).fate != Fate.SILENT:
            raise NeurocomputerError(f"the netlist with no fault fails {control.scenario}")

    def run(self) -> Iterator[Mutant]:
        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            yield from pool.map(self.judge, range(1, len(self.faults) + 1))

    def judge(self, number: int) -> Mutant:
        """Try the fault with this number, counted from 1."""
        fault = self.faults[number - 1] if number else "none"
        retimed = None
        with self._core(number, self._seed) as core:
            for trial, expected in self._benches:
                replies = _replies(trial, core)
                if not _equal(replies, expected, slice(-1)):
                    return Mutant(number, fault, Fate.CAUGHT, trial.scenario)
                if not _equal(replies, expected, slice(None)):
                    retimed = trial.scenario
            if not self._counts_honestly(number):
                return Mutant(number, fault, Fate.CAUGHT, "cycles")
            if retimed:
                return Mutant(number, fault, Fate.MISSED, f"{retimed}, in cycles alone")
            for trial, expected in self._later:
                if not _equal(_replies(trial, core), expected, slice(None)):
                    return Mutant(
                        number, fault, Fate.MISSED, f"{trial.scenario}, seed {trial.seed}"
                    )
        return Mutant(number, fault, Fate.SILENT, None)

    def _record(self, core: NativeCore, seed: int) -> list[tuple[Trial, list[Words]]]:
        """The trials of a seed with the sound core's replies, which must be the golden model's."""
        recorded = []
        # The shortest go first, since most faults show anywhere.
        for trial in sorted(all_trials(self._config, seed), key=lambda each: len(each.commands)):
            recorded.append((trial, replies := trial.replies(core)))
            if (verdict := trial.judge(replies, None, core.cycles)).mismatch:
                raise NeurocomputerError(str(verdict))
        return recorded

    def _core(self, number: int, stall_seed: int | None) -> NativeCore:
        core = NativeCore(
            self._config, stall_seed=stall_seed, verilog=self._verilog, top="switched"
        )
        core.exchange([np.array([number, self._patience], np.uint32)])
        return core

    def _counts_honestly(self, number: int) -> bool:
        """Whether the counts of cycles are the harness's own, and the same under stalls."""
        with (
            self._core(number, None) as core,
            self._core(number, self._seed) as stalling,
            contextlib.suppress(design.CoreFaultError),
        ):
            same = _equal(self._timed.replies(core), self._timed.replies(stalling), slice(None))
            return same and not miscounts(core, self._timed.commands)
        return False


def _inject(verilog: str, count: int, seed: int, folder: Path) -> None:
    yosys = find_tool("yosys")
    write_file(folder / "core.v", verilog)
    listing = f"mutate -list {2 * count} -seed {seed} -o listed.ys t:$mem* %n"
    yosys.run("-q", "-p", f"{_PREPARE}; write_rtlil core.il; {listing}", cwd=folder)
    listed = (folder / "listed.ys").read_text("utf-8").splitlines()
    # A switch in a clock's path would make the sound core race.
    usable = [line for line in listed if "-port CLK" not in line]
    chosen = np.random.default_rng(seed).permutation(usable)[:count]
    commands = (
        line.replace("mutate", f"mutate {_SWITCH} {number}", 1) + "\n"
        for number, line in enumerate(chosen, 1)
    )
    write_file(folder / "faults.ys", "".join(commands))
    # A fault may select two arms of a case at once, which a parallel case would stop at.
    write = "write_verilog -noattr -noparallelcase mutants.v"
    yosys.run("-q", "-p", f"read_rtlil core.il; script faults.ys; opt_clean; {write}", cwd=folder)


def _describe(command: str) -> str:
    options = dict(re.findall(r"-(\w+) (\S+)", command))
    place = f"{options['wire']}[{options.get('wirebit', 0)}]" if "wire" in options else "a bit"
    cell = options["cell"].removeprefix("$flatten").replace("\\", "")
    return f"{options['mode']} on {place} at {cell} {options['port']}[{options['portbit']}]"


def _replies(trial: Trial, core: NativeCore) -> list[Words]:
    try:
        return trial.replies(core)
    except design.CoreFaultError:
        return []


def _equal(replies: Sequence[Words], expected: Sequence[Words], words: slice) -> bool:
    return [each[words].tobytes() for each in replies] == [
        each[words].tobytes() for each in expected
    ]
