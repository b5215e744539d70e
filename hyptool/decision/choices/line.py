"""The cheapest choice at each value of one statistic whose law is known under every hypothesis.

The line is divided into stretches with one choice each, by pairwise.py or scan.py. The confusion matrix
then comes from the laws' tails at their ends.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import compress

import numpy as np

from hyptool.decision.choices.pairwise import pairwise_stretches
from hyptool.decision.choices.scan import scanned_stretches
from hyptool.decision.choices.stretches import Stretch
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.decision.univariate.zones import evaluation_error
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.distribution import Distribution
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval, Label, Piece, Region, half_open_intervals

# Up to these sizes every pair of choices that meet can be solved as a binary problem in about a second.
MOST_PAIRED_CHOICES = 8
MOST_PAIRED_LAWS = 16


@ignore_float_errors
def line_partition(laws: Sequence[Distribution], table: CostTable, statistic: str) -> Partition:
    """Return the region of each choice, and its probability under each of the statistic's laws."""
    outcomes = Outcomes(laws)
    is_small = len(table.choices) <= MOST_PAIRED_CHOICES and len(laws) <= MOST_PAIRED_LAWS
    find = pairwise_stretches if is_small and not len(outcomes.atoms) else scanned_stretches
    has_mixtures = len(outcomes.parts) > len(laws)
    stretches, error = find(*_by_component(laws, table)) if has_mixtures else find(laws, table)
    stretches = _tidied(stretches, laws, outcomes)
    labels = laws[0].labels
    regions: list[Region] = [() for _ in table.choices]
    for stretch in stretches:
        regions[stretch.choice] += _pieces(stretch.interval, labels)
    log_confusion, evaluation = _log_confusion(stretches, laws, len(table.choices))
    is_numerical = any(part.is_numerical for part in outcomes.parts)
    scale = 0.0 if outcomes.discrete else min(part.spread.item() for part in outcomes.parts)
    return Partition(
        log_confusion,
        error + evaluation,
        "numerical" if is_numerical else "exact",
        statistic,
        tuple(regions),
        labels,
        scale,
    )


@ignore_float_errors
def held_partition(partition: Partition, laws: Sequence[Distribution]) -> Partition:
    """Return the same regions with their probabilities under other laws.

    A value between two regions goes to the one on its left, as it does in `Partition.choose`.
    """
    first_values, choices = partition.starts()
    lows = [-np.inf, *first_values[1:]]
    stretches = [
        Stretch(Interval.between(low, high, True, False), choice)
        for low, high, choice in zip(lows, [*lows[1:], np.inf], choices.tolist(), strict=True)
    ]
    log_confusion, error = _log_confusion(stretches, laws, partition.log_confusion.shape[1])
    return partition._replace(log_confusion=log_confusion, relative_error=error)


def _by_component(laws: Sequence[Distribution], table: CostTable) -> tuple[list[Distribution], CostTable]:
    """Return the same problem with the different components of the mixtures as its hypotheses.

    A component that several mixtures share then cancels exactly, however much it outweighs the others.
    """
    parts: list[Distribution] = []
    columns: list[list[Fraction]] = []
    for hypothesis, law in enumerate(laws):
        for share, part in law.components():
            place = next((place for place, other in enumerate(parts) if other.same_as(part)), len(parts))
            if place == len(parts):
                parts.append(part)
                columns.append([Fraction(0)] * len(table.choices))
            for choice, costs in enumerate(table.costs):
                columns[place][choice] += share * table.weights[hypothesis] * costs[hypothesis]
    return parts, CostTable(table.choices, list(zip(*columns, strict=True)), [Fraction(1)] * len(parts))


def _log_probabilities(stretches: Sequence[Stretch], laws: Sequence[Distribution]) -> Array:
    """Return the log probability of each stretch (a column) under each law (a row)."""
    ends = half_open_intervals([stretch.interval for stretch in stretches], laws[0].discrete)
    return np.stack([law.log_between(*ends)[:, 0] for law in laws])


def _tidied(stretches: Sequence[Stretch], laws: Sequence[Distribution], outcomes: Outcomes) -> list[Stretch]:
    """Return the stretches that can occur, with equal neighbours joined, and the outermost unbounded.

    A stretch of counts runs from its first outcome to its last. Continuous stretches leave no gaps.
    """
    can_occur = np.asarray((_log_probabilities(stretches, laws) > -np.inf).any(axis=0))
    kept: list[Stretch] = []
    for stretch in compress(stretches, can_occur):
        interval = _on_outcomes(stretch.interval, outcomes) if outcomes.discrete else stretch.interval
        if not kept:
            interval = Interval(None, interval.high, False, interval.high_closed)
        elif kept[-1].choice == stretch.choice:
            start = kept.pop().interval
            interval = Interval(start.low, interval.high, start.low_closed, interval.high_closed)
        elif not outcomes.discrete:
            before = kept[-1].interval
            interval = Interval(before.high, interval.high, not before.high_closed, interval.high_closed)
        kept.append(stretch._replace(interval=interval))
    last = kept[-1].interval
    kept[-1] = kept[-1]._replace(interval=Interval(last.low, None, last.low_closed))
    return kept


def _on_outcomes(interval: Interval, outcomes: Outcomes) -> Interval:
    """Return the closed interval from the first outcome in this one to the last."""
    low, high = half_open_intervals([interval], discrete=True)
    return Interval.between(outcomes.after(low).item(), outcomes.floor(high).item(), True, True)


def _pieces(interval: Interval, labels: tuple[str, ...]) -> tuple[Piece, ...]:
    if not labels:
        return (interval,)
    return tuple(Label(labels[place]) for place in np.flatnonzero(interval.contains(np.arange(len(labels)))))


def _log_confusion(
    stretches: Sequence[Stretch], laws: Sequence[Distribution], choices: int
) -> tuple[Array, float]:
    """Return the log confusion matrix, and its error from the tail formulas and the boundaries."""
    of_stretches = _log_probabilities(stretches, laws)
    choice_of_stretch = np.array([stretch.choice for stretch in stretches])
    logs = np.full((len(laws), choices), -np.inf)
    for choice in set(choice_of_stretch.tolist()):
        logs[:, choice] = log_sum(of_stretches[:, choice_of_stretch == choice].T)

    boundaries = as_floats([stretch.interval.high for stretch in stretches[:-1]])
    uncertainty = np.abs(np.spacing(boundaries)) + [stretch.high_error for stretch in stretches[:-1]]
    worst = 0.0
    for law, row in zip(laws, logs, strict=True):
        errors = evaluation_error(law, row)
        if not law.discrete and len(boundaries):
            log_misplaced = law.log_density(boundaries) + np.log(uncertainty)
            for neighbours in (choice_of_stretch[:-1], choice_of_stretch[1:]):
                misplaced_shares = np.nan_to_num(np.exp(log_misplaced - row[neighbours]), posinf=0)
                np.add.at(errors, neighbours, misplaced_shares)
        worst = max(worst, errors[row > -np.inf].max())
    return logs, float(worst)
