"""From cuts on a ranking, in which high values always speak for H1, to regions of the user's own score."""

import math
from collections.abc import Sequence
from itertools import chain

from hyptool.decision.model import Tail
from hyptool.numerics.exact import LARGEST, Array, as_floats
from hyptool.probability.region import Interval, Region, union


def as_scores(cuts: Array, side: Tail) -> Array:
    """Return cuts of that side's ranking as scores. Adding to 0.0 turns -0.0 into 0.0."""
    return as_floats(0.0 - cuts if side == Tail.LEFT else 0.0 + cuts)


def regions_beyond(rays: Sequence[tuple[Array, Tail]]) -> list[Region]:
    """Return each problem's region, given the cuts of all the problems on each of one or two sides."""
    by_side = [[_beyond(cut, side) for cut in cuts.tolist()] for cuts, side in rays]
    return [union(chain(*pieces)) for pieces in zip(*by_side, strict=True)]


def _beyond(cut: float, side: Tail) -> tuple[Interval, ...]:
    """Return the scores strictly beyond a cut of that side's ranking, and every score for NaN."""
    if math.isnan(cut):
        return (Interval(None, None),)
    if cut == math.inf:
        return ()
    edge, closed = max(cut, -LARGEST), cut == -math.inf  # an open end would take in the infinite scores
    return (
        Interval(None, 0.0 - edge, False, closed)
        if side == Tail.LEFT
        else Interval(edge + 0.0, None, closed),
    )


def scores_from(cut: float, side: Tail) -> tuple[Interval, ...]:
    """Return the scores at or beyond a cut of that side's ranking."""
    if cut == -math.inf:
        return (Interval(None, None),)
    edge, closed = min(cut, LARGEST), cut < math.inf
    if side == Tail.LEFT:
        return (Interval(None, 0.0 - edge, False, closed),)
    return (Interval(edge + 0.0, None, closed),)
