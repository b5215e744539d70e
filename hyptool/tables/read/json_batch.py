"""Rows of JSON Lines. Values stay the text that they came as, so that numbers keep every digit."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from hyptool.encoding import as_text
from hyptool.errors import HyptoolError, quoted
from hyptool.tables.bytes.cells import (
    CR,
    LF,
    MARGIN,
    QUOTE,
    SPACE,
    Cells,
    Indices,
    Rows,
    cells_containing,
    joined,
    with_margin,
)
from hyptool.tables.bytes.fields import Fields
from hyptool.tables.dialect import Layout, quoted_cell
from hyptool.tables.read.batch import RowBatch

JsonObject = dict[str, msgspec.Raw]

JSON_FAULTS = (msgspec.MsgspecError, RecursionError)
_DECODER = msgspec.json.Decoder(JsonObject)
# Python and R write these words for numbers, though JSON has none. Strings are matched only to be skipped.
_STRING_OR_WORD = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"|NaN|-?Infinity')
_WORDS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}


def strict_json(text: bytes) -> bytes:
    """Returns the text with null for NaN, and the strings inf and -inf for infinities."""
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    return _STRING_OR_WORD.sub(lambda match: _WORDS.get(match[0], match[0]), text)


def filled_lines(block: bytes) -> tuple[Cells, Indices]:
    """Returns the lines that are not blank, in UTF-8 without outer spaces, and the index of each."""
    text = block if block.isascii() else as_text(block).encode()
    data = with_margin(text)
    ends = np.append(np.flatnonzero(data == LF), len(text))
    starts = np.append(0, ends[:-1] + 1)
    ends -= data[ends - 1] == CR
    padded = np.flatnonzero((ends > starts) & ((data[starts] <= SPACE) | (data[ends - 1] <= SPACE)))
    lines = Cells(data, starts, ends - starts)[padded].tolist()
    ends[padded] = starts[padded] + np.array([len(line.rstrip()) for line in lines], np.intp)
    starts[padded] = ends[padded] - np.array([len(line.strip()) for line in lines], np.intp)
    filled = np.flatnonzero(ends > starts)
    return Cells(data, starts, ends - starts)[filled], filled


def decoded(lines: Cells) -> tuple[list[JsonObject], Exception | None]:
    """Returns the objects on the lines up to the first faulty one, and its error, or None."""
    records: list[JsonObject] = []
    for line in lines.tolist():
        try:
            records.append(_DECODER.decode(line))
        except JSON_FAULTS:
            try:
                records.append(_DECODER.decode(strict_json(line)))
            except JSON_FAULTS as fault:
                return records, fault
    return records, None


@lru_cache(maxsize=32)
def _decoder_of(keys: tuple[str, ...], no_others: bool) -> msgspec.json.Decoder[Any]:
    """Returns a decoder that gives the values of these keys as `value_0`, `value_1` and so on."""
    fields = [
        (f"value_{index}", msgspec.Raw, msgspec.field(name=key, default=msgspec.Raw(b"null")))
        for index, key in enumerate(keys)
    ]
    return msgspec.json.Decoder(
        msgspec.defstruct("Values", fields, forbid_unknown_fields=no_others, gc=False)
    )


def quickly_decoded(lines: Cells, keys: Iterable[str], no_others: bool = False) -> list[Any] | None:
    """Returns the values of just these keys on each line, in a fraction of the time that `decoded` takes.

    The lines are all those that `filled_lines` gave. It returns None if they need `decoded`, or if
    `no_others` is set and one of them has another key.
    """
    # The decoder takes a line end for any other space. But no JSON value holds a } and then a {, so
    # lines in braces hold whole objects, and it remains to see that none holds several.
    firsts, lasts = lines.data[lines.starts], lines.data[lines.starts + lines.lengths - 1]
    if not ((firsts == ord("{")) & (lasts == ord("}"))).all():
        return None
    try:
        found = _decoder_of(tuple(keys), no_others).decode_lines(lines.data[:-MARGIN].data)
    except (*JSON_FAULTS, ValueError):  # msgspec takes no key with a quote or a backslash
        return None
    return found if len(found) == len(lines) else None


def not_a_record(place: str, lines: Cells, row: int, fault: Exception) -> HyptoolError:
    (line,) = lines[row : row + 1].tolist()
    reason = "nested too deeply" if isinstance(fault, RecursionError) else str(fault)
    return HyptoolError(
        f"{place}: found {quoted(line.decode())}, which is not a whole JSON object "
        f"({reason.removeprefix('JSON is malformed: ')}). Write one on each line, as `jq -c` does."
    )


class JsonBatch(RowBatch):
    """A batch of JSON Lines. Cells are spelt as in CSV; an absent key or a null gives an empty one."""

    def __init__(self, layout: Layout, block: bytes, first_line: int) -> None:
        super().__init__(layout, block, first_line)
        self._lines, self._line_indices = filled_lines(block)
        self._decoded: list[JsonObject] | None = None
        self._checked = False  # by an earlier pass
        self._columns: dict[int, tuple[Cells, bool]] = {}  # the cells, and whether any is a string

    def __len__(self) -> int:
        return len(self._lines)

    def lines(self) -> Indices:
        return self.first_line + self._line_indices

    def up_to(self, length: int) -> RowBatch:
        return JsonBatch(self.layout, self.block[: self.block.rfind(b"\n", 0, length) + 1], self.first_line)

    def repeated(self, times: int) -> RowBatch:
        block = b"".join((line + b"\n") * times for line in self._lines.tolist())
        return JsonBatch(self.layout, block, self.first_line)

    def positions(self) -> NDArray[Any]:
        return np.zeros(0, np.uint8)

    def reuse_positions(self, positions: NDArray[Any]) -> None:
        self._checked = True

    def in_utf8(self) -> RowBatch:
        return self

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        cells, _ = self._column(column)
        return cells[rows]

    def text(self, column: int, row: int) -> str:
        (line,) = self._lines[row : row + 1].tolist()
        alone = JsonBatch(self.layout, line, self.first_line)  # to decode no other line
        return RowBatch.text(alone, column, 0)

    def holds_text(self, column: int) -> bool:
        _, has_strings = self._column(column)
        return has_strings

    def open_objects(self, rows: Indices | slice, added: Sequence[str]) -> list[Cells]:
        """Returns two pieces for each row: its line without the closing brace, and a comma if it needs one.

        The writer appends the keys in `added`, so a row that has one of them already is refused.
        """
        if self.layout.open_ended and quickly_decoded(self._lines, self.layout.names, no_others=True) is None:
            self._refuse_keys(set(added), "which is also the name of a result. Rename it.")
        elif not (self._checked or self._columns):
            self._records_of_lines()  # to refuse a line that is no JSON object
        lines = self._lines[rows]
        members = Cells(lines.data, lines.starts, lines.lengths - 1)
        # An empty object needs no comma. It ends in a space or is a lone brace, and it has no quoted key.
        empty = members.data[members.starts + members.lengths - 1] <= SPACE
        empty |= members.lengths == 1
        suspects = np.flatnonzero(empty)
        empty[suspects] = [QUOTE not in line for line in members[suspects].tolist()]
        return [members, Cells.of([b",", b""])[empty.astype(np.intp)]]

    def _records_of_lines(self) -> list[JsonObject]:
        if self._decoded is None:
            records, fault = decoded(self._lines)
            if fault:
                raise not_a_record(self._place(self.lines()[len(records)]), self._lines, len(records), fault)
            self._decoded = records
        return self._decoded

    def _refuse_keys(self, keys: set[str], reason: str) -> None:
        for row, record in enumerate(self._records_of_lines()):
            if not keys.isdisjoint(record):
                key = next(key for key in record if key in keys)
                raise HyptoolError(f"{self._place(self.lines()[row])}: found the key {quoted(key)}, {reason}")

    def _column(self, column: int) -> tuple[Cells, bool]:
        if column not in self._columns:
            name = self.layout.names[column]
            if self._decoded is None and (found := quickly_decoded(self._lines, [name])) is not None:
                values = list(map(attrgetter("value_0"), found))
            else:
                values = [record.get(name, b"") for record in self._records_of_lines()]
            self._columns[column] = _as_cells(values)
        return self._columns[column]

    def _split(self) -> Fields:
        names, records = self.layout.names, self._records_of_lines()
        if self.layout.open_ended and (late := set[str]().union(*records) - set(names)):
            self._refuse_keys(
                late, "which the pipe's first rows lack, so it has no column. Write JSON, or read a file."
            )
        columns = [self.cells(column) for column in range(len(names))]
        rows = joined([piece for cells in columns for piece in (cells, b",")])
        ends = np.cumsum([cells.lengths + 1 for cells in columns], axis=0).T + rows.starts[:, None] - 1
        fields = Fields(rows.data, rows.starts, np.ascontiguousarray(ends))
        if rb"\u0000" in self.block:
            for column, cells in enumerate(columns):
                holds_zero = np.array([0 in cell for cell in cells.tolist()], bool)
                self.refuse(holds_zero, column, "which holds a zero byte. Only JSON output can keep it.")
        return fields


def _as_cells(values: Sequence[bytes | msgspec.Raw]) -> tuple[Cells, bool]:
    """Returns JSON values as cells of CSV, and whether any of them is a string."""
    data = with_margin(b"\n".join([*values, b""]))
    ends = np.flatnonzero(data == LF)
    starts = np.append(0, ends + 1)[:-1]
    first = data[starts]
    cells = Cells(data, starts, np.where(first == ord("n"), 0, ends - starts))  # null becomes empty
    strings, nested = first == QUOTE, (first == ord("[")) | (first == ord("{"))
    if not (strings.any() or nested.any()):
        return cells, False
    escaped = cells_containing(cells, data == ord("\\"))
    bare = strings & ~cells_containing(cells, data == ord(",")) & (cells.lengths > len('""'))
    others = np.flatnonzero(nested | escaped)
    texts = [quoted_cell(_unescaped(value), b",\t") for value in cells[others].tolist()]
    unquoted = Cells(data, starts + bare, cells.lengths - 2 * bare)
    return joined([unquoted.replaced(others, Cells.of(texts))]), bool(strings.any())


def _unescaped(value: bytes) -> bytes:
    """Returns the text of a JSON string. A nested value stays JSON."""
    if value[0] != QUOTE:
        return value
    text: str = json.loads(value)
    return text.encode(errors="backslashreplace")
