"""The rules that a spec can ask for. A new one is one entry of `CRITERIA`."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from hyptool.decision.constraints import Constraint, EqualRisk, FalseAlarmLevel
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Solution
from hyptool.errors import HyptoolError, argument, worded
from hyptool.numerics.exact import Exact

ONE = Fraction(1)
SETTINGS = {
    "alpha": "alpha=0.05",
    "tail": "tail=right",
    "priors": "priors.h1=0.05",
    "costs": "costs={false_alarm: 1, miss: 50}",
    "reject": "reject=x >= 6",
}


class Criterion(NamedTuple):
    """A rule on L has either `weights`, whose ratio is its threshold, or a `goal` that fixes it."""

    summary: str
    needs: tuple[str, ...]
    weights: Callable[[Any], tuple[Exact, Exact]] | None = None
    goal: Callable[[Any], Constraint] | None = None
    other: Callable[[Any], Solution] | None = None
    only_when_named: bool = False
    working: str = ""  # the criterion for --explain, with places for the spec's numbers

    @property
    def on_ratio(self) -> bool:
        return "h1" in self.needs

    @property
    def spends_alpha(self) -> bool:
        """Whether it takes as much P_FA as alpha allows."""
        return "alpha" in self.needs and not self.weights

    def solve(self, problem: Problem) -> Solution:
        if self.weights:
            return problem.model.threshold_rule(*self.weights(problem))
        if self.goal:
            return problem.model.constrained_rule(self.goal(problem), problem.randomize is not False)
        assert self.other
        return self.other(problem)

    def lacks(self, problem: Problem) -> list[str]:
        return [
            key
            for key in self.needs
            if (not problem.model.has_h1 if key == "h1" else getattr(problem, key) is None)
        ]


CRITERIA = {
    "given": Criterion(
        "the region given in reject",
        ("reject",),
        other=lambda spec: spec.model.given_rule(*spec.reject),
    ),
    "significance": Criterion(
        "the largest tail region with P_FA <= alpha",
        ("alpha", "tail"),
        other=lambda spec: spec.model.significance_rule(spec.tail, spec.alpha, spec.randomize is True),
        working="the p-value is at most {alpha}",
    ),
    "ml": Criterion(
        "the hypothesis under which the data are likelier: L > 1",
        ("h1",),
        weights=lambda spec: (ONE, ONE),
        working="L > 1",
    ),
    "map": Criterion(
        "the fewest errors: L > P0 / P1",
        ("h1", "priors"),
        weights=lambda spec: spec.priors,
        working="L > {p0} / {p1} = {eta}",
    ),
    "min-cost": Criterion(
        "the lowest expected cost: L > P0 C_fa / (P1 C_miss)",
        ("h1", "priors", "costs"),
        weights=lambda spec: (spec.priors.h0 * spec.costs.false_alarm, spec.priors.h1 * spec.costs.miss),
        working="L > ({p0} * {false_alarm}) / ({p1} * {miss}) = {eta}",
    ),
    "neyman-pearson": Criterion(
        "the most power with P_FA <= alpha",
        ("h1", "alpha"),
        goal=lambda spec: FalseAlarmLevel(spec.alpha),
        working="L > eta, the lowest eta with P_FA <= {alpha}: eta = {eta}",
    ),
    "minimax": Criterion(
        "the smallest max(P_FA, P_Miss), whatever the priors",
        ("h1",),
        goal=lambda spec: EqualRisk(ONE, ONE),
        working="L > eta, where P_FA and P_Miss cross: eta = {eta}",
    ),
    "minimax-cost": Criterion(
        "the smallest max(C_fa P_FA, C_miss P_Miss), whatever the priors",
        ("h1", "costs"),
        goal=lambda spec: EqualRisk(*spec.costs),
        only_when_named=True,
        working="L > eta, where {false_alarm} * P_FA and {miss} * P_Miss cross: eta = {eta}",
    ),
}


def check_inputs(problem: Problem, rule: str) -> None:
    if lacking := CRITERIA[rule].lacks(problem):
        example = worded(
            "Add that to the spec, or set it like {}", argument("set", SETTINGS.get(lacking[0], "KEY=VALUE"))
        )
        fix = problem.model.how_to_get_h1 if "h1" in lacking else example
        raise HyptoolError(worded("the rule {} needs {}. {}", rule, " and ".join(lacking), fix))


def chosen_rules(problem: Problem) -> list[str]:
    """Those named, or else all that the spec has the inputs for, in the order of `CRITERIA`."""
    for rule in problem.rules:
        check_inputs(problem, rule)
    wanted = problem.rules or _usual_rules().keys() - skipped_rules(problem).keys()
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
    """The keys that each rule left out by default lacks."""
    usual = {} if problem.rules else _usual_rules()
    return {name: keys for name, criterion in usual.items() if (keys := criterion.lacks(problem))}


def _usual_rules() -> dict[str, Criterion]:
    return {name: criterion for name, criterion in CRITERIA.items() if not criterion.only_when_named}
