"""Reads the columns given to the Python functions: lists, NumPy arrays, and columns of pandas or Polars.

An item is to such a column what a cell is to a file. `name` is the argument's name, for messages.
"""

import math
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, located, quoted
from hyptool.numerics.numbers import parse_number
from hyptool.tables.read.values import MISSING as MISSING_CELLS

MISSING = MISSING_CELLS | {"none", "nat"}  # as Python and pandas print them


def as_array(name: str, values: Any) -> NDArray[Any]:
    """Returns the values as an array. A list becomes one of objects, so that no digit is lost."""
    if hasattr(values, "columns"):
        raise HyptoolError(f"{name}: found a whole table. Give one column of it, as in table['{name}'].")
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values if values.dtype.kind == "f" else values.astype(object), np.nan)
    if hasattr(values, "__array__"):
        return np.asarray(values)
    if isinstance(values, str | bytes | dict | set) or not isinstance(values, Iterable):
        raise HyptoolError(f"{name}: found {quoted(values)}. Give a list, an array or a column.")
    return np.array(list(values), object)


def read_floats(name: str, items: NDArray[Any]) -> NDArray[np.float64]:
    """Returns the items of a flat array as doubles, with NaN for the missing ones."""
    if items.dtype == np.float32:  # a float means the decimal that it prints as
        import polars as pl

        return pl.Series(items).cast(pl.String).cast(pl.Float64).to_numpy()
    if items.dtype.kind in "bfiuOUT":  # booleans, numbers, objects and strings
        with suppress(TypeError, ValueError, OverflowError):
            return np.ascontiguousarray(items, np.float64)
    values = np.full(len(items), np.nan)
    for row, item in enumerate(items.tolist()):
        if not is_missing(item):
            with located(f"{name}[{row}]"):
                values[row] = item if isinstance(item, bool) else exact_item(item)
    return values


def is_missing(item: object) -> bool:
    return str(item).strip().lower() in MISSING


def exact_item(item: object) -> Decimal | Fraction:
    """Returns exactly the number that an item prints as, which may be a fraction such as 1/3."""
    with suppress(ArithmeticError):
        return Decimal(str(item))
    return parse_number(item)


def distinct_items(items: NDArray[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """Returns a list of distinct values, and each item's index in it. Some integers listed may not occur."""
    if items.dtype.kind in "iu" and len(items):
        low, high = int(items.min()), int(items.max())
        if high - low < len(items):  # integers in a narrow range need no sorting
            return list(range(low, high + 1)), items.astype(np.int64) - np.int64(items.min())
    if items.dtype.kind in "biuf":  # booleans and numbers
        found, codes = np.unique(items, return_inverse=True)
        return found.tolist(), codes
    listed = items.tolist()
    code_of_value: dict[Any, int] = {}
    code_of_item = {}
    for item in dict.fromkeys(listed):
        value = None if isinstance(item, float) and math.isnan(item) else item  # no NaN equals another
        code_of_item[item] = code_of_value.setdefault(value, len(code_of_value))
    return list(code_of_value), np.fromiter(map(code_of_item.__getitem__, listed), np.int64, len(listed))
