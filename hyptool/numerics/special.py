"""Incomplete gamma and beta functions in logs, right far below the smallest double and at sizes of 1e15.

SciPy gives the body of each law. The far tails are a saddle-point density (Loader, 2000) over a
continued fraction (DiDonato and Morris, 1992), which converges the faster the farther out it is.
"""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors, recomputed_where
from hyptool.numerics.logspace import LOG_SQRT_2PI, Tails, both_tails

NEAR_UNDERFLOW = 1e-200


@ignore_float_errors
def stirling_error(n: Array) -> Array:
    """log n! minus Stirling's approximation to it."""
    r = 1 / (n * n)
    series = (
        1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * 691 / 360360))))
    ) / n
    return recomputed_where(series, n < 11, _small_stirling_error, n)


def _small_stirling_error(n: Array) -> Array:
    from scipy.special import gammaln

    return as_floats(gammaln(n + 1) - (n + 0.5) * np.log(n) + n - LOG_SQRT_2PI)


def deviance(x: Array, mean: Array) -> Array:
    """x log(x / mean) + mean - x, without the cancellation near the mean."""
    v = (x - mean) / (x + mean)
    square, series = v * v, as_floats(0)
    for odd in range(27, 1, -2):
        series = square * (1 / odd + series)
    log_ratio = np.log(x / mean)
    log_ratio = np.where(np.abs(log_ratio) < 700, log_ratio, np.log(x) - np.log(mean))
    far = np.where(mean == np.inf, np.inf, x * log_ratio + mean - x)
    return as_floats(np.where(np.abs(v) < 0.25, (x - mean) * v + 2 * x * v * series, far))


@ignore_float_errors
def log_poisson_term(k: Array, mean: Array) -> Array:
    """log(mean^k e^-mean / k!), for any real k >= 0."""
    k, mean = as_floats(k), as_floats(mean)
    return np.where(k == 0, -mean, -stirling_error(k) - deviance(k, mean) - np.log(k) / 2 - LOG_SQRT_2PI)


@ignore_float_errors
def log_binomial_term(successes: Array, failures: Array, p: Array, q: Array) -> Array:
    """log(C(n, successes) p^successes q^failures): two Poisson counts, given their total n."""
    n = successes + failures
    return as_floats(
        log_poisson_term(successes, n * p) + log_poisson_term(failures, n * q) - log_poisson_term(n, n)
    )


def _log_fraction(first: Array, terms: Callable[[int], tuple[Array, Array]]) -> Array:
    """log(b0 + a1 / (b1 + a2 / (b2 + ...))) by Lentz's method, where terms(m) is (a_m, b_m)."""
    value, c, d = first, first, np.zeros_like(first)
    for m in range(1, 500):
        a, b = terms(m)
        c, d = b + a / c, 1 / (b + a * d)
        change = np.nan_to_num(c * d, nan=1.0, posinf=1.0)
        value = value * change
        if not (np.abs(change - 1) > 2 * EPSILON).any():
            break
    return as_floats(np.log(value))


def _far_gamma_lower(a: Array, z: Array) -> Array:
    def terms(m: int) -> tuple[Array, Array]:
        ratio = z / (a + 2 * m - 1)
        return (a + m - 1) * m * ratio**2, m + m * ratio + (a + m) / (a + 2 * m + 1) * (a - z + 1 + 2 * m)

    return as_floats(log_poisson_term(a, z) + np.log(a) - _log_fraction(a / (a + 1) * (a - z + 1), terms))


def _far_gamma_upper(a: Array, z: Array) -> Array:
    fraction = _log_fraction(z - a + 1, lambda m: (m * (a - m), z - a + 1 + 2 * m))
    return as_floats(log_poisson_term(a, z) + np.log(a) - fraction)


