"""Chi-square: a gamma law of shape df / 2 + J and rate 1 / 2, where J is poisson(nc / 2)."""

from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import Tails
from hyptool.numerics.noncentral import log_noncentral_density, log_noncentral_tails
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.gamma import Gamma
from hyptool.probability.family import INTENSITY, SHAPE, Family, Parameter


class Noncentral(Distribution):
    """The law of `scale` times a noncentral chi-square variable."""

    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-12
    slow_tails = True

    def __init__(self, df: Exact, nc: Exact, scale: Exact) -> None:
        self.df, self.nc, self.scale = self.parameters = df, nc, scale
        mean, variance = self.moments()
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance))

    def _as_gamma_mixture(self, x: Array) -> tuple[Array, Array, Array]:
        """Returns the gamma shape df / 2, the Poisson mean nc / 2, and x on the scale of a rate of 1."""
        return as_floats(self.df / 2), as_floats(self.nc / 2), x / as_floats(2 * self.scale)

    def _log_density(self, x: Array) -> Array:
        return as_floats(log_noncentral_density(*self._as_gamma_mixture(x)) - ln(2 * self.scale))

    def _log_tails(self, x: Array) -> Tails:
        return log_noncentral_tails(*self._as_gamma_mixture(x))

    def moments(self) -> tuple[Exact, Exact]:
        return (self.df + self.nc) * self.scale, 2 * (self.df + 2 * self.nc) * self.scale * self.scale

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(
            random.noncentral_chisquare(as_floats(self.df), as_floats(self.nc), size) * as_floats(self.scale)
        )

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Noncentral(self.df * samples, self.nc * samples, self.scale / samples)


def chi2(df: Exact, nc: Exact) -> Distribution:
    return Gamma(df / 2, Fraction(1, 2)) if np.all(nc == 0) else Noncentral(df, nc, Fraction(1))


FAMILY = Family(
    "a sum of df squared normals, with noncentrality nc",
    (Parameter("df", SHAPE), Parameter("nc", INTENSITY, Fraction(0))),
    chi2,
)
