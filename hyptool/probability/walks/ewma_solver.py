"""The run lengths and limits of the EWMA chart, and its best weight."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hyptool.numerics.exact import ignore_float_errors
from hyptool.probability.walks.chart_solver import ChartSolver, chart_figures_on
from hyptool.probability.walks.limits import (
    RootEstimate,
)
from hyptool.probability.walks.projection import with_fewer_atoms
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import EwmaWalk, Walk

EWMA_RANGE = 8  # long-run sds on its far side, which a one-sided EWMA of normal steps never reaches
LEAST_WEIGHT = 0.02  # in the search for the best
SCANNED_WEIGHTS = 7
WEIGHT_TOLERANCE = 0.01  # relative; the delay is flat near its least value
DISCRETE_TOLERANCE, SMOOTH_TOLERANCE = 1e-4, 1e-5  # of the log of the run length, at each weight


@dataclass(frozen=True)
class EwmaSolver(ChartSolver):
    """z = (1 - weight) z + weight * step, which alarms when z, or |z|, reaches `limit` long-run sds.

    `sd` is that of a step under H0, so z has the long-run sd `sd` * sqrt(weight / (2 - weight)).
    """

    weight: float
    sd: float
    two_sided: bool

    def walk(self, limit: float, steps: Sequence[StepLaw]) -> Walk:
        gain = 1 / math.sqrt(self.weight * (2 - self.weight))  # the long-run sd of z / weight, over a step's
        upper = limit * self.sd * gain
        if self.two_sided:
            return EwmaWalk(-upper, upper, restarts=False, weight=self.weight)
        level = min(0, *(step.center for step in steps)) / self.weight
        sd = max(self.sd, *(step.spread for step in steps))
        lowest = min(0, *(step.lowest for step in steps))
        lower = level - EWMA_RANGE * sd * gain
        if not all(step.is_normal for step in steps):
            # Leave room for one far step, but none for impossible ones.
            lower = max(lower + 2 * lowest, lowest / self.weight - sd / 100)
        body = max(lower, level - 3 * sd * gain)
        return EwmaWalk(lower, upper, restarts=True, body=body, weight=self.weight)

    def guess(self, step: StepLaw, run_length: float) -> RootEstimate:
        """The normal quantile for one alarm in so many independent values of z, roughly."""
        independent = run_length * min(1, 2 * self.weight) * (2 if self.two_sided else 1)
        limit = max(math.sqrt(2 * math.log1p(independent)) - 0.55, 0.3)
        return RootEstimate(limit, slope=max(limit, 2))


@ignore_float_errors
def best_weight(
    sd: float,
    two_sided: bool,
    before: StepLaw,
    after: StepLaw,
    *,
    run_length: float | None = None,
    limit: float | None = None,
) -> float:
    """Return the EWMA's weight, from 0.02 to 1, with the shortest steady delay at this run length or limit.

    A scan over the weights is followed by a golden-section search, both on the coarsest grid.
    """
    before, after = with_fewer_atoms(before), with_fewer_atoms(after)
    delays: dict[float, float] = {}
    limits: dict[float, RootEstimate] = {}

    def limit_of(chart: EwmaSolver, target: float) -> float:
        """Return the limit for the run length, starting from those of the neighbouring weights."""
        start = chart.guess(before, target)
        if limits:
            weights = sorted(limits)
            point = np.interp(math.log(chart.weight), np.log(weights), [limits[w].point for w in weights])
            slope = np.interp(chart.weight, weights, [limits[w].slope for w in weights])
            start = RootEstimate(float(point), float(np.clip(slope, start.slope / 10, start.slope)))
        tolerance = DISCRETE_TOLERANCE if before.discrete else SMOOTH_TOLERANCE
        limits[chart.weight] = chart.search(before, target, level=0, tolerance=tolerance, start=start)
        return limits[chart.weight].point

    def steady_delay(weight: float) -> float:
        weight = float(f"{weight:.3g}")
        if weight not in delays:
            chart = EwmaSolver(weight, sd, two_sided)
            own_limit = limit if run_length is None else limit_of(chart, run_length)
            assert own_limit is not None
            _, _, delay, _ = chart_figures_on(
                chart.grids(own_limit, before, after).at(0), before, after, None
            )
            delays[weight] = delay if delay > 0 else math.inf
        return delays[weight]

    scanned = np.geomspace(LEAST_WEIGHT, 1, SCANNED_WEIGHTS).tolist()
    best = int(np.argmin([steady_delay(weight) for weight in scanned]))
    low, high = scanned[max(best - 1, 0)], scanned[min(best + 1, len(scanned) - 1)]
    golden = (3 - math.sqrt(5)) / 2
    while high / low > 1 + 2 * WEIGHT_TOLERANCE:
        left, right = low * (high / low) ** golden, high * (low / high) ** golden
        if steady_delay(left) < steady_delay(right):
            high = right
        else:
            low = left
    return min(delays, key=delays.__getitem__)
