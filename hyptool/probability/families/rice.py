"""f(x) = x / sigma^2 exp(-(x^2 + nu^2) / (2 sigma^2)) I0(x nu / sigma^2), for x >= 0."""

import math

import numpy as np
from scipy import special

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import LOG_HALF, Tails
from hyptool.numerics.noncentral import log_noncentral_tails
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.rayleigh import rayleigh
from hyptool.probability.family import NOT_NEGATIVE, POSITIVE, Family, Parameter


class Rice(Distribution):
    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-12
    slow_tails = True

    def __init__(self, nu: Exact, sigma: Exact) -> None:
        self.nu, self.sigma = self.parameters = nu, sigma
        self.center, self.spread = np.hypot(as_floats(nu), as_floats(sigma)), as_floats(sigma)
        self.amplitude = as_floats(nu / sigma)

    def _log_density(self, x: Array) -> Array:
        z = x / self.spread
        log_f = np.log(z * special.i0e(z * self.amplitude)) - (z - self.amplitude) ** 2 / 2 - ln(self.sigma)
        return as_floats(np.where(z < np.inf, log_f, -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        """Returns both log tails, from (X / sigma)^2, which is noncentral chi-square with 2 df."""
        z = x / self.spread
        poisson_mean = self.amplitude**2 / 2
        lower, upper = log_noncentral_tails(as_floats(1), poisson_mean, z * z / 2)
        near_zero = 2 * np.log(z) + LOG_HALF - poisson_mean  # the leading term, for where z^2 may underflow
        return np.where(z < 1e-100, near_zero, lower), upper

    def moments(self) -> tuple[Exact, Exact]:
        h = self.amplitude**2 / 4
        mean = math.sqrt(math.pi / 2) * ((1 + 2 * h) * special.i0e(h) + 2 * h * special.i1e(h))
        # For a strong signal E[X^2] - mean^2 cancels, so the asymptotic form takes over.
        variance = np.where(h < 1e4, 2 + 4 * h - mean**2, 1 - 1 / (8 * np.maximum(h, 1)))
        return mean * self.spread, variance * self.spread**2

    def draw(self, random: Random, size: Shape) -> Array:
        in_phase = random.normal(as_floats(self.nu), self.spread, size)
        quadrature = random.normal(0, self.spread, size)
        return as_floats(np.hypot(in_phase, quadrature))


def rice(nu: Exact, sigma: Exact) -> Distribution:
    if np.any(nu > 10**7 * sigma):
        raise HyptoolError("nu is over 1e7 times sigma. Use normal(nu, sigma), which is the same there.")
    return rayleigh(sigma) if np.all(nu == 0) else Rice(nu, sigma)


FAMILY = Family(
    "the envelope of a signal of amplitude nu in noise",
    (Parameter("nu", NOT_NEGATIVE), Parameter("sigma", POSITIVE)),
    rice,
)
