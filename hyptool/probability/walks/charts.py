"""The run lengths of control charts, and the limits that give them."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import as_floats, ignore_float_errors
from hyptool.probability.walks.chain import Chain, both_sides
from hyptool.probability.walks.grids import Grid, Grids
from hyptool.probability.walks.limits import (
    DIGITS_AT_JUMP,
    OVERSHOOT,
    Crossing,
    crossing,
    just_above,
    lowest_between_values,
    lowest_multiple,
)
from hyptool.probability.walks.projection import with_fewer_atoms
from hyptool.probability.walks.reachable import lattice_span, likely_states
from hyptool.probability.walks.refinement import Refined, refined, require_accurate
from hyptool.probability.walks.step import Step, TwoSided
from hyptool.probability.walks.walk import EwmaWalk, ShiryaevRobertsWalk, Walk

Steps = Step | TwoSided

LONGEST_RUN = 1e15  # that a limit is sought for
# The longest run that a search starts on each grid. Its panels cannot follow a steeper exponential growth.
LONGEST_ON_GRID = (1e9, 1e13)
LEAST_LIMIT = 1e-6  # as a share of a step's spread; it stands for "any limit above 0"
CLEAR_OF_TIE = 1000  # the least limit, in ties
# The relative error at which each grid is fine enough to choose a limit for counts. Later ones are slow.
DISCRETE_SEARCH = (1e-4, 1e-4, 1e-4, 3e-3)
FAR_OFF = 0.05  # in the log of the run length
CANDIDATES = 20_000  # values of S, just above which a limit is tried
EXACT = 1e-9  # a smaller relative error is only rounding
LOG_NEGLIGIBLE_R = -24.0  # a Shiryaev-Roberts statistic below exp of this is as good as 0
EWMA_RANGE = 8  # long-run sds on its far side, which a one-sided EWMA of normal steps never reaches
LEAST_WEIGHT = 0.02  # in the search for the best
WEIGHT_TOLERANCE = 0.01  # relative; the delay is flat near its least value


class RunLength(NamedTuple):
    value: float
    relative_error: float


class ChartFigures(NamedTuple):
    """What a chart does at one limit. A figure that was not asked for is None."""

    run_length: float  # mean steps to a false alarm
    delay: float | None  # mean steps to the alarm, if the change comes before the first step
    steady_delay: float | None  # the same, if it comes after a long time without an alarm
    p_fa: float | None  # the chance of a false alarm within the horizon
    relative_error: float  # the largest of all


class Chart(ABC):
    """A statistic that is updated with each step, and alarms when it reaches a limit."""

    @abstractmethod
    def walk(self, limit: float, steps: Sequence[Step]) -> Walk:
        """Return the chart as a walk, whose range serves each of these laws of a step."""

    @abstractmethod
    def _guess(self, step: Step, run_length: float) -> Crossing:
        """Return a rough limit for this run length, and the slope of the log run length there."""

    def _least_limit(self, step: Step) -> float:
        return LEAST_LIMIT

    def _limit_at(self, point: float) -> float:
        """Return the limit that a point of the search stands for."""
        return point

    def _can_last(self, limit: float, step: Step) -> bool:
        """Tell whether the chart can go on for any time without an alarm, as a steady delay presumes."""
        return True

    def run_length(self, limit: float, step: Steps) -> RunLength:
        """Return the mean number of steps to an alarm, if every step has this law."""
        figures = self.figures(limit, step)
        return RunLength(figures.run_length, figures.relative_error)

    @ignore_float_errors
    def figures(
        self, limit: float, before: Steps, after: Steps | None = None, horizon: int | None = None
    ) -> ChartFigures:
        """Return the figures for the laws of a step before the change and, if given, after it."""
        if not 0 < limit < math.inf:
            raise HyptoolError("limit must be above 0.")
        grids = self._grids(limit, before, after)
        steady = self._can_last(limit, _sides(before)[0])
        compute = partial(_figures_on, before=before, after=after, horizon=horizon, steady=steady)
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
    def lowest_limit(self, before: Steps, run_length: float) -> float:
        """Return the lowest limit at which the mean number of steps to a false alarm reaches `run_length`.

        On a lattice it is a value that the statistic can take. If every limit above 0 does, it is a tiny one.
        """
        if not 1 < run_length <= LONGEST_RUN:
            raise HyptoolError("run_length must be above 1, and at most 1e15.")
        steps = _sides(before)
        level = bisect_left(LONGEST_ON_GRID, run_length)
        if all(step.is_normal for step in steps):
            found = self._search(before, run_length, level, tolerance=1e-9)
            if self._grids(self._limit_at(found.point), before).at(0).accurate:
                return self._limit_at(found.point)
        rough = self._search(before, run_length, level, tolerance=1e-3)
        compute = partial(_figures_on, before=before, after=None, horizon=None)
        tolerances = DISCRETE_SEARCH if any(step.discrete for step in steps) else (0.0,)
        accuracy = refined(self._grids(self._limit_at(rough.point), before), compute, tolerances)
        require_accurate(accuracy.relative_error, "the run length")
        return self._final_limit(before, run_length, rough, accuracy)

    def _final_limit(self, before: Steps, run_length: float, rough: Crossing, accuracy: Refined) -> float:
        """Return the limit, given a rough one and the grid that is accurate there."""
        tolerance = max(1e-9, accuracy.relative_error / 10)
        found = self._search(before, run_length, accuracy.level, tolerance, start=rough)
        limit = self._limit_at(found.point)
        return just_above(limit, DIGITS_AT_JUMP) if found.jumps else limit

    def _search(
        self, before: Steps, run_length: float, level: int, tolerance: float, start: Crossing | None = None
    ) -> Crossing:
        """Return the point at which the run length reaches its target, on the grid of this level."""
        steps = _sides(before)
        start = start or self._guess(steps[0], run_length * len(steps))
        log_excess = partial(self._log_excess, before, run_length, level)
        return crossing(log_excess, start, self._least_limit(steps[0]), tolerance)

    def _log_excess(self, before: Steps, run_length: float, level: int, point: float) -> float:
        """Return the log of the run length at this point of the search over its target."""
        grid = self._grids(self._limit_at(point), before).at(level)
        length = _chain(grid, before).run_lengths()[0]
        return math.log(length / run_length) if length > 0 else math.inf

    def _grids(self, limit: float, before: Steps, after: Steps | None = None) -> Grids:
        steps = _sides(before) + (_sides(after) if after else [])
        return Grids(self.walk(limit, steps), steps, need_matrices=isinstance(before, TwoSided))


@dataclass(frozen=True)
class Cusum(Chart):
    """S = max(0, S + step), which alarms when S >= limit."""

    def walk(self, limit: float, steps: Sequence[Step]) -> Walk:
        return Walk(0.0, limit, restarts=True)

    def _least_limit(self, step: Step) -> float:
        """A huge spread may come from downward steps alone, so it raises the limit only clear of a tie."""
        return max(LEAST_LIMIT * min(step.spread, 1), CLEAR_OF_TIE * step.tie)

    def _final_limit(self, before: Steps, run_length: float, rough: Crossing, accuracy: Refined) -> float:
        """With discrete steps, the run length jumps at each value that S can take, so search among those."""
        steps = _sides(before)
        if not all(step.discrete for step in steps):
            return super()._final_limit(before, run_length, rough, accuracy)
        level = accuracy.level
        if accuracy.relative_error > EXACT:  # so that finer grids, too, will find that the limit reaches it
            run_length *= 1 + accuracy.relative_error
        log_excess = cache(partial(self._log_excess, before, run_length, level))
        if span := lattice_span(steps):
            return lowest_multiple(log_excess, span, rough.point)
        if abs(log_excess(rough.point)) > FAR_OFF and not rough.jumps:
            rough = self._search(before, run_length, level, FAR_OFF, start=rough)
        margin = 0.01 / rough.slope
        high = rough.point + margin  # the rough point may be within rounding of the jump
        while log_excess(high) < 0:
            high, margin = high + margin, 2 * margin
        low, margin = rough.point, 0.01 / rough.slope
        while low > 0 and log_excess(low) >= 0:
            low, margin = low - margin, 2 * margin
        sums = likely_states(self.walk(high, steps), steps, CANDIDATES)
        return lowest_between_values(log_excess, sums[sums > max(low, 0)], max(low, 0), high)

    def _guess(self, step: Step, run_length: float) -> Crossing:
        """Siegmund's approximation: run length = (exp(x) - x - 1) / (2 drift^2), with x = 2 drift height."""
        drift = min(max(-step.center / step.spread, 1e-3), 3 if not step.is_normal else math.inf)
        target = 2 * drift**2 * run_length
        x = math.log1p(target + math.sqrt(2 * target))
        for _ in range(3):
            x -= (math.expm1(x) - x - target) / math.expm1(x)
        height = max(x / (2 * drift) - 2 * OVERSHOOT, 0.1)
        return Crossing(height * step.spread, 2 * drift * math.expm1(x) / target / step.spread)


