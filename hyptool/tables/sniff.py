"""Finds the dialect and the header in a table's first lines."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from statistics import multimode

from hyptool.tables.dialect import NO_DELIMITER, Dialect, as_text, unquoted
from hyptool.tables.values import EITHER_WAY, MISSING

SAMPLE_RECORDS = 120
SAMPLE_CELLS = 4000
DELIMITERS = (b"\t", b";", b",", b"|", b" ")  # the order settles ties

_NUMBER = re.compile(r"[-+\u2212]?(?:(?:\d[\d.,]*|[.,]\d+)(?:e[-+]?\d+)?|inf)\s?%?", re.IGNORECASE)
_NEARLY_NUMBER = re.compile(r"[<>=~\u2264\u2265\s]*[-+\u2212]?[.,]?\d[\d.,eE+\-/*%\s]*")
_WITH_COMMA = re.compile(r"[-+\u2212]?\d+(?:\.\d{3})*,\d+(?:e[-+]?\d+)?\s?%?", re.IGNORECASE)
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[\r\n]')


@dataclass(frozen=True)
class Hints:
    """What the command expects, which tells a header from a title or from data."""

    is_name: Callable[[str], bool] = lambda name: False
    labels: frozenset[str] = frozenset()  # in lower case
    several_columns: bool = False

    def is_value(self, cell: str) -> bool:
        word = cell.lower()
        return bool(cell and (word in MISSING or word in self.labels or _NEARLY_NUMBER.fullmatch(cell))) or (
            word.lstrip("+-") == "inf"
        )


@dataclass(frozen=True)
class Record:
    start: int
    end: int
    cells: list[str]
    comment: bool


@dataclass(frozen=True)
class Reading:
    """One way to read the first lines."""

    dialect: Dialect
    width: int
    header: Record | None
    rows: list[Record]
    named: bool  # the header holds a name that the command expects

    def clear(self, hints: Hints, paused: bool) -> bool:
        """Whether to go by these lines. On a pipe that has paused, they could all be titles."""
        return not paused or self.named or any(map(hints.is_value, self.rows[-1].cells))

    def has_numbers(self) -> bool:
        return any(_NUMBER.fullmatch(cell) for row in self.rows for cell in row.cells)

    def fit(self) -> tuple[bool, bool, float, bool, float]:
        """Larger is likelier."""
        even = sum(len(row.cells) == self.width for row in self.rows) / max(len(self.rows), 1)
        whole = self.header is None or len(self.header.cells) == self.width
        return self.named, self.has_numbers(), round(even, 1), whole, self.width > 1


def sniff(head: bytes, hints: Hints) -> Reading | None:
    """The likeliest reading of some whole lines, or None if they are blank."""
    newline = b"\n" if b"\n" in head else b"\r"
    bare = re.sub(rb'"[^"]*"', b"", head[:100_000])
    if b"\r" in bare and b"\n" not in bare.rstrip():
        newline = b"\r"
    declared = _SEPARATOR_LINE.match(head)
    dialects = [
        Dialect(delimiter, newline=newline)
        for delimiter in ([declared[1]] if declared else DELIMITERS)
        if declared or delimiter in head
    ]
    if not declared:
        spaced = [Dialect(b" ", aligned=True, newline=newline)] if b" " in head else []
        dialects = [*dialects, *spaced, Dialect(NO_DELIMITER, newline=newline)]
    readings = [_read(head, declared.end() if declared else 0, dialect, hints) for dialect in dialects]
    found = [
        reading
        for reading in readings
        if reading and (reading.width > 1 or declared or reading.dialect.delimiter == NO_DELIMITER)
    ]
    found = [reading for reading in found if _plausible(reading, hints)] or found
    return _refined(max(found, key=Reading.fit), head) if found else None


def _plausible(reading: Reading, hints: Hints) -> bool:
    dialect, header, rows = reading.dialect, reading.header, reading.rows
    if dialect.delimiter == b" " and not dialect.aligned:  # padding is not an empty cell
        even = [row for row in rows if len(row.cells) == reading.width]
        padded = any(not row.cells[0] or ("" in row.cells and len(even) < len(rows)) for row in rows)
        return not padded and not (header and "" in header.cells[1:]) and not _often_empty(rows)
    if dialect.delimiter == b"," and reading.width == 2 and not hints.several_columns:  # 0,05 is one number
        one_name = header is None or len(header.cells) == 1
        return not (
            one_name and all(len(r.cells) == 1 or _WITH_COMMA.fullmatch(",".join(r.cells)) for r in rows)
        )
    return True


def _often_empty(rows: list[Record]) -> bool:
    return bool(rows) and all("" in row.cells for row in rows)


@cache
def _cell_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    """A cell, and then what ends it. Group 2 is set at the end of a record."""
    delimiter, newline = re.escape(dialect.delimiter), re.escape(dialect.newline)
    in_quotes = rb'"(?:[^"]++|"")*+"'
    if dialect.aligned:
        gap = rb"(?:(?!%b)[\0- ])*+" % newline
        return re.compile(rb"%b((?:%b)?[^\0- ]*+)%b(%b|\Z)?" % (gap, in_quotes, gap, newline))
    padding = b"" if dialect.delimiter == b" " else b" *+"
    return re.compile(
        rb"((?:%b%b)?[^%b%b]*+)(?:%b|(%b|\Z))" % (padding, in_quotes, delimiter, newline, delimiter, newline)
    )


def _records(head: bytes, start: int, dialect: Dialect) -> list[Record]:
    """The first records that are not blank. Of the comments on top, only the last could be a header."""
    comments = re.compile(rb"(?:[ \t\r\n]*+#[^\r\n]*+(?=[\r\n]\s*+#))*+").match(head, start)
    if comments and comments.end() > start:
        start = (
            head.index(dialect.newline, comments.end()) + 1
            if dialect.newline in head[comments.end() :]
            else start
        )
    records: list[Record] = []
    cells: list[bytes] = []
    seen = 0
    for match in _cell_pattern(dialect).finditer(head, start):
        cells.append(match[1])
        if match[2] is None:
            continue
        texts = as_text(b"\0".join(unquoted(cell.rstrip(b"\r")) for cell in cells)).split("\0")
        if any(texts := [text.strip() for text in texts]):
            records.append(Record(start, match.end(), texts, cells[0].lstrip().startswith(b"#")))
        start, seen, cells = match.end(), seen + len(cells), []
        if len(records) >= SAMPLE_RECORDS or (seen > SAMPLE_CELLS and len(records) > 12):
            break
    return records


def _read(head: bytes, start: int, dialect: Dialect, hints: Hints) -> Reading | None:
    records = _records(head, start, dialect)
    if not records:
        return None
    index = _header_index(records, hints)
    header = None if index is None else records[index]
    rows = records[index + 1 :] if index is not None else records[_first_row(records, hints) :]
    widths = multimode(len(row.cells) for row in rows)
    width = widths[0] if header is None else len(header.cells)
    if header and rows and all(len(row.cells) == width + 1 for row in rows[:2]) and width + 1 in widths:
        width += 1  # R leaves out the name of its row names
    return Reading(dialect, width, header, rows, bool(header and _named(header, hints)))


def _named(record: Record, hints: Hints) -> bool:
    return any(hints.is_name(cell.lstrip("#").strip()) or hints.is_name(cell) for cell in record.cells)


def _first_row(records: list[Record], hints: Hints) -> int:
    """The first record that looks like those below it: as wide, and with values where they have them."""
    lower = records[len(records) // 2 :]
    width = multimode(len(record.cells) for record in lower)[-1]
    full = [record for record in lower if len(record.cells) == width][-20:]
    numeric = [i for i in range(width) if 2 * sum(hints.is_value(row.cells[i]) for row in full) >= len(full)]
    for index, record in enumerate(records):
        if (
            len(record.cells) == width
            and numeric
            and not (record.comment and not hints.is_value(record.cells[0]))
        ):
            filled = [record.cells[i] for i in numeric if record.cells[i]]
            if filled and all(map(hints.is_value, filled)):
                return index
    return len(records)


def _header_index(records: list[Record], hints: Hints) -> int | None:
    first_row = _first_row(records, hints)
    width = len(records[min(first_row, len(records) - 1)].cells)
    named = [index for index, record in enumerate(records[: first_row + 30]) if _named(record, hints)]
    named = [i for i in named if i <= first_row or not any(map(hints.is_value, records[i].cells))]
    wide = [index for index in named if len(records[index].cells) in (width, width - 1)]
    if wide:
        return next((index for index in wide if not _is_title(records, index, width, hints)), wide[0])
    above = [index for index in range(first_row) if len(records[index].cells) in (width, width - 1)]
    for index in above:
        if not _is_title(records, index, width, hints):
            return index
    # Whatever is left is ragged, and reading the rows will say so.
    return next((index for index in range(first_row) if not _is_title(records, index, width, hints)), None)


def _is_title(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    record, below = records[index], records[index + 1 : index + 2]
    wordy = bool(below) and not any(map(hints.is_value, below[0].cells))
    if record.comment:
        return wordy or len(record.cells) != width or (width == 1 and " " in record.cells[0].lstrip("# "))
    if not wordy:
        return False
    sparse = 2 * sum(map(bool, record.cells)) <= width or (not record.cells[-1] and bool(below[0].cells[-1]))
    wordier = width == 1 and " " in record.cells[0] and " " not in below[0].cells[0]
    set_apart = below[0].start > record.end
    return (
        sparse
        or wordier
        or set_apart
        or len(record.cells) < len(below[0].cells)
        or any(map(hints.is_value, record.cells[1:]))
    )


def _refined(reading: Reading, head: bytes) -> Reading:
    """With the line end and the decimal mark that the rows use."""
    dialect = reading.dialect
    first = reading.header or reading.rows[0]
    newline = b"\r\n" if head[: first.end].endswith(b"\r\n") else dialect.newline
    numbers = [cell for row in reading.rows for cell in row.cells if _NUMBER.fullmatch(cell)]
    marks = Counter(
        "," if _WITH_COMMA.fullmatch(cell) else "." if cell.count(".") == 1 else ""
        for cell in islice(numbers, SAMPLE_CELLS)
        if not EITHER_WAY.fullmatch(cell)
    )
    comma = marks[","] > marks["."]
    if not marks[","] and not marks["."]:
        comma = dialect.delimiter == b";" and not any("." in cell for cell in numbers)
    return replace(reading, dialect=replace(dialect, newline=newline, decimal_comma=comma))
