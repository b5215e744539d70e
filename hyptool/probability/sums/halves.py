"""The upper tail of a sum of discrete terms, by meeting in the middle.

1. Split the terms into two halves, and list the atoms of each half's sum. Either list has about the square
   root of the length that the whole sum's would have.
2. Accumulate the weights of the right half from the top.
3. For a threshold, find by binary search which right values take each left value above it.
"""

import math

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.sums.atoms import ZERO, Atoms, added, lattice_span, mass_of_copies, repeated
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.lattices import NearLattice

MOST_LISTED_WHOLE = 1 << 14  # pairs of atoms; so few are quicker to search as one list
FEW_VALUES, LONGEST_WHOLE = 4, 1 << 21  # copies of a term with so few values may make one list this long
LONG_HALF = 1 << 14  # from this many left atoms on, thresholds are taken one at a time, and remembered
BLOCK_SIZE = 1 << 18  # thresholds times left atoms in one array


class Halves:
    """The law of a sum, as the sum of two independent lists of atoms: `left`, the shorter, and `right`.

    Args:
        terms: each term's tilted law, with its number of copies.
        tie: values this close count as equal.
        most: the most atoms in one half. If some are left out, `mass` falls short.
        tilt: the terms were weighted by exp(tilt y), which `damped_tail` undoes.
    """

    @ignore_float_errors
    def __init__(self, terms: list[tuple[Atoms, int]], tie: float, most: int, tilt: float) -> None:
        left, right = _two_halves(terms, tie, most)
        if 0 < len(left.y) * len(right.y) <= MOST_LISTED_WHOLE:
            left, right = ZERO, added([left, right], tie, MOST_LISTED_WHOLE)
        self.left, self.right = sorted((left, right), key=lambda half: len(half.y))
        self.mass = left.mass() * right.mass()
        self.tilt = tilt
        # The logs of w exp(-tilt y): of each left atom, and summed over the right atoms from each index on.
        self._log_left = np.log(self.left.w) - tilt * self.left.y
        log_right = np.log(self.right.w) - tilt * self.right.y
        self._log_right_from = np.append(np.logaddexp.accumulate(log_right[::-1])[::-1], -np.inf)
        self._known_tails: dict[float, float] = {}
        self._latest_indices = np.zeros(len(self.left.y), np.intp)

    def transform(self, grid: FourierGrid) -> Array:
        """Return the Fourier transform of the listed sums, at the grid's frequencies."""
        left = grid.deviation(*self.left) + self.left.mass()
        right = left if self.right is self.left else grid.deviation(*self.right) + self.right.mass()
        return np.asarray(left * right)

    @ignore_float_errors
    def damped_tail(self, thresholds: Array) -> Array:
        """Return E[exp(-tilt (S - t)); S > t] for each threshold t, where S is the tilted sum."""
        if not (self.mass and len(thresholds)):
            return np.zeros(len(thresholds))
        if len(self.left.y) < LONG_HALF:
            blocks = np.array_split(thresholds, 1 + len(thresholds) * len(self.left.y) // BLOCK_SIZE)
            return np.concatenate([self._tails(block, self._first_above(block)) for block in blocks])
        for t in sorted(set(thresholds) - self._known_tails.keys()):
            self._known_tails[t] = self._tails(as_floats([t]), self._first_above_from_latest(t))[0]
        return as_floats([self._known_tails[t] for t in thresholds])

    def _first_above(self, thresholds: Array) -> Array:
        """Return the index of the first right value that takes each left value above each threshold.

        The shape is (thresholds, left atoms). The left values go in falling order, so that the keys of the
        search rise, which is faster.
        """
        return np.searchsorted(self.right.y, thresholds[:, None] - self.left.y[::-1], side="right")

    def _first_above_from_latest(self, t: float) -> Array:
        """Return `_first_above` for one threshold, searching only where the previous answer no longer holds.

        A root search asks about ever closer thresholds, so few indices change.
        """
        needed = t - self.left.y[::-1]
        indices = self._latest_indices.copy()
        too_high = self.right.y.take(indices - 1, mode="clip") > needed
        too_low = self.right.y.take(indices, mode="clip") <= needed
        changed = too_high | too_low
        indices[changed] = np.searchsorted(self.right.y, needed[changed], side="right")
        self._latest_indices = indices
        return indices

    def _tails(self, thresholds: Array, first_above: Array) -> Array:
        logs = self._log_left[::-1] + self._log_right_from.take(first_above) + self.tilt * thresholds[:, None]
        return as_floats(np.exp(logs, out=logs).sum(axis=1))


def _two_halves(terms: list[tuple[Atoms, int]], tie: float, most: int) -> tuple[Atoms, Atoms]:
    """Return two independent lists of atoms, of similar length, whose sum has the law of the terms' sum."""
    near_lattice_parts = [_near_lattice_parts(one, count, tie, most) for one, count in terms]
    if len(terms) == 1 and not near_lattice_parts[0]:
        one, count = terms[0]
        # Halving the copies pays only if the list grows fast with their number.
        if count > 1 and len(one.y) > 3 and not lattice_span(one.y, tie / count):
            half = repeated(one, count // 2, tie, most)
            if _whole_list_is_quicker(one, count, half):
                return ZERO, repeated(one, count, tie, LONGEST_WHOLE)
            other_half = added([half, one], tie, most) if count % 2 else half
            return half, other_half

    parts: list[Atoms] = []
    for (one, count), split in zip(terms, near_lattice_parts, strict=True):
        parts += split or [repeated(one, count, tie, most)]
    left: list[Atoms] = []
    right: list[Atoms] = []
    for part in sorted(parts, key=lambda part: -len(part.y)):
        shorter = min(right, left, key=lambda side: math.prod(len(each.y) for each in side))
        shorter.append(part)
    return added(left, tie, most), added(right, tie, most)


def _whole_list_is_quicker(one: Atoms, count: int, half: Atoms) -> bool:
    """Return whether to list the sum of all the copies, given the list for half of them.

    A threshold then takes one binary search, instead of one for each atom of a half. With k values, the
    whole list is at most about 2^(k - 1) times as long as a complete half.
    """
    is_complete = math.isclose(half.mass(), mass_of_copies(one.mass(), count // 2), rel_tol=1e-14)
    return is_complete and len(one.y) <= FEW_VALUES and len(half.y) * 2 ** (len(one.y) - 1) <= LONGEST_WHOLE


def _near_lattice_parts(one: Atoms, count: int, tie: float, most: int) -> list[Atoms]:
    """Return independent parts of the copies' sum if most values lie on a lattice, and else no parts."""
    near = NearLattice.of(one, count, tie)
    return near.parts(tie, most) if near and near.size() <= most else []
