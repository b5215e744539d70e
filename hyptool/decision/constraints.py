"""What fixes a threshold that has no formula: a level for P_FA, or a balance of the two errors.

Each goal has two sides, one that grows with the rejection region and one that does not. The rule
sought makes them equal, by a coin if they jump past each other.
"""

from typing import Any, NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, Exact, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement, log_difference


class FalseAlarmLevel(NamedTuple):
    """P_FA = alpha."""

    alpha: Exact

    def sides(self, rates: Any) -> tuple[Array, Array]:
        """Above one half, 1 - alpha = 1 - P_FA keeps more digits."""
        high = np.asarray(2 * self.alpha > 1)
        if not high.any():
            return rates.log_fa, ln(self.alpha)
        growing = np.where(high, ln(1 - self.alpha), rates.log_fa)
        return growing, np.where(high, rates.log_quiet, ln(self.alpha))


class EqualRisk(NamedTuple):
    """false_alarm * P_FA = miss * P_Miss, which minimises the larger of the two."""

    false_alarm: Exact
    miss: Exact

    def sides(self, rates: Any) -> tuple[Array, Array]:
        return ln(self.false_alarm) + rates.log_fa, ln(self.miss) + rates.log_miss


Constraint = FalseAlarmLevel | EqualRisk


@ignore_float_errors
def excess(goal: Constraint, rates: Any) -> Array:
    """The log of the ratio of the sides: above 0 where the region is too large."""
    growing, shrinking = goal.sides(rates)
    return np.where(growing == shrinking, 0.0, growing - shrinking)


@ignore_float_errors
def coin_probability(
    goal: Constraint, smaller: Any, larger: Any, under: Array, over: Array
) -> tuple[Array, Array]:
    """log gamma and log(1 - gamma) for the mix of two regions, with excesses `under` <= 0 < `over`."""
    (up0, down0), (up1, down1) = goal.sides(smaller), goal.sides(larger)
    room = np.where(under > -np.inf, down0 + log_complement(under), log_difference(down0, up0))
    overshoot = np.where(over < np.inf, up1 + log_complement(-over), log_difference(up1, down1))
    total = np.logaddexp(room, overshoot)
    mixes = (under < 0) & (over > 0)
    return np.where(mixes, room - total, -np.inf), np.where(mixes, overshoot - total, 0.0)


def prefers_larger(goal: Constraint, smaller: Any, larger: Any) -> Array:
    """Whether, without a coin, the larger region serves the goal strictly better."""
    if isinstance(goal, FalseAlarmLevel):
        return np.zeros(1, bool)
    return np.asarray(goal.sides(larger)[0] < goal.sides(smaller)[1] - 1e-12)
