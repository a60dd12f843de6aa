"""The TOML files in which users describe a core or a board."""

import tomllib
from pathlib import Path
from typing import Any

MAX_BYTES = 1 << 20


def read_settings(path: Path) -> dict[str, Any]:
    """The file's tables. A key may be spelt with hyphens, as its option is."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path}: a file of settings holds at most {MAX_BYTES:,} bytes")
    try:
        return dict(_normalise_keys(tomllib.loads(path.read_text("utf-8-sig"))))
    except tomllib.TOMLDecodeError as error:
        # The escapes show characters that look valid, such as a no-break space.
        line = error.doc.split("\n")[error.lineno - 1]
        raise ValueError(f"{path} is not TOML in UTF-8: {error}: {line!a:.80}") from error
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from error


def _normalise_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return list(map(_normalise_keys, value)) if isinstance(value, list) else value
    table = {}
    for key, inner in value.items():
        if (name := key.replace("-", "_")) in table:
            raise ValueError(f"the key {name!r} is set twice, with hyphens and with underscores")
        table[name] = _normalise_keys(inner)
    return table
