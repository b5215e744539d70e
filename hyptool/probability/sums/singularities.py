"""A sum's law has a cliff where every term sits at a turning point of its own, and no grid resolves it.

Sort each copy by the side of its turning point on which it falls. Given those sides, the cliff is an
end of the sum's range, and tilting magnifies an end at will. Discrete terms make a cliff too, where a
heavy atom has next to nothing beyond it.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.logspace import LOG_HALF, log_sum, reconciled
from hyptool.probability.sums.sum_tails import GOOD, SumTails
from hyptool.probability.sums.term import Term

if TYPE_CHECKING:
    from hyptool.probability.sums.sum_distribution import SumDistribution

MOST_CHOICES = 100_000
MOST_CASES = 128
NEXT_TO_NOTHING = math.log(1e-7)
IMMATERIAL = math.log(1e-15)  # a share of a tail that is lost in its rounding
Case = tuple[float, list[Term]]  # the log of its chance, and the terms given that it holds


class Cliff(NamedTuple):
    """Within `radius` of `at`, the law is better found as a mixture of cases."""

    at: float
    radius: float
    cases: list[tuple[float, "SumDistribution"]]

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        """Only a case whose error tells is worked out in earnest."""
        weights = as_floats([[log_chance] for log_chance, _ in self.cases])
        each = self._roughly(t)
        mixed = log_sum(each + weights[:, None])
        for index, (log_chance, total) in enumerate(self.cases):
            tells = log_chance + np.minimum(each[index, 2], 0) > np.minimum(*mixed[:2]) + math.log(GOOD / 20)
            if not rough and tells.any():
                each[index][:, tells] = total.tails(t[tells])[:3]
        each[:, 2] = np.minimum(each[:, 2], 0)
        lower, upper, log_error = log_sum(each + weights[:, None])
        return SumTails(*reconciled(lower, upper), log_error, np.zeros(len(t), bool))

    def _roughly(self, t: Array) -> Array:
        """For each case, the logs of its lower tail, its upper tail and their error.

        The likelier cases show which tail of the mixture is the small one. A case needs no inversion if it
        is too unlikely to add to that tail, or lies in that tail all but surely.
        """
        each, so_far = np.empty((len(self.cases), 3, len(t))), np.full((2, len(t)), -np.inf)
        for found, (log_chance, total) in zip(each, self.cases, strict=True):
            lower, upper = so_far
            unlikely = log_chance < np.minimum(lower, upper) + IMMATERIAL
            all_above = (upper < lower) & (t < total.reach(-1, IMMATERIAL))
            all_below = (lower < upper) & (t > total.reach(1, IMMATERIAL))
            found[:, unlikely] = LOG_HALF
            found[:, all_above] = as_floats([[-np.inf], [0], [IMMATERIAL]])
            found[:, all_below] = as_floats([[0], [-np.inf], [IMMATERIAL]])
            needed = ~(unlikely | all_above | all_below)
            found[:, needed] = total.tails(t[needed], rough=True)[:3]
            so_far = np.logaddexp(so_far, log_chance + found[:2])
        return each


def nearest_cliff(terms: Sequence[Term], t: float) -> tuple[float, list[float]] | None:
    """Its place, and the value of each term there."""
    choices = [distinct(term.lumps.y if term.continuous else term.sketch.y[[0, -1]]) for term in terms]
    if not 0 < math.prod(map(len, choices)) <= MOST_CHOICES:
        return None
    sums = reduce(np.add.outer, [term.count * each for term, each in zip(terms, choices, strict=True)])
    best = np.unravel_index(np.argmin(np.abs(sums - t)), sums.shape)
    return float(sums[best]), [float(each[index]) for each, index in zip(choices, best, strict=True)]


def plunge(terms: Sequence[Term], t: float) -> tuple[float, list[float]] | None:
    """The cliff of discrete terms that t lies beyond, if there is one."""
    for sign in (1, -1):
        values = [sign * term.quantile(sign, NEXT_TO_NOTHING) for term in terms]
        at = math.fsum(term.count * value for term, value in zip(terms, values, strict=True))
        if sign * (at - t) >= 0:
            return at, values
    return None


def cases(terms: Sequence[Term], values: Sequence[float]) -> list[Case]:
    """Likeliest first. Empty, if they are too many or only one."""
    each = [_sorted_copies(term, value) for term, value in zip(terms, values, strict=True)]
    if not 1 < math.prod(map(len, each)) <= MOST_CASES:
        return []
    found = [(sum(log for log, _ in case), [t for _, some in case for t in some]) for case in product(*each)]
    return sorted(found, key=lambda case: -case[0])


def _sorted_copies(term: Term, value: float) -> list[Case]:
    """By how many fall on each side of the value."""
    n, sides = term.count, term.parted(value)
    if n >= MOST_CASES or len(sides) < 2:
        return [(0.0, [term])]
    logs = as_floats([side.log_finite for side in sides])
    logs -= np.logaddexp(*logs)
    return [
        (
            math.log(math.comb(n, k)) + float(logs @ [k, n - k]),
            [side.repeated(count) for side, count in zip(sides, (k, n - k), strict=True) if count],
        )
        for k in range(n + 1)
    ]
