"""Finds the threshold on a piecewise monotone statistic at which a constraint, such as P_FA = alpha, holds.

A threshold gives "cuts": one boundary in each monotone piece, in an array of shape (pieces, batch). The
constraint's excess is the log of the ratio of its two sides, such as log(P_FA / alpha). It rises as the
threshold falls and the region grows.

1. Bracket the root of the excess on a grid of the statistic's typical values, then narrow the bracket.
   That gives two nested regions, one a little too small and one a little too large.
2. Discrete x: move the two apart until they differ by all the outcomes that share the threshold's value.
   Continuous x: move the cuts themselves, through any stretch on which the statistic is flat.
3. If the regions still differ, find the coin that mixes them so that the constraint holds exactly.
"""

from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.constraints import Chance, Constraint
from hyptool.decision.rule import NO_NEAR_TIE, Rates
from hyptool.decision.univariate.fixed_threshold import edges_of, mixed_zones, shortened_cuts
from hyptool.decision.univariate.flat_pieces import split_by_position
from hyptool.decision.univariate.near_ties import precise_excess
from hyptool.decision.univariate.zones import QUIET, Zones, evaluation_error
from hyptool.numerics.exact import EPSILON, LARGEST, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum, magnitude
from hyptool.numerics.roots import Bracket, find_root, pick
from hyptool.probability.llr.piecewise import WITH_TIES, Intervals, PiecewiseMonotone

NEGLIGIBLE_JUMP = 1e-12  # if the excess changes less across the final bracket, the smaller region is taken
NEAR_TIE_ERRORS = 4  # a discrete excess within this many evaluation errors of 0 is a near tie
WIDENING_ERRORS = 1000  # a bracket is widened by this many rounding errors of the statistic
TYPICAL_OVER_BOUND = 10  # a law's `tail_error` is a bound; the search goes on to this many times less
FLAT_TIE_ERRORS = 8  # a flat piece within this many rounding errors of the threshold lies on it


class FoundThreshold(NamedTuple):
    """A search's result: alarm in the smaller region, and by the coin in the rest of the larger."""

    statistic: PiecewiseMonotone
    threshold: Array
    smaller: Array  # cuts
    larger: Array  # cuts
    coin: Chance = QUIET  # a coin that never alarms
    near_tie: Array = NO_NEAR_TIE  # the problems of a batch that must be solved again with exact fractions

    def zones(self) -> Zones:
        return mixed_zones(self.statistic, self.smaller, self.larger, self.coin)

    def at_cuts(self, cuts: Array) -> "FoundThreshold":
        """Returns the result with one region, and so no coin."""
        return self._replace(smaller=cuts, larger=cuts, coin=QUIET)

    @ignore_float_errors
    def sliver_error(self, rates: Rates) -> Array:
        """Returns the share of P_FA or P_Miss, whichever is larger, that is due to the coin.

        For a continuous x the regions differ only by a sliver between neighbouring doubles. The rule as
        printed has no coin, so this share is an error in its rates: it has fewer false alarms by the
        coin's part of the sliver under H0 and, if there is an H1, more misses by that part under H1.
        """
        if (self.smaller == self.larger).all():
            return as_floats(0)
        slivers = np.minimum(self.smaller, self.larger), np.maximum(self.smaller, self.larger)
        shares = [
            np.exp(log_sum(law.log_between(*slivers)) + self.coin.log_alarm - log_rate)
            for law, log_rate in zip(self.statistic.laws, (rates.log_fa, rates.log_miss), strict=False)
        ]
        return as_floats(np.nan_to_num(shares).max(axis=0))


class RegionRates:
    """The rates of the region of some cuts, each computed only if the constraint reads it."""

    def __init__(self, statistic: PiecewiseMonotone, cuts: Array) -> None:
        self.statistic, self.cuts = statistic, cuts

    def _log_probability(self, hypothesis: int, intervals: Intervals) -> Array:
        return log_sum(self.statistic.laws[hypothesis].log_between(*intervals))

    @cached_property
    def log_fa(self) -> Array:
        return self._log_probability(0, self.statistic.above(self.cuts))

    @cached_property
    def log_quiet(self) -> Array:
        return self._log_probability(0, self.statistic.below(self.cuts))

    @cached_property
    def log_miss(self) -> Array:
        return self._log_probability(1, self.statistic.below(self.cuts))

    @cached_property
    def log_power(self) -> Array:
        return self._log_probability(1, self.statistic.above(self.cuts))


