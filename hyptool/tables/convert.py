"""A batch's own cells, with another delimiter."""

import numpy as np

from hyptool.tables.batch import Batch
from hyptool.tables.cells import QUOTE, Cells, Indices, Mask, joined
from hyptool.tables.dialect import quoted_cell, unquoted
from hyptool.tables.fields import Fields


def redelimited(batch: Batch, rows: Indices | slice, separator: bytes, plain: bool) -> Cells:
    """Each record with this separator. `plain` text is also UTF-8, whatever came in."""
    batch = batch.in_utf8() if plain else batch
    dialect, fields = batch.layout.dialect, batch.fields[rows]
    if separator == dialect.delimiter:
        return fields.records()
    if not dialect.aligned and ord(separator) not in batch.block:
        data = fields.data.copy()
        data[fields.ends[:, :-1]] = ord(separator)
        return Fields(data, fields.firsts, fields.ends).records()
    cells = fields.cells()
    if ord(separator) in batch.block:
        clashing = np.flatnonzero(holding(cells, fields.data == ord(separator)))
        clashing = clashing[cells.data[cells.starts[clashing]] != QUOTE]
        quoted = [quoted_cell(unquoted(cell), separator) for cell in cells[clashing].tolist()]
        cells = cells.replaced(clashing, Cells.of(quoted))
    records = joined([cells, separator]).merged(fields.ends.shape[1])
    return Cells(records.data, records.starts, records.lengths - len(separator))


def holding(cells: Cells, wanted: Mask) -> Mask:
    """Which of the cells, which are in order, hold a wanted byte."""
    positions = np.flatnonzero(wanted)
    owners = np.searchsorted(cells.starts + cells.lengths, positions, side="right")
    inside = np.append(cells.starts, len(wanted))[owners] <= positions
    found = np.zeros(len(cells), bool)
    found[owners[inside]] = True
    return found
