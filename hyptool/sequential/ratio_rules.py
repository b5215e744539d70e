"""Tests that are valid at every look: stop when the running likelihood ratio L reaches a limit.

Under H0, L is a martingale that starts at 1, so it ever reaches 1/alpha with probability at most alpha
(Ville's inequality). Under H1 the same holds for 1/L and 1/beta.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import Probability, exact_log
from hyptool.sequential.plans import running_sums
from hyptool.sequential.stream_rule import Stop, StreamRule

# The rounding error allowed in a sum of logs, as a share of the limit: at first, per step, and at most.
ROUNDING = 1e-13
ROUNDING_PER_STEP = 1e-15
MOST_ROUNDING = 1e-9

# The range of the number of consecutive steps for which a mixture's log L is bounded at once.
SHORTEST_STRETCH = 256
LONGEST_STRETCH = 2048
PAST_STEPS_PER_STRETCH_STEP = 512  # the longer the past, the less a step moves L, so stretches can grow


class LikelihoodRatioRule(StreamRule):
    """The sequential probability ratio test, with the limits 1/alpha and beta on L.

    A step is an observation's log L, and the state is their sum. Without a beta it never stops for H0.
    """

    def __init__(self, alpha: Fraction, beta: Fraction | None) -> None:
        super().__init__()
        self.alpha = alpha
        self.beta = beta
        self.upper = -exact_log(alpha)
        self.lower = exact_log(beta) if beta else None
        self.peak = 0.0  # the largest log L so far

    def update(self, steps: Array) -> Array:
        return running_sums(as_floats(self.state), steps)

    def first_stop(self, states: Array) -> Stop | None:
        """Return where log L first reaches a limit, and raise `peak` to the largest log L up to there."""
        positions, llr = self._candidates(states)
        near = np.flatnonzero(self._at_limit(llr, MOST_ROUNDING))
        rounding = ROUNDING + ROUNDING_PER_STEP * (self.samples + positions[near])
        reached = near[self._at_limit(llr[near], rounding)]
        stop = None
        if len(reached):
            first = reached[0]
            stop = Stop(int(positions[first]), "h1" if llr[first] > 0 else "h0")
            llr = llr[: first + 1]
        self.peak = float(llr.max(initial=self.peak))
        return stop

    def p_value(self) -> Probability:
        """Return 1 over the largest L so far, which is a valid p-value whenever it is read."""
        if self.decision == "h1" and self.peak <= self.upper * (1 + ROUNDING):
            return Probability.exactly(self.alpha)
        return Probability.from_log(-self.peak)

    def _candidates(self, states: Array) -> tuple[Array, Array]:
        """Return the positions at which log L may reach a limit or a new peak, and log L at each."""
        return np.arange(len(states)), states

    def _at_limit(self, llr: Array, rounding: Array | float) -> Array:
        """An L within rounding of a limit has reached it: 2 * 2 * 5 is 20, whatever the logs add up to."""
        above = llr >= self.upper * (1 - rounding)
        if self.lower is None:
            return above
        return above | (llr <= self.lower * (1 - rounding))


class MixtureRule(LikelihoodRatioRule):
    """The test without an H1, whose L is averaged over a prior on the alternatives.

    A step is an observation's sufficient statistic, and the state is their sum. `log_ratio` gives log L from
    the number of steps and that sum. As the log of a mixture of exponentials, it is convex in the two.
    """

    def __init__(self, alpha: Fraction, log_ratio: Callable[[Array, Array], Array]) -> None:
        super().__init__(alpha, beta=None)
        self._log_ratio = log_ratio

    def statistic(self, samples: Array, states: Array) -> Array:
        return self._log_ratio(samples, states)

    def _candidates(self, states: Array) -> tuple[Array, Array]:
        positions = self._possible_peaks(states)
        if not len(positions):
            return positions, np.empty(0)
        return positions, self.statistic(self.samples + 1.0 + positions, states[positions])

    def _possible_peaks(self, sums: Array) -> Array:
        """Return the positions at which log L may pass `peak`. It is costly, so the others are skipped.

        In the plane of (steps, sum), each stretch of the path lies in a parallelogram that slopes as all the
        new steps do. Being convex, log L is no larger anywhere in it than at its four corners.
        """
        count = len(sums)
        if count < 4 * SHORTEST_STRETCH:  # too few to repay the bounds
            return np.arange(count)
        length = min(max(SHORTEST_STRETCH, self.samples // PAST_STEPS_PER_STRETCH_STEP), LONGEST_STRETCH)
        firsts = np.arange(0, count, length)
        lasts = np.minimum(firsts + length, count) - 1

        slope = (sums[-1] - sums[0]) / (count - 1)
        residuals = sums - slope * np.arange(count, dtype=float)
        low = np.minimum.reduceat(residuals, firsts)
        high = np.maximum.reduceat(residuals, firsts)
        corner_positions = np.array([firsts, lasts, firsts, lasts])
        corner_sums = slope * corner_positions + [low, low, high, high]
        corner_llr = self.statistic(self.samples + 1.0 + corner_positions.ravel(), corner_sums.ravel())

        # A corner that no data could reach gives NaN, and so keeps its stretch.
        below_peak = (corner_llr.reshape(4, -1) < self.peak).all(axis=0)
        positions: Array = np.add.outer(firsts[~below_peak], np.arange(length))
        return positions[positions < count]
