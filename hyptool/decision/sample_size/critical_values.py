"""A significance test on a sum of counts, at thousands of sample sizes at once.

`size` needs only the critical values, and the laws here are log-concave, so the region is always
"sum <= low or sum > high". A size with a near-tie is marked as near_tie, and left to `design`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.problem import Tail
from hyptool.decision.sample_size.search import TOO_FINE
from hyptool.decision.univariate.zones import evaluation_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails, log_difference, log_within
from hyptool.numerics.numbers import exact_log
from hyptool.numerics.roots import Bracket, find_root, pick
from hyptool.probability.distribution import Distribution

SIDES = {Tail.LEFT: (-1,), Tail.RIGHT: (1,), Tail.TWO: (-1, 1)}
LANES = 16_384
ANCHORS = 200
MOST_MOVES = 40
FEW_BLOCKS, MOST_TEETH = 500, 25_000
RUNGS = as_floats([-np.inf, -1.2, -0.4, 0.4, 1.2, np.inf])[:, None]  # in standard deviations from a guess


class Critical(NamedTuple):
    """The test stays quiet where low < sum <= high."""

    low: Array
    high: Array
    near_tie: Array


class CountTest(NamedTuple):
    laws_at: Callable[[Array], list[Distribution]]  # of the sum, under H0 and H1
    alpha: Fraction
    tail: Tail  # any but two-distance
    step: float  # the most that one more observation adds to the sum
    ordered: bool  # the observations are independent, and L only rises, or only falls, with their sum

    @ignore_float_errors
    def log_miss(self, sizes: Array) -> Array:
        """For sizes in rising order. NaN where it is near_tie."""
        if len(sizes) > LANES:
            return np.concatenate([self.log_miss(half) for half in np.array_split(sizes, 2)])
        h0, h1 = self.laws_at(sizes)
        if self.tail == Tail.TWO_LIKELIHOOD:
            low, high, near_tie = _least_likely(h0, exact_log(self.alpha), *self._guess(sizes, h0))
        else:
            low, high, near_tie = _in_tails(h0, self.alpha, self.tail)
        return np.where(near_tie, np.nan, h1.log_between(low, high))

    def _guess(self, sizes: Array, h0: Distribution) -> list[Array]:
        """Equal tails, which change so slowly that a few sizes serve for all."""
        if len(sizes) <= ANCHORS:
            return list(_in_tails(h0, self.alpha, Tail.TWO)[:2])
        anchors = np.unique(np.rint(np.geomspace(sizes[0], sizes[-1], ANCHORS)))
        law = self.laws_at(anchors)[0]
        cuts = _in_tails(law, self.alpha, Tail.TWO)[:2]
        return [np.rint(h0.center + np.interp(sizes, anchors, cut - law.center)) for cut in cuts]

    @ignore_float_errors
    def bounds(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The least and the most that log P_Miss can be at any size from a to b, for a tail in `SIDES`."""
        if len(a) > LANES:
            halves = map(self.bounds, np.array_split(a, 2), np.array_split(b, 2))
            least, most = np.concatenate(list(halves), axis=1)
            return least, most
        sizes, (at_a, at_b) = np.unique([a, b], return_inverse=True)
        h0 = self.laws_at(sizes)[0]
        # One outcome is worth size / sd observations of power, and a tooth is at least one size long.
        if len(a) > FEW_BLOCKS and np.minimum(h0.spread, sizes / h0.spread).min() > MOST_TEETH:
            raise HyptoolError(TOO_FINE)
        *cuts, near_tie = _in_tails(h0, self.alpha, self.tail)
        first, last = self.laws_at(a)[1], self.laws_at(b)[1]
        # For each critical value, bounds on H1's P(sum <= it).
        floors, ceilings = [], []
        for side, cut in zip((-1, 1), cuts, strict=True):
            low, high = cut - near_tie, cut + near_tie
            # From one size to the next, the sum and the critical value each grow by 0 to `step`.
            reach = np.where((a < b) & np.isfinite(cut[at_a]), (b - a) * self.step, 0)
            floor = _larger(last.log_tails(low[at_a]), first.log_tails(low[at_b] - reach))
            ceiling = _smaller(first.log_tails(high[at_b]), last.log_tails(high[at_a] + reach))
            if self.ordered and side in SIDES[self.tail]:
                # With a coin on one more outcome it would be monotone in the size (Karlin and Rubin),
                # and no outcome at a later size is likelier than the likeliest at a.
                low, high = low - (side > 0), high + (side < 0)
                least = _smaller(first.log_tails(low[at_a]), last.log_tails(low[at_b]))
                most = _larger(first.log_tails(high[at_a]), last.log_tails(high[at_b]))
                atom = _log_likeliest(first)
                floor = _larger(floor, least if side > 0 else _moved(least[::-1], atom)[::-1])
                ceiling = _smaller(ceiling, _moved(most, atom) if side > 0 else most)
            floors.append(floor)
            ceilings.append(ceiling)
        return log_within(ceilings[0], floors[1])[0], log_within(floors[0], ceilings[1])[0]


