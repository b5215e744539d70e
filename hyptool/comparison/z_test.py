"""The z test of two proportions, with the pooled variance and no continuity correction."""

import numpy as np

from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.proportions import has_both_outcomes, proportion_intervals
from hyptool.numerics.exact import ignore_float_errors


@ignore_float_errors
def z_test(control: Moments, treatment: Moments, level: Level) -> Inference:
    """Returns the test, whose statistic is the signed root of Pearson's chi-square."""
    from scipy.special import log_ndtr

    successes, trials = control.total + treatment.total, control.count + treatment.count
    variance = successes * (trials - successes) / (trials * control.count * treatment.count)
    z = treatment.mean_minus(control) / np.sqrt(variance)
    return Inference.of(
        "z",
        has_both_outcomes(control, treatment),
        statistic=z,
        log_pvalue=level.log_pvalue(log_ndtr(z), log_ndtr(-z)),
        **proportion_intervals(control, treatment, level),
    )
