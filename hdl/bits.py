"""The memory of bit vectors, and the gearboxes between its groups and the streams' words."""

import math
from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Array, Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.commands import WORD_BITS
from neurocomputer.hdl.logic import HANDSHAKE, register, step
from neurocomputer.hdl.ram import Ram
from neurocomputer.hdl.sizes import Sizes

#: The flips plane also carries a new state to the flow engine, which turns it into flips.
PLANES = ("state", "flips", "probe", "known")


def planes_layout(width: int) -> data.StructLayout:
    return data.StructLayout(dict.fromkeys(PLANES, width))


def live_lanes(config: Sizes, group: Value) -> Value:
    """The lanes that hold a neuron in this group: the last group may be short."""
    in_last = config.neurons - (config.groups - 1) * config.lanes
    return Mux(group == config.groups - 1, (1 << in_last) - 1, Const(-1, config.lanes))


@dataclass(frozen=True)
class Chunks:
    """Bits move in chunks that divide both a word and a group, so any lane count works."""

    config: Sizes

    @property
    def bits(self) -> int:
        return WORD_BITS if self.config.groups == 1 else math.gcd(self.config.lanes, WORD_BITS)

    @property
    def per_group(self) -> int:
        return math.ceil(self.config.lanes / self.bits)

    @property
    def count(self) -> int:
        return math.ceil(self.config.neurons / self.bits)


