"""Every text and array format, at several sizes: read correctly, or with advice that works."""

import gzip
import io
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from commands import report, run
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from input_files import (
    NAMES,
    draw_grids,
    encode_idx,
    flatten_grids,
    format_coe,
    format_rows,
    format_word,
    make_grids,
    strip_lines,
)

from neurocomputer import Neurocomputer
from neurocomputer.inputs import read_patterns
from neurocomputer.inputs.readmem import format_readmemh
from neurocomputer.patterns import random_patterns

SIZES = [(8, 8), (7, 9), (12, 12)]
DIGIT_NAMES = list("012345")


class Case(NamedTuple):
    content: str | bytes
    #: `None` if the patterns are named after the file.
    names: list[str] | None = None
    #: The suggestions to follow, in order, each as a regular expression for its start.
    advice: tuple[str, ...] = ()
    #: Whether --size is given.
    is_sized: bool = False


def save_arrays(*args, **kwargs):
    buffer = io.BytesIO()
    (np.savez if kwargs else np.save)(buffer, *args, **kwargs)
    return buffer.getvalue()


def build_word_cases(grids):
    rows, width = flatten_grids(grids), grids.shape[2]
    binary, hexes, decimal = ([format_word(row, radix) for row in rows] for radix in (2, 16, 10))
    row_words = {r: [[format_word(row, r) for row in grid] for grid in grids] for r in (2, 10, 16)}
    is_padded = rows.shape[1] % 4 != 0
    named = list(zip(NAMES, binary, strict=True))
    by_address = [f"@{index:x} {word}\n" for index, word in enumerate(hexes)]
    return {
        "strings.txt": Case("\n".join(binary)),
        "count.txt": Case(f"6 {rows.shape[1]}\n" + "\n".join(binary)),
        "named.csv": Case("name,bits\n" + format_rows(named), NAMES),
        "quoted.csv": Case(format_rows(named, cell='"{}"'), NAMES),
        "colon.txt": Case(format_rows(named, ": "), NAMES),
        "name_last.txt": Case(format_rows([pair[::-1] for pair in named], "\t"), NAMES),
        "name_above.txt": Case(format_rows(named, "\n"), NAMES),
        "digit.txt": Case(format_rows(enumerate(binary), " "), DIGIT_NAMES),
        "index.csv": Case(
            ",name,bits\n" + format_rows((i, *pair) for i, pair in enumerate(named)), NAMES
        ),
        "class.csv": Case(
            format_rows(zip("010101", binary, strict=True)), list("010101"), ("--name-column f",)
        ),
        "words.txt": Case(format_rows(row_words[2], " ")),
        "underscores.mem": Case("/* a font,\n 2 lines */\n" + format_rows(row_words[2], "_")),
        "comments.mem": Case(format_rows((pair[::-1] for pair in named), " // "), NAMES),
        "literals.txt": Case(format_rows([[word] for word in binary], cell="0b{}")),
        "grids.txt": Case(draw_grids(grids, "01")),
        "named_grids.txt": Case(draw_grids(grids, "01", "{}\n", ""), NAMES),
        "optdigits.tra": Case(
            "Handwritten digits\nentwidth = 8\n\n"
            + "".join(format_rows(grid, "") + f" {i}\n" for i, grid in enumerate(grids)),
            DIGIT_NAMES,
        ),
        "stacked.mem": Case(draw_grids(grids, "01", gap=""), is_sized=True),
        "one_string.txt": Case("".join(binary), is_sized=True),
        "words.hex": Case("\n".join(hexes).upper(), is_sized=is_padded),
        "hex.dat": Case("\n".join(hexes), is_sized=is_padded),
        "named_hex.csv": Case(format_rows(zip(NAMES, hexes, strict=True)), NAMES, (), is_padded),
        "addresses.mem": Case("// a ROM\n" + "".join(by_address[::-1]), is_sized=is_padded),
        "unpadded.hex": Case("\n".join(word.lstrip("0") for word in hexes), is_sized=True),
        "python.txt": Case("\n".join(hex(int(word, 16)) for word in hexes), is_sized=True),
        "rows.hex": Case(
            "".join(
                f"// {name}\n@{index * 32:04x}\n" + "\n".join(words) + "\n"
                for index, (name, words) in enumerate(zip(NAMES, row_words[16], strict=True))
            ),
            is_sized=width % 4 != 0,
        ),
        "bytes.mem": Case(format_rows(row_words[16], " "), is_sized=True),
        "binary.coe": Case(format_coe(binary, 2)),
        "hex.coe": Case(format_coe(hexes, 16, " "), is_sized=is_padded),
        "decimal.coe": Case(format_coe(decimal, 10), is_sized=True),
        "decimal_rows.coe": Case(format_coe(np.ravel(row_words[10]), 10, ", "), is_sized=True),
        "hex_rows.coe": Case(format_coe(np.ravel(row_words[16]), 16), is_sized=True),
        "grey.coe": Case(format_coe([f"{v:02x}" for v in rows.ravel() * 200], 16), is_sized=True),
    }


