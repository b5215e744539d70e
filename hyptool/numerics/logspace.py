"""Arithmetic on probabilities held as natural logs, so that they can be far below the smallest double."""

import math

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

LOG_HALF = -math.log(2)
LOG_SQRT_2PI = math.log(2 * math.pi) / 2
Tails = tuple[Array, Array]  # log P(X <= x) and log P(X > x)
log_gamma = np.vectorize(math.lgamma, [float])  # slow, but parameters are few and it saves importing SciPy


@ignore_float_errors
def log_complement(log_p: Array) -> Array:
    """log(1 - p), by expm1 above p = 1/2 and by log1p below it (Maechler, 2012)."""
    return np.where(log_p > LOG_HALF, np.log(-np.expm1(np.minimum(log_p, 0))), np.log1p(-np.exp(log_p)))


@ignore_float_errors
def log_difference(log_larger: Array, log_smaller: Array) -> Array:
    """log(larger - smaller), or -inf where that difference is not above 0."""
    return np.where(log_smaller < log_larger, log_larger + log_complement(log_smaller - log_larger), -np.inf)


@ignore_float_errors
def log_power(x: Array, exponent: Array) -> Array:
    """log(x^exponent), where 0^0 is 1. This is xlogy, without the time to import SciPy."""
    return np.where(exponent == 0, 0, exponent * np.log(x))


@ignore_float_errors
def log_sum(logs: Array) -> Array:
    """log(sum(exp(logs))) over the first axis. This is logsumexp, without the time to import SciPy."""
    if len(logs) == 1:
        return as_floats(logs[0])
    top = logs.max(axis=0, initial=-np.inf)
    top = np.where(np.isfinite(top), top, 0)
    return as_floats(top + np.log(np.exp(logs - top).sum(axis=0)))


@ignore_float_errors
def both_tails(log_small: Array, is_lower: Array) -> Tails:
    """Both log tails from the smaller one, which is the lower tail where `is_lower`."""
    log_large = np.log1p(-np.exp(log_small))
    return np.where(is_lower, log_small, log_large), np.where(is_lower, log_large, log_small)


def reconciled(lower: Array, upper: Array) -> Tails:
    """Two separately computed log tails, made to sum to 1. The smaller has more digits, so it is kept."""
    return both_tails(np.minimum(lower, upper), lower < upper)


def log_within(at_low: Tails, at_high: Tails) -> tuple[Array, Array]:
    """log P(low < X <= high) from the log tails at both ends, and the log of the tail it was taken from.

    That tail is the smaller of P(X <= high) and P(X > low), for which the subtraction cancels least.
    """
    (up_to_low, above_low), (up_to_high, above_high) = at_low, at_high
    from_left = up_to_high < above_low
    tail = np.where(from_left, up_to_high, above_low)
    return log_difference(tail, np.where(from_left, up_to_low, above_high)), tail


def magnitude(log_p: Array) -> Array:
    """|log p|, to which the rounding error of log p is proportional. An infinite log is exact: 0."""
    return as_floats(np.abs(np.where(np.isfinite(log_p), log_p, 0)))
