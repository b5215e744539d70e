"""Detects where a continuous density is constant to within rounding, though it is not known to be flat.

A two-sided test with `tail: two-likelihood` counts the values of lowest density as the most extreme. On such
a plateau that order is unknown.
`statistic` is always the test's: a function of x that rises as the density under H0 falls.
"""

import numpy as np

from hyptool.decision.rule import WORST_ERROR
from hyptool.numerics.exact import Array
from hyptool.numerics.logspace import log_sum
from hyptool.probability.llr.piecewise import WITH_TIES, PiecewiseMonotone

CUTS_AT_ONCE = 50_000  # so that their arrays stay in the processor's cache
CLEAR_OF_ROUNDING = 8  # values of the statistic that are fewer rounding errors apart count as unordered
ORDINARY_PEAK = 1e-5  # even at a smooth peak, rounding may leave up to this much probability unordered


def in_blocks(values: Array, statistic: PiecewiseMonotone) -> list[Array]:
    """Returns the values in non-empty blocks, sized for computing a cut in every piece for every value."""
    blocks = np.array_split(values, 1 + len(values) * len(statistic.left) // CUTS_AT_ONCE)
    return [block for block in blocks if len(block)]


def log_unordered(statistic: PiecewiseMonotone, level: Array, rounding: Array) -> Array:
    """Returns the log probability under H0 that the statistic is too close to `level` to be compared with it.

    `rounding` is the level's rounding error. Pieces that are known to be flat do not count.
    """
    margin = CLEAR_OF_ROUNDING * rounding
    above, below = statistic.cuts(level + margin), statistic.cuts(level - margin, WITH_TIES)
    log_p = statistic.laws[0].log_between(np.minimum(above, below), np.maximum(above, below))
    return log_sum(np.where(statistic.flat | ~np.isfinite(level), -np.inf, log_p))


def may_have_plateau(statistic: PiecewiseMonotone) -> bool:
    """Returns whether, at any stationary point, enough probability is unordered to spoil a p-value."""
    from hyptool.probability.llr.numerical_pieces import NumericalPieces  # slow to load

    is_batch = statistic.left.shape[1] > 1
    if is_batch or not isinstance(statistic, NumericalPieces):
        return True  # its stationary points are not known, so the caller must check each answer
    h0 = statistic.laws[0]
    for points in in_blocks(statistic.stationary_points(), statistic):
        levels, roundings = statistic.evaluate(points)
        log_p = log_sum(h0.log_between(*statistic.above(statistic.cuts(levels, WITH_TIES))))
        log_allowed = np.maximum(log_p + np.log(WORST_ERROR), np.log(ORDINARY_PEAK))
        if (log_unordered(statistic, levels, roundings) > log_allowed).any():
            return True
    return False
