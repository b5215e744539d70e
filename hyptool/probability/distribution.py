"""The base class of every law (probability distribution) of one variable.

A family supplies its density and its tails inside its support. This class extends them to any x, and
derives the probability of an interval. Probabilities are natural logs, so that they do not underflow.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any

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

TOO_SMALL = -1e300  # the log of a probability that is above 0, but too small to compute
NARROW = 1e-3  # an interval with less than this share of its tail loses digits as a difference of tails
FEW_OUTCOMES = 8  # a narrow discrete interval of up to this many outcomes is summed instead
FEW_INTERVALS = 1000  # up to this many are searched for shared ends, which takes a loop in Python


class Distribution(ABC):
    """A law whose parameters are exact numbers or batches (see numerics/exact.py).

    The methods take arrays of x. For a batch, the last axis of x runs over its problems.
    """

    text = ""  # how reports write the law
    discrete = False  # if so, the outcomes are whole numbers, unless `atoms` lists them
    symmetric = False  # whether it is symmetric about a single peak
    center_of_symmetry: Exact | None = (
        None  # the centre of symmetry of a continuous law, with any number of peaks
    )
    labels: tuple[str, ...] = ()  # if the outcomes are words, outcome i stands for labels[i]
    trials: Exact | None = None  # if an outcome counts the successes in so many trials
    tail_error = 1e-14  # the relative error of a tail, apart from what rounding x and log p adds
    slow_tails = False  # whether many tails are quicker to interpolate (see tabulated.py)
    is_numerical = False  # whether its probabilities are numerical integrals
    takes_batches = True  # whether its parameters may be batches

    parameters: tuple[Exact, ...]
    support: tuple[Array, Array] = (as_floats(-np.inf), as_floats(np.inf))
    center: Array  # a rough location, such as the mean or the median, for placing grids
    spread: Array  # a rough scale, such as the sd

    @abstractmethod
    def _log_density(self, x: Array) -> Array:
        """The log of the density or the mass, for x in the support."""

    @abstractmethod
    def _log_tails(self, x: Array) -> Tails:
        """log P(X <= x) and log P(X > x), for x inside the support."""

    @abstractmethod
    def moments(self) -> tuple[Exact | None, Exact | None]:
        """The mean and the variance. Each is None if it does not exist."""

    @abstractmethod
    def draw(self, random: Random, size: Shape) -> Array:
        """An array of this size, of independent observations from the law."""

    def sampling_distribution(self, samples: Exact) -> "Distribution | None":
        """The law of the sum (discrete) or mean (continuous) of `samples` draws, if in closed form."""
        return None

    def sum_is_sufficient(self, other: "Distribution") -> bool:
        """Whether the likelihood ratio of many observations depends only on their sum."""
        return False

    def precise_mass(self, x: Fraction) -> Any:
        """P(X = x) for x in the support, in mpmath, to decide near ties. None if unknown."""
        return None

    def components(self) -> list[tuple[Exact, "Distribution"]]:
        """The weights and laws of a mixture. Any other law is its own only component."""
        return [(Fraction(1), self)]

    def atoms(self) -> Array | None:
        """The outcomes of a law that lists them, as a table does. None if they fill a range."""
        return None

    def corners(self) -> list[Array]:
        """The points at which the density may jump or have a kink."""
        return list(self.support)

    def narrow_features(self) -> Array:
        """Points that a grid needs because the density changes there on a scale far below `spread`."""
        return np.empty(0)

    def condition_number(self) -> Array:
        """The factor by which the formulas magnify a relative rounding error in x or in a parameter."""
        return as_floats(np.abs(self.center) / self.spread)

    def with_parameters(self, *parameters: Exact) -> "Distribution":
        """The law of the same family with these parameters."""
        return type(self)(*parameters)

    def same_as(self, other: "Distribution") -> bool:
        """Whether the family and the parameters are the same, in every problem of a batch."""
        return type(self) is type(other) and all(
            np.all(mine == theirs) for mine, theirs in zip(self.parameters, other.parameters, strict=True)
        )

    def allows(self, x: Array) -> Array:
        """Whether x is in the support's range, and is whole if the law is discrete."""
        low, high = self.support
        inside = (x >= low) & (x <= high) & np.isfinite(x)
        return np.asarray(inside & (x == np.floor(x)) if self.discrete else inside)

    @ignore_float_errors
    def log_density(self, x: Array) -> Array:
        """The log of the density at x, or of the mass for a discrete law. -inf outside the support."""
        inside = self.allows(x)
        if inside.all():
            return self._log_density(x)
        return np.where(inside, self._log_density(np.where(inside, x, self._point_in_support())), -np.inf)

    @ignore_float_errors
    def log_tails(self, x: Array) -> Tails:
        """log P(X <= x) and log P(X > x) for any x. Each keeps its digits, however small it is."""
        low, high = self.support
        if self.discrete:
            x = np.floor(x)
        below = x < low if self.discrete else x <= low
        above = x >= high
        outside = below | above
        if not outside.any():
            return self._log_tails(x)
        lower = np.where(above, 0.0, -np.inf)
        upper = np.where(above, -np.inf, 0.0)
        if outside.all():
            return lower, upper
        if self.center.ndim or self.spread.ndim:  # a batch, so x must keep its shape
            lower_inside, upper_inside = self._log_tails(np.where(outside, self._point_in_support(), x))
            return np.where(outside, lower, lower_inside), np.where(outside, upper, upper_inside)
        lower[~outside], upper[~outside] = self._log_tails(x[~outside])
        return lower, upper

    def log_smaller_tail(self, x: Array) -> Array:
        """The log of the smaller of P(X <= x) and P(X >= x)."""
        lower, upper = self.log_tails(x)
        return as_floats(np.minimum(lower, self.log_at_least(x) if self.discrete else upper))

    def log_at_least(self, x: Array) -> Array:
        """log P(X >= x)."""
        _, upper = self.log_tails(np.nextafter(x, -np.inf) if self.discrete else x)
        return upper

    @ignore_float_errors
    def log_between(self, low: Array, high: Array) -> Array:
        """log P(low < X <= high), as a difference of tails. A narrow interval is summed or integrated."""
        least, greatest = self.support
        low = np.maximum(low, least - 1 if self.discrete else least)
        high = np.minimum(high, greatest)
        if self.discrete:
            low, high = np.floor(low), np.floor(high)
        log_p, log_tail = log_within(*self._tails_at_ends(low, high))
        narrow = (low < high) & (log_p - log_tail < np.log(NARROW))
        if narrow.any():
            low, high, log_p, log_tail = np.broadcast_arrays(low, high, log_p, log_tail)
            if self.discrete:
                better = self._sum_masses(low, high, log_p)
            else:
                better = self._integrate(low, high, log_p, log_tail)
            log_p = np.where(narrow, better, log_p)
        return np.where(low < high, log_p.clip(TOO_SMALL, 0), -np.inf)

    def can_fall_between(self, low: Array, high: Array) -> Array:
        """Whether P(low < X <= high) is above 0."""
        return self.log_between(low, high) > -np.inf

    def _tails_at_ends(self, low: Array, high: Array) -> list[Tails]:
        """The tails at `low` and at `high`. An end that several intervals share is computed once."""
        shape = np.broadcast(low, high, self.center, self.spread).shape
        ends = np.empty((2, *shape))
        ends[0], ends[1] = low, high
        if len(shape) < 2 or not 1 < shape[0] <= FEW_INTERVALS:
            lower, upper = self.log_tails(ends)
            return [(lower[0], upper[0]), (lower[1], upper[1])]
        rows = ends.reshape(-1, *shape[1:])
        seen: dict[bytes, int] = {}
        first_equal_row = [seen.setdefault(row.tobytes(), index) for index, row in enumerate(rows)]
        distinct_rows = np.array(list(seen.values()))
        lower, upper = self.log_tails(rows[distinct_rows])
        places = distinct_rows.searchsorted(first_equal_row).reshape(2, -1)
        return [(lower[end], upper[end]) for end in places]

    def _sum_masses(self, low: Array, high: Array, log_p: Array) -> Array:
        """log P(low < X <= high) as a sum of masses where they are few, and `log_p` elsewhere."""
        outcomes = np.add.outer(np.arange(1.0, FEW_OUTCOMES + 1), low)
        summed = log_sum(np.where(outcomes <= high, self.log_density(outcomes), -np.inf))
        return np.where(high - low <= FEW_OUTCOMES, summed, log_p)

    def _integrate(self, low: Array, high: Array, log_p: Array, log_tail: Array) -> Array:
        """log P(low < X <= high) by Gauss-Legendre quadrature, or `log_p` where that is no worse.

        The quadrature's error is judged from two orders, and that of `log_p` is a rounding of its tail.
        """

        def gauss(order: int) -> Array:
            nodes, weights = np.polynomial.legendre.leggauss(order)
            heights = self.log_density(low + np.multiply.outer((nodes + 1) / 2, high - low))
            return as_floats(log_sum((heights.T + np.log(weights / 2)).T) + np.log(high - low))

        rough, fine = gauss(3), gauss(6)
        return np.where(np.abs(fine - rough) < EPSILON * np.exp(log_tail - fine), fine, log_p)

    @ignore_float_errors
    def density_error(self, log_density: Array) -> Array:
        """A bound on the absolute rounding error of a value that `log_density` returned."""
        size = magnitude(log_density)
        log_scale = np.abs(np.log(self.spread))
        from_rounded_x = self.condition_number() * np.sqrt(size + 1)  # a normal log density's slope grows so
        return as_floats(4 * EPSILON * (size + 2 * log_scale + 8 + from_rounded_x))

    def _point_in_support(self) -> Array:
        """A stand-in for the x outside the support, on which a family's formulas may fail."""
        return as_floats(np.clip(np.floor(self.center) if self.discrete else self.center, *self.support))


class LocationScale(Distribution):
    """A symmetric law of z = (x - location) / scale."""

    symmetric = True

    def __init__(self, location: Exact, scale: Exact) -> None:
        self.location, self.scale = location, scale
        self.parameters = location, scale
        self.origin = Origin(location)
        self.center_of_symmetry = location
        self.center, self.spread = as_floats(location), as_floats(scale)
        self.log_scale = ln(scale)

    def standardised(self, x: Array) -> Array:
        return as_floats(self.origin.offset(x) / self.spread)

    def can_fall_between(self, low: Array, high: Array) -> Array:
        least, greatest = self.support  # which has no gaps
        return np.asarray(np.maximum(low, least) < np.minimum(high, greatest))

    def condition_number(self) -> Array:
        return as_floats(0)  # `origin` subtracts the location without rounding it first


class MomentsOnly:
    """A hypothesis of which only the mean and the sd are known."""

    text = ""
    discrete = False
    labels: tuple[str, ...] = ()

    def __init__(self, mean: Exact, sd: Exact) -> None:
        self.mean, self.sd = mean, sd

    def moments(self) -> tuple[Exact, Exact]:
        return self.mean, self.sd * self.sd


Hypothesis = Distribution | MomentsOnly
