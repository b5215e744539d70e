"""Likelihood-ratio rules on a sufficient statistic.

Usually these are thresholds on log L as it stands. Mixtures that share a component need more care. Wherever
that component dwarfs the others, L rounds to the ratio of its two weights, which is called a level here.
A threshold at or near a level is therefore found on a rescaled L, which keeps the digits of L - level.
"""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import NO_NEAR_TIE, Solution
from hyptool.decision.univariate.constrained_threshold import check_reachable, constrained_rule
from hyptool.decision.univariate.fixed_threshold import log_eta, threshold_rule
from hyptool.decision.univariate.sample_sum import SampleSum
from hyptool.numerics.exact import Array, Exact, as_floats, ln
from hyptool.probability.llr.log_ratio import shared_in_some_problems, shared_levels
from hyptool.probability.llr.piecewise import PiecewiseMonotone

if TYPE_CHECKING:
    from hyptool.probability.llr.shared_component import RescaledLogRatio

ON_A_LEVEL = 1e-12  # in log L: a rounded threshold this close to a level may be exactly on it
NEAR_A_LEVEL = 1e-6  # in log L: this close to a level, L is short of digits


class RatioRules:
    """The rules "alarm where L > eta", for a statistic that is sufficient."""

    def __init__(self, statistic: SampleSum) -> None:
        self.statistic = statistic
        self._rescaled: dict[Fraction, RescaledLogRatio] = {}

    @property
    def _log_ratio(self) -> PiecewiseMonotone:
        pieces = self.statistic.log_ratio_pieces
        assert pieces is not None
        return pieces

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        """Return the rule with eta = for_h0 / for_h1."""
        laws, name = self.statistic.laws, self.statistic.name
        threshold = log_eta(for_h0, for_h1)
        is_exact = isinstance(for_h0, Fraction) and isinstance(for_h1, Fraction) and for_h1 > 0
        eta = for_h0 / for_h1 if is_exact else None
        # Fractions can settle a tie only if the laws are exact too, which those of a batch are not.
        is_batch = any(law.center.ndim or law.spread.ndim for law in laws)
        eta_for_ties = None if is_batch else eta
        levels = shared_levels(*laws)
        if eta is not None and eta in levels:
            solution = threshold_rule(self._rescaled_at(eta).score, as_floats([0]), eta_for_ties, name)
            return self._with_near_ties(solution._replace(log_threshold=threshold))
        solution = threshold_rule(self._log_ratio, threshold, eta_for_ties, name)
        on_a_level = (_distances(threshold, levels) <= ON_A_LEVEL).any(axis=1)
        return self._with_near_ties(solution, np.asarray(on_a_level))

    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        """Return the rule whose eta meets the constraint, with a coin if `randomize` allows one."""
        statistic = self.statistic
        if constraint.needed_log_ratio is not None:
            check_reachable(self._log_ratio, constraint)
        levels = shared_levels(*statistic.laws)
        if not levels:
            solution = constrained_rule(self._log_ratio, constraint, statistic.name, randomize)
            return self._with_near_ties(solution)
        # Start at the heaviest component's level, and solve again if the threshold lands near another.
        solution = self._constrained_near(levels[0], constraint, randomize)
        distances = _distances(as_floats(solution.log_threshold), levels)
        least = distances.min(axis=1)
        near_another = (least < NEAR_A_LEVEL) & (least < distances[:, 0])
        if len(near_another) == 1 and near_another.item():
            return self._constrained_near(levels[int(distances[0].argmin())], constraint, randomize)
        return self._with_near_ties(solution, near_another)

    def roc(self) -> Curve:
        """Return P_detect against P_FA over all thresholds."""
        from hyptool.decision.roc.tracing import piecewise_curve

        return piecewise_curve(self._log_ratio)

    def _constrained_near(self, level: Fraction, constraint: Constraint, randomize: bool) -> Solution:
        """Solve on the L that is rescaled at this level, and convert the threshold back to log L."""
        rescaled = self._rescaled_at(level)
        solution = constrained_rule(rescaled.score, constraint, self.statistic.name, randomize)
        threshold = rescaled.log_ratio(as_floats(solution.log_threshold))
        if solution.without_coin:
            solution = solution._replace(without_coin=solution.without_coin._replace(log_threshold=threshold))
        return solution._replace(log_threshold=threshold)

    def _rescaled_at(self, level: Fraction) -> "RescaledLogRatio":
        from hyptool.probability.llr.shared_component import RescaledLogRatio

        if level not in self._rescaled:
            h0, h1 = self.statistic.laws
            self._rescaled[level] = RescaledLogRatio(h0, h1, level)
        return self._rescaled[level]

    def _with_near_ties(self, solution: Solution, more: Array = NO_NEAR_TIE) -> Solution:
        """Mark the problems of a batch that must be solved again singly, in exact fractions.

        They are those in `more`, and those whose mixtures share a component that the rest do not share.
        """
        shares_alone = shared_in_some_problems(*self.statistic.observation_laws)
        return solution._replace(near_tie=solution.near_tie | more | shares_alone)


def _distances(thresholds: Array, levels: list[Fraction]) -> Array:
    """Return |threshold - log level|, with a row for each threshold and a column for each level."""
    return as_floats(np.abs(thresholds[:, None] - as_floats([ln(level) for level in levels])))
