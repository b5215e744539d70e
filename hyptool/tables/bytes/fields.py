"""Finds where the records and cells of a block of delimited text begin and end.

Polars is not used here: it pads short rows and rewrites quotes, and commands built on it measured slower.

1. Every delimiter and line end is marked as a "break": a byte that ends a cell.
2. Breaks inside quoted cells are unmarked.
3. The positions of the breaks are arranged in a matrix, with a row for each record. A record with the
   wrong number of cells is an error, unless it is blank.
"""

from dataclasses import dataclass

import numpy as np

from hyptool.tables.bytes.cells import (
    CR,
    QUOTE,
    SPACE,
    TAB,
    Bytes,
    Cells,
    Indices,
    Mask,
    Rows,
    skipping,
    with_margin,
)
from hyptool.tables.bytes.quotes import at_end_of_cell, quoted_spans
from hyptool.tables.dialect import Dialect

_UNCLOSED_QUOTE = "a quote in it is never closed. Close it, or remove it."


class MalformedError(Exception):
    """A fault at a byte position in the block. `problem` completes "found RECORD, but ..."."""

    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


@dataclass(frozen=True)
class Fields:
    """The positions of a table's cells in `data`. Cells keep their quotes."""

    data: Bytes
    firsts: Indices  # (records,): where each record starts
    ends: Indices  # (records, columns): the position just after each cell
    starts: Indices | None = None  # (records, columns), or None if a single byte separates the cells

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, rows: Rows) -> "Fields":
        starts = None if self.starts is None else self.starts[rows]
        return Fields(self.data, self.firsts[rows], self.ends[rows], starts)

    def column(self, index: int, rows: Rows = slice(None)) -> Cells:
        if self.starts is not None:
            starts = self.starts[rows, index]
        elif index == 0:
            starts = self.firsts[rows]
        else:
            starts = self.ends[rows, index - 1] + 1
        return Cells(self.data, starts, self.ends[rows, index] - starts)

    def cells(self, columns: slice = slice(None)) -> Cells:
        """Returns every cell of these adjacent columns, row after row."""
        ends = self.ends[:, columns]
        if self.starts is None:
            first_column = self.column(columns.start or 0)
            starts = np.column_stack([first_column.starts, ends[:, :-1] + 1])
        else:
            starts = self.starts[:, columns]
        return Cells(self.data, starts.ravel(), (ends - starts).ravel())

    def records(self) -> Cells:
        """Returns the text of each record, without its line end."""
        return Cells(self.data, self.firsts, self.ends[:, -1] - self.firsts)


def contents(cells: Cells) -> Cells:
    """Returns the cells without the spaces and quotes around them. Quotes inside stay doubled."""
    cells = cells.stripped()
    wrapped = cells.data[cells.starts] == QUOTE
    if not wrapped.any():
        return cells
    wrapped &= (cells.lengths > 1) & (cells.data[cells.starts + cells.lengths - 1] == QUOTE)
    return Cells(cells.data, cells.starts + wrapped, cells.lengths - 2 * wrapped).stripped()


def split(block: bytes, dialect: Dialect, width: int) -> Fields:
    """Returns the cells of a block that ends with a line end, and has `width` cells in each record.

    Raises MalformedError at a record of another width that is not blank, or a quote that is never closed.
    """
    data = with_margin(block)
    text = data[: len(block)]
    line_ends = text == dialect.newline[-1]
    breaks = text <= SPACE if dialect.aligned else text == dialect.delimiter[0]
    breaks |= line_ends
    if QUOTE in block:
        if not dialect.aligned:  # mostly no quoted cell holds a break, which is quick to check afterwards
            fields = _split_if_regular(block, data, breaks, line_ends, width)
            if fields and _quotes_only_wrap_cells(fields):
                return fields
        _unmark_quoted_breaks(breaks, data, dialect)
        line_ends &= breaks
    if dialect.aligned:
        return _split_aligned(data, breaks, line_ends, width)
    fields = _split_if_regular(block, data, breaks, line_ends, width)
    return fields or _split_irregular(block, data, breaks, line_ends, width)


def _split_if_regular(block: bytes, data: Bytes, breaks: Mask, line_ends: Mask, width: int) -> Fields | None:
    """Returns the cells if every line has `width` of them, as is usual, and otherwise None."""
    if np.count_nonzero(breaks) != width * np.count_nonzero(line_ends):
        return None
    ends = np.flatnonzero(breaks).reshape(-1, width)
    if not line_ends[ends[:, -1]].all():
        return None
    line_starts = np.append(0, ends[:, -1] + 1)[:-1]
    return _without_carriage_returns(block, Fields(data, line_starts, ends))


def _split_irregular(block: bytes, data: Bytes, breaks: Mask, line_ends: Mask, width: int) -> Fields:
    """Returns the cells of the lines that have `width` of them, after checking that the others are blank."""
    ends = np.flatnonzero(breaks)
    last_cells = np.flatnonzero(line_ends[ends])  # for each line, an index into `ends`
    cell_counts = np.diff(last_cells, prepend=-1)
    line_stops = ends[last_cells]
    line_starts = np.append(0, line_stops + 1)[:-1]

    delimiter = data[ends[~line_ends[ends]][:1]].tobytes()  # empty if the block has none
    blank_bytes = b' \t\r"' + delimiter
    ragged = np.flatnonzero((cell_counts != width) & (line_stops > line_starts))
    spans = zip(ragged, line_starts[ragged].tolist(), line_stops[ragged].tolist(), strict=True)
    for row, start, stop in spans:
        if block[start:stop].strip(blank_bytes):
            raise _ragged_error(start, int(cell_counts[row]), width)

    full = cell_counts == width
    fields = Fields(data, line_starts[full], ends[np.repeat(full, cell_counts)].reshape(-1, width))
    return _without_carriage_returns(block, fields)


