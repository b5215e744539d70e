"""Counts an arm's values that differ from its commonest, up to ENOUGH, in constant memory.

The ENOUGH smallest and the ENOUGH largest values tell that. If fewer differ from the commonest, they are all
among those. And a value that fills over half of those is on both sides, and so equals all that lie between.
"""

import numpy as np

from hyptool.numerics.exact import Array, as_floats

ENOUGH = 20


def extremes_of_groups(values: Array, groups: Array, size: int) -> Array:
    """Returns a row for each of `size` groups: its extreme values in order, and then NaN. NaN is left out."""
    present = ~np.isnan(values)
    values, groups = values[present], groups[present]
    order = np.argsort(values)
    order = order[np.argsort(groups[order], kind="stable")]
    values, groups = values[order], groups[order]
    counts = np.bincount(groups, minlength=size)
    rank = np.arange(len(values)) - (np.cumsum(counts) - counts)[groups]
    between = np.maximum(counts - 2 * ENOUGH, 0)[groups]
    kept = (rank < ENOUGH) | (rank >= ENOUGH + between)
    extremes = np.full((size, 2 * ENOUGH), np.nan)
    extremes[groups[kept], np.where(rank < ENOUGH, rank, rank - between)[kept]] = values[kept]
    return extremes


def extremes_of_rows(matrix: Array) -> Array:
    """Returns the same for each row of a matrix."""
    ordered = np.sort(np.pad(matrix, [(0, 0), (0, 2 * ENOUGH)], constant_values=np.nan))
    between = np.maximum(np.count_nonzero(~np.isnan(matrix), axis=1) - 2 * ENOUGH, 0)
    places = np.arange(2 * ENOUGH)
    return np.take_along_axis(ordered, places + (places >= ENOUGH) * between[:, None], axis=1)


def count_uncommon(extremes: Array) -> Array:
    """Returns, for each row of extremes, how many values differ from the commonest, up to ENOUGH."""
    count = np.count_nonzero(~np.isnan(extremes), axis=1)
    return _uncommon(count, _occurrences(extremes).max(axis=1, initial=0))


class RunningUncommon:
    """That count after each row of a batch."""

    def __init__(self) -> None:
        self._before = np.full(2 * ENOUGH, np.nan)  # the extremes of the earlier batches
        self._batch = np.full(1, np.nan)

    def add(self, values: Array) -> None:
        """Takes a batch, in which NaN marks a row to skip."""
        if not self._is_settled():
            so_far = np.append(self._before, self._batch)
            self._before = extremes_of_rows(so_far[None, :])[0]
        self._batch = values

    def keep(self, rows: int) -> None:
        self._batch = self._batch[:rows]

    def _is_settled(self) -> bool:
        """Whether enough values differ already, so that no later one can matter."""
        return not np.isnan(self._before[-1]) and _occurrences(self._before).max() <= ENOUGH

    def counts(self) -> Array:
        if self._is_settled():
            return np.full(len(self._batch), ENOUGH)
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
    """If no value recurs, they all count."""
    return as_floats(np.minimum(np.where(commonest > 1, count - commonest, count), ENOUGH))
