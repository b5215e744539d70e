"""Simon's optimal two-stage plan (1989): the least mean sample under H0, with both errors within bounds.

The plan takes n1 samples and stops for H0 if at most r1 succeed. Otherwise it takes n2 more, and decides for
H1 if more than r succeed in all. Its mean sample under H0 is n1 + P0(more than r1) * n2. The search is
exhaustive, but skips what cannot beat the best plan so far:

1. n1 must be below the best mean, and the misses of the first stage alone must be within beta.
2. For each n1 and r1, the best mean bounds n2 from above.
3. If the last decision may flip a coin, a larger n2 never hurts. So one trial at that bound rules out most
   pairs, and for the rest, bisection gives the n2 from which to look for a plan without a coin.
"""

import math
from bisect import bisect_left
from functools import cache
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.special import log_binomial_term

LARGEST_FIXED = 5000  # samples of the test in one stage; the search takes several seconds there
LONGEST_PLAN = 20  # times that test's samples; optimal plans are rarely twice as long
ROUNDING = 1e-12  # an error this close to its bound, relatively, is within it
NEGLIGIBLE = 1e-14  # as a share of alpha or beta: the mass of a count that is left out
USUAL_FIRST_SHARE = 0.4  # of the fixed test's samples; starting there finds a good plan early


class TwoStages(NamedTuple):
    """A plan in Simon's notation, as above."""

    n1: int
    r1: int
    n2: int
    r: int


class _Counts(NamedTuple):
    """The masses under H0 and H1 of the consecutive counts from `first` on."""

    first: int
    h0: Array
    h1: Array

    def above(self, count: int) -> "_Counts":
        skipped = max(count + 1 - self.first, 0)
        return _Counts(self.first + skipped, self.h0[skipped:], self.h1[skipped:])


class _SecondStageSearch:
    """The search for a second stage. `going_on` is the first stage's counts that do not stop the plan."""

    def __init__(self, p0: float, p1: float, alpha: float, beta: float) -> None:
        self.chances = p0, p1
        self.alpha, self.beta = alpha * (1 + ROUNDING), beta * (1 + ROUNDING)
        self.binomial = cache(self._binomial)

    def _binomial(self, n: int) -> _Counts:
        k = as_floats(np.arange(n + 1))
        h0, h1 = (np.exp(log_binomial_term(k, n - k, as_floats(p), as_floats(1 - p))) for p in self.chances)
        likely = np.flatnonzero((h0 > NEGLIGIBLE * self.alpha) | (h1 > NEGLIGIBLE * self.beta))
        kept = slice(likely[0], likely[-1] + 1)
        return _Counts(int(likely[0]), h0[kept], h1[kept])

    def last_cut(self, going_on: _Counts, early_miss: float, n2: int, coin: bool) -> int | None:
        """Return the largest r whose misses are within beta, or None if its false alarms exceed alpha.

        With `coin`, the count r + 1 goes to H0 as often as beta allows.
        """
        second = self.binomial(n2)
        h0, h1 = np.convolve(going_on.h0, second.h0), np.convolve(going_on.h1, second.h1)
        misses = h1.cumsum()
        room = self.beta - early_miss
        accepted = min(int(misses.searchsorted(room, side="right")), len(h1) - 1)  # how many of the counts
        false_alarms = h0[accepted:].sum()
        if coin and h1[accepted]:
            false_alarms -= h0[accepted] * (room - (misses[accepted - 1] if accepted else 0)) / h1[accepted]
        return going_on.first + second.first + accepted - 1 if false_alarms <= self.alpha else None

    def shortest_second_stage(
        self, going_on: _Counts, early_miss: float, sizes: range
    ) -> tuple[int, int] | None:
        """Return the first n2 among the sizes that has a cut r within both bounds, and that r."""

        def works_with_coin(n2: int) -> bool:
            return self.last_cut(going_on, early_miss, n2, coin=True) is not None

        if not (sizes and works_with_coin(sizes[-1])):
            return None
        for n2 in sizes[bisect_left(sizes, True, key=works_with_coin) :]:
            if (r := self.last_cut(going_on, early_miss, n2, coin=False)) is not None:
                return n2, r
        return None


def optimal_two_stages(p0: float, p1: float, alpha: float, beta: float, most: int | None) -> TwoStages | None:
    """Return the optimal plan for p0 < p1 with at most `most` samples in all, or None if there is none."""
    search = _SecondStageSearch(p0, p1, alpha, beta)
    nothing_yet = _Counts(0, np.ones(1), np.ones(1))
    one_stage = search.shortest_second_stage(nothing_yet, 0, range(1, LARGEST_FIXED + 1))
    if one_stage is None:
        raise HyptoolError(
            f"a fixed test needs over {LARGEST_FIXED:,} samples here, which is the limit of the search for "
            "two stages. Use rule: sprt, or list the stages."
        )
    fixed, _ = one_stage
    fewest = bisect_left(  # no plan is shorter than the fixed test with a coin (Neyman-Pearson)
        range(fixed), True, lo=1, key=lambda n: search.last_cut(nothing_yet, 0, n, coin=True) is not None
    )
    most = min(most or LONGEST_PLAN * fixed, LONGEST_PLAN * fixed)
    best, best_mean = None, fixed + 1.0  # the fixed test and one idle sample are a plan with a smaller mean

    for n1 in sorted(range(1, fixed + 1), key=lambda n1: abs(n1 - USUAL_FIRST_SHARE * fixed)):
        if n1 >= best_mean:
            continue
        first = search.binomial(n1)
        early_misses = first.h1[:-1].cumsum()
        for place in reversed(range(int(early_misses.searchsorted(search.beta, side="right")))):
            r1 = first.first + place
            going_on = first.above(r1)
            p_going_on = float(going_on.h0.sum())
            longest = most - n1
            if p_going_on * longest >= best_mean - n1:
                longest = math.ceil((best_mean - n1) / p_going_on) - 1 if p_going_on else 0
            if n1 + longest < fewest:
                break  # a lower r1 goes on more often, and so leaves less room still
            sizes = range(max(fewest - n1, 1), longest + 1)
            if found := search.shortest_second_stage(going_on, early_misses[place], sizes):
                n2, r = found
                best, best_mean = TwoStages(n1, r1, n2, r), n1 + p_going_on * n2
    return best
