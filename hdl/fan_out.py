"""Signals to and from many lanes at once, in steps short enough to cross a chip."""

from collections.abc import Sequence
from itertools import batched
from types import SimpleNamespace
from typing import Any

from amaranth.hdl import Array, ClockSignal, Instance, Module, Signal, Value

from neurocomputer.hdl.logic import register
from neurocomputer.hdl.sizes import Sizes

#: The most flip-flops and gates that one control register drives before it is copied.
_MOST_LOADS = 2048
_LANES_PER_COPY = 16
#: The bits of an index that each stage of `select` uses up, by the most choices that they serve.
_STAGE_BITS = {16: (), 64: (3,), 256: (4, 2)}

# Synthesis merges equal registers unless they are marked, which Amaranth cannot do. Starting as
# ones keeps a copy apart from unmarked registers too.
_KEPT_REGISTER = """
module kept_register #(parameter WIDTH = 1) (
  input wire clk,
  input wire [WIDTH-1:0] d,
  output wire [WIDTH-1:0] q
);
  (* keep *) reg [WIDTH-1:0] held = {WIDTH{1'b1}};
  (* keep *) always @(posedge clk) held <= d;
  assign q = held;
endmodule
"""


def is_wide(config: Sizes) -> bool:
    """Whether a core's lanes are too many for one control register, and so lie far apart."""
    return config.lanes * config.field_bits > _MOST_LOADS


def fan_out(m: Module, platform: Any, config: Sizes, units: int, **controls: Value) -> list[Any]:
    """`controls` one cycle later, as attributes, for each of so many units spread over the lanes.

    In a wide core, one register would set the clock, so the units among each few lanes get a copy.
    """
    if not is_wide(config):
        shared = {name: register(m, value, name) for name, value in controls.items()}
        return [SimpleNamespace(**shared)] * units
    if platform is not None:
        platform.add_file("kept_register.v", _KEPT_REGISTER)
    copies, sharers = [], max(1, round(_LANES_PER_COPY * units / config.lanes))
    for first in range(0, units, sharers):
        copy = {}
        for name, value in controls.items():
            copy[name] = Signal(value.shape(), name=f"{name}{first}")
            if len(value):
                m.submodules[f"{name}_copy{first}"] = Instance(
                    "kept_register",
                    p_WIDTH=len(value),
                    i_clk=ClockSignal(),
                    i_d=value,
                    o_q=copy[name],
                )
        copies += [SimpleNamespace(**copy)] * sharers
    return copies[:units]


def _stage_bits(choices: int) -> list[int]:
    early = next((bits for most, bits in _STAGE_BITS.items() if choices <= most), (4, 3))
    return [*early, (choices - 1).bit_length() - sum(early)]


def select_latency(choices: int) -> int:
    return len(_stage_bits(choices))


def select(
    m: Module,
    platform: Any,
    config: Sizes,
    choices: Sequence[Value],
    index: Value,
    enable: Value,
    name: str,
) -> Value:
    """`choices[index]`, `select_latency` cycles after the choices, which follow `index` by one.

    Neighbouring choices meet first. It rests unless `enable` is held.
    """
    first, *later = _stage_bits(len(choices))
    parts = list(batched(choices, 1 << first, strict=False))
    inputs = {f"{name}_index": index[:first], f"{name}_enable": enable}
    controls = fan_out(m, platform, config, len(parts), **inputs)
    chosen = []
    for number, (part, control) in enumerate(zip(parts, controls, strict=True)):
        low, enabled = vars(control).values()
        with m.If(enabled):
            chosen.append(register(m, Array(part)[low], f"{name}{number}"))
    index = register(m, index[first:], f"{name}_rest")
    for stage, bits in enumerate(later):
        index = register(m, index, f"{name}_rest{stage}")
        chosen = [
            register(m, Array(part)[index[:bits]], f"{name}_stage{stage}_{number}")
            for number, part in enumerate(batched(chosen, 1 << bits, strict=False))
        ]
        index = index[bits:]
    return chosen[0]
