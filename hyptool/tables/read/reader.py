"""Opens any table: delimited text, compressed or not, JSON Lines, Parquet or a spreadsheet."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from hyptool.errors import HyptoolError, located
from hyptool.tables.bytes.fields import end_of_records
from hyptool.tables.dialect import NO_DELIMITER, Dialect, Layout, quoted_cell
from hyptool.tables.read.header import Hints, is_annotation
from hyptool.tables.read.options import DEFAULT_OPTIONS, ReadOptions
from hyptool.tables.read.parts import Extent, Part, Store, TextPart, version_of
from hyptool.tables.read.sniff import Reading, sniff
from hyptool.tables.read.source import PATIENCE, ByteSource
from hyptool.tables.read.table import Table, format_suffix, is_position, plain_name

__all__ = ["ListTable", "Store", "Table", "open_table"]

BLOCK_BYTES = 1 << 21
MOST_LINES = 70_000  # in a block, since each row costs memory however short it is
HEAD_BYTES = 1 << 16
LONGEST_RECORD = 64 << 20  # also for all the lines above the header
FEWEST_ROWS = 10  # to judge the layout by
_SPREADSHEET_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:\{\s*+(?:["}]|\Z)|\[\s*+(?:[{\]]|\Z))')


@contextmanager
def open_table(
    path: str | os.PathLike[str] | None,
    known: Callable[[str], bool] = lambda name: False,
    column: str | int | None = None,
    bare: str = "x",
    live: bool = False,
    labels: Iterable[str] = (),
    block_bytes: int = BLOCK_BYTES,
    temp_dir: Path | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> Iterator[Table]:
    """The table in a file, or on stdin for None or `-`.

    The `known` names and the `column` asked for help to find the header, and `labels` are words that are
    values instead. A list without a header is named `bare`. If `live`, a pipe's rows come without delay.
    """
    numbered = column is not None and is_position(str(column))
    wanted = None if column is None or numbered else plain_name(str(column))
    hints = Hints(
        lambda name: bool(name) and (plain_name(name) == wanted or known(name)),
        frozenset(label.lower() for label in labels),
        several_columns=numbered and int(str(column)) > 1,
    )
    with closing(ByteSource(path, block_bytes, live)) as source:
        head = source.read(PATIENCE)
        while len(head) < 8 and b"\n" not in head and not source.ended:
            head += source.read(PATIENCE)
        if options.sheet is not None and not head.startswith(_SPREADSHEET_MARKS):
            raise HyptoolError(f"--sheet: {source.name} is not a spreadsheet. Drop it.")
        if head.startswith(b"PAR1\x15"):
            from hyptool.tables.read.parquet_reader import open_parquet

            with open_parquet(source, head, temp_dir) as table:
                yield table
        elif head.startswith(_SPREADSHEET_MARKS):
            from hyptool.tables.read.sheets import sheet_as_csv

            source.replace(sheet_as_csv(source.name, head + source.read_all(), hints, options.sheet))
            yield TextTable(source, b"", hints, bare, "row")
        elif _JSON_START.match(head):
            from hyptool.tables.read.json_lines import open_json

            with open_json(source, head, live, temp_dir) as table:
                yield table
        else:
            yield TextTable(source, head, hints, bare, "line", options.decimal)


class TextTable(Table):
    def __init__(
        self,
        source: ByteSource,
        head: bytes,
        hints: Hints,
        bare: str,
        line_word: str,
        decimal: str | None = None,
    ) -> None:
        self._source, self._hints = source, hints
        self.regular, self.size = source.regular, source.size
        head, mark, reading = _read_head(source, head, hints, decimal)
        if doubt := reading.doubt():
            raise HyptoolError(f"{source.name}: {doubt}")
        self.live = source.paused and len(head) < HEAD_BYTES // 2
        first = reading.header or reading.rows[0]
        self._offset = len(mark) + (first.end if reading.header else first.start)
        self._rest = head[self._offset :]
        self._reading = reading
        self._line = self.first_line = 1 + head.count(reading.dialect.newline[-1:], 0, self._offset)
        header = head[len(mark) + first.start : self._offset].rstrip(b"\r\n")
        self.layout = Layout(
            source.name,
            _names(reading, bare),
            reading.dialect,
            preamble=head[: len(mark) + first.start],
            header=header + reading.dialect.delimiter * reading.trailing,
            line_word=line_word,
            suffix=format_suffix(source.name),
        )

    def skip_annotations(self, columns: Sequence[int]) -> None:
        header, rows = self._reading.header, self._reading.rows
        annotations = list(takewhile(lambda row: is_annotation(row, columns, self._hints), rows))
        if not header or not annotations:
            return
        length, newline = annotations[-1].end - header.end, self.layout.dialect.newline
        text, self._rest = self._rest[:length], self._rest[length:]
        self._offset += length
        self._line = self.first_line = self.first_line + text.count(newline[-1:])
        self.layout = replace(self.layout, annotations=text.rstrip(b"\r\n") + newline)

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        source, counted = self._source, 0
        for block, lines in self._blocks():
            kept: bytes | Extent = block
            if store and source.verbatim and self._offset + len(block) <= source.status.st_size:
                kept = Extent(
                    os.path.abspath(source.name), self._offset, len(block), version_of(source.status)
                )
            elif store:
                kept = store.keep(block)
            yield TextPart(self.layout, kept, self._line, source.consumed - counted)
            counted = source.consumed
            self._offset += len(block)
            self._line += lines

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        """Whole records, and the number of their lines."""
        dialect, source = self.layout.dialect, self._source
        pending, self._rest = self._rest, b""
        while True:
            if source.ended and pending and not pending.endswith(dialect.newline[-1:]):
                pending += dialect.newline[-1:]
            while (cut := self._cut(pending))[0]:
                yield cut
                pending = pending[len(cut[0]) :]
            if len(pending) > LONGEST_RECORD:
                raise HyptoolError(
                    f"{self.name}, line {self._line}: this row is over {LONGEST_RECORD >> 20} MB long. "
                    "Is a quote never closed?"
                )
            if source.ended:
                break
            pending = source.read(after=pending)
        if pending:  # with a quote that is never closed
            yield pending, _count_lines(pending, dialect)

    def _cut(self, pending: bytes) -> tuple[bytes, int]:
        """The next block, which is empty if there is no whole record, and the number of its lines."""
        dialect, step = self.layout.dialect, self._source.block_bytes
        block = _whole_records(pending, len(pending) if len(pending) < 2 * step else step, dialect)
        if (lines := _count_lines(block, dialect)) <= MOST_LINES:
            return block, lines
        block = _whole_records(block, len(block) * MOST_LINES // lines, dialect)
        return block, _count_lines(block, dialect)


def _whole_records(text: bytes, reach: int, dialect: Dialect) -> bytes:
    """Those within reach, or a few more if the first is longer."""
    while not (end := end_of_records(text[:reach], dialect)) and reach < min(len(text), LONGEST_RECORD):
        reach = min(2 * reach, LONGEST_RECORD)
    return text[:end]


def _count_lines(text: bytes, dialect: Dialect) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == dialect.newline[-1]))


def _read_head(
    source: ByteSource, head: bytes, hints: Hints, decimal: str | None
) -> tuple[bytes, bytes, Reading]:
    """Reads until the layout is clear. The result never depends on the size of the blocks."""
    wanted = HEAD_BYTES
    while True:
        while len(head) < wanted and not source.ended and not source.paused:
            head = source.read(PATIENCE, after=head)
        mark = codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""
        sample = head[len(mark) : wanted]
        if 0 in sample[:1000] or sample.startswith((b'{"', b"[{", b"[\n", b"{\n")):
            found = "zero bytes" if 0 in sample else "JSON"
            raise HyptoolError(
                f"{source.name} is not a table: it holds {found}. Save it as CSV in UTF-8, xlsx or Parquet."
            )
        whole = source.ended and len(head) <= wanted
        lines = sample if whole else sample[: max(map(sample.rfind, b"\r\n")) + 1]
        with located(source.name):
            reading = sniff(lines, hints, decimal)
        if reading and (whole or _is_clear(reading, hints, source.paused and len(head) < wanted)):
            return head, mark, reading
        if whole:
            raise HyptoolError(f"{source.name} is empty. It needs a list of values, or a header and rows.")
        if len(head) < wanted:
            head = source.read(PATIENCE, after=head)
        elif (wanted := 4 * wanted) > LONGEST_RECORD:
            if reading and reading.rows and not reading.rows[-1].comment:
                return head, mark, reading
            raise HyptoolError(f"{source.name} has no whole row in its first {LONGEST_RECORD >> 20} MB.")


def _is_clear(reading: Reading, hints: Hints, paused: bool) -> bool:
    """A pipe that has paused is answered at its first row, but its lines so far could all be titles."""
    if paused and reading.rows:
        last = reading.rows[-1]
        return hints.has_value(last) or (reading.named and not is_annotation(last, (), hints))
    return len(reading.rows) >= FEWEST_ROWS


def _names(reading: Reading, bare: str) -> tuple[str, ...]:
    if reading.header:
        names, unnamed = tuple(reading.header.cells), ("",) * (reading.width - len(reading.header.cells))
        return names + unnamed if reading.trailing else unnamed + names
    return (bare,) if reading.width == 1 else tuple(f"column_{index + 1}" for index in range(reading.width))


class ListTable(Table):
    """Values given one by one, such as a command's arguments."""

    def __init__(self, name: str, column: str, values: Sequence[str]) -> None:
        self.layout = Layout(name, (column,), Dialect(NO_DELIMITER), line_word=None)
        self._block = b"".join(quoted_cell(os.fsencode(value), b",") + b"\n" for value in values)
        self.size, self.regular = len(self._block), True

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        yield TextPart(self.layout, self._block, 1, len(self._block))
