"""Significance tests on one variable: the p-value of an observation, and the rejection region for an alpha.

Each tail is defined once, by a statistic that is larger for more extreme x:

    right: x        left: -x        two-distance: |x - mean|        two-likelihood: -log f(x)

The tail `two` is the left and the right test together, each at alpha / 2. A p-value is the probability under
H0 of a statistic at least as large. A region is found by `ThresholdSearch`, with the constraint P_FA = alpha.
If only the mean and variance of H0 are known, `BoundTest` gives bounds instead.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import Chance, FalseAlarmLevel
from hyptool.decision.rule import WORST_ERROR, Rates, Rule, Solution
from hyptool.decision.univariate.fixed_threshold import edges_of
from hyptool.decision.univariate.plateaus import in_blocks, log_unordered, may_have_plateau
from hyptool.decision.univariate.threshold_search import FoundThreshold, ThresholdSearch
from hyptool.decision.univariate.zones import ALARM, QUIET, Zones, relative_error
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, Exact, Origin, as_floats, ignore_float_errors, ln, sqrt
from hyptool.numerics.logspace import LOG_HALF, log_complement, log_sum
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution, MomentsOnly
from hyptool.probability.llr.piecewise import WITH_TIES, Distance, Line, PiecewiseMonotone
from hyptool.probability.region import Interval

INFINITY = as_floats(np.inf)
PVALUE_DEFINITIONS = {
    Tail.LEFT: "p = P(X <= x)",
    Tail.RIGHT: "p = P(X >= x)",
    Tail.TWO: "p is twice the smaller tail, at most 1",
    Tail.TWO_DISTANCE: "p = P(X is at least as far from the mean as x)",
    Tail.TWO_LIKELIHOOD: "p = P(X is no likelier than x)",
}


def pvalue_definition(h0: Distribution | MomentsOnly, tail: Tail, clt: bool) -> str:
    """Returns what the p-value is, in words for a report."""
    if clt:
        return f"{PVALUE_DEFINITIONS[tail]}; approximate, by the central limit theorem"
    if isinstance(h0, MomentsOnly):
        return f"p is an upper bound, by {'Chebyshev' if tail.startswith('two') else 'Cantelli'}"
    return PVALUE_DEFINITIONS[tail]


def check_tail(law: Distribution | MomentsOnly, tail: Tail) -> None:
    """Raises an error if the tail has no meaning for this law."""
    if law.labels and tail != Tail.TWO_LIKELIHOOD:
        raise HyptoolError(f"labels have no order, so they have no tail '{tail}'. Use two-likelihood.")
    if tail == Tail.TWO_DISTANCE and law.moments()[0] is None:
        raise HyptoolError(f"{law.text} has no mean, so it has no tail '{tail}'. Use two.")
    if tail == Tail.TWO_LIKELIHOOD and isinstance(law, MomentsOnly):
        raise HyptoolError(f"moments give no density, so they have no tail '{tail}'. Use two.")


class ExactTest:
    """A significance test of a fully known H0.

    Args:
        laws: the variable's distribution under H0 and, if the power is wanted, under H1.
        tail: which values count as extreme. For a symmetric H0 all two-sided tails are `two`.
        variable: the name of the variable in the printed rule, such as "x" or "mean".
    """

    def __init__(self, laws: Sequence[Distribution], tail: Tail, variable: str) -> None:
        self.laws, self.variable = laws, variable
        self.h0 = laws[0]
        self.tail = Tail.TWO if self.h0.symmetric and tail.startswith("two") else tail

    @cached_property
    def statistics(self) -> list[PiecewiseMonotone]:
        """The tail's statistic; or, for the tail `two`, those of the left and the right test."""
        if self.tail == Tail.TWO_DISTANCE:
            mean, _ = self.h0.moments()
            return [Distance(self.laws, mean)]
        if self.tail == Tail.TWO_LIKELIHOOD:
            from hyptool.probability.llr.numerical_pieces import NumericalPieces

            return [NumericalPieces(self.laws, self._unlikeliness)]
        slopes = {Tail.LEFT: [-1], Tail.RIGHT: [1], Tail.TWO: [-1, 1]}[self.tail]
        return [Line(self.laws, as_floats(slope), as_floats(0)) for slope in slopes]

    def _unlikeliness(self, x: Array) -> tuple[Array, Array]:
        """Returns -log f(x) under H0, and a bound on its rounding error."""
        log_f = self.h0.log_density(x)
        return -log_f, np.where(np.isfinite(log_f), self.h0.density_error(log_f), 0)

    @cached_property
    def _may_have_plateau(self) -> bool:
        orders_by_density = self.tail == Tail.TWO_LIKELIHOOD and not self.h0.discrete
        return orders_by_density and may_have_plateau(self.statistics[0])

    @ignore_float_errors
    def log_pvalue(self, x: Array) -> Array:
        """Returns the log p-value of each x, or NaN where a plateau of the density leaves it unknown."""
        if self.tail == Tail.LEFT:
            log_at_most, _ = self.h0.log_tails(x)
            return log_at_most
        if self.tail == Tail.RIGHT:
            return self.h0.log_at_least(x)
        if self.tail == Tail.TWO:
            return as_floats(np.minimum(self.h0.log_smaller_tail(x) - LOG_HALF, 0))
        if self.h0.center.ndim:  # a batch of laws, with one x for each
            return self._log_as_extreme(x)
        if self.h0.discrete:  # outcomes repeat, so each is computed once
            outcomes, index = np.unique(x, return_inverse=True)
            return as_floats(self._log_as_extreme_in_blocks(outcomes)[index])
        return self._log_as_extreme_in_blocks(x)

    def _log_as_extreme_in_blocks(self, x: Array) -> Array:
        blocks = [self._log_as_extreme(block) for block in in_blocks(x, self.statistics[0])]
        return as_floats(np.concatenate(blocks)) if blocks else np.empty(0)

    def _log_as_extreme(self, x: Array) -> Array:
        """Returns log P(T(X) >= T(x)) under H0, for the statistic T of two-distance or two-likelihood."""
        (statistic,) = self.statistics
        level, rounding = (np.ravel(part) for part in statistic.evaluate(x))
        cuts = statistic.cuts(
            level - np.where(np.isfinite(rounding), rounding, 0), WITH_TIES
        )  # with all ties
        if isinstance(statistic, Distance) and not self.h0.discrete:
            # x has more digits than its distance, so on its own side of the mean it is the cut itself.
            on_right = statistic.origin.offset(x) > 0
            cuts = np.where([~on_right, on_right], x, cuts)
        log_p = np.minimum(log_sum(self.h0.log_between(*statistic.above(cuts))), 0)
        if self._may_have_plateau:
            unknown = log_unordered(statistic, level, rounding) - log_p > np.log(WORST_ERROR)
            log_p = np.where(unknown, np.nan, log_p)
        # An impossible value has p = 0. Inside a support, though, a density of 0 is only an underflow.
        supports = [part.support for _, part in self.h0.components()]
        supports_around = sum((x > low) & (x < high) for low, high in supports)
        return np.where((level == np.inf) & (supports_around == 0), -np.inf, log_p)

    @ignore_float_errors
    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        """Returns the largest region of extreme values with P_FA <= alpha, for each problem of the batch.

        With `randomize`, P_FA is alpha exactly: values tied on the boundary are rejected in part, by a coin
        if they are discrete and by position if not.
        """
        level = FalseAlarmLevel(alpha / len(self.statistics))
        searches = [ThresholdSearch(statistic, level) for statistic in self.statistics]
        sides = [search.solve(split_flats=randomize) for search in searches]
        if self.h0.discrete and not randomize:
            sides = [side.at_cuts(side.smaller) for side in sides]
        zones = _joint_zones(sides)

        def rules() -> list[Rule]:
            printed = zones
            if not self.h0.discrete:
                pairs = zip(searches, sides, strict=True)
                printed = _joint_zones(
                    [side.at_cuts(search.shortened(side.smaller)) for search, side in pairs]
                )
            return printed.rules(self.variable, self.laws, closed=np.isfinite)

        rates = zones.rates(self.laws)
        boundaries = stacked([edges_of(side.statistic, side.smaller) for side in sides])
        error = relative_error(self.laws, rates, boundaries)
        if not self.h0.discrete:
            error = error + sum(side.sliver_error(rates) for side in sides)
        if self._may_have_plateau:
            error = error + self._plateau_error(sides[0], alpha)
        return Solution.of_batch(rules, rates, error, near_tie=sides[0].near_tie | sides[-1].near_tie)

    def _plateau_error(self, found: FoundThreshold, alpha: Exact) -> Array:
        """Returns the share of alpha that rounding leaves unordered at the boundary. Too much is refused."""
        _, rounding = found.statistic.evaluate(found.smaller)
        log_p = log_unordered(found.statistic, found.threshold, np.nan_to_num(rounding, posinf=0))
        share = np.exp(log_p - ln(alpha))
        if (share > WORST_ERROR).any():
            raise HyptoolError(
                f"at this alpha the density of {self.h0.text or 'H0'} is level to within rounding, so "
                "two-likelihood cannot tell which values are the less likely. Use another tail."
            )
        return as_floats(share)


