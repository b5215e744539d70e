"""The rules that a spec can ask for. A new one is one entry of `CRITERIA`."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from hyptool.decision.alarm_constraints import LeastPower, LeastPrecision, MostAlarms
from hyptool.decision.constraints import Constraint, EqualRisk, FalseAlarmLevel
from hyptool.decision.holding import held_solution, mixed_over_coins
from hyptool.decision.problem import Designer, Model, Problem, RuleKind
from hyptool.decision.rule import Rule, Solution
from hyptool.errors import HyptoolError, argument, worded
from hyptool.numerics.exact import Exact

ONE = Fraction(1)
EXAMPLE_SETTINGS = {
    "alpha": "alpha=0.05",
    "tail": "tail=right",
    "priors": "priors.h1=0.05",
    "costs": "costs={false_alarm: 1, miss: 50}",
    "recall": "recall=90%",
    "precision": "precision=80%",
    "capacity": "capacity=2%",
    "reject": "reject=x >= 6",
    "stages": "stages=[{samples: 50, accept: 1, reject: 2}]",
}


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
    only_when_named: bool = False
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
        if self.is_significance_test or (
            self.is_given and len(problem.model.laws) < len(problem.model.hypotheses)
        ):
            keys.add("approximation")
        if problem.model.has_rows:  # the tail says which scores speak for H1
            keys.add("tail")
            if not (self.minimises_cost and problem.actions):
                keys.add("confidence")
        return keys

    def lacks(self, problem: Problem) -> list[str]:
        """Return the keys that it needs and the problem does not have."""
        needs = ("costs",) if self.minimises_cost and problem.model.decides_without_laws else self.needs
        lacking = [key for key in needs if not _has(problem, key)]
        if self.minimises_cost and problem.actions:
            return [key for key in lacking if key != "costs"]
        if problem.model.only_rules:  # `hypotheses` have their costs in `actions`
            return ["actions" if key == "costs" else key for key in lacking]
        return lacking


def _has(problem: Problem, key: str) -> bool:
    if key == "costs" and problem.row_costs:
        return True
    if key == "h1":
        return problem.model.has_h1
    if key == "priors" and problem.hypothesis_priors:
        return True
    return getattr(problem.stream if key in problem.stream._fields else problem, key) is not None


def loaded_on_use(name: str) -> Designer:
    """Return the designer `module:function`, whose module may itself need `CRITERIA`."""
    return lambda problem, rule: resolve_name(name)(problem, rule)


DESIGN_CHOICES = loaded_on_use("hyptool.decision.choices.design:design_choices")


def _chart(summary: str, needs: tuple[str, ...] = (), own_keys: tuple[str, ...] = ()) -> Criterion:
    return Criterion(
        summary,
        needs,
        only_when_named=True,
        designer=loaded_on_use("hyptool.decision.streams.chart_design:design_chart"),
        on_stream=True,
        stream_keys=("run_length", "limit", "horizon", *own_keys),
    )


def _plan(summary: str, needs: tuple[str, ...], own_key: str) -> Criterion:
    return Criterion(
        summary,
        needs,
        only_when_named=True,
        designer=loaded_on_use("hyptool.decision.streams.plan_design:design_plan"),
        on_stream=True,
        stream_keys=(own_key, "max_samples"),
    )


CRITERIA = {
    "given": Criterion("the region given in reject", ("reject",)),
    "significance": Criterion(
        "the largest tail region with P_FA <= alpha",
        ("alpha", "tail"),
        working="the p-value is at most {alpha}",
    ),
    "ml": Criterion(
        "the hypothesis under which the data are likelier: L > 1",
        ("h1",),
        weights=lambda spec: (ONE, ONE),
        among_choices="the hypothesis under which the data are likeliest",
        working="L > 1",
    ),
    "map": Criterion(
        "the fewest errors: L > P0 / P1",
        ("h1", "priors"),
        weights=lambda spec: spec.priors,
        among_choices="the most probable hypothesis, for the fewest errors",
        working="L > {p0} / {p1} = {eta}",
    ),
    "min-cost": Criterion(
        "the lowest expected cost: L > P0 C_fa / (P1 C_miss)",
        ("h1", "priors", "costs"),
        weights=Problem.weighted_costs,
        among_choices="the action with the lowest expected cost",
        working="L > ({p0} * {false_alarm}) / ({p1} * {miss}) = {eta}",
    ),
    "neyman-pearson": Criterion(
        "the most power with P_FA <= alpha",
        ("h1", "alpha"),
        constraint=lambda spec: FalseAlarmLevel(spec.alpha),
        working="L > eta, the lowest eta with P_FA <= {alpha}: eta = {eta}",
    ),
    "minimax": Criterion(
        "the smallest max(P_FA, P_Miss), whatever the priors",
        ("h1",),
        constraint=lambda spec: EqualRisk(ONE, ONE),
        minimises_larger_error=True,
        working="L > eta, where P_FA and P_Miss cross: eta = {eta}",
    ),
    "minimax-cost": Criterion(
        "the smallest max(C_fa P_FA, C_miss P_Miss), whatever the priors",
        ("h1", "costs"),
        constraint=lambda spec: EqualRisk(*spec.fixed_costs()),
        only_when_named=True,
        working="L > eta, where {false_alarm} * P_FA and {miss} * P_Miss cross: eta = {eta}",
    ),
    "recall": Criterion(
        "the fewest false alarms with power >= recall",
        ("h1", "recall"),
        constraint=lambda spec: LeastPower(spec.recall),
        own_key="recall",
        working="L > eta, the highest eta with power >= {recall}: eta = {eta}",
    ),
    "precision": Criterion(
        "the most power with P[H1 | alarm] >= precision",
        ("h1", "priors", "precision"),
        constraint=lambda spec: LeastPrecision(spec.precision, *spec.priors),
        own_key="precision",
        working="L > eta, the lowest eta with P[H1 | alarm] >= {precision}: eta = {eta}",
    ),
    "capacity": Criterion(
        "the most power with P[alarm] <= capacity",
        ("h1", "priors", "capacity"),
        constraint=lambda spec: MostAlarms(spec.capacity, *spec.priors),
        own_key="capacity",
        working="L > eta, the lowest eta with {p0} * P_FA + {p1} * power <= {capacity}: eta = {eta}",
    ),
    "cusum": _chart("a chart of the running sum of the evidence, never below 0", own_keys=("reference",)),
    "shiryaev-roberts": _chart(
        "a chart of L, summed over every time that a change could have begun", ("h1",)
    ),
    "ewma": _chart("a chart of the exponentially weighted moving average", own_keys=("weight",)),
    "shewhart": _chart("a chart that tests each step alone"),
    "sprt": _plan("the sequential probability ratio test: add up log L until a limit", ("h1",), "limit"),
    "staged": _plan("a plan in stages, each of which judges the running sum", ("stages",), "stages"),
}


def designer_of(problem: Problem, rule: str) -> Designer | None:
    """Return what designs the rule for this problem, or None if the rule is one binary decision."""
    if problem.actions and CRITERIA[rule].minimises_cost:
        own = problem.model.actions_designer
        return loaded_on_use(own) if own else DESIGN_CHOICES
    return CRITERIA[rule].designer or problem.model.designer(rule)


def check_is_binary(problem: Problem, rule: str) -> None:
    """Refuse a rule that is not one decision between H0 and H1 on a sample of fixed size."""
    if designer_of(problem, rule):
        raise HyptoolError(
            f"the rule {rule} is not one decision between H0 and H1 on a fixed sample, which this command "
            f"needs. Use {'monitor' if CRITERIA[rule].on_stream else 'decide'} to apply it to rows."
        )


def has_significance_test(rules: Iterable[str]) -> bool:
    return any(CRITERIA[rule].is_significance_test for rule in rules)


def check_inputs(problem: Problem, rule: str) -> None:
    """Refuse a rule whose keys the problem lacks, and say how to add them."""
    if (only := problem.model.only_rules) and rule not in only:
        raise HyptoolError(f"the rule {rule} needs an h0 and an h1. With hypotheses, use {', '.join(only)}.")
    if lacking := CRITERIA[rule].lacks(problem):
        example = worded(
            "Add that to the spec, or set it like {}",
            argument("set", EXAMPLE_SETTINGS.get(lacking[0], "KEY=VALUE")),
        )
        if only:
            example = worded("Add that to the spec, by the names of the hypotheses.")
        fix = problem.model.how_to_get_h1 if "h1" in lacking else example
        raise HyptoolError(worded("the rule {} needs {}. {}", rule, " and ".join(lacking), fix))


def chosen_rules(problem: Problem) -> list[str]:
    """Return the rules named, or else all that the spec has the keys for, in the order of `CRITERIA`."""
    for rule in problem.rules:
        check_inputs(problem, rule)
    wanted = problem.rules or _usual_rules(problem).keys() - skipped_rules(problem).keys()
    chosen = [name for name in CRITERIA if name in wanted]
    if not chosen:
        lacking = " and ".join(CRITERIA["significance"].lacks(problem))
        tails = " (left, right, two, two-distance or two-likelihood)" if problem.tail is None else ""
        raise HyptoolError(
            f"no rule applies. Add {lacking}{tails} for a significance test, h1 to compare two laws, "
            "or reject to evaluate a region."
        )
    return chosen


def skipped_rules(problem: Problem) -> dict[str, list[str]]:
    """Return the keys that each usual rule lacks, unless the spec names its rules."""
    usual = {} if problem.rules else _usual_rules(problem)
    return {name: keys for name, criterion in usual.items() if (keys := criterion.lacks(problem))}


def _usual_rules(problem: Problem) -> dict[str, Criterion]:
    if only := problem.model.only_rules:
        return {name: CRITERIA[name] for name in only}
    return {
        name: criterion
        for name, criterion in CRITERIA.items()
        if not criterion.only_when_named and (not criterion.own_key or _has(problem, criterion.own_key))
    }
