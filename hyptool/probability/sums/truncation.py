"""Caps on the terms of a sum. A heavy tail cannot be tilted, but what lies under a cap can.

A term past its cap counts as taking the sum over the threshold. That is wrong only if the others fall
far short, so the error is the chance of passing the cap times the `risk` of that. Low caps make for a
strong tilt and a fine grid. Everything is about sign * y, so that a lower tail is an upper tail too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import LOG_HALF, log_sum
from hyptool.probability.sums.term import Term

_LADDER = as_floats([0.2, 0.4, 0.7, 1, 1.5, 2.5, 5, 15])[:, None]


class Cap(NamedTuple):
    """Good for thresholds up to `holds_to`. A panel may overshoot it by `slack`."""

    at: float = math.inf
    slack: float = math.inf
    holds_to: float = math.inf
    risk: float = 0.0


@ignore_float_errors
def log_mgf(exponents: Array, log_w: Array) -> Array:
    """log E exp(exponent) along the last axis, to full precision also where it is near 0."""
    log_w = log_w - log_sum(log_w)
    plain = log_sum((exponents + log_w).T)
    if not (small := np.abs(plain) < 1e-2).any():
        return plain
    w = np.exp(log_w)
    excess = np.where(exponents < 1, w * np.expm1(exponents), np.exp(exponents + log_w) - w)
    return np.where(small, np.log1p(excess.sum(axis=-1)), plain)


class Side:
    """What is known of sign * S before any inversion."""

    def __init__(self, terms: Sequence[Term], sign: int) -> None:
        self.terms, self.sign = terms, sign
        self.medians = [term.quantile(sign, LOG_HALF) for term in terms]
        self.lowest = -sum(term.count * term.extreme(-sign) for term in terms)
        # Unless the lowest sum is an atom, rounding hides whatever lies this close to it.
        edges = [(term, term.edge(-sign)) for term in terms]
        smooth = any(not (np.abs(term.atoms.y - edge.y) <= 2 * edge.noise).any() for term, edge in edges)
        self.fringe = smooth * sum(term.count * min(float(edge.noise[0]), 1e-11) for term, edge in edges)
        self._floors: dict[float, float] = {}

    def floor(self, log_p: float) -> float:
        """A value that the sum falls short of with no more than this chance."""
        if log_p not in self._floors:
            self._floors[log_p] = self._chernoff(math.log(2) - log_p)
        return self._floors[log_p]

    @ignore_float_errors
    def _chernoff(self, depth: float) -> float:
        """Half of the chance goes to the terms' own far tails, which are cut off first."""
        terms, sign, medians = self.terms, self.sign, self.medians
        counts = as_floats([term.count for term in terms])
        lows = as_floats([term.quantile(sign, -depth - math.log(counts.sum())) for term in terms])
        if not (reach := float(np.max(medians - lows))) > 0:
            return float(counts @ lows)
        clipped = []
        for term, low, median in zip(terms, lows, medians, strict=True):
            high = -term.quantile(-sign, -math.log(10 * counts.sum()))
            clipped.append(((np.clip(sign * term.sketch.y, low, high) - median) / reach, term.sketch.log_w))
        variance = counts @ [np.exp(log_w) @ y**2 for y, log_w in clipped]
        rates = min(math.sqrt(2 * depth / max(variance, 1e-300)), depth) * _LADDER
        log_bounds = counts @ as_floats([log_mgf(-rates * y, log_w) for y, log_w in clipped])
        return float(
            max(counts @ lows, counts @ medians - reach * np.min((log_bounds + depth) / rates[:, 0]))
        )

    def _log_passed(self, caps: Sequence[Cap]) -> float:
        pairs = zip(self.terms, caps, strict=True)
        return float(
            log_sum(
                as_floats([math.log(term.count) + term.log_beyond(self.sign, cap.at) for term, cap in pairs])
            )
        )

    def log_one_jump(self, t: float) -> float:
        """Roughly the chance that one term alone takes the sum over t: less than the whole tail."""
        return self._log_passed([Cap(median + max(t - self.floor(-1), 0)) for median in self.medians])

    @ignore_float_errors
    def caps(self, t: float, log_allowed: float, log_least_risk: float) -> list[Cap]:
        """About the lowest whose error is within the allowance."""

        # The tilt falls short by the margin's share of log p, so deep in a tail the margin is thin.
        margin = min(0.5, max(0.005, 8 / -min(self.log_one_jump(t), -1)))

        def over(floor: float, bases: list[float], risk: float) -> list[Cap]:
            room = t - floor
            return [
                Cap(base + (1 + margin) * room, margin * room / 4, t + margin * room, risk) for base in bases
            ]

        sure = over(self.lowest, [-term.extreme(-self.sign) for term in self.terms], 0)
        for log_risk in (*np.arange(-4.0, log_least_risk, -2), log_least_risk):
            floor = self.floor(log_risk + LOG_HALF)
            caps = over(min(floor, 2 * t - self.floor(-1)), self.medians, math.exp(log_risk))
            if self.lowest > -math.inf and (not t > floor or sure[0].slack < 2 * caps[0].slack):
                caps = sure
                break
            if t > floor and not self._log_passed(caps) + log_risk > log_allowed:
                break
        return caps if caps[0].slack > 0 else [Cap()] * len(caps)

    def lowered(self, caps: Sequence[Cap], log_allowed: float) -> list[Cap]:
        """A cap may also be passed so seldom that it does not matter what follows."""
        lowered = []
        for term, cap, median in zip(self.terms, caps, self.medians, strict=True):
            at = -term.quantile(-self.sign, log_allowed - math.log(len(caps) * term.count) - 2)
            lowered.append(Cap(at, (at - median) / 8, risk=1.0) if median < at < cap.at else cap)
        return lowered
