"""The host's end of the serial protocol: a `Transport` to a board, real or emulated."""

import itertools
import os
import secrets
import threading
import time
from collections.abc import Sequence

import numpy as np

from neurocomputer.golden.commands import Words
from neurocomputer.golden.frames import (
    BAUD_RATES,
    REPEATABLE,
    TAGS,
    Answer,
    Decoder,
    Frame,
    LinkStatus,
    Request,
    encode_request,
)
from neurocomputer.serial_port import LinkError, Port, SerialPort, format_rates, split_baud
from neurocomputer.serial_window import Window

#: The silence after which the host asks for a status. It starts above a USB bridge's latency
#: timer, and doubles while the board is busy or mute, so that polls never swamp a slow emulator.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.04, 0.16
#: A poll may wait behind a full buffer of commands. An emulator of a large core is this slow.
_SECONDS_PER_WORD = 0.004


class _Watchdog:
    """Counts the time since the last progress, and raises when too much has passed."""

    def __init__(self, name: str, timeout: float, busy_timeout: float) -> None:
        self._name, self._timeout, self._busy_timeout = name, timeout, busy_timeout
        self._checked = time.monotonic()
        self.progress()

    def progress(self) -> None:
        self.pause = _FIRST_PAUSE
        self._waited = self._heard = self._seen_busy = 0.0

    def heard(self, status: LinkStatus) -> None:
        self._heard = self._waited
        if status.accepted != status.answered:
            self._seen_busy = self._waited
        else:
            self.pause = _FIRST_PAUSE

    def back_off(self) -> None:
        self.pause = min(2 * self.pause, _LONGEST_PAUSE)

    def check(self) -> None:
        # The time for which this process was suspended is not the board's fault.
        before, self._checked = self._checked, time.monotonic()
        self._waited += min(self._checked - before, 2 * self.pause)
        if self._waited - self._seen_busy > self._timeout:
            if self._waited - self._heard > self._timeout / 2:
                raise LinkError(
                    f"the board on {self._name} has stopped answering. Check its power and its "
                    "cable, and connect again"
                )
            raise LinkError(
                f"the board on {self._name} answers, but commands or replies keep arriving "
                "damaged. Try another cable, or a lower rate with `neurocomputer build --baud`"
            )
        if self._waited > self._busy_timeout:
            raise LinkError(
                f"the board on {self._name} has been busy with one command for "
                f"{self._busy_timeout:g} s. Wait and connect again, or program it afresh"
            )


