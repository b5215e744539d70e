"""Reads delimited text, such as CSV, in two steps.

1. Read the head (the first bytes) until `sniff` can tell the dialect and the header from it.
2. Cut the rest into blocks of whole records. A record is a line, or several if a quoted cell spans them.

The blocks are split into cells later, by `RowBatch`, on several threads.
"""

import codecs
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from hyptool.errors import HyptoolError, located, worded
from hyptool.tables.bytes.cells import count_of
from hyptool.tables.bytes.fields import end_of_records
from hyptool.tables.dialect import NO_DELIMITER, Dialect, Layout, quoted_cell
from hyptool.tables.read.header import Hints, is_annotation
from hyptool.tables.read.parts import Part, Store, TextPart, kept_for_later
from hyptool.tables.read.sniff import Reading, sniff
from hyptool.tables.read.source import HEAD_WAIT, ByteSource
from hyptool.tables.read.table import Table, format_suffix

MOST_LINES = 70_000  # in a block, since each row costs memory however short it is
HEAD_BYTES = 1 << 16  # the first try at a head that shows the layout
HEAD_GROWTH = 4  # each further try is so many times longer
LONGEST_RECORD = 64 << 20  # in bytes; also for all the lines above the header
FEWEST_ROWS = 10  # to judge the layout by
BINARY_CHECK_BYTES = 1000  # a zero byte this early means a binary file; a later one, a damaged row


