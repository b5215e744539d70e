"""The conventions behind p-values and decisions, in words."""

import textwrap
from collections.abc import Mapping

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.detector import Detector
from hyptool.decision.problem import Problem
from hyptool.decision.remarks import wrong_tail
from hyptool.decision.rule import Rule
from hyptool.decision.vocabulary import Facts, Tail
from hyptool.errors import argument, worded
from hyptool.numerics.numbers import format_number
from hyptool.probability.region import region_text

LONGEST_REGION = 400


def pvalue_facts(problem: Problem, tail: Tail, raw: bool, numerical: bool) -> Facts:
    """`raw` rows form samples that have sizes of their own. `numerical` p-values come from a convolution."""
    facts = problem.model.pvalue_facts(tail, raw) + _notes(problem)
    if numerical:
        facts.append(("Method", "by convolution: each p is right to 4 digits or more"))
    if problem.alpha is not None:
        facts.append(("Alpha", f"significant is p <= {format_number(problem.alpha, 12)}, uncorrected"))
    return facts


def _notes(problem: Problem) -> Facts:
    return [("Note", text) for text in problem.model.notes(problem, [])]


def _in_terms_of_data(problem: Problem, rule: Rule) -> Facts:
    from hyptool.report.designs.familiar import familiar_form

    form = familiar_form(problem.model)
    if form is None or form.has_atoms:
        return []
    return [("That is", " ".join(form.region(rule.reject, form.statistic, rule.scale or 1)) + " (rounded)")]


def decision_facts(problem: Problem, detectors: Mapping[int, Detector], seed: int | None) -> Facts:
    """`detectors` are by sample size."""
    detector = next(iter(detectors.values()))
    facts = [("Rule", f"{detector.name}: {CRITERIA[detector.name].summary}")]
    if len(detectors) > 1:
        sizes = f"from {min(detectors):,} to {max(detectors):,}"
        facts.append(("Samples", f"{sizes}, each under the rule for its size"))
    else:
        rule = detector.rule
        region = region_text(rule.reject, rule.statistic)
        for coin in rule.randomize:
            chance = format_number(coin.probability, 6)
            region += f"; with probability {chance} if {region_text([coin], rule.statistic)}"
        facts.append(("Alarm", textwrap.shorten(region, LONGEST_REGION, placeholder=" and more")))
        if rule.statistic == "llr" and not rule.randomize:
            facts += _in_terms_of_data(problem, rule)
        if design := detector.design:
            errors = {"P_FA": design.p_fa, "P_Miss": design.p_miss, "power": design.power}
            figures = ", ".join(
                f"{name} {format_number(p, 4)}" for name, p in errors.items() if p is not None
            )
            facts.append(("Errors", f"{figures} ({'in-sample' if design.counts else design.method})"))
            if warning := wrong_tail(problem, [design]):
                facts.append(("Warning", warning))
    if problem.priors and problem.model.has_h1:
        facts.append(("Prior", f"P(H1) = {format_number(problem.priors.h1, 12)}"))
    if seed is not None:
        facts.append(("Coin", worded("{} repeats these flips", argument("seed", seed))))
    return facts + _notes(problem)
