"""Tells a table's header from the titles above it and the rows below it.

1. Find the first row of data: the first record that looks like those further down.
2. The candidates for the header are the records above it. Those with a column name that the command knows
   are preferred, and then those that are as wide as the rows.
3. The header is the first candidate that does not look like a title.
4. But if that looks like a row with a typing error, there is no header, so that the error gets reported.

A value is a cell that could be data: a number, a word for "missing", or a label that the command expects.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import multimode

from hyptool.tables.read.records import Record
from hyptool.tables.read.values import MISSING

SAMPLE_ROWS = 10  # the last records, which show which columns hold values

# These patterns are matched against cells in lower case.
# A number, or what is meant as one, such as <0.001: that must be refused later, and not be taken for a name.
_NEARLY_NUMBER = re.compile(r"[<>=~\u2264\u2265\s]*[-+\u2212]?(?:[.,]?\d[\d.,e+\-/*%\s]*|inf|infinity)")
# A decimal with a typing error or a unit, as in 0.0l, o.5, $5.20 and p<0.01.
_MALFORMED_DECIMAL = re.compile(r"(?:p?\W*\d+[.,]\d|p\s*[<>=]\s*\.\d|o\.\d).*")
# In a table of one column, also a digit with no word after it ($5), mere punctuation, or "none" and the like.
_MALFORMED_LIST_VALUE = re.compile(r"\W*\d(?!.*[^\W\d_]{3}).*|[^\w#]+|none|missing|n\.?[sd]\.?")
_NUMBERED_ID = re.compile(r"#\d+")
_SPREADSHEET_ERROR = re.compile(r"#[a-z/0]+[!?]")  # such as #DIV/0!


@dataclass(frozen=True)
class Hints:
    """What the command expects of a table, which helps to tell names from values."""

    is_name: Callable[[str], bool] = lambda name: False  # whether it knows a column of this name
    labels: frozenset[str] = frozenset()  # words that are values, in lower case
    several_columns: bool = False  # the user asked for a second column, so `1,5` is two cells and not 1.5
    required: frozenset[str] = frozenset()  # a line with all these cells is the header, even of numbers

    def is_value(self, cell: str) -> bool:
        word = cell.lower()
        listed = word in MISSING or word in self.labels
        return bool(word and (listed or _NEARLY_NUMBER.fullmatch(word) or _SPREADSHEET_ERROR.fullmatch(word)))

    def has_value(self, record: Record) -> bool:
        return any(map(self.is_value, record.cells))

    def has_name(self, record: Record) -> bool:
        return any(self.is_name(cell) or self.is_name(cell.lstrip("# ")) for cell in record.cells)


def header_and_rows(records: list[Record], hints: Hints) -> tuple[Record | None, list[Record]]:
    """Returns the header, or None if there is none, and the rows among a table's first records."""
    if _is_numbered_by_pandas(records):
        return records[0], records[1:]
    for place, record in enumerate(records):
        if hints.required and hints.required.issubset(record.cells):
            return record, records[place + 1 :]
    first_row = _first_row(records, hints)
    width = len(_at_or_last(records, first_row).cells)
    records = [_without_lone_hash(record, width) for record in records]
    index = _header_index(records, first_row, width, hints)
    if index is None:
        return None, records[first_row:] or records[-1:]  # with no row, reading the last line names the fault
    if not hints.has_name(records[index]) and _is_malformed_row(records[index], width):
        return None, records[index:]
    return records[index], records[index + 1 :]


def _header_index(records: list[Record], first_row: int, width: int, hints: Hints) -> int | None:
    """Returns the index of the best candidate for the header, or None. The rows have `width` cells."""
    # R's header is one cell short, since it gives the row names no name.
    fitting = [index for index, record in enumerate(records) if len(record.cells) in (width, width - 1)]
    named = [
        index
        for index in fitting
        if (index < first_row or _follows_settings(records, index, width, hints))
        and hints.has_name(records[index])
        and not _is_under_header(records, index, width, hints)
    ]
    # A line of another width comes last: the table is then ragged, and reading the rows will say so.
    unnamed = [index for index in fitting if index < first_row] + list(range(first_row))
    for index in named or unnamed:
        if not _is_title(records, index, width, hints):
            return index
    return named[0] if named else None  # a known name counts for more than the looks of a title


def _at_or_last(records: list[Record], index: int) -> Record:
    return records[min(index, len(records) - 1)]


