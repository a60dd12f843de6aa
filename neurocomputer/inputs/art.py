"""ASCII art: grids drawn with two characters, each with an optional line that names it."""

import itertools
import re
from collections import Counter
from dataclasses import replace

import numpy as np

from neurocomputer.inputs import limits
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.matrix import Caption, Matrix, Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.preparation import Size
from neurocomputer.inputs.text import SAMPLE_LINE_LENGTH, Text, sample_content

#: Of a drawing's two characters, the one that comes first here is -1.
_BACKGROUNDS = " .·_-░□⬜○0oO"
_SPACED_ROW = re.compile(r"[^\s,;](?:[ ,;\t][^\s,;])++[ ,;\t]*")
_NUMERIC = re.compile(r"[\s,;|a-fA-F]*\d[\s,;|\da-fA-F]*|-1|1-")


def _remove_spacing(lines: list[str]) -> list[str]:
    """Drop the separators if most lines have one between every two characters."""
    sample = [line[:SAMPLE_LINE_LENGTH] for line in sample_content(lines) if line.strip()]
    if 2 * sum(bool(_SPACED_ROW.fullmatch(line)) for line in sample) <= len(sample):
        return lines
    return [line.rstrip(" ,;\t")[::2] if _SPACED_ROW.fullmatch(line) else line for line in lines]


def _find_alphabet(lines: list[str]) -> str:
    """The two characters that most lines consist of, or "" if there are none."""
    sample = [line[:SAMPLE_LINE_LENGTH] for line in lines if line.strip()]
    trimmed = [line.rstrip() if len(set(line.rstrip())) == 2 else line for line in sample]
    counts = Counter("".join(line for line in trimmed if len(set(line)) <= 2))
    visible = [char for char, _ in counts.most_common() if char != " "]
    alphabets = ["".join(visible[:2]), "".join(visible[:1]) + " "]

    def count_characters(alphabet: str) -> int:
        return sum(len(line) for line in sample if not line.rstrip().strip(alphabet))

    alphabet = max(alphabets, key=count_characters)
    row_count = sum(not line.rstrip().strip(alphabet) for line in sample)
    return alphabet if 2 * row_count > len(sample) else ""


def is_art(text: Text) -> bool:
    lines = [line[:SAMPLE_LINE_LENGTH] for line in sample_content(text.lines)]
    alphabet = _find_alphabet(_remove_spacing(lines))
    if alphabet in ("1 ", "0 "):
        return any(alphabet[0] * 2 in line for line in lines) and any(" " in s for s in lines)
    return bool(alphabet.strip()) and not _NUMERIC.fullmatch(alphabet)


