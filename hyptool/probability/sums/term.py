"""One term of a sum: some independent copies of y = g(X), where g is a statistic such as log L.

The law of y, given that it is finite, is held as weighted points. Its quadrature panels are refined as the
thresholds asked about require. Many methods take a `sign`, 1 or -1, and speak of sign * y, so that the code
for an upper tail serves for a lower tail too.
"""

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
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, MIDDLE, quadrature_errors, quartered
from hyptool.probability.sums.point_layout import point_layout
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined
from hyptool.probability.tabulated import Tabulated

MOST_PANELS = 30_000  # for the law itself; a density that needs more is refused
MOST_ADDED = 4000  # further panels, for one tilt and truncation
MOST_SPLITS = 100  # rounds of splitting at a truncation point
PANEL_TOLERANCE = 1e-13  # a panel's quadrature error, as a share of the total weight
LEAST_PANEL_TOLERANCE = 1e-17  # however many copies there are, since doubles hold no more
LOG_NEGLIGIBLE = -60  # a weight this far below the largest, in logs, has no effect
TIE_MARGIN = 4  # values within this many rounding errors of each other count as equal
WIDEST_TIE = 1e-10  # between a point and a turning point, whatever the point's error
NEIGHBOURS = 8  # the points on each side of a value that tell its rounding error
TABLE_MARGIN = 1e-9  # a table of tails is still read this far outside the range of y


