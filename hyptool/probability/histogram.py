"""Laws whose density is constant within each bin, and the bins of a SciPy `rv_histogram`."""

from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, Exact, Random, Shape, as_floats, distinct
from hyptool.numerics.logspace import Tails, both_tails
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture

FIRST_GRID = 1 << 14  # points with which the search for bin edges starts
IQR_PER_SD = 1.35  # of a normal law
POINTS_PER_BIN = 8  # on average, so that no cell of the grid holds a run of bins that cancel out


class Histogram(Distribution):
    """Bin k runs from edges[k] to edges[k + 1], with a density proportional to heights[k] > 0."""

    tail_error = 1e-12

    def __init__(self, edges: Array, heights: Array) -> None:
        masses = heights * np.diff(edges)
        self.edges = edges
        self.heights = heights / masses.sum()
        self.masses = masses / masses.sum()
        self.parameters = ((edges.tobytes(), self.heights.tobytes()),)  # so that `same_as` can compare them
        self._below = np.append(0, np.cumsum(self.masses))  # P(X <= each edge)
        self._above = np.append(np.cumsum(self.masses[::-1])[::-1], 0)  # P(X > each edge)
        self.support = as_floats(edges[0]), as_floats(edges[-1])
        lower_quartile, median, upper_quartile = np.interp([0.25, 0.5, 0.75], self._below, edges)
        self.center = as_floats(median)
        self.spread = as_floats((upper_quartile - lower_quartile) / IQR_PER_SD)

    def _bin(self, x: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], x, side="right")

    def _log_density(self, x: Array) -> Array:
        return as_floats(np.log(self.heights[self._bin(x)]))

    def _log_tails(self, x: Array) -> Tails:
        k = self._bin(x)
        below = self._below[k] + self.heights[k] * (x - self.edges[k])
        above = self._above[k + 1] + self.heights[k] * (self.edges[k + 1] - x)
        return both_tails(np.log(np.minimum(below, above)), below < above)

    def corners(self) -> list[Array]:
        return list(map(as_floats, self.edges))

    def moments(self) -> tuple[Exact, Exact]:
        middles = (self.edges[:-1] + self.edges[1:]) / 2
        widths = np.diff(self.edges)
        mean = self.masses @ middles
        return as_floats(mean), as_floats(self.masses @ ((middles - mean) ** 2 + widths**2 / 12))

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(np.interp(random.random(size), self._below, self.edges))


def histogram(edges: Array, heights: Array) -> Distribution:
    """The law of a histogram that may have empty bins: a mixture of its runs of non-empty ones."""
    runs = np.flatnonzero(np.diff(heights > 0, prepend=False, append=False)).reshape(-1, 2)
    parts = [Histogram(edges[start : stop + 1], heights[start:stop]) for start, stop in runs]
    masses = [Fraction(float(heights[start:stop] @ np.diff(edges[start : stop + 1]))) for start, stop in runs]
    total = sum(masses)
    return Mixture([(mass / total, part) for mass, part in zip(masses, parts, strict=True)])


def bin_edges(law: Any, points: int = FIRST_GRID) -> Array:
    """The bin edges of an `rv_histogram`, found as the jumps of its density: SciPy does not publish them.

    A cell of a grid holds a jump if the densities at its ends differ, or do not explain its probability.
    Such cells are halved until their ends are neighbouring doubles.
    """
    start, end = law.support()
    shares = np.linspace(0, 1, points)
    around_zero = [0, np.nextafter(0, -1)]  # halving would take a thousand steps to reach a jump there
    grid = distinct(np.clip([*np.linspace(start, end, points), *law.ppf(shares), *around_zero], start, end))
    low, high = grid[:-1], grid[1:]
    edges = [as_floats([start, end])]
    while len(low):
        height = law.pdf(low)
        middle = low + (high - low) / 2
        jumps = height != law.pdf(high)
        unexplained = np.abs(law.cdf(high) - law.cdf(low) - height * (high - low)) > 16 * EPSILON
        divisible = (low < middle) & (middle < high)
        edges.append(high[jumps & ~divisible])
        halved = (jumps | unexplained) & divisible
        low, high = np.append(low[halved], middle[halved]), np.append(middle[halved], high[halved])
    found = distinct(*edges)
    if len(found) * POINTS_PER_BIN > points:  # the grid was too coarse for so many bins
        return bin_edges(law, 2 * POINTS_PER_BIN * len(found))
    return found
