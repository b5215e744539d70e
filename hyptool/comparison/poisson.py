"""The exact test of two Poisson rates: given all the events, those of the treatment are binomial."""

import numpy as np

from hyptool.comparison.conditional import binomial_log_pvalue
from hyptool.comparison.inference import Inference, Level
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors


@ignore_float_errors
def poisson(events: tuple[Array, Array], exposures: tuple[Array, Array], level: Level) -> Inference:
    """Returns the test, and the lift's interval from Clopper and Pearson's for the treatment's share.

    Both pairs have the control first. The statistic is the treatment's count. The difference has no interval.
    """
    (control, treatment), (control_exposure, treatment_exposure) = events, exposures
    share = treatment_exposure / (control_exposure + treatment_exposure)
    log_pvalue = binomial_log_pvalue(treatment, control + treatment, share, level.tail)
    scale = control_exposure / treatment_exposure
    lift_low, lift_high = level.interval(
        scale * _least_odds(treatment, control, level) - 1,
        scale / _least_odds(control, treatment, level) - 1,
        least=-1,
    )
    return Inference.of(
        "poisson",
        ~np.isnan(log_pvalue),
        statistic=treatment,
        log_pvalue=log_pvalue,
        lift_low=lift_low,
        lift_high=lift_high,
    )


def _least_odds(successes: Array, failures: Array, level: Level) -> Array:
    """Returns p / (1 - p) at the lower limit of p. Each comes from its own tail, to keep its digits."""
    from scipy.special import betainccinv, betaincinv

    p = betaincinv(successes, failures + 1, level.alpha_per_side)
    q = betainccinv(failures + 1, successes, level.alpha_per_side)
    return as_floats(np.where(successes > 0, p / q, 0))
