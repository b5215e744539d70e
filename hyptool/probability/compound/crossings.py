"""The theta at which a narrow conditional law, or an end of its support, passes a given x.

There the integrand has a spike or a jump, which could fall between a quadrature's nodes. So a panel must
end there. Each crossing is bracketed on the grid of theta, and then found by a root search.
"""

from functools import partial

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_batch, as_floats, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.distribution import Distribution

LOW_END, HIGH_END, CENTER = range(3)  # the rows of `positions`
NARROW = 1e-3  # a law is narrow if its spread is less than this share of its movement over a grid cell
FEWEST_DOUBLES = 1e7  # within a spread, for rounding to leave a density 7 digits
LOG_REMOTE = -1e4  # a mixing density this low decays too fast for a spike there to be all that matters


def positions(conditional: Conditional, theta: Array) -> Array:
    """Return, in rows, the ends of the conditional law's support, its centre and its spread at each theta."""
    law = conditional.at(as_batch(theta))
    return np.stack(np.broadcast_arrays(*law.support, law.center, law.spread, theta)[:-1])


class Crossings:
    @ignore_float_errors
    def __init__(self, mixing_law: Distribution, conditional: Conditional, grid: Array) -> None:
        self.mixing_law, self.conditional, self.grid = mixing_law, conditional, grid
        *self.on_grid, spreads = positions(conditional, grid)
        self.spreads = np.minimum(spreads[:-1], spreads[1:])
        # For each position, the grid's cells in which it moves enough to matter.
        low_moves, high_moves, center_moves = (np.abs(np.diff(row)) for row in self.on_grid)
        self.watched = [low_moves > 0, high_moves > 0, NARROW * center_moves > self.spreads]
        self.support_moves = bool(self.watched[LOW_END].any() or self.watched[HIGH_END].any())

    def _passes(self, row: int, x: Array) -> Array:
        """Tell, for each x and each cell of the grid, whether the position passes x there."""
        return np.asarray(np.diff(self.on_grid[row] > x[:, None], axis=1) & self.watched[row])

    def of(self, points: list[Array]) -> Array:
        """Return a row of theta for each integral. `points` has arrays with an x for each integral."""
        found = [np.empty((len(points[0]), 0))]
        for x in points:
            found += [self._roots(row, x) for row, cells in enumerate(self.watched) if cells.any()]
        edges = np.hstack(found)
        return as_floats(np.ceil(edges) if self.mixing_law.discrete else edges)

    def _roots(self, row: int, x: Array) -> Array:
        """Return the crossings of each x in a row. A short row is filled up with points of the grid."""
        passes = self._passes(row, x)
        cells = np.argsort(~passes, axis=1, kind="stable")[:, : passes.sum(axis=1).max()]
        low = self.grid[cells]
        if not cells.size:
            return as_floats(low)
        high = np.where(np.take_along_axis(passes, cells, axis=1), self.grid[cells + 1], low)
        sign = np.where(self.on_grid[row][cells] > x[:, None], -1, 1)
        excess = partial(self._excess, row, x[:, None], sign)
        bracket = Bracket(low, high, excess(low), excess(high))
        return find_root(excess, bracket, whole=self.mixing_law.discrete).low

    def _excess(self, row: int, x: Array, sign: Array, theta: Array) -> Array:
        return as_floats(sign * (positions(self.conditional, theta)[row] - x))

    def are_below_resolution(self, x: Array) -> Array:
        """Tell for each x whether the density has a spike there that doubles are too coarse to trace."""
        if self.mixing_law.discrete or not self.watched[CENTER].any():
            return np.zeros(len(x), bool)
        too_narrow = self.spreads < FEWEST_DOUBLES * EPSILON * np.abs(x)[:, None]
        log_densities = self.mixing_law.log_density(self.grid)
        matters = np.maximum(log_densities[:-1], log_densities[1:]) > LOG_REMOTE
        return np.asarray((self._passes(CENTER, x) & too_narrow & matters).any(axis=1))
