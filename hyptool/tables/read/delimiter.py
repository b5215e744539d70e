"""Finds a table's delimiter from the shape of its first lines. What the columns are called plays no part.

Each delimiter that splits most rows is a candidate. But any text has spaces, so they drop out if tabs split
the rows evenly, or commas or semicolons every line. In order of importance, the best candidate:

1. splits every line evenly, and some of the cells are then numbers. For spaces this counts only if there is
   no header, since a title has spaces too;
2. splits every line evenly (not spaces), or else a header above rows with numbers. This tells a delimiter
   from a character that the cells merely hold;
3. splits all the rows evenly;
4. comes first among tab, semicolon, comma, pipe, a single space and aligned spaces.

With no candidate, the table has one column. Without a header, pipes and spaces may tie, which is an error.
"""

import re
from dataclasses import dataclass
from statistics import multimode

from hyptool.errors import HyptoolError
from hyptool.tables.dialect import NO_DELIMITER, Dialect
from hyptool.tables.read.decimal_mark import LIKE_A_NUMBER, WITH_DECIMAL_COMMA
from hyptool.tables.read.header import Hints, header_and_rows
from hyptool.tables.read.records import Record, first_records, without_comments

TAB, SEMICOLON, COMMA, PIPE, SPACE = b"\t", b";", b",", b"|", b" "


@dataclass(frozen=True)
class Split:
    """The first lines, split in one dialect."""

    dialect: Dialect
    lines: list[Record]  # the header, the rows, and any titles right above them
    header: Record | None
    rows: list[Record]
    width: int  # of most rows
    header_is_prose: bool  # a space follows each of its commas, as in `Weight, kg`, but none in the rows

    @property
    def on_spaces(self) -> bool:
        return self.dialect.delimiter == SPACE

    def splits_every_line(self) -> bool:
        return all(len(line.cells) == self.width for line in self.lines)

    def splits_rows_evenly(self) -> bool:
        return all(len(row.cells) == self.width for row in self.rows)

    def splits_header(self) -> bool:
        """Whether the header has a name for each column, or for all but the first, as in R."""
        first_cells = self.rows[0].cells if self.rows else []
        if len(first_cells) == 1 and first_cells[0].isidentifier():
            return False  # a lone word heads a single column, and the supposed header is a title above it
        names = len(self.header.cells) if self.header else 0
        return names > 1 and names in (self.width, self.width - 1)

    def has_numbers(self) -> bool:
        return any(LIKE_A_NUMBER.fullmatch(cell) for row in self.rows for cell in row.cells)

    def rules_out_spaces(self) -> bool:
        if self.dialect.delimiter == TAB:
            return self.splits_rows_evenly()
        return self.dialect.delimiter in (COMMA, SEMICOLON) and self.splits_every_line()

    def rank(self) -> tuple[bool, bool, bool]:
        """Returns whether it meets points 1, 2 and 3 of the module's docstring. Larger is better."""
        every_line, numbers = self.splits_every_line(), self.has_numbers()
        return (
            every_line and numbers and not (self.on_spaces and self.header),
            (every_line and not self.on_spaces) or (self.splits_header() and numbers),
            self.splits_rows_evenly(),
        )


def find_delimiter(head: bytes, newline: bytes, decimal: str | None) -> Dialect:
    """Returns the dialect that best splits these whole lines. `decimal` is "point", "comma" or None."""
    dialects = [Dialect(delimiter, newline=newline) for delimiter in (TAB, SEMICOLON, COMMA, PIPE, SPACE)]
    dialects.append(Dialect(SPACE, aligned=True, newline=newline))
    splits = (_split(head, dialect) for dialect in dialects if dialect.delimiter in head)
    candidates = [split for split in splits if split and _is_candidate(split, decimal)]
    if any(split.rules_out_spaces() for split in candidates):
        candidates = [split for split in candidates if not split.on_spaces]
    if not candidates:
        return Dialect(NO_DELIMITER, newline=newline)
    best = max(candidates, key=Split.rank)  # the first of equals
    if best.dialect.delimiter == PIPE and not best.header and any(map(_leaves_pipes_in_names, candidates)):
        raise HyptoolError(
            "the rows split evenly both on pipes and on spaces, as in 'gi|123|x 0.5'. Add a header that "
            "shows which separates the columns."
        )
    return best.dialect


def _leaves_pipes_in_names(split: Split) -> bool:
    """Whether spaces split every line into numbers and names, and do not just pad pipes."""
    cells = (cell for row in split.rows for cell in row.cells)
    pads_a_pipe = any(cell.count("|") == 1 and cell != cell.strip("|") for cell in cells)
    return split.on_spaces and split.rank()[0] and not pads_a_pipe


def _split(head: bytes, dialect: Dialect) -> Split | None:
    if not (records := first_records(head, 0, dialect)):
        return None
    header, rows = header_and_rows(records, Hints())  # with no hints, so that no name plays a part
    # A record ends after its line break, so a gap before the next one is a blank line.
    if header and all(record.end < header.start for record in records if record.start < header.start):
        records = [header, *rows]  # a blank line sets any titles apart
    lines, rows = without_comments(records), without_comments(rows)
    width = max(multimode(len(record.cells) for record in rows or lines))
    header_text = head[header.start : header.end] if header else b""
    header_is_prose = header_text.count(b", ") == header_text.count(b",") > 0
    spaced_rows = bool(rows) and b", " in head[rows[0].start : rows[-1].end]
    return Split(dialect, lines, header, rows, width, header_is_prose and not spaced_rows)


def _is_candidate(split: Split, decimal: str | None) -> bool:
    if split.width == 1:
        return False
    if split.on_spaces:
        return _spaces_separate(split)
    if split.dialect.delimiter == COMMA:
        return _commas_separate(split, decimal)
    return True


def _spaces_separate(split: Split) -> bool:
    """Whether spaces separate cells: not if they pad them, or stand inside values such as `5 %`."""
    cells = [cell for line in [split.header, *split.rows] if line for cell in line.cells]
    if not split.dialect.aligned and any(not cell or "\t" in cell for cell in cells):
        return False  # the spaces come in runs, or pad cells that tabs separate
    unsplit = sum(len(row.cells) == 1 for row in split.rows)
    if split.rows and 2 * unsplit >= len(split.rows):
        return False  # a single column, some of whose cells have a space
    if split.rows and all(LIKE_A_NUMBER.fullmatch(" ".join(row.cells)) for row in split.rows):
        return False
    return split.has_numbers() or split.splits_every_line()


def _commas_separate(split: Split, decimal: str | None) -> bool:
    """Whether commas separate cells: not if they belong to numbers, as in `0,05` or `1,234.5`.

    A header that they split shows that they do, unless it is prose, such as a title or a name with its unit.
    """
    rows = [",".join(row.cells) for row in split.rows]
    words = [word for row in rows for word in re.split(r"[\s;|]", row) if "," in word]
    decimal_commas = decimal != "point" and all(map(WITH_DECIMAL_COMMA.fullmatch, words))
    if split.splits_header():
        return not (split.header_is_prose and words and decimal_commas)
    named_list = split.header and all(map(LIKE_A_NUMBER.fullmatch, rows))
    return not (named_list or decimal_commas)