def build_art_cases(grids):
    _, height, width = grids.shape
    return {
        "hash.txt": Case(draw_grids(grids)),
        "spaces.txt": Case(draw_grids(grids, " X")),
        "ones.txt": Case(draw_grids(grids, " 1")),
        "blocks.txt": Case(draw_grids(grids, "░█", gap="\n\n")),
        "signs.txt": Case(draw_grids(grids, "-+")),
        "noughts.txt": Case(draw_grids(grids, "OX")),
        "letters.txt": Case(draw_grids(grids, "wk"), advice=("--ink k",)),
        "spaced.txt": Case(draw_grids(grids, ".*", separator=" ")),
        "art_names.txt": Case(draw_grids(grids, ".X", "{}\n"), NAMES),
        "art_comments.txt": Case(draw_grids(grids, ".#", "# {}\n"), NAMES),
        "art_colons.txt": Case("My font\n\n" + draw_grids(grids, " #", "{}:\n", ""), NAMES),
        "art_sizes.txt": Case(f"{width} {height}\n" + draw_grids(grids, gap="")),
        "art_count.txt": Case(f"6 {height} {width}\n\n" + draw_grids(grids, " *")),
        "art_lines.txt": Case(draw_grids(flatten_grids(grids)[:, None], gap="")),
        "stripped.txt": Case(strip_lines(draw_grids(grids, " #")), is_sized=True),
        "stripped_names.txt": Case(strip_lines(draw_grids(grids, " X", "{}\n")), NAMES, (), True),
    }


