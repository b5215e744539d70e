"""The likelihood-ratio rule on one variable whose threshold a constraint fixes: Neyman-Pearson and others.

`ThresholdSearch` finds two nested regions and the coin that mixes them. This module turns those into the
rule that is reported, with its error rates and their accuracy.
"""

from collections.abc import Callable

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.rule import WORST_ERROR, Rule, Solution
from hyptool.decision.univariate.fixed_threshold import boundary_rejects, edges_of, zones_of
from hyptool.decision.univariate.threshold_search import (
    FoundThreshold,
    RegionRates,
    ThresholdSearch,
    boundary_rounding,
)
from hyptool.decision.univariate.zones import Zones, relative_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root
from hyptool.probability.llr.piecewise import WITH_TIES, PiecewiseMonotone

LARGEST_LOG_RATIO = 1e4  # a search for the top of a bounded log L starts below this


@ignore_float_errors
def check_reachable(log_ratio: PiecewiseMonotone, constraint: Constraint) -> None:
    """Refuses a constraint that needs a higher log L than H1 can produce, and finds the top by bisection."""

    def is_reached(threshold: Array) -> Array:
        return RegionRates(log_ratio, log_ratio.cuts(threshold, WITH_TIES)).log_power > -np.inf

    needed = np.atleast_1d(as_floats(constraint.needed_log_ratio))
    reached = is_reached(needed - 4 * EPSILON * np.abs(needed)) | (needed <= 0)
    if reached.all():
        return
    if len(reached) > 1:
        raise HyptoolError("the goal is out of reach at some of these values.")
    start = Bracket(as_floats([0]), np.minimum(needed, LARGEST_LOG_RATIO), as_floats([-1]), as_floats([1]))
    top = find_root(lambda threshold: np.where(is_reached(threshold), -1.0, 1.0), start)
    raise constraint.out_of_reach(float(top.low.item()))


@ignore_float_errors
def constrained_rule(
    statistic: PiecewiseMonotone, constraint: Constraint, variable: str, randomize: bool
) -> Solution:
    """Returns the rule "statistic > threshold" that meets the constraint, for each problem of the batch.

    Args:
        statistic: log L, or an increasing function of it. It carries the laws under H0 and H1.
        constraint: the equation that fixes the threshold.
        variable: the name of the variable in the printed rule, such as "x" or "mean".
        randomize: whether a discrete rule may toss a coin. If it does, `without_coin` holds the best rule
            that does not.
    """
    laws = statistic.laws
    search = ThresholdSearch(statistic, constraint)
    found = search.solve()
    take_larger = constraint.prefers_larger(search.rates(found.smaller), search.rates(found.larger))
    plain_cuts = np.where(take_larger, found.larger, found.smaller)  # of the best rule without a coin

    def solution(rated: Zones, printed: Callable[[], Zones]) -> Solution:
        def rules() -> list[Rule]:
            closed = boundary_rejects(statistic, found.threshold, with_ties=True)
            return printed().rules(variable, laws, closed)

        rates = rated.rates(laws)
        error = relative_error(laws, rates, edges_of(statistic, plain_cuts))
        return Solution.of_batch(rules, rates, error, found.threshold, near_tie=found.near_tie)

    if not laws[0].discrete:
        # The rates are those of the ideal boundary, which may lie between doubles. No coin is printed.
        ideal = solution(found.zones(), lambda: zones_of(statistic, search.shortened(plain_cuts)))
        error = _continuous_error(ideal, found, plain_cuts, constraint)
        return ideal._replace(relative_error=error, log_threshold=_reported_threshold(found))

    plain = zones_of(statistic, plain_cuts)
    without_coin = solution(plain, lambda: plain)
    if not randomize or (found.coin.log_alarm == -np.inf).all():
        return without_coin
    mixed = found.zones()
    return solution(mixed, lambda: mixed)._replace(without_coin=without_coin)


def _continuous_error(ideal: Solution, found: FoundThreshold, cuts: Array, constraint: Constraint) -> Array:
    """Returns the relative error of the ideal rates, taken as those of the rule with the given cuts."""
    laws = found.statistic.laws
    error = ideal.relative_error + found.sliver_error(ideal.rates)
    too_large = error > WORST_ERROR
    if not too_large.any():
        return as_floats(error)
    # At the edge of a support, one error rate can jump from 0 between neighbouring doubles. That does no harm
    # if the constraint judges a rule by one figure, as minimax does, and that figure is still right.
    loss = constraint.relative_loss(zones_of(found.statistic, cuts).rates(laws), ideal.rates)
    if loss is None:
        return as_floats(error)
    formula_error = relative_error(laws, ideal.rates, boundaries=as_floats([]))
    return np.where(too_large, loss + formula_error, error)


def _reported_threshold(found: FoundThreshold) -> Array:
    """Returns the threshold, as 0 where only rounding tells it from 0."""
    rounding = boundary_rounding(found.statistic, found.smaller)
    return np.where(np.abs(found.threshold) <= 2 * rounding + EPSILON, 0, found.threshold)
