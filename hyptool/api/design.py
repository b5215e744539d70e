"""`hyptool.design`."""

from collections.abc import Iterable

from hyptool.decision.criteria import chosen_rules, skipped_rules
from hyptool.decision.design import Designs, design_rules
from hyptool.errors import located
from hyptool.report.understood import understood
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


def design(spec: Spec, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Designs:
    """The rules for a spec (a path or a mapping), with their errors.

    `rule` replaces the spec's choice of rules, and `set` overrides values: `{"h1.mean": 6}`.
    """
    problem = load(spec, set, rule)
    with located(problem.source):
        rules = chosen_rules(problem)
        designs = design_rules(problem, rules)
    facts, notes = dict(understood(problem, designs)), problem.model.notes(problem, rules)
    return Designs(problem.name, designs, facts, notes, skipped_rules(problem), problem)
