"""The exact test of two Poisson rates: given all the events, those of the treatment are binomial.

Where events cluster, the rows vary more than Poisson counts do, and that test rejects far too often. The
guard then takes each rate's variance from the rows' residuals, by the delta method, for a t test.
"""

from dataclasses import dataclass

import numpy as np

from hyptool.comparison.conditional import binomial_log_pvalue
from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.t_statistic import t_inference
from hyptool.comparison.welch import welch_df, welch_difference
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

MOST_DISPERSION = 2.33  # of Dean's score; about 1% of Poisson tables exceed it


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


@dataclass(frozen=True)
class RateRows:
    """The moments of an arm's events, of its exposures, and of each row's product of the two."""

    events: Moments
    exposures: Moments
    products: Moments

    @property
    def rate(self) -> Array:
        return as_floats(self.events.total / self.exposures.total)

    @property
    def residual_squares(self) -> Array:
        """The sum of (events - rate * exposure)^2."""
        cross = self.products.total - self.events.total * self.exposures.mean
        squares = self.events.squares - 2 * self.rate * cross + self.rate**2 * self.exposures.squares
        return as_floats(np.maximum(squares, 0))

    @property
    def leverage(self) -> Array:
        """The sum of the squares of the rows' shares of the exposure, which is 1 / n if they are equal."""
        return as_floats(1 / self.events.count + self.exposures.squares / self.exposures.total**2)

    def as_values(self) -> Moments:
        """Returns stand-ins for values whose mean is the rate, and has the rate's variance."""
        count = self.events.count
        variance = self.residual_squares / (1 - self.leverage) / self.exposures.total**2
        return Moments.of_normal(count, self.rate, variance * count * (count - 1))


@ignore_float_errors
def guarded_poisson(exact: Inference, control: RateRows, treatment: RateRows, level: Level) -> Inference:
    """Returns the `exact` test, but a guarded t test where Dean's (1992) score shows overdispersion."""
    arms = control, treatment
    excess = sum(arm.residual_squares - arm.events.total * (1 - arm.leverage) for arm in arms)
    variance = sum(2 * arm.events.total**2 * arm.leverage for arm in arms)
    overdispersed = as_floats(excess) > MOST_DISPERSION * np.sqrt(variance)
    if not overdispersed.any():
        return exact
    first, second = (arm.as_values()[overdispersed] for arm in arms)
    testable = np.isfinite(first.variance + second.variance)
    difference = welch_difference(first, second, guarded=testable)
    inference = t_inference("poisson-guarded", testable, difference, welch_df(first, second), level)
    return exact.replaced(overdispersed, inference)
