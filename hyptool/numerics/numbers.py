"""Parsing numbers from text and formatting them, including probabilities below the smallest double."""

import math
import re
import sys
from bisect import bisect_left
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from typing import Self

from hyptool.errors import HyptoolError, quoted

# These two limit the size of an exact fraction, and so the time that arithmetic on it takes.
LONGEST_NUMBER = 400  # characters
LARGEST_EXPONENT = 100_000
LOG_SMALLEST_DOUBLE = math.log(sys.float_info.min)
LOG_LARGEST_DOUBLE = math.log(sys.float_info.max)
SECONDS = {"year": 31_557_600, "week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}

DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NUMBER = re.compile(rf"([-+]?{DECIMAL})\s*(?:/\s*({DECIMAL})\s*)?(%?)")
_EXPONENT = re.compile(r"[eE]([-+]?[0-9]+)")
_LARGEST = int(sys.float_info.max)
_WIDE = Context(prec=40, Emin=MIN_EMIN, Emax=MAX_EMAX)  # for dividing a huge log without losing digits


def is_plain_number(text: str) -> bool:
    """Tell whether the text has one of the forms that `parse_number` reads."""
    return _NUMBER.fullmatch(text.strip().replace("\N{MINUS SIGN}", "-")) is not None


def parse_number(value: object) -> Fraction:
    """The exact value of `0.05`, `5e-8`, `-.5`, `1/6` or `5%`. A float means the decimal it prints as."""
    if isinstance(value, Fraction):
        return value
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if len(text) > LONGEST_NUMBER:
        raise HyptoolError(f"{quoted(value)} is not a number of at most {LONGEST_NUMBER} characters.")
    if not (match := _NUMBER.fullmatch(text)):
        commas = ", without commas" if "," in text else ""
        raise HyptoolError(f"{quoted(value)} is not a number. Write it like 0.05, 5e-8, 1/6 or 5%{commas}.")
    dividend, divisor, percent = match.groups("")
    if any(abs(int(exponent)) > LARGEST_EXPONENT for exponent in _EXPONENT.findall(text)):
        raise HyptoolError(f"{quoted(value)} is out of range. Keep exponents within {LARGEST_EXPONENT:,}.")
    top, bottom = Decimal(dividend).as_integer_ratio()
    divisor_top, divisor_bottom = Decimal(divisor or 1).as_integer_ratio()
    if not divisor_top:
        raise HyptoolError(f"{quoted(value)} divides by zero.")
    number = Fraction(top * divisor_bottom, bottom * divisor_top * (100 if percent else 1))
    if abs(number.numerator) > _LARGEST * number.denominator:
        raise HyptoolError(f"{quoted(value)} is too large. Keep numbers within 1e308.")
    return number


def parse_count(value: object, least: int = 0) -> int:
    """The value as a whole number of at least `least`. It may be written like `1e9`."""
    number = parse_number(value)
    if number.denominator != 1 or number < least:
        raise HyptoolError(f"found {quoted(value)}, but it must be a whole number, at least {least}.")
    return int(number)


def parse_level(value: object) -> Fraction:
    """The value as a fraction strictly between 0 and 1, such as an alpha, a power or a confidence."""
    number = parse_number(value)
    if not 0 < number < 1:
        fix = f" For a percentage write {value}%." if 1 < number < 100 else ""
        raise HyptoolError(f"found {quoted(value)}, but it must be above 0 and below 1.{fix}")
    return number


def exact_log(number: Fraction) -> float:
    """The natural log, to full precision also near 1 and beyond the range of doubles."""
    top, bottom = number.numerator, number.denominator
    if not top:
        return -math.inf
    if bottom < 2 * top < 4 * bottom:  # between 1/2 and 2
        return math.log1p((top - bottom) / bottom)
    if abs(top.bit_length() - bottom.bit_length()) < sys.float_info.max_exp - 4:  # within the doubles
        return math.log(top / bottom)
    return math.log(top) - math.log(bottom)


class Positive(float):
    """A float that also keeps its natural log, and so still prints right beyond the range of doubles.

    As a float, 3.7e-350 is 0.0; `log`, `decimal()` and the printed form hold the true value.
    """

    __slots__ = ("log",)
    log: float

    @classmethod
    def from_log(cls, log: float) -> Self:
        """exp(log), rounded to the 12 to 15 digits that such a log carries, so that 0.05 stays 0.05."""
        log = float(log)
        digits = 15 - bisect_left((1, 10, 100), abs(log))  # one fewer for each power of 10 in the log
        number = cls(math.inf if log > LOG_LARGEST_DOUBLE else f"{math.exp(log):.{digits}g}")
        number.log = log
        return number

    @classmethod
    def exactly(cls, value: Fraction) -> Self:
        number = cls(value)
        number.log = exact_log(value)
        return number

    def beyond_doubles(self) -> bool:
        return math.isfinite(self.log) and abs(self.log) > -LOG_SMALLEST_DOUBLE

    def decimal(self) -> Decimal:
        return Decimal(repr(self))

    def __repr__(self) -> str:
        return format_number(self)

    def __format__(self, style: str) -> str:
        return format(self.decimal(), style or "g") if self.beyond_doubles() else super().__format__(style)


class Probability(Positive):
    """A probability, which may be far below the smallest double."""

    __slots__ = ()


def rounded_up(error: float) -> float:
    """The error in two significant digits. It is first raised by 5%, so that rounding never lowers it."""
    return float(f"{error * 1.05:.2g}")


def format_log(log: float, digits: int = 12) -> str:
    """exp(log) in scientific notation, whatever its size. The exponent's digits leave fewer for the rest."""
    digits = max(1, min(digits, 17 - len(str(int(abs(log))))))
    log10 = _WIDE.divide(Decimal(log), _WIDE.ln(Decimal(10)))
    exponent = math.floor(log10)
    mantissa, _, carry = f"{10 ** float(log10 - exponent):.{digits - 1}e}".partition("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{exponent + int(carry)}"


def format_number(number: float | Fraction, digits: int | None = None) -> str:
    """The number as text without trailing zeros: to `digits` significant digits, or else in full."""
    if isinstance(number, Fraction) and number and abs(float(number)) < sys.float_info.min:
        sign = "-" if number < 0 else ""
        return sign + format_log(exact_log(abs(number)), digits or 12)
    if isinstance(number, Positive) and number.beyond_doubles():
        return format_log(number.log, digits or 12)
    if isinstance(number, int):
        return str(number)
    value = float(number) + 0.0  # never -0
    if digits:
        value = float(f"{value:.{digits}g}")
    # 1e+16 becomes 1e16, 1e-05 becomes 1e-5, and 2.0 becomes 2.
    mantissa, _, exponent = repr(value).partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else mantissa.removesuffix(".0")
