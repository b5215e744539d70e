"""The problem as understood, and every convention behind its numbers, in words."""

from collections.abc import Callable, Sequence
from typing import Any

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA, has_significance_test
from hyptool.decision.problem import Actions, NamedValue, Problem, Tail
from hyptool.decision.row_costs import cost_text
from hyptool.numerics.exact import Exact
from hyptool.numerics.numbers import format_number

MOST_LISTED = 12  # priors, actions, or costs of one action
GOALS = {"recall": "at least {}", "precision": "at least {}", "capacity": "alarms on at most {} of decisions"}
TAILS = {
    Tail.LEFT: "left: low values are extreme",
    Tail.RIGHT: "right: high values are extreme",
    Tail.TWO: "two: up to alpha/2 in each tail",
    Tail.TWO_DISTANCE: "two-distance: values far from the mean are extreme",
    Tail.TWO_LIKELIHOOD: "two-likelihood: the least likely values are extreme",
}
TAILS_OF_ARMS = {
    Tail.LEFT: "left: asks only whether the treatment is smaller",
    Tail.RIGHT: "right: asks only whether the treatment is larger",
    Tail.TWO: "two: asks whether the arms differ either way",
}


def understood(problem: Problem, designs: Sequence[BaseDesign]) -> list[tuple[str, str]]:
    facts = [("Let", "; ".join(map(_definition, problem.let)))] if problem.let else []
    facts += problem.model.facts()
    if priors := problem.priors:
        facts.append(
            ("Priors", f"P(H0) = {format_number(priors.h0, 12)}, P(H1) = {format_number(priors.h1, 12)}")
        )
    elif problem.hypothesis_priors:
        facts.append(("Priors", _by_hypothesis(problem, problem.hypothesis_priors)))
    elif any("p_err" in design.figures() for design in designs):
        figures = "P_ERR and the cost assume" if problem.costs else "P_ERR assumes"
        facts.append(("Priors", f"none given, so {figures} equal priors"))
    if costs := problem.costs or problem.row_costs:
        facts.append(("Costs", f"false alarm {cost_text(costs.false_alarm)}, miss {cost_text(costs.miss)}"))
    if problem.actions:
        facts.append(("Costs", _action_costs(problem, problem.actions)))
    if problem.rate is not None:
        facts.append(("Rate", f"{format_number(problem.rate, 6)} decisions a second"))
    if problem.alpha is not None:
        facts.append(("Alpha", format_number(problem.alpha, 12)))
    facts += _goals(problem, [design.rule for design in designs])
    if problem.tail and has_significance_test(design.rule for design in designs):
        tails = TAILS_OF_ARMS if designs[0].kind == "arms" else TAILS
        by_distance = problem.tail == Tail.TWO and any(design.method == "bound" for design in designs)
        facts.append(("Tail", "two: both tails together" if by_distance else tails[problem.tail]))
    read = {key for design in designs for key in CRITERIA[design.rule].stream_keys}
    if unused := [key for key in problem.stream.given() if key not in read]:
        facts.append(("Not used", "; ".join(map(_with_its_rules, unused))))
    return facts


def _with_its_rules(key: str) -> str:
    *others, last = (name for name, criterion in CRITERIA.items() if key in criterion.stream_keys)
    return f"{key}, which is for the rule {', '.join(others)}{' or ' if others else ''}{last}"


def _by_hypothesis(problem: Problem, numbers: Sequence[Exact]) -> str:
    """Return the numbers that are not 0, each after the name of its hypothesis."""
    named = zip(problem.model.hypothesis_names, numbers, strict=True)
    return ", ".join(_abridged([(name, number) for name, number in named if number], _named_number))


def _named_number(name: str, number: Exact) -> str:
    return f"{name} {cost_text(number, 12)}"


def _action_costs(problem: Problem, actions: Actions) -> str:
    def described(name: str, costs: Sequence[Exact]) -> str:
        return f"{name}: {_by_hypothesis(problem, costs) or 'nothing'}"

    return "\n".join(
        [*_abridged(list(zip(*actions, strict=True)), described), "and 0 wherever none is given"]
    )


def _abridged(pairs: Sequence[tuple[str, Any]], text_of: Callable[[str, Any], str]) -> list[str]:
    texts = [text_of(*pair) for pair in pairs[:MOST_LISTED]]
    return [*texts, f"and {len(pairs) - MOST_LISTED} more"] if len(pairs) > MOST_LISTED else texts


def _goals(problem: Problem, rules: Sequence[str]) -> list[tuple[str, str]]:
    """Return the spec's recall, precision and capacity, each of which binds only the rule of its name."""
    facts = []
    for key, wording in GOALS.items():
        if (goal := getattr(problem, key)) is not None:
            binds = "" if key in rules else f", but not used: it is for the rule {key}"
            facts.append((key.capitalize(), wording.format(format_number(goal, 12)) + binds))
    return facts


def _definition(named: NamedValue) -> str:
    """Return a name with its value, as in `pulses = 10` or `snr = 13dB = 19.9526231497`."""
    value = format_number(named.value, None if named.value.denominator == 1 else 12)
    return " = ".join(filter(None, (named.name, named.expression, value)))
