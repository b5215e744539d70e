"""What `roc`, `size`, `solve`, `sweep` and `simulate` return."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from hyptool.decision.design import Design, Designs
from hyptool.decision.problem import Problem
from hyptool.decision.roc.curve import Curve
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import Probability

if TYPE_CHECKING:  # each kind is loaded only when a spec needs it
    from hyptool.decision.arms.design import ArmsDesign
    from hyptool.decision.choices.design import ChoiceDesign
    from hyptool.decision.streams.chart_design import ChartDesign
    from hyptool.decision.streams.plan_design import PlanDesign

AnyDesign: TypeAlias = "Design | ChartDesign | PlanDesign | ArmsDesign | ChoiceDesign"


@dataclass(frozen=True, eq=False)
class Roc:
    name: str | None
    auc: float
    auc_error: float  # absolute, from the computation alone
    method: str
    relative_error: float  # of the worst point
    curve: Curve = field(repr=False)  # the points as arrays
    problem: Problem = field(repr=False)

    def columns(self) -> dict[str, list[float]]:
        """The table that the command prints, fit for `DataFrame(...)`."""

        def probabilities(values: Array, logs: Array | None) -> list[float]:
            return list(values.tolist() if logs is None else map(Probability.from_log, logs.tolist()))

        curve = self.curve
        columns = {
            "p_fa": probabilities(curve.p_fa, curve.log_fa),
            "p_detect": probabilities(curve.p_detect, curve.log_detect),
            curve.threshold_name: curve.threshold.tolist(),
            "p_miss": probabilities(curve.p_miss, curve.log_miss),
        }
        if (log_precision := self._log_precision()) is not None:
            columns["precision"] = [
                math.nan if math.isnan(log) else Probability.from_log(log) for log in log_precision.tolist()
            ]
        return columns

    @ignore_float_errors
    def _log_precision(self) -> Array | None:
        """Return log P(H1 | alarm) at each point, and NaN where there is no alarm. None without priors."""
        curve, priors = self.curve, self.problem.priors
        if priors is None:
            return None
        log_fa = np.log(curve.p_fa) if curve.log_fa is None else curve.log_fa
        log_detect = np.log(curve.p_detect) if curve.log_detect is None else curve.log_detect
        return as_floats(-np.logaddexp(0, ln(priors.h0) + log_fa - ln(priors.h1) - log_detect))

    @cached_property
    def points(self) -> tuple[dict[str, float], ...]:
        """The same table by rows."""
        columns = self.columns()
        return tuple(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


@dataclass(frozen=True)
class Size:
    name: str | None
    varies: str  # samples, draws, or a name of the spec
    target: dict[str, Probability]  # power or p_err
    samples: int  # the first size that is enough
    stable_samples: int | None  # from here on every size is; None if large sizes are not
    stability: str  # what stable_samples rests on, in words
    design: Design
    stable_design: Design | None
    understood: dict[str, str]
    log_limit: float = field(repr=False)  # the most that P_Miss, or P_ERR, may be
    trace: Callable[[], tuple[Array, Array]] = field(repr=False, compare=False)  # sizes, and its log at each


@dataclass(frozen=True)
class Solved:
    name: str | None
    varies: str  # the name or key
    target: dict[str, float]  # one figure of the design
    value: float  # an int if only whole numbers are valid; in the spec's own unit for a frequency
    value_db: float | None  # if the spec wrote it in dB
    jumps: bool  # the figure jumps over the target, and `value` is on the side that meets it
    design: AnyDesign
    understood: dict[str, str]
    notes: list[str]
    shown: str = field(repr=False)  # the value with its unit, in as many digits as it needs
    unit: str = field(repr=False)
    designs: Designs[Any] = field(repr=False, compare=False)
    # Values around the answer, in the spec's unit, and the figure at each.
    trace: Callable[[], tuple[Array, list[float]]] = field(repr=False, compare=False)


class Axis(NamedTuple):
    """The values that a sweep gives to one key."""

    key: str
    values: Array  # doubles, or text for values such as `left`, `1/year` and `normal(0, 2)`
    text: Callable[[int], str]  # one value, exactly
    lost: Array  # where the double is no stand-in, as 1.0 for 0.99999999999999999 and 0.0 for 1e-400
    decibels: Array | None = None  # the values in dB, if they were given so
    note: str = ""  # on how the values were read, where that may surprise

    @property
    def numeric(self) -> bool:
        return bool(self.values.dtype == float)


@dataclass(frozen=True, eq=False)
class RocFamily:
    """An ROC curve for each combination of the varied values. The last key changes fastest."""

    name: str | None
    varied: dict[str, Array]  # a value for each curve; those in dB are here twice, as in a `Sweep`
    curves: tuple[Roc, ...]
    axes: list[Axis] = field(repr=False)

    def columns(self) -> dict[str, list[Any]]:
        """The table that the command prints: each curve's rows, with its varied values and its area."""
        table: dict[str, list[Any]] = {}
        for index, curve in enumerate(self.curves):
            constants = {key: values.item(index) for key, values in self.varied.items()} | {"auc": curve.auc}
            repeated = {key: [value] * len(curve.curve.p_fa) for key, value in constants.items()}
            for name, column in (curve.columns() | repeated).items():
                table.setdefault(name, []).extend(column)
        return table


