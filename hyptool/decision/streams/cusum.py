"""Page's CUSUM, on log L or on x less a reference value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hyptool.decision.problem import Model, Problem
from hyptool.decision.streams.chart import ControlChart, Settings, WalkChart
from hyptool.decision.streams.laws import (
    SIDES,
    TAILS,
    center_of,
    center_of_reading,
    check_has_ratio,
    check_one_number,
    is_symmetric,
    law_of_reading,
    side_of_h1,
)
from hyptool.decision.streams.limit_text import limit_text
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, Exact, Origin, as_floats
from hyptool.numerics.numbers import format_number
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.piecewise import Line, closed_form_log_ratio
from hyptool.probability.walks.chart_solver import ChartFigures, ChartSolver
from hyptool.probability.walks.cusum_solver import CusumSolver
from hyptool.probability.walks.step import StepLaws, TwoSided, sides_of
from hyptool.probability.walks.step_laws import Pair, linear_step, mirrored_log_ratio_step
from hyptool.sequential.charts import (
    LIMIT_ROUNDING,
    RunningChart,
    RunningCusum,
    RunningTwoSidedCusum,
)


@dataclass(frozen=True)
class Cusum(WalkChart):
    """S = max(0, S + step). If `two_sided`, a second sum runs on the mirror image about H0's mean."""

    two_sided: bool

    def solver(self) -> ChartSolver:
        return CusumSolver()

    def condition(self) -> str:
        return f"{'either S' if self.two_sided else 'S'} >= {limit_text(self.limit, self.model.discrete)}"

    def running(self, restart: bool) -> RunningChart:
        return (RunningTwoSidedCusum if self.two_sided else RunningCusum)(self.limit, restart)

    def _limit_for_walk(self, steps: list[StepLaws]) -> float:
        """`running` alarms at limit * (1 - LIMIT_ROUNDING), and a walk one `tie` below its own limit."""
        tie = max(side.tie for step in steps for side in sides_of(step))
        return self.limit * (1 - LIMIT_ROUNDING) + tie if tie else self.limit


@dataclass(frozen=True)
class RatioCusum(Cusum):
    """The CUSUM of log L, which has the shortest worst-case delay at its run length (Moustakides)."""

    on_ratio = True

    def settings(self) -> Settings:
        line = _linear_log_ratio(self.model)
        if line is None:
            return Settings(self.limit, Tail.TWO if self.two_sided else None)
        slope, intercept = line
        tail = Tail.TWO if self.two_sided else TAILS[1 if slope > 0 else -1]
        return Settings(self.limit, tail, k=-intercept / slope, h=self.limit / abs(slope))

    def formula(self) -> str:
        mirrored = ", and the same for H1's mirror image about H0's mean" if self.two_sided else ""
        return f"S = max(0, S + log L){mirrored}"

    def _pair(self) -> Pair:
        return Pair(self.model.laws[0], self.model.laws[1], int(self.model.samples))

    def step_law(self, truth: Model, hypothesis: int) -> StepLaws:
        step = self.model.log_ratio_step(hypothesis, truth)
        if not self.two_sided:
            return step
        return TwoSided(step, mirrored_log_ratio_step(self._pair(), truth.laws[hypothesis]))

    def running(self, restart: bool) -> RunningChart:
        if self.two_sided and restart:
            mirrored_log_ratio_step(self._pair(), 0)  # refuses sides that cannot restart on their own
        return super().running(restart)

    def terms(self, observations: Mapping[str, Array]) -> Array:
        llr = super().terms(observations)
        if not self.two_sided:
            return llr
        mirror_image = float(2 * center_of(self.model.laws[0])) - observations["x"]
        mirrored = as_floats(self.model.log_ratio({"x": mirror_image}))
        # A value that only the other side's H1 can produce counts against this side.
        sides = [
            np.where(np.isnan(one) & (other == np.inf), -np.inf, one)
            for one, other in ((llr, mirrored), (mirrored, llr))
        ]
        return np.stack(sides[::-1] if side_of_h1(self.model) < 0 else sides).T

    def steps(self, terms: Array) -> Array:
        if self.two_sided:
            return np.stack([self._of_groups(side) for side in terms.T]).T
        return self._of_groups(terms)


