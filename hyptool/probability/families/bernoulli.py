"""P(X = 1) = p and P(X = 0) = 1 - p."""

from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, Exact, ln
from hyptool.numerics.logspace import Tails
from hyptool.probability.families.binomial import Binomial
from hyptool.probability.family import CHANCE, Family, Parameter


class Bernoulli(Binomial):
    def __init__(self, p: Exact) -> None:
        super().__init__(Fraction(1), p)

    def with_parameters(self, *parameters: Exact) -> Binomial:
        return Bernoulli(parameters[1])

    def _log_density(self, x: Array) -> Array:
        return np.where(x == 1, ln(self.p), ln(1 - self.p))

    def _log_tails(self, x: Array) -> Tails:
        return ln(1 - self.p) + 0 * x, ln(self.p) + 0 * x


FAMILY = Family("1 with probability p, else 0", (Parameter("p", CHANCE),), Bernoulli)
