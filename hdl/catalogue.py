"""The catalogue of stored patterns: a hash table that names a state, and never supplies one."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neurocomputer.golden.backend import Snapshot
from neurocomputer.golden.config import Config
from neurocomputer.hdl.bits import live_lanes
from neurocomputer.hdl.catalogue_tables import Tables, fold
from neurocomputer.hdl.logic import HANDSHAKE, any_later, element, register, step, taps


class Request(IntEnum):
    #: Find the state, or its negation.
    LOOK_UP = 0
    #: List the state that was last looked up.
    ADD = 1
    #: Show entry `wanted_slot` on `index` and `entry_bits`.
    FETCH = 2


def looks_early(config: Config) -> bool:
    """Whether the state is always in view. Its hash is then ready, and a flow is no hindrance."""
    return config.groups == 1


class _Visits:
    """Reads the state a group at a time. Its gathered copy and an entry follow by two cycles."""

    _STAGES = 4

    def __init__(self, m: Module, count: int) -> None:
        self._m = m
        self._visited = Signal()
        visiting = Signal()
        group = Signal(range(count))
        self.valid = taps(m, visiting, self._STAGES, "visiting", reset=True)
        self.groups = taps(m, group, self._STAGES, "visited")
        stages = zip(self.valid, self.groups, strict=True)
        self._ended = [valid & (group == count - 1) for valid, group in stages]
        with m.If(visiting):
            step(m, group, count)

    def each_group(self, *, until: int) -> Value:
        """Visit each group once. True when the last has reached this stage."""
        self._m.d.comb += self.valid[0].eq(~self._visited)
        self._m.d.sync += self._visited.eq((self._visited | self._ended[0]) & ~self._ended[until])
        return self._ended[until]

    def abandon(self) -> None:
        self._m.d.sync += Cat(self._visited, *self.valid[1:]).eq(0)


class Catalogue(wiring.Component):
    """A ring of entries, chained by a hash that a state shares with its negation.

    A chain leads from newer entries to older ones, and a link that does not is stale and ends it.
    So neither clearing nor overwriting has to touch the tables. A look-up takes about
    2 groups + 10 cycles, and groups + 6 more for each other entry of its chain.
    """

    def __init__(self, config: Config, memory: Snapshot | None = None) -> None:
        self._config, self._listed = config, memory.entries if memory else []
        self._slots = range(config.catalogue)
        super().__init__(
            HANDSHAKE
            | {
                "request": In(Request),
                # Start the look-up that the next request will ask for, or start it again.
                "early": In(1),
                "clear": In(1),
                # The stream rule's ring is shorter.
                "streaming": In(1),
                "new_index": In(config.index_bits),
                "wanted_slot": In(self._slots),
                "entry_group": In(range(config.groups)),
                "entry_bits": Out(config.lanes),
                "bits_group": Out(range(config.groups)),
                "state": In(config.lanes),
                # A cycle later, where a placer can gather it however far the lanes spread.
                "gathered_state": Out(config.lanes),
                "found": Out(1),
                "found_negation": Out(1),
                "index": Out(config.index_bits),
                "entries": Out(range(config.catalogue + 1), init=len(self._listed)),
                "adding": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, config = Module(), self._config
        self._tables = tables = Tables(m, config, self._listed)
        self._key = Signal(tables.key_bits)
        self._current = Signal(tables.link)
        self._is_head = Signal()
        self._hashing = Signal()
        first_free = len(self._listed) % config.entries(config.rule)
        self._next_slot = Signal(self._slots, init=first_free)
        self._visits = _Visits(m, config.groups)
        state = register(m, self.state, "gathered")
        m.d.comb += [self.gathered_state.eq(state), self.bits_group.eq(self._visits.groups[0])]
        self._connect_tables(m)
        self._hash(m)
        equal, opposite = self._compare(m)

        with m.FSM():
            with self._looking(m, "IDLE"):
                with m.If(self.run & (self.request == Request.LOOK_UP)):
                    self._look_up(m)
                with m.Elif(self.run & (self.request == Request.ADD)):
                    m.next = "ADD"
                with m.Elif(self.run):
                    m.d.sync += self._current.slot.eq(self.wanted_slot)
                    m.next = "FETCH"
            self._walk(m, equal, opposite)
            self._add_and_fetch(m)
            with self._looking(m, "END"):
                m.d.comb += self.done.eq(1)
                with m.If(self.run):
                    m.next = "IDLE"
        with m.If(self.clear):
            m.d.sync += [self.entries.eq(0), self._next_slot.eq(0)]
        return m

    def _connect_tables(self, m: Module) -> None:
        heads, labels, patterns = self._tables.heads, self._tables.labels, self._tables.patterns
        slot, next_slot = self._current.slot, self._next_slot
        groups, size = self._visits.groups, self._config.groups
        m.d.sync += self.entry_bits.eq(patterns.read_data)
        m.d.comb += [
            heads.read_address.eq(self._key),
            heads.write_address.eq(self._key),
            heads.write_data.eq(Cat(next_slot, 1)),
            labels.read_address.eq(slot),
            labels.write_address.eq(next_slot),
            labels.write_data.eq(Cat(self.new_index, heads.read_data)),
            patterns.read_address.eq(element(slot, size, groups[0] | self.entry_group)),
            patterns.write_address.eq(element(next_slot, size, groups[2])),
            patterns.write_data.eq(self.gathered_state),
        ]

    def _look_up(self, m: Module) -> None:
        m.d.sync += [Cat(self.found, self.found_negation).eq(0), self._is_head.eq(1)]
        m.next = "HEAD" if looks_early(self._config) else "HASH"

    @contextmanager
    def _looking(self, m: Module, state: str) -> Iterator[None]:
        """A state that gives way to an early look-up."""
        with m.State(state):
            yield
            if looks_early(self._config):
                with m.If(self.early):
                    self._visits.abandon()
                    self._look_up(m)

    def _walk(self, m: Module, equal: Value, opposite: Value) -> None:
        """A look-up follows its whole chain: the oldest equal entry is the match."""
        current, label = self._current, self._tables.label(self._tables.labels.read_data)
        recency = Cat(current.slot, current.slot < self._next_slot)
        newer = Signal(len(recency))
        if not looks_early(self._config):
            with m.State("HASH"):
                m.d.comb += self._hashing.eq(self._visits.valid[2])
                with m.If(self._visits.each_group(until=2)):
                    m.next = "READ_HEAD"
            with m.State("READ_HEAD"):  # The table takes a cycle.
                m.next = "HEAD"
        with self._looking(m, "HEAD"):
            m.d.sync += current.eq(self._tables.heads.read_data)
            m.next = "FOLLOW"
        with self._looking(m, "FOLLOW"):
            m.d.sync += [newer.eq(recency), self._is_head.eq(0)]
            m.next = "END"
            is_older = self._is_head | (recency < newer)
            with m.If(current.valid & (current.slot < self.entries) & is_older):
                m.next = "COMPARE"
        with self._looking(m, "COMPARE"), m.If(self._visits.each_group(until=4)):
            m.d.sync += current.eq(label.older)
            with m.If(equal):
                m.d.sync += [self.found.eq(1), self.index.eq(label.index)]
            with m.If(opposite):
                m.d.sync += self.found_negation.eq(1)
            m.next = "FOLLOW"

    def _add_and_fetch(self, m: Module) -> None:
        tables, next_slot = self._tables, self._next_slot
        size = Mux(self.streaming, self._config.entries("stream"), self._config.catalogue)
        with m.State("ADD"):
            m.d.comb += [tables.patterns.write.eq(self._visits.valid[2]), self.adding.eq(1)]
            with m.If(self._visits.each_group(until=2)):
                m.d.comb += [tables.heads.write.eq(1), tables.labels.write.eq(1)]
                m.d.sync += next_slot.eq(Mux(next_slot == size - 1, 0, next_slot + 1))
                with m.If(self.entries != size):
                    m.d.sync += self.entries.eq(self.entries + 1)
                m.next = "END"
        with m.State("FETCH"):  # The tables take a cycle.
            m.next = "FETCHED"
        with m.State("FETCHED"):
            m.d.sync += self.index.eq(tables.label(tables.labels.read_data).index)
            m.next = "END"

    def _hash(self, m: Module) -> None:
        """Fold the gathered group into the key."""
        state, group = self.gathered_state, self._visits.groups[2]
        polarity = Signal()
        negate = Mux(group == 0, state[0], polarity)
        m.d.sync += polarity.eq(negate)
        # As signals, or Amaranth would build the whole of each again for every bit that is used.
        earlier = Signal.like(self._key)
        bits = Signal(len(state))
        m.d.comb += [
            earlier.eq(Mux(group == 0, 0, self._key)),
            bits.eq(Mux(negate, ~state, state) & live_lanes(self._config, group)),
        ]
        with m.If(self._hashing | looks_early(self._config)):
            m.d.sync += self._key.eq(Cat(fold(earlier, bits)))

    def _compare(self, m: Module) -> tuple[Value, Value]:
        """Whether the entry equals the state, or its negation, 4 cycles after the last visit."""
        valid, groups = self._visits.valid, self._visits.groups
        differing = self.entry_bits ^ self.gathered_state
        agreeing = ~differing & live_lanes(self._config, groups[2])
        seen = Signal(2)
        found = Cat(any_later(m, differing, "differing"), any_later(m, agreeing, "agreeing"))
        with m.If(valid[3]):
            m.d.sync += seen.eq(Mux(groups[3] == 0, 0, seen) | found)
        return ~seen[0], ~seen[1]