@dataclass(frozen=True)
class ReferenceCusum(Cusum):
    """The handbook's CUSUM, whose step is x - k on the `side` 1, and k - x on the side -1."""

    reference: Exact
    side: int

    def settings(self) -> Settings:
        tail = Tail.TWO if self.two_sided else TAILS[self.side]
        return Settings(self.limit, tail, k=float(self.reference), h=self.limit)

    def _references(self) -> dict[int, Exact]:
        """Return k for each side, the upward one first."""
        references = {self.side: self.reference}
        if self.two_sided:
            references[-self.side] = 2 * center_of_reading(self.model) - self.reference
        return dict(sorted(references.items(), reverse=True))

    def formula(self) -> str:
        x = self.model.statistic.name
        steps = {1: f"{x} - k", -1: f"k - {x}"}
        return ", and ".join(
            f"S = max(0, S + {steps[side]}) with k = {format_number(k, 12)}"
            for side, k in self._references().items()
        )

    def step_law(self, truth: Model, hypothesis: int) -> StepLaws:
        law = law_of_reading(truth, hypothesis)
        sides = [linear_step(law, k, side) for side, k in self._references().items()]
        return TwoSided(*sides) if self.two_sided else sides[0]

    def figures(self, truth: Model, horizon: int | None) -> tuple[ChartFigures, str]:
        try:
            return super().figures(truth, horizon)
        except HyptoolError as error:  # most often, k was written in sds
            raise HyptoolError(
                worded("{} reference and limit are in the units of x.", error.message)
            ) from None

    def steps(self, terms: Array) -> Array:
        x = self._of_groups(terms)
        sides = [side * Origin(k).offset(x) for side, k in self._references().items()]
        return np.stack(sides).T if self.two_sided else sides[0]


def _linear_log_ratio(model: Model) -> tuple[float, float] | None:
    """Return the slope and intercept of a step's log L as a function of its x, if that is a line."""
    if not model.laws or model.columns[0].labels:
        return None
    h0, h1 = model.laws
    if isinstance(h0, Normal) and isinstance(h1, Normal) and h0.scale == h1.scale:
        slope = float((h1.location - h0.location) / h0.scale**2)
        intercept = -slope * float((h0.location + h1.location) / 2)
    elif isinstance(line := closed_form_log_ratio(h0, h1), Line) and line.power is None:
        slope, intercept = line.slope.item(), line.intercept.item()
    else:
        return None
    samples = float(model.samples)
    if not slope or not math.isfinite(slope + intercept):
        return None
    if not model.discrete:  # a step's x is then the mean of its samples, not their sum
        slope *= samples
    return slope, intercept * samples


def cusum(problem: Problem) -> ControlChart:
    """Return the spec's CUSUM: the handbook's if it has a reference, and otherwise that of log L."""
    model, reference = problem.model, problem.stream.reference
    two_sided = problem.tail is not None and problem.tail not in SIDES
    if two_sided:
        check_one_number(model, "a two-sided cusum")
        if not is_symmetric(model.hypotheses[0]):
            raise HyptoolError(
                f"tail: two needs a symmetric h0, and {model.hypotheses[0].text} is not. "
                "Run a cusum for each side."
            )
    if reference is None:
        check_has_ratio(model, "cusum", ", or else reference")
        if two_sided and not side_of_h1(model) and is_symmetric(model.hypotheses[1]):
            two_sided = False  # H1 is its own mirror image, as for a change of spread, so one sum is both
        return RatioCusum(model, math.nan, two_sided).with_limit_for(problem)
    check_one_number(model, "reference")
    mean = center_of_reading(model)
    asked = SIDES.get(problem.tail) if problem.tail else None
    side = -1 if reference < mean or (reference == mean and asked == -1) else 1
    if asked and asked != side:
        raise HyptoolError(
            f"reference is {format_number(reference, 12)}, which is not to the {problem.tail} of H0's mean, "
            f"{format_number(mean, 12)}. It is a value of x, usually halfway to the mean to be noticed."
        )
    return ReferenceCusum(model, math.nan, two_sided, reference, side).with_limit_for(problem)
