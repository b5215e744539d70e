"""The conventions behind p-values and decisions, in words."""

import textwrap
from collections.abc import Mapping

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.detector import Detector
from hyptool.decision.empirical.model import Empirical
from hyptool.decision.problem import Problem, Tail
from hyptool.decision.univariate.model import OneVariable
from hyptool.errors import argument, worded
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Moments
from hyptool.probability.region import region_text

Facts = list[tuple[str, str]]

LONGEST_REGION = 400

_PVALUES = {
    Tail.LEFT: "p = P(X <= x)",
    Tail.RIGHT: "p = P(X >= x)",
    Tail.TWO: "p is twice the smaller tail, at most 1",
    Tail.TWO_DISTANCE: "p = P(X is at least as far from the mean as x)",
    Tail.TWO_LIKELIHOOD: "p = P(X is no likelier than x)",
}


def pvalue_facts(problem: Problem, tail: Tail, statistic: str | None, numerical: bool) -> Facts:
    """`statistic` is None for raw rows, whose samples have sizes of their own."""
    model = problem.model
    if not isinstance(model, OneVariable):
        facts = [
            *model.facts(),
            ("Tail", f"{tail}, of the {statistic or 'statistic'} under H0"),
            *_notes(problem, tail),
        ]
    else:
        definition = _PVALUES[tail]
        if model.clt:
            definition += "; approximate, by the central limit theorem"
        elif isinstance(model.h0, Moments):
            definition = f"p is an upper bound, by {'Chebyshev' if tail.startswith('two') else 'Cantelli'}"
        facts = [("H0", model.h0.text), ("Tail", f"{tail}: {definition}")]
        if statistic and not model.single:
            facts.append(("Samples", f"each value is the {statistic} of {int(model.samples):,} observations"))
    if numerical:
        facts.append(("Method", "by convolution: each p is right to 4 digits or more"))
    if problem.alpha is not None:
        facts.append(("Alpha", f"significant is p <= {format_number(problem.alpha, 12)}, uncorrected"))
    return facts


def _notes(problem: Problem, tail: Tail | None = None) -> Facts:
    notes = problem.model.notes(problem, [])
    if tail and isinstance(problem.model, Empirical):
        notes.insert(0, problem.model.pvalue_note(tail))
    return [("Note", text) for text in notes]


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
        if design := detector.design:
            errors = {"P_FA": design.p_fa, "P_Miss": design.p_miss}
            figures = ", ".join(
                f"{name} {format_number(p, 4)}" for name, p in errors.items() if p is not None
            )
            facts.append(("Errors", f"{figures} ({'in-sample' if design.counts else design.method})"))
    if problem.priors and problem.model.has_h1:
        facts.append(("Prior", f"P(H1) = {format_number(problem.priors.h1, 12)}"))
    if seed is not None:
        facts.append(("Coin", worded("{} repeats these flips", argument("seed", seed))))
    return facts + _notes(problem)
