"""What can be vouched for in a rule or a p-value that rests on the numerical law of a sum."""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.decision.problem import Tail
from hyptool.decision.rule import Solution
from hyptool.decision.significance import ExactTest
from hyptool.errors import HyptoolError
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import EPSILON, Array, distinct, quietly
from hyptool.probability.region import stretches
from hyptool.probability.sums.pooled import Pooled

WORST = 1e-4  # relative error


def vouched(solution: Solution, what: str, fix: str, discrete: bool) -> Solution:
    """Atoms too many to list, and rates far below any that matter, may keep one digit less."""
    smallest = min(float(log.min()) for log in solution.rates if log is not None and log > -np.inf)
    worst = 10 * WORST if discrete or smallest < math.log(1e-20) else WORST
    if not solution.relative_error < worst - 100 * EPSILON * smallest:
        raise HyptoolError(
            f"the law of the {what} cannot be computed precisely enough at this rule's boundary. {fix}"
        )
    return solution


def check_pvalues(errors: Array, log_p: Array, values: Array) -> None:
    if (doubtful := ~(errors <= WORST - 100 * EPSILON * np.maximum(log_p, -1e14)) & ~np.isnan(values)).any():
        raise HyptoolError(
            f"the p-value of {values[doubtful][0]:.12g} cannot be computed to 4 digits, so far out in "
            "the tail of a sum. Check the value's units, or use decide, which needs only the region."
        )


@quietly
def with_pooled_errors(solution: Solution, laws: Sequence[Distribution | None]) -> Solution:
    """A rule on a sum or mean, with the errors that numerical laws of it have at the rule's boundaries."""
    rule, error, exact = solution.rule(), solution.relative_error, True
    for law, log_p in zip(laws, (solution.rates.log_fa, solution.rates.log_miss), strict=False):
        if isinstance(law, Pooled):
            ends = distinct(*stretches([*rule.reject, *rule.randomize], law.discrete))
            for found in map(law.at, ends[np.isfinite(ends)]):
                error = error + np.where(found.log_error > -np.inf, np.exp(found.log_error - log_p), 0)
                exact &= bool(found.exact.all())
    method = solution.method if exact or solution.method != "exact" else "numerical"
    without_coin = solution.without_coin and with_pooled_errors(solution.without_coin, laws)
    return vouched(
        solution._replace(relative_error=error, method=method, without_coin=without_coin),
        rule.statistic,
        "Use a less extreme boundary, or, for a significance test, approximation: clt.",
        rule.statistic == "sum",
    )


@quietly
def check_pooled_pvalues(test: ExactTest, values: Array, log_p: Array) -> None:
    if isinstance(law := test.h0, Pooled):
        errors = np.exp(
            law.log_errors(values - 1 if law.discrete and test.tail == Tail.RIGHT else values) - log_p
        )
        errors = np.where(log_p == -np.inf, 0, errors)
        if test.tail == Tail.TWO_LIKELIHOOD:
            errors = np.where(
                law.within_reach(values) | (values <= law.support[0]) | (values >= law.support[1]),
                errors,
                np.inf,
            )
        check_pvalues(errors, log_p, values)
