"""From Verilog and a C++ harness to a shared library or a program, cached at every step.

The compiler is called directly. Verilator's makefiles would rebuild its runtime for every design,
and cannot work in a folder with a space in its path.
"""

import functools
import os
import re
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from neurocomputer.golden.errors import write_file
from neurocomputer.sim.cache import cached, digest
from neurocomputer.sim.tools import Tool, find_tool

_VERILATE = (
    *("--cc", "--prefix", "Vtop", "-O3", "--x-assign", "fast", "--timescale", "1ns/1ps"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),
    *("--output-split", "0", "--output-split-cfuncs", "2000"),
    # The data-flow optimiser hoists idle lanes' logic out of its conditions, and runs it always.
    "-fno-dfg",
)
_COMMON = ("-std=gnu++17", "-fPIC", "-pthread", "-w", "-DVERILATOR=1")
#: Several designs share a process, each with a runtime of its own.
_PRIVATE = "-fvisibility=hidden"
#: For the code that runs in every cycle, and for that which runs once.
_FAST, _SLOW = "-O2", "-O0"
_SWITCHES = ("COVERAGE", "TIMING", "TRACE", "TRACE_FST", "TRACE_SAIF", "TRACE_VCD", "VPI")


def build(
    verilog: str,
    top: str,
    harness: Path | None,
    *,
    options: Sequence[str] = (),
    program: bool = False,
    vpi: Path | None = None,
) -> Path:
    """A shared library, or a program, of the module `top` and the C++ file `harness`.

    The harness includes `Vtop.h`, and its `extern "C"` functions are exported. `options` go to
    Verilator: `--trace`, `--coverage`, or `--timing --main` for a testbench with no harness.
    One compiled model serves every harness. `vpi` is a shared library of VPI routines.
    """
    chain = _toolchain(find_tool("verilator").path)
    model = cached(
        "models",
        digest([chain.identity, verilog, top, *options]),
        lambda folder: _compile_model(chain, verilog, top, options, folder),
    )
    name = "model" if program else "model.so"
    flags = [] if program else ["-shared"]
    if not program and sys.platform == "linux" and "conda" in chain.compiler.path.name:
        # Python may have loaded the system's C++ library already, which is older.
        flags += ["-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL"]
    if vpi:
        flags += [str(chain.runtime("verilated_vpi")), str(vpi), "-ldl"]
        flags += ["-Xlinker", "-rpath", "-Xlinker", str(vpi.parent)]
    folder = cached(
        "harnesses",
        digest([model.name, harness or "", *flags]),
        lambda folder: _link(chain, model, harness, flags, folder / name),
    )
    return folder / name


@dataclass(frozen=True)
class _Toolchain:
    verilator: Tool
    compiler: Tool
    include: Path
    link_flags: tuple[str, ...]
    #: Changes with the tools, and with the way that this file calls them.
    identity: str

    def compile(self, source: Path, output: Path, *flags: str) -> None:
        includes = (f"-I{self.include}", f"-I{self.include / 'vltstd'}")
        self.compiler.run(*_COMMON, *includes, *flags, "-c", source, "-o", output)

    def runtime(self, name: str) -> Path:
        """One object of Verilator's runtime, which is the same for every design."""
        # cocotb's library calls the VPI functions, so they stay visible.
        flags = {"verilated_vpi": [], "verilated_timing": [_PRIVATE, "-std=gnu++20"]}
        source = self.include / f"{name}.cpp"

        def fill(folder: Path) -> None:
            self.compile(source, folder / "runtime.o", _FAST, *flags.get(name, [_PRIVATE]))

        return cached("runtime", f"{name}-{self.identity}", fill) / "runtime.o"

    def precompiled(self, *flags: str) -> list[str]:
        """`flags`, and those that read `verilated.h` precompiled: it outweighs a small design."""

        def fill(folder: Path) -> None:
            write_file(folder / "all.h", '#include "verilated.h"\n')
            self.compile(folder / "all.h", folder / "all.h.gch", *flags, "-x", "c++-header")

        folder = cached("runtime", f"header-{digest([self.identity, *flags])}", fill)
        return [*flags, "-include", str(folder / "all.h")]


@functools.cache
def _toolchain(_: Path) -> _Toolchain:
    """The compiler and the flags that Verilator was configured with."""
    verilator = find_tool("verilator")
    root = verilator.variables.get("VERILATOR_ROOT") or verilator.run("--getenv", "VERILATOR_ROOT")
    include = Path(root.strip()) / "include"
    settings = _make_variables(include / "verilated.mk")
    compiler = verilator.companion(settings["CXX"][-1])
    link_flags = settings["CFG_LDLIBS_THREADS"]
    if sys.platform == "darwin":
        link_flags += ["-undefined", "dynamic_lookup"]
    identity = digest([verilator.version, str(include), compiler.run("--version"), Path(__file__)])
    return _Toolchain(verilator, compiler, include, tuple(link_flags), identity)


def _make_variables(makefile: Path) -> dict[str, list[str]]:
    text = makefile.read_text().replace("\\\n", " ")
    return {name: value.split() for name, value in re.findall(r"(?m)^(\w+) *\+?=(.*)", text)}


def _design_flags(chain: _Toolchain, model: Path, level: str) -> list[str]:
    settings = _make_variables(model / "Vtop_classes.mk")
    switches = {name: settings.get(f"VM_{name}", ["0"])[0] for name in _SWITCHES}
    standard = ["-std=gnu++20"] if switches["TIMING"] == "1" else []
    defines = [f"-DVM_{name}={value}" for name, value in switches.items()]
    return [*chain.precompiled(level, *standard), *defines, f"-I{model}"]


def _compile_model(
    chain: _Toolchain, verilog: str, top: str, options: Sequence[str], folder: Path
) -> None:
    write_file(folder / "design.v", verilog)
    arguments = [*_VERILATE, "--Mdir", ".", "--top-module", top, *options, "design.v"]
    chain.verilator.run(*arguments, cwd=folder, log=folder / "verilator.log")
    settings = _make_variables(folder / "Vtop_classes.mk")

    def compile_part(part: str, level: str) -> None:
        names = settings[f"VM_CLASSES_{part}"] + settings[f"VM_SUPPORT_{part}"]
        source = folder / f"{part}.cpp"
        write_file(source, "".join(f'#include "{name}.cpp"\n' for name in names))
        chain.compile(source, folder / f"{part}.o", *_design_flags(chain, folder, level), _PRIVATE)

    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        jobs = [pool.submit(compile_part, "FAST", _FAST), pool.submit(compile_part, "SLOW", _SLOW)]
        list(pool.map(chain.runtime, _runtime_names(folder)))
        for job in jobs:
            job.result()
    for source in folder.glob("*.cpp"):
        source.unlink()


def _runtime_names(model: Path) -> list[str]:
    settings = _make_variables(model / "Vtop_classes.mk")
    names = settings["VM_GLOBAL_FAST"] + settings["VM_GLOBAL_SLOW"]
    # VPI is slow to compile, and only of use beside a library that calls it.
    return [name for name in names if name != "verilated_vpi"]


def _link(
    chain: _Toolchain, model: Path, harness: Path | None, flags: Sequence[str], output: Path
) -> None:
    objects = [model / "FAST.o", model / "SLOW.o", *map(chain.runtime, _runtime_names(model))]
    if harness:
        objects.append(output.with_name("harness.o"))
        chain.compile(harness, objects[-1], *_design_flags(chain, model, _FAST))
    chain.compiler.run(*objects, *flags, *chain.link_flags, "-o", output)
