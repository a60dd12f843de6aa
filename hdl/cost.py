"""What a core takes of an FPGA, worked out with no tools.

RAM blocks and multipliers are counted. Logic is a linear model: `logic_terms` lists the amounts
that it grows with, and `logic_prices` holds each family's price for each, fitted to real builds.
"""

from collections import Counter
from typing import NamedTuple

from neurocomputer.golden.config import Config
from neurocomputer.golden.frames import HISTORY_BYTES
from neurocomputer.hdl.bits import PLANES, Chunks
from neurocomputer.hdl.fields import lanes_per_ram
from neurocomputer.hdl.logic_prices import PRICES
from neurocomputer.hdl.ram_cost import RamShape, place_ram
from neurocomputer.hdl.serial_core import default_buffer_words

FAMILY_NAMES = {"ice40": "iCE40", "ecp5": "ECP5", "gowin": "Gowin"}
RESOURCE_NAMES = {
    "logic": "logic cells",
    "block_rams": "block RAMs",
    "sprams": "SPRAMs",
    "multipliers": "multipliers",
}

#: The serial link, the PLL and the reset, synthesised around a core that is only wires.
LINK_LOGIC = {"ice40": 846, "ecp5": 786, "gowin": 660}
_VECTOR_MULTIPLIERS = 2
_MULTIPLIER_BITS = {"ice40": 16, "ecp5": 18, "gowin": 18}
#: From each width of operand on, the blocks that one product takes. Yosys cuts a wide product into
#: pieces, and builds the slivers from logic.
_MULTIPLIERS = {
    "ice40": [(0, 1), (18, 3), (22, 4)],
    "ecp5": [(0, 1), (20, 4)],
    "gowin": [(0, 1), (22, 4)],
}


class Resources(NamedTuple):
    """An amount of each resource, as nextpnr counts it after packing."""

    #: Four-input look-up tables, with those that serve as adders or RAM.
    logic: int
    block_rams: int
    #: The iCE40 UltraPlus's 256-kbit single-port RAMs.
    sprams: int
    multipliers: int


def design_resources(config: Config, family: str, *, link: bool = True) -> Resources:
    """A core on "ice40", "ecp5" or "gowin"; with `link`, all of a board's design."""
    cells: Counter[str] = Counter()
    for shape, copies in memories(config, link=link).items():
        placement = place_ram(shape, family)
        cells[placement.kind] += copies * placement.cells
    terms = logic_terms(config, family, link=link)
    logic = sum(price * terms[name] for name, price in PRICES[family].items())
    logic += link * LINK_LOGIC[family]
    each = [blocks for bits, blocks in _MULTIPLIERS[family] if config.formats.vector_bits >= bits]
    multipliers = (config.multipliers + _VECTOR_MULTIPLIERS) * each[-1]
    return Resources(round(logic), cells["block"], cells["spram"], multipliers)


def memories(config: Config, *, link: bool = True) -> Counter[RamShape]:
    """Every RAM in the design."""
    formats, lanes, groups = config.formats, config.lanes, config.groups
    shapes: Counter[RamShape] = Counter()
    bank_bits, single_port = (
        config.multipliers * config.weight_bits,
        config.weight_ram == "single-port",
    )
    shapes[RamShape(bank_bits, config.neurons * groups, 1, single_port)] += config.banks
    shapes[RamShape(formats.vector_bits, config.neurons)] += 2
    shapes[RamShape(config.weight_bits, groups)] += lanes
    together = lanes_per_ram(config)
    shapes[RamShape(together * formats.field_bits, groups)] += lanes // together
    chunks = Chunks(config)
    parts = len(PLANES) * chunks.per_group
    shapes[RamShape(parts * chunks.bits, groups, parts)] += 1
    if entries := config.catalogue:
        slot_bits = (entries - 1).bit_length()
        shapes[RamShape(slot_bits + 1, 1 << max(1, slot_bits))] += 1
        shapes[RamShape(config.index_bits + slot_bits + 1, entries)] += 1
        shapes[RamShape(lanes, entries * groups)] += 1
    if link:
        shapes[RamShape(8, 4 * (default_buffer_words(config.neurons) + 1))] += 1
        shapes[RamShape(8, HISTORY_BYTES)] += 1
    return shapes


def logic_terms(config: Config, family: str, *, link: bool = True) -> dict[str, float]:
    """The amounts that the logic grows with."""
    formats, lanes = config.formats, config.lanes
    memory: Counter[str] = Counter()
    for shape, copies in memories(config, link=link).items():
        placement = place_ram(shape, family)
        memory[placement.kind] += copies * placement.cells
        memory["rows"] += copies * (placement.rows - 1) * shape.width
    is_wide = formats.vector_bits > _MULTIPLIER_BITS[family]
    products = config.multipliers + _VECTOR_MULTIPLIERS
    flip_flop = family == "ice40"  # Only there does a bare one take a logic cell.
    return {
        "base": 1,
        "widths": formats.product_bits - 36,
        "hebb": "hebb" in config.rules,
        "stream": "stream" in config.rules,
        "deep": config.deep,
        "catalogue": config.catalogue > 0,
        "lane bits": lanes * formats.field_bits,
        "latency bits": lanes * config.weight_bits * (config.read_latency - 1) * flip_flop,
        "multiplier bits": config.multipliers * formats.product_bits,
        "split multiplier bits": products * formats.product_bits * is_wide,
        "LUT RAMs": memory["lut"],
        "register bits": memory["registers"] * flip_flop,
        "RAM multiplexer bits": memory["rows"],
    }
