"""A table's first records, split one by one in a dialect that is only on trial."""

import re
from dataclasses import dataclass
from functools import cache

from hyptool.tables.dialect import Dialect, as_text, unquoted

MOST_RECORDS = 120
FEWEST_RECORDS = 40
ENOUGH_CELLS = 2000

_ALL_BUT_THE_LAST_COMMENT = re.compile(rb"(?:\s*+#[^\r\n]*+[\r\n]++(?=\s*+#))*+")


@dataclass(frozen=True)
class Record:
    start: int
    end: int
    cells: list[str]
    comment: bool


def first_records(head: bytes, start: int, dialect: Dialect) -> list[Record]:
    """Those that are not blank. Of the comments on top, only the last could be a header."""
    if comments := _ALL_BUT_THE_LAST_COMMENT.match(head, start):
        start = comments.end()
    records: list[Record] = []
    cells: list[bytes] = []
    seen = 0
    for match in _cell_pattern(dialect).finditer(head, start):
        cells.append(match["cell"])
        if match["last"] is None:
            continue
        line = as_text(b"\0".join(unquoted(cell.rstrip(b"\r")) for cell in cells))
        if any(texts := [text.strip() for text in line.split("\0")]):
            records.append(Record(start, match.end(), texts, cells[0].lstrip().startswith(b"#")))
        start, seen, cells = match.end(), seen + len(cells), []
        if len(records) >= (FEWEST_RECORDS if seen > ENOUGH_CELLS else MOST_RECORDS):
            break
    return records


@cache
def _cell_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    delimiter, newline = re.escape(dialect.delimiter), re.escape(dialect.newline)
    in_quotes, last = rb'"(?:[^"]++|"")*+"', rb"(?P<last>%b|\Z)" % newline
    if dialect.aligned:
        gap = rb"(?:(?!%b)[\0- ])*+" % newline
        return re.compile(rb"%b(?P<cell>(?:%b)?[^\0- ]*+)%b%b?" % (gap, in_quotes, gap, last))
    padding = b"" if dialect.delimiter == b" " else b" *+"
    cell = rb"(?P<cell>(?:%b%b)?[^%b%b]*+)" % (padding, in_quotes, delimiter, newline)
    return re.compile(rb"%b(?:%b|%b)" % (cell, delimiter, last))
