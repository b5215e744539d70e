"""The mean and variance of a compound law, by the laws of total expectation and total variance."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import LARGEST, Array, as_batch, as_floats, ignore_float_errors
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.compound.mixing import Mixing

LOG_OVERFLOW = 700


@ignore_float_errors
def total_moments(
    mixing: Mixing, conditional: Conditional, center: float, tolerance: float
) -> tuple[Fraction | None, Fraction | None]:
    """Return the mean and the variance. One whose integral does not converge to `tolerance` is None."""

    def mean_of(function: Callable[[Array, Array], Array]) -> float | None:
        """Return the mean of a function, never negative, of the conditional mean and variance."""

        def log_function(_: Array, theta: Array) -> Array:
            moments = map(as_floats, conditional.at(as_batch(theta)).moments())
            return np.broadcast_to(np.log(np.minimum(function(*moments), LARGEST)), theta.shape)

        (log_mean,), (error,) = mixing.log_means(log_function, np.empty((1, 0)))
        return float(np.exp(log_mean)) if error <= tolerance and log_mean < LOG_OVERFLOW else None

    conditional_mean, conditional_variance = conditional.at(as_batch(mixing.grid)).moments()
    if conditional_mean is None:
        return None, None
    above = mean_of(lambda mean, _: np.maximum(mean - center, 0))
    below = mean_of(lambda mean, _: np.maximum(center - mean, 0))
    if above is None or below is None:
        return None, None
    shift = above - below
    overall = center + (shift if abs(shift) > tolerance * above else 0)
    if conditional_variance is None:
        return Fraction(overall), None
    total = mean_of(lambda mean, variance: variance + (mean - overall) ** 2)
    return Fraction(overall), None if total is None else Fraction(total)
