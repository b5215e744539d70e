"""The limit of log L at a point where the densities vanish or are infinite."""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array

Function = Callable[[Array], tuple[Array, Array]]  # values, NaN where unknown, and their rounding errors

DISTANCES = 16.0 ** -np.arange(120)  # in units of the laws' spread, down to where a square would underflow
FEWEST_DOUBLES = 4096  # between the point and a value, or rounding the value would distort the distance
SETTLED = 1e-6  # a step this small leaves about its square, once the next ones are extrapolated
CLEAR_STEP = 1e-3  # a step this large is not rounding


def one_sided_limit(function: Function, point: float, reach: float) -> float:
    """The limit on the way from `point + reach` to the point, or NaN if it cannot be told.

    Near the edge of a support a density is like a power of the distance, or steeper. So as the distance
    shrinks by a constant factor, the steps of log L either shrink geometrically, and Aitken's method
    gives the limit, or they do not shrink, and the limit is infinite.
    """
    offsets = reach * DISTANCES
    values, noise = function(point + offsets[np.abs(offsets) >= FEWEST_DOUBLES * abs(np.spacing(point))])
    values = values[~np.isnan(values) & (noise <= SETTLED * np.maximum(np.abs(values), 1))]
    if len(values) < 3:
        return np.nan
    if np.isinf(values[-1]):
        return float(values[-1])
    earlier, last = np.diff(values[-3:])
    ratio = last / earlier
    if abs(last) < SETTLED:
        return float(values[-1] + (last * ratio / (1 - ratio) if 0 < ratio < 0.9 else 0))
    steady, growing = abs(ratio - 1) < 0.01, ratio > 1 and abs(earlier) > CLEAR_STEP
    return float(np.copysign(np.inf, last)) if steady or growing else np.nan
