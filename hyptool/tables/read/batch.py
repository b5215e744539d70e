"""A batch of a table's rows, from which a column is read as numbers, labels or text.

The text is split into cells on first use, and only the columns asked for are converted. Errors name the
file, line and column. This class reads delimited text; its subclasses read JSON and Parquet.
"""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError, quoted, worded
from hyptool.numerics.double_double import LN_10
from hyptool.tables.bytes.cells import Cells, Floats, Indices, Mask, Rows, join, with_margin
from hyptool.tables.bytes.fields import Fields, MalformedError, contents, end_of_records, split, without_blank
from hyptool.tables.dialect import Layout, unquoted
from hyptool.tables.read.decimal_mark import doubtful_number, shows_other_mark
from hyptool.tables.read.labels import LONGEST_LABEL, Labels, distinct
from hyptool.tables.read.mark_ledger import MarkLedger, doubtful_rows
from hyptool.tables.read.values import MISSING, exact_value, plain_numbers

FIRST_ROW_SLACK = 1000  # lines; a live pipe's small batches before this are not taken for a long table
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
TOTAL_TOLERANCE = 1e-3  # relative; a spreadsheet may have saved its cells rounded
BOTH_MARKS = worded(
    "which could hold decimals or thousands, since its column has both marks. Keep to one mark, and name it "
    "with `decimal`."
)
_ANY_EXPONENT = Context(prec=20, Emin=MIN_EMIN, Emax=MAX_EMAX)  # with more digits than a double has


