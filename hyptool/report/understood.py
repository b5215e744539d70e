"""The problem as understood, and every convention behind its numbers, in words."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import has_significance_test
from hyptool.decision.problem import Problem
from hyptool.decision.remarks import keys_without_effect, with_its_use, wrong_tail
from hyptool.decision.row_costs import cost_text
from hyptool.decision.vocabulary import Actions, NamedValue, Tail
from hyptool.numerics.exact import Exact
from hyptool.numerics.numbers import format_number
from hyptool.report.notation import DIGITS, figure, frequency

LONGEST_LINE = 68  # of definitions; beyond it each gets a line
MOST_LISTED = 12  # priors, actions, or costs of one action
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


def understood(
    problem: Problem, designs: Sequence[BaseDesign], also_used: Iterable[str] = ()
) -> list[tuple[str, str]]:
    """Return labels and sentences. `also_used` are the keys that the command itself has read."""
    names = list(map(_definition, problem.let))
    separator = "; " if len("; ".join(names)) <= LONGEST_LINE else "\n"
    facts = [("Let", separator.join(names))] if names else []
    facts += problem.model.facts()
    if priors := problem.priors:
        digits = DIGITS if priors is problem.model.default_priors else 12  # shares of rows, or as written
        h0, h1 = (format_number(prior, digits) for prior in priors)
        facts.append(("Priors", f"P(H0) = {h0}, P(H1) = {h1}"))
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
        facts.append(("Rate", frequency(float(problem.rate), problem.rate_unit, "decision", 12)))
    if problem.alpha is not None:
        facts.append(("Alpha", _share(problem, problem.alpha, problem.alpha_unit, "false alarm")))
    for key in ("recall", "precision"):
        if (goal := getattr(problem, key)) is not None:
            facts.append((key.capitalize(), f"at least {format_number(goal, 12)}"))
    if problem.capacity is not None:
        most = _share(problem, problem.capacity, problem.capacity_unit, "alarm")
        facts.append(
            (
                "Capacity",
                f"at most {most}" if problem.capacity_unit else f"alarms on at most {most} of decisions",
            )
        )
    if problem.tail and has_significance_test(design.rule for design in designs):
        tails = TAILS_OF_ARMS if designs[0].kind == "arms" else TAILS
        by_distance = problem.tail == Tail.TWO and any(design.method == "bound" for design in designs)
        facts.append(("Tail", "two: both tails together" if by_distance else tails[problem.tail]))
    if unused := keys_without_effect(problem, designs, also_used):
        facts.append(("Not used", "; ".join(map(with_its_use, unused))))
    if warning := wrong_tail(problem, designs):
        facts.append(("Warning", warning))
    return facts


def _share(problem: Problem, share: Exact, unit: str | None, noun: str) -> str:
    """Return a share of the decisions, after its frequency if the spec gave that."""
    if unit is None or problem.rate is None:
        return format_number(share, 12)
    how_often = frequency(float(share * problem.rate), unit, noun, 12)
    return f"{how_often}, or {figure(float(share))} for each decision"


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


def _definition(named: NamedValue) -> str:
    """Return a name with its value, as in `pulses = 10` or `snr = 13dB = 19.9526231497`."""
    value = format_number(named.value, None if named.value.denominator == 1 else 12)
    return " = ".join(filter(None, (named.name, named.expression, value)))
