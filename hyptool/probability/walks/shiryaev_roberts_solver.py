"""The run lengths and limits of the Shiryaev-Roberts chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hyptool.numerics.exact import as_floats
from hyptool.probability.walks.chart_solver import ChartSolver
from hyptool.probability.walks.limits import (
    OVERSHOOT,
    RootEstimate,
)
from hyptool.probability.walks.step import LARGEST_EXPONENT, StepLaw
from hyptool.probability.walks.walk import ShiryaevRobertsWalk, Walk

LOG_NEGLIGIBLE_R = -24.0  # a Shiryaev-Roberts statistic below exp of this is as good as 0


@dataclass(frozen=True)
class ShiryaevRobertsSolver(ChartSolver):
    """R = (1 + R) exp(step), which alarms when R >= limit. The search runs over log R."""

    def walk(self, limit: float, steps: Sequence[StepLaw]) -> Walk:
        upper = math.log(limit)
        lowest = min(step.lowest - step.spread / 100 for step in steps)
        lower = min(max(lowest, LOG_NEGLIGIBLE_R), upper - min(step.spread for step in steps))
        return ShiryaevRobertsWalk(lower, upper, restarts=True, body=max(lower, min(upper, 0) - 2))

    def _least_limit(self, step: StepLaw) -> float:
        return -LARGEST_EXPONENT

    def _can_last(self, limit: float, step: StepLaw) -> bool:
        """If L is always above limit / (1 + limit), then R only rises until it alarms."""
        return bool(step.up_to(as_floats([-math.log1p(1 / limit)]))[0] > 0)

    def _limit_at(self, point: float) -> float:
        return math.exp(min(point, LARGEST_EXPONENT))

    def guess(self, step: StepLaw, run_length: float) -> RootEstimate:
        """R less the number of steps is a martingale, so the run length is the limit plus an overshoot."""
        return RootEstimate(math.log(run_length) - OVERSHOOT * min(step.spread, 3), slope=1.0)
