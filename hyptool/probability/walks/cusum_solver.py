"""The run lengths and limits of Page's CUSUM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

from hyptool.probability.walks.chart_solver import LEAST_LIMIT, ChartSolver
from hyptool.probability.walks.limits import (
    OVERSHOOT,
    RootEstimate,
    lowest_between_values,
    lowest_multiple,
)
from hyptool.probability.walks.reachable import lattice_span, likely_states
from hyptool.probability.walks.refinement import Refined
from hyptool.probability.walks.step import StepLaw, StepLaws, sides_of
from hyptool.probability.walks.walk import Walk

CLEAR_OF_TIE = 1000  # the least limit, in ties
FAR_OFF = 0.05  # a rough limit that misses the log of the run length by more is sought again
FIRST_MARGIN = 0.01  # in that log, on each side of a rough limit; it doubles until it brackets the target
CANDIDATES = 20_000  # values of S, just above which a limit is tried
LEAST_DRIFT, LARGEST_DRIFT = 1e-3, 3  # in sds of a step, for the first guess
EXACT = 1e-9  # a smaller relative error is only rounding


@dataclass(frozen=True)
class CusumSolver(ChartSolver):
    """S = max(0, S + step), which alarms when S >= limit."""

    def walk(self, limit: float, steps: Sequence[StepLaw]) -> Walk:
        return Walk(0.0, limit, restarts=True)

    def _least_limit(self, step: StepLaw) -> float:
        """A huge spread may come from downward steps alone, so it raises the limit only clear of a tie."""
        return max(LEAST_LIMIT * min(step.spread, 1), CLEAR_OF_TIE * step.tie)

    def _final_limit(
        self, before: StepLaws, run_length: float, rough: RootEstimate, accuracy: Refined
    ) -> float:
        """With discrete steps, the run length jumps at each value that S can take, so search among those."""
        steps = sides_of(before)
        if not all(step.discrete for step in steps):
            return super()._final_limit(before, run_length, rough, accuracy)
        level = accuracy.level
        if accuracy.relative_error > EXACT:  # so that finer grids, too, will find that the limit reaches it
            run_length *= 1 + accuracy.relative_error
        log_excess = cache(partial(self._log_excess, before, run_length, level))
        if span := lattice_span(steps):
            return lowest_multiple(log_excess, span, rough.point)
        if abs(log_excess(rough.point)) > FAR_OFF and not rough.jumps:
            rough = self.search(before, run_length, level, FAR_OFF, start=rough)
        margin = FIRST_MARGIN / rough.slope
        high = rough.point + margin  # the rough point may be within rounding of the jump
        while log_excess(high) < 0:
            high, margin = high + margin, 2 * margin
        low, margin = rough.point, FIRST_MARGIN / rough.slope
        while low > 0 and log_excess(low) >= 0:
            low, margin = low - margin, 2 * margin
        sums = likely_states(self.walk(high, steps), steps, CANDIDATES)
        return lowest_between_values(log_excess, sums[sums > max(low, 0)], max(low, 0), high)

    def guess(self, step: StepLaw, run_length: float) -> RootEstimate:
        """Siegmund's approximation: run length = (exp(x) - x - 1) / (2 drift^2), with x = 2 drift height."""
        drift = max(-step.center / step.spread, LEAST_DRIFT)
        if not step.is_normal:
            drift = min(drift, LARGEST_DRIFT)
        target = 2 * drift**2 * run_length
        x = math.log1p(target + math.sqrt(2 * target))
        for _ in range(3):  # Newton's method
            x -= (math.expm1(x) - x - target) / math.expm1(x)
        height = max(x / (2 * drift) - 2 * OVERSHOOT, 0.1)
        return RootEstimate(height * step.spread, 2 * drift * math.expm1(x) / target / step.spread)
