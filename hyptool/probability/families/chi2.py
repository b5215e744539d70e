"""Chi-square: a gamma law of shape df / 2 + J and rate 1 / 2, where J is poisson(nc / 2)."""

from fractions import Fraction

import numpy as np
from scipy import special

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, ln, quietly, real
from hyptool.probability.families.gamma import Gamma
from hyptool.probability.family import INTENSITY, SHAPE, Family, Parameter
from hyptool.probability.logspace import Tails, both_tails, log_sum
from hyptool.probability.special import NEAR_UNDERFLOW, log_gamma_tails, log_poisson_term, patched


def _poisson_terms(a: Array, mean: Array, z: Array) -> tuple[Array, Array]:
    """The shapes a + j that matter at z, and the logs of their weights.

    The terms form a smooth bell in j, so a sum over every few of them, times the stride, is exact
    to rounding (the trapezoidal rule).
    """
    root = np.sqrt(mean) * np.sqrt(z)
    peak = np.where(root > 0, 2 * root / (a / root + np.hypot(a / root, 2)), 0)  # j (j + a) = mean z
    stride = np.maximum(1, np.floor(np.sqrt(peak * ((peak + a) / (2 * peak + a))) / 1.5))
    j = np.maximum(0, np.floor(peak) - 40 * stride) + np.arange(96.0)[:, None] * stride
    return a + j, log_poisson_term(j, mean) + np.log(stride)


def _summed_density(a: Array, mean: Array, z: Array) -> Array:
    shapes, log_weights = _poisson_terms(a, mean, z)
    return log_sum(log_weights + log_poisson_term(shapes, z) + np.log(shapes) - np.log(z))


def _summed_tail(a: Array, mean: Array, z: Array, lower: Array) -> Array:
    def block(part: slice) -> Array:
        shapes, log_weights = _poisson_terms(a[part], mean[part], z[part])
        return log_sum(log_weights + np.where(lower[part], *log_gamma_tails(shapes, z[part])))

    return np.concatenate([block(slice(start, start + 2048)) for start in range(0, len(z), 2048)])


@quietly
def log_noncentral_tails(a: Array, mean: Array, z: Array) -> Tails:
    """The tails at z of a gamma law of rate 1 and shape a + poisson(mean)."""
    below = special.chndtr(2 * z, 2 * a, 2 * np.minimum(mean, 1e4))
    lower = np.where(mean < 1e4, below < 0.5, z < a + mean)
    small = np.where(lower, below, 1 - below)
    doubtful = ~(small > 1e-3) | (mean >= 1e4)
    return both_tails(patched(np.log(small), doubtful, _summed_tail, a, mean, z, lower), lower)


class Noncentral(Distribution):
    """`scale` times a noncentral chi-square."""

    support = real(0), real(np.inf)
    tail_error = 2e-12

    def __init__(self, df: Exact, nc: Exact, scale: Exact) -> None:
        self.df, self.nc, self.scale = self.parameters = df, nc, scale
        mean, variance = self.moments()
        self.center, self.spread = real(mean), np.sqrt(real(variance))

    def _halves(self, x: Array) -> tuple[Array, Array, Array]:
        return real(self.df / 2), real(self.nc / 2), x / real(2 * self.scale)

    def _log_density(self, x: Array) -> Array:
        a, mean, z = self._halves(x)
        bessel = special.ive(a - 1, 2 * np.sqrt(mean * z))
        plain = np.log(bessel) + (a - 1) / 2 * np.log(z / mean) - (np.sqrt(z) - np.sqrt(mean)) ** 2
        plain = np.where(z > 0, plain, special.xlogy(a - 1, z) - mean)
        doubtful = (z > 0) & (~(bessel > NEAR_UNDERFLOW) | (a > 5) | (z < 1e-3) | ~np.isfinite(plain))
        return real(patched(plain, doubtful, _summed_density, a, mean, z) - ln(2 * self.scale))

    def _log_tails(self, x: Array) -> Tails:
        return log_noncentral_tails(*self._halves(x))

    def moments(self) -> tuple[Exact, Exact]:
        return (self.df + self.nc) * self.scale, 2 * (self.df + 2 * self.nc) * self.scale * self.scale

    def draw(self, random: np.random.Generator, size: int | tuple[int, ...]) -> Array:
        return real(random.noncentral_chisquare(real(self.df), real(self.nc), size) * real(self.scale))

    def pooled(self, samples: Exact) -> Distribution:
        return Noncentral(self.df * samples, self.nc * samples, self.scale / samples)


def chi2(df: Exact, nc: Exact) -> Distribution:
    return Gamma(df / 2, Fraction(1, 2)) if np.all(nc == 0) else Noncentral(df, nc, Fraction(1))


FAMILY = Family(
    "a sum of df squared normals, with noncentrality nc",
    (Parameter("df", SHAPE), Parameter("nc", INTENSITY, Fraction(0))),
    chi2,
)
