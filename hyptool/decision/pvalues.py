"""P-values, and their verdict at a level."""

from decimal import MIN_EMIN, ROUND_FLOOR, Context
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hyptool.decision.empirical.model import Empirical
from hyptool.decision.problem import Problem, Tail
from hyptool.decision.rule import Rule
from hyptool.decision.samples import on_distinct
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.univariate.significance import ExactTest
from hyptool.numerics.exact import EPSILON, Array, ignore_float_errors
from hyptool.numerics.numbers import exact_log
from hyptool.probability.distribution import Moments
from hyptool.probability.tabulated import Function, Tabulated

NEAR_ALPHA = 1e-3  # in log p: beyond the error of any p-value


class Tested(NamedTuple):
    p: Array
    log_p: Array
    significant: Array | None


class Tester:
    """`digits` is how many of p's will be written: rounding must not carry it across alpha."""

    def __init__(self, problem: Problem, tail: Tail, digits: int) -> None:
        self.model, self.alpha, self.tail, self.digits = problem.model, problem.alpha, tail, digits

    @property
    def numerical(self) -> bool:
        """Whether the statistic's law may come from a convolution."""
        model = self.model
        if not isinstance(model, OneVariable):
            return "llr" in model.statistics()
        closed = (
            model.single
            or model.clt
            or isinstance(model.h0, Moments)
            or model.h0.sampling_distribution(model.samples)
        )
        return not closed

    @ignore_float_errors
    def test(self, values: Array) -> Tested:
        log_p = self._log_pvalue(values) if len(values) else values
        if len(zeros := np.flatnonzero(log_p == -np.inf)):
            log_p[zeros[self._overflowed(values[zeros])]] = np.nan
        p = np.exp(log_p)
        if self.alpha is None:
            return Tested(p, log_p, None)
        log_alpha = exact_log(self.alpha)
        significant = log_p <= log_alpha + 8 * EPSILON * (1 - log_alpha)
        near = np.flatnonzero(np.abs(log_p - log_alpha) < NEAR_ALPHA)
        if len(near):
            if not isinstance(self.model, Empirical):  # a conformal p is less strict than its design
                significant[near] = self._rule.rejects(values[near])
            below, above = self._either_side_of_alpha()
            for column, convert in ((p, float), (log_p, exact_log)):
                low, high = np.minimum(column[near], convert(below)), np.maximum(column[near], convert(above))
                column[near] = np.where(significant[near], low, high)
        return Tested(p, log_p, significant)

    def _overflowed(self, values: Array) -> Array:
        """Of values whose log p came out as -inf, those in an endless tail, where p is never 0."""
        model = self.model
        if not isinstance(model, OneVariable) or isinstance(model.h0, Moments):
            return np.zeros(len(values), bool)
        h0, x = model.h0, values / float(model.samples) if model.h0.discrete else values
        endless = np.isinf(np.where(x > h0.center, h0.support[1], h0.support[0])) & np.isfinite(x)
        in_a_gap = self.tail == Tail.TWO_LIKELIHOOD and h0.log_smaller_tail(x) > -1e100
        return np.asarray(endless & np.logical_not(in_a_gap))

    @cached_property
    def _log_pvalue(self) -> Function:
        """By a table, where that saves time."""
        direct = partial(self.model.log_pvalue, self.tail)
        if not isinstance(self.model, OneVariable):
            return direct
        test = self.model.test(self.tail)
        if isinstance(test, ExactTest) and not test.h0.discrete and not self.numerical:
            mixed, searched = len(test.h0.components()) > 1, test.tail == Tail.TWO_LIKELIHOOD
            slow = mixed or searched or test.h0.slow_tails
            spiky = mixed and searched  # p can leap between two nodes, and come back
            return Tabulated.under(test.h0, direct) if slow and not spiky else direct
        return partial(on_distinct, direct, whole=self.model.columns[0].whole)

    @cached_property
    def _rule(self) -> Rule:
        """The design's own region, which settles ties exactly."""
        return self.model.significance_rule(self.tail, self.alpha, False).rule()

    def _either_side_of_alpha(self) -> tuple[Fraction, Fraction]:
        assert self.alpha is not None
        context = Context(self.digits, ROUND_FLOOR, MIN_EMIN)
        below = context.divide(self.alpha.numerator, self.alpha.denominator)
        return Fraction(below), Fraction(context.next_plus(below))
