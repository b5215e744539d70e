"""P-values and labels that arrive as lists, NumPy arrays, or columns of pandas or Polars."""

from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, quoted
from hyptool.multiple.ordering import Integers, Pairs, paired
from hyptool.multiple.scales import Cell, Floats, Scale
from hyptool.numerics.numbers import exact_log
from hyptool.pipelines.adjust.bounds import Bounds, items_without_bounds
from hyptool.pipelines.adjust.p_column import TRUTH_RULE, TRUTHS
from hyptool.tables.read.arrays import as_array, distinct_items, exact_item, read_floats
from hyptool.tables.read.groups import combined_items, label_arrays


@dataclass(frozen=True)
class ArrayRows:
    items: NDArray[Any]  # as they came: numbers, or objects that may hold more than a double does
    keyed: Pairs
    truly_null: NDArray[np.bool_]
    bounded: Bounds

    def __len__(self) -> int:
        return len(self.items)

    def pairs(self) -> Pairs:
        return self.keyed

    def nulls(self) -> NDArray[np.bool_]:
        return self.truly_null

    def bounds(self) -> Bounds:
        return self.bounded

    def decimals(self, rows: Integers) -> tuple[list[Cell], Integers]:
        return _exact_cells(self.items[rows])


def read_arrays(items: NDArray[Any], scale: Scale, by: Any, truth: Any) -> tuple[ArrayRows, int]:
    """The rows, and a bound on their families' numbers."""
    if items.dtype == bool:
        raise HyptoolError("p: found True and False. Give the p-values themselves.")
    try:
        values, bounds = read_floats("p", items), Bounds()
    except HyptoolError:  # bounds are rare, so they are looked for only now
        items, bounds = items_without_bounds(items, scale)
        values = read_floats("p", items)
    if (outside := scale.outside(values)).any():
        row = outside.argmax()
        raise HyptoolError(f"p[{row}]: found {quoted(items[row])}, but {scale.rule}.")
    keys = scale.keys(values, lambda rows: _logs(items, values, rows))
    nulls = np.zeros(0, bool) if truth is None else _nulls(truth, keys)
    if by is None:
        return ArrayRows(items, keys, nulls, bounds), 1
    labels, codes = combined_items(label_arrays(by, len(items)))
    return ArrayRows(items, paired(codes, keys), nulls, bounds), len(labels)


def _exact_cells(items: NDArray[Any]) -> tuple[list[Cell], Integers]:
    cells, codes = distinct_items(items if items.dtype == np.float64 else items.astype(str))
    return [exact_item(cell) for cell in cells], codes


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


def _nulls(truth: Any, keys: Floats) -> NDArray[np.bool_]:
    labels, codes = _labels("truth", truth, len(keys))
    meanings = np.array([TRUTHS.get(str(label).strip().lower(), -1) for label in labels], np.int8)[codes]
    if (unknown := (meanings < 0) & ~np.isnan(keys)).any():
        row = unknown.argmax()
        raise HyptoolError(f"truth[{row}]: found {quoted(labels[codes[row]])}, but {TRUTH_RULE}.")
    nulls: NDArray[np.bool_] = meanings == 0
    return nulls


def _labels(name: str, values: Any, length: int) -> tuple[list[Any], Integers]:
    labels = as_array(name, values).ravel()
    if len(labels) != length:
        raise HyptoolError(f"{name}: found {len(labels):,} values for {length:,} p. Give one for each.")
    return distinct_items(labels)
