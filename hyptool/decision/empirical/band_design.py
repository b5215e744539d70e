"""The design of `actions` on a file of scores: a band of the score for each, or each row's own cheapest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import pairwise
from typing import Any, ClassVar, cast

import numpy as np

from hyptool.decision.choices.design import ChoiceDesign, design_of_partition
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.decision.choices.two_hypotheses import llr_regions
from hyptool.decision.empirical.bands import cheapest_bands
from hyptool.decision.empirical.counted import ROUNDING
from hyptool.decision.empirical.cuts import as_scores
from hyptool.decision.empirical.model import empirical_of
from hyptool.decision.empirical.money import (
    bayes_actions,
    costs_by_action,
    money_caught,
    without_rounding_error,
)
from hyptool.decision.empirical.ranking import Corners
from hyptool.decision.empirical.statistic import STATISTIC
from hyptool.decision.holding import NO_CUT_TO_HOLD
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import varying
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import LARGEST, Array, as_floats, ignore_float_errors
from hyptool.numerics.numbers import Positive
from hyptool.probability.region import Interval, Region


@dataclass(frozen=True)
class BandDesign(ChoiceDesign):
    """A choice among actions whose figures are counted on a file."""

    kind: ClassVar[str] = "bands"

    counts: dict[str, dict[str, int]]  # counts[hypothesis][action] is a number of rows
    action_costs: dict[str, float]  # what each action adds to the total
    total_cost: float
    money_caught: float | None  # with amounts: the first action's cost on the H1 rows that others take
    money_lost: float | None  # and what it costs on the H1 rows that it takes
    cuts: tuple[float, ...] | None = field(repr=False)  # None if each row is decided on its own costs

    def held(self, problem: Problem) -> "BandDesign":
        """Return the same bands with their figures on the rows, priors and costs of another problem."""
        if self.cuts is None:
            raise HyptoolError(NO_CUT_TO_HOLD)
        return design_bands(problem, self.rule, self.cuts)

    def saved_keys(self) -> dict[str, Any]:
        return {"rule": self.rule, "data": {} if self.cuts is None else {"cuts": list(self.cuts)}}


def band_cuts(problem: Problem) -> tuple[float, ...]:
    """Return the score beyond which each later action starts: as given, or the cheapest on the file.

    A cut is the most extreme score that an earlier action takes. It is infinite if either side is empty.
    """
    model = empirical_of(problem)
    if model.cuts is not None:
        return model.cuts
    below = cheapest_bands(model.class_rows(problem), problem.action_costs)[:, 1:-1]
    above = np.array(model.sizes)[:, None] - below
    highest_below = np.maximum(model.ranking.cuts(Corners(*above)), -LARGEST)
    cuts = np.select([below.sum(axis=0) == 0, above.sum(axis=0) == 0], [-np.inf, np.inf], highest_below)
    return tuple(as_scores(cuts, model.tail).tolist())


def band_of(scores: Array, cuts: Sequence[float], tail: Tail | None) -> Array:
    """Return the place of each score's action. A score on a cut goes to the earlier one."""
    sign = -1 if tail == Tail.LEFT else 1
    ranked = np.maximum(sign * scores, -LARGEST)  # so that an empty first band takes no infinite score
    return np.asarray(np.searchsorted(sign * as_floats(cuts), ranked), np.int16)


def band_regions(cuts: Sequence[float], tail: Tail | None) -> tuple[Region, ...]:
    """Return the scores that each action takes."""
    if tail == Tail.LEFT:
        ends = [(low, high, True, False) for high, low in pairwise([math.inf, *cuts, -math.inf])]
    else:
        ends = [(low, high, False, True) for low, high in pairwise([-math.inf, *cuts, math.inf])]
    return tuple((Interval.between(*each),) if each[0] < each[1] else () for each in ends)


@ignore_float_errors
def design_bands(problem: Problem, rule: str, cuts: tuple[float, ...] | None = None) -> BandDesign:
    """Return the cheapest rule among the spec's actions, or that of `cuts`, and what it does to the rows."""
    model, costs = empirical_of(problem), problem.action_costs
    classes = model.class_rows(problem, as_ranked=False)
    assert problem.actions
    assert problem.priors
    names = problem.actions.names
    mean_costs = [
        [Fraction(rows.costs(cost).mean()) for rows, cost in zip(classes, each, strict=True)]
        for each in costs
    ]
    table = CostTable(names, mean_costs if varying(costs) else cast(Any, costs), problem.priors)

    if model.gives_probability:
        regions = None if varying(costs) else _probability_regions(table)
        choices = [bayes_actions(rows, costs) for rows in classes]
    else:
        cuts = cuts or band_cuts(problem)
        regions = band_regions(cuts, model.tail)
        choices = [band_of(rows.scores, cuts, model.tail) for rows in classes]
    counts = np.array([np.bincount(chosen, minlength=len(names)) for chosen in choices])
    log_confusion = np.log(counts / counts.sum(axis=1, keepdims=True))
    partition = Partition(log_confusion, ROUNDING, "empirical", STATISTIC if regions else None, regions)

    spent = costs_by_action(classes, costs, choices)
    total = without_rounding_error(spent.sum())
    common = design_of_partition(problem, rule, table, partition)
    common = replace(common, expected_cost=Positive.exactly(Fraction(total / sum(model.sizes))))
    caught = lost = None
    if varying(costs):
        caught = without_rounding_error(money_caught(classes[1], costs, choices[1]))
        lost = without_rounding_error(spent[0, 1])
    return BandDesign(
        **vars(common),
        counts={
            truth: dict(zip(names, row, strict=True))
            for truth, row in zip(model.hypothesis_names, counts.tolist(), strict=True)
        },
        action_costs=dict(zip(names, map(without_rounding_error, spent.sum(axis=1)), strict=True)),
        total_cost=total,
        money_caught=caught,
        money_lost=lost,
        cuts=cuts,
    )


def _probability_regions(table: CostTable) -> tuple[Region, ...]:
    """Return the values of P(H1 | row) at which each action is the cheapest, from those of its log odds."""

    def probability(log_odds: float | None) -> float | None:
        return None if log_odds is None else without_rounding_error(np.exp(-np.logaddexp(0, -log_odds)))

    by_log_odds = llr_regions(table._replace(weights=(Fraction(1), Fraction(1))))
    return tuple(
        tuple(
            replace(piece, low=probability(piece.low), high=probability(piece.high))
            for piece in region
            if isinstance(piece, Interval)
        )
        for region in by_log_odds
    )
