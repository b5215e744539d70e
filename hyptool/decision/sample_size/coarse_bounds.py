"""Bounds on a rule's errors from coarse grids alone, for a summed log L of discrete laws.

A design takes the finest grids to resolve such a law's steps. A search over sample sizes only needs to know
on which side of its target each size falls, and these bounds nearly always tell, and far sooner.
"""

import math
from typing import NamedTuple

import numpy as np

from hyptool.decision.constraints import Constraint, EqualRisk, excess
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.llr_sum.model import Features
from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Rates
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.decision.univariate.model import OneVariable
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_difference
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.sum_distribution import SumDistribution

FIRST_STEP = 1e-6  # from a rough threshold towards a certain one, as a share of the law's width


class RoughRates(NamedTuple):
    """`least` and `most` bound P_FA and P_Miss."""

    least: Rates
    estimate: Rates
    most: Rates
    exact: bool  # the law was listed in full, so a design is as quick


def discrete_sum(model: Model) -> SummedLlrRules | None:
    """The model's summed log L, if it is discrete and the rules on L are found from its law."""
    if isinstance(model, Features) and all(each.h0.discrete for each in model.features.values()):
        return model.summed
    if isinstance(model, OneVariable) and model.has_h1 and model.h0.discrete and not model.sufficient:
        return model.summed
    return None


def accept_error(summed: SummedLlrRules, relative_error: float) -> None:
    """Let its designs go without the longest list of atoms, once they are this precise."""
    for total in summed.totals:
        assert isinstance(total, SumDistribution)
        total.acceptable = relative_error


@ignore_float_errors
def rough_rates(problem: Problem, rule: str) -> RoughRates | None:
    """Of the rule without a coin. None where there are no such bounds."""
    criterion = CRITERIA[rule]
    if not (criterion.on_ratio and (summed := discrete_sum(problem.model)) and summed.totals):
        return None
    if criterion.weights:
        return _above(summed, float(log_eta(*criterion.weights(problem)).item()) + summed.guard)
    return _meeting(summed, criterion.goal(problem)) if criterion.goal else None


def _rates(log_fa: Array, log_miss: Array) -> Rates:
    log_fa, log_miss = np.minimum(log_fa, 0), np.minimum(log_miss, 0)
    return Rates(log_fa, log_complement(log_fa), log_miss, log_complement(log_miss))


def _above(summed: SummedLlrRules, t: float) -> RoughRates:
    """Of the rule llr > t."""
    h0, h1 = (law.tails(as_floats([t]), rough=True) for law in summed.laws)
    found = (h0.upper, h0.log_error), (h1.lower, h1.log_error)
    return RoughRates(
        _rates(*(log_difference(log, error) for log, error in found)),
        _rates(h0.upper, h1.lower),
        _rates(*(np.logaddexp(log, error) for log, error in found)),
        bool(h0.exact.all() and h1.exact.all()),
    )


def _meeting(summed: SummedLlrRules, goal: Constraint) -> RoughRates | None:
    """With a coin or without, the rule lies between regions that are surely too large and too small."""
    t = summed.rough_threshold(goal)
    middle = _above(summed, t)
    if middle.exact and isinstance(goal, EqualRisk):
        return None  # only a design tells on which side of an atom this rule falls
    width = min(total.width for total in summed.totals)
    steps = width * FIRST_STEP * 2.0 ** np.arange(-math.log2(FIRST_STEP))
    larger = (_above(summed, t - step) for step in steps)
    smaller = (_above(summed, t + step) for step in steps)
    large = next((r for r in larger if excess(goal, _fa_and_miss(r.least, r.most)) > 0), None)
    small = next((r for r in smaller if excess(goal, _fa_and_miss(r.most, r.least)) < 0), None)
    if not (large and small):
        return None
    least, most = _fa_and_miss(small.least, large.least), _fa_and_miss(large.most, small.most)
    return RoughRates(least, middle.estimate, most, middle.exact)


def _fa_and_miss(under_h0: Rates, under_h1: Rates) -> Rates:
    return under_h0._replace(log_miss=under_h1.log_miss, log_power=under_h1.log_power)


def heaviest_atom(summed: SummedLlrRules) -> float:
    """At least the probability under H1 of any one finite log L. More observations only lower that.

    Fejer's kernel of order N is nowhere negative and peaks at N, so N times any atom is at most the kernel's
    mean. That is a sum of the transform at evenly spaced frequencies, with weights that fall in a line.
    """
    if not summed.totals:
        return 0.0
    total = summed.totals[1]
    assert isinstance(total, SumDistribution)
    if not total.width > summed.guard:
        return 1.0
    size = 1 << (18 if len(total.terms) <= 4 else 15)  # one FFT for each term
    grid, order = FourierGrid(size, 2 * total.width / size), size // 8  # the grid is accurate up to there
    sizes = np.ones(order)
    for term in total.terms:
        deviation = grid.deviation(term.sketch.y, np.exp(term.sketch.log_w))[:order]
        sizes *= np.minimum(np.abs(1 + deviation), 1) ** term.count
    return float((2 * sizes @ (1 - np.arange(order) / order) - 1) / order)
