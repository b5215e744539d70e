"""What `monitor` returns for a control chart, and the chart's course, thinned for a plot."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.sequential.path import MOST_POINTS


@dataclass(frozen=True)
class ChartTrace:
    """A chart's state after some of its steps, which are numbered from the start of the input."""

    samples: Array
    statistic: Array
    change_point: Array  # NaN except at a CUSUM's alarms
    alarm: Array

    @staticmethod
    def joined(parts: Sequence["ChartTrace"]) -> "ChartTrace":
        """Return the parts, one after another, as one trace."""
        parts = parts or [ChartTrace(np.empty(0, int), np.empty(0), np.empty(0), np.empty(0, bool))]
        names = (each.name for each in fields(ChartTrace))
        return ChartTrace(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class ChartMonitoring:
    """The outcome of a control chart, at its first alarm or at the end of the data."""

    name: str | None
    decision: str  # h1 if it has alarmed, and otherwise undecided
    samples: int  # steps
    change_point: int | None  # of the latest alarm: the first step after the CUSUM was last 0
    alarms: int
    rule: str
    statistic: float  # now
    limit: float | None
    observations: int  # in those steps
    missing: int
    understood: dict[str, str]  # the hypotheses and conventions, in words
    trace: ChartTrace | None = field(default=None, repr=False, compare=False)  # every step, or each alarm


class ChartCourse:
    """The lowest and highest statistic, and one that alarmed (or NaN), in each stretch of `stride` steps.

    The stride doubles whenever there are too many stretches, so an endless stream needs constant memory.
    """

    def __init__(self) -> None:
        self.stride = 1
        self._steps = 0
        self.low = self.high = self.alarm = np.empty(0)

    def first_steps(self) -> Array:
        return 1 + self.stride * np.arange(len(self.low))

    def record(self, states: Array, alarms: Array) -> None:
        """Take the next values of the statistic, and the mask of those that alarmed."""
        steps = np.append(self.first_steps() - 1, self._steps + np.arange(len(states)))
        self._steps += len(states)
        while self._steps > MOST_POINTS * self.stride:
            self.stride *= 2
        starts = np.flatnonzero(np.diff(steps // self.stride, prepend=-1))
        self.low = np.minimum.reduceat(np.append(self.low, states), starts)
        self.high = np.maximum.reduceat(np.append(self.high, states), starts)
        self.alarm = np.fmax.reduceat(np.append(self.alarm, np.where(alarms, states, np.nan)), starts)
