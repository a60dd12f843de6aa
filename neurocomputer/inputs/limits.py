"""The size limits of inputs. Each is checked before the work that it bounds."""

#: Per call of `read_patterns`, over all files.
MAX_PATTERNS = 200_000
MAX_BITS = 1 << 28
#: Of a text file or a picture, and of the content of a gzip file.
MAX_FILE_BYTES = 1 << 28
#: Of an array file, and of the content of an .npz archive.
MAX_ARRAY_BYTES = 1 << 29
MAX_LINES = 1_000_000
MAX_LINE_BYTES = 1 << 22
MAX_PIXELS = 128_000_000
#: A JPEG file is decoded at a reduced scale, and every other picture at its full size.
MAX_DECODED_PIXELS = 64_000_000


def check_byte_count(source: object, byte_count: int, limit: int) -> None:
    if byte_count > limit:
        raise ValueError(f"{source} is too large: the limit is {limit:,} bytes, uncompressed")


def check_pattern_count(source: object, pattern_count: int, bit_count: int = 0) -> None:
    if pattern_count > MAX_PATTERNS or bit_count > MAX_BITS:
        raise ValueError(
            f"{source}: too many patterns; the limit is {MAX_PATTERNS:,} at a time, and "
            f"{MAX_BITS:,} bits in all"
        )
