"""A rule's error rates and their Clopper-Pearson intervals, from its counts of alarms on a file."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.rule import ErrorCounts, Rates, Rule, Solution
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors

ROUNDING = 5e-13  # a rate is a ratio of counts, which passes through its log


def counted_solution(
    rules: Callable[[], Sequence[Rule]],
    false_alarms: Array,
    hits: Array,
    sizes: tuple[int, int],
    confidence: Exact,
) -> Solution:
    """Return the rates of a batch of rules on classes of these `sizes`. A single rule also gets intervals."""
    h0, h1 = sizes
    under_h1 = (log_share(h1 - hits, h1), log_share(hits, h1)) if h1 else ()
    rates = Rates(log_share(false_alarms, h0), log_share(h0 - false_alarms, h0), *under_h1)
    solution = Solution.of_batch(rules, rates, np.full(len(hits), ROUNDING), method="empirical")
    if len(hits) > 1 or not isinstance(confidence, Fraction):
        return solution
    from hyptool.estimation.posterior import clopper_pearson

    alarms, caught = int(false_alarms[0]), int(hits[0])
    return solution._replace(
        counts=ErrorCounts(alarms, h1 - caught if h1 else None, h0, h1),
        p_fa_interval=clopper_pearson(alarms, h0 - alarms, confidence),
        p_miss_interval=clopper_pearson(h1 - caught, caught, confidence) if h1 else None,
    )


@ignore_float_errors
def log_share(count: Array, total: int) -> Array:
    """Return log(count / total), accurate also near 1."""
    return as_floats(np.where(2 * count > total, np.log1p((count - total) / total), np.log(count / total)))
