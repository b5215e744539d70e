"""Observed scores under each hypothesis, and the errors that each cut makes on them.

A cut alarms on the scores strictly above it. With the scores sorted, its false alarms (H0 scores above it)
and hits (H1 scores above it) are found by binary search. These counts give the empirical ROC curve, its
area, and the best cut for given costs.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import NO_NEAR_TIE
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors

MOST_CUTS = 10_000  # with more distinct scores in a class, the curve lists only some cuts:
LINEAR_RANKS = 1001  # those at so many evenly spaced ranks of each class,
LOG_RANKS = 500  # and at so many log-spaced ranks from either end
NEAR_TIE = 1e-12  # two costs whose ratio is this close to 1 are not compared in doubles


class Corners(NamedTuple):
    """Corners of the empirical ROC curve: the counts of false alarms and of hits at some cuts."""

    false_alarms: Array
    hits: Array


def above(ordered: Array, cuts: Array) -> Array:
    """Return how many of the sorted scores lie strictly above each cut."""
    return np.asarray(len(ordered) - np.searchsorted(ordered, cuts, "right"))


def at_least(ordered: Array, values: Array) -> Array:
    """Return how many of the sorted scores lie at or above each value."""
    return np.asarray(len(ordered) - np.searchsorted(ordered, values, "left"))


class Ranking:
    """The scores observed under H0 and under H1, each in rising order. High scores point to H1.

    `columns` holds, for each hypothesis, the columns that its costs use, in the order of its scores.
    """

    def __init__(self, h0: Array, h1: Array, columns: Sequence[Mapping[str, Array]] = ({}, {})) -> None:
        self.h0, self.h1, self.columns = h0, h1, columns

    @cached_property
    def mirrored(self) -> "Ranking":
        """The ranking of the negated scores, for when low scores point to H1."""
        columns = [{name: values[::-1] for name, values in each.items()} for each in self.columns]
        return Ranking(-self.h0[::-1], -self.h1[::-1], columns)

    @cached_property
    def _all_corners(self) -> Corners:
        """The counts with no alarm, and then for "score >= s" at each distinct H1 score s, highest first."""
        starts = _distinct_starts(self.h1)
        false_alarms = at_least(self.h0, self.h1[starts])
        hits = len(self.h1) - starts
        return Corners(np.append(0, false_alarms[::-1]), np.append(0, hits[::-1]))

    @cached_property
    def corners(self) -> Corners:
        """The cuts worth considering, from no alarm on. Any other only adds false alarms to one of these.

        A cut is itself an observed score, so the corner that alarms on every score is left out.
        """
        false_alarms, hits = self._all_corners
        if self.h1[0] <= self.h0[0]:
            return Corners(false_alarms[:-1], hits[:-1])
        return Corners(false_alarms, hits)

    @cached_property
    def hull(self) -> Corners:
        """The corners on the curve's concave hull, which are those that are best at some ratio of costs."""
        false_alarms, hits = self.corners
        while True:
            run, rise = np.diff(false_alarms), np.diff(hits)
            slope_falls = rise[:-1] * run[1:] > rise[1:] * run[:-1]  # at each inner corner
            if slope_falls.all():
                return Corners(false_alarms, hits)
            kept = np.concatenate([[True], slope_falls, [True]])
            false_alarms, hits = false_alarms[kept], hits[kept]

    @cached_property
    def auc(self) -> Fraction:
        """P(an H1 score exceeds an H0 score), with a tie as half: Mann and Whitney's U over all pairs."""
        # For each distinct H1 score, in rising order: the scores of each class that are at least as high.
        h0_at_least = self._all_corners.false_alarms[1:][::-1]
        h1_at_least = self._all_corners.hits[1:][::-1]
        distinct_scores = self.h1[len(self.h1) - h1_at_least]
        repeats = -np.diff(h1_at_least, append=0)
        # This counts a pair twice if its H0 score is the higher, and once if the two are tied.
        twice_misordered = repeats @ (h0_at_least + above(self.h0, distinct_scores))
        return 1 - Fraction(int(twice_misordered), 2 * len(self.h0) * len(self.h1))

    def cheapest(self, for_h0: Exact, for_h1: Exact) -> tuple[Corners, Array]:
        """Return the corner that minimises for_h0 P_FA + for_h1 P_Miss, and whether it is a near tie.

        The weights may be a batch; the results then have an entry for each problem of the batch.
        """
        false_alarms, hits = self.hull
        # A step along the hull pays if its new false alarms cost less than the misses that it removes.
        return self._best_corner(self.hull, for_h0, np.diff(false_alarms), for_h1, np.diff(hits))

    def always_is_cheaper(self, for_h0: Exact, for_h1: Exact) -> bool:
        """Tell whether an alarm on every row, which is no cut on the score, would beat the best cut."""
        (false_alarms, hits), _ = self.cheapest(for_h0, for_h1)
        h0, h1 = len(self.h0), len(self.h1)
        return bool(for_h1 * Fraction(h1 - hits.item(), h1) > for_h0 * Fraction(h0 - false_alarms.item(), h0))

    def minimax(self, for_h0: Exact, for_h1: Exact) -> tuple[Corners, Array]:
        """Return the corner that minimises max(for_h0 P_FA, for_h1 P_Miss), and whether it is a near tie."""
        false_alarms, hits = self.corners
        misses = len(self.h1) - hits
        # A step pays if all the false alarms after it cost less than all the misses before it.
        return self._best_corner(self.corners, for_h0, false_alarms[1:], for_h1, misses[:-1])

    def most_powerful(self, for_p_fa: Fraction, for_power: Fraction, limit: Fraction) -> Corners:
        """Return the corner with the most hits among those with for_p_fa P_FA + for_power power <= limit.

        Doubles rule out the corners that clearly break the limit, and exact fractions judge the rest.
        """
        false_alarms, hits = self._all_corners
        per_false_alarm, per_hit = for_p_fa / len(self.h0), for_power / len(self.h1)
        terms = float(per_false_alarm) * false_alarms, float(per_hit) * hits
        rounding = NEAR_TIE * (np.abs(terms[0]) + np.abs(terms[1]))
        candidates = np.flatnonzero(terms[0] + terms[1] - rounding <= float(limit))
        best = next(
            index
            for index in candidates[::-1]
            if per_false_alarm * int(false_alarms[index]) + per_hit * int(hits[index]) <= limit
        )
        return Corners(false_alarms[[best]], hits[[best]])

    @ignore_float_errors
    def highest_precision(self, prior_h0: Fraction, prior_h1: Fraction) -> float:
        """Return the largest P(H1 | alarm) of any cut that has a hit."""
        false_shares, true_shares = self._shares_of_alarms(prior_h0, prior_h1)
        return float(np.max(true_shares / (true_shares + false_shares)))

    def least_share_with_a_hit(self, prior_h0: Fraction, prior_h1: Fraction) -> float:
        """Return P(alarm) at the highest cut that has a hit."""
        false_shares, true_shares = self._shares_of_alarms(prior_h0, prior_h1)
        return float(false_shares[0] + true_shares[0])

    def _shares_of_alarms(self, prior_h0: Fraction, prior_h1: Fraction) -> tuple[Array, Array]:
        """Return P(alarm and H0) and P(alarm and H1) at each corner that has a hit, from the highest cut."""
        false_alarms, hits = self._all_corners
        return float(prior_h0) * false_alarms[1:] / len(self.h0), float(prior_h1) * hits[1:] / len(self.h1)

    @ignore_float_errors
    def _best_corner(
        self, corners: Corners, for_h0: Exact, false_alarms: Array, for_h1: Exact, misses: Array
    ) -> tuple[Corners, Array]:
        """Return the first corner from which the next step does not pay, and whether it is a near tie.

        Step i pays if `false_alarms[i]` false alarms cost strictly less than `misses[i]` misses, so a tie
        goes to the fewer alarms. The ratio of the two counts rises with i, which allows a binary search.
        """
        # The weights of one false alarm and of one miss, both multiplied by the two classes' sizes.
        false_alarm_cost = for_h0 * len(self.h1)
        miss_cost = for_h1 * len(self.h0)
        if isinstance(false_alarm_cost, Fraction) and isinstance(miss_cost, Fraction):

            def does_not_pay(step: int) -> bool:
                return bool(false_alarm_cost * int(false_alarms[step]) >= miss_cost * int(misses[step]))

            best = np.array([bisect_left(range(len(misses)), True, key=does_not_pay)])
            near_tie = NO_NEAR_TIE
        else:
            cost_ratio = as_floats(miss_cost) / as_floats(false_alarm_cost)
            count_ratios = false_alarms / misses
            best = np.searchsorted(count_ratios, cost_ratio * (1 - NEAR_TIE))
            best_if_rounded_up = np.searchsorted(count_ratios, cost_ratio * (1 + NEAR_TIE))
            near_tie = (best != best_if_rounded_up) | ~(cost_ratio < np.inf)
        return Corners(corners.false_alarms[best], corners.hits[best]), near_tie

    def cuts(self, corners: Corners) -> Array:
        """Return each corner's cut: the highest score of either class on which it does not alarm.

        It is NaN for a corner that alarms on every score.
        """
        under_h0 = _highest_quiet(self.h0, corners.false_alarms)
        under_h1 = _highest_quiet(self.h1, corners.hits)
        return as_floats(np.fmax(under_h0, under_h1))

    def curve(self) -> Curve:
        """Return the empirical ROC curve, at every cut or, if there are very many, at a spread of them.

        Either way each point is exact, and so is the area.
        """
        classes = self.h0, self.h1
        thinned = any(np.count_nonzero(scores[1:] != scores[:-1]) >= MOST_CUTS for scores in classes)
        if thinned:
            listed = [scores[_spread_ranks(len(scores))] for scores in classes]
        else:
            listed = [scores[_distinct_starts(scores)] for scores in classes]
        cuts = np.unique(np.concatenate(listed))[::-1]
        # The last point alarms on every score.
        false_alarms = np.append(above(self.h0, cuts), len(self.h0))
        hits = np.append(above(self.h1, cuts), len(self.h1))
        return Curve(
            p_fa=false_alarms / len(self.h0),
            p_detect=hits / len(self.h1),
            p_miss=(len(self.h1) - hits) / len(self.h1),
            threshold=np.append(cuts, -np.inf),
            auc=float(self.auc),
            method="empirical",
            thinned=thinned,
            threshold_name="threshold",
        )


class ScoreSample(NamedTuple):
    """The scores, and where they came from."""

    ranking: Ranking
    origin: str
    label: str | None = None  # the column
    classes: tuple[str, ...] = ()  # its values under H0 and H1
    without_score: int = 0
    without_label: int = 0


def _highest_quiet(ordered: Array, alarms: Array) -> Array:
    """Return the highest of the sorted scores after the top `alarms` of them, or NaN if none is left."""
    index = len(ordered) - 1 - alarms
    return np.where(index >= 0, ordered[index], np.nan)


def _distinct_starts(ordered: Array) -> Array:
    """Return the index at which each distinct value first appears among sorted scores."""
    return np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))


def _spread_ranks(count: int) -> Array:
    """Return indices of `count` scores, spread evenly and also evenly in the log from either end."""
    evenly = np.linspace(0, count - 1, LINEAR_RANKS).astype(int)
    from_end = np.geomspace(1, count, LOG_RANKS).round().astype(int)
    return np.concatenate([evenly, from_end - 1, count - from_end])