class TextTable(Table):
    """A table of delimited text.

    `head` is what has been read from the source so far. `hints` say which names and labels the command
    expects, which helps to find the header. `bare` names the column of a list without a header.
    `line_word` is what messages call a row's place, and `decimal` is the user's "point" or "comma", if any.
    """

    def __init__(
        self,
        source: ByteSource,
        head: bytes,
        hints: Hints,
        bare: str,
        line_word: str,
        decimal: str | None = None,
    ) -> None:
        self._source = source
        self._hints = hints
        self.regular = source.regular
        self.size = source.size

        head, reading = _read_head(source, head, hints, decimal)
        if ambiguity := reading.ambiguity():
            raise HyptoolError(worded("{}: {}", source.name, ambiguity))
        self._reading = reading
        # A pipe that paused this early is slow, so its rows are answered as they come.
        self.live = source.paused and len(head) < HEAD_BYTES // 2

        # The positions of records count from the end of any byte-order mark.
        mark_length = len(_byte_order_mark(head))
        if reading.header:
            header_start = mark_length + reading.header.start
            rows_start = mark_length + reading.header.end
        else:
            header_start = rows_start = mark_length + reading.rows[0].start
        self._rows_offset = rows_start  # in the whole text
        self._rows_in_head = head[rows_start:]
        self.first_line = 1 + head.count(reading.dialect.line_break, 0, rows_start)

        header = head[header_start:rows_start].rstrip(b"\r\n")
        if reading.trailing:  # the rows end in a delimiter that the header lacks
            header += reading.dialect.delimiter
        self.layout = Layout(
            source.name,
            _column_names(reading, bare),
            reading.dialect,
            preamble=head[:header_start],
            header=header,
            line_word=line_word,
            suffix=format_suffix(source.name),
        )

    def skip_annotations(self, columns: Sequence[int]) -> None:
        """Sets aside the `#` rows right under the header that have no value in the columns to be read."""
        header, rows = self._reading.header, self._reading.rows
        annotations = list(takewhile(lambda row: is_annotation(row, columns, self._hints), rows))
        if not header or not annotations:
            return
        dialect = self.layout.dialect
        length = annotations[-1].end - header.end
        text, self._rows_in_head = self._rows_in_head[:length], self._rows_in_head[length:]
        self._rows_offset += length
        self.first_line += text.count(dialect.line_break)
        self.layout = replace(self.layout, annotations=text.rstrip(b"\r\n") + dialect.newline)

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        """Yields the blocks, each with its share of the file's bytes for the progress bar.

        With a `store`, each can be read again in a second pass without staying in memory.
        """
        source = self._source
        offset = self._rows_offset
        consumed_before = 0
        for block, first_line in self._blocks():
            kept = kept_for_later(block, source, offset, store)
            yield TextPart(self.layout, kept, first_line, source.consumed - consumed_before)
            consumed_before = source.consumed
            offset += len(block)

    def _blocks(self) -> Iterator[tuple[bytes, int]]:
        """Yields each block of whole records, with the number of the line on which it starts."""
        source = self._source
        line_break = self.layout.dialect.line_break
        line = self.first_line
        pending, self._rows_in_head = self._rows_in_head, b""
        while True:
            if source.ended and pending and not pending.endswith(line_break):
                pending += line_break
            block, line_count = self._first_block(pending)
            if block:
                yield block, line
                line += line_count
                pending = pending[len(block) :]
            elif len(pending) > LONGEST_RECORD:
                raise HyptoolError(
                    f"{self.name}, line {line}: this row is over {LONGEST_RECORD >> 20} MB long. "
                    "Is a quote never closed?"
                )
            elif source.ended:
                break
            else:
                pending = source.read(after=pending)
        if pending:  # it has a quote that is never closed, which splitting it will report
            yield pending, line

    def _first_block(self, pending: bytes) -> tuple[bytes, int]:
        """Returns the block that `pending` starts with, empty if no record is whole, and its line count."""
        dialect = self.layout.dialect
        block_bytes = self._source.block_bytes
        length = len(pending) if len(pending) < 2 * block_bytes else block_bytes  # leaves no short block
        block = _whole_records(pending, length, dialect)
        line_count = count_of(ord(dialect.line_break), block)
        if line_count > MOST_LINES:
            block = _whole_records(block, len(block) * MOST_LINES // line_count, dialect)
            line_count = count_of(ord(dialect.line_break), block)
        return block, line_count


class ListTable(Table):
    """A table of one column, whose values are given one by one, such as a command's arguments."""

    def __init__(self, name: str, column: str, values: Sequence[str]) -> None:
        self.layout = Layout(name, (column,), Dialect(NO_DELIMITER), line_word=None)
        self._block = b"".join(quoted_cell(os.fsencode(value), b",") + b"\n" for value in values)
        self.size = len(self._block)
        self.regular = True

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        yield TextPart(self.layout, self._block, 1, len(self._block))


def _whole_records(text: bytes, length: int, dialect: Dialect) -> bytes:
    """Returns the whole records in the first `length` bytes. The length doubles until it holds one."""
    end = end_of_records(text[:length], dialect)
    while not end and length < min(len(text), LONGEST_RECORD):
        length = min(2 * length, LONGEST_RECORD)
        end = end_of_records(text[:length], dialect)
    return text[:end]


def _read_head(source: ByteSource, head: bytes, hints: Hints, decimal: str | None) -> tuple[bytes, Reading]:
    """Reads on until the layout is clear. Returns all that has been read, and its header and first rows.

    Only the first `wanted` bytes are judged, so the result never depends on how many a read brings.
    """
    wanted = HEAD_BYTES
    while True:
        while len(head) < wanted and not source.ended and not source.paused:
            head = source.read(HEAD_WAIT, after=head)
        sample = head[len(_byte_order_mark(head)) : wanted]
        _refuse_other_formats(source.name, sample)
        is_whole_file = source.ended and len(head) <= wanted
        if not is_whole_file:
            sample = sample[: max(sample.rfind(b"\r"), sample.rfind(b"\n")) + 1]  # whole lines only
        with located(source.name):
            reading = sniff(sample, hints, decimal)
        waiting_for_pipe = source.paused and len(head) < wanted
        if reading and (is_whole_file or _is_clear(reading, hints, waiting_for_pipe)):
            return head, reading
        if is_whole_file:
            raise HyptoolError(f"{source.name} is empty. It needs a list of values, or a header and rows.")

        if len(head) < wanted:
            head = source.read(HEAD_WAIT, after=head)
            continue
        wanted *= HEAD_GROWTH
        if wanted > LONGEST_RECORD:
            if reading and reading.rows and not reading.rows[-1].comment:
                return head, reading
            raise HyptoolError(f"{source.name} has no whole row in its first {LONGEST_RECORD >> 20} MB.")


def _byte_order_mark(head: bytes) -> bytes:
    return codecs.BOM_UTF8 if head.startswith(codecs.BOM_UTF8) else b""


def _refuse_other_formats(name: str, sample: bytes) -> None:
    if 0 in sample[:BINARY_CHECK_BYTES] or sample.startswith((b'{"', b"[{", b"[\n", b"{\n")):
        found = "zero bytes" if 0 in sample else "JSON"
        raise HyptoolError(
            f"{name} is not a table: it holds {found}. Save it as CSV in UTF-8, xlsx or Parquet."
        )


def _is_clear(reading: Reading, hints: Hints, waiting_for_pipe: bool) -> bool:
    """Whether enough rows have been seen to settle the layout.

    A pipe that has paused must be answered at its first row. So one is enough, if it cannot be a title.
    """
    if waiting_for_pipe and reading.rows:
        last = reading.rows[-1]
        return hints.has_value(last) or (reading.named and not is_annotation(last, (), hints))
    return len(reading.rows) >= FEWEST_ROWS


def _column_names(reading: Reading, bare: str) -> tuple[str, ...]:
    """Returns a name for each column: the header's, or else `bare` for one and column_1, ... for several."""
    if reading.header:
        names = tuple(reading.header.cells)
        unnamed = ("",) * (reading.width - len(names))
        # The unnamed column follows a trailing delimiter, or else it is the first, with R's row names.
        return names + unnamed if reading.trailing else unnamed + names
    if reading.width == 1:
        return (bare,)
    return tuple(f"column_{index + 1}" for index in range(reading.width))
