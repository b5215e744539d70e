"""Bounds on a rule's errors from coarse grids alone, for a summed log L of discrete laws.

Such a sum has very many atoms, and a full design needs the finest grids to resolve them. A search over
sample sizes only needs to know on which side of its target each size falls. These bounds nearly always tell
that, and far sooner.
"""

import math
from typing import NamedTuple

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.decision.llr_sum.summed_llr import SummedLlr
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Rates
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_difference
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.sum_distribution import SumDistribution

FIRST_STEP = 1e-6  # away from an estimated threshold, as a share of the law's width; later steps double

# The bound on the largest atom takes one FFT for each term of the sum, so many terms get a smaller grid.
FEW_TERMS = 4
LARGE_GRID, SMALL_GRID = 2**18, 2**15
POINTS_PER_FREQUENCY = 8  # a grid's transform is accurate only at the lowest eighth of its frequencies


class RoughRates(NamedTuple):
    """An estimate of a rule's rates. `least` and `most` are bounds on both P_FA and P_Miss."""

    least: Rates
    estimate: Rates
    most: Rates
    exact: bool  # the atoms were few enough to list, so a full design would be as quick


def discrete_sum(model: Model) -> SummedLlrRules | None:
    """Return the model's summed log L, if it is discrete and the rules on L are found from its law."""
    if not (model.has_h1 and model.discrete):
        return None
    statistic = model.ratio_statistic
    return statistic.rules if isinstance(statistic, SummedLlr) else None


def accept_error(summed: SummedLlrRules, relative_error: float) -> None:
    """Let designs on this sum skip the longest list of atoms, once they are within `relative_error`."""
    for distribution in summed.finite_laws:
        assert isinstance(distribution, SumDistribution)
        distribution.acceptable = relative_error


@ignore_float_errors
def rough_rates(problem: Problem, rule: str) -> RoughRates | None:
    """Return bounds on the rates of the rule without a coin, or None where coarse grids give none."""
    criterion = CRITERIA[rule]
    summed = discrete_sum(problem.model) if criterion.on_ratio else None
    if not (summed and summed.finite_laws):
        return None
    if criterion.weights:
        threshold = float(log_eta(*criterion.weights(problem)).item())
        return _rates_above(summed, threshold + summed.guard)  # the guard keeps an atom there quiet
    if criterion.constraint:
        return _constrained_rates(summed, criterion.constraint(problem))
    return None


def _rates_above(summed: SummedLlrRules, threshold: float) -> RoughRates:
    """Return bounds on the rates of the rule "log L > threshold"."""
    h0, h1 = (law.tails(as_floats([threshold]), rough=True) for law in summed.laws)
    log_fa, log_miss = h0.upper, h1.lower
    return RoughRates(
        least=_rates(log_difference(log_fa, h0.log_error), log_difference(log_miss, h1.log_error)),
        estimate=_rates(log_fa, log_miss),
        most=_rates(np.logaddexp(log_fa, h0.log_error), np.logaddexp(log_miss, h1.log_error)),
        exact=bool(h0.exact.all() and h1.exact.all()),
    )


def _constrained_rates(summed: SummedLlrRules, constraint: Constraint) -> RoughRates | None:
    """Return bounds on the rates of the rule that meets a constraint, with a coin or without.

    Steps away from an estimate of its threshold until the rejection region is certainly too large, and
    the other way until it is certainly too small. The rule lies between those two.
    """
    threshold = summed.rough_threshold(constraint)
    at_estimate = _rates_above(summed, threshold)
    if at_estimate.exact and constraint.fixed_probability is None:
        return None  # only a full design tells on which side of an atom this rule falls

    def is_too_large(rates: RoughRates) -> bool:
        return bool(_excesses(constraint, rates).min() > 0)

    def is_too_small(rates: RoughRates) -> bool:
        return bool(_excesses(constraint, rates).max() < 0)

    width = min(distribution.width for distribution in summed.finite_laws)
    steps = width * FIRST_STEP * 2.0 ** np.arange(-math.log2(FIRST_STEP))
    larger_regions = (_rates_above(summed, threshold - step) for step in steps)
    smaller_regions = (_rates_above(summed, threshold + step) for step in steps)
    too_large = next(filter(is_too_large, larger_regions), None)
    too_small = next(filter(is_too_small, smaller_regions), None)
    if too_large is None or too_small is None:
        return None
    return RoughRates(
        least=_combined(p_fa=too_small.least, p_miss=too_large.least),
        estimate=at_estimate.estimate,
        most=_combined(p_fa=too_large.most, p_miss=too_small.most),
        exact=at_estimate.exact,
    )


def _excesses(constraint: Constraint, rates: RoughRates) -> Array:
    """Return the excess at the bounds' four corners, which enclose it as it is monotone in each rate."""
    bounds = rates.least, rates.most
    return as_floats([constraint.excess(_combined(p_fa, p_miss)) for p_fa in bounds for p_miss in bounds])


def _rates(log_fa: Array, log_miss: Array) -> Rates:
    log_fa, log_miss = np.minimum(log_fa, 0), np.minimum(log_miss, 0)
    return Rates(log_fa, log_complement(log_fa), log_miss, log_complement(log_miss))


def _combined(p_fa: Rates, p_miss: Rates) -> Rates:
    """Return rates with the P_FA of one and the P_Miss of the other."""
    return Rates(p_fa.log_fa, p_fa.log_quiet, p_miss.log_miss, p_miss.log_power)


def largest_atom_bound(summed: SummedLlrRules) -> float:
    """Return an upper bound on the probability, under H1, of any one finite value of the summed log L.

    It holds for any larger sample too. Fejer's kernel of order N is never negative and peaks at N. So N
    times an atom's probability is at most the mean of the kernel centred on that atom. That mean is at most
    the sum, over the frequencies |k| < N, of (1 - |k| / N) times the characteristic function's modulus.
    """
    if not summed.finite_laws:
        return 0.0
    _, under_h1 = summed.finite_laws
    assert isinstance(under_h1, SumDistribution)
    if not under_h1.width > summed.guard:  # the sum has only one finite value
        return 1.0
    points = LARGE_GRID if len(under_h1.terms) <= FEW_TERMS else SMALL_GRID
    grid = FourierGrid(points, 2 * under_h1.width / points)
    order = points // POINTS_PER_FREQUENCY
    modulus = np.ones(order)
    for term in under_h1.terms:
        characteristic_function = (
            1 + grid.deviation(term.sorted_points.y, np.exp(term.sorted_points.log_w))[:order]
        )
        modulus *= np.minimum(np.abs(characteristic_function), 1) ** term.count
    weights = 1 - np.arange(order) / order
    return float((2 * modulus @ weights - 1) / order)  # k and -k count alike, and k = 0 only once
