"""Bounds on the rounding of an expression that is evaluated in doubles, by running error analysis.

A sweep solves each batch twice: as it is, and with every number moved by its bound. Where the two differ,
as when 1 - exp(-x) cancels, the point is done again in exact fractions.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import (
    EPSILON,
    Array,
    Exact,
    ParameterBatch,
    as_batch,
    as_floats,
    ignore_float_errors,
)

RELATIVE_ROUNDING = 2 * EPSILON  # enough to move any double to another
LARGEST_WHOLE = 2.0**53  # doubles hold every whole number up to here
EXACT_ON_WHOLE_NUMBERS = ("+", "-", "*", "/", "^", "negative", "abs", "min", "max")
MAY_UNDERFLOW = ("*", "/", "^", "exp")


class RoundedBatch(ParameterBatch):
    """A batch with a bound on the absolute error of each value."""

    error: Array


def rounded_batch(values: Array, error: Array | None = None) -> RoundedBatch:
    """Return the batch with its bounds. By default, whole values are exact and the others rounded once."""
    batch = values.view(RoundedBatch)
    batch.error = np.where(values % 1 == 0, 0, RELATIVE_ROUNDING * np.abs(values)) if error is None else error
    return batch


def moved_by_error(number: Exact) -> Exact:
    """Return a `RoundedBatch` moved away from 0 by its bounds, and any other number as it is."""
    if not isinstance(number, RoundedBatch):
        return number
    values = as_floats(number)
    return as_batch(values + np.copysign(number.error, values))


@ignore_float_errors
def with_rounding(
    operation: str, function: Callable[..., Array], operands: Sequence[Exact], result: Array
) -> RoundedBatch:
    """Return an operation's result with its bound: what each operand's error moves it by, plus its own."""
    values = [as_floats(operand) for operand in operands]
    error = RELATIVE_ROUNDING * np.abs(result)
    if operation in EXACT_ON_WHOLE_NUMBERS:
        is_whole = [(x % 1 == 0) & (np.abs(x) < LARGEST_WHOLE) for x in np.broadcast_arrays(result, *values)]
        error = np.where(np.all(is_whole, axis=0), 0, error)
    if operation in MAY_UNDERFLOW:
        underflows = (result == 0) & (values[0] != 0) & (values[-1] != 0)
        error = np.where(underflows, math.ulp(0), error)
    for place, operand in enumerate(operands):
        moved = [x + _error_of(operand) if index == place else x for index, x in enumerate(values)]
        error = error + np.abs(function(*moved) - result)
    return rounded_batch(result, error)


def _error_of(operand: Exact) -> Array | float:
    if isinstance(operand, RoundedBatch):
        return operand.error
    if isinstance(operand, Fraction) and Fraction(float(operand)) != operand:
        return math.ulp(float(operand))
    return 0.0