class Term:
    """`count` independent copies of y = g(X), for the statistic g and X with this `law`.

    The weights of all points are probabilities of X, so they add up to exp(`log_finite`), not to 1.

    Attributes:
        atoms: the values of y that have a probability of their own.
        mesh: quadrature panels over the part of y that has a density.
        remainders: one point, with all its mass, for each stretch of X beyond the panels or listed outcomes.
        open_ends: the signs for which sign * y goes on rising past all the points.
        continuous: whether there are any panels.
        whole: False if the term is conditioned on a range of y.
        log_finite: log P(y is finite, and in that range if there is one).
        log_infinite: log P(y is infinite).
    """

    @ignore_float_errors
    def __init__(self, statistic: PiecewiseMonotone, law: Distribution, count: int) -> None:
        self.statistic, self.law, self.count = statistic, law, count
        self.whole = True
        self._tail_tables: dict[int, Tabulated] = {}  # by sign
        atoms, remainders, self.mesh, self.open_ends = point_layout(statistic, law)
        off_mesh = joined(atoms, remainders)
        self.log_infinite = float(log_sum(off_mesh.log_w[np.isinf(off_mesh.y)]))
        self.atoms = _finite_and_possible(atoms)
        self.remainders = _finite_and_possible(remainders)
        self.continuous = len(self.mesh.low) > 0
        while self.refine(1, 0.0, math.inf):
            if len(self.mesh.low) > MOST_PANELS:
                raise HyptoolError(
                    f"the density of {law.text} is too irregular to integrate. Use a named family."
                )
        self._untilted_mesh = self.mesh
        if self.log_infinite < -1:  # the complement of a small probability is the more accurate
            self.log_finite = float(log_complement(as_floats(self.log_infinite)))
        else:
            self.log_finite = float(log_sum(self.points().log_w))

    def points(self) -> WeightedPoints:
        """Return the atoms, the remainders and the nodes of the current panels, in that order."""
        return joined(self.atoms, self.remainders, flattened(self.mesh))

    @cached_property
    @ignore_float_errors
    def sorted_points(self) -> WeightedPoints:
        """All points in the order of y, with weights that add up to 1. Later refinement is not reflected."""
        points = self.points()
        points = points.rows(np.argsort(points.y))
        return points._replace(log_w=points.log_w - log_sum(points.log_w))

    @cached_property
    def _log_cdf(self) -> dict[int, Array]:
        """For each sign, the log of the cumulative weight of the points in the order of sign * y."""
        return {sign: np.logaddexp.accumulate(self.sorted_points.log_w[::sign]) for sign in (1, -1)}

    def quantile(self, sign: int, log_p: float) -> float:
        """Return a value of sign * y that has a probability of at most exp(`log_p`) below it."""
        log_cdf = self._log_cdf[sign]
        index = min(int(np.searchsorted(log_cdf, log_p)), len(log_cdf) - 1)
        return float(sign * self.sorted_points.y[::sign][index])

    def log_beyond(self, sign: int, value: float) -> float:
        """Return roughly log P(sign * y > value), by adding up the weights of the points there."""
        points_beyond = np.searchsorted(-sign * self.sorted_points.y[::-sign], -value)
        return float(self._log_cdf[-sign][points_beyond - 1]) if points_beyond else -math.inf

    def extreme(self, sign: int) -> float:
        """Return the greatest possible sign * y, which is infinite at an open end."""
        return math.inf if sign in self.open_ends else float(sign * self.edge(sign).y[0])

    def edge(self, sign: int) -> WeightedPoints:
        """Return the one point at which sign * y, less its rounding error, is greatest.

        Taking off the error keeps a point that is extreme only through rounding from being chosen.
        """
        points = self.sorted_points
        return points.rows(np.argmax(sign * points.y - points.rounding_error, keepdims=True))

    def greatest(self, sign: int, limit: float) -> float:
        """Return the greatest sign * y among the points at which it is at most `limit`."""
        y = sign * self.points().y
        return float(y[y <= limit].max(initial=-np.inf))

    def rounding_error_at(self, value: float) -> float:
        """Return the rounding error of y near this value: the least among the neighbouring points."""
        index = int(np.searchsorted(self.sorted_points.y, value))
        return float(self.sorted_points.rounding_error[max(0, index - NEIGHBOURS) : index + NEIGHBOURS].min())

    def added_panels(self) -> int:
        return len(self.mesh.low) - len(self._untilted_mesh.low)

    def split_at(self, sign: int, limit: float, slack: float) -> None:
        """Split the panels that straddle sign * y = `limit`, until none passes it by more than `slack`."""
        if self.added_panels() > MOST_ADDED // 2:  # drop those made for earlier thresholds
            self.mesh = self._untilted_mesh
        if not self.continuous:
            return
        for _ in range(MOST_SPLITS):
            y = sign * self.mesh.y
            overshoots = y.max(axis=1) > limit + slack + TIE_MARGIN * self.mesh.rounding_error
            chosen = (y.min(axis=1) <= limit) & overshoots & (self.mesh.doubles() > FEWEST_DOUBLES)
            if not chosen.any() or self.added_panels() > MOST_ADDED:
                break
            self.mesh = quartered(self.statistic, self.law, self.mesh, chosen)

    @ignore_float_errors
    def refine(self, sign: int, tilt: float, limit: float) -> bool:
        """Split, once, each panel whose quadrature error is too large, and return whether there was any.

        The integral in question is E[exp(tilt sign y); sign y <= limit].
        """
        if not self.continuous:
            return False
        mesh, y = self.mesh, sign * self.mesh.y
        kept = y.min(axis=1) <= limit
        log_tilted = np.where(kept[:, None], mesh.log_w + tilt * y, -np.inf)
        off_mesh = joined(self.atoms, self.remainders)
        log_tilted_off_mesh = (off_mesh.log_w + tilt * sign * off_mesh.y)[sign * off_mesh.y <= limit]
        log_largest = max(log_tilted.max(), log_tilted_off_mesh.max(initial=-np.inf))
        weights = np.exp(log_tilted - log_largest)
        # The errors of the copies add up, so more copies need a tighter tolerance.
        tolerance = max(PANEL_TOLERANCE / math.sqrt(self.count), LEAST_PANEL_TOLERANCE)
        errors = quadrature_errors(mesh, weights, tilt * mesh.rounding_error)
        chosen = errors > tolerance * weights.sum(axis=1).sum()
        if not kept.all():  # the probability past the limit is needed too, without the tilt
            log_largest_past = mesh.log_w[~kept].max()
            if log_largest_past - log_largest + tilt * limit > LOG_NEGLIGIBLE:
                weights = np.where(kept[:, None], 0, np.exp(mesh.log_w - log_largest_past))
                chosen |= quadrature_errors(mesh, weights, as_floats(0)) > PANEL_TOLERANCE * weights.sum()
        chosen &= mesh.doubles() > FEWEST_DOUBLES  # a panel that spans only a few doubles cannot be split
        if chosen.any():
            self.mesh = quartered(self.statistic, self.law, mesh, chosen)
        return bool(chosen.any())

    def repeated(self, count: int) -> "Term":
        """Return the same term with another number of copies."""
        term = copy(self)
        term.count = count
        return term

    def split_by_side(self, value: float) -> list["Term"]:
        """Return the term conditioned on each side of `value`, which g takes at a turning point.

        The density of y is singular there. Given the side, that singularity is at an end of the range,
        where tilting can resolve it.

        The side with more probability close to the value comes first, and gets the points that tie with it.
        The other side gets the panels that straddle it. A side of probability 0 is left out.
        """
        y, margin = self.mesh.y, TIE_MARGIN * self.mesh.rounding_error
        below = y.max(axis=1) <= value + margin
        above = y.min(axis=1) >= value - margin
        if self.continuous:
            log_mass_per_distance = log_sum(self.mesh.log_w.T) - np.log(np.abs(y - value).max(axis=1))
            more_below = below[np.where(below != above, log_mass_per_distance, -np.inf).argmax()]
        else:
            more_below = self.log_beyond(1, value) < self.log_beyond(-1, -value)
        sign = 1 if more_below else -1  # the first side is sign * y <= sign * value
        first_panels = below if more_below else above

        def on_first_side(points: WeightedPoints) -> Array:
            tie = np.minimum(TIE_MARGIN * points.rounding_error, WIDEST_TIE)
            return np.asarray(sign * (points.y - value) <= tie)

        sides = (
            self._conditioned(first_panels, on_first_side, self.open_ends - {sign}),
            self._conditioned(~first_panels, lambda points: ~on_first_side(points), self.open_ends - {-sign}),
        )
        return [side for side in sides if side.log_finite > -np.inf]

    def within(self, low: float, high: float) -> "Term":
        """Return the term conditioned on low <= y <= high. A panel is in or out with its middle node."""

        def inside(y: Array) -> Array:
            return np.asarray((y >= low) & (y <= high))

        return self._conditioned(inside(self.mesh.y[:, MIDDLE]), lambda points: inside(points.y), set())

    def _conditioned(
        self, kept_panels: Array, keeps: Callable[[WeightedPoints], Array], open_ends: set[int]
    ) -> "Term":
        """Return a copy with the panels in the mask, and the atoms and remainders that `keeps` selects."""
        part = copy(self)
        for cached in ("sorted_points", "_log_cdf"):
            vars(part).pop(cached, None)
        part.mesh = part._untilted_mesh = self.mesh.rows(kept_panels)
        part.atoms = self.atoms.rows(keeps(self.atoms))
        part.remainders = self.remainders.rows(keeps(self.remainders))
        part.whole = False
        part.continuous = bool(kept_panels.any())
        part.open_ends = open_ends
        part.log_finite = float(log_sum(part.points().log_w))
        return part

    @ignore_float_errors
    def log_smooth_tail(self, sign: int, values: Array) -> Array:
        """Return log P(sign * y > value and y is not an atom, given that y is finite) for each value.

        It uses no quadrature: g is inverted on each monotone piece, and the law of X gives the probability.
        So it holds only for a `whole` term.
        """
        statistic = self.statistic
        cuts = statistic.cuts(sign * values)
        low, high = statistic.above(cuts) if sign > 0 else statistic.below(cuts)
        sloped = ~statistic.flat[:, 0]
        return as_floats(log_sum(self.law.log_between(low[sloped], high[sloped])) - self.log_finite)

    def tabulated_tail(self, sign: int, values: Array) -> Array:
        """Return `log_smooth_tail` by interpolation, for when inverting g at every value is too slow."""
        lowest, highest = ends = as_floats([-self.extreme(-sign), self.extreme(sign)])
        if sign not in self._tail_tables:
            low, median, high = (self.quantile(sign, math.log(p)) for p in (0.1, 0.5, 0.9))
            # A table keeps relative errors small, which is needless in a log near 0. So it holds log p - 1.
            self._tail_tables[sign] = Tabulated(
                lambda y: self.log_smooth_tail(sign, y) - 1, median, high - low or 1.0, ends
            )
        below = values < lowest - TABLE_MARGIN
        above = values > highest + TABLE_MARGIN
        log_everything = self.log_smooth_tail(sign, as_floats([-np.inf])) if below.any() else 0.0
        logs = np.where(below, log_everything, -np.inf)
        return recomputed_where(logs, ~(below | above), lambda y: self._tail_tables[sign](y) + 1, values)


def _finite_and_possible(points: WeightedPoints) -> WeightedPoints:
    return points.rows(np.isfinite(points.y) & (points.log_w > -np.inf))
