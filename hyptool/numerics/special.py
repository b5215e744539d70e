"""The incomplete gamma and beta functions in logs, for parameters up to 1e15.

SciPy gives the body of each law, but has no values below the smallest double. So a far tail is a
saddle-point form of the density (Loader, 2000) divided by a continued fraction (DiDonato and Morris,
1992), which converges faster the farther out it is.
"""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors, recomputed_where
from hyptool.numerics.logspace import LOG_SQRT_2PI, Tails, both_tails

NEAR_UNDERFLOW = 1e-200  # a smaller tail comes from the continued fraction
STIRLING_SERIES_FROM = 11  # from this n on, six terms of the asymptotic series are enough
DEVIANCE_SERIES_BELOW = 0.25  # below this |v|, the series up to v^27 is accurate to rounding
MOST_FRACTION_TERMS = 500
TERMS_AT_ONCE = 1 << 20  # over all the series that `log_series` is summing, which limits its memory


@ignore_float_errors
def stirling_error(n: Array) -> Array:
    """log n! minus Stirling's approximation to it."""
    return recomputed_where(_stirling_series(n), n < STIRLING_SERIES_FROM, _small_stirling_error, n)


def _stirling_series(n: Array) -> Array:
    r = 1 / (n * n)
    return as_floats(
        (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * 691 / 360360))))) / n
    )


def _small_stirling_error(n: Array) -> Array:
    """From the series at a larger m, since m! = n! (n + 1) ... m. SciPy's gammaln is slow to load."""
    m = n + STIRLING_SERIES_FROM
    product = (np.add.outer(np.arange(1.0, STIRLING_SERIES_FROM), n) / m).prod(axis=0)
    log_ratio = np.where(n < 1, np.log(m) - np.log(n), np.log(m / n))  # m / n may overflow
    return as_floats(_stirling_series(m) + ((n + 0.5) * log_ratio - np.log(product) - STIRLING_SERIES_FROM))


def deviance(x: Array, mean: Array) -> Array:
    """x log(x / mean) + mean - x. Near the mean, where those terms cancel, it is a series in v."""
    v = (x - mean) / (x + mean)
    square = v * v
    series = as_floats(0)  # v^2 / 3 + v^4 / 5 + ..., by Horner's rule
    for odd in range(27, 1, -2):
        series = square * (1 / odd + series)
    near = (x - mean) * v + 2 * x * v * series
    log_ratio = np.log(x / mean)
    in_range = np.abs(log_ratio) < 700  # otherwise x / mean may have overflowed or underflowed
    log_ratio = np.where(in_range, log_ratio, np.log(x) - np.log(mean))
    far = np.where(mean == np.inf, np.inf, x * log_ratio + mean - x)
    return as_floats(np.where(np.abs(v) < DEVIANCE_SERIES_BELOW, near, far))


@ignore_float_errors
def log_poisson_term(k: Array, mean: Array) -> Array:
    """log(mean^k e^-mean / k!), for any real k >= 0."""
    k, mean = as_floats(k), as_floats(mean)
    return np.where(k == 0, -mean, -stirling_error(k) - deviance(k, mean) - np.log(k) / 2 - LOG_SQRT_2PI)


@ignore_float_errors
def log_binomial_term(successes: Array, failures: Array, p: Array, q: Array) -> Array:
    """log(C(n, successes) p^successes q^failures), as the law of two Poisson counts given their total n."""
    n = successes + failures
    return as_floats(
        log_poisson_term(successes, n * p) + log_poisson_term(failures, n * q) - log_poisson_term(n, n)
    )


def _log_fraction(first: Array, terms: Callable[[int], tuple[Array, Array]]) -> Array:
    """log(b0 + a1 / (b1 + a2 / (b2 + ...))) by Lentz's method, where terms(m) is (a_m, b_m)."""
    value = first
    c, d = first, np.zeros_like(first)
    for m in range(1, MOST_FRACTION_TERMS):
        a, b = terms(m)
        c, d = b + a / c, 1 / (b + a * d)
        change = np.nan_to_num(c * d, nan=1.0, posinf=1.0)
        value = value * change
        if not (np.abs(change - 1) > 2 * EPSILON).any():
            break
    return as_floats(np.log(value))


def _far_gamma_lower(a: Array, z: Array) -> Array:
    """log P(a, z), for z well below a."""

    def terms(m: int) -> tuple[Array, Array]:
        ratio = z / (a + 2 * m - 1)
        return (a + m - 1) * m * ratio**2, m + m * ratio + (a + m) / (a + 2 * m + 1) * (a - z + 1 + 2 * m)

    return as_floats(log_poisson_term(a, z) + np.log(a) - _log_fraction(a / (a + 1) * (a - z + 1), terms))


