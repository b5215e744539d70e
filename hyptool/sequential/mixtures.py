"""Tests without an H1: the likelihood ratio averaged over a prior on the alternatives.

Cutting the prior to one side multiplies the average by that side's posterior probability over its prior one.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import LOG_SQRT_2PI, Tails
from hyptool.numerics.numbers import exact_log, format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.normal import Normal, log_normal_tails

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

    @cached_property
    def _log_prior_side(self) -> Array:
        return self._log_sides(np.zeros(1), np.zeros(1))[self.direction > 0]

    @ignore_float_errors
    def __call__(self, n: Array, total: Array) -> Array:
        llr = self._log_average(n, total)
        if not self.direction:
            return llr
        llr = as_floats(llr + self._log_sides(n, total)[self.direction > 0] - self._log_prior_side)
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

    @ignore_float_errors
    def statistic(self, x: Array) -> Array:
        return self.null.standardised(x)

    def _log_shrinkage(self, n: Array) -> Array:
        return as_floats(-np.logaddexp(0, np.log(n) - self.log_precision) / 2)

    def _z(self, n: Array, total: Array) -> Array:
        return as_floats(np.where(total == 0, 0, total / np.sqrt(n + np.exp(self.log_precision))))

    def _log_average(self, n: Array, total: Array) -> Array:
        return as_floats(self._log_shrinkage(n) + self._z(n, total) ** 2 / 2)

    def _log_sides(self, n: Array, total: Array) -> Tails:
        return log_normal_tails(-self._z(n, total))

    @ignore_float_errors
    def __call__(self, n: Array, total: Array) -> Array:
        against = -self.direction * self._z(n, total)
        # Far on the other side, z^2 / 2 cancels against the tail's: 2 exp(z^2 / 2) Phi(-z) by Mills' ratio.
        far = self._log_shrinkage(n) + np.log(2 / against) - LOG_SQRT_2PI - against**-2
        return np.where(against > 1000, far, super().__call__(n, total))
