"""Decision rules on log L summed over independent observations or features ("llr"), for a single problem.

A rule's error rates are tails of the distribution of that sum, which `SummedLaws` provides. The "threshold"
is the value that is reported. The "cut" is where the tails are evaluated: the threshold itself, or a point
`guard` away if the threshold lies on an atom, so that rounding cannot split the atom.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.llr_sum.constraint_search import ROUNDED_EXCESS, ConstraintSearch, RatesAboveCut
from hyptool.decision.llr_sum.llr_laws import RatedCut, SummedLaws
from hyptool.decision.rule import CoinInterval, Rates, Rule, Solution
from hyptool.decision.sum_accuracy import WORST_SUM_ERROR, require_accurate_rule
from hyptool.decision.univariate.fixed_threshold import log_eta
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails, log_complement, log_sum, log_within, reconciled
from hyptool.numerics.numbers import Probability
from hyptool.probability.region import Interval, Region, outside
from hyptool.probability.sums.llr_terms import require_single_problem
from hyptool.probability.sums.sum_tails import GOOD, ROUGH

SHORT_DECIMALS = 4  # an atom with no more decimals is printed as it is: llr > 0, not llr > 1e-12
BAND = 1e-7  # a coin may cover all values of log L this close to the threshold, if that is more accurate
BAND_DECIMALS = 8  # of the band's centre
BAND_GAIN = 4  # the band is used only if it divides the error by more than this
LARGEST_REGION_EXCESS = 1e-14  # with less, even the largest region meets the constraint, up to rounding
ANY_FINITE = 1e300  # an end beyond this is how a saved rule says "any finite value"
ONLY_INFINITE = 1e308  # no finite llr is above this
RATE_ROUNDING = 5e-13  # relative; added to the error of every rate

LOG_ZERO, LOG_ONE = as_floats([-np.inf]), as_floats([0])


class SummedLlrRules(SummedLaws):
    """Each public method returns a rule with its rates, or refuses if those are too inaccurate."""

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        """Returns the rule L > for_h0 / for_h1."""
        require_single_problem(for_h0, for_h1)
        threshold = float(log_eta(for_h0, for_h1).item())
        if threshold == math.inf:
            return self.given_rule(())._replace(log_threshold=as_floats([threshold]))
        return self._checked(self._without_coin(self.above(self.safe_cut(threshold, 1)), threshold))

    @ignore_float_errors
    def given_rule(self, region: Region) -> Solution:
        """Returns the rule that alarms when llr is in the region, from the tails at each interval's ends."""
        intervals = [piece for piece in region if isinstance(piece, Interval)]
        cuts: dict[float, RatedCut] = {}
        # Each array here holds two logs: under H0 and under H1.
        never, always = np.full(2, -np.inf), np.zeros(2)

        def tails_at(end: float, side: int) -> Tails:
            t = self._cut_for_end(end, side)
            if t not in cuts:
                cuts[t] = self.above(t)
            rates = cuts[t].rates
            lower = np.append(rates.log_quiet, as_floats(rates.log_miss))
            upper = np.append(rates.log_fa, as_floats(rates.log_power))
            return lower, upper

        def log_probability(pieces: Sequence[Interval]) -> Array:
            logs = [never]
            for piece in pieces:
                at_low, at_high = (never, always), (always, never)  # the tails at infinite ends
                if piece.low is not None:
                    at_low = tails_at(piece.low, -1 if piece.low_closed else 1)
                if piece.high is not None:
                    at_high = tails_at(piece.high, 1 if piece.high_closed else -1)
                log_p, _ = log_within(at_low, at_high)
                logs.append(log_p)
            return log_sum(np.stack(logs))

        alarm, quiet = reconciled(log_probability(intervals), log_probability(outside(intervals)))
        rates = Rates(log_fa=alarm[:1], log_quiet=quiet[:1], log_miss=quiet[1:], log_power=alarm[1:])
        rule = Rule("llr", region, tie=self._tie_for(intervals))
        return self._checked(_solution(rule, rates, list(cuts.values())))

    def _cut_for_end(self, end: float, side: int) -> float:
        """Returns the cut for an interval's end: above any atom there for side 1, and below it for -1."""
        if abs(end) > ANY_FINITE:
            return math.copysign(math.inf, end)
        if self.has_atoms and not self.has_near_atoms:
            return end + side * self.tie
        return self.safe_cut(end, side)

    def _tie_for(self, intervals: Sequence[Interval]) -> float:
        """Returns how close to an end an observed llr counts as equal to it. A near-atom counts whole."""
        if not self.has_near_atoms:
            return self.tie
        ends = [end for piece in intervals for end in (piece.low, piece.high) if end is not None]
        return self.guard if any(self.safe_cut(end, 1) != end for end in ends) else 0.0

    @ignore_float_errors
    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        """Returns the rule llr > t that meets the constraint, with a coin on an atom at t if `randomize`."""
        require_single_problem(*constraint)
        needed = constraint.needed_log_ratio
        always_finite = self.laws[1].log_finite == 0
        if needed is not None and always_finite and needed > self.extreme(1) + self.tie:
            raise constraint.out_of_reach(self.extreme(1))
        if extreme_rule := self._extreme_rule(constraint, randomize):
            return extreme_rule
        t = ConstraintSearch(self, constraint).threshold()
        best = self._without_coin(self.above(t), t)
        residual = float(np.abs(constraint.excess(best.rates)).item())
        # A coin gains nothing if the residual is far below a numerical error that is itself acceptable.
        close_enough = best.method != "exact" and max(GOOD, 10 * residual) < best.relative_error < 2 * ROUGH
        if self.guard and not close_enough and self.safe_cut(t, 1) != t:
            short = round(t, SHORT_DECIMALS)
            atom = short if abs(short - t) <= self.tie else round(t, self.digits)
            best = self._with_coin(constraint, atom, self.guard, randomize)
        else:
            best = best._replace(relative_error=best.relative_error + residual)
        if randomize and not best.relative_error < GOOD and self.guard < BAND:
            banded = self._with_coin(constraint, round(t, BAND_DECIMALS), BAND, randomize)
            if banded.relative_error < best.relative_error / BAND_GAIN:
                best = banded
        return self._checked(best)

    def rough_threshold(self, constraint: Constraint) -> float:
        """Returns the threshold for the constraint, as far as rough tails tell."""
        return ConstraintSearch(self, constraint).rough_threshold()

    def _extreme_rule(self, constraint: Constraint, randomize: bool) -> Solution | None:
        """Returns the rule if it rejects every finite llr or none of them, and None if it lies between."""
        every_finite = RatesAboveCut(self.laws, as_floats([-np.inf]), rough=False)
        if constraint.excess(every_finite) < LARGEST_REGION_EXCESS:
            return self._without_coin(self.above(-math.inf), -math.inf if self.finite_laws else 0.0)

        log_miss = self.laws[1].log_finite
        only_infinite = Rates(LOG_ZERO, LOG_ONE, log_miss, log_complement(log_miss))
        excess = constraint.excess(only_infinite)
        if excess < 0:
            return None
        never_alarm = Rates(LOG_ZERO, LOG_ONE, LOG_ONE, LOG_ZERO)
        if excess > 0 and not constraint.prefers_larger(never_alarm, only_infinite):
            return self._coin_on_infinity(constraint, never_alarm, only_infinite, randomize)
        highest = self.extreme(1)
        if highest == math.inf and constraint.prefers_larger(never_alarm, only_infinite):
            return _solution(Rule("llr", (Interval(ONLY_INFINITE, None),)), only_infinite, [], math.inf)
        if highest == math.inf:
            return self.threshold_rule(Fraction(1), Fraction(0))
        return self._without_coin(self.above(self.safe_cut(highest, 1)), highest)

    def _coin_on_infinity(
        self, constraint: Constraint, never_alarm: Rates, only_infinite: Rates, randomize: bool
    ) -> Solution:
        """Returns the rule where the data that only H1 can produce are already too many to alarm on."""
        never = _solution(Rule("llr", ()), never_alarm, [], math.inf)
        if not randomize:
            return never
        under, over = constraint.excess(never_alarm), constraint.excess(only_infinite)
        coin = constraint.coin(never_alarm, only_infinite, under, over)
        log_power = coin.log_alarm + as_floats(only_infinite.log_power)
        rates = Rates(LOG_ZERO, LOG_ONE, log_complement(log_power), log_power)
        piece = CoinInterval(ONLY_INFINITE, None, probability=Probability.from_log(coin.log_alarm.item()))
        return _solution(Rule("llr", (), (piece,)), rates, [], math.inf)._replace(without_coin=never)

    def _with_coin(self, constraint: Constraint, t: float, half_width: float, randomize: bool) -> Solution:
        """Returns the rule that alarms above t + half_width, and by a coin within half_width of t.

        It has no coin if an end of that interval already meets the constraint, or without `randomize`.
        """
        decimals = 1 - round(math.log10(half_width))
        smaller = self.above(round(t + half_width, decimals))
        larger = self.above(round(t - half_width, decimals))
        under, over = constraint.excess(smaller.rates), constraint.excess(larger.rates)
        if under > -ROUNDED_EXCESS or over <= 0:
            cut, residual = (smaller, under) if under > -ROUNDED_EXCESS else (larger, over)
            met = self._without_coin(cut, t)
            return met._replace(relative_error=met.relative_error + np.abs(residual))
        take_larger = constraint.prefers_larger(smaller.rates, larger.rates)
        plain = self._without_coin(larger if take_larger else smaller, t)
        if not randomize:
            return plain

        # The rule is the larger region if the coin says alarm, and else the smaller. So are rates and errors.
        coin = constraint.coin(smaller.rates, larger.rates, under, over)
        mixed_logs = [
            np.logaddexp(coin.log_quiet + as_floats(of_smaller), coin.log_alarm + as_floats(of_larger))
            for of_smaller, of_larger in zip(smaller.rates, larger.rates, strict=True)
        ]
        weighted_cuts = [
            smaller._replace(log_errors=smaller.log_errors + coin.log_quiet),
            larger._replace(log_errors=larger.log_errors + coin.log_alarm),
        ]
        rule = self._printed_rule(smaller.t, t)
        low, high = (_no_minus_zero(t), _no_minus_zero(t)) if rule.tie else (larger.t, smaller.t)
        piece = CoinInterval(low, high, True, True, probability=Probability.from_log(coin.log_alarm.item()))
        solution = _solution(rule._replace(randomize=(piece,)), Rates(*mixed_logs), weighted_cuts, t)
        return solution._replace(without_coin=plain if plain.relative_error < WORST_SUM_ERROR else None)

    def _without_coin(self, cut: RatedCut, threshold: float) -> Solution:
        return _solution(self._printed_rule(cut.t, threshold), cut.rates, [cut], threshold)

    def _printed_rule(self, cut: float, threshold: float) -> Rule:
        """Returns the rule llr > cut, written with the threshold if that is a short decimal on an atom."""
        beside_atom = 0 < abs(cut - threshold) < 2 * self.guard < BAND
        if beside_atom and threshold == round(threshold, SHORT_DECIMALS):
            above = Interval(_no_minus_zero(threshold), None, low_closed=cut < threshold)
            return Rule("llr", (above,), scale=0.0, tie=self.guard)
        scale = self._display_scale(cut) if cut == threshold else 0.0
        return Rule("llr", (self._interval_above(cut),), scale=scale)

    def _interval_above(self, t: float) -> Interval:
        """Returns the interval llr > t. For t = -inf it starts below every finite llr, to leave out -inf."""
        if t > -math.inf or self.laws[0].log_finite == 0:
            return Interval.between(t, math.inf, False, False)
        return Interval(float(np.floor(self.extreme(-1) - 0.5)), None)

    def _display_scale(self, t: float) -> float:
        """Returns a distance over which the rates at t change much. 0 has t printed with all its digits."""
        if self.discrete:
            return 0.0
        widths = [law.width for law in self.finite_laws]
        distances_to_ends = [abs(t - self.extreme(sign)) for sign in (1, -1)]
        return min(1.0, *widths, *distances_to_ends)

    def _checked(self, solution: Solution) -> Solution:
        advice = "Try a slightly different alpha or prior, or fewer samples if there are billions."
        require_accurate_rule(solution, "summed log L", advice, self.discrete)
        return solution


def _no_minus_zero(x: float) -> float:
    return x + 0.0  # -0.0 + 0.0 is 0.0


@ignore_float_errors
def _solution(rule: Rule, rates: Rates, cuts: Sequence[RatedCut], threshold: float | None = None) -> Solution:
    """Returns a solution whose error is the sum of the errors at the cuts from which its rates came."""
    no_error = as_floats([-np.inf, -np.inf])
    log_errors = log_sum(np.stack([no_error, *(cut.log_errors for cut in cuts)]))
    log_rates = np.append(rates.log_fa, as_floats(rates.log_miss))
    relative_errors = np.where(log_errors == -np.inf, 0, np.exp(log_errors - log_rates))
    return Solution(
        lambda: rule,
        rates,
        relative_error=as_floats([relative_errors.max() + RATE_ROUNDING]),
        log_threshold=None if threshold is None else as_floats([threshold]),
        method="exact" if all(cut.exact for cut in cuts) else "numerical",
    )
