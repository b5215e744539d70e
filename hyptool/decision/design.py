"""A rule with every figure that follows from its two error rates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA, check_is_binary, designer_of
from hyptool.decision.figures import EQUAL_PRIORS, check_accuracy, log_figures, reported_rates
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Coin, ErrorCounts, Rates, Rule, Solution
from hyptool.decision.rule_selection import check_left_out
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import Positive, Probability, rounded_up
from hyptool.probability.region import Region

Kind_co = TypeVar("Kind_co", bound=BaseDesign, covariant=True)


@dataclass(frozen=True)
class CostOutcome:
    cost: float
    p: Probability


@dataclass(frozen=True)
class Prior:
    h0: Probability
    h1: Probability


@dataclass(frozen=True)
class Design(BaseDesign):
    """One rule and its figures, under the names of the JSON. A figure that does not apply is None."""

    kind: ClassVar[str] = "binary"

    rule: str
    statistic: str
    reject: Region
    randomize: tuple[Coin, ...]
    p_fa: Probability
    p_miss: Probability | None
    power: Probability | None
    p_err: Probability | None
    expected_cost: Positive | None
    cost_pmf: tuple[CostOutcome, ...] | None
    p_alarm_and_h0: Probability | None
    p_h0_given_alarm: Probability | None
    p_h1_given_quiet: Probability | None
    seconds_between_false_alarms: Positive | None
    log_threshold: float | None
    method: str
    relative_error: float
    counts: ErrorCounts | None
    p_fa_interval: tuple[float, float] | None
    p_miss_interval: tuple[float, float] | None
    precision: Probability | None
    p_alarm: Probability | None
    total_cost: float | None  # with data, on all the rows
    money_caught: float | None  # with data and amounts: the cost of the misses that alarms prevent
    money_lost: float | None  # the cost of the misses that remain
    least_favourable_prior: Prior | None  # of a minimax rule: under it, no rule does better
    without_coin: "Design | None"
    decider: Rule = field(repr=False)
    rates: Rates = field(repr=False, compare=False)
    model: Model = field(repr=False, compare=False)


@dataclass(frozen=True)
class Designs(Generic[Kind_co]):
    """The designs of one spec. Iterate over them, or look one up by its rule's name."""

    name: str | None
    designs: tuple[Kind_co, ...]
    understood: dict[str, str]  # the problem and its conventions, in words
    notes: list[str]
    skipped: dict[str, list[str]]  # the keys that each other rule lacks
    left_out: dict[str, str]  # for each rule that could not be computed accurately, the reason
    problem: Problem = field(repr=False, compare=False)

    def __iter__(self) -> Iterator[Kind_co]:
        return iter(self.designs)

    def __getitem__(self, rule: str) -> Kind_co:
        for design in self.designs:
            if design.rule == rule:
                return design
        if rule in self.left_out:
            raise HyptoolError(f"{rule} was left out: {self.left_out[rule]}")
        raise HyptoolError(f"no design for {rule!r}. There are: {', '.join(d.rule for d in self.designs)}.")


def design_rules(problem: Problem, rules: Sequence[str]) -> tuple[tuple[Any, ...], dict[str, str]]:
    """Return the designs that can be computed accurately, and why each other rule is left out."""
    if not problem.model.has_rows and any("costs" in CRITERIA[rule].needs for rule in rules):
        problem.check_costs_are_fixed()  # the column may be a mistyped name, so the rule is not just left out
    designs, left_out = [], {}
    for rule in rules:
        try:
            designs.append(design_of_any_kind(problem, rule))
        except HyptoolError as error:
            left_out[rule] = error.message
    check_left_out(problem, rules, left_out)
    return tuple(designs), left_out


def design_of_any_kind(problem: Problem, rule: str) -> BaseDesign:
    """Return the named rule with its figures, whether or not it is one binary decision."""
    return (designer_of(problem, rule) or design_rule)(problem, rule)


