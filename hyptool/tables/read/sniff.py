"""Reads a table's first lines: its delimiter from their shape, then its header, then its decimal mark."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from statistics import multimode

from hyptool.errors import worded
from hyptool.tables.dialect import Dialect
from hyptool.tables.read.decimal_mark import LIKE_A_NUMBER, doubtful_number, with_decimal_mark
from hyptool.tables.read.delimiter import find_delimiter
from hyptool.tables.read.header import Hints, header_and_rows
from hyptool.tables.read.records import Record, first_records, without_comments

MOST_CELLS = 50_000  # enough to judge by, and quick even where rows are very wide

# Two counts, or one number with a decimal comma, as in 1,5.
_PAIR = re.compile(r"-?\d+,(?:0|[1-9]\d*)")
_DECLARED = re.compile(rb'"?sep=([\t -/:-@|])"?[\r\n]')  # a line for Excel


@dataclass(frozen=True)
class Reading:
    """One way to read the first lines of a table: their dialect, the header and the rows."""

    dialect: Dialect
    width: int  # the count of columns
    header: Record | None
    rows: list[Record]
    named: bool  # the header holds a name that the command expects
    trailing: bool  # a delimiter ends each row, but not the header
    one_name: bool  # the header cannot be two names with a comma between them

    def cells(self) -> Iterator[str]:
        return islice((cell for row in without_comments(self.rows) for cell in row.cells), MOST_CELLS)

    def has_numbers(self) -> bool:
        return any(map(LIKE_A_NUMBER.fullmatch, self.cells()))

    def ambiguity(self) -> str | None:
        """Returns why another reading is as likely, and how to settle it, or None if none is."""
        if self._may_be_shifted():
            return (
                "the last column has numbers but no name. Name it, or, if the first column "
                "holds R's row names, move the names one place to the right."
            )
        settled = self.dialect.mark_is_certain or all(cell.startswith("0,") for cell in self.cells())
        if self.may_be_pairs() and self.dialect.decimal_comma and not settled:
            return worded(
                "found {}, which could be one number or two. Add `decimal='comma'` for one column, or "
                "`decimal='point'` for two.",
                repr(self.rows[0].cells[0]),
            )
        if doubtful := self._doubtful_number():
            return worded(
                "found {}, which could hold decimals or thousands, since the table has both marks. Keep "
                "to one mark, and name it with `decimal='point'` or `decimal='comma'`.",
                repr(doubtful),
            )
        return None

    def _doubtful_number(self) -> str | None:
        rows = [row.cells for row in without_comments(self.rows)]
        columns = islice(zip_longest(*rows, fillvalue=""), MOST_CELLS // max(len(rows), 1))
        return next(filter(None, (doubtful_number(column, self.dialect) for column in columns)), None)

    def may_be_pairs(self) -> bool:
        """Whether one column of cells such as 1,5 could be two of counts. One name or a 0,05 rules it out."""
        return not self.one_name and self.width == 1 and all(map(_PAIR.fullmatch, self.cells()))

    def _may_be_shifted(self) -> bool:
        """Whether a spreadsheet may have padded R's short header on the right, shifting each name."""
        names = self.header.cells if self.header else []
        if len(names) != self.width or not names[0] or names[-1] or not self.rows:
            return False
        filled = all(row.cells[-1] for row in self.rows)
        return filled and any(LIKE_A_NUMBER.fullmatch(row.cells[-1]) for row in self.rows)


def sniff(head: bytes, hints: Hints, decimal: str | None = None) -> Reading | None:
    """Returns the reading of `head`, which is a table's first whole lines, or None if they are blank.

    `decimal` is the user's "point" or "comma", if any.
    """
    unquoted = re.sub(rb'"[^"]*"', b"", head)
    lone_returns = len(re.findall(rb"\r(?![\r\n])", unquoted))  # the line ends of old Macs
    newline = b"\r" if lone_returns > unquoted.count(b"\n") else b"\n"
    if declared := _DECLARED.match(head):
        start, dialect = declared.end(), Dialect(declared[1], newline=newline)
    else:
        start, dialect = 0, find_delimiter(head, newline, decimal)
    if not (records := first_records(head, start, dialect)):
        return None
    reading = _read(head, records, dialect, hints)
    if hints.several_columns and decimal is None and reading.may_be_pairs():
        return sniff(head, hints, "point")  # as one column, these rows could only be refused

    first = reading.header or reading.rows[0]
    if head.endswith(b"\r\n", 0, first.end):
        dialect = replace(dialect, newline=b"\r\n")
    rows = head[reading.rows[0].start :] if reading.rows else b""
    return replace(reading, dialect=with_decimal_mark(dialect, list(reading.cells()), rows, decimal))


def _read(head: bytes, records: list[Record], dialect: Dialect, hints: Hints) -> Reading:
    """Returns the reading of these records. Rows may have one cell more than the header, first or last."""
    header, rows = header_and_rows(records, hints)
    named = bool(header and hints.has_name(header))
    if header and not rows and len(header.cells) == 1 and not named:
        rows, header = [header], None  # a lone word is a bad value rather than an empty table
    data = without_comments(rows)
    widths = multimode(len(row.cells) for row in data)
    width = len(header.cells) if header else widths[0]
    trailing = False
    if header and width + 1 in widths and all(len(row.cells) == width + 1 for row in data[:2]):
        trailing = bool(header.cells[-1]) and not any(row.cells[-1] for row in data)
        if trailing or _has_row_names(head, dialect, data):
            width += 1
    one_name = header is not None and ("," not in header.cells[0] or head.startswith(b'"', header.start))
    return Reading(dialect, width, header, rows, named, trailing, one_name)


def _has_row_names(head: bytes, dialect: Dialect, rows: list[Record]) -> bool:
    """Whether the rows' extra cell is R's unnamed row name, and not half of a number as in `a,0,05`."""
    first = rows[0].cells[0]
    if LIKE_A_NUMBER.fullmatch(first) and "." in first:
        return head.startswith(b'"', rows[0].start)  # a measurement is no name
    points = any("." in cell for row in rows for cell in row.cells[1:])
    return dialect.delimiter != b"," or points or head.startswith(b'"', rows[0].start)
