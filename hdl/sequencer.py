"""The sequencer: takes a command, checks it, and runs its routine on the units."""

from typing import Any

from amaranth.hdl import Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.commands import (
    Loading,
    Method,
    Opcode,
    Register,
    StoreMode,
    pattern_words,
)
from neurocomputer.golden.config import RULES, Config
from neurocomputer.golden.randomness import Purpose
from neurocomputer.hdl.housekeeping import Housekeeping
from neurocomputer.hdl.learning import Learning
from neurocomputer.hdl.logic import at_least
from neurocomputer.hdl.packets import Start
from neurocomputer.hdl.ports import CORE_SIGNATURE
from neurocomputer.hdl.recalling import Recalling
from neurocomputer.hdl.replying import Replying
from neurocomputer.hdl.script import Routine, Script, Units
from neurocomputer.hdl.unlearning import Unlearning


class Sequencer(wiring.Component):
    """One state machine. A payload goes only to scratch space until its packet has proved whole."""

    def __init__(self, config: Config, units: Units, memory: Snapshot | None = None) -> None:
        self._config, self._units, self._memory = config, units, memory
        super().__init__(dict(CORE_SIGNATURE.members) | {"weights_changed": In(1)})

    def elaborate(self, platform: Any) -> Module:
        m, units = Module(), self._units
        self._script = s = Script(m, self, self._config, units, self._memory)
        self._learning, self._recalling = Learning(s), Recalling(s)
        replying = Replying(s, self._recalling)
        housekeeping = Housekeeping(s, self.command.payload.data, self._learning, self._recalling)
        routines: list[Routine] = [housekeeping, self._learning, self._recalling, replying]
        if "hebb" in self._config.rules:
            routines.append(Unlearning(s))
        self._connect_registers(m)

        altered = Signal(reset_less=True)  # Since power-up: no reset can bring the contents back.
        if s.preloaded:
            with m.If(self.weights_changed | (units.catalogue.adding if units.catalogue else 0)):
                m.d.sync += altered.eq(1)
        with m.FSM(init="WAKE" if s.preloaded else "ERASE"):
            if s.preloaded:
                housekeeping.wake(altered)
            self._take_header(m)
            self._take_payloads(m)
            for routine in routines:
                routine.build()
        with m.If(self.weights_changed):
            m.d.sync += self._recalling.stale.eq(1)
        return m

    def _connect_registers(self, m: Module) -> None:
        s, units, registers = self._script, self._units, self._script.registers
        m.d.comb += [
            units.vector.named.eq(s.number),
            units.vector.keys[Purpose.DITHER].eq(registers[Register.UPDATES]),
            units.vector.keys[Purpose.FREE_NEURONS].eq(self._recalling.rounds),
            units.bits.word.eq(self.command.payload.data),
            units.normaliser.energy.eq(units.vector.dot),
        ]
        if "hebb" in self._config.rules:
            key = registers[Register.SEED] ^ registers[Register.STEPS]
            m.d.comb += units.vector.keys[Purpose.UNLEARNING].eq(key)
        if catalogue := units.catalogue:
            m.d.comb += [
                registers[Register.ENTRIES].eq(catalogue.entries),
                catalogue.streaming.eq(s.rule_is("stream")),
                catalogue.new_index.eq(registers[Register.COUNT]),
            ]

    def _starts(self) -> dict[Opcode, Start]:
        s, number, registers = self._script, self._script.number, self._script.registers
        neurons, pattern = self._config.neurons, pattern_words(self._config.neurons)
        unlearnt = Const(0)
        if "hebb" in self._config.rules:
            moved = registers[Register.STEPS].any() | registers[Register.EXPONENT].any()
            unlearnt = s.rule_is("hebb") & moved
        needs_deep = (number == Method.DEEP) | s.flag
        can_store = (number == StoreMode.LIST) | (number.matches(*StoreMode) & ~unlearnt)
        can_recall = number.matches(*Method) & (self._recalling.deep_applies | ~needs_deep)
        writable = (name for name, spec in s.specs.items() if spec.writable)
        is_column = ~at_least(number, neurons)
        loading = registers[Register.LOADING]
        weights_partial = (loading & Loading.COLUMN_WRITTEN.value).any()
        store_blocked = weights_partial & (number[:2] != StoreMode.LIST)
        return {
            Opcode.IDENTIFY: Start(True, "REPLY"),
            Opcode.CLEAR: Start(number.matches(*map(RULES.index, self._config.rules)), "CLEAR"),
            Opcode.STORE: Start(can_store, "TAKE_PATTERN", pattern, store_blocked),
            Opcode.RECALL: Start(can_recall, "TAKE_PATTERN", pattern, loading.any()),
            Opcode.UNLEARN: Start(s.rule_is("hebb"), "TAKE_VALUE", 1, weights_partial),
            Opcode.GET: Start(number.matches(*s.specs), "GET"),
            Opcode.SET: Start(number.matches(*writable), "TAKE_VALUE", 1),
            Opcode.READ_COLUMN: Start(is_column, "READ_COLUMN"),
            Opcode.WRITE_COLUMN: Start(is_column, "TAKE_COLUMN", neurons),
            Opcode.READ_ENTRY: Start(number < registers[Register.ENTRIES], "READ_ENTRY"),
        }

    def _take_header(self, m: Module) -> None:
        s = self._script
        with s.idle():
            m.d.comb += self._units.bits.rewind.eq(1)
            m.d.sync += [self._units.vector.x_address.eq(0), s.outcome.eq(0)]
            self._recalling.reset_counts()
        s.decode(self._starts())

    def _take_payloads(self, m: Module) -> None:
        s, bits, vector = self._script, self._units.bits, self._units.vector
        word, valid = self.command.payload.data, self.command.valid
        is_store = s.opcode == Opcode.STORE
        masked = ~is_store & s.flag & self._config.deep
        with s.taking(
            "TAKE_PATTERN", bits.word_valid.eq(valid), ready=bits.word_taken, final=~masked
        ):
            self._recalling.begin()
            with m.If(is_store):
                m.next = "STORE"
            if self._config.deep:
                with m.Elif(masked):
                    s.expect(pattern_words(self._config.neurons))
                    m.next = "TAKE_MASK"
        if self._config.deep:
            with s.taking(
                "TAKE_MASK", bits.word_valid.eq(valid), bits.is_mask.eq(1), ready=bits.word_taken
            ):
                m.next = "RECALL"
        with s.taking("TAKE_VALUE"):
            m.d.sync += s.argument.eq(word)
            m.next = "CHECK_VALUE"
            if "hebb" in self._config.rules:
                with m.If(s.opcode == Opcode.UNLEARN):
                    m.next = "UNLEARN"
        with s.taking("TAKE_COLUMN", vector.x_write.eq(valid)):
            m.next = "CHECK_COLUMN"