def is_annotation(row: Record, columns: Sequence[int], hints: Hints) -> bool:
    """Whether a row starts with `#` and has no value in these columns. An id such as #1001 starts a row."""
    cells = [row.cells[index].lower() for index in columns if index < len(row.cells)]
    has_value = any(hints.is_value(cell) or _MALFORMED_DECIMAL.fullmatch(cell) for cell in cells)
    return row.comment and not has_value and not _NUMBERED_ID.fullmatch(row.cells[0])


def _is_numbered_by_pandas(records: list[Record]) -> bool:
    """Whether the table starts with `,0,1` above row `0`: a header of pandas, not a row of values."""
    first, *names = records[0].cells
    numbered = not first and names == [str(number) for number in range(len(names))]
    return numbered and len(records) > 1 and records[1].cells[0] == "0"


def _is_malformed_row(record: Record, width: int) -> bool:
    """Whether a record looks like a row with a faulty number, which must not be lost as the header."""
    cells = [cell.lower() for cell in record.cells]
    if width == 1 and _MALFORMED_LIST_VALUE.fullmatch(cells[0]):
        return True
    return any(map(_MALFORMED_DECIMAL.fullmatch, cells))


def _without_lone_hash(record: Record, width: int) -> Record:
    """Returns the record without a first cell `#` that makes it too wide. NumPy writes `# x y`."""
    spare = record.cells[0] == "#" and len(record.cells) == width + 1
    return replace(record, cells=record.cells[1:]) if spare else record


def _first_row(records: list[Record], hints: Hints) -> int:
    """Returns the index of the first record that has the width, and values in the columns, of later ones.

    If there is none, it returns the count of records.
    """
    lower_half = records[len(records) // 2 :]
    width = max(multimode(len(record.cells) for record in lower_half))
    sample = [record.cells for record in lower_half if len(record.cells) == width][-SAMPLE_ROWS:]
    value_columns = [
        column
        for column in range(width)
        if 2 * sum(hints.is_value(cells[column]) for cells in sample) >= len(sample)
    ]
    for index, record in enumerate(records):
        if len(record.cells) == width and (not record.comment or hints.is_value(record.cells[0])):
            filled = [record.cells[column] for column in value_columns if record.cells[column]]
            # Where those columns are all empty, every cell of the record must be a value.
            if all(map(hints.is_value, filled or record.cells)):
                return index
    return len(records)


def _follows_settings(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    """Whether the records above this one are settings, such as `alpha,0.05`, that only look like rows."""
    if hints.has_value(records[index]) or index in (0, len(records) - 1):
        return False
    above = records[:index]
    if any(map(hints.has_name, above)):
        return False  # it is a repeated header
    # A spreadsheet pads a setting with empty cells, so only a full line could be a row.
    could_be_rows = any(len(record.cells) == width and record.cells[-1] for record in above)
    blank_line_above = records[index].start > above[-1].end
    # In a single column, a blank line is a missing value, and sets nothing apart.
    return not could_be_rows or (blank_line_above and width > 1)


def _is_under_header(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    """Whether a line with a known name in it is merely a row, under a full line of other names."""
    record, below = records[index], _at_or_last(records, index + 1)
    if hints.has_value(below) and not hints.has_value(record):
        return False  # words right above values are the header
    return any(
        len(above.cells) == width
        and not (above.comment or hints.has_value(above) or _is_title(records, above_index, width, hints))
        for above_index, above in enumerate(records[:index])
    )


def _is_title(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    """Whether a record is a title, a comment or a setting, judged by its shape and by the record below it."""
    record, below = records[index], _at_or_last(records, index + 1)
    cells = record.cells
    below_could_be_header = below is not record and not hints.has_value(below)
    if record.comment:  # `#CHROM POS` above rows is a header; `# Made by X` is not
        is_sentence = width == 1 and " " in cells[0].lstrip("# ")
        return below_could_be_header or len(cells) != width or is_sentence
    blank_line_below = below.start > record.end
    if not below_could_be_header:  # only a lone cell, set apart from a wider table, is then a title
        return blank_line_below and len(cells) == 1 and len(below.cells) > 1
    # A spreadsheet pads a title with empty cells to the width of the table.
    padded = 2 * sum(map(bool, cells)) <= width or (not cells[-1] and bool(below.cells[-1]))
    # In a single column: `Run of 3 May` above `weight`.
    sentence_above_name = width == 1 and " " in cells[0] and " " not in below.cells[0]
    is_setting = any(map(hints.is_value, cells[1:]))  # such as `alpha,0.05`
    return padded or sentence_above_name or blank_line_below or is_setting or len(cells) < len(below.cells)
