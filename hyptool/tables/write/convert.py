"""Rewrites a batch's records with another delimiter, changing no more of their bytes than it must."""

from functools import reduce

import numpy as np

from hyptool.tables.bytes.cells import CR, LF, QUOTE, Cells, Indices, cells_containing, joined
from hyptool.tables.bytes.fields import Fields
from hyptool.tables.dialect import quoted_cell, unquoted
from hyptool.tables.read.batch import RowBatch


def redelimited(batch: RowBatch, rows: Indices | slice, separator: bytes, plain: bool) -> Cells:
    """Returns the text of each of these rows, with `separator` between its cells and no line end.

    `plain` asks for standard CSV or TSV, in UTF-8, instead of the input's own dialect.
    """
    batch = batch.in_utf8() if plain else batch
    dialect = batch.layout.dialect
    # The clashes are the bytes that the input's dialect allows outside quotes, but the output's does not.
    clashes = separator if separator != dialect.delimiter and separator in batch.block else b""
    if plain and _has_other_line_ends(batch):
        clashes += b"\r\n"
    if not clashes and separator == dialect.delimiter:
        return batch.records()[rows]
    fields = batch.fields[rows]
    if not clashes and not dialect.aligned:  # each delimiter is one byte, which can be overwritten
        data = fields.data.copy()
        data[fields.ends[:, :-1]] = ord(separator)
        return Fields(data, fields.firsts, fields.ends).records()
    cells = _quoted_where_needed(fields.cells(), clashes) if clashes else fields.cells()
    records = joined([cells, separator]).merged(fields.ends.shape[1])
    return Cells(records.data, records.starts, records.lengths - len(separator))


def _has_other_line_ends(batch: RowBatch) -> bool:
    """Returns whether the batch holds a CR or LF that is no part of its own kind of line end."""
    if batch.layout.dialect.newline == b"\r":
        return LF in batch.block
    data = np.frombuffer(batch.block, np.uint8)
    return CR in batch.block and bool(((data[:-1] == CR) & (data[1:] != LF)).any())


def _quoted_where_needed(cells: Cells, clashes: bytes) -> Cells:
    """Returns the cells, with quotes around each that holds any of the bytes in `clashes`."""
    is_clash = reduce(np.logical_or, (cells.data == byte for byte in clashes))
    is_quote = cells.data == QUOTE
    has_clash = cells_containing(cells, is_clash)
    has_quote = cells_containing(cells, is_quote)

    to_wrap = np.flatnonzero(has_clash & ~has_quote)
    wrapped = joined([b'"', cells[to_wrap], b'"'])

    # A cell whose only quotes are its first and last bytes is safe already. Others are quoted one by one.
    with_both = np.flatnonzero(has_clash & has_quote)
    starts, lengths = cells.starts[with_both], cells.lengths[with_both]
    insides = Cells(cells.data, starts + 1, lengths - 2)
    safe = is_quote[starts] & is_quote[starts + lengths - 1] & ~cells_containing(insides, is_quote)
    to_requote = with_both[~safe]
    requoted = Cells.of([quoted_cell(unquoted(cell), clashes[:1]) for cell in cells[to_requote].tolist()])
    return cells.replaced(to_wrap, wrapped).replaced(to_requote, requoted)
