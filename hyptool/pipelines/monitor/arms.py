"""`monitor` on two arms: the test of `compare` with `anytime`, after every row."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hyptool.comparison.results import Comparisons, Estimates
from hyptool.decision.arms.design import level_of
from hyptool.decision.arms.model import arms_of
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, located, quoted, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Probability, format_number
from hyptool.pipelines.compare.labels import ordered_arms, read_arms, sorted_labels
from hyptool.pipelines.compare.request import Name, Request
from hyptool.pipelines.compare.rows import RowReader, checked_numbers, fail_in_column
from hyptool.pipelines.compare.sources import listed_sources, opened
from hyptool.pipelines.monitor.following import CHUNK, Follower
from hyptool.pipelines.observations import Observations
from hyptool.report.compare_facts import anytime_facts
from hyptool.report.monitor import Summary
from hyptool.sequential.stream_rule import DECISIONS
from hyptool.sequential.two_arms import AnytimeRule, ArmsMonitoring, ArmsTrace
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions, Where
from hyptool.tables.read.table import Table
from hyptool.tables.read.values import YES_AND_NO
from hyptool.tables.write.columns import ColumnLike, Numbers, Words

POINTS_PER_DOUBLING = 100  # of the rows, that are kept for a plot


class ArmTable:
    """A table whose rows each have an arm and a value."""

    def __init__(self, table: Table, request: Request) -> None:
        reader = RowReader(table, request)
        assert reader.arm is not None
        self.table, self.where, self.request = table, reader.where, request
        self.indices = [reader.arm, reader.columns[0]]

    def read(self, batch: RowBatch) -> Observations:
        """Return the complete rows. An error about one of them names its arm's cell."""
        arm, column = self.indices
        left_out = self.where.left_out(batch)
        counted = emptied(batch, self.indices, left_out)
        arms = read_arms(counted, arm, self.request)
        values = checked_numbers(counted, column, None)
        present = (arms.labels.codes >= 0) & ~np.isnan(values)
        names = np.array(arms.spellings, object).take(arms.spelling_of_row[present])
        return Observations(
            {"arm": names, "x": values[present]}, present, partial(fail_in_column, batch, arm), left_out
        )


