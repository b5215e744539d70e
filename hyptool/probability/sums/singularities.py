"""The tails of a sum near a singularity, by conditioning.

The density of a sum is singular where every term sits at a turning point of its own, and no grid resolves
that. Discrete terms act alike where a heavy atom has almost no probability beyond it.

1. Find the singularity nearest to the threshold, and each term's value there.
2. Condition on how many copies of each term fall on either side of that value. Each outcome is a "case".
3. Within a case the singularity tends to be an end of the sum's range, which tilting resolves at any scale.
4. Add up the cases' tails, weighted by their binomial probabilities.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.logspace import LOG_HALF, log_sum, reconciled
from hyptool.probability.sums.local_tails import ConditionalSum, IntervalTails, SumMaker
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.sum_tails import GOOD, SumTails
from hyptool.probability.sums.term import Term

MOST_CANDIDATES = 100_000  # singularities to choose the nearest from
MOST_CASES = 128  # each is a sum of its own to compute
RADIUS_FACTOR = 1.5  # a mixture serves thresholds up to this many times as far from the singularity as t
LOG_ALMOST_NONE = math.log(1e-7)  # so little probability beyond an atom makes it a singularity
LOG_NEGLIGIBLE = math.log(1e-15)  # a share of a tail that is lost in its rounding
LOG_MATERIAL_ERROR = math.log(GOOD / 20)  # as a share of the tail; a case with more is computed in full
LOWER, UPPER, ERROR = range(3)  # the rows in which a case's logs are held


class Singularity(NamedTuple):
    at: float  # the value of the sum
    values: list[float]  # of each term there


class ConditionedTerms(NamedTuple):
    """The log probability of a case, and the terms given that it holds."""

    log_p: float
    terms: list[Term]


class MixtureOfCases(IntervalTails):
    """`cases` has the log probability of each case and the sum given that case, likeliest first."""

    def __init__(self, center: float, radius: float, cases: list[tuple[float, ConditionalSum]]) -> None:
        super().__init__(center, radius)
        self.cases = cases

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        """Return the mixture's tails. Only cases whose rough error matters are computed in full."""
        log_weights = as_floats([log_p for log_p, _ in self.cases])[:, None, None]
        by_case = self._rough_tails(t)
        if not rough:
            lower, upper, _ = log_sum(by_case + log_weights)
            log_material = np.minimum(lower, upper) + LOG_MATERIAL_ERROR
            for logs, (log_p, given) in zip(by_case, self.cases, strict=True):
                matters = log_p + np.minimum(logs[ERROR], 0) > log_material
                if matters.any():
                    logs[:, matters] = _as_rows(given.tails(t[matters]))
        by_case[:, ERROR] = np.minimum(by_case[:, ERROR], 0)  # no probability is wrong by more than 1
        lower, upper, log_error = log_sum(by_case + log_weights)
        return SumTails(*reconciled(lower, upper), log_error, np.zeros(len(t), bool))

    def _rough_tails(self, t: Array) -> Array:
        """Return the logs of each case's tails and their error, in the shape (cases, 3, thresholds).

        The likelier cases show which tail of the mixture is the small one. A case needs no inversion if it
        is too unlikely to add to that tail, or lies in that tail almost surely.
        """
        by_case = np.empty((len(self.cases), 3, len(t)))
        lower = upper = np.full(len(t), -np.inf)  # of the mixture, from the cases so far
        for logs, (log_p, given) in zip(by_case, self.cases, strict=True):
            unlikely = log_p < np.minimum(lower, upper) + LOG_NEGLIGIBLE
            all_above = (upper < lower) & (t < given.reach(-1, LOG_NEGLIGIBLE))
            all_below = (lower < upper) & (t > given.reach(1, LOG_NEGLIGIBLE))
            logs[:, unlikely] = LOG_HALF  # each tail is 1/2, give or take 1/2
            logs[:, all_above] = as_floats([[-np.inf], [0], [LOG_NEGLIGIBLE]])
            logs[:, all_below] = as_floats([[0], [-np.inf], [LOG_NEGLIGIBLE]])
            needed = ~(unlikely | all_above | all_below)
            logs[:, needed] = _as_rows(given.tails(t[needed], rough=True))
            lower = np.logaddexp(lower, log_p + logs[LOWER])
            upper = np.logaddexp(upper, log_p + logs[UPPER])
        return by_case


