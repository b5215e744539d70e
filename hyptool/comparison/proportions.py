"""What the tests of two proportions share: intervals that combine each arm's Wilson interval.

That of the difference is Newcombe's (1998, method 10), and that of the ratio is its counterpart by Donner
and Zou (2012). One excludes a difference of 0 just when the other excludes a ratio of 1.
"""

import numpy as np

from hyptool.comparison.inference import Level
from hyptool.comparison.moments import Moments
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors


def has_both_outcomes(control: Moments, treatment: Moments) -> Array:
    """Returns where neither arm is empty, and there is a 0 and a 1 between them."""
    successes, trials = control.total + treatment.total, control.count + treatment.count
    return np.asarray((control.count > 0) & (treatment.count > 0) & (successes > 0) & (successes < trials))


@ignore_float_errors
def proportion_intervals(control: Moments, treatment: Moments, level: Level) -> dict[str, Array]:
    """Returns `low`, `high`, `lift_low` and `lift_high` for arms of zeros and ones."""
    from scipy.special import ndtri

    z = -ndtri(level.alpha_per_side)
    p0, p1 = control.mean, treatment.mean
    (low0, high0), (low1, high1) = _wilson_interval(control, z), _wilson_interval(treatment, z)
    low, high = level.interval(
        p1 - p0 - np.hypot(p1 - low1, high0 - p0), p1 - p0 + np.hypot(high1 - p1, p0 - low0), least=-1, most=1
    )
    lift_low, lift_high = level.interval(
        _least_ratio(p1, low1, p0, high0) - 1, 1 / _least_ratio(p0, low0, p1, high1) - 1, least=-1
    )
    return {"low": low, "high": high, "lift_low": lift_low, "lift_high": lift_high}


def _wilson_interval(arm: Moments, z: float) -> tuple[Array, Array]:
    p, n = arm.mean, arm.count
    far_root = p + z * z / (2 * n) + z * np.sqrt(p * (1 - p) / n + (z / (2 * n)) ** 2)
    # The lower end comes from the product of the roots, so that it does not cancel.
    return p * p / far_root, np.minimum(far_root / (1 + z * z / n), 1)


def _least_ratio(top: Array, top_low: Array, bottom: Array, bottom_high: Array) -> Array:
    """Returns the r at which Newcombe's lower limit of top - r * bottom is 0."""
    constant = top_low * (2 * top - top_low)
    leading = bottom_high * (2 * bottom - bottom_high)
    product = top * bottom
    return as_floats(np.where(top > 0, constant / (product + np.sqrt(product**2 - constant * leading)), 0))
