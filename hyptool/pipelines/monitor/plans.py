"""The rules sprt and staged on rows, up to their decision."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.decision.streams.plan_design import PLANS, unused_keys
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.monitor.group_following import GroupFollower, counted
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.report.monitor import VERDICTS, Summary
from hyptool.sequential.path import PathRecorder
from hyptool.sequential.plan_results import PlanMonitoring, PlanTrace
from hyptool.sequential.stream_rule import DECISIONS
from hyptool.tables.read.options import Where
from hyptool.tables.write.columns import ColumnLike, Words

NOT_AN_ITEM = "but a row of a lot is one item: 1 if it counts, and otherwise 0."


class PlanMonitor(GroupFollower[PlanMonitoring, PlanTrace]):
    """With `tracing`, the last row of every step is written."""

    def __init__(self, problem: Problem, name: str, where: Where, *, tracing: bool) -> None:
        super().__init__(problem, where)
        self.name, self.tracing = name, tracing
        self.plan = PLANS[name](problem)
        self.rule = self.plan.running()
        self.trace_names = ("samples", self.plan.statistic_name, "decision")
        self._recorder = PathRecorder(self.rule)

    @ignore_float_errors
    def _steps(self, observations: Observations) -> Array:
        terms = self.plan.terms(observations.values)
        observations.refuse(np.isnan(terms), NOT_AN_ITEM if self.plan.from_lot else IMPOSSIBLE)
        return terms

    def _steps_of_groups(self, terms: Array) -> Array:
        return self.plan.steps(terms)

    @ignore_float_errors
    def _take(self, observations: Observations, steps: Array) -> tuple[Array, PlanTrace | None]:
        rule = self.rule
        taken = self._take_groups(observations, steps)
        self._recorder.record(taken.states)
        positions = np.arange(len(taken.states) if self.tracing else 0)
        if not self.tracing:
            return taken.rows(positions), None
        codes = np.zeros(len(positions), np.int8)
        codes[-1:] = DECISIONS.index(rule.decision)
        numbers = rule.samples - len(positions) + 1 + positions
        return taken.rows(positions), PlanTrace(numbers, taken.states, codes)

    def trace_columns(self, trace: PlanTrace) -> Sequence[ColumnLike]:
        return [trace.samples, trace.statistic, Words(trace.decision_codes, DECISIONS)]

    def result(self, traces: Sequence[PlanTrace] = ()) -> PlanMonitoring:
        rule, plan = self.rule, self.plan
        stage = plan.stage_at(rule.samples if rule.decided else rule.samples + 1)
        understood = {label: text for label, text in self.model.facts() if label != "Samples"}
        understood["Rule"] = self.name
        if plan.searched:
            alpha, beta = (format_number(error or 0, 12) for error in (self.problem.alpha, self.problem.beta))
            understood["Rule"] += f", designed for alpha {alpha} and beta {beta}"
        understood["Stops"] = self.limits()
        understood |= self._input_facts()
        for_others = [
            key for key in self.problem.stream.given() if key not in CRITERIA[self.name].stream_keys
        ]
        if unused := unused_keys(self.problem, [plan], for_figures=False) + for_others:
            understood["Not used"] = ", ".join(unused)
        return PlanMonitoring(
            name=self.problem.name,
            decision=rule.decision,
            samples=rule.samples,
            rule=self.name,
            statistic=rule.state,
            llr=rule.state if plan.statistic_name == "llr" else None,
            p_value=None,
            limit=plan.settings().get("limit"),
            stage=stage,
            observations=rule.samples * self.group,
            missing=self.missing,
            understood=understood,
            trace=PlanTrace.joined(traces) if self.tracing else None,
        )

    def summary(self, result: PlanMonitoring) -> Summary:
        steps = counted(result.samples, "observation" if self.group == 1 else "step")
        facts = [("Evidence", self._latest(6)), *result.understood.items()]
        if result.missing:
            facts.append(("Missing", f"{result.missing:,} skipped"))
        return Summary(result.name, f"{VERDICTS[result.decision]} after {steps}", facts)

    def _latest(self, digits: int) -> str:
        state = self.rule.state
        return f"{self.plan.symbol} = {format_number(state, None if state % 1 == 0 else digits)}"

    def evidence(self) -> str:
        return f"n = {self.rule.samples:,}   {self._latest(4)}"

    def limits(self) -> str:
        return self.plan.condition(self.rule.samples if self.rule.decided else self.rule.samples + 1)

    def plot(self, result: PlanMonitoring, path: Path) -> None:
        from hyptool.report.plots.plans import plot_run
        from hyptool.report.plots.ticks import title_of

        plot_run(self.plan, self._recorder.path(), title_of(result.name, self.summary(result).verdict), path)
