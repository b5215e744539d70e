"""A rule's figures at one point of a sweep, or at a batch of points: designed there, or held as it was."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hyptool.decision.applied import applied_rule
from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA, designer_of
from hyptool.decision.design import Design
from hyptool.decision.figures import check_accuracy, log_figures, reported_rates
from hyptool.decision.holding import HoldableDesign
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Rule, Solution
from hyptool.decision.vocabulary import RuleKind
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.numbers import Positive
from hyptool.probability.region import region_text

Figures = dict[str, Array]  # a design's method and figures, those of `IN_LOGS` as their logs

IN_LOGS = (
    "p_fa",
    "p_miss",
    "power",
    "p_err",
    "expected_cost",
    "p_alarm_and_h0",
    "p_h0_given_alarm",
    "p_h1_given_quiet",
    "seconds_between_false_alarms",
    "precision",
    "p_alarm",
)


class HeldRule(NamedTuple):
    """A rule that was designed once, and is only evaluated from then on."""

    design: BaseDesign
    applied: Rule | None  # for a binary decision: its region as `decide` applies it, to any value
    model: Model  # for which it was designed

    @classmethod
    def of(cls, problem: Problem, design: BaseDesign) -> "HeldRule":
        applied = applied_rule(problem, design.rule, design) if isinstance(design, Design) else None
        return cls(design, applied, problem.model)

    def under(self, problem: Problem) -> BaseDesign:
        """Return a design that is not one binary decision, with its figures under this problem's laws."""
        if not isinstance(self.design, HoldableDesign):
            raise HyptoolError(
                worded("`hold` does not apply to the rule {}. Leave it out.", self.design.rule)
            )
        return self.design.held(problem)


class Reporter(NamedTuple):
    """How figures are found. Rules in `held` are evaluated, and the others designed at each point."""

    with_regions: bool = False  # add `reject`, `randomize` and the `cut` on the statistic
    held: Mapping[str, HeldRule] = {}

    def kind(self, rule: str) -> RuleKind:
        return RuleKind.GIVEN if rule in self.held else CRITERIA[rule].kind

    def takes_batches(self, problem: Problem, rule: str) -> bool:
        if designer_of(problem, rule) or CRITERIA[rule].lacks(problem):
            return False
        held = self.held.get(rule)
        if held and held.applied and held.applied.statistic == "llr":
            return False
        return problem.model.takes_batches(problem, self.kind(rule))

    def solution(self, problem: Problem, rule: str) -> Solution:
        """Return a binary rule with its errors."""
        if rule not in self.held:
            return CRITERIA[rule].solve(problem)
        design, applied, model = self.held[rule]
        assert applied is not None
        log_threshold = design.figures().get("log_threshold")
        solution = CRITERIA[rule].hold(problem, applied, model)
        return solution._replace(log_threshold=None if log_threshold is None else as_floats([log_threshold]))

    def exact_figures(self, problem: Problem, rule: str) -> Figures:
        """Return the figures of a rule of any kind for a single problem, or refuse if they are inaccurate."""
        if designer := designer_of(problem, rule):
            held = self.held.get(rule)
            return figures_of_design(held.under(problem) if held else designer(problem, rule))
        solution = self.solution(problem, rule)
        check_accuracy(rule, solution)
        return self.figures(problem, rule, solution)

    def figures(self, problem: Problem, rule: str, solution: Solution) -> Figures:
        """Return a binary rule's figures, for each problem of a batch."""
        figures = log_figures(problem, reported_rates(problem, rule, solution))
        for name, value in problem.model.money(problem, solution).items():
            figures[name] = ln(value) if name in IN_LOGS else value
        figures["method"] = np.array(solution.method, object)
        thresholds = {"log_threshold": solution.log_threshold, "threshold": solution.threshold}
        figures |= {name: as_floats(value) for name, value in thresholds.items() if value is not None}
        if self.with_regions:
            figures |= _regions(solution.rules() if solution.rules else [solution.rule()], problem)
        return figures


DESIGNING = Reporter()


def _regions(rules: Sequence[Rule], problem: Problem) -> Figures:
    """Return the rules' regions and coins as text, and their cuts. One rule may stand for a whole batch."""
    samples = as_floats(problem.model.samples)
    if samples.ndim and (samples == 1).any() and rules[0].statistic in ("sum", "mean"):
        # A batch has one name for its statistic, but that of a single observation is x.
        each_rule = rules if len(rules) > 1 else list(rules) * len(samples)
        rules = [
            rule._replace(statistic="x") if count == 1 else rule
            for rule, count in zip(each_rule, samples.tolist(), strict=True)
        ]
    figures = {
        "cut": as_floats([rule.threshold() for rule in rules]),
        "reject": np.array([region_text(rule.reject, rule.statistic) for rule in rules], object),
    }
    return figures | {"randomize": np.array([rule.coins_text() or None for rule in rules], object)}


def blank_column(rows: int, dtype: Any) -> Array:
    """Return a column in which no figure applies yet: None for text, and NaN for numbers."""
    return np.full(rows, None, object) if np.dtype(dtype).kind == "O" else np.full(rows, np.nan)


@ignore_float_errors
def figures_of_design(design: BaseDesign) -> Figures:
    """Return the method and figures of a design of any kind."""
    figures = {"method": np.array(design.method, object)}
    for name, value in design.figures().items():
        if name in IN_LOGS:
            value = value.log if isinstance(value, Positive) else np.log(value)
        figures[name] = as_floats(value)
    return figures
