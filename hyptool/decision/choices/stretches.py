"""What the two methods for one statistic return."""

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
