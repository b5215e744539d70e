"""What makes a rule the best one, and how a model is asked for it. criteria.py lists the rules."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from hyptool.decision.constraints import Constraint
from hyptool.decision.holding import held_solution, mixed_over_coins
from hyptool.decision.problem import Designer, Model, Problem
from hyptool.decision.rule import Rule, Solution
from hyptool.decision.vocabulary import RuleKind
from hyptool.numerics.exact import Exact


class Criterion(NamedTuple):
    """What makes a rule the best one, and which keys of a spec that takes.

    A rule on L has one of two functions of the problem. `weights` gives the weights of P_FA and P_Miss,
    whose ratio is its threshold. `constraint` gives the condition that its threshold must meet.
    A rule that is not one binary decision, such as a control chart, has a `designer` instead.
    """

    summary: str
    needs: tuple[str, ...]  # the keys of the spec
    weights: Callable[[Any], tuple[Exact, Exact]] | None = None
    constraint: Callable[[Any], Constraint] | None = None
    only_when_named: bool = False  # in `rule`; the others apply to any spec that has their keys
    own_key: str = ""  # the key that asks for it; without that it is not even listed as skipped
    minimises_larger_error: bool = False  # so neither of its errors is above the larger of ML's
    working: str = ""  # the criterion for --explain, with places for the spec's numbers
    designer: Designer | None = None
    among_choices: str = ""  # the summary where there are `hypotheses` or `actions`
    on_stream: bool = False  # it takes steps one by one, and `monitor` runs it
    stream_keys: tuple[str, ...] = ()  # those of `StreamKeys` that it reads

    @property
    def kind(self) -> RuleKind:
        if self.designer:
            return RuleKind.OTHER
        if self.weights or self.constraint:
            return RuleKind.LIKELIHOOD_RATIO
        return RuleKind.GIVEN if "reject" in self.needs else RuleKind.SIGNIFICANCE

    @property
    def on_ratio(self) -> bool:
        """Whether it is a threshold on the likelihood ratio L."""
        return self.kind == RuleKind.LIKELIHOOD_RATIO

    @property
    def is_chart(self) -> bool:
        """Whether it watches a stream for a change, and so has a run length."""
        return "run_length" in self.stream_keys

    @property
    def minimises_cost(self) -> bool:
        return bool(self.weights) and "costs" in self.needs

    @property
    def is_given(self) -> bool:
        return self.kind == RuleKind.GIVEN

    @property
    def is_significance_test(self) -> bool:
        return self.kind == RuleKind.SIGNIFICANCE

    @property
    def spends_alpha(self) -> bool:
        """Whether it takes as much P_FA as alpha allows."""
        return "alpha" in self.needs and not (self.weights or self.designer)

    @property
    def is_most_powerful(self) -> bool:
        """Whether no test at its alpha has more power (the Neyman-Pearson lemma)."""
        return self.on_ratio and self.spends_alpha

    def solve(self, problem: Problem) -> Solution:
        """Return the rule and its errors. The problem must have the keys in `needs`."""
        model = problem.model
        if self.minimises_cost:
            return model.cheapest_rule(problem)
        if self.weights:
            return model.threshold_rule(*self.weights(problem))
        if self.constraint:
            return model.constrained_rule(self.constraint(problem), randomize=problem.randomize is not False)
        if self.is_given:
            assert problem.reject
            return model.given_rule(problem.reject.statistic, problem.reject.region)
        assert problem.tail
        return model.significance_rule(problem.tail, problem.alpha, randomize=problem.randomize is True)

    def hold(self, problem: Problem, rule: Rule, designed_for: Model) -> Solution:
        """Return the errors under this problem of a rule that `solve` gave for another, coins included."""
        model = problem.model
        if rule.statistic == "llr" and model is not designed_for:  # L stays that of the rule's own laws
            return mixed_over_coins(rule, (), partial(designed_for.given_llr_rule, model))
        return held_solution(model, rule, model.given_test if self.is_significance_test else model.given_rule)

    def keys_read(self, problem: Problem) -> set[str]:
        """Return the optional keys that can shape the rule or its figures."""
        keys = {*self.needs, *self.stream_keys}
        if self.is_chart:
            keys |= {"rate", "alpha", "tail", "reject", "approximation"}
        elif self.on_stream:
            keys |= {"alpha", "beta", "tail", "priors", "costs"}
        else:
            keys |= {"rate", "priors"}
            if problem.model.has_h1 or len(problem.model.hypotheses) > 1:
                keys.add("costs")
        if self.minimises_cost:
            keys.add("actions")
        if self.constraint or self.is_significance_test:
            keys.add("randomize")
        has_only_moments = len(problem.model.laws) < len(problem.model.hypotheses)
        if self.is_significance_test or (self.is_given and has_only_moments):
            keys.add("approximation")
        if problem.model.has_rows:  # the tail says which scores speak for H1
            keys.add("tail")
            if not (self.minimises_cost and problem.actions):
                keys.add("confidence")
        return keys

    def lacks(self, problem: Problem) -> list[str]:
        """Return the keys that it needs and the problem does not have."""
        needs = ("costs",) if self.minimises_cost and problem.model.decides_without_laws else self.needs
        lacking = [key for key in needs if not problem.has(key)]
        if self.minimises_cost and problem.actions:
            return [key for key in lacking if key != "costs"]
        if problem.model.only_rules:  # `hypotheses` have their costs in `actions`
            return ["actions" if key == "costs" else key for key in lacking]
        return lacking
