"""The design for Digilent's Arty A7, which only Vivado can build."""

from typing import Any

from amaranth.hdl import ClockDomain, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth_boards.arty_a7 import ArtyA7_35Platform

from neurocomputer.boards.top import PowerOnReset
from neurocomputer.hdl.serial_core import SerialCore, select_baud

#: amaranth-boards gives the 100T the 35T's industrial grade, which is not the part on that board.
PARTS = {"arty-a7-35": "xc7a35ticsg324-1L", "arty-a7-100": "xc7a100tcsg324-1"}
#: The reset is BTN0. Jumper JP2 connects the red RESET button's pin to the USB bridge, so opening
#: the serial port could assert that pin and erase the memory.
PORTS = {"clk100": In(1), "btn0": In(1), "uart_rx": In(1), "uart_tx": Out(1)}
#: The board's FT2232H.
_BRIDGE_BAUD = 12_000_000
_CLOCK_HZ = 100e6
_RESET_CYCLES = 1024


def select_arty_baud(baud: int | None) -> int:
    """Return `baud` or the default rate. Raises `ValueError` if the board cannot run at `baud`."""
    return select_baud(_CLOCK_HZ, _BRIDGE_BAUD, baud)


class Arty:
    """One variant of the board. Both have the same pins, which come from amaranth-boards."""

    def __init__(self, name: str, baud: int | None = None) -> None:
        clock, button, uart = map(ArtyA7_35Platform().lookup, ("clk100", "button", "uart"))
        self.part = PARTS[name]
        self.clock_hz = _CLOCK_HZ
        self.baud = select_arty_baud(baud)
        signals = {"clk100": (clock, clock), "btn0": (button, button)}
        signals |= {f"uart_{line.name}": (line, uart) for line in uart.ios}
        #: Each port's pin and I/O standard.
        self.pins = {
            port: (signal.ios[0].names[0], resource.attrs["IOSTANDARD"])
            for port, (signal, resource) in signals.items()
        }


class ArtyTop(wiring.Component):
    """`core` behind the serial port, on the crystal's clock. BTN0 resets it."""

    def __init__(self, board: Arty, core: wiring.Component, neurons: int) -> None:
        self._design = SerialCore(core, neurons=neurons, clock_hz=board.clock_hz, baud=board.baud)
        super().__init__(PORTS)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.domains.start_up = start_up = ClockDomain(reset_less=True)
        power_on = PowerOnReset(_RESET_CYCLES)
        m.submodules.power_on = DomainRenamer("start_up")(power_on)
        m.submodules.serial = self._design
        m.d.comb += [
            sync.clk.eq(self.clk100),
            start_up.clk.eq(self.clk100),
            power_on.locked.eq(~self.btn0),
            sync.rst.eq(power_on.reset),
            self._design.rx.eq(self.uart_rx),
            self.uart_tx.eq(self._design.tx),
        ]
        return m
