"""Where to cut observed H0 scores so that the true P_FA is at most alpha, with a given confidence.

This is Tong, Feng and Li's umbrella algorithm. A cut at the k-th most extreme of n independent scores has a
true P_FA above alpha only if fewer than k of them fell in the most extreme alpha of their law. That has
probability P(Binomial(n, alpha) < k), or less with ties. So the rank k is safe if this probability is at
most 1 - confidence. For two cuts the same holds with the sum of their ranks as k (Wilks).
"""

from bisect import bisect_left
from fractions import Fraction

import numpy as np
from scipy.special import bdtrik

from hyptool.decision.rule import NO_NEAR_TIE
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.numerics.special import log_beta_tails

NEAR_TIE = 1e-11  # log odds that differ by less are not compared in doubles
MOST_EXACT_BITS = 100_000  # the longest integers with which a near tie is settled, which bounds the time
MOST_ROWS = 10**15  # more than any file has


def safe_rank(rows: int, alpha: Exact, confidence: Exact) -> tuple[Array, Array]:
    """Return the largest safe rank among `rows` H0 scores, or 0, and whether the search met a near tie.

    `alpha` and `confidence` may be a batch; both results have an entry for each problem of the batch.
    The search is a bisection that first tries SciPy's binomial quantile, which is seldom wrong.
    """
    row_counts = np.array([rows])
    quantile = bdtrik(as_floats(1 - confidence), rows, as_floats(alpha))
    guess = np.nan_to_num(np.ceil(quantile)).clip(0, rows).astype(int)
    first_tries = [guess, guess + 1]

    safe, unsafe = np.zeros(1, int), row_counts + 1
    met_near_tie = NO_NEAR_TIE
    while (searching := unsafe - safe > 1).any():
        rank = first_tries.pop(0) if first_tries else (safe + unsafe) // 2
        rank = np.clip(rank, safe + 1, unsafe - 1).clip(min=1)
        is_safe, near_tie = _is_safe(rank, row_counts, alpha, confidence)
        safe = np.where(searching & is_safe, rank, safe)
        unsafe = np.where(searching & ~is_safe, rank, unsafe)
        met_near_tie = met_near_tie | near_tie
    return safe, met_near_tie


def rows_needed(rank: int, alpha: Fraction, confidence: Fraction) -> int | None:
    """Return the fewest H0 scores among which this rank is safe, or None if that is over `MOST_ROWS`."""

    def enough(rows: int) -> bool:
        is_safe, _ = _is_safe(np.array([rank]), np.array([rows]), alpha, confidence)
        return bool(is_safe.item())

    if not enough(MOST_ROWS):
        return None
    return bisect_left(range(MOST_ROWS), True, lo=rank, key=enough)


@ignore_float_errors
def _is_safe(rank: Array, rows: Array, alpha: Exact, confidence: Exact) -> tuple[Array, Array]:
    """Return whether P(Binomial(rows, alpha) >= rank) >= confidence, and whether that is a near tie.

    A near tie is settled in exact arithmetic where possible. Otherwise the rank counts as unsafe.
    """
    # The binomial's upper tail is the lower tail of Beta(rank, rows - rank + 1) at alpha.
    log_holds, log_fails = log_beta_tails(
        as_floats(rank), as_floats(rows - rank + 1), as_floats(alpha), as_floats(1 - alpha)
    )
    spare_log_odds = np.atleast_1d(log_holds - log_fails - ln(confidence) + ln(1 - confidence))
    near_tie = np.abs(spare_log_odds) <= NEAR_TIE
    if isinstance(alpha, Fraction) and isinstance(confidence, Fraction) and near_tie.item():
        n = int(rows.item())
        if n * alpha.denominator.bit_length() <= MOST_EXACT_BITS:
            return np.array([_binomial_below(int(rank.item()), n, alpha) <= 1 - confidence]), near_tie
    return spare_log_odds > NEAR_TIE, near_tie


def _binomial_below(k: int, n: int, p: Fraction) -> Fraction:
    """Return P(Binomial(n, p) < k) exactly, by adding whole numbers over one common denominator."""
    success, failure = p.numerator, p.denominator - p.numerator
    term = failure**n  # C(n, j) success^j failure^(n - j), from j = 0
    total = 0
    for j in range(k):
        total += term
        term = term * (n - j) * success // ((j + 1) * failure)
    return Fraction(total, p.denominator**n)
