"""A sequential plan with its true errors and its mean samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from hyptool.decision.figures import log_figures
from hyptool.decision.holding import HoldableDesign
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rates
from hyptool.decision.streams.fixed_test import fixed_samples
from hyptool.decision.streams.plan import SamplingPlan
from hyptool.decision.streams.sprt import Lines, sprt
from hyptool.decision.streams.staged import staged
from hyptool.decision.vocabulary import Stage
from hyptool.numerics.exact import as_floats
from hyptool.numerics.numbers import Positive, Probability, rounded_up

PLANS: dict[str, Callable[[Problem], SamplingPlan]] = {"sprt": sprt, "staged": staged}
ROUNDING = 1e-9  # a fixed test whose errors are this close to a plan's, relatively, is as good
AS_GOOD_AS_NONE = Fraction(1, 10**300)  # the bound that stands for an error of 0


@dataclass(frozen=True, kw_only=True)
class PlanDesign(HoldableDesign):
    """One plan and its figures, under the names of the JSON. A figure that does not apply is None."""

    kind: ClassVar[str] = "plan"

    rule: str
    limit: tuple[float, float] | None = None  # of the SPRT, on log L
    lines: Lines | None = None
    stages: tuple[Stage, ...] | None = None
    tail: str | None = None  # of stages: left if low sums speak for H1
    max_samples: int | None
    p_fa: Probability
    p_miss: Probability | None
    power: Probability | None
    p_err: Probability | None
    expected_cost: Positive | None  # of the errors; samples are free
    precision: Probability | None  # with priors: P[H1 | it decides H1]
    p_alarm: Probability | None  # and the chance that it decides H1
    expected_samples_h0: float
    expected_samples_h1: float | None
    fixed_samples: int | None  # that one test without a coin needs for alpha and beta, or else these errors
    p_reached_h0: tuple[float, ...] | None  # the chance of reaching each stage
    p_reached_h1: tuple[float, ...] | None
    method: str
    relative_error: float
    plan: SamplingPlan = field(repr=False, compare=False)

    def figures(self) -> dict[str, float]:
        limits = dict(zip(("lower", "upper"), self.limit, strict=True)) if self.limit else {}
        return limits | super().figures()

    def held(self, problem: Problem) -> "PlanDesign":
        return with_figures(self.rule, self.plan, problem, compared=False)

    def keys_ignored(self, problem: Problem) -> list[str]:
        return unused_keys(problem, [self.plan], for_figures=True)

    def saved_keys(self) -> dict[str, Any]:
        return {"rule": self.rule, "alpha": None, "beta": None} | self.plan.saved_keys()


def design_plan(problem: Problem, rule: str) -> PlanDesign:
    """Return the plan that the spec gives, or else the best for its alpha and beta, with its figures."""
    return with_figures(rule, PLANS[rule](problem), problem, compared=True)


def with_figures(rule: str, plan: SamplingPlan, problem: Problem, compared: bool) -> PlanDesign:
    """Return the plan's figures under the problem's laws, and if `compared`, the size of a fixed test."""
    h0 = plan.outcome(problem.model, 0)
    h1 = plan.outcome(problem.model, 1) if problem.model.has_h1 else None
    rates = [h0.log_h1, h0.log_h0, h1.log_h0, h1.log_h1] if h1 else [h0.log_h1, h0.log_h0]
    figures = log_figures(problem, Rates(*map(as_floats, rates)))
    logs = {name: float(log) for name, log in figures.items() if not math.isnan(log)}
    error = max(h0.relative_error, h1.relative_error) if h1 else h0.relative_error

    def probability(name: str) -> Probability | None:
        return Probability.from_log(min(logs[name], 0)) if name in logs else None

    fixed = None
    if compared and h1:
        alpha, beta = (_as_bound(log, error) for log in (h0.log_h1, h1.log_h0))
        if plan.searched and problem.alpha and problem.beta:
            alpha, beta = problem.alpha, problem.beta
        fixed = fixed_samples(problem, plan, alpha, beta, guess=h0.expected_samples + h1.expected_samples)
    return PlanDesign(
        rule=rule,
        **plan.settings(),
        p_fa=Probability.from_log(min(h0.log_h1, 0)),
        p_miss=probability("p_miss"),
        power=probability("power"),
        p_err=probability("p_err"),
        expected_cost=Positive.from_log(logs["expected_cost"]) if "expected_cost" in logs else None,
        precision=probability("precision"),
        p_alarm=probability("p_alarm"),
        expected_samples_h0=h0.expected_samples,
        expected_samples_h1=h1.expected_samples if h1 else None,
        fixed_samples=fixed,
        p_reached_h0=h0.reached,
        p_reached_h1=h1.reached if h1 else None,
        method=h0.method,
        relative_error=rounded_up(error),
        plan=plan,
    )


def _as_bound(log_error: float, relative_error: float) -> Fraction:
    """Return a plan's error as the bound on a fixed test's."""
    if log_error == -math.inf:
        return AS_GOOD_AS_NONE
    return Fraction(math.exp(log_error) * (1 + ROUNDING + relative_error))


def unused_keys(problem: Problem, plans: Sequence[SamplingPlan], for_figures: bool) -> list[str]:
    """Return the keys of the spec that shape other rules, but neither these plans nor any figures."""
    read = set(problem.stream.given())
    if any("tail" in plan.settings() for plan in plans):
        read.add("tail")
    if for_figures:
        read |= {"priors", "costs"}
    if for_figures or any(plan.searched for plan in plans):
        read |= {"alpha", "beta"}
    return [key for key in problem.optional_keys() if key not in read]
