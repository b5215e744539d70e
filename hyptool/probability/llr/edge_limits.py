"""The limit of log L at a point where the densities vanish or are infinite."""

import numpy as np

from hyptool.probability.llr.piecewise import FunctionWithError

# Distances from the point, in units of the laws' spread, down to where a square would underflow.
DISTANCES = 16.0 ** -np.arange(120)
FEWEST_DOUBLES = 4096  # between the point and an x, or rounding x would distort the distance
CONVERGED_STEP = 1e-6  # after a step this small, extrapolation leaves an error of about its square
CLEAR_STEP = 1e-3  # a step this large is not rounding error
SLOWEST_DECAY = 0.9  # steps are extrapolated only if each is less than this share of the one before
EQUAL_STEPS = 0.01  # steps that differ by less than this share count as equal


def one_sided_limit(function: FunctionWithError, point: float, reach: float) -> float:
    """The function's limit as x moves from `point + reach` to `point`, or NaN if it cannot be told.

    Near the edge of a support a density is like a power of the distance, or steeper. So as the distance
    shrinks by a constant factor, the steps of log L either shrink geometrically, and Aitken's method
    gives the limit, or they do not shrink, and the limit is infinite.
    """
    offsets = reach * DISTANCES
    offsets = offsets[np.abs(offsets) >= FEWEST_DOUBLES * abs(np.spacing(point))]
    values, errors = function(point + offsets)
    accurate = ~np.isnan(values) & (errors <= CONVERGED_STEP * np.maximum(np.abs(values), 1))
    values = values[accurate]
    if len(values) < 3:
        return np.nan
    if np.isinf(values[-1]):
        return float(values[-1])
    earlier_step, last_step = np.diff(values[-3:])
    ratio = last_step / earlier_step
    if abs(last_step) < CONVERGED_STEP:
        remaining_steps = last_step * ratio / (1 - ratio) if 0 < ratio < SLOWEST_DECAY else 0
        return float(values[-1] + remaining_steps)
    steady = abs(ratio - 1) < EQUAL_STEPS
    growing = ratio > 1 and abs(earlier_step) > CLEAR_STEP
    return float(np.copysign(np.inf, last_step)) if steady or growing else np.nan
