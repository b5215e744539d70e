"""The critical values of a significance test on a count, for a whole batch of laws under H0 at once.

The laws here are log-concave, so every test rejects where "count <= low or count > high". Everything is done
in doubles. Where they cannot tell on which side of alpha an outcome falls, that problem of the batch is
marked as a near tie, and the caller must solve it exactly.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.univariate.zones import evaluation_error
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import exact_log
from hyptool.numerics.roots import Bracket, find_root, pick
from hyptool.probability.distribution import Distribution

LOWER, UPPER = -1, 1
SIDES = {Tail.LEFT: (LOWER,), Tail.RIGHT: (UPPER,), Tail.TWO: (LOWER, UPPER)}  # where each test rejects

# Points between which to bracket a critical value, in standard deviations from a guess.
BRACKETING_GRID = as_floats([-np.inf, -1.2, -0.4, 0.4, 1.2, np.inf])[:, None]
TAIL_SAFETY = 8  # a near tie is within this many times the estimated error of a tail,
MASS_SAFETY = 4  # or of one outcome's probability
MOST_MOVES = 40  # a region that still moves after so many steps is marked as a near tie


class CriticalValues(NamedTuple):
    """The test rejects where count <= low or count > high. Each field has an entry for each problem."""

    low: Array
    high: Array
    near_tie: Array


def tail_critical_values(h0: Distribution, alpha: Fraction, tail: Tail) -> CriticalValues:
    """Return the critical values of a one-sided test, or of a two-sided one with alpha / 2 in each tail."""
    sides, problems = SIDES[tail], h0.center.size
    values = {LOWER: np.full(problems, -np.inf), UPPER: np.full(problems, np.inf)}
    near_tie = np.zeros(problems, bool)
    for side in sides:
        values[side], near_tie_on_side = _critical_value(h0, alpha / len(sides), side)
        near_tie = near_tie | near_tie_on_side
    return CriticalValues(values[LOWER], values[UPPER], near_tie)


def _critical_value(h0: Distribution, alpha: Fraction, side: int) -> tuple[Array, Array]:
    """Return one side's critical value, by root finding on the log odds, and whether it is a near tie.

    It is the last k with P(count <= k) <= alpha on the lower side, and the first k with
    P(count > k) <= alpha on the upper side.
    """
    wanted_log_odds = -side * exact_log(alpha / (1 - alpha))  # of count <= k

    def excess(k: Array) -> Array:
        log_below, log_above = h0.log_tails(k)
        return as_floats(log_below - log_above - wanted_log_odds)

    z = math.copysign(math.sqrt(2 * abs(wanted_log_odds)), wanted_log_odds)  # just past the normal quantile
    least, greatest = h0.support
    grid = np.clip(np.floor(h0.center + h0.spread * (z + BRACKETING_GRID)), least - 1, greatest)
    excesses = excess(grid)
    after = (excesses > 0).argmax(axis=0)  # the first grid point past the root
    before = after - 1
    start = Bracket(pick(grid, before), pick(grid, after), pick(excesses, before), pick(excesses, after))
    root = find_root(excess, start, whole=True, stop_at_zero=False)
    error = TAIL_SAFETY * evaluation_error(h0, as_floats(wanted_log_odds))
    near_tie = np.minimum(-root.f_low, root.f_high) < error
    return root.low if side == LOWER else root.high, near_tie


def likelihood_critical_values(h0: Distribution, alpha: Fraction, low: Array, high: Array) -> CriticalValues:
    """Return the critical values of the test that rejects the least likely outcomes, up to alpha in all.

    `low` and `high` are a first guess at the rejection region. At each step the region drops its likeliest
    outcome, if it exceeds alpha or that outcome is no less likely than one outside. Otherwise it takes in
    the least likely outcome outside, if that fits within alpha. Equally likely outcomes move together.
    """
    log_alpha = exact_log(alpha)
    least, greatest = h0.support
    low, high = np.maximum(low, least - 1), np.minimum(high, greatest)
    # From here on, probabilities are in units of alpha.
    (log_lower_tail, _), (_, log_upper_tail) = h0.log_tails(low), h0.log_tails(high)
    p_fa = np.exp(log_lower_tail - log_alpha) + np.exp(log_upper_tail - log_alpha)
    p_fa_error = TAIL_SAFETY * evaluation_error(h0, as_floats(log_alpha))
    for _ in range(MOST_MOVES):
        # The outcomes just inside and just outside the region. Row 0 is the lower tail, and row 1 the upper.
        log_masses = h0.log_density(np.stack([low, high + 1, low + 1, high])) - log_alpha
        inside, outside = np.split(log_masses, 2)
        likeliest_inside, least_likely_outside = inside.max(axis=0), outside.min(axis=0)
        rounding_error = MASS_SAFETY * h0.density_error(least_likely_outside + log_alpha)
        next_to_leave = inside == likeliest_inside
        next_to_join = outside <= least_likely_outside + rounding_error
        next_to_join[1] &= high > low + 1  # if only one outcome is outside, both rows are that one
        joining_mass = np.where(next_to_join, np.exp(outside), 0).sum(axis=0)

        shrinks = (p_fa > 1) | (likeliest_inside >= least_likely_outside - rounding_error)
        grows = ~shrinks & (p_fa + joining_mass <= 1)
        if not (shrinks | grows).any():
            break
        leaves, joins = next_to_leave & shrinks, next_to_join & grows
        p_fa_error = p_fa_error * np.where(shrinks, np.maximum(p_fa, 1), 1)  # subtraction loses digits
        p_fa = p_fa + np.where(grows, joining_mass, 0) - np.where(leaves, np.exp(inside), 0).sum(axis=0)
        low = low - leaves[0] + joins[0]
        high = high + leaves[1] - joins[1]
    clear_of_alpha = np.minimum(1 - p_fa, p_fa + joining_mass - 1) > p_fa_error
    return CriticalValues(low, high, near_tie=shrinks | grows | ~clear_of_alpha)