@ignore_float_errors
def log_gamma_tails(a: Array, z: Array) -> Tails:
    """The regularised incomplete gamma functions P(a, z) and Q(a, z)."""
    from scipy import special

    a, z = np.broadcast_arrays(a, z)
    if (a == 0.5).all():  # chi-square with 1 df, where the general functions take 30 times as long
        lower = z < 0.25
        small = recomputed_where(special.erfc(np.sqrt(z)), lower, lambda z: special.erf(np.sqrt(z)), z)
    else:
        lower = z < a - 1 / 3 if (a >= 1).all() else special.gammainc(a, z) < 0.5
        small = recomputed_where(np.zeros(z.shape), lower, special.gammainc, a, z)
        small = recomputed_where(small, ~lower, special.gammaincc, a, z)
    # Past four standard deviations SciPy leaves Temme's expansion for a series that it cuts short.
    far = (small < NEAR_UNDERFLOW) | ((a > 200) & (np.abs(z - a) > 4 * np.sqrt(a)))
    log_small = recomputed_where(np.log(small), far & lower, _far_gamma_lower, a, z)
    return both_tails(recomputed_where(log_small, far & ~lower & (z > 1), _far_gamma_upper, a, z), lower)


@ignore_float_errors
def log_beta_fraction(a: Array, b: Array, x: Array, y: Array) -> Array:
    """The log of x^a y^b / (B(a, b) I_x(a, b)), for x well below the mean, with y = 1 - x."""
    distance = a * y - b * x

    def terms(m: int) -> tuple[Array, Array]:
        ratio = x / (a + 2 * m - 1)
        return (
            (a + m - 1) * ((a + b + m - 1) * ratio) * m * ((b - m) * ratio),
            m + m * (b - m) * ratio + (a + m) / (a + 2 * m + 1) * (distance + 1 + m * (1 + y)),
        )

    return _log_fraction(a / (a + 1) * (distance + 1), terms)


def _far_beta_lower(a: Array, b: Array, x: Array, y: Array) -> Array:
    return as_floats(log_binomial_term(a, b, x, y) + np.log(a / (a + b) * b) - log_beta_fraction(a, b, x, y))


@ignore_float_errors
def log_beta_tails(a: Array, b: Array, x: Array, y: Array) -> Tails:
    """The regularised incomplete beta function I_x(a, b) and its complement, with y = 1 - x."""
    from scipy import special

    a, b, x, y = np.broadcast_arrays(a, b, x, y)
    mirrored = y < x  # the smaller of the two holds more digits
    a, b, x, y = (np.where(mirrored, *pair) for pair in ((b, a), (a, b), (y, x), (x, y)))
    # For a small whole a, SciPy raises a rounded 1 - x to the power b, and loses b roundings.
    a = np.where((a < 50) & (a % 1 == 0) & (b > 500), np.nextafter(a, np.inf), a)
    below = special.betainc(a, b, x)
    lower = below < 0.5
    small = recomputed_where(np.where(lower, below, 1 - below), below > 0.99, special.betaincc, a, b, x)
    far = small < NEAR_UNDERFLOW
    log_small = recomputed_where(np.log(small), far & lower, _far_beta_lower, a, b, x, y)
    return both_tails(
        recomputed_where(log_small, far & ~lower, _far_beta_lower, b, a, y, x), lower != mirrored
    )


@ignore_float_errors
def log_series(ratio: Callable[..., Array], *arguments: Array, most_terms: int = 1 << 23) -> Array:
    """log(1 + r0 + r0 r1 + ...) for flat arrays, where r_j = ratio(j, *arguments). NaN if it will not end."""
    total, term = np.ones((2, len(arguments[0])))
    going: Array = np.arange(len(total))
    done = 0
    while len(going) and done < most_terms:
        block = min(max(done, 32), max(8, (1 << 20) // len(going)))
        steps = np.arange(done, done + block, dtype=float)
        terms: Array = np.cumprod(ratio(steps, *(argument[going, None] for argument in arguments)), axis=1)
        terms = np.nan_to_num(terms) * term[going, None]
        total[going] += terms.sum(axis=1)
        term[going] = terms[:, -1]
        done += block
        going = going[term[going] * done > EPSILON / 4 * total[going]]
    total[going] = np.nan
    return np.log(total)
