"""The serial protocol's frames: the one definition behind the board's link and the host's.

A frame is a kind, a tag, a body and the CRC-32 of all three, with `END` and `ESCAPE` bytes escaped,
and then `END`. Numbers are little-endian. docs/protocol.md gives the rules of the exchange.
"""

import struct
import zlib
from enum import IntEnum
from typing import NamedTuple, Self

from neurocomputer.golden.commands import Opcode, pattern_words
from neurocomputer.golden.config import MAX_NEURONS

#: Changes with the meaning of any frame. A status of any version starts with it.
LINK_VERSION = 1
#: The rates that a board may use. A host tries them in this order: first those that a default
#: build may use, and last those that some serial drivers refuse.
BAUD_RATES = (
    *(3_000_000, 2_000_000, 1_000_000, 115_200, 921_600, 460_800, 230_400),
    *(4_000_000, 12_000_000, 6_000_000, 8_000_000),
)
#: A start bit, eight data bits and a stop bit.
BITS_PER_BYTE = 10

END = 0x7E
ESCAPE = 0x7D
#: The byte that follows `ESCAPE` has this bit flipped.
ESCAPE_FLIP = 0x20

#: Tags are one byte, so sequence numbers wrap here.
TAGS = 256
#: The size of the ring that holds the newest replies, as they went on the wire.
HISTORY_BYTES = 512
#: Commands that change nothing. The host runs one again if its reply is lost.
REPEATABLE = frozenset(
    {Opcode.IDENTIFY, Opcode.RECALL, Opcode.GET, Opcode.READ_COLUMN, Opcode.READ_ENTRY}
)

_CHECK = struct.Struct("<I")
_REQUEST_HEADER = struct.Struct("<BBH")
_STATUS = struct.Struct("<B?BBH")
#: Kind, tag and CRC.
_ENVELOPE_BYTES = 2 + _CHECK.size


def _worst_reply_bytes(words: int) -> int:
    """A reply's size on the wire if every byte but its kind needs an escape."""
    return 2 * (_ENVELOPE_BYTES + 4 * words)


#: The most commands in flight that change the memory. Their replies, of three words at most,
#: must all stay in the history, along with the `END` before the oldest.
CHANGE_WINDOW = (HISTORY_BYTES - 2) // _worst_reply_bytes(3)
#: The most repeatable commands in flight: half of the tags, so that old and new never mix.
REPEATABLE_WINDOW = TAGS // 2


class Request(IntEnum):
    """The kinds of frame that a host sends."""

    #: Queue a command. The tag is its sequence number.
    RUN = 0
    #: Ask for a status, which will bear the same tag.
    POLL = 1
    #: Start to accept commands, and then as POLL.
    OPEN = 2
    #: Send the history again, and then as POLL.
    REPLAY = 3


class Answer(IntEnum):
    """The kinds of frame that a board sends."""

    #: A command's reply, tagged with its sequence number.
    REPLY = 0x80
    STATUS = 0x81
    #: A status that nobody asked for: the board has dropped a frame.
    ALERT = 0x82


class Frame(NamedTuple):
    kind: int
    tag: int
    body: bytes


class LinkStatus(NamedTuple):
    """The body of a status."""

    version: int
    #: Whether an OPEN has come since the board was reset.
    opened: bool
    #: The sequence number of the next command to be queued.
    accepted: int
    #: The sequence number of the next reply.
    answered: int
    #: The room for queued commands. Each takes one word more than its length.
    buffer_words: int

    @classmethod
    def unpack(cls, body: bytes) -> Self:
        if len(body) != _STATUS.size or body[0] != LINK_VERSION:
            raise ValueError(
                f"the board speaks version {int.from_bytes(body[:1])} of the serial protocol, and "
                f"this package version {LINK_VERSION}: rebuild the bitstream"
            )
        return cls(*_STATUS.unpack(body))


_END, _ESCAPE = bytes([END]), bytes([ESCAPE])
_ESCAPED_END = bytes([ESCAPE, END ^ ESCAPE_FLIP])
_ESCAPED_ESCAPE = bytes([ESCAPE, ESCAPE ^ ESCAPE_FLIP])


def encode(content: bytes) -> bytes:
    """The wire's bytes for a frame's kind, tag and body."""
    checked = content + _CHECK.pack(zlib.crc32(content))
    return checked.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


def encode_request(kind: Request, tag: int, packet: bytes = b"") -> bytes:
    """A host's frame. All but RUN start with an `END` too, which cuts off any unfinished frame."""
    frame = encode(_REQUEST_HEADER.pack(kind, tag % TAGS, len(packet) // 4) + packet)
    return frame if kind == Request.RUN else _END + frame


class Decoder:
    """Finds a board's frames in a stream of bytes, however it is cut up, in bounded memory."""

    _LONGEST = _worst_reply_bytes(MAX_NEURONS + 2)

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, octets: bytes) -> list[Frame | None]:
        """The frames that end in `octets`, with `None` for each damaged one."""
        *finished, rest = (self._unfinished + octets).split(_END)
        self._unfinished = rest[: self._LONGEST]
        return [_decode(escaped) for escaped in finished if escaped]


def _decode(escaped: bytes) -> Frame | None:
    checked = escaped.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    content, check = checked[: -_CHECK.size], checked[-_CHECK.size :]
    if len(checked) < _ENVELOPE_BYTES or check != _CHECK.pack(zlib.crc32(content)):
        return None
    frame = Frame(content[0], content[1], content[2:])
    if frame.kind == Answer.REPLY and (not frame.body or len(frame.body) % 4):
        return None
    return frame if frame.kind in Answer else None


def recall_link_seconds(neurons: int, baud: int, *, with_distance: bool = True) -> float:
    """The time that the link takes for each recall of a long batch, with no mask.

    Commands, replies and the core's work overlap, so a recall takes the longer of this and its time
    in the core. The reply is the longer frame. In the state, the tag and the CRC, 2 bytes in 256
    need an escape on average.
    """
    plain = _ENVELOPE_BYTES + 4 * (4 + with_distance + pattern_words(neurons)) + len(_END)
    escapes = (neurons / 8 + 1 + _CHECK.size) * 2 / 256
    return (plain + escapes) * BITS_PER_BYTE / baud
