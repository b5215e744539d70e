"""A density that is constant between edges."""

from fractions import Fraction

import numpy as np

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, Random, Shape, real
from hyptool.probability.families.mixture import Mixture
from hyptool.probability.logspace import Tails, both_tails


class Histogram(Distribution):
    """No bin is empty."""

    tail_error = 1e-12

    def __init__(self, edges: Array, heights: Array) -> None:
        masses = heights * np.diff(edges)
        self.edges, self.heights, self.masses = edges, heights / masses.sum(), masses / masses.sum()
        self.parameters = ((edges.tobytes(), self.heights.tobytes()),)
        self._below = np.append(0, np.cumsum(self.masses))
        self._above = np.append(np.cumsum(self.masses[::-1])[::-1], 0)
        self.support = real(edges[0]), real(edges[-1])
        first, median, third = np.interp([0.25, 0.5, 0.75], self._below, edges)
        self.center, self.spread = real(median), real((third - first) / 1.35)

    def _bin(self, x: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], x, side="right")

    def _log_density(self, x: Array) -> Array:
        return real(np.log(self.heights[self._bin(x)]))

    def _log_tails(self, x: Array) -> Tails:
        k = self._bin(x)
        below = self._below[k] + self.heights[k] * (x - self.edges[k])
        above = self._above[k + 1] + self.heights[k] * (self.edges[k + 1] - x)
        return both_tails(np.log(np.minimum(below, above)), below < above)

    def corners(self) -> list[Array]:
        return list(map(real, self.edges))

    def moments(self) -> tuple[Exact, Exact]:
        middles, widths = (self.edges[:-1] + self.edges[1:]) / 2, np.diff(self.edges)
        mean = self.masses @ middles
        return real(mean), real(self.masses @ ((middles - mean) ** 2 + widths**2 / 12))

    def draw(self, random: Random, size: Shape) -> Array:
        return real(np.interp(random.random(size), self._below, self.edges))


def histogram(edges: Array, heights: Array) -> Distribution:
    """A component for each run of bins that are not empty."""
    runs = np.flatnonzero(np.diff(heights > 0, prepend=False, append=False)).reshape(-1, 2)
    parts = [Histogram(edges[start : stop + 1], heights[start:stop]) for start, stop in runs]
    masses = [Fraction(float(heights[a:b] @ np.diff(edges[a : b + 1]))) for a, b in runs]
    total = sum(masses)
    return Mixture([(mass / total, part) for mass, part in zip(masses, parts, strict=True)])
