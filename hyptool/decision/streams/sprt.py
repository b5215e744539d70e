"""Wald's sequential probability ratio test: add up log L until the sum reaches one of two limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hyptool.decision.problem import Model, Problem
from hyptool.decision.streams.fixed_test import fixed_samples
from hyptool.decision.streams.limit_text import limit_text
from hyptool.decision.streams.plan import PlanFigures, SamplingPlan, wanted_errors
from hyptool.decision.streams.sprt_limits import tightest_limits
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, as_floats, ln
from hyptool.probability.llr.piecewise import Line
from hyptool.probability.walks.sprt import sprt_figures
from hyptool.probability.walks.step import TIE
from hyptool.sequential.plans import RunningSprt

LARGEST_LIMIT = 600.0  # so that an error of exp(-limit) is still a double


@dataclass(frozen=True)
class Lines:
    """The test on a running count: after n steps, the limits are `accept` or `reject`, plus `slope` * n."""

    slope: float
    accept: float
    reject: float


@dataclass(frozen=True)
class Sprt(SamplingPlan):
    model: Model
    lower: float
    upper: float
    max_samples: int | None
    searched: bool = False

    symbol = "log L"
    statistic_name = "llr"

    def outcome(self, truth: Model, hypothesis: int) -> PlanFigures:
        if (truth.samples, truth.columns) != (self.model.samples, self.model.columns):
            raise HyptoolError(worded("`hold` keeps a test's steps, so vary only its laws' parameters."))
        step = self.model.log_ratio_step(hypothesis, truth)
        found = sprt_figures(step, self.lower, self.upper, self.max_samples)
        log_h0, log_h1 = (float(ln(as_floats(p))) for p in (found.p_lower, found.p_upper))
        return PlanFigures(log_h0, log_h1, found.expected_samples, found.relative_error, "numerical")

    def settings(self) -> dict[str, Any]:
        return {"limit": (self.lower, self.upper), "max_samples": self.max_samples, "lines": self.lines()}

    def lines(self) -> Lines | None:
        """Return the accept and reject lines, if the observations are counts and log L is a line in them."""
        model = self.model
        if not (model.discrete and model.laws and model.statistic.has_closed_form):
            return None
        line = model.statistic.log_ratio_pieces
        if not isinstance(line, Line) or line.power is not None or not line.slope:
            return None
        per_count, per_step = float(line.slope), float(line.intercept)
        return Lines(-per_step / per_count, self.lower / per_count, self.upper / per_count)

    def saved_keys(self) -> dict[str, Any]:
        return {"limit": [self.lower, self.upper]}

    def condition(self, step: int) -> str:
        limits = f"for H0 at log L <= {limit_text(self.lower)}, for H1 at log L >= {limit_text(self.upper)}"
        return f"{limits}; at step {self.max_samples:,}, for H1 if log L > 0" if self.max_samples else limits

    def running(self) -> RunningSprt:
        return RunningSprt(self.lower, self.upper, self.max_samples, self._tie)

    @cached_property
    def _tie(self) -> float:
        """The distance within which a sum has reached a limit. For counts it is the one of the figures."""
        tie = self.model.log_ratio_step(0).tie if self.model.discrete else TIE * (self.upper - self.lower)
        return min(tie, -self.lower / 4, self.upper / 4)

    def terms(self, observations: Mapping[str, Array]) -> Array:
        return as_floats(self.model.log_ratio(observations))


def sprt(problem: Problem) -> Sprt:
    """Return the test with the spec's limits, or else with the tightest that keep its alpha and beta."""
    model, limit, most = problem.model, problem.stream.limit, problem.stream.max_samples
    max_samples = None if most is None else int(most)
    if len(model.laws) == 2 and model.laws[0].same_as(model.laws[1]):
        raise HyptoolError("h0 and h1 are the same distribution, so no test tells them apart. Change one.")
    if limit is not None:
        if not (isinstance(limit, tuple) and len(limit) == 2 and limit[0] < 0 < limit[1]):
            raise HyptoolError(
                "the rule sprt takes two limits on log L, one below 0 and one above, as in limit: [-2.3, 3]."
            )
        if max(-limit[0], limit[1]) > LARGEST_LIMIT:
            raise HyptoolError(
                f"a limit beyond {LARGEST_LIMIT:g} is too far from 0. The limits are on log L, not on L."
            )
        return Sprt(model, float(limit[0]), float(limit[1]), max_samples)

    alpha, beta = wanted_errors(problem, "the rule sprt", "limit: [-2.3, 3] to evaluate")
    if min(alpha, beta) < math.exp(-LARGEST_LIMIT):
        raise HyptoolError("the rule sprt needs alpha and beta of at least 1e-260.")
    steps = model.log_ratio_step(0), model.log_ratio_step(1)
    if limits := tightest_limits(*steps, float(alpha), float(beta), max_samples):
        return Sprt(model, *limits, max_samples, searched=True)
    if max_samples is None:
        raise HyptoolError("the search for the limits does not settle. Lower alpha or beta, or give a limit.")
    fixed = fixed_samples(problem, Sprt(model, -1.0, 1.0, None), alpha, beta, max_samples)
    hint = f" A fixed test needs {fixed:,}, and a sequential one may need some more." if fixed else ""
    raise HyptoolError(
        f"with max_samples {max_samples:,}, no limits keep both alpha and beta.{hint} Raise max_samples."
    )


def walds_test(problem: Problem, like: Sprt) -> Sprt | None:
    """Return the same test with Wald's limits for the spec's alpha and beta, if it has them."""
    alpha, beta = problem.alpha, problem.beta
    if alpha is None or beta is None or alpha + beta >= 1 or problem.stream.alpha_is_frequency:
        return None
    return Sprt(like.model, float(ln(beta / (1 - alpha))), float(ln((1 - beta) / alpha)), like.max_samples)
