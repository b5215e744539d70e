"""Hommel's adjusted p-values in O(m log m), for all families at once.

After Meijer, Krebs and Goeman (2019), "Hommel's procedure in linear time". With the t smallest p left out,
Simes' test of the others has the p-value S(t) = (m - t) min over k > t of p(k) / (k - t), which rises with
t. The adjusted p is the least, over t, of max(S(t - 1), (m - t) p).
"""

import numpy as np

from hyptool.multiple.ordering import Integers, Pairs, families_of, keys_of, paired, spans, strides
from hyptool.multiple.scales import Floats, Scale


def hommel(pairs: Pairs, starts: Integers, sizes: Floats, scale: Scale) -> Floats:
    """The adjusted keys of sorted pairs. Family f begins at starts[f], and has m = sizes[f]."""
    keys = keys_of(pairs)
    lowest = _lowest_slopes(pairs, starts, scale)
    simes, turning = np.empty(len(pairs)), np.empty_like(pairs)
    for part in strides(len(pairs)):
        family, here = families_of(pairs[part]), np.arange(part.start, part.stop)
        others = sizes[family] - (here - starts[family])
        simes[part] = np.minimum(
            scale.times(keys[lowest[part]], others / (lowest[part] - here + 1)), scale.one
        )
        # From this p on, leaving out one more gives the smaller maximum.
        turn = np.where(others > 1, scale.times(simes[part], 1 / np.maximum(others - 1, 1)), np.inf)
        turning[part] = paired(family, turn)
    del lowest
    np.maximum.accumulate(turning, out=turning)  # already rising, but for rounding

    adjusted = np.empty(len(pairs))
    for part in strides(len(pairs)):
        family = families_of(pairs[part])
        best = turning.searchsorted(pairs[part], "right")
        cap = np.where(best < starts[family + 1], simes.take(best, mode="clip"), scale.one)
        adjusted[part] = np.minimum(scale.times(keys[part], sizes[family] - (best - starts[family])), cap)
    return adjusted


def _lowest_slopes(pairs: Pairs, starts: Integers, scale: Scale) -> Integers:
    """For each position t, the position k >= t of its family that has the least p(k) / (k - t + 1).

    That k never falls as t rises, so the answer for a middle t splits the search for the others in two.
    """
    corners = _corners(pairs, starts, scale)
    heights = keys_of(pairs)[corners]
    found = np.zeros(len(pairs), np.int64)
    # Each search covers the positions first ... last, whose answers lie in corners[low ... high].
    first, last = starts[:-1], starts[1:] - 1
    low, high = corners.searchsorted(first), corners.searchsorted(last)
    while len(first):
        closed = (low == high) & (first <= last)
        found[first[closed]] = corners[low[closed]]
        pending = (low < high) & (first <= last)
        first, last, low, high = first[pending], last[pending], low[pending], high[pending]

        middle = (first + last) // 2
        start = np.maximum(low, corners.searchsorted(middle))
        lengths = high - start + 1
        tried, offsets = spans(start, lengths), np.cumsum(lengths) - lengths
        slopes = scale.times(heights[tried], 1 / (corners[tried] - np.repeat(middle - 1, lengths)))
        least = np.flatnonzero(slopes == np.repeat(np.minimum.reduceat(slopes, offsets), lengths))
        best = tried[least[least.searchsorted(offsets)]]
        found[middle] = corners[best]

        first, last = _interleaved(first, middle + 1), _interleaved(middle - 1, last)
        low, high = _interleaved(low, best), _interleaved(best, high)
    return np.maximum.accumulate(found, out=found)


def _corners(pairs: Pairs, starts: Integers, scale: Scale) -> Integers:
    """The positions worth trying: one that a later position beats at t = 0 is beaten at every t."""
    slopes = np.empty_like(pairs)
    for part in strides(len(pairs)):
        family = families_of(pairs[part])
        ranks = np.arange(part.start + 1, part.stop + 1) - starts[family]
        slopes[part] = paired(family, scale.times(keys_of(pairs[part]), 1 / ranks))
    later = np.minimum.accumulate(slopes[::-1])[::-1]
    return np.flatnonzero(slopes < np.append(later[1:], np.inf))


def _interleaved(even: Integers, odd: Integers) -> Integers:
    return np.column_stack((even, odd)).ravel()
