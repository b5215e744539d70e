"""Where the records and cells of a block of delimited text begin and end."""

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
from hyptool.tables.dialect import Dialect


class MalformedError(Exception):
    """A fault at a position in the block."""

    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


@dataclass(frozen=True)
class Fields:
    """A row per record and a column per cell. Cells keep their quotes."""

    data: Bytes
    firsts: Indices  # where each record starts
    ends: Indices
    starts: Indices | None = None  # None where each cell starts just after the one before it

    def __len__(self) -> int:
        return len(self.firsts)

    def __getitem__(self, rows: Rows) -> "Fields":
        starts = None if self.starts is None else self.starts[rows]
        return Fields(self.data, self.firsts[rows], self.ends[rows], starts)

    def column(self, index: int, rows: Rows = slice(None)) -> Cells:
        if self.starts is not None:
            starts = self.starts[rows, index]
        else:
            starts = self.ends[rows, index - 1] + 1 if index else self.firsts[rows]
        return Cells(self.data, starts, self.ends[rows, index] - starts)

    def cells(self, columns: slice = slice(None)) -> Cells:
        """Every cell of these adjacent columns, row after row."""
        ends, first = self.ends[:, columns], columns.start or 0
        if self.starts is None:
            starts = np.column_stack([self.column(first).starts, ends[:, :-1] + 1])
        else:
            starts = self.starts[:, columns]
        return Cells(self.data, starts.ravel(), (ends - starts).ravel())

    def records(self) -> Cells:
        return Cells(self.data, self.firsts, self.ends[:, -1] - self.firsts)


def contents(cells: Cells) -> Cells:
    """Without the spaces and quotes around each cell. Quotes inside stay doubled."""
    cells = cells.stripped()
    wrapped = cells.data[cells.starts] == QUOTE
    if not wrapped.any():
        return cells
    wrapped &= (cells.lengths > 1) & (cells.data[cells.starts + cells.lengths - 1] == QUOTE)
    return Cells(cells.data, cells.starts + wrapped, cells.lengths - 2 * wrapped).stripped()


def split(block: bytes, dialect: Dialect, width: int) -> Fields:
    """The records of a block that ends with a line end. Ragged ones are refused, unless blank."""
    data = with_margin(block)
    text = data[: len(block)]
    line_ends = text == dialect.newline[-1]
    breaks = text <= SPACE if dialect.aligned else text == dialect.delimiter[0]
    breaks |= line_ends
    if QUOTE in block:
        fields = None if dialect.aligned else _if_even(block, data, breaks, line_ends, width)
        if fields and _quotes_only_wrap(fields):
            return fields
        _hide_quoted(breaks, data, dialect)
        line_ends &= breaks
    if dialect.aligned:
        return _between_gaps(data, breaks, line_ends, width)
    return _if_even(block, data, breaks, line_ends, width) or _uneven(block, data, breaks, line_ends, width)


def _if_even(block: bytes, data: Bytes, breaks: Mask, line_ends: Mask, width: int) -> Fields | None:
    """The usual case, where every line has all its cells."""
    if np.count_nonzero(breaks) != width * np.count_nonzero(line_ends):
        return None
    ends = np.flatnonzero(breaks).reshape(-1, width)
    if not line_ends[ends[:, -1]].all():
        return None
    return _before_returns(block, Fields(data, np.append(0, ends[:, -1] + 1)[:-1], ends))


def _uneven(block: bytes, data: Bytes, breaks: Mask, line_ends: Mask, width: int) -> Fields:
    ends = np.flatnonzero(breaks)
    closers = np.flatnonzero(line_ends[ends])
    counts = np.diff(closers, prepend=-1)
    firsts = np.append(0, ends[closers] + 1)[:-1]
    odd = np.flatnonzero((counts != width) & (ends[closers] > firsts))
    filler = b' \t\r"' + data[ends[~line_ends[ends]][:1]].tobytes()
    for row, start, end in zip(odd, firsts[odd].tolist(), ends[closers[odd]].tolist(), strict=True):
        if block[start:end].strip(filler):
            raise _ragged(int(start), int(counts[row]), width)
    full = counts == width
    return _before_returns(
        block, Fields(data, firsts[full], ends[np.repeat(full, counts)].reshape(-1, width))
    )


def _before_returns(block: bytes, fields: Fields) -> Fields:
    """The CR of CRLF is no part of the last cell."""
    if block.endswith(b"\n") and CR in block:
        fields.ends[:, -1] = skipping(CR, fields.data, fields.ends[:, -1] - 1, -1) + 1
    return fields


def _quotes_only_wrap(fields: Fields) -> bool:
    """Whether each quote is the first or last byte of a cell that has both. If so, they hide nothing."""
    data, columns = fields.data, np.flatnonzero(fields.data[fields.ends[0] - 1] == QUOTE)
    starts, lasts = fields.ends.T[columns - 1] + 1, fields.ends.T[columns] - 1
    starts[columns == 0] = fields.firsts
    wrapped = (data.take(starts) == QUOTE) & (data.take(lasts) == QUOTE) & (starts < lasts)
    return bool(2 * np.count_nonzero(wrapped) == np.count_nonzero(data == QUOTE))


