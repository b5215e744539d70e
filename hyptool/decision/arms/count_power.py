"""The exact chance that a test of two rates rejects.

1. Given the total of both arms' successes, a test rejects where one arm has at most a critical count. That
   count is found for each likely total, by asking the test itself.
2. The binomial masses of the pairs of counts on each side of this boundary are added up.
3. Unlikely counts are left out. If their mass could matter to the answer, the range is doubled.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hyptool.comparison.choice import BINARY_TESTS, TESTS_OF_MOMENTS
from hyptool.comparison.conditional import exact_log_pvalue
from hyptool.comparison.inference import Level
from hyptool.comparison.moments import Moments
from hyptool.decision.arms.fisher_tails import GivenLargeTotals, GivenTotals, bernstein_margin
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.special import log_binomial_term

RELATIVE_ERROR = 1e-10
FIRST_REACH = 8.0  # in sds. It is enough for chances down to about 1e-3
MOST_COUNTS = 2_000_000  # totals, or pairs of counts, in one sum
NARROWEST_WIDE_SD = 10  # from here on, tails by recurrence are quicker than tables of them
SMALL_ARM = 30  # up to this size Welch's df vary so much that his test may have no single critical count


class Arm(NamedTuple):
    size: int
    p: float

    @property
    def variance(self) -> float:
        return self.size * self.p * (1 - self.p)

    def log_masses(self, counts: Array) -> Array:
        return log_binomial_term(counts, self.size - counts, as_floats(self.p), as_floats(1 - self.p))

    def likely_counts(self, reach: float) -> Array:
        return _likely(self.size * self.p, self.variance, self.size, reach)


def _likely(mean: float, variance: float, most: int, reach: float) -> Array:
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
    test: str, control: Arm, treatment: Arm, level: Level, log_negligible: float = -math.inf
) -> tuple[float, float]:
    """Returns the logs of the chances that the test rejects, and that it does not.

    A chance below exp(log_negligible) need not have any right digits.
    """
    by_pairs = test not in BINARY_TESTS and min(control.size, treatment.size) <= SMALL_ARM
    reach = FIRST_REACH
    while True:
        logs = (_sum_over_pairs if by_pairs else _sum_over_totals)(test, control, treatment, level, reach)
        log_left_out = math.log(12) - reach**2 / 2  # two tails of three counts, for each side of the test
        is_complete = (
            reach**2 / 3 >= control.size + treatment.size or not control.variance + treatment.variance
        )
        if is_complete or log_left_out <= max(min(logs), log_negligible) + math.log(RELATIVE_ERROR):
            return min(logs[0], 0.0), min(logs[1], 0.0)
        reach *= 2


def _log_sum(logs: Array) -> float:
    largest = float(logs.max(initial=-np.inf))
    return largest + math.log(np.exp(logs - largest).sum()) if largest > -math.inf else largest


def _log_difference(larger: float, smaller: float) -> float:
    return larger + math.log(-math.expm1(smaller - larger)) if larger > smaller else -math.inf


def _log_pvalues(test: str, counts: tuple[Array, Array], sizes: tuple[int, int], level: Level) -> Array:
    """Returns log p from `compare`'s own test. Both pairs have the control first."""
    control, treatment = (
        Moments.of_counts(x, np.full(x.shape, n)) for x, n in zip(counts, sizes, strict=True)
    )
    return TESTS_OF_MOMENTS[test](control, treatment, level).log_pvalue


def _sum_over_pairs(
    test: str, control: Arm, treatment: Arm, level: Level, reach: float
) -> tuple[float, float]:
    rows, columns = control.likely_counts(reach), treatment.likely_counts(reach)
    _check_count(len(rows) * len(columns))
    pairs = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
    rejects = level.rejects(_log_pvalues(test, pairs, (control.size, treatment.size), level))
    log_masses = np.add.outer(control.log_masses(rows), treatment.log_masses(columns)).ravel()
    return _log_sum(log_masses[rejects]), _log_sum(log_masses[~rejects])


def _sum_over_totals(
    test: str, control: Arm, treatment: Arm, level: Level, reach: float
) -> tuple[float, float]:
    mean = control.size * control.p + treatment.size * treatment.p
    totals = _likely(mean, control.variance + treatment.variance, control.size + treatment.size, reach)
    # Each side of the test looks for one arm being lower. With the likelier side first, nothing cancels.
    sides = {"left": [(treatment, control)], "right": [(control, treatment)]}.get(level.tail)
    if sides is None:
        lower, higher = sorted((control, treatment), key=lambda arm: arm.p)
        sides = [(lower, higher), (higher, lower)]
    one_side = Level(level.alpha, "two" if level.tail == "two" else "left")

    log_reject, log_accept = -math.inf, 0.0
    for index, (low, high) in enumerate(sides):
        critical = critical_counts(test, low.size, high.size, totals[0], totals[-1], one_side)
        log_below, log_above = _log_sides(low, high, totals, critical, reach)
        log_reject = float(np.logaddexp(log_reject, log_below))
        log_accept = log_above if index == 0 else _log_difference(log_accept, log_below)
        if test not in BINARY_TESTS:  # with no spread in either arm, a t test has no result
            log_separated = float(low.log_masses(as_floats(0)) + high.log_masses(as_floats(high.size)))
            log_reject = _log_difference(log_reject, log_separated)
            log_accept = float(np.logaddexp(log_accept, log_separated))
    return log_reject, log_accept


def _log_sides(low: Arm, high: Arm, totals: Array, critical: Array, reach: float) -> tuple[float, float]:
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

    log_singles = -math.inf
    for step in range(int((rising - needed).max())):
        counts = needed + step
        single = (counts < rising) & (counts <= high.size) & (counts <= totals)
        log_masses = high.log_masses(counts[single]) + low.log_masses((totals - counts)[single])
        log_singles = float(np.logaddexp(log_singles, _log_sum(log_masses)))
    return (
        float(np.logaddexp(_log_sum(log_highs + log_lower_tails[rejecting]), log_singles)),
        _log_difference(_log_sum(log_highs + log_upper_tails[rejecting]), log_singles),
    )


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
            finds_low, support = _fisher_finds_low(law, level), law.support
        else:
            finds_low = _test_finds_low(test, size, other_size, totals[run], level)
            support = np.maximum(totals[run] - other_size, 0), np.minimum(totals[run], size)
        parts.append(_last_true(finds_low, np.floor(mean - z * sd[run] - 0.5), *support))
    return np.concatenate(parts)


def _fisher_finds_low(law: GivenTotals, level: Level) -> Callable[[Array], Array]:
    mode = np.clip(
        np.floor((law.size + 1) * (law.totals + 1) / (law.size + law.other_size + 2)), *law.support
    )
    return lambda counts: level.rejects(exact_log_pvalue(law, mode, counts, level.tail))


def _test_finds_low(
    test: str, size: int, other_size: int, totals: Array, level: Level
) -> Callable[[Array], Array]:
    def finds_low(counts: Array) -> Array:
        left = Level(level.alpha_per_side, "left")
        rejects = left.rejects(_log_pvalues(test, (totals - counts, counts), (other_size, size), left))
        is_separated = (counts == 0) & (totals == other_size)  # the caller takes this pair out again
        return rejects if test in BINARY_TESTS else rejects | is_separated

    return finds_low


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
