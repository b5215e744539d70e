"""A limit as a report prints it, so that a user who types it in gets the same rule."""

from decimal import ROUND_DOWN, Context

from hyptool.numerics.numbers import format_number

DIGITS = 6  # of a limit that is rounded
MOST_DIGITS_TYPED = 9  # a limit with no more digits was given or chosen that way, and is shown whole
DIGITS_ON_COUNTS = 10  # since the values that a sum of counts can take may lie close together


def limit_text(limit: float, on_counts: bool = False) -> str:
    """Return a short limit whole, since its last digit can matter, and any other rounded.

    It is rounded towards 0, so that a limit which the statistic can take is still reached.
    """
    if float(f"{limit:.{MOST_DIGITS_TYPED}g}") == limit:
        return format_number(limit)
    rounding = Context(DIGITS_ON_COUNTS if on_counts else DIGITS, ROUND_DOWN)
    return format_number(float(rounding.create_decimal(limit)))
