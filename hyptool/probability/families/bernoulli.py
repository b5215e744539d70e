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
        """Returns the law with these parameters, which are the binomial's: n, always 1, and p."""
        _, p = parameters
        return Bernoulli(p)

    def _log_density(self, x: Array) -> Array:
        return np.where(x == 1, ln(self.p), ln(1 - self.p))

    def _log_tails(self, x: Array) -> Tails:
        zeros = 0 * x  # to give the result the shape of x, which here can only be 0
        return ln(1 - self.p) + zeros, ln(self.p) + zeros


FAMILY = Family("1 with probability p, else 0", (Parameter("p", CHANCE),), Bernoulli)
