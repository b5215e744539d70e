"""A p-value and an interval for two arms that hold however often they are computed on growing data.

The likelihood ratio of the t statistic is averaged over a normal prior on the effect, which is halved for one
tail (Lai, 1976; Lindon and others, 2022). By Ville's inequality, that average ever reaches 1 / alpha under H0
with a chance of at most alpha. This is exact for normal arms with one variance. To be close for others, the
variance is the larger of Welch's and the pooled one, with Welch's df, and small arms get no result.
"""

import math

import numpy as np

from hyptool.comparison.commonest import ENOUGH_UNCOMMON
from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.t_statistic import Difference, arms_have_spread, t_intervals
from hyptool.comparison.welch import welch_df, welch_difference
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

SMALLEST_ARM = 20  # values in each arm. From here on, alpha was kept in simulation
# The planned rows over the rows that the prior is worth. It solves c - log(1 + c) = -2 log(0.05), which makes
# the 95% interval at the planned size as narrow as it can be.
PLANNED_OVER_PRIOR = 8.2
ONE_TAIL_ROUNDS = 30  # of the fixed-point iteration for the critical value; each gains a digit or so


@ignore_float_errors
def anytime(
    control: Moments, treatment: Moments, level: Level, planned: Array | float, uncommon: Array
) -> Inference:
    """Returns the test, tuned for `planned` values in both arms together.

    `uncommon` counts the values that differ from their arm's commonest, in the arm that has fewer of them.
    """
    mixture = TMixture(control, treatment, planned)
    critical = mixture.critical_value(level)
    # With few uncommon values, an arm's variance may be far too low. The pooled one mends that only under H0.
    has_interval = uncommon >= ENOUGH_UNCOMMON
    intervals = t_intervals(mixture.difference, critical, level)
    return Inference.of(
        "anytime",
        mixture.testable,
        statistic=mixture.t,
        df=mixture.df,
        log_pvalue=mixture.log_pvalue(level.tail),
        **{name: np.where(has_interval, ends, np.nan) for name, ends in intervals.items()},
    )


class TMixture:
    """The averaged likelihood ratio of each comparison."""

    @ignore_float_errors
    def __init__(self, control: Moments, treatment: Moments, planned: Array | float) -> None:
        large_enough = np.minimum(control.count, treatment.count) >= SMALLEST_ARM
        self.testable: Array = large_enough & arms_have_spread(control, treatment)
        self.difference: Difference = welch_difference(control, treatment, guarded=self.testable)
        self.t = self.difference.estimate / np.sqrt(self.difference.variance)
        self.df = welch_df(control, treatment)
        # The prior's share of the posterior's precision.
        self.prior_share = 1 / (1 + PLANNED_OVER_PRIOR * (control.count + treatment.count) / planned)

    @ignore_float_errors
    def log_pvalue(self, tail: str) -> Array:
        """Returns the log of 1 over the ratio, at most 0. NaN where there is no test."""
        share, t2 = self.prior_share, self.t**2
        log_ratio = np.log(share) / 2 + (self.df + 1) / 2 * np.log1p(
            (1 - share) * t2 / (self.df + share * t2)
        )
        if tail != "two":
            log_ratio += self._log_one_tail_factor(self.t if tail == "right" else -self.t)
        return np.where(self.testable, np.minimum(-log_ratio, 0), np.nan)

    def _log_one_tail_factor(self, t: Array) -> Array:
        """Returns the log of twice the posterior chance that the effect is positive."""
        from scipy.special import stdtr

        share = self.prior_share
        posterior_t = np.sign(t) * np.sqrt((1 - share) * (self.df + 1) / (self.df / t**2 + share))
        return as_floats(np.log(2 * stdtr(self.df + 1, posterior_t)))

    def critical_value(self, level: Level) -> Array:
        """Returns the t at which the ratio is 1 / alpha. It is infinite while no t would be enough."""
        log_ratio = -math.log(level.alpha)
        if level.tail == "two":
            return self._t_at(log_ratio)
        t = self._t_at(log_ratio - math.log(2))
        for _ in range(ONE_TAIL_ROUNDS):
            t = self._t_at(log_ratio - self._log_one_tail_factor(t))
        return t

    def _t_at(self, log_ratio: Array | float) -> Array:
        """Returns the t at which the log of the two-tailed ratio has this value."""
        share = self.prior_share
        growth = np.expm1((2 * log_ratio - np.log(share)) / (self.df + 1))
        return as_floats(np.sqrt(self.df * growth / np.maximum(1 - share - share * growth, 0)))
