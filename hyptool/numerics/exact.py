"""Exact numbers and batches: the two forms in which the numbers of a spec reach the mathematics.

An *exact number* is a `Fraction`. A spec's 0.1 is 1/10, not the nearest double, so a difference or a
ratio of parameters is formed without error, and is rounded only once, by `as_floats` or `ln`.

A *batch* is many problems that differ only in their numbers and are solved at once, as in a sweep.
A number that varies is then a `ParameterBatch`: an array of floats, with one for each problem. The
type `Exact` stands for either form, and the same arithmetic serves both:

    as_floats((mean1 - mean0) / sd)    # shape () for one problem, and (1000,) if sd takes 1000 values

In the solver the batch is the last axis of every array. So 2 cut points for each of 1000 problems
have shape (2, 1000). A single problem is a batch of one, with shape (2, 1).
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
Exact: TypeAlias = Any  # a Fraction or a ParameterBatch
Random: TypeAlias = "np.random.Generator"  # quoted, or it would load numpy.random
Shape: TypeAlias = int | tuple[int, ...]

EPSILON = sys.float_info.epsilon
LARGEST = sys.float_info.max

# A decorator that silences NumPy's warnings: log 0, and 0/0 in the unused branch of np.where, are routine.
ignore_float_errors = np.errstate(all="ignore")


def distinct(*parts: Any) -> Array:
    """The sorted, distinct values of all the given numbers and arrays."""
    # Asking for the counts saves start-up time: without them, np.unique imports numpy.ma.
    values, _counts = np.unique(np.concatenate([[], *parts], axis=None), return_counts=True)
    return values


def recomputed_where(values: Array, where: Array, better: Callable[..., Array], *arguments: Array) -> Array:
    """The result of np.where(where, better(*arguments), values), but calling `better` only where needed."""
    if not where.any():
        return values
    values, where, *broadcast = np.broadcast_arrays(values, where, *arguments)
    values = values.copy()
    values[where] = better(*(argument[where] for argument in broadcast))
    return values


class ParameterBatch(np.ndarray[Any, Any]):
    """One number's values in all the problems of a batch. Make one with `as_batch`.

    A plain array combined with a Fraction gives a slow array of Python objects. This one turns the
    Fraction into a float first, through NumPy's `__array_ufunc__` protocol. Like a Fraction, it cannot
    be the target of in-place arithmetic, since the laws that were built from it share it.
    """

    def __array_ufunc__(self, *arguments: Any, **options: Any) -> Any:
        ufunc, method, *inputs = arguments
        if any(isinstance(output, ParameterBatch) for output in options.get("out", ())):
            return NotImplemented
        plain = [as_floats(value) if type(value) is Fraction else np.asarray(value) for value in inputs]
        result = getattr(ufunc, method)(*plain, **options)
        if isinstance(result, np.ndarray) and result.dtype == float:
            return result.view(ParameterBatch)
        return result


def as_batch(values: Any) -> ParameterBatch:
    return np.asarray(values, float).view(ParameterBatch)


def as_floats(value: Exact) -> Array:
    """A number, a list or a batch as a plain array of floats. Too large a fraction becomes infinite."""
    try:
        return np.asarray(value, float)
    except OverflowError:
        return np.asarray(math.inf if value > 0 else -math.inf)


@ignore_float_errors
def ln(value: Exact) -> Array:
    """The natural log. That of a fraction is accurate also near 1 and beyond the range of doubles."""
    return as_floats(exact_log(value)) if type(value) is Fraction else np.log(as_floats(value))


def sqrt(value: Exact) -> Exact:
    """The square root. That of a fraction is exact for a square, and otherwise good to 38 digits."""
    if not isinstance(value, Fraction | int):
        return np.sqrt(value)
    scale = 2**128  # sqrt(p / q) = sqrt(p q scale^2) / (q scale)
    return Fraction(math.isqrt(value.numerator * value.denominator * scale**2), value.denominator * scale)


class Origin:
    """A location held as the sum of two doubles: its nearest double, and the rest.

    As one double, 9192631770.1 is off by 4e-7, which matters to a law whose scale is 0.001.
    """

    def __init__(self, location: Exact) -> None:
        self.rounded = as_floats(location)
        exact = isinstance(location, Fraction)
        self.rest = float(location - Fraction(float(self.rounded))) if exact else 0.0

    def offset(self, x: Array) -> Array:
        """x - location."""
        return as_floats(x - self.rounded - self.rest)

    def position(self, offset: Array) -> Array:
        """location + offset."""
        return as_floats(offset + self.rest + self.rounded)


def precise(value: Exact) -> Any:
    """A fraction as an mpmath number, at mpmath's current precision."""
    import mpmath

    return mpmath.mpf(value.numerator) / value.denominator
