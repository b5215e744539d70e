"""Significance tests: the region for an alpha, and the p-value, from one definition of each tail."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import FalseAlarmLevel
from hyptool.decision.problem import Tail
from hyptool.decision.rule import WORST_ERROR, Rates, Rule, Solution
from hyptool.decision.univariate.constrained_threshold import FoundThreshold, ThresholdSearch, sliver_error
from hyptool.decision.univariate.fixed_threshold import edges_of
from hyptool.decision.univariate.zones import ALARM, QUIET, Zones, relative_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, Exact, Origin, as_floats, ignore_float_errors, ln, sqrt
from hyptool.numerics.logspace import LOG_HALF, log_complement, log_sum
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution, Moments
from hyptool.probability.llr.piecewise import Distance, Line, PiecewiseMonotone
from hyptool.probability.region import Interval

CUTS_AT_ONCE = 50_000  # so that their arrays stay in the processor's cache
CLEAR_OF_ROUNDING = 8  # in rounding errors: a search takes a few of them in a row for no change
SMOOTH_TURN = 1e-5  # the probability that rounding blurs at any ordinary peak or trough of a density


def check_tail(law: Distribution | Moments, tail: Tail) -> None:
    if law.labels and tail != Tail.TWO_LIKELIHOOD:
        raise HyptoolError(f"labels have no order, so they have no tail '{tail}'. Use two-likelihood.")
    if tail == Tail.TWO_DISTANCE and law.moments()[0] is None:
        raise HyptoolError(f"{law.text} has no mean, so it has no tail '{tail}'. Use two.")
    if tail == Tail.TWO_LIKELIHOOD and isinstance(law, Moments):
        raise HyptoolError(f"moments give no density, so they have no tail '{tail}'. Use two.")


def _blocks(values: Array, score: PiecewiseMonotone) -> list[Array]:
    parts = np.array_split(values, 1 + len(values) * len(score.left) // CUTS_AT_ONCE)
    return [part for part in parts if len(part)]


class ExactTest:
    """`laws` are those of the statistic under H0 and, for the power, under H1."""

    def __init__(self, laws: Sequence[Distribution], tail: Tail, statistic: str) -> None:
        self.laws, self.h0, self.statistic = laws, laws[0], statistic
        self.tail = Tail.TWO if self.h0.symmetric and tail.startswith("two") else tail

    @cached_property
    def scores(self) -> list[PiecewiseMonotone]:
        """How extreme x is. Two tails are two tests, at half the level each."""
        if self.tail == Tail.TWO_DISTANCE:
            return [Distance(self.laws, self.h0.moments()[0])]
        if self.tail == Tail.TWO_LIKELIHOOD:
            from hyptool.probability.llr.numerical_pieces import NumericalPieces

            return [NumericalPieces(self.laws, self._surprise)]
        slopes = {Tail.LEFT: [-1], Tail.RIGHT: [1], Tail.TWO: [-1, 1]}[self.tail]
        return [Line(self.laws, as_floats(slope), as_floats(0)) for slope in slopes]

    def _surprise(self, x: Array) -> tuple[Array, Array]:
        log_f = self.h0.log_density(x)
        return -log_f, np.where(np.isfinite(log_f), self.h0.density_noise(log_f), 0)

    def _log_unordered(self, level: Array, noise: Array) -> Array:
        """The log probability of the values whose density is not flat, but is within rounding of a level."""
        (score,) = self.scores
        first, second = (score.cuts(level + side * CLEAR_OF_ROUNDING * noise, side) for side in (1, -1))
        log_p = self.h0.log_between(np.minimum(first, second), np.maximum(first, second))
        return log_sum(np.where(score.flat | ~np.isfinite(level), -np.inf, log_p))

    @cached_property
    def _has_plateau(self) -> bool:
        """Whether the density may be level to rounding over a stretch, though not known to be flat."""
        if self.tail != Tail.TWO_LIKELIHOOD or self.h0.discrete:
            return False
        from hyptool.probability.llr.numerical_pieces import NumericalPieces

        (score,) = self.scores
        if not isinstance(score, NumericalPieces) or score.left.shape[1] > 1:  # a sweep is always checked
            return True
        for points in _blocks(score.stationary_points(), score):
            levels, noises = score.evaluate(points)
            log_p = log_sum(self.h0.log_between(*score.above(score.cuts(levels, -1))))
            allowed = np.maximum(log_p + np.log(WORST_ERROR), np.log(SMOOTH_TURN))
            if (self._log_unordered(levels, noises) > allowed).any():
                return True
        return False

    @ignore_float_errors
    def log_pvalue(self, x: Array) -> Array:
        if self.tail in (Tail.TWO_DISTANCE, Tail.TWO_LIKELIHOOD):
            return self._as_extreme(x)
        if self.tail == Tail.TWO:
            return as_floats(np.minimum(self.h0.log_smaller_tail(x) - LOG_HALF, 0))
        return self.h0.log_tails(x)[0] if self.tail == Tail.LEFT else self.h0.log_at_least(x)

    def _as_extreme(self, x: Array) -> Array:
        (score,), supports = self.scores, [part.support for _, part in self.h0.components()]

        def block(values: Array) -> Array:
            level, noise = (np.ravel(part) for part in score.evaluate(values))
            cuts = score.cuts(level - np.where(np.isfinite(noise), noise, 0), -1)
            if isinstance(score, Distance) and not self.h0.discrete:  # x has more digits than its distance
                right = score.origin.offset(values) > 0
                cuts = np.where([~right, right], values, cuts)
            log_p = np.minimum(log_sum(self.h0.log_between(*score.above(cuts))), 0)
            if self._has_plateau:
                unordered = self._log_unordered(level, noise) - log_p > np.log(WORST_ERROR)
                log_p = np.where(unordered, np.nan, log_p)
            # Nothing is as unlikely as an impossible value. Inside a support, a density of 0 is an underflow.
            inside = sum((values > low) & (values < high) for low, high in supports)
            return np.where((level == np.inf) & (inside == 0), -np.inf, log_p)

        if self.h0.center.ndim:
            return block(x)
        values, index = np.unique(x, return_inverse=True) if self.h0.discrete else (x, slice(None))
        return as_floats(np.concatenate([block(part) for part in _blocks(values, score)] or [values])[index])

    @ignore_float_errors
    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        balancers = [
            ThresholdSearch(score, FalseAlarmLevel(alpha / len(self.scores))) for score in self.scores
        ]
        found = [balancer.solve(split_flats=randomize) for balancer in balancers]
        if self.h0.discrete and not randomize:
            found = [each._replace(larger=each.smaller, chance=QUIET) for each in found]
        zones = self._zones(found)

        def rule() -> Rule:
            shown = zones
            if not self.h0.discrete:
                cuts = [balancer.tidy(each.smaller) for balancer, each in zip(balancers, found, strict=True)]
                shown = self._zones(
                    [each._replace(smaller=c, larger=c) for each, c in zip(found, cuts, strict=True)]
                )
            return shown.rule(self.statistic, self.laws, closed=lambda _: True)

        pairs = list(zip(self.scores, found, strict=True))
        rates = zones.rates(self.laws)
        error = relative_error(
            self.laws, rates, stacked([edges_of(score, each.smaller) for score, each in pairs])
        )
        solution = Solution(rule, rates, error, near_tie=found[0].near_tie | found[-1].near_tie)
        if not self.h0.discrete:
            error = error + sum(sliver_error(score, each, solution) for score, each in pairs)
        if self._has_plateau:
            noise = np.nan_to_num(self.scores[0].evaluate(found[0].smaller)[1], posinf=0)  # by piece
            unordered = np.exp(self._log_unordered(found[0].threshold, noise) - ln(alpha))
            if (unordered > WORST_ERROR).any():
                raise HyptoolError(
                    f"at this alpha the density of {self.h0.text or 'H0'} is level to within rounding, so "
                    "two-likelihood cannot tell which values are the less likely. Use another tail."
                )
            error = error + unordered
        return solution._replace(relative_error=error)

    def _zones(self, found: list[FoundThreshold]) -> Zones:
        if len(found) == 1:
            return found[0].zones(self.scores[0])
        left, right = found
        floor = self.scores[0].outcomes.floor
        a, b, c, d = (floor(cuts) for cuts in (left.smaller, left.larger, right.larger, right.smaller))
        # One outcome may hold the coins of both tails.
        both = np.logaddexp(left.chance[0], right.chance[0])
        first = np.where(b > c, both, left.chance[0]), np.where(b > c, log_complement(both), left.chance[1])
        c = np.maximum(b, c)
        infinity = as_floats(np.inf)
        return Zones.of(
            ((-infinity, a), ALARM),
            ((a, b), first),
            ((b, c), QUIET),
            ((c, d), right.chance),
            ((d, infinity), ALARM),
        )


class BoundTest:
    """At k standard errors, two tails have at most 1 / k^2 (Chebyshev), and one 1 / (1 + k^2) (Cantelli)."""

    def __init__(self, h0: Moments, h1: Distribution | None, tail: Tail, statistic: str) -> None:
        self.h0, self.h1, self.tail, self.statistic = h0, h1, tail, statistic
        self.two_sided = tail.startswith("two")

    @ignore_float_errors
    def log_pvalue(self, x: Array) -> Array:
        k = Origin(self.h0.mean).offset(x) / as_floats(self.h0.sd)
        if self.two_sided:
            return as_floats(np.minimum(-2 * np.log(np.abs(k)), 0))
        return as_floats(-np.logaddexp(0, 2 * np.log(np.maximum(k if self.tail == Tail.RIGHT else -k, 0))))

    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        distance = self.h0.sd * sqrt(1 / alpha if self.two_sided else 1 / alpha - 1)
        low, high, infinity = (
            as_floats(self.h0.mean - distance),
            as_floats(self.h0.mean + distance),
            as_floats(np.inf),
        )
        if not np.isfinite(high - low).all():
            raise HyptoolError("at this alpha the bound lies beyond 1e308. Use a larger alpha.")
        low, high = (
            -infinity if self.tail == Tail.RIGHT else low,
            infinity if self.tail == Tail.LEFT else high,
        )
        log_fa = np.broadcast_arrays(ln(alpha), low, high, as_floats([0]))[0]
        rates, error = Rates(log_fa, log_complement(log_fa)), as_floats([EPSILON])
        if self.h1:
            zones = Zones.of(((-infinity, low), ALARM), ((low, high), QUIET), ((high, infinity), ALARM))
            log_power, log_miss = zones.chances(self.h1)
            error = relative_error([self.h1], Rates(log_miss, log_power), stacked([low, high]))
            rates = rates._replace(log_miss=log_miss, log_power=log_power)

        def rule() -> Rule:
            tails = Interval(None, float(low), high_closed=True), Interval(float(high), None, low_closed=True)
            region = tuple(piece for piece, end in zip(tails, (low, high), strict=True) if np.isfinite(end))
            return Rule(self.statistic, region, scale=float(self.h0.sd))

        return Solution(rule, rates, error, method="bound")
