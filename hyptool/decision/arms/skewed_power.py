"""The chance that a t test rejects, for arms that are not normal.

It is that of normal arms, if the next terms of the Edgeworth expansion are small. Otherwise it is simulated.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hyptool.comparison.inference import Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.student import pooled_variance
from hyptool.comparison.welch import welch_df
from hyptool.decision.accuracy import simulation_margin
from hyptool.decision.arms.model import TwoArms
from hyptool.decision.arms.random_arms import TRIALS, random_arms
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.quantile_table import QuantileTable

CLOSE_ENOUGH = 0.03  # the relative error up to which the arms are treated as normal
SMALL_MISS = 0.05  # the error of a smaller P_Miss is measured against this
SAFETY = 0.5  # sds further out at which the Edgeworth terms are sized, which also covers two tails
SIMULATION_BIAS = 0.01  # relative: an allowance for the sums that `random_arms` only approximates
SMOOTHING = 0.003  # of the critical value. It makes the chance continuous, and moves it by under 0.1%
CRITICAL_VALUES = 65  # computed exactly, between which those of other degrees of freedom are interpolated

_table_of = lru_cache(maxsize=4)(QuantileTable)


class Chances(NamedTuple):
    """The logs of the chances that a test rejects, and that it does not."""

    log_reject: float
    log_accept: float
    method: str = "exact"
    error: float = 0.0  # absolute, in both chances, from treating the arms as normal or from simulating them

    @property
    def log_smaller(self) -> float:
        return min(self.log_reject, self.log_accept)

    def relative_error(self, alpha: float) -> float:
        """Returns the error over the smaller chance. A tiny one counts as alpha or SMALL_MISS."""
        reject, accept = math.exp(self.log_reject), math.exp(self.log_accept)
        return self.error / min(max(reject, alpha), max(accept, SMALL_MISS))


def skewed_chances(model: TwoArms, level: Level, if_normal: Chances) -> Chances:
    """Returns the chances of normal arms if they are close enough, and else whichever are more accurate."""
    approximate = if_normal._replace(method="clt", error=_error_of_normal(model, level, if_normal))
    if approximate.relative_error(level.alpha) <= CLOSE_ENOUGH:
        return approximate
    simulated = _simulated(model, level)
    # The expansion is no guide to its own error once that is large.
    holds = approximate.error < min(simulated.error, math.exp(if_normal.log_smaller) / 2)
    return approximate if holds else simulated


def _error_of_normal(model: TwoArms, level: Level, chances: Chances) -> float:
    """Returns the sizes of the Edgeworth terms of order n^-1/2 and 1/n, added as if none cancelled.

    The test rejects where Z - c (S - 1) passes z, for a standardised difference Z, a standard error S over
    its usual size, and a critical value c. Skewness correlates Z with S, and kurtosis makes S vary more.
    """
    from scipy.special import ndtr, ndtri, ndtri_exp

    sizes, sds = as_floats(model.sizes), as_floats([model.sd(0), model.sd(1)])
    tables = [_table_of(model.law(arm)) for arm in range(2)]
    skewness = as_floats([-tables[0].skewness, tables[1].skewness]) / np.sqrt(sizes)
    kurtosis = as_floats([abs(table.kurtosis - 3) + table.skewness**2 for table in tables]) / sizes
    of_difference = sds**2 / sizes
    of_estimate = of_difference if model.test == "welch" else sds**2 * sizes / sizes.prod()
    c = -ndtri(level.alpha_per_side) * math.sqrt(of_estimate.sum() / of_difference.sum())
    of_difference, of_estimate = of_difference / of_difference.sum(), of_estimate / of_estimate.sum()
    z = min(-ndtri_exp(chances.log_smaller), 40) + SAFETY
    skew, covariance = abs(skewness @ of_difference**1.5), abs(skewness @ (of_difference**0.5 * of_estimate))
    first = skew * z**2 / 6 + covariance * c * z / 2
    second = kurtosis @ of_difference**2 * z**3 / 24 + kurtosis @ of_estimate**2 * c * (c * z + 1) / 8
    return float(ndtr(SAFETY - z + first + second) - ndtr(SAFETY - z))


@ignore_float_errors
def _simulated(model: TwoArms, level: Level) -> Chances:
    """Returns the share of random experiments that reject, with its error at a confidence of 99.9%."""
    from scipy.special import ndtr

    unit, arms = max(model.sd(0), model.sd(1)), []
    for arm, size in enumerate(model.sizes):
        means, squares = random_arms(_table_of(model.law(arm)), size, arm)
        sd = model.sd(arm) / unit
        arms.append(Moments.of_normal(size, arm * model.difference / unit + sd * means, sd**2 * squares))
    control, treatment = arms
    if model.test == "welch":
        variance = control.variance_of_mean + treatment.variance_of_mean
        df = welch_df(control, treatment)
    else:
        variance = pooled_variance(control, treatment) * (1 / control.count + 1 / treatment.count)
        df = control.count + treatment.count - 2
    testable = variance > 0
    t = (treatment.mean_minus(control) / np.sqrt(variance))[testable]
    t = {"two": np.abs(t), "right": t, "left": -t}[level.tail]
    critical = _critical_values(df[testable], level)
    reject = float(ndtr((t - critical) / (SMOOTHING * np.maximum(critical, 1))).sum() / TRIALS)
    error = simulation_margin(reject * (1 - reject), 1, TRIALS) + SIMULATION_BIAS * min(reject, 1 - reject)
    return Chances(float(np.log(reject)), float(np.log1p(-reject)), "simulated", error)


def _critical_values(df: Array, level: Level) -> Array:
    """Returns Student's critical values, which over 1 / df are close to a line in asinh."""
    from scipy.special import stdtrit

    if not len(df):
        return df
    nodes = np.linspace(1 / df.max(), 1 / df.min(), CRITICAL_VALUES)
    exact = -stdtrit(1 / nodes, level.alpha_per_side)
    return as_floats(np.sinh(np.interp(1 / df, nodes, np.arcsinh(exact))))
