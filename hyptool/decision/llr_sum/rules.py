"""Rules on the summed log L of independent observations or features."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hyptool.decision.constraints import Constraint, FalseAlarmLevel, coin_probability, excess, prefers_larger
from hyptool.decision.llr_sum.llr_laws import Above, Law, SummedLaws
from hyptool.decision.rule import CoinInterval, Rates, Rule, Solution
from hyptool.decision.univariate.convolution_errors import WORST, vouched
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import Tails, log_sum, log_within, reconciled
from hyptool.numerics.numbers import Probability
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.region import Interval, Region, outside
from hyptool.probability.sums.llr_terms import require_single_problem
from hyptool.probability.sums.sum_tails import GOOD, ROUGH

SHORT = 4  # decimals
BAND = 1e-7  # values of log L this close are as good as equal, where rounding cannot tell them apart


class _RatesAbove:
    """Each rate is worked out only if the goal asks for it."""

    def __init__(self, laws: Sequence[Law], t: Array, rough: bool) -> None:
        self.h1, self.t, self.rough = laws[1], t, rough
        self.log_quiet, self.log_fa, self.log_error, _ = laws[0].tails(t, rough)

    @property
    def log_miss(self) -> Array:
        return self.h1.tails(self.t, self.rough).lower


class SummedLlrRules(SummedLaws):
    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        require_single_problem(for_h0, for_h1)
        threshold = float(log_eta(for_h0, for_h1).item())
        if threshold == math.inf:
            return self.given_rule(())._replace(log_threshold=as_floats([threshold]))
        return self._vouched(self._plain(self.above(self.beside(threshold, 1)), threshold))

    @ignore_float_errors
    def given_rule(self, region: Region) -> Solution:
        intervals = [piece for piece in region if isinstance(piece, Interval)]
        cuts: dict[float, Above] = {}
        never, always = np.full(2, -np.inf), np.zeros(2)

        def tails(end: float | None, side: int, beyond: Tails) -> Tails:
            """Under H0 and H1."""
            if end is None:
                return beyond
            if (t := self._clear_of_atom(end, side)) not in cuts:
                cuts[t] = self.above(t)
            rates = cuts[t].rates
            return np.append(rates.log_quiet, as_floats(rates.log_miss)), np.append(
                rates.log_fa, as_floats(rates.log_power)
            )

        def chances(pieces: Sequence[Interval]) -> Array:
            logs = [never]
            for piece in pieces:
                at_low = tails(piece.low, -1 if piece.low_closed else 1, (never, always))
                at_high = tails(piece.high, 1 if piece.high_closed else -1, (always, never))
                logs.append(log_within(at_low, at_high)[0])
            return log_sum(np.stack(logs))

        alarm, quiet = reconciled(chances(intervals), chances(outside(intervals)))
        rates = Rates(alarm[:1], quiet[:1], quiet[1:], alarm[1:])
        rule = Rule("llr", region, tie=self._tie_for(intervals))
        return self._vouched(_solution(rule, rates, list(cuts.values())))

    def _tie_for(self, intervals: Sequence[Interval]) -> float:
        """An end that is written on a pile takes the whole pile as equal to it."""
        if not self.has_piles:
            return self.tie
        ends = [end for piece in intervals for end in (piece.low, piece.high) if end is not None]
        return self.guard if any(self.beside(end, 1) != end for end in ends) else 0.0

    def _clear_of_atom(self, t: float, side: int) -> float:
        if abs(t) > 1e300:  # how a saved rule says "any finite value"
            return math.copysign(math.inf, t)
        return t + side * self.tie if self.has_atoms and not self.has_piles else self.beside(t, side)

    @ignore_float_errors
    def constrained_rule(self, goal: Constraint, randomize: bool) -> Solution:
        require_single_problem(*goal)
        if excess(goal, _RatesAbove(self.laws, as_floats([-np.inf]), False)) < 1e-14:
            return self._plain(self.above(-math.inf), -math.inf if self.totals else 0.0)
        if not isinstance(goal, FalseAlarmLevel) and not goal.miss:
            if (top := self.extreme(1)) == math.inf:
                return self.threshold_rule(Fraction(1), Fraction(0))
            return self._plain(self.above(self.beside(top, 1)), top)
        t = self._search(goal)
        best = self._plain(self.above(t), t)
        missed = float(np.abs(excess(goal, best.rates)).item())
        within_error = best.method != "exact" and max(GOOD, 10 * missed) < best.relative_error < 2 * ROUGH
        if self.guard and not within_error and self.beside(t, 1) != t:
            short = round(t, SHORT)
            atom = short if abs(short - t) <= self.tie else round(t, self.digits)
            best = self._mixed(goal, atom, self.guard, randomize)
        else:
            best = best._replace(relative_error=best.relative_error + missed)
        if randomize and not best.relative_error < GOOD and self.guard < BAND:
            banded = self._mixed(goal, round(t, 8), BAND, randomize)
            best = banded if banded.relative_error < best.relative_error / 4 else best
        return self._vouched(best)

    def _first_step(self, goal: Constraint) -> float:
        step = min(total.width for total in self.totals) / 6 or 1.0
        return step if isinstance(goal, FalseAlarmLevel) else min(step, 1.0)

    def rough_threshold(self, goal: Constraint) -> float:
        """The threshold at which the goal is met or passed, as far as coarse grids tell."""
        h0 = self.totals[0]
        if isinstance(goal, FalseAlarmLevel):
            log_alpha = float(ln(goal.alpha))
            t = min(h0.reach(1, min(log_alpha - h0.log_finite, -1)), -log_alpha)
        else:
            t = float(ln(goal.false_alarm / goal.miss))
        return self._root(partial(self._shortfall, goal, True), t, self._first_step(goal), growth=3)

    def _search(self, goal: Constraint) -> float:
        """The threshold at which the goal is met or passed: roughly, and then from there in earnest."""
        t = self.rough_threshold(goal)
        if all(
            law.tails(as_floats([t]), True).exact
            for law in self.laws[: 1 if isinstance(goal, FalseAlarmLevel) else 2]
        ):
            return t
        return self._root(partial(self._shortfall, goal, False), t, self._first_step(goal) * 1e-5, growth=10)

    def _shortfall(self, goal: Constraint, rough: bool, t: Array) -> Array:
        """Rises with t. A goal that is met exactly counts as passed."""
        rates = _RatesAbove(self.laws, t, rough)
        value, error = -excess(goal, rates), np.exp(rates.log_error - rates.log_fa)
        if GOOD < error < 0.5 and np.abs(value) < error / (2 if rough else 20):
            return as_floats([0])  # a closer search would only chase the error
        return np.where(np.abs(value) < 1e-13, 1e-300 if self.discrete else 0.0, value)

    def _root(self, rising: Callable[[Array], Array], t: float, step: float, growth: int) -> float:
        """Bracketed by growing steps from t, within the range of log L."""
        low, high = self.extreme(-1) - self.guard, self.extreme(1) + self.guard
        t = ahead = min(max(t, low), high)
        here = there = rising(as_floats([t])).item()
        while (there > 0) == (here > 0) and there != 0 and (ahead > low if here > 0 else ahead < high):
            t, here = ahead, there
            ahead = max(t - step, low) if here > 0 else min(t + step, high)
            there, step = rising(as_floats([ahead])).item(), growth * step
        (first, at_first), (last, at_last) = sorted([(t, here), (ahead, there)])
        bracket = Bracket(*as_floats([[first], [last], [at_first], [at_last]]))
        return float(find_root(rising, bracket, width=self.resolution).high.item())

    def _plain(self, cut: Above, threshold: float) -> Solution:
        return _solution(self._rule(cut.t, threshold), cut.rates, [cut], threshold)

    def _rule(self, cut: float, threshold: float) -> Rule:
        """A cut beside an atom is written on it, if that is a short decimal: llr > 0, not llr > 1e-12."""
        if 0 < abs(cut - threshold) < 2 * self.guard < BAND and threshold == round(threshold, SHORT):
            above = Interval(threshold + 0.0, None, low_closed=cut < threshold)
            return Rule("llr", (above,), scale=0.0, tie=self.guard)
        return Rule("llr", (self._from(cut),), scale=self._scale(cut) if cut == threshold else 0.0)

    def _from(self, t: float) -> Interval:
        """llr > t. With no threshold, that must still leave out -inf."""
        if t > -math.inf or self.laws[0].log_finite == 0:
            return Interval.between(t, math.inf, False, False)
        return Interval(float(np.floor(self.extreme(-1) - 0.5)), None)

    def _scale(self, t: float) -> float:
        if self.discrete:
            return 0.0
        widths = [total.width for total in self.totals]
        return min(1.0, *widths, *(abs(t - self.extreme(sign)) for sign in (1, -1)))

    def _mixed(self, goal: Constraint, t: float, half_width: float, randomize: bool) -> Solution:
        """A coin on the values around t, over which the goal is passed."""
        decimals = 1 - round(math.log10(half_width))
        smaller, larger = (self.above(round(t + side * half_width, decimals)) for side in (1, -1))
        under, over = (excess(goal, cut.rates) for cut in (smaller, larger))
        plain = self._plain(larger if prefers_larger(goal, smaller.rates, larger.rates) else smaller, t)
        if under > -1e-13 or over <= 0:
            cut = smaller if under > -1e-13 else larger
            met = self._plain(cut, t)
            return met._replace(relative_error=met.relative_error + np.abs(excess(goal, cut.rates)))
        if not randomize:
            return plain
        heads, tails = coin_probability(goal, smaller.rates, larger.rates, under, over)
        both = zip(smaller.rates, larger.rates, strict=True)
        rates = Rates(
            *(np.logaddexp(tails + as_floats(without), heads + as_floats(within)) for without, within in both)
        )
        rule = self._rule(smaller.t, t)
        low, high = (t + 0.0, t + 0.0) if rule.tie else (larger.t, smaller.t)
        piece = CoinInterval(low, high, True, True, probability=Probability.from_log(heads.item()))
        cuts = [
            cut._replace(log_errors=cut.log_errors + share)
            for cut, share in ((smaller, tails), (larger, heads))
        ]
        solution = _solution(rule._replace(randomize=(piece,)), rates, cuts, t)
        return solution._replace(without_coin=plain if plain.relative_error < WORST else None)

    def _vouched(self, solution: Solution) -> Solution:
        fix = "Try a slightly different alpha or prior, or fewer samples if there are billions."
        return vouched(solution, "summed log L", fix, self.discrete)


@ignore_float_errors
def _solution(rule: Rule, rates: Rates, cuts: Sequence[Above], threshold: float | None = None) -> Solution:
    log_errors = log_sum(np.stack([as_floats([-np.inf, -np.inf]), *(cut.log_errors for cut in cuts)]))
    logs = np.append(rates.log_fa, as_floats(rates.log_miss))
    errors = np.where(log_errors == -np.inf, 0, np.exp(log_errors - logs))
    return Solution(
        lambda: rule,
        rates,
        as_floats([errors.max() + 5e-13]),
        None if threshold is None else as_floats([threshold]),
        "exact" if all(cut.exact for cut in cuts) else "numerical",
    )
