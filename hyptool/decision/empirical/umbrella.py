"""How many H0 scores a guaranteed rule may leave beyond its cut (Tong, Feng and Li's umbrella rule).

A cut at the k-th most extreme of n independent scores has a true P_FA above alpha only if fewer than k
of them fell in the most extreme alpha of their law. That has probability P(Binomial(n, alpha) < k),
or less with ties. For two cuts the same holds with the sum of their ranks as k (Wilks).
"""

from bisect import bisect_left
from fractions import Fraction

import numpy as np
from scipy.special import bdtrik

from hyptool.decision.rule import NO_NEAR_TIE
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.numerics.special import log_beta_tails

NEAR_TIE = 1e-11
MOST_EXACT_BITS = 100_000
MOST_ROWS = 10**15


@ignore_float_errors
def _margin(rank: Array, rows: Array, alpha: Exact, confidence: Exact) -> Array:
    """The log odds of keeping alpha, less those asked for."""
    kept, broken = log_beta_tails(
        as_floats(rank), as_floats(rows - rank + 1), as_floats(alpha), as_floats(1 - alpha)
    )
    return as_floats(kept - broken - ln(confidence) + ln(1 - confidence))


def _keeps(rank: Array, rows: Array, alpha: Exact, confidence: Exact) -> tuple[Array, Array]:
    """With the near-ties. One that exact fractions cannot settle counts against the rule."""
    margin = np.atleast_1d(_margin(rank, rows, alpha, confidence))
    near = np.abs(margin) <= NEAR_TIE
    if isinstance(alpha, Fraction) and isinstance(confidence, Fraction) and near.item():
        n, hit, whole = int(rows.item()), alpha.numerator, alpha.denominator
        if n * whole.bit_length() <= MOST_EXACT_BITS:
            term, broken = (whole - hit) ** n, 0
            for j in range(int(rank.item())):
                broken += term
                term = term * (n - j) * hit // ((j + 1) * (whole - hit))
            return np.array([broken <= (1 - confidence) * whole**n]), near
    return margin > NEAR_TIE, near


def safe_rank(rows: int, alpha: Exact, confidence: Exact) -> tuple[Array, Array]:
    """The largest k that keeps the confidence, or 0, and the lanes with a near-tie."""
    size = np.array([rows])
    low, high, near_tie = np.zeros(1, int), size + 1, NO_NEAR_TIE
    guess = (
        np.nan_to_num(np.ceil(bdtrik(as_floats(1 - confidence), rows, as_floats(alpha))))
        .clip(0, rows)
        .astype(int)
    )
    guesses = iter([guess, guess + 1])  # SciPy's quantile, which is seldom wrong; then bisection
    while (searching := high - low > 1).any():
        middle = np.clip(next(guesses, (low + high) // 2), low + 1, high - 1).clip(1)
        keeps, near = _keeps(middle, size, alpha, confidence)
        passed, failed = searching & keeps, searching & ~keeps
        low, high, near_tie = np.where(passed, middle, low), np.where(failed, middle, high), near_tie | near
    return low, near_tie


def rows_needed(rank: int, alpha: Fraction, confidence: Fraction) -> int | None:
    """The fewest H0 scores for which this rank keeps the confidence. None if beyond any file."""

    def enough(rows: int) -> bool:
        return bool(_keeps(np.array([rank]), np.array([rows]), alpha, confidence)[0].item())

    return bisect_left(range(MOST_ROWS), True, lo=rank, key=enough) if enough(MOST_ROWS) else None
