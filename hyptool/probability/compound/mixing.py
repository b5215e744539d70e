"""The mean of a function of theta over its mixing law, as an integral or a sum.

1. A fine grid covers the mixing law's support. Every parameter must be valid all over it.
2. The range of theta ends where a parameter gets too large or small to compute with. The probability
   beyond each end is put on that end, and its error is judged from how the function still changes there.
3. The range is cut into panels on the scale of the mixing law, which the quadrature refines as it needs.
"""

from contextlib import suppress
from fractions import Fraction

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_batch, as_floats, distinct, ignore_float_errors
from hyptool.numerics.logspace import log_difference, log_sum
from hyptool.numerics.quadrature import LogIntegrand, Panels, WholePanels, error_in_log, log_integrals
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import GREATEST, MOST_TRIALS

_DOUBLINGS = 2.0 ** np.arange(500)  # up to about 1e150
_GRID_DISTANCES = np.concatenate([np.arange(0, 4, 1 / 16), _DOUBLINGS[2:]])  # from the centre, in spreads
# The first panels end at these distances from the centre, and at these shares of the way from an end to it.
_PANEL_DISTANCES = as_floats([0, 2, 5, 12, 40, 1e3, 1e8, 1e30])
_PANEL_SHARES = as_floats([0.1, 1e-3, 1e-7, 1e-14, 1e-40])
_EXTREMENESS_LIMITS = (np.inf, 1e10, 1e6, 1e4)  # spreads from the centre, or 1 / spreads from an end
LOG_NEGLIGIBLE = np.log(1e-30)  # the probability of one outcome
MOST_MARKS = 300  # outcomes that each give the law of x a peak of its own
NEAREST_TO_AN_END = 4  # doubles
POLE_DISTANCE = 1e-9  # the power of a pole is measured this share of the way from it to the centre


