"""Installing a package of conda-forge into a folder, with neither conda nor root."""

import asyncio
import errno
import hashlib
import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any, override

import rattler
from rattler import exceptions
from rich.console import Console
from rich.progress import Progress

#: What a missing network, a full disk or an unsupported system raises.
INSTALL_ERRORS = (
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InstallerError,
    exceptions.IoError,
    exceptions.SolverError,
)
_STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


class _Bar(rattler.InstallerReporter):
    def __init__(self, progress: Progress, name: str) -> None:
        self._progress = progress
        self._task = progress.add_task(name, total=None)

    @override
    def on_transaction_start(self, total_operations: int) -> None:
        self._progress.update(self._task, total=total_operations)

    @override
    def on_transaction_operation_complete(self, operation: int) -> None:
        self._progress.advance(self._task)


def install(name: str, version: str, prefix: Path, alias: Path) -> None:
    """Install a package and all that it needs into `prefix`, which they will know as `alias`."""
    console = Console(stderr=True)
    console.out(f"Installing {name} {version} from conda-forge into {prefix}", highlight=False)
    with (
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
        tempfile.TemporaryDirectory(dir=prefix, ignore_cleanup_errors=True) as downloads,
    ):
        bar = _Bar(progress, name)  # type: ignore[abstract]  # The other callbacks do nothing.
        asyncio.run(_install(f"{name} =={version}", prefix, alias, Path(downloads), bar))


def explain_error(error: Exception) -> tuple[str, str]:
    """The cause of one of `INSTALL_ERRORS` on one line, and the advice for it."""
    text = str(error).strip()
    cause = text.partition("\n")[0]
    if isinstance(error, exceptions.SolverError):
        cause = f"it has no build that runs on this system, {rattler.Subdir.current()} ({cause})"
        return cause, "Use a current x86-64 Linux"
    # The errno is only in the text, which Rust formats.
    for code in map(int, re.findall(r"os error (\d+)", text)):
        if code in _STORAGE_ERRNOS:
            return os.strerror(code), "Set NEUROCOMPUTER_CACHE to a writable disk with free space"
    return cause, "Check the network and try again"


def verify_prefix(prefix: Path) -> bool:
    """Whether every file that was installed into `prefix` still has its recorded SHA-256."""
    try:
        records = [json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json")]
        return bool(records) and all(
            _verify_file(prefix / entry["_path"], entry)
            for record in records
            for entry in record["paths_data"]["paths"]
        )
    except OSError, ValueError, KeyError:
        return False


def _verify_file(path: Path, entry: dict[str, Any]) -> bool:
    if "__pycache__" in path.parts:
        return True
    expected = entry.get("sha256_in_prefix") or entry.get("sha256")
    if entry["path_type"] == "softlink":
        return path.is_symlink()
    if expected is None:
        return path.exists()
    with path.open("rb") as file:
        return bool(hashlib.file_digest(file, "sha256").hexdigest() == expected)


async def _install(spec: str, prefix: Path, alias: Path, downloads: Path, bar: _Bar) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        reporter=bar,
        alternative_target_prefix=alias,
    )
