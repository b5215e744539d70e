"""The mean and the sum of squares of random arms of any size, at a cost that does not grow with the size.

An arm's few smallest and largest values are drawn exactly, as order statistics. Given those, the others are
independent draws from the law between them. That has no tails, so their sums are close to normal. The seed is
fixed, and so the arms change smoothly with the size and with the law, as a search needs.
"""

import math
from functools import lru_cache

import numpy as np

from hyptool.numerics.exact import Array, Random, as_floats, ignore_float_errors
from hyptool.probability.quantile_table import QuantileTable

SEED = 0
TRIALS = 1 << 17
AT_ONCE = 1 << 12  # trials, which then stay in the processor's cache
EXTREMES = 12  # values at each end
WHOLE_UP_TO = 3 * EXTREMES  # in a smaller arm, too few values would be left for their sums to be normal
ROUNDING = 1e-10  # a smaller share of the sum of the squared values is no spread


@lru_cache(maxsize=3)
def random_arms(table: QuantileTable, size: int, arm: int) -> tuple[Array, Array]:
    """Returns each trial's mean and its sum of squares about that. Each `arm` has its own random numbers."""
    random = np.random.default_rng([SEED, arm])
    draw = _whole_arms if size <= WHOLE_UP_TO else _large_arms
    total, of_squares = np.hstack([draw(table, size, random) for _ in range(TRIALS // AT_ONCE)])
    squares = of_squares - total**2 / size
    return total / size, np.where(squares > ROUNDING * of_squares, squares, 0.0)


def _sums(values: Array) -> Array:
    return as_floats([values.sum(axis=0), np.einsum("ij,ij->j", values, values)])


def _whole_arms(table: QuantileTable, size: int, random: Random) -> Array:
    """Returns two rows: the sums of the values, and of their squares."""
    (own,) = random.spawn(1)  # so that a larger arm starts with the same values
    return _sums(table.at(own.logistic(size=(size, AT_ONCE))))


def _large_arms(table: QuantileTable, size: int, random: Random) -> Array:
    """Returns those two rows, from the extreme values and the moments of the law between them.

    The gaps between sorted uniform values are exponential ones, over their total.
    """
    from_ends = random.standard_exponential((EXTREMES, 2, AT_ONCE)).cumsum(axis=0)
    normals = random.standard_normal((3, AT_ONCE))
    inner = size - 2 * EXTREMES
    inner_gaps = inner + 1 + math.sqrt(inner + 1) * _skewed(normals[0], 2 / math.sqrt(inner + 1))
    total = from_ends[-1].sum(axis=0) + inner_gaps
    log_odds = np.log(from_ends / (total - from_ends))
    log_odds[:, 1] *= -1
    between = _inner_sums(table.moments_between(*log_odds[-1]), inner, normals[1:])
    return as_floats(_sums(table.at(log_odds.reshape(-1, AT_ONCE))) + between)


@ignore_float_errors
def _inner_sums(moments: Array, count: int, normals: Array) -> Array:
    """Returns sums of `count` values and of their squares, with the right covariance and the first's skew."""
    mean, second, third, fourth = moments
    square = mean * mean
    variance = np.where(second - square > ROUNDING * second, second - square, 0)
    cubes = third - mean * (3 * second - 2 * square)
    fourths = fourth - 4 * mean * third + square * (6 * second - 3 * square)
    slope = np.where(variance > 0, cubes / variance, 0)  # of a squared deviation on the deviation
    residual = np.where(variance > 0, np.maximum(fourths - variance**2 - slope * cubes, 0), 0)
    sd = np.sqrt(count * variance)
    deviations = sd * _skewed(normals[0], np.where(variance > 0, slope / sd, 0))
    squares = count * variance + slope * deviations + np.sqrt(count * residual) * normals[1]
    return as_floats([count * mean + deviations, count * square + 2 * mean * deviations + squares])


def _skewed(normal: Array, skewness: Array | float) -> Array:
    """Returns values of mean 0 and variance 1, with about this skewness (Cornish and Fisher)."""
    return as_floats((normal + skewness / 6 * (normal**2 - 1)) / np.sqrt(1 + skewness**2 / 18))
