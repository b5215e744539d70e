"""Finds the threshold t at which the rule "summed log L > t" meets a constraint, such as P_FA = alpha.

Each tail of a sum is costly, so the search has two passes: one on rough tails from the constraint's guess,
and one on accurate tails from that result. Each pass brackets the root by growing steps, and then narrows it.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.llr_sum.llr_laws import LlrLaw, SummedLaws
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.sums.sum_tails import GOOD, SumTails

ROUNDED_EXCESS = 1e-13  # an excess this close to 0 is only rounding error
BARELY_POSITIVE = 1e-300
FIRST_STEPS_PER_WIDTH = 6  # the first step is the width of the distribution over this
SECOND_PASS_STEP = 1e-5  # as a share of the first step, since the second pass starts close to the root
ROUGH_GROWTH, ACCURATE_GROWTH = 3, 10  # the factor from each bracketing step to the next
# A pass stops once the excess is below the tails' relative error over this; closer would chase the error.
ROUGH_ERROR_DIVISOR, ACCURATE_ERROR_DIVISOR = 2, 20
USELESS_ERROR = 0.5  # relative; a tail with more says nothing about how close the root is


class RatesAboveCut:
    """The rates of the rule llr > t. A hypothesis's tails are computed only if the constraint reads them."""

    def __init__(self, laws: Sequence[LlrLaw], t: Array, rough: bool) -> None:
        self.laws, self.t, self.rough = laws, t, rough

    @cached_property
    def h0(self) -> SumTails:
        return self.laws[0].tails(self.t, self.rough)

    @cached_property
    def h1(self) -> SumTails:
        return self.laws[1].tails(self.t, self.rough)

    @property
    def log_fa(self) -> Array:
        return self.h0.upper

    @property
    def log_quiet(self) -> Array:
        return self.h0.lower

    @property
    def log_miss(self) -> Array:
        return self.h1.lower

    @property
    def log_power(self) -> Array:
        return self.h1.upper

    def relative_error(self, hypothesis: int) -> Array:
        """Returns the relative error of P_FA for hypothesis 0, and of P_Miss for 1."""
        if hypothesis == 0:
            return as_floats(np.exp(self.h0.log_error - self.log_fa))
        return as_floats(np.exp(self.h1.log_error - self.log_miss))


class ConstraintSearch:
    """The search for one constraint, on distributions under which log L can be finite."""

    def __init__(self, summed: SummedLaws, constraint: Constraint) -> None:
        self.summed, self.constraint = summed, constraint
        target = constraint.fixed_probability
        self.hypotheses = [target.hypothesis] if target else [0, 1]  # those that the constraint involves
        width = min(law.width for law in summed.finite_laws)
        step = width / FIRST_STEPS_PER_WIDTH if width else 1.0
        self.first_step = min(step, constraint.largest_first_step)

    def rough_threshold(self) -> float:
        """Returns the t at which the constraint is met or jumped over, as far as rough tails tell."""
        h0 = self.summed.finite_laws[0]  # given that log L is finite

        def h0_upper_quantile(log_p: float) -> float:
            """Returns roughly the value with this probability above it. The estimate holds only in a tail."""
            log_p_given_finite = min(log_p - h0.log_finite, -1)
            return h0.reach(1, log_p_given_finite)

        guess = self.constraint.guess_log_threshold(h0_upper_quantile)
        return self._root(guess, self.first_step, rough=True)

    def threshold(self) -> float:
        """Returns the t at which the constraint is met or jumped over, by both passes."""
        t = self.rough_threshold()
        if all(self.summed.laws[h].tails(as_floats([t]), rough=True).exact for h in self.hypotheses):
            return t
        return self._root(t, self.first_step * SECOND_PASS_STEP, rough=False)

    def _slack(self, t: Array, rough: bool) -> Array:
        """Returns the slack, such as log(alpha / P_FA), which is minus the excess and rises with t.

        Near 0 it is a relative difference. So it is taken as 0 once it is well within the relative error of
        the first rate involved, unless that is so accurate that the search may as well converge.
        """
        rates = RatesAboveCut(self.summed.laws, t, rough)
        slack = -self.constraint.excess(rates)
        error = rates.relative_error(self.hypotheses[0])
        divisor = ROUGH_ERROR_DIVISOR if rough else ACCURATE_ERROR_DIVISOR
        if GOOD < error < USELESS_ERROR and np.abs(slack) < error / divisor:
            return as_floats([0])
        # A discrete rule that meets the constraint exactly does so for every t between two atoms. A positive
        # slack there sends the search on to the lower atom.
        when_met = BARELY_POSITIVE if self.summed.discrete else 0.0
        return np.where(np.abs(slack) < ROUNDED_EXCESS, when_met, slack)

    def _root(self, start: float, step: float, rough: bool) -> float:
        """Returns the t at which the slack passes 0, or the end of the range of log L if it never does."""
        bracket = self._bracket(start, step, rough)
        root = find_root(lambda t: self._slack(t, rough), bracket, width=self.summed.resolution)
        return float(root.high.item())

    def _bracket(self, start: float, step: float, rough: bool) -> Bracket:
        """Returns the last two points of a walk from `start` towards the root, in growing steps."""
        # The guard takes the range just past any atom at its ends.
        lowest = self.summed.extreme(-1) - self.summed.guard
        highest = self.summed.extreme(1) + self.summed.guard
        t = min(max(start, lowest), highest)
        slack = self._slack(as_floats([t]), rough).item()
        previous = t, slack
        downwards = slack > 0
        while (slack > 0) == downwards and slack != 0 and (t > lowest if downwards else t < highest):
            previous = t, slack
            t = max(t - step, lowest) if downwards else min(t + step, highest)
            slack = self._slack(as_floats([t]), rough).item()
            step *= ROUGH_GROWTH if rough else ACCURATE_GROWTH
        (low, at_low), (high, at_high) = sorted([previous, (t, slack)])
        return Bracket(*as_floats([[low], [high], [at_low], [at_high]]))
