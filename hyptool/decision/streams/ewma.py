"""The exponentially weighted moving average (Roberts), with fixed limits."""

import math
from dataclasses import dataclass, replace
from typing import Any

from hyptool.decision.problem import Model, Problem
from hyptool.decision.streams.chart import ControlChart, Settings, WalkChart, given_limit, wanted_run_length
from hyptool.decision.streams.laws import (
    SIDES,
    TAILS,
    is_symmetric,
    law_of_reading,
    moments_of_reading,
    side_of_h1,
)
from hyptool.decision.streams.limit_text import limit_text
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Origin, as_floats
from hyptool.numerics.numbers import format_number
from hyptool.probability.walks.chart_solver import ChartSolver
from hyptool.probability.walks.ewma_solver import EwmaSolver, best_weight
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.step_laws import linear_step
from hyptool.sequential.charts import RunningChart, RunningEwma

USUAL_WEIGHT = 0.2  # the handbooks' choice, where there is no H1 to aim at


@dataclass(frozen=True)
class Ewma(WalkChart):
    """z = (1 - weight) z + weight (x - mean). `mean` and `sd` are x's under H0, and `side` 0 means both."""

    weight: float
    side: int
    mean: Exact
    sd: float

    symbol = "z / sd"

    @property
    def long_run_sd(self) -> float:
        return self.sd * math.sqrt(self.weight / (2 - self.weight))

    def solver(self) -> ChartSolver:
        return EwmaSolver(self.weight, self.sd, two_sided=not self.side)

    def settings(self) -> Settings:
        return Settings(self.limit, TAILS[self.side], self.weight, h=self.limit * self.long_run_sd)

    def formula(self) -> str:
        x, mean = self.model.statistic.name, format_number(abs(self.mean), 12)
        sign = "-" if self.mean > 0 else "+"
        deviation = f"({x} {sign} {mean})" if self.mean else x
        return (
            f"z = (1 - w) z + w {deviation} with "
            f"w = {format_number(self.weight, 12)}; its long-run sd is {format_number(self.long_run_sd, 6)}"
        )

    def condition(self) -> str:
        comparison = {1: "z >= ", 0: "|z| >= ", -1: "z <= -"}[self.side]
        return f"{comparison}{limit_text(self.limit)} sd"

    def boundaries(self) -> list[float]:
        return [self.side * self.limit] if self.side else [-self.limit, self.limit]

    def saved_keys(self) -> dict[str, Any]:
        return {"limit": self.limit, "weight": self.weight, "tail": str(TAILS[self.side])}

    def step_law(self, truth: Model, hypothesis: int) -> StepLaw:
        return linear_step(law_of_reading(truth, hypothesis), self.mean, self.side or 1)

    def running(self, restart: bool) -> RunningChart:
        return RunningEwma(self.limit, self.weight, self.side, restart)

    def steps(self, terms: Array) -> Array:
        return as_floats(Origin(self.mean).offset(self._of_groups(terms)) * (self.weight / self.long_run_sd))


def ewma(problem: Problem) -> ControlChart:
    """Return the spec's EWMA. Its weight, unless given, is the one with the shortest steady delay."""
    model = problem.model
    mean, sd = moments_of_reading(model, "ewma")
    chart = Ewma(model, math.nan, float(problem.stream.weight or USUAL_WEIGHT), _side(problem), mean, sd)
    if problem.stream.weight is None and model.has_h1:
        limit = given_limit(problem)
        run_length = None if limit else float(wanted_run_length(problem))
        before, after = chart.step_law(model, 0), chart.step_law(model, 1)
        weight = best_weight(sd, not chart.side, before, after, run_length=run_length, limit=limit)
        chart = replace(chart, weight=weight)
    return chart.with_limit_for(problem)


def _side(problem: Problem) -> int:
    """Return 1 or -1 for a chart that watches for a rise or a fall, and 0 for both."""
    if problem.tail:
        return SIDES.get(problem.tail, 0)
    h0 = problem.model.hypotheses[0]
    if is_symmetric(h0):
        return 0
    if side := side_of_h1(problem.model):
        return side
    raise HyptoolError(f"ewma needs a side, as {h0.text} is not symmetric. Add tail: left, right or two.")
