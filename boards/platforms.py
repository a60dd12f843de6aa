"""Reads a board's device, crystal and UART from a platform class of amaranth-boards."""

import importlib
import inspect
import re
from collections.abc import Collection, Mapping
from typing import Any

from amaranth.build import DiffPairs, Platform, Resource, Subsignal

from neurocomputer.boards.family import DEFAULT_IO_STANDARD
from neurocomputer.golden.validation import one_of

#: Pins that every design must tie, by module of amaranth-boards.
#: ULX3S: the ESP32's stock firmware reprograms the FPGA while its GPIO0 is low, and an ECP5 pulls
#: unused pins down. GPIO0 is on L2 up to v3.0.x and on F1 from v3.1. On the earlier revisions F1
#: is the ESP32's enable, which a jumper can short to ground, so F1 is pulled and never driven.
_REQUIRED_TIES = {"ulx3s": {"L2": "high", "F1": "pull-up"}}


def apply_platform(
    name: object, overrides: Mapping[str, Any], devices: Collection[str]
) -> dict[str, Any]:
    """Return the board keys of the platform `name`, with `overrides` on top.

    `devices` lists the supported devices. A pin in `overrides` may be a connector's pin, such as
    `pmod_0:1`.
    """
    platform = _load_platform(name, devices)
    uart_keys = _read_uart_keys(platform)
    crystal_keys = _read_crystal_keys(platform)
    if "crystal_pin" in overrides or crystal_keys.get("crystal_io_standard") == uart_keys.get(
        "io_standard", DEFAULT_IO_STANDARD
    ):
        crystal_keys.pop("crystal_io_standard", None)
    keys = _read_device_keys(platform) | crystal_keys | uart_keys | dict(overrides)

    for feature, required_keys in {
        "crystal (the internal oscillator is too inaccurate for a UART)": (
            "crystal_pin",
            "crystal_mhz",
        ),
        "UART": ("rx_pin", "tx_pin"),
    }.items():
        if missing_keys := [key for key in required_keys if key not in keys]:
            raise ValueError(
                f"{name} defines no {feature}, so the board needs {' and '.join(missing_keys)}"
            )
    pin_keys = ("crystal_pin", "rx_pin", "tx_pin")
    keys |= {key: _resolve_pin(platform, keys[key]) for key in pin_keys}
    if isinstance(ties := keys.get("ties", {}), Mapping):
        ties = {_resolve_pin(platform, pin): level for pin, level in ties.items()}
        assigned_pins = {str(pin).upper() for pin in [*ties, *(keys[key] for key in pin_keys)]}
        required_ties = _REQUIRED_TIES.get(str(name).partition(".")[0], {})
        keys["ties"] = {
            pin: level for pin, level in required_ties.items() if pin not in assigned_pins
        } | ties
    return keys


def _load_platform(name: object, devices: Collection[str]) -> Any:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z]\w+\.\w+Platform", name):
        raise ValueError(f"platform must look like 'icebreaker.ICEBreakerPlatform', not {name!r}")
    module_name, _, class_name = name.partition(".")
    try:
        platform_class = getattr(
            importlib.import_module(f"amaranth_boards.{module_name}"), class_name
        )
    except (ImportError, AttributeError) as error:
        raise ValueError(f"amaranth-boards has no platform {name}") from error
    if not issubclass(platform_class, Platform) or inspect.isabstract(platform_class):
        raise ValueError(f"{name} is a base class, not a board")
    one_of(f"the device of {name}", _get_device(platform_class), devices)
    return platform_class()


def _get_device(platform: Any) -> Any:
    return getattr(platform, "part", None) or getattr(platform, "device", None)


def _read_device_keys(platform: Any) -> dict[str, Any]:
    keys = {"device": _get_device(platform)}
    # A Gowin platform derives both from `part`, and its tools take neither.
    if isinstance(package := getattr(type(platform), "package", None), str):
        keys["package"] = package
    if isinstance(speed := getattr(type(platform), "speed", None), str):
        keys["speed"] = int(speed)
    return keys


def _read_crystal_keys(platform: Any) -> dict[str, Any]:
    crystal = platform.resources.get((platform.default_clk, 0))
    if crystal is None:
        return {}
    return {
        "crystal_pin": _get_first_pin(crystal),
        "crystal_mhz": crystal.clock.frequency / 1e6,
        "crystal_io_standard": _get_io_standard(platform, crystal),
    }


def _read_uart_keys(platform: Any) -> dict[str, Any]:
    uart = platform.resources.get(("uart", 0))
    if uart is None:
        return {}
    pins = {f"{line.name}_pin": _get_first_pin(line) for line in uart.ios}
    return {
        "rx_pin": pins["rx_pin"],
        "tx_pin": pins["tx_pin"],
        "io_standard": _get_io_standard(platform, uart),
    }


def _get_first_pin(signal: Subsignal) -> str:
    """Return the signal's pin. A differential input is located by its positive pin alone."""
    pins = signal.ios[0]
    return str((pins.p if isinstance(pins, DiffPairs) else pins).names[0])


def _get_io_standard(platform: Any, resource: Resource) -> str:
    """Return the IO_TYPE, which is a method of `platform` where a jumper sets the bank voltage."""
    io_standard = resource.attrs.get("IO_TYPE", DEFAULT_IO_STANDARD)
    return str(io_standard(platform) if callable(io_standard) else io_standard)


def _resolve_pin(platform: Any, pin: object) -> object:
    """Return the package pin behind a connector's pin. Any other value is returned unchanged."""
    connector_pins = {
        name: target for connector in platform.connectors.values() for name, target in connector
    }
    while isinstance(pin, str) and ":" in pin:
        if pin not in connector_pins:
            connectors = ", ".join(f"{name}_{number}" for name, number in platform.connectors)
            raise ValueError(
                f"{pin!r} is not an I/O pin of the platform's connectors ({connectors or 'none'})"
            )
        pin = connector_pins[pin]
    return pin
