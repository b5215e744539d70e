"""The cheapest action under two hypotheses. Each action's expected cost is a line in L = f1/f0.

The lowest of those lines changes at a few exact values of L, so the actions take bands of log L.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from hyptool.decision.choices.line import line_partition
from hyptool.decision.choices.stretches import UpperEnd, stretches_up_to
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import Solution
from hyptool.numerics.exact import LARGEST, as_floats
from hyptool.numerics.numbers import exact_log
from hyptool.probability.region import Region


def solve(problem: Problem, table: CostTable) -> Partition:
    return partition_of_two(problem.model, table)


def partition_of_two(model: Model, table: CostTable) -> Partition:
    """Return the regions on the model's sufficient statistic if its laws have formulas, or else on llr."""
    statistic = model.ratio_statistic
    if statistic.has_closed_form:
        return line_partition(statistic.laws, table, statistic.name)
    return llr_partition(llr_regions(table), partial(model.given_rule, "llr"), model.discrete)


def llr_partition(
    regions: tuple[Region, ...], errors_of: Callable[[Region], Solution], discrete: bool
) -> Partition:
    """Return the bands of llr with their probabilities, which are the errors of an alarm on each."""
    logs = np.full((2, len(regions)), -np.inf)
    error, tie, method = 0.0, 0.0, "exact"
    for choice, region in enumerate(regions):
        if region:
            solution = errors_of(region)
            logs[:, choice] = solution.rates.log_fa.item(), as_floats(solution.rates.log_power).item()
            error = max(error, solution.relative_error.item())
            tie = max(tie, solution.rule().tie)
            method = method if solution.method == "exact" else solution.method
    return Partition(logs, error, method, "llr", regions, scale=0.0 if discrete else 1.0, tie=tie)


class _Line(NamedTuple):
    """A choice's expected cost is proportional to intercept + slope * L."""

    intercept: Fraction
    slope: Fraction
    choice: int

    def at(self, ratio: Fraction) -> tuple[Fraction, int]:
        """Return what ranks the choices at this L: the cost, and then the order in which they are listed."""
        return self.intercept + self.slope * ratio, self.choice

    def crossing(self, other: "_Line") -> Fraction:
        """Return the L at which both choices cost the same."""
        return (other.intercept - self.intercept) / (self.slope - other.slope)


def llr_regions(table: CostTable) -> tuple[Region, ...]:
    """Return the band of log L in which each choice is the cheapest, walking up from L = 0."""
    for_h0, for_h1 = table.weights
    lines = [_Line(for_h0 * h0, for_h1 * h1, choice) for choice, (h0, h1) in enumerate(table.costs)]
    ends: list[UpperEnd] = []
    current = min(lines)
    at_zero = min(lines, key=lambda line: line.at(Fraction(0)))
    if at_zero != current:  # an llr of -inf is a tie, which an earlier choice wins
        ends.append(UpperEnd(at_zero.choice, -LARGEST, False))
    while flatter := [line for line in lines if line.slope < current.slope]:
        following = min(flatter, key=lambda line: (current.crossing(line), line.slope, line.choice))
        ratio = current.crossing(following)
        on_boundary = min(lines, key=lambda line: line.at(ratio))
        ends.append(UpperEnd(current.choice, exact_log(ratio), on_boundary == current))
        if on_boundary not in (current, following):
            ends.append(UpperEnd(on_boundary.choice, exact_log(ratio), True))
        current = following
    at_infinity = min(lines, key=lambda line: (line.slope, line.choice))
    if at_infinity != current:
        ends.append(UpperEnd(current.choice, LARGEST, True))

    regions: list[Region] = [() for _ in lines]
    for stretch in stretches_up_to(ends, at_infinity.choice):
        regions[stretch.choice] += (stretch.interval,)
    return tuple(regions)