def _joint_zones(sides: list[FoundThreshold]) -> Zones:
    """Returns the zones of one test, or of a left and a right test together."""
    if len(sides) == 1:
        return sides[0].zones()
    left, right = sides
    floor = left.statistic.outcomes.floor
    left_coin_start, left_coin_end = floor(left.smaller), floor(left.larger)
    right_coin_start, right_coin_end = floor(right.larger), floor(right.smaller)
    # One outcome may hold the coins of both tails. The left coin's zone then takes the sum of their chances.
    shared = left_coin_end > right_coin_start
    log_both = np.logaddexp(left.coin.log_alarm, right.coin.log_alarm)
    left_coin = Chance(
        np.where(shared, log_both, left.coin.log_alarm),
        np.where(shared, log_complement(log_both), left.coin.log_quiet),
    )
    right_coin_start = np.maximum(left_coin_end, right_coin_start)
    return Zones.of(
        ((-INFINITY, left_coin_start), ALARM),
        ((left_coin_start, left_coin_end), left_coin),
        ((left_coin_end, right_coin_start), QUIET),
        ((right_coin_start, right_coin_end), right.coin),
        ((right_coin_end, INFINITY), ALARM),
    )


class BoundTest:
    """A significance test that holds for every H0 with a given mean and standard deviation.

    Beyond k standard deviations, two tails hold at most 1 / k^2 (Chebyshev's inequality), and one at most
    1 / (1 + k^2) (Cantelli's). `h1`, if given, is the variable's law for the power.
    """

    def __init__(self, h0: MomentsOnly, h1: Distribution | None, tail: Tail, variable: str) -> None:
        self.h0, self.h1, self.tail, self.variable = h0, h1, tail, variable
        self.two_sided = tail.startswith("two")

    @ignore_float_errors
    def log_pvalue(self, x: Array) -> Array:
        """Returns the log of an upper bound on the p-value of each x."""
        k = Origin(self.h0.mean).offset(x) / as_floats(self.h0.sd)
        if self.two_sided:
            return as_floats(np.minimum(-2 * np.log(np.abs(k)), 0))
        k_into_tail = np.maximum(k if self.tail == Tail.RIGHT else -k, 0)
        return as_floats(-np.logaddexp(0, 2 * np.log(k_into_tail)))

    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        """Returns the region whose bound on P_FA is alpha. It never needs a coin."""
        k = sqrt(1 / alpha if self.two_sided else 1 / alpha - 1)
        low, high = as_floats(self.h0.mean - self.h0.sd * k), as_floats(self.h0.mean + self.h0.sd * k)
        if not np.isfinite(high - low).all():
            raise HyptoolError("at this alpha the bound lies beyond 1e308. Use a larger alpha.")
        if self.tail == Tail.RIGHT:
            low = -INFINITY
        if self.tail == Tail.LEFT:
            high = INFINITY

        batch_shape = np.broadcast_shapes(np.shape(alpha), low.shape, high.shape, (1,))
        log_fa = np.broadcast_to(ln(alpha), batch_shape)
        rates = Rates(log_fa, log_complement(log_fa))
        error = as_floats([EPSILON])
        if self.h1:
            zones = Zones.of(((-INFINITY, low), ALARM), ((low, high), QUIET), ((high, INFINITY), ALARM))
            log_power, log_miss = zones.chances(self.h1)
            rates = rates._replace(log_miss=log_miss, log_power=log_power)
            # Only P_Miss is computed, so it and H1 take the first places, which are usually P_FA's and H0's.
            error = relative_error([self.h1], Rates(log_miss, log_power), stacked([low, high]))

        def rules() -> list[Rule]:
            problems = np.broadcast(low, high, as_floats(self.h0.sd))
            return [self._rule(*map(float, problem)) for problem in problems]

        return Solution.of_batch(rules, rates, error, method="bound")

    def _rule(self, low: float, high: float, sd: float) -> Rule:
        region = []
        if np.isfinite(low):
            region.append(Interval(None, low, high_closed=True))
        if np.isfinite(high):
            region.append(Interval(high, None, low_closed=True))
        return Rule(self.variable, tuple(region), scale=sd)
