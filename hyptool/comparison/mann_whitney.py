"""The Mann-Whitney (Wilcoxon rank-sum) test, as R 4.2's `wilcox.test(treatment, control)` does it.

It is exact for small arms without ties, and otherwise normal, with corrections for ties and continuity.
Each comparison chooses for itself. SciPy's `mannwhitneyu` would let ties in one change the p of another.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from hyptool.comparison.inference import Inference, Level
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

EXACT_BELOW = 50  # values in each arm, as in R


@dataclass(frozen=True)
class Ranks:
    """All that the test needs of each comparison."""

    control_count: Array
    treatment_count: Array
    wins: Array  # U: the pairs in which the treatment's value is larger, with a tie as one half
    rank_squares: Array  # the sum of (midrank - mean rank)^2 over both arms
    has_ties: Array

    @classmethod
    def of_groups(cls, values: Array, treated: Array, groups: Array, size: int) -> "Ranks":
        """Returns the ranks of `size` comparisons, where values[i] is in groups[i]. NaN is left out."""
        order = np.argsort(values)
        if size > 1:
            order = order[np.argsort(groups[order], kind="stable")]
        return cls._of_sorted(values[order], treated[order], groups[order], size)

    @classmethod
    def of_rows(cls, control: Array, treatment: Array) -> "Ranks":
        """Returns the ranks of a comparison for each row of two matrices. NaN is left out."""
        matrix = np.hstack([control, treatment])
        order = np.argsort(matrix, axis=1)
        values = np.take_along_axis(matrix, order, axis=1)
        rows = np.repeat(np.arange(len(matrix)), matrix.shape[1])
        return cls._of_sorted(values.ravel(), (order >= control.shape[1]).ravel(), rows, len(matrix))

    @classmethod
    def _of_sorted(cls, values: Array, treated: Array, groups: Array, size: int) -> "Ranks":
        """Works on runs of equal values, given them sorted by group and then by value."""
        present = ~np.isnan(values)
        values, treated, groups = values[present], treated[present], groups[present]
        starts_run = np.ones(len(values), bool)
        starts_run[1:] = (values[1:] != values[:-1]) | (groups[1:] != groups[:-1])
        starts = np.flatnonzero(starts_run)
        lengths = np.diff(starts, append=len(values))
        treated_in_run = np.add.reduceat(treated, starts, dtype=float)
        group = groups[starts]

        count = np.bincount(group, lengths, size)
        treatment_count = np.bincount(group, treated_in_run, size)
        group_middle = np.cumsum(count) - count / 2
        centred_ranks = starts + lengths / 2 - group_middle[group]
        expected_wins = treatment_count * (count - treatment_count) / 2
        return cls(
            count - treatment_count,
            treatment_count,
            expected_wins + np.bincount(group, treated_in_run * centred_ranks, size),
            np.bincount(group, lengths * centred_ranks**2, size),
            np.bincount(group, minlength=size) < count,
        )


@ignore_float_errors
def mann_whitney(ranks: Ranks, level: Level) -> Inference:
    """Returns the test, whose statistic is the treatment's U, which R calls W. It has no interval."""
    from scipy.special import log_ndtr

    m, n, wins = ranks.control_count, ranks.treatment_count, ranks.wins
    testable = (m > 0) & (n > 0) & (ranks.rank_squares > 0)
    sd = np.sqrt(m * n * ranks.rank_squares / ((m + n) * (m + n - 1)))
    log_left = log_ndtr((wins - m * n / 2 + 0.5) / sd)
    log_right = log_ndtr((m * n / 2 - wins + 0.5) / sd)

    for index in np.flatnonzero(testable & ~ranks.has_ties & (m < EXACT_BELOW) & (n < EXACT_BELOW)):
        log_cdf = _exact_log_cdf(int(m[index]), int(n[index]))
        log_left[index] = log_cdf[int(wins[index])]
        log_right[index] = log_cdf[int(m[index] * n[index] - wins[index])]  # U is symmetric
    return Inference.of(
        "mann-whitney", testable, statistic=wins, log_pvalue=level.log_pvalue(log_left, log_right)
    )


@cache
def _exact_log_cdf(m: int, n: int) -> Array:
    """Returns log P(U <= u) for u from 0 to m n, in exact integers until the last step.

    The orderings with each U are the coefficients of the product of (1 - q^(n + i)) / (1 - q^i), i = 1 to m.
    """
    ways = np.zeros(m * n + 1, object)
    ways[0] = 1
    for i in range(1, m + 1):
        ways[n + i :] = ways[n + i :] - ways[: -(n + i)]
        for remainder in range(i):
            ways[remainder::i] = np.cumsum(ways[remainder::i])
    return as_floats(np.log(as_floats(np.cumsum(ways) / math.comb(m + n, m))))
