"""Exact tails of the sum S of many draws from three values, whose outcomes are too many to list.

Given how often the middle value is drawn, the number of draws of the high value is binomial, and S rises with
it. So a tail of S is a single sum, over the middle count, of a binomial probability times a binomial tail.
"""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import both_tails, log_sum
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.sums.atoms import lattice_span, merged
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

FEWEST_DRAWS = 2000  # up to here, the outcomes are listed instead
MOST_DRAWS = 10**7  # the binomial tails take memory in proportion
RELATIVE_ERROR = 1e-11  # that is reported for a tail, besides the rounding of its log
LOG_NEGLIGIBLE = -35  # a summand this far below the largest, in logs, is lost in rounding
LOG_NEARLY_ONE = -0.1  # the complement of a larger tail is computed directly
GROUP_WIDTH = 0.9  # thresholds that share their binomial tails span at most this share of high - low


class Trinomial:
    """The sum of `draws` independent draws from the three increasing values `y`, with probabilities `p`."""

    def __init__(self, y: Array, p: Array, draws: int) -> None:
        self.y, self.p, self.draws = y, p, draws
        self._known_tails: dict[float, tuple[float, bool]] = {}
        # For each middle count, the latest k + 1 (0 for none yet) and the logs of P(high count <= k) and of
        # P(high count > k). A root search asks about nearby thresholds, for which most k stay the same.
        self._k_plus_1 = np.zeros(draws + 1)
        self._log_at_most_k = np.zeros(draws + 1)
        self._log_above_k = np.zeros(draws + 1)

    @classmethod
    def of(cls, terms: Sequence[Term], tie: float) -> "Trinomial | None":
        """Return the sum in this form, or None unless it is many copies of three values on no lattice.

        Sums within `tie` of each other count as equal.
        """
        term, *others = terms
        if others or term.continuous or len(term.remainders.y) or not FEWEST_DRAWS < term.count <= MOST_DRAWS:
            return None
        probabilities = np.exp(term.atoms.log_w - log_sum(term.atoms.log_w))
        y, p = merged(term.atoms.y, probabilities, tie / term.count)
        if len(y) != 3 or not p.all() or lattice_span(y, tie / term.count):
            return None
        return cls(y, p, term.count)

    @ignore_float_errors
    def tails(self, t: Array) -> SumTails:
        """Return P(S <= t) and P(S > t) for each t, with their error."""
        thresholds = t.tolist()
        new = as_floats(sorted(set(thresholds) - self._known_tails.keys()))
        low, _, high = self.y
        group_numbers = np.floor(new / (GROUP_WIDTH * (high - low)))
        for group in np.split(new, np.flatnonzero(np.diff(group_numbers)) + 1):
            if len(group):
                self._compute_group(group)
        log_p, is_lower = as_floats([self._known_tails[each] for each in thresholds]).T
        log_error = log_p + np.log(RELATIVE_ERROR - 16 * EPSILON * np.maximum(log_p, -1e300))
        return SumTails(*both_tails(log_p, is_lower > 0), log_error, np.ones(len(t), bool))

    def _compute_group(self, group: Array) -> None:
        """Store, for each threshold, the log of a tail that is not near 1, and whether it is the lower."""
        lower = bool(group[0] < self.draws * (self.y @ self.p))
        for t, log_p in zip(group.tolist(), self._log_tails(group, lower), strict=True):
            if log_p < LOG_NEARLY_ONE:
                self._known_tails[t] = log_p, lower
            else:
                self._known_tails[t] = self._log_tails(as_floats([t]), not lower)[0], not lower

    def _log_tails(self, group: Array, lower: bool) -> list[float]:
        """Return log P(S <= t) if `lower`, and else log P(S > t), for each t of an ascending group.

        The group spans less than high - low. So at every t, each summand is that of the group's first
        threshold or that of its last, and only those two sets are computed.
        """
        first, last = group[0], group[-1]
        counts = self._counts_that_matter({first, last}, lower)
        if not len(counts):
            return [-math.inf] * len(group)
        at_first = self._log_summands(counts, first, lower)
        if first == last:
            return [float(log_sum(at_first))]
        at_last = self._log_summands(counts, last, lower)
        highs_at_first = self._most_highs(counts, first)
        return [
            float(log_sum(np.where(self._most_highs(counts, t) == highs_at_first, at_first, at_last)))
            for t in group
        ]

    def _counts_that_matter(self, thresholds: set[float], lower: bool) -> Array:
        """Return the middle counts whose summands are not negligible at these thresholds.

        The summands form one peak in the middle count, which a coarse scan finds.
        """
        stride = math.isqrt(self.draws) // 2
        scanned = np.append(np.arange(0.0, self.draws, stride), self.draws)
        in_peak = np.zeros(len(scanned), bool)
        for t in thresholds:
            logs = self._log_summands(scanned, t, lower)
            in_peak |= logs > logs.max() + LOG_NEGLIGIBLE
        peak = scanned[in_peak]
        if not len(peak):
            return peak
        return np.arange(max(peak[0] - stride, 0), min(peak[-1] + stride, self.draws) + 1)

    def _most_highs(self, middle_counts: Array, t: float) -> Array:
        """Return, for each middle count, the most draws of the high value with which S <= t."""
        low, middle, high = self.y
        n = self.draws - middle_counts
        return as_floats(np.floor((t - middle_counts * middle - n * low) / (high - low)))

    def _log_summands(self, middle_counts: Array, t: float, lower: bool) -> Array:
        """Return, for each middle count, the log probability of that count together with S in the tail."""
        p_low, p_middle, p_high = self.p
        n = self.draws - middle_counts  # the draws that are low or high
        most_highs = self._most_highs(middle_counts, t)
        k = np.clip(most_highs, 0, np.maximum(n - 1, 0))
        log_at_most, log_above = self._binomial_tails(middle_counts.astype(np.intp), k, n)
        if lower:
            log_tail, impossible, certain = log_at_most, most_highs < 0, most_highs >= n
        else:
            log_tail, impossible, certain = log_above, most_highs >= n, most_highs < 0
        log_tail = np.where(impossible, -np.inf, np.where(certain, 0.0, log_tail))
        return as_floats(log_binomial_term(middle_counts, n, p_middle, p_low + p_high) + log_tail)

    def _binomial_tails(self, middle_counts: Array, k: Array, n: Array) -> tuple[Array, Array]:
        """Return the logs of P(high count <= k) and P(high count > k), in n draws of low or high."""
        p_low, _, p_high = self.p
        new = self._k_plus_1[middle_counts] != k + 1
        k, n, changed = k[new], n[new], middle_counts[new]
        self._k_plus_1[changed] = k + 1
        self._log_at_most_k[changed], self._log_above_k[changed] = log_beta_tails(
            np.maximum(n - k, 1), k + 1, p_low / (p_low + p_high), p_high / (p_low + p_high)
        )
        return self._log_at_most_k[middle_counts], self._log_above_k[middle_counts]
