"""P(X = k) = C(n, k) p^k (1 - p)^(n - k)."""

from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, precise
from hyptool.numerics.logspace import Tails
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import CHANCE, COUNT, Family, Parameter
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone


def is_uncertain(*chances: Exact) -> bool:
    """Returns whether every one of these probabilities lies strictly between 0 and 1."""
    return all(np.all((p > 0) & (p < 1)) for p in chances)


class Binomial(Distribution):
    discrete = True
    tail_error = 2e-13

    def __init__(self, n: Exact, p: Exact) -> None:
        self.n, self.p = self.parameters = n, p
        self.trials = n
        self.support = np.where(p == 1, as_floats(n), 0.0), np.where(p == 0, 0.0, as_floats(n))
        self.center, self.spread = as_floats(n * p), np.sqrt(as_floats(n * p * (1 - p)) + 1)

    def _log_density(self, x: Array) -> Array:
        return log_binomial_term(x, as_floats(self.n) - x, as_floats(self.p), as_floats(1 - self.p))

    def _log_tails(self, x: Array) -> Tails:
        return log_beta_tails(as_floats(self.n) - x, x + 1, as_floats(1 - self.p), as_floats(self.p))

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        n, k = int(self.n), int(x)
        return binomial(n, k) * precise(self.p) ** k * precise(1 - self.p) ** (n - k)

    def moments(self) -> tuple[Exact, Exact]:
        return self.n * self.p, self.n * self.p * (1 - self.p)

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(random.binomial(as_floats(self.n).astype(np.int64), as_floats(self.p), size))

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Binomial(self.n * samples, self.p)

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Binomial) and bool(np.all(self.n == other.n))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not (
            isinstance(other, Binomial) and self.sum_is_sufficient(other) and is_uncertain(self.p, other.p)
        ):
            return None
        per_success, per_failure = ln(other.p / self.p), ln((1 - other.p) / (1 - self.p))
        return Line((self, other), per_success - per_failure, as_floats(self.n) * per_failure)


FAMILY = Family("successes in n trials", (Parameter("n", COUNT), Parameter("p", CHANCE)), Binomial)
