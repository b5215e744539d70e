"""What the t tests share: the p-value and interval of a difference, and Fieller's interval of the lift."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors

ROUNDING_SPREAD = 2 * EPSILON  # an sd below this share of the values is only their rounding error
SMALLEST_SD = 1e-90  # below it, the cubes of the deviations would underflow


@dataclass(frozen=True)
class Difference:
    """An estimated difference and the control's mean, with their variances and their covariance."""

    estimate: Array
    variance: Array
    control_mean: Array
    control_variance: Array
    covariance: Array

    @classmethod
    def of_arms(
        cls, control: Moments, treatment: Moments, control_variance: Array, treatment_variance: Array
    ) -> "Difference":
        """Returns the difference of two independent arms, given the variance of each one's mean."""
        variance = control_variance + treatment_variance
        return cls(treatment.mean_minus(control), variance, control.mean, control_variance, -control_variance)


def has_spread(variance: Array, magnitude: Array) -> Array:
    """Returns where the variance of values of this magnitude is more than rounding error."""
    return as_floats(np.sqrt(variance)) > np.maximum(ROUNDING_SPREAD * magnitude, SMALLEST_SD)


def arms_have_spread(control: Moments, treatment: Moments) -> Array:
    in_control, in_treatment = (has_spread(arm.variance, np.abs(arm.mean)) for arm in (control, treatment))
    return np.asarray(in_control | in_treatment)


@ignore_float_errors
def t_inference(test: str, testable: Array, difference: Difference, df: Array, level: Level) -> Inference:
    """Returns the test and intervals for a difference over its standard error that follows Student's t."""
    from scipy.special import stdtrit

    from hyptool.probability.families.t import StudentT

    error = np.sqrt(difference.variance)
    statistic = np.where(testable, difference.estimate / error, 0.0)
    df = np.where(testable, df, 1.0)
    return Inference.of(
        test,
        testable,
        statistic=statistic,
        df=df,
        log_pvalue=level.log_pvalue(*StudentT(df, Fraction(0), Fraction(1)).log_tails(statistic)),
        **t_intervals(difference, -stdtrit(df, level.alpha_per_side), level),
    )


def t_intervals(difference: Difference, critical: Array, level: Level) -> dict[str, Array]:
    """Returns `low`, `high`, `lift_low` and `lift_high`: the values within `critical` standard errors."""
    margin = critical * np.sqrt(difference.variance)
    low, high = level.interval(difference.estimate - margin, difference.estimate + margin)
    lift_low, lift_high = _fieller_interval(difference, critical, level)
    return {"low": low, "high": high, "lift_low": lift_low, "lift_high": lift_high}


def _fieller_interval(difference: Difference, critical: Array, level: Level) -> tuple[Array, Array]:
    """Returns the lifts L for which the t test accepts that difference - L * control mean is 0.

    They lie between the roots of a quadratic (Fieller, 1954). If the control's mean could itself be 0,
    they have no bounds.
    """
    mean = difference.control_mean
    lift = difference.estimate / mean
    scale = (critical / mean) ** 2
    of_difference = scale * difference.variance
    of_control = scale * difference.control_variance
    of_both = scale * difference.covariance
    leading = 1 - of_control
    discriminant = of_difference * leading + lift * (lift * of_control - 2 * of_both) + of_both**2
    half_width = np.where(leading > 0, np.sqrt(np.maximum(discriminant, 0)) / leading, np.inf)
    centre = np.where(leading > 0, (lift - of_both) / leading, lift)
    centre = np.where(mean == 0, np.nan, centre)
    low, high = centre - half_width, centre + half_width
    # Over a negative mean, a larger treatment is a smaller lift, so the open side changes.
    open_low, open_high = level.interval(low, high)
    mirrored_high, mirrored_low = level.interval(-high, -low)
    return np.where(mean > 0, open_low, -mirrored_low), np.where(mean > 0, open_high, -mirrored_high)