def _far_gamma_upper(a: Array, z: Array) -> Array:
    """log Q(a, z), for z well above a."""
    fraction = _log_fraction(z - a + 1, lambda m: (m * (a - m), z - a + 1 + 2 * m))
    return as_floats(log_poisson_term(a, z) + np.log(a) - fraction)


@ignore_float_errors
def log_gamma_tails(a: Array, z: Array) -> Tails:
    """The logs of the regularised incomplete gamma functions P(a, z) and Q(a, z) = 1 - P(a, z)."""
    from scipy import special

    # Only the smaller tail is computed. It is the lower one where z is below the median.
    a, z = np.broadcast_arrays(a, z)
    if (a == 0.5).all():  # chi-square with 1 df, where the general functions take 30 times as long
        is_lower = z < 0.25
        small = recomputed_where(special.erfc(np.sqrt(z)), is_lower, lambda z: special.erf(np.sqrt(z)), z)
    else:
        is_lower = z < a - 1 / 3 if (a >= 1).all() else special.gammainc(a, z) < 0.5
        small = recomputed_where(np.zeros(z.shape), is_lower, special.gammainc, a, z)
        small = recomputed_where(small, ~is_lower, special.gammaincc, a, z)
    # For a large shape, SciPy loses digits past four standard deviations.
    far = (small < NEAR_UNDERFLOW) | ((a > 200) & (np.abs(z - a) > 4 * np.sqrt(a)))
    log_small = recomputed_where(np.log(small), far & is_lower, _far_gamma_lower, a, z)
    log_small = recomputed_where(log_small, far & ~is_lower & (z > 1), _far_gamma_upper, a, z)
    return both_tails(log_small, is_lower)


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
    """log I_x(a, b), for x well below the mean, with y = 1 - x."""
    return as_floats(log_binomial_term(a, b, x, y) + np.log(a / (a + b) * b) - log_beta_fraction(a, b, x, y))


@ignore_float_errors
def log_beta_tails(a: Array, b: Array, x: Array, y: Array) -> Tails:
    """The logs of the regularised incomplete beta function I_x(a, b) and of its complement.

    The caller gives y = 1 - x as well, since it may know more of its digits than a subtraction would.
    """
    from scipy import special

    # Work from the smaller of x and y, which holds more digits: I_x(a, b) = 1 - I_y(b, a).
    a, b, x, y = np.broadcast_arrays(a, b, x, y)
    swapped = y < x
    a, b = np.where(swapped, b, a), np.where(swapped, a, b)
    x, y = np.where(swapped, y, x), np.where(swapped, x, y)
    # For a small whole a, SciPy raises a rounded 1 - x to the power b, and loses b roundings.
    # The next double after a gives the same tail, to within rounding, without that loss.
    a = np.where((a < 50) & (a % 1 == 0) & (b > 500), np.nextafter(a, np.inf), a)
    below = special.betainc(a, b, x)
    is_lower = below < 0.5
    small = np.where(is_lower, below, 1 - below)
    small = recomputed_where(small, below > 0.99, special.betaincc, a, b, x)  # where 1 - below cancels
    far = small < NEAR_UNDERFLOW
    log_small = recomputed_where(np.log(small), far & is_lower, _far_beta_lower, a, b, x, y)
    log_small = recomputed_where(log_small, far & ~is_lower, _far_beta_lower, b, a, y, x)
    return both_tails(log_small, is_lower != swapped)


@ignore_float_errors
def log_series(ratio: Callable[..., Array], *arguments: Array, most_terms: int = 1 << 23) -> Array:
    """log(1 + r0 + r0 r1 + ...), where r_j = ratio(j, *arguments), summed in growing blocks of terms.

    The arguments are 1-d arrays with an element for each series. A series that has not converged after
    `most_terms` gives NaN.
    """
    total, last_term = np.ones((2, len(arguments[0])))
    unfinished: Array = np.arange(len(total))
    summed = 0
    while len(unfinished) and summed < most_terms:
        doubling = max(summed, 32)
        block = min(doubling, max(8, TERMS_AT_ONCE // len(unfinished)))
        j = np.arange(summed, summed + block, dtype=float)
        ratios = ratio(j, *(argument[unfinished, None] for argument in arguments))
        terms = np.nan_to_num(np.cumprod(ratios, axis=1)) * last_term[unfinished, None]
        total[unfinished] += terms.sum(axis=1)
        last_term[unfinished] = terms[:, -1]
        summed += block
        # Stop once as many terms again, all as large as the last, would not change the total.
        unfinished = unfinished[last_term[unfinished] * summed > EPSILON / 4 * total[unfinished]]
    total[unfinished] = np.nan
    return np.log(total)
