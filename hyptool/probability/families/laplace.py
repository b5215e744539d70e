"""f(x) = exp(-|x - loc| / scale) / (2 scale)."""

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.numerics.logspace import LOG_HALF, Tails, both_tails
from hyptool.probability.distribution import LocationScale
from hyptool.probability.family import ANY, POSITIVE, Family, Parameter
from hyptool.probability.terms import Term, Weights


class Laplace(LocationScale):
    def _log_density(self, x: Array) -> Array:
        return as_floats(LOG_HALF - np.abs(self.standardised(x)) - self.log_scale)

    def _log_tails(self, x: Array) -> Tails:
        z = self.standardised(x)
        return both_tails(LOG_HALF - np.abs(z), z < 0)

    def log_density_terms(self) -> Weights:
        return {Term(center=self.location, absolute=True): -1 / self.scale}

    def moments(self) -> tuple[Exact, Exact]:
        return self.location, 2 * self.scale * self.scale

    def draw(self, random: Random, size: Shape) -> Array:
        return random.laplace(self.center, self.spread, size)

    def corners(self) -> list[Array]:
        return [self.center]


FAMILY = Family("two exponential tails", (Parameter("loc", ANY), Parameter("scale", POSITIVE)), Laplace)
