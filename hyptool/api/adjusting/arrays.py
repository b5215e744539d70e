"""P-values and labels that arrive as lists, NumPy arrays, or columns of pandas or Polars."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.api.adjusting.columns import TRUTH_RULE, TRUTHS
from hyptool.errors import HyptoolError, located, quoted
from hyptool.multiple.ordering import Integers, Pairs, paired
from hyptool.multiple.scales import Cell, Floats, Scale
from hyptool.numbers import exact_log, parse_number

MISSING = {"", "na", "nan", "n/a", "#n/a", "#na", ".", "null", "none", "<na>", "nat"}


@dataclass(frozen=True)
class ArrayRows:
    items: NDArray[Any]  # as they came: numbers, or objects that may hold more than a double does
    keyed: Pairs
    truly_null: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.items)

    def pairs(self) -> Pairs:
        return self.keyed

    def nulls(self) -> NDArray[np.bool_]:
        return self.truly_null

    def decimals(self, rows: Integers) -> tuple[list[Cell], Integers]:
        return _exact_cells(self.items[rows])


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


def read_arrays(items: NDArray[Any], scale: Scale, by: Any, truth: Any) -> tuple[ArrayRows, int]:
    """The rows, and a bound on their families' numbers."""
    values = _floats(items)
    if (outside := scale.outside(values)).any():
        row = outside.argmax()
        raise HyptoolError(f"p[{row}]: found {quoted(items[row])}, but {scale.rule}.")
    keys = scale.keys(values, lambda rows: _logs(items, values, rows))
    nulls = np.zeros(0, bool)
    if truth is not None:
        labels, codes = _factorised("truth", truth, len(items))
        meanings = [TRUTHS.get(str(label).strip().lower()) for label in labels]
        if (
            unknown := np.array([meaning is None for meaning in meanings], bool)[codes] & ~np.isnan(keys)
        ).any():
            row = unknown.argmax()
            raise HyptoolError(f"truth[{row}]: found {quoted(labels[codes[row]])}, but {TRUTH_RULE}.")
        nulls = np.array([meaning is False for meaning in meanings], bool)[codes]
    if by is None:
        return ArrayRows(items, keys, nulls), 1
    labels, codes = _factorised("by", by, len(items))
    return ArrayRows(items, paired(codes, keys), nulls), len(labels)


def _floats(items: NDArray[Any]) -> Floats:
    if items.dtype == np.float32:  # a float means the decimal that it prints as
        import polars as pl

        return pl.Series(items).cast(pl.String).cast(pl.Float64).to_numpy()
    if items.dtype.kind in "fiuOUT":
        with suppress(TypeError, ValueError, OverflowError):
            return np.ascontiguousarray(items, np.float64)
    values = np.full(len(items), np.nan)
    for row, item in enumerate(items.tolist()):
        if str(item).strip().lower() not in MISSING:
            with located(f"p[{row}]"):
                values[row] = _exact(item)
    return values


def _exact(item: object) -> Cell:
    with suppress(ArithmeticError):
        return Decimal(str(item))
    return parse_number(item)


def _exact_cells(items: NDArray[Any]) -> tuple[list[Cell], Integers]:
    cells, codes = _distinct(items.astype(str) if items.dtype == object else items)
    return [_exact(cell) for cell in cells], codes


def _logs(items: NDArray[Any], values: Floats, rows: Integers) -> Floats:
    if items.dtype == np.float64:
        with np.errstate(divide="ignore"):
            return np.log(values[rows])
    cells, codes = _exact_cells(items[rows])
    if (negative := np.array([cell < 0 for cell in cells])[codes]).any():
        row = rows[negative.argmax()]
        raise HyptoolError(f"p[{row}]: found {quoted(items[row])}, but a p-value is never negative.")
    context = Context(prec=20)
    return np.array([exact_log(c) if isinstance(c, Fraction) else float(context.ln(c)) for c in cells])[codes]


def _factorised(name: str, values: Any, length: int) -> tuple[list[Any], Integers]:
    labels = as_array(name, values).ravel()
    if len(labels) != length:
        raise HyptoolError(
            f"{name}: found {len(labels):,} values for {length:,} p-values. Give one for each."
        )
    return _distinct(labels)


def _distinct(items: NDArray[Any]) -> tuple[list[Any], Integers]:
    """The values that may occur, and each item's index among them."""
    if items.dtype.kind in "iu" and len(items) and int(items.max()) - int(items.min()) < len(items):
        return list(range(items.min(), int(items.max()) + 1)), items.astype(np.int64) - np.int64(items.min())
    if items.dtype.kind in "biuf":
        found, codes = np.unique(items, return_inverse=True)
        return list(found), codes
    listed = items.tolist()
    numbers: dict[Any, int] = {}
    number_of = {
        item: numbers.setdefault(None if isinstance(item, float) and math.isnan(item) else item, len(numbers))
        for item in dict.fromkeys(listed)
    }
    return list(numbers), np.fromiter(map(number_of.__getitem__, listed), np.int64, len(listed))
