"""Accounts for numerical error when the distribution of a sum or mean comes from a convolution."""

from collections.abc import Sequence

import numpy as np

from hyptool.decision.rule import Solution
from hyptool.decision.sum_accuracy import require_accurate_pvalues, require_accurate_rule
from hyptool.decision.univariate.significance import ExactTest
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Array, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.region import half_open_intervals
from hyptool.probability.sums.convolved_law import ConvolvedLaw


@ignore_float_errors
def with_convolution_errors(solution: Solution, laws: Sequence[Distribution | None]) -> Solution:
    """Returns the solution with the convolutions' errors at the rule's boundaries added to its own error.

    `laws` are those of the sum or mean under H0 and, if there is one, H1. Too large an error is refused.
    """
    rule = solution.rule()
    error = solution.relative_error
    exact = True
    for law, log_rate in zip(laws, (solution.rates.log_fa, solution.rates.log_miss), strict=False):
        if not isinstance(law, ConvolvedLaw):
            continue
        boundaries = distinct(*half_open_intervals([*rule.reject, *rule.randomize], law.discrete))
        for boundary in boundaries[np.isfinite(boundaries)]:
            tails = law.at(boundary)
            error = error + np.where(tails.log_error > -np.inf, np.exp(tails.log_error - log_rate), 0)
            exact &= bool(tails.exact.all())

    solution = solution._replace(relative_error=error)
    if solution.method == "exact" and not exact:
        solution = solution._replace(method="numerical")
    if solution.without_coin:
        solution = solution._replace(without_coin=with_convolution_errors(solution.without_coin, laws))
    advice = "Use a less extreme boundary, or, for a significance test, approximation: clt."
    require_accurate_rule(solution, rule.statistic, advice, discrete=rule.statistic == "sum")
    return solution


@ignore_float_errors
def check_convolved_pvalues(test: ExactTest, values: Array, log_p: Array) -> None:
    """Raises an error if the convolution under H0 is too inaccurate for the p-value of any of the values."""
    law = test.h0
    if not isinstance(law, ConvolvedLaw):
        return
    # For a sum of whole numbers, the right tail P(S >= x) is computed as P(S > x - 1).
    points = values - 1 if law.discrete and test.tail == Tail.RIGHT else values
    errors = np.where(log_p == -np.inf, 0, np.exp(law.log_errors(points) - log_p))
    # Inside the support no tail is 0, though rounding can take a value past the last point of the sum.
    out_of_reach = ~law.within_reach(values) if test.tail == Tail.TWO_LIKELIHOOD else log_p == -np.inf
    lowest, highest = law.support
    inside = (values > lowest) & (values < highest)
    require_accurate_pvalues(np.where(out_of_reach & inside, np.inf, errors), log_p, values, law.ceiling)
