"""Formatting of counts and of users' text in messages and generated files."""


def escape_text(text: object) -> str:
    """Replace control characters with escape sequences, so that text stays on one line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_shape(pattern_count: int, bit_count: int) -> str:
    return f"{format_count(pattern_count, 'pattern')} of {bit_count} bit{'s' * (bit_count != 1)}"
