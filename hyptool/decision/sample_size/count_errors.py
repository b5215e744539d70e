"""P_Miss of a significance test on a sum of counts: at thousands of sample sizes at once, and bounds on it
over whole blocks of sizes.

A full design at each size would be far slower, and the search for a sample size needs only P_Miss. That is
H1's probability between the two critical values. The bounds let the search skip most sizes altogether.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.sample_size.critical_values import (
    LOWER,
    SIDES,
    UPPER,
    likelihood_critical_values,
    tail_critical_values,
)
from hyptool.decision.sample_size.search import TOO_FINE
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.logspace import Tails, log_difference, log_within
from hyptool.probability.distribution import Distribution

LARGEST_BATCH = 16_384  # sizes at once
GUESSING_SIZES = 200  # in a larger batch, a first guess at the critical values is interpolated from so many
# The search is refused if it still has more than FEW_BLOCKS blocks, all where there are over MOST_JUMPS.
FEW_BLOCKS = 500
MOST_JUMPS = 25_000


class _Range(NamedTuple):
    """Bounds on a cumulative probability P. Each is held as the pair log P, log(1 - P)."""

    least: Tails
    most: Tails


class _Uncertain(NamedTuple):
    """A critical value at the first or last size of each block. At a near tie it may be off by one."""

    least: Array
    most: Array


class CountTest(NamedTuple):
    """A significance test, without a coin, on the sum of n counts that are never negative."""

    laws_at: Callable[[Array], list[Distribution]]  # the sum's laws under H0 and H1, for a batch of sizes
    alpha: Fraction
    tail: Tail  # any but two-distance
    largest_count: float  # the most that one more observation adds to the sum; it may be infinite
    monotone_ratio: bool  # the observations are independent, and L is monotone in their sum

    @property
    def has_bounds(self) -> bool:
        return self.tail in SIDES

    @ignore_float_errors
    def log_miss(self, sizes: Array) -> Array:
        """Return log P_Miss at each of the rising sizes, or NaN where a critical value is a near tie."""
        if len(sizes) > LARGEST_BATCH:
            return np.concatenate([self.log_miss(half) for half in np.array_split(sizes, 2)])
        h0, h1 = self.laws_at(sizes)
        if self.tail == Tail.TWO_LIKELIHOOD:
            critical = likelihood_critical_values(h0, self.alpha, *self._equal_tails_guess(sizes, h0))
        else:
            critical = tail_critical_values(h0, self.alpha, self.tail)
        return np.where(critical.near_tie, np.nan, h1.log_between(critical.low, critical.high))

    def _equal_tails_guess(self, sizes: Array, h0: Distribution) -> tuple[Array, Array]:
        """Return roughly the two critical values of the test with equal tails.

        Their distance from the mean changes so slowly with the size that it can be interpolated.
        """
        if len(sizes) <= GUESSING_SIZES:
            low, high, _ = tail_critical_values(h0, self.alpha, Tail.TWO)
            return low, high
        few_sizes = np.unique(np.rint(np.geomspace(sizes[0], sizes[-1], GUESSING_SIZES)))
        few_laws, _ = self.laws_at(few_sizes)
        low, high, _ = tail_critical_values(few_laws, self.alpha, Tail.TWO)
        return (
            np.rint(h0.center + np.interp(sizes, few_sizes, low - few_laws.center)),
            np.rint(h0.center + np.interp(sizes, few_sizes, high - few_laws.center)),
        )

    @ignore_float_errors
    def bounds(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """Return a lower and an upper bound on log P_Miss in each block of sizes from `starts` to `ends`.

        P_Miss is H1's P(sum <= high) - P(sum <= low), and each of the two is bounded by itself.
        """
        if len(starts) > LARGEST_BATCH:
            halves = map(self.bounds, np.array_split(starts, 2), np.array_split(ends, 2))
            least, most = np.concatenate(list(halves), axis=1)
            return least, most
        sizes, (at_start, at_end) = np.unique([starts, ends], return_inverse=True)
        h0, _ = self.laws_at(sizes)
        # Roughly how often P_Miss jumps while it is within one outcome's probability of the target. That
        # lasts for about size / sd sizes, in which the critical value moves about sd times, if it can.
        jumps = np.minimum(h0.spread, sizes / h0.spread)
        if len(starts) > FEW_BLOCKS and jumps.min() > MOST_JUMPS:
            raise HyptoolError(TOO_FINE)
        low, high, near_tie = tail_critical_values(h0, self.alpha, self.tail)
        (_, h1_at_start), (_, h1_at_end) = self.laws_at(starts), self.laws_at(ends)

        def cumulative_range(side: int, critical: Array) -> _Range:
            """Return bounds, over each block, on H1's P(sum <= the critical value on this side)."""
            least, most = critical - near_tie, critical + near_tie
            first = _Uncertain(least[at_start], most[at_start])
            last = _Uncertain(least[at_end], most[at_end])
            can_grow = (starts < ends) & np.isfinite(critical[at_start])
            growth = np.where(can_grow, (ends - starts) * self.largest_count, 0)
            found = _range_by_growth(h1_at_start, h1_at_end, first, last, growth)
            if self.monotone_ratio and side in SIDES[self.tail]:
                other = _range_by_monotone_power(h1_at_start, h1_at_end, first, last, side)
                return _Range(_larger(found.least, other.least), _smaller(found.most, other.most))
            return found

        up_to_low, up_to_high = cumulative_range(LOWER, low), cumulative_range(UPPER, high)
        least, _ = log_within(up_to_low.most, up_to_high.least)
        most, _ = log_within(up_to_low.least, up_to_high.most)
        return least, most