def _split_aligned(data: Bytes, breaks: Mask, line_ends: Mask, width: int) -> Fields:
    """Returns the cells of text in which any run of white space separates them. Empty lines are skipped."""
    changes = np.empty_like(breaks)
    changes[:1] = ~breaks[:1]
    np.not_equal(breaks[1:], breaks[:-1], out=changes[1:])
    edges = np.flatnonzero(changes)
    starts, ends = edges[::2], edges[1::2]
    line_stops = np.flatnonzero(line_ends)
    regular = (
        len(starts) == width * len(line_stops)
        and (ends[width - 1 :: width] <= line_stops).all()
        and (line_stops[:-1] < starts[width::width]).all()
    )
    if not regular:
        cells_so_far = np.searchsorted(starts, line_stops)
        cell_counts = np.diff(cells_so_far, prepend=0)
        ragged = np.flatnonzero((cell_counts != width) & (cell_counts > 0))
        if len(ragged):
            found = int(cell_counts[ragged[0]])
            raise _ragged_error(int(starts[cells_so_far[ragged[0]] - found]), found, width)
    return Fields(data, starts[::width], ends.reshape(-1, width), starts.reshape(-1, width))


def _ragged_error(position: int, found: int, width: int) -> MalformedError:
    fix = "Fill in the missing cells, as NA" if found < width else "Quote any cell that holds the delimiter"
    cells = "1 cell" if found == 1 else f"{found} cells"
    return MalformedError(position, f"it has {cells} where the table has {width}. {fix}, or remove the row.")


def _without_carriage_returns(block: bytes, fields: Fields) -> Fields:
    """Returns the same fields, changed so that the last cell of a record ends before the CR of a CRLF."""
    if block.endswith(b"\n") and CR in block:
        fields.ends[:, -1] = skipping(CR, fields.data, fields.ends[:, -1] - 1, -1) + 1
    return fields


def _quotes_only_wrap_cells(fields: Fields) -> bool:
    """Returns whether every quote is the first or last byte of a cell that has one at both ends.

    If so, no break lies inside quotes. Only the columns that are quoted in the first record are counted.
    """
    data = fields.data
    columns = np.flatnonzero(data[fields.ends[0] - 1] == QUOTE)
    starts = fields.ends.T[columns - 1] + 1
    starts[columns == 0] = fields.firsts
    lasts = fields.ends.T[columns] - 1
    wrapped = (data.take(starts) == QUOTE) & (data.take(lasts) == QUOTE) & (starts < lasts)
    return bool(2 * np.count_nonzero(wrapped) == np.count_nonzero(data == QUOTE))


def _unmark_quoted_breaks(breaks: Mask, data: Bytes, dialect: Dialect) -> None:
    """Sets `breaks` to False inside quoted cells."""
    opens, closes = quoted_spans(data, dialect)
    if len(opens) > len(closes):
        raise MalformedError(opens[-1], _UNCLOSED_QUOTE)
    edges = np.column_stack([opens, closes]).ravel()
    run_lengths = np.diff(edges, prepend=0, append=len(breaks))  # outside and inside quotes, in turn
    inside = np.repeat(np.arange(len(run_lengths)) & 1 == 1, run_lengths)
    quoted_breaks = np.flatnonzero(inside & breaks)
    breaks[quoted_breaks] = False

    # A stray quote would silently take in every row up to the next quote. So a span that holds a line
    # end must close at the end of a cell.
    quoted_line_ends = quoted_breaks[data[quoted_breaks] == dialect.newline[-1]]
    multiline_spans = np.searchsorted(closes, quoted_line_ends)
    stray = multiline_spans[~at_end_of_cell(data, closes[multiline_spans], dialect)]
    if len(stray):
        raise MalformedError(opens[stray[0]], _UNCLOSED_QUOTE)


def without_blank(fields: Fields) -> Fields:
    """Returns the records in which some cell holds more than spaces, empty quotes or a tab."""
    first = fields.column(0)
    maybe_blank = np.flatnonzero((first.lengths <= len('""')) | (fields.data[first.starts] == SPACE))
    for index in reversed(range(fields.ends.shape[1])):
        if not len(maybe_blank):
            return fields
        cells = contents(fields.column(index, maybe_blank))
        lone_tab = (cells.lengths == 1) & (cells.data[cells.starts] == TAB)
        maybe_blank = maybe_blank[(cells.lengths == 0) | lone_tab]
    return fields[np.delete(np.arange(len(fields)), maybe_blank)] if len(maybe_blank) else fields


def end_of_records(block: bytes, dialect: Dialect) -> int:
    """Returns how many bytes make whole records: the position after the last line end outside quotes."""
    newline = dialect.newline[-1:]
    end = block.rfind(newline) + 1
    if QUOTE not in block:
        return end
    # A lone quote right after text never opens a cell. If the last quote is one, no cell is left open.
    last_quote = block.rfind(b'"', 0, end)
    if last_quote > 0:
        before = block[last_quote - 1]
        if before > SPACE and before not in b'"' + dialect.delimiter:
            return end
    opens, closes = quoted_spans(with_margin(block[:end]), dialect)
    while end:
        opened, closed = np.searchsorted(opens, end), np.searchsorted(closes, end)
        if opened <= closed:
            break
        end = block.rfind(newline, 0, opens[closed]) + 1  # back to the line before the open cell
    return end
