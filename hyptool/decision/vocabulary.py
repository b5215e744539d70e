"""The plain values in which a problem is stated: tails, columns, priors, costs and the like."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from fractions import Fraction
from typing import NamedTuple

from hyptool.decision.row_costs import ActionCosts, RowCost, varying
from hyptool.numerics.exact import Exact
from hyptool.probability.region import Region

Facts = list[tuple[str, str]]  # labels and sentences, for a report


class Tail(StrEnum):
    """Which values a significance test finds extreme."""

    LEFT = "left"
    RIGHT = "right"
    TWO = "two"
    TWO_DISTANCE = "two-distance"
    TWO_LIKELIHOOD = "two-likelihood"


class RuleKind(Enum):
    """Where a rule's region comes from."""

    GIVEN = auto()  # the user wrote it
    SIGNIFICANCE = auto()  # the tail of the statistic under H0
    LIKELIHOOD_RATIO = auto()  # a threshold on L
    OTHER = auto()  # it has no single region, and its criterion has a designer


class Column(NamedTuple):
    """One measured quantity of a raw observation."""

    name: str
    whole: bool = False  # a fraction is an error
    labels: tuple[str, ...] = ()  # if its values are words, arrays hold their places in this list


class Actions(NamedTuple):
    """What can be done after seeing the data, and what each costs."""

    names: tuple[str, ...]
    costs: tuple[tuple[Exact, ...], ...]  # costs[action][hypothesis], each of which may be a `RowCost`


class Priors(NamedTuple):
    h0: Exact
    h1: Exact


class Costs(NamedTuple):
    false_alarm: Exact  # in `Problem.row_costs`, either may be a `RowCost`
    miss: Exact

    @property
    def by_action(self) -> ActionCosts:
        """The costs of staying quiet and of an alarm, each under H0 and H1."""
        return (Fraction(0), self.miss), (self.false_alarm, Fraction(0))

    @property
    def varying(self) -> list[RowCost]:
        """Those that depend on columns."""
        return varying(self.by_action)


class Given(NamedTuple):
    """The region that a spec gives in `reject`."""

    statistic: str
    region: Region


@dataclass(frozen=True)
class Stage:
    """After `samples` more, H0 if the sum so far is at most `accept`, and H1 if it is at least `reject`."""

    samples: int
    accept: float | None
    reject: float | None


class StreamKeys(NamedTuple):
    """The keys that only rules for streams read."""

    run_length: Exact | None = None
    limit: Exact | tuple[Exact, ...] | None = None
    reference: Exact | None = None
    weight: Exact | None = None
    horizon: Exact | None = None
    max_samples: Exact | None = None
    stages: tuple[Stage, ...] | int | None = None  # listed, or the number to find
    alpha_is_frequency: bool = False  # as in 1/year, so that 1 / alpha is a run length

    def given(self) -> list[str]:
        """Return the names of those that the spec has."""
        return [key for key, value in self._asdict().items() if not isinstance(value, bool | None)]


class NamedValue(NamedTuple):
    """One name of a spec's `let`."""

    name: str
    expression: str | None  # as it was written, unless that was a plain number
    value: Exact
