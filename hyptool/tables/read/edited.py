"""A batch in which some cells are read as if they said something else."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from hyptool.tables.bytes.cells import Cells, Floats, Mask, Rows
from hyptool.tables.bytes.fields import contents
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.values import plain_numbers


class EditedBatch(RowBatch):
    """A batch with other cells in some `columns`, for `numbers` and `labels`. Errors quote the originals."""

    def __init__(self, original: RowBatch, columns: dict[int, Cells]) -> None:
        super().__init__(original.layout, b"", original.first_line)
        self._original = original
        self._columns = columns
        self.marks = original.marks

    def __len__(self) -> int:
        return len(self._original)

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        if column in self._columns:
            return self._columns[column][rows]
        return self._original.cells(column, rows)

    def with_emptied_cells(self, column: int, values: Floats) -> Floats:
        numbers, _ = plain_numbers(contents(self._original.cells(column)), self.layout.dialect.decimal_comma)
        return self._original.with_emptied_cells(column, np.where(np.isnan(values), numbers, values))

    def fail(self, row: int, column: int | Sequence[int], reason: str) -> NoReturn:
        self._original.fail(row, column, reason)


def emptied(batch: RowBatch, columns: Sequence[int], rows: Mask | None) -> RowBatch:
    """Returns the batch with empty cells, and so missing values, in these columns of these rows."""
    if rows is None or not rows.any():
        return batch
    edited = {}
    for column in columns:
        cells = batch.cells(column)
        edited[column] = Cells(cells.data, cells.starts, np.where(rows, 0, cells.lengths))
    return EditedBatch(batch, edited)
