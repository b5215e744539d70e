"""The t test of one mean against a number, and of the mean difference within pairs."""

import numpy as np

from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.t_statistic import Difference, has_spread, t_inference
from hyptool.numerics.exact import ignore_float_errors


@ignore_float_errors
def one_sample(number: Moments, values: Moments, level: Level) -> Inference:
    """Returns the test of each mean against a `number`, which is given as an arm of one value."""
    no_variance = np.zeros_like(values.count)
    difference = Difference.of_arms(number, values, no_variance, values.variance_of_mean)
    testable = has_spread(values.variance, np.abs(values.mean))
    return t_inference("one-sample", testable, difference, values.count - 1, level)


@ignore_float_errors
def paired(control: Moments, treatment: Moments, differences: Moments, level: Level) -> Inference:
    """Returns the paired test, from the moments of both columns and of treatment minus control."""
    count = differences.count
    covariance = (treatment.variance - control.variance - differences.variance) / 2
    difference = Difference(
        differences.mean,
        differences.variance_of_mean,
        control.mean,
        control.variance / count,
        covariance / count,
    )
    # The differences carry the rounding errors of the columns, however small they are themselves.
    magnitude = np.maximum(*(np.abs(arm.mean) + np.sqrt(arm.variance) for arm in (control, treatment)))
    return t_inference("paired", has_spread(differences.variance, magnitude), difference, count - 1, level)
