"""Plans as they run on a stream: the SPRT with given limits, and a plan in stages. Both add up the steps."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.sequential.stream_rule import DECISIONS, Stop, StreamRule

GO_ON, FOR_H0, FOR_H1 = map(np.int8, range(len(DECISIONS)))  # places in DECISIONS


class RunningPlan(StreamRule):
    """A rule whose state is the sum of its steps, and whose decision follows from that and their number."""

    @abstractmethod
    def decisions(self, before: int, sums: Array) -> Array:
        """Return the decision at each sum. Along the last axis, the sums follow the first `before` steps."""

    def update(self, steps: Array) -> Array:
        return running_sums(as_floats(self.state), steps)

    def first_stop(self, states: Array) -> Stop | None:
        decisions = self.decisions(self.samples, states)
        position = int((decisions != GO_ON).argmax())
        return None if decisions[position] == GO_ON else Stop(position, DECISIONS[decisions[position]])


def running_sums(start: Array, steps: Array) -> Array:
    """Return the sum after each step, along the last axis."""
    # Adding in order from the old sum makes the rounding the same however the steps arrive.
    return np.cumsum(np.concatenate([start[..., None], steps], axis=-1), axis=-1)[..., 1:]


class RunningSprt(RunningPlan):
    """Stops for H0 at `lower` and for H1 at `upper`. At `max_samples`, it stops for H1 if log L is above 0.

    A sum within `tie` of a limit, or of 0, counts as equal to it.
    """

    def __init__(self, lower: float, upper: float, max_samples: int | None, tie: float) -> None:
        super().__init__()
        self.lower, self.upper, self.max_samples, self.tie = lower, upper, max_samples, tie

    def decisions(self, before: int, sums: Array) -> Array:
        decisions: Array = FOR_H0 * (sums <= self.lower + self.tie) + FOR_H1 * (sums >= self.upper - self.tie)
        if self.max_samples and (last := self.max_samples - before - 1) < sums.shape[-1]:
            decisions[..., last] = np.where(sums[..., last] > self.tie, FOR_H1, FOR_H0)
        return decisions


class RunningStages(RunningPlan):
    """After `ends[i]` steps, stops if the sum is at most `lows[i]` or above `highs[i]`.

    A high sum decides for H1, or with `left` for H0.
    """

    def __init__(
        self, ends: Sequence[int], lows: Sequence[float], highs: Sequence[float], left: bool
    ) -> None:
        super().__init__()
        self._stages = list(zip(ends, lows, highs, strict=True))
        self._if_low, self._if_high = (FOR_H1, FOR_H0) if left else (FOR_H0, FOR_H1)

    def decisions(self, before: int, sums: Array) -> Array:
        decisions = np.full(sums.shape, GO_ON)
        for end, low, high in self._stages:
            if 0 <= (place := end - before - 1) < sums.shape[-1]:
                total = sums[..., place]
                decisions[..., place] = np.select([total <= low, total > high], [self._if_low, self._if_high])
        return decisions
