"""Rules on the summed log L of independent observations or features."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hyptool.decision.curve import Curve
from hyptool.decision.goals import Goal, Level, coin, excess, prefers_larger
from hyptool.decision.llr_law import Law
from hyptool.decision.pooled import WORST, check_pvalues, vouched
from hyptool.decision.rule import CoinInterval, Rates, Rule, Solution
from hyptool.decision.threshold import log_eta
from hyptool.errors import HyptoolError
from hyptool.numbers import Probability
from hyptool.probability.exact import EPSILON, Array, Exact, ln, quietly, real
from hyptool.probability.logspace import both_tails, log_difference, log_sum
from hyptool.probability.region import Interval, Region, outside
from hyptool.probability.roots import Bracket, crossing
from hyptool.probability.sums.ratios import Pair, one_lane, summands
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.total import Total

GOOD = 1e-6  # past this relative error a better rule is sought
SHORT = 4  # decimals
BAND = 1e-7  # values of log L this close are as good as equal, where rounding cannot tell them apart


class Above(NamedTuple):
    """The rule llr > t: its rates, and the logs of the absolute errors of P_FA and P_Miss."""

    t: float
    rates: Rates
    log_errors: Array
    exact: bool


class _RatesAbove:
    """Each rate is worked out only if the goal asks for it."""

    def __init__(self, laws: Sequence[Law], t: Array, rough: bool) -> None:
        self.h1, self.t, self.rough = laws[1], t, rough
        self.log_quiet, self.log_fa, self.log_error, _ = laws[0].tails(t, rough)

    @property
    def log_miss(self) -> Array:
        return self.h1.tails(self.t, self.rough).lower


class SummedRatio:
    def __init__(self, pairs: Sequence[Pair]) -> None:
        scores = summands(pairs)
        terms = [[Term(score, score.laws[h], copies) for score, copies in scores] for h in (0, 1)]
        overlap = all(term.log_finite > -math.inf for each in terms for term in each)
        self.totals = [Total(each) for each in terms] if overlap else []
        self.laws = [Law(self.totals[h] if overlap else None, h) for h in (0, 1)]
        self.has_atoms = any(total.has_atoms for total in self.totals)
        self.discrete = not any(total.smooth for total in self.totals)

    @cached_property
    def digits(self) -> int:
        """The decimals to which a sum of atoms is certain."""
        return -math.ceil(math.log10(max(1e-300, *(total.tie for total in self.totals), EPSILON)))

    @property
    def guard(self) -> float:
        """A cut this far from an atom is on the same side of it however the sum is rounded."""
        return 10.0 ** (1 - self.digits) if self.has_atoms else 0.0

    @property
    def tie(self) -> float:
        """An end of the user's own counts as it is written, unless it is this close to an atom."""
        return self.guard / 5

    def extreme(self, sign: int) -> float:
        return sign * max(total.extreme(sign) for total in self.totals) if self.totals else 0.0

    def above(self, t: float) -> Above:
        h0, h1 = (law.at(t) for law in self.laws)
        rates = Rates(h0.upper, h0.lower, h1.lower, h1.upper)
        return Above(t, rates, np.append(h0.log_error, h1.log_error), bool(h0.exact & h1.exact))

    @quietly
    def beside(self, t: float, side: int) -> float:
        """t, or else just to this side of an atom there, or just outside an end of the range."""
        for sign in (1, -1) if self.totals and not self.has_atoms else ():
            if abs(t - self.extreme(sign)) < 10.0**-self.digits:
                return round(round(t, self.digits) + sign * 10.0 ** (1 - self.digits), self.digits)
        if not (self.has_atoms and math.isfinite(t)):
            return t
        for law in self.laws:
            found = law.tails(t + self.guard * real([-1, 1, 3]))
            small = found.lower if found.lower[1] < found.upper[1] else found.upper
            here, next_to = np.abs(np.diff(np.exp(small - small.max())))
            if here > 2 * next_to + 1e-13:
                return round(round(t, self.digits) + side * self.guard, self.digits)
        return t

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        one_lane(for_h0, for_h1)
        threshold = float(log_eta(for_h0, for_h1).item())
        if threshold == math.inf:
            return self.given_rule(())._replace(log_threshold=real([threshold]))
        return self._vouched(self._plain(self.above(self.beside(threshold, 1)), threshold))

    @quietly
    def given_rule(self, region: Region) -> Solution:
        intervals = [piece for piece in region if isinstance(piece, Interval)]
        cuts: dict[float, Above] = {}

        def chances(pieces: Sequence[Interval]) -> Array:
            """Under H0 and H1."""
            logs = [real([-np.inf, -np.inf])]
            for piece in pieces:
                ends = []
                for end, side in zip(piece.ends(), (not piece.low_closed, piece.high_closed), strict=True):
                    t = self._clear_of_atom(end, 1 if side else -1)
                    rates = cuts.setdefault(t, self.above(t)).rates
                    ends.append(
                        np.reshape([rates.log_quiet, rates.log_miss, rates.log_fa, rates.log_power], (2, 2))
                    )
                (up_to_low, above_low), (up_to_high, above_high) = ends
                if piece.low is None:
                    up_to_low, above_low = real([-np.inf] * 2), real([0, 0])
                if piece.high is None:
                    up_to_high, above_high = real([0, 0]), real([-np.inf] * 2)
                from_left, from_right = (
                    log_difference(up_to_high, up_to_low),
                    log_difference(above_low, above_high),
                )
                logs.append(np.where(up_to_high < above_low, from_left, from_right))
            return log_sum(np.stack(logs))

        alarm, quiet = chances(intervals), chances(outside(intervals))
        alarm, quiet = both_tails(np.minimum(alarm, quiet), alarm < quiet)
        rates = Rates(alarm[:1], quiet[:1], quiet[1:], alarm[1:])
        return self._vouched(_solution(Rule("llr", region, tie=self.tie), rates, list(cuts.values())))

    def _clear_of_atom(self, t: float, side: int) -> float:
        if abs(t) > 1e300:  # how a saved rule says "any finite value"
            return math.copysign(math.inf, t)
        return t + side * self.tie if self.has_atoms else self.beside(t, side)

    @quietly
    def balanced_rule(self, goal: Goal, randomize: bool) -> Solution:
        one_lane(*goal)
        if excess(goal, _RatesAbove(self.laws, real([-np.inf]), False)) < 1e-14:
            return self._plain(self.above(-math.inf), -math.inf if self.totals else 0.0)
        if not isinstance(goal, Level) and not goal.miss:
            top = self.extreme(1)
            return (
                self.threshold_rule(Fraction(1), Fraction(0))
                if top == math.inf
                else self._plain(self.above(self.beside(top, 1)), top)
            )
        t = self._search(goal)
        best = self._plain(self.above(t), t)
        missed = float(np.abs(excess(goal, best.rates)).item())
        if self.has_atoms and self.beside(t, 1) != t:
            short = round(t, SHORT)
            atom = short if abs(short - t) <= self.tie else round(t, self.digits)
            best = self._mixed(goal, atom, self.guard, randomize)
        else:
            best = best._replace(relative_error=best.relative_error + missed)
        if randomize and not best.relative_error < GOOD and self.guard < BAND:
            banded = self._mixed(goal, round(t, 8), BAND, randomize)
            best = banded if banded.relative_error < best.relative_error / 4 else best
        return self._vouched(best)

    def _search(self, goal: Goal) -> float:
        """The threshold at which the goal is met or passed: roughly, and then from there in earnest."""
        h0 = self.totals[0]
        low, high = self.extreme(-1) - self.guard, self.extreme(1) + self.guard
        step = min(total.body[1] - total.body[0] for total in self.totals) / 6 or 1.0
        if isinstance(goal, Level):
            log_alpha = float(ln(goal.alpha))
            t = min(h0.reach(1, min(log_alpha - h0.log_finite, -1)), -log_alpha)
        else:
            t, step = float(ln(goal.false_alarm / goal.miss)), min(step, 1.0)
        for rough in (True, False):

            def shortfall(t: Array, rough: bool = rough) -> Array:
                """Rises with t. A goal that is met exactly counts as passed."""
                rates = _RatesAbove(self.laws, t, rough)
                value, error = -excess(goal, rates), np.exp(rates.log_error - rates.log_fa)
                if GOOD < error < 0.5 and np.abs(value) < error / (2 if rough else 20):
                    return real([0])  # a closer search would only chase the error
                return np.where(np.abs(value) < 1e-13, 1e-300 if self.discrete else 0.0, value)

            if not rough and all(law.tails(real([t]), True).exact for law in self.laws[: len(goal)]):
                break
            t = float(np.clip(t, low, high))
            here, reach = shortfall(real([t])), step if rough else step * 1e-5
            ahead, there = t, here
            while (there > 0) == (here > 0) and there != 0 and (ahead > low if here > 0 else ahead < high):
                t, here = ahead, there
                ahead = float(np.clip(t - reach if here > 0 else t + reach, low, high))
                there, reach = shortfall(real([ahead])), 3 * reach if rough else 10 * reach
            (first, at_first), (last, at_last) = sorted([(t, float(here[0])), (ahead, float(there[0]))])
            found = crossing(
                shortfall, Bracket(*real([[first], [last], [at_first], [at_last]])), width=self.guard / 10
            )
            t = float(found.high.item())
        return t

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
        widths = [total.body[1] - total.body[0] for total in self.totals]
        return min(1.0, *widths, *(abs(t - self.extreme(sign)) for sign in (1, -1)))

    def _mixed(self, goal: Goal, t: float, half_width: float, randomize: bool) -> Solution:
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
        heads, tails = coin(goal, smaller.rates, larger.rates, under, over)
        both = zip(smaller.rates, larger.rates, strict=True)
        rates = Rates(
            *(np.logaddexp(tails + real(without), heads + real(within)) for without, within in both)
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
        return vouched(
            solution,
            "summed log L",
            "Try a slightly different alpha or prior, or fewer samples if there are billions.",
            self.discrete,
        )

    @quietly
    def log_pvalue(self, llr: Array) -> Array:
        """P(log L >= llr) under H0."""
        found = self.laws[0].tails(llr - self.guard)
        check_pvalues(
            np.where(found.log_error == -np.inf, 0, np.exp(found.log_error - found.upper)), found.upper, llr
        )
        return np.where(llr == -np.inf, 0.0, np.minimum(found.upper, 0))

    def roc(self) -> Curve:
        from hyptool.decision.tracing import traced

        exact = True

        @quietly
        def rates_above(t: Array, tolerated: float) -> tuple[Rates, Array]:
            nonlocal exact
            h0, h1 = each = [law.tails(t + self.guard, rough=True) for law in self.laws]
            for law, found in zip(self.laws, each, strict=True):
                if len(again := np.flatnonzero(np.isfinite(found.log_error) & (found.log_error > tolerated))):
                    found.improve(again, law.tails(t[again] + self.guard))
            exact &= bool(h0.exact.all() and h1.exact.all())
            return Rates(h0.upper, h0.lower, h1.lower, h1.upper), np.maximum(
                h0.relative_error(), h1.relative_error()
            )

        seeds = real([np.linspace(*total.body, 3) for total in self.totals]).ravel()
        try:
            curve = traced(partial(rates_above, tolerated=0), seeds, self.discrete, "exact")
        except HyptoolError:  # coarse grids were not enough
            curve = traced(partial(rates_above, tolerated=math.log(1e-5)), seeds, self.discrete, "exact")
        return curve if exact else curve._replace(method="numerical")


@quietly
def _solution(rule: Rule, rates: Rates, cuts: Sequence[Above], threshold: float | None = None) -> Solution:
    log_errors = log_sum(np.stack([real([-np.inf, -np.inf]), *(cut.log_errors for cut in cuts)]))
    logs = np.append(rates.log_fa, real(rates.log_miss))
    errors = np.where(log_errors == -np.inf, 0, np.exp(log_errors - logs))
    return Solution(
        lambda: rule,
        rates,
        real([errors.max() + 5e-13]),
        None if threshold is None else real([threshold]),
        "exact" if all(cut.exact for cut in cuts) else "numerical",
    )
