"""The exported C driver, compiled as C and run against the Verilated export."""

import ctypes
import subprocess
from ctypes import CFUNCTYPE, byref, c_int, c_uint32, c_void_p
from pathlib import Path

import numpy as np
import pytest

from neurocomputer import Config, Neurocomputer
from neurocomputer.export import Design, write
from neurocomputer.golden.commands import (
    NO_MATCH,
    Method,
    Opcode,
    Register,
    Status,
    StoreOutcome,
    header,
    pack_bits,
)
from neurocomputer.golden.config import RULES
from neurocomputer.golden.machine import Machine
from neurocomputer.hdl.window import Port
from neurocomputer.sim import verilator
from neurocomputer.sim.script import Script

pytestmark = pytest.mark.slow

# One lane makes the longest pauses between words, which the bus's wait states must cover.
CONFIG = Config(70, lanes=1, rules=["projection", "hebb"])
PATTERNS = Script(CONFIG, 0).random(6)
PROBES = Script(CONFIG, 1).probes(PATTERNS, 6, 0.15)
WRONG_CORE, TIMEOUT, BUS_ERROR = -1, -2, -3
COUNTS = ("match", "flips", "outcome", "in_span", "inverted", "rounds", "iterations")
COUNTS += ("distance_bits",)


class Result(ctypes.Structure):
    _fields_ = [("state", c_uint32 * 3), *((name, c_uint32) for name in COUNTS)]


class Device(ctypes.Structure):
    _fields_ = [
        *((name, c_void_p) for name in ("first", "second", "context")),
        *((name, c_uint32) for name in ("poll_limit", "status_word", "cycles")),
    ]


class Driver:
    def __init__(self, folder, *callbacks):
        strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
        subprocess.run(
            ["cc", *strict, "-shared", "-fPIC", "-omem.so", "mem.c"], cwd=folder, check=True
        )
        self._library, self._callbacks = ctypes.CDLL(folder / "mem.so"), callbacks
        self.device = Device(*(ctypes.cast(callback, c_void_p) for callback in callbacks))

    def __getattr__(self, name):
        def call(*arguments):
            plain = (each.ctypes if isinstance(each, np.ndarray) else each for each in arguments)
            return getattr(self._library, f"nc_{name}")(byref(self.device), *plain)

        return call

    def count(self):
        value = c_uint32()
        assert self.get(Register.COUNT, byref(value)) == Status.OK
        return value.value


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("driver")
    write(Design(CONFIG, "mem", "nc", "axi-lite"), folder)
    harness = Path(__file__).with_name("axi_lite_host.cpp")
    host = ctypes.CDLL(verilator.build((folder / "mem.v").read_text(), "mem", harness))
    return host, Driver(folder, host.host_read, host.host_write)


@pytest.fixture
def driver(built):
    host, driver = built
    host.host_reset()
    driver.device.poll_limit = 0
    assert driver.init() == Status.OK
    return driver


def stores_and_recalls(driver):
    golden, result, outcome = Neurocomputer(CONFIG), Result(), c_int()
    golden.store(PATTERNS)
    for words, expected in [*((p, StoreOutcome.STORED) for p in PATTERNS), (PATTERNS[0], 1)]:
        assert driver.store(pack_bits(words), byref(outcome)) == Status.OK
        assert outcome.value == expected
    for probe, known in [*((probe, None) for probe in PROBES), (PROBES[0], np.arange(70) < 30)]:
        mask = None if known is None else pack_bits(known)
        assert driver.recall(pack_bits(probe), mask, Method.AUTO, byref(result)) == Status.OK
        expected = golden.recall(probe, known=known)
        assert list(result.state) == pack_bits(expected.states).tolist()
        assert c_int(result.match).value == expected.match
        assert (result.flips, result.iterations) == (expected.flips, expected.iterations)
        assert result.distance_bits == expected.distance_bits
        assert known is not None or result.match < len(PATTERNS)


def test_it_stores_and_recalls(driver):
    stores_and_recalls(driver)
    assert driver.device.cycles > 0


@pytest.mark.parametrize("rule", ["projection", "hebb"])
def test_recall_of_unrelated_probes_gives_no_match(driver, rule):
    assert driver.clear(RULES.index(rule)) == Status.OK
    for words in pack_bits(PATTERNS[:3]):
        assert driver.store(words, None) == Status.OK
    result, accepted = Result(), {}
    for radius in (None, CONFIG.neurons):
        if radius:
            assert driver.set(Register.RADIUS, radius) == Status.OK
        accepted[radius] = 0
        for words in pack_bits(Script(CONFIG, 2).random(100)):
            assert driver.recall(words, None, Method.FLOW, byref(result)) == Status.OK
            accepted[radius] += result.match != NO_MATCH or result.inverted
    assert accepted[None] == 0 and accepted[CONFIG.neurons] > 50


def test_every_other_call(driver):
    assert driver.clear(RULES.index("stream")) == Status.BAD_ARGUMENT
    assert driver.clear(RULES.index("hebb")) == Status.OK
    for words in pack_bits(PATTERNS):
        assert driver.store(words, None) == Status.OK
    column, words, value = np.zeros(70, np.int32), np.zeros(3, np.uint32), c_uint32()
    assert driver.read_column(69, column) == Status.OK
    assert column.tolist() == (PATTERNS.T.astype(int) @ PATTERNS[:, 69]).tolist()
    assert driver.read_entry(4, byref(value), words) == Status.OK
    assert (value.value, words.tolist()) == (4, pack_bits(PATTERNS[4]).tolist())
    assert (driver.unlearn(2, byref(value)), value.value) == (Status.OK, 2)
    assert driver.write_column(3, np.arange(-35, 35, dtype=np.int32)) == Status.OK
    assert (driver.read_column(3, column), column.tolist()) == (Status.OK, list(range(-35, 35)))
    assert (driver.set(Register.COUNT, 77), driver.count()) == (Status.OK, 77)
    assert (
        driver.command(header(Opcode.IDENTIFY), None, None, words, ctypes.c_size_t(1)) == BUS_ERROR
    )
    assert driver.count() == 77


def test_it_recovers_from_a_timeout(driver):
    driver.device.poll_limit = 3
    assert driver.store(pack_bits(PATTERNS[0]), None) == TIMEOUT
    driver.device.poll_limit = 0
    assert driver.count() == 1


@pytest.mark.parametrize("sent", [0, 2, 3])
def test_a_half_sent_store_is_never_completed(built, driver, sent):
    for word in [header(Opcode.STORE), *[5] * sent]:
        built[0].host_write(None, 4 * Port.COMMAND, word)
    assert driver.count() == 0


def test_the_stream_driver_and_its_check_of_the_core(tmp_path):
    """Its callbacks lead to the golden model, since the ports have tests of their own."""
    write(Design(CONFIG, "mem", "nc"), tmp_path)
    machines, command, reply = [Machine(CONFIG.replace(lanes=2))], [], []

    @CFUNCTYPE(None, c_void_p, c_uint32, c_int)
    def send(_, word, last):
        command.append(word)
        if last:
            reply.extend(machines[-1].execute(np.array(command, np.uint32)).tolist())
            command.clear()

    driver = Driver(tmp_path, send, CFUNCTYPE(c_uint32, c_void_p)(lambda _: reply.pop(0)))
    assert driver.init() == WRONG_CORE
    machines.append(Machine(CONFIG))
    assert driver.init() == Status.OK
    stores_and_recalls(driver)
    assert not reply
