"""An ROC curve, as a model returns it."""

from typing import NamedTuple

from hyptool.numerics.exact import Array


class Curve(NamedTuple):
    """Points from (P_FA, P_Detect) = (0, 0) to (1, 1), joined by straight lines, and the area under them.

    Every array has one entry for each point. A point is the rule that rejects H0 where the statistic lies
    strictly beyond that point's threshold.
    """

    p_fa: Array
    p_detect: Array
    p_miss: Array
    threshold: Array
    auc: float
    auc_error: float = 0.0  # the absolute numerical error; it leaves out any sampling error
    method: str = "exact"
    discrete: bool = True  # only a randomized rule reaches a point between two neighbours
    thinned: bool = False  # for a curve from data: only some of the cuts are listed
    threshold_name: str = "log_threshold"
    # The logs keep probabilities that are too small for a double, or too near 1.
    log_fa: Array | None = None
    log_detect: Array | None = None
    log_miss: Array | None = None
    relative_error: float = 0.0  # of the least accurate point
