"""`hyptool.design`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypeAlias, overload

from hyptool.decision.design import Design, Designs, design_rules
from hyptool.decision.rule_selection import chosen_rules, left_out_notes, skipped_rules
from hyptool.errors import located
from hyptool.report.understood import understood
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, load

if TYPE_CHECKING:  # each kind is loaded only when a spec needs it
    from hyptool.decision.arms.design import ArmsDesign
    from hyptool.decision.choices.design import ChoiceDesign
    from hyptool.decision.streams.chart_design import ChartDesign
    from hyptool.decision.streams.plan_design import PlanDesign

AnyDesign: TypeAlias = "Design | ChartDesign | PlanDesign | ArmsDesign | ChoiceDesign"
ChartRule = Literal["cusum", "shiryaev-roberts", "ewma", "shewhart"]
PlanRule = Literal["sprt", "staged"]


@overload
def design(spec: Spec, rule: ChartRule, set: Settings = ()) -> "Designs[ChartDesign]": ...
@overload
def design(spec: Spec, rule: PlanRule, set: Settings = ()) -> "Designs[PlanDesign]": ...
@overload
def design(spec: Spec, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Designs[AnyDesign]: ...


def design(spec: Spec, rule: str | Iterable[str] | None = None, set: Settings = ()) -> Designs[AnyDesign]:
    """The rules for a spec (a path or a mapping), with their errors.

    `rule` replaces the spec's choice of rules, and `set` overrides values: `{"h1.mean": 6}`. A rule that
    was not named and cannot be vouched for is in `left_out`, with the reason.

    One decision between H0 and H1 is a `Design`. A control chart is a `ChartDesign`, and sprt or staged a
    `PlanDesign`. A spec with arms gives an `ArmsDesign`, and one with hypotheses or actions a `ChoiceDesign`.
    """
    problem = load(spec, set, rule)
    with located(problem.source):
        designs, left_out = design_rules(problem, chosen_rules(problem))
    facts = dict(understood(problem, designs))
    notes = left_out_notes(left_out) + problem.model.notes(problem, [each.rule for each in designs])
    return Designs(problem.name, designs, facts, notes, skipped_rules(problem), left_out, problem)
