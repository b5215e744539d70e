"""Equations in a rule's error rates that fix its threshold, such as P_FA = alpha.

A solver lowers the threshold, so that the rejection region grows, until the constraint's `excess` passes 0.
If the excess jumps past 0, as it does at an atom, the rule mixes the regions on either side of the jump by
a biased coin (a randomised test). The solvers know a constraint only through the methods of `Constraint`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement, log_difference

if TYPE_CHECKING:
    from hyptool.decision.empirical.ranking import Corners, Ranking
    from hyptool.decision.rule import Solution

# `Rates`, or an object with the same four attributes that computes each only when it is read.
AnyRates: TypeAlias = Any

SAME_LOG_RISK = 1e-12  # two logs of risks that are closer than this differ only by rounding


class OutOfReach(HyptoolError):
    """No rule on these laws meets the constraint."""


class Chance(NamedTuple):
    """The logs of P(alarm) and of P(no alarm). Both are kept, since either may be very close to 1."""

    log_alarm: Array
    log_quiet: Array


class AlarmProbability(NamedTuple):
    """The statement P(alarm | hypothesis) = value, where the hypothesis is 0 or 1."""

    hypothesis: int
    value: Exact


class LabelledScores(Protocol):
    """What a constraint may ask of a file of scores whose true hypotheses are known."""

    @property
    def ranking(self) -> "Ranking":
        """The sorted scores, with the counts of errors at each cut."""

    def guaranteed_level(self, alpha: Exact) -> "Solution":
        """Returns the cut whose P_FA on new data is at most alpha."""

    def guaranteed_recall(self, recall: Exact) -> "Solution":
        """Returns the cut whose power on new data is at least `recall`."""

    def rule_at_corner(self, corner: "Corners", near_tie: Array) -> "Solution":
        """Returns the cut at a corner of the empirical ROC curve."""


@dataclass(frozen=True)
class Constraint(ABC):
    """An equation between two sides, each of which is linear in the error rates.

    A subclass is a dataclass of the equation's numbers, and must define only `sides`. The numbers are
    fractions or batches, and the arrays that the methods return have one value for each problem of the batch.
    """

    largest_first_step: ClassVar[float] = math.inf  # of a search that starts from `guess_log_threshold`

    @abstractmethod
    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        """Returns the logs of the left and right sides. Their ratio must rise as the region grows."""

    def __iter__(self) -> Iterator[Exact]:
        """Yields the equation's numbers."""
        return (getattr(self, field.name) for field in fields(self))

    @property
    def fixed_probability(self) -> AlarmProbability | None:
        """The one probability that the equation fixes, if it is that simple.

        A solver can then settle near ties in exact arithmetic, and ignore the other hypothesis.
        """
        return None

    @ignore_float_errors
    def excess(self, rates: AnyRates) -> Array:
        """Returns log(left / right): above 0 if the region is too large, and 0 if both sides are 0."""
        left, right = self.sides(rates)
        return np.where(left == right, 0.0, left - right)

    @ignore_float_errors
    def coin(self, smaller: AnyRates, larger: AnyRates, under: Array, over: Array) -> Chance:
        """Returns the chance with which to use the larger of two nested regions, so that the sides are equal.

        `smaller` and `larger` are the regions' rates, and `under` <= 0 < `over` their excesses. The sides are
        linear in the chance, so it is slack / (slack + overshoot), where the slack is right - left for the
        smaller region and the overshoot is left - right for the larger. It is 0 if no coin is needed.
        """
        small_left, small_right = self.sides(smaller)
        large_left, large_right = self.sides(larger)
        # A finite excess may have been refined in exact arithmetic, so it gives the better difference.
        log_slack = np.where(
            under > -np.inf, small_right + log_complement(under), log_difference(small_right, small_left)
        )
        log_overshoot = np.where(
            over < np.inf, large_left + log_complement(-over), log_difference(large_left, large_right)
        )
        log_jump = np.logaddexp(log_slack, log_overshoot)
        needed = (under < 0) & (over > 0)
        return Chance(
            np.where(needed, log_slack - log_jump, -np.inf), np.where(needed, log_overshoot - log_jump, 0.0)
        )

    def prefers_larger(self, smaller: AnyRates, larger: AnyRates) -> Array:
        """Returns whether a rule with no coin should take the region that is too large.

        By default it never should, because the right side is an upper limit.
        """
        return np.zeros(1, bool)

    def guess_log_threshold(self, h0_upper_quantile: Callable[[float], float]) -> float:
        """Returns a value of log L from which to start a search, for a single problem.

        `h0_upper_quantile(log_p)` is a value that log L exceeds with probability at most p under H0.
        """
        return 0.0

    def relative_loss(self, actual: AnyRates, ideal: AnyRates) -> Array | None:
        """Returns by how much a rule is worse than the ideal one, if a single figure measures that.

        None means that each error rate must be accurate by itself.
        """
        return None

    @property
    def needed_log_ratio(self) -> Array | None:
        """The value that log L must be able to reach, if otherwise no rule meets the constraint."""
        return None

    def least_favourable_log_odds(self, log_threshold: float) -> float | None:
        """Returns log(P1 / P0) for the priors with the highest Bayes risk, if the rule is a minimax rule."""
        return None

    def out_of_reach(self, highest_log_ratio: float) -> OutOfReach:
        """Returns the error for a single problem whose log L stays below `needed_log_ratio`."""
        return OutOfReach("no rule meets this goal.")

    def rule_from_scores(self, scores: LabelledScores) -> "Solution":
        """Returns the cut that meets the constraint where only a file of scores is known."""
        raise HyptoolError("this rule needs distributions. Give h0 and h1 in place of data.")


