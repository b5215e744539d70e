"""What a reader must know about a design from data, in words."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, Protocol

import numpy as np

from hyptool.decision.criteria import CRITERIA, designer_of
from hyptool.decision.empirical.cuts import sides_of
from hyptool.decision.empirical.ranking import Ranking, ScoreSample
from hyptool.decision.problem import Problem
from hyptool.decision.vocabulary import Column, Facts, Priors, Tail
from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.exact import Exact
from hyptool.numerics.numbers import format_number


class DataModel(Protocol):
    """What these notes read from `Empirical`."""

    columns: tuple[Column, ...]
    tail: Tail
    confidence: Exact
    has_h1: bool
    gives_probability: bool
    cuts: tuple[float, ...] | None
    default_priors: Priors | None

    @property
    def sample(self) -> ScoreSample: ...
    @property
    def ranking(self) -> Ranking: ...
    @property
    def sizes(self) -> tuple[int, int]: ...
    @property
    def auc(self) -> Fraction: ...


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _percent(share: Fraction) -> str:
    return f"{format_number(100 * share, 12)}%"


def facts(model: DataModel) -> Facts:
    """Return where the scores came from, and which of them speak for H1."""
    sample = model.sample
    source = f"{sample.origin}, column {quoted(model.columns[0].name)}" if sample.origin else "an array"
    facts = [("Scores", source)]
    if not sample.classes:
        return [*facts, ("H0", f"all {_rows(model.sizes[0])}, since no label is named")]
    for index, (size, value) in enumerate(zip(model.sizes, sample.classes, strict=True)):
        facts.append((f"H{index}", f"{_rows(size)} where {sample.label} is {value}"))
    if model.has_h1:
        high = "high" if model.tail == Tail.RIGHT else "low"
        facts.append(("Direction", f"{high} scores speak for H1 (AUC {format_number(model.auc, 4)})"))
    return facts


def guarantees(model: DataModel, problem: Problem, rules: Sequence[str]) -> list[str]:
    """Return what holds on new rows for each of these rules, and which were only fitted to the file."""
    notes = []
    if (guaranteed := [rule for rule in rules if CRITERIA[rule].spends_alpha]) and problem.alpha is not None:
        notes.append(
            f"Guarantee for {' and '.join(guaranteed)}: with {_percent(model.confidence)} confidence, the "
            f"true false-alarm rate is at most {_percent(problem.alpha)}. This holds for any distribution of "
            "scores, if the H0 rows are independent, are like those to come, and were not used to train the "
            "score."
        )
    if (promising := [rule for rule in rules if "recall" in CRITERIA[rule].needs]) and problem.recall:
        guaranteed += promising
        notes.append(
            f"Guarantee for recall: with {_percent(model.confidence)} confidence, the true power is at least "
            f"{_percent(problem.recall)}. This holds for any distribution of scores, if the H1 rows are "
            "independent, are like those to come, and were not used to train the score."
        )
    if model.gives_probability and (trusting := [rule for rule in rules if CRITERIA[rule].minimises_cost]):
        guaranteed += trusting
        notes.append(
            "min-cost takes the score as P(H1 | row), and is the cheapest rule only if that is true. The "
            "labels serve only to count what it costs."
        )
    if model.cuts is not None and (fixed := [rule for rule in rules if CRITERIA[rule].minimises_cost]):
        guaranteed += fixed
        notes.append("The bands are those of data.cuts, and were not fitted to these rows.")
    if fitted := [rule for rule in rules if rule not in guaranteed and not CRITERIA[rule].is_given]:
        notes.append(
            f"No guarantee for {', '.join(fitted)}: the best cut on these rows tends to do worse on new ones."
        )
    return notes


def conventions(model: DataModel, problem: Problem, rules: Sequence[str]) -> list[str]:
    """Return how the figures of these rules are to be read."""
    notes = []
    if not all(designer_of(problem, rule) for rule in rules):
        notes.append(f"The intervals are two-sided, at {_percent(model.confidence)} confidence.")
    if any(CRITERIA[rule].spends_alpha for rule in rules):
        notes[0] += " The guarantee is one-sided, so an interval may reach past alpha."
    if problem.priors and problem.priors is model.default_priors:
        advice = "" if model.gives_probability else " If real shares differ, set priors."
        notes.append(f"The priors are the classes' shares of the rows.{advice}")
    elif problem.row_costs or problem.actions:
        notes.append("Sums of costs weight the rows so that the classes have the shares of the priors.")
    for rule in rules:
        if CRITERIA[rule].minimises_cost and (model.gives_probability or not problem.costs):
            continue
        if (weights := CRITERIA[rule].weights) and model.ranking.always_is_cheaper(*weights(problem)):
            notes.append(f"For {rule}, an alarm on every row would do better than any cut on this score.")
    if problem.randomize:
        notes.append("A rule from data never flips a coin, so randomize has no effect.")
    return notes


def warnings(model: DataModel) -> list[str]:
    """Return what may be wrong with the file, whatever the rules."""
    sample, notes = model.sample, []
    missing = {"score": sample.without_score, "label": sample.without_label}
    if dropped := [f"{_rows(count)} with a missing {what}" for what, count in missing.items() if count]:
        of_file = f" of {sample.origin}" if sample.origin else ""
        notes.append(f"Left out{of_file}: {' and '.join(dropped)}.")
    if model.has_h1 and model.auc < Fraction(1, 2):
        side, other = ("lower", "left") if model.tail == Tail.RIGHT else ("higher", "right")
        notes.append(
            f"The score points the wrong way: H1 rows tend to score {side} than H0 rows (AUC "
            f"{format_number(model.auc, 4)}). It was not flipped. Check data.h1, or set tail: {other}."
        )
    return notes


def smallest_pvalue(h0_rows: int, tail: Tail) -> str:
    least = len(sides_of(tail))
    return (
        f"Conformal p-values against {_rows(h0_rows)} of H0. None can be below {least}/{h0_rows + 1} = "
        f"{format_number(least / (h0_rows + 1), 4)}, which can stop bh from finding anything."
    )


def too_few_rows(
    model: DataModel, key: Literal["alpha", "recall"], target: Exact, index: int, sides: int = 1
) -> HyptoolError:
    """Return the error that says how many rows the problem at this index of a batch would need.

    `target` is the value of the spec's `key`, and the rule has a cut on so many `sides`.
    """
    from hyptool.decision.empirical.umbrella import rows_needed

    level, confidence = (
        value if isinstance(value, Fraction) else Fraction(str(np.resize(value, index + 1)[index]))
        for value in (target, model.confidence)
    )
    hypothesis, error_rate, advice = (0, level, "raise") if key == "alpha" else (1, 1 - level, "lower")
    needed = rows_needed(sides, error_rate, confidence)
    return HyptoolError(
        f"{key} {format_number(level, 12)} at confidence {format_number(confidence, 12)} needs "
        f"{f'at least {needed:,}' if needed else 'over 1e15'} H{hypothesis} rows, but "
        f"{model.sample.origin or 'data'} has {model.sizes[hypothesis]:,}. "
        f"Add rows, {advice} {key} or lower confidence."
    )
