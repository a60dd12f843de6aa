"""The native harness and the cocotb bench themselves, on a core that only echoes."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer import Config, NeurocomputerError
from neurocomputer.golden.commands import Opcode
from neurocomputer.sim import cocotb_runner, design
from neurocomputer.sim.design import CoreFaultError, Fault
from neurocomputer.sim.native import NativeCore
from neurocomputer.sim.trial import Trial

CONFIG = Config(2)
HANG, WITHDRAW, END_EARLY, DAWDLE, COUNT = range(0xBAD0, 0xBAD5)
ECHO = f"""
module core(
  input clk, rst,
  input [32:0] command__payload, input command__valid, output command__ready,
  output reg [32:0] reply__payload, output reg reply__valid, input reply__ready
);
  wire [31:0] word = command__payload[31:0];
  reg [31:0] words;
  reg [15:0] pause;
  reg hung;
  assign command__ready = !hung && pause == 0 && (!reply__valid || reply__ready);
  always @(posedge clk)
    if (rst) {{words, pause, hung, reply__valid}} <= 0;
    else if (command__ready && command__valid) begin
      words <= words + 1;
      hung <= word == {HANG};
      pause <= word == {DAWDLE} ? 20000 : 0;
      reply__valid <= word != {HANG};
      reply__payload <= {{command__payload[32] || word == {END_EARLY},
                          word == {COUNT} ? words : word}};
    end else begin
      if (pause != 0) pause <= pause - 1;
      if (reply__ready || reply__payload[31:0] == {WITHDRAW}) reply__valid <= 0;
    end
endmodule
"""
FAULTS = [(HANG, Fault.HUNG), (WITHDRAW, Fault.WITHDRAWN), (END_EARLY, Fault.UNASKED)]


def echo_core(**options):
    return NativeCore(CONFIG, verilog=ECHO, **options)


def words(*values):
    return np.array(values, np.uint32)


def words_taken(core):
    return core.exchange([words(COUNT)])[0][0]


@given(
    st.lists(st.lists(st.integers(1 << 16, 2**32 - 1), min_size=1), max_size=20),
    st.none() | st.integers(0, 1000),
)
def test_every_word_goes_through_once_however_the_streams_stall(packets, seed):
    with echo_core(stall_seed=seed) as core:
        replies = core.exchange([words(*packet) for packet in packets])
        assert [reply.tolist() for reply in replies] == packets
        assert words_taken(core) == sum(map(len, packets))


def test_rows_are_packets_and_only_seeded_stalls_cost_cycles():
    rows = np.arange(6000, dtype=np.uint32).reshape(3, -1).T
    cycles = []
    for seed in (None, 1, 1, 2):
        with echo_core(stall_seed=seed) as core:
            assert np.array_equal(core.exchange(rows), rows)
            cycles.append(core.cycles)
    assert cycles[0] < 6010 < 7000 < cycles[1] == cycles[2] != cycles[3]


@pytest.mark.parametrize(("word", "fault"), FAULTS)
def test_a_faulty_core_raises_and_works_again_after_a_reset(word, fault):
    with echo_core(stall_seed=0) as core:
        with pytest.raises(CoreFaultError, match="at packet 1 ") as caught:
            core.exchange([words(7), words(*[word] * 1000)])
        assert caught.value.fault == fault
        assert caught.value.replies == [[7]]
        core.reset()
        assert words_taken(core) == 0


@pytest.mark.cocotb
@pytest.mark.parametrize(("word", "fault"), FAULTS)
def test_the_cocotb_bench_finds_the_same_faults(word, fault):
    trial = Trial(CONFIG, "faulty", 0, [words(*[word] * 1000)])
    (verdict,) = cocotb_runner.run_bench(ECHO, [trial])
    assert fault in verdict.mismatch.message


def test_a_reset_can_cut_a_command_short():
    with echo_core() as core:
        start = core.cycles
        core.reset_during([words(*range(1000))], 300)
        assert core.cycles - start == 302
        assert words_taken(core) == 0


def test_ctrl_c_stops_a_batch_between_two_packets():
    batch = np.tile(words(Opcode.RECALL, DAWDLE, DAWDLE), (20_000, 1))
    with echo_core() as core:
        timer = threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT])
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            core.exchange(batch)
        taken = words_taken(core)
    assert taken < batch.size
    assert taken % 3 == 0


def test_misuse_is_an_error_and_no_crash(tmp_path):
    core = echo_core()
    with pytest.raises(ValueError, match="packet 1 is empty"):
        core.exchange([words(1), words()])
    core.close()
    core.close()
    with pytest.raises(NeurocomputerError, match="closed"):
        core.exchange([words(1)])
    with pytest.raises(FileNotFoundError):
        echo_core(waveform=tmp_path / "missing" / "core.vcd")
    with pytest.raises(NeurocomputerError, match="syntax error"):
        NativeCore(CONFIG, verilog="module core(;")


def test_waveform_and_coverage_are_written(tmp_path):
    waveform, coverage = tmp_path / "a core.vcd", tmp_path / "coverage.dat"
    with echo_core(waveform=waveform, coverage=coverage) as core:
        core.exchange([words(*[0x12345678] * 77)])
    assert "reply__payload" in waveform.read_text()
    assert f"b1{0x12345678:032b} " in waveform.read_text()
    assert "' 77\n" in coverage.read_text()


@pytest.mark.parametrize("output", ["waveform", "coverage"])
def test_close_full_disk_names_output(tmp_path, output):
    paths = {"waveform": tmp_path / "core.vcd", "coverage": tmp_path / "coverage.dat"}
    paths[output].symlink_to("/dev/full")
    core = echo_core(**paths)
    core.exchange([words(*range(5000))])
    with pytest.raises(OSError, match="No space left on device") as caught:
        core.close()
    assert caught.value.filename == str(paths[output])


def test_a_cached_core_opens_without_amaranth():
    design.core_verilog(CONFIG)
    program = """if True:
        import sys
        from neurocomputer import Config
        from neurocomputer.sim.native import NativeCore

        NativeCore(Config(2, rule="hebb", capacity=2, iteration_limit=3))
        print("amaranth" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
