"""Meeting a goal where no threshold does, since a continuous L is flat, or is so to rounding.

Any part of such a stretch gives the same errors, so the cuts move through it in place of a coin.
"""

from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.llr.piecewise import PiecewiseMonotone

Function = Callable[[Array], Array]


def split_by_position(
    score: PiecewiseMonotone, excess: Function, smaller: Array, larger: Array
) -> tuple[Array, Array]:
    """Cuts between the two given that meet the goal, or else lie on either side of it, a double apart."""
    sloped = ~score.flat & (larger != smaller)
    if sloped.any():
        path = _in_step(score, smaller, np.where(sloped, larger, smaller))
        smaller, larger = _along(excess, path, as_floats(0), as_floats(1), larger)
    for piece in np.flatnonzero(((larger != smaller) & score.flat).any(axis=1)):
        outward = np.where(score.rising[piece], -1.0, 1.0)
        path = _alone(smaller, int(piece), outward)
        smaller, larger = _along(excess, path, outward * smaller[piece], outward * larger[piece], larger)
    return smaller, larger


def _in_step(score: PiecewiseMonotone, start: Array, end: Array) -> Function:
    """All cuts at once, by a share from 0 to 1, so that a symmetric region stays symmetric."""
    center = score.laws[0].center
    reach = np.sign(start) * (np.abs(end - center) + score.laws[0].spread)

    def path(share: Array) -> Array:
        cuts = np.where(np.isinf(start), end + reach * (1 / share - 1), start + share * (end - start))
        cuts = np.where(
            np.isinf(end), start + np.sign(end) * score.laws[0].spread * share / (1 - share), cuts
        )
        both_infinite = center + np.sign(start) * score.laws[0].spread * (1 / share - 1 / (1 - share))
        cuts = np.where(np.isinf(start) & np.isinf(end), both_infinite, cuts)
        return np.where((start == end) | (share == 1), end, np.where(share == 0, start, cuts))

    return path


def _alone(cuts: Array, piece: int, outward: Array) -> Function:
    chosen = (np.arange(len(cuts)) == piece)[:, None]
    return lambda position: np.where(chosen, outward * position, cuts)


def _along(excess: Function, path: Function, start: Array, end: Array, larger: Array) -> tuple[Array, Array]:
    at_start, at_end = excess(path(start)), excess(path(end))
    whole = Bracket(np.where(at_end <= 0, end, start), end, np.where(at_end <= 0, 0, at_start), at_end)
    found = find_root(lambda x: excess(path(x)), whole)
    return path(found.low), np.where(at_end < 0, larger, path(found.high))