def design_rule(problem: Problem, rule: str) -> Design:
    """Solve for the named rule, which must be one binary decision, and return it with its figures."""
    check_is_binary(problem, rule)
    return _design_of(problem, rule, CRITERIA[rule].solve(problem))


def _design_of(problem: Problem, name: str, solution: Solution) -> Design:
    check_accuracy(name, solution)
    rates = reported_rates(problem, name, solution)
    logs = {key: float(log.item()) for key, log in log_figures(problem, rates).items() if not np.isnan(log)}

    def probability(key: str) -> Probability | None:
        return Probability.from_log(min(logs[key], 0)) if key in logs else None

    def amount(key: str) -> Positive | None:
        return Positive.from_log(logs[key]) if key in logs else None

    alpha = problem.alpha
    if alpha and CRITERIA[name].spends_alpha and logs["p_fa"] == ln(alpha):
        p_fa = Probability.exactly(alpha)
    else:
        p_fa = Probability.from_log(logs["p_fa"])
    rule = solution.rule()
    money = {key: float(value.item()) for key, value in problem.model.money(problem, solution).items()}
    row_cost = money.get("expected_cost")
    return Design(
        rule=name,
        statistic=rule.statistic,
        reject=rule.reject,
        randomize=rule.randomize,
        p_fa=p_fa,
        p_miss=probability("p_miss"),
        power=probability("power"),
        p_err=probability("p_err"),
        expected_cost=amount("expected_cost") if row_cost is None else Positive.exactly(Fraction(row_cost)),
        cost_pmf=_cost_pmf(problem, rates),
        p_alarm_and_h0=probability("p_alarm_and_h0"),
        p_h0_given_alarm=probability("p_h0_given_alarm"),
        p_h1_given_quiet=probability("p_h1_given_quiet"),
        seconds_between_false_alarms=amount("seconds_between_false_alarms"),
        log_threshold=None if solution.log_threshold is None else float(solution.log_threshold.item()),
        method=solution.method,
        relative_error=rounded_up(solution.relative_error.item()),
        counts=solution.counts,
        p_fa_interval=solution.p_fa_interval,
        p_miss_interval=solution.p_miss_interval,
        precision=probability("precision"),
        p_alarm=probability("p_alarm"),
        total_cost=money.get("total_cost"),
        money_caught=money.get("money_caught"),
        money_lost=money.get("money_lost"),
        least_favourable_prior=_least_favourable_prior(problem, name, solution),
        without_coin=_design_of(problem, name, solution.without_coin) if solution.without_coin else None,
        decider=rule,
        rates=rates,
        model=problem.model,
    )


@ignore_float_errors
def _least_favourable_prior(problem: Problem, name: str, solution: Solution) -> Prior | None:
    constraint = CRITERIA[name].constraint
    if constraint is None or solution.log_threshold is None:
        return None
    log_odds = constraint(problem).least_favourable_log_odds(float(solution.log_threshold.item()))
    never_errs = solution.rates.log_fa == solution.rates.log_miss == -np.inf  # so all priors are alike
    if log_odds is None or np.isnan(log_odds) or never_errs:
        return None
    log_h0, log_h1 = -float(np.logaddexp(0, log_odds)), -float(np.logaddexp(0, -log_odds))
    return Prior(Probability.from_log(log_h0), Probability.from_log(log_h1))


def _cost_pmf(problem: Problem, rates: Rates) -> tuple[CostOutcome, ...] | None:
    """Return each cost that one decision can have, with its probability."""
    if not problem.costs or rates.log_miss is None:
        return None
    h0, h1 = map(ln, problem.priors or EQUAL_PRIORS)
    logs = {Fraction(0): np.logaddexp(h0 + rates.log_quiet, h1 + rates.log_power)}
    for cost, log_p in zip(problem.costs, (h0 + rates.log_fa, h1 + rates.log_miss), strict=True):
        logs[cost] = np.logaddexp(logs.get(cost, as_floats(-np.inf)), log_p)
    return tuple(
        CostOutcome(float(cost), Probability.from_log(min(logs[cost].item(), 0))) for cost in sorted(logs)
    )
