"""The median of means, and its finite-sample interval."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hyptool.numbers import exact_log
from hyptool.probability.exact import Array

CHUNK = 1 << 16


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


def default_blocks(level: Fraction) -> int:
    """8 ln(1 / (1 - level)), rounded up to odd."""
    return math.ceil(-8 * exact_log(1 - level)) | 1


def _scale(values: Array) -> float:
    """A power of two that brings the values near 1, so that no sum or square overflows."""
    return 2.0 ** max(-1000, math.frexp(max(values.max(), -values.min()))[1] - 1)


def mean(values: Array) -> float:
    scale = _scale(values)
    if len(values) <= CHUNK:
        return math.fsum((values / scale).tolist()) / len(values) * scale
    chunks = np.array_split(values, len(values) // CHUNK)
    return float(sum((chunk / scale).sum(dtype=np.longdouble) for chunk in chunks) / len(values)) * scale


def sample_sd(values: Array) -> float:
    scale = _scale(values)
    return float((values / scale).std(ddof=1)) * scale


def median_of_means(values: Array, blocks: int, seed: int) -> float:
    """Rows are dealt at random into blocks whose sizes differ by at most one."""
    rows, scale = len(values), _scale(values)
    block_of = np.tile(np.arange(blocks, dtype=np.min_scalar_type(blocks)), rows // blocks + 1)[:rows]
    np.random.default_rng(seed).shuffle(block_of)
    sums, step = np.zeros(blocks, np.longdouble), max(CHUNK, blocks)
    for start in range(0, rows, step):
        sums += np.bincount(block_of[start : start + step], values[start : start + step] / scale, blocks)
    sizes = rows // blocks + (np.arange(blocks) < rows % blocks)
    return float(np.clip(float(np.median(sums / sizes)) * scale, values.min(), values.max()))


def half_width(sd: float, rows: int, blocks: int, level: Fraction) -> float:
    """The t for which the median is within t of the true mean with probability `level` or more.

    By Cantelli, a block of m rows is t or more too high with probability q <= 1 / (1 + m t^2 / sd^2).
    The median is too high only if half the blocks are: a binomial tail, which is a Beta CDF in q.
    """
    from hyptool.estimation.posterior import LogitBeta

    half, log_miss = (blocks + 1) // 2, exact_log((1 - level) / 2)
    logit_q = LogitBeta(Fraction(half), Fraction(blocks - half + 1)).cut_off(log_miss, log_miss)[0]
    return sd * math.exp(-logit_q / 2) / math.sqrt(rows // blocks)
