"""Laws with a common centre of symmetry get a region that is exactly symmetric, however level L is."""

from collections.abc import Sequence

import numpy as np

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, real
from hyptool.probability.score import Score
from hyptool.probability.searched import Function, Searched


def searched(laws: Sequence[Distribution], function: Function) -> Score:
    """The score for a function of the laws' densities."""
    centers = [part.mirror for law in laws for _, part in law.components()]
    if all(center is not None and np.all(center == centers[0]) for center in centers):
        return Mirrored(laws, function, real(centers[0]))
    return Searched(laws, function)


class Mirrored(Score):
    """The pieces right of the centre are searched, and those on the left are their images."""

    def __init__(self, laws: Sequence[Distribution], function: Function, center: Array) -> None:
        super().__init__(laws)
        self.center, self.half = center, Searched(laws, function, [center])
        self._kept = np.asarray((self.half.right > center).any(axis=1))
        left, right, anchor = map(self._folded, (self.half.left, self.half.right, self.half.anchor))
        self.left, self.right = self._both(right, left), self._both(left, right)
        self.anchor = np.concatenate([anchor[::-1], anchor])
        rising, flat = self.half.rising[self._kept], self.half.flat[self._kept]
        self.rising, self.flat = np.concatenate([~rising[::-1], rising]), np.concatenate([flat[::-1], flat])

    def _folded(self, x: Array) -> Array:
        return real(np.maximum(x[self._kept], self.center))

    def _both(self, reflected: Array, plain: Array) -> Array:
        return np.concatenate([2 * self.center - reflected[::-1], plain])

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self.half.evaluate(x)

    def cuts(self, threshold: Array, lean: float = 1) -> Array:
        cuts = self._folded(self.half.cuts(threshold, lean))
        return self._both(cuts, cuts)

    def blind_spots(self, cuts: Array) -> tuple[Array, Array] | None:
        on_right = np.broadcast_to(np.nan, (len(self._kept), cuts.shape[1])).copy()
        on_right[self._kept] = cuts[len(cuts) // 2 :]
        return self.half.blind_spots(on_right)
