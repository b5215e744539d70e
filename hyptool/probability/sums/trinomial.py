"""Many draws of three values are too many to list. But given the count of one, the others are binomial."""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails, log_sum
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.sums.atoms import lattice, merged
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

FEWEST_DRAWS, MOST_DRAWS = 2000, 10**7


class Trinomial:
    def __init__(self, y: Array, p: Array, draws: int) -> None:
        self.y, self.p, self.draws = y, p, draws
        self._known: dict[float, tuple[float, bool]] = {}
        self._binomial_tails = np.zeros(
            (3, draws + 1)
        )  # for each count of the middle value: k + 1, lower, upper

    @classmethod
    def of(cls, terms: Sequence[Term], tie: float) -> "Trinomial | None":
        term, *others = terms
        if others or term.continuous or len(term.lumps.y) or not FEWEST_DRAWS < term.count <= MOST_DRAWS:
            return None
        y, p = merged(term.atoms.y, np.exp(term.atoms.log_w - log_sum(term.atoms.log_w)), tie / term.count)
        return cls(y, p, term.count) if len(y) == 3 and p.all() and not lattice(y, tie / term.count) else None

    @ignore_float_errors
    def tails(self, t: Array) -> SumTails:
        logs, sides = as_floats([self._smaller_tail(float(each)) for each in t]).T
        log_error = logs + np.log(1e-11 - 16 * EPSILON * np.maximum(logs, -1e300))
        return SumTails(*both_tails(logs, sides > 0), log_error, np.ones(len(t), bool))

    def _smaller_tail(self, t: float) -> tuple[float, bool]:
        """Its log, and whether it is the lower one."""
        if t not in self._known:
            lower = bool(t < self.draws * (self.y @ self.p))
            log_p = self._log_tail(t, lower)
            self._known[t] = (log_p, lower) if log_p < -0.1 else (self._log_tail(t, not lower), not lower)
        return self._known[t]

    def _log_tail(self, t: float, lower: bool) -> float:
        """The terms form a bell in the count of the middle value, which a coarse scan finds."""
        stride = math.isqrt(self.draws) // 2
        coarse = np.append(np.arange(0.0, self.draws, stride), self.draws)
        logs = self._log_terms(coarse, t, lower)
        if logs.max() == -np.inf:
            return -math.inf
        first, last = coarse[logs >= logs.max() - 35][[0, -1]]
        counts = np.arange(max(first - stride, 0), min(last + stride, self.draws) + 1)
        return float(log_sum(self._log_terms(counts, t, lower)))

    def _log_terms(self, middles: Array, t: float, lower: bool) -> Array:
        (low, middle, high), (p_low, p_middle, p_high) = self.y, self.p
        rest, p_rest = self.draws - middles, p_low + p_high
        highs = np.floor((t - middles * middle - rest * low) / (high - low))  # at most, for S <= t
        inside = np.clip(highs, 0, np.maximum(rest - 1, 0))
        # A search asks about nearby thresholds, for which most counts have the same binomial tail.
        places, (asked, *tails) = middles.astype(np.intp), self._binomial_tails
        new = asked[places] != inside + 1
        k, n, changed = inside[new], rest[new], places[new]
        asked[changed] = k + 1
        tails[0][changed], tails[1][changed] = log_beta_tails(
            np.maximum(n - k, 1), k + 1, p_low / p_rest, p_high / p_rest
        )
        never, always = (highs < 0, highs >= rest) if lower else (highs >= rest, highs < 0)
        log_tail = np.where(never, -np.inf, np.where(always, 0.0, tails[not lower][places]))
        return as_floats(log_binomial_term(middles, rest, p_middle, p_rest) + log_tail)
