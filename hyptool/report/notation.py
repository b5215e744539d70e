"""Figures and regions, written for people."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design
from hyptool.numerics.numbers import SECONDS, format_number
from hyptool.probability.region import Interval, Label, Piece, region_text

DIGITS = 5
MOST_PIECES = 12


def figure(value: float | None, relative_error: float = 0) -> str:
    """Five digits, or as many as the error leaves; a dash for what does not apply."""
    if value is None:
        return "-"
    trusted = int(-math.log10(relative_error)) if relative_error else DIGITS
    return format_number(value, max(1, min(DIGITS, trusted)))


def region_lines(pieces: Sequence[Piece], design: Design) -> list[str]:
    """One line for each interval. A boundary gets the digits that the scale of the laws calls for."""
    scale, shown = design.decider.scale, pieces[:MOST_PIECES]
    more = [f"and {len(pieces) - len(shown):,} more"] if len(pieces) > len(shown) else []
    if not pieces or isinstance(pieces[0], Label):
        return [region_text(shown, design.statistic), *more]

    def rounded(end: float | None) -> float | None:
        if not end or not scale or CRITERIA[design.rule].is_given or design.method == "empirical":
            return end
        room = min([scale, *(abs(mark - end) for mark in design.decider.marks if mark != end)])
        return float(f"{end:.{DIGITS + int(math.log10(min(max(abs(end) / room, 1), 1e12)))}g}")

    intervals = [
        replace(each, low=rounded(each.low), high=rounded(each.high))
        for each in shown
        if isinstance(each, Interval)
    ]
    return [
        f"{'or ' * bool(index)}{each.text(design.statistic, None)}" for index, each in enumerate(intervals)
    ] + more


def coin_sentences(design: Design) -> list[str]:
    return [
        f"where {' '.join(region_lines(list(coins), design))}, with probability {figure(chance)}"
        for chance, coins in groupby(design.randomize, key=lambda coin: coin.probability)
    ]


def duration(seconds: float) -> str:
    if seconds == math.inf and str(seconds) == "inf":
        return "never"
    whole = (unit for unit in SECONDS if unit != "week" and SECONDS[unit] <= seconds * (1 + 1e-9) < math.inf)
    unit = next(whole, "second")
    count = figure(seconds if unit == "second" else seconds / SECONDS[unit])
    return f"every {unit}" if count == "1" else f"every {count} {unit}s"


def money(amount: float) -> str:
    """Return a sum of costs with two decimals, or with four digits if it is below 1."""
    return format_number(amount, 4) if 0 < amount < 1 else f"{abs(amount):,.2f}"
