"""A decision problem, and what every model of its observations must do. Each refers to the other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.constraints import Constraint
from hyptool.decision.roc.curve import Curve
from hyptool.decision.row_costs import ActionCosts, varying
from hyptool.decision.rule import Solution
from hyptool.decision.statistic import Statistic
from hyptool.decision.vocabulary import (
    Actions,
    Column,
    Costs,
    Facts,
    Given,
    NamedValue,
    Priors,
    RuleKind,
    StreamKeys,
    Tail,
)
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.probability.distribution import Distribution, Hypothesis
from hyptool.probability.region import Region

if TYPE_CHECKING:
    from hyptool.decision.formula import Formula
    from hyptool.probability.families.mvnormal import MvNormal
    from hyptool.probability.walks.step import StepLaw

Designer = Callable[["Problem", str], BaseDesign]  # from a problem and the name of a rule


class Model(ABC):
    """What is known of the observations, and the rules that follow from that.

    Callers never ask which model they have. They call a method, which refuses if it makes no sense for the
    model, or read an attribute, which is empty if it does not apply.
    """

    samples: Exact  # independent observations for each decision
    columns: tuple[Column, ...]
    has_h1: bool  # whether the rules on L apply
    hypothesis_names: tuple[str, ...] = ("h0", "h1")
    only_rules: tuple[str, ...] = ()  # if the others have no meaning for this model
    # As `module:function`, what finds the cheapest of several choices: a `Partition`, from a `Problem` and
    # a `CostTable` (see choices/table.py).
    choice_solver = "hyptool.decision.choices.two_hypotheses:solve"
    actions_designer = ""  # as `module:function`, if `actions` are not designed from a `choice_solver`
    how_to_get_h1 = "Give h0 and h1 as distributions."
    hypotheses: Sequence[Hypothesis] = ()  # for one variable: what is known of it under H0 and, if given, H1
    laws: Sequence[Distribution] = ()  # those of `hypotheses` that are whole distributions, not just moments
    normals: Sequence["MvNormal"] = ()  # the hypotheses, if they are mvnormal
    feature_laws: Sequence[Sequence[Distribution]] = ()  # with independent columns: the two laws of each
    discrete = False  # every column has a discrete law
    independent = True  # if not, a sample's observations share an unknown, and their log L do not add up
    clt = False  # significance tests treat the statistic as normal
    score_files: frozenset[str] = frozenset()  # that it was read from, and that no output may replace
    has_rows = False  # it is a file of scores, whose other columns can hold costs
    gives_probability = False  # an observation is itself P(H1 | row)
    planned_rows: int | None = None  # of a whole experiment, if its rows are to be drawn singly
    default_tail: Tail | None = None
    default_priors: Priors | None = None
    pvalue_agrees_with_rule = True  # p <= alpha holds exactly where `significance_rule` alarms

    def __getstate__(self) -> dict[str, Any]:
        """Return what is pickled. Cached work holds locks, closures and large grids, and can be redone."""
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    @abstractmethod
    def with_samples(self, samples: Exact) -> "Model":
        """Return the same model for another number of observations."""

    @abstractmethod
    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        """Return random single observations under H0 (0) or H1 (1), with an array for each column."""

    # Statistics

    @property
    @abstractmethod
    def statistic(self) -> Statistic:
        """The statistic of significance tests and p-values."""

    @property
    def ratio_statistic(self) -> Statistic:
        """The statistic of likelihood-ratio rules."""
        return self.statistic

    @property
    def sufficient_statistic(self) -> Statistic | None:
        """The one number on which every choice among hypotheses or actions rests, if there is one."""
        return self.ratio_statistic

    def statistic_named(self, name: str) -> Statistic:
        """Return the statistic that a rule of this model names."""
        return self.statistic

    @abstractmethod
    def region_names(self) -> Mapping[str, tuple[str, Exact]]:
        """Return, for each name that `reject` may use, the statistic meant and the factor that gives it."""

    @abstractmethod
    def log_ratio(self, observations: Mapping[str, Array]) -> Array | None:
        """Return log L of single observations: NaN where both hypotheses rule one out, None without an L."""

    def log_likelihoods(self, observations: Mapping[str, Array]) -> Array:
        """Return the log likelihoods of single observations, stacked by hypothesis, up to a common term."""
        return log_likelihoods_from_ratio(as_floats(self.log_ratio(observations)))

    def log_ratio_step(self, hypothesis: int, truth: "Model | None" = None) -> "StepLaw":
        """Return the law of one sample's log L under H0 (0) or H1 (1), as the step of a random walk.

        With `truth`, a model of the same kind, the observations follow its hypothesis instead.
        """
        raise HyptoolError("a rule for streams needs log L of independent steps. Give h0 and h1 as laws.")

    # Rules

    @property
    def decides_without_laws(self) -> bool:
        """Whether costs are all that `min-cost` needs, since the scores or given cuts hold the rest."""
        return False

    def designer(self, rule: str) -> Designer | None:
        """Return what designs the rule, if for this model it is not one binary decision."""
        return None

    @abstractmethod
    def given_rule(self, statistic: str, region: Region) -> Solution:
        """Return the errors of the rule that alarms where the named statistic lies in the region."""

    def given_test(self, statistic: str, region: Region) -> Solution:
        """Return the errors of a region as a significance test reckons them: with `clt`, approximately."""
        return self.given_rule(statistic, region)

    def given_llr_rule(self, truth: "Model", region: Region) -> Solution:
        """Return the errors of a region of this model's summed log L, if the observations follow `truth`."""
        raise HyptoolError("the held rule is on llr, and needs the columns that it was designed for.")

    @abstractmethod
    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        """Return the largest tail region with P_FA <= alpha. With `randomize`, a coin spends what is left."""

    @abstractmethod
    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        """Return the rule L > for_h0 / for_h1, which minimises for_h0 * P_FA + for_h1 * P_Miss."""

    def cheapest_rule(self, problem: "Problem") -> Solution:
        """Return the rule with the lowest expected cost."""
        return self.threshold_rule(*problem.weighted_costs())

    def money(self, problem: "Problem", solution: Solution) -> dict[str, Array]:
        """Return what a rule costs and saves on the model's own rows, by the names of the figures."""
        return {}

    @abstractmethod
    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        """Return the rule L > eta whose eta meets the constraint. With `randomize`, it may flip a coin."""

    @abstractmethod
    def roc(self) -> Curve:
        """Return P_detect against P_FA, over all thresholds."""

    def check_has_h0(self) -> None:  # noqa: B027
        """Refuse a test of the null hypothesis, if the model singles out none."""

    def check_has_roc(self) -> None:
        """Refuse the ROC curve of a model without an H1."""
        if not self.has_h1:
            raise HyptoolError(f"the ROC curve needs h1. {self.how_to_get_h1}")

    def check_has_sample_size(self) -> None:
        """Refuse to seek a sample size if nothing is known of H1. Its moments can be enough."""
        if not self.has_h1 and len(self.hypotheses) < 2:
            raise HyptoolError("h1 is missing, and the size depends on what is to be detected. Add h1.")

    @abstractmethod
    def takes_batches(self, problem: "Problem", kind: RuleKind) -> bool:
        """Tell whether rules of this kind can be solved for a whole batch of parameter values at once."""

    def points_per_problem(self, problem: "Problem", kind: RuleKind) -> int:
        """Return how many grid points the solver holds for each problem of a batch, which limits its size."""
        return 1

    # P-values

    @abstractmethod
    def check_tail(self, tail: Tail) -> None:
        """Refuse a tail that the statistic does not have."""

    @property
    def test_laws(self) -> Sequence[Distribution]:
        """The statistic's laws as a significance test takes them: with `clt`, the normal approximations."""
        return ()

    @abstractmethod
    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        """Return the log of the p-value for each value of `statistic`."""

    def bulk_log_pvalue(self, tail: Tail) -> Callable[[Array], Array]:
        """Return `log_pvalue` as a function of the values alone, prepared for millions of them."""
        return partial(self.log_pvalue, tail)

    @property
    def pvalues_are_numerical(self) -> bool:
        """Whether the statistic's law under H0 may come from a numerical convolution."""
        return False

    # Words for reports and saved rules

    def facts(self) -> Facts:
        """Return the model as it was understood."""
        if np.all(self.samples == 1):
            return []
        return [("Samples", f"{int(self.samples):,} independent observations for each decision")]

    def pvalue_facts(self, tail: Tail, raw: bool) -> Facts:
        """Return how p-values are defined. `raw` rows form samples that have sizes of their own."""
        statistic = "statistic" if raw else self.statistic.name
        return [*self.facts(), ("Tail", f"{tail}, of the {statistic} under H0")]

    def log_ratio_formula(self) -> "Formula | None":
        """Return log L of one observation as a sum of familiar terms, if it is one."""
        return None

    def notes(self, problem: "Problem", rules: Sequence[str]) -> list[str]:
        """Return what else a reader of these rules' designs must know, in sentences."""
        return []

    def guarantees(self, problem: "Problem", rules: Sequence[str]) -> list[str]:
        """Return what is promised of these rules on new data, where their figures are only estimates."""
        return []

    def saved_data(self) -> dict[str, str | None]:
        """Return the `data` keys that a saved rule keeps. It never keeps the scores themselves."""
        return {}


def log_likelihoods_from_ratio(llr: Array) -> Array:
    """Return log likelihoods under H0 and H1, of which the larger is 0. Both are -inf where llr is NaN."""
    logs = np.stack([np.minimum(-llr, 0), np.minimum(llr, 0)])
    return np.where(np.isnan(logs), -np.inf, logs)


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
