"""The operations of an expression, on exact fractions and on arrays of doubles.

On fractions a result is exact where it is rational, and otherwise has `DIGITS` digits. Each result is held
to the limits on a number, and a power is sized before it is computed, so no expression can take long.
"""

import math
import operator
import sys
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Exact, ParameterBatch, as_batch, as_floats, ignore_float_errors, sqrt
from hyptool.numerics.numbers import LARGEST_EXPONENT, LOG_LARGEST_DOUBLE, LONGEST_NUMBER
from hyptool.numerics.rounding import RoundedBatch, with_rounding

DIGITS = 60  # so that a difference such as 1 - exp(-x) can lose half of them, and still beat a double
MOST_DIGITS = 4000  # in the shorter of numerator and denominator, on which the time of a gcd depends
PI = Fraction("3.14159265358979323846264338327950288419716939937510582097494")

_FIRST_ORDER = Fraction(1, 10 ** (DIGITS // 2))  # below this, exp(x) is 1 + x, and log(1 + x) is x
_WORKING = Context(prec=DIGITS + 10, Emin=MIN_EMIN, Emax=MAX_EMAX)
_ROUNDED = Context(prec=DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX)  # drops the guard digits: 8^(1/3) is 2
_LARGEST = int(sys.float_info.max)
_TOO_LARGE = "is too large. Keep numbers within 1e308."
_TOO_SMALL = f"is out of range. Keep exponents within {LARGEST_EXPONENT:,}."


def _decimal(x: Fraction) -> Decimal:
    """Return x to the working precision. Dividing first avoids the slow conversion of a long integer."""
    exponent = int((x.numerator.bit_length() - x.denominator.bit_length()) * math.log10(2))
    shift = _WORKING.prec - exponent
    top, bottom = x.numerator * 10 ** max(shift, 0), x.denominator * 10 ** max(-shift, 0)
    return _WORKING.scaleb(Decimal(top // bottom), -shift)


def _divide(x: Fraction, y: Fraction) -> Fraction:
    if not y:
        raise HyptoolError("divides by zero.")
    return x / y


def _sqrt(x: Fraction) -> Exact:
    if x < 0:
        raise HyptoolError("takes the square root of a negative number.")
    return sqrt(x)


def _exp(x: Fraction) -> Fraction:
    if x > LOG_LARGEST_DOUBLE + 1:
        raise HyptoolError(_TOO_LARGE)
    if x < -LARGEST_EXPONENT * math.log(10) - 1:
        raise HyptoolError(_TOO_SMALL)
    if abs(x) < _FIRST_ORDER:
        return 1 + x
    return Fraction(_ROUNDED.exp(_decimal(x)))


def _log(x: Fraction) -> Fraction:
    if x <= 0:
        raise HyptoolError("takes the log of a number that is not above 0.")
    if abs(x - 1) < _FIRST_ORDER:
        return x - 1
    return Fraction(_WORKING.ln(_decimal(x)))


def _log10(x: Fraction) -> Fraction:
    return Fraction(_ROUNDED.plus(_decimal(_log(x) / _log(Fraction(10)))))


def digit_counts(x: Fraction) -> list[float]:
    """Return about how many digits the numerator and the denominator have, the fewer first."""
    return sorted(math.log10(abs(part) or 1) for part in x.as_integer_ratio())


def _power(x: Fraction, y: Fraction) -> Fraction:
    """Return x^y: exactly if y is whole and the fraction is short enough, and otherwise as exp(y log x)."""
    if not x:
        return _divide(Fraction(1), x) if y < 0 else Fraction(y == 0)
    if y.denominator == 1:
        fewer, more = (digits * abs(float(y)) for digits in digit_counts(x))
        if fewer <= MOST_DIGITS and more <= LARGEST_EXPONENT:
            return x**y.numerator
    elif x < 0:
        raise HyptoolError("raises a negative number to a power that is not whole.")
    elif y == Fraction(1, 2):
        return Fraction(sqrt(x))
    sign = -1 if x < 0 and y.numerator % 2 else 1
    return sign * _exp(y * _log(abs(x)))


class Operation(NamedTuple):
    on_fractions: Callable[..., Fraction]
    on_doubles: Callable[..., Any]


OPERATIONS = {
    "+": Operation(operator.add, np.add),
    "-": Operation(operator.sub, np.subtract),
    "*": Operation(operator.mul, np.multiply),
    "/": Operation(_divide, np.divide),
    "^": Operation(_power, np.power),
    "negative": Operation(operator.neg, np.negative),
    "sqrt": Operation(_sqrt, np.sqrt),
    "exp": Operation(_exp, np.exp),
    "log": Operation(_log, np.log),
    "log10": Operation(_log10, np.log10),
    "abs": Operation(operator.abs, np.abs),
    "min": Operation(min, np.minimum),
    "max": Operation(max, np.maximum),
}


def apply(operation: str, *operands: Exact) -> Exact:
    """Return the result of one of `OPERATIONS`.

    If every operand is a fraction, so is the result, and one that is undefined or past the limits is an
    error, whose message completes a sentence about the expression. Otherwise the result is an array, which
    has NaN at such places. It is a `ParameterBatch` if any operand is.
    """
    if all(isinstance(operand, Fraction) for operand in operands):
        return _within_limits(OPERATIONS[operation].on_fractions(*operands))
    result = _on_doubles(operation, operands)
    if any(isinstance(operand, RoundedBatch) for operand in operands):
        return with_rounding(operation, OPERATIONS[operation].on_doubles, operands, result)
    return as_batch(result) if any(isinstance(operand, ParameterBatch) for operand in operands) else result


@ignore_float_errors
def _on_doubles(operation: str, operands: tuple[Exact, ...]) -> Exact:
    doubles = [as_floats(operand) for operand in operands]
    result = as_floats(OPERATIONS[operation].on_doubles(*doubles))
    undefined = np.isinf(result)
    if operation == "^":  # NumPy takes NaN^0 and 1^NaN to be 1
        undefined = undefined | np.isnan(doubles[0]) | np.isnan(doubles[1])
    result[undefined] = np.nan
    return result


def _within_limits(x: Fraction) -> Fraction:
    if abs(x.numerator) > _LARGEST * x.denominator:
        raise HyptoolError(_TOO_LARGE)
    fewer, more = digit_counts(x)
    if more > LARGEST_EXPONENT + LONGEST_NUMBER:
        raise HyptoolError(_TOO_SMALL)
    if fewer > MOST_DIGITS:
        raise HyptoolError(f"needs a fraction of over {MOST_DIGITS:,} digits. Round the numbers in it.")
    return x


def from_decibels(decibels: Exact) -> Exact:
    """Return the power ratio 10^(decibels / 10)."""
    return apply("^", Fraction(10), decibels / 10)
