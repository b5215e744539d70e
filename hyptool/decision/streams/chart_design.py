"""A control chart with its run length and its delays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar

from hyptool.decision.holding import HoldableDesign
from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart import ControlChart, has_goal, wanted_run_length
from hyptool.decision.streams.cusum import cusum
from hyptool.decision.streams.ewma import ewma
from hyptool.decision.streams.shewhart import shewhart
from hyptool.decision.streams.shiryaev_roberts import shiryaev_roberts
from hyptool.decision.vocabulary import StreamKeys
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.numbers import Probability, rounded_up
from hyptool.probability.walks.chart_solver import ChartFigures
from hyptool.probability.walks.refinement import require_accurate

SEARCH_TOLERANCE = 2e-9  # relative; how near its target the search for a limit brings a run length
CHARTS: dict[str, Callable[[Problem], ControlChart]] = {
    "cusum": cusum,
    "shiryaev-roberts": shiryaev_roberts,
    "ewma": ewma,
    "shewhart": shewhart,
}


@dataclass(frozen=True)
class ChartDesign(HoldableDesign):
    """One chart and its figures, under the names of the JSON. A figure that does not apply is None."""

    kind: ClassVar[str] = "chart"

    rule: str
    limit: float | None
    run_length: float  # mean steps to a false alarm
    delay: float | None  # mean steps to the alarm, if H1 holds from the first
    steady_delay: float | None  # the same, if H1 begins after a long spell without an alarm
    seconds_between_false_alarms: float | None
    p_fa: Probability | None  # of a false alarm within the horizon
    weight: float | None
    k: float | None  # the handbook's reference value and limit, in the units of x
    h: float | None
    tail: str | None
    statistic: str  # how it is updated
    alarm: str  # when it alarms
    method: str
    relative_error: float
    chart: ControlChart = field(repr=False, compare=False)
    keys: StreamKeys = field(repr=False, compare=False)  # that it was designed from

    def held(self, problem: Problem) -> "ChartDesign":
        mine, theirs = self.chart.model, problem.model
        if mine.samples != theirs.samples or mine.columns != theirs.columns:
            raise HyptoolError(worded("`hold` keeps a chart's steps, so vary only its laws' parameters."))
        if problem.stream._replace(horizon=None) != self.keys._replace(horizon=None):
            raise HyptoolError(worded("`hold` keeps a chart's settings. To vary them, leave `hold` out."))
        return _with_figures(self.rule, self.chart, problem)

    def keys_ignored(self, problem: Problem) -> list[str]:
        return unused_keys(problem, [self.chart])

    def saved_keys(self) -> dict[str, Any]:
        return {"rule": self.rule, "run_length": None, "alpha": None} | self.chart.saved_keys()


def design_chart(problem: Problem, rule: str) -> ChartDesign:
    """Return the named chart, at the spec's limit or else at its run length, with its figures."""
    return _with_figures(rule, CHARTS[rule](problem), problem)


def _with_figures(rule: str, chart: ControlChart, problem: Problem) -> ChartDesign:
    horizon = problem.stream.horizon
    figures, method = chart.figures(problem.model, None if horizon is None else int(horizon))
    settings = chart.settings()
    if problem.stream.limit is None and has_goal(problem):
        figures = _at_target(figures, float(wanted_run_length(problem)))
    seconds = None if problem.rate is None else figures.run_length / float(problem.rate)
    return ChartDesign(
        rule=rule,
        limit=settings.limit,
        run_length=figures.run_length,
        delay=figures.delay,
        steady_delay=figures.steady_delay,
        seconds_between_false_alarms=seconds,
        p_fa=None if figures.p_fa is None else Probability.exactly(Fraction(figures.p_fa)),
        weight=settings.weight,
        k=settings.k,
        h=settings.h,
        tail=str(settings.tail) if settings.tail else None,
        statistic=chart.formula(),
        alarm=chart.condition(),
        method=method,
        relative_error=rounded_up(figures.relative_error),
        chart=chart,
        keys=problem.stream,
    )


def _at_target(figures: ChartFigures, target: float) -> ChartFigures:
    """Return the figures with the run length set to its target, unless it is clearly above that.

    The limit was sought on a coarser grid, so the run length can fall a little short. That adds to the error.
    """
    excess = figures.run_length / target - 1
    if excess > figures.relative_error + SEARCH_TOLERANCE:
        return figures
    error = figures.relative_error + abs(excess)
    require_accurate(error, "the limit for this run length")
    return figures._replace(run_length=target, relative_error=error)


def unused_keys(problem: Problem, charts: Sequence[ControlChart]) -> list[str]:
    """Return the keys of the spec that shape other rules, but none of these charts."""
    read = {key for chart in charts for key in chart.keys_read(problem)}
    read |= {"rate", *problem.stream.given()}
    if problem.stream.alpha_is_frequency:
        read.add("alpha")
    return [key for key in problem.optional_keys() if key not in read]