class ArmMonitor(Follower[ArmsMonitoring, ArmsTrace]):
    """Until the second label is seen, the first stands as the control."""

    rule: AnytimeRule
    trace_names = ("samples", "difference", "low", "high", "p_value", "decision")

    def __init__(
        self, problem: Problem, arm: Name | None, control: str | int | None, where: Where, *, tracing: bool
    ) -> None:
        super().__init__(problem, where)
        with located(problem.source):
            self.rule = AnytimeRule(level_of(problem), arms_of(problem).sizes)
        if arm is None:
            raise HyptoolError(worded("name the column with each row's arm, as in `arm='variant'`."))
        self.request = replace(Request.of(arm=arm, control=control, where=where), level=self.rule.level)
        self.tracing = tracing
        self.spellings: list[str] = []  # of the arms' labels, the control's first
        self._path = self._latest = ArmsTrace.joined([])

    @contextmanager
    def reading(self, path: Any, column: Name | None, options: ReadOptions) -> Iterator[Any]:
        options = replace(options, where=self.request.options.where)
        request = replace(self.request, columns=() if column is None else (column,), options=options)
        with opened(path, [request.arm, column], options, YES_AND_NO, live=True) as table:
            source = ArmTable(table, request)
            self.column = table.names[source.indices[1]]
            yield source

    def follow_values(self, data: Any, column: str | None) -> Iterator[ArmsTrace | None]:
        """Take a table, or an iterator of tables or of single rows as mappings."""
        for item in data if isinstance(data, Iterator) else [data]:
            if isinstance(item, Mapping) and not any(map(np.ndim, item.values())):
                item = {name: [value] for name, value in item.items()}
            (table,) = listed_sources([item])
            with self.reading(table, column, DEFAULT_OPTIONS) as source:
                for observations in source.table.map(source.read):
                    if not self.rule.decided:
                        yield self._take(observations, self._steps(observations))[1]
            if self.rule.decided:
                return
        self._check_whole_input()

    def _check_whole_input(self) -> None:
        super()._check_whole_input()
        if len(self.spellings) == 1:
            raise HyptoolError(
                f"the rows ended with only the arm {quoted(self.spellings[0])}, but a comparison needs two. "
                "Give rows of both."
            )

    def _steps(self, observations: Observations) -> Array:
        return observations.values["x"]

    def _take(self, observations: Observations, steps: Array) -> tuple[Array, ArmsTrace | None]:
        rule, before = self.rule, self.rule.samples
        arms = self._arm_codes(observations.values["arm"])
        unknown = arms < 0
        usable = int(unknown.argmax()) if unknown.any() else len(arms)
        pairs = np.column_stack([arms, steps])[:usable]
        traces = []
        for start in range(0, usable, CHUNK):
            states = rule.observe(pairs[start : start + CHUNK])
            self._record(states)
            if self.tracing:
                traces.append(rule.trace(states, np.arange(len(states))))
            if rule.decided:
                break
        else:
            sorted_labels(
                [*self.spellings, *observations.values["arm"][unknown][:1]]
            )  # refuses a mistyped one
            known = " and ".join(map(quoted, self.spellings))
            observations.refuse(unknown, worded("a third arm beside {}. Keep to two with `where`.", known))
        taken = self._count_rows(observations, rule.samples - before)
        return taken, ArmsTrace.joined(traces) if self.tracing else None

    def _arm_codes(self, labels: Array) -> Array:
        """Return 0 for the control, 1 for the treatment and -1 for any other. New labels are learnt."""
        if not self.spellings:
            self.spellings = labels[:1].tolist()
        if len(self.spellings) == 1 and (others := labels[labels != self.spellings[0]]).size:
            self.spellings.append(others[0])
            control, _ = ordered_arms(self.spellings, self.request)
            if control != self.spellings[0].strip(" "):
                self.spellings.reverse()
                self.rule.swap_arms()
        codes = np.full(len(labels), -1)
        for code, label in enumerate(self.spellings):
            codes[labels == label] = code
        return codes

    def _record(self, states: Array) -> None:
        """Keep the latest comparison, and those at sizes that are evenly spaced in the log."""
        self._latest = self.rule.trace(states, np.array([len(states) - 1]))
        sizes = np.arange(self.rule.samples - len(states), self.rule.samples + 1)
        rows = np.flatnonzero(np.diff(np.floor(POINTS_PER_DOUBLING * np.log2(sizes + 1))))
        if len(rows):
            self._path = ArmsTrace.joined([self._path, self.rule.trace(states, rows)])

    def trace_columns(self, trace: ArmsTrace) -> Sequence[ColumnLike]:
        p_value = Numbers(trace.p_value, trace.log_p_value)
        decision = Words(trace.decision_codes, DECISIONS)
        return [trace.samples, trace.difference, trace.low, trace.high, p_value, decision]

    def _comparison(self) -> dict[str, Any]:
        rule, arms = self.rule, self.rule.moments()
        inference = rule.inference()
        return Comparisons.of(self.column, "", "", Estimates.of(*arms), inference).first()

    def result(self, traces: Sequence[ArmsTrace] = ()) -> ArmsMonitoring:
        rule, row = self.rule, self._comparison()
        understood = dict(anytime_facts(rule.level, rule.planned))
        understood["Stops"] = (
            f"{self.limits()}. It never decides for H0: the interval shows what is ruled out"
        )
        understood["Not used"] = "the spec's laws and test, which are for planning one look at the end"
        labels = [spelling.strip(" ") for spelling in self.spellings]
        control, treatment = labels if len(labels) == 2 else (None, None)
        figures = (
            "mean_control",
            "mean_treatment",
            "difference",
            "low",
            "high",
            "lift",
            "lift_low",
            "lift_high",
        )
        return ArmsMonitoring(
            name=self.problem.name,
            decision=rule.decision,
            samples=rule.samples,
            planned=rule.planned,
            p_value=Probability.from_log(rule.state),
            control=control,
            treatment=treatment,
            n_control=rule.control.count,
            n_treatment=rule.treatment.count,
            **{name: row[name] for name in figures},
            missing=self.missing,
            understood=understood | self._input_facts(),
            path=ArmsTrace.joined([self._path, self._latest]),
            trace=ArmsTrace.joined(traces) if self.tracing else None,
        )

    def summary(self, result: ArmsMonitoring) -> Summary:
        from hyptool.report.designs.arms import monitoring_summary

        return monitoring_summary(result, self.rule.level)

    def evidence(self) -> str:
        row, rule = self._comparison(), self.rule
        text = f"n = {rule.samples:,}   p = {format_number(Probability.from_log(rule.state), 3)}"
        if math.isnan(row["low"]):
            return text
        return f"{text}   {format_number(row['low'], 3)} to {format_number(row['high'], 3)}"

    def limits(self) -> str:
        return f"at p <= {format_number(self.rule.level.alpha, 12)}"

    def plot(self, result: ArmsMonitoring, path: Path) -> None:
        from hyptool.report.plots.arms import plot_monitoring

        plot_monitoring(result, self.rule.level, self.summary(result).verdict, path)
