"""The distribution of a sum S of independent terms, given that all of them are finite.

The tails at a threshold come from the first of these that applies:

1. Outside the range of S they are 0 and 1.
2. A single continuous term has its own law's tails, and many draws of three values have a trinomial sum.
3. A result that was kept from an earlier threshold may be accurate here as well.
4. Otherwise the methods in `fallbacks` are tried in order, and the result is kept.
"""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from threading import RLock

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails, log_difference
from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.sums.fallbacks import SumContext, local_tails_at
from hyptool.probability.sums.inversion_search import KeptInversion
from hyptool.probability.sums.local_tails import IntervalTails, LocalTails
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.sum_tails import ROUGH, USELESS, SumTails
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.trinomial import Trinomial

MOST_SEARCHES = 2000  # in one call of `tails`, which bounds its time
MOST_KEPT_POINTS = 1 << 23  # on the grids of all kept inversions, which bounds their memory


class SumDistribution(SumOutline):
    """The tails and density of S, computed on demand. It may be shared between threads.

    `of_ratio` says that the terms are log likelihood ratios. `may_condition` allows conditioning on the
    side of a singularity. It is false for the sums which that method makes, so that the recursion ends.
    """

    def __init__(self, terms: Sequence[Term], may_condition: bool = True, of_ratio: bool = False) -> None:
        super().__init__(terms, of_ratio)
        self.acceptable = 2 * ROUGH  # a relative error that is not worth the longest enumeration of atoms
        self._context = SumContext(
            self,
            make_core=partial(SumDistribution, may_condition=may_condition),
            make_case=partial(SumDistribution, may_condition=False) if may_condition else None,
        )
        self._inversions: list[KeptInversion] = []  # oldest first
        self._others: list[LocalTails] = []  # the results of all other methods, oldest first
        self._lock = RLock()

    @cached_property
    def _trinomial(self) -> Trinomial | None:
        return Trinomial.of(self.terms, self.tie)

    @ignore_float_errors
    def tails(self, t: Array, rough: bool = False) -> SumTails:
        """Return both tails of S, and their error, at each threshold in the 1-D array `t`.

        `rough` uses only coarse grids: it is quicker, and its stated error is larger.
        """
        above = t >= self.extreme(1)
        found = SumTails(
            lower=np.where(above, 0.0, -np.inf),
            upper=np.where(above, -np.inf, 0.0),
            log_error=np.full(len(t), -np.inf),
            exact=np.full(len(t), True),
        )
        inside = ~above & (t >= -self.extreme(-1)) & (t > -np.inf)
        if inside.any():
            for column, values in zip(found, self._tails_in_range(t[inside], rough), strict=True):
                column[inside] = values
        return found

    def _tails_in_range(self, t: Array, rough: bool) -> SumTails:
        if self.copies == 1 and self.terms[0].whole and not self.has_atoms:
            return _tails_of_one_term(self.terms[0], t)
        if not rough and self._trinomial:
            return self._trinomial.tails(t)
        # Until a method answers, all that is known is which tail is the small one.
        lower, upper = both_tails(as_floats(TOO_SMALL), t <= self.middle)
        found = SumTails(lower, upper, np.full(len(t), np.inf), np.full(len(t), True))
        with self._lock:
            self._fill_in(found, t, rough)
        lost = found.relative_error() > USELESS
        lower_is_small = (found.lower < found.upper)[lost]
        found.lower[lost], found.upper[lost] = both_tails(as_floats(TOO_SMALL), lower_is_small)
        return found

    def _fill_in(self, found: SumTails, t: Array, rough: bool) -> None:
        """Write the best tails at `t` into `found`: from kept results, and then from new ones."""

        def still_unsettled(method: LocalTails, places: Array) -> Array:
            offer = method.offer(t[places], rough)
            found.improve(places, offer.tails)
            return np.asarray(places[~offer.settled])

        unsettled = np.arange(len(t))
        for kept in self._kept_in_order(t[0]):
            unsettled = still_unsettled(kept, unsettled)
            if not len(unsettled):
                return
        for _ in range(MOST_SEARCHES):
            median = float(np.sort(t[unsettled])[len(unsettled) // 2])
            if new := local_tails_at(self._context, median, rough, self.acceptable):
                self._keep(new)
                unsettled = still_unsettled(new, unsettled)
            unsettled = unsettled[t[unsettled] != median]  # nothing more can be done for the median
            if not len(unsettled):
                return

    def _keep(self, new: LocalTails) -> None:
        if isinstance(new, KeptInversion):
            self._inversions.append(new)
            while sum(kept.inversion.size for kept in self._inversions) > MOST_KEPT_POINTS:
                del self._inversions[0]
        else:
            self._others.append(new)

    def _inversions_near(self, t: float) -> list[KeptInversion]:
        """Return the kept inversions, nearest to t first, and among equals the newest first."""
        newest_first = self._inversions[::-1]
        return sorted(newest_first, key=lambda kept: abs(kept.threshold - t))

    def _kept_in_order(self, t: float) -> list[LocalTails]:
        """Return all kept results. Those that settle a whole interval, whatever their error, come last."""
        checking = [kept for kept in self._others if not isinstance(kept, IntervalTails)]
        on_intervals = [kept for kept in reversed(self._others) if isinstance(kept, IntervalTails)]
        return [*self._inversions_near(t), *checking, *on_intervals]

    def log_density(self, t: Array) -> Array:
        """Return the log density of a sum that has no atoms at each `t`, or NaN where it is unknown."""
        logs = np.full(len(t), np.nan)
        if not len(t):
            return logs
        with self._lock:
            self.tails(t)  # so that results which serve these thresholds are kept
            for kept in [*self._inversions_near(t[0]), *self._others]:
                unknown = np.isnan(logs)
                if unknown.any():
                    logs[unknown] = kept.log_density(t[unknown])
        return logs

    @ignore_float_errors
    def at(self, t: float) -> SumTails:
        """Return the tails at one threshold. Their error includes the effect of rounding the terms."""
        point = as_floats([t])
        found = self.tails(point)
        if not math.isfinite(t):
            return found
        rounding = self._rounding_error_near(t) + EPSILON * abs(t)
        either_side = self.tails(point + as_floats([-rounding, rounding]) / 2)
        small = either_side.lower if found.lower[0] < found.upper[0] else either_side.upper
        log_change = log_difference(small.max(), small.min())
        return found._replace(log_error=np.logaddexp(found.log_error, log_change))

    def _rounding_error_near(self, t: float) -> float:
        """Return the rounding error of S where it is near t."""
        for kept in self._inversions_near(t):
            if kept.is_accurate(as_floats([t])).all():
                return kept.inversion.tilted_sum.rounding_error
        # With no tilted sum to tell which values make up t, take them to be equal.
        return sum(term.count * term.rounding_error_at(t / self.copies) for term in self.terms)


def _tails_of_one_term(term: Term, t: Array) -> SumTails:
    """Return the tails of a single continuous term, from those of its observation's law."""
    lower, upper = (term.log_smooth_tail(sign, sign * t) for sign in (-1, 1))
    log_small = np.minimum(lower, upper)
    relative_error = term.law.tail_error + 8 * EPSILON * np.minimum(-log_small, 1e300)
    return SumTails(lower, upper, log_small + np.log(relative_error), np.full(len(t), True))
