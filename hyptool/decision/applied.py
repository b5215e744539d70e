"""A rule as it meets new data. `decide` applies it, and `design --save` writes it down."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hyptool.decision.design import Design, design_rule
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rule
from hyptool.decision.univariate.model import OneVariable
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.distribution import Distribution
from hyptool.probability.region import Interval, Label, outside, union

FAR = 1e300


def applied_rule(problem: Problem, name: str, design: Design | None = None) -> Rule:
    """A given region needs no errors computed, and a saved one may have nothing to compute them from."""
    model = problem.model
    if name == "given" and problem.reject:
        statistic, region = problem.reject
        if statistic == "llr":
            return Rule(statistic, region, tie=_llr_tie(model))
        return Rule(statistic, region, labels=model.columns[0].labels if statistic == "x" else ())
    rule = (design or design_rule(problem, name)).decider
    tail = problem.tail
    if not (name == "significance" and tail and isinstance(model, OneVariable)):
        return rule
    if not isinstance(model.h0, Distribution):
        return rule

    # A designed region speaks only of H0's outcomes. Any other value alarms if its p is at most alpha.
    @ignore_float_errors
    def significant(values: Array) -> Array:
        return np.asarray(model.log_pvalue(tail, values) <= ln(problem.alpha))

    law = model.test_laws[0]
    if rule.labels:
        places = np.arange(len(rule.labels), dtype=float)
        alarms = np.flatnonzero(rule.rejects(places) | (law.log_density(places) == -np.inf))
        return rule._replace(reject=tuple(Label(rule.labels[place]) for place in alarms))
    pieces = [piece for piece in rule.reject if isinstance(piece, Interval)]
    return rule._replace(reject=union([*pieces, *_within(_gaps(law), model.columns[0].whole, significant)]))


def _llr_tie(model: Any) -> float:
    """A region may also be applied to a sum whose law is out of reach."""
    try:
        return float(model.summed.tie)
    except HyptoolError:
        return 0.0


def _gaps(law: Distribution) -> tuple[Interval, ...]:
    """The stretches that hold no outcome."""
    taken = []
    for _, part in law.components():
        atoms = part.atoms()
        spans = [[end.item() for end in part.support]] if atoms is None else zip(atoms, atoms, strict=True)
        taken += [Interval.between(low, high, True, True) for low, high in spans]
    return outside(taken)


def _within(
    gaps: Sequence[Interval], whole: bool, significant: Callable[[Array], Array]
) -> Iterator[Interval]:
    """The significant part of each gap. Only two-distance can split one."""
    low, high = np.clip(as_floats([gap.ends() for gap in gaps]).reshape(-1, 2), -FAR, FAR).T
    first, last = (low + 1, high - 1) if whole else (np.nextafter(low, np.inf), np.nextafter(high, -np.inf))
    if not len(wide := np.flatnonzero(first <= last)):
        return
    at_first, at_last = significant(first[wide]), significant(last[wide])
    for index, starts, ends in zip(wide.tolist(), at_first, at_last, strict=True):
        gap = gaps[index]
        if starts != ends:
            change = _change(significant, first[[index]], last[[index]], whole)
            gap = (
                Interval(gap.low, change.low.item(), high_closed=True)
                if starts
                else Interval(change.high.item(), gap.high, low_closed=True)
            )
        if starts or ends:
            yield gap


def _change(significant: Callable[[Array], Array], first: Array, last: Array, whole: bool) -> Bracket:
    at_first, start = significant(first), Bracket(first, last, as_floats([-1]), as_floats([1]))
    return find_root(lambda x: np.where(significant(x) == at_first, -1.0, 1.0), start, whole=whole)
