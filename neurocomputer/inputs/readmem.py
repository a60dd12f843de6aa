"""Lines of binary or hex words: `$readmemb` and `$readmemh` files, and bit strings with names."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurocomputer.golden.backend import Patterns
from neurocomputer.inputs import limits
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.cells import parse_number
from neurocomputer.inputs.files import get_suffix
from neurocomputer.inputs.label_columns import get_label_rank
from neurocomputer.inputs.matrix import Caption, Matrix, Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.text import SAMPLE_LINE_LENGTH, Text, sample_content
from neurocomputer.inputs.words import Words, decode_words
from neurocomputer.text_formatting import escape_text

SUFFIXES = (".hex", ".mem")
_RADIXES = {"binary": 2, "decimal": 10, "hex": 16}
#: The first line of the files that `format_readmemh` writes.
_DECLARATION = re.compile(r"// \$readmemh: reg \[0:(\d{1,5})\]")
_COMMENT = re.compile(r"//|(?:^|\s)#(?=\s)|^#(?![^\s,;]*[,;\t ]+[01]{4})")
_BLOCK_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ADDRESS = re.compile(r"(?<!\S)@([0-9a-fA-F][0-9a-fA-F_]*)(?![^\s])")
_SEPARATORS = ' \t,;:|"'
_TOKEN = re.compile(f"[^{_SEPARATORS}]+")
_WORD = re.compile(r"(?:0[xX]|0b(?=[01_]{4,}$)|\d*'[bhBH]?)?([0-9a-fA-F][0-9a-fA-F_]*)")
#: A line of wider words may be one pattern or several.
_MAX_JOINED_WORD_BITS = 16
_MAX_LABEL_DIGITS = 6


class _Line(NamedTuple):
    number: int
    address: int | None
    content: str
    comment: str


class _Record(NamedTuple):
    """A line of words, with the text before and after them."""

    line: _Line
    words: list[str]
    prefix: str = ""
    suffix: str = ""


def format_readmemh(patterns: Patterns, names: Sequence[str]) -> str:
    """One hex word per pattern. Bit i of a pattern is bit i of a `reg [0:N-1]`."""
    pattern_count, neurons = patterns.shape
    packed = np.packbits(np.pad(patterns > 0, ((0, 0), (-neurons % 8, 0))), axis=1)
    digit_count = -(-neurons // 4)
    lines = [f"// $readmemh: reg [0:{neurons - 1}] patterns [0:{pattern_count - 1}];"]
    for word, name in zip(packed, names, strict=True):
        lines.append(f"{word.tobytes().hex()[-digit_count:]} // {escape_text(name)}")
    return "\n".join(lines) + "\n"


def _get_digits(token: str) -> str:
    """The digits of a word, or "" if the token is not one."""
    match = _WORD.fullmatch(token)
    return match[1].replace("_", "") if match else ""


def _is_not_number(token: str) -> bool:
    return math.isnan(parse_number(token))


def _find_word_length(tokens: Sequence[str]) -> int:
    """The word length that accounts for the most digits."""
    counts = Counter(map(len, map(_get_digits, tokens)))
    return max(counts, key=lambda length: (length * counts[length], length), default=0)


def has_words(text: Text, options: ReadOptions) -> bool:
    """Whether a sample of the lines holds words of one length, and not a table's numbers."""
    if options.word_bits or _DECLARATION.match(text.lines[0]):
        return True
    sample = sample_content(_remove_block_comments(text.lines))
    contents = [_strip_annotations(line[:SAMPLE_LINE_LENGTH]) for line in sample]
    rows = [tokens for content in contents if (tokens := _TOKEN.findall(content))]
    tokens = [token for row in rows for token in row]
    length = _find_word_length(tokens)
    has_addresses = any(map(_ADDRESS.match, sample))
    if length < 2 and not has_addresses:
        return get_suffix(text.path) in SUFFIXES and any("//" in line for line in text.lines)
    words = [token for token in tokens if len(_get_digits(token)) == length]
    is_single_column = 2 * sum(len(row) == 1 for row in rows) > len(rows)
    is_verilog = has_addresses or get_suffix(text.path) in SUFFIXES
    if is_verilog and "," not in "".join(contents):
        return True
    if is_single_column and (is_verilog or length > 3 or any(map(_is_not_number, words))):
        return True
    # Beside its words, a line has an index and a label at most.
    others = [token for token in tokens if len(_get_digits(token)) != length]
    numbers = [token for token in others if not _is_not_number(token)]
    digit_count = sum(min(len(number), _MAX_LABEL_DIGITS) for number in numbers)
    if len(numbers) > 2 * len(rows) or 4 * digit_count > length * len(words):
        return False
    is_padded = any(word.startswith("0") for word in words)
    if all(set(_get_digits(word)) <= {"0", "1"} for word in words):
        return length > 3 or is_padded or is_single_column
    # A table's header and names may be hex digits, but not the cells within it.
    last_rows = rows[-max(1, len(rows) // 3) :]
    cells = [token for row in last_rows for token in row[2:-2] or row[1:-1] or row]
    if any(len(_get_digits(cell)) == length and _is_not_number(cell) for cell in cells):
        return True
    return options.threshold is None and is_padded and all(map(str.isdigit, words))


def read_words(text: Text, options: ReadOptions) -> Matrix:
    if declaration := _DECLARATION.match(text.lines[0]):
        options = replace(options, format="hex", word_bits=int(declaration[1]) + 1)
    records, captions = _parse_records(text, options)
    if not records:
        raise ValueError(f"{text.path} holds no words")
    records = _sort_by_address(text, records)
    records, names = _split_names(text, records, captions, options)
    digits = [word for record in records for word in record.words]
    line_numbers = [record.line.number for record in records for _ in record.words]
    radix = _RADIXES.get(options.format or "") or _infer_radix(text, digits, line_numbers, options)
    matrix = decode_words(Words(str(text.path), radix, digits, line_numbers), options)
    matrix = replace(matrix, captions=captions)
    if not _is_line_one_row(matrix, records, options) and not names:
        return matrix
    for record in records:
        if len(record.words) != len(records[0].words):
            raise ValueError(
                f"{text.path}: line {record.line.number} has {len(record.words)} words, but line "
                f"{records[0].line.number} has {len(records[0].words)}"
            )
    comments = [record.line.comment for record in records]
    return replace(
        matrix,
        values=matrix.values.reshape(len(records), -1),
        locate=lambda row, _: f"line {records[row].line.number}",
        names=names or (Names(comments, "the comments") if all(comments) else None),
        is_labelled=bool(names or declaration),
        line_numbers=[record.line.number for record in records],
    )


def _remove_block_comments(lines: list[str]) -> list[str]:
    def blank_comment(match: re.Match[str]) -> str:
        return match[0] if match[0].startswith("//") else " " + "\n" * match[0].count("\n")

    if not any("/*" in line for line in lines):
        return lines
    return _BLOCK_COMMENT.sub(blank_comment, "\n".join(lines)).split("\n")


def _strip_annotations(line: str) -> str:
    """The line without its comment and addresses."""
    return _ADDRESS.sub("", _COMMENT.split(line, 1)[0])


def _split_lines(lines: list[str]) -> Iterator[_Line]:
    """The lines, each divided from its comment and at each @address."""
    for number, line in enumerate(lines, 1):
        content, *comments = _COMMENT.split(line, 1) if "/" in line or "#" in line else [line]
        comment = "".join(comments).strip()
        first, *rest = _ADDRESS.split(content) if "@" in content else [content]
        yield _Line(number, None, first, comment)
        for address, part in zip(rest[::2], rest[1::2], strict=True):
            yield _Line(number, int(address.replace("_", ""), 16), part, comment)


def _parse_records(text: Text, options: ReadOptions) -> tuple[list[_Record], dict[int, Caption]]:
    """The lines of words, and the other lines. Unless the width is given, words have one length."""
    lines = _remove_block_comments(text.lines)
    sample = list(map(_strip_annotations, sample_content(lines)))
    length = _find_word_length([word for line in sample for word in _TOKEN.findall(line)[:100]])
    if options.neurons in (length, 4 * length):
        limits.check_pattern_count(text.path, sum(len(line) >= length for line in lines) // 2)
    is_free_form = bool(options.word_bits) or options.format == "decimal"
    is_free_form |= get_suffix(text.path) in SUFFIXES and not re.search("[,:]", "".join(sample))
    is_free_form |= all(len(_get_digits(line.strip())) > 2 for line in sample)
    records: list[_Record] = []
    captions: dict[int, Caption] = {}
    address = None
    for line in _split_lines(lines):
        address = address if line.address is None else line.address
        tokens = list(_TOKEN.finditer(line.content))
        digits = [_get_digits(token[0]) for token in tokens]
        indices = [index for index, word in enumerate(digits) if len(word) == length]
        if not tokens:
            captions |= {line.number: Caption(line.comment)} if line.comment else {}
            continue
        if is_free_form:
            indices = [0, len(tokens) - 1]
        if not indices:
            # Text above the words is a title, unless it may be a mistyped word.
            is_title = not records and not any(_resembles_word(t, length) for t in tokens[:100])
            error = (
                None if is_title else _build_word_error(text, line, line.content.strip(), length)
            )
            captions[line.number] = Caption(line.content.strip(_SEPARATORS), error)
            continue
        first, last = indices[0], indices[-1]
        words = [digits[index] or tokens[index][0] for index in range(first, last + 1)]
        prefix, suffix = line.content[: tokens[first].start()], line.content[tokens[last].end() :]
        records.append(_Record(line._replace(address=address), words, prefix, suffix))
        address = None
    return records, captions


def _resembles_word(token: re.Match[str], length: int) -> bool:
    is_alone = token[0] == token.string.strip()
    return (is_alone and bool(_get_digits(token[0]))) or (
        2 * sum(map(str.isdigit, token[0])) > length
    )


def _build_word_error(text: Text, line: _Line, token: str, length: int) -> ValueError:
    cause = f"{text.path}: line {line.number} has {token[:40]!r}, not a word of {length} digits"
    return ValueError(
        cause + ". Words without leading zeros need --word-bits" * bool(_get_digits(token))
    )


def _sort_by_address(text: Text, records: list[_Record]) -> list[_Record]:
    """Put the words in address order. Addresses that the file skips hold no pattern."""
    starts, address = [], 0
    for record in records:
        address = address if record.line.address is None else record.line.address
        starts.append(address)
        address += len(record.words)
    order, end = sorted(range(len(records)), key=starts.__getitem__), 0
    for index in order:
        if starts[index] < end:
            raise ValueError(
                f"{text.path}: line {records[index].line.number} writes address "
                f"@{starts[index]:x} a second time"
            )
        end = starts[index] + len(records[index].words)
    return [records[index] for index in order]


def _split_names(
    text: Text, records: list[_Record], captions: dict[int, Caption], options: ReadOptions
) -> tuple[list[_Record], Names | None]:
    """The names before or after the words. Digits there are data if --name-column is none."""
    sides = {
        "first": [_unquote_name(record.prefix, -1) for record in records],
        "last": [_unquote_name(record.suffix, 0) for record in records],
    }
    sides = {side: names for side, names in sides.items() if any(names)}
    if not sides:
        return records, None
    if options.name_column == "none":
        joined = ["".join(_TOKEN.findall(record.line.content)) for record in records]
        return [_Record(r.line, [word]) for r, word in zip(records, joined, strict=True)], None
    for names in sides.values():
        for record, name in zip(records, names, strict=True):
            length = len(record.words[0])
            is_exception = bool(name) and not all(names)
            if is_exception or (length >= 8 and 2 * sum(map(str.isdigit, name)) > length + 8):
                raise _build_word_error(text, record.line, name, length)
    side = min(sides, key=lambda side: all(map(str.isdigit, sides[side])))
    side = options.name_column if options.name_column in sides else side
    titles = [word for caption in captions.values() for word in _TOKEN.findall(caption.text)]
    is_settled = options.name_column or any(get_label_rank(word) is not None for word in titles)
    is_settled = is_settled or options.neurons == len("".join(records[0].words))
    if not is_settled and set("".join(sides[side])) <= {"0", "1"}:
        raise OptionRequiredError(
            f"{text.path}: the {side} field of each line is bits, which may be a label or data",
            [
                Reading("a label", ("--name-column", side)),
                Reading("data", ("--name-column", "none")),
            ],
        )
    return records, Names(sides[side], f"the {side} field of each line")


def _unquote_name(affix: str, field_index: int) -> str:
    """The field next to the words, in the text before or after them."""
    affix = affix.removesuffix('"') if field_index else affix.removeprefix('"')
    if not (affix := affix.strip(" \t,;:|=")):
        return ""
    return next(csv.reader([affix[:SAMPLE_LINE_LENGTH]]))[field_index].strip()


def _infer_radix(
    text: Text, digits: list[str], line_numbers: list[int], options: ReadOptions
) -> int:
    joined, length, suffix = "".join(digits), max(map(len, digits)), get_suffix(text.path)
    one_count = joined.count("1")
    other_count = len(joined) - one_count - joined.count("0")
    binary = Reading("binary words", ("--format", "binary"))
    hexadecimal = Reading("hex words", ("--format", "hex"))
    if other_count == 0:
        fits_binary = length in (options.neurons, (options.size or [0])[0])
        fits_binary |= length**2 == options.neurons
        fits_hex = length == -(-(options.neurons or 0) // 4)
        if fits_binary or not (fits_hex or suffix == ".hex"):
            return 2
        if fits_hex and suffix == ".hex":
            return 16
        cause, readings = "its words have only the digits 0 and 1", [binary, hexadecimal]
    elif one_count > 4 * other_count and suffix != ".hex":
        if not all(map(_get_digits, digits)):
            return 2
        index = next(index for index, word in enumerate(digits) if word.strip("01"))
        cause = f"line {line_numbers[index]} is not binary, although most digits are: correct it"
        readings = [hexadecimal]
    elif joined.isdigit() and suffix not in SUFFIXES and not any(map(_ADDRESS.match, text.lines)):
        cause = "its words have only the digits 0 to 9"
        other = Reading("a table of grey values", ("--format", "table"))
        if length > 3:
            other = Reading("decimal words", ("--format", "decimal"))
        readings = [hexadecimal, other]
    else:
        return 16
    raise OptionRequiredError(f"{text.path}: {cause}", readings)


def _is_line_one_row(matrix: Matrix, records: list[_Record], options: ReadOptions) -> bool:
    """Whether the words of a line are joined. Otherwise each word is a row."""
    word_bits, word_count = matrix.values.shape[1], len(records[0].words)
    if options.neurons:
        counts = {len(record.words) for record in records}
        return counts == {word_count} and word_count * word_bits == options.neurons
    if word_count > 1 and word_bits > _MAX_JOINED_WORD_BITS and word_bits != word_count:
        line_bits = word_count * word_bits
        raise OptionRequiredError(
            f"{matrix.source}: line {records[0].line.number} has {word_count} words",
            [
                Reading("one pattern per word", ("--neurons", word_bits)),
                Reading("one pattern per line", ("--neurons", line_bits)),
            ],
        )
    return True
