"""Trials up to the r-th success: P(X = k) = C(k - 1, r - 1) p^r (1 - p)^(k - r). Geometric is r = 1."""

from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, Random, Shape, ln, precise, real
from hyptool.probability.families.binomial import is_uncertain
from hyptool.probability.family import Domain, Family, Parameter
from hyptool.probability.logspace import Tails, log_complement
from hyptool.probability.score import Line, Score
from hyptool.probability.special import log_beta_tails, log_binomial_term


class Trials(Distribution):
    discrete = True
    tail_error = 2e-13

    def __init__(self, p: Exact, r: Exact = Fraction(1)) -> None:
        self.p, self.r = self.parameters = p, r
        self.support = real(r), np.where(p == 1, real(r), np.inf)
        self.center, self.spread = real(r / p), np.sqrt(real(r * (1 - p) / p / p) + 1)

    def _log_density(self, x: Array) -> Array:
        r = real(self.r)
        if (r == 1).all():
            return real(np.where(x > 1, (x - 1) * ln(1 - self.p), 0) + ln(self.p))
        return real(log_binomial_term(r - 1, x - r, real(self.p), real(1 - self.p)) + ln(self.p))

    def _log_tails(self, x: Array) -> Tails:
        if np.all(self.r == 1):
            log_above = x * ln(1 - self.p)
            return log_complement(log_above), log_above
        return log_beta_tails(real(self.r), x - real(self.r) + 1, real(self.p), real(1 - self.p))

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        r, k = int(self.r), int(x)
        return binomial(k - 1, r - 1) * precise(self.p) ** r * precise(1 - self.p) ** (k - r)

    def moments(self) -> tuple[Exact, Exact]:
        return self.r / self.p, self.r * (1 - self.p) / self.p / self.p

    def draw(self, random: Random, size: Shape) -> Array:
        return real(random.negative_binomial(int(self.r), float(self.p), size) + int(self.r))

    def pooled(self, samples: Exact) -> Distribution:
        return Trials(self.p, self.r * samples)

    def pools_with(self, other: Distribution) -> bool:
        return isinstance(other, Trials) and bool(np.all(self.r == other.r))

    def log_ratio_to(self, other: Distribution) -> Score | None:
        if not (isinstance(other, Trials) and self.pools_with(other) and is_uncertain(self.p, other.p)):
            return None
        per_success, per_failure = ln(other.p / self.p), ln((1 - other.p) / (1 - self.p))
        return Line((self, other), per_failure, real(self.r) * (per_success - per_failure))


_POSSIBLE = Domain("above 0 and at most 1 (from 1e-12)", lambda p: (p * 10**12 >= 1) & (p <= 1))
FAMILY = Family("trials up to the first success: 1, 2, ...", (Parameter("p", _POSSIBLE),), Trials)
