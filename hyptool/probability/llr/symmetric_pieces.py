"""Laws with a common centre of symmetry get a region that is exactly symmetric, however level L is."""

from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.numerical_pieces import Function, NumericalPieces
from hyptool.probability.llr.piecewise import PiecewiseMonotone


def find_pieces(laws: Sequence[Distribution], function: Function) -> PiecewiseMonotone:
    """The score for a function of the laws' densities."""
    centers = [part.mirror for law in laws for _, part in law.components()]
    if all(center is not None and np.all(center == centers[0]) for center in centers):
        return SymmetricPieces(laws, function, as_floats(centers[0]))
    return NumericalPieces(laws, function)


class SymmetricPieces(PiecewiseMonotone):
    """The pieces right of the centre are searched, and those on the left are their images."""

    def __init__(self, laws: Sequence[Distribution], function: Function, center: Array) -> None:
        super().__init__(laws)
        self.center, self.half = center, NumericalPieces(laws, function, [center])
        self._kept = np.asarray((self.half.right > center).any(axis=1))
        left, right, anchor = map(self._folded, (self.half.left, self.half.right, self.half.anchor))
        self.left, self.right = self._both(right, left), self._both(left, right)
        self.anchor = np.concatenate([anchor[::-1], anchor])
        rising, flat = self.half.rising[self._kept], self.half.flat[self._kept]
        self.rising, self.flat = np.concatenate([~rising[::-1], rising]), np.concatenate([flat[::-1], flat])

    def _folded(self, x: Array) -> Array:
        return as_floats(np.maximum(x[self._kept], self.center))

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
