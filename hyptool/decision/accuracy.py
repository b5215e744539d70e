"""How large a relative error a computed probability may have before it is refused.

Probabilities are held as logs, and the rounding error of log p is proportional to |log p|. So a probability
of 10^(-1e12) is known only by its exponent, however good the method. Every limit allows for that.
"""

from hyptool.numerics.exact import EPSILON, Array, as_floats

SMALLEST_LOG = -1e14  # below this not even the exponent of a probability is certain
LOG_ROUNDING = 100 * EPSILON  # the relative error that rounding may leave in a computed log


def allowed_error(limit: float, log_p: Array | float) -> Array:
    """Returns the relative error allowed in the probability exp(log_p): `limit`, plus its log's rounding."""
    return as_floats(limit - LOG_ROUNDING * log_p)
