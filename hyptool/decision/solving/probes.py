"""Which value to try next, between values that have been tried."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hyptool.numerics.exact import as_floats
from hyptool.numerics.roots import midpoint

LEAST_SHARE = 0.05  # of the wider gap, by which a new value differs from the best so far
LOPSIDED = 10  # gaps in a larger ratio than this give no useful parabola


def midway(first: float, second: float, whole: bool) -> float | None:
    """Return a value between the two, in the middle of their logs if far apart. None if there is none."""
    low, high = sorted((first, second))
    if whole:
        value = float(math.floor(math.sqrt(low * high) if 0 < 4 * low < high else (low + high) / 2))
    else:
        value = float(midpoint(as_floats(low), as_floats(high), plain_around_zero=low < 0 < high))
    return value if low < value < high else None


class MinimumAtJump(NamedTuple):
    """A minimum at which a gentle slope ends in a jump."""

    beyond_jump: float  # the nearest value that is known to lie past the jump
    descent: float  # how much further the slope can fall before it


def minimum_at_jump(
    values: Sequence[float], heights: Sequence[float], least_ratio: float
) -> MinimumAtJump | None:
    """Return the minimum between three rising values, the middle one lowest, if it seems to be at a jump.

    The steeper side holds the jump, if its slope is over `least_ratio` times the other's.
    """
    middle = values[1]
    if middle in (values[0], values[2]):
        return None
    sides = [((heights[side] - heights[1]) / abs(values[side] - middle), values[side]) for side in (0, 2)]
    (gentle, _), (steep, end) = sorted(sides)
    return MinimumAtJump(end, gentle * abs(end - middle)) if steep > least_ratio * gentle else None


def towards_minimum(values: Sequence[float], heights: Sequence[float], whole: bool) -> float | None:
    """Return a value nearer to the minimum between three rising values, of which the middle one is lowest.

    It is the vertex of the parabola through them where that can be trusted, and otherwise halves the wider
    gap. None if there is no room.
    """
    left, middle, right = values
    before, after = middle - left, right - middle
    end = left if before > after else right
    rise_left, rise_right = heights[0] - heights[1], heights[2] - heights[1]
    curvature = rise_left * after + rise_right * before
    if not whole and 0 < curvature < math.inf and max(before, after) < LOPSIDED * min(before, after):
        step = (rise_left * after * after - rise_right * before * before) / (2 * curvature)
        least = LEAST_SHARE * (end - middle)
        value = middle + (step if abs(step) > abs(least) else least)
        if left < value < right and value != middle:
            return value
    if middle * end == 0 and middle != end and not whole:  # their logs have no middle
        return (middle + end) / 2
    return midway(middle, end, whole)
