"""Sums of draws from a table of numbers, in exact fractions."""

import math
from fractions import Fraction

from hyptool.numerics.exact import Array, ln
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.binomial import Binomial
from hyptool.probability.families.table import MOST_OUTCOMES, Categorical

WIDEST_LINE = 200  # between the least and greatest outcome, for the exact test of a line


def _masses(law: Distribution) -> dict[Fraction, Fraction]:
    """Empty unless the law is a short list."""
    masses: dict[Fraction, Fraction] = {}
    for weight, part in law.components():
        if isinstance(part, Categorical):
            listed = part.masses
        elif isinstance(part, Binomial) and not part.center.ndim and (n := int(part.n)) <= WIDEST_LINE:
            listed = {
                Fraction(k): math.comb(n, k) * part.p**k * (1 - part.p) ** (n - k) for k in range(n + 1)
            }
        else:
            return {}
        masses |= {x: masses.get(x, 0) + weight * p for x, p in listed.items() if p}
    return masses


def linear_ratio(h0: Distribution, h1: Distribution) -> tuple[Array, Array] | None:
    """The slope and intercept of log L, if it is a line in whole outcomes: then their sum is sufficient."""
    first, second = _masses(h0), _masses(h1)
    if len(first) < 2 or first.keys() != second.keys() or first == second or any(x % 1 for x in first):
        return None
    low, near, *rest = sorted(first)
    if max(first) - low > WIDEST_LINE or abs(low) > WIDEST_LINE:
        return None
    ratio = {x: second[x] / first[x] for x in first}
    growth, step = ratio[near] / ratio[low], int(near - low)
    if any((ratio[x] / ratio[low]) ** step != growth ** int(x - low) for x in rest):
        return None
    return ln(growth) / step, ln(ratio[low] ** step / growth ** int(low)) / step


def table_of_sums(law: Distribution, samples: int) -> Categorical | None:
    """If that is quick."""
    if not (masses := _masses(law)):
        return None
    unit, whole = (math.lcm(*(each.denominator for each in side)) for side in (masses, masses.values()))
    one = {int(x * unit): int(p * whole) for x, p in masses.items()}
    total, work = {0: 1}, 0
    for step in range(samples):
        work += len(total) * len(one) * (1 + step * whole.bit_length() // 2000)
        if work * samples / (step + 1) > 1_000_000 or len(total) > MOST_OUTCOMES:
            return None
        sums: dict[int, int] = {}
        for y, chance in one.items():
            for so_far, ways in total.items():
                sums[so_far + y] = sums.get(so_far + y, 0) + ways * chance
        total = sums
    if len({x / unit for x in total}) < len(total):
        return None
    everything = whole**samples
    return Categorical({str(Fraction(x, unit)): Fraction(ways, everything) for x, ways in total.items()})
