"""The law of one arm's successes given the total of both, for many consecutive totals at once.

Summing each hypergeometric tail afresh would take time in proportion to the arms' sizes. Here the masses
come from tables, and each tail follows from that of the total before, so the time grows as their square root.
"""

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails
from hyptool.numerics.special import log_binomial_term
from hyptool.probability.families.hypergeometric import Hypergeometric

REACH = 12  # sds from the mean. A tail beyond them is under 1e-31, far below any alpha


def bernstein_margin(sd: Array | float, reach: float) -> Array:
    """Returns a distance from its mean that a count passes, on one side, with a chance below exp(-reach^2/2).

    It solves Bernstein's inequality.
    """
    return as_floats(np.where(sd > 0, reach**2 / 6 + np.hypot(reach**2 / 6, reach * sd), 0))


class _LogMasses:
    """The binomial log masses of the counts from `first` to `last`."""

    def __init__(self, trials: float, p: float, first: float, last: float) -> None:
        counts = np.arange(first, last + 1)
        self._first = first
        self._logs = log_binomial_term(counts, trials - counts, as_floats(p), as_floats(1 - p))

    def __call__(self, counts: Array) -> Array:
        return as_floats(self._logs.take((counts - self._first).astype(np.intp), mode="clip"))


class GivenTotals(Hypergeometric):
    """The successes in an arm of `size`, beside another of `other_size`, for each of the `totals`.

    The support leaves out counts of negligible mass. Every tail is tabulated, which suits narrow laws.
    """

    def __init__(self, size: float, other_size: float, totals: Array) -> None:
        both = size + other_size
        try:
            super().__init__(np.full(len(totals), both), totals, np.full(len(totals), size))
        except HyptoolError:  # the law is too wide
            raise HyptoolError("Fisher's test refuses billions of both outcomes. Use test: z.") from None
        self.size, self.other_size, self.totals = size, other_size, totals
        margin = bernstein_margin(self.spread, REACH)
        least = np.maximum(self.support[0], np.floor(self.center - margin))
        most = np.minimum(self.support[1], np.ceil(self.center + margin))
        self.support = least, most
        # Two binomial counts with any common p have this law, given their total.
        p = (float(totals.mean()) + 0.5) / (both + 1)
        self._own = _LogMasses(size, p, least.min(), most.max())
        self._other = _LogMasses(other_size, p, (totals - most).min(), (totals - least).max())
        self._of_totals = _LogMasses(both, p, totals[0], totals[-1])(totals)
        self._tables: Tails | None = None

    def _log_density(self, x: Array) -> Array:
        return as_floats(self._own(x) + self._other(self.totals - x) - self._of_totals)

    @ignore_float_errors
    def log_tails(self, x: Array) -> Tails:
        least, most = self.support
        if self._tables is None:
            counts = least + np.arange(-1, (most - least).max() + 2)[:, None]
            masses = np.where((counts >= least) & (counts <= most), np.exp(self._log_density(counts)), 0)
            self._tables = masses.cumsum(axis=0), masses[::-1].cumsum(axis=0)[::-1]
        at_most, at_least = self._tables
        rows, columns = (np.clip(x, least - 1, most) - least + 1).astype(np.intp), np.arange(len(x))
        return np.log(at_most[rows, columns]), np.log(at_least[rows + 1, columns])


class GivenLargeTotals(GivenTotals):
    """The same for wide laws. The x of `log_tails` must change little from one total to the next."""

    @ignore_float_errors
    def log_tails(self, x: Array) -> Tails:
        both = self.size + self.other_size
        first = Hypergeometric(as_floats(both), self.totals[0], as_floats(self.size)).log_tails(x[:1])
        # One more success carries a count of x beyond x, if it falls in this arm.
        leaving = np.exp(self._log_density(x)) * (self.size - x) / (both - self.totals)
        changes = np.append(0, -leaving[:-1])
        # The tail's end then moves from the x of the total before to that of this one.
        before = np.append(x[0], x[:-1])
        moves = x - before
        for step in range(1, int(np.abs(moves).max()) + 1):
            mass = np.exp(self._log_density(np.minimum(x, before) + step))
            changes += np.where(step <= np.abs(moves), np.sign(moves) * mass, 0)
        change = changes.cumsum()
        lower, upper = np.exp(first[0]) + change, np.exp(first[1]) - change
        return np.log(np.maximum(lower, 0)), np.log(np.maximum(upper, 0))