@dataclass(frozen=True)
class ShiryaevRoberts(Chart):
    """R = (1 + R) exp(step), which alarms when R >= limit. The search runs over log R."""

    def walk(self, limit: float, steps: Sequence[Step]) -> Walk:
        upper = math.log(limit)
        lowest = min(step.lowest - step.spread / 100 for step in steps)
        lower = min(max(lowest, LOG_NEGLIGIBLE_R), upper - min(step.spread for step in steps))
        return ShiryaevRobertsWalk(lower, upper, restarts=True, body=max(lower, min(upper, 0) - 2))

    def _least_limit(self, step: Step) -> float:
        return -700.0  # near the least double

    def _can_last(self, limit: float, step: Step) -> bool:
        """If L is always above limit / (1 + limit), then R only rises until it alarms."""
        return bool(step.up_to(as_floats([-math.log1p(1 / limit)]))[0] > 0)

    def _limit_at(self, point: float) -> float:
        return math.exp(min(point, 700))

    def _guess(self, step: Step, run_length: float) -> Crossing:
        """R less the number of steps is a martingale, so the run length is the limit plus an overshoot."""
        return Crossing(math.log(run_length) - OVERSHOOT * min(step.spread, 3), slope=1.0)


@dataclass(frozen=True)
class Ewma(Chart):
    """z = (1 - weight) z + weight * step, which alarms when z, or |z|, reaches `limit` long-run sds.

    `sd` is that of a step under H0, so z has the long-run sd `sd` * sqrt(weight / (2 - weight)).
    """

    weight: float
    sd: float
    two_sided: bool

    def walk(self, limit: float, steps: Sequence[Step]) -> Walk:
        gain = 1 / math.sqrt(self.weight * (2 - self.weight))  # the long-run sd of z / weight, over a step's
        upper = limit * self.sd * gain
        if self.two_sided:
            return EwmaWalk(-upper, upper, restarts=False, weight=self.weight)
        level = min(0, *(step.center for step in steps)) / self.weight
        sd = max(self.sd, *(step.spread for step in steps))
        lowest = min(0, *(step.lowest for step in steps))
        lower = level - EWMA_RANGE * sd * gain
        if not all(
            step.is_normal for step in steps
        ):  # leave room for one far step, but none for impossible ones
            lower = max(lower + 2 * lowest, lowest / self.weight - sd / 100)
        body = max(lower, level - 3 * sd * gain)
        return EwmaWalk(lower, upper, restarts=True, body=body, weight=self.weight)

    def _guess(self, step: Step, run_length: float) -> Crossing:
        """The normal quantile for one alarm in so many independent values of z, roughly."""
        independent = run_length * min(1, 2 * self.weight) * (2 if self.two_sided else 1)
        limit = max(math.sqrt(2 * math.log1p(independent)) - 0.55, 0.3)
        return Crossing(limit, slope=max(limit, 2))