def build_table_cases(grids):
    rows, (_, height, width) = flatten_grids(grids), grids.shape
    count, size = rows.shape[1], f"--size {width}x{height}"
    is_square = width == height
    header = ",".join(f"p{index}" for index in range(count))
    numbering = ",".join(map(str, range(count)))
    grey, labels = rows * 180 + np.arange(count) % 60, np.arange(6)[:, None]
    named = [[name, *row] for name, row in zip(NAMES, rows, strict=True)]
    one_hot = np.eye(10, dtype=int)[:6]
    threshold, first, last = "--threshold", "--name-column first", "--name-column last"
    cases = {
        "savetxt.out": Case("# patterns\n" + format_rows(2.0 * rows - 1, " ", "{:.18e}")),
        "lists.txt": Case("".join(f"{row.tolist()},\n" for row in rows)),
        "matlab.m": Case(format_rows(rows, " ").replace("\n", ";\n")),
        "count_last.dat": Case(f"{width} {height} 6\n" + "\n".join(map(format_rows, grids))),
        "table.mem": Case(format_rows(rows)),
        "sizes.dat": Case(f"6 {count}\n" + format_rows(rows, " ")),
        "grid_sizes.dat": Case(f"6,{height},{width}\n" + format_rows(grids.reshape(-1, width))),
        "line_sizes.dat": Case(f"6 {count}\n" + format_rows([rows.ravel()], " ")),
        "line.dat": Case(format_rows([rows.ravel()]), is_sized=True),
        "column.dat": Case(format_rows(rows.reshape(-1, 1)), is_sized=True),
        "column_blocks.dat": Case("\n".join(map(format_rows, rows[..., None]))),
        "grids.csv": Case("\n".join(map(format_rows, grids)), advice=(size,)),
        "stacked.csv": Case(format_rows(grids.reshape(-1, width)), is_sized=True),
        "captions.txt": Case(
            "".join(
                f"{n}\n{format_rows(2 * g - 1, ' ')}" for n, g in zip(NAMES, grids, strict=True)
            ),
            NAMES,
            (size,),
        ),
        "columns.csv": Case(format_rows(rows.T), advice=("--layout columns",)),
        "frame_columns.csv": Case(
            format_rows([["", *NAMES], *([i, *bits] for i, bits in enumerate(rows.T))]),
            NAMES,
            ("--layout columns",),
        ),
        "frame.csv": Case(f",{numbering}\n" + format_rows(np.hstack([labels, rows])), DIGIT_NAMES),
        "reversed.csv": Case(format_rows(np.vstack([range(count), rows])[:, ::-1])),
        "r.txt": Case(
            format_rows([header.split(",")], " ", '"{}"')
            + format_rows(([f'"{i}"', *row] for i, row in enumerate(rows)), " "),
            DIGIT_NAMES,
        ),
        "excel.csv": Case(
            f"\ufeffFont;;\r\nname,{header}\n{format_rows(named)},,\n".replace(",", ";"), NAMES
        ),
        "colours.csv": Case(
            format_rows([f"#{name}", *row] for name, *row in named), [f"#{n}" for n in NAMES]
        ),
        "hash.csv": Case(
            format_rows(named).replace("H", "#H"), [*"AE", "#H", *"LTX"], ("--hash-rows names",)
        ),
        "disabled.csv": Case(
            format_rows([*named, ["# Z", *rows[0]]]), NAMES, ("--hash-rows comments",)
        ),
        "totals.csv": Case(format_rows([*named, ["Total", *rows.sum(0)]]), NAMES, ("--footer",)),
        "sums.csv": Case(format_rows([*grey, grey.sum(0)]), advice=("--footer-rows 1", threshold)),
        "semeion.data": Case(
            format_rows(np.hstack([rows, one_hot]), " ", "{:.4f}"),
            DIGIT_NAMES,
            ("--name-column last:10",),
        ),
        "classes.csv": Case(
            format_rows(np.hstack([labels % 3, rows])), list("012012"), (first,) * (not is_square)
        ),
        "kaggle.csv": Case(
            f"label,{header}\n" + format_rows(np.hstack([labels, grey])), DIGIT_NAMES, (threshold,)
        ),
        "fractions.csv": Case(
            format_rows([*(row / 255), index] for index, row in enumerate(grey)),
            DIGIT_NAMES,
            (threshold,) if is_square else (last, threshold),
        ),
    }
    if is_square:
        cases |= {
            "optdigits.tes": Case(
                format_rows(np.hstack([grey, labels])), DIGIT_NAMES, (last, threshold)
            ),
            "mnist.csv": Case(
                format_rows(np.hstack([labels, grey])), DIGIT_NAMES, (first, threshold)
            ),
            "binary_class.csv": Case(
                format_rows(np.hstack([labels % 2, rows])), list("010101"), (first,)
            ),
            "y.csv": Case(
                f"{header},y\n" + format_rows(np.hstack([rows, labels % 2])),
                list("010101"),
                (last,),
            ),
        }
    return cases


def build_array_cases(grids):
    rows, (_, height, width), labels = flatten_grids(grids), grids.shape, np.arange(6)
    return {
        "nchw.npy": Case(save_arrays(grids[:, None])),
        "nhwc.npy": Case(save_arrays(grids[..., None])),
        "flat.npy": Case(save_arrays(rows.ravel()), is_sized=True),
        "columns.npy": Case(save_arrays(rows.T), advice=("--layout columns",)),
        "xy.npz": Case(save_arrays(X=rows, y=labels), DIGIT_NAMES),
        "one_hot.npz": Case(save_arrays(images=grids, labels=np.eye(6)), DIGIT_NAMES),
        "keras.npz": Case(
            save_arrays(x_test=grids[:2], x_train=grids * 255, y_train=labels, y_test=labels[:2]),
            DIGIT_NAMES,
            ("--threshold",),
        ),
        "keys.npz": Case(
            save_arrays(**dict(zip(NAMES, grids, strict=True))),
            NAMES,
            (f"--size {width}x{height}",),
        ),
        "weights.npz": Case(
            save_arrays(arr_0=rows.T @ rows / 7, arr_1=rows.T),
            advice=("--array arr_1 --layout columns",),
        ),
        "images-idx3-ubyte": Case(encode_idx(grids * 255), advice=("--threshold",)),
    }


