"""Trials up to the r-th success: P(X = k) = C(k - 1, r - 1) p^r (1 - p)^(k - r). Geometric is r = 1."""

from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, precise
from hyptool.numerics.logspace import Tails, log_complement
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.binomial import is_uncertain
from hyptool.probability.family import Domain, Family, Parameter
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone


class NegativeBinomial(Distribution):
    """The number of trials, successes included. It is the law of a sum of r geometric variables."""

    discrete = True
    tail_error = 2e-13

    def __init__(self, p: Exact, r: Exact = Fraction(1)) -> None:
        self.p, self.r = self.parameters = p, r
        self.support = as_floats(r), np.where(p == 1, as_floats(r), np.inf)
        self.center, self.spread = as_floats(r / p), np.sqrt(as_floats(r * (1 - p) / p / p) + 1)

    def _log_density(self, x: Array) -> Array:
        r = as_floats(self.r)
        if (r == 1).all():
            return as_floats(np.where(x > 1, (x - 1) * ln(1 - self.p), 0) + ln(self.p))
        return as_floats(
            log_binomial_term(r - 1, x - r, as_floats(self.p), as_floats(1 - self.p)) + ln(self.p)
        )

    def _log_tails(self, x: Array) -> Tails:
        if np.all(self.r == 1):
            log_above = x * ln(1 - self.p)
            return log_complement(log_above), log_above
        return log_beta_tails(
            as_floats(self.r), x - as_floats(self.r) + 1, as_floats(self.p), as_floats(1 - self.p)
        )

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        r, k = int(self.r), int(x)
        return binomial(k - 1, r - 1) * precise(self.p) ** r * precise(1 - self.p) ** (k - r)

    def moments(self) -> tuple[Exact, Exact]:
        return self.r / self.p, self.r * (1 - self.p) / self.p / self.p

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(
            random.negative_binomial(as_floats(self.r), as_floats(self.p), size) + as_floats(self.r)
        )

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return NegativeBinomial(self.p, self.r * samples)

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, NegativeBinomial) and bool(np.all(self.r == other.r))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not (
            isinstance(other, NegativeBinomial)
            and self.sum_is_sufficient(other)
            and is_uncertain(self.p, other.p)
        ):
            return None
        per_success, per_failure = ln(other.p / self.p), ln((1 - other.p) / (1 - self.p))
        return Line((self, other), per_failure, as_floats(self.r) * (per_success - per_failure))


_SUCCESS_PROBABILITY = Domain(
    "above 0 and at most 1 (from 1e-12)", lambda p: (p * 10**12 >= 1) & (p <= 1), (1e-12, np.inf)
)
FAMILY = Family(
    "trials up to the first success: 1, 2, ...", (Parameter("p", _SUCCESS_PROBABILITY),), NegativeBinomial
)
