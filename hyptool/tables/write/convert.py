"""A batch's own cells, with another delimiter."""

from functools import reduce

import numpy as np

from hyptool.tables.bytes.cells import CR, LF, QUOTE, Cells, Indices, cells_containing, joined
from hyptool.tables.bytes.fields import Fields
from hyptool.tables.dialect import quoted_cell, unquoted
from hyptool.tables.read.batch import RowBatch


def redelimited(batch: RowBatch, rows: Indices | slice, separator: bytes, plain: bool) -> Cells:
    """Each record with this separator. `plain` text is also UTF-8, whatever came in."""
    batch = batch.in_utf8() if plain else batch
    dialect = batch.layout.dialect
    # What the input's dialect allows outside quotes, but the output's does not.
    clashes = separator if separator != dialect.delimiter and separator in batch.block else b""
    if plain and _has_foreign_line_ends(batch):
        clashes += b"\r\n"
    if not clashes and separator == dialect.delimiter:
        return batch.records()[rows]
    fields = batch.fields[rows]
    if not clashes and not dialect.aligned:
        data = fields.data.copy()
        data[fields.ends[:, :-1]] = ord(separator)
        return Fields(data, fields.firsts, fields.ends).records()
    cells = _protected(fields.cells(), clashes) if clashes else fields.cells()
    records = joined([cells, separator]).merged(fields.ends.shape[1])
    return Cells(records.data, records.starts, records.lengths - len(separator))


def _has_foreign_line_ends(batch: RowBatch) -> bool:
    if batch.layout.dialect.newline == b"\r":
        return LF in batch.block
    data = np.frombuffer(batch.block, np.uint8)
    return CR in batch.block and bool(((data[:-1] == CR) & (data[1:] != LF)).any())


def _protected(cells: Cells, clashes: bytes) -> Cells:
    """With quotes around the cells that hold any of these bytes."""
    clashing = cells_containing(cells, reduce(np.logical_or, (cells.data == byte for byte in clashes)))
    quotes = cells.data == QUOTE
    with_quotes = cells_containing(cells, quotes)
    bare, others = np.flatnonzero(clashing & ~with_quotes), np.flatnonzero(clashing & with_quotes)
    suspects = cells[others]
    wrapped = quotes[suspects.starts] & quotes[suspects.starts + suspects.lengths - 1]
    others = others[
        ~wrapped | cells_containing(Cells(cells.data, suspects.starts + 1, suspects.lengths - 2), quotes)
    ]
    requoted = Cells.of([quoted_cell(unquoted(cell), clashes[:1]) for cell in cells[others].tolist()])
    return cells.replaced(bare, joined([b'"', cells[bare], b'"'])).replaced(others, requoted)
