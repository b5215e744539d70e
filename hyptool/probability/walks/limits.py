"""The search for the point at which a rising function, the log of a run length less its target, reaches 0."""

import math
from bisect import bisect_left
from collections.abc import Callable
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array

MOST_STEPS = 100
OVERSHOOT = 0.583  # in sds: how far a normal walk passes a barrier, on average (Siegmund)
DIGITS_AT_JUMP = 7  # of a limit just above a value that the statistic can take
EQUAL = 1e-12  # logs of run lengths that are this close differ only by rounding
FEWEST_DIGITS, MOST_DIGITS = 5, 8  # of a limit that lies between two values
CLEARANCE = 1e-7  # relative, between a limit and a value just below it that the statistic can take
NARROWEST = 1e-8  # a bracket this narrow, relative to its position, holds a jump


class RootEstimate(NamedTuple):
    """Where the function reaches 0, and its slope there. `jumps` says that it passes 0 just before."""

    point: float
    slope: float
    jumps: bool = False


def secant_root(
    function: Callable[[float], float], start: RootEstimate, least: float, tolerance: float
) -> RootEstimate:
    """Return the point from `least` on where the function is within `tolerance` of 0, or first above it.

    It is the secant method, which bisects wherever that is slow. Unlike `find_root` it needs no bracket,
    and from a good start takes three evaluations, each of which solves a linear system.
    """
    low, high = -math.inf, math.inf
    point, slope = max(start.point, least), start.slope
    longest_step = 4 / slope  # outside a bracket; it doubles when it is used
    previous: tuple[float, float] | None = None
    for _ in range(MOST_STEPS):
        value = function(point)
        if abs(value) <= tolerance or (value > 0 and point == least):
            return RootEstimate(point, slope)
        if value < 0:
            low = point
        else:
            high = point
        if high - low <= NARROWEST * max(abs(high), 1 / start.slope) < math.inf:
            return RootEstimate(high, start.slope, jumps=True)

        slow = False
        if previous and previous[0] != point:  # a step can be lost in rounding
            previous_point, previous_value = previous
            secant = (value - previous_value) / (point - previous_point)
            slope = secant if 0 < secant < math.inf else slope / 2
            slow = not abs(value) < abs(previous_value) / 2
        previous = point, value
        step = -value / slope
        if math.isfinite(high - low):
            point = point + step if low < point + step < high and not slow else (low + high) / 2
        elif abs(step) < longest_step:
            point = max(point + step, least)
        else:
            point = max(point + (longest_step if value < 0 else -longest_step), least)
            longest_step *= 2
    raise HyptoolError("no limit gives this run_length with these laws. Ask for a shorter one.")


def lowest_multiple(function: Callable[[float], float], span: float, near: float) -> float:
    """Return the lowest multiple of the span, found from a limit near it, at which the function reaches 0.

    If the function is the same at the next multiple, the statistic cannot take this one, and it is skipped.
    """

    def reaches(multiple: int) -> bool:
        return multiple > 0 and function(multiple * span) >= -EQUAL

    start, stride = max(1, round(near / span)), 1
    while reaches(start - stride) or not reaches(start + stride):
        stride *= 2
    multiple = start - stride + bisect_left(range(start - stride, start + stride), True, key=reaches)
    for _ in range(MOST_STEPS):
        if not function((multiple + 1) * span) - function(multiple * span) < EQUAL:
            break
        multiple += 1
    return float(f"{multiple * span:.14g}")


def just_above(value: float, digits: int) -> float:
    """Return the least number of so many digits that is above the value by more than any rounding."""
    return float(Context(digits, ROUND_CEILING).create_decimal(value * (1 + CLEARANCE)))


def lowest_between_values(
    function: Callable[[float], float], values: Array, low: float, high: float
) -> float:
    """Return a short decimal at which the function has just reached 0.

    It is below 0 at `low` and not at `high`. Its largest jumps come just after each of the sorted `values`.
    """

    def reaches(point: float) -> bool:
        return function(point) >= -EQUAL

    points = [low, *values.tolist(), high]
    first = bisect_left(points, True, lo=1, hi=len(points) - 1, key=reaches)
    failing, reaching = points[first - 1], points[first]
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        decimals = digits - 1 - math.floor(math.log10(reaching))
        lowest = math.floor((failing + CLEARANCE * reaching) * 10**decimals) + 1
        multiples = range(lowest, math.ceil(reaching * 10**decimals))
        if not multiples:
            continue
        scale = 10.0**decimals
        if reaches(multiples[0] / scale):
            return float(reaching) if failing == 0 else multiples[0] / scale
        # Smaller jumps, at values that are not listed, make up the rest.
        index = bisect_left([multiple / scale for multiple in multiples], True, key=reaches)
        return multiples[index] / scale if index < len(multiples) else float(reaching)
    return just_above(failing, MOST_DIGITS)
