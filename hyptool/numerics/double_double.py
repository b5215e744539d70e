"""Numbers held as the sum of two doubles, which gives about 30 digits (Dekker, 1971).

NumPy's longdouble would not do: on Windows and Apple silicon it is a plain double.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

_LEADING_BITS = np.int64(-1 << 27)  # the sign, the exponent and the first half of a double's digits


class DoubleDouble(NamedTuple):
    """The number `rounded` + `rest`, where `rest` is as small as a rounding error. Both may be arrays."""

    rounded: Any
    rest: Any

    @classmethod
    def of(cls, value: Fraction) -> "DoubleDouble":
        return cls(float(value), float(value - Fraction(float(value))))

    def times(self, factor: Any) -> "DoubleDouble":
        """The product with a double."""
        product, error = two_product(self.rounded, factor)
        return DoubleDouble(product, error + self.rest * factor)

    def over(self, divisor: Any) -> Any:
        """The quotient by a double, as a double that has been rounded only once."""
        quotient = self.rounded / divisor
        product, error = two_product(quotient, divisor)
        correction = (self.rounded - product - error + self.rest) / divisor
        return np.where(np.isfinite(correction), quotient + correction, quotient)


_LN_10 = Fraction("2.3025850929940456840179914546843642076011")
LN_10 = DoubleDouble.of(_LN_10)
LOG10_E = DoubleDouble.of(1 / _LN_10)


def two_sum(a: Any, b: Any) -> DoubleDouble:
    """a + b and its rounding error, by Knuth's method. A sum that is not finite has no error."""
    total = a + b
    from_b = total - a
    error = (a - (total - from_b)) + (b - from_b)
    return DoubleDouble(total, np.where(np.isfinite(error), error, 0))


def two_product(a: Any, b: Any) -> DoubleDouble:
    """a * b and its rounding error, from the products of their halves."""
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    product = a * b
    return DoubleDouble(product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low)


def _halves(value: Any) -> tuple[Any, Any]:
    """Two doubles that sum to the value: the first half of its digits, and the second."""
    high = (np.asarray(value, np.float64).view(np.int64) & _LEADING_BITS).view(np.float64)
    return high, value - high