class _Cursor:
    """The place of a chunk: in its vector, its word and its group."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self.number = Signal(range(chunks.count))
        self.group = Signal(range(chunks.config.groups))
        self.in_group = Signal(range(chunks.per_group))
        per_word = WORD_BITS // chunks.bits
        self.in_word = (self.number | Const(0, 5))[: per_word.bit_length() - 1]
        self.last = self.number == chunks.count - 1
        self.ends_word = self.last | (self.in_word == per_word - 1)
        self.ends_group = self.in_group == chunks.per_group - 1

    def advance(self, m: Module) -> None:
        m.d.sync += self.number.eq(self.number + 1)
        with m.If(step(m, self.in_group, self._chunks.per_group)):
            m.d.sync += self.group.eq(self.group + 1)
        with m.If(self.last):
            self.rewind(m)

    def rewind(self, m: Module) -> None:
        m.d.sync += Cat(self.number, self.group, self.in_group).eq(0)


class BitMemory(wiring.Component):
    """Four vectors of N bits, read a group of lanes at a time, one cycle after `group`.

    They are filled in order, from a stream's words or bit by bit. The flow engine rewrites whole
    groups of the state and the flips.
    """

    def __init__(self, config: Sizes) -> None:
        self._config, self._chunks = config, Chunks(config)
        super().__init__(
            {
                "group": In(range(config.groups)),
                "planes": Out(planes_layout(config.lanes)),
                # A word is a new state and probe, or with `is_mask` the known bits. Hold it until
                # `word_taken`.
                "word": In(WORD_BITS),
                "word_valid": In(1),
                "word_taken": Out(1),
                "is_mask": In(1),
                "rewind": In(1),
                # A bit of a new state.
                "bit": In(1),
                "bit_valid": In(1),
                "rewrite": In(1),
                "rewritten_group": In(range(config.groups)),
                "new_state": In(config.lanes),
                "new_flips": In(config.lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, chunks = Module(), self._chunks
        padded = planes_layout(chunks.bits * chunks.per_group)
        m.submodules.ram = ram = Ram(
            padded.size, self._config.groups, parts=len(PLANES) * chunks.per_group
        )
        cursor = _Cursor(chunks)
        gathered, gathered_valid = self._gather_bits(m)
        with m.If(self.word_valid | gathered_valid):
            cursor.advance(m)
        with m.If(self.rewind):
            cursor.rewind(m)

        chunk = Mux(gathered_valid, gathered, self.word.word_select(cursor.in_word, chunks.bits))
        here = Cat(cursor.in_group == place for place in range(chunks.per_group))
        is_probe = self.word_valid & ~self.is_mask
        wanted = Signal(planes_layout(chunks.per_group))
        m.d.comb += [
            self.word_taken.eq(cursor.ends_word),
            wanted.flips.eq(Mux(is_probe | gathered_valid, here, 0)),
            wanted.probe.eq(Mux(is_probe, here, 0)),
            wanted.known.eq(Mux(self.word_valid & self.is_mask, here, 0)),
        ]

        # A chunk waits in a register, since the planes lie all over the chip.
        filled = register(m, chunk, "chunk").replicate(chunks.per_group)
        filling = register(m, wanted.as_value(), "filling", reset=True)
        filled_group = register(m, cursor.group, "filled_group")
        written = Signal(padded)
        rewriting = Signal.like(wanted)
        m.d.comb += [
            written.state.eq(self.new_state),
            written.flips.eq(Mux(self.rewrite, self.new_flips, filled)),
            written.probe.eq(filled),
            written.known.eq(filled),
            rewriting.state.eq(-self.rewrite),
            rewriting.flips.eq(-self.rewrite),
            ram.write.eq(filling | rewriting.as_value()),
            ram.write_data.eq(written),
            ram.write_address.eq(Mux(self.rewrite, self.rewritten_group, filled_group)),
            ram.read_address.eq(self.group),
        ]
        m.d.comb += [self.planes[plane].eq(padded(ram.read_data)[plane]) for plane in PLANES]
        return m

    def _gather_bits(self, m: Module) -> tuple[Signal, Signal]:
        gathered = Signal(self._chunks.bits, reset_less=True)
        valid = Signal()
        neuron = Signal(range(self._config.neurons))
        place = (neuron | Const(0, 5))[: self._chunks.bits.bit_length() - 1]
        m.d.sync += valid.eq(0)
        with m.If(self.bit_valid):
            last = step(m, neuron, self._config.neurons)
            m.d.sync += [gathered.bit_select(place, 1).eq(self.bit), valid.eq(last | place.all())]
        return gathered, valid


class Unloader(wiring.Component):
    """Turns groups of bits into words. It moves only while `run` is high.

    `bits` must follow `group` within `LATENCY` cycles, and show group 0 when a run starts. With
    `prefetch`, for a single group that lies far away, they must show a cycle before that.
    """

    LATENCY = 2

    def __init__(self, config: Sizes, *, prefetch: bool = False) -> None:
        self._chunks, self._prefetch = Chunks(config), prefetch
        super().__init__(
            HANDSHAKE
            | {
                "group": Out(range(config.groups)),
                "bits": In(config.lanes),
                "word": Out(WORD_BITS),
                "valid": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, chunks = Module(), self._chunks
        cursor = _Cursor(chunks)
        wait = Signal(range(self.LATENCY + 1))
        earlier = Signal(WORD_BITS)
        chunk = self.bits.word_select(cursor.in_group, chunks.bits)
        if self._prefetch:  # While an even word leaves, the next odd one is fetched, and so on.
            words = [self.bits.word_select(n, chunks.bits) for n in range(chunks.per_group)]
            pair, is_odd = cursor.in_group[1:], cursor.in_group[0]
            even = register(m, Array(words[::2])[pair + is_odd], "even")
            chunk = Mux(is_odd, register(m, Array(words[1::2])[pair], "odd"), even)
        m.d.comb += [self.group.eq(cursor.group), self.word.eq(earlier)]
        m.d.comb += self.word.word_select(cursor.in_word, chunks.bits).eq(chunk)
        with m.If(self.run & (wait != 0)):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(self.run):
            cursor.advance(m)
            m.d.comb += [self.valid.eq(cursor.ends_word), self.done.eq(cursor.last)]
            m.d.sync += earlier.eq(Mux(cursor.ends_word, 0, self.word))
            with m.If(cursor.ends_group & ~cursor.last):
                m.d.sync += wait.eq(self.LATENCY)
        return m