def list_cases():
    builders = (build_word_cases, build_art_cases, build_table_cases, build_array_cases)
    for size in SIZES:
        for build_cases in builders:
            for name, case in build_cases(make_grids(*size)).items():
                yield pytest.param(size, name, case, id="{}-{}x{}".format(name, *size))


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def follow_advice(arguments, advice):
    """Run a command, adding the suggested options that match `advice` after each refusal."""
    for expected in advice:
        message = run(*arguments, status=2).stderr
        assert not Path("new").exists()
        suggestions = re.findall(r" try (--.*)$", message, re.MULTILINE)
        chosen = [suggestion for suggestion in suggestions if re.match(expected, suggestion)]
        assert chosen, message
        arguments = [*arguments, *shlex.split(chosen[0])]
    return run(*arguments)


@pytest.mark.parametrize(("size", "name", "case"), list(list_cases()))
def test_store_any_format_gives_the_patterns_and_names(size, name, case):
    options = ["--size", "{}x{}".format(*size)] * case.is_sized
    options += ["--threshold", 100] * (name == "grey.coe")
    result = follow_advice(["store", "new", write_file(name, case.content), *options], case.advice)
    stored, expected = Neurocomputer.load("new").stored, flatten_grids(make_grids(*size))
    assert np.array_equal(stored.patterns > 0, expected)
    assert case.names is None or list(stored.names) == case.names
    assert f"Read 6 patterns of {expected.shape[1]} bits from {name}" in result.stderr
    if size == SIZES[0]:
        suggestion = shlex.split(result.stdout.partition("Try it: neurocomputer ")[2])
        results = report(*suggestion, "--noise", 0)["results"]
        assert [entry["index"] for entry in results] == list(range(6))
        Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
        suggestion[2] = f"{name}.gz"
        assert len(report("store", *suggestion[1:3], *suggestion[5:])["already_stored"]) == 6


GRIDS = make_grids()
ROWS = flatten_grids(GRIDS)
BINARY, HEX, DECIMAL = ([format_word(row, radix) for row in ROWS] for radix in (2, 16, 10))
LABELLED = np.hstack([np.arange(6)[:, None] % 2, ROWS])
WIDE_GRIDS = np.pad(GRIDS, ((0, 0), (0, 0), (0, 1)))
ONE_HOT = np.hstack([ROWS, np.eye(6, dtype=int)])
PADDED_WORDS = np.unpackbits(np.uint8([[0x0F, 0x0F], [0x08, 0xA1]]), axis=1)
GREY = np.array([[9, 0, 8, 1, 7], [9, 1, 0, 8, 7], [18, 1, 8, 9, 14]])


