import gzip
import io
import zipfile

import numpy as np
import pytest
from commands import DIGITS, PHOTOS
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from neurocomputer.inputs import limits, read_patterns
from neurocomputer.patterns import glyphs

BITS = [[1, -1, 1, 1], [-1, -1, 1, -1], [1, 1, -1, -1]]
BARE = "1,0,1,1\n0,0,1,0\n1,1,0,0\n"
NAMED = "a,1,0,1,1\nb,0,0,1,0\nc,1,1,0,0\n"
F = glyphs("F", 16)[0].reshape(16, 16)
GREY = np.where(F > 0, 220, 30).astype(np.uint8)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


def read_table(directory, text, **options):
    (directory / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_patterns(directory / "t.csv", **options)


def add_labels(*names, separator=","):
    rows = zip(names, BARE.splitlines(), strict=True)
    return "".join(f"{name},{row}\n" for name, row in rows).replace(",", separator)


@pytest.mark.parametrize(
    "text",
    [
        BARE.replace("0", "-1").replace(",1", ",+1"),
        BARE.replace("0", "\N{MINUS SIGN}1"),
        BARE.replace("1", "1.0").replace(",", ", "),
        BARE.replace(",", ";").replace("0", "0,000").replace("1", "1,000"),
        BARE.replace("1", "TRUE").replace("0", "False"),
        BARE.replace("1", "1.000000000000000000e+00").replace(",", " "),
        "\ufeff" + BARE.replace("\n", "\r\n,,,\r\n\r\n"),
        BARE.replace("\n", "\r"),
        "My patterns, 2024\n\n" + BARE,
        "sep=;\n" + BARE.replace(",", ";"),
        "# it's \"raw\n# 1,1,1,1\n" + BARE.replace("\n", " # checked\n"),
        "# 1 1 1 1\n" + BARE.replace(",", "  "),
        "w,x,y,z\n" + BARE,
        "0,1,2,3\n" + BARE,
        "," + BARE.replace("\n", ",\n,"),
    ],
)
def test_read_patterns_table_in_any_spelling_gives_the_bits(tmp_path, text):
    read = read_table(tmp_path, text)
    assert (read.patterns.tolist(), read.names) == (BITS, ["t:0", "t:1", "t:2"])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (NAMED, "abc"),
        ("Title;;;;\nname;p1;p2;p3;p4\n" + NAMED.replace(",", ";"), "abc"),
        ("1\t0\t1\t1\ta\n0\t0\t1\t0\tb\n1\t1\t0\t0\tc", "abc"),
        (",name,0,1,2,3\n" + add_labels("0,a", "1,b", "2,c"), "abc"),
        (",0,1,2,3\n" + add_labels(0, 1, 2), "012"),
        ("label,w,x,y,z\n" + add_labels(0, 1, 1), "011"),
        ("kind,p0,p1,p2,p3\n" + add_labels(7, 3, 5), "735"),
        (add_labels(7, 3, 5), "735"),
        (add_labels("#", "$", "%"), "#$%"),
        (add_labels("$", "#", "%", separator=" "), "$#%"),
        (add_labels('"x, y"', "item #3", '5" disk'), ["x, y", "item #3", '5" disk']),
    ],
)
def test_read_patterns_table_with_labels_gives_the_names(tmp_path, text, names):
    read = read_table(tmp_path, text)
    assert (read.patterns.tolist(), read.names) == (BITS, list(names))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,x,1,1\n" + BARE, "row 1, column 2 is 'x'"),
        ("O,0,1,1\n" + BARE, "row 1, column 1 is 'O'"),
        ("NA,NA,NA,NA\n" + BARE, "row 1, column 1 is 'NA'"),
        ("#DIV/0!,0,1,1\n" + BARE, "row 1, column 1 is '#DIV/0!'"),
        ("2,0,1,1\n" + BARE, "row 1, column 1 is 2, .*correct it"),
        ("1,2,1,1\n" + BARE, "row 1, column 2 is 2, .*correct it$"),
        ("a,1\n" + NAMED, "row 1 has 2 cells"),
        ("v,w,x,y,z\n" + BARE, "row 1 has 5 cells"),
        (BARE + "\n1,,1,1\n", "row 5, column 2 is empty"),
        (BARE + "1,1,1\n", "row 4 has 3 cells"),
        (BARE + "1,1,1,1e999\n", "row 4, column 4 is inf"),
        (BARE + "1,1,-1,1\n", "row 1, column 2 is 0 but row 4, column 3 is -1"),
        ('"two\nlines",1,0,1,1\n' + NAMED, "row 1 opens a quotation mark"),
        ("1,200;7\n3;4\n", "row 1: the comma in 1,200"),
        ("5," * 16 + "3\n", "16 values and a label"),
        ("a,1\nb,0\n", "has no pattern"),
        (NAMED.replace("b", "é").encode("cp1252"), "row 2 is not UTF-8"),
        (NAMED.encode("utf-16-le"), "not UTF-8"),
        ("", "no rows"),
    ],
)
def test_read_patterns_malformed_table_names_file_row_and_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"t\.csv.*{cause}"):
        read_table(tmp_path, text)


