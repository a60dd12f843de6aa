"""Dividing a matrix into patterns: one per row, one per column, or grids of several rows."""

import itertools
import math
import statistics
from dataclasses import replace

from neurocomputer.golden.config import MAX_NEURONS
from neurocomputer.inputs.ambiguity import OptionRequiredError, Reading
from neurocomputer.inputs.matrix import Matrix, Names
from neurocomputer.inputs.options import ReadOptions
from neurocomputer.inputs.preparation import Size
from neurocomputer.text_formatting import format_count, format_shape

#: Rows of up to this many values may be rows of a grid, or one bit of each of several patterns.
_MAX_NARROW_WIDTH = 32
_MIN_GRID_SIDE = 3


def is_square(count: int) -> bool:
    """Whether `count` is the pixel count of a square picture of 4x4 or more."""
    return count >= 16 and math.isqrt(count) ** 2 == count


def _is_grid_shaped(width: int, height: int, max_aspect: int = 3) -> bool:
    short_side, long_side = sorted((width, height))
    return short_side >= _MIN_GRID_SIDE and long_side <= max_aspect * short_side


def arrange_patterns(matrix: Matrix, options: ReadOptions, matrix_count: int = 1) -> Matrix:
    """Return a matrix with one pattern per row. `matrix_count` counts all inputs of the call."""
    if matrix.declared_sizes:
        options = _apply_declared_sizes(matrix, options)
    if matrix.size:
        layout = "rows"
    elif options.layout:
        layout = options.layout
    elif matrix.labels and len(matrix.labels.values) == len(matrix.values):
        layout = "rows"
    elif options.neurons:
        layout = _choose_layout_for_size(matrix, options.neurons, options.size)
    else:
        layout = _infer_layout(matrix, matrix_count)
    if layout == "columns":
        names = Names(matrix.headers, "the header") if matrix.headers else None
        patterns = replace(matrix, values=matrix.values.T, names=names, headers=None)
        patterns = replace(patterns, notes=("one per column", *matrix.notes))
    else:
        patterns = _join_rows(matrix, options) if layout == "grids" else matrix
    if matrix.size and options.size and matrix.size != options.size:
        raise ValueError(
            "{}: its pictures are {}x{}, not {}x{}".format(
                matrix.source, *matrix.size, *options.size
            )
        )
    _check_width(matrix, patterns.values.shape[1], options.neurons)
    names = _get_caption_names(matrix, len(patterns.values), layout)
    if matrix.labels and len(matrix.labels.values) != len(patterns.values):
        raise ValueError(
            f"{matrix.source}: {matrix.labels.origin} holds {len(matrix.labels.values)} names for "
            f"{len(patterns.values)} patterns"
        )
    names = matrix.labels or patterns.names or names
    return replace(patterns, names=names, size=patterns.size or options.size)


def _check_width(matrix: Matrix, width: int, neurons: int | None) -> None:
    if neurons is None and not 2 <= width <= MAX_NEURONS:
        hint = ": if it is several patterns, give --size or --neurons" * (len(matrix.values) == 1)
        raise ValueError(
            f"{matrix.source}: a pattern has 2 to {MAX_NEURONS} values, not {width}{hint}"
        )
    if neurons not in (None, width):
        raise ValueError(_describe_mismatch(matrix, width, neurons))


def _describe_mismatch(matrix: Matrix, width: int, neurons: int | None) -> str:
    return (
        f"{matrix.source}: the pattern at {matrix.locate(0, 0)} has {width} values, but the "
        f"memory has {neurons} neurons"
    )


def _describe_columns(matrix: Matrix) -> Reading:
    shape = format_shape(*matrix.values.shape[::-1])
    return Reading(f"{shape}, one per column", ("--layout", "columns"))


