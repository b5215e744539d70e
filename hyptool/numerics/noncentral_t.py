"""The log density and log tails of the noncentral t law, T = (Z + nc) / S, where df S^2 is chi-square.

1. On the side of 0 where nc lies, a tail is a Poisson mixture of beta tails (Lenth, 1989).
2. On the other side that series alternates and cancels. There the tail, like the density everywhere, is an
   integral over log S. The integrand has one smooth peak, for which the trapezoid rule is exact to rounding.

SciPy's nct has no tails below the smallest double, and loses its digits on the side away from nc.
"""

import numpy as np
from scipy import special

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import LOG_HALF, LOG_SQRT_2PI, Tails, log_sum, reconciled
from hyptool.numerics.noncentral_beta import Odds, in_chunks, log_mixture_tails
from hyptool.numerics.special import log_poisson_term

# The nodes, in widths of the peak. On the left the integrand falls only as S^df, so there they spread out
# exponentially, far enough for df = 1e-6.
STEP = 0.2
_EVEN = np.arange(-22, 11, STEP)[:, None]
_STRETCH = np.exp(-_EVEN - 4)
_NODES = _EVEN - _STRETCH
_LOG_WEIGHTS = np.log(STEP * (1 + _STRETCH))
SERIES_BELOW = 0.01  # below this |v|, six terms give exp(v) - 1 - v to rounding


def _exp_remainder(v: Array) -> Array:
    """Returns exp(v) - 1 - v, without cancellation near 0."""
    series = v * v / 2 * (1 + v / 3 * (1 + v / 4 * (1 + v / 5 * (1 + v / 6 * (1 + v / 7)))))
    return np.where(np.abs(v) < SERIES_BELOW, series, np.expm1(v) - v)


def _quadrature(df: Array, nc: Array, t: Array) -> tuple[Array, Array, Array]:
    """Returns log S and t S - nc at each node, and the log of the node's probability under the law of S."""
    # The density's integrand peaks at S = r / radius, where r^2 - shift r = df + 1.
    radius = np.hypot(np.sqrt(df), t)
    shift = nc * (t / radius)
    root = np.sqrt(shift * shift + 4 * (df + 1))
    r = np.where(shift > 0, (shift + root) / 2, 2 * (df + 1) / (root - shift))
    width = 1 / np.sqrt(r * r + df + 1)
    log_peak = np.where(radius < 1e100, np.log(r / radius), np.log(r) - np.log(radius))
    log_s = log_peak + width * _NODES
    at_peak = t / radius * r
    z = at_peak - nc + at_peak * np.expm1(width * _NODES)
    log_density = np.log(df) + log_poisson_term(df / 2, df / 2) - df / 2 * _exp_remainder(2 * log_s)
    return log_s, z, log_density + np.log(width) + _LOG_WEIGHTS


def _density(df: Array, nc: Array, t: Array) -> Array:
    log_s, z, log_weights = _quadrature(df, nc, t)
    return as_floats(log_sum(log_weights + log_s - z * z / 2) - LOG_SQRT_2PI)


def _tails(df: Array, nc: Array, t: Array) -> Array:
    """Returns both log tails for nc >= 0. One that is not the smaller may be given as 0."""
    lower, upper = np.zeros((2, len(t)))
    left, right = t < 0, t >= 0
    if left.any():
        _, z, log_weights = _quadrature(df[left], nc[left], t[left])
        lower[left] = log_sum(log_weights + special.log_ndtr(z))
    if right.any():
        df, nc, t = df[right], nc[right], t[right]
        odds = Odds(t * t / df, 2 * np.log(t) - np.log(df))
        even, odd = (log_mixture_tails(as_floats(0.5), df / 2, nc * nc / 2, odds, j) for j in (0, 0.5))
        from_zero, upper[right] = np.logaddexp(even, odd) + LOG_HALF
        lower[right] = np.logaddexp(special.log_ndtr(-nc), from_zero)
    return as_floats(reconciled(lower, upper))


def log_noncentral_t_density(df: Array, nc: Array, t: Array) -> Array:
    """Returns the log density. The arguments broadcast against each other."""
    return np.where(np.isinf(t), -np.inf, in_chunks(_density, 1, df, nc, t)[0])


def log_noncentral_t_tails(df: Array, nc: Array, t: Array) -> Tails:
    """Returns log P(T <= t) and log P(T > t). The arguments broadcast against each other."""
    mirrored = nc < 0
    lower, upper = in_chunks(_tails, 2, df, np.abs(nc), np.where(mirrored, -t, t))
    lower, upper = np.where(mirrored, upper, lower), np.where(mirrored, lower, upper)
    return np.where(t == -np.inf, -np.inf, lower), np.where(t == np.inf, -np.inf, upper)
