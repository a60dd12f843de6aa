"""Small pieces of logic that several units use."""

import functools
import operator
from collections.abc import Iterable

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import In, Out

#: A unit starts when it is idle and `run` is high. `done` marks its last cycle.
HANDSHAKE = {"run": In(1), "done": Out(1)}


def register(m: Module, value: Value, name: str, *, reset: bool = False) -> Signal:
    """`value`, one cycle later. Data needs no reset; a valid bit does."""
    held = Signal(value.shape(), name=name, reset_less=not reset)
    m.d.sync += held.eq(value)
    return held


def taps(m: Module, value: Value, cycles: int, name: str, *, reset: bool = False) -> list[Value]:
    """`value` now, and after each of `cycles` cycles."""
    line = [value]
    for cycle in range(1, cycles + 1):
        line.append(register(m, line[-1], f"{name}_{cycle}", reset=reset))
    return line


def any_later(m: Module, bits: Value, name: str) -> Value:
    """`bits.any()`, one cycle later, with a register in the middle of the tree."""
    parts = (bits[start : start + 16].any() for start in range(0, len(bits), 16))
    return register(m, Cat(parts), name).any()


def union(values: Iterable[Value]) -> Value:
    """The OR of values of which at most one is not zero: a multiplexer with no select."""
    return functools.reduce(operator.or_, values)


def times(value: Value, constant: int) -> Value:
    """A product by shifts and adds, so that no tool spends a multiplier on an address."""
    terms = [value.shift_left(bit) for bit in range(constant.bit_length()) if constant >> bit & 1]
    return functools.reduce(operator.add, terms)


def element(major: Value, size: int, minor: Value) -> Value:
    """major * size + minor, for minor < size."""
    if size & size - 1:
        return times(major, size) + minor
    return Cat((minor | Const(0, size.bit_length()))[: size.bit_length() - 1], major)


def at_least(value: Value, bound: int) -> Value:
    """value >= bound, for a positive constant: only the bits that the bound spans are compared."""
    low, high = (bound & -bound).bit_length() - 1, bound.bit_length()
    if value.shape().signed:
        return ~value[-1] & at_least(value[:-1], bound)
    if high - low == 1:
        return value[low:].any()
    return value[high:].any() | (value[low:high] >= bound >> low)


def fits(value: Value, bits: int) -> Value:
    """Whether a signed value is in [-2^(bits-1), 2^(bits-1))."""
    top = value[bits - 1 :]
    return top.all() | ~top.any()


def saturate(value: Value, bits: int) -> Value:
    """A signed value, clipped to +-(2^(bits-1) - 1)."""
    if len(value) < bits:
        return value
    most, negative = (1 << bits - 1) - 1, value[-1]
    is_least = negative & ~value[: bits - 1].any()
    inside = Cat(value[0] | is_least, value[1:bits]).as_signed()
    return Mux(fits(value, bits), inside, Mux(negative, Const(-most, signed(bits)), most))[
        :bits
    ].as_signed()


def with_sign(positive: Value, magnitude: int, offset: int = 0) -> Value:
    return Mux(positive, offset + magnitude, offset - magnitude)


def add_with_carry(a: Value, b: Value, carry: Value) -> Value:
    """a + b + carry for signed values, in one carry chain."""
    return (Cat(carry, a).as_signed() + Cat(carry, b).as_signed())[1:].as_signed()


def step(m: Module, counter: Signal, count: int) -> Value:
    """Count round from 0 to count - 1. Returns whether this step wraps."""
    wraps = counter == count - 1
    m.d.sync += counter.eq(Mux(wraps, 0, counter + 1))
    return wraps