def _larger(one: Tails, other: Tails) -> Tails:
    return np.maximum(one[0], other[0]), np.minimum(one[1], other[1])


def _smaller(one: Tails, other: Tails) -> Tails:
    return _larger(one[::-1], other[::-1])[::-1]


def _moved(tails: Tails, log_p: Array) -> Tails:
    """With so much probability moved from the second to the first."""
    return np.minimum(np.logaddexp(tails[0], log_p), 0), log_difference(tails[1], log_p)


def _log_likeliest(law: Distribution) -> Array:
    """The largest mass, if it lies beside the mean. Otherwise 1 / sqrt(1 + variance) (Aravinda 2024)."""
    masses = law.log_density(np.floor(law.center) + np.arange(-1, 3)[:, None])
    return np.where(masses[1:3].max(axis=0) >= masses.max(axis=0), masses.max(axis=0), -np.log(law.spread))


def _in_tails(h0: Distribution, alpha: Fraction, tail: Tail) -> Critical:
    """Each of the tails takes an equal share of alpha."""
    never = np.full(h0.center.size, np.inf)
    cuts, near_tie = {-1: -never, 1: never}, never < 0
    for side in SIDES[tail]:
        cuts[side], near = _critical_value(h0, alpha / len(SIDES[tail]), side)
        near_tie = near_tie | near
    return Critical(cuts[-1], cuts[1], near_tie)


def _critical_value(h0: Distribution, alpha: Fraction, side: int) -> tuple[Array, Array]:
    """The last k with P(sum <= k) <= alpha, or the first with P(sum > k) <= alpha; and the near-ties."""
    log_odds = exact_log(alpha / (1 - alpha)) * -side

    def excess(k: Array) -> Array:
        below, above = h0.log_tails(k)
        return as_floats(below - above - log_odds)

    z = math.copysign(math.sqrt(2 * abs(log_odds)), log_odds)  # a little past the normal quantile
    ladder = np.clip(np.floor(h0.center + h0.spread * (z + RUNGS)), h0.support[0] - 1, h0.support[1])
    values = excess(ladder)
    rung = (values > 0).argmax(axis=0)
    start = Bracket(*(pick(rows, index) for rows in (ladder, values) for index in (rung - 1, rung)))
    found = find_root(excess, start, whole=True, stop_at_zero=False)
    near = np.minimum(-found.f_low, found.f_high) < 8 * evaluation_error(h0, as_floats(log_odds))
    return found.low if side < 0 else found.high, near


def _least_likely(h0: Distribution, log_alpha: float, low: Array, high: Array) -> Critical:
    """From a guess, the region gives up its likeliest outcome or takes the least likely other, in turn."""
    low, high = np.maximum(low, h0.support[0] - 1), np.minimum(high, h0.support[1])
    spent = np.exp(h0.log_tails(low)[0] - log_alpha) + np.exp(h0.log_tails(high)[1] - log_alpha)
    error = 8 * evaluation_error(h0, as_floats(log_alpha))
    for _ in range(MOST_MOVES):
        edges = h0.log_density(np.stack([low, high + 1, low + 1, high])) - log_alpha
        inner, outer = edges[:2].max(axis=0), edges[2:].min(axis=0)
        noise = 4 * h0.density_noise(outer + log_alpha)
        leaving, joining = edges[:2] == inner, edges[2:] <= outer + noise
        joining[1] &= high > low + 1
        shrinks = (spent > 1) | (inner >= outer - noise)
        gain = np.where(joining, np.exp(edges[2:]), 0).sum(axis=0)
        grows = ~shrinks & (spent + gain <= 1)
        if not (shrinks | grows).any():
            break
        leaving, joining = leaving & shrinks, joining & grows
        error = error * np.where(shrinks, np.maximum(spent, 1), 1)
        spent = spent + grows * gain - np.where(leaving, np.exp(edges[:2]), 0).sum(axis=0)
        low, high = low - leaving[0] + joining[0], high + leaving[1] - joining[1]
    return Critical(low, high, shrinks | grows | ~(np.minimum(1 - spent, spent + gain - 1) > error))
