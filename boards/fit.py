"""Chooses a configuration that fits a board, by the cost model alone.

Whatever the user leaves open is chosen in this order of worth: a catalogue, deep recall, every
rule, speed, and last the catalogue's room for dependent patterns.
"""

import bisect
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from neurocomputer.boards.definition import Board
from neurocomputer.golden.config import DEFAULT_NEURONS, MAX_NEURONS, RULES, WEIGHT_RAMS, Config
from neurocomputer.golden.validation import whole_number
from neurocomputer.hdl.cost import RESOURCE_NAMES, Resources, design_resources
from neurocomputer.hdl.cycles import recall_cycles, store_cycles

type Settings = Mapping[str, Any]

#: More take a quarter of an hour to route, so they are built only when they are asked for.
USUAL_LANES = 32
USUAL_MULTIPLIERS = 16
#: Twice as many fit the largest ECP5, but nextpnr cannot route them.
ROUTABLE_MULTIPLIERS = 64
#: The model's logic is a few per cent out. A choice stays under the first share of a family's
#: limit. What the user has fixed is refused only over the second; in between, nextpnr decides.
SURE_SHARE, POSSIBLE_SHARE = 0.97, 1.05


def needs(board: Board, config: Config) -> Resources:
    """The estimate for the board's whole design."""
    return design_resources(config, board.family.name)


def shortage(needed: Resources, available: Resources) -> str:
    """What runs out, in words, or nothing if all fits."""
    return " and ".join(
        f"{need:,} {RESOURCE_NAMES[kind]} ({have:,} can be used)"
        for kind, need, have in zip(Resources._fields, needed, available, strict=True)
        if need > have
    )


def choose(board: Board, settings: Settings) -> Config:
    """The best configuration that has these fields and fits.

    If there is none, a `ValueError` names the resource that ran out and a configuration that fits.
    """
    config = nearest(board, settings)
    if fits(board, config):
        return config
    fallback = _fallback(board, _completed(board, settings))
    advice = f"\nThis fits: {as_options(fallback)}" if fallback else ""
    raise ValueError(
        f"{as_options(config)} does not fit {board.name}: {lack(board, config)}.{advice}"
    )


def lack(board: Board, config: Config) -> str:
    """Why a configuration does not fit."""
    usable = board.resources._replace(logic=_usable_logic(board))
    return f"it needs {shortage(needs(board, config), usable)}"


def nearest(board: Board, settings: Settings) -> Config:
    """As `choose`, but if nothing fits, the configuration that comes closest."""
    if "neurons" not in settings and "neurons" not in board.config:
        settings = {**settings, "neurons": _roomy_neurons(board)}
    settings = _completed(board, settings)
    if default := _default(board, settings):
        return default
    return _best(board, settings) or min(
        _candidates(board, settings), key=lambda config: _excess(board, config, POSSIBLE_SHARE)
    )


def fits(board: Board, config: Config) -> bool:
    """Whether a build is worth starting."""
    return not _excess(board, config, POSSIBLE_SHARE)


def largest(board: Board, settings: Settings) -> Config | None:
    """The configuration with the most neurons that has the other fields of `settings`."""
    fixed = _completed(board, settings)
    fixed.pop("capacity", None)

    def too_many(neurons: int) -> bool:
        sized = fixed | {"neurons": neurons}
        try:
            leanest = _tiers(sized)[-1][-1]
        except ValueError:
            return True  # Too many for a fixed `weight_bits`.
        return not _best(board, {**sized, **leanest})

    sizes = range(max(2, fixed.get("lanes", 0), fixed.get("multipliers", 0)), MAX_NEURONS + 1)
    count = bisect.bisect_left(sizes, True, key=too_many)
    return nearest(board, fixed | {"neurons": sizes[count - 1]}) if count else None


def fastest(board: Board, config: Config) -> Config | None:
    """The same memory with the lanes and multipliers that recall in the fewest cycles."""
    shape = ("lanes", "multipliers", "weight_ram")
    settings = {key: value for key, value in config.as_dict().items() if key not in shape}
    widest = _best(board, settings, most_lanes=config.neurons)
    fitting = [each for each in (config, widest) if each and fits(board, each)]
    return min(fitting, key=_cycles, default=None)


def as_options(config: Config) -> str:
    """The options that ask for this size of core."""
    sizes = ("neurons", "lanes", "multipliers", "catalogue")
    return " ".join(f"--{name} {getattr(config, name)}" for name in sizes)


def _completed(board: Board, settings: Settings) -> dict[str, Any]:
    """`settings`, over those of the board's own that suit a core of any shape."""
    own = {key: board.config[key] for key in board.config.keys() & {"neurons", "read_latency"}}
    return {"neurons": DEFAULT_NEURONS, **own, **settings}


