"""From a trained memory to a recall-only core, at a width that keeps its recall."""

from collections.abc import Mapping
from typing import Any

from neurocomputer.golden.config import DEFAULT_LANES, DEFAULT_NEURONS
from neurocomputer.golden.errors import NeurocomputerError
from neurocomputer.golden.quantised import MAX_BITS, MIN_BITS, Quantised
from neurocomputer.golden.recall_only import RecallOnlyConfig
from neurocomputer.golden.validation import true_or_false, whole_number
from neurocomputer.memory import Neurocomputer
from neurocomputer.quantisation_loss import MAX_LOSS, LossMeter

OPTIONS = (
    *("neurons", "lanes", "weight_bits", "cores"),
    *("iteration_limit", "read_latency", "allow_narrow"),
)


def quantise(
    memory: Neurocomputer, weight_bits: int | None = None, *, allow_narrow: bool = False
) -> Quantised:
    """The weights at this width or, by default, at the narrowest that loses at most `MAX_LOSS`.

    A pattern is lost if it is a fixed point of the memory, but not of the quantised weights. The
    default loses none, and `weight_bits` may lose one only with `allow_narrow`.
    """
    meter = LossMeter(memory)
    if weight_bits is None:
        if weights := _select_weights(memory, meter):
            return weights
        raise NeurocomputerError(
            f"no width up to {MAX_BITS} bits keeps every stored pattern stable and recall within "
            f"{100 * MAX_LOSS:g} points of full width: store fewer, or accept a loss with "
            "weight_bits and allow_narrow (--weight-bits, --allow-narrow)"
        )
    weight_bits = whole_number("weight_bits", weight_bits, MIN_BITS, MAX_BITS)
    weights = Quantised.of(memory.weights(), memory.desaturation, weight_bits)
    if not allow_narrow and (lost_count := meter.count_lost_patterns(weights)):
        default = _select_weights(memory, meter)
        advice = f", and {default.weight_bits} bits keep them all" if default else ""
        raise ValueError(
            f"at {weight_bits} weight bits, {lost_count} of {len(meter.stable_patterns)} stored "
            f"patterns are no longer stable{advice}; allow_narrow (--allow-narrow) accepts the loss"
        )
    return weights


def _select_weights(memory: Neurocomputer, meter: LossMeter) -> Quantised | None:
    """The narrowest weights that meet the limits on loss, if any do."""
    full_width = memory.weights()
    for weight_bits in range(MIN_BITS, MAX_BITS + 1):
        weights = Quantised.of(full_width, memory.desaturation, weight_bits)
        if meter.meets_limits(weights):
            return weights
    return None


def check_board_width(memory: Neurocomputer, weights: Quantised, board_name: str) -> None:
    """Refuse a loadable board's `weights` if they clearly lose more than `MAX_LOSS`."""
    meter = LossMeter(memory)
    if not meter.exceeds_max_loss(weights):
        return
    default = _select_weights(memory, meter)
    advice = f"Build it with --weight-bits {default.weight_bits}" if default else "Store fewer"
    raise ValueError(
        f"{board_name} is too narrow for this memory. "
        f"{meter.measure_loss(weights, memory.config.iteration_limit)} "
        f"{advice}, or accept the loss with allow_narrow (--allow-narrow)"
    )


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, which must all be among `OPTIONS`."""
    fields = {name: value for name, value in options.items() if value is not None}
    if unknown := [name for name in fields if name not in OPTIONS]:
        raise ValueError(f"a recall-only core has no {unknown[0]}: it takes {', '.join(OPTIONS)}")
    return fields


def recall_only_config(
    memory: Neurocomputer | None, options: Mapping[str, Any]
) -> RecallOnlyConfig:
    """The core that has `memory` built in or, with none, takes its weights from a host."""
    fields = check_options(options)
    allow_narrow = true_or_false("allow_narrow", fields.pop("allow_narrow", False))
    neurons = fields.setdefault(
        "neurons", DEFAULT_NEURONS if memory is None else memory.config.neurons
    )
    config = RecallOnlyConfig(**dict[str, Any](lanes=1) | fields)
    config = config.replace(lanes=fields.get("lanes", min(neurons, DEFAULT_LANES)))
    if memory is None:
        return config
    if neurons != memory.config.neurons:
        raise ValueError(f"this memory has neurons={memory.config.neurons}, not {neurons}")
    weights = quantise(memory, fields.get("weight_bits"), allow_narrow=allow_narrow)
    limit = fields.get("iteration_limit", memory.config.iteration_limit)
    return config.replace(weights=weights, weight_bits=weights.weight_bits, iteration_limit=limit)
