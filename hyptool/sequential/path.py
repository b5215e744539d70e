"""The course of a stream rule, thinned for a plot so that an endless stream needs constant memory."""

from dataclasses import dataclass

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.sequential.stream_rule import StreamRule

MOST_POINTS = 1920  # one for each pixel across a common screen


@dataclass(frozen=True)
class EvidencePath:
    """log L after some of the observations."""

    samples: Array
    llr: Array


class PathRecorder:
    """Keeps the state after every `stride` steps, and doubles the stride whenever that gives too many."""

    def __init__(self, rule: StreamRule) -> None:
        self._rule = rule
        self._samples = 0
        self._stride = 1
        self._kept = np.empty(0)

    def record(self, states: Array) -> None:
        """Take the states that the rule's `observe` has just returned."""
        stride, kept = self._stride, self._kept
        while self._samples + len(states) > MOST_POINTS * stride:
            stride *= 2
            kept = kept[1::2]
        first_on_stride = -(self._samples + 1) % stride
        self._kept = np.append(kept, states[first_on_stride::stride])
        self._stride = stride
        self._samples += len(states)

    def path(self) -> EvidencePath:
        """Return the rule's statistic at evenly spaced steps, from the start to the latest step."""
        rule, states = self._rule, self._kept
        samples = self._stride * np.arange(1.0, len(states) + 1)
        if rule.samples > self._stride * len(states):
            samples = np.append(samples, rule.samples)
            states = np.append(states, rule.state)
        return EvidencePath(np.append(0.0, samples), np.append(0.0, rule.statistic(samples, states)))
