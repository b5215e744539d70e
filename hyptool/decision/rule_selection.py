"""Which rules a spec gets.

A rule is *skipped* if the spec lacks its keys, and *left out* if it cannot be computed accurately.
"""

from collections.abc import Mapping, Sequence

from hyptool.decision.criteria import CRITERIA, check_inputs
from hyptool.decision.criterion import Criterion
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, argument, worded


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
    """Return the rules that are considered if the spec names none."""
    if only := problem.model.only_rules:
        return {name: CRITERIA[name] for name in only}
    return {
        name: criterion
        for name, criterion in CRITERIA.items()
        if not criterion.only_when_named and (not criterion.own_key or problem.has(criterion.own_key))
    }


def check_left_out(problem: Problem, rules: Sequence[str], left_out: Mapping[str, str]) -> None:
    """Refuse to leave out a rule that was named or asked for by its own key, or all of them."""
    others = ",".join(rule for rule in rules if rule not in left_out)
    is_asked_for = problem.rules or any(CRITERIA[rule].own_key for rule in left_out)
    if left_out and (is_asked_for or not others):
        advice = ""
        if others:
            advice = worded(" To go without {}, use {}", " and ".join(left_out), argument("rule", others))
        raise HyptoolError(worded("{}{}", next(iter(left_out.values())), advice))


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    """Return one sentence for each different reason."""
    by_reason: dict[str, list[str]] = {}
    for rule, reason in left_out.items():
        by_reason.setdefault(reason, []).append(rule)
    return [worded("Left out {}: {}", ", ".join(rules), reason) for reason, rules in by_reason.items()]
