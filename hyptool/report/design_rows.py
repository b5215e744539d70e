"""A binary design as a row of CSV."""

from typing import Any

from hyptool.decision.design import Design
from hyptool.numerics.numbers import format_number
from hyptool.probability.region import region_text
from hyptool.report.serial import flattened, plain


def binary_row(design: Design) -> dict[str, Any]:
    coins = [
        f"{region_text([coin], design.statistic)} with probability {format_number(coin.probability)}"
        for coin in design.randomize
    ]
    fields = plain(design) | {
        "reject": region_text(design.reject, design.statistic),
        "randomize": "; ".join(coins),
    }
    for_data = ("counts", "p_fa_interval", "p_miss_interval") if design.counts is None else ()
    return flattened(
        {key: value for key, value in fields.items() if key not in ("cost_pmf", "without_coin", *for_data)}
    )
