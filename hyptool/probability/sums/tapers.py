"""Smooth weights that cut the neighbourhood of a singular value out of one term's law.

A sharp cut would add singularities of its own, so the weight, a taper, falls smoothly from 1 to 0.
`singular_parts` puts the tapered terms together into parts of a sum.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, Panels, quadrature_errors, quartered, subdivided
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined

TAPER_DEPTH = 36  # the weight is exp(-36 (distance / radius)^6), which is lost in rounding at the radius
MOST_PANELS, MOST_ROUNDS = 2000, 40  # under one taper, and of splitting them
PANEL_TOLERANCE = 1e-14  # the error of one panel, as a share of the mass under the taper
PANELS_PER_RADIUS = 8  # at least, so that the taper is close to a polynomial on each


class Taper(NamedTuple):
    """A weight that is 1 from the first of some singular values to the last, and 0 `radius` beyond them."""

    values: Array  # ascending
    radius: float

    @property
    def low(self) -> float:
        return float(self.values[0]) - self.radius

    @property
    def high(self) -> float:
        return float(self.values[-1]) + self.radius

    def overlaps(self, mesh: Panels) -> Array:
        """Return for each panel whether any of it lies under the taper."""
        return np.asarray((mesh.y.max(axis=1) > self.low) & (mesh.y.min(axis=1) < self.high))

    def log_weight(self, y: Array) -> Array:
        distance = np.abs(y - np.clip(y, self.values[0], self.values[-1])) / self.radius
        square = distance * distance
        return as_floats(np.where(distance < 1, -TAPER_DEPTH * square * square * square, -np.inf))


def tapers_over(values: Array, radius: float) -> list[Taper]:
    """Return tapers that cover the values and do not overlap. Values that are close share one."""
    values = np.sort(values)
    gaps = np.flatnonzero(np.diff(values) > 2 * radius) + 1
    return [Taper(group, radius) for group in np.split(values, gaps) if len(group)]


def taper_weights(tapers: Sequence[Taper], y: Array) -> Array:
    """Return the weight at each y of the taper that covers it, or 0 if none does."""
    weights = np.zeros(len(y))
    for taper in tapers:
        under = (y > taper.low) & (y < taper.high)
        weights[under] = np.exp(taper.log_weight(y[under]))
    return weights


def transform_less_1(grid: FourierGrid, y: Array, w: Array) -> Array:
    """Return the sum of w exp(-i frequency y), less 1, at the grid's frequencies. w need not add up to 1."""
    nonzero = w != 0
    return np.asarray(grid.deviation(y[nonzero], w[nonzero]) + (w.sum() - 1))


def refined_under(tapers: Sequence[Taper], term: Term, mesh: Panels) -> Panels:
    """Return the mesh, split until the density, y and the taper are near polynomials on tapered panels.

    A part must be cut out on the same panels on which it is then resolved, or mass is lost between the two.
    """
    for taper in tapers:
        width = taper.high - taper.low
        for _ in range(MOST_ROUNDS):
            under = taper.overlaps(mesh)
            panels = mesh.rows(under)
            w = np.exp(panels.log_w - log_sum(panels.log_w.ravel()))
            integrand = w * (2 + (panels.y - taper.low) / width)  # rough if either the density or y is
            too_rough = quadrature_errors(panels, integrand, panels.rounding_error / width) > PANEL_TOLERANCE
            too_wide = np.ptp(panels.y, axis=1) > taper.radius / PANELS_PER_RADIUS + 4 * panels.rounding_error
            to_split = (too_rough | too_wide) & (panels.doubles() > FEWEST_DOUBLES)
            if not to_split.any() or len(to_split) > MOST_PANELS:
                break
            chosen = np.zeros(len(under), bool)
            chosen[under] = to_split
            mesh = quartered(term.statistic, term.law, mesh, chosen)
    return mesh


class TaperedTransforms(NamedTuple):
    """A tapered term on a grid. Both transforms are about its middle, divided by its mass, and less 1."""

    whole: Array
    cut_out: Array  # of what lies under the narrower tapers inside it
    inner: list["TaperedTerm"]  # the term under each of those


class TaperedTerm:
    """A term's law times one taper. `mesh` has the term's panels, and `points` all its other mass."""

    def __init__(self, term: Term, mesh: Panels, points: WeightedPoints, taper: Taper) -> None:
        self.term, self.taper = term, taper
        self.middle = (taper.low + taper.high) / 2
        self.points = points.rows(taper.log_weight(points.y) > -np.inf)
        self.mesh = mesh.rows(taper.overlaps(mesh))
        y, log_w, rounding_errors = joined(self.points, flattened(self.mesh))
        log_w = log_w + taper.log_weight(y) - term.log_finite
        self.log_mass = float(log_sum(log_w))
        self.rounding_error = float(np.exp(log_w - self.log_mass) @ rounding_errors)  # of y, on average
        self._transforms: dict[tuple[float, int], TaperedTransforms] = {}

    def transforms(self, grid: FourierGrid, inner: Sequence[Taper]) -> TaperedTransforms:
        """Return the transforms on the grid, with the narrower tapers `inner` cut out.

        They are kept, since the parts of a sum that share this tapered term mostly share their grid too.
        """
        key = (grid.step, len(inner))
        if key not in self._transforms:
            mesh = refined_under(inner, self.term, self.mesh)
            y, w = self._points_for(grid, mesh)
            self._transforms[key] = TaperedTransforms(
                whole=transform_less_1(grid, y, w * taper_weights([self.taper], y + self.middle)),
                cut_out=transform_less_1(grid, y, w * taper_weights(inner, y + self.middle)),
                inner=tapered_terms(self.term, mesh, self.points, inner),
            )
        return self._transforms[key]

    def _points_for(self, grid: FourierGrid, mesh: Panels) -> tuple[Array, Array]:
        """Return values from the middle, dense enough for the grid, and untapered weights over the mass."""
        log_unit = self.log_mass + self.term.log_finite
        y, w = mesh.y - self.middle, np.exp(mesh.log_w - log_unit)
        if len(y):
            y, w = subdivided(y, w, 4 * grid.step, 1e-16, grid.size // 2)
        return np.append(y, self.points.y - self.middle), np.append(w, np.exp(self.points.log_w - log_unit))


def tapered_terms(
    term: Term, mesh: Panels, points: WeightedPoints, tapers: Sequence[Taper]
) -> list[TaperedTerm]:
    """Return the term under each taper that covers any of its mass."""
    tapered = [TaperedTerm(term, mesh, points, taper) for taper in tapers]
    return [each for each in tapered if each.log_mass > -np.inf]
