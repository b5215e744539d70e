"""Student's t: f(x) is proportional to (1 + z^2 / df)^(-(df + 1) / 2), with z = (x - loc) / scale."""

from fractions import Fraction

import numpy as np
from scipy import special

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, recomputed_where
from hyptool.numerics.logspace import LOG_HALF, LOG_SQRT_2PI, Tails, both_tails
from hyptool.numerics.special import NEAR_UNDERFLOW, log_beta_fraction, stirling_error
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.families.cauchy import Cauchy, log1p_square
from hyptool.probability.family import ANY, POSITIVE, SHAPE, Family, Parameter


def _log_standard_density(df: Array, z: Array) -> Array:
    h = df / 2  # Gamma(h + 1/2) / Gamma(h) by Stirling's form, which does not cancel
    log_peak = h * np.log1p(1 / df) - 0.5 + stirling_error(h + 0.5) - stirling_error(h) - LOG_SQRT_2PI
    return as_floats(log_peak - (h + 0.5) * log1p_square(z / np.sqrt(df)))


def _log_far_tail(df: Array, z: Array) -> Array:
    """Returns log P(T > z) by the continued fraction of I_x(df / 2, 1 / 2) / 2, at x = df / (df + z^2)."""
    fraction = log_beta_fraction(df / 2, as_floats(0.5), df / (df + z * z), 1 / (1 + df / (z * z)))
    return as_floats(LOG_HALF + _log_standard_density(df, z) + np.log(z) - fraction)


class StudentT(LocationScale):
    tail_error = 1e-13
    slow_tails = True

    def __init__(self, df: Exact, loc: Exact, scale: Exact) -> None:
        super().__init__(loc, scale)
        self.df, self.parameters = df, (df, loc, scale)
        self.spread = self.spread + np.zeros(np.shape(df))  # so that it is a batch if df is

    def _log_density(self, x: Array) -> Array:
        return as_floats(_log_standard_density(as_floats(self.df), self.standardised(x)) - self.log_scale)

    def _log_tails(self, x: Array) -> Tails:
        df, z = as_floats(self.df), self.standardised(x)
        small = special.stdtr(df, -np.abs(z))
        far = ((small < NEAR_UNDERFLOW) | (np.abs(z) > 1e100)) & np.isfinite(z)
        return both_tails(recomputed_where(np.log(small), far, _log_far_tail, df, np.abs(z)), z < 0)

    def moments(self) -> tuple[Exact | None, Exact | None]:
        variance = self.scale * self.scale * self.df / (self.df - 2) if np.all(self.df > 2) else None
        return self.location if np.all(self.df > 1) else None, variance

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(self.center + self.spread * random.standard_t(as_floats(self.df), size))


def t(df: Exact, loc: Exact, scale: Exact) -> Distribution:
    return Cauchy(loc, scale) if np.all(df == 1) else StudentT(df, loc, scale)


FAMILY = Family(
    "Student's t, shifted and scaled",
    (Parameter("df", SHAPE), Parameter("loc", ANY, Fraction(0)), Parameter("scale", POSITIVE, Fraction(1))),
    t,
)