def _choose_layout_for_size(matrix: Matrix, neurons: int, size: Size | None) -> str:
    """The layout that gives patterns of `neurons` bits. It never transposes by itself."""
    row_count, width = matrix.values.shape
    if width == neurons:
        return "rows"
    heights = matrix.get_block_heights()
    can_join = not (matrix.is_labelled or matrix.headers) and matrix.values.size % neurons == 0
    can_transpose = row_count == neurons and len(heights) == 1 and not matrix.is_memory
    if can_join and 1 in (row_count, width):
        return "grids"
    if can_join and neurons % width == 0:
        height = neurons // width
        _check_block_heights(matrix, heights, height)
        is_grid = size[0] == width if size else _is_grid_shaped(width, height, 4)
        # Words are bytes or whole rows of a picture; others are a grid of another size.
        is_packed = matrix.is_memory and (not size or width % 8 == 0 or width % size[0] == 0)
        if is_packed or (is_grid and not can_transpose):
            return "grids"
        if not size and set(heights) == {height} and (matrix.is_drawing or not matrix.line_numbers):
            return "grids"
    readings = [_describe_columns(matrix)] * can_transpose
    if can_join:
        shape = format_shape(matrix.values.size // neurons, neurons)
        readings.append(Reading(f"{shape}, with the rows joined in order", ("--layout", "grids")))
    elif matrix.is_memory and width < neurons < 2 * width:
        readings.append(Reading("words that lack their leading zeros", ("--word-bits", neurons)))
    elif len(heights) > 1 and neurons % width == 0 and not matrix.is_labelled:
        _check_block_heights(matrix, heights, neurons // width)
    raise OptionRequiredError(_describe_mismatch(matrix, width, neurons), readings)


def _check_block_heights(matrix: Matrix, heights: list[int], grid_height: int) -> None:
    """Blank lines must not divide a grid, unless they follow every row or there is one grid."""
    if set(heights) == {1} or sum(heights) == grid_height:
        return
    for start, height in zip(itertools.accumulate([0, *heights]), heights, strict=False):
        if height % grid_height:
            raise ValueError(
                f"{matrix.source}: the grid at {matrix.locate(start, 0)} has "
                f"{format_count(height, 'row')}, not {grid_height}"
            )


def _infer_layout(matrix: Matrix, matrix_count: int) -> str:
    """Rows, unless they would be more patterns than bits and the shape suggests another layout."""
    row_count, width = matrix.values.shape
    if matrix.is_labelled or row_count == 1:
        return "rows"
    heights = matrix.get_block_heights()
    height = statistics.mode(heights)
    has_equal_blocks = len(heights) > 1 and set(heights) == {height} != {1}
    if width == 1:
        return "grids" if has_equal_blocks else "columns"
    has_grids = not matrix.headers and _is_grid_shaped(width, height, 4 if matrix.is_drawing else 3)
    is_wide_drawing = matrix.is_drawing and len(heights) == 1 and width > 2 * height
    is_drawing = matrix.is_drawing or (matrix.is_memory and len(heights) > 1)
    if has_grids and is_drawing and not is_wide_drawing:
        return "grids"
    is_narrow = width <= _MAX_NARROW_WIDTH or width == height or (has_equal_blocks and has_grids)
    is_tall = row_count >= width * (2 if matrix.headers else 1)
    has_grids &= is_wide_drawing or (is_narrow and row_count * matrix_count >= width)
    if not has_grids and not (is_tall and (is_narrow or is_square(row_count) > is_square(width))):
        return "rows"

    readings, is_one_block = [], len(heights) == 1
    cause = f"{row_count:,} rows of {width} values are more patterns than bits"
    if has_grids and len(set(heights)) > 1:
        cause += f", and are no grids either: its blocks have {min(heights)} to {max(heights)} rows"
    elif has_grids:
        cause = f"{height} rows of {width} values may be one grid or a list of patterns"
        readings.append(_describe_grids(matrix, height))
    can_transpose = is_one_block and width < row_count <= MAX_NEURONS and not matrix.is_memory
    if can_transpose:
        cause += ", so the patterns seem to be columns" * (not has_grids)
        readings.append(_describe_columns(matrix))
    if is_one_block and not matrix.headers and row_count % width == 0 and row_count > width >= 5:
        cause += " or stacked grids" * (can_transpose and not has_grids)
        readings.append(_describe_grids(matrix, width))
    if matrix.is_memory:
        cause += ". If a pattern is several words, give its --size or --neurons"
    elif not readings and not has_grids:
        return "rows"
    elif can_transpose and len(readings) == 1 and not matrix.headers:
        cause += ". If they are stacked grids, give the --size of one"
    readings.append(Reading(f"{format_shape(row_count, width)}, one per row", ("--layout", "rows")))
    raise OptionRequiredError(f"{matrix.source}: {cause}", readings)


def _describe_grids(matrix: Matrix, height: int) -> Reading:
    row_count, width = matrix.values.shape
    arguments: tuple[str, ...] = ("--size", f"{width}x{height}")
    if row_count == width * height:
        arguments += ("--layout", "grids")
    shape = format_shape(row_count // height, width * height)
    return Reading(f"{shape}, {'each ' * (row_count > height)}a grid", arguments)


def _join_rows(matrix: Matrix, options: ReadOptions) -> Matrix:
    """Cut the values, in reading order, into patterns of `neurons` bits, or else of one block."""
    width, neurons = matrix.values.shape[1], options.neurons
    if neurons is None:
        heights = matrix.get_block_heights()
        _check_block_heights(matrix, heights, statistics.mode(heights))
        if len(set(heights)) > 1:
            raise ValueError(
                f"{matrix.source}: its grids have {min(heights)} to {max(heights)} rows: "
                "give --size"
            )
        neurons = width * heights[0]
    if matrix.values.size % neurons:
        raise ValueError(
            f"{matrix.source}: its {matrix.values.size:,} values are not a whole number of "
            f"patterns of {neurons} bits"
        )
    height, remainder = divmod(neurons, width)
    is_grid = not remainder and min(width, height) > 1
    is_grid &= not matrix.is_memory or _is_grid_shaped(width, height)
    size = options.size or ((width, height) if is_grid else None)
    note = f"{width}x{height} grids" if size == (width, height) else "values joined in order"
    values = matrix.values.reshape(-1, neurons)
    return replace(
        matrix, values=values, size=size, names=None, headers=None, notes=(note, *matrix.notes)
    )


def _apply_declared_sizes(matrix: Matrix, options: ReadOptions) -> ReadOptions:
    """Check a leading line of sizes against the values, and apply it if it has one reading."""
    sizes, (row_count, width) = matrix.declared_sizes, matrix.values.shape
    total, is_vector = row_count * width, 1 in (row_count, width)
    # The candidates are pattern shapes: (bits,) or (height, width). A count comes first or last.
    shapes = [sizes] if len(sizes) < 3 else []
    if len(sizes) == 1 and total % sizes[0] == 0:
        shapes.append((total // sizes[0],))
    elif math.prod(sizes) == total:
        # A square is a picture's size, and there are usually fewer patterns than bits.
        pairs = [(sizes[0], sizes[1:]), (sizes[-1], sizes[:-1])]
        squares = [shape for _, shape in pairs if len(shape) == 2 and shape[0] == shape[1]]
        wide = [shape for count, shape in pairs if count <= math.prod(shape)]
        shapes += squares or wide or [sizes[1:]]
    heights = set(matrix.get_block_heights()) - {1, row_count}
    candidates: dict[int, Size | None] = {}
    for shape in shapes:
        neurons = math.prod(shape)
        is_grid = neurons % width == 0 and _is_grid_shaped(width, neurons // width)
        is_grid &= (len(shape) == 1 or width in shape) and heights <= {neurons // width}
        if len(shape) == 2 and not _is_grid_shaped(shape[0], shape[1]):
            continue
        if total % neurons == 0 and (neurons == width or is_grid or is_vector):
            candidates.setdefault(neurons, (width, neurons // width) if is_grid else None)
    if not candidates and sorted(sizes) == sorted((row_count, width)):
        return options
    if not candidates:
        raise ValueError(
            f"{matrix.source}: the first line, {' '.join(map(str, sizes))}, is neither a full row "
            f"nor the sizes of the {format_count(row_count, 'row')} of {width} values after it"
        )
    if options.neurons in candidates:
        candidates = {n: size for n, size in candidates.items() if n == options.neurons}
    elif options.neurons:
        return options
    if options.layout:
        return options
    if len(candidates) > 1:
        if is_vector:
            raise OptionRequiredError(
                f"{matrix.source}: the sizes in the first line have more than one reading",
                [Reading(format_shape(total // n, n), ("--neurons", n)) for n in candidates],
            )
        return options
    neurons, size = candidates.popitem()
    if neurons == width:
        return replace(options, layout="rows") if row_count < width else options
    return replace(options, neurons=neurons, size=options.size or size, layout="grids")


def _get_caption_names(matrix: Matrix, pattern_count: int, layout: str) -> Names | None:
    """The lines that precede every pattern, or follow every pattern, if each is one block."""
    captions, names = dict(matrix.captions), None
    heights = matrix.get_block_heights() if captions else []
    if len(heights) == pattern_count and layout != "columns":
        ends = list(itertools.accumulate(heights))
        before = [matrix.line_numbers[start] - 1 for start in [0, *ends[:-1]]]
        after = [matrix.line_numbers[end - 1] + 1 for end in ends]
        for adjacent, origin in ((after, "the line after each"), (before, "the line before each")):
            if not all(number in captions for number in adjacent):
                continue
            # A title or a comment is a name only above each of several grids or words.
            is_required = any(captions[number].error for number in adjacent[-1:])
            is_optional = pattern_count > 1 and (layout == "grids" or matrix.is_memory)
            if is_required or (is_optional and adjacent is before):
                names = Names([captions.pop(number).text for number in adjacent], origin)
                break
    for caption in captions.values():
        if caption.error:
            raise caption.error
    return names
