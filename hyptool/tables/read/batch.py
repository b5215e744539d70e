"""Some rows of a table, checked for shape, whose cells are read on demand."""

import math
import re
from collections.abc import Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.double_double import LN_10
from hyptool.tables.bytes.cells import Cells, Floats, Indices, Mask, Rows, with_margin
from hyptool.tables.bytes.fields import Fields, MalformedError, contents, end_of_records, split, without_blank
from hyptool.tables.dialect import Layout, unquoted
from hyptool.tables.read.labels import LONGEST_LABEL, Labels, distinct
from hyptool.tables.read.values import MISSING, exact_value, plain_numbers

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
_WIDE = Context(prec=20, Emin=MIN_EMIN, Emax=MAX_EMAX)


class RowBatch:
    """Columns and rows count from 0."""

    def __init__(self, layout: Layout, block: bytes, first_line: int) -> None:
        self.layout, self.first_line = layout, first_line
        self._block = block
        self._fields: Fields | None = None
        self._records: Cells | None = None

    @property
    def block(self) -> bytes:
        return self._block

    @property
    def fields(self) -> Fields:
        if self._fields is None:  # cached_property would hold one lock for all batches
            self._fields = self._split()
        return self._fields

    def _split(self) -> Fields:
        try:
            if 0 in self.block:
                raise MalformedError(self.block.index(0), "it holds a zero byte. Is the file damaged?")
            return without_blank(split(self.block, self.layout.dialect, len(self.layout.names)))
        except MalformedError as fault:
            newline = self.layout.dialect.newline[-1:]
            start = self.block.rfind(newline, 0, fault.position) + 1
            record = as_text(self.block[start : self.block.find(newline, start)].rstrip(b"\r"))
            place = self._place(self.first_line + self.block.count(newline, 0, start))
            raise HyptoolError(f"{place}: found {quoted(record)}, but {fault.problem}") from None

    def __len__(self) -> int:
        return len(self.fields)

    def records(self) -> Cells:
        return self.fields.records() if self._records is None else self._records

    def up_to(self, length: int) -> "RowBatch":
        """The whole rows within so many bytes of the block."""
        end = end_of_records(self.block[:length], self.layout.dialect)
        return RowBatch(self.layout, self.block[:end], self.first_line)

    def outline(self) -> NDArray[Any]:
        """The distances between the records' starts and ends: mostly two bytes for a row."""
        edges = np.zeros(2 * len(self) + 1, np.int32)
        edges[1::2], edges[2::2] = self.fields.firsts, self.fields.ends[:, -1]
        steps = np.diff(edges)
        return steps.astype(np.min_scalar_type(steps.max(initial=0)))

    def recall(self, outline: NDArray[Any]) -> None:
        """Takes the records from an earlier pass over the same rows, so that they are not split again."""
        starts = np.cumsum(outline, dtype=np.intp)[::2].copy()
        self._records = Cells(with_margin(self.block), starts, outline[1::2].astype(np.intp))

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        """As they came, with any quotes."""
        return self.fields.column(column, rows)

    def holds_text(self, column: int) -> bool:
        """Whether the file itself says that these cells are text, even where they look like numbers."""
        return False

    def in_utf8(self) -> "RowBatch":
        if self.block.isascii() or (block := as_text(self.block).encode()) == self.block:
            return self
        return RowBatch(self.layout, block, self.first_line)

    def lines(self) -> Indices:
        """The line on which each row starts."""
        breaks = self.fields.data == self.layout.dialect.newline[-1]
        if np.count_nonzero(breaks) == len(self):
            return np.arange(self.first_line, self.first_line + len(self))
        return self.first_line + np.searchsorted(np.flatnonzero(breaks), self.fields.firsts)

    def text(self, column: int, row: int) -> str:
        (cell,) = self.cells(column, slice(row, row + 1)).tolist()
        return as_text(unquoted(cell)).strip()

    def numbers(self, column: int, words: Mapping[str, int] = {}) -> Floats:
        """The nearest doubles, with NaN for missing cells. Text is an error, unless in `words`."""
        cells = contents(self.cells(column))
        values, others = plain_numbers(cells, self.layout.dialect.decimal_comma)
        if len(others):
            codes, exact = self._exact(column, others, words)
            values[others] = np.array(list(map(float, exact)))[codes]
        self._refuse_total(column, values)
        return values

    def _refuse_total(self, column: int, values: Floats) -> None:
        """A spreadsheet's last row may be its sum, which is no observation."""
        if column and len(values) > 2 and _TOTAL.fullmatch(self.text(0, len(values) - 1)):
            with np.errstate(all="ignore"):
                summed = math.isclose(values[-1], np.nansum(values[:-1]), rel_tol=1e-3)
            if summed:
                self.fail(len(values) - 1, column, "which is the total of the rows above. Remove that row.")

    def decimals(self, column: int, rows: Rows) -> list[Decimal]:
        """Exactly what these cells say. A missing one gives NaN."""
        codes, exact = self._exact(column, rows)
        return [exact[code] for code in codes.tolist()]

    def logs(self, column: int, rows: Rows) -> Floats:
        """The natural logs of these cells, which may be below the smallest double. NaN if negative."""
        codes, exact = self._exact(column, rows)
        exponents = [number.adjusted() for number in exact]
        mantissas = [float(number.scaleb(-e, _WIDE)) for number, e in zip(exact, exponents, strict=True)]
        with np.errstate(divide="ignore", invalid="ignore"):
            powers = LN_10.times(np.array(exponents, np.float64))
            logs = np.log(mantissas) + powers.rest + powers.rounded
        return np.asarray(logs, np.float64)[codes]

    def labels(self, column: int, missing: frozenset[str] = MISSING) -> Labels:
        """The cells as categories, in order of first appearance."""
        return self._distinct(column, slice(None)).without(missing)

    def refuse(self, bad: Mask, column: int, reason: str) -> None:
        """Stop at the first bad row, if there is one. The reason completes "found CELL, ..."."""
        if bad.any():
            self.fail(int(bad.argmax()), column, reason)

    def fail(self, row: int, column: int | Sequence[int], reason: str) -> NoReturn:
        columns = column if isinstance(column, Sequence) else [column]
        place = self._place(self.lines()[row])
        if len(self.layout.names) > 1 and len(columns) == 1:
            place += f", column {quoted(self.layout.names[columns[0]])}"
        found = ", ".join(self.text(index, row) for index in columns)
        raise HyptoolError(f"{place}: found {quoted(found)}, {reason}")

    def _place(self, line: int) -> str:
        word = self.layout.line_word
        return f"{self.layout.name}, {word} {line}" if word else self.layout.name

    def _distinct(self, column: int, rows: Rows) -> Labels:
        cells = contents(self.cells(column, rows))
        if cells.width() > LONGEST_LABEL:
            row = np.arange(len(self))[rows][np.argmax(cells.lengths > LONGEST_LABEL)]
            self.fail(row, column, f"but a number or label may have at most {LONGEST_LABEL:,} bytes.")
        return distinct(cells)

    def _exact(self, column: int, rows: Rows, words: Mapping[str, int] = {}) -> tuple[Indices, list[Decimal]]:
        """Each different cell is read once."""
        labels, exact, dialect = self._distinct(column, rows), [], self.layout.dialect
        for code, text in enumerate(labels.texts()):
            cell = str(words.get(text.lower(), text))
            try:
                exact.append(exact_value(cell, dialect.decimal_comma, dialect.mark_is_certain))
            except HyptoolError as error:
                self.fail(np.arange(len(self))[rows][np.argmax(labels.codes == code)], column, str(error))
        return labels.codes, exact
