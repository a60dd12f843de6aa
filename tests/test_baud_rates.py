"""How the host chooses a baud rate, and what it reports when the port refuses one."""

import os
import termios

import click
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st

from neurocomputer import Neurocomputer
from neurocomputer.cli import main
from neurocomputer.golden.frames import BAUD_RATES
from neurocomputer.hdl.serial_core import MAX_DEFAULT_BAUD
from neurocomputer.serial_link import SerialLink
from neurocomputer.serial_port import LinkError, SerialPort, split_baud


@pytest.fixture
def silent_port():
    """A pseudo-terminal with no board behind it."""
    near, far = os.openpty()
    yield os.ttyname(far)
    os.close(near)
    os.close(far)


@pytest.fixture
def requested_rates(monkeypatch):
    """The rates asked of a serial driver that refuses all above 3 Mbaud, as Apple's does."""
    rates, set_baud = [], SerialPort.set_baud

    def record_rate(port, baud):
        rates.append(baud)
        return baud <= 3_000_000 and set_baud(port, baud)

    monkeypatch.setattr(SerialPort, "set_baud", record_rate)
    return rates


def test_baud_rates_default_build_rates_come_first():
    is_optional = [rate > MAX_DEFAULT_BAUD for rate in BAUD_RATES]
    assert is_optional == sorted(is_optional)


@given(
    st.sampled_from(["/dev/ttyUSB1", "COM3", "socket://127.0.0.1:7777", "/devices/pci@0/serial"]),
    st.sampled_from(BAUD_RATES),
)
def test_split_baud_any_port_round_trips(port, baud):
    assert split_baud(port) == (port, None)
    assert split_baud(f"{port}@{baud}") == (port, baud)


def test_split_baud_existing_path_is_not_split(tmp_path):
    (path := tmp_path / "uart@1000").touch()
    assert split_baud(str(path)) == (str(path), None)


def test_set_baud_termios_error_returns_false(silent_port, monkeypatch):
    def refuse_attributes(*_):
        raise termios.error(22, "Invalid argument")

    port = SerialPort(silent_port)
    with monkeypatch.context() as patch:
        patch.setattr(termios, "tcsetattr", refuse_attributes)
        assert not port.set_baud(12_000_000)
    assert port.set_baud(1_000_000)
    port.close()


def test_serial_link_refused_rates_are_reported(silent_port, requested_rates):
    expected = (
        r"(?s)refused 4000000, 6000000, 8000000, 12000000 baud.*build --baud 3000000"
        r".*no board answers .* at 115200, .*, 3000000 baud"
    )
    with pytest.raises(LinkError, match=expected):
        SerialLink(silent_port, timeout=0.2)


def test_serial_link_given_rate_tries_no_other(silent_port, requested_rates):
    with pytest.raises(LinkError, match=r"at 921600 baud.*Without --baud"):
        SerialLink(f"{silent_port}@921600", timeout=0.2)
    assert set(requested_rates) == {921_600}


def test_neurocomputer_given_rate_refused_fails_without_retry(silent_port, requested_rates):
    with pytest.raises(LinkError, match=r"refused 12000000 baud.*build --baud") as caught:
        Neurocomputer(16, backend=f"{silent_port}@12000000")
    assert "no board answers" not in str(caught.value)
    assert requested_rates == [12_000_000]


def test_commands_with_backend_option_take_baud():
    context = click.Context(main)
    options = {
        name: {option for each in main.get_command(context, name).params for option in each.opts}
        for name in main.list_commands(context)
    }
    with_backend = {name for name in options if "--backend" in options[name]}
    assert with_backend >= {"store", "recall", "forget", "info", "demo", "selftest", "sweep"}
    assert [name for name in with_backend if "--baud" not in options[name]] == []


@pytest.mark.parametrize("command", ["demo", "selftest", "sweep"])
def test_baud_option_reaches_serial_port(silent_port, requested_rates, command):
    result = run(command, "--backend", silent_port, "--baud", 6_000_000, status=1)
    assert "refused 6000000 baud" in result.stderr


@pytest.mark.parametrize(
    ("backend", "baud", "expected"),
    [
        ("golden", 115_200, "--baud needs a serial port as --backend, not golden"),
        ("loop://", 9600, "baud must be one of 115200, 230400"),
        ("loop://@1000000", 115_200, "--baud 115200 contradicts"),
    ],
)
def test_baud_option_invalid_is_usage_error(backend, baud, expected):
    assert expected in run("demo", "--backend", backend, "--baud", baud, status=2).stderr
