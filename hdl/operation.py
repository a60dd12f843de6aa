"""One pass of the vector unit, as the sequencer describes it.

For each neuron i of its extent, one a cycle:

    value = saturate(round(source_i * factor / 2^shift) + addend_i)

The value goes to a sink, and may join a dot product. U and X are the two vector memories.
"""

from enum import IntEnum

from amaranth.hdl import Value, signed
from amaranth.lib import data

from neurocomputer.golden.formats import Formats


class Extent(IntEnum):
    ALL = 0
    #: The neurons of the current block: one for each multiplier.
    BLOCK = 1
    #: The one neuron that the command names.
    NAMED = 2


class Source(IntEnum):
    #: The state, as -1 or +1.
    STATE = 0
    U = 1
    X = 2
    #: y - C y.
    RESIDUAL = 3
    #: C y, for unlearning.
    FIELD = 4
    #: The block's part of -C x, after `Sink.MULTIPLY`.
    PRODUCT = 5
    DIAGONAL = 6
    #: The weights of the column that the command names.
    COLUMN = 7


class Addend(IntEnum):
    NONE = 0
    U = 1
    X = 2
    #: Deep recall's start: the probe or, given a mask, its known bits.
    PROBE = 3
    #: Deep recall's pull towards the probe. The sum is clipped to the cube, known bits clamped.
    PULL = 4


class Sink(IntEnum):
    NONE = 0
    U = 1
    X = 2
    SELF_TERM = 3
    #: Give each multiplier its row's factor and dither.
    ROW = 4
    #: The rest sweep the block's rows of the weights; the value belongs to a column.
    MULTIPLY = 8
    #: C += row * value, and C -= row * value.
    ADD = 9
    SUBTRACT = 10
    #: C -= factor * C, everywhere or only on the diagonal.
    FADE = 11
    FADE_DIAGONAL = 12
    #: C = -factor * row.
    REPLACE = 13


class Dot(IntEnum):
    NONE = 0
    #: value . value
    ENERGY = 1
    #: value . state, with the state in a residual's format.
    OVERLAP = 2
    #: The sum of the values, times 1 in a residual's format.
    SUM = 3


class Target(IntEnum):
    """A new state for the flow engine."""

    NONE = 0
    SIGN = 1
    RANDOM = 2
    #: The state, with a random half of its free neurons flipped. The value is the diagonal.
    VARIED = 3


def operation_layout(formats: Formats) -> data.StructLayout:
    return data.StructLayout(
        {
            "extent": Extent,
            "source": Source,
            "factor": signed(formats.vector_bits),
            "shift": range(formats.energy_bits // 2),
            "addend": Addend,
            "sink": Sink,
            "dot": Dot,
            "target": Target,
        }
    )


def sweeps(sink: Value) -> Value:
    """Whether a sink reads the weights."""
    return sink[-1]
