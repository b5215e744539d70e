"""Columns that arrive as lists, NumPy arrays, or columns of pandas or Polars."""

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

MISSING = MISSING_CELLS | {"none", "nat"}


def as_array(name: str, values: Any) -> NDArray[Any]:
    """Whatever is no array already stays objects, so that a Decimal or a text keeps its digits."""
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
    """The items of a flat array as doubles, with NaN for the missing ones."""
    if items.dtype == np.float32:  # a float means the decimal that it prints as
        import polars as pl

        return pl.Series(items).cast(pl.String).cast(pl.Float64).to_numpy()
    if items.dtype.kind in "bfiuOUT":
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
    with suppress(ArithmeticError):
        return Decimal(str(item))
    return parse_number(item)


def distinct_items(items: NDArray[Any]) -> tuple[list[Any], NDArray[np.int64]]:
    """The values that may occur, and each item's index among them."""
    if items.dtype.kind in "iu" and len(items) and int(items.max()) - int(items.min()) < len(items):
        return list(range(items.min(), int(items.max()) + 1)), items.astype(np.int64) - np.int64(items.min())
    if items.dtype.kind in "biuf":
        found, codes = np.unique(items, return_inverse=True)
        return found.tolist(), codes
    listed = items.tolist()
    numbers: dict[Any, int] = {}
    number_of = {
        item: numbers.setdefault(None if isinstance(item, float) and math.isnan(item) else item, len(numbers))
        for item in dict.fromkeys(listed)
    }
    return list(numbers), np.fromiter(map(number_of.__getitem__, listed), np.int64, len(listed))
