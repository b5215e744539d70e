"""The law of a quadratic Q in independent standard normals: a generalised chi-square.

This is the law of log L for two multivariate normals with different covariances. `QuadraticForm` answers the
same questions as a `SumDistribution`, so the rules on a summed log L can use either. Its tails are integrals
(see `quadratic_tail`), or are interpolated from a table of those when very many are wanted.
"""

import math
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails
from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.quadratic_tail import QuadraticTerms, UpperTail
from hyptool.probability.sums.sum_tails import GOOD, SumTails
from hyptool.probability.tabulated import Tabulated

MOST_AT_ONCE = 4096  # thresholds times terms in one integration, so that its arrays stay in the cache
FEWEST_TABULATED = 10_000  # thresholds; building a table takes about as many integrals
TABLE_TOLERANCE = GOOD / 1000  # interpolation may add only a small share of the error that is reported
ROUND_BOUNDS = (1e-300, 1e-100, 1e-39)  # to quote for a tail that is too small to compute


class QuadraticForm:
    """The law of the sum of `terms`, whose coefficients are known to the relative `error`.

    A `sign` of 1 means the upper side of Q, and -1 the lower side, which is the upper side of -Q.
    """

    log_finite = 0.0  # log P(Q is finite)
    has_atoms = False
    continuous_copies = 1  # not 0, since Q has a density

    def __init__(self, terms: QuadraticTerms, error: float) -> None:
        # b keeps its sign, since -w has the same law as w.
        negated = terms._replace(a=-terms.a, c=-terms.c)
        upper = UpperTail(terms, error)
        self.sides = {1: upper, -1: UpperTail(negated, error)}
        self.mean, self.sd = upper.mean, upper.sd
        self.body = self.reach(-1, log_p=-1), self.reach(1, log_p=-1)  # a range of typical values
        self.width = 2 * self.sd
        self.tie = 4 * EPSILON * min(upper.constant_size, abs(upper.vertex) + 1)  # a value's rounding error
        self.exact = len(terms.a) == 1  # Q is then a linear function of one noncentral chi-square

    def extreme(self, sign: int) -> float:
        """Return the greatest value of sign * Q, which may be infinite."""
        return self.sides[sign].greatest

    def reach(self, sign: int, log_p: float) -> float:
        """Return a value that Q passes on this side with probability at most exp(log_p).

        This is Laurent and Massart's inequality.
        """
        side = self.sides[sign]
        largest_a = max(float(side.a.max()), 0)
        bound = side.mean + side.sd * math.sqrt(-2 * log_p) - 2 * largest_a * log_p
        return sign * min(bound, side.greatest)

    def ceiling(self, t: float) -> float:
        """Return a round upper bound on the smaller of the two tails at t."""
        for p in ROUND_BOUNDS:
            if not self.reach(-1, math.log(p)) <= t <= self.reach(1, math.log(p)):
                return p
        return 1.0

    def at(self, t: float) -> SumTails:
        return self.tails(as_floats([t]))

    @ignore_float_errors
    def tails(self, t: Array, rough: bool = False) -> SumTails:
        """Return both tails and their error at a vector of t. `rough` is ignored: it would save no time."""
        if len(t) < FEWEST_TABULATED:
            return self._integrated(t)
        found = SumTails.of(1, self._table(t), np.empty(len(t)), self.exact)
        found.log_error[:] = np.minimum(found.lower, found.upper) + math.log(GOOD)
        not_in_table = np.isnan(found.upper)
        for column, integrated in zip(found, self._integrated(t[not_in_table]), strict=True):
            column[not_in_table] = integrated
        return found

    @cached_property
    def _table(self) -> Tabulated:
        """An interpolation of log P(Q > t). It gives NaN where the integrals are not accurate enough."""

        def log_upper_tail(t: Array) -> Array:
            found = self._integrated(t)
            accurate = found.relative_error() < GOOD / 2
            keeps_lower_tail = found.upper < -1e-300  # a log that is nearer to 0 underflows
            return np.where(accurate & keeps_lower_tail, found.upper, np.nan)

        support = as_floats([-self.extreme(-1), self.extreme(1)])
        table = Tabulated(log_upper_tail, self.mean, self.sd, support)
        table.tolerance = TABLE_TOLERANCE
        return table

    def _integrated(self, t: Array) -> SumTails:
        """Return the tails by integrating the one that lies away from the mean, and taking its complement."""
        log_p = np.full(len(t), -np.inf)  # which stays for a t beyond the support
        error = np.zeros(len(t))
        for sign, on_this_side in ((1, t >= self.mean), (-1, t < self.mean)):
            upper_tail = self.sides[sign]
            indices = np.flatnonzero(on_this_side & (sign * t < upper_tail.greatest))
            chunk_size = max(1, MOST_AT_ONCE // len(upper_tail.a))
            for start in range(0, len(indices), chunk_size):
                chunk = indices[start : start + chunk_size]
                log_p[chunk], error[chunk] = upper_tail(sign * t[chunk])
        failed = ~(error < math.inf) | np.isnan(log_p)  # such a tail is only known to be small
        log_error = np.where(failed, np.inf, log_p + np.log(error))
        lower, upper = both_tails(np.where(failed, TOO_SMALL, log_p), t < self.mean)
        return SumTails(lower, upper, log_error, np.full(len(t), self.exact))
