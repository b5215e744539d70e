"""A costly smooth function of x, replaced by Chebyshev interpolants wherever it is asked for often.

1. The line is cut into cells, which double in width with their distance from a centre, and halve
   towards a finite end, where the function may be singular.
2. Values come from the function itself, until those in one cell have cost as much as a fit would.
3. That cell is then fitted. If the polynomial has not converged, the cell is halved and both halves start
   afresh. So the work is at most about twice that of the better of the two ways.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors

NODES = 32
CHECKED_COEFFICIENTS = 6
# Costs, in evaluations at one point.
COST_OF_A_CALL = 20
COST_OF_A_FIT = NODES + 10
MOST_REMEMBERED = 4096  # values that came from the function itself
_DISTANCES = np.append(0, 2.0 ** np.arange(40))  # of the cells' edges from the centre, in spreads


class _Cells(NamedTuple):
    """Cell k is [edges[k], edges[k + 1]). Its row of `coefficients` is NaN until it is fitted."""

    edges: Array
    coefficients: Array
    costs: Array  # of the values in it so far

    def index_of(self, x: Array) -> Array:
        return np.clip(np.searchsorted(self.edges, x, side="right") - 1, 0, len(self.costs) - 1)

    def values_at(self, x: Array) -> Array:
        """Return the interpolants' values, and NaN where x is in no fitted cell."""
        index = self.index_of(x)
        values = np.full(len(x), np.nan)
        fitted = np.flatnonzero(~np.isnan(self.coefficients[index, 0]) & self.covers(x))
        if len(fitted):
            index = index[fitted]
            low, high = self.edges[index], self.edges[index + 1]
            places = 2 * (x[fitted] - low) / (high - low) - 1
            values[fitted] = chebyshev.chebval(places, self.coefficients[index].T, tensor=False)
        return values

    def covers(self, x: Array) -> Array:
        return np.asarray((x >= self.edges[0]) & (x < self.edges[-1]))


class Interpolant:
    """`function` to within the absolute `tolerance`, for x between two `ends`.

    With `whole`, it is defined only at whole numbers. Its state is replaced and never altered, so threads
    can share it.
    """

    def __init__(
        self,
        function: Callable[[Array], Array],
        center: float,
        spread: float,
        ends: Array,
        tolerance: float,
        whole: bool = False,
    ) -> None:
        self.function, self.tolerance, self.whole = function, tolerance, whole
        near_ends = [end + (center - end) / _DISTANCES[1:] if np.isfinite(end) else [end] for end in ends]
        edges = distinct(center + spread * np.append(-_DISTANCES, _DISTANCES), *near_ends)
        edges = np.clip(edges[np.isfinite(edges)], near_ends[0][-1], near_ends[1][-1])
        edges = distinct(np.rint(edges) if whole else edges)
        if len(edges) == 1:
            edges = np.repeat(edges, 2)
        self._cells = _Cells(edges, np.full((len(edges) - 1, NODES), np.nan), np.zeros(len(edges) - 1))
        self._remembered: dict[float, float] = {}

    @ignore_float_errors
    def __call__(self, x: Array) -> Array:
        values = self._cells.values_at(x.ravel())
        missing = np.isnan(values)
        if missing.any():
            points, index = np.unique(x.ravel()[missing], return_inverse=True)
            values[missing] = self._at_unfitted(points)[index]
        return values.reshape(x.shape)

    def _at_unfitted(self, x: Array) -> Array:
        remembered = self._remembered
        values = np.full(len(x), np.nan)
        new = np.ones(len(x), bool)
        if len(x) <= MOST_REMEMBERED:
            new = np.array([point not in remembered for point in x.tolist()])
            values[~new] = [remembered[point] for point in x[~new].tolist()]
        while new.any() and self._fit_where_it_pays(x[new]):
            values[new] = self._cells.values_at(x[new])
            new &= np.isnan(values)
        if new.any():
            values[new] = self.function(x[new])
            if len(remembered) + new.sum() <= MOST_REMEMBERED:
                self._remembered = remembered | dict(zip(x[new].tolist(), values[new].tolist(), strict=True))
        return values

    def _fit_where_it_pays(self, x: Array) -> bool:
        """Charge these points to their cells, and fit any that has cost enough. Tell if there was one."""
        cells = self._cells
        counts = np.bincount(cells.index_of(x[cells.covers(x)]), minlength=len(cells.costs))
        costs = cells.costs + counts * (1 + COST_OF_A_CALL / len(x))
        resolution = np.spacing(np.abs(cells.edges[1:]))
        has_room = np.diff(cells.edges) > np.maximum(NODES**2 * resolution, 2 * NODES if self.whole else 0)
        chosen = np.flatnonzero((counts > 0) & (costs >= COST_OF_A_FIT) & has_room)
        self._cells = self._fitted(cells, chosen) if len(chosen) else cells._replace(costs=costs)
        return bool(len(chosen))

    def _fitted(self, cells: _Cells, chosen: Array) -> _Cells:
        """Return the cells with each chosen one either fitted or halved."""
        low, high = cells.edges[chosen, None], cells.edges[chosen + 1, None]
        points = self._nodes(low, high)
        at_nodes = self.function(points.ravel()).reshape(points.shape)
        to_coefficients = np.linalg.inv(
            chebyshev.chebvander(2 * (points - low) / (high - low) - 1, NODES - 1)
        )
        found = np.einsum("kcn,kn->kc", to_coefficients, at_nodes)
        allowed = self.tolerance + 8 * EPSILON * np.abs(at_nodes).min(axis=1)
        converged = np.abs(found[:, -CHECKED_COEFFICIENTS:]).max(axis=1) < allowed

        coefficients, costs = cells.coefficients.copy(), cells.costs.copy()
        coefficients[chosen[converged]] = found[converged]
        costs[chosen] = 0
        after = chosen[~converged] + 1
        middles = (low / 2 + high / 2)[~converged, 0]
        return _Cells(
            np.insert(cells.edges, after, np.rint(middles) if self.whole else middles),
            np.insert(coefficients, after, np.nan, axis=0),
            np.insert(costs, after, 0),
        )

    def _nodes(self, low: Array, high: Array) -> Array:
        """Return Chebyshev's nodes in a row for each cell, moved inside it and, if need be, made whole."""
        points = low + (high - low) * (chebyshev.chebpts2(NODES) + 1) / 2
        if not self.whole:
            return as_floats(np.clip(points, np.nextafter(low, high), np.nextafter(high, low)))
        counts = np.arange(NODES)
        return as_floats(np.clip(np.rint(points), low + counts, high - 1 - counts[::-1]))
