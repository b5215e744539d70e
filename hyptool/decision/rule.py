"""A rule, and what a model hands back when it has solved for one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Probability, format_number
from hyptool.probability.region import Interval, Label, Piece, Region, contains, region_text

WORST_ERROR = 1e-3  # relative; a design with more is refused
NO_NEAR_TIE = np.zeros(1, bool)  # false for every problem of a batch


@dataclass(frozen=True)
class CoinInterval(Interval):
    """An interval on which the rule alarms with this probability."""

    probability: Probability = field(kw_only=True)


@dataclass(frozen=True)
class CoinLabel(Label):
    """A label on which the rule alarms with this probability."""

    probability: Probability


Coin = CoinInterval | CoinLabel


class Rule(NamedTuple):
    """Raise the alarm in `reject`, and with each coin's probability on its piece."""

    statistic: str
    reject: Region
    randomize: tuple[Coin, ...] = ()
    labels: tuple[str, ...] = ()  # if the outcomes are labels, a value is a place in this list
    scale: float = math.inf  # boundaries are shown to a small fraction of this
    tie: float = 0.0  # a value this close to a boundary is on it, since only rounding keeps it off
    marks: tuple[float, ...] = ()  # the boundaries and corners, which must not be shown as one

    def threshold(self) -> float | None:
        """Return the cut on the statistic, if the region is everything on one side of a single cut."""
        if len(self.reject) != 1 or not isinstance(piece := self.reject[0], Interval):
            return None
        if piece.low is None:
            return piece.high
        return piece.low if piece.high is None else None

    def coins_text(self) -> str:
        """Return the coins as a cell of a table, such as `x = 7 with probability 0.25`."""
        return "; ".join(
            f"{region_text([coin], self.statistic)} with probability {format_number(coin.probability)}"
            for coin in self.randomize
        )

    def rejects(self, values: Array) -> Array:
        """Tell for which values the alarm is certain."""
        return self._within(self.reject, values)

    def _within(self, pieces: Sequence[Piece], values: Array) -> Array:
        """Tell which values lie in the pieces, after moving those that tie with a boundary onto it."""
        if self.tie:
            ends = [end for piece in pieces if isinstance(piece, Interval) for end in piece.ends()]
            for end in filter(math.isfinite, ends):
                values = np.where((values >= end - self.tie) & (values <= end + self.tie), end, values)
        return contains(pieces, values, self.labels)

    def alarms(self, values: Array, uniforms: Callable[[int], Array]) -> Array:
        """Tell which values alarm. If there are coins, `uniforms(n)` gives n random numbers in [0, 1)."""
        alarms = self.rejects(values)
        if self.randomize:
            flips = uniforms(len(values))
            for chance in {coin.probability for coin in self.randomize}:
                pieces = [coin for coin in self.randomize if coin.probability == chance]
                alarms |= self._within(pieces, values) & (flips < chance)
        return alarms


class Rates(NamedTuple):
    """The natural logs of P(alarm) and P(quiet) under H0, and of P(quiet) and P(alarm) under H1."""

    log_fa: Array
    log_quiet: Array
    log_miss: Array | None = None
    log_power: Array | None = None


@dataclass(frozen=True)
class ErrorCounts:
    """A rule's errors on a file of scores, and the file's rows under each hypothesis."""

    false_alarms: int
    misses: int | None
    h0: int
    h1: int


class Solution(NamedTuple):
    """A solved rule. Each array has one value for each problem of a batch.

    `rule()` builds the region. It is a function because a search needs only the rates, and it may be called
    only for a single problem. For a batch, `rules()` builds each problem's, or one that they all share.
    """

    rule: Callable[[], Rule]
    rates: Rates
    relative_error: Array
    log_threshold: Array | None = None
    method: str = "exact"
    without_coin: "Solution | None" = None  # if the rule has a coin: the best threshold rule with none
    near_tie: Array = NO_NEAR_TIE  # the problems with a near tie, which only exact fractions can settle
    threshold: Array | None = None  # with data: the cut on the score
    counts: ErrorCounts | None = None
    p_fa_interval: tuple[float, float] | None = None
    p_miss_interval: tuple[float, float] | None = None
    rules: Callable[[], Sequence[Rule]] | None = None  # without it, a sweep takes one point at a time

    @classmethod
    def of_batch(cls, rules: Callable[[], Sequence[Rule]], *fields: Any, **named: Any) -> "Solution":
        """Return a solution that can build the rules of a whole batch. The other fields are as usual."""
        return cls(lambda: rules()[0], *fields, **named)._replace(rules=rules)
