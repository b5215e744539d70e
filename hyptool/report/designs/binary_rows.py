"""A binary design as a row of CSV."""

from typing import Any

from hyptool.decision.design import Design
from hyptool.probability.region import region_text
from hyptool.report.serial import flattened, plain


def binary_row(design: Design) -> dict[str, Any]:
    fields = plain(design) | {
        "reject": region_text(design.reject, design.statistic),
        "randomize": design.decider.coins_text(),
    }
    for_data = ("counts", "p_fa_interval", "p_miss_interval") if design.counts is None else ()
    without_priors = ("precision", "p_alarm") if design.p_alarm is None else ()
    without_money = [key for key in ("total_cost", "money_caught", "money_lost") if fields[key] is None]
    not_minimax = ("least_favourable_prior",) if design.least_favourable_prior is None else ()
    left_out = ("cost_pmf", "without_coin", *for_data, *without_priors, *without_money, *not_minimax)
    return flattened({key: value for key, value in fields.items() if key not in left_out})