def _as_rows(tails: SumTails) -> Array:
    return np.stack([tails.lower, tails.upper, tails.log_error])


class Conditioning:
    """Makes the mixtures for one sum, and keeps each singularity's cases. `make_sum` makes a case's sum."""

    def __init__(self, outline: SumOutline, make_sum: SumMaker) -> None:
        self.terms, self.continuous_copies, self.make_sum = outline.terms, outline.continuous_copies, make_sum
        self._cases: dict[float, list[tuple[float, ConditionalSum]]] = {}  # by the singularity's place

    def mixture_near(self, t: float) -> MixtureOfCases | None:
        """Return the mixture for the singularity nearest to t, or None if conditioning does not apply."""
        if self.continuous_copies == 1:
            return None
        find = _nearest_singularity if self.continuous_copies else _discrete_singularity
        singularity = find(self.terms, t)
        if not singularity:
            return None
        at = singularity.at
        if at not in self._cases:
            cases = _cases(self.terms, singularity.values)
            self._cases[at] = [(case.log_p, self.make_sum(case.terms)) for case in cases]
        if not self._cases[at]:
            return None
        return MixtureOfCases(at, RADIUS_FACTOR * abs(t - at), self._cases[at])


def _nearest_singularity(terms: Sequence[Term], t: float) -> Singularity | None:
    """Return the one nearest to t at which all copies of each term are equal, or None if there are too many.

    A continuous term may be at an end of any monotone piece, and a discrete one at an end of its range.
    """
    candidates = [
        distinct(term.remainders.y if term.continuous else term.sorted_points.y[[0, -1]]) for term in terms
    ]
    if not 0 < math.prod(map(len, candidates)) <= MOST_CANDIDATES:
        return None
    totals = [term.count * values for term, values in zip(terms, candidates, strict=True)]
    sums = reduce(np.add.outer, totals)
    nearest = np.unravel_index(np.argmin(np.abs(sums - t)), sums.shape)
    chosen = [float(values[index]) for values, index in zip(candidates, nearest, strict=True)]
    return Singularity(float(sums[nearest]), chosen)


def _discrete_singularity(terms: Sequence[Term], t: float) -> Singularity | None:
    """Return the sum of the terms' last likely values on one side, if t lies at or beyond it."""
    for sign in (1, -1):
        values = [sign * term.quantile(sign, LOG_ALMOST_NONE) for term in terms]
        at = math.fsum(term.count * value for term, value in zip(terms, values, strict=True))
        if sign * (at - t) >= 0:
            return Singularity(at, values)
    return None


def _cases(terms: Sequence[Term], values: Sequence[float]) -> list[ConditionedTerms]:
    """Return all cases, likeliest first. The list is empty if there are too many, or only one."""
    by_term = [_cases_of_term(term, value) for term, value in zip(terms, values, strict=True)]
    if not 1 < math.prod(map(len, by_term)) <= MOST_CASES:
        return []
    cases = []
    for combination in product(*by_term):
        log_p = sum(case.log_p for case in combination)
        cases.append(ConditionedTerms(log_p, [term for case in combination for term in case.terms]))
    return sorted(cases, key=lambda case: -case.log_p)


def _cases_of_term(term: Term, value: float) -> list[ConditionedTerms]:
    """Return the binomial cases that k of the term's n copies fall on one side of `value`."""
    n, sides = term.count, term.split_by_side(value)
    if n >= MOST_CASES or len(sides) < 2:
        return [ConditionedTerms(0.0, [term])]
    log_sides = as_floats([side.log_finite for side in sides])
    log_sides -= np.logaddexp(*log_sides)
    cases = []
    for k in range(n + 1):
        counts = [k, n - k]
        log_p = math.log(math.comb(n, k)) + float(log_sides @ counts)
        given = [side.repeated(count) for side, count in zip(sides, counts, strict=True) if count]
        cases.append(ConditionedTerms(log_p, given))
    return cases
