"""What `--explain` adds for a rule with several choices: its sums, and each action's expected cost."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from rich.console import RenderableType

from hyptool.decision.choices.design import ChoiceDesign
from hyptool.decision.choices.table import priors_of
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.numerics.exact import as_floats, ln
from hyptool.numerics.logspace import log_sum
from hyptool.numerics.numbers import Positive, format_number
from hyptool.report.notation import figure
from hyptool.report.terminal import Grid, facts, heading, line

MOST_TERMS = 6  # of one sum


def explain_choices(result: Designs[ChoiceDesign]) -> Iterator[RenderableType]:
    for design in result:
        yield from ("", heading(f"How {design.rule} chooses"))
        explain = _actions if CRITERIA[design.rule].minimises_cost else _hypotheses
        yield from explain(result.problem, design)


def _sum(terms: list[str]) -> str:
    return " + ".join(terms[:MOST_TERMS] + (["..."] if len(terms) > MOST_TERMS else [])) or "0"


def _hypotheses(problem: Problem, design: ChoiceDesign) -> Iterator[RenderableType]:
    compared = "P(H) * f(data | H)" if "priors" in CRITERIA[design.rule].needs else "f(data | H)"
    yield line(f"It takes the hypothesis H with the largest {compared}.")
    terms = []
    for place, prior in enumerate(priors_of(problem)):
        logs = design.partition.log_confusion[place]
        wrong = Positive.from_log(log_sum(np.delete(logs, place)).item())
        terms.append(f"{format_number(prior, 5)} * {figure(wrong, design.relative_error)}")
    yield line("P_ERR is the sum of P(H) * P[another choice | H]:")
    yield line(f"{_sum(terms)} = {figure(design.p_err, design.relative_error)}")


def _cost_formula(hypotheses: Sequence[str], costs: Sequence[Fraction]) -> str:
    pairs = zip(hypotheses, costs, strict=True)
    return _sum([f"{format_number(cost, 12)} * P({name} | data)" for name, cost in pairs if cost])


def _actions(problem: Problem, design: ChoiceDesign) -> Iterator[RenderableType]:
    table, names = design.table, problem.model.hypothesis_names
    yield line("Given the data, an action's expected cost is the sum of cost * P(H | data). The lowest wins.")
    yield facts(zip(table.choices, (_cost_formula(names, row) for row in table.costs), strict=True))

    log_weighted = ln(table.costs).T + as_floats([ln(each) for each in table.weights])[:, None]
    always, under_rule = log_sum(log_weighted), log_sum(log_weighted + design.partition.log_confusion)
    rows = [
        [name, figure(Positive.from_log(fixed)), figure(Positive.from_log(part), design.relative_error)]
        for name, fixed, part in zip(table.choices, always.tolist(), under_rule.tolist(), strict=True)
    ]
    total = ["in all", "", figure(design.expected_cost, design.relative_error)]
    yield ""
    yield Grid(["Action", "Expected cost if always taken", "Its part of the rule's cost"], [*rows, total])
