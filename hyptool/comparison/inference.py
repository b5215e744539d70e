"""The level that every test takes, and the p-value and intervals that it returns."""

import math
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import LOG_HALF

TAILS = ("two", "left", "right")
LOG_P_ROUNDING = 1e-12  # so that an exact p of 1/20 is significant at 0.05


@dataclass(frozen=True)
class Level:
    """The level of a test and of its interval. The `right` tail asks whether the treatment is larger."""

    alpha: float = 0.05
    tail: str = "two"

    @property
    def alpha_per_side(self) -> float:
        return self.alpha / 2 if self.tail == "two" else self.alpha

    def log_pvalue(self, log_left: Array, log_right: Array) -> Array:
        """Returns log p from the logs of both one-sided p-values. Two tails double the smaller."""
        if self.tail == "two":
            return as_floats(np.minimum(np.minimum(log_left, log_right) - LOG_HALF, 0))
        return log_left if self.tail == "left" else log_right

    def interval(
        self, low: Array, high: Array, least: float = -math.inf, most: float = math.inf
    ) -> tuple[Array, Array]:
        """Returns the interval, which for one tail is open towards the `least` or `most` possible value."""
        if self.tail == "left":
            return np.where(np.isnan(high), np.nan, least), high
        if self.tail == "right":
            return low, np.where(np.isnan(low), np.nan, most)
        return low, high

    def rejects(self, log_pvalue: Array) -> Array:
        return log_pvalue <= math.log(self.alpha) + LOG_P_ROUNDING


@dataclass(frozen=True)
class Inference:
    """A test's answer for each comparison. NaN stands where it has none."""

    test: Array  # its name
    statistic: Array
    df: Array
    log_pvalue: Array
    low: Array  # the interval of the difference, treatment minus control
    high: Array
    lift_low: Array  # the interval of the ratio of the means, minus 1
    lift_high: Array

    @classmethod
    def of(cls, test: str, testable: Array, **results: Array) -> Self:
        """Returns these results where a comparison is `testable`, and NaN for all else."""
        numbers = [np.where(testable, results.get(each.name, np.nan), np.nan) for each in fields(cls)[1:]]
        return cls(np.full(testable.shape, test, object), *numbers)

    def renamed(self, where: Array, test: str) -> Self:
        """Returns a copy in which the test has another name, at each true entry of `where`."""
        return replace(self, test=np.where(where, test, self.test))

    def replaced(self, where: Array, other: Self) -> Self:
        """Returns a copy with the answers of `other`, which has one for each true entry of `where`."""
        copies = {each.name: getattr(self, each.name).copy() for each in fields(self)}
        for name, copy in copies.items():
            copy[where] = getattr(other, name)
        return type(self)(**copies)
