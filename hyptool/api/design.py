"""`hyptool.design`."""

from collections.abc import Iterable
from typing import Any

from hyptool.decision.criteria import chosen_rules, skipped_rules
from hyptool.decision.design import Designs, design_rules, left_out_notes
from hyptool.errors import located
from hyptool.report.understood import understood
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load


def design(spec: Spec, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Designs[Any]:
    """The rules for a spec (a path or a mapping), with their errors.

    `rule` replaces the spec's choice of rules, and `set` overrides values: `{"h1.mean": 6}`. A rule that
    was not named and cannot be vouched for is in `left_out`, with the reason.
    """
    problem = load(spec, set, rule)
    with located(problem.source):
        designs, left_out = design_rules(problem, chosen_rules(problem))
    facts = dict(understood(problem, designs))
    notes = left_out_notes(left_out) + problem.model.notes(problem, [each.rule for each in designs])
    return Designs(problem.name, designs, facts, notes, skipped_rules(problem), left_out, problem)
