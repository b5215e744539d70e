"""A decision problem: a model of the observations, and what the user wants of a rule."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from hyptool.decision.constraints import Constraint
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Solution
from hyptool.numerics.exact import Array, Exact, Random, Shape
from hyptool.probability.region import Region


class Tail(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    TWO = "two"
    TWO_DISTANCE = "two-distance"
    TWO_LIKELIHOOD = "two-likelihood"


class Column(NamedTuple):
    """One measured quantity of a raw observation."""

    name: str
    whole: bool = False  # a fraction is an error
    labels: tuple[str, ...] = ()  # if its values are words, arrays hold their places in this list


class Model(ABC):
    """What is known of the observations. A method that makes no sense for a model refuses."""

    samples: Exact  # independent observations per decision
    columns: tuple[Column, ...]
    has_h1: bool  # whether the rules on L apply
    how_to_get_h1 = "Give h0 and h1 as distributions."
    score_files: frozenset[str] = frozenset()  # that it was read from, and that no output may replace
    default_tail: Tail | None = None
    default_priors: "Priors | None" = None

    def __getstate__(self) -> dict[str, Any]:
        """What is pickled. Cached work holds locks, closures and large grids, and is redone when needed."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    @abstractmethod
    def facts(self) -> list[tuple[str, str]]:
        """The model as understood, for reports."""

    def notes(self, problem: "Problem", rules: Sequence[str]) -> list[str]:
        """What else a reader of these rules' designs must know, in sentences."""
        return []

    @abstractmethod
    def statistics(self) -> Mapping[str, tuple[str, Exact]]:
        """For each name that `reject` may use: the statistic meant, and the factor that converts to it."""

    @abstractmethod
    def given_rule(self, statistic: str, region: Region) -> Solution:
        """The errors of the user's region."""

    @abstractmethod
    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        """The largest tail region with P_FA <= alpha."""

    @abstractmethod
    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        """Reject where for_h1 f1 > for_h0 f0, which minimises for_h0 P_FA + for_h1 P_Miss."""

    @abstractmethod
    def constrained_rule(self, goal: Constraint, randomize: bool) -> Solution:
        """The threshold rule that meets the goal."""

    @abstractmethod
    def roc(self) -> Curve:
        """P_detect against P_FA, over all thresholds."""

    @abstractmethod
    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        """For values of the significance test's statistic."""

    @abstractmethod
    def log_ratio(self, observations: Mapping[str, Array]) -> Array | None:
        """log L of single observations by column, NaN where both hypotheses rule one out. None without L."""

    @abstractmethod
    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        """Single observations under H0 or H1, by column."""


class Priors(NamedTuple):
    h0: Exact
    h1: Exact


class Costs(NamedTuple):
    false_alarm: Exact
    miss: Exact


class Given(NamedTuple):
    statistic: str
    region: Region


@dataclass(frozen=True)
class Problem:
    """The keys of a spec; None where it leaves one out."""

    model: Model
    source: str = "spec"  # the file, for messages
    name: str | None = None
    priors: Priors | None = None
    costs: Costs | None = None
    alpha: Exact | None = None
    tail: Tail | None = None
    rules: tuple[str, ...] = ()  # those named; none means every one that applies
    randomize: bool | None = None
    reject: Given | None = None
    rate: Exact | None = None  # decisions per second
    beta: Exact | None = None
    effect: Exact | None = None
    written: object = None  # the spec's own tree, from which a rule is saved
