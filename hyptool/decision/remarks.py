"""What a spec's author may have got wrong although the design is valid: idle keys, and a wrong tail."""

from collections.abc import Iterable, Sequence

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.decision.vocabulary import Tail

CLEARLY_LESS = 1 - 1e-6  # a factor that leaves room for the error of the figures
USES = {  # of the keys that no rule needs
    "beta": "sprt, staged or monitor, or as the target of size or solve",
    "effect": "monitor",
    "confidence": "a cut on the scores in data",
    "approximation": "the rule significance",
    "actions": "the rule min-cost",
}
OTHER_SIDE = {Tail.LEFT: Tail.RIGHT, Tail.RIGHT: Tail.LEFT}


def keys_not_used(problem: Problem, rules: Iterable[str], also_used: Iterable[str] = ()) -> list[str]:
    """Return the spec's keys that none of these rules can read, and that no figure of theirs needs."""
    used = {key for rule in rules for key in CRITERIA[rule].keys_read(problem)}.union(also_used)
    return [key for key in problem.optional_keys() if key not in used]


def keys_without_effect(
    problem: Problem, designs: Sequence[BaseDesign], also_used: Iterable[str] = ()
) -> list[str]:
    """Return the spec's keys that played no part in any of these designs."""
    idle = [{*keys_not_used(problem, [each.rule]), *each.keys_ignored(problem)} for each in designs]
    return [key for key in problem.optional_keys() if key in set.intersection(*idle).difference(also_used)]


def with_its_use(key: str) -> str:
    """Return a key with the rules and commands that would read it, if it is not one that many share."""
    if key in USES:
        return f"{key} (for {USES[key]})"
    rules = [name for name, each in CRITERIA.items() if key in (*each.needs, *each.stream_keys)]
    return f"{key} (for the rule {_either(rules)})" if rules else key


def _either(names: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def wrong_tail(problem: Problem, designs: Sequence[BaseDesign]) -> str | None:
    """Return a warning if the tail makes a rule alarm less often under H1 than under H0."""
    rules = [
        design.rule
        for design in designs
        if follows_tail(problem, design.rule)
        and _is_biased(design)
        and "tail" not in design.keys_ignored(problem)
    ]
    return tail_warning(problem, " and ".join(rules)) if rules else None


def follows_tail(problem: Problem, rule: str) -> bool:
    """Tell whether the tail can say on which side the rule alarms."""
    return problem.tail is not None and (CRITERIA[rule].is_significance_test or CRITERIA[rule].on_stream)


def tail_warning(problem: Problem, subject: str) -> str:
    """Return the warning that `subject` would alarm less often under H1 than under H0."""
    effect = f"{subject} would alarm less often under H1 than under H0"
    if problem.tail not in OTHER_SIDE:
        return f"With the tail {problem.tail}, {effect}."
    return f"The tail {problem.tail} points away from H1: {effect}. Did you mean {OTHER_SIDE[problem.tail]}?"


def _is_biased(design: BaseDesign) -> bool:
    figures = design.figures()
    if design.method == "bound":  # its P_FA is a worst case, which the power need not reach
        return False
    if "delay" in figures:
        return figures["run_length"] < CLEARLY_LESS * figures["delay"]
    return "power" in figures and figures["power"] < CLEARLY_LESS * figures["p_fa"]
