"""f(x) = 1 / (high - low), for low <= x <= high."""

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import Tails, both_tails, magnitude
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import ANY, Family, Parameter
from hyptool.probability.terms import Weights


class Uniform(Distribution):
    def __init__(self, low: Exact, high: Exact) -> None:
        if np.any(as_floats(low) >= as_floats(high)):
            raise HyptoolError("low must be below high.")
        self.low, self.high = self.parameters = low, high
        self.center_of_symmetry = (low + high) / 2
        self.support = as_floats(low), as_floats(high)
        self.center, self.spread = as_floats((low + high) / 2), as_floats((high - low) / 4)

    def _log_density(self, x: Array) -> Array:
        return as_floats(np.zeros_like(x) - ln(self.high - self.low))

    def _log_tails(self, x: Array) -> Tails:
        low, high = self.support
        return both_tails(np.log(np.minimum(x - low, high - x) / (high - low)), x < self.center)

    def log_density_terms(self) -> Weights:
        return {}

    def moments(self) -> tuple[Exact, Exact]:
        width = self.high - self.low
        return self.low + width / 2, width * width / 12

    def draw(self, random: Random, size: Shape) -> Array:
        return random.uniform(*self.support, size)

    def density_error(self, log_density: Array) -> Array:
        return as_floats(2 * EPSILON * magnitude(log_density))


FAMILY = Family("flat between two ends", (Parameter("low", ANY), Parameter("high", ANY)), Uniform)
