"""A data frame, or a mapping of columns, as a `Table`. It is read just as a Parquet file would be.

A column is converted only when it is first read, since a frame often has many that are not needed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hyptool.errors import HyptoolError
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.read.arrays import as_array
from hyptool.tables.read.labels import FEW_LABELS, PROBED_CELLS, codes_of_matches
from hyptool.tables.read.parquet_reader import FrameBatch
from hyptool.tables.read.parts import Part, Store
from hyptool.tables.read.table import Table

BATCH_ROWS = 1 << 17  # so that a column's arrays stay near the processor's cache
BATCH_CELLS = 1 << 21  # bounds the memory where all the columns of a wide table are read
FEWEST_BATCH_ROWS = 1000  # in a wide table, since each column of a batch has a fixed cost
_PANDAS_LABELS = ("category", "str", "string")  # its types of column that hold labels
_ABSENT = ("None", "NaT")  # how Python and pandas print a missing item, where no file would


class FrameTable(Table):
    def __init__(self, data: Any) -> None:
        if isinstance(data, pl.LazyFrame):
            data = data.collect()
        # Arrow's tables keep their names in `column_names`, and a mapping yields its own.
        names = list(
            data.column_names if hasattr(type(data), "column_names") else getattr(data, "columns", data)
        )
        self._given = [_one_dimensional(str(name), data[name]) for name in names]
        if len(set(map(len, self._given))) > 1:
            raise HyptoolError("the columns differ in length. Give a value of each for every row.")
        self._converted: dict[int, pl.Series] = {}
        self._converting = Lock()
        self.layout = Layout("the data", tuple(map(str, names)), Dialect(), line_word="row", parquet=True)
        self.size = None
        self.regular = True

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        height = max(map(len, self._given), default=0)
        rows = min(BATCH_ROWS, max(FEWEST_BATCH_ROWS, BATCH_CELLS // max(1, len(self._given))))
        for start in range(0, height, rows):
            yield _FramePart(self.layout, self._column, start, min(rows, height - start))

    def _column(self, index: int) -> pl.Series:
        with self._converting:
            if index not in self._converted:
                self._converted[index] = _as_series(self.names[index], self._given[index])
            return self._converted[index]


@dataclass(frozen=True)
class _FramePart:
    layout: Layout
    whole_column: Callable[[int], pl.Series]
    start: int
    count: int
    size: int = 0

    def load(self) -> FrameBatch:
        return _BatchOfColumns(self)


class _BatchOfColumns(FrameBatch):
    """A batch whose columns can be read, but whose rows cannot be written."""

    def __init__(self, part: _FramePart) -> None:
        super().__init__(part.layout, pl.LazyFrame(), part.start + 1, part.count, frozenset())
        self._part = part

    def _column(self, column: int) -> pl.Series:
        return self._part.whole_column(column).slice(self._part.start, self._part.count)


def _one_dimensional(name: str, values: Any) -> Any:
    """Returns a flat array or a frame's column as it is, and anything else as a flat array."""
    return values if len(getattr(values, "shape", ())) == 1 else as_array(name, values).ravel()


def _as_series(name: str, values: Any) -> pl.Series:
    """Returns a column of Polars or of numbers as it is, and any other as the text of its items."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "factorize") and values.dtype.name in _PANDAS_LABELS:
        codes, labels = values.factorize()
        return _labels_at(_as_series(name, np.asarray(labels)), codes)
    items = as_array(name, values)
    if items.dtype.kind == "U" and 0 < len(labels := np.unique(items[:PROBED_CELLS])) <= FEW_LABELS:
        codes = codes_of_matches([items == label for label in labels])
        if codes is not None:
            return _labels_at(pl.Series(labels), codes)
    if items.dtype.kind in "biuU" or items.dtype in (np.float32, np.float64):
        return pl.Series(items)
    cells = items.tolist()
    if set(map(type, cells)) != {str}:
        cells = list(map(_as_cell, cells))
    return pl.Series(cells, dtype=pl.String)


def _labels_at(labels: pl.Series, codes: NDArray[np.integer[Any]]) -> pl.Series:
    """Returns labels[code] for each code, or null for -1. This makes no Python string for each row."""
    if labels.dtype == pl.String:
        labels = labels.cast(pl.Enum(labels.unique()))
    return labels.extend_constant(None, 1).gather(codes)


def _as_cell(item: object) -> str:
    """Returns the text of an item, or none if it is missing. The text "None" is a label like any other."""
    text = str(item)
    return "" if text in _ABSENT and not isinstance(item, str) else text
