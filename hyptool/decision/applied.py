"""A rule as it meets new data. `decide` applies it, and `design --save` writes it down."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from hyptool.decision.design import Design, design_rule
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rule
from hyptool.decision.variable import OneVariable
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, quietly, real
from hyptool.probability.region import Interval, Label, outside, union

FAR = 1e300


def applied_rule(problem: Problem, name: str, design: Design | None = None) -> Rule:
    """A given region needs no errors computed, and a saved one may have nothing to compute them from."""
    model = problem.model
    if name == "given" and problem.reject:
        return Rule(
            *problem.reject, labels=model.columns[0].labels if problem.reject.statistic == "x" else ()
        )
    rule = (design or design_rule(problem, name)).decider
    tail = problem.tail
    if not (name == "significance" and tail and isinstance(model, OneVariable)):
        return rule
    if not isinstance(model.h0, Distribution):
        return rule

    # A designed region may stop where H0's outcomes do, but a p of 0 is below every alpha.
    @quietly
    def impossible(values: Array) -> Array:
        return np.asarray(model.log_pvalue(tail, values) == -np.inf)

    if rule.labels:
        places = np.arange(len(rule.labels), dtype=float)
        alarms = np.flatnonzero(rule.rejects(places) | impossible(places))
        return rule._replace(reject=tuple(Label(rule.labels[place]) for place in alarms))
    pieces = [piece for piece in rule.reject if isinstance(piece, Interval)]
    return rule._replace(
        reject=union([*pieces, *_gaps(model.test_laws[0], model.columns[0].whole, impossible)])
    )


def _gaps(law: Distribution, whole: bool, impossible: Callable[[Array], Array]) -> Iterator[Interval]:
    """The stretches without outcomes where p is 0."""
    taken = []
    for _, part in law.components():
        atoms = part.atoms()
        spans = [[end.item() for end in part.support]] if atoms is None else zip(atoms, atoms, strict=True)
        taken += [Interval.between(low, high, True, True) for low, high in spans]
    gaps = outside(taken)
    inner = [gap for gap in gaps if gap.low is not None and gap.high is not None]
    if inner := [gap for gap in inner if not whole or gap.ends()[1] - gap.ends()[0] > 1]:
        middles = real([gap.ends() for gap in inner]).mean(axis=1)
        empty = impossible(np.floor(middles) if whole else middles)
        yield from (gap for gap, alarms in zip(inner, empty, strict=True) if alarms)
    for gap in gaps:
        if gap.high is None and gap.low is not None and impossible(real([FAR]))[0]:
            yield Interval(_last_possible(gap.low, 1, whole, impossible), None)
        if gap.low is None and gap.high is not None and impossible(real([-FAR]))[0]:
            yield Interval(None, _last_possible(gap.high, -1, whole, impossible))


def _last_possible(edge: float, way: int, whole: bool, impossible: Callable[[Array], Array]) -> float:
    """The edge itself, unless outcomes on the other side are farther from the mean (two-distance)."""
    near, far = edge, way * FAR
    first = edge + way if whole else edge + way * 1e-9 * max(abs(edge), 1e-290)
    if impossible(real([first]))[0]:
        return edge
    while near != (middle := float(math.floor((near + far) / 2)) if whole else (near + far) / 2) != far:
        near, far = (near, middle) if impossible(real([middle]))[0] else (middle, far)
    return near