class RowBatch:
    """The rows in `block`, which is the text of whole records and starts on line `first_line` of the file.

    Columns and rows count from 0, within the batch. Blank lines are not rows. An argument `rows` selects
    some of them, as an index of a NumPy array does.
    """

    def __init__(self, layout: Layout, block: bytes, first_line: int) -> None:
        self.layout = layout
        self.first_line = first_line
        self._block = block
        self._fields: Fields | None = None
        self._records: Cells | None = None
        self.marks = MarkLedger()  # of the columns that have been read as numbers

    @property
    def block(self) -> bytes:
        return self._block

    @property
    def fields(self) -> Fields:
        """Where each cell of each row lies in the block."""
        if self._fields is None:  # cached_property would hold one lock for all batches
            self._fields = self._split()
        return self._fields

    def _split(self) -> Fields:
        """Splits the block into cells, or raises an error that quotes the first malformed line."""
        try:
            if 0 in self.block:
                raise MalformedError(self.block.index(0), "it holds a zero byte. Is the file damaged?")
            return without_blank(split(self.block, self.layout.dialect, len(self.layout.names)))
        except MalformedError as fault:
            newline = self.layout.dialect.line_break
            start = self.block.rfind(newline, 0, fault.position) + 1
            record = as_text(self.block[start : self.block.find(newline, start)].rstrip(b"\r"))
            place = self._place(self.first_line + self.block.count(newline, 0, start))
            raise HyptoolError(f"{place}: found {quoted(record)}, but {fault.problem}") from None

    def __len__(self) -> int:
        return len(self.fields)

    def records(self) -> Cells:
        """Returns the text of each whole row, without its line end."""
        return self.fields.records() if self._records is None else self._records

    def up_to(self, length: int) -> "RowBatch":
        """Returns a batch of the whole rows within the first `length` bytes of the block."""
        end = end_of_records(self.block[:length], self.layout.dialect)
        return RowBatch(self.layout, self.block[:end], self.first_line)

    def repeated(self, times: int) -> "RowBatch":
        """Returns a batch with each row so many times in turn. It is for writing, as its lines are lost."""
        records = self.records()[np.repeat(np.arange(len(self)), times)]
        return RowBatch(self.layout, join([records, self.layout.dialect.newline]).tobytes(), self.first_line)

    def positions(self) -> NDArray[Any]:
        """Returns where the rows lie in the block, compactly, for `reuse_positions` in a second pass.

        For each row there are two numbers, mostly of one byte each: the gap before it, and its length.
        """
        edges = np.zeros(2 * len(self) + 1, np.int32)
        edges[1::2] = self.fields.firsts
        edges[2::2] = self.fields.ends[:, -1]
        steps = np.diff(edges)
        return steps.astype(np.min_scalar_type(steps.max(initial=0)))

    def reuse_positions(self, positions: NDArray[Any]) -> None:
        """Takes the `positions` from an earlier pass, so that `records` need not split the block again."""
        starts = np.cumsum(positions, dtype=np.intp)[::2].copy()
        lengths = positions[1::2].astype(np.intp)
        self._records = Cells(with_margin(self.block), starts, lengths)

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        """Returns a column's cells as they came, with any quotes."""
        return self.fields.column(column, rows)

    def holds_text(self, column: int) -> bool:
        """Whether the file itself says that these cells are text, even where they look like numbers.

        Delimited text never does. Batches of formats that have types override this.
        """
        return False

    def in_utf8(self) -> "RowBatch":
        """Returns the same rows, with any Windows-1252 bytes turned into UTF-8."""
        if self.block.isascii():
            return self
        block = as_text(self.block).encode()
        if block == self.block:
            return self
        return RowBatch(self.layout, block, self.first_line)

    def lines(self) -> Indices:
        """Returns the line of the file on which each row starts."""
        breaks = self.fields.data == ord(self.layout.dialect.line_break)
        if np.count_nonzero(breaks) == len(self):  # no blank lines, and no line breaks in cells
            return np.arange(self.first_line, self.first_line + len(self))
        return self.first_line + np.searchsorted(np.flatnonzero(breaks), self.fields.firsts)

    def text(self, column: int, row: int) -> str:
        """Returns the text of one cell, without quotes and outer spaces."""
        (cell,) = self.cells(column, slice(row, row + 1)).tolist()
        return as_text(unquoted(cell)).strip()

    def numbers(self, column: int, words: Mapping[str, int] = {}) -> Floats:
        """Returns a column as the nearest doubles, with NaN for missing cells.

        `words` gives the number that a lower-case word stands for. Any other text is an error.
        """
        cells = contents(self.cells(column))
        values, others = plain_numbers(cells, self.layout.dialect.decimal_comma)
        if len(others):
            codes, exact = self._exact(column, others, words)
            values[others] = np.array(list(map(float, exact)))[codes]
        self._note_doubtful(column, cells, values)
        self.refuse_total(column, values)
        return values

    def _note_doubtful(self, column: int, cells: Cells, values: Floats) -> None:
        """Notes the first cell such as 1.234, which another batch's decimal comma would put in doubt."""
        dialect = self.layout.dialect
        if dialect.mark_is_certain or column in self.marks.earlier:
            return
        if len(rows := doubtful_rows(cells, values, "," if dialect.decimal_comma else ".")):
            try:
                self.fail(int(rows[0]), column, BOTH_MARKS)
            except HyptoolError as error:  # only its message is kept, so that the batch can be freed
                self.marks.doubts[column] = error.message

    def refuse_underflow(self, column: int, values: Floats) -> None:
        """Raises an error for a cell, such as 1e-400, that is 0 only as a double."""
        if len(zeros := np.flatnonzero(values == 0)):
            for row in zeros[self.logs(column, zeros) != -np.inf]:
                self.fail(row, column, "which is too close to 0 to compute with. Keep values above 1e-308.")

    def refuse_total(self, column: int, values: Floats) -> None:
        """Raises an error if the last row says "Total" in its first cell and sums the rows above.

        A later batch of a long table lacks the earlier rows. There it is enough that no other row says so.
        """
        last = len(values) - 1
        if column == 0 or last < 0 or not _TOTAL.fullmatch(label := self.text(0, last)):
            return
        is_later_batch = self.first_line > self.layout.lines_above_rows() + FIRST_ROW_SLACK
        if is_later_batch and all(self.text(0, row) != label for row in range(last)):
            self.fail(last, column, "which is labelled as the total of the rows above. Remove that row.")
        if last < 2:  # a sum needs two rows above it
            return
        with np.errstate(all="ignore"):
            sums = np.nansum(values[:last]), np.nansum(self.with_emptied_cells(column, values)[:last])
        if any(math.isclose(values[last], each, rel_tol=TOTAL_TOLERANCE) for each in sums):
            self.fail(last, column, "which is the total of the rows above. Remove that row.")

    def with_emptied_cells(self, column: int, values: Floats) -> Floats:
        """Returns a column's `values`, with the file's numbers put back in the rows that do not count."""
        return values

    def decimals(self, column: int, rows: Rows) -> list[Decimal]:
        """Returns these cells as exact decimals, with NaN for missing ones."""
        codes, exact = self._exact(column, rows)
        return [exact[code] for code in codes.tolist()]

    def logs(self, column: int, rows: Rows) -> Floats:
        """Returns the natural logs of these cells, with NaN for negative and missing ones.

        A cell m * 10^e may be below the smallest double, so its log is found as log(m) + e * log(10).
        """
        codes, exact = self._exact(column, rows)
        exponents = [number.adjusted() for number in exact]
        mantissas = [
            float(number.scaleb(-e, _ANY_EXPONENT)) for number, e in zip(exact, exponents, strict=True)
        ]
        with np.errstate(divide="ignore", invalid="ignore"):
            powers = LN_10.times(np.array(exponents, np.float64))
            # The product is held in two doubles. Its small part is added first, so that it is not lost.
            logs = np.log(mantissas) + powers.rest + powers.rounded
        return np.asarray(logs, np.float64)[codes]

    def labels(self, column: int, missing: frozenset[str] = MISSING) -> Labels:
        """Returns a column as categories, in order of first appearance. The `missing` words get code -1."""
        return self._distinct(column, slice(None)).without(missing)

    def spellings(self, column: int) -> Labels:
        """Returns a column as categories whose names are the cells as they came, with quotes and spaces."""
        return self._as_labels(self.cells(column), column, slice(None))

    def refuse(self, bad: Mask, column: int, reason: str) -> None:
        """Calls `fail` for the first row that is `bad`, if there is one."""
        if bad.any():
            self.fail(int(bad.argmax()), column, reason)

    def fail(self, row: int, column: int | Sequence[int], reason: str) -> NoReturn:
        """Raises the error "FILE, line N, column NAME: found CELL, REASON" for one cell or several."""
        columns = column if isinstance(column, Sequence) else [column]
        place = self._place(self.lines()[row])
        if len(self.layout.names) > 1 and len(columns) == 1:
            place += f", column {quoted(self.layout.names[columns[0]])}"
        found = ", ".join(self.text(index, row) for index in columns)
        raise HyptoolError(worded("{}: found {}, {}", place, quoted(found), reason))

    def _place(self, line: int) -> str:
        word = self.layout.line_word
        return f"{self.layout.name}, {word} {line}" if word else self.layout.name

    def _distinct(self, column: int, rows: Rows) -> Labels:
        return self._as_labels(contents(self.cells(column, rows)), column, rows)

    def _as_labels(self, cells: Cells, column: int, rows: Rows) -> Labels:
        if cells.width() > LONGEST_LABEL:
            row = np.arange(len(self))[rows][np.argmax(cells.lengths > LONGEST_LABEL)]
            self.fail(row, column, f"but a number or label may have at most {LONGEST_LABEL:,} bytes.")
        return distinct(cells)

    def _exact(self, column: int, rows: Rows, words: Mapping[str, int] = {}) -> tuple[Indices, list[Decimal]]:
        """Returns each row's code, and the exact number for each code. Equal cells are parsed only once."""
        dialect = self.layout.dialect
        labels = self._distinct(column, rows)
        texts, exact = labels.texts(), []
        for code, text in enumerate(texts):
            cell = str(words.get(text.lower(), text))
            try:
                exact.append(
                    exact_value(cell, dialect.decimal_comma, dialect.mark_is_certain, dialect.mark_is_assumed)
                )
            except HyptoolError as error:
                first_row = np.arange(len(self))[rows][np.argmax(labels.codes == code)]
                self.fail(first_row, column, error.message)
        other_mark = "." if dialect.decimal_comma else ","
        if not dialect.mark_is_certain and any(other_mark in text for text in texts):
            self._refuse_both_marks(column)
        return labels.codes, exact

    def _refuse_both_marks(self, column: int) -> None:
        """Raises an error for a cell such as 1.234, if another of its column shows a decimal comma."""
        labels = self._distinct(column, slice(None))
        texts = labels.texts()
        if doubtful := doubtful_number(texts, self.layout.dialect):
            self.refuse(labels.codes == texts.index(doubtful), column, BOTH_MARKS)
        if shows_other_mark(texts, self.layout.dialect):
            self.marks.contrary.add(column)