def _roomy_neurons(board: Board) -> int:
    """For a board that names no size: one that leaves room for a full catalogue."""
    for neurons in range(DEFAULT_NEURONS, 0, -32):
        config = _best(board, {"neurons": neurons})
        if config and config.catalogue >= config.capacity:
            break
    return neurons


def _default(board: Board, settings: Settings) -> Config | None:
    """The board's own choice with the user's on top, if the two agree and the result fits."""
    own = board.own_fields(settings["neurons"])
    if own is None or ("lanes" in settings and settings["lanes"] != own.get("lanes")):
        return None
    try:
        merged = {**own, **settings}
        if not own.keys() >= {"lanes", "multipliers"}:
            return _best(board, merged)
        config = Config.from_mapping(merged)
    except ValueError:
        return None
    tuned = config.hardware() == Config.from_mapping(_completed(board, own)).hardware()
    return None if _excess(board, config, POSSIBLE_SHARE if tuned else SURE_SHARE) else config


def _fallback(board: Board, settings: Settings) -> Config | None:
    """Something close to `settings` that fits: as many neurons if possible, or else fewer."""
    return _best(board, _completed(board, {"neurons": settings["neurons"]})) or largest(board, {})


def _best(board: Board, settings: Settings, most_lanes: int = USUAL_LANES) -> Config | None:
    candidates = _candidates(board, settings, most_lanes)
    return next((config for config in candidates if not _excess(board, config, SURE_SHARE)), None)


def _usable_logic(board: Board) -> int:
    return round(board.family.routable_share * board.resources.logic)


def _excess(board: Board, config: Config, share: float) -> float:
    """The sum of the shares by which resources run out: 0 if all fits."""
    limits = board.resources._replace(logic=round(share * _usable_logic(board)))
    pairs = zip(needs(board, config), limits, strict=True)
    return sum(max(need - limit, 0) / max(limit, 1) for need, limit in pairs)


def _candidates(
    board: Board, settings: Settings, most_lanes: int = USUAL_LANES
) -> Iterator[Config]:
    """Every configuration with these fields that is worth a look, best first."""
    plain = _plain(settings)
    shapes = sorted(
        (plain.replace(**shape) for shape in _shapes(board, plain.neurons, settings, most_lanes)),
        key=_cycles,
    )
    for tier in _tiers(settings):
        for shape, features in itertools.product(shapes, tier):
            yield shape.replace(**features)


def _cycles(config: Config) -> tuple[float, float]:
    return recall_cycles(config), store_cycles(config)


def _plain(settings: Settings) -> Config:
    """Checks `settings`. A number of multipliers need not divide the default number of lanes."""
    plain = Config.from_mapping({**settings, "multipliers": None})
    if "multipliers" in settings:
        multipliers = whole_number("multipliers", settings["multipliers"], 1, plain.neurons)
        return plain.replace(lanes=settings.get("lanes", multipliers), multipliers=multipliers)
    return plain


def _shapes(board: Board, neurons: int, settings: Settings, most_lanes: int) -> Iterator[Settings]:
    step = settings.get("multipliers", 1)
    most = max(step, min(neurons, most_lanes) // step * step)
    widths = {most, *(step << shift for shift in range((most // step).bit_length()))}
    rams = WEIGHT_RAMS if board.resources.sprams else WEIGHT_RAMS[:1]
    for lanes in [settings["lanes"]] if "lanes" in settings else sorted(widths):
        most_multipliers = min(max(USUAL_MULTIPLIERS, lanes // 2), ROUTABLE_MULTIPLIERS)
        counts = [k for k in range(1, most_multipliers + 1) if lanes % k == 0]
        for multipliers, ram in itertools.product(
            [step] if "multipliers" in settings else counts,
            [settings["weight_ram"]] if "weight_ram" in settings else rams,
        ):
            yield {"lanes": lanes, "multipliers": multipliers, "weight_ram": ram}


def _tiers(settings: Settings) -> list[list[Settings]]:
    """Sets of features, richest first. Within a tier, speed counts for more than the features."""
    plain = _plain(settings)
    full, half = [plain.catalogue, plain.neurons, plain.capacity], [plain.neurons // 2]
    # Hebb's rule brings unlearning, which costs the most.
    cheap = [rule for rule in RULES if rule != "hebb" or rule == plain.rule]
    tiers = [
        (RULES, True, full),
        (cheap, True, full),
        ([plain.rule], True, full),
        ([plain.rule], True, half),
        ([plain.rule], False, full + half),
        ([plain.rule], True, [0]),
        ([plain.rule], False, [0]),
    ]
    fixed = {key: settings[key] for key in settings.keys() & {"rules", "deep", "catalogue"}}
    distinct: list[list[Settings]] = []
    for rules, deep, sizes in tiers:
        tier: list[Settings] = [
            {"rules": rules, "deep": deep, "catalogue": size} | fixed
            for size in (sizes[:1] if "catalogue" in fixed else sizes)
        ]
        if tier not in distinct:
            distinct.append(tier)
    return distinct
