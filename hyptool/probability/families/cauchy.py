"""f(x) = 1 / (pi scale (1 + z^2)), with z = (x - loc) / scale."""

import math

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.numerics.logspace import Tails, both_tails
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.family import ANY, POSITIVE, Family, Parameter


def log1p_square(z: Array) -> Array:
    """Returns log(1 + z^2), also where z^2 would overflow."""
    return np.where(np.abs(z) < 1e100, np.log1p(z * z), 2 * np.log(np.abs(z)))


class Cauchy(LocationScale):
    def _log_density(self, x: Array) -> Array:
        return as_floats(-log1p_square(self.standardised(x)) - math.log(math.pi) - self.log_scale)

    def _log_tails(self, x: Array) -> Tails:
        z = self.standardised(x)
        return both_tails(np.log(np.arctan2(1, np.abs(z)) / math.pi), z < 0)

    def moments(self) -> tuple[None, None]:
        return None, None

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(self.center + self.spread * random.standard_cauchy(size))

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Cauchy(self.location, self.scale)


FAMILY = Family(
    "tails so heavy that it has no mean", (Parameter("loc", ANY), Parameter("scale", POSITIVE)), Cauchy
)
