"""The F law: the ratio of a chi2(df1, nc) variable over df1 to an independent chi2(df2) over df2."""

from fractions import Fraction

import numpy as np
from scipy import special

from hyptool.numerics.exact import LARGEST, Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import Tails, reconciled
from hyptool.numerics.noncentral_beta import (
    Odds,
    log_mixture_density,
    log_mixture_tails,
    log_odds_density,
    log_odds_tails,
)
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import INTENSITY, SHAPE, Family, Parameter


class F(Distribution):
    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-12
    slow_tails = True

    def __init__(self, df1: Exact, df2: Exact, nc: Exact) -> None:
        self.df1, self.df2, self.nc = self.parameters = df1, df2, nc
        self.central = bool(np.all(nc == 0))
        self.shapes = as_floats(df1 / 2), as_floats(df2 / 2)
        variance_of_log = 2 * (df1 + 2 * nc) / (df1 + nc) ** 2 + 2 / df2  # roughly
        self.center = as_floats(1 + nc / df1)
        self.spread = self.center * np.sqrt(as_floats(variance_of_log))

    def _odds(self, x: Array) -> Odds:
        """Returns x df1 / df2, which has a beta prime law."""
        ratio = self.df1 / self.df2
        return Odds(x * as_floats(ratio), np.log(x) + ln(ratio))

    def _log_density(self, x: Array) -> Array:
        a, b = self.shapes
        poisson_mean = as_floats(self.nc / 2)
        if self.central:
            of_log = log_odds_density(a, b, self._odds(x))
        else:
            of_log = log_mixture_density(a, b, poisson_mean, self._odds(x))
        return np.where(x > 0, of_log - np.log(x), special.xlogy(a - 1, x) - poisson_mean)

    def _log_tails(self, x: Array) -> Tails:
        if self.central:
            return log_odds_tails(*self.shapes, self._odds(x))
        return reconciled(*log_mixture_tails(*self.shapes, as_floats(self.nc / 2), self._odds(x)))

    def density_error(self, log_density: Array) -> Array:
        # In a power-law tail, the density is the difference of two logs that may each be as large as 700.
        return as_floats(super().density_error(log_density) + self.tail_error / 5)

    def moments(self) -> tuple[Exact | None, Exact | None]:
        df1, df2, nc = self.parameters
        if not np.all(df2 > 2):
            return None, None
        mean = (1 + nc / df1) * df2 / (df2 - 2)
        if not np.all(df2 > 4):
            return mean, None
        return mean, 2 * mean * mean * (1 + (df1 + 2 * nc) * (df2 - 2) / (df1 + nc) ** 2) / (df2 - 4)

    def draw(self, random: Random, size: Shape) -> Array:
        draws = random.noncentral_f(as_floats(self.df1), as_floats(self.df2), as_floats(self.nc), size)
        return as_floats(np.minimum(draws, LARGEST))


FAMILY = Family(
    "a ratio of variances, as in ANOVA and CFAR, with noncentrality nc",
    (Parameter("df1", SHAPE), Parameter("df2", SHAPE), Parameter("nc", INTENSITY, Fraction(0))),
    F,
)
