"""f(x) = x^(a - 1) (1 - x)^(b - 1) / B(a, b), for 0 <= x <= 1."""

from fractions import Fraction

import numpy as np
from scipy import special

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import Tails
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import SHAPE, Family, Parameter
from hyptool.probability.terms import Term, Weights


class Beta(Distribution):
    support = as_floats(0), as_floats(1)
    tail_error = 2e-13
    slow_tails = True

    def __init__(self, a: Exact, b: Exact) -> None:
        self.a, self.b = self.parameters = a, b
        mean, variance = self.moments()
        self.center_of_symmetry = Fraction(1, 2) if np.all(a == b) else None
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance))

    def _log_density(self, x: Array) -> Array:
        """Returns log f(x) from a binomial probability, in which large parameters do not cancel.

        With k = a - 1 and j = b - 1, f(x) = (k + j + 1) C(k + j, k) x^k (1 - x)^j. A parameter below 1
        would make k or j negative, so it is raised by 1, and the density is then corrected for that.
        """
        a, b = as_floats(self.a), as_floats(self.b)
        raised_a, raised_b = a < 1, b < 1
        k, j = np.where(raised_a, a, a - 1), np.where(raised_b, b, b - 1)
        log_f = log_binomial_term(k, j, x, 1 - x) + np.log(k + j + 1)
        correction_a = np.where(raised_a, ln(self.a / (self.a + self.b)) - np.log(x), 0)
        correction_b = np.where(raised_b, np.log(b / (a + b + raised_a)) - np.log1p(-x), 0)
        at_end = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)
        return as_floats(np.where((x == 0) | (x == 1), at_end, log_f + correction_a + correction_b))

    def _log_tails(self, x: Array) -> Tails:
        return log_beta_tails(as_floats(self.a), as_floats(self.b), x, 1 - x)

    def log_density_terms(self) -> Weights:
        return {Term("log x"): self.a - 1, Term("log(1 - x)"): self.b - 1}

    def moments(self) -> tuple[Exact, Exact]:
        total = self.a + self.b
        return self.a / total, self.a * self.b / (total * total * (total + 1))

    def draw(self, random: Random, size: Shape) -> Array:
        draws = random.beta(as_floats(self.a), as_floats(self.b), size)
        return as_floats(np.clip(draws, 1e-300, np.nextafter(1, 0)))  # a draw may round to an end


FAMILY = Family("a share between 0 and 1", (Parameter("a", SHAPE), Parameter("b", SHAPE)), Beta)
