"""Observed scores under each hypothesis, and the errors that each cut makes on them."""

from bisect import bisect_left
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import NO_NEAR_TIE
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors

MOST_CUTS = 10_000  # a longer curve is thinned
NEAR_TIE = 1e-12


class Corners(NamedTuple):
    """Cuts in order of growing alarms, starting from none. Each catches more of H1 than the last."""

    false_alarms: Array
    hits: Array


def above(ordered: Array, cuts: Array) -> Array:
    return np.asarray(len(ordered) - np.searchsorted(ordered, cuts, "right"))


def at_least(ordered: Array, values: Array) -> Array:
    return np.asarray(len(ordered) - np.searchsorted(ordered, values, "left"))


class Ranking:
    """Sorted scores, of which the high ones speak for H1."""

    def __init__(self, h0: Array, h1: Array) -> None:
        self.h0, self.h1 = h0, h1

    @cached_property
    def mirrored(self) -> "Ranking":
        return Ranking(-self.h0[::-1], -self.h1[::-1])

    @cached_property
    def _down_to_each(self) -> Corners:
        """No alarm, and then alarms down to and including each distinct H1 score."""
        firsts = _firsts(self.h1)
        false_alarms, hits = at_least(self.h0, self.h1[firsts]), len(self.h1) - firsts
        return Corners(np.append(0, false_alarms[::-1]), np.append(0, hits[::-1]))

    @cached_property
    def corners(self) -> Corners:
        """Any other cut only adds false alarms to one of these. None alarms on the lowest score of all."""
        end = -1 if self.h1[0] <= self.h0[0] else None
        return Corners(*(counts[:end] for counts in self._down_to_each))

    @cached_property
    def hull(self) -> Corners:
        """The corners that are best at some ratio of costs: the curve's concave hull."""
        x, y = self.corners
        while True:
            run, rise = np.diff(x), np.diff(y)
            bulges = rise[:-1] * run[1:] > rise[1:] * run[:-1]
            if bulges.all():
                return Corners(x, y)
            kept = np.concatenate([[True], bulges, [True]])
            x, y = x[kept], y[kept]

    @cached_property
    def auc(self) -> Fraction:
        """P(an H1 score beats an H0 score), with ties as half."""
        false_alarms, hits = (counts[:0:-1] for counts in self._down_to_each)
        values, repeats = self.h1[len(self.h1) - hits], -np.diff(hits, append=0)
        twice_lost = repeats @ (false_alarms + above(self.h0, values))
        return 1 - Fraction(int(twice_lost), 2 * len(self.h0) * len(self.h1))

    def cheapest(self, for_h0: Exact, for_h1: Exact) -> tuple[Corners, Array]:
        """The cut that minimises for_h0 P_FA + for_h1 P_Miss, and the lanes where that is a near-tie."""
        false_alarms, hits = self.hull
        return self._advance(self.hull, for_h0, np.diff(false_alarms), for_h1, np.diff(hits))

    def balanced(self, for_h0: Exact, for_h1: Exact) -> tuple[Corners, Array]:
        """Likewise for max(for_h0 P_FA, for_h1 P_Miss)."""
        false_alarms, hits = self.corners
        return self._advance(self.corners, for_h0, false_alarms[1:], for_h1, len(self.h1) - hits[:-1])

    @ignore_float_errors
    def _advance(
        self, corners: Corners, for_h0: Exact, lost: Array, for_h1: Exact, won: Array
    ) -> tuple[Corners, Array]:
        """Takes step after step while it strictly pays, so that ties go to the fewest alarms."""
        price, reward = for_h0 * len(self.h1), for_h1 * len(self.h0)
        if isinstance(price, Fraction) and isinstance(reward, Fraction):
            stop = bisect_left(
                range(len(won)), True, key=lambda i: price * int(lost[i]) >= reward * int(won[i])
            )
            steps, near_tie = np.array([stop]), NO_NEAR_TIE
        else:
            worth, ratios = as_floats(reward) / as_floats(price), lost / won
            steps = np.searchsorted(ratios, worth * (1 - NEAR_TIE))
            near_tie = (steps != np.searchsorted(ratios, worth * (1 + NEAR_TIE))) | ~(worth < np.inf)
        return Corners(corners.false_alarms[steps], corners.hits[steps]), near_tie

    def cuts(self, corners: Corners) -> Array:
        """The highest score that each corner leaves quiet."""
        highest = [
            np.where(alarms < len(scores), scores.take(-1 - alarms, mode="wrap"), np.nan)
            for scores, alarms in zip((self.h0, self.h1), corners, strict=True)
        ]
        return as_floats(np.fmax(*highest))

    def curve(self) -> Curve:
        """Every cut, or an even choice among very many. Each point is exact, and so is the area."""
        classes = self.h0, self.h1
        few = all(np.count_nonzero(scores[1:] != scores[:-1]) < MOST_CUTS for scores in classes)
        cuts = np.unique(
            np.concatenate([scores[_firsts(scores) if few else _spread(len(scores))] for scores in classes])
        )[::-1]
        false_alarms, hits = (np.append(above(scores, cuts), len(scores)) for scores in classes)
        return Curve(
            false_alarms / len(self.h0),
            hits / len(self.h1),
            (len(self.h1) - hits) / len(self.h1),
            np.append(cuts, -np.inf),
            float(self.auc),
            method="empirical",
            thinned=not few,
            threshold_name="threshold",
        )


def _firsts(ordered: Array) -> Array:
    """Where each distinct score first stands."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))


def _spread(count: int) -> Array:
    """Ranks that are dense on a linear axis, and on a log axis from either end."""
    from_end = np.geomspace(1, count, 500).round().astype(int)
    return np.concatenate([np.linspace(0, count - 1, 1001).astype(int), from_end - 1, count - from_end])
