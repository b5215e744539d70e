"""What every law of one variable can do. A family supplies its formulas; the rest is here, once."""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.numerics.exact import (
    EPSILON,
    Array,
    Exact,
    Origin,
    Random,
    Shape,
    as_floats,
    ignore_float_errors,
    ln,
)
from hyptool.numerics.logspace import Tails, log_sum, log_within, magnitude

if TYPE_CHECKING:
    from hyptool.probability.llr.piecewise import PiecewiseMonotone

TOO_SMALL = -1e300  # the log of a probability that is above 0, but too small to compute
FEW_OUTCOMES, FEW_ROWS = 8, 1000
NARROW = 1e-3  # an interval with less than this share of its tail is not taken as a difference of tails


class Distribution(ABC):
    """Parameters are exact fractions, or lanes. Arrays of x broadcast against the lanes."""

    text = ""  # as reports echo it
    discrete = False  # on whole numbers, apart from `atoms`
    symmetric = False  # about a single peak
    labels: tuple[str, ...] = ()  # if the outcomes are words, outcome i stands for labels[i]
    tail_error = 1e-14  # relative, apart from what rounding x and log p adds
    slow_tails = False  # if so, a table of them pays

    mirror: Exact | None = None  # the centre, if a continuous law is symmetric

    parameters: tuple[Exact, ...]
    support: tuple[Array, Array] = (as_floats(-np.inf), as_floats(np.inf))
    center: Array  # roughly where the mass lies,
    spread: Array  # and how widely

    @abstractmethod
    def _log_density(self, x: Array) -> Array:
        """For x in the support."""

    @abstractmethod
    def _log_tails(self, x: Array) -> Tails:
        """For x inside the support."""

    @abstractmethod
    def moments(self) -> tuple[Exact | None, Exact | None]:
        """The mean and the variance, where they exist."""

    @abstractmethod
    def draw(self, random: Random, size: Shape) -> Array:
        """Independent observations."""

    def sampling_distribution(self, samples: Exact) -> "Distribution | None":
        """The law of the sum (discrete) or mean (continuous) of so many, if it has a closed form."""
        return None

    def sum_is_sufficient(self, other: "Distribution") -> bool:
        """Whether the likelihood ratio of many observations depends only on their sum."""
        return False

    def log_ratio_to(self, other: "Distribution") -> "PiecewiseMonotone | None":
        """log(other / self) with the common terms cancelled, if it has a closed form."""
        return None

    def precise_mass(self, x: Fraction) -> Any:
        """P(X = x) for x in the support, in mpmath, to settle near-ties. None if unknown."""
        return None

    def components(self) -> list[tuple[Exact, "Distribution"]]:
        return [(Fraction(1), self)]

    def atoms(self) -> Array | None:
        """The outcomes, where they are a list rather than a range."""
        return None

    def corners(self) -> list[Array]:
        """Where the density jumps or has a kink."""
        return list(self.support)

    def stiffness(self) -> Array:
        """By how much the formulas magnify a rounding of x or of a parameter."""
        return as_floats(np.abs(self.center) / self.spread)

    def with_parameters(self, *parameters: Exact) -> "Distribution":
        return type(self)(*parameters)

    def same_as(self, other: "Distribution") -> bool:
        return type(self) is type(other) and all(
            np.all(mine == theirs) for mine, theirs in zip(self.parameters, other.parameters, strict=True)
        )

    def allows(self, x: Array) -> Array:
        """Whether x is in the support's range, and whole if the law counts."""
        low, high = self.support
        inside = (x >= low) & (x <= high) & np.isfinite(x)
        return np.asarray(inside & (x == np.floor(x)) if self.discrete else inside)

    @ignore_float_errors
    def log_density(self, x: Array) -> Array:
        """Of the density, or of the mass for a discrete law."""
        inside = self.allows(x)
        if inside.all():
            return self._log_density(x)
        return np.where(inside, self._log_density(np.where(inside, x, self._anywhere())), -np.inf)

    @ignore_float_errors
    def log_tails(self, x: Array) -> Tails:
        """log P(X <= x) and log P(X > x), each from its own side."""
        low, high = self.support
        x = np.floor(x) if self.discrete else x
        below, above = x < low if self.discrete else x <= low, x >= high
        outside = below | above
        if not outside.any():
            return self._log_tails(x)
        certain = np.where(above, 0.0, -np.inf), np.where(above, -np.inf, 0.0)
        if outside.all():
            return certain
        if self.center.ndim or self.spread.ndim:
            lower, upper = self._log_tails(np.where(outside, self._anywhere(), x))
            return np.where(outside, certain[0], lower), np.where(outside, certain[1], upper)
        certain[0][~outside], certain[1][~outside] = self._log_tails(x[~outside])
        return certain

    def log_smaller_tail(self, x: Array) -> Array:
        """The log of the smaller of P(X <= x) and P(X >= x)."""
        lower, upper = self.log_tails(x)
        return as_floats(np.minimum(lower, self.log_at_least(x) if self.discrete else upper))

    def log_at_least(self, x: Array) -> Array:
        """log P(X >= x)."""
        return self.log_tails(np.nextafter(x, -np.inf) if self.discrete else x)[1]

    @ignore_float_errors
    def log_between(self, low: Array, high: Array) -> Array:
        """log P(low < X <= high)."""
        low, high = np.maximum(low, self.support[0] - self.discrete), np.minimum(high, self.support[1])
        if self.discrete:
            low, high = np.floor(low), np.floor(high)
        log_p, tail = log_within(*self._tails_at_ends(low, high))
        narrow = (low < high) & (log_p - tail < np.log(NARROW))
        if narrow.any():
            summed = self._sum_masses if self.discrete else self._integrate
            log_p = np.where(narrow, summed(*np.broadcast_arrays(low, high, log_p, tail)), log_p)
        return np.where(low < high, np.clip(log_p, TOO_SMALL, 0), -np.inf)

    def _tails_at_ends(self, low: Array, high: Array) -> list[Tails]:
        """One row's end is often another's start, and is worked out once."""
        ends = np.stack(np.broadcast_arrays(low, high, self.center, self.spread)[:2])
        if ends.ndim < 3 or not 0 < ends.shape[1] <= FEW_ROWS:
            return list(zip(*self.log_tails(ends), strict=True))
        rows = ends.reshape(-1, *ends.shape[2:])
        first: dict[bytes, int] = {}
        twins = [first.setdefault(row.tobytes(), place) for place, row in enumerate(rows)]
        kept, places = np.unique(twins, return_inverse=True)
        lower, upper = self.log_tails(rows[kept])
        return [(lower[end], upper[end]) for end in places.reshape(2, -1)]

    def _sum_masses(self, low: Array, high: Array, log_p: Array, log_tail: Array) -> Array:
        outcomes = np.add.outer(np.arange(1.0, FEW_OUTCOMES + 1), low)
        summed = log_sum(np.where(outcomes <= high, self.log_density(outcomes), -np.inf))
        return np.where(high - low <= FEW_OUTCOMES, summed, log_p)

    def _integrate(self, low: Array, high: Array, log_p: Array, log_tail: Array) -> Array:
        """Gauss-Legendre, where two orders agree better than the difference of tails can."""

        def gauss(order: int) -> Array:
            nodes, weights = np.polynomial.legendre.leggauss(order)
            heights = self.log_density(low + np.multiply.outer((nodes + 1) / 2, high - low))
            return as_floats(log_sum((heights.T + np.log(weights / 2)).T) + np.log(high - low))

        rough, fine = gauss(3), gauss(6)
        return np.where(np.abs(fine - rough) < EPSILON * np.exp(log_tail - fine), fine, log_p)

    @ignore_float_errors
    def density_noise(self, log_density: Array) -> Array:
        """A bound on the rounding error of a value of `log_density`."""
        size = magnitude(log_density)
        scale = np.abs(np.log(self.spread))
        return as_floats(4 * EPSILON * (size + 2 * scale + 8 + self.stiffness() * np.sqrt(size + 1)))

    def _anywhere(self) -> Array:
        return as_floats(np.clip(np.floor(self.center) if self.discrete else self.center, *self.support))


class LocationScale(Distribution):
    """A symmetric law of z = (x - location) / scale."""

    symmetric = True

    def __init__(self, location: Exact, scale: Exact) -> None:
        self.location, self.scale = self.parameters = location, scale
        self.origin, self.mirror = Origin(location), location
        self.center, self.spread, self.log_scale = as_floats(location), as_floats(scale), ln(scale)

    def standardised(self, x: Array) -> Array:
        return as_floats(self.origin.offset(x) / self.spread)

    def stiffness(self) -> Array:
        return as_floats(0)


class Moments:
    """Not a distribution, but all that is known of one."""

    text = ""
    discrete = False
    labels: tuple[str, ...] = ()

    def __init__(self, mean: Exact, sd: Exact) -> None:
        self.mean, self.sd = mean, sd

    def moments(self) -> tuple[Exact, Exact]:
        return self.mean, self.sd * self.sd


Hypothesis = Distribution | Moments
