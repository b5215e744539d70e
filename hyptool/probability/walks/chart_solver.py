"""What all control charts share: the run lengths at a limit, and the search for the limit."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import ignore_float_errors
from hyptool.probability.walks.chain import Chain, both_sides
from hyptool.probability.walks.grids import GridSequence, WalkGrid
from hyptool.probability.walks.limits import (
    DIGITS_AT_JUMP,
    RootEstimate,
    just_above,
    secant_root,
)
from hyptool.probability.walks.refinement import Refined, refined, require_accurate
from hyptool.probability.walks.step import StepLaw, StepLaws, TwoSided, sides_of
from hyptool.probability.walks.walk import Walk

LONGEST_RUN = 1e15  # that a limit is sought for
# The longest run that a search starts on each grid. Its panels cannot follow a steeper exponential growth.
LONGEST_ON_GRID = (1e9, 1e13)
LEAST_LIMIT = 1e-6  # as a share of a step's spread; it stands for "any limit above 0"
ROUGH_SEARCH, FINE_SEARCH = 1e-3, 1e-9  # how far the log of the run length may miss its target
# The relative error at which each grid is fine enough to choose a limit for counts. Later ones are slow.
DISCRETE_SEARCH = (1e-4, 1e-4, 1e-4, 3e-3)


class RunLength(NamedTuple):
    """The mean number of steps to an alarm."""

    value: float
    relative_error: float


class ChartFigures(NamedTuple):
    """What a chart does at one limit. A figure that was not asked for is None."""

    run_length: float  # mean steps to a false alarm
    delay: float | None  # mean steps to the alarm, if the change comes before the first step
    steady_delay: float | None  # the same, if it comes after a long time without an alarm
    p_fa: float | None  # the chance of a false alarm within the horizon
    relative_error: float  # the largest of all


class ChartSolver(ABC):
    """Computes the run lengths and limits of one kind of chart, from the law of a step."""

    @abstractmethod
    def walk(self, limit: float, steps: Sequence[StepLaw]) -> Walk:
        """Return the chart as a walk, whose range serves each of these laws of a step."""

    @abstractmethod
    def guess(self, step: StepLaw, run_length: float) -> RootEstimate:
        """Return a rough limit for this run length, and the slope of the log run length there."""

    def _least_limit(self, step: StepLaw) -> float:
        """Return the lowest point of the search."""
        return LEAST_LIMIT

    def _limit_at(self, point: float) -> float:
        """Return the limit that a point of the search stands for."""
        return point

    def _can_last(self, limit: float, step: StepLaw) -> bool:
        """Tell whether the chart can go on for any time without an alarm, as a steady delay presumes."""
        return True

    def run_length(self, limit: float, step: StepLaws) -> RunLength:
        """Return the mean number of steps to an alarm, if every step has this law."""
        figures = self.figures(limit, step)
        return RunLength(figures.run_length, figures.relative_error)

    @ignore_float_errors
    def figures(
        self, limit: float, before: StepLaws, after: StepLaws | None = None, horizon: int | None = None
    ) -> ChartFigures:
        """Return the figures for the laws of a step before the change and, if given, after it."""
        if not 0 < limit < math.inf:
            raise HyptoolError("limit must be above 0.")
        grids = self.grids(limit, before, after)
        steady = self._can_last(limit, sides_of(before)[0])
        compute = partial(chart_figures_on, before=before, after=after, horizon=horizon, steady=steady)
        found = refined(grids, compute)
        require_accurate(found.relative_error, "the run length")
        run_length, delay, steady_delay, p_fa = found.figures
        longest = max(length for length in (run_length, delay, 1) if length < math.inf)
        error = found.relative_error + longest * grids.neglected()
        require_accurate(error, "so long a run length")
        return ChartFigures(
            run_length,
            delay if after else None,
            steady_delay if after and steady else None,
            min(p_fa, 1.0) if horizon else None,
            error,
        )

    @ignore_float_errors
    def lowest_limit(self, before: StepLaws, run_length: float) -> float:
        """Return the lowest limit at which the mean number of steps to a false alarm reaches `run_length`.

        On a lattice it is a value that the statistic can take. If every limit above 0 does, it is a tiny one.
        """
        if not 1 < run_length <= LONGEST_RUN:
            raise HyptoolError("run_length must be above 1, and at most 1e15.")
        steps = sides_of(before)
        level = bisect_left(LONGEST_ON_GRID, run_length)
        if all(step.is_normal for step in steps):
            found = self.search(before, run_length, level, tolerance=FINE_SEARCH)
            if self.grids(self._limit_at(found.point), before).at(0).accurate:
                return self._limit_at(found.point)
        rough = self.search(before, run_length, level, tolerance=ROUGH_SEARCH)
        compute = partial(chart_figures_on, before=before, after=None, horizon=None)
        tolerances = DISCRETE_SEARCH if any(step.discrete for step in steps) else (0.0,)
        accuracy = refined(self.grids(self._limit_at(rough.point), before), compute, tolerances)
        require_accurate(accuracy.relative_error, "the run length")
        return self._final_limit(before, run_length, rough, accuracy)

    def _final_limit(
        self, before: StepLaws, run_length: float, rough: RootEstimate, accuracy: Refined
    ) -> float:
        """Return the limit, given a rough one and the grid that is accurate there."""
        tolerance = max(FINE_SEARCH, accuracy.relative_error / 10)
        found = self.search(before, run_length, accuracy.level, tolerance, start=rough)
        limit = self._limit_at(found.point)
        return just_above(limit, DIGITS_AT_JUMP) if found.jumps else limit

    def search(
        self,
        before: StepLaws,
        run_length: float,
        level: int,
        tolerance: float,
        start: RootEstimate | None = None,
    ) -> RootEstimate:
        """Return the point at which the run length reaches its target, on the grid of this level."""
        steps = sides_of(before)
        start = start or self.guess(steps[0], run_length * len(steps))
        log_excess = partial(self._log_excess, before, run_length, level)
        return secant_root(log_excess, start, self._least_limit(steps[0]), tolerance)

    def _log_excess(self, before: StepLaws, run_length: float, level: int, point: float) -> float:
        """Return the log of the run length at this point of the search over its target."""
        grid = self.grids(self._limit_at(point), before).at(level)
        length = _chain(grid, before).run_lengths()[0]
        return math.log(length / run_length) if length > 0 else math.inf

    def grids(self, limit: float, before: StepLaws, after: StepLaws | None = None) -> GridSequence:
        steps = sides_of(before) + (sides_of(after) if after else [])
        return GridSequence(self.walk(limit, steps), steps, need_matrices=isinstance(before, TwoSided))


def _chain(grid: WalkGrid, steps: StepLaws) -> Chain:
    if isinstance(steps, TwoSided):
        return both_sides(grid.chain(steps.step), grid.chain(steps.mirror_image))
    return grid.chain(steps)


def chart_figures_on(
    grid: WalkGrid, before: StepLaws, after: StepLaws | None, horizon: int | None, steady: bool = True
) -> Sequence[float]:
    """Return the run length, the delay, the steady delay and P_FA on one grid; 0 for those not asked for."""
    in_control = _chain(grid, before)
    run_length = float(in_control.run_lengths()[0])
    delay = steady_delay = p_fa = 0.0
    if after:
        delays = _chain(grid, after).run_lengths()
        delay = steady_delay = float(delays[0])
        if steady and delay < math.inf and run_length > 1:
            steady_delay = float(in_control.quasi_stationary() @ delays)
    if horizon:
        chances, _ = in_control.within(horizon, in_control.stopping[:, None])
        p_fa = float(chances[0])
    return run_length, delay, steady_delay, p_fa
