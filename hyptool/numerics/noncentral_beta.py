"""The log density and log tails of the beta prime law, and of its Poisson mixture, behind F and t.

A beta prime variable is the odds x / (1 - x) of a beta(a, b) variable. In the noncentral law the first shape
is a + J, where J is poisson(mean). SciPy's ncf and nct have no tails below the smallest double.

The sum over J is taken around its largest term, whose place has a formula. If it has many terms they form
a smooth peak, and every h-th term, times h, gives the same sum to rounding (Poisson summation).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails, log_complement, log_sum
from hyptool.numerics.special import log_beta_tails, log_binomial_term, log_poisson_term

EXTREME_ODDS = 1e250  # beyond these odds, or their reciprocal, a tail is a power of them
STRIDE_FROM = 36  # from a peak at this J on, the terms near J = 0 are negligible, so terms can be skipped
REACH = 10  # of the sum on each side of its peak, in standard deviations of J
EXTRA_TERMS = 16  # on the right, where a Poisson law with a small mean reaches further
AT_ONCE = 2048  # values, which limits the size of the arrays of terms


class Odds(NamedTuple):
    """Values of a beta prime variable. Where `value` has overflowed or underflowed, `log` still holds it."""

    value: Array
    log: Array

    def shares(self) -> tuple[Array, Array, Array]:
        """Returns the beta variable x and 1 - x, within EXTREME_ODDS, and the log of the excess odds."""
        odds = np.clip(self.value, 1 / EXTREME_ODDS, EXTREME_ODDS)
        return odds / (1 + odds), 1 / (1 + odds), np.where(odds == self.value, 0, self.log - np.log(odds))


@ignore_float_errors
def log_odds_tails(a: Array, b: Array, odds: Odds) -> Tails:
    """Returns both log tails of the central law, from the incomplete beta function."""
    x, y, excess = odds.shares()
    lower, upper = log_beta_tails(a, b, x, y)
    if excess.any():
        lower, upper = lower + a * np.minimum(excess, 0), upper - b * np.maximum(excess, 0)
        lower = np.where(excess > 0, log_complement(upper), lower)
        upper = np.where(excess < 0, log_complement(lower), upper)
    return lower, upper


@ignore_float_errors
def log_odds_density(a: Array, b: Array, odds: Odds) -> Array:
    """Returns the log of x^a (1 - x)^b / B(a, b), which is the density of the log odds in the central law."""
    x, y, excess = odds.shares()
    return as_floats(
        log_binomial_term(a, b, x, y) + np.log(a / (a + b) * b) + np.where(excess < 0, a, -b) * excess
    )


def _largest_term(a: Array, b: Array, mean: Array, odds: Odds) -> Array:
    """Returns the J that adds most to the density: the root of j (a + j) = mean x (a + b + j)."""
    x, _, _ = odds.shares()
    half = (mean * x - a) / 2
    constant = mean * x * (a + b)
    root = np.sqrt(half * half + constant)
    return as_floats(np.where(half > 0, half + root, constant / (root - half)))


def _terms(peak: Array, mean: Array, first: float) -> tuple[Array, Array]:
    """Returns the values of J to sum over, with a column for each peak, and the logs of their weights."""
    sd = np.sqrt(peak)  # at most; the peak may be narrower by a factor of sqrt(2)
    stride = np.where(peak < STRIDE_FROM, 1, np.floor(sd / 2))
    start = np.floor(np.maximum(peak - REACH * sd, 0))
    count = np.nanmax((peak + REACH * sd + EXTRA_TERMS - start) / stride, initial=1)
    j = first + start + stride * np.arange(count)[:, None]
    return j, log_poisson_term(j, mean) + np.log(stride)


@ignore_float_errors
def in_chunks(function: Callable[..., Array], rows: int, *arguments: Array) -> Array:
    """Returns the `rows` results of a function of 1-d arrays, for arguments of any shapes that broadcast."""
    arguments = np.broadcast_arrays(*arguments)
    flat = [argument.ravel() for argument in arguments]
    results = np.empty((rows, arguments[0].size))
    for start in range(0, arguments[0].size, AT_ONCE):
        some = slice(start, start + AT_ONCE)
        results[:, some] = function(*(argument[some] for argument in flat))
    return results.reshape(rows, *arguments[0].shape)


def log_mixture_tails(a: Array, b: Array, mean: Array, odds: Odds, first: float = 0) -> Tails:
    """Returns the logs of the sums of both tails over J = first, first + 1, ..., with Poisson weights.

    Far from the centre of the law only the smaller tail is summed, and the other's log is given as 0.
    """

    def summed(a: Array, b: Array, mean: Array, *parts: Array) -> Array:
        odds = Odds(*parts)
        peak = _largest_term(a, b, mean, odds)
        j, log_weights = _terms(peak, mean, first)
        lower, upper = (log_sum(log_weights + tail) for tail in log_odds_tails(a + j, b, odds))
        # The terms of the larger tail peak near J = mean, so they are covered only if `peak` is near it.
        near = np.sqrt(mean) + 1
        return as_floats([np.where(peak > mean + near, 0, lower), np.where(peak < mean - near, 0, upper)])

    lower, upper = in_chunks(summed, 2, a, b, mean, *odds)
    return lower, upper


def log_mixture_density(a: Array, b: Array, mean: Array, odds: Odds) -> Array:
    """Returns the log density of the log odds in the noncentral law."""

    def summed(a: Array, b: Array, mean: Array, *parts: Array) -> Array:
        odds = Odds(*parts)
        j, log_weights = _terms(_largest_term(a, b, mean, odds), mean, 0)
        return log_sum(log_weights + log_odds_density(a + j, b, odds))

    return as_floats(in_chunks(summed, 1, a, b, mean, *odds)[0])