@dataclass(frozen=True)
class FalseAlarmLevel(Constraint):
    """P_FA = alpha, as in the Neyman-Pearson lemma and in significance tests."""

    alpha: Exact

    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        # Above one half, the form 1 - alpha = 1 - P_FA keeps more digits.
        above_half = np.asarray(2 * self.alpha > 1)
        if not above_half.any():
            return rates.log_fa, ln(self.alpha)
        left = np.where(above_half, ln(1 - self.alpha), rates.log_fa)
        right = np.where(above_half, rates.log_quiet, ln(self.alpha))
        return left, right

    @property
    def fixed_probability(self) -> AlarmProbability:
        return AlarmProbability(0, self.alpha)

    def guess_log_threshold(self, h0_upper_quantile: Callable[[float], float]) -> float:
        # By Markov's inequality, P(L > 1 / alpha) <= alpha under H0.
        log_alpha = float(ln(self.alpha))
        return min(h0_upper_quantile(log_alpha), -log_alpha)

    def rule_from_scores(self, scores: LabelledScores) -> "Solution":
        return scores.guaranteed_level(self.alpha)


@dataclass(frozen=True)
class EqualRisk(Constraint):
    """false_alarm * P_FA = miss * P_Miss, for two costs. This minimises the larger risk (minimax)."""

    false_alarm: Exact
    miss: Exact

    largest_first_step = 1.0

    def sides(self, rates: AnyRates) -> tuple[Array, Array]:
        return ln(self.false_alarm) + rates.log_fa, ln(self.miss) + rates.log_miss

    def prefers_larger(self, smaller: AnyRates, larger: AnyRates) -> Array:
        # The worse risk of the larger region is that of false alarms, and of the smaller that of misses.
        false_alarm_risk, _ = self.sides(larger)
        _, miss_risk = self.sides(smaller)
        return np.asarray(false_alarm_risk < miss_risk - SAME_LOG_RISK)

    def guess_log_threshold(self, h0_upper_quantile: Callable[[float], float]) -> float:
        return float(ln(self.false_alarm / self.miss))

    def least_favourable_log_odds(self, log_threshold: float) -> float:
        # A Bayes rule with equal risks is minimax, and its own priors are the least favourable.
        return float(ln(self.false_alarm) - ln(self.miss)) - log_threshold

    def relative_loss(self, actual: AnyRates, ideal: AnyRates) -> Array:
        ideal_risk, _ = self.sides(ideal)
        return np.asarray(np.abs(np.maximum(*self.sides(actual)) - ideal_risk))

    def rule_from_scores(self, scores: LabelledScores) -> "Solution":
        return scores.rule_at_corner(*scores.ranking.minimax(self.false_alarm, self.miss))
