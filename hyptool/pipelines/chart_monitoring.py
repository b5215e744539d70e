"""A control chart on rows: they are grouped into steps, and each alarm is traced back to its row."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart_design import CHARTS, unused_keys
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.following import Follower
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.report.monitor import Summary
from hyptool.sequential.chart_results import ChartCourse, ChartMonitoring, ChartTrace
from hyptool.sequential.charts import RunningChart
from hyptool.sequential.stream_rule import UNDECIDED
from hyptool.tables.read.options import Where
from hyptool.tables.write.columns import ColumnLike, Numbers, Words

LARGEST_GROUP = 10**7  # observations, which are held until their step is complete
TOO_LARGE = "which is too large to add up. Correct it."
CONTRADICTION = "which ends a group that rules out both H0 and H1. Check the spec."
STEP_DIGITS = 15  # so that the number of a step is never rounded


class ChartMonitor(Follower[ChartMonitoring, ChartTrace]):
    """With `tracing` the last row of every step is written, and with only `restart` that of each alarm."""

    rule: RunningChart

    def __init__(
        self, problem: Problem, name: str, where: Where, *, tracing: bool, restart: bool, plotting: bool
    ) -> None:
        super().__init__(problem, where)
        self.name, self.tracing = name, tracing
        self.group = int(self.model.samples)
        if self.group > LARGEST_GROUP:
            raise HyptoolError(f"a chart's step may have {LARGEST_GROUP:,} samples at most. Use fewer.")
        self.chart = CHARTS[name](problem)
        self.rule = self.chart.running(restart)
        self.trace_names = ["samples", "statistic", "change_point", *(["decision"] if tracing else [])]
        self.alarms = 0
        self.change_point: int | None = None
        self._course = ChartCourse() if plotting else None
        self._waiting: list[Array] = []  # the terms of a group that is not yet complete
        self._waiting_count = 0

    @ignore_float_errors
    def _steps(self, observations: Observations) -> Array:
        terms = self.chart.terms(observations.values)
        observations.refuse(_undefined(terms), IMPOSSIBLE if self.chart.on_ratio else TOO_LARGE)
        return terms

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

    @ignore_float_errors
    def _take(self, observations: Observations, steps: Array) -> tuple[Array, ChartTrace | None]:
        rule, earlier = self.rule, self._waiting_count

        def ends(positions: Array | int) -> Array:
            """Return the place, among these observations, of the last one of each step."""
            return np.asarray((positions + 1) * self.group - earlier - 1)

        states = self._observe(self.chart.steps(self._whole_groups(steps)))
        if not rule.decided and ends(len(states)) < len(steps):
            observations.refuse(np.arange(len(steps)) == ends(len(states)), CONTRADICTION)
        self._count_rows(observations, int(ends(len(states) - 1)) + 1 if rule.decided else len(steps))

        alarms = rule.alarms(states)
        alarmed = np.flatnonzero(alarms)
        change_points = rule.change_points(alarmed)
        self.alarms += len(alarmed)
        if len(alarmed) and not np.isnan(change_points[-1]):
            self.change_point = int(change_points[-1])
        if self._course and len(states):
            self._course.record(states, alarms)
        rows = np.zeros(len(observations.present), bool)
        if not (self.tracing or rule.restart):
            return rows, None
        shown = alarmed
        if self.tracing:
            shown = np.arange(len(states))
            at_alarms, change_points = change_points, np.full(len(states), np.nan)
            change_points[alarmed] = at_alarms
        rows[np.flatnonzero(observations.present)[ends(shown)]] = True
        numbers = rule.samples - len(states) + 1 + shown
        return rows, ChartTrace(numbers, rule.reported(states[shown]), change_points, alarms[shown])

    def _observe(self, steps: Array) -> Array:
        """Return the state after each step that the rule takes, of those before any undefined one."""
        if self.group > 1 and (undefined := _undefined(steps)).any():
            steps = steps[: undefined.argmax()]
        return self.rule.observe(steps) if len(steps) else np.empty(0)

    def trace_columns(self, trace: ChartTrace) -> Sequence[ColumnLike]:
        columns: list[ColumnLike] = [
            trace.samples,
            trace.statistic,
            Numbers(trace.change_point, digits=STEP_DIGITS),
        ]
        return [*columns, Words(trace.alarm, (UNDECIDED, "h1"))] if self.tracing else columns

    def _statistic(self) -> float:
        return float(self.rule.reported(np.array([self.rule.state]))[0])

    def result(self, traces: Sequence[ChartTrace] = ()) -> ChartMonitoring:
        rule, chart = self.rule, self.chart
        understood = {label: text for label, text in self.model.facts() if label != "Samples"}
        understood["Rule"] = f"{self.name}: {chart.formula()}"
        understood["Alarm when"] = chart.condition() + ("; it then goes on from 0" if rule.restart else "")
        if self.group > 1:
            understood["Step"] = f"{self.group:,} observations in a row"
            if self._waiting_count and not rule.decided:
                understood["Step"] += f"; {self._waiting_count:,} at the end made no whole step"
        understood |= self._input_facts()
        if unused := unused_keys(self.problem, [chart]):
            understood["Not used"] = ", ".join(unused)
        return ChartMonitoring(
            name=self.problem.name,
            decision="h1" if self.alarms else UNDECIDED,
            samples=rule.samples,
            change_point=self.change_point,
            alarms=self.alarms,
            rule=self.name,
            statistic=self._statistic(),
            limit=chart.settings().limit,
            observations=rule.samples * self.group,
            missing=self.missing,
            understood=understood,
            trace=ChartTrace.joined(traces) if self.tracing or rule.restart else None,
        )

    def summary(self, result: ChartMonitoring) -> Summary:
        if not result.alarms:
            verdict = f"No alarm in {_counted(result.samples, 'step')}"
        elif self.rule.restart:
            verdict = f"{_counted(result.alarms, 'alarm')} in {_counted(result.samples, 'step')}"
        else:
            verdict = f"Alarm at step {result.samples:,}"
        facts = [("Evidence", self._latest(6))]
        if result.change_point and not self.rule.restart:
            facts.append(("Change point", f"step {result.change_point:,}, the first after S was last 0"))
        facts += result.understood.items()
        if result.missing:
            facts.append(("Missing", f"{result.missing:,} skipped"))
        return Summary(result.name, verdict, facts)

    def _latest(self, digits: int) -> str:
        return f"{self.chart.symbol} = {format_number(self._statistic(), digits)}"

    def evidence(self) -> str:
        alarms = f"   alarms = {self.alarms:,}" if self.rule.restart else ""
        return f"n = {self.rule.samples:,}   {self._latest(4)}{alarms}"

    def limits(self) -> str:
        return f"alarm when {self.chart.condition()}"

    def plot(self, result: ChartMonitoring, path: Path) -> None:
        from hyptool.report.plots.charts import plot_course
        from hyptool.report.plots.ticks import title_of

        assert self._course
        title = title_of(result.name, f"{self.name}. {self.summary(result).verdict}")
        plot_course(self.chart, self._course, title, path)


def _undefined(values: Array) -> Array:
    """Tell which rows hold a NaN. A two-sided chart has two values in each."""
    undefined = np.isnan(values)
    return undefined if values.ndim == 1 else undefined[:, 0] | undefined[:, 1]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
