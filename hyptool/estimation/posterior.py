"""Quantiles, intervals and comparisons of Beta laws.

The work is on y = logit(theta). There every Beta density is log-concave, and theta = 1e-1600 or
1 - 1e-20 is an ordinary number.
"""

import math
from fractions import Fraction

import numpy as np
from scipy.special import betaincinv, expit, log_expit, logit

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import Tails, log_complement, log_sum
from hyptool.numerics.numbers import Probability, exact_log
from hyptool.numerics.roots import Bracket, find_root
from hyptool.numerics.special import log_beta_tails, log_binomial_term

Interval = tuple[Probability, Probability]

EDGE = 600.0  # beyond this |y|, densities and tails are exactly exponential in y
FARTHEST = 1e30
NEARBY = 1e-8  # in sds; over so short a step a tail is straight to the last digit
NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)
ZERO, ONE = Probability.exactly(Fraction(0)), Probability.exactly(Fraction(1))


def theta_of(y: float) -> Probability:
    return Probability.from_log(log_expit(y))


def _geometric_grid(centre: float, nearest: float, farthest: float) -> Array:
    """Points on both sides, each twice as far out as the last."""
    distances = nearest * 2.0 ** np.arange(math.ceil(math.log2(farthest / nearest)) + 1)
    return as_floats(centre + np.concatenate([-distances[::-1], [0], distances]))


def _log_kernel(k: float, j: float, y: Array) -> Array:
    """log(C(k + j, k) theta^k (1 - theta)^j)"""
    inner = np.clip(y, -EDGE, EDGE)
    beyond = np.where(y < 0, k, j) * np.abs(y - inner)
    return as_floats(log_binomial_term(as_floats(k), as_floats(j), expit(inner), expit(-inner)) - beyond)


class LogitBeta:
    def __init__(self, a: Fraction, b: Fraction) -> None:
        self.a, self.b = a, b
        self.centre = exact_log(a / b)

    def log_density(self, y: Array) -> Array:
        return _log_kernel(float(self.a), float(self.b), y) + exact_log(self.a * self.b / (self.a + self.b))

    def log_tails(self, y: Array) -> Tails:
        a, b, inner = as_floats(self.a), as_floats(self.b), np.clip(y, -EDGE, EDGE)
        below, above = log_beta_tails(a, b, expit(inner), expit(-inner))
        if (y == inner).all():
            return below, above
        below, above = below + a * np.minimum(y - inner, 0), above - b * np.maximum(y - inner, 0)
        return (
            np.where(y > inner, log_complement(above), below),
            np.where(y < inner, log_complement(below), above),
        )

    def log_above(self, theta: Fraction) -> float:
        if theta in (0, 1):
            return exact_log(1 - theta)
        return float(self.log_tails(as_floats([exact_log(theta / (1 - theta))]))[1][0])

    def mode(self) -> Fraction | None:
        """Of theta. None if the density is flat, or rises without bound at both ends."""
        if self.a > 1 and self.b > 1:
            return (self.a - 1) / (self.a + self.b - 2)
        if self.a == self.b == 1 or max(self.a, self.b) < 1:
            return None
        return Fraction(self.a > self.b)

    def cut_off(self, log_below: float, log_above: float) -> Array:
        """The two values of y with these probabilities below the first and above the second."""

        def excess(y: Array) -> Array:
            below, above = self.log_tails(y)
            return np.where([True, False], below - log_below, log_above - above)

        a, b, spread = float(self.a), float(self.b), min(1, math.sqrt(1 / self.a + 1 / self.b))
        # SciPy's inverse can be far off, so it is a guess, kept only if the root lies right beside it.
        guess = logit(betaincinv([a, b], [b, a], np.exp([log_below, log_above]))) * [1, -1]
        if np.isfinite(guess).all():
            low, high = excess(guess + spread * as_floats([[-NEARBY], [NEARBY]]))
            if ((low < 0) & (high > 0)).all():
                return as_floats(guess + spread * NEARBY * (low + high) / (low - high))
        y = _geometric_grid(self.centre, spread, FARTHEST)
        table = excess(y[:, None])
        past = (table > 0).argmax(axis=0)
        start = Bracket(y[past - 1], y[past], table[past - 1, [0, 1]], table[past, [0, 1]])
        return find_root(excess, start, width=1e-16).low

    def equal_tailed(self, level: Fraction) -> Interval:
        low, high = self.cut_off(*[exact_log((1 - level) / 2)] * 2)
        return theta_of(low), theta_of(high)

    def highest_density(self, level: Fraction) -> Interval | None:
        """The shortest interval for theta. None where there is no single mode to build it around."""
        mode, log_miss = self.mode(), exact_log(1 - level)
        if mode is None:
            return None
        if mode in (0, 1):
            low, high = self.cut_off(log_miss, log_miss)
            return (theta_of(low), ONE) if mode else (ZERO, theta_of(high))

        def ends(split: Array) -> Array:
            """The probability left out is split between the tails at these log odds."""
            return self.cut_off(log_miss + log_expit(split), log_miss + log_expit(-split))

        def imbalance(split: Array) -> Array:
            at_low, at_high = _log_kernel(float(self.a - 1), float(self.b - 1), ends(split))
            return as_floats(at_low - at_high)

        reach = as_floats(2)
        while not (low := imbalance(-reach)) <= 0 < (high := imbalance(reach)):
            reach = as_floats(8 * reach)
        low, high = ends(find_root(imbalance, Bracket(-reach, reach, low, high), width=1e-13).low)
        return theta_of(low), theta_of(high)


def clopper_pearson(successes: int, failures: int, level: Fraction) -> Interval:
    def bounds(a: int, b: int) -> Interval:
        return LogitBeta(Fraction(a), Fraction(b)).equal_tailed(level)

    return (
        bounds(successes, failures + 1)[0] if successes else ZERO,
        bounds(successes + 1, failures)[1] if failures else ONE,
    )


def log_exceeds(first: LogitBeta, second: LogitBeta) -> float:
    """log P(first > second), for independent laws: the first's density times the second's CDF."""
    if first.centre > second.centre:  # integrate the smaller of the two probabilities
        return float(log_complement(as_floats(log_exceeds(second, first))))

    def log_integrand(y: Array) -> Array:
        return first.log_density(y) + second.log_tails(y)[0]

    finest = 1 / math.sqrt(first.a + first.b + second.a + second.b + 1)
    farthest = float(100 + 100 / min(first.a, first.b))
    y = _geometric_grid(first.centre, finest, farthest)
    while True:  # close in on the one peak
        top = int(log_integrand(y).argmax())
        peak, low, high = y[top], y[max(top - 1, 0)], y[min(top + 1, len(y) - 1)]
        if high - low < finest:
            break
        y = np.linspace(low, high, 33)
    # A panel is narrow near whatever can bend the integrand, and wide where it is a plain exponential.
    shoulders = [end for law in (first, second) for end in (math.log(1 + law.a), -math.log(1 + law.b))]
    centres = (peak, first.centre, second.centre, *shoulders)
    cuts = np.unique([_geometric_grid(centre, finest, farthest) for centre in centres])
    halves = np.diff(cuts)[:, None] / 2
    terms = log_integrand(cuts[:-1, None] + halves * (1 + NODES)) + np.log(halves * WEIGHTS)
    return min(0, float(log_sum(terms.ravel())))
