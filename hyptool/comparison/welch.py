"""Welch's t test of two means, plain or guarded against skew.

A small arm often misses the rare large values of a skewed outcome. Its mean and its variance are then both
too low, and Welch's test rejects far too often. The guard takes the pooled variance where that is larger.
"""

import numpy as np

from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.student import pooled_variance
from hyptool.comparison.t_statistic import Difference, arms_have_spread, t_inference
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

MOST_SKEWNESS = 0.15  # of the difference; up to it, plain Welch stays close to alpha in simulation


@ignore_float_errors
def difference_skewness(control: Moments, treatment: Moments) -> Array:
    """Returns the skewness of the difference of the means, if both arms drew from all the residuals."""
    count = control.count + treatment.count
    second = (control.squares + treatment.squares) / count
    third = (control.cubes + treatment.cubes) / count
    imbalance = (treatment.count**-2 - control.count**-2) / (1 / treatment.count + 1 / control.count) ** 1.5
    return as_floats(third / second**1.5 * imbalance)


@ignore_float_errors
def welch_df(control: Moments, treatment: Moments) -> Array:
    """Returns Satterthwaite's degrees of freedom."""
    of_control, of_treatment = control.variance_of_mean, treatment.variance_of_mean
    variance = of_control + of_treatment
    control_term = (of_control / variance) ** 2 / (control.count - 1)
    treatment_term = (of_treatment / variance) ** 2 / (treatment.count - 1)
    return as_floats(1 / (control_term + treatment_term))


@ignore_float_errors
def welch_difference(control: Moments, treatment: Moments, guarded: Array) -> Difference:
    """Returns the difference with Welch's variance or, where `guarded`, the pooled one if that is larger."""
    of_control, of_treatment = control.variance_of_mean, treatment.variance_of_mean
    pooled = pooled_variance(control, treatment)
    takes_pooled = guarded & (pooled / control.count + pooled / treatment.count > of_control + of_treatment)
    return Difference.of_arms(
        control,
        treatment,
        np.where(takes_pooled, pooled / control.count, of_control),
        np.where(takes_pooled, pooled / treatment.count, of_treatment),
    )


def welch(control: Moments, treatment: Moments, level: Level, guard: bool = False) -> Inference:
    """Returns Welch's test, with Satterthwaite's degrees of freedom whether it is guarded or not."""
    testable = (control.count > 1) & (treatment.count > 1) & arms_have_spread(control, treatment)
    guarded = guard & testable & (np.abs(difference_skewness(control, treatment)) > MOST_SKEWNESS)
    difference, df = welch_difference(control, treatment, guarded), welch_df(control, treatment)
    return t_inference("welch", testable, difference, df, level).renamed(guarded, "welch-guarded")
