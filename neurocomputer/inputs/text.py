"""Text files: their lines, and a leading line of sizes."""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from neurocomputer.inputs import limits

#: Longer lines are truncated in a sample.
SAMPLE_LINE_LENGTH = 2000
_SAMPLE_LINE_COUNT = 40
_CHUNK_BYTES = 1 << 18
_SIZE_LINE = re.compile(r"[1-9]\d{0,6}(?:( *[,;x\t] *| +)[1-9]\d{0,6}(?:\1[1-9]\d{0,6})?)?")
_GREY_VALUE = re.compile(r"[-+]?(0|[1-9]\d{0,3}|\d*[.,]\d+(e[-+]?\d+)?)", re.IGNORECASE)


@dataclass(frozen=True)
class Text:
    path: Path
    #: Line n of the file is `lines[n - 1]`.
    lines: list[str]


def sample_evenly[T](items: Sequence[T]) -> list[T]:
    """A bounded number of evenly spaced items, including the last."""
    return list(items[:: -(len(items) // _SAMPLE_LINE_COUNT + 1)])[::-1]


def sample_content(lines: Sequence[str]) -> list[str]:
    """Up to two consecutive lines at each sampled position, since names may alternate with rows."""
    content = [line for line in lines if line.strip() and not line.startswith("//")]
    indices = {i - offset for i in sample_evenly(range(len(content))) for offset in (0, i > 0)}
    return [content[index] for index in sorted(indices)]


def read_text(path: Path, file: io.BufferedIOBase) -> Text:
    _check_limits(path, file)
    file.seek(0)
    try:
        content = file.read().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}: row {row} is not UTF-8 text: save it as CSV UTF-8") from error
    if "\0" in content:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV UTF-8")
    content = unicodedata.normalize("NFC", content).replace("\r\n", "\n").replace("\r", "\n")
    return Text(path, content.removesuffix("\n").split("\n"))


def _check_limits(path: Path, file: io.BufferedIOBase) -> None:
    """Check the file's size, line count and line length, in constant memory."""
    byte_count = line_count = line_length = 0
    while chunk := file.read(_CHUNK_BYTES):
        limits.check_byte_count(path, byte_count := byte_count + len(chunk), limits.MAX_FILE_BYTES)
        newline = b"\n" if b"\n" in chunk else b"\r"
        if line_length + len(chunk.partition(newline)[0]) > limits.MAX_LINE_BYTES:
            raise ValueError(
                f"{path}: line {line_count + 1} is too long: the limit is "
                f"{limits.MAX_LINE_BYTES:,} bytes"
            )
        line_length = len(chunk.rpartition(newline)[2]) + line_length * (newline not in chunk)
        if (line_count := line_count + chunk.count(newline)) > limits.MAX_LINES:
            raise ValueError(f"{path} has too many lines: the limit is {limits.MAX_LINES:,}")


def split_size_line(text: Text) -> tuple[Text, tuple[int, ...]]:
    """Remove a first line of one to three positive integers that is unlike the line after it."""
    content = (
        (index, line.strip(" \t,;"))
        for index, line in enumerate(text.lines)
        if line.strip() and not line.startswith(("# ", "//"))
    )
    (index, first), (_, second) = next(content, (0, "")), next(content, (0, ""))
    if not second or not (match := _SIZE_LINE.fullmatch(first)):
        return text, ()
    sizes = tuple(map(int, re.findall(r"\d+", first)))
    separator = (match[1] or "").strip(" x") or r"[\s,;]+"
    cells = [cell.strip() for cell in re.split(separator, second[:SAMPLE_LINE_LENGTH])]
    is_similar = len(cells) == len(sizes) and (
        len(second) < 2 * len(first) or all(map(_GREY_VALUE.fullmatch, cells))
    )
    is_art = set(first + second) <= set("1 ")
    if is_similar or is_art or max(sizes) < 2:
        return text, ()
    return Text(text.path, [*text.lines[:index], "", *text.lines[index + 1 :]]), sizes
