"""The cocotb bench: a test for each trial that `cocotb_runner` left in the working folder.

It runs inside the simulator, on the shell that `design` describes.
"""

import itertools
import pickle
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from neurocomputer.golden.commands import Words
from neurocomputer.golden.errors import write_file
from neurocomputer.sim import design
from neurocomputer.sim.cocotb_runner import TRIALS_FILE, VERDICTS_FILE
from neurocomputer.sim.design import HOLD_COMMAND, HOLD_REPLY, LAST, READY, RESET, VALID, Fault
from neurocomputer.sim.trial import Trial, Verdict

_PERIOD_NS = 10
#: Cycles to keep polling a busy core: going to sleep costs as much as several.
_PATIENCE = 8
_PAYLOAD = VALID - 1
_TRIALS: list[Trial] = pickle.loads(Path(TRIALS_FILE).read_bytes())
_verdicts: list[Verdict] = []


@cocotb.test()
@cocotb.parametrize(trial=[cocotb.Param(trial, trial.scenario) for trial in _TRIALS])
async def equals_golden_model(dut: Any, trial: Trial) -> None:
    Clock(dut.clk, _PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    start = _cycle()
    for drive in (RESET, 0):
        dut.drive.value = drive
        await dut.clk.rising_edge
        await dut.clk.falling_edge
    replies: list[Words] = []
    fault = await _exchange(dut, trial, replies)
    verdict = trial.judge(replies, fault, _cycle() - start)
    _verdicts.append(verdict)
    write_file(Path(VERDICTS_FILE), pickle.dumps(_verdicts))
    assert not verdict.mismatch, str(verdict)


def _cycle() -> int:
    return int(get_sim_time("ns")) // _PERIOD_NS


async def _exchange(dut: Any, trial: Trial, replies: list[Words]) -> Fault | None:
    """Drive and watch both streams from one loop, since each wake-up of Python costs dearly."""
    words, ends = design.flatten(trial.commands)
    budgets = design.cycle_budgets(trial.config, words, ends).tolist()
    marked = words.astype(np.int64)
    marked[ends - 1] |= LAST
    commands, packet_ends = marked.tolist(), ends.tolist()
    stalls = itertools.cycle(design.stall_pattern(trial.seed).tolist())
    drive_port, sense_port, falling_edge = dut.drive, dut.sense, dut.clk.falling_edge
    sent = driven = stalled = waited = quiet = hold = 0
    reply: list[int] = []

    while len(replies) < len(budgets):
        sense = int(sense_port.value)
        if stalled and sense & (VALID | _PAYLOAD) != stalled:
            return Fault.WITHDRAWN
        if (left := budgets[len(replies)] - waited) <= 0:
            return Fault.HUNG
        offered = bool(driven & VALID)
        busy = not sense & VALID and (sent == len(commands) or (offered and not sense & READY))
        quiet = quiet + 1 if busy else 0
        if quiet > _PATIENCE:
            # The core is at work, and nothing can move until it says so.
            start = _cycle()
            await First(sense_port.value_change, Timer(left * _PERIOD_NS, "ns"))
            await falling_edge
            waited += _cycle() - start
            continue

        if offered and sense & READY:
            sent, offered = sent + 1, False
        stalled = sense & (VALID | _PAYLOAD) if sense & VALID and not driven & READY else 0
        if sense & VALID and driven & READY:
            reply.append(sense & LAST - 1)
            if sense & LAST:
                if sent < packet_ends[len(replies)]:
                    return Fault.UNASKED
                replies.append(np.array(reply, np.uint32))
                reply, waited = [], 0

        hold = hold if busy else next(stalls)
        drive = 0 if hold & HOLD_REPLY else READY
        if sent < len(commands):
            valid = offered or not hold & HOLD_COMMAND
            drive |= VALID | commands[sent] if valid else ~commands[sent] & _PAYLOAD
        if drive != driven:
            drive_port.value = driven = drive
        await falling_edge
        waited += 1
    return None
