"""`emulate` and `selftest` as users run them, over a real pseudo-terminal and a loopback socket."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import serial
from click.testing import CliRunner
from serial_lines import CONFIG

from neurocomputer import Neurocomputer
from neurocomputer.cli import main
from neurocomputer.driver import describe_core
from neurocomputer.golden.commands import Opcode, Register
from neurocomputer.golden.frames import Request, encode_request
from neurocomputer.serial_link import SerialLink
from neurocomputer.serial_port import LinkError
from neurocomputer.sim.script import Script

N = CONFIG.neurons
PATTERNS = Script(CONFIG, 0).random(5)
PROBES = Script(CONFIG, 1).probes(PATTERNS, 40, 0.1)


@contextlib.contextmanager
def emulator(*options):
    sizes = [f"--{name}={getattr(CONFIG, name)}" for name in ("neurons", "lanes", "multipliers")]
    command = [sys.executable, "-m", "neurocomputer", "emulate", *sizes, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def terminal():
    with emulator() as (_, port):
        yield port


@pytest.fixture(scope="module")
def socket():
    with emulator("--socket=0", "--json") as (_, report):
        yield json.loads(report)["port"]


@pytest.fixture(params=["terminal", "socket"])
def port(request):
    return request.getfixturevalue(request.param)


def selftest(port, *options):
    return CliRunner().invoke(main, ["selftest", "--backend", port, *options])


def test_the_memory_equals_the_golden_one_and_outlives_a_host_that_dies(port):
    golden = Neurocomputer(N)
    golden.store(PATTERNS)
    with Neurocomputer(N, backend=port, overwrite=True) as memory:
        memory.store(PATTERNS)
    with serial.serial_for_url(port) as dying:
        dying.write(encode_request(Request.RUN, 0, bytes([Opcode.CLEAR, 0, 0, 0]))[:-3])
    with Neurocomputer(N, backend=port) as memory:
        assert np.array_equal(memory.stored.patterns, PATTERNS)
        assert np.array_equal(memory.weights(), golden.weights())
        result, expected = memory.recall(PROBES), golden.recall(PROBES)
    assert np.array_equal(result.states, expected.states)
    assert np.array_equal(result.match, expected.match)


def test_a_second_host_is_refused_and_the_first_carries_on(port):
    with contextlib.closing(SerialLink(port)) as link:
        with pytest.raises(LinkError, match=r"in use|no other program"):
            SerialLink(port)
        assert link.exchange([[Opcode.IDENTIFY]])[0][1] >> 16 == N
    link.close()
    with pytest.raises(LinkError, match="is closed"):
        link.exchange([[Opcode.IDENTIFY]])


def test_selftest_spares_a_memory_and_with_overwrite_leaves_the_settings(terminal):
    with Neurocomputer(N, backend=terminal, rule="hebb", capacity=7, overwrite=True) as memory:
        memory.store(PATTERNS[0])
    refused = selftest(terminal)
    assert refused.exit_code == 2
    assert "--overwrite" in refused.stderr
    with Neurocomputer(N, backend=terminal) as memory:
        assert len(memory) == 1

    passed = selftest(terminal, "--overwrite", "--json")
    assert passed.exit_code == 0, passed.output
    report = json.loads(passed.stdout)
    assert report["passed"]
    assert sum(scenario["packets"] for scenario in report["scenarios"]) > 1000
    with contextlib.closing(SerialLink(terminal)) as link:
        left = describe_core(link)
    assert (left.rule, left.capacity) == ("hebb", 7)
    with Neurocomputer(N, backend=terminal, rule="hebb") as memory:
        assert len(memory) == 0
        assert not memory.weights().any()


def test_selftest_fails_on_a_board_that_differs(terminal, monkeypatch):
    exchange = SerialLink.exchange

    def with_a_wrong_rank(link, commands):
        replies = exchange(link, commands)
        for command, reply in zip(commands, replies, strict=True):
            reply[1] += command[0] == Opcode.GET | Register.RANK << 8
        return replies

    monkeypatch.setattr(SerialLink, "exchange", with_a_wrong_rank)
    monkeypatch.setattr("neurocomputer.sim.scenarios.scenario_names", lambda config: ["storage"])
    failed = selftest(terminal, "--overwrite")
    assert failed.exit_code == 1
    assert "register RANK" in failed.stderr


def test_an_idle_emulator_sleeps_and_its_end_is_reported_at_once():
    with emulator() as (process, port), contextlib.closing(SerialLink(port)) as link:
        time.sleep(0.2)
        if sys.platform == "linux":
            before = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
            time.sleep(0.5)
            assert Path(f"/proc/{process.pid}/stat").read_text().split()[13:15] == before
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        with pytest.raises(LinkError, match="lost the connection"):
            link.exchange([[Opcode.IDENTIFY]])


def test_a_port_with_no_board_gives_advice(tmp_path):
    missing = selftest(str(tmp_path / "ttyUSB9"))
    assert missing.exit_code == 1
    assert "Serial ports on this computer" in missing.stderr
    near, far = os.openpty()
    try:
        for port in (os.ttyname(far), "loop://"):
            with pytest.raises(LinkError, match="no board answers"):
                SerialLink(port, timeout=0.3)
    finally:
        os.close(near)
        os.close(far)


def test_serial_link_port_with_baud_connects_at_that_rate(port):
    with contextlib.closing(SerialLink(f"{port}@460800")) as link:
        assert (link.baud, describe_core(link).neurons) == (460_800, N)
