"""`hyptool.design`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hyptool.decision.criteria import chosen_rules, skipped_rules
from hyptool.decision.design import Design, design_rule
from hyptool.decision.problem import Problem
from hyptool.errors import HyptoolError, located
from hyptool.report.understood import understood
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


@dataclass(frozen=True)
class Designs:
    name: str | None
    designs: tuple[Design, ...]
    understood: dict[str, str]  # the problem and its conventions, in words
    notes: list[str]
    skipped: dict[str, list[str]]  # the keys that each other rule lacks
    problem: Problem = field(repr=False, compare=False)

    def __getitem__(self, rule: str) -> Design:
        for design in self.designs:
            if design.rule == rule:
                return design
        raise HyptoolError(f"no design for {rule!r}. There are: {', '.join(d.rule for d in self.designs)}.")


def design(spec: Spec, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Designs:
    """The rules for a spec (a path or a mapping), with their errors.

    `rule` replaces the spec's choice of rules, and `set` overrides values: `{"h1.mean": 6}`.
    """
    problem = load(spec, set, rule)
    with located(problem.source):
        rules = chosen_rules(problem)
        designs = tuple(design_rule(problem, name) for name in rules)
    facts, notes = dict(understood(problem, designs)), problem.model.notes(problem, rules)
    return Designs(problem.name, designs, facts, notes, skipped_rules(problem), problem)
