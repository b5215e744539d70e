"""Probabilities that must add up to 1: those of a table, the weights of a mixture, and priors."""

from collections.abc import Sequence
from fractions import Fraction

from hyptool.errors import HyptoolError
from hyptool.numerics.numbers import format_number

MOST_ROUNDING = Fraction(1, 10**6)  # shares that were printed to six decimals may miss 1 by this much
MOST_DENOMINATOR_BITS = 50_000  # exact sums slow down as their denominators grow


def normalised(shares: Sequence[Fraction], what: str) -> list[Fraction]:
    """Return the shares, with the first of the largest changed so that they add up to exactly 1.

    The others stay as written, since the error rates in a tail rest on them. Errors call the shares `what`.
    """
    total = Fraction(0)
    for share in shares:
        total += share
        if total.denominator.bit_length() > MOST_DENOMINATOR_BITS:
            raise HyptoolError(f"the {what} have too many digits between them. Write them as decimals.")
    if abs(total - 1) > MOST_ROUNDING:
        raise HyptoolError(f"the {what} add up to {format_number(total)}, not 1. Fractions such as 1/3 work.")
    adjusted = list(shares)
    adjusted[adjusted.index(max(shares))] += 1 - total
    return adjusted
