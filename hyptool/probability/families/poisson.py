"""P(X = k) = rate^k exp(-rate) / k!."""

from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, precise
from hyptool.numerics.logspace import Tails
from hyptool.numerics.special import log_gamma_tails, log_poisson_term
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import INTENSITY, Family, Parameter
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone


class Poisson(Distribution):
    discrete = True
    tail_error = 2e-13

    def __init__(self, rate: Exact) -> None:
        self.rate, self.parameters = rate, (rate,)
        self.support = as_floats(0), np.where(rate == 0, 0.0, np.inf)
        self.center, self.spread = as_floats(rate), np.sqrt(as_floats(rate) + 1)

    def _log_density(self, x: Array) -> Array:
        return log_poisson_term(x, self.center)

    def _log_tails(self, x: Array) -> Tails:
        # P(X <= x) = P(G > rate), where G is gamma with shape x + 1.
        gamma_below, gamma_above = log_gamma_tails(x + 1, self.center)
        return gamma_above, gamma_below

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import exp, factorial

        return precise(self.rate) ** int(x) * exp(-precise(self.rate)) / factorial(int(x))

    def moments(self) -> tuple[Exact, Exact]:
        return self.rate, self.rate

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(random.poisson(self.center, size))

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Poisson(self.rate * samples)

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Poisson)

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not (isinstance(other, Poisson) and np.all((self.rate > 0) & (other.rate > 0))):
            return None
        return Line((self, other), ln(other.rate / self.rate), as_floats(self.rate - other.rate))


FAMILY = Family(
    "a count of random events",
    (Parameter("rate", INTENSITY, alternatives={"mean": lambda mean: mean}),),
    Poisson,
)
