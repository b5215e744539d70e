"""The anytime test of two arms as a rule for a stream, and what `monitor` returns for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from hyptool.comparison.anytime import TMixture, anytime
from hyptool.comparison.commonest import RunningUncommon
from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import Probability
from hyptool.sequential.stream_rule import DECISIONS, Stop, StreamRule

LEAST_BALANCE = 0.5  # of the planned product of the arms' shares. Random assignment stays above it


@dataclass(frozen=True)
class ArmsTrace:
    """The comparison after some of the rows. NaN stands where there is no result yet."""

    samples: Array
    difference: Array
    low: Array
    high: Array
    log_p_value: Array  # of the least p so far
    decision_codes: Array  # places in DECISIONS

    @property
    def p_value(self) -> Array:
        return np.asarray(np.exp(self.log_p_value))

    @property
    def decision(self) -> Array:
        return np.take(DECISIONS, self.decision_codes)

    @staticmethod
    def joined(parts: Sequence["ArmsTrace"]) -> "ArmsTrace":
        """Return the parts, one after another, as one trace."""
        parts = parts or [ArmsTrace(*np.empty((len(fields(ArmsTrace)), 0), int))]
        names = (each.name for each in fields(ArmsTrace))
        return ArmsTrace(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class ArmsMonitoring:
    """The comparison at the decision, or at the end of the data. A result that is missing is NaN."""

    name: str | None
    decision: str  # h1 or undecided
    samples: int  # in both arms together
    planned: int
    p_value: Probability  # the least so far
    control: str | None  # the labels, once both have been seen
    treatment: str | None
    n_control: int
    n_treatment: int
    mean_control: float
    mean_treatment: float
    difference: float  # treatment minus control
    low: float
    high: float
    lift: float
    lift_low: float
    lift_high: float
    missing: int
    understood: dict[str, str]  # the assumptions, in words
    path: ArmsTrace = field(repr=False, compare=False)  # thinned, for a plot
    trace: ArmsTrace | None = field(default=None, repr=False, compare=False)


class RunningArm:
    """An arm's moments after each row of a batch, from sums of powers of its values less the first one."""

    def __init__(self) -> None:
        self._origin = 0.0
        self._sums = np.zeros((5, 1))  # of the powers 0 to 3, and of the values that are neither 0 nor 1
        self._smallest = np.full(1, np.inf)
        self.uncommon = RunningUncommon()

    @property
    def count(self) -> int:
        return int(self._sums[0, -1])

    def add(self, values: Array, is_own: Array) -> None:
        if not self.count and is_own.any():
            self._origin = float(values[is_own.argmax()])
        offsets = np.where(is_own, values - self._origin, 0)
        terms = np.array(
            [is_own, offsets, offsets**2, offsets**2 * offsets, is_own & (values != 0) & (values != 1)]
        )
        self._sums = self._sums[:, -1:] + terms.cumsum(axis=1)
        own = np.where(is_own, values, np.nan)
        self._smallest = np.fmin(self._smallest[-1], np.fmin.accumulate(own))
        self.uncommon.add(own)

    def keep(self, rows: int) -> None:
        """Forget all but the first rows of the latest batch."""
        self._sums = self._sums[:, :rows]
        self._smallest = self._smallest[:rows]
        self.uncommon.keep(rows)

    def moments(self, rows: Array | slice) -> Moments:
        count, first, second, third, non_binary = self._sums[:, rows]
        mean = first / np.maximum(count, 1)
        squares = np.maximum(second - first * mean, 0)
        cubes = third - 3 * mean * squares - first * mean**2
        smallest = np.where(count > 0, self._smallest[rows], 0)
        excess = first + count * (self._origin - smallest)
        return Moments(count, smallest, excess, squares, cubes, non_binary, np.empty((len(count), 0)))


class AnytimeRule(StreamRule):
    """A step is a pair: whether the row is the treatment's, and its value. The state is the least log p."""

    def __init__(self, level: Level, sizes: tuple[int, int]) -> None:
        super().__init__()
        self.level, self.planned = level, sum(sizes)
        self._planned_balance = sizes[0] * sizes[1] / self.planned**2
        self.control, self.treatment = RunningArm(), RunningArm()

    def swap_arms(self) -> None:
        self.control, self.treatment = self.treatment, self.control

    def update(self, steps: Array) -> Array:
        is_treated, values = steps[:, 0] == 1, steps[:, 1]
        self.control.add(values, ~is_treated)
        self.treatment.add(values, is_treated)
        arms = self.moments(slice(None))
        log_pvalues = TMixture(*arms, self._tuned_for(*arms)).log_pvalue(self.level.tail)
        return np.asarray(np.minimum.accumulate(np.fmin(log_pvalues, self.state)))

    @ignore_float_errors
    def _tuned_for(self, control: Moments, treatment: Moments) -> Array:
        """Return the planned rows, or more while the arms are far less even than planned.

        The mixture counts rows as information. That fails if one arm comes first, as in a sorted file.
        """
        balance = control.count * treatment.count / (control.count + treatment.count) ** 2
        return np.asarray(self.planned * np.maximum(1, LEAST_BALANCE * self._planned_balance / balance))

    def inference(self, rows: Array | slice = slice(-1, None)) -> Inference:
        """Return the test after these rows of the latest batch, or by default after its last."""
        arms = self.moments(rows)
        uncommon = np.minimum(self.control.uncommon.counts()[rows], self.treatment.uncommon.counts()[rows])
        return anytime(*arms, self.level, self._tuned_for(*arms), uncommon)

    def first_stop(self, states: Array) -> Stop | None:
        rejects = self.level.rejects(states)
        return Stop(int(rejects.argmax()), "h1") if rejects.any() else None

    def observe(self, steps: Array) -> Array:
        states = super().observe(steps)
        if len(states):
            self.control.keep(len(states))
            self.treatment.keep(len(states))
        return states

    def moments(self, rows: Array | slice = slice(-1, None)) -> tuple[Moments, Moments]:
        """Return both arms after these rows of the latest batch, or by default after its last."""
        return self.control.moments(rows), self.treatment.moments(rows)

    @ignore_float_errors
    def trace(self, states: Array, rows: Array) -> ArmsTrace:
        """Return the comparison after these rows of the latest batch, whose states `observe` gave."""
        control, treatment = self.moments(rows)
        inference = self.inference(rows)
        codes = np.where(rows == len(states) - 1, DECISIONS.index(self.decision), 0).astype(np.int8)
        samples = self.samples - len(states) + 1 + rows
        return ArmsTrace(
            samples, treatment.mean_minus(control), inference.low, inference.high, states[rows], codes
        )
