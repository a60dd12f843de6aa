"""A core behind a Wishbone B4 classic port."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.commands import WORD_BITS
from neurocomputer.hdl.window import ADDRESS_BITS, WORD_BYTES, Window

#: As the initiator sees it. Addresses count words.
WISHBONE = wiring.Signature(
    {
        "cyc": Out(1),
        "stb": Out(1),
        "we": Out(1),
        "adr": Out(ADDRESS_BITS),
        "sel": Out(WORD_BYTES),
        "dat_w": Out(WORD_BITS),
        "dat_r": In(WORD_BITS),
        "ack": In(1),
        "err": In(1),
    }
)


class WishboneCore(wiring.Component):
    """The registers of `hdl.window` on `wb`. An access takes 2 cycles if the core is ready.

    A failed access ends with `err`. An initiator that has no `err` input keeps presenting it, so
    the access runs once more, and then ends with `ack` whatever the result. `ack` and `err` are
    never high together, which rule 3.45 of the specification forbids.
    """

    def __init__(self, core: wiring.Component) -> None:
        self.core = core
        super().__init__({"wb": In(WISHBONE), "irq": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m, bus = Module(), self.wb
        m.submodules.window = window = Window(self.core)
        selected = bus.cyc & bus.stb
        done = Signal()
        error = Signal()
        access = Cat(bus.we, bus.adr, Mux(bus.we, Cat(bus.sel, bus.dat_w), 0))
        previous_access = Signal(len(access), reset_less=True)
        after_error = Signal()
        error_ignored = after_error & selected & (access == previous_access)
        m.d.sync += [
            previous_access.eq(access),
            after_error.eq(bus.err | (error_ignored & ~done)),
            done.eq(window.done),
            error.eq(window.error & ~error_ignored),
            bus.dat_r.eq(window.read_data),
        ]
        m.d.comb += [
            window.request.eq(selected & ~done),
            window.write.eq(bus.we),
            window.address.eq(bus.adr),
            window.write_data.eq(bus.dat_w),
            window.strobes.eq(bus.sel),
            bus.ack.eq(selected & done & ~error),
            bus.err.eq(selected & done & error),
            self.irq.eq(window.irq),
        ]
        return m
