"""Reads back the `report.json` of a build."""

import json
from pathlib import Path
from typing import Any

REPORT = "report.json"
MAX_REPORT_BYTES = 1 << 20

_FIELDS: dict[str, type | tuple[type, ...]] = {
    "board": str,
    "bitstream": str,
    "bitstream_sha256": str,
    "clock_mhz": (int, float),
    "fmax_mhz": (int, float),
    "baud": int,
    "resources": dict,
    "available": dict,
    "config": dict,
    "definition": dict,
}


def read_report(folder: Path) -> dict[str, Any]:
    """The report in a build's folder, which may also be named by a file in it, or a copy."""
    path = (folder.parent if folder.is_file() else folder) / REPORT
    if folder.suffix.lower() == ".json" and folder.is_file():
        path = folder
    if not path.is_file():
        raise ValueError(f"there is no {path}: run `neurocomputer build` until it succeeds")
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise ValueError(f"{path}: a report holds at most {MAX_REPORT_BYTES} bytes")
    try:
        report = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from error
    for key, kind in _FIELDS.items():
        if not isinstance(report, dict) or not isinstance(report.get(key), kind):
            raise ValueError(f"{path} is not the report of a build: its {key} is missing or wrong")
    return dict(report)
