"""Memory words in radix 2, 8, 10 or 16, as rows of bits with the most significant bit first."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurocomputer.inputs import limits
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.matrix import Matrix
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.preparation import squarest

RADIX_NAMES = {2: "binary", 8: "octal", 10: "decimal", 16: "hex"}
_DIGITS = "0123456789abcdef"
_DIGIT_VALUES = bytes.maketrans(f"{_DIGITS}ABCDEF".encode(), bytes([*range(16), *range(10, 16)]))
#: Words of up to this many bits are grey values if there is a threshold.
_MAX_GREY_BITS = 16
#: Below the limit of Python's conversion from decimal.
_MAX_DECIMAL_DIGITS = 4000


class Words(NamedTuple):
    source: str
    radix: int
    #: Without prefixes or underscores.
    digits: Sequence[str]
    line_numbers: Sequence[int]


def decode_words(words: Words, options: ReadOptions) -> Matrix:
    """One row for each word: its bits, or its value if the words are grey values."""
    if not words.digits:
        raise ValueError(f"{words.source} holds no words")
    _check_digits(words)
    bits = _unpack_decimal(words) if words.radix == 10 else _unpack_digits(words)
    used_columns = np.flatnonzero(bits.any(0))
    used_bits = bits.shape[1] - int(used_columns[0]) if len(used_columns) else 1
    matrix = Matrix(
        values=bits,
        source=words.source,
        format=f"{RADIX_NAMES[words.radix]} words",
        locate=lambda row, _: f"line {words.line_numbers[row]}",
        is_memory=True,
        line_numbers=words.line_numbers,
    )
    is_grey = options.threshold is not None and words.radix != 2 and not options.word_bits
    if is_grey and bits.shape[1] <= _MAX_GREY_BITS and len(bits) % (options.neurons or 1) == 0:
        values = bits @ (1 << np.arange(bits.shape[1], dtype=np.int32)[::-1])
        return replace(matrix, values=values[:, None])
    width = options.word_bits or _infer_word_bits(words, used_bits, options)
    if used_bits > width:
        line_number = words.line_numbers[int(bits[:, :-width].any(1).argmax())]
        raise ValueError(f"{words.source}: a word on line {line_number} exceeds {width} bits")
    limits.check_pattern_count(words.source, 0, len(bits) * width)
    bits = np.pad(bits[:, -width:], ((0, 0), (max(0, width - bits.shape[1]), 0)))
    return replace(matrix, values=bits)


def _check_digits(words: Words) -> None:
    valid = _DIGITS[: words.radix] + _DIGITS[10 : words.radix].upper()
    if not "".join(words.digits).encode().translate(None, valid.encode()):
        return
    for word, line_number in zip(words.digits, words.line_numbers, strict=True):
        if invalid := re.search(f"[^{valid}]", word):
            raise ValueError(
                f"{words.source}: line {line_number} has {invalid[0]!r}, which is not a digit in "
                f"radix {words.radix}"
            )


def _unpack_digits(words: Words) -> NDArray[np.uint8]:
    digit_count, digit_bits = max(map(len, words.digits)), words.radix.bit_length() - 1
    limits.check_pattern_count(words.source, 0, len(words.digits) * digit_count * digit_bits)
    joined = "".join(word.zfill(digit_count) for word in words.digits)
    digits = np.frombuffer(joined.encode().translate(_DIGIT_VALUES), np.uint8)
    planes = [(digits >> shift) & 1 for shift in reversed(range(digit_bits))]
    return np.stack(planes, axis=1).reshape(len(words.digits), -1)


def _unpack_decimal(words: Words) -> NDArray[np.uint8]:
    if max(map(len, words.digits)) > _MAX_DECIMAL_DIGITS:
        raise ValueError(f"{words.source}: a word has over {_MAX_DECIMAL_DIGITS} decimal digits")
    return _unpack_digits(words._replace(radix=16, digits=[f"{int(w):x}" for w in words.digits]))


def _infer_word_bits(words: Words, used_bits: int, options: ReadOptions) -> int:
    """The width that the digits show, or a pattern's or a grid row's if the words fit just it."""
    lengths, digit_bits = set(map(len, words.digits)), words.radix.bit_length() - 1
    full_width, neurons = max(lengths) * digit_bits, options.neurons
    widths = [neurons, (options.size or squarest(neurons))[0]] if neurons else []
    if words.radix != 10 and len(lengths) == 1:
        if neurons and neurons % full_width == 0 and not options.size:
            return full_width
        fitting = (w for w in widths if used_bits <= w <= full_width < w + digit_bits)
        return next(fitting, full_width)
    if words.radix == 10 and used_bits == 1:
        return 1
    for width in widths if words.radix != 2 else ():
        if width // 2 < used_bits <= width:
            return width
    if words.radix == 10:
        cause, full_width = "decimal words do not show their width", -(-used_bits // 8) * 8
    else:
        index = min(range(len(words.digits)), key=lambda index: len(words.digits[index]))
        cause = (
            f"a word on line {words.line_numbers[index]} has {min(lengths)} digits, but others "
            f"have {max(lengths)}"
        )
    reading = Reading(f"words zero-extended to {full_width} bits", ("--word-bits", full_width))
    raise OptionRequiredError(f"{words.source}: {cause}", [reading])