def _range_by_growth(
    first_law: Distribution, last_law: Distribution, first: _Uncertain, last: _Uncertain, growth: Array
) -> _Range:
    """Bound P(sum <= critical value) in a block, from the laws and critical values at its two ends.

    Neither the sum nor the critical value ever falls with the size, and over the block each grows by at
    most `growth`. Each of those two facts gives a bound on either side.
    """
    return _Range(
        least=_larger(last_law.log_tails(first.least), first_law.log_tails(last.least - growth)),
        most=_smaller(first_law.log_tails(last.most), last_law.log_tails(first.most + growth)),
    )


def _range_by_monotone_power(
    first_law: Distribution, last_law: Distribution, first: _Uncertain, last: _Uncertain, side: int
) -> _Range:
    """Bound P(sum <= critical value) in a block, by comparison with the randomized test on this side.

    That test flips a coin on one more outcome, and its power is monotone in the size (Karlin and Rubin).
    So its values at the block's ends bound it. Going without the coin changes the probability by at most
    one outcome's, and no outcome at a later size is likelier than the likeliest at the first.
    """
    below, above = (1, 0) if side == UPPER else (0, 1)  # the coin's outcome widens the range by one
    least = _smaller(first_law.log_tails(first.least - below), last_law.log_tails(last.least - below))
    most = _larger(first_law.log_tails(first.most + above), last_law.log_tails(last.most + above))
    log_mass = _log_largest_mass(first_law)
    if side == UPPER:
        return _Range(least, _plus(most, log_mass))
    return _Range(_minus(least, log_mass), most)


# Arithmetic on cumulative probabilities P that are held as log P, log(1 - P).


def _larger(one: Tails, other: Tails) -> Tails:
    (log_p, log_not_p), (log_q, log_not_q) = one, other
    return np.maximum(log_p, log_q), np.minimum(log_not_p, log_not_q)


def _smaller(one: Tails, other: Tails) -> Tails:
    (log_p, log_not_p), (log_q, log_not_q) = one, other
    return np.minimum(log_p, log_q), np.maximum(log_not_p, log_not_q)


def _plus(tails: Tails, log_mass: Array) -> Tails:
    log_p, log_not_p = tails
    return np.minimum(np.logaddexp(log_p, log_mass), 0), log_difference(log_not_p, log_mass)


def _minus(tails: Tails, log_mass: Array) -> Tails:
    log_p, log_not_p = tails
    return log_difference(log_p, log_mass), np.minimum(np.logaddexp(log_not_p, log_mass), 0)


def _log_largest_mass(law: Distribution) -> Array:
    """Return the log probability of a log-concave law's mode, or an upper bound on it.

    It is exact if the mode is one of the two outcomes beside the mean. Otherwise the bound is 1 / sd,
    since no mass exceeds 1 / sqrt(1 + variance) (Aravinda, 2024).
    """
    nearest_four = law.log_density(np.floor(law.center) + np.arange(-1, 3)[:, None])
    largest = nearest_four.max(axis=0)
    mode_is_beside_mean = nearest_four[1:3].max(axis=0) >= largest
    return np.where(mode_is_beside_mean, largest, -np.log(law.spread))
