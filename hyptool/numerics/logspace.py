"""Arithmetic on probabilities that are held as natural logs."""

import math

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

LOG_HALF = -math.log(2)
LOG_SQRT_2PI = math.log(2 * math.pi) / 2
Tails = tuple[Array, Array]  # log P(X <= x) and log P(X > x)
log_gamma = np.vectorize(math.lgamma, [float])  # for parameters, which are few


@ignore_float_errors
def log_complement(log_p: Array) -> Array:
    """log(1 - p), by Maechler's two branches."""
    return np.where(log_p > LOG_HALF, np.log(-np.expm1(np.minimum(log_p, 0))), np.log1p(-np.exp(log_p)))


@ignore_float_errors
def log_difference(log_larger: Array, log_smaller: Array) -> Array:
    return np.where(log_smaller < log_larger, log_larger + log_complement(log_smaller - log_larger), -np.inf)


@ignore_float_errors
def log_power(x: Array, exponent: Array) -> Array:
    """log(x^exponent), where 0^0 is 1. SciPy's xlogy would cost its import."""
    return np.where(exponent == 0, 0, exponent * np.log(x))


@ignore_float_errors
def log_sum(logs: Array) -> Array:
    """The log of the sum over the first axis."""
    if len(logs) == 1:
        return as_floats(logs[0])
    top = logs.max(axis=0, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)
    return as_floats(top + np.log(np.exp(logs - top).sum(axis=0)))


@ignore_float_errors
def both_tails(log_small: Array, is_lower: Array) -> Tails:
    """Both tails from the one that is not close to 1."""
    log_large = np.log1p(-np.exp(log_small))
    return np.where(is_lower, log_small, log_large), np.where(is_lower, log_large, log_small)


def reconciled(lower: Array, upper: Array) -> Tails:
    """Two tails that were found apart. The smaller holds more digits, so it fixes the other."""
    return both_tails(np.minimum(lower, upper), lower < upper)


def log_within(at_low: Tails, at_high: Tails) -> tuple[Array, Array]:
    """log P(low < X <= high) from the tails at both ends, and the smaller tail, of which it is a part."""
    (up_to_low, above_low), (up_to_high, above_high) = at_low, at_high
    from_left = up_to_high < above_low
    tail = np.where(from_left, up_to_high, above_low)
    return log_difference(tail, np.where(from_left, up_to_low, above_high)), tail


def magnitude(log_p: Array) -> Array:
    """|log p|, to which its rounding error is proportional. An infinite log is exact."""
    return as_floats(np.abs(np.where(np.isfinite(log_p), log_p, 0)))
