"""Any law with a variance as a table of quantiles, at even steps of the log odds of its CDF."""

import math

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution

REACH = 36  # in log odds: each tail beyond it has a chance of 2e-16
STEP = 1 / 512  # the chance of an atom is rounded by about this share
FARTHEST = 1e8  # sds from the mean, which by Chebyshev's inequality is past that reach
KNOT_STEP = 1 / 16  # in log odds, between the exact quantiles from which the others are interpolated
MOST_HALVINGS = 60  # which brings the knots on both sides of an atom within rounding of it
HIGHEST_POWER = 4


class QuantileTable:
    """The law of X minus its mean, in sds. It takes one value in each step."""

    def __init__(self, law: Distribution) -> None:
        from scipy.special import expit

        edges = np.arange(-REACH, REACH + STEP / 2, STEP)
        centres = edges[:-1] + STEP / 2
        masses = STEP * expit(centres) * expit(-centres)
        values = _quantiles(law, centres)
        self._values = values - masses @ values / masses.sum()
        self._edges = expit(edges) - 0.5
        powers = self._values ** np.arange(1, HIGHEST_POWER + 1)[:, None]
        terms, middle = powers * masses, len(centres) // 2
        self.skewness, self.kurtosis = terms[2].sum(), terms[3].sum()
        # From the median outwards, so that a heavy tail does not swamp the digits of the centre.
        below, above = -terms[:, :middle][:, ::-1].cumsum(axis=1), terms[:, middle:].cumsum(axis=1)
        self._integrals = np.hstack([below[:, ::-1], np.zeros((HIGHEST_POWER, 1)), above])

    def at(self, log_odds: Array) -> Array:
        return as_floats(self._values.take(_step_of(log_odds), mode="clip"))

    def moments_between(self, low: Array, high: Array) -> Array:
        """Returns a row for each power from 1 to 4: its mean between the quantiles at these log odds."""
        first, last = (_step_of(end).clip(0, len(self._values)) for end in (low, high))
        integrals = self._integrals.take(last, axis=1) - self._integrals.take(first, axis=1)
        return as_floats(integrals / (self._edges[last] - self._edges[first]))


def _step_of(log_odds: Array) -> Array:
    return np.asarray((log_odds + REACH) / STEP).astype(np.intp)


@ignore_float_errors
def _quantiles(law: Distribution, log_odds: Array) -> Array:
    """Returns the quantiles in sds from the mean, from a grid that is halved wherever the CDF rises fast."""
    mean, variance = (float(moment or 0) for moment in law.moments())
    sd = math.sqrt(variance)
    if not sd:
        return np.zeros(len(log_odds))

    def log_odds_at(z: Array) -> Array:
        below, above = law.log_tails(mean + sd * z)
        return as_floats(np.clip(below - above, -REACH, REACH))

    knots = np.sinh(np.linspace(-1, 1, 41) * math.asinh(FARTHEST))
    heights = log_odds_at(knots)
    for _ in range(MOST_HALVINGS):
        steep = np.flatnonzero(np.diff(heights) > KNOT_STEP)
        if not len(steep):
            break
        middles = (knots[steep] + knots[steep + 1]) / 2
        heights = np.insert(heights, steep + 1, log_odds_at(middles))
        knots = np.insert(knots, steep + 1, middles)
    return as_floats(np.interp(log_odds, np.maximum.accumulate(heights), knots))
