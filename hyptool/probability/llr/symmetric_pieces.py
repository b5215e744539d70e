"""The monotone pieces of a statistic with no closed form, using the symmetry of the laws if they have one.

Where the statistic is nearly flat, rounding would put its cuts at different distances on the two sides
of the centre. So one side is searched and then reflected, which makes the region exactly symmetric.
"""

from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.numerical_pieces import NumericalPieces
from hyptool.probability.llr.piecewise import FunctionWithError, Intervals, PiecewiseMonotone


def find_pieces(laws: Sequence[Distribution], function: FunctionWithError) -> PiecewiseMonotone:
    """The monotone pieces of `function`, which must depend on x only through the laws' densities."""
    centers = [part.center_of_symmetry for law in laws for _, part in law.components()]
    if all(center is not None and np.all(center == centers[0]) for center in centers):
        return SymmetricPieces(laws, function, as_floats(centers[0]))
    return NumericalPieces(laws, function)


class SymmetricPieces(PiecewiseMonotone):
    """The numerical pieces to the right of `center`, preceded by their reflections about it."""

    def __init__(self, laws: Sequence[Distribution], function: FunctionWithError, center: Array) -> None:
        super().__init__(laws)
        self.center = center
        self.searched = searched = NumericalPieces(laws, function, breaks=[center])
        self._on_right = np.asarray((searched.right > center).any(axis=1))
        left, right = self._right_half(searched.left), self._right_half(searched.right)
        flat_point = self._right_half(searched.flat_point)
        rising, flat = searched.rising[self._on_right], searched.flat[self._on_right]
        # Reflection reverses the order of the pieces, and swaps each one's ends and direction.
        self.left = np.concatenate([self._reflected(right), left])
        self.right = np.concatenate([self._reflected(left), right])
        self.rising = np.concatenate([~rising[::-1], rising])
        self.flat = np.concatenate([flat[::-1], flat])
        self.flat_point = np.concatenate(
            [flat_point[::-1], flat_point]
        )  # a piece and its reflection have one value

    def _right_half(self, x: Array) -> Array:
        """Of one point for each searched piece, those of the pieces to the right of the centre."""
        return as_floats(np.maximum(x[self._on_right], self.center))

    def _reflected(self, x: Array) -> Array:
        return as_floats(2 * self.center - x[::-1])

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self.searched.evaluate(x)

    def cuts(self, threshold: Array, margin: float = 1) -> Array:
        cuts = self._right_half(self.searched.cuts(threshold, margin))
        return np.concatenate([self._reflected(cuts), cuts])

    def unevaluated_intervals(self, cuts: Array) -> Intervals | None:
        """The unevaluated intervals to the right of the centre, and their reflections."""
        searched_cuts = np.full((len(self._on_right), cuts.shape[1]), np.nan)  # NaN leaves a piece out
        searched_cuts[self._on_right] = cuts[len(cuts) // 2 :]
        on_right = self.searched.unevaluated_intervals(searched_cuts)
        if on_right is None:
            return None
        low, high = on_right
        return np.concatenate([self._reflected(high), low]), np.concatenate([self._reflected(low), high])
