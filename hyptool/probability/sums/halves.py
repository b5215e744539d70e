"""The tail of a sum of discrete terms, from two lists that are each far shorter than the sum's own."""

import math

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.sums.atoms import ZERO, Atoms, added, lattice, repeated
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.lattices import NearLattice


class Halves:
    """All sums of a value from `left` and one from `right`, without listing them: they meet in the middle."""

    @ignore_float_errors
    def __init__(self, terms: list[tuple[Atoms, int]], tie: float, most: int, tilt: float) -> None:
        (one, count), *others = terms
        near = [NearLattice.of(one, count, tie) for one, count in terms]
        split = [each.parts(tie, most) if each and each.size() <= most else [] for each in near]
        if not (others or split[0]) and count > 1 and len(one.y) > 3 and not lattice(one.y, tie / count):
            half = repeated(one, count // 2, tie, most)
            left, right = half, added([half, one], tie, most) if count % 2 else half
        else:
            sides: tuple[list[Atoms], list[Atoms]] = [], []
            parts: list[Atoms] = []
            for (one, count), pieces in zip(terms, split, strict=True):
                parts += pieces or [repeated(one, count, tie, most)]
            for part in sorted(parts, key=lambda part: -len(part.y)):
                min(sides, key=lambda side: math.prod(len(each.y) for each in side)).append(part)
            right, left = (added(side, tie, most) for side in sides)
        if 0 < len(left.y) * len(right.y) <= 1 << 14:
            left, right = ZERO, added([left, right], tie, 1 << 14)
        self.left, self.right = sorted((left, right), key=lambda half: len(half.y))
        self.mass, self.tilt = left.mass() * right.mass(), tilt
        self._log_left = np.log(self.left.w) - tilt * self.left.y
        log_right = np.log(self.right.w) - tilt * self.right.y
        self._log_above = np.append(np.logaddexp.accumulate(log_right[::-1])[::-1], -np.inf)
        self._known: dict[float, float] = {}
        self._latest = np.zeros(len(self.left.y), np.intp)

    def transform(self, grid: FourierGrid) -> Array:
        left = grid.deviation(*self.left) + self.left.mass()
        right = left if self.right is self.left else grid.deviation(*self.right) + self.right.mass()
        return np.asarray(left * right)

    @ignore_float_errors
    def damped_tail(self, points: Array) -> Array:
        """The sum of w exp(-tilt (y - point)) over the sums y above each point."""
        if not (self.mass and len(points)):
            return np.zeros(len(points))
        if len(self.left.y) < 1 << 14:
            blocks = np.array_split(points, 1 + (len(points) * len(self.left.y) >> 18))
            return np.concatenate([self._summed(block, self._places(block)) for block in blocks])
        for point in sorted(set(points) - self._known.keys()):  # each is a pass over the atoms
            self._known[point] = self._summed(as_floats([point]), self._moved_places(point))[0]
        return as_floats([self._known[point] for point in points])

    def _places(self, points: Array) -> Array:
        """For each point and left value, the first right value that takes the sum above the point."""
        return np.searchsorted(self.right.y, points[:, None] - self.left.y[::-1], side="right")

    def _moved_places(self, point: float) -> Array:
        """Searches ask about ever closer points, for which few places differ from the latest."""
        needed, places, y = point - self.left.y[::-1], self._latest.copy(), self.right.y
        stale = (y.take(places - 1, mode="clip") > needed) | (y.take(places, mode="clip") <= needed)
        places[stale] = np.searchsorted(y, needed[stale], side="right")
        self._latest = places
        return places

    def _summed(self, points: Array, places: Array) -> Array:
        logs = self._log_left[::-1] + self._log_above.take(places) + self.tilt * points[:, None]
        return as_floats(np.exp(logs, out=logs).sum(axis=1))
