"""The threshold on a score at which a goal is met: Neyman-Pearson, minimax and significance tests."""

from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.goals import Goal, Level, coin, excess, prefers_larger
from hyptool.decision.rule import Rule, Solution
from hyptool.decision.threshold import closed_above, edges_of, tidied, zones_of
from hyptool.decision.zones import ALARM, QUIET, Chance, Zones, evaluation_error, relative_error
from hyptool.probability.exact import EPSILON, Array, precise, quietly, real
from hyptool.probability.logspace import log_sum
from hyptool.probability.outcomes import PRECISE_DIGITS, PRECISE_TIE, precise_probability
from hyptool.probability.roots import Bracket, crossing, pick
from hyptool.probability.score import Score

NEGLIGIBLE_GAP = 1e-12


class Balanced(NamedTuple):
    """The goal lies between two sets of cuts; `chance` is the coin on what only the larger rejects."""

    threshold: Array
    smaller: Array
    larger: Array
    chance: Chance
    doubtful: Array


class _RatesAt:
    """The rates of some cuts, each worked out only if the goal asks for it."""

    def __init__(self, score: Score, cuts: Array) -> None:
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


class Balancer:
    def __init__(self, score: Score, goal: Goal) -> None:
        self.score, self.goal, self.h0 = score, goal, score.laws[0]
        self._near_tie = np.zeros(1, bool)
        self._second_looks: dict[bytes, float] = {}

    @quietly
    def solve(self, split_flats: bool = True) -> Balanced:
        """With `split_flats`, a continuous stretch at the threshold is divided by position."""
        score, discrete = self.score, self.h0.discrete
        # The search runs on minus the threshold, along which the region grows.
        ladder = -score.ladder()[::-1]

        def at(lowered: Array) -> Array:
            return self.excess(score.cuts(-lowered))

        everything = at(ladder[-1])
        top = real(len(ladder) - 1)
        rungs = Bracket(
            np.where(everything > 0, 0, top), top, np.where(everything > 0, -np.inf, 0), everything
        )
        rung = crossing(lambda index: at(pick(ladder, index)), rungs, whole=True, stop_at_zero=not discrete)
        start = Bracket(pick(ladder, rung.low), pick(ladder, rung.high), rung.f_low, rung.f_high)
        found = crossing(at, start, stop_at_zero=not discrete, width=score.grain / 2)
        threshold, smaller, larger = -found.low, score.cuts(-found.low), score.cuts(-found.high)
        if discrete:
            threshold, smaller, larger = self._whole_tie(threshold, smaller, larger)
        else:
            done = found.f_high - found.f_low < NEGLIGIBLE_GAP
            if not split_flats:
                done |= (score.flat & (smaller != larger)).any(axis=0)
            smaller, larger = self._by_position(smaller, np.where(done, smaller, larger))
        self._near_tie = np.zeros(1, bool)
        if (smaller == larger).all():
            return Balanced(threshold, smaller, larger, QUIET, self._near_tie)
        under, over = self.excess(smaller), self.excess(larger)
        chance = coin(self.goal, _RatesAt(score, smaller), _RatesAt(score, larger), under, over)
        return Balanced(threshold, smaller, larger, chance, self._near_tie)

    def excess(self, cuts: Array) -> Array:
        """The goal's excess, as 0 where it is only rounding."""
        rates = _RatesAt(self.score, cuts)
        value, side = excess(self.goal, rates), self.goal.sides(rates)[0]
        if not self.h0.discrete:
            size = np.where(np.isfinite(side), np.abs(side), 0)
            return np.where(np.abs(value) < self.h0.tail_error / 10 + 2 * EPSILON * size, 0.0, value)
        near = np.abs(value) < 4 * evaluation_error(self.h0, side)
        if near.any() and isinstance(self.goal, Level):
            exact = isinstance(self.goal.alpha, Fraction) and self.h0.center.ndim == 0
            if exact:
                return np.full_like(value, self._second_look(cuts[:, :1], self.goal.alpha))
            self._near_tie = self._near_tie | near
        return np.where(near, 0.0, value)

    def _second_look(self, cuts: Array, alpha: Fraction) -> float:
        """The excess over a level from 80-digit probabilities, or 0 if they are out of reach."""
        import mpmath

        key = self.score.outcomes.floor(cuts).tobytes()
        if key not in self._second_looks:
            above, below = (
                [
                    (float(low), float(high))
                    for low, high in zip(*(end[:, 0] for end in side(cuts)), strict=True)
                ]
                for side in (self.score.above, self.score.below)
            )
            with mpmath.workdps(PRECISE_DIGITS):
                p_fa, level = precise_probability(self.h0, above), precise(alpha)
                if (
                    p_fa is None
                    and alpha > 1e-20
                    and (quiet := precise_probability(self.h0, below)) is not None
                ):
                    p_fa = 1 - quiet
                ratio = 1 if p_fa is None else p_fa / level if 2 * alpha <= 1 else (1 - level) / (1 - p_fa)
                self._second_looks[key] = float(mpmath.log(ratio)) if abs(ratio - 1) > PRECISE_TIE else 0.0
        return self._second_looks[key]

    def _whole_tie(self, threshold: Array, smaller: Array, larger: Array) -> tuple[Array, Array, Array]:
        """The level at which the goal is passed, and the cuts just without and just with all its outcomes."""
        score, floor = self.score, self.score.outcomes.floor
        differs = floor(smaller) != floor(larger)
        last = floor(np.maximum(smaller, larger))
        values, noises = score.evaluate(
            np.where(np.isfinite(last), last, score.outcomes.after(np.minimum(smaller, larger)))
        )
        jumps = differs.any(axis=0)
        level = np.where(jumps, np.where(differs, values, -np.inf).max(axis=0), threshold)
        noise = np.where(differs, noises, 0).max(axis=0)
        without, with_all = score.cuts(level + noise), score.cuts(level - noise, -1)
        # Rounding may only widen the tie.
        without = np.where(score.rising, np.maximum(without, smaller), np.minimum(without, smaller))
        with_all = np.where(score.rising, np.minimum(with_all, larger), np.maximum(with_all, larger))
        return level, np.where(jumps, without, smaller), np.where(jumps, with_all, smaller)

    def _by_position(self, smaller: Array, larger: Array) -> tuple[Array, Array]:
        """Move the cuts themselves where no threshold meets the goal: L is flat, or is so to rounding."""
        together = ~self.score.flat & np.isfinite(larger - smaller) & (larger != smaller)
        if together.any():  # in step, so that a symmetric region stays symmetric
            start, end = smaller, np.where(together, larger, smaller)

            def in_step(share: Array) -> Array:
                return np.where(together & (share < 1), start + share * (end - start), end)

            smaller, larger = self._move(in_step, real(0), real(1), larger)
        for piece in np.flatnonzero(((larger != smaller) & ~together).any(axis=1)):
            sign, start = np.where(self.score.rising[piece], -1.0, 1.0), smaller
            chosen = (np.arange(len(start)) == piece)[:, None]

            def alone(x: Array, chosen: Array = chosen, sign: Array = sign, start: Array = start) -> Array:
                return np.where(chosen, sign * x, start)

            smaller, larger = self._move(alone, sign * smaller[piece], sign * larger[piece], larger)
        return smaller, larger

    def _move(
        self, path: Callable[[Array], Array], start: Array, end: Array, larger: Array
    ) -> tuple[Array, Array]:
        at_start, at_end = self.excess(path(start)), self.excess(path(end))
        too_little = at_end < 0
        found = crossing(
            lambda x: self.excess(path(x)), Bracket(np.where(at_end <= 0, end, start), end, at_start, at_end)
        )
        return path(found.low), np.where(too_little, larger, path(found.high))

    def tidy(self, cuts: Array) -> Array:
        return tidied(self.score, cuts, lambda candidate: self.excess(candidate) == 0)


