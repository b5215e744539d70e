"""A data frame, or a mapping of columns, as a `Table`. It is read just as a Parquet file would be."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from hyptool.errors import HyptoolError
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.read.arrays import as_array
from hyptool.tables.read.parquet_reader import FrameBatch
from hyptool.tables.read.parts import Part, Store
from hyptool.tables.read.table import Table

BATCH_CELLS = 1 << 19  # so that a batch's arrays stay near the processor's cache
FEWEST_BATCH_ROWS = 1000  # in a wide table, since each column of a batch has a fixed cost
_ABSENT = ("None", "NaT")  # how Python and pandas print a missing item, where no file would


class FrameTable(Table):
    def __init__(self, data: Any) -> None:
        self._frame = data if isinstance(data, pl.DataFrame) else _as_frame(data)
        self.layout = Layout("the data", tuple(self._frame.columns), Dialect(), line_word="row", parquet=True)
        self.size = None
        self.regular = True

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        rows = max(FEWEST_BATCH_ROWS, BATCH_CELLS // max(1, self._frame.width))
        for start in range(0, self._frame.height, rows):
            yield _FramePart(self.layout, self._frame.slice(start, rows), start)


@dataclass(frozen=True)
class _FramePart:
    layout: Layout
    rows: pl.DataFrame
    start: int
    size: int = 0

    def load(self) -> FrameBatch:
        return FrameBatch(self.layout, self.rows.lazy(), self.start + 1, self.rows.height, frozenset())


def _as_frame(data: Any) -> pl.DataFrame:
    columns = {str(name): _as_series(str(name), data[name]) for name in getattr(data, "columns", data)}
    if len(set(map(len, columns.values()))) > 1:
        raise HyptoolError("the columns differ in length. Give a value of each for every row.")
    return pl.DataFrame(columns)


def _as_series(name: str, values: Any) -> pl.Series:
    """Returns an array of numbers as it is, and any other column as the text that its items print as."""
    items = as_array(name, values).ravel()
    if items.dtype.kind in "biu" or items.dtype in (np.float32, np.float64):
        return pl.Series(items)
    return pl.Series(list(map(str, items.tolist())), dtype=pl.String).replace(list(_ABSENT), "")
