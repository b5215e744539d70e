"""Finds a table's dialect: each is tried on the first lines, and the best fit wins."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import multimode

from hyptool.tables.dialect import NO_DELIMITER, Dialect
from hyptool.tables.header import Hints, header_and_rows
from hyptool.tables.records import Record, first_records
from hyptool.tables.values import EITHER_WAY

DELIMITERS = (b"\t", b";", b",", b"|", b" ")  # the order settles ties
MOST_CELLS = 50_000

_NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|inf)\s?%?", re.IGNORECASE)
_WITH_COMMA = re.compile(r"[-+\u2212]?\d+(?:\.\d{3})*,\d+(?:e[-+]?\d+)?\s?%?", re.IGNORECASE)
_PAIR = re.compile(r"-?\d+,(?:0|[1-9]\d*)")
_DECLARED = re.compile(rb'"?sep=([\t -/:-@|])"?[\r\n]')  # a line for Excel


@dataclass(frozen=True)
class Reading:
    """One way to read the first lines."""

    dialect: Dialect
    width: int
    header: Record | None
    rows: list[Record]
    named: bool  # the header holds a name that the command expects
    trailing: bool  # a delimiter ends each row, but not the header

    def cells(self) -> Iterator[str]:
        """Enough to judge by."""
        return islice((cell for row in self.rows for cell in row.cells), MOST_CELLS)

    def has_numbers(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells()))

    def fit(self) -> tuple[float, ...]:
        """Larger is likelier."""
        even = sum(len(row.cells) == self.width for row in self.rows) / max(len(self.rows), 1)
        whole = self.header is None or len(self.header.cells) == self.width
        only_numbers = all(map(_NUMBER.fullmatch, self.cells()))
        return self.named, self.has_numbers(), round(even, 1), whole, self.width > 1, only_numbers

    def doubt(self) -> str | None:
        """Why another reading is as likely, and how to settle it."""
        if self._may_be_shifted():
            return (
                "the last column has numbers but no name. Name it, or, if the first column "
                "holds R's row names, move the names one place to the right."
            )
        if self._may_be_pairs():
            return (
                f"found {self.rows[0].cells[0]!r}, which could be one number or two. "
                "Put a header on top: x for one column with decimal commas, or a,b for two columns."
            )
        return None

    def _may_be_pairs(self) -> bool:
        """Only a header, a row without a comma, or digits such as 0,05 tell 1,5 from a pair of counts."""
        cells = list(self.cells())
        if self.header or self.width > 1 or not self.dialect.decimal_comma:
            return False
        return all(map(_PAIR.fullmatch, cells)) and not all(cell.startswith("0,") for cell in cells)

    def _may_be_shifted(self) -> bool:
        """A spreadsheet pads R's short header on the right, which puts each name over the wrong column."""
        names = self.header.cells if self.header else []
        if len(names) != self.width or not names[0] or names[-1] or not self.rows:
            return False
        filled = all(row.cells[-1] for row in self.rows)
        return filled and any(_NUMBER.fullmatch(row.cells[-1]) for row in self.rows)


def sniff(head: bytes, hints: Hints) -> Reading | None:
    """The likeliest reading of some whole lines, or None if they are blank."""
    bare = re.sub(rb'"[^"]*"', b"", head)
    newline = b"\r" if len(re.findall(rb"\r(?![\r\n])", bare)) > bare.count(b"\n") else b"\n"
    if declared := _DECLARED.match(head):
        readings = [_read(head, declared.end(), Dialect(declared[1], newline=newline), hints)]
    else:
        dialects = [Dialect(delimiter, newline=newline) for delimiter in DELIMITERS if delimiter in head]
        dialects += [Dialect(b" ", aligned=True, newline=newline)] * (b" " in head)
        tried = (_read(head, 0, dialect, hints) for dialect in dialects)
        readings = [reading for reading in tried if reading and _plausible(reading, hints)]
        readings.append(_read(head, 0, Dialect(NO_DELIMITER, newline=newline), hints))
    best = max(filter(None, readings), key=Reading.fit, default=None)
    return best and _refined(best, head)


def _read(head: bytes, start: int, dialect: Dialect, hints: Hints) -> Reading | None:
    if not (records := first_records(head, start, dialect)):
        return None
    header, rows = header_and_rows(records, hints)
    if header and not rows and len(header.cells) == 1 and not hints.has_name(header):
        rows, header = [header], None  # a lone word is a bad value rather than an empty table
    widths = multimode(len(row.cells) for row in rows)
    width = len(header.cells) if header else widths[0]
    trailing = False
    if header and width + 1 in widths and all(len(row.cells) == width + 1 for row in rows[:2]):
        trailing = bool(header.cells[-1]) and not any(row.cells[-1] for row in rows)
        width += trailing or _has_row_names(head, dialect, rows)
    return Reading(dialect, width, header, rows, bool(header and hints.has_name(header)), trailing)


def _has_row_names(head: bytes, dialect: Dialect, rows: list[Record]) -> bool:
    """R gives no name to its row names. But `a,0,05` has a cell too many for another reason."""
    if _NUMBER.fullmatch(first := rows[0].cells[0]) and "." in first:
        return head.startswith(b'"', rows[0].start)  # a measurement is no name
    points = any("." in cell for row in rows for cell in row.cells[1:])
    return dialect.delimiter != b"," or points or head.startswith(b'"', rows[0].start)


def _plausible(reading: Reading, hints: Hints) -> bool:
    dialect, header, rows = reading.dialect, reading.header, reading.rows
    if dialect.delimiter == b" " and not dialect.aligned:  # spaces that pad are not empty cells
        return reading.width > 1 and not any("" in row.cells for row in [*rows, *filter(None, [header])])
    if dialect.delimiter == b"," and reading.width == 2 and not hints.several_columns:  # 0,05 is one number
        numbers = all(len(row.cells) == 1 or _WITH_COMMA.fullmatch(",".join(row.cells)) for row in rows)
        return not numbers or (header is not None and len(header.cells) == 2)
    return reading.width > 1


def _may_hold_thousands(reading: Reading) -> bool:
    """Whether a column has both 1.234 and 999."""
    columns = zip(*(row.cells for row in reading.rows if len(row.cells) == reading.width), strict=True)
    return any(
        any(map(EITHER_WAY.fullmatch, cells)) and any(len(cell) == 3 and cell.isdigit() for cell in cells)
        for cells in columns
    )


def _refined(reading: Reading, head: bytes) -> Reading:
    """With the line end and the decimal mark that the rows use."""
    dialect, first = reading.dialect, reading.header or reading.rows[0]
    newline = b"\r\n" if head.endswith(b"\r\n", 0, first.end) else dialect.newline
    numbers = list(filter(_NUMBER.fullmatch, reading.cells()))
    marks = Counter(
        "," if _WITH_COMMA.fullmatch(cell) else "." if cell.count(".") == 1 else ""
        for cell in numbers
        if not EITHER_WAY.fullmatch(cell)
    )
    # Beside decimal points, 12,5 is more often a list of two, unless semicolons or a 0,05 say otherwise.
    sure = not marks["."] or dialect.delimiter == b";" or any(re.search(r",0\d", cell) for cell in numbers)
    comma = marks[","] > marks["."] and sure
    if not marks[","] and not marks["."]:
        points = any("." in cell for cell in numbers) and not _may_hold_thousands(reading)
        comma = dialect.delimiter == b";" and not points
    return replace(reading, dialect=replace(dialect, newline=newline, decimal_comma=comma))
