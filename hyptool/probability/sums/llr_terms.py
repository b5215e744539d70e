"""The summed log L of independent pairs of laws, in as few terms as closed forms allow."""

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
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone

LARGEST_NONCENTRALITY = 10**7  # past this the chi-square's constant cancels too many digits
WIDEST_POOL = 3000  # the sd of a pooled count whose outcomes are still listed


class Pair(NamedTuple):
    h0: Distribution
    h1: Distribution
    copies: int


def require_single_problem(*values: Exact) -> None:
    """Sums take one value of each number at a time."""
    for value in values:
        if isinstance(value, Distribution):
            require_single_problem(
                *(each for _, part in value.components() for each in (part.center, part.spread))
            )
        elif np.ndim(value):
            raise HyptoolError("a sum of many terms takes one value of each parameter at a time.")


def moved(law: LocationScale, origin: Exact) -> LocationScale:
    """Measured from this origin, so that a far location costs no digits."""
    twin = copy(law)
    LocationScale.__init__(twin, law.location - origin, law.scale)
    return twin


def summands(pairs: Sequence[Pair]) -> list[tuple[PiecewiseMonotone, int]]:
    """Scores, each with its number of independent copies, that add up to log L."""
    alike: dict[tuple[float, ...], list[Pair]] = {}  # only these can be the same pair
    squared_shift = Fraction(0)
    for h0, h1, copies in pairs:
        if isinstance(h0, Lognormal) and isinstance(h1, Lognormal):
            h0, h1 = h0.logarithm, h1.logarithm
        if isinstance(h0, Normal) and isinstance(h1, Normal) and h0.scale == h1.scale:
            squared_shift += copies * ((h1.location - h0.location) / h0.scale) ** 2
        elif not h0.same_as(h1):
            known = alike.setdefault(tuple(map(float, (h0.center, h0.spread, h1.center, h1.spread))), [])
            twins = [pair for pair in known if pair.h0.same_as(h0) and pair.h1.same_as(h1)]
            known[:] = [pair for pair in known if pair not in twins]
            known.append(Pair(h0, h1, copies + sum(twin.copies for twin in twins)))
    distinct = [pair for known in alike.values() for pair in known]
    if squared_shift or not distinct:
        distinct.append(Pair(Normal(Fraction(0), Fraction(1)), Normal(sqrt(squared_shift), Fraction(1)), 1))
    alone = sum(not pair.h0.discrete for pair in distinct) == 1
    return [_summand(pair, alone) for pair in distinct]


def _summand(pair: Pair, alone: bool) -> tuple[PiecewiseMonotone, int]:
    """A closed form pays only where it is the one term with a density."""
    h0, h1, copies = pair
    if copies > 1 and h0.sum_is_sufficient(h1):
        first, second = h0.sampling_distribution(Fraction(copies)), h1.sampling_distribution(Fraction(copies))
        if first and second and (max(first.spread, second.spread) < WIDEST_POOL if h0.discrete else alone):
            return log_ratio(first, second), 1
    if copies > 1 and alone and not h0.discrete and (score := _squares(*pair) or _powers(*pair)):
        return score, 1
    if isinstance(h0, LocationScale) and isinstance(h1, LocationScale):
        h0, h1 = moved(h0, h0.location), moved(h1, h0.location)
    if any(part.support[1] == 1 for law in (h0, h1) if not law.discrete for _, part in law.components()):
        from hyptool.probability.sums.folded import folded, needs_folding

        if needs_folding(h0) or needs_folding(h1):
            h0, h1 = folded(h0), folded(h1)
    return log_ratio(h0, h1), copies


def _squares(h0: Distribution, h1: Distribution, copies: int) -> PiecewiseMonotone | None:
    """For normals, log L is a line in the sum of ((x - vertex) / sd0)^2, which is a chi-square."""
    if not (isinstance(h0, Normal) and isinstance(h1, Normal)):
        return None
    from hyptool.probability.families.chi2 import Noncentral
    from hyptool.probability.families.gamma import Gamma

    n, ratio, shift = Fraction(copies), (h1.scale / h0.scale) ** 2, (h1.location - h0.location) / h0.scale
    nc = n * (shift / (ratio - 1)) ** 2
    if max(nc * max(ratio, 1), n / 1000) > LARGEST_NONCENTRALITY or not 1e-100 < ratio < 1e100:
        return None
    laws = (
        (Noncentral(n, nc, Fraction(1)), Noncentral(n, nc * ratio, ratio))
        if nc
        else (Gamma(n / 2, Fraction(1, 2)), Gamma(n / 2, 1 / (2 * ratio)))
    )
    return Line(
        laws, as_floats((1 - 1 / ratio) / 2), -copies * (ln(ratio) + as_floats(shift**2 / (ratio - 1))) / 2
    )


def _powers(h0: Distribution, h1: Distribution, copies: int) -> PiecewiseMonotone | None:
    """For Weibulls of one shape, such as Rayleighs, x^shape is exponential and its sum is a gamma."""
    score = h0.log_ratio_to(h1)
    if not isinstance(score, Line) or score.power is None:
        return None
    from hyptool.probability.families.gamma import Gamma

    rate = Fraction(float(np.exp(score.intercept)))
    laws = Gamma(Fraction(copies), Fraction(1)), Gamma(Fraction(copies), rate)
    return Line(laws, score.slope, copies * score.intercept)