class ThresholdSearch:
    """The search for one constraint on one statistic, which carries the laws of x under H0 and H1."""

    def __init__(self, statistic: PiecewiseMonotone, constraint: Constraint) -> None:
        self.statistic, self.constraint = statistic, constraint
        self.discrete = statistic.laws[0].discrete
        # A search often comes back to the same region, above all among discrete outcomes.
        self._known_rates: dict[bytes, RegionRates] = {}
        self._precise_excesses: dict[bytes, float] = {}

    @ignore_float_errors
    def solve(self, split_flats: bool = True) -> FoundThreshold:
        """Returns the threshold, the regions on either side of it and their coin, by the three steps above.

        Without `split_flats`, a continuous stretch where the statistic equals the threshold is not divided:
        it is left out of the region, unless the whole of it fits.
        """
        statistic, root = self.statistic, self._bracket_root()
        found = FoundThreshold(statistic, -root.low, statistic.cuts(-root.low), statistic.cuts(-root.high))
        if self.discrete:
            found = self._around_tied_outcomes(found)
        else:
            negligible = root.f_high - root.f_low < NEGLIGIBLE_JUMP
            found = found._replace(larger=np.where(negligible, found.smaller, found.larger))
            if (found.smaller != found.larger).any():
                found = self._widened(found)
            if statistic.flat.any():
                found = self._around_flat_pieces(found, split_flats)
            smaller, larger = split_by_position(statistic, self.excess, found.smaller, found.larger)
            found = found._replace(smaller=smaller, larger=larger)
        return found if (found.smaller == found.larger).all() else self._with_coin(found)

    def rates(self, cuts: Array) -> RegionRates:
        return self._known_rates.setdefault(self._region_key(cuts), RegionRates(self.statistic, cuts))

    def excess(self, cuts: Array) -> Array:
        """Returns the constraint's excess for the cuts, as 0 where it is only rounding error."""
        excess, _ = self._excess_and_near_tie(cuts)
        return excess

    def shortened(self, cuts: Array) -> Array:
        """Returns the cuts as short decimals, where those meet the constraint as well."""
        return shortened_cuts(self.statistic, cuts, lambda candidate: self.excess(candidate) == 0)

    def _region_key(self, cuts: Array) -> bytes:
        """Returns equal bytes for equal regions. A discrete cut counts as the last outcome up to it."""
        return self.statistic.outcomes.floor(cuts).tobytes()

    def _excess_and_near_tie(self, cuts: Array) -> tuple[Array, Array]:
        """Returns the excess, and a flag for each problem whose near tie needs exact fractions."""
        rates, target = self.rates(cuts), self.constraint.fixed_probability
        law = self.statistic.laws[target.hypothesis if target else 0]
        excess = self.constraint.excess(rates)
        log_side, _ = self.constraint.sides(rates)  # such as log P_FA, whose size sets the rounding error
        if not self.discrete:
            rounding = law.tail_error / TYPICAL_OVER_BOUND + 2 * EPSILON * magnitude(log_side)
            return np.where(np.abs(excess) < rounding, 0.0, excess), NO_NEAR_TIE

        near_tie = np.abs(excess) < NEAR_TIE_ERRORS * evaluation_error(law, log_side)
        if target is None or not near_tie.any():
            return np.where(near_tie, 0.0, excess), NO_NEAR_TIE
        # A batch holds arrays of doubles where a single problem has exact fractions.
        is_batch = not isinstance(target.value, Fraction) or len(excess) > 1 or law.center.ndim > 0
        if is_batch:
            return np.where(near_tie, 0.0, excess), near_tie
        key = self._region_key(cuts)
        if key not in self._precise_excesses:
            self._precise_excesses[key] = precise_excess(self.statistic, cuts, target, excess.item())
        return as_floats([self._precise_excesses[key]]), NO_NEAR_TIE

    def _bracket_root(self) -> Bracket:
        """Returns a narrow bracket on minus the threshold, since `find_root` needs a rising function."""
        statistic = self.statistic
        grid = -statistic.bracketing_grid()[::-1]  # from the empty region to the largest
        # A discrete excess can be 0 over a range of thresholds, and the search must go on to its end.
        stop_at_zero = not self.discrete

        def excess_at(minus_threshold: Array) -> Array:
            return self.excess(statistic.cuts(-minus_threshold))

        def holds_one_value(low: Array, high: Array) -> Array:
            lowest, highest, rounding = self._values_between(statistic.cuts(-low), statistic.cuts(-high))
            return np.asarray((highest - lowest <= rounding) & (rounding < np.inf))

        # First search the grid's indices. The empty region at index 0 has the excess -inf.
        last, at_last = as_floats(len(grid) - 1), excess_at(grid[-1])
        has_root = at_last > 0  # otherwise even the largest region is allowed, and the search ends there
        indices = Bracket(np.where(has_root, 0, last), last, np.where(has_root, -np.inf, 0), at_last)
        cell = find_root(lambda i: excess_at(pick(grid, i)), indices, whole=True, stop_at_zero=stop_at_zero)
        start = Bracket(pick(grid, cell.low), pick(grid, cell.high), cell.f_low, cell.f_high)
        enough = holds_one_value if self.discrete else None
        return find_root(excess_at, start, stop_at_zero=stop_at_zero, enough=enough)

    def _values_between(self, smaller: Array, larger: Array) -> tuple[Array, Array, Array]:
        """Returns the statistic's lowest value, highest value and rounding error between two sets of cuts.

        Each piece is monotone, so only the first and last discrete outcome in it are looked at.
        """
        statistic, outcomes = self.statistic, self.statistic.outcomes
        first = outcomes.after(np.minimum(smaller, larger))
        last = outcomes.floor(np.maximum(smaller, larger))
        occupied = first <= np.minimum(last, LARGEST)
        points = np.where(statistic.flat, statistic.flat_point, np.stack([first, last]))
        values, roundings = np.broadcast_arrays(*statistic.evaluate(points))  # shape (2, pieces, batch)
        lowest = np.where(occupied, values, np.inf).min(axis=(0, 1))
        highest = np.where(occupied, values, -np.inf).max(axis=(0, 1))
        return lowest, highest, np.where(occupied, roundings, 0).max(axis=(0, 1))

    def _around_tied_outcomes(self, found: FoundThreshold) -> FoundThreshold:
        """Returns the regions without and with all the discrete outcomes at which the excess jumps past 0."""
        statistic, smaller, larger = self.statistic, found.smaller, found.larger
        _, level, rounding = self._values_between(smaller, larger)
        without, with_all = statistic.cuts(level + rounding), statistic.cuts(level - rounding, WITH_TIES)
        # Rounding may only move the two regions further apart.
        without = np.where(statistic.rising, np.maximum(without, smaller), np.minimum(without, smaller))
        with_all = np.where(statistic.rising, np.minimum(with_all, larger), np.maximum(with_all, larger))
        return _moved_to_level(found, np.isfinite(level), level, rounding, without, with_all)

    def _widened(self, found: FoundThreshold) -> FoundThreshold:
        """Returns regions whose thresholds are many rounding errors apart, if they bracket the root.

        Near a peak of the statistic, rounding decides which of the two cuts beside it moves. From a wider
        bracket, `split_by_position` moves both.
        """
        statistic = self.statistic
        differ = found.smaller != found.larger
        margin = WIDENING_ERRORS * boundary_rounding(statistic, found.larger)
        movable = ~statistic.flat & differ.any(axis=0) & (margin > 0)
        smaller = np.where(movable, statistic.cuts(found.threshold + margin), found.smaller)
        larger = np.where(movable, statistic.cuts(found.threshold - margin), found.larger)
        usable = (self.excess(smaller) <= 0) & (self.excess(larger) > 0)
        usable &= ~(statistic.flat & differ).any(axis=0)
        return found._replace(
            smaller=np.where(usable, smaller, found.smaller), larger=np.where(usable, larger, found.larger)
        )

    def _around_flat_pieces(self, found: FoundThreshold, split: bool) -> FoundThreshold:
        """Returns the regions without and with the flat pieces on the threshold, if they bracket the root.

        The two then differ on flat pieces only, and by no sliver of a neighbouring slope.
        """
        statistic = self.statistic
        levels, roundings = statistic.evaluate(statistic.flat_point)
        close = np.abs(levels - found.threshold) < FLAT_TIE_ERRORS * roundings
        tied = statistic.flat & ((found.smaller != found.larger) | close)
        if not tied.any():
            return found
        level = np.where(tied, levels, -np.inf).max(axis=0)
        rounding = np.where(tied, roundings, -np.inf).max(axis=0)
        without = statistic.cuts(level)
        with_all = np.where(statistic.flat, statistic.cuts(level, WITH_TIES), without)
        under, over = self.excess(without), self.excess(with_all)
        brackets_root = tied.any(axis=0) & (under <= 0) & (over >= 0)
        all_fit = over == 0
        smaller = np.where(all_fit, with_all, without)
        larger = np.where(all_fit | split, with_all, without)
        return _moved_to_level(found, brackets_root, level, rounding, smaller, larger)

    def _with_coin(self, found: FoundThreshold) -> FoundThreshold:
        under, smaller_near_tie = self._excess_and_near_tie(found.smaller)
        over, larger_near_tie = self._excess_and_near_tie(found.larger)
        coin = self.constraint.coin(self.rates(found.smaller), self.rates(found.larger), under, over)
        return found._replace(coin=coin, near_tie=smaller_near_tie | larger_near_tie)


def _moved_to_level(
    found: FoundThreshold, chosen: Array, level: Array, rounding: Array, smaller: Array, larger: Array
) -> FoundThreshold:
    """Returns `found` with a new threshold and regions in the chosen problems. A level near 0 becomes 0."""
    threshold = np.where(np.abs(level) > rounding, level, 0)
    return found._replace(
        threshold=np.where(chosen, threshold, found.threshold),
        smaller=np.where(chosen, smaller, found.smaller),
        larger=np.where(chosen, larger, found.larger),
    )


def boundary_rounding(statistic: PiecewiseMonotone, cuts: Array) -> Array:
    """Returns the statistic's largest rounding error at any cut that lies inside its piece."""
    edges = edges_of(statistic, cuts)
    _, rounding = statistic.evaluate(edges)
    return as_floats(np.where(edges < np.inf, rounding, 0).max(axis=0))
