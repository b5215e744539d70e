"""A rule for a stream of observations: an update of its state, and a condition to stop.

Both work on many steps at once, so that a long file costs a few NumPy calls.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

UNDECIDED = "undecided"
DECISIONS = (UNDECIDED, "h0", "h1")


class Stop(NamedTuple):
    position: int  # among the steps just given, from 0
    decision: str  # h0 or h1


class StreamRule(ABC):
    """One run of a rule, in constant memory. A subclass gives `update` and `first_stop`.

    A step is what one observation contributes, such as its log L. The state is one number, which starts at 0,
    such as the sum of the steps. While those two methods run, `samples` and `state` are still as they were
    before the new steps.
    """

    def __init__(self) -> None:
        self.samples = 0
        self.state = 0.0
        self.decision = UNDECIDED

    @abstractmethod
    def update(self, steps: Array) -> Array:
        """Return the state after each of the steps, as if the rule never stopped."""

    @abstractmethod
    def first_stop(self, states: Array) -> Stop | None:
        """Return where among these new states the rule first stops, or None if it goes on."""

    def statistic(self, samples: Array, states: Array) -> Array:
        """Return what the rule compares with its limits, for each state after that many steps."""
        return states

    @property
    def decided(self) -> bool:
        return self.decision != UNDECIDED

    def latest_statistic(self) -> float:
        if not self.samples:
            return 0.0
        return float(self.statistic(as_floats([self.samples]), as_floats([self.state]))[0])

    @ignore_float_errors
    def observe(self, steps: Array) -> Array:
        """Take the steps up to the first stop, and return the state after each one taken."""
        if not len(steps):
            return steps
        states = self.update(steps)
        if stop := self.first_stop(states):
            states = states[: stop.position + 1]
            self.decision = stop.decision
        self.samples += len(states)
        self.state = float(states[-1])
        return states
