"""Every claim is proved, refuted once its unit is broken, and not vacuous."""

import pytest
from amaranth.hdl import Signal

from neurocomputer.hdl.flip_queue import FlipQueue
from neurocomputer.sim.formal import Bench
from neurocomputer.sim.proofs import PROOFS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", PROOFS)
def test_the_proofs_hold(name):
    findings = list(PROOFS[name]().check(name))
    assert [str(finding) for finding in findings if not finding.passed] == []
    assert {finding.kind for finding in findings} == {"claim", "fault", "goal"}


def test_a_false_claim_a_harmless_fault_and_an_impossible_goal_all_fail():
    bench = Bench(queue := FlipQueue(lanes=2, groups=1))
    bench.drive(queue.masks.payload, queue.masks.valid)
    bench.never("false", queue.flips.valid, ("flips__valid", 0))
    bench.reach("impossible", queue.flips.valid & ~queue.busy)
    findings = [(finding.passed, finding.cycles) for finding in bench.check("queue")]
    assert findings == [(False, 3), (False, None), (False, None)]


def test_a_claim_that_fails_only_in_the_first_cycle_is_refuted():
    bench = Bench(FlipQueue(lanes=2, groups=1))
    first = Signal(init=1, reset_less=True)
    bench.m.d.sync += first.eq(0)
    bench.never("started", first, ("flips__valid", 0))
    assert next(bench.check("queue"))[3:] == (1, False)


def test_a_claim_that_holds_in_any_state_is_proved():
    bench = Bench(queue := FlipQueue(lanes=2, groups=1))
    bench.drive(queue.masks.payload, queue.masks.valid)
    bench.never("busy", queue.flips.valid & ~queue.busy, ("busy", 0))
    assert [finding.passed for finding in bench.check("queue")] == [True, True]