@dataclass(frozen=True, eq=False)
class Sweep:
    """Arrays with a row for each point and rule. NaN, or None for a whole figure, is "does not apply"."""

    varied: dict[str, Array]  # values given in dB are here twice: as `snr`, the ratio, and as `snr_db`
    rule: Array
    p_fa: Array
    p_miss: Array
    power: Array
    p_err: Array
    expected_cost: Array | None
    p_alarm_and_h0: Array | None
    p_h0_given_alarm: Array | None
    p_h1_given_quiet: Array | None
    seconds_between_false_alarms: Array | None
    precision: Array | None
    p_alarm: Array | None
    log_threshold: Array | None
    threshold: Array | None  # the cut on the statistic, where there is just one
    reject: Array | None  # the region, as text
    randomize: Array | None  # the coins, as text, if any row has one
    method: Array
    held: bool  # each rule was designed once, at the spec's own values
    others: dict[str, Array]  # the figures of other kinds of design, such as `delay`; also attributes
    left_out: dict[str, str]  # why each rule that cannot be vouched for at some point has no rows
    logs: dict[str, Array] = field(repr=False)  # of each figure, which may be too small for a double
    axes: list[Axis] = field(repr=False)
    rules: list[str] = field(repr=False)
    problem: Problem = field(repr=False)  # at the first point
    threshold_is_score: bool = field(repr=False)  # with data; its column then comes before `method`

    def columns(self) -> dict[str, Array]:
        """The table that the command prints, fit for `DataFrame(...)`."""
        middle = ("threshold", "method") if self.threshold_is_score else ("method", "threshold")
        last = ("reject", "randomize", "precision", "p_alarm", "total_cost", "money_caught", "money_lost")
        first = [name for name in (*self.others, *self.logs) if name not in last]
        names = ("rule", *first, "log_threshold", *middle, *last)
        figures = {name: getattr(self, name) for name in names if getattr(self, name, None) is not None}
        if "run_length" in self.varied and "run_length" in figures:  # counts cannot reach just any target
            figures = {"true_run_length" if name == "run_length" else name: figures[name] for name in figures}
        # A spec's `reject` or `randomize` can be varied, and that column keeps its name and values.
        return self.varied | {name: column for name, column in figures.items() if name not in self.varied}

    def __getattr__(self, name: str) -> Array:
        try:
            figure: Array = vars(self)["others"][name]
        except KeyError:
            raise AttributeError(f"this sweep has no figure {name!r}") from None
        return figure


@dataclass(frozen=True)
class Checked:
    """`exact` is the design's figure, and `low` to `high` the Clopper-Pearson interval of the estimate."""

    exact: float
    estimate: float
    low: float
    high: float
    errors: int | None  # None where the figure is a mean, whose interval is Student's
    agrees: bool


@dataclass(frozen=True)
class SimulatedDesign:
    rule: str
    method: str
    p_fa: Checked
    p_miss: Checked | None


@dataclass(frozen=True)
class SimulatedChoices:
    """A rule with several choices. `errors` counts the trials under a hypothesis that made a choice."""

    rule: str
    method: str
    confusion: dict[str, dict[str, Checked]]


@dataclass(frozen=True)
class SimulatedChart:
    rule: str
    method: str
    run_length: Checked
    delay: Checked | None
    p_fa: Checked | None  # within the horizon


@dataclass(frozen=True)
class SimulatedPlan:
    rule: str
    method: str
    p_fa: Checked
    p_miss: Checked | None
    expected_samples_h0: Checked
    expected_samples_h1: Checked | None


@dataclass(frozen=True)
class Simulation:
    name: str | None
    trials: int  # under each hypothesis
    seed: int
    level: float
    designs: tuple[SimulatedDesign | SimulatedChart | SimulatedPlan | SimulatedChoices, ...]
    understood: dict[str, str]
    left_out: dict[str, str]  # why each rule that cannot be vouched for is not given
    notes: list[str]
