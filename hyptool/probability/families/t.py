"""Student's t: f(x) is proportional to (1 + z^2 / df)^(-(df + 1) / 2), with z = (x - loc) / scale.

With a noncentrality nc, z is instead (Z + nc) / sqrt(V / df), for a standard normal Z and a chi2(df) V.
"""

from fractions import Fraction

import numpy as np
from scipy import special

from hyptool.numerics.exact import (
    Array,
    Exact,
    Origin,
    Random,
    Shape,
    as_floats,
    ignore_float_errors,
    ln,
    recomputed_where,
)
from hyptool.numerics.logspace import LOG_HALF, LOG_SQRT_2PI, Tails, both_tails
from hyptool.numerics.noncentral_t import log_noncentral_t_density, log_noncentral_t_tails
from hyptool.numerics.special import NEAR_UNDERFLOW, log_beta_fraction, stirling_error
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.families.cauchy import Cauchy, log1p_square
from hyptool.probability.family import ANY, POSITIVE, SHAPE, Domain, Family, Parameter

NONCENTRALITY = Domain("between -1e6 and 1e6 (give it by name: nc=2)", lambda nc: abs(nc) <= 10**6, (0, 1e6))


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


class NoncentralT(Distribution):
    tail_error = 2e-12
    slow_tails = True

    def __init__(self, df: Exact, loc: Exact, scale: Exact, nc: Exact) -> None:
        self.df, self.loc, self.scale, self.nc = self.parameters = df, loc, scale, nc
        self.origin = Origin(loc)
        self.center = as_floats(loc + scale * nc)
        self.spread = as_floats(scale) * np.sqrt(as_floats(1 + nc * nc / (2 * df + 1)))

    def _standard_form(self, x: Array) -> tuple[Array, Array, Array]:
        return as_floats(self.df), as_floats(self.nc), self.origin.offset(x) / as_floats(self.scale)

    def _log_density(self, x: Array) -> Array:
        return as_floats(log_noncentral_t_density(*self._standard_form(x)) - ln(self.scale))

    def _log_tails(self, x: Array) -> Tails:
        return log_noncentral_t_tails(*self._standard_form(x))

    def condition_number(self) -> Array:
        return as_floats(np.abs(as_floats(self.nc * self.scale)) / self.spread)

    def density_error(self, log_density: Array) -> Array:
        return as_floats(super().density_error(log_density) + self.tail_error / 10)  # of the quadrature

    @ignore_float_errors
    def moments(self) -> tuple[Exact | None, Exact | None]:
        if not np.all(self.df > 1):
            return None, None
        df, nc, scale = as_floats(self.df), as_floats(self.nc), as_floats(self.scale)
        # E[1 / S] = sqrt(df / 2) Gamma((df - 1) / 2) / Gamma(df / 2). The peak of t(df - 1) has that ratio.
        log_peak = _log_standard_density(df - 1, as_floats(0)) + LOG_SQRT_2PI
        shift = nc * np.sqrt(df / (df - 1)) * np.exp(-log_peak)
        variance = scale**2 * (df * (1 + nc * nc) / (df - 2) - shift**2) if np.all(self.df > 2) else None
        return self.origin.position(scale * shift), variance

    def draw(self, random: Random, size: Shape) -> Array:
        df = as_floats(self.df)
        z = random.normal(as_floats(self.nc), 1, size) / np.sqrt(random.chisquare(df, size) / df)
        return self.origin.position(as_floats(self.scale) * z)


def t(df: Exact, loc: Exact, scale: Exact, nc: Exact = Fraction(0)) -> Distribution:
    if np.any(nc != 0):
        return NoncentralT(df, loc, scale, nc)
    return Cauchy(loc, scale) if np.all(df == 1) else StudentT(df, loc, scale)


FAMILY = Family(
    "Student's t, shifted and scaled, with noncentrality nc",
    (
        Parameter("df", SHAPE),
        Parameter("loc", ANY, Fraction(0)),
        Parameter("scale", POSITIVE, Fraction(1)),
        Parameter("nc", NONCENTRALITY, Fraction(0)),
    ),
    t,
)
