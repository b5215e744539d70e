"""log X is normal(mu, sigma)."""

from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.normal import Normal
from hyptool.probability.family import SHAPE, Domain, Family, Parameter
from hyptool.probability.llr.piecewise import Parabola, PiecewiseMonotone
from hyptool.probability.terms import Term, Weights, difference, square


class Lognormal(Distribution):
    support = as_floats(0), as_floats(np.inf)

    @ignore_float_errors
    def __init__(self, mu: Exact, sigma: Exact) -> None:
        self.parameters = mu, sigma
        self.logarithm = Normal(mu, sigma)
        self.center = np.exp(as_floats(mu))
        self.spread = self.center * np.minimum(as_floats(sigma), 1)

    def _log_density(self, x: Array) -> Array:
        return np.where(x > 0, self.logarithm.log_density(np.log(x)) - np.log(x), -np.inf)

    def _log_tails(self, x: Array) -> Tails:
        return self.logarithm.log_tails(np.log(x))

    @ignore_float_errors
    def moments(self) -> tuple[Exact, Exact]:
        variance_of_log = self.logarithm.spread**2
        mean = self.center * np.exp(variance_of_log / 2)
        return mean, mean**2 * np.expm1(variance_of_log)

    def log_density_terms(self) -> Weights:
        mu, sigma = self.parameters
        return difference(square("log x", mu, -1 / (2 * sigma * sigma)), {Term("log x"): Fraction(1)})

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(np.exp(self.logarithm.draw(random, size)))

    def condition_number(self) -> Array:
        return as_floats((1 + np.abs(self.logarithm.center)) / self.logarithm.spread)

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not isinstance(other, Lognormal):
            return None
        return Parabola(self, other, self.logarithm, other.logarithm, logarithmic=True)


_EXPONENT = Domain(
    "between -300 and 300: it is the mean of the logarithm", lambda mu: abs(mu) <= 300, (0, 300)
)
FAMILY = Family(
    "its logarithm is normal(mu, sigma)", (Parameter("mu", _EXPONENT), Parameter("sigma", SHAPE)), Lognormal
)