def _between_gaps(data: Bytes, gaps: Mask, line_ends: Mask, width: int) -> Fields:
    changes = np.empty_like(gaps)
    changes[:1] = ~gaps[:1]
    np.not_equal(gaps[1:], gaps[:-1], out=changes[1:])
    edges, closers = np.flatnonzero(changes), np.flatnonzero(line_ends)
    starts, ends = edges[::2], edges[1::2]
    even = len(starts) == width * len(closers)
    if not (
        even and (ends[width - 1 :: width] <= closers).all() and (closers[:-1] < starts[width::width]).all()
    ):
        cells_so_far = np.searchsorted(starts, closers)
        counts = np.diff(cells_so_far, prepend=0)
        for row in np.flatnonzero((counts != width) & (counts > 0)):
            raise _ragged(int(starts[cells_so_far[row] - counts[row]]), int(counts[row]), width)
    return Fields(data, starts[::width], ends.reshape(-1, width), starts.reshape(-1, width))


def _ragged(position: int, found: int, width: int) -> MalformedError:
    fix = "Fill in the missing cells, as NA" if found < width else "Quote any cell that holds the delimiter"
    cells = "1 cell" if found == 1 else f"{found} cells"
    return MalformedError(position, f"it has {cells} where the table has {width}. {fix}, or remove the row.")


def without_blank(fields: Fields) -> Fields:
    """Without the rows whose cells are all empty."""
    first = fields.column(0)
    suspects = np.flatnonzero((first.lengths < 3) | (fields.data[first.starts] == SPACE))
    for index in reversed(range(fields.ends.shape[1])):
        if not len(suspects):
            return fields
        cells = contents(fields.column(index, suspects))
        suspects = suspects[(cells.lengths == 0) | ((cells.lengths == 1) & (cells.data[cells.starts] == TAB))]
    return fields[np.delete(np.arange(len(fields)), suspects)] if len(suspects) else fields


def _boundaries(dialect: Dialect) -> Mask:
    """For each byte, whether a cell starts after it. Zero stands before the block's first byte."""
    table = np.zeros(256, bool)
    table[[0, dialect.delimiter[0], dialect.newline[-1]]] = True
    table[: SPACE + 1] |= dialect.aligned
    return table


def _beside(data: Bytes, positions: Indices, step: int, boundaries: Mask) -> Mask:
    """Whether only spaces lie between each position and the edge of its cell."""
    neighbours = positions + step if boundaries[SPACE] else skipping(SPACE, data, positions + step, step)
    found: Mask = boundaries.take(data.take(neighbours))
    return found


def quoted_spans(data: Bytes, dialect: Dialect) -> tuple[Indices, Indices]:
    """Where quoted cells open and close. The last may be left open.

    This is the automaton of Python's csv, solved for all quotes at once. An even run of quotes changes
    nothing. An odd run at the start of a cell switches between outside and inside, and any other leaves
    us outside: it either closes a cell or, as in 5" disk, is plain text.
    """
    quotes = np.flatnonzero(data == QUOTE)
    firsts = lasts = quotes
    if (adjacent := np.diff(quotes) == 1).any():
        firsts, lasts = quotes[np.append(True, ~adjacent)], quotes[np.append(~adjacent, True)]
        odd = (lasts - firsts) & 1 == 0
        firsts, lasts = firsts[odd], lasts[odd]
    switches = _beside(data, firsts, -1, _boundaries(dialect))
    if switches[::2].all():
        return firsts[::2], lasts[1::2]
    order = np.arange(len(firsts))
    inside = (order - np.maximum.accumulate(np.where(switches, -1, order))) & 1 == 1
    return firsts[inside], lasts[1:][inside[:-1]]


def _hide_quoted(breaks: Mask, data: Bytes, dialect: Dialect) -> None:
    opens, closes = quoted_spans(data, dialect)
    if len(opens) > len(closes):
        raise MalformedError(opens[-1], "a quote in it is never closed. Close it, or remove it.")
    edges = np.column_stack([opens, closes]).ravel()
    runs = np.diff(edges, prepend=0, append=len(breaks))
    inside = np.repeat(np.arange(len(runs)) & 1 == 1, runs)
    hidden = np.flatnonzero(inside & breaks)
    breaks[hidden] = False
    # A stray quote would silently swallow every row up to the next one.
    spanning = np.searchsorted(closes, hidden[data[hidden] == dialect.newline[-1]])
    boundaries = _boundaries(dialect)
    boundaries[CR] = True
    for span in spanning[~_beside(data, closes[spanning], 1, boundaries)]:
        raise MalformedError(opens[span], "a quote in it is never closed. Close it, or remove it.")


def end_of_records(block: bytes, dialect: Dialect) -> int:
    """How many of the bytes make whole records."""
    newline = dialect.newline[-1:]
    end = block.rfind(newline) + 1
    if QUOTE not in block:
        return end
    # A lone quote after text leaves us outside whatever came before, so only the rest needs reading.
    last = block.rfind(b'"', 0, end)
    if last > 0 and block[last - 1] > SPACE and block[last - 1] not in b'"' + dialect.delimiter:
        return end
    opens, closes = quoted_spans(with_margin(block[:end]), dialect)
    while end and np.searchsorted(opens, end) > (span := np.searchsorted(closes, end)):
        end = block.rfind(newline, 0, opens[span]) + 1
    return end
