"""The boundary of a test of two proportions, found by asking `compare`'s own test.

Given the total of both arms' successes, the test finds an arm lower than the other if its count is at most
the critical count.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from hyptool.comparison.conditional import hypergeometric_log_pvalue
from hyptool.comparison.inference import Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import PROPORTION_TESTS, TESTS_OF_MOMENTS
from hyptool.decision.arms.fisher_tails import GivenLargeTotals, GivenTotals
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

NARROWEST_WIDE_SD = 10  # from here on, tails by recurrence are quicker than tables of them


def log_pvalues_of_counts(
    test: str, counts: tuple[Array, Array], sizes: tuple[int, int], level: Level
) -> Array:
    """Returns log p from `compare`'s own test. Both pairs have the control first."""
    control, treatment = (
        Moments.of_counts(x, np.full(x.shape, n)) for x, n in zip(counts, sizes, strict=True)
    )
    return TESTS_OF_MOMENTS[test](control, treatment, level).log_pvalue


@lru_cache(2)  # arms of equal size have the same on both sides
@ignore_float_errors
def critical_counts(test: str, size: int, other_size: int, first: float, last: float, level: Level) -> Array:
    """Returns, for each total from `first` to `last`, the most successes at which an arm of `size` is low.

    Where the test never finds it low, that is 1 below its fewest possible. `level` has the tail left or two.
    """
    from scipy.special import ndtri

    totals, both = np.arange(first, last + 1), size + other_size
    z = -float(ndtri(level.alpha_per_side))
    sd = np.sqrt(size / both * other_size / both * totals * (both - totals) / (both - 1))
    # The recurrence needs a first guess whose tail is near alpha, and skewness spoils that by about z^3 / sd.
    is_wide = sd >= max(NARROWEST_WIDE_SD, z * z / 2)
    parts = []
    for run in np.split(np.arange(len(totals)), np.flatnonzero(np.diff(is_wide)) + 1):
        mean = totals[run] * size / both
        if test == "fisher":
            law = (GivenLargeTotals if is_wide[run[0]] else GivenTotals)(size, other_size, totals[run])
            finds_low, support = partial(_fisher_finds_low, law, level), law.support
        else:
            finds_low = partial(_test_finds_low, test, size, other_size, totals[run], level)
            support = np.maximum(totals[run] - other_size, 0), np.minimum(totals[run], size)
        parts.append(_last_true(finds_low, np.floor(mean - z * sd[run] - 0.5), *support))
    return np.concatenate(parts)


def _fisher_finds_low(law: GivenTotals, level: Level, counts: Array) -> Array:
    return level.rejects(hypergeometric_log_pvalue(law, counts, level.tail))


def _test_finds_low(
    test: str, size: int, other_size: int, totals: Array, level: Level, counts: Array
) -> Array:
    left = Level(level.alpha_per_side, "left")
    rejects = left.rejects(log_pvalues_of_counts(test, (totals - counts, counts), (other_size, size), left))
    # A t test has no result for all zeros against all ones. Counting that pair keeps the rejections in one
    # tail, and count_power.py takes it out again.
    is_separated = (counts == 0) & (totals == other_size)
    return rejects if test in PROPORTION_TESTS else rejects | is_separated


def _last_true(holds: Callable[[Array], Array], guess: Array, least: Array, most: Array) -> Array:
    """Returns the last count at which a condition holds, or least - 1, by single steps from a close guess."""
    counts = np.clip(guess, least, most)
    rising = holds(counts)
    step = np.where(rising, 1, -1)
    moving = np.ones(len(counts), bool)
    while moving.any():
        counts = counts + step * moving
        moving &= (counts >= least) & (counts <= most) & (holds(np.clip(counts, least, most)) == rising)
    return as_floats(counts - rising)
