"""The exact chance that a test of two proportions rejects.

1. Given the total of both arms' successes, a test rejects where one arm has at most a critical count. That
   count is found for each likely total (critical_counts.py).
2. The binomial masses of the pairs of counts on each side of this boundary are added up.
3. Unlikely counts are left out. If their mass could matter to the answer, the range is doubled.
"""

import math
from typing import NamedTuple

import numpy as np

from hyptool.comparison.inference import Level
from hyptool.comparison.named_tests import PROPORTION_TESTS
from hyptool.decision.arms.critical_counts import critical_counts, log_pvalues_of_counts
from hyptool.decision.arms.fisher_tails import bernstein_margin
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_difference, log_sum
from hyptool.numerics.special import log_binomial_term

RELATIVE_ERROR = 1e-10
FIRST_REACH = 8.0  # in sds. It is enough for chances down to about 1e-3
MOST_COUNTS = 2_000_000  # totals, or pairs of counts, in one sum
SMALL_ARM = 30  # up to this size Welch's df vary so much that his test may have no single critical count


class BinomialArm(NamedTuple):
    size: int
    p: float

    @property
    def variance(self) -> float:
        return self.size * self.p * (1 - self.p)

    def log_masses(self, counts: Array) -> Array:
        return log_binomial_term(counts, self.size - counts, as_floats(self.p), as_floats(1 - self.p))

    def likely_counts(self, reach: float) -> Array:
        return _likely_counts(self.size * self.p, self.variance, self.size, reach)


def _likely_counts(mean: float, variance: float, most: int, reach: float) -> Array:
    """Returns the counts from 0 to `most`, but for a tail of under exp(-reach^2 / 2) on each side."""
    margin = float(bernstein_margin(math.sqrt(variance), reach))
    first, last = max(0, math.floor(mean - margin)), min(most, math.ceil(mean + margin))
    _check_count(last - first)
    return np.arange(first, last + 1.0)


def _check_count(terms: int) -> None:
    if terms > MOST_COUNTS:
        raise HyptoolError(
            f"the exact power needs a sum of over {MOST_COUNTS:,} terms. Use fewer samples, or normal arms."
        )


@ignore_float_errors
def log_count_chances(
    test: str, control: BinomialArm, treatment: BinomialArm, level: Level, log_negligible: float = -math.inf
) -> tuple[float, float]:
    """Returns the logs of the chances that the test rejects, and that it does not.

    A chance below exp(log_negligible) need not have any right digits.
    """
    by_pairs = test not in PROPORTION_TESTS and min(control.size, treatment.size) <= SMALL_ARM
    reach = FIRST_REACH
    while True:
        logs = (_sum_over_pairs if by_pairs else _sum_over_totals)(test, control, treatment, level, reach)
        log_left_out = math.log(12) - reach**2 / 2  # two tails of three counts, for each side of the test
        is_complete = (
            reach**2 / 3 >= control.size + treatment.size or not control.variance + treatment.variance
        )
        if is_complete or log_left_out <= max(np.min(logs), log_negligible) + math.log(RELATIVE_ERROR):
            return min(float(logs[0]), 0.0), min(float(logs[1]), 0.0)
        reach *= 2


def _sum_over_pairs(
    test: str, control: BinomialArm, treatment: BinomialArm, level: Level, reach: float
) -> tuple[Array, Array]:
    """Returns both log chances, by running the test on every likely pair of counts."""
    rows, columns = control.likely_counts(reach), treatment.likely_counts(reach)
    _check_count(len(rows) * len(columns))
    pairs = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
    rejects = level.rejects(log_pvalues_of_counts(test, pairs, (control.size, treatment.size), level))
    log_masses = np.add.outer(control.log_masses(rows), treatment.log_masses(columns)).ravel()
    return log_sum(log_masses[rejects]), log_sum(log_masses[~rejects])


def _sum_over_totals(
    test: str, control: BinomialArm, treatment: BinomialArm, level: Level, reach: float
) -> tuple[Array, Array]:
    """Returns both log chances, from the critical count of every likely total."""
    mean = control.size * control.p + treatment.size * treatment.p
    totals = _likely_counts(mean, control.variance + treatment.variance, control.size + treatment.size, reach)
    # Each side of the test looks for one arm being lower. With the likelier side first, nothing cancels.
    if level.tail == "left":
        sides = [(treatment, control)]
    elif level.tail == "right":
        sides = [(control, treatment)]
    else:
        lower, higher = sorted((control, treatment), key=lambda arm: arm.p)
        sides = [(lower, higher), (higher, lower)]
    one_side = Level(level.alpha, "two" if level.tail == "two" else "left")

    log_reject, log_accept = as_floats(-np.inf), as_floats(0)
    for index, (low, high) in enumerate(sides):
        critical = critical_counts(test, low.size, high.size, totals[0], totals[-1], one_side)
        log_below, log_above = _log_sides(low, high, totals, critical, reach)
        log_reject = np.logaddexp(log_reject, log_below)
        log_accept = log_above if index == 0 else log_difference(log_accept, log_below)
        if test not in PROPORTION_TESTS:  # with no spread in either arm, a t test has no result
            log_separated = low.log_masses(as_floats(0)) + high.log_masses(as_floats(high.size))
            log_reject = log_difference(log_reject, log_separated)
            log_accept = np.logaddexp(log_accept, log_separated)
    return log_reject, log_accept


def _log_sides(
    low: BinomialArm, high: BinomialArm, totals: Array, critical: Array, reach: float
) -> tuple[Array, Array]:
    """Returns the log chances that the count of `low` is at most the critical one for the total, and is not.

    The test rejects where the count of `high` is at least `needed`. If that never fell as the total rises,
    each count of `high` would reject with a tail of `low`. The few pairs where it falls are added singly.
    """
    needed = totals - critical
    rising = np.maximum.accumulate(needed)
    highs, lows = high.likely_counts(reach), low.likely_counts(reach)
    log_highs, log_lows = high.log_masses(highs), low.log_masses(lows)
    first_total_above = totals[0] + np.searchsorted(rising, highs, "right")
    rejecting = np.clip(first_total_above - highs - lows[0], 0, len(lows)).astype(np.intp)
    log_lower_tails = np.append(-np.inf, np.logaddexp.accumulate(log_lows))
    log_upper_tails = np.append(np.logaddexp.accumulate(log_lows[::-1])[::-1], -np.inf)

    log_singles = as_floats(-np.inf)
    for step in range(int((rising - needed).max())):
        counts = needed + step
        single = (counts < rising) & (counts <= high.size) & (counts <= totals)
        log_masses = high.log_masses(counts[single]) + low.log_masses((totals - counts)[single])
        log_singles = np.logaddexp(log_singles, log_sum(log_masses))
    return (
        np.logaddexp(log_sum(log_highs + log_lower_tails[rejecting]), log_singles),
        log_difference(log_sum(log_highs + log_upper_tails[rejecting]), log_singles),
    )
