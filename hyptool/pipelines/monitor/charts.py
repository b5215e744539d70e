"""A control chart on rows: they are grouped into steps, and each alarm is traced back to its row."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart_design import CHARTS, unused_keys
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.monitor.group_following import TOO_LARGE, GroupFollower, counted, undefined
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.report.monitor import Summary
from hyptool.sequential.chart_results import ChartCourse, ChartMonitoring, ChartTrace
from hyptool.sequential.charts import RunningChart
from hyptool.sequential.stream_rule import UNDECIDED
from hyptool.tables.read.options import Where
from hyptool.tables.write.columns import ColumnLike, Numbers, Words

STEP_DIGITS = 15  # so that the number of a step is never rounded


class ChartMonitor(GroupFollower[ChartMonitoring, ChartTrace]):
    """With `tracing` the last row of every step is written, and with only `restart` that of each alarm."""

    rule: RunningChart

    def __init__(
        self, problem: Problem, name: str, where: Where, *, tracing: bool, restart: bool, plotting: bool
    ) -> None:
        super().__init__(problem, where)
        self.name, self.tracing = name, tracing
        self.chart = CHARTS[name](problem)
        self.rule = self.chart.running(restart)
        self.trace_names = ["samples", "statistic", "change_point", *(["decision"] if tracing else [])]
        self.alarms = 0
        self.change_point: int | None = None
        self._course = ChartCourse() if plotting else None

    @ignore_float_errors
    def _steps(self, observations: Observations) -> Array:
        terms = self.chart.terms(observations.values)
        observations.refuse(undefined(terms), IMPOSSIBLE if self.chart.on_ratio else TOO_LARGE)
        return terms

    def _steps_of_groups(self, terms: Array) -> Array:
        return self.chart.steps(terms)

    @ignore_float_errors
    def _take(self, observations: Observations, steps: Array) -> tuple[Array, ChartTrace | None]:
        rule = self.rule
        taken = self._take_groups(observations, steps)
        states = taken.states
        alarms = rule.alarms(states)
        alarmed = np.flatnonzero(alarms)
        change_points = rule.change_points(alarmed)
        self.alarms += len(alarmed)
        if len(alarmed) and not np.isnan(change_points[-1]):
            self.change_point = int(change_points[-1])
        if self._course and len(states):
            self._course.record(states, alarms)
        if not (self.tracing or rule.restart):
            return np.zeros(len(observations.present), bool), None
        shown = alarmed
        if self.tracing:
            shown = np.arange(len(states))
            at_alarms, change_points = change_points, np.full(len(states), np.nan)
            change_points[alarmed] = at_alarms
        numbers = rule.samples - len(states) + 1 + shown
        trace = ChartTrace(numbers, rule.reported(states[shown]), change_points, alarms[shown])
        return taken.rows(shown), trace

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
            verdict = f"No alarm in {counted(result.samples, 'step')}"
        elif self.rule.restart:
            verdict = f"{counted(result.alarms, 'alarm')} in {counted(result.samples, 'step')}"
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
