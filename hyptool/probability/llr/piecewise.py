"""A score is a function of x, such as log L, cut into pieces on which it only rises or only falls.

"The score is above t" is then one cut in each piece. The scores here have closed forms; any other is
searched.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, Exact, Origin, as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import format_number
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.outcomes import Outcomes

Intervals = tuple[Array, Array]  # (low, high], one row for each stretch


class PiecewiseMonotone(ABC):
    """Piece k is (left[k], right[k]]. A flat piece counts as rising or falling."""

    left: Array
    right: Array
    rising: Array
    flat: Array
    anchor: Array  # a point in each flat piece at which its level is least noisy

    def __init__(self, laws: Sequence[Distribution]) -> None:
        self.laws = laws

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.laws)

    @abstractmethod
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        """The score at x, and a bound on its rounding error."""

    @abstractmethod
    def cuts(self, threshold: Array, lean: float = 1) -> Array:
        """Where the score passes the threshold plus `lean` times its rounding error.

        So with 1 a tie is below the threshold, and with -1 it is above.
        """

    def blind_spots(self, cuts: Array) -> Intervals | None:
        """Where the score may yet pass the threshold, beyond the reach of doubles."""
        return None

    def formula(self, name: str) -> str | None:
        """The score written out, for one lane."""
        return None

    def above(self, cuts: Array) -> Intervals:
        return np.where(self.rising, cuts, self.left), np.where(self.rising, self.right, cuts)

    def below(self, cuts: Array) -> Intervals:
        return np.where(self.rising, self.left, cuts), np.where(self.rising, cuts, self.right)

    @ignore_float_errors
    def bracketing_grid(self) -> Array:
        """Some typical values in order, between -inf and inf, to start a search from."""
        values = self.evaluate(self.outcomes.coarse_landmarks())[0]
        return np.sort(
            stacked([as_floats(-np.inf), np.nan_to_num(values, nan=0.0), as_floats(np.inf)]), axis=0
        )


class ClosedForm(PiecewiseMonotone):
    """A score whose crossings have a formula."""

    def _lay_out(self, edges: list[Array], rising: list[Array], flat: Array | bool = False) -> None:
        points = stacked(edges)
        left, right, up = np.broadcast_arrays(points[:-1], points[1:], stacked(rising) > 0)
        self._used = (left < right).any(axis=1)
        self.left, self.right, self.rising = left[self._used], right[self._used], up[self._used]
        self.flat = np.broadcast_to(flat, self.left.shape)
        self.anchor = self.laws[0].center

    @abstractmethod
    def _roots(self, threshold: Array) -> Array:
        """For each piece, where its formula equals the threshold."""

    @ignore_float_errors
    def cuts(self, threshold: Array, lean: float = 1) -> Array:
        x = self._roots(threshold)[self._used]
        if self.laws[0].discrete:
            noise = np.nan_to_num(self.evaluate(x)[1], posinf=0).max(axis=0)
            x = self._roots(threshold + lean * noise)[self._used]
            x = np.where(self.rising == (lean < 0), np.nextafter(x, -np.inf), x)  # past an exact tie
        constant = self.flat | np.isinf(threshold)  # a flat formula is 0 throughout
        passed = (threshold < 0) | ((threshold == 0) & (lean < 0))
        x = np.where(constant, np.where(passed == self.rising, -np.inf, np.inf), x)
        return as_floats(np.clip(x, self.left, self.right))


class Line(ClosedForm):
    """slope * u + intercept, where u is x, or (x / unit)^power."""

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
        self._lay_out([as_floats(-np.inf), as_floats(np.inf)], [slope >= 0], slope == 0)
        self._rounds = (np.abs(slope) != 1) | (intercept != 0)

    @ignore_float_errors
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        u = x if self.power is None else (x / self.unit) ** self.power
        term = np.where(self.slope == 0, 0, self.slope * u)
        return term + self.intercept, 3 * EPSILON * (np.abs(term) + np.abs(self.intercept)) * self._rounds

    def formula(self, name: str) -> str:
        if self.power is not None and self.unit is not None:
            name = f"({name} / {_short(self.unit)})^{_short(self.power)}"
        return f"{_short(self.slope)} {name} + {_short(self.intercept)}".replace("+ -", "- ")

    def _roots(self, threshold: Array) -> Array:
        u = (threshold - self.intercept) / self.slope
        return stacked([u if self.power is None else self.unit * np.maximum(u, 0) ** (1 / self.power)])


class Distance(ClosedForm):
    """|x - center|."""

    def __init__(self, laws: Sequence[Distribution], center: Exact) -> None:
        super().__init__(laws)
        self.origin = Origin(center)
        self._lay_out(
            [as_floats(-np.inf), as_floats(center), as_floats(np.inf)], [as_floats(0), as_floats(1)]
        )

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        distance = np.abs(self.origin.offset(x))
        return distance, 2 * EPSILON * (distance + np.abs(self.origin.rounded))

    def _roots(self, threshold: Array) -> Array:
        return stacked([self.origin.position(-threshold), self.origin.position(threshold)])


class Parabola(ClosedForm):
    """log L for two normal laws of x, or of log x.

    In the units z of the narrower law, with r the ratio of the sds and d the shift in units of the
    wider one, log(wide / narrow) = (1 - r^2) z^2 / 2 + r d z + log r - d^2 / 2.
    """

    @ignore_float_errors
    def __init__(
        self,
        h0: Distribution,
        h1: Distribution,
        n0: LocationScale,
        n1: LocationScale,
        logarithmic: bool = False,
    ) -> None:
        super().__init__((h0, h1))
        self.logarithmic, self.n0, self.n1 = logarithmic, n0, n1
        self.widens = np.asarray(n1.scale >= n0.scale)
        self.sign = np.where(self.widens, 1.0, -1.0)
        wide = np.maximum(n0.spread, n1.spread)
        self.r = np.minimum(n0.spread, n1.spread) / wide
        self.d = self.sign * as_floats(n1.location - n0.location) / wide
        self.log_r = -np.abs(ln(n1.scale / n0.scale))
        self.shrink = np.abs(as_floats(n1.scale - n0.scale)) / wide  # 1 - r
        self.bend = self.shrink * (1 + self.r)  # 1 - r^2
        self.vertex = np.nan_to_num(-self.r * self.d / self.bend, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        edges = [as_floats(-np.inf), self._x(self.vertex), as_floats(np.inf)]
        self._lay_out(edges, [~self.widens, self.widens], (self.bend == 0) & (self.d == 0))

    def _x(self, z: Array) -> Array:
        x = np.where(self.widens, *(law.origin.position(z * law.spread) for law in (self.n0, self.n1)))
        return np.exp(x) if self.logarithmic else x

    @ignore_float_errors
    def evaluate(self, x: Array) -> tuple[Array, Array]:
        x = np.log(x) if self.logarithmic else x
        if self.widens.ndim:
            z = np.where(self.widens, self.n0.standardised(x), self.n1.standardised(x))
        else:
            z = (self.n0 if self.widens else self.n1).standardised(x)
        difference, total = self.shrink * z + self.d, (1 + self.r) * z - self.d  # of the two laws' z
        size = (np.abs(self.shrink * z) + np.abs(self.d)) * (np.abs(z) + np.abs(self.d)) - self.log_r
        return self.sign * (difference * total / 2 + self.log_r), 3 * EPSILON * size

    def formula(self, name: str) -> str:
        name, n0, n1 = f"log {name}" if self.logarithmic else name, self.n0, self.n1

        def shifted(location: Exact) -> str:
            return (
                f"({name} - {format_number(location, 15)})".replace("- -", "+ ") if location else f"({name})"
            )

        if n0.scale == n1.scale:
            slope = as_floats((n1.location - n0.location) / n0.scale / n0.scale)
            return f"{_short(slope)} {shifted((n0.location + n1.location) / 2)}"
        squares = [f"{shifted(law.location)}^2 / {_short(2 * law.spread**2)}" for law in (n0, n1)]
        return f"{squares[0]} - {squares[1]} + {_short(ln(n0.scale / n1.scale))}".replace("+ -", "- ")

    def _roots(self, threshold: Array) -> Array:
        height = 2 * (self.sign * threshold - self.log_r)
        discriminant = self.d**2 + self.bend * height
        crosses = discriminant > 4 * EPSILON * (self.d**2 - self.bend * self.log_r)  # touching is a tie
        q = -self.r * self.d - np.where(self.d < 0, -1, 1) * np.sqrt(discriminant)
        first, second = q / self.bend, -(self.d**2 + height) / q
        roots = (np.where(crosses, pick(first, second), self.vertex) for pick in (np.minimum, np.maximum))
        return stacked([self._x(z) for z in roots])


def _short(number: Array) -> str:
    return format_number(float(number), 5)
