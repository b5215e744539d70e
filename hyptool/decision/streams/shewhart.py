"""Shewhart's chart: the same test on each step alone, so that its run length is geometric."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hyptool.decision.applied import applied_rule
from hyptool.decision.design import design_rule
from hyptool.decision.figures import check_accuracy
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Rates, Rule
from hyptool.decision.short_boundary import short_boundary
from hyptool.decision.streams.chart import ControlChart, Settings, given_limit, has_goal, wanted_run_length
from hyptool.decision.streams.laws import SIDES, TAILS, moments_of_reading, side_of_h1
from hyptool.decision.streams.limit_text import DIGITS
from hyptool.decision.vocabulary import Given
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import as_floats
from hyptool.numerics.numbers import Positive
from hyptool.probability.region import Interval, Piece, region_text
from hyptool.probability.walks.chart_solver import ChartFigures
from hyptool.sequential.charts import LIMIT_ROUNDING, RunningChart, RunningShewhart

MOST_SHOWN = 4  # pieces of the region
SAME_DISTANCE = 1e-9  # relative; two boundaries this close in their distance from the mean share one limit


class OneStep(NamedTuple):
    """The logs of one step's chances of an alarm and of none under H0, and of an alarm under H1."""

    log_fa: float
    log_quiet: float
    log_power: float | None
    error: float
    method: str

    @classmethod
    def of(cls, rates: Rates, error: float, method: str) -> "OneStep":
        log_power = None if rates.log_power is None else rates.log_power.item()
        return cls(rates.log_fa.item(), rates.log_quiet.item(), log_power, error, method)


@dataclass(frozen=True)
class Shewhart(ControlChart):
    """The chart that applies `rule` to each step. `designed` holds its rates, if they came with it."""

    model: Model
    rule: Rule  # for any value, also one that H0 cannot produce
    shown: Rule  # as it was designed
    designed: OneStep | None = None

    has_memory = False

    @property
    def symbol(self) -> str:  # type: ignore[override]
        return self.rule.statistic

    @property
    def on_ratio(self) -> bool:  # type: ignore[override]
        return self.rule.statistic == "llr"

    def settings(self) -> Settings:
        """The limit is in sds of a step from H0's mean, if the region can be put that way."""
        moments = None if self.on_ratio or self.rule.labels else self.model.statistic.null_moments()
        pieces = [piece for piece in self.shown.reject if isinstance(piece, Interval)]
        if not moments or not moments[1] or not pieces:
            return Settings(None)
        mean, sd = map(float, moments)
        distances = {}
        for piece in pieces:
            low, high = piece.ends()
            side = 1 if low > mean else -1
            is_tail = len(pieces) <= 2 and self.rule.rejects(as_floats([side * np.inf]))[0]
            if low <= mean <= high or side in distances or not is_tail:
                return Settings(None)
            distances[side] = low - mean if side > 0 else mean - high
        tail = TAILS[sum(distances)]
        near, far = min(distances.values()), max(distances.values())
        return Settings(far / sd, tail, h=far) if far - near <= SAME_DISTANCE * far else Settings(None, tail)

    def formula(self) -> str:
        return f"each step's {self.rule.statistic} alone"

    def condition(self) -> str:
        pieces = self.shown.reject
        more = " or ..." if len(pieces) > MOST_SHOWN else ""
        if self.designed and self.shown.scale:  # the statistic is continuous, so plain rounding is safe
            digits = DIGITS + max((self._extra_digits(end) for end in self.boundaries()), default=0)
            return region_text(pieces[:MOST_SHOWN], self.rule.statistic, digits) + more
        return region_text(map(self._shortened, pieces[:MOST_SHOWN]), self.rule.statistic) + more

    def _shortened(self, piece: Piece) -> Piece:
        """Return the piece with short ends that leave each likely value of the statistic on its side."""
        statistic = self.model.statistic_named(self.rule.statistic)
        if statistic is None or not isinstance(piece, Interval):
            return piece
        low = piece.low and short_boundary(statistic, piece.low, -1 if piece.low_closed else 1)[0]
        high = piece.high and short_boundary(statistic, piece.high, 1 if piece.high_closed else -1)[0]
        return replace(piece, low=low, high=high)

    def _extra_digits(self, end: float) -> int:
        """Return how many digits a boundary spends on being far from 0."""
        scale = self.settings().h or self.shown.scale
        return int(math.log10(min(max(abs(end) / scale, 1), 1e10)))

    def boundaries(self) -> list[float]:
        ends = [end for piece in self.shown.reject if isinstance(piece, Interval) for end in piece.ends()]
        return sorted(set(filter(math.isfinite, ends)))

    def keys_read(self, problem: Problem) -> list[str]:
        if self.designed is None and problem.stream.limit is None:
            return ["reject", "tail"]
        return ["tail", "approximation"] if self.designed and problem.tail else ["tail"]

    def saved_keys(self) -> dict[str, Any]:
        return {"limit": None, "reject": self.rule}

    def figures(self, truth: Model, horizon: int | None) -> tuple[ChartFigures, str]:
        one = self.designed if truth is self.model and self.designed else self._one_step(truth)
        delay = None if one.log_power is None else Positive.from_log(-one.log_power)
        p_fa = -math.expm1(horizon * one.log_quiet) if horizon else None
        return ChartFigures(Positive.from_log(-one.log_fa), delay, delay, p_fa, one.error), one.method

    def _one_step(self, truth: Model) -> OneStep:
        if self.on_ratio and truth is not self.model:  # L stays that of the chart's own laws
            solution = self.model.given_llr_rule(truth, self.rule.reject)
        else:
            solution = truth.given_rule(self.rule.statistic, self.rule.reject)
        check_accuracy("shewhart", solution)
        return OneStep.of(solution.rates, solution.relative_error.item(), solution.method)

    def running(self, restart: bool) -> RunningChart:
        return RunningShewhart(self.rule.rejects, restart)


