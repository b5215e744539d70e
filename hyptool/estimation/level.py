"""The level of an interval."""

from fractions import Fraction

from hyptool.errors import HyptoolError, argument, located, quoted
from hyptool.numerics.numbers import parse_level


def interval_level(level: float | str) -> Fraction:
    with located(argument("level")):
        confidence = parse_level(level)
        if not Fraction(1, 1000) <= confidence <= 1 - Fraction(1, 10**100):
            raise HyptoolError(f"found {quoted(level)}. Give a level from 0.001 to 1 - 1e-100, like 0.95.")
    return confidence
