"""Refuses a rule or a p-value if the numerical distribution of a sum is too inaccurate where it is needed."""

import math
from collections.abc import Callable

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error
from hyptool.decision.rule import Solution
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array

WORST_SUM_ERROR = 1e-4  # relative: four digits
LOG_NEGLIGIBLE_RATE = math.log(1e-20)  # far below any error rate that matters in practice


def require_accurate_rule(solution: Solution, sum_name: str, advice: str, discrete: bool) -> None:
    """Raises an error that names the sum and gives the advice, unless the rates have four correct digits.

    Three are enough for a negligible rate, and for a discrete sum, whose atoms may be too many to list.
    """
    log_smallest = min(float(log.min()) for log in solution.rates if log is not None and log > -np.inf)
    three_digits = discrete or log_smallest < LOG_NEGLIGIBLE_RATE
    limit = 10 * WORST_SUM_ERROR if three_digits else WORST_SUM_ERROR
    if not solution.relative_error < allowed_error(limit, log_smallest):
        raise HyptoolError(
            f"the law of the {sum_name} cannot be computed precisely enough at this rule's boundary. {advice}"
        )


def require_accurate_pvalues(
    relative_errors: Array, log_p: Array, values: Array, tail_bound: Callable[[float], float]
) -> None:
    """Raises an error for the first of the values whose p-value lacks four correct digits.

    The arrays have one entry for each value; a missing value (NaN) passes. `tail_bound(value)` is an upper
    bound on the tail beyond a value, for the message.
    """
    accurate = relative_errors <= allowed_error(WORST_SUM_ERROR, np.clip(log_p, SMALLEST_LOG, 0))
    refused = values[~accurate & ~np.isnan(values)]
    if len(refused):
        bound = tail_bound(refused[0])
        size = f"is below about {bound:g}, and so far out it " if bound < 1 else ""
        raise HyptoolError(
            f"the p-value of {refused[0]:.12g} {size}cannot be computed to 4 digits from the law of a sum. "
            "Check the value's units, leave it out, or use decide, which needs only the region."
        )
