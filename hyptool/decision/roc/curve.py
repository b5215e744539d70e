"""An ROC curve, as a model hands it back."""

from typing import NamedTuple

from hyptool.numerics.exact import Array


class Curve(NamedTuple):
    """Points from (0, 0) to (1, 1), joined by straight lines. Each rejects strictly beyond its threshold."""

    p_fa: Array
    p_detect: Array
    p_miss: Array
    threshold: Array
    auc: float
    auc_error: float = 0.0  # absolute, from the computation alone
    method: str = "exact"
    discrete: bool = True  # a point between two neighbours needs a coin
    thinned: bool = False  # with data: only some of the cuts are listed
    threshold_name: str = "log_threshold"
    log_fa: Array | None = None  # these three keep what is too small for a double, or too near 1
    log_detect: Array | None = None
    log_miss: Array | None = None
    relative_error: float = 0.0  # of the worst point
