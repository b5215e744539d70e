"""Keys: one double for each p-value, in the order of the p-values however small they are.

On every scale a missing p is NaN, and p = 0 is -inf.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, choose_from, quoted

Floats = NDArray[np.float64]
Cell = Decimal | Fraction

TINY = 1e-280  # from here down p is kept as its log; no weight can take a larger p out of the doubles
LN_10 = math.log(10)
SMALLEST_ALPHA = Fraction(1, 10**200)
ROUNDING = 1e-13  # well above the relative error of an adjusted p


class Scale(ABC):
    name: str
    column: str  # of the adjusted values
    rule: str
    one: float
    half: float
    rises = True  # whether a larger value is a larger p

    @abstractmethod
    def times(self, keys: Floats, weight: Any) -> Floats:
        """weight * p"""

    @abstractmethod
    def sidak(self, keys: Floats, n: Any) -> Floats:
        """1 - (1 - p)^n"""

    @abstractmethod
    def log(self, keys: Floats) -> Floats:
        """ln p"""

    def probabilities(self, keys: Floats) -> Floats:
        return np.exp(self.log(keys))

    @abstractmethod
    def values(self, keys: Floats) -> Floats:
        """The keys as users see them."""

    @abstractmethod
    def keys(self, values: Floats, exact_logs: Callable[[Any], Floats]) -> Floats:
        """The inverse of `values`. `exact_logs(rows)` is asked for the rows that a double cannot hold."""

    @abstractmethod
    def outside(self, values: Floats) -> Any:
        """Which values are no p-values."""

    @abstractmethod
    def exact(self, cell: Cell) -> Fraction:
        """The p that a cell means."""

    @abstractmethod
    def band(self, alpha: Fraction) -> tuple[float, float]:
        """The keys between which floating point cannot tell a p from alpha."""

    @abstractmethod
    def sides(self, alpha: Fraction, digits: int) -> tuple[float, float]:
        """The last key that is written as at most alpha, and the first that is written as more."""


class Linear(Scale):
    """The key is p itself, down to TINY. Below that it is ln p, which is negative."""

    name, column, rule = "p", "p_adjusted", "a p-value lies between 0 and 1"
    one, half = 1.0, 0.5

    def times(self, keys: Floats, weight: Any) -> Floats:
        return self._with_tiny(keys * weight, keys, weight)

    def sidak(self, keys: Floats, n: Any) -> Floats:
        return self._with_tiny(_any_of(np.maximum(keys, 0), n), keys, n)

    def _with_tiny(self, product: Floats, keys: Floats, weight: Any) -> Floats:
        if len(tiny := np.flatnonzero(product < TINY)):
            logs = self.log(keys[tiny]) + np.log(np.broadcast_to(weight, keys.shape)[tiny])
            product[tiny] = np.where(logs < math.log(TINY), logs, np.exp(logs))
        return product

    def log(self, keys: Floats) -> Floats:
        return np.log(keys, out=keys.copy(), where=keys > 0)

    def values(self, keys: Floats) -> Floats:
        tiny = keys < 0
        return np.exp(keys, out=keys.copy(), where=tiny) if tiny.any() else keys

    def keys(self, values: Floats, exact_logs: Callable[[Any], Floats]) -> Floats:
        if len(tiny := np.flatnonzero(values < TINY)):
            values = values.copy()
            values[tiny] = exact_logs(tiny)
        return values

    def outside(self, values: Floats) -> Any:
        return (values < 0) | (values > 1)

    def exact(self, cell: Cell) -> Fraction:
        return Fraction(cell)

    def band(self, alpha: Fraction) -> tuple[float, float]:
        return float(alpha) * (1 - ROUNDING), float(alpha) * (1 + ROUNDING)

    def sides(self, alpha: Fraction, digits: int) -> tuple[float, float]:
        return _neighbours(_decimal(alpha), digits)


class Logarithmic(Scale):
    """The key is log10 p throughout, so that a column of logs keeps all its digits."""

    name, column, rule = "log10", "log10_p_adjusted", "log10 of a p-value is at most 0"
    one, half = 0.0, math.log10(0.5)
    title = "log10 p"
    ln_base = LN_10

    def _log_of(self, numbers: Any) -> Any:
        return np.log10(numbers)

    def times(self, keys: Floats, weight: Any) -> Floats:
        product: Floats = keys + self._log_of(weight)
        return product

    def sidak(self, keys: Floats, n: Any) -> Floats:
        with np.errstate(divide="ignore"):
            p = self.probabilities(keys)
            log_keep = np.where(keys > self.half, np.log(-np.expm1(self.log(keys))), np.log1p(-p))
            keep = np.exp(n * log_keep)
            logs = np.where(keep < 0.5, np.log1p(-keep) / self.ln_base, self._log_of(-np.expm1(n * log_keep)))
        return np.where(keys < self._log_of(TINY), self.times(keys, n), logs)

    def log(self, keys: Floats) -> Floats:
        return keys * self.ln_base

    def probabilities(self, keys: Floats) -> Floats:
        return 10**keys

    def values(self, keys: Floats) -> Floats:
        return 0.0 + keys if self.rises else 0.0 - keys  # never -0

    def keys(self, values: Floats, exact_logs: Callable[[Any], Floats]) -> Floats:
        return self.values(values)

    def outside(self, values: Floats) -> Any:
        return values > 0 if self.rises else values < 0

    def exact(self, cell: Cell) -> Fraction:
        """Exact where the power is rational. Any other never ties."""
        power = cell if isinstance(cell, Decimal) else _decimal(cell)
        context = Context(prec=60 + 2 * len(power.as_tuple().digits))
        return Fraction(self._exact_power(context, power if self.rises else power.copy_negate()))

    def _exact_power(self, context: Context, key: Decimal) -> Decimal:
        return context.power(10, key)

    def _exact_log(self, context: Context, p: Decimal) -> Decimal:
        return context.log10(p)

    def band(self, alpha: Fraction) -> tuple[float, float]:
        log = float(self._log_of(float(alpha)))
        return log - ROUNDING * (1 - log), log + ROUNDING * (1 - log)

    def sides(self, alpha: Fraction, digits: int) -> tuple[float, float]:
        return _neighbours(self._exact_log(Context(prec=60), _decimal(alpha)), digits)


class MinusLog10(Logarithmic):
    name, column, rule = "neglog10", "neglog10_p_adjusted", "minus log10 of a p-value is at least 0"
    title, rises = "-log10 p", False


class NaturalLog(Logarithmic):
    """The key is ln p."""

    name, column, rule = "ln", "ln_p_adjusted", "the natural log of a p-value is at most 0"
    title, half, ln_base = "ln p", math.log(0.5), 1.0

    def _log_of(self, numbers: Any) -> Any:
        return np.log(numbers)

    def probabilities(self, keys: Floats) -> Floats:
        return np.exp(keys)

    def _exact_power(self, context: Context, key: Decimal) -> Decimal:
        return context.exp(key)

    def _exact_log(self, context: Context, p: Decimal) -> Decimal:
        return context.ln(p)


def _decimal(number: Fraction) -> Decimal:
    return Context(prec=500, rounding=ROUND_FLOOR).divide(number.numerator, number.denominator)


def _neighbours(number: Decimal, digits: int) -> tuple[float, float]:
    written = Context(prec=digits, rounding=ROUND_FLOOR)
    last = written.plus(number)
    return float(last), float(written.next_plus(last))


def _any_of(p: Floats, n: Any) -> Floats:
    with np.errstate(divide="ignore"):
        chance: Floats = -np.expm1(n * np.log1p(-p))
    return chance


LINEAR, LOGARITHMIC = Linear(), MinusLog10()
LOG_SCALES = {scale.name: scale for scale in (LOGARITHMIC, Logarithmic(), NaturalLog())}
SCALES: dict[str, Scale] = {LINEAR.name: LINEAR, **LOG_SCALES}


def scale_named(name: str) -> Scale:
    if (word := str(name).lower()) not in SCALES:
        raise HyptoolError(f"no scale {quoted(name)}. {choose_from(word, SCALES)}")
    return SCALES[word]
