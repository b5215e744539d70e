"""Tells a table's header from the titles above it and the rows below it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import multimode

from hyptool.tables.read.records import Record
from hyptool.tables.read.values import MISSING

# Also what is only meant as a number, such as <0.001: it must be refused, and not taken for a name.
_NEARLY_NUMBER = re.compile(r"[<>=~\u2264\u2265\s]*[-+\u2212]?(?:[.,]?\d[\d.,e+\-/*%\s]*|inf|infinity)")
# A number with a slip or a unit, as in 0.0l, $5 and p<0.01, or a stand-in for one.
_SPOILT_DECIMAL = re.compile(r"(?:p?\W*\d+[.,]\d|p\s*[<>=]\s*\.\d|o\.\d).*")
_SPOILT_ALONE = re.compile(r"\W*\d(?!.*[^\W\d_]{3}).*|[^\w#]+|none|missing|n\.?[sd]\.?")
_NUMBERED_ID = re.compile(r"#\d+")
_SPREADSHEET_ERROR = re.compile(r"#[a-z/0]+[!?]")


@dataclass(frozen=True)
class Hints:
    """What the command expects."""

    is_name: Callable[[str], bool] = lambda name: False
    labels: frozenset[str] = frozenset()  # in lower case
    several_columns: bool = False

    def is_value(self, cell: str) -> bool:
        word = cell.lower()
        listed = word in MISSING or word in self.labels
        return bool(word and (listed or _NEARLY_NUMBER.fullmatch(word) or _SPREADSHEET_ERROR.fullmatch(word)))

    def has_value(self, record: Record) -> bool:
        return any(map(self.is_value, record.cells))

    def has_name(self, record: Record) -> bool:
        return any(self.is_name(cell) or self.is_name(cell.lstrip("# ")) for cell in record.cells)


def header_and_rows(records: list[Record], hints: Hints) -> tuple[Record | None, list[Record]]:
    """The header is the first line that is no title, with a name that the command knows if any has one."""
    if _is_numbered_by_pandas(records):
        return records[0], records[1:]
    first_row = _first_row(records, hints)
    width = len(records[min(first_row, len(records) - 1)].cells)
    records = [_without_lone_hash(record, width) for record in records]
    wide = [index for index, record in enumerate(records) if len(record.cells) in (width, width - 1)]
    named = [
        index
        for index in wide
        if (index < first_row or _follows_settings(records, index, width, hints))
        and hints.has_name(records[index])
        and not _is_under_header(records, index, width, hints)
    ]
    # A line of another width comes last: it is ragged, and reading the rows will say so.
    for candidates in (named, [index for index in wide if index < first_row], range(first_row)):
        untitled = [index for index in candidates if not _is_title(records, index, width, hints)]
        for index in untitled or named:
            if not hints.has_name(records[index]) and _is_spoilt_row(records[index], width):
                return None, records[index:]
            return records[index], records[index + 1 :]
    return None, records[first_row:] or records[-1:]


def is_annotation(row: Record, columns: Sequence[int], hints: Hints) -> bool:
    """Whether a row starts with `#` and has no value in these columns. An id such as #1001 starts a row."""
    cells = [row.cells[index].lower() for index in columns if index < len(row.cells)]
    has_value = any(hints.is_value(cell) or _SPOILT_DECIMAL.fullmatch(cell) for cell in cells)
    return row.comment and not has_value and not _NUMBERED_ID.fullmatch(row.cells[0])


def _is_numbered_by_pandas(records: list[Record]) -> bool:
    """Columns and rows without names are numbered from 0, and such a header is not a row with p = 0."""
    first, *names = records[0].cells
    numbered = not first and names == [str(number) for number in range(len(names))]
    return numbered and len(records) > 1 and records[1].cells[0] == "0"


def _is_spoilt_row(record: Record, width: int) -> bool:
    """A first row with a fault must be refused like any other, and not be lost as the header."""
    cells = [cell.lower() for cell in record.cells]
    alone = width == 1 and _SPOILT_ALONE.fullmatch(cells[0])
    return bool(alone) or any(map(_SPOILT_DECIMAL.fullmatch, cells))


def _without_lone_hash(record: Record, width: int) -> Record:
    """NumPy writes `# x y`."""
    spare = record.cells[0] == "#" and len(record.cells) == width + 1
    return replace(record, cells=record.cells[1:]) if spare else record


def _first_row(records: list[Record], hints: Hints) -> int:
    """The first record that looks like those further down: as wide, and with values where they have them."""
    lower = records[len(records) // 2 :]
    width = max(multimode(len(record.cells) for record in lower))
    full = [record.cells for record in lower if len(record.cells) == width][-10:]
    numeric = [at for at in range(width) if 2 * sum(hints.is_value(row[at]) for row in full) >= len(full)]
    for index, record in enumerate(records):
        if len(record.cells) == width and (not record.comment or hints.is_value(record.cells[0])):
            filled = [record.cells[at] for at in numeric if record.cells[at]]
            if all(map(hints.is_value, filled or record.cells)):
                return index
    return len(records)


def _follows_settings(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    """Lines such as `alpha,0.05` may stand above a header, but rows must never be taken for them."""
    if hints.has_value(records[index]) or index in (0, len(records) - 1):
        return False
    set_apart = records[index].start > records[index - 1].end
    full = any(len(record.cells) == width and record.cells[-1] for record in records[:index])
    repeated = any(map(hints.has_name, records[:index]))
    return not repeated and (not full or (set_apart and width > 1))


def _is_under_header(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    """Whether a line with a known name in it is merely a row, under a full line of other names."""
    record, below = records[index], records[min(index + 1, len(records) - 1)]
    if hints.has_value(below) and not hints.has_value(record):
        return False
    return any(
        len(above.cells) == width
        and not (above.comment or hints.has_value(above) or _is_title(records, at, width, hints))
        for at, above in enumerate(records[:index])
    )


def _is_title(records: list[Record], index: int, width: int, hints: Hints) -> bool:
    record, below = records[index], records[min(index + 1, len(records) - 1)]
    cells, words_below = record.cells, below is not record and not hints.has_value(below)
    if record.comment:
        return words_below or len(cells) != width or (width == 1 and " " in cells[0].lstrip("# "))
    set_apart = below.start > record.end
    if not words_below:
        return set_apart and len(cells) == 1 < len(below.cells)
    padded = 2 * sum(map(bool, cells)) <= width or (not cells[-1] and bool(below.cells[-1]))
    wordier = width == 1 and " " in cells[0] and " " not in below.cells[0]
    setting = any(map(hints.is_value, cells[1:]))
    return padded or wordier or set_apart or setting or len(cells) < len(below.cells)
