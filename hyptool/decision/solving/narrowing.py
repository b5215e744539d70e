"""Narrows one crossing of a target: to a root, to the edge of a plateau on the target, or to a jump."""

import math
from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.roots import Bracket, find_root

Function = Callable[[Array], Array]

PLATEAU = 1e-9  # a figure that stays on its target over this share of the value is level there
STAYS = 0.9  # a figure seems to jump if a much narrower bracket keeps this share of its rise
JUMP_WIDTH = 1e-11  # relative: how closely a jump is located
SECTIONS = 64  # into which one batch cuts the bracket of a jump


class InvalidValueError(Exception):
    """A value inside the bracket has no figure."""


def narrowed(excess: Function, near: float, far: float, whole: bool, batched: bool) -> tuple[float, float]:
    """Return a narrow bracket: a value where the excess has its sign at `near`, and one where it has not.

    `excess` remembers its values, so asking again is free. `whole` keeps to whole numbers, and `batched` says
    that many values at once cost little more than one.
    """
    # The root finder wants f(low) <= 0 < f(high), so both axes are turned to make `far` the low end.
    direction = math.copysign(1, near - far)
    sign = math.copysign(1, excess(as_floats(near)).item())

    def rising(points: Array) -> Array:
        values = excess(direction * points + 0.0)  # never -0
        if np.isnan(values).any():
            raise InvalidValueError
        return sign * values

    low, high = _narrow(rising, direction * far, direction * near, whole, batched, stop_at_zero=True)
    beside = low + (1 if whole else PLATEAU * abs(low or high))
    if _at(rising, low) == 0 and beside < high and _at(rising, beside) <= 0:  # the root is inside a plateau
        low, high = _narrow(rising, beside, high, whole, batched, stop_at_zero=False)
    return direction * high + 0.0, direction * low + 0.0


def _at(function: Function, value: float) -> float:
    return float(function(as_floats([value])).item())


def _narrow(
    rising: Function, low: float, high: float, whole: bool, batched: bool, stop_at_zero: bool
) -> tuple[float, float]:
    """Return a narrower bracket, by interpolation for as long as the function does not seem to jump."""
    rises = [math.nan]

    def seems_to_jump(low: Array, high: Array) -> Array:
        rises.append((rising(high) - rising(low)).item())
        is_at_one_scale = high - low < np.minimum(np.abs(low), np.abs(high))
        return np.asarray(is_at_one_scale & (rises[-1] > STAYS * rises[-2]) & (not whole))

    def interpolated(low: float, high: float, enough: Callable[..., Array] | None) -> tuple[float, float]:
        ends = as_floats([low]), as_floats([high])
        start = Bracket(*ends, *map(rising, ends))
        found = find_root(rising, start, whole=whole, stop_at_zero=stop_at_zero, enough=enough)
        return found.low.item(), high if found.low == found.high else found.high.item()

    low, high = interpolated(low, high, seems_to_jump)
    if whole or (stop_at_zero and _at(rising, low) == 0):
        return low, high
    # Interpolation gains nothing at a jump, so the bracket is cut into equal parts.
    while high - low > JUMP_WIDTH * abs(low) and math.nextafter(low, high) < high:
        rise = _at(rising, high) - _at(rising, low)
        points = np.linspace(low, high, 1 + (SECTIONS if batched else 2))
        place = np.flatnonzero(rising(points) <= 0)[-1]
        low, high = points[place : place + 2].tolist()
        if _at(rising, high) - _at(rising, low) < rise / 2 / STAYS:  # it is steep, but continuous
            return interpolated(low, high, None)
    return low, high
