"""The test that `monitor` runs unless a rule for streams is named. Its p-value is valid at any time."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import Probability, format_number
from hyptool.pipelines.monitor.following import Follower
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.probability.families.normal import Normal
from hyptool.report import monitor as report
from hyptool.sequential.monitor import Monitoring, Trace
from hyptool.sequential.path import PathRecorder
from hyptool.sequential.ratio_rules import LikelihoodRatioRule, MixtureRule
from hyptool.sequential.stream_rule import DECISIONS
from hyptool.spec.keys import KEYS
from hyptool.spec.reader import ParsedSpec
from hyptool.tables.read.options import Where
from hyptool.tables.write.columns import ColumnLike, Numbers, Words

LARGEST_STATISTIC = 1e150  # so that its square is still a double


class StreamMonitor(Follower[Monitoring, Trace]):
    """A spec's test, and its state so far."""

    rule: LikelihoodRatioRule
    trace_names = ("samples", "llr", "p_value", "decision")

    def __init__(self, source: ParsedSpec, problem: Problem, tracing: bool, where: Where = None) -> None:
        super().__init__(problem, where)
        self.tracing = tracing
        self.mixture = None
        fields = source.tree.fields(KEYS, "h0: normal(0, 1)")
        model = problem.model
        if problem.alpha is None:
            raise HyptoolError(
                f"{source.name}: monitor needs alpha. Add a line such as alpha: 0.01, or name a chart, as in "
                "rule: cusum"
            )
        if model.hypotheses and not model.has_h1:
            from hyptool.sequential.mixture_choice import mixture_test

            if len(model.hypotheses) > 1:
                fields["h1"].fail("monitor needs a likelihood, which moments lack. Give two distributions.")
            with fields["h0"].blamed():
                self.mixture = mixture_test(model.hypotheses[0], problem.tail, problem.effect)
            if problem.tail is None:
                raise HyptoolError(f"{source.name}: monitor needs h1, or else tail: left, right or two.")
        elif not model.has_h1:
            raise HyptoolError(f"{source.name}: monitor needs an h1 for these observations. Add one.")
        self.rule = (
            MixtureRule(problem.alpha, self.mixture)
            if self.mixture
            else LikelihoodRatioRule(problem.alpha, problem.beta)
        )
        self._recorder = PathRecorder(self.rule)
        used = {
            "beta": not self.mixture,
            "tail": bool(self.mixture),
            "effect": bool(self.mixture) and isinstance(model.hypotheses[0], Normal),
            **dict.fromkeys(("approximation", "recall", "precision", "capacity"), False),
            "samples": model.samples == 1,
        }
        self.unused = [key for key in used if key in fields and not used[key]] + problem.stream.given()

    def _steps(self, observations: Observations) -> Array:
        """Return each observation's log L, or its statistic for a mixture."""
        if not self.mixture:
            llr = as_floats(self.model.log_ratio(observations.values))
            observations.refuse(np.isnan(llr), IMPOSSIBLE)
            return llr
        (x,) = observations.values.values()
        observations.refuse(~self.mixture.possible.allows(x), IMPOSSIBLE)
        steps = self.mixture.statistic(x)
        observations.refuse(np.abs(steps) > LARGEST_STATISTIC, "which is too large to add up. Correct it.")
        return steps

    def _take(self, observations: Observations, steps: Array) -> tuple[Array, Trace | None]:
        """Give the steps to the rule, and return the mask of the tested rows and, if tracing, their trace."""
        rule = self.rule
        earlier_peak = rule.peak
        states = rule.observe(steps)
        self._recorder.record(states)
        if np.isnan(rule.state):
            observations.refuse(
                np.isnan(states), "which rules out H0, after an earlier value ruled out H1. Check the spec."
            )
        tested = self._count_rows(observations, len(states))
        return tested, Trace.of_latest(rule, states, earlier_peak) if self.tracing else None

    def result(self, traces: Sequence[Trace] = ()) -> Monitoring:
        rule, problem = self.rule, self.problem
        understood = {label: text for label, text in self.model.facts() if label != "Samples"}
        if self.mixture:
            side = {-1: "cut to lower values", 0: "on both sides", 1: "cut to higher values"}
            understood["H1"] = f"{self.mixture.prior}, {side[self.mixture.direction]}"
        understood["Alpha"] = format_number(rule.alpha, 12)
        understood |= self._input_facts()
        if self.unused:
            understood["Not used"] = ", ".join(self.unused)
        return Monitoring(
            name=problem.name,
            decision=rule.decision,
            samples=rule.samples,
            p_value=rule.p_value(),
            llr=rule.latest_statistic(),
            upper=rule.upper,
            lower=rule.lower,
            alpha=Probability.exactly(rule.alpha),
            beta=Probability.exactly(rule.beta) if rule.beta else None,
            test="mixture" if self.mixture else "sprt",
            missing=self.missing,
            understood=understood,
            path=self._recorder.path(),
            trace=Trace.joined(traces) if self.tracing else None,
        )

    def trace_columns(self, trace: Trace) -> Sequence[ColumnLike]:
        p_values = Numbers(trace.p_value, trace.log_p_value)
        return [trace.samples, trace.llr, p_values, Words(trace.decision_codes, DECISIONS)]

    def summary(self, result: Monitoring) -> report.Summary:
        return report.summary(result)

    def evidence(self) -> str:
        return report.evidence(self.rule)

    def limits(self) -> str:
        return report.limits(self.rule)

    def plot(self, result: Monitoring, path: Path) -> None:
        report.plot(result, path)
