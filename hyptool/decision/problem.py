"""A decision problem: a model of the observations, and what the user wants of a rule."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from hyptool.decision.model import Model, Tail
from hyptool.decision.row_costs import ActionCosts, RowCost, varying
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Exact
from hyptool.probability.region import Region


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


@dataclass(frozen=True)
class Problem:
    """The keys of a spec; None where it leaves one out."""

    model: Model
    source: str = "spec"  # the file, for messages
    name: str | None = None
    priors: Priors | None = None
    costs: Costs | None = None
    row_costs: Costs | None = None  # in place of `costs`, if one of them depends on columns
    alpha: Exact | None = None
    tail: Tail | None = None
    rules: tuple[str, ...] = ()  # those named; none means every one that applies
    randomize: bool | None = None
    reject: Given | None = None
    rate: Exact | None = None  # decisions per second
    rate_unit: str = "second"  # as the spec wrote the rate
    alpha_unit: str | None = None  # likewise, if it is a frequency
    capacity_unit: str | None = None
    hypothesis_priors: tuple[Exact, ...] | None = None  # for `hypotheses`, in place of `priors`
    actions: Actions | None = None
    beta: Exact | None = None
    effect: Exact | None = None
    gives_confidence: bool = False  # its value is part of a model of data
    recall: Exact | None = None
    precision: Exact | None = None
    capacity: Exact | None = None  # as a share of the decisions
    stream: StreamKeys = StreamKeys()  # noqa: RUF009
    let: tuple[NamedValue, ...] = ()
    written: object = None  # the spec's own tree, from which a rule is saved

    @property
    def action_costs(self) -> ActionCosts:
        """The cost of each action under each hypothesis, whichever key gives them. Empty if none does."""
        if self.actions:
            return self.actions.costs
        costs = self.costs or self.row_costs
        return costs.by_action if costs else ()

    def has(self, key: str) -> bool:
        """Tell whether the spec gives this key, in any of its forms."""
        if key == "h1":
            return self.model.has_h1
        if key == "costs":
            return bool(self.costs or self.row_costs)
        if key == "priors":
            return bool(self.priors or self.hypothesis_priors)
        return getattr(self.stream if key in StreamKeys._fields else self, key) is not None

    def optional_keys(self) -> list[str]:
        """Return the keys that the spec gives and that only some rules read."""
        model = self.model
        given = {
            "priors": self.hypothesis_priors or self.priors is not model.default_priors,
            "costs": self.has("costs"),
            "actions": self.actions,
            "tail": self.tail != model.default_tail,
            "randomize": self.randomize,
            "approximation": model.clt,
            "confidence": self.gives_confidence,
        }
        others = ("alpha", "beta", "reject", "rate", "effect", "recall", "precision", "capacity")
        given |= {key: self.has(key) for key in others}
        return [key for key in given if given[key]] + self.stream.given()

    def check_costs_are_fixed(self) -> None:
        """Refuse costs that differ from row to row."""
        if costs := varying(self.action_costs):
            raise HyptoolError(costs[0].needs_rows())

    def fixed_costs(self) -> Costs:
        """Return the costs, which must be the same for every row."""
        self.check_costs_are_fixed()
        assert self.costs
        return self.costs

    def weighted_costs(self) -> tuple[Exact, Exact]:
        """Return the factors of P_FA and of P_Miss in the expected cost."""
        assert self.priors
        false_alarm, miss = self.fixed_costs()
        return self.priors.h0 * false_alarm, self.priors.h1 * miss