def read_art(text: Text, options: ReadOptions) -> Matrix:
    lines = _remove_spacing(text.lines)
    alphabet = _find_alphabet(sample_content(lines))
    if len(alphabet) == 1:  # The sample may lack the rarer character.
        alphabet = _find_alphabet(lines)
    if not alphabet:
        raise ValueError(f"{text.path} is not a drawing with two characters")
    ink = _choose_ink(text, alphabet, options.ink)
    lines = lines if " " in alphabet else [line.strip() for line in lines]
    rows, captions = _split_rows(text, lines, alphabet)
    if _has_extra_margin(text, list(rows.values()), options):
        rows = {number: line.rstrip() for number, line in rows.items()}
    widths = Counter(len(line) for line in rows.values() if line.strip())
    width, names = widths.most_common(1)[0][0], None
    is_stripped = " " in alphabet and not any(line.endswith(" ") for line in rows.values())
    if is_stripped and (len(widths) > 1 or options.neurons):
        rows, (width, _), names = _restore_grids(text, rows, captions, options)
    else:
        rows = {number: line for number, line in rows.items() if line.strip() or len(line) == width}
    for number, line in rows.items():
        if len(line) != width:
            raise ValueError(f"{text.path}: line {number} has {len(line)} characters, not {width}")
    limits.check_pattern_count(text.path, 0, len(rows) * width)
    codes = np.frombuffer("".join(rows.values()).encode("utf-32-le"), "<u4")
    line_numbers = list(rows)
    matrix = Matrix(
        values=(codes == ord(ink)).reshape(-1, width),
        source=str(text.path),
        format=f"ASCII art with {ink!r} as +1",
        locate=lambda row, _: f"line {line_numbers[row]}",
        is_drawing=True,
    )
    if names is None:
        return replace(matrix, line_numbers=line_numbers, captions=captions)
    values = matrix.values.reshape(len(names), -1)
    return replace(
        matrix,
        values=values,
        size=(width, values.shape[1] // width),
        names=Names(names, "the line before each") if all(names) else None,
    )


def _choose_ink(text: Text, alphabet: str, ink: str | None) -> str:
    if ink and (ink in alphabet or len(alphabet) == 1):
        return ink
    background = next((char for char in _BACKGROUNDS if char in alphabet), "")
    if not ink and (background or len(alphabet) == 1):
        return alphabet.replace(background, "") or "#"
    raise OptionRequiredError(
        f"{text.path} is drawn with {alphabet[0]!r} and {alphabet[1]!r}, and either may be +1",
        [Reading(f"{char!r} as +1", ("--ink", char)) for char in alphabet],
    )


def _has_extra_margin(text: Text, rows: list[str], options: ReadOptions) -> bool:
    """Whether a blank last column is not part of the grids, but a space after every line."""
    width = max(map(len, rows))
    if not all(row.endswith(" ") for row in rows if row):
        return False
    if options.neurons:
        return options.size[0] != width if options.size else options.neurons % width > 0
    blocks = itertools.groupby(rows, lambda row: len(row) == width)
    if {len(list(block)) for is_full, block in blocks if is_full} != {width - 1}:
        return False
    raise OptionRequiredError(
        f"{text.path}: every row ends in a space, which may or may not be a pixel",
        [_describe_size((side, width - 1)) for side in (width - 1, width)],
    )


def _describe_size(size: Size) -> Reading:
    return Reading("grids of {}x{}".format(*size), ("--size", "{}x{}".format(*size)))


def _split_rows(
    text: Text, lines: list[str], alphabet: str
) -> tuple[dict[int, str], dict[int, Caption]]:
    """The lines that have only the two characters, and all others, by line number."""
    rows, captions, has_started = {}, {}, False
    for number, line in enumerate(lines, 1):
        if not (foreign := line.strip(alphabet)):
            rows[number] = line
            has_started |= bool(line.strip())
            continue
        error = ValueError(
            f"{text.path}: line {number} has {foreign[0]!r}, but the drawing has only "
            f"{' and '.join(map(repr, alphabet))}"
        )
        is_comment = line.startswith(("# ", "//", ";", "%"))
        if not is_comment and 3 * sum(map(line.count, alphabet)) > 2 * len(line) > 6:
            raise error
        name = line.strip().lstrip("#/;% ").rstrip(":") or line.strip()
        captions[number] = Caption(name, error if has_started and not is_comment else None)
    # A name may be the ink character itself: one character alone after a separator line.
    if any(len(caption.text) == 1 for caption in captions.values()):
        for number, line in list(rows.items()):
            if len(line) == 1 and line != " " and (number == 1 or rows.get(number - 1) == ""):
                captions[number] = Caption(rows.pop(number))
    if not any(map(str.strip, rows.values())):
        raise ValueError(f"{text.path} is not a drawing with two characters")
    return rows, captions


def _restore_grids(
    text: Text, rows: dict[int, str], captions: dict[int, Caption], options: ReadOptions
) -> tuple[dict[int, str], Size, list[str]]:
    """Rebuild grids whose trailing spaces were stripped, so that blank rows look like separators.

    Returns the padded rows, the size of a grid, and the name of each grid or "".
    """
    inked = [number for number, line in rows.items() if line]
    runs = [
        [number for _, number in run]
        for _, run in itertools.groupby(enumerate(inked), lambda pair: pair[1] - pair[0])
    ]
    starts = [run[0] for run in runs]
    width, height = max(map(len, rows.values())), max(map(len, runs))
    first = max((number for number in captions if number < inked[0]), default=0) + 1
    name_lines = [number for number in captions if number >= first - 1]
    is_named = len(name_lines) > 1 and name_lines[0] < inked[0]
    pitches = set(np.diff(name_lines if is_named else starts).tolist())
    pitch_height = max(height, min(pitches) - 1 - is_named) if len(pitches) == 1 else height
    size = options.size
    if not size and options.neurons and options.neurons % pitch_height == 0:
        size = options.neurons // pitch_height, pitch_height
    if not size and set(map(len, runs)) == {pitch_height} and len(pitches) <= 1:
        size = width, height
    if not size:
        sizes = dict.fromkeys([(max(width, pitch_height), pitch_height), (width, pitch_height)])
        raise OptionRequiredError(
            f"{text.path}: its trailing spaces were stripped, so the size of a grid is unknown",
            map(_describe_size, sizes),
        )
    width, height = size
    if is_named:
        candidates = [[number + 1 for number in name_lines]]
    elif set(map(len, runs)) == {height}:
        candidates = [starts]
    else:
        candidates = [list(range(first, inked[-1] + 1, height + gap)) for gap in (1, 2, 0)]
    for tops in candidates:
        limits.check_pattern_count(text.path, len(tops), len(tops) * width * height)
        numbers = [top + offset for top in tops for offset in range(height)]
        stray = [number for number in numbers if number in captions]
        if set(inked) <= set(numbers) and len(set(numbers)) == len(numbers) and not stray:
            names = [captions[top - 1].text if is_named else "" for top in tops]
            return {number: rows.get(number, "").ljust(width) for number in numbers}, size, names
    raise ValueError(f"{text.path}: its lines do not divide into grids of {width}x{height}")
