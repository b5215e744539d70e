"""The line of a statistic, divided into consecutive intervals with one choice each."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from hyptool.probability.region import Interval


class Stretch(NamedTuple):
    """An interval of the statistic in which one choice is the cheapest."""

    interval: Interval
    choice: int
    high_error: float = 0.0  # how far its upper end may be from the true boundary


class Stretches(NamedTuple):
    stretches: list[Stretch]  # from left to right
    relative_error: float = 0.0  # of their probabilities, apart from what `high_error` causes


class UpperEnd(NamedTuple):
    """Where the stretch of a choice ends."""

    choice: int
    value: float
    closed: bool  # if not, the value belongs to the next stretch
    error: float = 0.0


def stretches_up_to(ends: Iterable[UpperEnd], last_choice: int) -> list[Stretch]:
    """Return stretches that cover the line: one up to each of the rising ends, and one beyond them all."""
    stretches = []
    low, low_closed = -math.inf, False
    for end in (*ends, UpperEnd(last_choice, math.inf, False)):
        interval = Interval.between(low, end.value, low_closed, end.closed)
        stretches.append(Stretch(interval, end.choice, end.error))
        low, low_closed = end.value, not end.closed
    return stretches
