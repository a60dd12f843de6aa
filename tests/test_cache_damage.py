"""A damaged cache entry is rebuilt. Every test uses a private cache."""

import hashlib
import json
import os
import subprocess
import sys

import pytest

from neurocomputer.sim import cache, conda, design
from neurocomputer.sim.tools import find_tool

CONTENT = bytes(range(256)) * 64


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


def delete_file(path):
    path.unlink()


def flip_bit(path):
    """Keeps the size and the modification time."""
    status, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    replacement = path.with_name("replacement")
    replacement.write_bytes(content)
    replacement.chmod(status.st_mode)
    os.utime(replacement, ns=(status.st_atime_ns, status.st_mtime_ns))
    replacement.replace(path)


each_damage = pytest.mark.parametrize("damage_file", [truncate_file, delete_file, flip_bit])


@pytest.fixture
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROCOMPUTER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def installations(private_cache, monkeypatch):
    """The prefixes into which a two-file package was installed, laid out as conda does."""
    prefixes = []

    def install_package(name, _version, prefix, _alias):
        prefixes.append(prefix)
        paths = [f"bin/{name}", "lib/library.so"]
        for path in paths:
            (prefix / path).parent.mkdir()
            (prefix / path).write_bytes(CONTENT)
            (prefix / path).chmod(0o755)
        fields = {"path_type": "hardlink", "sha256": hashlib.sha256(CONTENT).hexdigest()}
        record = {"paths_data": {"paths": [fields | {"_path": path} for path in paths]}}
        (prefix / "conda-meta").mkdir()
        (prefix / "conda-meta/package.json").write_text(json.dumps(record))

    monkeypatch.setenv("PATH", str(private_cache))
    monkeypatch.setattr(conda, "install", install_package)
    return prefixes


def find_tool_as_new_process():
    cache._verified_entries.clear()
    return find_tool("iverilog")


@each_damage
@pytest.mark.parametrize("name", ["model.so", ".complete"])
def test_cached_damaged_file_refills_once(private_cache, damage_file, name):
    fills = []

    def fill_entry(directory):
        fills.append((directory / "model.so").write_bytes(CONTENT))

    damage_file(cache.cached("kind", "name", fill_entry) / name)
    for _ in range(2):
        assert (cache.cached("kind", "name", fill_entry) / "model.so").read_bytes() == CONTENT
    assert len(fills) == 2


def test_cached_entry_without_signature_refills(private_cache):
    directory = private_cache / "kind/name"
    directory.mkdir(parents=True)
    (directory / ".complete").touch()
    (directory / "model.so").write_bytes(CONTENT[:100])
    cache.cached("kind", "name", lambda new: (new / "model.so").write_bytes(CONTENT))
    assert (directory / "model.so").read_bytes() == CONTENT


@each_damage
def test_cached_verilog_damaged_elaborates_again(private_cache, damage_file):
    verilog = "module top; endmodule\n"
    design.cached_verilog([], lambda: verilog)
    damage_file(*private_cache.glob("verilog/*/top.v"))
    assert design.cached_verilog([], lambda: verilog) == verilog


@each_damage
@pytest.mark.parametrize("has_signature", [True, False])
@pytest.mark.parametrize("name", ["bin/iverilog", "lib/library.so"])
def test_find_tool_damaged_file_reinstalls(installations, damage_file, name, has_signature):
    find_tool_as_new_process()
    if not has_signature:
        (installations[0] / ".complete").write_bytes(b"")
    damage_file(installations[0] / name)
    find_tool_as_new_process()
    assert len(installations) == 2
    assert (installations[0] / name).read_bytes() == CONTENT


@pytest.mark.parametrize("change", ["no signature", "timestamp", "new file"])
def test_find_tool_intact_files_hashed_once_and_kept(installations, monkeypatch, change):
    find_tool_as_new_process()
    (prefix,) = installations
    match change:
        case "no signature":
            (prefix / ".complete").write_bytes(b"")
        case "timestamp":
            os.utime(prefix / "lib/library.so", (0, 0))
        case "new file":
            (prefix / "lib/fonts.cache").touch()
    verified, verify_prefix = [], conda.verify_prefix
    monkeypatch.setattr(conda, "verify_prefix", lambda p: verified.append(p) or verify_prefix(p))
    for _ in range(3):
        find_tool_as_new_process()
    assert installations == verified == [prefix]


@pytest.mark.slow
def test_build_truncated_library_and_object_rebuilds(tmp_path):
    """With the real compiler, in new processes: a truncated library raises SIGBUS on loading."""
    for kind in ("tools", "runtime"):  # Slow to build, and left intact.
        (cache.cache_root() / kind).mkdir(parents=True, exist_ok=True)
        (tmp_path / kind).symlink_to(cache.cache_root() / kind)
    environment = os.environ | {"NEUROCOMPUTER_CACHE": str(tmp_path)}
    harness = tmp_path / "harness.cpp"
    harness.write_text(
        '#include "Vtop.h"\nextern "C" int run() { Vtop top; top.eval(); return top.value; }'
    )
    program = f"""if True:
        import ctypes, pathlib
        from neurocomputer.sim.verilator import build

        verilog = "module top(output [7:0] value); assign value = 42; endmodule"
        print(ctypes.CDLL(build(verilog, "top", pathlib.Path({str(harness)!r}))).run())
    """
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, env=environment) == b"42\n"
    for pattern in ["harnesses/*/model.so", "models/*/FAST.o"]:
        truncate_file(next(tmp_path.glob(pattern)))
    assert subprocess.check_output(command, env=environment) == b"42\n"
