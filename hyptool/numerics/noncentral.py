"""The log density and log tails at z of the noncentral gamma law. Its upper tail is Marcum's Q.

The law is gamma with rate 1 and shape a + J, where J is poisson(mean). Twice it is a noncentral
chi-square. SciPy's ncx2 has no tails below the smallest double. There are two methods:

1. Where few values of J matter, the sum over J is taken directly.
2. Elsewhere the Laplace transform is inverted on a circle through its saddle point (Helstrom, 1992).
   The integrand has one narrow peak there, for which the midpoint rule is exact to rounding.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, recomputed_where
from hyptool.numerics.logspace import LOG_HALF, Tails, both_tails
from hyptool.numerics.special import deviance, log_gamma_tails, log_poisson_term

NARROW_SADDLE = 25  # from this curvature on, the far side of the circle adds less than exp(-50)
DENSITY_TERMS = 40  # of the sum over J, where the curvature is less than that
TAIL_TERMS = 63
LARGEST_BESSEL_SHAPE = 5  # beyond this, the terms of the Bessel formula cancel
NEAR_POLE = 10  # in steps of the midpoint rule; a pole farther off changes it by less than exp(-60)
AT_ONCE = 4096  # values, which limits the size of the arrays of nodes
_MIDPOINTS = np.arange(0.5, 24)[:, None]  # in steps of half the peak's sd, so out to 12 sds


def _curvature(a: Array, mean: Array, z: Array) -> Array:
    """Minus the second derivative in the angle of the integrand's log, at the saddle point."""
    return as_floats(np.hypot(a, 2 * np.sqrt(mean) * np.sqrt(z)))


def _summed_density(a: Array, mean: Array, z: Array) -> Array:
    """The log density as a sum over J, by Horner's rule."""
    product = mean * z
    series = as_floats(1)
    for j in range(DENSITY_TERMS, 0, -1):
        series = 1 + series * product / (j * (j - 1 + a))
    return as_floats(log_poisson_term(a, z) - mean + np.log(a * series) - np.log(z))


def _summed_tails(a: Array, mean: Array, z: Array) -> Tails:
    """The log tails as double sums of Poisson terms.

    Let w_i = p(i; mean) and d_j = p(a + j; z). The lower tail is the sum of w_i d_j over i <= j.
    The upper tail is the sum over i > j, plus the upper tail of the central law.
    """
    # All in units of w_0 d_0.
    diagonal = as_floats(1)  # w_j d_j
    column = as_floats(1)  # the sum of w_i d_j over i <= j
    row = as_floats(0)  # the sum of w_j d_i over i < j
    lower_sum, upper_sum = column, row
    for j in range(1, TAIL_TERMS + 1):
        w_ratio, d_ratio = mean / j, z / (a + j)
        row = (row + diagonal) * w_ratio
        diagonal = diagonal * (w_ratio * d_ratio)
        column = column * d_ratio + diagonal
        lower_sum = lower_sum + column
        upper_sum = upper_sum + row
    log_unit = log_poisson_term(a, z) - mean
    _, central_upper = log_gamma_tails(a, z)
    lower = log_unit + np.log(lower_sum)
    upper = np.logaddexp(log_unit + np.log(upper_sum), central_upper)
    is_lower = (z < a + mean) & (lower < LOG_HALF)
    return both_tails(np.where(is_lower, lower, upper), is_lower)


class _Circle:
    """The midpoint rule for w^-a exp(mean / w - mean + z w - z) on the circle w = radius exp(i angle).

    `terms` has a row for each angle: the integrand divided by its peak value, times the rule's weight.
    The negative angles give the complex conjugates, so they are covered by taking real parts.
    """

    def __init__(self, a: Array, mean: Array, z: Array) -> None:
        curvature = _curvature(a, mean, z)
        j = 2 * mean / (curvature + a) * z  # the likeliest J: j (j + a) = mean z
        excess = (a + mean - z) / (z + j)  # radius - 1, where the radius is (a + j) / z
        self.log_radius = np.where(np.abs(excess) < 0.5, np.log1p(excess), np.log(a + j) - np.log(z))
        self.log_peak = -np.where(j > 0, deviance(j, mean), mean) - deviance(a + j, z)
        self.step = 0.5 / np.sqrt(curvature)
        self.angle = angle = self.step * _MIDPOINTS
        square = angle * angle
        taylor = angle * square / 6 * (1 - square / 20)
        angle_minus_sine = np.where(angle < 0.01, taylor, angle - np.sin(angle))
        exponent = -2 * np.sin(angle / 2) ** 2 * curvature - 1j * a * angle_minus_sine
        self.terms = np.exp(exponent) * (self.step / np.pi)


