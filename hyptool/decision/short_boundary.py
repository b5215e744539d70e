"""A short decimal for a boundary, where plain rounding could carry it past a value of the statistic."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from hyptool.decision.statistic import Statistic

MOST_DIGITS_KEPT = 9  # a boundary with no more digits was written or measured that way, and is shown whole
DIGITS_TRIED = (5, 6, 8, 10, 12)  # not every count, since each costs two tails of a sum
NEGLIGIBLE = 1e-5  # a change of an error rate by this share hardly shows in its five digits
LARGEST_COUNT = 1e15


def short_boundary(statistic: Statistic, end: float, side: int) -> tuple[float, float]:
    """Return a short decimal that stands for the end, or else the end, and the share of a tail between them.

    The cut lies just above the end for side 1, and just below it for -1.
    """
    is_count = end % 1 == 0 and abs(end) < LARGEST_COUNT
    if is_count or float(f"{end:.{MOST_DIGITS_KEPT}g}") == end:
        return end, 0.0

    def last_value_below(boundary: float) -> float:
        moved = boundary + side * statistic.tie
        return moved if side > 0 else math.nextafter(moved, -math.inf)

    for digits in DIGITS_TRIED:
        roundings = (Context(digits, way).plus(Decimal(end)) for way in (ROUND_FLOOR, ROUND_CEILING))
        shares = {
            short: statistic.share_between(*sorted(map(last_value_below, (end, short))))
            for short in sorted(map(float, roundings), key=lambda short: abs(short - end))
            if math.isfinite(short)
        }
        best = min(shares, key=shares.__getitem__)
        if shares[best] < NEGLIGIBLE:
            return best, shares[best]
    return end, 0.0
