"""The confusion matrix of actions on standard normals in the plane, where the boundaries are curves.

1. On a horizontal line, find where the cheapest action changes, as scan.py does but for many lines at once.
   Normal tails then give each action's probability on that line.
2. Integrate over the lines by adaptive Clenshaw-Curtis quadrature. Its nodes include the ends of a panel, so
   it notices a corner of a region wherever that lies.
"""

import math
from fractions import Fraction
from itertools import combinations

import numpy as np

from hyptool.decision.choices.cheapest import Cheapest
from hyptool.decision.choices.scan import SHARES_OF_CELL, beside_minimum
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import LOG_SQRT_2PI, log_sum
from hyptool.probability.families.normal import Normal

MOST_HYPOTHESES = MOST_ACTIONS = 16  # beyond these sizes, or this much work, a simulation takes over
MOST_WORK = 3 * 10**8  # likelihoods
TURN = 1.0  # radians; it keeps the boundaries of a symmetric figure from running along the lines
REACH = 40.0  # standard deviations beyond the means, where less than 1e-349 is left
FIRST_PANEL = 4.0  # its width, in standard deviations
ORDER = 16  # of the quadrature; every other node gives the estimate of its error
TOLERANCE = 1e-11  # of one panel, relative to the whole integral
NARROWEST = 1e-12  # a cell on a line, or a panel, relative to the size of the figure
AROUND_CROSSING = np.linspace(-12, 12, 13)  # values of the log ratio of two hypotheses, for the grid
EVEN_POINTS = 33
VALUES_AT_ONCE = 1 << 21


@ignore_float_errors
def curved_partition(means: Array, table: CostTable) -> Partition | None:
    """Return the confusion matrix, or None if that would take too long. `means` has a row for each law."""
    if len(means) > MOST_HYPOTHESES or len(table.choices) > MOST_ACTIONS:
        return None
    cos, sin = math.cos(TURN), math.sin(TURN)
    lines = _Lines(means @ as_floats([[cos, sin], [-sin, cos]]), table)
    bottom, top = lines.y.min() - REACH, lines.y.max() + REACH
    panels = math.ceil((top - bottom) / FIRST_PANEL)
    if panels * ORDER * lines.values_per_line > MOST_WORK:
        return None
    width = (top - bottom) / panels
    starts = bottom + width * np.arange(panels)
    nodes = (1 - np.cos(np.pi * np.arange(ORDER + 1) / ORDER)) / 2
    log_total = log_error = np.full((len(means), len(table.choices)), -np.inf)
    work = 0
    while len(starts):
        work += len(starts) * len(nodes) * lines.values_per_line
        if work > MOST_WORK:
            return None
        heights = (starts + width * nodes[:, None]).ravel()
        logs = lines.log_integrands(heights).reshape(len(nodes), len(starts), *log_total.shape)
        fine, rough = (_log_integral(each) + math.log(width) for each in (logs, logs[::2]))
        whole = np.logaddexp(log_total, log_sum(fine))
        errors = np.nan_to_num(np.abs(np.exp(fine - whole) - np.exp(rough - whole)))
        done = (errors.max(axis=(1, 2)) < TOLERANCE) | (width < lines.narrowest)
        log_total = np.logaddexp(log_total, log_sum(fine[done]))
        log_error = np.logaddexp(log_error, np.log(errors[done].sum(axis=0)) + whole)
        width /= 2
        starts = np.concatenate([starts[~done], starts[~done] + width])
    error = np.nan_to_num(np.exp(log_error - log_total)).max() + lines.narrowest * (REACH + lines.extent)
    return Partition(log_total, float(error), "numerical")


def _log_integral(logs: Array) -> Array:
    """Return the log of an integral over [0, 1], from logs at Chebyshev points along the first axis."""
    degrees = np.arange(len(logs))
    at_nodes = np.cos(np.pi * np.outer(degrees, degrees) / degrees[-1])
    weights = np.linalg.solve(at_nodes, np.where(degrees % 2, 0, 1 / (1 - degrees**2)))
    return log_sum(logs + np.log(weights)[:, None, None, None])


