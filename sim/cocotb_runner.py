"""Building and starting the cocotb bench.

cocotb's own runner would Verilate the design again, with every signal public and so unoptimised.
This links cocotb's main program to the model that the native harness uses.
"""

import contextlib
import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from neurocomputer.golden.errors import NeurocomputerError, write_file
from neurocomputer.sim import design
from neurocomputer.sim.output_pipe import pipe_to_file
from neurocomputer.sim.tools import Tool
from neurocomputer.sim.trial import Trial, Verdict

TRIALS_FILE, VERDICTS_FILE = "trials.pickle", "verdicts.pickle"


def build_bench(verilog: str, trace: bool = False) -> Path:
    """The simulator of a core, with cocotb linked in."""
    from cocotb_tools import config

    return design.build_core(
        verilog,
        design.TOP,
        config.share_dir / "lib/verilator/verilator.cpp",
        trace=trace,
        vpi=config.lib_name_path("vpi", "verilator"),
    )


def run_bench(verilog: str, trials: Sequence[Trial], waveform: Path | None = None) -> list[Verdict]:
    """Run some trials on a core, in one simulation."""
    simulator = Tool(build_bench(verilog, waveform is not None), "", _variables())
    # Memories start with garbage, as they do in the native harness.
    arguments = ["+verilator+rand+reset+2", "+verilator+seed+1"]
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        if waveform:
            pipe = stack.enter_context(pipe_to_file(waveform))
            arguments += ["--trace", "--trace-file", str(pipe)]
        folder = Path(name)
        write_file(folder / TRIALS_FILE, pickle.dumps(list(trials)))
        write_file(folder / VERDICTS_FILE, pickle.dumps([]))
        log = simulator.run(*arguments, cwd=folder)
        verdicts: list[Verdict] = pickle.loads((folder / VERDICTS_FILE).read_bytes())
    # The simulator exits with 0 whatever became of the tests.
    if len(verdicts) != len(trials):
        raise NeurocomputerError(f"the cocotb bench stopped without a verdict:\n{log[-4000:]}")
    return verdicts


def _variables() -> dict[str, str]:
    from cocotb_tools import config
    from find_libpython import find_libpython

    if not (libpython := find_libpython()):
        raise NeurocomputerError(
            f"cocotb needs a shared libpython, and {sys.executable} has none: "
            "install one, or use --simulator native"
        )
    return {
        "COCOTB_TOPLEVEL": design.SHELL,
        "COCOTB_TEST_MODULES": "neurocomputer.sim.bench",
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        # Spares each start the import of pytest.
        "COCOTB_REWRITE_ASSERTION_FILES": "",
        "GPI_USERS": f"{libpython};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        # Benches run side by side.
        "OPENBLAS_NUM_THREADS": "1",
    }