@settings(max_examples=300)
@given(st.text('0011-.,; \t\n\n\n#"ae8X@/', max_size=40), st.sampled_from(["", BARE, NAMED]))
def test_read_patterns_any_text_gives_patterns_or_a_message(scratch, text, rest):
    try:
        read = read_table(scratch, text + rest)
    except ValueError as error:
        assert "t.csv" in str(error)
    else:
        assert len(read.names) == len(read.patterns) and (abs(read.patterns) == 1).all()


def test_read_patterns_remembered_threshold_applies_only_to_grey_values(tmp_path):
    digits = read_patterns(DIGITS, threshold=8)
    grey = np.loadtxt(DIGITS, delimiter=",", skiprows=1, usecols=range(1, 65))
    assert np.array_equal(digits.patterns > 0, grey > 8)
    for values in (grey, grey > 8):
        np.savetxt(tmp_path / "a.txt", values)
        assert np.array_equal(
            read_patterns(tmp_path / "a.txt", digits.preparation).patterns, digits.patterns
        )
    np.savetxt(tmp_path / "a.txt", np.column_stack([grey, range(10)]))
    labelled_last = read_patterns(tmp_path / "a.txt", threshold=8, name_column="last")
    assert np.array_equal(labelled_last.patterns, digits.patterns)
    with pytest.raises(ValueError, match="blank"):
        read_patterns(DIGITS, threshold=128)


def draw_transparent(shade):
    alpha = np.where(F > 0, 255, 0)
    return Image.fromarray(np.dstack([np.full((16, 16, 3), shade), alpha]).astype(np.uint8))


def draw_rotated():
    picture = Image.fromarray(GREY).resize((64, 96), Image.Resampling.NEAREST)
    (exif := Image.Exif())[0x0112] = 6
    return picture.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


@pytest.mark.parametrize(
    ("name", "picture", "options", "sign"),
    [
        ("a.PNG", Image.fromarray(GREY), {}, 1),
        ("a.pbm", Image.fromarray(F > 0), {}, 1),
        ("a.bmp", Image.fromarray(GREY).convert("RGB"), {}, 1),
        ("a.gif", Image.fromarray(GREY).convert("P"), {}, 1),
        ("dim.png", Image.fromarray(GREY // 200), {}, 1),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 10 + 300), {}, 1),
        ("deep.pgm", Image.fromarray(GREY.astype(np.uint16) * 257), {}, 1),
        ("real.tif", Image.fromarray(GREY / np.float32(255)), {}, 1),
        ("print.jpg", Image.fromarray(GREY).convert("CMYK"), {}, 1),
        ("phone.jpg", *draw_rotated(), 1),
        ("light.png", draw_transparent(255), {}, 1),
        ("dark.png", draw_transparent(0), {}, -1),
    ],
)
def test_read_patterns_picture_in_any_mode_gives_the_bits(tmp_path, name, picture, options, sign):
    picture.save(tmp_path / name, **options)
    assert np.array_equal(read_patterns(tmp_path, size=(16, 16)).patterns[0], sign * F.ravel())


def test_read_patterns_fixed_threshold_is_equal_at_8_and_16_bits(tmp_path):
    ramp = np.arange(256).reshape(16, 16)
    Image.fromarray(ramp.astype(np.uint8)).save(tmp_path / "a.png")
    Image.fromarray((ramp * 257).astype(np.uint16)).save(tmp_path / "b.png")
    read = read_patterns(tmp_path, threshold=200)
    assert (read.patterns > 0).tolist() == [(ramp.ravel() > 200).tolist()] * 2


def test_read_patterns_without_size_chooses_by_picture_count(tmp_path):
    Image.fromarray(GREY[:7, :5]).save(path := tmp_path / "a.png")
    sizes = [read_patterns([path] * n).preparation.picture_size for n in (17, 18, 513)]
    assert sizes == [(5, 7), (32, 32), (40, 40)]
    assert read_patterns(PHOTOS, neurons=128).preparation.picture_size == (16, 8)
    with pytest.raises(ValueError, match="--size"):
        read_patterns(PHOTOS, neurons=37)


def test_read_patterns_directory_is_sorted_without_hidden_files(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("f10.png", "f2.png", "sub/f2.png", "x.png", "x.bmp", "._f2.png"):
        Image.fromarray(GREY).save(tmp_path / name)
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.warns(UserWarning, match="notes.txt"):
        names = read_patterns(tmp_path).names
    assert names == ["f2", "f10", "sub/f2", f"{tmp_path}/x.bmp", f"{tmp_path}/x.png"]


def test_read_patterns_arrays_of_each_shape_give_patterns_and_names(tmp_path):
    stack = np.stack([F[:, :12], -F[:, :12]])
    np.save(tmp_path / "stack.npy", stack > 0)
    np.save(tmp_path / "one.npy", stack[0])
    np.savez_compressed(tmp_path / "set.npz", x=stack, labels=[7, 3])
    np.savez(tmp_path / "keys.npz", up=stack[0].ravel(), down=stack[1].ravel())
    read = read_patterns(
        tmp_path / name for name in ("stack.npy", "one.npy", "set.npz", "keys.npz")
    )
    assert read.names == ["stack:0", "stack:1", "one", "7", "3", "up", "down"]
    assert np.array_equal(read.patterns, stack.reshape(2, -1)[[0, 1, 0, 0, 1, 0, 1]])
    assert read.preparation.picture_size == (12, 16)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, 1]), "Python objects"),
        (np.array([[0, 1], [1, np.nan]]), r"element \[1, 1\] is nan"),
        (np.ones((2, 4, 4, 3)), "shape"),
        (np.ones((0, 4)), "shape"),
        (np.ones(4, complex), "complex"),
        (np.ones((2, 9000), bool), "2 to 8192 values"),
    ],
)
def test_read_patterns_malformed_array_names_the_cause(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=rf"a\.npy.*{cause}"):
        read_patterns(tmp_path / "a.npy")


