"""P(X > x) = exp(-(x / scale)^shape), for x >= 0."""

import numpy as np

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, Random, Shape, ln, quietly, real
from hyptool.probability.families.exponential import Exponential
from hyptool.probability.family import POSITIVE, SHAPE, Family, Parameter
from hyptool.probability.logspace import Tails, log_complement, log_power
from hyptool.probability.score import Line, Score


class Weibull(Distribution):
    support = real(0), real(np.inf)

    def __init__(self, shape: Exact, scale: Exact) -> None:
        self.shape, self.scale = self.parameters = shape, scale
        self.center, self.spread = real(scale), real(scale) / np.maximum(real(shape), 1)

    def _log_density(self, x: Array) -> Array:
        k, z = real(self.shape), x / self.center
        return real(np.where(z < np.inf, ln(self.shape / self.scale) + log_power(z, k - 1) - z**k, -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        k, z = real(self.shape), x / self.center
        hazard = z**k
        return np.where(hazard > 1e-200, log_complement(-hazard), k * np.log(z)), -hazard

    @quietly
    def moments(self) -> tuple[Exact, Exact]:
        from scipy.special import gammaln

        first, second = (gammaln(1 + order / real(self.shape)) for order in (1, 2))
        mean = self.center * np.exp(first)
        return mean, mean**2 * np.expm1(second - 2 * first)

    def draw(self, random: Random, size: Shape) -> Array:
        return real(self.center * random.weibull(real(self.shape), size))

    def log_ratio_to(self, other: Distribution) -> Score | None:
        if not (isinstance(other, Weibull) and np.all(self.shape == other.shape)):
            return None
        at_zero = real(self.shape) * ln(self.scale / other.scale)
        if (np.abs(at_zero) > 300).any():
            return None
        return Line((self, other), -np.expm1(at_zero), at_zero, self.center, real(self.shape))


def weibull(shape: Exact, scale: Exact) -> Distribution:
    return Exponential(1 / scale) if np.all(shape == 1) else Weibull(shape, scale)


FAMILY = Family("lifetimes", (Parameter("shape", SHAPE), Parameter("scale", POSITIVE)), weibull)
