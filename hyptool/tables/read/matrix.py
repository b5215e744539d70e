"""Reads many columns of a batch as one matrix of numbers."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from hyptool.tables.bytes.cells import Cells, Floats, Mask, Rows
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied


class _Flattened(RowBatch):
    """The cells of some columns of a batch, row after row, as one column. Errors name the original cell."""

    def __init__(self, original: RowBatch, columns: Sequence[int], left_out: Mask | None) -> None:
        super().__init__(original.layout, b"", original.first_line)
        self._original, self._columns = original, columns
        self.marks = original.marks  # in which all these columns count as the first
        cells, shape = original.fields.cells(), original.fields.ends.shape
        starts = cells.starts.reshape(shape).take(columns, axis=1)
        lengths = cells.lengths.reshape(shape).take(columns, axis=1)
        if left_out is not None:
            lengths[left_out] = 0
        self._cells = Cells(cells.data, starts.ravel(), lengths.ravel())

    def __len__(self) -> int:
        return len(self._cells)

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        return self._cells[rows]

    def fail(self, row: int, column: int | Sequence[int], reason: str) -> NoReturn:
        original_row, place = divmod(row, len(self._columns))
        self._original.fail(original_row, self._columns[place], reason)


def numbers_of_columns(
    batch: RowBatch, columns: Sequence[int], words: Mapping[str, int] = {}, left_out: Mask | None = None
) -> Floats:
    """Returns `RowBatch.numbers` of these columns, side by side. Rows that are `left_out` are NaN, unread."""
    if batch.layout.parquet:  # its columns are numbers already
        batch = emptied(batch, columns, left_out)
        return np.column_stack([batch.numbers(column, words) for column in columns])
    # One call for all the cells is far quicker than one for each column of a wide table.
    values = _Flattened(batch, columns, left_out).numbers(0, words).reshape(len(batch), len(columns))
    emptied(batch, columns[-1:], left_out).refuse_total(columns[-1], values[:, -1])
    return values
