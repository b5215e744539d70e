"""Splits a table's first records into cells, so that a dialect can be tried on them.

A record is a line, or several if a quoted cell spans them. Unlike the splitter for the rows, this one is
slow, but accepts records of any width, as titles and a wrong delimiter give.
"""

import re
from dataclasses import dataclass
from functools import cache

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError
from hyptool.tables.dialect import Dialect, unquoted

MOST_COLUMNS = 1_000_000
# How many records are split: the most, or as few as the fewest once they have given enough cells.
MOST_RECORDS = 120
FEWEST_RECORDS = 40
ENOUGH_CELLS = 2000

_ALL_BUT_THE_LAST_COMMENT = re.compile(rb"(?:\s*+#[^\r\n]*+[\r\n]++(?=\s*+#))*+")


@dataclass(frozen=True)
class Record:
    start: int  # its position in the text
    end: int  # just after its line end
    cells: list[str]  # without quotes and outer spaces
    comment: bool  # it starts with `#`


def first_records(head: bytes, start: int, dialect: Dialect) -> list[Record]:
    """Returns the first records of `head` from position `start`, without the blank ones.

    Of the comments on top only the last is returned, since only that could be a header.
    """
    if comments := _ALL_BUT_THE_LAST_COMMENT.match(head, start):
        start = comments.end()
    records: list[Record] = []
    blank_lines = _blank_lines(dialect)
    cell_count = 0
    while start < len(head) and len(records) < MOST_RECORDS:
        if cell_count > ENOUGH_CELLS and len(records) >= FEWEST_RECORDS:
            break
        if blank := blank_lines.match(head, start):
            start = blank.end()
        cells, end = _split_record(head, start, dialect)
        may_be_padding = dialect.delimiter == b" " and not dialect.aligned
        if len(cells) > MOST_COLUMNS and not may_be_padding:
            raise HyptoolError(f"found over {MOST_COLUMNS:,} columns. Put each test or value in a row.")
        texts = [text.strip() for text in as_text(b"\0".join(cells)).split("\0")]  # decodes all in one call
        if any(texts):
            records.append(Record(start, end, texts, head[start:end].lstrip().startswith(b"#")))
        start = end
        cell_count += len(cells)
    return records


def without_comments(records: list[Record]) -> list[Record]:
    """Returns the records that do not start with `#`. If all do, they are rows with ids such as #1001."""
    return [record for record in records if not record.comment] or records


def _split_record(head: bytes, start: int, dialect: Dialect) -> tuple[list[bytes], int]:
    """Returns the cells of the record at `start`, and the position after its end."""
    end = head.find(dialect.newline, start) + 1 or len(head)
    line = head[start:end].rstrip(b"\r\n")
    if b'"' not in line:
        return line.split(None if dialect.aligned else dialect.delimiter, MOST_COLUMNS), end
    cells = []
    for match in _cell_pattern(dialect).finditer(head, start):
        cells.append(unquoted(match["cell"].rstrip(b"\r")))
        if match["last"] is not None or len(cells) > MOST_COLUMNS:
            break
    return cells, match.end()


def _blank_lines(dialect: Dialect) -> re.Pattern[bytes]:
    """Returns a pattern for a run of lines with nothing but spaces, delimiters and empty quotes."""
    delimiter, newline = re.escape(dialect.delimiter), re.escape(dialect.newline)
    return re.compile(rb'(?:(?:(?!%b)[\s%b]|""(?!"))*+%b)++' % (newline, delimiter, newline))


@cache
def _cell_pattern(dialect: Dialect) -> re.Pattern[bytes]:
    """Returns a pattern for one `cell` and what ends it. The group `last` matches at the record's end."""
    delimiter, newline = re.escape(dialect.delimiter), re.escape(dialect.newline)
    in_quotes = rb'"(?:[^"]++|"")*+"'
    last = rb"(?P<last>%b|\Z)" % newline
    if dialect.aligned:
        gap = rb"(?:(?!%b)[\0- ])*+" % newline  # spaces, tabs and other control bytes
        return re.compile(rb"%b(?P<cell>(?:%b)?[^\0- ]*+)%b%b?" % (gap, in_quotes, gap, last))
    padding = b"" if dialect.delimiter == b" " else b" *+"
    cell = rb"(?P<cell>(?:%b%b)?[^%b%b]*+)" % (padding, in_quotes, delimiter, newline)
    return re.compile(rb"%b(?:%b|%b)" % (cell, delimiter, last))
