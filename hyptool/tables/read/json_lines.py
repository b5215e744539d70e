"""Reads JSON Lines, or a JSON array of records. Each key is a column."""

import codecs
import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import msgspec

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError
from hyptool.tables.bytes.cells import LF, Cells, Indices, count_of
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.read.json_batch import (
    JSON_FAULTS,
    JsonBatch,
    decoded,
    filled_lines,
    not_a_record,
    quickly_decoded,
    strict_json,
)
from hyptool.tables.read.parts import Extent, Part, Store, bytes_of, kept_for_later
from hyptool.tables.read.source import ByteSource
from hyptool.tables.read.table import Table, format_suffix

LONGEST_LINE = 64 << 20
LARGEST_ARRAY = 256 << 20  # it is held in memory several times over
MOST_KEYS = 10_000  # each row has a cell for every key, however few it holds itself
MOST_CELLS = 1 << 20  # in a batch
BLOCK_SHARE = 4  # a record takes several times its bytes once decoded, so blocks are shorter than of CSV

_ARRAY = re.compile(rb"\s*\[")

Block = tuple[bytes, int]  # whole lines, and how many bytes of the file they stand for


@contextmanager
def open_json(source: ByteSource, head: bytes, live: bool, temp_dir: Path | None) -> Iterator[Table]:
    """Yields the table in a source, of which `head` has been read already.

    A key may first appear in the last row, so the input is read once for its keys alone. What cannot be read
    again in place is copied meanwhile. A live pipe cannot wait, and has the keys of its first rows.
    """
    offset = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    head = head[offset:]
    line_word = "line"
    if _ARRAY.match(head):
        source.replace(_array_as_lines(source, head))
        head = b""
        line_word = "record"
    with ExitStack() as stack:
        keys = _Keys(source.name, line_word)
        blocks = _blocks(source, head)
        open_ended = live and not source.regular and line_word == "line"
        if open_ended:
            blocks = _gather_first_keys(blocks, keys)
        elif source.rereadable:
            sizes = _gather_all_keys(blocks, keys, copy=None)
            blocks = _read_again(stack.enter_context(open(source.name, "rb")), offset, sizes)
        else:
            copy = stack.enter_context(tempfile.TemporaryFile(dir=temp_dir))
            sizes = _gather_all_keys(blocks, keys, copy)
            blocks = _read_again(copy, 0, sizes)
        if not keys.names:
            raise HyptoolError(f"{source.name} has no keys. It needs a JSON object for each row.")
        layout = Layout(
            source.name,
            tuple(keys.names),
            Dialect(),
            header=",".join(keys.names).encode(),
            line_word=line_word,
            suffix=format_suffix(source.name),
            json=True,
            open_ended=open_ended,
        )
        yield JsonTable(source, layout, blocks, offset)


class _Keys:
    """The keys in order of first appearance, up to the first fault. That is reported when its row is read."""

    def __init__(self, name: str, line_word: str) -> None:
        self.names: dict[str, None] = {}
        self._name = name
        self._line_word = line_word
        self._line = 1
        self._stopped = False

    def add(self, block: bytes) -> None:
        if self._stopped:
            return
        lines, indices = filled_lines(block)
        if quickly_decoded(lines, self.names, no_others=True) is None:
            self._add_new(lines, indices)
        self._line += count_of(LF, block)

    def _add_new(self, lines: Cells, indices: Indices) -> None:
        records, fault = decoded(lines)
        self.names.update(dict.fromkeys(chain.from_iterable(records)))
        if len(self.names) > MOST_KEYS:
            raise HyptoolError(f"{self._name} has over {MOST_KEYS:,} keys. Put each test or value in a row.")
        if fault and not self.names:
            place = f"{self._name}, {self._line_word} {self._line + indices[len(records)]}"
            raise not_a_record(place, lines, len(records), fault)
        self._stopped = fault is not None


def _gather_first_keys(blocks: Iterator[Block], keys: _Keys) -> Iterator[Block]:
    """Adds the keys of the first block that has any. Returns all the blocks, including those it has read."""
    read = []
    for text, size in blocks:
        read.append((text, size))
        keys.add(text)
        if keys.names:
            break
    return chain(read, blocks)


def _gather_all_keys(blocks: Iterator[Block], keys: _Keys, copy: IO[bytes] | None) -> list[tuple[int, int]]:
    """Adds the keys of every block, and writes it to any `copy`. Returns each one's length and input size."""
    sizes = []
    for text, size in blocks:
        keys.add(text)
        sizes.append((len(text), size))
        if copy is not None:
            copy.write(text)
    return sizes


def _blocks(source: ByteSource, pending: bytes) -> Iterator[Block]:
    """Yields the source in blocks of whole lines. `pending` is what has been read from it already."""
    step = max(1, source.block_bytes // BLOCK_SHARE)
    consumed_before = 0
    while True:
        start = 0
        end = len(pending) if source.ended else pending.rfind(b"\n") + 1
        while start < end:
            stop = pending.find(b"\n", start + step, end) + 1 or end
            yield pending[start:stop], source.consumed - consumed_before
            start = stop
            consumed_before = source.consumed
        if source.ended:
            return
        if len(pending) - end > LONGEST_LINE:
            raise HyptoolError(f"{source.name} has a line of over {LONGEST_LINE >> 20} MB. Is it JSON Lines?")
        pending = source.read(after=pending[end:])


def _read_again(file: IO[bytes], offset: int, sizes: list[tuple[int, int]]) -> Iterator[Block]:
    file.seek(offset)
    for length, size in sizes:
        yield file.read(length), size


def _array_as_lines(source: ByteSource, text: bytes) -> bytes:
    """Reads the rest of the JSON array that starts with `text`, and returns it as JSON Lines."""
    while not source.ended and len(text) <= LARGEST_ARRAY:
        text = source.read(after=text)
    advice = "Write an object on each line, as `jq -c '.[]'` does."
    if len(text) > LARGEST_ARRAY:
        raise HyptoolError(f"{source.name} is a JSON array of over {LARGEST_ARRAY >> 20} MB. {advice}")
    try:
        records = msgspec.json.decode(strict_json(as_text(text).encode()), type=list[msgspec.Raw])
    except JSON_FAULTS as fault:
        raise HyptoolError(f"{source.name} is not one whole JSON array ({fault}). {advice}") from None
    return b"".join(msgspec.json.format(record, indent=-1) + b"\n" for record in records)


class JsonTable(Table):
    def __init__(self, source: ByteSource, layout: Layout, blocks: Iterator[Block], offset: int) -> None:
        self._source = source
        self._blocks = blocks
        self._offset = offset  # of the first block in the file
        self.layout = layout
        self.size = source.size
        self.regular = source.regular
        self.live = layout.open_ended and source.paused

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        offset = self._offset
        line = 1
        for text, size in self._batches():
            yield JsonPart(self.layout, kept_for_later(text, self._source, offset, store), line, size)
            offset += len(text)
            line += count_of(LF, text)

    def _batches(self) -> Iterator[Block]:
        """Yields the blocks, cut further where their rows times the keys would exceed MOST_CELLS."""
        step = MOST_CELLS // len(self.names)
        for text, size in self._blocks:
            if count_of(LF, text) <= step:
                yield text, size
                continue
            lines = io.BytesIO(text).readlines()
            for start in range(0, len(lines), step):
                yield b"".join(lines[start : start + step]), 0 if start else size


@dataclass(frozen=True)
class JsonPart:
    layout: Layout
    block: bytes | Extent
    first_line: int
    size: int

    def load(self) -> JsonBatch:
        return JsonBatch(self.layout, bytes_of(self.block), self.first_line)
