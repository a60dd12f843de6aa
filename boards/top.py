"""The whole design on a board: a PLL, a power-on reset, and a core behind a serial port."""

import math

from amaranth import ClockDomain, DomainRenamer, Module, Signal
from amaranth.lib import cdc, wiring

from neurocomputer.boards.definition import Board
from neurocomputer.boards.family import DESIGN, Pll
from neurocomputer.hdl.serial_core import SerialCore, select_baud
from neurocomputer.hdl.verilog import to_verilog

#: An iCE40's block RAM reads as zero for about 3 us after configuration, whatever the clock does.
START_UP_MICROSECONDS = 20


class PowerOnReset(wiring.Component):
    """Holds `reset` until `locked` has been high for at least `cycles` cycles without a break.

    Every register starts at zero, which is the only initial value that an iCE40 has.
    """

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"locked": wiring.In(1), "reset": wiring.Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        locked = Signal()
        running = Signal()
        waited = Signal(self._cycles.bit_length() + 1)
        m.submodules.synchroniser = cdc.FFSynchronizer(self.locked, locked)
        with m.If(~locked):
            m.d.sync += waited.eq(0)
        with m.Elif(~waited[-1]):
            m.d.sync += waited.eq(waited + 1)
        m.d.sync += running.eq(waited[-1])
        m.d.comb += self.reset.eq(~running)
        return m


class Top(wiring.Component):
    """Clocks and resets `design`, a component with `rx` and `tx`, and ties the board's pins."""

    def __init__(self, board: Board, pll: Pll, design: wiring.Component) -> None:
        self._board, self._pll, self._design = board, pll, design
        ties = {
            port.name: wiring.In(1) if tie.level is None else wiring.Out(1)
            for port, tie in board.tie_ports.items()
        }
        super().__init__({"crystal": wiring.In(1), "rx": wiring.In(1), "tx": wiring.Out(1)} | ties)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.domains.start_up = start_up = ClockDomain(reset_less=True)
        power_on = PowerOnReset(math.ceil(START_UP_MICROSECONDS * self._pll.mhz))
        m.submodules.power_on = DomainRenamer("start_up")(power_on)
        m.submodules.pll = self._board.family.pll_instance(
            self._board, self._pll, crystal=self.crystal, clock=sync.clk, locked=power_on.locked
        )
        m.submodules.design = self._design
        m.d.comb += [
            start_up.clk.eq(sync.clk),
            sync.rst.eq(power_on.reset),
            self._design.rx.eq(self.rx),
            self.tx.eq(self._design.tx),
        ]
        for port, tie in self._board.tie_ports.items():
            if tie.level is not None:
                m.d.comb += getattr(self, port.name).eq(tie.level)
        return m


def link_baud(board: Board, pll: Pll, baud: int | None = None) -> int:
    """The serial port's rate: `baud`, checked against the board and `pll`, or the default."""
    return select_baud(pll.mhz * 1e6, board.baud, baud)


def board_verilog(
    board: Board, pll: Pll, core: wiring.Component, neurons: int, baud: int | None = None
) -> str:
    """The Verilog of `core`, behind the board's serial port."""
    baud = link_baud(board, pll, baud)
    design = SerialCore(core, neurons=neurons, clock_hz=pll.mhz * 1e6, baud=baud)
    return to_verilog(Top(board, pll, design), DESIGN)
