"""P-values, and whether they are significant at a level alpha."""

from collections.abc import Callable
from decimal import MIN_EMIN, ROUND_FLOOR, Context
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rule
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import EPSILON, Array, ignore_float_errors
from hyptool.numerics.numbers import exact_log

NEAR_ALPHA = 1e-3  # in log p: beyond the error of any p-value
LOG_ROUNDING = 8 * EPSILON  # a p-value this close to alpha, relative to the size of its log, equals it


class Tested(NamedTuple):
    p: Array
    log_p: Array  # keeps a p that is too small for a double
    significant: Array | None  # None if the problem has no alpha


class Tester:
    """Tests values of a problem's statistic in one tail.

    `digits` is how many digits of p will be written. Rounding to them never carries a p across alpha, so
    the written p and the verdict always agree.
    """

    def __init__(self, problem: Problem, tail: Tail, digits: int) -> None:
        self.model = problem.model
        self.alpha = problem.alpha
        self.tail = tail
        self.digits = digits

    @ignore_float_errors
    def test(self, values: Array) -> Tested:
        """Return the p-value and the verdict for each value."""
        log_p = self._log_pvalue(values) if len(values) else values
        p = np.exp(log_p)
        if self.alpha is None:
            return Tested(p, log_p, None)
        log_alpha = exact_log(self.alpha)
        significant = log_p <= log_alpha + LOG_ROUNDING * (1 - log_alpha)
        near = np.flatnonzero(np.abs(log_p - log_alpha) < NEAR_ALPHA)
        if len(near):
            if self.model.pvalue_agrees_with_rule:
                significant[near] = self._rule.rejects(values[near])
            below, above = self._written_neighbours_of_alpha()
            p[near] = _on_its_side(p[near], significant[near], float(below), float(above))
            log_p[near] = _on_its_side(log_p[near], significant[near], exact_log(below), exact_log(above))
        return Tested(p, log_p, significant)

    @cached_property
    def _log_pvalue(self) -> Callable[[Array], Array]:
        return self.model.bulk_log_pvalue(self.tail)

    @cached_property
    def _rule(self) -> Rule:
        """The test's rejection region, which settles ties with alpha exactly."""
        return self.model.significance_rule(self.tail, self.alpha, randomize=False).rule()

    def _written_neighbours_of_alpha(self) -> tuple[Fraction, Fraction]:
        """Return the largest number of `digits` digits that is at most alpha, and the next one."""
        assert self.alpha is not None
        context = Context(self.digits, ROUND_FLOOR, MIN_EMIN)
        below = context.divide(self.alpha.numerator, self.alpha.denominator)
        return Fraction(below), Fraction(context.next_plus(below))


def _on_its_side(p: Array, significant: Array, below: float, above: float) -> Array:
    """Return p, lowered to `below` where it is significant and raised to `above` where it is not."""
    return np.where(significant, np.minimum(p, below), np.maximum(p, above))
