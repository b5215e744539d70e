"""The Shiryaev-Roberts chart: the sum of the likelihood ratios for a change at each earlier step."""

import math
from dataclasses import dataclass

from hyptool.decision.problem import Model, Problem
from hyptool.decision.streams.chart import ControlChart, Settings, WalkChart
from hyptool.decision.streams.laws import (
    check_has_ratio,
)
from hyptool.decision.streams.limit_text import limit_text
from hyptool.probability.walks.chart_solver import ChartSolver
from hyptool.probability.walks.shiryaev_roberts_solver import ShiryaevRobertsSolver
from hyptool.probability.walks.step import StepLaw
from hyptool.sequential.charts import (
    RunningChart,
    RunningShiryaevRoberts,
)


@dataclass(frozen=True)
class ShiryaevRoberts(WalkChart):
    """R = (1 + R) L, which has the shortest mean delay for a change long after the start (Pollak)."""

    symbol = "R"
    on_log_scale = True
    on_ratio = True

    def solver(self) -> ChartSolver:
        return ShiryaevRobertsSolver()

    def settings(self) -> Settings:
        return Settings(self.limit)

    def formula(self) -> str:
        return "R = (1 + R) L"

    def condition(self) -> str:
        return f"R >= {limit_text(self.limit)}"

    def step_law(self, truth: Model, hypothesis: int) -> StepLaw:
        return self.model.log_ratio_step(hypothesis, truth)

    def running(self, restart: bool) -> RunningChart:
        return RunningShiryaevRoberts(self.limit, restart)


def shiryaev_roberts(problem: Problem) -> ControlChart:
    """Return the spec's Shiryaev-Roberts chart."""
    check_has_ratio(problem.model, "shiryaev-roberts")
    return ShiryaevRoberts(problem.model, math.nan).with_limit_for(problem)
