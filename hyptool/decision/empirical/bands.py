"""The rising bands of a score, one for each action, that cost least on a file.

With the rows in the order of their scores, let C_k(j) be the cost of giving action k to the rows below
place j. The least cost of those rows with actions 0 to k, by dynamic programming, is

    best_k(j) = C_k(j) + min over i <= j of (best_{k-1}(i) - C_k(i)),

which is one running minimum for each action. Two actions give the single cut with the lowest total cost.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyptool.decision.row_costs import ActionCosts, Cost, RowCost, cost_of_rows
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats

TIE_ROUNDINGS = 8  # two sums that differ by fewer rounding errors are tied


class ClassRows(NamedTuple):
    """The rows of one hypothesis, in the order of the ranking, with what is needed to count their costs."""

    scores: Array
    columns: Mapping[str, Array]  # those that its costs use
    weight: float  # of each row: 1, unless priors reweight the classes

    def costs(self, cost: Cost) -> Array:
        """Return each row's cost before weighting, or a single number if every row has the same."""
        costs = cost_of_rows(cost, self.columns)
        if isinstance(cost, RowCost) and not (costs >= 0).all():
            raise HyptoolError(f"{cost.key} is negative or undefined on some rows.")
        return costs

    def cost_below(self, cost: Cost, counts: Array) -> Array:
        """Return the weighted cost of the lowest so many rows, for each of the counts."""
        costs = self.costs(cost)
        if not costs.ndim:
            return as_floats(self.weight * (costs * counts))
        sums = np.zeros(len(costs) + 1)
        np.cumsum(costs, out=sums[1:])
        return as_floats(self.weight * sums[counts])

    def total(self, cost: Cost, rows: Array) -> float:
        """Return the weighted cost of the rows that a mask selects."""
        costs = self.costs(cost)
        return self.weight * float(costs[rows].sum() if costs.ndim else costs * np.count_nonzero(rows))


def cheapest_bands(classes: Sequence[ClassRows], table: ActionCosts) -> Array:
    """Return how many rows of each class lie below each band, and then all the rows.

    The shape is (2, actions + 1). Equal scores share a band, and a tie in cost goes to the earlier action.
    """
    places = _places_for_cuts(classes, table)

    def cost_below(action: Sequence[Cost]) -> Array:
        each = zip(classes, action, places, strict=True)
        return as_floats(sum(rows.cost_below(cost, counts) for rows, cost, counts in each))

    best = cost_below(table[0])
    good_starts = []  # for each later action, as bits: the places where it can start at least cost so far
    for action in table[1:]:
        own = cost_below(action)
        before_own = best - own
        least = np.minimum.accumulate(before_own)
        good_starts.append(np.packbits(before_own <= least + TIE_ROUNDINGS * EPSILON * (best + own)))
        best = own + least

    edges = [places.shape[1] - 1]
    for bits in reversed(good_starts):
        edges.append(int(np.flatnonzero(np.unpackbits(bits, count=edges[-1] + 1))[-1]))
    return np.asarray(places[:, [0, *reversed(edges)]])


def _places_for_cuts(classes: Sequence[ClassRows], table: ActionCosts) -> Array:
    """Return how many rows of each class lie below each place worth cutting at, from no row to all.

    If all the rows of a class rank the actions alike, no cut gains by splitting a run of that class. Then
    only the places on either side of the other class's scores matter, which are usually far fewer.
    """
    smaller, larger = sorted((0, 1), key=lambda hypothesis: len(classes[hypothesis].scores))
    if _rank_actions_alike(classes[larger], [action[larger] for action in table]):
        scores = classes[smaller].scores
    else:
        scores = np.sort(np.concatenate([rows.scores for rows in classes]), kind="stable")
    distinct = scores[np.append(True, scores[1:] != scores[:-1])]
    places = np.zeros((2, 2 * len(distinct) + 2), np.int64)
    for counts, rows in zip(places, classes, strict=True):
        counts[1:-1:2] = np.searchsorted(rows.scores, distinct, "left")
        counts[2:-1:2] = np.searchsorted(rows.scores, distinct, "right")
        counts[-1] = len(rows.scores)
    return places


def _rank_actions_alike(rows: ClassRows, costs: Sequence[Cost]) -> bool:
    """Tell whether one order of the actions is from cheapest to dearest for every row."""
    ordered = sorted(map(rows.costs, costs), key=lambda of_rows: float(of_rows.mean()))
    return all((low <= high).all() for low, high in pairwise(ordered))