class _Lines:
    """The cheapest actions along horizontal lines. Points are sorted by their line, and then by x."""

    def __init__(self, means: Array, table: CostTable) -> None:
        self.x, self.y = means.T
        self.cheapest = Cheapest(table)
        self.actions = len(table.choices)
        self.extent = float(np.abs(means).max())
        self.narrowest = NARROWEST * (1 + self.extent)
        self.pairs = [(a, b) for a, b in combinations(range(len(means)), 2) if self.x[a] != self.x[b]]
        self.values_per_line = len(means) * (EVEN_POINTS + len(AROUND_CROSSING) * len(self.pairs))

    def _log_likelihoods(self, x: Array, y: Array) -> Array:
        return as_floats(np.outer(self.x, x) + np.outer(self.y, y) - (self.x**2 + self.y**2)[:, None] / 2)

    def _evaluate(self, x: Array, y: Array) -> tuple[Array, Array]:
        logs = self._log_likelihoods(x, y)
        return self.cheapest(logs).choice, self.cheapest.lead(logs)

    def _grid(self, heights: Array) -> Array:
        """Return a row of x for each line, dense wherever two hypotheses weigh about the same."""
        left, right = self.x.min() - REACH, self.x.max() + REACH
        at_zero = self._log_likelihoods(np.zeros(len(heights)), heights) + self.cheapest.log_weights[:, None]
        parts = [np.tile(np.linspace(left, right, EVEN_POINTS), (len(heights), 1))]
        for a, b in self.pairs:
            parts.append(np.add.outer(at_zero[b] - at_zero[a], AROUND_CROSSING) / (self.x[a] - self.x[b]))
        return np.sort(np.clip(np.nan_to_num(np.hstack(parts)), left, right))

    def log_integrands(self, heights: Array) -> Array:
        """Return the log of f(y) * P(action | y) by line, hypothesis and action."""
        blocks = np.array_split(heights, 1 + len(heights) * self.values_per_line // VALUES_AT_ONCE)
        return np.concatenate([self._log_integrands(block) for block in blocks])

    def _log_integrands(self, heights: Array) -> Array:
        line, x, choice = self._refined_points(heights)
        is_first = np.diff(line, prepend=-1) != 0
        starts = is_first | (np.diff(choice, prepend=-1) != 0)
        low = np.where(is_first, -np.inf, (x + np.roll(x, 1)) / 2)[starts]
        high = np.where(np.roll(is_first[starts], -1), np.inf, np.roll(low, -1))
        logs = np.full((len(heights), len(self.x), self.actions), -np.inf)
        standard = Normal(Fraction(0), Fraction(1))
        for hypothesis, mean in enumerate(self.x):
            places = line[starts], hypothesis, choice[starts]
            np.logaddexp.at(logs, places, standard.log_between(low - mean, high - mean))
        return as_floats(logs - (np.subtract.outer(heights, self.y) ** 2 / 2 + LOG_SQRT_2PI)[:, :, None])

    def _refined_points(self, heights: Array) -> tuple[Array, Array, Array]:
        """Return each point's line, x and choice. The choice changes only within the narrowest cells."""
        grid = self._grid(heights)
        is_new = np.diff(grid, prepend=-np.inf) > 0
        line, x = np.nonzero(is_new)[0], grid[is_new]
        choice, lead = self._evaluate(x, heights[line])
        while True:
            is_open = (choice[:-1] != choice[1:]) | beside_minimum(lead)
            cells = np.flatnonzero(is_open & (np.diff(x) > self.narrowest) & (np.diff(line) == 0))
            if not len(cells):
                return line, x, choice
            new = (x[cells] + SHARES_OF_CELL * (x[cells + 1] - x[cells])).T.ravel()
            before = np.repeat(cells + 1, len(SHARES_OF_CELL))
            new_choice, new_lead = self._evaluate(new, heights[line[before]])
            line, x = np.insert(line, before, line[before]), np.insert(x, before, new)
            choice, lead = np.insert(choice, before, new_choice), np.insert(lead, before, new_lead)