def mixed_zones(score: Score, found: Balanced) -> Zones:
    between = np.minimum(found.smaller, found.larger), np.maximum(found.smaller, found.larger)
    return Zones.of(
        (score.above(found.smaller), ALARM), (between, found.chance), (score.below(found.larger), QUIET)
    )


@quietly
def balanced_rule(score: Score, goal: Goal, statistic: str, randomize: bool) -> Solution:
    """The likelihood-ratio rule that meets the goal."""
    balancer, laws = Balancer(score, goal), score.laws
    found = balancer.solve()

    def solution(zones: Zones, shown: Callable[[], Zones], threshold: Array) -> Solution:
        def rule() -> Rule:
            return shown().rule(statistic, laws, closed_above(score, threshold))

        rates = zones.rates(laws)
        error = relative_error(laws, rates, edges_of(score, found.smaller))
        return Solution(rule, rates, error, threshold, doubtful=found.doubtful)

    mixed = mixed_zones(score, found)
    if not laws[0].discrete:
        best = solution(mixed, lambda: zones_of(score, balancer.tidy(found.smaller)), found.threshold)
        return best._replace(relative_error=best.relative_error + sliver_error(score, found, best))
    take_larger = prefers_larger(goal, _RatesAt(score, found.smaller), _RatesAt(score, found.larger))
    plain = zones_of(score, np.where(take_larger, found.larger, found.smaller))
    without_coin = solution(plain, lambda: plain, found.threshold)
    if not randomize or (found.chance[0] == -np.inf).all():
        return without_coin
    return solution(mixed, lambda: mixed, found.threshold)._replace(without_coin=without_coin)


@quietly
def sliver_error(score: Score, found: Balanced, solution: Solution) -> Array:
    """A continuous boundary lies between two doubles. The rule as printed leaves that sliver out."""
    if (found.smaller == found.larger).all():
        return real(0)
    ends = np.minimum(found.smaller, found.larger), np.maximum(found.smaller, found.larger)
    errors = zip(score.laws, (solution.rates.log_fa, solution.rates.log_miss), strict=False)
    shares = [np.exp(log_sum(law.log_between(*ends)) + found.chance[0] - log_p) for law, log_p in errors]
    return real(np.nan_to_num(shares).max(axis=0))
