"""The p-values of millions of values of one variable, by look-up or interpolation where that saves time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hyptool.decision.univariate.repeated_values import on_distinct
from hyptool.decision.univariate.sample_sum import SampleSum
from hyptool.decision.univariate.significance import BoundTest, ExactTest
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Array
from hyptool.probability.distribution import Distribution
from hyptool.probability.tabulated import Tabulated

LogPValue = Callable[[Array], Array]

LOG_OF_A_REMOTE_TAIL = -1e100  # a density of 0 beside a larger tail is a gap in the support, not an underflow


def bulk_log_pvalue(
    direct: LogPValue, test: ExactTest | BoundTest, statistic: SampleSum, tail: Tail, numerical: bool
) -> LogPValue:
    """Return a function that gives what `direct` gives, but sooner, and NaN where log p overflows.

    `numerical` says that the statistic's law under H0 comes from a convolution.
    """
    if isinstance(test, ExactTest) and not test.h0.discrete and not numerical:
        quick = Tabulated.under(test.h0, direct) if _worth_interpolating(test) else direct
    else:
        quick = partial(on_distinct, direct, whole=statistic.whole)

    def log_pvalue(values: Array) -> Array:
        log_p = quick(values)
        zeros = np.flatnonzero(log_p == -np.inf)
        if len(zeros):
            log_p[zeros[_in_an_endless_tail(statistic, tail, values[zeros])]] = np.nan
        return log_p

    return log_pvalue


def _worth_interpolating(test: ExactTest) -> bool:
    is_mixture = len(test.h0.components()) > 1
    by_density = test.tail == Tail.TWO_LIKELIHOOD
    if is_mixture and by_density:  # p can leap between two nodes, and come back
        return False
    return is_mixture or by_density or test.h0.slow_tails


def _in_an_endless_tail(statistic: SampleSum, tail: Tail, values: Array) -> Array:
    """Tell which values lie in an unbounded tail of H0, where no p-value is truly 0."""
    h0 = statistic.hypotheses[0]
    if not isinstance(h0, Distribution):
        return np.zeros(len(values), bool)
    means = values / float(statistic.samples) if h0.discrete else values
    lowest, highest = h0.support
    endless = np.isinf(np.where(means > h0.center, highest, lowest)) & np.isfinite(means)
    if tail == Tail.TWO_LIKELIHOOD:
        endless &= ~(h0.log_smaller_tail(means) > LOG_OF_A_REMOTE_TAIL)
    return np.asarray(endless)