@pytest.mark.parametrize(
    ("content", "options", "advice", "expected"),
    [
        (format_rows(GRIDS[0]), [], ["--size 8x8"], ROWS[:1]),
        (format_rows(GRIDS[0]), [], ["--layout rows"], GRIDS[0]),
        (format_rows(GRIDS.reshape(-1, 8)), [], ["--size 8x8"], ROWS),
        (format_rows(GRIDS.reshape(-1, 8)), [], ["--layout columns"], GRIDS.reshape(-1, 8).T),
        (format_rows(ROWS.T), ["--neurons", 64], ["--layout columns"], ROWS),
        (format_rows(ROWS.reshape(3, -1)), ["--neurons", 64], ["--layout grids"], ROWS),
        (format_rows(LABELLED), [], ["--name-column none"], LABELLED),
        (format_rows(LABELLED), [], ["--name-column last"], LABELLED[:, :-1]),
        (format_rows(LABELLED), ["--size", 8], ["--name-column first"], ROWS),
        (format_rows(ONE_HOT), [], ["--name-column none"], ONE_HOT),
        (format_rows(ONE_HOT[:, ::-1]), [], ["--name-column first:6"], ROWS[:, ::-1]),
        (format_rows(GREY), [], ["--footer-rows 0", "--threshold 9"], GREY > 9),
        (format_rows(zip("010101", BINARY, strict=True)), [], ["--name-column none"], LABELLED),
        ("\n".join(DECIMAL), [], ["--format decimal", "--word-bits 64"], ROWS),
        ("1800\n2400", [], ["--format hex"], np.unpackbits(np.uint8([[24, 0], [36, 0]]), axis=1)),
        ("00 09 00\n09 00 00", [], ["--format table", "--threshold"], [[0, 1, 0], [1, 0, 0]]),
        ("0001\n0100\n", ["--neurons", 16, "--format", "hex"], [], np.eye(16)[[15, 7]]),
        ("11100\n11\n", [], ["--word-bits 5"], [[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]]),
        (format_rows(np.reshape(HEX, (3, 2)), " "), [], ["--neurons 64"], ROWS),
        (format_rows(np.reshape(HEX, (3, 2)), " "), [], ["--neurons 128"], ROWS.reshape(3, -1)),
        ("f0f\n8a1\n", ["--neurons", 16], ["--word-bits 16"], PADDED_WORDS),
        (draw_grids(GRIDS[:1, :3]), [], ["--size 8x3"], ROWS[:1, :24]),
        (format_coe(DECIMAL, 10), [], ["--word-bits 64"], ROWS),
        (draw_grids(GRIDS, "wk"), [], ["--ink w"], 1 - ROWS),
        (strip_lines(draw_grids(GRIDS, " X")), [], ["--size 8x8"], ROWS),
        (strip_lines(draw_grids(GRIDS, " X")), [], ["--size 7x8"], flatten_grids(GRIDS[..., :7])),
        (draw_grids(WIDE_GRIDS, " X"), [], ["--size 8x8"], ROWS),
        (draw_grids(WIDE_GRIDS, " X"), [], ["--size 9x8"], flatten_grids(WIDE_GRIDS)),
    ],
    ids=lambda value: " ".join(map(str, value))[:24] if isinstance(value, list) else "",
)
def test_store_each_suggested_option_gives_its_reading(content, options, advice, expected):
    name = write_file("a.mem" if content.startswith("11100") else "a.txt", content)
    follow_advice(["store", "new", name, "--rule", "hebb", *options], advice)
    assert np.array_equal(Neurocomputer.load("new").stored.patterns > 0, expected)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n".join([BINARY[0][1:], *BINARY]), "line 1 has 63 digits"),
        ("a.txt", "\n".join([*BINARY, "2" + BINARY[0][1:]]), "line 7 is not binary"),
        ("a.csv", f"a,{BINARY[0][1:]}\nb,{BINARY[1]}\nc,{BINARY[2]}", "line 1 has 'a,00"),
        ("a.hex", "\n".join([*HEX, "x" * 16]), "line 7 has 'x'"),
        ("a.hex", f"@1 {HEX[0]}\n@0 {HEX[1]}\n{HEX[2]}", "address @1 a second time"),
        ("a.hex", ":10010000214601360121470136007EFE09D2190140\n", "Intel HEX"),
        ("a.coe", format_coe(HEX, 16)[:-2], "truncated"),
        ("a.coe", format_coe(HEX, 2), "line 4 has '8', which is not a digit in radix 2"),
        ("a.txt", "7 64\n" + "\n".join(BINARY), "the first line, 7 64, is neither"),
        ("a.txt", draw_grids(GRIDS).replace("#", "x", 1), "line 1 has 'x'"),
        ("a.txt", draw_grids(GRIDS)[9:], "line 1 has 7 rows, not 8"),
        ("a.txt", draw_grids(GRIDS)[1:], "line 1 has 7 characters, not 8"),
        ("a.txt", "A=[1 0 1 1]\nB=[0 0 1 0]\n", "not a number"),
        ("a.csv", format_rows([[*ROWS[0] * 9, 0, 0], [9999, *ROWS[1] * 9, 0]]), "outliers"),
        ("a.mat", b"MATLAB 5.0 MAT-file, Platform: posix", "writematrix"),
        ("a-labels-idx1-ubyte", encode_idx(np.arange(6)), "--labels"),
    ],
    ids=range(16),
)
def test_store_malformed_file_names_the_cause_and_saves_nothing(name, content, cause):
    assert cause in run("store", "new", write_file(name, content), status=2).stderr
    assert not Path("new").exists()


def test_read_patterns_one_grid_per_file_needs_the_size_once():
    paths = [write_file(f"{name}.csv", format_rows(GRIDS[i, :6])) for i, name in enumerate("AEH")]
    follow_advice(["store", "new", *paths], ["--size 8x6"])
    assert [entry["match"] for entry in report("recall", "new", *paths)["results"]] == list("AEH")


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        (["t-images-idx3-ubyte.gz"], None),
        (["t-images-idx3-ubyte.gz", "t-labels-idx1-ubyte.gz"], None),
        (["."], None),
        (["t-images-idx3-ubyte.gz"], "t-labels-idx1-ubyte.gz"),
        (["t-images-idx3-ubyte.gz"], ".labels"),
    ],
)
def test_read_patterns_idx_with_a_label_file_names_the_patterns(paths, labels):
    write_file("t-images-idx3-ubyte.gz", gzip.compress(encode_idx(GRIDS * 255)))
    write_file("t-labels-idx1-ubyte.gz", gzip.compress(encode_idx(np.arange(6))))
    write_file(".labels", "\n".join(DIGIT_NAMES))
    inputs = read_patterns(paths, threshold=127, labels=labels)
    assert np.array_equal(inputs.patterns > 0, ROWS) and inputs.names == DIGIT_NAMES


