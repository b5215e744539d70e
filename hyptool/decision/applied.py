"""A rule as it meets new data. `decide` applies it, and `design --save` writes it down.

A designed significance region covers only outcomes that H0 can produce, but new data may hold any value.
So the region is extended to every other value whose p-value is at most alpha.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design, design_rule
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Rule
from hyptool.decision.vocabulary import Given, Tail
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.distribution import Distribution
from hyptool.probability.region import Interval, Label, outside, union

FARTHEST = 1e300  # stands for an infinite end, where a p-value can still be computed

IsSignificant = Callable[[Array], Array]


def applied_rule(problem: Problem, name: str, design: Design | None = None) -> Rule:
    """Return the named rule, ready for any value. A `design` of it that is at hand saves solving again."""
    model, criterion = problem.model, CRITERIA[name]
    if criterion.is_given and problem.reject:
        return _as_given(model, problem.reject)
    rule = (design or design_rule(problem, name)).decider
    h0_has_a_law = bool(model.hypotheses) and isinstance(model.hypotheses[0], Distribution)
    if criterion.is_significance_test and problem.tail and h0_has_a_law:
        return _extended(rule, model, problem.tail, problem.alpha)
    return rule


def _as_given(model: Model, given: Given) -> Rule:
    """Return the rule without computing its errors, which a saved rule may have no laws for."""
    statistic = model.statistic_named(given.statistic)
    labels = model.columns[0].labels if statistic.single else ()
    return Rule(given.statistic, given.region, labels=labels, tie=statistic.tie)


def _extended(rule: Rule, model: Model, tail: Tail, alpha: Exact) -> Rule:
    """Return the significance rule with the significant values outside H0's support added to its region."""
    h0 = model.test_laws[0]
    if rule.labels:
        places = np.arange(len(rule.labels), dtype=float)
        impossible = h0.log_density(places) == -np.inf
        alarms = np.flatnonzero(rule.rejects(places) | impossible)
        return rule._replace(reject=tuple(Label(rule.labels[place]) for place in alarms))

    @ignore_float_errors
    def is_significant(values: Array) -> Array:
        return np.asarray(model.log_pvalue(tail, values) <= ln(alpha))

    designed = [piece for piece in rule.reject if isinstance(piece, Interval)]
    added = _significant_parts(_gaps(h0), model.columns[0].whole, is_significant)
    return rule._replace(reject=union([*designed, *added]))


def _gaps(law: Distribution) -> tuple[Interval, ...]:
    """Return the intervals that hold no outcome of the law."""
    taken = []
    for _, component in law.components():
        atoms = component.atoms()
        if atoms is None:
            low, high = component.support
            taken.append(Interval.between(low.item(), high.item(), True, True))
        else:
            taken += [Interval.between(atom, atom, True, True) for atom in atoms]
    return outside(taken)


def _significant_parts(
    gaps: Sequence[Interval], whole: bool, is_significant: IsSignificant
) -> Iterator[Interval]:
    """Yield the significant part of each gap, judged at its first and last value.

    The two can differ only under the tail two-distance. `whole` says that values are whole numbers.
    """
    low, high = np.clip(as_floats([gap.ends() for gap in gaps]).reshape(-1, 2), -FARTHEST, FARTHEST).T
    if whole:
        first, last = low + 1, high - 1
    else:
        first, last = np.nextafter(low, np.inf), np.nextafter(high, -np.inf)
    not_empty = np.flatnonzero(first <= last)
    if not len(not_empty):
        return
    at_first, at_last = is_significant(first[not_empty]), is_significant(last[not_empty])
    for index, starts_significant, ends_significant in zip(
        not_empty.tolist(), at_first, at_last, strict=True
    ):
        gap = gaps[index]
        if starts_significant and ends_significant:
            yield gap
        elif starts_significant or ends_significant:
            change = _where_it_changes(is_significant, first[[index]], last[[index]], whole)
            if starts_significant:
                yield Interval(gap.low, change.low.item(), high_closed=True)
            else:
                yield Interval(change.high.item(), gap.high, low_closed=True)


def _where_it_changes(is_significant: IsSignificant, first: Array, last: Array, whole: bool) -> Bracket:
    """Return the two neighbouring values between which the verdict changes, by bisection."""
    at_first = is_significant(first)
    start = Bracket(first, last, as_floats([-1]), as_floats([1]))
    return find_root(lambda x: np.where(is_significant(x) == at_first, -1.0, 1.0), start, whole=whole)