@ignore_float_errors
def best_weight(
    sd: float,
    two_sided: bool,
    before: Step,
    after: Step,
    *,
    run_length: float | None = None,
    limit: float | None = None,
) -> float:
    """Return the EWMA's weight, from 0.02 to 1, with the shortest steady delay at this run length or limit.

    A scan over the weights is followed by a golden-section search, both on the coarsest grid.
    """
    before, after = with_fewer_atoms(before), with_fewer_atoms(after)
    delays: dict[float, float] = {}
    limits: dict[float, Crossing] = {}

    def limit_of(chart: Ewma, target: float) -> float:
        """Return the limit for the run length, starting from those of the neighbouring weights."""
        start = chart._guess(before, target)
        if limits:
            weights = sorted(limits)
            point = np.interp(math.log(chart.weight), np.log(weights), [limits[w].point for w in weights])
            slope = np.interp(chart.weight, weights, [limits[w].slope for w in weights])
            start = Crossing(float(point), float(np.clip(slope, start.slope / 10, start.slope)))
        limits[chart.weight] = chart._search(before, target, 0, 1e-4 if before.discrete else 1e-5, start)
        return limits[chart.weight].point

    def steady_delay(weight: float) -> float:
        weight = float(f"{weight:.3g}")
        if weight not in delays:
            chart = Ewma(weight, sd, two_sided)
            own_limit = limit if run_length is None else limit_of(chart, run_length)
            assert own_limit is not None
            _, _, delay, _ = _figures_on(chart._grids(own_limit, before, after).at(0), before, after, None)
            delays[weight] = delay if delay > 0 else math.inf
        return delays[weight]

    scanned = np.geomspace(LEAST_WEIGHT, 1, 7).tolist()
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


def _sides(steps: Steps) -> list[Step]:
    return list(steps) if isinstance(steps, TwoSided) else [steps]


def _chain(grid: Grid, steps: Steps) -> Chain:
    if isinstance(steps, TwoSided):
        return both_sides(grid.chain(steps.step), grid.chain(steps.mirror_image))
    return grid.chain(steps)


def _figures_on(
    grid: Grid, before: Steps, after: Steps | None, horizon: int | None, steady: bool = True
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
        chances, _ = in_control.within(horizon, as_floats(in_control.above + in_control.below)[:, None])
        p_fa = float(chances[0])
    return run_length, delay, steady_delay, p_fa
