"""Exact p-values of a count, given the total of both arms, as in R's `fisher.test` and `binom.test`."""

import math
from typing import TYPE_CHECKING

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

if TYPE_CHECKING:
    from hyptool.probability.distribution import Distribution
    from hyptool.probability.families.hypergeometric import Hypergeometric

LOG_TIE = math.log1p(1e-7)  # as in R, masses this close count as equal


@ignore_float_errors
def _exact_log_pvalue(law: "Distribution", mode: Array, count: Array, tail: str) -> Array:
    """Returns log p of each count under a batch of unimodal laws.

    For two tails, p is the chance of a count no likelier than the one seen. Such counts form the tail that
    starts at it, and one beyond the mode, whose start is found by bisection.
    """
    if tail == "left":
        return law.log_tails(count)[0]
    if tail == "right":
        return law.log_tails(count - 1)[1]
    limit = law.log_density(count) + LOG_TIE
    is_below_mode = count < mode
    least, most = law.support
    likelier, no_likelier = mode, np.where(is_below_mode, most + 1, least - 1)
    while (unsettled := np.abs(no_likelier - likelier) > 1).any():
        middle = np.where(unsettled, (likelier + no_likelier) // 2, likelier)
        is_likelier = law.log_density(middle) > limit
        likelier = np.where(is_likelier, middle, likelier)
        no_likelier = np.where(unsettled & ~is_likelier, middle, no_likelier)
    log_left, _ = law.log_tails(np.minimum(count, no_likelier))
    _, log_right = law.log_tails(np.maximum(count, no_likelier) - 1)
    is_likeliest = law.log_density(mode) <= limit
    return as_floats(np.where(is_likeliest, 0, np.minimum(np.logaddexp(log_left, log_right), 0)))


def hypergeometric_log_pvalue(law: "Hypergeometric", count: Array, tail: str) -> Array:
    """Returns log p of Fisher's exact test, where `count` of the law's draws are successes."""
    mode = np.floor((law.draws + 1) * (law.successes + 1) / (law.successes + law.failures + 2))
    return _exact_log_pvalue(law, np.clip(mode, *law.support), count, tail)


def binomial_log_pvalue(count: Array, total: Array, share: Array, tail: str) -> Array:
    """Returns log p of `count` among `total`, if each has the chance `share`. NaN if there is no chance."""
    from hyptool.probability.families.binomial import Binomial

    count, total, share = np.broadcast_arrays(count, total, share)
    testable = (total > 0) & (share > 0) & (share < 1)
    count, total, share = count[testable], total[testable], share[testable]
    mode = np.minimum(np.floor((total + 1) * share), total)
    log_pvalue = np.full(testable.shape, np.nan)
    log_pvalue[testable] = _exact_log_pvalue(Binomial(total, share), mode, count, tail)
    return log_pvalue
