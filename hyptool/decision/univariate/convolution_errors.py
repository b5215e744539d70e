"""What can be vouched for in a rule or a p-value that rests on the numerical law of a sum."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error
from hyptool.decision.problem import Tail
from hyptool.decision.rule import Solution
from hyptool.decision.univariate.significance import ExactTest
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.region import half_open_intervals
from hyptool.probability.sums.convolved_law import ConvolvedLaw

WORST = 1e-4  # relative error


def vouched(solution: Solution, what: str, fix: str, discrete: bool) -> Solution:
    """Atoms too many to list, and rates far below any that matter, may keep one digit less."""
    smallest = min(float(log.min()) for log in solution.rates if log is not None and log > -np.inf)
    worst = 10 * WORST if discrete or smallest < math.log(1e-20) else WORST
    if not solution.relative_error < allowed_error(worst, smallest):
        raise HyptoolError(
            f"the law of the {what} cannot be computed precisely enough at this rule's boundary. {fix}"
        )
    return solution


def check_pvalues(errors: Array, log_p: Array, values: Array, ceiling: Callable[[float], float]) -> None:
    """`ceiling` gives a bound on the tail beyond a value."""
    doubtful = ~(errors <= allowed_error(WORST, np.clip(log_p, SMALLEST_LOG, 0))) & ~np.isnan(values)
    for value in values[doubtful][:1]:
        bound = ceiling(value)
        size = f"is below about {bound:g}, and so far out it " if bound < 1 else ""
        raise HyptoolError(
            f"the p-value of {value:.12g} {size}cannot be computed to 4 digits from the law of a sum. "
            "Check the value's units, leave it out, or use decide, which needs only the region."
        )


@ignore_float_errors
def with_convolution_errors(solution: Solution, laws: Sequence[Distribution | None]) -> Solution:
    """A rule on a sum or mean, with the errors that numerical laws of it have at the rule's boundaries."""
    rule, error, exact = solution.rule(), solution.relative_error, True
    for law, log_p in zip(laws, (solution.rates.log_fa, solution.rates.log_miss), strict=False):
        if isinstance(law, ConvolvedLaw):
            ends = distinct(*half_open_intervals([*rule.reject, *rule.randomize], law.discrete))
            for found in map(law.at, ends[np.isfinite(ends)]):
                error = error + np.where(found.log_error > -np.inf, np.exp(found.log_error - log_p), 0)
                exact &= bool(found.exact.all())
    method = solution.method if exact or solution.method != "exact" else "numerical"
    without_coin = solution.without_coin and with_convolution_errors(solution.without_coin, laws)
    return vouched(
        solution._replace(relative_error=error, method=method, without_coin=without_coin),
        rule.statistic,
        "Use a less extreme boundary, or, for a significance test, approximation: clt.",
        rule.statistic == "sum",
    )


@ignore_float_errors
def check_convolved_pvalues(test: ExactTest, values: Array, log_p: Array) -> None:
    if not isinstance(law := test.h0, ConvolvedLaw):
        return
    log_errors = law.log_errors(values - 1 if law.discrete and test.tail == Tail.RIGHT else values)
    errors = np.where(log_p == -np.inf, 0, np.exp(log_errors - log_p))
    # Inside the support no tail is 0, though rounding can take a value past the last point of the sum.
    lost = ~law.within_reach(values) if test.tail == Tail.TWO_LIKELIHOOD else log_p == -np.inf
    inside = (values > law.support[0]) & (values < law.support[1])
    check_pvalues(np.where(lost & inside, np.inf, errors), log_p, values, law.ceiling)