def shewhart(problem: Problem) -> ControlChart:
    """Return the spec's chart: at its limit, or else for its run length, or else with its `reject`."""
    model = problem.model
    if (limit := given_limit(problem)) is not None:
        problem = replace(problem, reject=_region_at(problem, limit))
    if limit is not None or (problem.reject and not has_goal(problem)):
        rule = applied_rule(problem, "given")
        return Shewhart(model, rule, rule)
    if problem.tail is None and not model.has_h1:
        raise HyptoolError("the rule shewhart needs tail or h1. Add a line such as tail: two")
    name = "significance" if problem.tail else "neyman-pearson"
    test = replace(problem, alpha=1 / wanted_run_length(problem), randomize=False)
    design = design_rule(test, name)
    one_step = OneStep.of(design.rates, design.relative_error, design.method)
    return Shewhart(model, applied_rule(test, name, design), design.decider, one_step)


def _region_at(problem: Problem, limit: float) -> Given:
    """Return the region that is `limit` sds or more from H0's mean, on the sides that the spec asks for."""
    model = problem.model
    mean, sd = moments_of_reading(model, "a limit for shewhart")
    side = SIDES.get(problem.tail, 0) if problem.tail else side_of_h1(model)
    if not side and not problem.tail:
        raise HyptoolError("a limit for shewhart needs tail. Add a line such as tail: two")

    def end(sign: int) -> float:
        value = float(mean) + sign * limit * sd
        is_count = model.columns[0].whole and abs(value - round(value)) <= LIMIT_ROUNDING * limit * sd
        return float(round(value)) if is_count else float(f"{value:.15g}")

    pieces = {-1: Interval(None, end(-1), high_closed=True), 1: Interval(end(1), None, low_closed=True)}
    return Given(model.statistic.name, (pieces[side],) if side else tuple(pieces.values()))
