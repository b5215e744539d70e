"""The numbers of a spec: exact fractions, or many values at once for a sweep.

Every array in the solver has the lanes as its last axis. One problem is one lane.
"""

import math
import sys
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hyptool.numerics.numbers import exact_log

Array: TypeAlias = NDArray[Any]
Exact: TypeAlias = Any  # a Fraction, or Lanes; both have the same arithmetic
Random: TypeAlias = "np.random.Generator"  # quoted, or it would load numpy.random
Shape: TypeAlias = int | tuple[int, ...]

EPSILON = sys.float_info.epsilon
LARGEST = sys.float_info.max

# Infinite logs and 0/0 in unused branches are routine here, and are dealt with where they arise.
ignore_float_errors = np.errstate(all="ignore")


def distinct(*parts: Any) -> Array:
    """All their values, once each and in order. Without counts, np.unique would load numpy.ma."""
    return np.unique(np.concatenate([[], *parts], axis=None), return_counts=True)[0]


def recomputed_where(values: Array, where: Array, better: Callable[..., Array], *arguments: Array) -> Array:
    """The values, with `better(*arguments)` worked out only at the chosen places."""
    if not where.any():
        return values
    values, where, *spread = np.broadcast_arrays(values, where, *arguments)
    values = values.copy()
    values[where] = better(*(argument[where] for argument in spread))
    return values


class ParameterBatch(np.ndarray[Any, Any]):
    """One number's values across a sweep. Fractions that meet it become floats."""

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        ufunc, method, *inputs = arguments
        result = getattr(ufunc, method)(*(_plain(value) for value in inputs), **options)
        return (
            result.view(ParameterBatch)
            if isinstance(result, np.ndarray) and result.dtype == float
            else result
        )


def as_batch(values: Any) -> ParameterBatch:
    return np.asarray(values, float).view(ParameterBatch)


def _plain(value: Any) -> Any:
    return as_floats(value) if type(value) is Fraction else np.asarray(value)


def as_floats(value: Exact) -> Array:
    try:
        return np.asarray(value, float)
    except OverflowError:  # a fraction beyond the doubles
        return np.asarray(math.inf if value > 0 else -math.inf)


@ignore_float_errors
def ln(value: Exact) -> Array:
    return as_floats(exact_log(value)) if type(value) is Fraction else np.log(as_floats(value))


def sqrt(value: Exact) -> Exact:
    """Exact for a square, and otherwise good to 38 digits."""
    if not isinstance(value, Fraction | int):
        return np.sqrt(value)
    return Fraction(math.isqrt(value.numerator * value.denominator << 256), value.denominator << 128)


class Origin:
    """A location kept in two doubles, so that 9192631770.1 loses nothing beside a scale of 0.001."""

    def __init__(self, location: Exact) -> None:
        self.rounded = as_floats(location)
        exact = isinstance(location, Fraction)
        self.rest = float(location - Fraction(float(self.rounded))) if exact else 0.0

    def offset(self, x: Array) -> Array:
        return as_floats(x - self.rounded - self.rest)

    def position(self, offset: Array) -> Array:
        return as_floats(offset + self.rest + self.rounded)


def precise(value: Exact) -> Any:
    """The value for mpmath, at the working precision."""
    import mpmath

    return mpmath.mpf(value.numerator) / value.denominator
