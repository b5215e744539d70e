"""Tests without an H1: the likelihood ratio averaged over a prior on the alternatives.

Cutting the prior to one side multiplies the average by that side's posterior probability over its prior one.
"""

from abc import ABC, abstractmethod
from fractions import Fraction

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numbers import exact_log, format_number
from hyptool.probability.distribution import Distribution, Hypothesis
from hyptool.probability.exact import Array, quietly, real
from hyptool.probability.families.bernoulli import Bernoulli
from hyptool.probability.families.exponential import Exponential
from hyptool.probability.families.normal import Normal, log_normal_tails
from hyptool.probability.families.poisson import Poisson
from hyptool.probability.logspace import LOG_SQRT_2PI, Tails
from hyptool.probability.special import log_beta_tails, log_binomial_term, log_gamma_tails, log_poisson_term

DIRECTIONS = {"left": -1, "right": 1}  # any other tail is both


class MixtureTest(ABC):
    """log L from n observations whose statistics add up to `total`. NaN for an impossible total."""

    prior: str
    mean: float  # of one statistic under H0

    def __init__(self, possible: Distribution, direction: int) -> None:
        self.possible, self.direction = possible, direction

    def statistic(self, x: Array) -> Array:
        return x

    @abstractmethod
    def _log_average(self, n: Array, total: Array) -> Array:
        """Over the whole prior."""

    @abstractmethod
    def _log_sides(self, n: Array, total: Array) -> Tails:
        """The posterior probability that observations run lower, and higher, than under H0."""

    @quietly
    def __call__(self, n: Array, total: Array) -> Array:
        llr = self._log_average(n, total)
        if not self.direction:
            return llr
        side, nothing = self.direction > 0, np.zeros(1)
        llr = real(llr + self._log_sides(n, total)[side] - self._log_sides(nothing, nothing)[side])
        # Data on the other side favour H0 over every alternative, however the large terms above round.
        return np.where(self.direction * (total - n * self.mean) < 0, np.minimum(llr, 0), llr)


class NormalShift(MixtureTest):
    """In units of the sd, the shift's posterior is normal, with precision n + (sd / effect)^2."""

    mean = 0.0

    def __init__(self, null: Normal, direction: int, effect: Fraction | None) -> None:
        super().__init__(null, direction)
        effect = effect or null.scale
        self.null, self.log_precision = null, 2 * exact_log(null.scale / effect)
        self.prior = f"the mean shifts by normal(mean=0, sd={format_number(effect, 12)})"

    @quietly
    def statistic(self, x: Array) -> Array:
        return self.null.standardised(x)

    def _log_shrinkage(self, n: Array) -> Array:
        return real(-np.logaddexp(0, np.log(n) - self.log_precision) / 2)

    def _z(self, n: Array, total: Array) -> Array:
        return np.where(total == 0, 0, total / np.sqrt(n + np.exp(self.log_precision)))

    def _log_average(self, n: Array, total: Array) -> Array:
        return real(self._log_shrinkage(n) + self._z(n, total) ** 2 / 2)

    def _log_sides(self, n: Array, total: Array) -> Tails:
        return log_normal_tails(-self._z(n, total))

    @quietly
    def __call__(self, n: Array, total: Array) -> Array:
        against = -self.direction * self._z(n, total)
        # Far on the other side, z^2 / 2 cancels against the tail's: 2 exp(z^2 / 2) Phi(-z) by Mills' ratio.
        far = self._log_shrinkage(n) + np.log(2 / against) - LOG_SQRT_2PI - against**-2
        return np.where(against > 1000, far, super().__call__(n, total))


class UniformChance(MixtureTest):
    """The average is 1 / ((n + 1) P0(total)), and the posterior is Beta(total + 1, n - total + 1)."""

    prior = "p is uniform"

    def __init__(self, null: Bernoulli, direction: int) -> None:
        if direction == {0: -1, 1: 1}.get(null.p):
            raise HyptoolError(f"no p lies beyond {null.text} on that side. Use the other tail.")
        super().__init__(Bernoulli(Fraction(1, 2)), direction if 0 < null.p < 1 else 0)
        self.mean, self.p, self.q = float(null.p), real(null.p), real(1 - null.p)

    def _log_average(self, n: Array, total: Array) -> Array:
        return real(-np.log1p(n) - log_binomial_term(total, n - total, self.p, self.q))

    def _log_sides(self, n: Array, total: Array) -> Tails:
        return log_beta_tails(total + 1, n - total + 1, self.p, self.q)


class RateFactor(MixtureTest):
    """With k events where H0 expects m, L = r^k exp(m - r m), and r's posterior is gamma(k + 1, m + 1)."""

    prior = "the rate is multiplied by an exponential(1) factor"

    def __init__(self, null: Poisson | Exponential, direction: int) -> None:
        if not null.rate:
            raise HyptoolError(f"no factor changes the rate of {null.text}. Give an h1, or a rate above 0.")
        super().__init__(null, direction)
        self.rate, self.counts = float(null.rate), null.discrete
        self.mean = self.rate if self.counts else 1.0

    @quietly
    def statistic(self, x: Array) -> Array:
        return x if self.counts else self.rate * x

    def _events_and_expected(self, n: Array, total: Array) -> tuple[Array, Array]:
        return (total, n * self.rate) if self.counts else (n, total)

    def _log_average(self, n: Array, total: Array) -> Array:
        k, m = self._events_and_expected(n, total)
        return real(-1 - np.log1p(m) - log_poisson_term(k, m + 1))

    def _log_sides(self, n: Array, total: Array) -> Tails:
        k, m = self._events_and_expected(n, total)
        slower, faster = log_gamma_tails(k + 1, m + 1)
        return (slower, faster) if self.counts else (faster, slower)  # a faster rate means shorter waits


def mixture_test(null: Hypothesis, tail: str | None, effect: Fraction | None) -> MixtureTest:
    direction = DIRECTIONS.get(tail or "", 0)
    match null:
        case Normal():
            return NormalShift(null, direction, effect)
        case Bernoulli():
            return UniformChance(null, direction)
        case Poisson() | Exponential():
            return RateFactor(null, direction)
    raise HyptoolError(
        f"{null.text} has no mixture test that is valid at every look. "
        "Add an h1, or use a normal, bernoulli, poisson or exponential null."
    )
