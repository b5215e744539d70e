"""One term of a sum: y = score(X), `count` times over, given that it is finite."""

import math
from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, recomputed_where
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, MIDDLE, quartered, roughness
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined, laid_out
from hyptool.probability.tabulated import Tabulated

MOST_PANELS, MOST_ADDED = 30_000, 4000  # for the law itself, and besides those for one tilt


class Term:
    """`atoms` are values with a probability of their own. `lumps` stand for what lies past the last
    panel or listed outcome. Weights are those of X, so they add up to `log_finite`."""

    @ignore_float_errors
    def __init__(self, score: PiecewiseMonotone, law: Distribution, count: int) -> None:
        self.score, self.law, self.count = score, law, count
        self._tables: dict[int, Tabulated] = {}
        self.whole = True  # not just a part of the law
        atoms, lumps, self.mesh, self.open_ends = laid_out(score, law)
        infinite = joined(atoms, lumps)
        self.log_infinite = float(log_sum(infinite.log_w[np.isinf(infinite.y)]))
        self.atoms, self.lumps = (
            part.rows(np.isfinite(part.y) & (part.log_w > -np.inf)) for part in (atoms, lumps)
        )
        self.continuous = bool(len(self.mesh.low))
        while self.refine(1, 0.0, math.inf):
            if len(self.mesh.low) > MOST_PANELS:
                raise HyptoolError(
                    f"the density of {law.text} is too irregular to integrate. Use a named family."
                )
        self._first_mesh = self.mesh
        self.log_finite = float(
            log_complement(as_floats(self.log_infinite))
            if self.log_infinite < -1
            else log_sum(self.points().log_w)
        )

    def points(self) -> WeightedPoints:
        return joined(self.atoms, self.lumps, flattened(self.mesh))

    @cached_property
    @ignore_float_errors
    def sketch(self) -> WeightedPoints:
        """All points in the order of y, with weights that add up to 1."""
        points = self.points()
        points = points.rows(np.argsort(points.y))
        return points._replace(log_w=points.log_w - log_sum(points.log_w))

    def quantile(self, sign: int, log_p: float) -> float:
        """Of sign * y: a value with no more than this probability below it."""
        below = self._log_cumulated[sign < 0]
        return float(sign * self.sketch.y[::sign][min(int(np.searchsorted(below, log_p)), len(below) - 1)])

    @cached_property
    def _log_cumulated(self) -> list[Array]:
        return [np.logaddexp.accumulate(self.sketch.log_w[::sign]) for sign in (1, -1)]

    def log_beyond(self, sign: int, value: float) -> float:
        """Roughly log P(sign * y > value)."""
        count = np.searchsorted(-sign * self.sketch.y[::-sign], -value)
        return float(self._log_cumulated[sign > 0][count - 1]) if count else -math.inf

    def extreme(self, sign: int) -> float:
        """The greatest sign * y that is not just rounding."""
        return math.inf if sign in self.open_ends else float(sign * self.edge(sign).y[0])

    def edge(self, sign: int) -> WeightedPoints:
        return self.sketch.rows(np.argmax(sign * self.sketch.y - self.sketch.noise, keepdims=True))

    def noise_at(self, value: float) -> float:
        """The rounding error of y near this value."""
        place = int(np.searchsorted(self.sketch.y, value))
        return float(self.sketch.noise[max(0, place - 8) : place + 8].min())

    def added_panels(self) -> int:
        return len(self.mesh.low) - len(self._first_mesh.low)

    def split_at(self, sign: int, cap: float, slack: float) -> None:
        """Until no panel that straddles the cap overshoots it by more than `slack`."""
        if self.added_panels() > MOST_ADDED // 2:  # for other thresholds
            self.mesh = self._first_mesh
        for _ in range(100 if self.continuous else 0):
            y = sign * self.mesh.y
            wide = (y.min(axis=1) <= cap) & (y.max(axis=1) > cap + slack + 4 * self.mesh.noise)
            wide &= self.mesh.doubles() > FEWEST_DOUBLES
            if not wide.any() or self.added_panels() > MOST_ADDED:
                break
            self.mesh = quartered(self.score, self.law, self.mesh, wide)

    def greatest(self, sign: int, cap: float) -> float:
        """Of the points' sign * y, up to the cap."""
        y = sign * self.points().y
        return float(y[y <= cap].max(initial=-np.inf))

    def repeated(self, count: int) -> "Term":
        twin = copy(self)
        twin.count = count
        return twin

    def parted(self, value: float) -> list["Term"]:
        """The term given that y is below a turning point, and given that it is above. The panels that
        straddle it go with the side on which less mass lies close to it."""
        y, margin = self.mesh.y, 4 * self.mesh.noise
        below, above = y.max(axis=1) <= value + margin, y.min(axis=1) >= value - margin
        if self.continuous:
            nearness = log_sum(self.mesh.log_w.T) - np.log(np.abs(y - value).max(axis=1))
            peak = below[np.where(below != above, nearness, -np.inf).argmax()]
        else:
            peak = self.log_beyond(1, value) < self.log_beyond(-1, -value)
        sign = 1 if peak else -1  # at a peak of y, the mass lies below it
        near = below if sign > 0 else above

        def is_near(points: WeightedPoints) -> Array:
            return np.asarray(sign * (points.y - value) <= np.minimum(4 * points.noise, 1e-10))

        sides = (
            self._given(near, is_near, self.open_ends - {sign}),
            self._given(~near, lambda points: ~is_near(points), self.open_ends - {-sign}),
        )
        return [side for side in sides if side.log_finite > -np.inf]

    def within(self, low: float, high: float) -> "Term":
        """The term given that y is in this range. A panel goes by its middle node."""

        def inside(y: Array) -> Array:
            return np.asarray((y >= low) & (y <= high))

        return self._given(inside(self.mesh.y[:, MIDDLE]), lambda points: inside(points.y), set())

    def _given(self, rows: Array, holds: Callable[[WeightedPoints], Array], open_ends: set[int]) -> "Term":
        part = copy(self)
        for cached in ("sketch", "_log_cumulated"):
            vars(part).pop(cached, None)
        part.mesh = part._first_mesh = self.mesh.rows(rows)
        part.atoms, part.lumps = (points.rows(holds(points)) for points in (self.atoms, self.lumps))
        part.whole, part.continuous, part.open_ends = False, bool(rows.any()), open_ends
        part.log_finite = float(log_sum(part.points().log_w))
        return part

    @ignore_float_errors
    def refine(self, sign: int, tilt: float, cap: float) -> bool:
        """Split the panels that are too rough under the weight exp(tilt sign y), up to sign y = cap.

        Says whether any was split.
        """
        if not self.continuous:
            return False
        mesh, y = self.mesh, sign * self.mesh.y
        kept = y.min(axis=1) <= cap
        fixed = joined(self.atoms, self.lumps)
        tilted = np.where(kept[:, None], mesh.log_w + tilt * y, -np.inf)
        others = (fixed.log_w + tilt * sign * fixed.y)[sign * fixed.y <= cap]
        top = max(tilted.max(), others.max(initial=-np.inf))
        weights, tolerance = np.exp(tilted - top), max(1e-13 / math.sqrt(self.count), 1e-17)
        shares = weights.sum(axis=1)
        rough = roughness(mesh, weights, tilt * mesh.noise) > tolerance * shares.sum()
        if not kept.all():  # the mass past the cap counts in full, untilted
            beyond = mesh.log_w[~kept].max()
            if (beyond - top + tilt * cap) > -60:
                weights = np.where(kept[:, None], 0, np.exp(mesh.log_w - beyond))
                rough |= roughness(mesh, weights, as_floats(0)) > 1e-13 * weights.sum()
        rough &= mesh.doubles() > FEWEST_DOUBLES
        if rough.any():
            self.mesh = quartered(self.score, self.law, mesh, rough)
        return bool(rough.any())

    @ignore_float_errors
    def log_smooth_tail(self, sign: int, values: Array) -> Array:
        """log P(sign * y > value, and y is not an atom), from the law's own tails."""
        cuts = self.score.cuts(sign * values)
        low, high = (self.score.above if sign > 0 else self.score.below)(cuts)
        moving = ~self.score.flat[:, 0]
        return as_floats(log_sum(self.law.log_between(low[moving], high[moving])) - self.log_finite)

    def tabulated_tail(self, sign: int, values: Array) -> Array:
        """`log_smooth_tail` of many values, each of which would cost a search for roots."""
        ends = as_floats([-self.extreme(-sign), self.extreme(sign)])
        if sign not in self._tables:
            low, middle, high = (self.quantile(sign, math.log(p)) for p in (0.1, 0.5, 0.9))
            # Less 1, since a tail near 1 is neither known nor needed to more than 16 decimals.
            self._tables[sign] = Tabulated(
                lambda y: self.log_smooth_tail(sign, y) - 1, middle, high - low or 1.0, ends
            )
        below, above = values < ends[0] - 1e-9, values > ends[1] + 1e-9
        everything = self.log_smooth_tail(sign, as_floats([-np.inf])) if below.any() else 0.0
        logs = np.where(below, everything, -np.inf)
        return recomputed_where(logs, ~(below | above), lambda y: self._tables[sign](y) + 1, values)
