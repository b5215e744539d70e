"""Write the log likelihood ratio, log L, of independent observations as a sum of as few terms as possible.

1. Pairs of normals with equal sds combine into one such pair, since their log L is itself normal.
2. Equal pairs become copies of one term.
3. Copies become one observation of a sufficient statistic, where its law has a closed form.
"""

from collections.abc import Sequence
from copy import copy
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Exact, as_floats, ln, sqrt
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.families.lognormal import Lognormal
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.log_ratio import log_ratio
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone, closed_form_log_ratio

# Past these, the constant in log L of a chi-square cancels too many digits.
LARGEST_NONCENTRALITY = 10**7
MOST_DEGREES_OF_FREEDOM = 10**10
WIDEST_SUMMED_COUNT = 3000  # the greatest spread of a sum of counts whose outcomes are still listed


class Pair(NamedTuple):
    """The laws of one observation under each hypothesis, and the number of independent such observations."""

    h0: Distribution
    h1: Distribution
    copies: int


def require_single_problem(*values: Exact) -> None:
    """Raise an error if any of these numbers or laws holds a batch of values, which a sum cannot take."""
    for value in values:
        if isinstance(value, Distribution):
            for _, component in value.components():
                require_single_problem(component.center, component.spread)
        elif np.ndim(value):
            raise HyptoolError("a sum of many terms takes one value of each parameter at a time.")


def measured_from(law: LocationScale, origin: Exact) -> LocationScale:
    """Return the law of X - origin. Near its own origin, a law with a far location loses no digits."""
    shifted = copy(law)
    LocationScale.__init__(shifted, law.location - origin, law.scale)
    return shifted


def summands(pairs: Sequence[Pair]) -> list[tuple[PiecewiseMonotone, int]]:
    """Return statistics, each with its number of independent copies, whose sum has the law of log L.

    Each statistic is a function of one variable, and its `laws` are that variable's under H0 and H1.
    """
    by_center_and_spread: dict[tuple[float, ...], list[Pair]] = {}  # saves comparing every two pairs
    squared_shift = Fraction(0)  # of the combined pair of normals, in sds
    for h0, h1, copies in pairs:
        if isinstance(h0, Lognormal) and isinstance(h1, Lognormal):
            h0, h1 = h0.logarithm, h1.logarithm
        if isinstance(h0, Normal) and isinstance(h1, Normal) and h0.scale == h1.scale:
            squared_shift += copies * ((h1.location - h0.location) / h0.scale) ** 2
        elif not h0.same_as(h1):
            key = tuple(map(float, (h0.center, h0.spread, h1.center, h1.spread)))
            similar = by_center_and_spread.get(key, [])
            equal = [pair for pair in similar if pair.h0.same_as(h0) and pair.h1.same_as(h1)]
            combined = Pair(h0, h1, copies + sum(pair.copies for pair in equal))
            by_center_and_spread[key] = [*(pair for pair in similar if pair not in equal), combined]
    distinct = [pair for similar in by_center_and_spread.values() for pair in similar]
    if squared_shift or not distinct:
        distinct.append(Pair(Normal(Fraction(0), Fraction(1)), Normal(sqrt(squared_shift), Fraction(1)), 1))
    one_continuous = sum(not pair.h0.discrete for pair in distinct) == 1
    return [_summand(pair, one_continuous) for pair in distinct]


def _summand(pair: Pair, one_continuous: bool) -> tuple[PiecewiseMonotone, int]:
    """Return a statistic and its number of copies, which add up to log L of all copies of this pair."""
    h0, h1, copies = pair
    if copies > 1 and (statistic := _by_sufficient_statistic(pair, one_continuous)):
        return statistic, 1
    if isinstance(h0, LocationScale) and isinstance(h1, LocationScale):
        h0, h1 = measured_from(h0, h0.location), measured_from(h1, h0.location)
    if _may_be_beta(h0) or _may_be_beta(h1):
        from hyptool.probability.sums.folded import folded, needs_folding

        if needs_folding(h0) or needs_folding(h1):
            h0, h1 = folded(h0), folded(h1)
    return log_ratio(h0, h1), copies


def _may_be_beta(law: Distribution) -> bool:
    """Return whether a continuous component ends at 1. This test spares other laws the import of the beta."""
    return not law.discrete and any(component.support[1] == 1 for _, component in law.components())


def _by_sufficient_statistic(pair: Pair, one_continuous: bool) -> PiecewiseMonotone | None:
    """Return log L of all the copies as a function of one sufficient statistic, or None if that does not pay.

    For a continuous pair it pays only if no other pair is continuous, as `one_continuous` says.
    """
    h0, h1, copies = pair
    if h0.sum_is_sufficient(h1):
        sum0, sum1 = h0.sampling_distribution(Fraction(copies)), h1.sampling_distribution(Fraction(copies))
        if sum0 and sum1:
            pays = max(sum0.spread, sum1.spread) < WIDEST_SUMMED_COUNT if h0.discrete else one_continuous
            if pays:
                return log_ratio(sum0, sum1)
    if one_continuous and not h0.discrete:
        return _by_sum_of_squares(pair) or _by_sum_of_powers(pair)
    return None


def _by_sum_of_squares(pair: Pair) -> PiecewiseMonotone | None:
    """Return log L of normals with unequal sds as a line in a chi-square variable, or None for other laws.

    One observation's log L is a parabola in x. The variable is the sum of ((x - its vertex) / sd0)^2.
    """
    h0, h1, copies = pair
    if not (isinstance(h0, Normal) and isinstance(h1, Normal)):
        return None
    from hyptool.probability.families.chi2 import Noncentral
    from hyptool.probability.families.gamma import Gamma

    n = Fraction(copies)
    variance_ratio = (h1.scale / h0.scale) ** 2
    shift = (h1.location - h0.location) / h0.scale
    noncentrality0 = n * (shift / (variance_ratio - 1)) ** 2
    noncentrality1 = noncentrality0 * variance_ratio
    if (
        max(noncentrality0, noncentrality1) > LARGEST_NONCENTRALITY
        or n > MOST_DEGREES_OF_FREEDOM
        or not 1e-100 < variance_ratio < 1e100
    ):
        return None
    laws: list[Distribution]
    if noncentrality0:
        laws = [Noncentral(n, noncentrality0, Fraction(1)), Noncentral(n, noncentrality1, variance_ratio)]
    else:
        laws = [Gamma(n / 2, Fraction(1, 2)), Gamma(n / 2, 1 / (2 * variance_ratio))]
    slope = as_floats((1 - 1 / variance_ratio) / 2)
    intercept = -copies * (ln(variance_ratio) + as_floats(shift**2 / (variance_ratio - 1))) / 2
    return Line(laws, slope, intercept)


def _by_sum_of_powers(pair: Pair) -> PiecewiseMonotone | None:
    """Return log L of Weibulls of one shape as a line in a gamma variable, or None for other laws.

    (x / scale0)^shape is exponential, with rate 1 under H0, and the variable is its sum.
    """
    h0, h1, copies = pair
    line = closed_form_log_ratio(h0, h1)
    if not isinstance(line, Line) or line.power is None:
        return None
    from hyptool.probability.families.gamma import Gamma

    rate1 = Fraction(float(np.exp(line.intercept)))  # log L = log(rate1) + (1 - rate1) * the variable
    laws = Gamma(Fraction(copies), Fraction(1)), Gamma(Fraction(copies), rate1)
    return Line(laws, line.slope, copies * line.intercept)