class Mixing:
    """The values of theta, and their weights under `law`, over which `conditional` is averaged."""

    @ignore_float_errors
    def __init__(self, law: Distribution, conditional: Conditional) -> None:
        self.law = law
        self.center, self.spread = float(law.center), float(law.spread)
        self.ends = [float(end) for end in law.support]
        atoms = law.atoms()
        self.is_listed = atoms is not None
        grid = self._fine_grid() if atoms is None else atoms
        parameters = conditional.varying()
        for parameter in parameters:
            parameter.at(as_batch(grid))  # refuses an invalid value
        computable = np.all([parameter.is_computable(grid) for parameter in parameters], axis=0)
        if law.discrete:  # an outcome has a probability of its own, so it cannot be moved to a limit
            counts = (law.log_density(grid) > LOG_NEGLIGIBLE) | np.isin(grid, self.ends)
            for outcome in grid[counts & ~computable][:1]:
                conditional.at(Fraction(outcome))  # which says what is wrong with it
        places = np.flatnonzero(computable | self.is_listed)
        if len(places) < 2:
            raise HyptoolError("its parameters are then too large or too small. Check the units.")
        self.grid = self._buildable(grid[places[0] : places[-1] + 1], conditional)

    def _buildable(self, grid: Array, conditional: Conditional) -> Array:
        """Return the grid without extremes at which parameters no longer fit together, like s and s + 1."""
        to_ends = np.abs(grid[:, None] - as_floats(self.ends)).min(axis=1)
        extremeness = np.maximum(np.abs(grid - self.center) / self.spread, self.spread / to_ends)
        for limit in () if self.law.discrete else _EXTREMENESS_LIMITS:
            with suppress(HyptoolError):
                conditional.at(as_batch(kept := grid[extremeness < limit]))
                return as_floats(kept)
        conditional.at(as_batch(grid))
        return grid

    def _fine_grid(self) -> Array:
        low, high = self.ends
        points = [self.center + side * self.spread * _GRID_DISTANCES for side in (-1, 1)]
        points += [end + (self.center - end) / _DOUBLINGS for end in self.ends if np.isfinite(end)]
        if self.law.discrete:
            return distinct(
                np.clip(np.rint(distinct(*points)), max(low, -MOST_TRIALS), min(high, MOST_TRIALS))
            )
        grid = distinct(*points)
        margins = NEAREST_TO_AN_END * np.abs(np.nan_to_num(np.spacing(self.ends)))
        return as_floats(
            grid[(grid > low + margins[0]) & (grid < high - margins[1]) & (abs(grid) < GREATEST)]
        )

    def marked_values(self) -> Array:
        """Return the theta that can leave a mark on the law of x: corners, or the likelier outcomes."""
        if not self.law.discrete:
            corners = distinct(*self.law.corners())
            return distinct(np.clip(corners[np.isfinite(corners)], self.grid[0], self.grid[-1]))
        central = np.floor(self.center) + np.arange(-MOST_MARKS, MOST_MARKS + 1)
        outcomes = self.grid if self.is_listed else distinct(np.clip(central, self.grid[0], self.grid[-1]))
        return as_floats(outcomes[self.law.log_density(outcomes) > LOG_NEGLIGIBLE])

    def typical_values(self) -> Array:
        """Return the theta one spread below the centre, at the centre, and one spread above it."""
        wanted = self.center + self.spread * as_floats([-1, 0, 1])
        low, high = ((end + self.center) / 2 for end in self.ends)  # no more than halfway to an end
        places = np.searchsorted(self.grid, np.clip(wanted, low, high))
        return as_floats(self.grid[np.minimum(places, len(self.grid) - 1)])

    @ignore_float_errors
    def log_means(self, log_function: LogIntegrand, breaks: Array) -> tuple[Array, Array]:
        """Return the logs of the means of several functions of theta, and the errors of those logs.

        `breaks` has a row for each function, with any theta at which that function has a jump or a spike.
        """
        count = len(breaks)
        owners = np.arange(count)[:, None]
        if self.is_listed:
            logs = log_function(owners, np.tile(self.grid, (count, 1))) + self.law.log_density(self.grid)
            return log_sum(logs.T), np.zeros(count)

        at_ends = log_function(owners, np.tile(self.grid[[0, -1, 1, -2]], (count, 1))).T
        outer, inner = at_ends[:2], at_ends[2:]
        log_beyond, log_on_ends = self._log_masses_at_ends()
        log_changes = log_difference(np.maximum(outer, inner), np.minimum(outer, inner))
        log_known = log_sum(np.where(log_on_ends > -np.inf, log_on_ends + outer, -np.inf))

        def log_integrand(owner: Array, theta: Array) -> Array:
            return as_floats(log_function(owner, theta) + self.law.log_density(theta))

        edges = np.sort(np.hstack([np.tile(self._edges(), (count, 1)), breaks]), axis=1)
        log_mean, log_error = log_integrals(log_integrand, self._panels(edges), log_known)
        log_error = np.logaddexp(log_error, log_sum(log_beyond + log_changes))
        return log_mean, error_in_log(log_mean, log_error)

    def _log_masses_at_ends(self) -> tuple[Array, Array]:
        """Return, as columns, the log probability beyond each end of the grid, and that put on each end.

        They differ for whole numbers, whose panels leave out the last outcome.
        """
        low, high = self.grid[[0, -1]]
        step = 1 if self.law.discrete else 0
        lower, upper = self.law.log_tails(as_floats([low - step, high, high - step]))
        return as_floats([[lower[0]], [upper[1]]]), as_floats([[lower[0]], [upper[2]]])

    def _edges(self) -> Array:
        points = [self.center + side * self.spread * _PANEL_DISTANCES for side in (-1, 1)]
        points += [end + (self.center - end) * _PANEL_SHARES for end in self.ends if np.isfinite(end)]
        edges = np.clip(distinct(*points, *self.law.corners(), -np.inf, np.inf), self.grid[0], self.grid[-1])
        return distinct(np.rint(edges) if self.law.discrete else edges)

    def _panels(self, edges: Array) -> Panels:
        """Return the panels between the edges, which have a row for each integral."""
        owner = np.repeat(np.arange(len(edges)), edges.shape[1] - 1)
        low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
        side = (low / 2 + high / 2 > self.center).astype(int)
        if self.law.discrete:
            origin = np.where(
                side, low - 1 - (low - self.center).clip(0), high + 1 + (self.center - high).clip(0)
            )
            return WholePanels(owner, low, high, origin, np.zeros(len(low))).taken(low < high)
        # On each side of the centre, the origin is the end of the support, or else a point across the centre.
        across = np.clip(self.center + self.spread * as_floats([1, -1]), self.ends[0], self.ends[1])
        origins = np.where(np.isfinite(self.ends), self.ends, across)
        powers = as_floats([self._power_of_pole(end) for end in self.ends])
        return Panels(owner, low, high, origins[side], powers[side]).taken(low < high)

    def _power_of_pole(self, end: float) -> float:
        """Return p, if the density is like distance^p near this end with p < 0. Otherwise return 0."""
        if end == 0 or np.isinf(end):  # near 0, rounding does not change a distance
            return 0
        points = end + (self.center - end) * POLE_DISTANCE * as_floats([1, 2])
        power = np.diff(self.law.log_density(points)) / np.diff(np.log(np.abs(points - end)))
        return power.item() if -1 < power.item() < 0 else 0
