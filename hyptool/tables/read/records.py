"""A table's first records, split one by one in a dialect that is only on trial."""

import re
from dataclasses import dataclass
from functools import cache

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError
from hyptool.tables.dialect import Dialect, unquoted

MOST_COLUMNS = 1_000_000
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
    blank_lines, seen = _blank_lines(dialect), 0
    while start < len(head) and len(records) < (FEWEST_RECORDS if seen > ENOUGH_CELLS else MOST_RECORDS):
        if blank := blank_lines.match(head, start):
            start = blank.end()
        cells, end = _split_record(head, start, dialect)
        if len(cells) > MOST_COLUMNS and (dialect.aligned or dialect.delimiter != b" "):  # not mere padding
            raise HyptoolError(f"found over {MOST_COLUMNS:,} columns. Put each test or value in a row.")
        if any(texts := [text.strip() for text in as_text(b"\0".join(cells)).split("\0")]):
            records.append(Record(start, end, texts, head[start:end].lstrip().startswith(b"#")))
        start, seen = end, seen + len(cells)
    return records


def without_comments(records: list[Record]) -> list[Record]:
    """Those that do not start with `#`. But if all do, they are rows with ids such as #1001."""
    return [record for record in records if not record.comment] or records


def _split_record(head: bytes, start: int, dialect: Dialect) -> tuple[list[bytes], int]:
    end = head.find(dialect.newline, start) + 1 or len(head)
    if b'"' not in (line := head[start:end].rstrip(b"\r\n")):
        return line.split(None if dialect.aligned else dialect.delimiter, MOST_COLUMNS), end
    cells = []
    for match in _cell_pattern(dialect).finditer(head, start):
        cells.append(unquoted(match["cell"].rstrip(b"\r")))
        if match["last"] is not None or len(cells) > MOST_COLUMNS:
            break
    return cells, match.end()


def _blank_lines(dialect: Dialect) -> re.Pattern[bytes]:
    delimiter, newline = re.escape(dialect.delimiter), re.escape(dialect.newline)
    return re.compile(rb'(?:(?:(?!%b)[\s%b]|""(?!"))*+%b)++' % (newline, delimiter, newline))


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
