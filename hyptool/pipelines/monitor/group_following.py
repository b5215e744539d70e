"""Rows grouped into the steps of a rule for streams, so that each step can be traced back to its last row."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array
from hyptool.pipelines.monitor.following import Follower, Result, Trace
from hyptool.pipelines.observations import Observations
from hyptool.tables.read.options import Where

LARGEST_GROUP = 10**7  # observations, which are held until their step is complete
TOO_LARGE = "which is too large to add up. Correct it."
CONTRADICTION = "which ends a group that rules out both H0 and H1. Check the spec."


class Taken(NamedTuple):
    """The rule's state after each step that it took from a batch, and where those steps end in the batch."""

    states: Array
    observations: Observations
    group: int
    earlier: int  # observations of the first step that came in earlier batches

    def ends(self, positions: Array | int) -> Array:
        """Return the place, among the observations, of the last one of each of these steps."""
        return np.asarray((positions + 1) * self.group - self.earlier - 1)

    def rows(self, positions: Array) -> Array:
        """Return the mask of the rows that end these steps."""
        rows = np.zeros(len(self.observations.present), bool)
        if len(positions):
            rows[np.flatnonzero(self.observations.present)[self.ends(positions)]] = True
        return rows


class GroupFollower(Follower[Result, Trace]):
    """A run whose step is a group of the model's `samples` observations, each of which gives a term."""

    def __init__(self, problem: Problem, where: Where) -> None:
        super().__init__(problem, where)
        self.group = int(self.model.samples)
        if self.group > LARGEST_GROUP:
            raise HyptoolError(f"a step may have {LARGEST_GROUP:,} samples at most. Use fewer.")
        self._waiting: list[Array] = []  # the terms of a group that is not yet complete
        self._waiting_count = 0

    @abstractmethod
    def _steps_of_groups(self, terms: Array) -> Array:
        """Return the rule's steps, from the terms of whole groups."""

    def _take_groups(self, observations: Observations, terms: Array) -> Taken:
        """Give the rule the steps that these terms complete, and count the rows that it reached."""
        earlier = self._waiting_count
        steps = self._steps_of_groups(self._whole_groups(terms))
        if self.group > 1 and (contradictory := undefined(steps)).any():
            steps = steps[: contradictory.argmax()]
        states = self.rule.observe(steps) if len(steps) else np.empty(0)
        taken = Taken(states, observations, self.group, earlier)
        if self.rule.decided:
            self._count_rows(observations, int(taken.ends(len(states) - 1)) + 1)
            return taken
        if (next_end := taken.ends(len(states))) < len(terms):
            observations.refuse(np.arange(len(terms)) == next_end, CONTRADICTION)
        self._count_rows(observations, len(terms))
        return taken

    def _whole_groups(self, terms: Array) -> Array:
        """Return the terms of the groups that these complete, and keep the rest for later."""
        if self.group == 1:
            return terms
        self._waiting.append(terms)
        self._waiting_count += len(terms)
        if self._waiting_count < self.group:
            return terms[:0]
        joined = np.concatenate(self._waiting)
        self._waiting_count %= self.group
        whole = len(joined) - self._waiting_count
        self._waiting = [joined[whole:].copy()]
        return joined[:whole]

    def _input_facts(self) -> dict[str, str]:
        if self.group == 1:
            return super()._input_facts()
        step = f"{self.group:,} observations in a row"
        if self._waiting_count and not self.rule.decided:
            step += f"; {self._waiting_count:,} at the end made no whole step"
        return {"Step": step} | super()._input_facts()


def undefined(values: Array) -> Array:
    """Tell which rows hold a NaN. A two-sided chart has two values in each."""
    is_nan = np.isnan(values)
    return is_nan if values.ndim == 1 else is_nan[:, 0] | is_nan[:, 1]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
