"""The errors of a rule that was designed for one problem, under the laws of another."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Self

from hyptool.decision.base_design import BaseDesign
from hyptool.decision.problem import Model, Problem
from hyptool.decision.row_costs import SAVING
from hyptool.decision.rule import Rates, Rule, Solution
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_sum
from hyptool.numerics.roots import stacked
from hyptool.probability.region import Interval, Label, Piece, Region, union

NO_CUT_TO_HOLD = worded(
    "`hold` keeps a cut, and with data.probability each row is decided on its own costs. Leave it out."
)


class HoldableDesign(BaseDesign, ABC):
    """A design other than one binary decision, which can be evaluated under other laws."""

    @abstractmethod
    def held(self, problem: Problem) -> Self:
        """Return this very rule, not designed again, with its figures under the laws of another problem."""


def held_solution(model: Model, rule: Rule, errors_of: Callable[[str, Region], Solution]) -> Solution:
    """Return the rule with its errors under the model. `errors_of` evaluates a region of a statistic."""
    if rule.statistic == SAVING:
        raise HyptoolError(NO_CUT_TO_HOLD)
    statistic, factor = model.region_names().get(rule.statistic, ("", None))
    if not (isinstance(factor, Fraction) and factor == 1):
        raise HyptoolError(f"the held rule is on {rule.statistic}, which is not the statistic at this point.")
    labels = model.columns[0].labels if statistic == "x" else ()
    if bool(labels) != bool(rule.labels):
        raise HyptoolError("a held rule cannot pass between outcomes that are labels and numbers.")
    return mixed_over_coins(rule, labels, partial(errors_of, statistic))


@ignore_float_errors
def mixed_over_coins(
    rule: Rule, labels: tuple[str, ...], errors_of: Callable[[Region], Solution]
) -> Solution:
    """Return the rule with its errors, given those of any region of its statistic.

    A rule with coins picks one of several nested regions at random, so its rates are their weighted mean.
    """
    log_weights, regions = zip(*_nested_regions(rule, labels), strict=True)
    solutions = [errors_of(region) for region in regions]
    weights = as_floats(log_weights)[:, None]
    rates = [
        None if logs[0] is None else log_sum(stacked(list(logs)) + weights)
        for logs in zip(*(solution.rates for solution in solutions), strict=True)
    ]
    errors = stacked([solution.relative_error for solution in solutions]).max(axis=0)
    method = next((each.method for each in solutions if each.method != "exact"), "exact")
    return Solution.of_batch(lambda: [rule], Rates._make(rates), errors, method=method)


def _nested_regions(rule: Rule, labels: tuple[str, ...]) -> Iterator[tuple[float, Region]]:
    """Yield each region that the coins can choose, from the smallest, after the log of its probability."""
    pieces: list[Piece] = list(rule.reject)
    log_larger = 0.0  # of the chance that the region is at least this one
    for log_chance in sorted({coin.probability.log for coin in rule.randomize}, reverse=True):
        yield log_larger + float(log_complement(as_floats(log_chance - log_larger))), _joined(pieces, labels)
        pieces += [coin for coin in rule.randomize if coin.probability.log == log_chance]
        log_larger = log_chance
    yield log_larger, _joined(pieces, labels)


def _joined(pieces: list[Piece], labels: tuple[str, ...]) -> Region:
    """Return the pieces as one region, without any labels that the model no longer has."""
    if labels:
        chosen = {piece.value for piece in pieces if isinstance(piece, Label)}
        return tuple(Label(label) for label in labels if label in chosen)
    return union(piece for piece in pieces if isinstance(piece, Interval))
