"""Truncation of the terms of a sum. A heavy tail cannot be tilted, but a truncated one can.

A term above its truncation point is counted as taking the sum over the threshold. That is wrong only if
the other terms fall far short. So the error is the probability of exceeding the point, times the `risk`
that they do. Lower points allow a stronger tilt and a finer grid, and have a larger error.

Everything here is about sign * y, with a sign of 1 or -1, so that a lower tail is an upper tail too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import LOG_HALF, log_sum
from hyptool.probability.sums.term import Term

# Chernoff's bound is tried at these multiples of the rate that is best for a normal sum.
RATE_MULTIPLES = as_floats([0.2, 0.4, 0.7, 1, 1.5, 2.5, 5, 15])[:, None]
SMALL_LOG_MGF = 1e-2  # below this, a plain log of a sum would lose digits
MOST_END_ROUNDING = 1e-11  # counted for one copy of a term, at the end of its range
# Truncation points lie higher than the threshold needs by a margin, so that they serve its neighbours too.
# That weakens the tilt by the same share of log p, so the margin is thin deep in a tail.
LEAST_MARGIN, MOST_MARGIN, MARGIN_TIMES_LOG_P = 0.005, 0.5, 8
FIRST_LOG_RISK, LOG_RISK_STEP = -4.0, -2  # the risks that are tried, largest first


class Truncation(NamedTuple):
    """Where one term is truncated. The default is no truncation."""

    at: float = math.inf
    slack: float = math.inf  # how far a quadrature panel may overshoot `at`
    holds_to: float = math.inf  # the highest threshold for which `risk` holds
    risk: float = 0.0  # a bound on the probability that the sum falls short although this term exceeds `at`


@ignore_float_errors
def log_mgf(exponents: Array, log_w: Array) -> Array:
    """Return log E[exp(exponent)] along the last axis, to full precision also where it is near 0.

    `log_w` has the log weight of each entry on that axis. The weights need not add up to 1.
    """
    log_w = log_w - log_sum(log_w)
    plain = log_sum((exponents + log_w).T)
    small = np.abs(plain) < SMALL_LOG_MGF
    if not small.any():
        return plain
    w = np.exp(log_w)
    excess = np.where(exponents < 1, w * np.expm1(exponents), np.exp(exponents + log_w) - w)
    return np.where(small, np.log1p(excess.sum(axis=-1)), plain)


class SignedSum:
    """Lower bounds on sign * S, and the truncations for its upper tail that follow from them.

    All values and thresholds are those of sign * S.
    """

    def __init__(self, terms: Sequence[Term], sign: int) -> None:
        self.terms, self.sign = terms, sign
        self.medians = [term.quantile(sign, LOG_HALF) for term in terms]
        self.lowest = -sum(term.count * term.extreme(-sign) for term in terms)
        self.end_rounding = self._end_rounding()
        self._lower_bounds: dict[float, float] = {}

    def _end_rounding(self) -> float:
        """Return the distance from `lowest` within which rounding hides the law; 0 if that is an atom."""
        ends = [(term, term.edge(-self.sign)) for term in self.terms]
        if all((np.abs(term.atoms.y - end.y) <= 2 * end.rounding_error).any() for term, end in ends):
            return 0.0
        return sum(term.count * min(float(end.rounding_error[0]), MOST_END_ROUNDING) for term, end in ends)

    def lower_bound(self, log_p: float) -> float:
        """Return a value that the sum falls short of with probability at most exp(log_p)."""
        if log_p not in self._lower_bounds:
            self._lower_bounds[log_p] = self._chernoff_bound(math.log(2) - log_p)
        return self._lower_bounds[log_p]

    @ignore_float_errors
    def _chernoff_bound(self, depth: float) -> float:
        """Return a value that the sum falls short of with probability at most 2 exp(-depth).

        Half of that goes to the terms' own far tails, which are clipped so that the bound exists.
        """
        terms, sign, medians = self.terms, self.sign, self.medians
        counts = as_floats([term.count for term in terms])
        lows = as_floats([term.quantile(sign, -depth - math.log(counts.sum())) for term in terms])
        scale = float(np.max(medians - lows))
        if not scale > 0:
            return float(counts @ lows)
        clipped = []
        for term, low, median in zip(terms, lows, medians, strict=True):
            high = -term.quantile(-sign, -math.log(10 * counts.sum()))  # clipping above only lowers the sum
            standardised = (np.clip(sign * term.sorted_points.y, low, high) - median) / scale
            clipped.append((standardised, term.sorted_points.log_w))
        variance = counts @ [np.exp(log_w) @ y**2 for y, log_w in clipped]
        rates = min(math.sqrt(2 * depth / max(variance, 1e-300)), depth) * RATE_MULTIPLES
        log_mgfs = counts @ as_floats([log_mgf(-rates * y, log_w) for y, log_w in clipped])
        shortfall = scale * np.min((log_mgfs + depth) / rates[:, 0])
        return float(max(counts @ lows, counts @ medians - shortfall))

    def _log_exceeded(self, truncations: Sequence[Truncation]) -> float:
        """Return the log of the union bound on the probability that a term exceeds its truncation point."""
        logs = [
            math.log(term.count) + term.log_beyond(self.sign, truncation.at)
            for term, truncation in zip(self.terms, truncations, strict=True)
        ]
        return float(log_sum(as_floats(logs)))

    def log_one_jump(self, t: float) -> float:
        """Return roughly log P(one term alone takes the sum over t), which is less than the whole tail."""
        jump = max(t - self.lower_bound(-1), 0)
        return self._log_exceeded([Truncation(median + jump) for median in self.medians])

    @ignore_float_errors
    def truncations(self, t: float, log_allowed: float, log_least_risk: float) -> list[Truncation]:
        """Return about the lowest truncations, one for each term, whose error at t is within the allowance.

        `log_allowed` is the log of that absolute error. Risks are tried down to exp(`log_least_risk`).
        """
        margin = min(MOST_MARGIN, max(LEAST_MARGIN, MARGIN_TIMES_LOG_P / -min(self.log_one_jump(t), -1)))

        def placed(sum_at_least: float, bases: list[float], risk: float) -> list[Truncation]:
            """Truncate each term where its rise from its base takes the sum from `sum_at_least` past t."""
            rise = t - sum_at_least
            slack, holds_to = margin * rise / 4, t + margin * rise
            return [Truncation(base + (1 + margin) * rise, slack, holds_to, risk) for base in bases]

        riskless = placed(self.lowest, [-term.extreme(-self.sign) for term in self.terms], 0)
        for log_risk in (*np.arange(FIRST_LOG_RISK, log_least_risk, LOG_RISK_STEP), log_least_risk):
            bound = self.lower_bound(log_risk + LOG_HALF)
            chosen = placed(min(bound, 2 * t - self.lower_bound(-1)), self.medians, math.exp(log_risk))
            riskless_is_close = riskless[0].slack < 2 * chosen[0].slack  # it needs under twice the rise
            if self.lowest > -math.inf and (not t > bound or riskless_is_close):
                chosen = riskless
                break
            if t > bound and not self._log_exceeded(chosen) + log_risk > log_allowed:
                break
        return chosen if chosen[0].slack > 0 else [Truncation()] * len(chosen)

    def lowered(self, truncations: Sequence[Truncation], log_allowed: float) -> list[Truncation]:
        """Return the truncations, each lowered to a point so seldom exceeded that even a risk of 1 is fine.

        `log_allowed` is the log of the absolute error that all of them together may add.
        """
        lowered = []
        for term, truncation, median in zip(self.terms, truncations, self.medians, strict=True):
            log_p = log_allowed - math.log(len(truncations) * term.count) - 2
            at = -term.quantile(-self.sign, log_p)
            if median < at < truncation.at:
                lowered.append(Truncation(at, slack=(at - median) / 8, risk=1.0))
            else:
                lowered.append(truncation)
        return lowered
