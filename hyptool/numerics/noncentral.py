"""The noncentral gamma law, of rate 1 and shape a + J where J is poisson(mean). Its tail is Marcum's Q.

Where few values of J matter, they are summed. Elsewhere the Laplace transform is inverted on a circle
through its saddle point (Helstrom, 1992), by the midpoint rule, which is exact to rounding there.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, recomputed_where
from hyptool.numerics.logspace import LOG_HALF, Tails, both_tails
from hyptool.numerics.special import deviance, log_gamma_tails, log_poisson_term

NARROW_SADDLE = 25  # from this curvature on, the far side of the circle adds less than exp(-50)
AT_ONCE = 4096
_MIDPOINTS = np.arange(0.5, 24)[:, None]


def _curvature(a: Array, mean: Array, z: Array) -> Array:
    return as_floats(np.hypot(a, 2 * np.sqrt(mean) * np.sqrt(z)))


def _summed_density(a: Array, mean: Array, z: Array) -> Array:
    series, product = as_floats(1), mean * z
    for j in range(40, 0, -1):
        series = 1 + series * product / (j * (j - 1 + a))
    return as_floats(log_poisson_term(a, z) - mean + np.log(a * series) - np.log(z))


def _summed_tails(a: Array, mean: Array, z: Array) -> Tails:
    """With the Poisson terms w_j = p(j; mean) and d_j = p(a + j; z), the lower tail is the sum of
    w_i d_j over i <= j. The upper is that over i > j, plus the central law's. Here w_0 d_0 is the unit."""
    diagonal, column, row, below, above = as_floats(1), as_floats(1), as_floats(0), as_floats(1), as_floats(0)
    for j in range(1, 64):
        w_ratio, d_ratio = mean / j, z / (a + j)
        row = (row + diagonal) * w_ratio
        diagonal = diagonal * (w_ratio * d_ratio)
        column = column * d_ratio + diagonal
        below, above = below + column, above + row
    log_unit = log_poisson_term(a, z) - mean
    lower = log_unit + np.log(below)
    upper = np.logaddexp(log_unit + np.log(above), log_gamma_tails(a, z)[1])
    is_lower = (z < a + mean) & (lower < LOG_HALF)
    return both_tails(np.where(is_lower, lower, upper), is_lower)


class _Circle:
    """The integrand w^-a exp(mean / w - mean + z w - z) at w = radius exp(i angle), over its peak."""

    def __init__(self, a: Array, mean: Array, z: Array) -> None:
        curvature = _curvature(a, mean, z)
        j = 2 * mean / (curvature + a) * z  # the likeliest J: j (j + a) = mean z
        excess = (a + mean - z) / (z + j)
        self.log_radius = np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(a + j) - np.log(z))
        self.log_peak = -np.where(j > 0, deviance(j, mean), mean) - deviance(a + j, z)
        self.step = 0.5 / np.sqrt(curvature)
        self.angle = angle = self.step * _MIDPOINTS
        square = angle * angle
        lag = np.where(angle < 0.01, angle * square / 6 * (1 - square / 20), angle - np.sin(angle))
        self.terms = np.exp(-2 * np.sin(angle / 2) ** 2 * curvature - 1j * a * lag) * (self.step / np.pi)


def _inverted_density(a: Array, mean: Array, z: Array) -> Array:
    circle = _Circle(a, mean, z)
    integral = (circle.terms * np.exp(1j * circle.angle)).real.sum(axis=0)
    return as_floats(circle.log_peak + circle.log_radius + np.log(integral))


def _bessel_density(a: Array, mean: Array, z: Array) -> Array:
    """Quicker than the circle, but its terms cancel for a large shape."""
    log_f = np.log(special.ive(a - 1, 2 * np.sqrt(mean * z))) + (a - 1) / 2 * np.log(z / mean)
    log_f -= (np.sqrt(z) - np.sqrt(mean)) ** 2
    return recomputed_where(log_f, (a > 5) | ~np.isfinite(log_f), _inverted_density, a, mean, z)


def _inverted_tails(a: Array, mean: Array, z: Array) -> Tails:
    """The factor w / (1 - w) has a pole at 1. What the rule misses of a near one is known exactly."""
    circle = _Circle(a, mean, z)
    lower, steps_to_pole = circle.log_radius > 0, np.abs(circle.log_radius) / circle.step
    integral = (circle.terms / np.expm1(-circle.log_radius - 1j * circle.angle)).real.sum(axis=0)
    missed = np.exp(-np.logaddexp(0, 2 * np.pi * steps_to_pole) - circle.log_peak)
    share = np.where(lower, -integral, integral) + np.where(steps_to_pole < 10, missed, 0)
    return both_tails(circle.log_peak + np.log(share), lower)


@ignore_float_errors
def _by_regime(
    summed: Callable[..., ArrayLike], inverted: Callable[..., ArrayLike], rows: int, *arguments: Array
) -> Array:
    arguments = np.broadcast_arrays(*arguments)
    a, mean, z = (argument.ravel() for argument in arguments)
    z = np.clip(z, 5e-324, 1e300)
    logs, narrow = np.empty((rows, len(z))), _curvature(a, mean, z) >= NARROW_SADDLE
    for method, places in ((summed, np.flatnonzero(~narrow)), (inverted, np.flatnonzero(narrow))):
        for start in range(0, len(places), AT_ONCE):
            some = places[start : start + AT_ONCE]
            logs[:, some] = method(a[some], mean[some], z[some])
    return logs.reshape(rows, *arguments[0].shape)


def log_noncentral_tails(a: Array, mean: Array, z: Array) -> Tails:
    lower, upper = _by_regime(_summed_tails, _inverted_tails, 2, a, mean, z)
    return lower, upper


def log_noncentral_density(a: Array, mean: Array, z: Array) -> Array:
    (log_f,) = _by_regime(_summed_density, _bessel_density, 1, a, mean, z)
    return as_floats(np.where(z > 0, log_f, special.xlogy(a - 1, z) - mean))
