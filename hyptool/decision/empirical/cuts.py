"""From cuts on a ranking, in which high values always speak for H1, to rules on the user's own score."""

import math
from collections.abc import Mapping
from itertools import chain

from hyptool.decision.empirical.statistic import STATISTIC
from hyptool.decision.rule import Rule
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import LARGEST, Array, as_floats
from hyptool.probability.region import Interval, union

EVERY_SCORE = (Interval(None, None),)


def sides_of(tail: Tail) -> tuple[Tail, ...]:
    return (Tail.LEFT, Tail.RIGHT) if tail == Tail.TWO else (tail,)


def as_scores(cuts: Array, side: Tail) -> Array:
    """Return cuts of that side's ranking as scores. Adding to 0.0 turns -0.0 into 0.0."""
    return as_floats(0.0 - cuts if side == Tail.LEFT else 0.0 + cuts)


def rules_beyond(cuts_by_side: Mapping[Tail, Array]) -> list[Rule]:
    """Return, for each problem of a batch, the rule that alarms strictly beyond its cut on any side."""
    by_side = [[_beyond(cut, side) for cut in cuts.tolist()] for side, cuts in cuts_by_side.items()]
    return [Rule(STATISTIC, union(chain(*pieces))) for pieces in zip(*by_side, strict=True)]


def rules_at_or_beyond(cuts: Array, side: Tail) -> list[Rule]:
    """Return, for each problem of a batch, the rule that alarms on its cut too."""
    return [Rule(STATISTIC, _at_or_beyond(cut, side)) for cut in cuts.tolist()]


def _beyond(cut: float, side: Tail) -> tuple[Interval, ...]:
    """Return the scores strictly beyond a cut of that side's ranking, and every score for NaN."""
    if math.isnan(cut):
        return EVERY_SCORE
    if cut == math.inf:
        return ()
    if cut == -math.inf:  # an unbounded interval would take in the infinite scores
        return _half_line(-LARGEST, side, closed=True)
    return _half_line(cut, side, closed=False)


def _at_or_beyond(cut: float, side: Tail) -> tuple[Interval, ...]:
    if cut == -math.inf:
        return EVERY_SCORE
    if cut == math.inf:  # only the infinite scores
        return _half_line(LARGEST, side, closed=False)
    return _half_line(cut, side, closed=True)


def _half_line(cut: float, side: Tail, closed: bool) -> tuple[Interval, ...]:
    if side == Tail.LEFT:
        return (Interval(None, 0.0 - cut, False, closed),)
    return (Interval(0.0 + cut, None, closed),)