def _inverted_density(a: Array, mean: Array, z: Array) -> Array:
    """The log density by integration on the circle."""
    circle = _Circle(a, mean, z)
    integral = (circle.terms * np.exp(1j * circle.angle)).real.sum(axis=0)
    return as_floats(circle.log_peak + circle.log_radius + np.log(integral))


def _bessel_density(a: Array, mean: Array, z: Array) -> Array:
    """The log density by its Bessel formula, which is quicker. Where that fails, by the circle."""
    log_f = np.log(special.ive(a - 1, 2 * np.sqrt(mean * z))) + (a - 1) / 2 * np.log(z / mean)
    log_f -= (np.sqrt(z) - np.sqrt(mean)) ** 2
    fails = (a > LARGEST_BESSEL_SHAPE) | ~np.isfinite(log_f)
    return recomputed_where(log_f, fails, _inverted_density, a, mean, z)


def _inverted_tails(a: Array, mean: Array, z: Array) -> Tails:
    """The log tails by integration on the circle, with the further factor w / (1 - w).

    That has a pole at w = 1. A circle that encloses the pole gives the lower tail, and any other the
    upper. The midpoint rule's error from a nearby pole has a formula, and is added back.
    """
    circle = _Circle(a, mean, z)
    is_lower = circle.log_radius > 0
    integral = (circle.terms / np.expm1(-circle.log_radius - 1j * circle.angle)).real.sum(axis=0)
    steps_to_pole = np.abs(circle.log_radius) / circle.step
    pole_error = np.exp(-np.logaddexp(0, 2 * np.pi * steps_to_pole) - circle.log_peak)
    over_peak = np.where(is_lower, -integral, integral) + np.where(steps_to_pole < NEAR_POLE, pole_error, 0)
    return both_tails(circle.log_peak + np.log(over_peak), is_lower)


@ignore_float_errors
def _by_regime(
    summed: Callable[..., ArrayLike], inverted: Callable[..., ArrayLike], rows: int, *arguments: Array
) -> Array:
    """The `rows` results for each (a, mean, z): by `inverted` at a narrow saddle, and else by `summed`."""
    arguments = np.broadcast_arrays(*arguments)
    a, mean, z = (argument.ravel() for argument in arguments)
    z = np.clip(z, 5e-324, 1e300)  # both methods need a finite z above 0
    narrow = _curvature(a, mean, z) >= NARROW_SADDLE
    logs = np.empty((rows, len(z)))
    for method, places in ((summed, np.flatnonzero(~narrow)), (inverted, np.flatnonzero(narrow))):
        for start in range(0, len(places), AT_ONCE):
            some = places[start : start + AT_ONCE]
            logs[:, some] = method(a[some], mean[some], z[some])
    return logs.reshape(rows, *arguments[0].shape)


def log_noncentral_tails(a: Array, mean: Array, z: Array) -> Tails:
    """log P(Z <= z) and log P(Z > z). The arguments broadcast against each other."""
    lower, upper = _by_regime(_summed_tails, _inverted_tails, 2, a, mean, z)
    return lower, upper


def log_noncentral_density(a: Array, mean: Array, z: Array) -> Array:
    """The log density at z >= 0. The arguments broadcast against each other."""
    (log_f,) = _by_regime(_summed_density, _bessel_density, 1, a, mean, z)
    return as_floats(np.where(z > 0, log_f, special.xlogy(a - 1, z) - mean))