def test_read_patterns_npz_with_array_and_labels_reads_those_keys():
    write_file("a.npz", save_arrays(x_train=ROWS[:2], x_test=ROWS, tags=np.arange(6)))
    inputs = read_patterns("a.npz", array="x_test", labels="tags")
    assert np.array_equal(inputs.patterns > 0, ROWS) and inputs.names == DIGIT_NAMES


@pytest.mark.parametrize(
    "header",
    ["k0,k1,k2,k3,k4,k5,v0,v1", "d0,d1,d2,d3,d4,d5,d6,parity", "kind,a0,a1,a2,a3,a4,a5,a6"],
)
def test_read_patterns_bit_column_with_an_odd_header_is_data(header):
    write_file("a.csv", f"{header}\n{format_rows(GRIDS[0, :3])}")
    assert np.array_equal(read_patterns("a.csv").patterns > 0, GRIDS[0, :3])


def test_recall_table_with_headers_is_matched_by_header():
    run("store", "m", write_file("a.csv", "name,a,b,c,d,e,f\nX,1,1,0,1,0,0\nY,1,0,1,1,0,0\n"))
    write_file("reordered.csv", "A,C,name,B,D,E,F\n1,0,X,1,1,0,0\n")
    assert report("recall", "m", "reordered.csv")["results"][0]["match"] == "X"
    write_file("other.csv", "a,b,c,d,e,g\n1,0,1,1,0,0\n")
    assert "has 'g' and lacks 'f'" in run("store", "m", "other.csv", status=2).stderr
    assert "match     Y" in follow_advice(["recall", "m", "other.csv"], ["--ignore-headers"]).stdout


PATTERNS = st.integers(2, 70).flatmap(
    lambda width: arrays(np.int8, (min(3, width - 1), width), elements=st.sampled_from([-1, 1]))
)


@pytest.fixture(scope="module")
def scratch_path(tmp_path_factory):
    return tmp_path_factory.mktemp("formats") / "a.txt"


@settings(max_examples=60)
@given(PATTERNS, st.text(max_size=12))
def test_format_readmemh_any_patterns_and_name_read_back(scratch_path, patterns, name):
    scratch_path.write_text(format_readmemh(patterns, [name] * len(patterns)), "utf-8")
    assert np.array_equal(read_patterns(scratch_path).patterns, patterns)


@settings(max_examples=200)
@given(PATTERNS, st.sampled_from(["", ",", " ", "\t", ".#", 2, 10, 16]), st.booleans())
def test_read_patterns_any_rows_read_back_given_their_width(scratch_path, patterns, form, is_gzip):
    rows, options = (patterns > 0).astype(int), {}
    if isinstance(form, int):
        text = format_coe([format_word(row, form) for row in rows], form)
        options = {"word_bits": rows.shape[1]}
    else:
        text = draw_grids(rows[:, None], gap="") if form == ".#" else format_rows(rows, form)
    scratch_path.write_bytes(gzip.compress(text.encode()) if is_gzip else text.encode())
    inputs = read_patterns(scratch_path, neurons=rows.shape[1], **options)
    assert np.array_equal(inputs.patterns, patterns)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("rule =\xa0'hebb'", r"\xa0"), ("weight-bits = 18\nweight_bits = 20", "set twice")],
)
def test_store_malformed_config_names_the_cause(content, cause):
    arguments = [write_file("a.csv", format_rows(ROWS)), "--config", write_file("c.toml", content)]
    assert cause in run("store", "new", *arguments, status=2).stderr


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        (np.hstack([random_patterns(4, 35) > 0, np.eye(4, dtype=int)]), "--name-column last:4"),
        (make_grids(5, 7)[:4].reshape(-1, 5), "stacked grids, give the --size"),
    ],
)
def test_table_of_four_5x7_patterns_asks_and_size_settles_it(rows, advice, tmp_path):
    (path := tmp_path / "font.txt").write_text(format_rows(rows, " "))
    with pytest.raises(ValueError, match=advice):
        read_patterns(path)
    assert read_patterns(path, size=(5, 7)).patterns.shape == (4, 35)
