"""Counts an arm's *uncommon* values: those that differ from its commonest, such as the sales among zeros.

The count stops at k = ENOUGH_UNCOMMON, so it needs only the *extremes*: the k smallest and k largest values.
If fewer than k values are uncommon, they are all among the extremes. And a value that fills over half of
the extremes is on both sides, and so equals all that lie between.
"""

import numpy as np

from hyptool.numerics.exact import Array, as_floats

ENOUGH_UNCOMMON = 20  # for an arm's variance to be trusted


def extremes_of_groups(values: Array, groups: Array, size: int) -> Array:
    """Returns a row for each of `size` groups: its extreme values in order, and then NaN. NaN is left out."""
    present = ~np.isnan(values)
    values, groups = values[present], groups[present]
    order = np.argsort(values)
    order = order[np.argsort(groups[order], kind="stable")]
    values, groups = values[order], groups[order]
    counts = np.bincount(groups, minlength=size)
    rank = np.arange(len(values)) - (np.cumsum(counts) - counts)[groups]
    between = np.maximum(counts - 2 * ENOUGH_UNCOMMON, 0)[groups]
    kept = (rank < ENOUGH_UNCOMMON) | (rank >= ENOUGH_UNCOMMON + between)
    extremes = np.full((size, 2 * ENOUGH_UNCOMMON), np.nan)
    extremes[groups[kept], np.where(rank < ENOUGH_UNCOMMON, rank, rank - between)[kept]] = values[kept]
    return extremes


def extremes_of_rows(matrix: Array) -> Array:
    """Returns the extremes of each row of a matrix, laid out as by `extremes_of_groups`."""
    ordered = np.sort(np.pad(matrix, [(0, 0), (0, 2 * ENOUGH_UNCOMMON)], constant_values=np.nan))
    between = np.maximum(np.count_nonzero(~np.isnan(matrix), axis=1) - 2 * ENOUGH_UNCOMMON, 0)
    places = np.arange(2 * ENOUGH_UNCOMMON)
    return np.take_along_axis(ordered, places + (places >= ENOUGH_UNCOMMON) * between[:, None], axis=1)


def count_uncommon(extremes: Array) -> Array:
    """Returns, for each row of extremes, how many values differ from the commonest, up to ENOUGH_UNCOMMON."""
    count = np.count_nonzero(~np.isnan(extremes), axis=1)
    return _uncommon(count, _occurrences(extremes).max(axis=1, initial=0))


class RunningUncommon:
    """The count of uncommon values in a stream that arrives in batches."""

    def __init__(self) -> None:
        self._before = np.full(2 * ENOUGH_UNCOMMON, np.nan)  # the extremes of the earlier batches
        self._batch = np.full(1, np.nan)

    def add(self, values: Array) -> None:
        """Takes a batch, in which NaN marks a row to skip."""
        if not self._is_settled():
            so_far = np.append(self._before, self._batch)
            self._before = extremes_of_rows(so_far[None, :])[0]
        self._batch = values

    def keep(self, rows: int) -> None:
        """Forgets all but the first so many rows of the latest batch."""
        self._batch = self._batch[:rows]

    def _is_settled(self) -> bool:
        """Whether enough values differ already, so that no later one can matter."""
        return not np.isnan(self._before[-1]) and _occurrences(self._before).max() <= ENOUGH_UNCOMMON

    def counts(self) -> Array:
        """Returns the count after each row of the latest batch."""
        if self._is_settled():
            return np.full(len(self._batch), ENOUGH_UNCOMMON)
        values = np.append(self._before, self._batch)
        order = np.argsort(values, kind="stable")
        occurrences = np.empty(len(values))
        occurrences[order] = _occurrences(values[order])
        counts = _uncommon(np.cumsum(~np.isnan(values)), np.maximum.accumulate(occurrences))
        return counts[len(self._before) :]


def _occurrences(ordered: Array) -> Array:
    """Returns how often each value has occurred up to its place, along a last axis that is sorted."""
    places = np.arange(ordered.shape[-1])
    starts = np.where(np.diff(ordered, prepend=np.nan) != 0, places, 0)
    return as_floats(places + 1 - np.maximum.accumulate(starts, axis=-1))


def _uncommon(count: Array, commonest: Array) -> Array:
    """Returns the count, given how often the commonest value occurs. If no value recurs, all count."""
    return as_floats(np.minimum(np.where(commonest > 1, count - commonest, count), ENOUGH_UNCOMMON))
