"""A plan takes observations until it decides for H0 or for H1: the SPRT, or a plan in stages."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from hyptool.decision.problem import Model, Problem
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Random, as_floats
from hyptool.sequential.plans import RunningPlan


class PlanFigures(NamedTuple):
    """What a plan does under one law: the logs of its chances of deciding H0 and H1, and its mean steps."""

    log_h0: float
    log_h1: float
    expected_samples: float
    relative_error: float
    method: str
    reached: tuple[float, ...] | None = None  # the chance of reaching each stage


class SamplingPlan(ABC):
    """A plan with all its settings, for the observations of `model`."""

    model: Model
    symbol: str  # of the statistic, in a report
    statistic_name: str  # and as a column
    searched: bool  # whether it was found for the spec's alpha and beta, or else given

    @abstractmethod
    def outcome(self, truth: Model, hypothesis: int) -> PlanFigures:
        """Return what the plan does if the observations follow this hypothesis of `truth`."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Return what fixes the plan, under the names of the JSON."""

    @abstractmethod
    def saved_keys(self) -> dict[str, Any]:
        """Return the keys of a spec that fix this plan."""

    @abstractmethod
    def condition(self, step: int) -> str:
        """Return in words when the plan stops, at this step or at the next that can decide."""

    def stage_at(self, step: int) -> int | None:
        """Return the number of the stage that holds this step, both from 1, if the plan has stages."""
        return None

    @abstractmethod
    def running(self) -> RunningPlan:
        """Return a new run of the plan."""

    @abstractmethod
    def terms(self, observations: Mapping[str, Array]) -> Array:
        """Return what each observation adds to the statistic. NaN marks one that cannot occur."""

    def steps(self, terms: Array) -> Array:
        """Return the steps of `running`, from the terms of whole groups of observations."""
        group = int(self.model.samples)
        return terms if group == 1 else as_floats(terms.reshape(-1, group).sum(axis=1))

    def draw(self, hypothesis: int, random: Random, runs: int, steps: int) -> dict[str, Array]:
        """Return random observations for the next steps of several runs, with a row for each run."""
        return self.model.draw(hypothesis, random, (runs, steps * int(self.model.samples)))

    def fixed_model(self, steps: Any) -> Model:
        """Return the model of a test that always takes this many steps, which may be a batch."""
        return self.model.with_samples(self.model.samples * steps)

    @property
    def from_lot(self) -> bool:
        """Whether each observation is an item, drawn without replacement from one lot."""
        return False

    @property
    def most_steps(self) -> int | None:
        """The most steps that can be had, if the observations run out."""
        return None


def wanted_errors(problem: Problem, what: str, otherwise: str) -> tuple[Fraction, Fraction]:
    """Return the spec's alpha and beta, or refuse `what`, and offer `otherwise`."""
    if problem.alpha is None or problem.beta is None:
        raise HyptoolError(
            f"{what} needs alpha and beta. Add lines such as alpha: 0.05 and beta: 0.1, or {otherwise}."
        )
    if problem.stream.alpha_is_frequency:
        raise HyptoolError(
            f"{what} decides once, so its alpha is a probability, such as 0.05. For false alarms in time, "
            "use a chart, such as rule: cusum."
        )
    return problem.alpha, problem.beta
