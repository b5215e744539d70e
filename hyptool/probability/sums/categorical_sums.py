"""Sums of independent draws from a law with a short list of numeric outcomes, in exact fractions."""

import math
from fractions import Fraction

from hyptool.numerics.exact import Array, ln
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.binomial import Binomial
from hyptool.probability.families.table import MOST_OUTCOMES, Categorical

LARGEST_EXPONENT = 200  # to which a fraction is raised, since its digits grow in proportion
MOST_PRODUCTS = 1_000_000  # of whole numbers, in one exact convolution
BITS_PER_PRODUCT = 2000  # a product counts once more for each so many bits


def _exact_pmf(law: Distribution) -> dict[Fraction, Fraction]:
    """Return the probability of each possible outcome of tables, small binomials or a mixture of them.

    For any other law the result is empty.
    """
    pmf: dict[Fraction, Fraction] = {}
    for weight, part in law.components():
        if isinstance(part, Categorical):
            masses = part.masses
        elif isinstance(part, Binomial) and part.center.ndim == 0 and part.n <= LARGEST_EXPONENT:
            n, p = int(part.n), part.p
            masses = {Fraction(k): math.comb(n, k) * p**k * (1 - p) ** (n - k) for k in range(n + 1)}
        else:
            return {}
        for x, mass in masses.items():
            if mass:
                pmf[x] = pmf.get(x, 0) + weight * mass
    return pmf


def linear_ratio(h0: Distribution, h1: Distribution) -> tuple[Array, Array] | None:
    """Return the slope and intercept of log L if it is a line in whole-number outcomes, and else None.

    The sum of the outcomes is then a sufficient statistic. The test is exact: L must be geometric in x.
    """
    pmf0, pmf1 = _exact_pmf(h0), _exact_pmf(h1)
    if len(pmf0) < 2 or pmf0.keys() != pmf1.keys() or pmf0 == pmf1 or any(x % 1 for x in pmf0):
        return None
    first, second, *others = sorted(pmf0)
    if max(pmf0) - first > LARGEST_EXPONENT or abs(first) > LARGEST_EXPONENT:
        return None
    ratio = {x: pmf1[x] / pmf0[x] for x in pmf0}
    gap = int(second - first)
    growth = ratio[second] / ratio[first]  # of L over that gap
    # Both sides are raised to the power `gap`, so that no root is needed.
    if any((ratio[x] / ratio[first]) ** gap != growth ** int(x - first) for x in others):
        return None
    slope = ln(growth) / gap
    intercept = ln(ratio[first] ** gap / growth ** int(first)) / gap
    return slope, intercept


def table_of_sums(law: Distribution, samples: int) -> Categorical | None:
    """Return the exact law of the sum of `samples` draws, by repeated convolution in whole numbers.

    The result is None if the law is no short list, if the work or the table would be too large, or if two of
    the sums round to the same double.
    """
    pmf = _exact_pmf(law)
    if not pmf:
        return None
    # Outcomes and probabilities are held as numerators over these common denominators.
    x_denominator = math.lcm(*(x.denominator for x in pmf))
    p_denominator = math.lcm(*(p.denominator for p in pmf.values()))
    one_draw = {int(x * x_denominator): int(p * p_denominator) for x, p in pmf.items()}
    sums = {0: 1}
    products = 0
    for drawn in range(samples):
        products += len(sums) * len(one_draw) * (1 + drawn * p_denominator.bit_length() // BITS_PER_PRODUCT)
        projected_products = products * samples / (drawn + 1)
        if projected_products > MOST_PRODUCTS or len(sums) > MOST_OUTCOMES:
            return None
        sums = _convolved(sums, one_draw)
    if len({x / x_denominator for x in sums}) < len(sums):
        return None
    denominator = p_denominator**samples
    return Categorical({str(Fraction(x, x_denominator)): Fraction(p, denominator) for x, p in sums.items()})


def _convolved(a: dict[int, int], b: dict[int, int]) -> dict[int, int]:
    """Return the weight of each sum of one key from each dictionary of weights."""
    weights: dict[int, int] = {}
    for y, weight_of_y in b.items():
        for x, weight_of_x in a.items():
            weights[x + y] = weights.get(x + y, 0) + weight_of_x * weight_of_y
    return weights