class SerialLink:
    """A board on `port`: a device path or a pyserial URL.

    Each of `BAUD_RATES` is tried in turn or, with `port` as `PORT@BAUD`, only that rate.
    Connecting changes nothing in the core, but waits for any commands that an earlier host left.
    A `LinkError` comes after `timeout` seconds of silence (plus 4 ms for each word of the board's
    buffer, once connected), or after `busy_timeout` seconds of work on one command.
    """

    def __init__(
        self, port: str | os.PathLike[str] | Port, *, timeout: float = 3, busy_timeout: float = 600
    ) -> None:
        baud = None
        if isinstance(port, str | os.PathLike):
            name, baud = split_baud(os.fspath(port))
            port = SerialPort(name)
        self._port = port
        self._timeout, self._busy_timeout = timeout, busy_timeout
        self._decoder = Decoder()
        self._lock = threading.Lock()
        self._closed = False
        # A random start, so that what an earlier host left in the bridge cannot pass for an answer.
        self._tags = (tag % TAGS for tag in itertools.count(secrets.randbelow(TAGS)))
        try:
            self.baud, status = self._find_board([baud] if baud else BAUD_RATES)
            #: The board's room for queued commands.
            self.buffer_words = status.buffer_words
            self._timeout += _SECONDS_PER_WORD * self.buffer_words
            #: The next sequence number, or `None` after an exchange that did not finish.
            self._next: int | None = self._wait_until_idle()
        except BaseException:
            self.close()
            raise

    def exchange(self, commands: Sequence[Words] | Words) -> list[Words]:
        """Run each packet (or each row), in order, and return the reply to each.

        One that changes the memory runs exactly once, whatever the line does. After Ctrl-C or a
        `LinkError`, some of the first packets may have run, each whole, and none of the rest.
        """
        packets = [np.asarray(command, "<u4").tobytes() for command in commands]
        for index, packet in enumerate(packets):
            if not 0 < len(packet) // 4 < self.buffer_words:
                raise ValueError(
                    f"packet {index} has {len(packet) // 4} words, and this board takes from 1 to "
                    f"{self.buffer_words - 1}"
                )
        replies = []
        with self._lock:
            if self._closed:
                raise LinkError(f"the link to {self._port.name} is closed")
            # A read that is run again must not see a later change, so the two kinds never overlap.
            for repeatable, group in itertools.groupby(packets, lambda p: p[0] in REPEATABLE):
                first = self._wait_until_idle() if self._next is None else self._next
                window = Window(
                    list(group), repeatable=repeatable, first=first, buffer_words=self.buffer_words
                )
                self._next = None
                self._run(window)
                self._next = window.next
                replies += window.replies
        return [np.frombuffer(reply, "<u4").astype(np.uint32) for reply in replies]

    def close(self) -> None:
        """Release the port. The board keeps its memory."""
        self._closed = True
        self._port.close()

    def _run(self, window: Window) -> None:
        """Keep the window full. At any sign of a loss, send no more until a status has come."""
        watchdog = self._watchdog()
        poll: tuple[Request, int] | None = None
        while not window.done:
            if poll is None and (requests := window.fill()):
                self._port.write(requests)
            octets = self._port.read(watchdog.pause)
            asked, suspect = poll, not octets
            for frame in self._decoder.feed(octets):
                if frame is None or frame.kind == Answer.ALERT:
                    suspect = True
                elif frame.kind == Answer.REPLY:
                    due = window.oldest % TAGS
                    if window.receive(frame.tag, frame.body):
                        watchdog.progress()
                        suspect |= frame.tag != due
                elif poll and (status := self._status(frame, poll[1])):
                    watchdog.heard(status)
                    replay = self._reconcile(window, status)
                    poll, suspect = (Request.REPLAY, next(self._tags)) if replay else None, False
            if suspect and not poll:
                poll = Request.POLL, next(self._tags)
            if poll and (poll != asked or not octets) and not window.done:
                self._port.write(encode_request(*poll))
            if not octets:
                watchdog.back_off()
            watchdog.check()

    def _reconcile(self, window: Window, status: LinkStatus) -> bool:
        try:
            return window.reconcile(status)
        except ValueError as error:
            raise LinkError(
                f"is another program using the board on {self._port.name}? {error}"
            ) from error

    def _wait_until_idle(self) -> int:
        """Let the board finish what it has queued, and return its next sequence number."""
        watchdog, tag, answered = self._watchdog(), next(self._tags), None
        while True:
            status, _ = self._ask(Request.POLL, tag, watchdog.pause)
            if status and status.accepted == status.answered:
                return status.accepted
            if status:
                if status.answered != answered:
                    watchdog.progress()
                watchdog.heard(status)
                tag, answered = next(self._tags), status.answered
                self._decoder.feed(self._port.read(watchdog.pause))
            watchdog.check()
            watchdog.back_off()

    def _find_board(self, rates: Sequence[int]) -> tuple[int, LinkStatus]:
        deadline, pause = time.monotonic() + self._timeout, _FIRST_PAUSE
        refused: set[int] = set()
        while time.monotonic() < deadline and len(refused) < len(rates):
            for baud in rates:
                if not self._port.set_baud(baud):
                    refused.add(baud)
                    continue
                tag, understood = next(self._tags), True
                # Any sound frame shows that this may be the rate, and the answer on its way.
                while understood and time.monotonic() < deadline:
                    status, understood = self._ask(Request.OPEN, tag, pause)
                    if status:
                        return baud, status
            pause = min(2 * pause, max(deadline - time.monotonic(), _FIRST_PAUSE))
        raise LinkError(_explain_no_answer(self._port.name, rates, refused))

    def _ask(self, request: Request, tag: int, seconds: float) -> tuple[LinkStatus | None, bool]:
        """The status that answers a request in time, and whether any sound frame came."""
        self._port.write(encode_request(request, tag))
        deadline, understood = time.monotonic() + seconds, False
        while octets := self._port.read(seconds):
            for frame in filter(None, self._decoder.feed(octets)):
                understood = True
                if status := self._status(frame, tag, opening=request == Request.OPEN):
                    return status, True
            if time.monotonic() > deadline:
                break
        return None, understood

    def _status(self, frame: Frame, tag: int, *, opening: bool = False) -> LinkStatus | None:
        """The status in a frame, if it answers the poll with this tag."""
        if (frame.kind, frame.tag) != (Answer.STATUS, tag):
            return None
        try:
            status = LinkStatus.unpack(frame.body)
        except ValueError as error:
            raise LinkError(f"{self._port.name}: {error}") from error
        if not status.opened and not opening:
            raise LinkError(
                f"the board on {self._port.name} was reset or programmed, and has lost its "
                "memory. Connect again, and store or load the patterns afresh"
            )
        return status

    def _watchdog(self) -> _Watchdog:
        return _Watchdog(self._port.name, self._timeout, self._busy_timeout)


def _explain_no_answer(name: str, rates: Sequence[int], refused: set[int]) -> str:
    """The error message after no status at any of `rates`, of which the port `refused` some."""
    tried = set(rates) - refused
    # With no rate tried, only the one at which the port was opened is known to work.
    usable = min(tried, key=BAUD_RATES.index, default=min(BAUD_RATES))
    refusal = (
        f"the serial driver of {name} refused {format_rates(refused)} baud. A bitstream built for "
        f"a refused rate is unreachable: rebuild it with `neurocomputer build --baud {usable}`"
    )
    if not tried:
        return refusal
    where = "any baud rate" if len(tried) == len(BAUD_RATES) else f"{format_rates(tried)} baud"
    silence = (
        f"no board answers on {name} at {where}. Load a bitstream with `neurocomputer program` "
        "(a board loses it when unplugged), and if the board shows two serial ports, try the other"
    )
    if len(rates) == 1:
        return f"{silence}. Without --baud or @BAUD, every rate is tried"
    return f"{refusal}.\nOtherwise, {silence}" if refused else silence
