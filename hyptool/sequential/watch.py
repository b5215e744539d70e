"""A test that may be watched for ever: stop when the running likelihood ratio L reaches a limit.

Under H0, L is a martingale that starts at 1, so it ever reaches 1/alpha with probability at most alpha
(Ville's inequality). Under H1 the same holds for 1/L and 1/beta.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.numbers import Probability, exact_log

# log L from the number of observations and their total. A mixture of exponentials is log-convex in both.
Mixture = Callable[[Array, Array], Array]

TIE, TIE_PER_STEP, WIDEST_TIE = 1e-13, 1e-15, 1e-9  # the rounding of a sum of logs, as a share of the limit
SHORTEST_STRETCH, LONGEST_STRETCH = 256, 2048
MOST_POINTS = 1920
DECISIONS = ("undecided", "h0", "h1")


@dataclass(frozen=True)
class Path:
    """log L after some of the observations."""

    samples: Array
    llr: Array


@dataclass(frozen=True)
class Trace:
    """The state after each observation."""

    samples: Array
    llr: Array
    log_p_value: Array
    decision_codes: Array  # places in DECISIONS

    @property
    def p_value(self) -> Array:
        return as_floats(np.exp(self.log_p_value))

    @property
    def decision(self) -> Array:
        return np.take(DECISIONS, self.decision_codes)

    @staticmethod
    def joined(parts: Sequence["Trace"]) -> "Trace":
        parts = parts or [Trace(np.empty(0, int), np.empty(0), np.empty(0), np.empty(0, np.int8))]
        return Trace(
            *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Trace))
        )


@dataclass(frozen=True)
class Monitoring:
    name: str | None
    decision: str  # h1, h0 or undecided
    samples: int
    p_value: Probability  # valid whenever it is read: 1 over the largest L so far, at most 1
    llr: float  # log L now
    upper: float  # the limits on log L
    lower: float | None
    alpha: Probability
    beta: Probability | None
    test: str  # sprt or mixture
    missing: int
    understood: dict[str, str]  # the hypotheses and conventions, in words
    path: Path = field(repr=False, compare=False)  # up to MOST_POINTS, evenly spaced
    trace: Trace | None = field(default=None, repr=False, compare=False)


class Watch:
    """The state of one test, in constant memory.

    Without a mixture, each step is an observation's log L. With one, it is the observation's statistic.
    """

    def __init__(self, alpha: Fraction, beta: Fraction | None, mixture: Mixture | None = None) -> None:
        self.upper, self.lower = -exact_log(alpha), exact_log(beta) if beta else None
        self.alpha, self.beta, self.mixture = alpha, beta, mixture
        self.decision = "undecided"
        self.samples, self.total, self.peak = 0, 0.0, 0.0
        self._stride, self._kept = 1, np.empty(0)  # the total after every `stride` observations

    @property
    def decided(self) -> bool:
        return self.decision != "undecided"

    @ignore_float_errors
    def observe(self, steps: Array) -> Array:
        """Take steps up to the first decision, and give the running total after each one taken."""
        if not len(steps):
            return steps
        totals = np.cumsum(np.concatenate([[self.total], steps]))[1:]
        if self.mixture:
            rows = self._contenders(totals)
            llr = self.mixture(self.samples + 1.0 + rows, totals[rows]) if len(rows) else np.empty(0)
        else:
            rows, llr = np.arange(len(totals)), totals
        decision = self.decision
        if (stop := self._first_stop(rows, llr)) is not None:
            llr, totals = llr[: stop + 1], totals[: rows[stop] + 1]
            decision = "h1" if llr[-1] > 0 else "h0"
        peak = float(llr.max(initial=self.peak))
        self._keep(totals)
        self.samples, self.total = self.samples + len(totals), float(totals[-1])
        self.peak, self.decision = peak, decision
        return totals

    def _first_stop(self, rows: Array, llr: Array) -> int | None:
        """An L within rounding of a limit has reached it: 2 * 2 * 5 is 20, whatever the logs add up to."""

        def reached(llr: Array, tie: Array | float) -> Array:
            stops = llr >= self.upper * (1 - tie)
            return stops if self.lower is None else stops | (llr <= self.lower * (1 - tie))

        near = np.flatnonzero(reached(llr, WIDEST_TIE))
        stops = near[reached(llr[near], TIE + TIE_PER_STEP * (self.samples + rows[near]))]
        return int(stops[0]) if len(stops) else None

    def llr(self, samples: Array, totals: Array) -> Array:
        return self.mixture(samples, totals) if self.mixture else totals

    def latest(self) -> float:
        return float(self.llr(as_floats([self.samples]), as_floats([self.total]))[0]) if self.samples else 0.0

    def trace(self, totals: Array, earlier_peak: float) -> Trace:
        """For the totals that `observe` has just given."""
        samples = np.arange(self.samples - len(totals), self.samples) + 1
        llr, codes = self.llr(as_floats(samples), totals), np.zeros(len(totals), np.int8)
        codes[-1:] = DECISIONS.index(self.decision)
        return Trace(samples, llr, -np.maximum(np.maximum.accumulate(llr), earlier_peak), codes)

    def p_value(self) -> Probability:
        if self.decision == "h1" and self.peak <= self.upper * (1 + TIE):
            return Probability.exactly(self.alpha)
        return Probability.from_log(-self.peak)

    def path(self) -> Path:
        """From the start to the latest observation."""
        samples, totals = self._stride * np.arange(1.0, len(self._kept) + 1), self._kept
        if self.samples % self._stride:
            samples, totals = np.append(samples, self.samples), np.append(totals, self.total)
        return Path(np.append(0.0, samples), np.append(0.0, self.llr(samples, totals)))

    def _contenders(self, totals: Array) -> Array:
        """The rows at which a mixture's L may set a record, so that it is computed for few.

        A stretch of the path lies in a parallelogram that slopes as the whole batch does. Being convex,
        log L is no larger anywhere in it than at its corners.
        """
        count = len(totals)
        if count < 4 * SHORTEST_STRETCH:
            return np.arange(count)
        # The longer the past, the less a row moves L.
        length = min(max(SHORTEST_STRETCH, self.samples // 512), LONGEST_STRETCH)
        firsts, slope = np.arange(0, count, length), (totals[-1] - totals[0]) / (count - 1)
        off_line = totals - slope * np.arange(count, dtype=float)
        low, high = np.minimum.reduceat(off_line, firsts), np.maximum.reduceat(off_line, firsts)
        ends = np.tile([firsts, np.minimum(firsts + length, count) - 1], (2, 1))
        corners = slope * ends + [low, low, high, high]
        below = self.llr(self.samples + 1.0 + ends.ravel(), corners.ravel()) < self.peak  # NaN: no such data
        rows: Array = np.add.outer(firsts[~below.reshape(4, -1).all(axis=0)], np.arange(length))
        return rows[rows < count]

    def _keep(self, totals: Array) -> None:
        stride, kept = self._stride, self._kept
        while self.samples + len(totals) > MOST_POINTS * stride:
            stride, kept = 2 * stride, kept[1::2]
        self._stride, self._kept = stride, np.append(kept, totals[-(self.samples + 1) % stride :: stride])
