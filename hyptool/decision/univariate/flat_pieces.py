"""Meets a constraint that no threshold meets, because a statistic of a continuous x is flat at that level.

Where L is constant, any part of the stretch with the same probability gives the same error rates. So no coin
is needed: the boundary moves through the stretch until the constraint holds. The same serves where the
statistic is constant only to within rounding.

"Cuts" are a region's boundaries, one in each monotone piece of the statistic, with shape (pieces, batch).
"""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.llr.piecewise import PiecewiseMonotone

Excess = Callable[[Array], Array]  # from cuts to the constraint's excess, above 0 if the region is too large
CutPath = Callable[[Array], Array]  # from a parameter to cuts, whose region grows with the parameter


def split_by_position(
    statistic: PiecewiseMonotone, excess: Excess, smaller: Array, larger: Array
) -> tuple[Array, Array]:
    """Returns cuts between `smaller` and `larger` that meet the constraint, as a new (smaller, larger).

    The two are equal, or else lie a double apart on either side of the solution. The cuts on sloped pieces
    move first, all together; then those on flat pieces, one piece at a time from the left.
    """
    sloped = ~statistic.flat & (larger != smaller)
    if sloped.any():
        path = _moving_together(statistic, smaller, np.where(sloped, larger, smaller))
        smaller, larger = _solve_along(path, excess, as_floats(0), as_floats(1), larger)
    for piece in np.flatnonzero(((larger != smaller) & statistic.flat).any(axis=1)):
        outward = np.where(statistic.rising[piece], -1.0, 1.0)  # the direction in which the region grows
        path = _moving_one(smaller, int(piece), outward)
        start, end = outward * smaller[piece], outward * larger[piece]
        smaller, larger = _solve_along(path, excess, start, end, larger)
    return smaller, larger


def _moving_together(statistic: PiecewiseMonotone, start: Array, end: Array) -> CutPath:
    """Returns the path on which every cut goes from `start` to `end` as a share goes from 0 to 1.

    Moving them together keeps a symmetric region symmetric. An infinite end is approached along a hyperbola.
    """
    h0 = statistic.laws[0]
    scale_from_infinity = np.sign(start) * (np.abs(end - h0.center) + h0.spread)

    def path(share: Array) -> Array:
        straight = start + share * (end - start)
        from_infinity = end + scale_from_infinity * (1 / share - 1)
        to_infinity = start + np.sign(end) * h0.spread * share / (1 - share)
        across_the_line = h0.center + np.sign(start) * h0.spread * (1 / share - 1 / (1 - share))
        cuts = np.where(np.isinf(start), from_infinity, straight)
        cuts = np.where(np.isinf(end), to_infinity, cuts)
        cuts = np.where(np.isinf(start) & np.isinf(end), across_the_line, cuts)
        cuts = np.where(share == 0, start, cuts)
        return np.where((start == end) | (share == 1), end, cuts)

    return path


def _moving_one(cuts: Array, piece: int, outward: Array) -> CutPath:
    """Returns the path on which one piece's cut is at outward * parameter, and the others stay."""
    chosen = (np.arange(len(cuts)) == piece)[:, None]
    return lambda position: np.where(chosen, outward * position, cuts)


def _solve_along(
    path: CutPath, excess: Excess, start: Array, end: Array, larger: Array
) -> tuple[Array, Array]:
    """Returns the cuts on either side of the root of the excess, between two parameters of the path.

    If the region is still too small at the path's end, that end and the old `larger` come back.
    """
    at_start, at_end = excess(path(start)), excess(path(end))
    takes_all = at_end <= 0
    bracket = Bracket(np.where(takes_all, end, start), end, np.where(takes_all, 0, at_start), at_end)
    root = find_root(lambda parameter: excess(path(parameter)), bracket)
    return path(root.low), np.where(at_end < 0, larger, path(root.high))