@settings(max_examples=150)
@given(st.sampled_from(["png", "jpeg", "npy", "npz"]), st.integers(0, 200), st.binary(max_size=3))
def test_read_patterns_damaged_file_gives_patterns_or_a_message(scratch, suffix, offset, inserted):
    buffer = io.BytesIO()
    if suffix.startswith("np"):
        (np.save if suffix == "npy" else np.savez)(buffer, F)
    else:
        Image.fromarray(GREY).save(buffer, suffix)
    whole = buffer.getvalue()
    (path := scratch / f"a.{suffix}").write_bytes(whole[:offset] + inserted + whole[offset + 2 :])
    try:
        assert (abs(read_patterns(path).patterns) == 1).all()
    except ValueError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"1,0\n" * 3000, "too large"),
        ("a.csv.gz", gzip.compress(b"1,0\n" * 3000), "too large"),
        ("a.csv.gz", gzip.compress(BARE.encode())[:-9], "damaged gzip"),
        ("a.csv", b"1,0," * 300, "line 1 is too long"),
        ("a.csv", b"1\r" * 101, "too many lines"),
        ("a.txt", (b"10" * 32 + b"\n") * 60, "too many patterns"),
        ("a.pbm", b"P4 11000 11000\n", "too large"),
        ("a.idx", b"\0\0\x08\x03" + b"\0\xff\0\0" * 3, "too large"),
        ("a.idx", b"\0\0\x08\x02" + b"\0\0\0\x02" * 2 + b"\1", "header's shape"),
    ],
    ids=range(9),
)
def test_read_patterns_past_a_limit_names_the_limit(tmp_path, monkeypatch, name, content, cause):
    small_limits = {"FILE_BYTES": 10_000, "LINE_BYTES": 1000, "LINES": 100, "PATTERNS": 50}
    for limit, value in small_limits.items():
        monkeypatch.setattr(limits, f"MAX_{limit}", value)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read_patterns(tmp_path / name)


def test_read_patterns_npz_past_the_limit_is_not_decompressed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(10_001))
    with pytest.raises(ValueError, match="too large"):
        read_patterns(tmp_path / "a.npz")


@pytest.mark.parametrize("mode", ["L", "RGBA", "I;16", "F"])
@pytest.mark.parametrize("side", [8, 16, 20, 100])
@pytest.mark.parametrize(
    ("hide", "box"), [("top", (0, 0, 16, 8)), ("4,8,8,4", (4, 8, 12, 12))], ids=["top", "box"]
)
def test_read_patterns_hidden_pixels_affect_no_bit(tmp_path, mode, side, hide, box):
    generator = np.random.default_rng(0)
    shape = (side, side, 4) if mode == "RGBA" else (side, side)
    dtype, scale = {"I;16": (np.uint16, 257), "F": (np.float32, 1 / 255)}.get(mode, (np.uint8, 1))
    pixels = generator.integers(60, 200, shape) * scale
    left, top, right, bottom = (edge * side // 16 for edge in box)
    for index, paint in enumerate((0, 255, 128)):
        pixels[top:bottom, left:right] = paint * scale if mode != "F" else paint
        Image.fromarray(pixels.astype(dtype)).save(tmp_path / f"{index}.tif")
    inputs = read_patterns(tmp_path, size=(16, 16), hide=hide)
    assert np.count_nonzero(~inputs.known) == (box[2] - box[0]) * (box[3] - box[1])
    assert (inputs.patterns == inputs.patterns[0]).all()
    assert 0.3 < (inputs.patterns[0, inputs.known] > 0).mean() < 0.7


@pytest.mark.parametrize("hide", ["top", "bottom", "left", "right"])
def test_read_patterns_with_hide_fits_the_threshold_to_stored_patterns(hide):
    stored = read_patterns(PHOTOS).patterns
    inputs = read_patterns(PHOTOS, hide=hide, stored=stored)
    assert (inputs.patterns != stored)[:, inputs.known].mean(1).max() < 0.03
