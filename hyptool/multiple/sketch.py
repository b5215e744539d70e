"""The spread of any number of p-values, in a fixed size and finely enough to draw."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hyptool.multiple.ordering import Integers, strides
from hyptool.multiple.scales import LN_10, Floats, Scale

BARS = 20
LEAST, STEP, BINS = 1e-6, 1e-3, 35_000  # -log10 p is counted in steps of 0.1%, from 1e-6 to 1e9
POINTS = 1000


@dataclass(frozen=True)
class Sketch:
    histogram: Integers  # of p, in equal bars from 0 to 1
    fine: Integers  # of -log10 p
    zeros: int

    @classmethod
    def of(cls, keys: Floats, scale: Scale) -> Self:
        histogram, fine, zeros = np.zeros(BARS, np.int64), np.zeros(BINS, np.int64), 0
        for part in strides(len(keys)):
            present = keys[part][~np.isnan(keys[part])]
            bars = np.ceil(scale.probabilities(present) * BARS - 1e-9).clip(1, BARS) - 1
            histogram += np.bincount(bars.astype(np.int64), minlength=BARS)
            heights = -scale.log(present[present > -np.inf]) / LN_10
            bins = np.rint(np.log(np.maximum(heights / LEAST, 1)) / STEP).clip(max=BINS - 1)
            fine += np.bincount(bins.astype(np.int64), minlength=BINS)
            zeros += len(present) - len(heights)
        return cls(histogram, fine, zeros)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.histogram + other.histogram, self.fine + other.fine, self.zeros + other.zeros)

    def points(self) -> tuple[Integers, Floats]:
        """Ranks, and -log10 p at each: every one of the first, then ever fewer."""
        at_least = np.cumsum(np.append(self.zeros, self.fine[::-1]))
        heights = np.append(np.inf, LEAST * np.exp(STEP * np.arange(BINS)[::-1]))
        ranks = np.union1d(np.arange(1, POINTS), np.geomspace(1, max(at_least[-1], 1), 4 * POINTS).round())
        ranks = ranks[ranks <= at_least[-1]].astype(np.int64)
        return ranks, heights[at_least.searchsorted(ranks)]
