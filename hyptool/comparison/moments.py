"""The count, mean and central moments of an arm, which is all that most tests need of it.

Each batch of rows is summarised in two passes, and summaries are pooled by the formulas of Chan, Golub and
LeVeque (1983) and Pebay (2008). Values are measured from the arm's smallest, so an offset such as 1e9 costs
no digits, and equal values have a variance of exactly 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from hyptool.comparison.commonest import count_uncommon, extremes_of_groups, extremes_of_rows
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

LARGEST_VALUE = 1e90  # so that a sum of cubes stays within the doubles
FEW_ARMS = 4  # up to so many, picking out each arm measured quicker than sums by group


@dataclass(frozen=True)
class Moments:
    """Summaries of several arms, with an entry of each array for each arm. An empty arm is all zeros."""

    count: Array
    origin: Array  # the smallest value
    excess: Array  # the sum of (value - origin)
    squares: Array  # the sum of (value - mean)^2
    cubes: Array  # the sum of (value - mean)^3
    non_binary: Array  # how many values are neither 0 nor 1
    extremes: Array  # a row of the smallest and the largest values, which is empty unless they were asked for

    @classmethod
    def of_groups(cls, values: Array, groups: Array, size: int, extremes: bool = False) -> Self:
        """Returns the moments of `size` arms, where values[i] is in arm groups[i]. NaN is left out."""
        if 0 < size <= FEW_ARMS:
            arms = (values.take(np.flatnonzero(groups == arm)) for arm in range(size))
            return cls.concatenated([cls.of_rows(arm[None, :], extremes) for arm in arms])
        if (missing := np.isnan(values)).any():
            values, groups = values[~missing], groups[~missing]
        count = as_floats(np.bincount(groups, minlength=size))
        origin = _smallest(values, groups, size)
        deviations = values - origin.take(groups)
        excess = _sums(deviations, groups, size)
        deviations -= (excess / np.maximum(count, 1)).take(groups)
        squares = deviations * deviations
        return cls(
            count,
            origin,
            excess,
            _sums(squares, groups, size),
            _sums(squares * deviations, groups, size),
            as_floats(np.bincount(groups[(values != 0) & (values != 1)], minlength=size)),
            extremes_of_groups(values, groups, size) if extremes else np.empty((size, 0)),
        )

    @classmethod
    def of_rows(cls, matrix: Array, extremes: bool = False) -> Self:
        """Returns the moments of each row of a matrix. NaN is left out."""
        missing = np.isnan(matrix)
        count = matrix.shape[1] - _counts(missing)
        origin = np.where(count > 0, np.fmin.reduce(matrix, axis=1, initial=np.inf), 0.0)
        deviations = matrix - origin[:, None]
        deviations[missing] = 0
        excess = deviations.sum(axis=1)
        deviations -= (excess / np.maximum(count, 1))[:, None]
        deviations[missing] = 0
        squares = deviations * deviations
        return cls(
            count,
            origin,
            excess,
            squares.sum(axis=1),
            np.einsum("ij,ij->i", squares, deviations),
            count - _counts((matrix == 0) | (matrix == 1)),
            extremes_of_rows(matrix) if extremes else np.empty((len(matrix), 0)),
        )

    @classmethod
    def of_counts(cls, successes: Array, trials: Array) -> Self:
        """Returns the moments of arms with so many ones among so many values, the others being 0."""
        successes, trials = as_floats(successes), as_floats(trials)
        failures = trials - successes
        squares = successes * failures / np.maximum(trials, 1)
        cubes = squares * (failures - successes) / np.maximum(trials, 1)
        zeros = np.zeros_like(trials)
        return cls(trials, zeros, successes, squares, cubes, zeros, np.empty((*trials.shape, 0)))

    @classmethod
    def of_normal(cls, count: int | Array, mean: Array, squares: Array) -> Self:
        """Returns stand-ins for normal arms, with only what the plain t tests need."""
        zeros = np.zeros_like(squares)
        return cls(zeros + count, mean, zeros, squares, zeros, zeros + count, np.empty((*squares.shape, 0)))

    @classmethod
    def concatenated(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __getitem__(self, arms: Any) -> Self:
        return type(self)(*(getattr(self, each.name)[arms] for each in fields(self)))

    def pooled(self, groups: Array, size: int) -> Self:
        """Returns the moments of `size` arms, where entry i is a part of arm groups[i]."""
        parts, groups = self[self.count > 0], groups[self.count > 0]
        count = _sums(parts.count, groups, size)
        origin = _smallest(parts.origin, groups, size)
        own_excess = parts.excess + parts.count * (parts.origin - origin[groups])
        excess = _sums(own_excess, groups, size)
        shift = own_excess / parts.count - excess[groups] / count[groups]  # of a part's mean from its arm's
        extremes = np.empty((size, 0))
        if width := parts.extremes.shape[1]:
            extremes = extremes_of_groups(parts.extremes.ravel(), groups.repeat(width), size)
        return type(self)(
            count,
            origin,
            excess,
            _sums(parts.squares + parts.count * shift**2, groups, size),
            _sums(parts.cubes + 3 * shift * parts.squares + parts.count * shift**3, groups, size),
            _sums(parts.non_binary, groups, size),
            extremes,
        )

    @property
    def total(self) -> Array:
        """The sum of the values, which is exact for whole numbers."""
        return as_floats(self.count * self.origin + self.excess)

    @property
    @ignore_float_errors
    def mean(self) -> Array:
        return as_floats(self.total / self.count)

    @property
    @ignore_float_errors
    def variance(self) -> Array:
        """The unbiased sample variance, or NaN with fewer than two values."""
        return np.where(self.count > 1, self.squares / (self.count - 1), np.nan)

    @property
    @ignore_float_errors
    def variance_of_mean(self) -> Array:
        """The square of the mean's standard error."""
        return as_floats(self.variance / self.count)

    @property
    def uncommon(self) -> Array:
        """How many values differ from the commonest, if they are few. Unless 0 or 1, it needs `extremes`."""
        rarer_outcome = np.minimum(self.total, self.count - self.total)
        return np.where(self.non_binary == 0, rarer_outcome, count_uncommon(self.extremes))

    @ignore_float_errors
    def mean_minus(self, other: Self) -> Array:
        """Returns the difference of the means, without rounding either mean first."""
        return as_floats(
            (self.origin - other.origin) + (self.excess / self.count - other.excess / other.count)
        )


def _counts(flags: Array) -> Array:
    """Returns how many flags of each row are true. NumPy counts far quicker without an axis."""
    return as_floats([np.count_nonzero(flags)] if len(flags) == 1 else np.count_nonzero(flags, axis=1))


def _sums(values: Array, groups: Array, size: int) -> Array:
    return as_floats(np.bincount(groups, values, size))


def _smallest(values: Array, groups: Array, size: int) -> Array:
    """Returns the smallest value of each group, or 0 for an empty one."""
    smallest = np.full(size, np.inf)
    np.minimum.at(smallest, groups, values)
    return np.where(smallest < np.inf, smallest, 0.0)
