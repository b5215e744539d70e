"""The interface that all methods for the tails of a sum share.

A method is set up for one threshold. The result, a `LocalTails`, usually serves nearby thresholds too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term


class TailsOffer(NamedTuple):
    """What one method can say about each of some thresholds."""

    tails: SumTails
    settled: Array  # true where no other method need be tried


class LocalTails(ABC):
    """The tails of a sum over part of its range."""

    @abstractmethod
    def offer(self, t: Array, rough: bool) -> TailsOffer:
        """Return the tails at the thresholds `t`. `rough` accepts the accuracy of a coarse grid."""

    def log_density(self, t: Array) -> Array:
        """Return the log density of a sum that has no atoms, or NaN where this method does not give it."""
        return np.full(len(t), np.nan)


class IntervalTails(LocalTails):
    """A method that settles every threshold within `radius` of `center`, whatever its error there."""

    def __init__(self, center: float, radius: float) -> None:
        self.center, self.radius = center, radius

    @abstractmethod
    def tails(self, t: Array, rough: bool) -> SumTails:
        """Return the tails at thresholds that lie in the interval."""

    def covers(self, t: Array) -> Array:
        return np.asarray(np.abs(t - self.center) <= self.radius)

    def offer(self, t: Array, rough: bool) -> TailsOffer:
        found, covered = SumTails.unknown(len(t)), self.covers(t)
        if covered.any():
            found.improve(np.flatnonzero(covered), self.tails(t[covered], rough))
        return TailsOffer(found, covered)


class ConditionalSum(Protocol):
    """The distribution of a sum given some event. `SumDistribution` implements and documents it."""

    def tails(self, t: Array, rough: bool = False) -> SumTails: ...

    def log_density(self, t: Array) -> Array: ...

    def reach(self, sign: int, log_p: float) -> float: ...


# Methods that condition on an event are given this, to make the distribution of the conditioned terms' sum.
SumMaker = Callable[[Sequence[Term]], ConditionalSum]
