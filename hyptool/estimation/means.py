"""The median of means, and its finite-sample interval."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import exact_log

CHUNK = 1 << 16
HELD_BACK_SDS = 5
EVENTS_PER_BLOCK = 10  # the median of a Poisson count with this mean is within 7% of it


@dataclass(frozen=True)
class MeanEstimate:
    column: str | None
    samples: int
    missing: int
    mean: float
    median_of_means: float
    blocks: int
    seed: int
    level: float
    sd: float | None  # the user's bound
    sample_sd: float | None  # given with `sd`, to check it by
    interval: tuple[float, float] | None
    notes: tuple[str, ...]


def default_blocks(level: Fraction) -> int:
    """8 ln(1 / (1 - level)), rounded up to odd."""
    return math.ceil(-8 * exact_log(1 - level)) | 1


def blocks_for_events(events: int) -> int:
    """The most blocks, an odd number, that leave enough rare events to each.

    With more, most blocks could hold no event, and the median of their means would be 0.
    """
    return (max(events // EVENTS_PER_BLOCK, 1) - 1) | 1


class ScaledValues:
    """Finite values. Huge or tiny ones are held over a power of two, so that no sum or square overflows."""

    def __init__(self, values: Array) -> None:
        self.low, self.high = float(values.min()), float(values.max())
        exponent = math.frexp(max(self.high, -self.low))[1] - 1
        self.scale = 2.0**exponent if abs(exponent) > 300 else 1.0
        self.values = values if self.scale == 1 else values / self.scale

    def _average(self, scaled: float) -> float:
        return min(max(float(scaled) * self.scale, self.low), self.high)

    def mean(self) -> float:
        rows = len(self.values)
        terms = self.values if rows <= CHUNK else np.add.reduceat(self.values, np.arange(0, rows, 1024))
        return self._average(math.fsum(terms.tolist()) / rows)

    def sd(self) -> float:
        return float(self.values.std(ddof=1)) * self.scale

    def median_of_means(self, blocks: int, seed: int) -> float:
        """Rows are dealt at random into blocks whose sizes differ by at most one."""
        rows = len(self.values)
        sizes = rows // blocks + (np.arange(blocks) < rows % blocks)
        sums = _totals(_deal(sizes, np.random.default_rng(seed)), blocks, self.values)
        return self._average(float(np.median(sums / sizes)))


def _totals(block_of: Array, blocks: int, values: Array | None = None) -> Array:
    """Each block's sum of the values, or else its count. In chunks, which stay in the cache."""
    totals, step = np.zeros(blocks), max(CHUNK, blocks)
    for rows in (slice(start, start + step) for start in range(0, len(block_of), step)):
        totals += np.bincount(block_of[rows], None if values is None else values[rows], blocks)
    return totals


def _deal(sizes: Array, random: np.random.Generator) -> Array:
    """Each row's block, every arrangement being equally likely, since no row is treated unlike another.

    Shuffling all rows is slow. So each draws a block for itself, and a few, held back at random, fill
    the places that are left.
    """
    rows, blocks = int(sizes.sum()), len(sizes)
    held = min(rows, math.ceil(HELD_BACK_SDS * math.sqrt(rows * blocks)))
    while True:
        block_of = random.integers(blocks, size=rows, dtype=np.min_scalar_type(blocks))
        held_back = random.choice(rows, held, replace=False)
        places = sizes - _totals(block_of, blocks) + _totals(block_of[held_back], blocks)
        if places.min() >= 0:
            block_of[held_back] = np.repeat(np.arange(blocks), places.astype(int))
            return np.asarray(block_of)


def half_width(sd: float, rows: int, blocks: int, level: Fraction) -> float:
    """The t for which the median is within t of the true mean with probability `level` or more.

    By Cantelli, a block of m rows is t or more too high with probability q <= 1 / (1 + m t^2 / sd^2).
    The median is too high only if half the blocks are: a binomial tail, which is a Beta CDF in q.
    """
    from hyptool.estimation.posterior import LogitBeta

    half, log_miss = (blocks + 1) // 2, exact_log((1 - level) / 2)
    logit_q = LogitBeta(Fraction(half), Fraction(blocks - half + 1)).cut_off(log_miss, log_miss)[0]
    return sd * math.exp(-logit_q / 2) / math.sqrt(rows // blocks)
