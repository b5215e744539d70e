"""The von Mises and wrapped Cauchy laws of an angle.

SciPy wraps their draws around the circle but not their tails, so they are computed here.
"""

import math
from abc import abstractmethod
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import integrate, special

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails, both_tails, log_sum
from hyptool.probability.distribution import Distribution

TURN = 2 * math.pi
NEGLIGIBLE_DROP = 45  # in the log density: what lies beyond adds under 1e-19 of an integral
NODES = 32  # of Gauss-Legendre: enough for 15 digits over that drop


class Circle(NamedTuple):
    """The values `middle + scale * angle`, for angles from -pi to pi. The density peaks at `mode`."""

    middle: float
    scale: float
    mode: float  # an angle


class Circular(Distribution):
    """A law whose density falls with the distance from the mode, measured around the circle.

    A probability is a sum over arcs on which the density is monotone.
    """

    tail_error = 1e-12

    def __init__(self, concentration: float, circle: Circle) -> None:
        self.concentration, self.circle = concentration, circle
        self.parameters = (concentration, *circle)
        middle, scale, mode = circle
        self.support = as_floats(middle - math.pi * scale), as_floats(middle + math.pi * scale)
        self.center = as_floats(middle + mode * scale)
        self.spread = as_floats(min(self._peak_width(), 1) * scale)
        self.symmetric = mode == 0 and concentration > 0
        self.center_of_symmetry = Fraction(middle) if mode == 0 else None

    @abstractmethod
    def _peak_width(self) -> float:
        """Returns the width of the peak, as an angle."""

    @abstractmethod
    def _log_angle_density(self, distance: Array) -> Array:
        """Returns the log density of the angle at this distance from the mode."""

    @abstractmethod
    def _log_arc(self, distance: Array, length: Array) -> Array:
        """Returns the log probability of an arc that leads away from the mode, from `distance` on."""

    @abstractmethod
    def _draw_deviations(self, random: Random, size: Shape) -> Array:
        """Returns random angles, measured from the mode."""

    def _distance(self, x: Array) -> Array:
        """Returns the angle between x and the mode, the shorter way round."""
        apart = np.abs(x - self.center) / self.circle.scale
        return as_floats(np.minimum(apart, np.abs(TURN - apart)))

    def _log_density(self, x: Array) -> Array:
        return as_floats(self._log_angle_density(self._distance(x)) - math.log(self.circle.scale))

    @cached_property
    def _turning_points(self) -> Array:
        """The ends of the three arcs on which the density is monotone."""
        opposite = self.center - math.copysign(math.pi, self.circle.mode) * self.circle.scale
        return np.sort(np.clip([*self.support, self.center, opposite], *self.support))

    def _log_mass(self, low: Array, high: Array) -> Array:
        """Returns log P(low < X <= high)."""
        arcs = []
        for start, end in zip(self._turning_points[:-1], self._turning_points[1:], strict=True):
            first, last = np.clip(low, start, end), np.clip(high, start, end)
            nearer = np.minimum(self._distance(first), self._distance(last))
            arcs.append(self._log_arc(nearer, (last - first) / self.circle.scale))
        return log_sum(np.stack(arcs))

    def _log_tails(self, x: Array) -> Tails:
        below, above = self._log_mass(self.support[0], x), self._log_mass(x, self.support[1])
        return both_tails(np.minimum(below, above), below < above)

    @ignore_float_errors
    def moments(self) -> tuple[Exact, Exact]:
        """Returns the ordinary (not circular) mean and variance, by tanh-sinh quadrature on each arc."""

        def moment(order: int, about: Array) -> Array:
            def integrand(x: Array) -> Array:
                return as_floats((x - about) ** order * np.exp(self._log_density(x)))

            ends = np.unique(self._turning_points)
            return as_floats(integrate.tanhsinh(integrand, ends[:-1], ends[1:], minlevel=6).integral.sum())

        mean = self.center if self.center_of_symmetry is not None else self.center + moment(1, self.center)
        return mean, moment(2, mean)

    def draw(self, random: Random, size: Shape) -> Array:
        middle, scale, mode = self.circle
        angles = mode + self._draw_deviations(random, size)
        return as_floats(middle + scale * (angles - TURN * np.rint(angles / TURN)))


class VonMises(Circular):
    """The density is exp(kappa cos d) / (2 pi I0(kappa)) at the distance d."""

    slow_tails = True

    def _peak_width(self) -> float:
        return 1 / math.sqrt(max(self.concentration, 1))

    def _log_angle_density(self, distance: Array) -> Array:
        kappa = self.concentration
        return as_floats(-2 * kappa * np.sin(distance / 2) ** 2 - math.log(TURN * special.i0e(kappa)))

    def _log_arc(self, distance: Array, length: Array) -> Array:
        """Returns the arc's log probability by Gauss-Legendre quadrature.

        The arc is cut short where the log density has fallen by NEGLIGIBLE_DROP.
        """
        kappa = self.concentration
        haversine = np.sin(distance / 2) ** 2 + NEGLIGIBLE_DROP / (2 * as_floats(kappa))
        useful_length = 2 * np.arcsin(np.sqrt(np.minimum(haversine, 1))) - distance
        length = np.where(haversine < 1, np.minimum(length, useful_length), length)
        area = np.zeros(length.shape)
        for node, weight in zip(*special.roots_sh_legendre(NODES), strict=True):
            half_step = length * (node / 2)
            area += weight * np.exp(-2 * kappa * np.sin(distance + half_step) * np.sin(half_step))
        return as_floats(self._log_angle_density(distance) + np.log(area * length))

    def _draw_deviations(self, random: Random, size: Shape) -> Array:
        return random.vonmises(0, self.concentration, size)


class WrappedCauchy(Circular):
    """The law in which tan(d / 2) is Cauchy with the scale (1 - c) / (1 + c), at the distance d."""

    def _peak_width(self) -> float:
        return (1 - self.concentration) / (1 + self.concentration)

    def _log_angle_density(self, distance: Array) -> Array:
        width = self._peak_width()
        return as_floats(
            -np.log(TURN * (width * np.cos(distance / 2) ** 2 + np.sin(distance / 2) ** 2 / width))
        )

    def _log_arc(self, distance: Array, length: Array) -> Array:
        """Returns the arc's log probability: a difference of arctangents, as one that cannot cancel."""
        width, near, far = self._peak_width(), distance / 2, (distance + length) / 2
        denominator = width * np.cos(near) * np.cos(far) + np.sin(near) * np.sin(far) / width
        return as_floats(np.log(np.arctan2(np.sin(length / 2), denominator) / math.pi))

    def _draw_deviations(self, random: Random, size: Shape) -> Array:
        return as_floats(2 * np.arctan(self._peak_width() * random.standard_cauchy(size)))
