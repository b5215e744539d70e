"""The cost of each choice under each hypothesis, and the partition of the outcomes that a solver returns.

`ml` and `map` are special cases of `min-cost`: their choices are the hypotheses, and a wrong one costs 1.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.numerics.exact import Array
from hyptool.probability.region import Interval, Label, Region

NO_CHOICE = -1


class CostTable(NamedTuple):
    """A rule minimises the sum over h of weights[h] * costs[choice][h] * f_h(x)."""

    choices: tuple[str, ...]
    costs: Sequence[Sequence[Fraction]]
    weights: Sequence[Fraction]

    def excess(self, first: int, second: int) -> list[Fraction]:
        """Return, for each hypothesis, the weighted amount by which the first choice costs more."""
        rows = zip(self.weights, self.costs[first], self.costs[second], strict=True)
        return [weight * (one - other) if one != other else Fraction(0) for weight, one, other in rows]

    def costs_if_always_chosen(self) -> list[Fraction]:
        """Return each choice's expected cost for one who sees no data."""
        return [
            Fraction(sum(weight * cost for weight, cost in zip(self.weights, row, strict=True) if cost))
            for row in self.costs
        ]


def priors_of(problem: Problem) -> Sequence[Fraction]:
    """Return the prior of each hypothesis. They are equal if the spec gives none."""
    return problem.hypothesis_priors or problem.priors or _equal_shares(len(problem.model.hypothesis_names))


def _equal_shares(count: int) -> list[Fraction]:
    return [Fraction(1, count)] * count


def cost_table(problem: Problem, rule: str) -> CostTable:
    """Return what the rule `ml`, `map` or `min-cost` minimises."""
    criterion, names = CRITERIA[rule], problem.model.hypothesis_names
    weights = priors_of(problem) if "priors" in criterion.needs else _equal_shares(len(names))
    if criterion.minimises_cost:
        assert problem.actions
        problem.check_costs_are_fixed()
        return CostTable(problem.actions.names, problem.actions.costs, weights)
    right, wrong = Fraction(0), Fraction(1)
    costs = [[right if truth == chosen else wrong for truth in names] for chosen in names]
    return CostTable(names, costs, weights)


class Partition(NamedTuple):
    """Which choice each outcome gets, and how probable each choice is under each hypothesis."""

    log_confusion: Array  # log P(choice | hypothesis), with a row for each hypothesis
    relative_error: float
    method: str = "exact"
    statistic: str | None = None  # None if no single statistic decides
    regions: tuple[Region, ...] | None = None  # of the statistic, one for each choice
    labels: tuple[str, ...] = ()  # if the outcomes are labels, a value is a place in this list
    scale: float = 0.0  # boundaries are shown to a small fraction of this, or in full if it is 0
    tie: float = 0.0  # a value this close to a boundary is on it, since only rounding keeps it off
    trials: int | None = None  # under each hypothesis, if the figures are simulated

    def choose(self, values: Array) -> Array:
        """Return the place of the choice for each value of the statistic, or `NO_CHOICE` for NaN."""
        first_values, choices = self.starts()
        chosen = choices.astype(np.int16)[np.searchsorted(first_values[1:], values, side="right")]
        return np.where(np.isnan(values), np.int16(NO_CHOICE), chosen)

    def starts(self) -> tuple[Array, Array]:
        """Return the first value of each piece from left to right, and the place of its choice."""
        assert self.regions is not None
        starts = sorted(
            (self._first_value(piece), choice)
            for choice, region in enumerate(self.regions)
            for piece in region
        )
        first_values, choices = map(np.array, zip(*starts, strict=True))
        return first_values, choices

    def _first_value(self, piece: Interval | Label) -> float:
        if isinstance(piece, Label):
            return self.labels.index(piece.value)
        if piece.low is None:
            return -math.inf
        return piece.low - self.tie if piece.low_closed else math.nextafter(piece.low + self.tie, math.inf)
