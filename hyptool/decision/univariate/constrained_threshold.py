"""The threshold on a score at which a goal is met: Neyman-Pearson, minimax and significance tests."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.constraints import (
    Constraint,
    EqualRisk,
    FalseAlarmLevel,
    coin_probability,
    excess,
    prefers_larger,
)
from hyptool.decision.rule import NO_NEAR_TIE, WORST_ERROR, Rule, Solution
from hyptool.decision.univariate.fixed_threshold import closed_above, edges_of, mixed_zones, tidied, zones_of
from hyptool.decision.univariate.flat_pieces import split_by_position
from hyptool.decision.univariate.near_ties import settled_excess
from hyptool.decision.univariate.zones import QUIET, Chance, Zones, evaluation_error, relative_error
from hyptool.numerics.exact import EPSILON, LARGEST, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum, magnitude
from hyptool.numerics.roots import Bracket, find_root, pick
from hyptool.probability.llr.piecewise import PiecewiseMonotone

NEGLIGIBLE_GAP = 1e-12


class FoundThreshold(NamedTuple):
    """The goal lies between two sets of cuts; `chance` is the coin on what only the larger rejects."""

    threshold: Array
    smaller: Array
    larger: Array
    chance: Chance
    near_tie: Array

    def zones(self, score: PiecewiseMonotone) -> Zones:
        return mixed_zones(score, self.smaller, self.larger, self.chance)


class _RatesAt:
    """The rates of some cuts, each worked out only if the goal asks for it."""

    def __init__(self, score: PiecewiseMonotone, cuts: Array) -> None:
        self.score, self.cuts = score, cuts

    @cached_property
    def log_fa(self) -> Array:
        return log_sum(self.score.laws[0].log_between(*self.score.above(self.cuts)))

    @cached_property
    def log_quiet(self) -> Array:
        return log_sum(self.score.laws[0].log_between(*self.score.below(self.cuts)))

    @cached_property
    def log_miss(self) -> Array:
        return log_sum(self.score.laws[1].log_between(*self.score.below(self.cuts)))


class ThresholdSearch:
    def __init__(self, score: PiecewiseMonotone, goal: Constraint) -> None:
        self.score, self.goal, self.h0 = score, goal, score.laws[0]
        self._rates: dict[bytes, _RatesAt] = {}
        self._second_looks: dict[bytes, float] = {}

    @ignore_float_errors
    def solve(self, split_flats: bool = True) -> FoundThreshold:
        """With `split_flats`, a continuous stretch at the threshold is divided by position."""
        score, found = self.score, self._search()
        threshold, smaller, larger = -found.low, score.cuts(-found.low), score.cuts(-found.high)
        if self.h0.discrete:
            threshold, smaller, larger = self._whole_tie(threshold, smaller, larger)
        else:
            larger = np.where(found.f_high - found.f_low < NEGLIGIBLE_GAP, smaller, larger)
            if (smaller != larger).any():
                smaller, larger = self._widened(threshold, smaller, larger)
            if score.flat.any():
                threshold, smaller, larger = self._whole_flats(split_flats, threshold, smaller, larger)
            smaller, larger = split_by_position(score, self.excess, smaller, larger)
        if (smaller == larger).all():
            return FoundThreshold(threshold, smaller, larger, QUIET, NO_NEAR_TIE)
        (under, near_under), (over, near_over) = self._compared(smaller), self._compared(larger)
        chance = coin_probability(self.goal, self.rates(smaller), self.rates(larger), under, over)
        return FoundThreshold(threshold, smaller, larger, chance, near_under | near_over)

    def _search(self) -> Bracket:
        """On minus the threshold, along which the region grows: by the score's ladder, and then finely."""
        score, discrete = self.score, self.h0.discrete
        ladder = -score.bracketing_grid()[::-1]

        def at(lowered: Array) -> Array:
            return self.excess(score.cuts(-lowered))

        def one_level(low: Array, high: Array) -> Array:
            lowest, highest, noise = self._levels(score.cuts(-low), score.cuts(-high))
            return np.asarray((highest - lowest <= noise) & (noise < np.inf))

        top, at_top = as_floats(len(ladder) - 1), at(ladder[-1])
        rungs = Bracket(np.where(at_top > 0, 0, top), top, np.where(at_top > 0, -np.inf, 0), at_top)
        rung = find_root(lambda index: at(pick(ladder, index)), rungs, whole=True, stop_at_zero=not discrete)
        start = Bracket(pick(ladder, rung.low), pick(ladder, rung.high), rung.f_low, rung.f_high)
        return find_root(at, start, stop_at_zero=not discrete, enough=one_level if discrete else None)

    def rates(self, cuts: Array) -> _RatesAt:
        """A search comes back to the same region often, above all among discrete outcomes."""
        return self._rates.setdefault(self._region(cuts), _RatesAt(self.score, cuts))

    def _region(self, cuts: Array) -> bytes:
        return self.score.outcomes.floor(cuts).tobytes()

    def excess(self, cuts: Array) -> Array:
        """The goal's excess, as 0 where it is only rounding."""
        return self._compared(cuts)[0]

    def _compared(self, cuts: Array) -> tuple[Array, Array]:
        """The excess, and the lanes with a near-tie that only exact fractions could settle."""
        rates, goal = self.rates(cuts), self.goal
        value, side = excess(goal, rates), goal.sides(rates)[0]
        if not self.h0.discrete:
            rounding = self.h0.tail_error / 10 + 2 * EPSILON * magnitude(side)
            return np.where(np.abs(value) < rounding, 0.0, value), NO_NEAR_TIE
        near = np.abs(value) < 4 * evaluation_error(self.h0, side)
        if not (isinstance(goal, FalseAlarmLevel) and near.any()):
            return np.where(near, 0.0, value), NO_NEAR_TIE
        if not isinstance(goal.alpha, Fraction) or len(value) > 1 or self.h0.center.ndim:
            return np.where(near, 0.0, value), near
        if (region := self._region(cuts)) not in self._second_looks:
            self._second_looks[region] = settled_excess(self.score, cuts, goal.alpha, value.item())
        return as_floats([self._second_looks[region]]), NO_NEAR_TIE

    def _levels(self, smaller: Array, larger: Array) -> tuple[Array, Array, Array]:
        """The lowest and highest score of the outcomes between two sets of cuts, and its rounding error."""
        score, outcomes = self.score, self.score.outcomes
        ends = np.stack(
            [outcomes.after(np.minimum(smaller, larger)), outcomes.floor(np.maximum(smaller, larger))]
        )
        between = ends[0] <= np.minimum(ends[1], LARGEST)
        values, noises = np.broadcast_arrays(*score.evaluate(np.where(score.flat, score.anchor, ends)))
        lowest = np.where(between, values, np.inf).min(axis=(0, 1))
        highest = np.where(between, values, -np.inf).max(axis=(0, 1))
        return lowest, highest, np.where(between, noises, 0).max(axis=(0, 1))

    def _whole_tie(self, threshold: Array, smaller: Array, larger: Array) -> tuple[Array, Array, Array]:
        """The level at which the goal is passed, and the cuts just without and just with all its outcomes."""
        score = self.score
        _, level, noise = self._levels(smaller, larger)
        jumps = np.isfinite(level)
        without, with_all = score.cuts(level + noise), score.cuts(level - noise, -1)
        # Rounding may only widen the tie.
        without = np.where(score.rising, np.maximum(without, smaller), np.minimum(without, smaller))
        with_all = np.where(score.rising, np.minimum(with_all, larger), np.maximum(with_all, larger))
        level = np.where(jumps, np.where(np.abs(level) > noise, level, 0), threshold)
        return level, np.where(jumps, without, smaller), np.where(jumps, with_all, larger)

    def _widened(self, threshold: Array, smaller: Array, larger: Array) -> tuple[Array, Array]:
        """A bracket clear of rounding, so that both sides of a peak take their share of what is left."""
        score, margin = self.score, 1000 * _noise_at(self.score, larger)
        wide = score.cuts(threshold + margin), score.cuts(threshold - margin)
        sloped = ~score.flat & (smaller != larger).any(axis=0) & (margin > 0)
        wide = np.where(sloped, wide[0], smaller), np.where(sloped, wide[1], larger)
        brackets = (self.excess(wide[0]) <= 0) & (self.excess(wide[1]) > 0)
        brackets &= ~(score.flat & (smaller != larger)).any(axis=0)
        return np.where(brackets, wide[0], smaller), np.where(brackets, wide[1], larger)

    def _whole_flats(
        self, split: bool, threshold: Array, smaller: Array, larger: Array
    ) -> tuple[Array, Array, Array]:
        """Likewise for a continuous law, so that no crumb of a neighbouring slope joins the flats."""
        score = self.score
        levels, noises = score.evaluate(score.anchor)
        tied = score.flat & ((smaller != larger) | (np.abs(levels - threshold) < 8 * noises))
        if not tied.any():
            return threshold, smaller, larger
        level, noise = (np.where(tied, part, -np.inf).max(axis=0) for part in (levels, noises))
        without = score.cuts(level)
        with_all = np.where(score.flat, score.cuts(level, -1), without)
        under, over = self.excess(without), self.excess(with_all)
        on_flat = tied.any(axis=0) & (under <= 0) & (over >= 0)
        whole = on_flat & (over == 0)
        return (
            np.where(on_flat, np.where(np.abs(level) > noise, level, 0), threshold),
            np.where(whole, with_all, np.where(on_flat, without, smaller)),
            np.where(on_flat, np.where(whole | split, with_all, without), larger),
        )

    def tidy(self, cuts: Array) -> Array:
        return tidied(self.score, cuts, lambda candidate: self.excess(candidate) == 0)


