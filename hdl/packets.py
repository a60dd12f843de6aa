"""The states with which every core takes a command's words and sends its reply's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from amaranth.hdl import Module, Signal, Value

from neurocomputer.golden.commands import HEADER, STATUS, WORD_BITS, Opcode, Status
from neurocomputer.hdl.bits import Unloader

#: The cycles of a command that its counter does not see: the header's, and the last word's two.
_UNCOUNTED_CYCLES = 3


class Start(NamedTuple):
    """How a command begins."""

    #: Whether its header's argument is allowed now.
    allowed: Any
    state: str
    #: The words of payload that it takes in that state.
    words: int = 0
    #: Whether an unfinished load makes it unsafe now.
    blocked: Value | None = None


class Packets:
    """Adds states to the machine that `m` is building, on the streams of `core`.

    The caller supplies REPLY, the state in which every command's answer begins. Each state that
    sends stands still while the reply stream stalls; with `muted`, its word goes nowhere.
    """

    def __init__(self, m: Module, core: Any, neurons: int, *, muted: Any = 0) -> None:
        self.m, self.command, self._reply, self._muted = m, core.command, core.reply, muted
        # The command in hand.
        self.opcode, self.number, self.flag, self.with_distance = (
            Signal(field.width, name=name) for name, field in HEADER.items()
        )
        self.status = Signal(Status)
        #: The packet's last word has been taken; words of this part still to come, less one.
        self._ended = Signal()
        self._words_left = Signal(range(neurons))
        self._starved = Signal()
        self._stalled = self._reply.valid & ~self._reply.ready
        self._cycles = Signal(WORD_BITS)
        with m.If(self._reply.ready):
            m.d.sync += self._reply.valid.eq(0)
        with m.If(~self._stalled & ~self._starved):
            m.d.sync += self._cycles.eq(self._cycles + 1)

    def refuse(self, status: Status) -> None:
        self.m.d.sync += self.status.eq(status)
        self.m.next = "DRAIN"

    @contextmanager
    def idle(self, outside_cycles: int = 0) -> Iterator[None]:
        """The state that takes a header. `outside_cycles` are added to each command's count."""
        m, command = self.m, self.command
        with m.State("IDLE"):
            m.d.comb += command.ready.eq(~self._reply.valid)
            m.d.sync += [
                *(
                    getattr(self, name).eq(command.payload.data[field.bits])
                    for name, field in HEADER.items()
                ),
                self._ended.eq(command.payload.last),
                self._cycles.eq(_UNCOUNTED_CYCLES + outside_cycles),
                self.status.eq(Status.OK),
            ]
            with m.If(command.valid & command.ready):
                m.next = "DECODE"
            yield

    def decode(self, starts: Mapping[Opcode, Start]) -> None:
        """The states that check a header, and that skip the rest of a refused packet."""
        m, command = self.m, self.command
        with m.State("DECODE"), m.Switch(self.opcode):
            for opcode, (allowed, state, words, blocked) in starts.items():
                with m.Case(opcode):
                    self.expect(words)
                    with m.If(~Value.cast(allowed)):
                        self.refuse(Status.BAD_ARGUMENT)
                    if blocked is not None:
                        with m.Elif(blocked):
                            self.refuse(Status.INCOMPLETE)
                    with m.Elif(self._ended != (words == 0)):
                        self.refuse(Status.BAD_LENGTH)
                    with m.Else():
                        m.next = state
            if lacking := [opcode for opcode in Opcode if opcode not in starts]:
                with m.Case(*lacking):
                    self.refuse(Status.BAD_ARGUMENT)
            with m.Default():
                self.refuse(Status.BAD_OPCODE)
        with m.State("DRAIN"):
            m.d.comb += command.ready.eq(~self._ended)
            m.d.comb += self._starved.eq(~self._ended & ~command.valid)
            with m.If(self._ended):
                m.next = "REPLY"
            with m.Elif(command.valid):
                m.d.sync += self._ended.eq(command.payload.last)

    def expect(self, words: int) -> None:
        """Set the length of the payload's next part."""
        self.m.d.sync += self._words_left.eq(max(words - 1, 0))

    @contextmanager
    def taking(self, state: str, *always: Any, ready: Any = 1, final: Any = 1) -> Iterator[None]:
        """A state that takes one part of a payload. The body applies to its last word."""
        m, command, is_last = self.m, self.command, self._words_left == 0
        with m.State(state):
            m.d.comb += [command.ready.eq(ready), self._starved.eq(~command.valid), *always]
            with m.If(command.valid & ready):
                m.d.sync += [
                    self._words_left.eq(self._words_left - 1),
                    self._ended.eq(command.payload.last),
                ]
                with m.If(command.payload.last != (is_last & final)):
                    self.refuse(Status.BAD_LENGTH)
                with m.Elif(is_last):
                    yield

    @contextmanager
    def sending(self, state: str, word: Any, *, valid: Any = 1, last: int = 0) -> Iterator[None]:
        """A state that sends a word. The body applies when it does."""
        m, reply = self.m, self._reply
        with m.State(state), m.If(~self._stalled):
            m.d.sync += [
                reply.valid.eq(valid & ~self._muted),
                reply.payload.data.eq(word),
                reply.payload.last.eq(last),
            ]
            yield

    def send(self, state: str, word: Any, then: str) -> None:
        with self.sending(state, word):
            self.m.next = then

    def status_word(self, **fields: Value) -> Signal:
        """The first word of a reply, with the status and these other fields."""
        word = Signal(WORD_BITS, name="status_word")
        for name, value in (fields | {"status": self.status}).items():
            self.m.d.comb += word[STATUS[name].bits].eq(value)
        return word

    def endings(
        self, identity: Sequence[int], unloader: Unloader, *, to_distance: Any = None
    ) -> None:
        """The states IDENTITY_0 and PATTERN, and CYCLES, to which they lead.

        While `to_distance` is high, PATTERN leads to the caller's state DISTANCE instead.
        """
        m, states = self.m, [f"IDENTITY_{number}" for number in range(len(identity))]
        for state, word, then in zip(states, identity, [*states[1:], "CYCLES"], strict=True):
            self.send(state, word, then)
        with self.sending("PATTERN", unloader.word, valid=unloader.valid):
            m.d.comb += unloader.run.eq(1)
            with m.If(unloader.done):
                m.next = "CYCLES"
                if to_distance is not None:
                    with m.If(to_distance):
                        m.next = "DISTANCE"
        with self.sending("CYCLES", self._cycles, last=1):
            m.next = "IDLE"
