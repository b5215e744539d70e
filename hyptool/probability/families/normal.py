"""f(x) = exp(-z^2 / 2) / (sd sqrt(2 pi)), with z = (x - mean) / sd."""

import math

import numpy as np

from hyptool.numerics.exact import (
    Array,
    Exact,
    Random,
    Shape,
    as_floats,
    ignore_float_errors,
    recomputed_where,
    sqrt,
)
from hyptool.numerics.logspace import LOG_SQRT_2PI, Tails, both_tails
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.family import ANY, POSITIVE, Family, Parameter
from hyptool.probability.llr.piecewise import Parabola, PiecewiseMonotone
from hyptool.probability.terms import Weights, square

# Loading SciPy costs as much as a million calls of math.erfc. A large table has larger batches than this.
MOST_WITHOUT_SCIPY = 25_000
FAR_TAIL = 35  # standard deviations; a little further out, erfc underflows


def _erfc(x: Array) -> Array:
    if x.size <= MOST_WITHOUT_SCIPY:
        return np.fromiter(map(math.erfc, x.ravel().data), float, x.size).reshape(x.shape)
    from scipy.special import erfc

    return as_floats(erfc(x))


def _log_far_tail(z: Array) -> Array:
    """Returns log P(Z > z) by the asymptotic series of Mills' ratio: Abramowitz and Stegun, 26.2.12."""
    mills = as_floats(1)
    for odd in range(15, 0, -2):
        mills = 1 - odd / z**2 * mills
    return as_floats(-(z**2) / 2 - LOG_SQRT_2PI + np.log(mills / z))


@ignore_float_errors
def _log_outer_tail(z: Array) -> Array:
    """Returns log P(Z > |z|), also where that probability is below the smallest double."""
    distance = as_floats(np.abs(z))
    return recomputed_where(
        np.log(_erfc(distance * math.sqrt(0.5)) / 2), distance > FAR_TAIL, _log_far_tail, distance
    )


def log_normal_tails(z: Array) -> Tails:
    """Returns log P(Z <= z) and log P(Z > z), for a standard normal Z."""
    return both_tails(_log_outer_tail(z), z < 0)


class Normal(LocationScale):
    def _log_density(self, x: Array) -> Array:
        return as_floats(-(self.standardised(x) ** 2) / 2 - LOG_SQRT_2PI - self.log_scale)

    def _log_tails(self, x: Array) -> Tails:
        return log_normal_tails(self.standardised(x))

    def log_smaller_tail(self, x: Array) -> Array:
        return _log_outer_tail(self.standardised(x))

    def log_density_terms(self) -> Weights:
        return square("x", self.location, -1 / (2 * self.scale * self.scale))

    def moments(self) -> tuple[Exact, Exact]:
        return self.location, self.scale * self.scale

    def draw(self, random: Random, size: Shape) -> Array:
        return random.normal(self.center, self.spread, size)

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Normal(self.location, self.scale / sqrt(samples))

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Normal) and bool(np.all(self.scale == other.scale))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        return Parabola(self, other, self, other) if isinstance(other, Normal) else None


MEAN_AND_SD = (Parameter("mean", ANY), Parameter("sd", POSITIVE, alternatives={"var": sqrt}))
FAMILY = Family("the bell curve", MEAN_AND_SD, Normal)
