"""The constraints of the rules `recall`, `precision` and `capacity`.

Each is linear in P_FA and the power, so by the Neyman-Pearson lemma the best rule is a threshold on L.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hyptool.decision.constraints import AlarmProbability, AnyRates, Constraint, LabelledScores, OutOfReach
from hyptool.decision.rule import NO_NEAR_TIE, Solution
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, as_floats, ln
from hyptool.numerics.numbers import format_number

ROUNDED_SHORTFALL = 1e-12  # relative; a power that is this little below its target has met it
SHOWN_DIGITS = 6  # of the best that can be reached


@dataclass(frozen=True)
class LeastPower(Constraint):
    """power = recall. This gives the fewest false alarms with at least that power."""

    recall: Exact

    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        # Above one half, the form 1 - recall = P_Miss keeps more digits.
        above_half = np.asarray(2 * self.recall > 1)
        left = np.where(above_half, ln(1 - self.recall), rates.log_power)
        right = np.where(above_half, rates.log_miss, ln(self.recall))
        return left, right

    @property
    def fixed_probability(self) -> AlarmProbability:
        return AlarmProbability(1, self.recall)

    def prefers_larger(self, smaller: AnyRates, larger: AnyRates) -> Array:
        return np.asarray(self.excess(smaller) < -ROUNDED_SHORTFALL)

    def rule_from_scores(self, scores: LabelledScores) -> Solution:
        return scores.guaranteed_recall(self.recall)


@dataclass(frozen=True)
class LeastPrecision(Constraint):
    """P(H1 | alarm) = precision, written as precision P(H0) P_FA = (1 - precision) P(H1) power."""

    precision: Exact
    prior_h0: Exact
    prior_h1: Exact

    largest_first_step = 1.0

    @property
    def weights(self) -> tuple[Exact, Exact]:
        """The factors of P_FA and of the power in the equation."""
        return self.precision * self.prior_h0, (1 - self.precision) * self.prior_h1

    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        of_false_alarms, of_power = self.weights
        return ln(of_false_alarms) + rates.log_fa, ln(of_power) + rates.log_power

    def excess(self, rates: AnyRates) -> Array:
        # Both sides are 0 for the empty region, which must count as too small and not as the answer.
        return np.where(rates.log_fa == -np.inf, -np.inf, super().excess(rates))

    def guess_log_threshold(self, h0_upper_quantile: object) -> float:
        return float(self.needed_log_ratio.item())

    @property
    def needed_log_ratio(self) -> Array:
        # The precision is the mean of P(H1 | x) over the alarms, so some x must have at least as much.
        of_false_alarms, of_power = self.weights
        return as_floats(ln(of_false_alarms) - ln(of_power))

    def out_of_reach(self, highest_log_ratio: float) -> OutOfReach:
        log_odds = highest_log_ratio + ln(self.prior_h1) - ln(self.prior_h0)
        return self._best_is(float(np.exp(-np.logaddexp(0, -log_odds)).item()), "add samples or features")

    def rule_from_scores(self, scores: LabelledScores) -> Solution:
        of_false_alarms, of_power = self.weights
        corner = scores.ranking.most_powerful(of_false_alarms, -of_power, Fraction(0))
        if not corner.hits.item():
            best = scores.ranking.highest_precision(self.prior_h0, self.prior_h1)
            raise self._best_is(best, "use a better score")
        return scores.rule_at_corner(corner, NO_NEAR_TIE)

    def _best_is(self, best: float, remedy: str) -> OutOfReach:
        return OutOfReach(
            f"precision {format_number(self.precision, 12)} is out of reach: the best reachable is "
            f"{format_number(max(0, best), SHOWN_DIGITS)}. Lower precision, or {remedy}."
        )


@dataclass(frozen=True)
class MostAlarms(Constraint):
    """P(alarm) = P(H0) P_FA + P(H1) power = capacity."""

    capacity: Exact
    prior_h0: Exact
    prior_h1: Exact

    largest_first_step = 1.0

    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        log_h0, log_h1 = ln(self.prior_h0), ln(self.prior_h1)
        log_alarm = np.logaddexp(log_h0 + rates.log_fa, log_h1 + rates.log_power)
        log_quiet = np.logaddexp(log_h0 + rates.log_quiet, log_h1 + rates.log_miss)
        # Above one half, the form 1 - capacity = P(no alarm) keeps more digits.
        above_half = np.asarray(2 * self.capacity > 1)
        left = np.where(above_half, ln(1 - self.capacity), log_alarm)
        right = np.where(above_half, log_quiet, ln(self.capacity))
        return left, right

    def rule_from_scores(self, scores: LabelledScores) -> Solution:
        corner = scores.ranking.most_powerful(self.prior_h0, self.prior_h1, self.capacity)
        if not corner.hits.item():
            least = scores.ranking.least_share_with_a_hit(self.prior_h0, self.prior_h1)
            raise HyptoolError(
                f"capacity {format_number(self.capacity, SHOWN_DIGITS)} leaves no room for any H1 row. The "
                f"least share of alarms that catches one is {format_number(least, SHOWN_DIGITS)}. "
                "Raise capacity, or add rows."
            )
        return scores.rule_at_corner(corner, NO_NEAR_TIE)
