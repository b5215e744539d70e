"""How large a relative error a computed probability may have before it is refused.

Probabilities are held as logs, and the rounding error of log p is proportional to |log p|. So a probability
of 10^(-1e12) is known only by its exponent, however good the method. Every limit allows for that.
"""

import math

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats

SMALLEST_LOG = -1e14  # below this not even the exponent of a probability is certain
LOG_ROUNDING = 100 * EPSILON  # the relative error that rounding may leave in a computed log
Z_999 = 3.2905267314919255  # the normal quantile of a two-sided 99.9% interval


def allowed_error(limit: float, log_p: Array | float) -> Array:
    """Returns the relative error allowed in the probability exp(log_p): `limit`, plus its log's rounding."""
    return as_floats(limit - LOG_ROUNDING * log_p)


def rate_too_small(rule: str) -> HyptoolError:
    """Returns the error for a rule with a log error rate below `SMALLEST_LOG`."""
    return HyptoolError(f"an error rate of the rule {rule} is too small to compute. Check the spec's units.")


def simulation_margin(variance: float, value_range: float, trials: int) -> float:
    """Returns the half-width of a 99.9% interval for the mean of trials with this variance and range.

    To the normal interval it adds Z^2 / 2 trials of the most extreme value, as Wilson's does, which covers
    outcomes that are too rare to have been seen.
    """
    unseen = Z_999**2 / 2 * value_range / trials
    return unseen + math.sqrt(Z_999**2 * (variance / trials) + unseen**2)
