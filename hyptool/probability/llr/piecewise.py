"""A statistic of x, such as log L, divided into pieces on which it only rises or only falls.

In each piece the statistic crosses a threshold at most once. That point is the piece's *cut*. So the
event "the statistic is above the threshold" is one interval in each piece, and its probability comes
from the tails of the law of x.

For example, H0 normal(0, 1) and H1 normal(0, 2) give log L = 3 x^2 / 8 - log 2, which has two pieces:

    left   right   rising   cuts(0)   above(cuts(0))    cuts(-1)   above(cuts(-1))
    -inf   0       False    -1.36     (-inf, -1.36]     0          (-inf, 0]
    0      inf     True      1.36     (1.36, inf]       0          (0, inf]

log L is never as low as -1. A piece that does not cross the threshold is cut at one of its own ends,
so that its interval is the whole piece, as here, or is empty.

This file holds the interface and the statistics whose cuts have a formula. numerical_pieces.py finds
the pieces of any other.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, Exact, Origin, as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import format_number
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.outcomes import Outcomes

Intervals = tuple[Array, Array]  # the ends of intervals (low, high], one interval in each row
# Maps x to a statistic's values (NaN where unknown) and to bounds on their rounding errors.
FunctionWithError = Callable[[Array], tuple[Array, Array]]

WITH_TIES = -1  # the `margin` of `cuts` that gives "statistic >= threshold"


class PiecewiseMonotone(ABC):
    """A statistic of one observation x, which follows one of `laws`: (H0, H1), or H0 alone.

    The attributes and the cuts have a row for each piece, and a column for each problem of the batch
    (see numerics/exact.py). A threshold has one value for each problem.
    """

    left: Array  # piece k is the interval (left[k], right[k]]
    right: Array
    rising: Array  # a flat piece has a direction too, which says from which end it is rejected first
    flat: Array  # whether the statistic is constant on the piece
    flat_point: Array  # the x at which to evaluate a flat piece's constant, with the least rounding error

    def __init__(self, laws: Sequence[Distribution]) -> None:
        self.laws = laws

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.laws)

    @abstractmethod
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        """The statistic at x, and a bound on its rounding error."""

    def value(self, x: Array) -> Array:
        """The statistic at x. Where the bound costs as much as the value, a subclass spares it."""
        return self.evaluate(x)[0]

    @abstractmethod
    def cuts(self, threshold: Array, margin: float = 1) -> Array:
        """The x in each piece at which the statistic crosses threshold + margin * its rounding error.

        The margin decides ties, where the statistic equals the threshold to within rounding. With 1
        they count as below it, so `above` gives "statistic > threshold". With -1 they count as above
        it, which gives "statistic >= threshold". The two differ on a flat piece or a discrete outcome.
        """

    def unevaluated_intervals(self, cuts: Array) -> Intervals | None:
        """The intervals in which the statistic was not evaluated, and so may cross the threshold unseen.

        Their probability belongs in the error bound of a rule. None if there are no such intervals.
        """
        return None

    def formula(self, name: str) -> str | None:
        """The statistic of a single problem as text, with x called `name`. None if it has no formula."""
        return None

    def above(self, cuts: Array) -> Intervals:
        """The part of each piece where the statistic is above the threshold that gave these cuts."""
        return np.where(self.rising, cuts, self.left), np.where(self.rising, self.right, cuts)

    def below(self, cuts: Array) -> Intervals:
        """The part of each piece that is not in `above(cuts)`."""
        return np.where(self.rising, self.left, cuts), np.where(self.rising, cuts, self.right)

    @ignore_float_errors
    def bracketing_grid(self) -> Array:
        """Typical values of the statistic, sorted from -inf to inf, to bracket a threshold with."""
        values, _ = self.evaluate(self.outcomes.coarse_grid())
        grid = stacked([as_floats(-np.inf), np.nan_to_num(values, nan=0.0), as_floats(np.inf)])
        return np.sort(grid, axis=0)


@runtime_checkable
class KnowsLogRatio(Protocol):
    """A family that has a formula for log L against some other laws."""

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        """log(other's density / this density), or None if the pair has no formula."""


def closed_form_log_ratio(h0: Distribution, h1: Distribution) -> PiecewiseMonotone | None:
    """Return log L by formula, with the common terms cancelled, or None if the pair has none."""
    return h0.log_ratio_to(h1) if isinstance(h0, KnowsLogRatio) else None


class ClosedForm(PiecewiseMonotone):
    """A statistic whose cuts have a formula."""

    def _set_pieces(self, edges: list[Array], rising: list[Array], flat: Array | bool = False) -> None:
        """Make a piece between each two edges, but drop those that are empty in every problem."""
        points = stacked(edges)
        left, right, rises = np.broadcast_arrays(points[:-1], points[1:], stacked(rising) > 0)
        self._used = (left < right).any(axis=1)
        self.left, self.right, self.rising = left[self._used], right[self._used], rises[self._used]
        self.flat = np.broadcast_to(flat, self.left.shape)
        self.flat_point = self.laws[0].center

    @abstractmethod
    def _roots(self, threshold: Array) -> Array:
        """The x at which each piece's formula equals the threshold, dropped pieces included."""

    @ignore_float_errors
    def cuts(self, threshold: Array, margin: float = 1) -> Array:
        ties_are_above = margin < 0
        x = self._roots(threshold)[self._used]
        if self.laws[0].discrete:  # otherwise a tie at one point has probability 0
            _, errors = self.evaluate(x)
            error = np.nan_to_num(errors, posinf=0).max(axis=0)
            x = self._roots(threshold + margin * error)[self._used]
            # A cut belongs to the interval on its left. Step back where a tie belongs on the right.
            x = np.where(self.rising == ties_are_above, np.nextafter(x, -np.inf), x)
        # A flat formula is 0 throughout. There, or if the threshold is infinite, its sign decides.
        no_crossing = self.flat | np.isinf(threshold)
        all_above = (threshold < 0) | ((threshold == 0) & ties_are_above)
        x = np.where(no_crossing, np.where(all_above == self.rising, -np.inf, np.inf), x)
        return as_floats(np.clip(x, self.left, self.right))


class Line(ClosedForm):
    """The statistic slope * u + intercept, where u is x or, if a power is given, (x / unit)^power."""

    def __init__(
        self,
        laws: Sequence[Distribution],
        slope: Array,
        intercept: Array,
        unit: Array | None = None,
        power: Array | None = None,
    ) -> None:
        super().__init__(laws)
        self.slope, self.intercept, self.unit, self.power = slope, intercept, unit, power
        self._set_pieces([as_floats(-np.inf), as_floats(np.inf)], rising=[slope >= 0], flat=slope == 0)
        self._inexact = (np.abs(slope) != 1) | (intercept != 0)  # x and -x have no rounding error

    @ignore_float_errors
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        u = x if self.power is None else (x / self.unit) ** self.power
        term = np.where(self.slope == 0, 0, self.slope * u)
        error = 3 * EPSILON * (np.abs(term) + np.abs(self.intercept)) * self._inexact
        return term + self.intercept, error

    def formula(self, name: str) -> str:
        if self.power is not None and self.unit is not None:
            name = f"({name} / {_short(self.unit)})^{_short(self.power)}"
        return f"{_short(self.slope)} {name} + {_short(self.intercept)}".replace("+ -", "- ")

    def _roots(self, threshold: Array) -> Array:
        u = (threshold - self.intercept) / self.slope
        return stacked([u if self.power is None else self.unit * np.maximum(u, 0) ** (1 / self.power)])


class Distance(ClosedForm):
    """The statistic |x - center|."""

    def __init__(self, laws: Sequence[Distribution], center: Exact) -> None:
        super().__init__(laws)
        self.origin = Origin(center)
        edges = [as_floats(-np.inf), as_floats(center), as_floats(np.inf)]
        self._set_pieces(edges, rising=[as_floats(False), as_floats(True)])

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        distance = np.abs(self.origin.offset(x))
        return distance, 2 * EPSILON * (distance + np.abs(self.origin.rounded))

    def _roots(self, threshold: Array) -> Array:
        return stacked([self.origin.position(-threshold), self.origin.position(threshold)])


class Parabola(ClosedForm):
    """log L where x is normal under both hypotheses or, if `logarithmic`, where log x is.

    `normal0` and `normal1` are those two normal laws. Let z be the value standardised by the narrower
    one, r <= 1 the ratio of the sds, and d the wider one's shift in units of its own sd. Then

        log(wider density / narrower density) = (1 - r^2) z^2 / 2 + r d z + log r - d^2 / 2,

    which is log L if H1 is the wider, and -log L otherwise.
    """

    @ignore_float_errors
    def __init__(
        self,
        h0: Distribution,
        h1: Distribution,
        normal0: LocationScale,
        normal1: LocationScale,
        logarithmic: bool = False,
    ) -> None:
        super().__init__((h0, h1))
        self.logarithmic = logarithmic
        self.normal0, self.normal1 = normal0, normal1
        self.h1_is_wider = np.asarray(normal1.scale >= normal0.scale)
        self.sign = np.where(self.h1_is_wider, 1.0, -1.0)
        wider_sd = np.maximum(normal0.spread, normal1.spread)
        self.r = np.minimum(normal0.spread, normal1.spread) / wider_sd
        self.d = self.sign * as_floats(normal1.location - normal0.location) / wider_sd
        # These come from the exact scales, and so keep their digits when r is near 1.
        self.log_r = -np.abs(ln(normal1.scale / normal0.scale))
        self.one_minus_r = np.abs(as_floats(normal1.scale - normal0.scale)) / wider_sd
        self.curvature = self.one_minus_r * (1 + self.r)  # 1 - r^2
        vertex = -self.r * self.d / self.curvature  # in z; infinite for equal sds, which leaves one piece
        self.vertex = np.where(np.isnan(vertex), -np.inf, vertex)
        self._set_pieces(
            edges=[as_floats(-np.inf), self._x_at(self.vertex), as_floats(np.inf)],
            rising=[~self.h1_is_wider, self.h1_is_wider],
            flat=(self.curvature == 0) & (self.d == 0),
        )

    def _x_at(self, z: Array) -> Array:
        by_h0, by_h1 = (law.origin.position(z * law.spread) for law in (self.normal0, self.normal1))
        x = np.where(self.h1_is_wider, by_h0, by_h1)
        return np.exp(x) if self.logarithmic else x

    def _z_at(self, x: Array) -> Array:
        if self.logarithmic:
            x = np.log(x)
        if self.h1_is_wider.ndim:  # it may vary within the batch
            return np.where(self.h1_is_wider, self.normal0.standardised(x), self.normal1.standardised(x))
        narrower = self.normal0 if self.h1_is_wider else self.normal1
        return narrower.standardised(x)

    @ignore_float_errors
    def value(self, x: Array) -> Array:
        return self._value_at(self._z_at(x))

    @ignore_float_errors
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        z = self._z_at(x)
        size = (np.abs(self.one_minus_r * z) + np.abs(self.d)) * (np.abs(z) + np.abs(self.d)) - self.log_r
        return self._value_at(z), 3 * EPSILON * size

    def _value_at(self, z: Array) -> Array:
        # The wider law's standardised value is w = r z - d. Factoring z^2 - w^2 avoids cancellation.
        z_minus_w = self.one_minus_r * z + self.d
        z_plus_w = (1 + self.r) * z - self.d
        return as_floats(self.sign * (z_minus_w * z_plus_w / 2 + self.log_r))

    def formula(self, name: str) -> str:
        variable = f"log {name}" if self.logarithmic else name
        law0, law1 = self.normal0, self.normal1

        def shifted(location: Exact) -> str:
            if not location:
                return f"({variable})"
            return f"({variable} - {format_number(location, 15)})".replace("- -", "+ ")

        if law0.scale == law1.scale:
            slope = as_floats((law1.location - law0.location) / law0.scale / law0.scale)
            return f"{_short(slope)} {shifted((law0.location + law1.location) / 2)}"
        square0, square1 = (
            f"{shifted(law.location)}^2 / {_short(2 * law.spread**2)}" for law in (law0, law1)
        )
        return f"{square0} - {square1} + {_short(ln(law0.scale / law1.scale))}".replace("+ -", "- ")

    def _roots(self, threshold: Array) -> Array:
        """Solves (1 - r^2) z^2 + 2 r d z - (d^2 + height) = 0 by the stable quadratic formula."""
        height = 2 * (self.sign * threshold - self.log_r)
        discriminant = self.d**2 + self.curvature * height
        # A threshold within rounding of the vertex only touches the parabola.
        crosses = discriminant > 4 * EPSILON * (self.d**2 - self.curvature * self.log_r)
        q = -self.r * self.d - np.where(self.d < 0, -1, 1) * np.sqrt(discriminant)
        first, second = q / self.curvature, -(self.d**2 + height) / q
        smaller = np.where(crosses, np.minimum(first, second), self.vertex)
        larger = np.where(crosses, np.maximum(first, second), self.vertex)
        return stacked([self._x_at(smaller), self._x_at(larger)])


def _short(number: Array) -> str:
    return format_number(float(number), 5)