@ignore_float_errors
def constrained_rule(score: PiecewiseMonotone, goal: Constraint, statistic: str, randomize: bool) -> Solution:
    """The likelihood-ratio rule that meets the goal."""
    balancer, laws = ThresholdSearch(score, goal), score.laws
    found = balancer.solve()
    take_larger = prefers_larger(goal, balancer.rates(found.smaller), balancer.rates(found.larger))
    cuts, mixed = np.where(take_larger, found.larger, found.smaller), found.zones(score)

    def solution(zones: Zones, shown: Callable[[], Zones]) -> Solution:
        def rule() -> Rule:
            return shown().rule(statistic, laws, closed_above(score, found.threshold, with_ties=True))

        rates = zones.rates(laws)
        error = relative_error(laws, rates, edges_of(score, cuts))
        return Solution(rule, rates, error, found.threshold, near_tie=found.near_tie)

    if not laws[0].discrete:
        best = solution(mixed, lambda: zones_of(score, balancer.tidy(cuts)))
        error = best.relative_error + sliver_error(score, found, best)
        if isinstance(goal, EqualRisk) and (error > WORST_ERROR).any():
            # At the edge of a support one error leaps from 0 between two doubles. Only the larger counts.
            printed = zones_of(score, cuts).rates(laws)
            loss = np.abs(np.maximum(*goal.sides(printed)) - goal.sides(best.rates)[0])
            error = np.where(
                error > WORST_ERROR, loss + relative_error(laws, best.rates, as_floats([])), error
            )
        return best._replace(relative_error=error, log_threshold=_without_noise(score, found))
    plain = zones_of(score, cuts)
    without_coin = solution(plain, lambda: plain)
    if not randomize or (found.chance[0] == -np.inf).all():
        return without_coin
    return solution(mixed, lambda: mixed)._replace(without_coin=without_coin)


def _noise_at(score: PiecewiseMonotone, cuts: Array) -> Array:
    """The score's largest rounding error at a boundary."""
    edges = edges_of(score, cuts)
    return as_floats(np.where(edges < np.inf, score.evaluate(edges)[1], 0).max(axis=0))


def _without_noise(score: PiecewiseMonotone, found: FoundThreshold) -> Array:
    """The threshold, as 0 where only rounding tells it from 0."""
    noise = _noise_at(score, found.smaller)
    return np.where(np.abs(found.threshold) <= 2 * noise + EPSILON, 0, found.threshold)


@ignore_float_errors
def sliver_error(score: PiecewiseMonotone, found: FoundThreshold, solution: Solution) -> Array:
    """A continuous boundary lies between two doubles. The rule as printed leaves that sliver out."""
    if (found.smaller == found.larger).all():
        return as_floats(0)
    ends = np.minimum(found.smaller, found.larger), np.maximum(found.smaller, found.larger)
    errors = zip(score.laws, (solution.rates.log_fa, solution.rates.log_miss), strict=False)
    shares = [np.exp(log_sum(law.log_between(*ends)) + found.chance[0] - log_p) for law, log_p in errors]
    return as_floats(np.nan_to_num(shares).max(axis=0))
