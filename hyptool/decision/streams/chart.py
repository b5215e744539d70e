"""A control chart with all its settings: what it does with readings, and how soon it alarms."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hyptool.decision.problem import Model, Problem
from hyptool.decision.streams.laws import LARGEST_READING
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, as_floats
from hyptool.probability.walks.chart_solver import ChartFigures, ChartSolver
from hyptool.probability.walks.step import StepLaws
from hyptool.sequential.charts import RunningChart


class Settings(NamedTuple):
    """A chart's settings, under the names of the JSON. k and h are the handbook's, in the units of x."""

    limit: float | None
    tail: Tail | None = None
    weight: float | None = None
    k: float | None = None
    h: float | None = None


class ControlChart(ABC):
    """A chart for the observations of `model`, whose groups of `samples` are its steps."""

    model: Model
    symbol = "S"  # of the statistic
    on_ratio = False  # whether it needs log L of each observation
    has_memory = True  # whether earlier steps count
    on_log_scale = False  # in a plot

    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def formula(self) -> str:
        """Return how the statistic is updated, for a report."""

    @abstractmethod
    def condition(self) -> str:
        """Return when it alarms, for a report."""

    @abstractmethod
    def boundaries(self) -> list[float]:
        """Return the values of the statistic at which the alarm begins, for a plot."""

    @abstractmethod
    def saved_keys(self) -> dict[str, Any]:
        """Return the keys of a spec that fix this chart."""

    @abstractmethod
    def figures(self, truth: Model, horizon: int | None) -> tuple[ChartFigures, str]:
        """Return the run lengths if the observations follow the laws of `truth`, and their method."""

    @abstractmethod
    def running(self, restart: bool) -> RunningChart:
        """Return a new run of the chart."""

    def keys_read(self, problem: Problem) -> list[str]:
        """Return the keys that it shares with other rules, and that shaped it."""
        return ["tail"] if self.settings().tail == problem.tail or self.settings().tail == Tail.TWO else []

    def terms(self, observations: Mapping[str, Array]) -> Array:
        """Return what each observation contributes, along the first axis. NaN marks one that cannot count."""
        if self.on_ratio:
            return as_floats(self.model.log_ratio(observations))
        x = observations["x"]
        return np.where(np.abs(x) <= LARGEST_READING, x, np.nan)

    def steps(self, terms: Array) -> Array:
        """Return the steps of `running`, from the terms of whole groups of observations."""
        return self._of_groups(terms)

    def _of_groups(self, terms: Array) -> Array:
        """Return each group's total log L, or else its mean or sum."""
        if self.model.samples == 1:
            return terms
        statistic = self.model.statistic_named("llr") if self.on_ratio else self.model.statistic
        return statistic.of_rows(terms.reshape(-1, int(self.model.samples)))


@dataclass(frozen=True)
class WalkChart(ControlChart):
    """A chart whose statistic is a random walk, which alarms at a limit."""

    model: Model
    limit: float

    @abstractmethod
    def solver(self) -> ChartSolver:
        """Return what computes the chart's run lengths and limits."""

    @abstractmethod
    def step_law(self, truth: Model, hypothesis: int) -> StepLaws:
        """Return the law of a step, if the observations follow this hypothesis of `truth`."""

    def _limit_for_walk(self, steps: list[StepLaws]) -> float:
        """Return the limit at which the walk with these laws of a step alarms as `running` does."""
        return self.limit

    def figures(self, truth: Model, horizon: int | None) -> tuple[ChartFigures, str]:
        before = self.step_law(truth, 0)
        after = self.step_law(truth, 1) if truth.has_h1 else None
        limit = self._limit_for_walk([before, after] if after else [before])
        return self.solver().figures(limit, before, after, horizon), "numerical"

    def with_limit_for(self, problem: Problem) -> Self:
        """Return the chart with the spec's limit, or else the lowest that gives its run length."""
        limit = given_limit(problem)
        if limit is None:
            limit = self.solver().lowest_limit(
                self.step_law(self.model, 0), float(wanted_run_length(problem))
            )
        return replace(self, limit=limit)

    def boundaries(self) -> list[float]:
        return [-self.limit, self.limit] if self.settings().tail == Tail.TWO else [self.limit]

    def saved_keys(self) -> dict[str, Any]:
        return {"limit": self.limit}


def given_limit(problem: Problem) -> float | None:
    """Return the limit that the spec gives, if any."""
    limit = problem.stream.limit
    if isinstance(limit, tuple):
        raise HyptoolError("a chart's limit is one number, as in limit: 5. Two limits are for the rule sprt.")
    return None if limit is None else float(limit)


def has_goal(problem: Problem) -> bool:
    """Tell whether the spec says how often false alarms may come."""
    return problem.stream.run_length is not None or problem.stream.alpha_is_frequency


def wanted_run_length(problem: Problem) -> Exact:
    """Return the mean number of steps to a false alarm that the spec asks for."""
    if not has_goal(problem):
        not_alpha = " A plain alpha will not do, since a chart alarms in the end." if problem.alpha else ""
        raise HyptoolError(
            f"a chart needs run_length, the mean number of steps to a false alarm.{not_alpha} Add a line "
            "such as run_length: 500, or rate: 10/s with alpha: 1/year, or a limit to evaluate."
        )
    if problem.stream.run_length is not None:
        return problem.stream.run_length
    assert problem.alpha is not None
    return 1 / problem.alpha
