"""How the Wishbone port ends failed accesses, for initiators with and without an `err` input."""

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.window import MAGIC, PATIENCE, STATE, Port
from neurocomputer.hdl.wishbone import WishboneCore

TIMEOUT_CYCLES = 2 * (PATIENCE + 2)
#: Accesses that fail on a stalled core, as (address, write data or None, byte selects).
FAILING_ACCESSES = [
    (Port.REPLY, None, 0xF),
    (Port.COMMAND, None, 0xF),
    (7, None, 0xF),
    (Port.ID, 1, 0xF),
    (Port.ID, 2, 0xF),
    (Port.COMMAND, 1, 0x3),
]


class StalledCore(wiring.Component):
    """Accepts no command and sends no reply."""

    def __init__(self):
        super().__init__(CORE_SIGNATURE)

    def elaborate(self, platform):
        return Module()


def run_accesses(accesses, *, has_err_input, idle_cycles=0):
    """Return each access's terminating signal and read data."""
    design, results = WishboneCore(StalledCore()), []
    bus = design.wb

    async def bench(context):
        for address, data, selects in accesses:
            inputs = {"cyc": 1, "stb": 1, "adr": address, "sel": selects}
            for name, value in (inputs | {"we": data is not None, "dat_w": data or 0}).items():
                context.set(getattr(bus, name), value)
            for _ in range(TIMEOUT_CYCLES):
                *_, ack, err, read_data = await context.tick().sample(bus.ack, bus.err, bus.dat_r)
                assert not (ack and err)
                if ack or (err and has_err_input):
                    results.append(("ack" if ack else "err", read_data))
                    break
            else:
                pytest.fail(f"the access to address {address} timed out")
            context.set(bus.stb, 0)
            for _ in range(idle_cycles):
                await context.tick()

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return results


@settings(max_examples=15)
@given(st.lists(st.sampled_from(FAILING_ACCESSES), min_size=1, max_size=4), st.integers(0, 2))
def test_wishbone_initiator_without_err_gets_ack_and_failed_flag(accesses, idle_cycles):
    reads = [(Port.ID, None, 0xF), (Port.STATE, None, 0xF)]
    *failed, identifier, (_, state) = run_accesses(
        accesses + reads, has_err_input=False, idle_cycles=idle_cycles
    )
    assert failed == [("ack", 0)] * len(accesses)
    assert identifier == ("ack", MAGIC)
    assert {name for name, field in STATE.items() if field.get(state)} == {"room", "failed"}


def test_wishbone_initiator_without_err_write_timeout_gets_ack():
    writes = [(Port.COMMAND, 1, 0xF), (Port.COMMAND_LAST, 2, 0xF)]
    *_, (_, state) = run_accesses([*writes, (Port.STATE, None, 0xF)], has_err_input=False)
    assert {name for name, field in STATE.items() if field.get(state)} == {"open", "failed"}


@pytest.mark.parametrize(
    ("accesses", "idle_cycles"),
    [(FAILING_ACCESSES, 0), ([access for access in FAILING_ACCESSES for _ in range(2)], 1)],
    ids=["back-to-back", "repeated"],
)
def test_wishbone_initiator_with_err_gets_err_for_every_failure(accesses, idle_cycles):
    results = run_accesses(accesses, has_err_input=True, idle_cycles=idle_cycles)
    assert results == [("err", 0)] * len(accesses)
