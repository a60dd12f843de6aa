"""A failed write, as on a full disk, raises an error that names the file."""

import contextlib
import errno
import resource
import sys
from pathlib import Path

import pytest
from commands import run

from neurocomputer import Config, Neurocomputer
from neurocomputer.golden.errors import name_file_in_errors
from neurocomputer.patterns import random_patterns
from neurocomputer.safe_writing import replace_file
from neurocomputer.sim.design import cached_verilog
from neurocomputer.sim.tools import Tool
from neurocomputer.sim.trial import Trial
from neurocomputer.sim.verification import run_trial
from neurocomputer.sweep import Sweep, run_sweep

FULL_DEVICE = Path("/dev/full")
FULL_DISK_MESSAGE = "No space left on device: '/dev/full'"


def test_name_file_in_errors_full_disk_adds_path():
    with pytest.raises(OSError, match=FULL_DISK_MESSAGE) as caught:
        with name_file_in_errors(FULL_DEVICE):
            FULL_DEVICE.write_text("text")
    assert caught.value.errno == errno.ENOSPC


def test_name_file_in_errors_other_file_named_keeps_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, name_file_in_errors("output"):
        (tmp_path / "input").read_text()
    assert caught.value.filename == str(tmp_path / "input")


def test_name_file_in_errors_no_errno_keeps_message():
    with pytest.raises(OSError, match=r"^8 requested and 0 written: 'out\.npy'$"):
        with name_file_in_errors("out.npy"), name_file_in_errors("out.npy"):
            raise OSError("8 requested and 0 written")


@contextlib.contextmanager
def limit_file_size(byte_count):
    """Make every write to a regular file fail beyond `byte_count`, with EFBIG."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_save_write_fails_names_memory_file_and_keeps_it(tmp_path):
    memory, path = Neurocomputer(64), tmp_path / "album.mem"
    memory.save(path)
    before = path.read_bytes()
    memory.store(random_patterns(4, 64))
    with pytest.raises(OSError) as caught, limit_file_size(100):
        memory.save(path)
    assert str(caught.value) == f"[Errno {errno.EFBIG}] File too large: '{path}'"
    assert path.read_bytes() == before


def test_replace_file_rename_fails_names_only_target(tmp_path, monkeypatch):
    def refuse_rename(source, target):
        raise OSError(errno.ENOSPC, "No space left on device", str(source), None, str(target))

    monkeypatch.setattr(Path, "replace", refuse_rename)
    with pytest.raises(OSError) as caught:
        replace_file(tmp_path / "album.mem", b"content")
    assert str(caught.value).endswith(f"device: '{tmp_path / 'album.mem'}'")


def test_cached_verilog_write_fails_names_file_and_recovers(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPUTER_CACHE", str(tmp_path))
    verilog = "// comment\n" * 100
    with pytest.raises(OSError, match=r"verilog/\w+/top\.v'$"), limit_file_size(100):
        cached_verilog([], lambda: verilog)
    assert cached_verilog([], lambda: verilog) == verilog


def test_tool_run_full_disk_names_log():
    with pytest.raises(OSError, match=FULL_DISK_MESSAGE):
        Tool(Path(sys.executable), "").run("--version", log=FULL_DEVICE)


@pytest.mark.cocotb
def test_cocotb_bench_full_disk_names_waveform():
    with pytest.raises(OSError, match=FULL_DISK_MESSAGE):
        run_trial(Trial.of(Config(2), "registers", 0), "cocotb", waveform=FULL_DEVICE)


@pytest.mark.parametrize("name", ["cycles.png", "cycles.md"])
def test_reproduce_full_disk_names_output(tmp_path, name):
    (tmp_path / name).symlink_to(FULL_DEVICE)
    result = run("reproduce", "cycles", "--neurons", 32, "--output", tmp_path, status=2)
    assert f"No space left on device: '{tmp_path / name}'" in result.stderr


def test_run_sweep_write_fails_names_journal(tmp_path):
    sweep, journal = Sweep(neurons=16, loads=[0.25], trials=1, probes=2), tmp_path / "journal"
    with pytest.raises(OSError) as caught, limit_file_size(10):
        run_sweep(sweep, workers=1, journal=journal)
    assert caught.value.filename == str(journal)
