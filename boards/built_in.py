"""The built-in boards, with the keys of a user's board file."""

from typing import Any

_ECP5_85F = {"neurons": 384, "lanes": 16, "multipliers": 4}

BUILT_IN: dict[str, dict[str, Any]] = {
    "icebreaker": {
        "platform": "icebreaker.ICEBreakerPlatform",
        "baud": 12_000_000,
        "programmer": "ice40_generic",
        "clock_mhz": 24.75,
        "config": {
            "neurons": 256,
            "lanes": 2,
            "multipliers": 2,
            "rules": ["projection"],
            "catalogue": 224,
            "weight_ram": "single-port",
            "read_latency": 1,
        },
    },
    "tang-nano-9k": {
        "platform": "tang_nano_9k.TangNano9kPlatform",
        "baud": 3_000_000,
        "programmer": "tangnano9k",
        "clock_mhz": 48.6,
        "config": {"neurons": 128, "lanes": 8, "multipliers": 2},
    },
    "ulx3s-25f": {
        "platform": "ulx3s.ULX3S_25F_Platform",
        "baud": 3_000_000,
        "programmer": "ulx3s",
        "clock_mhz": 75,
        "config": {"neurons": 160, "lanes": 16, "multipliers": 4},
    },
    "ulx3s-85f": {
        "platform": "ulx3s.ULX3S_85F_Platform",
        "baud": 3_000_000,
        "programmer": "ulx3s",
        "clock_mhz": 65.63,
        "config": _ECP5_85F,
    },
    "ecpix5-85f": {
        "platform": "ecpix5.ECPIX585Platform",
        "baud": 12_000_000,
        "programmer": "ecpix5",
        "clock_mhz": 130,
        "config": _ECP5_85F,
        "designs": [{"neurons": 256, "lanes": 256, "multipliers": 64, "clock_mhz": 135}],
    },
}
