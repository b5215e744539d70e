"""Turns batches of rows, with their results, into the bytes of an output format."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.report.text import inert_cell
from hyptool.tables.bytes.cells import Bytes, Cells, Indices, Mask, Piece, join
from hyptool.tables.dialect import NO_DELIMITER, Dialect, Layout, quoted_cell
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.write.columns import CellStyle, Column, ColumnLike, as_column
from hyptool.tables.write.convert import redelimited

if TYPE_CHECKING:
    from hyptool.tables.write.parquet_writer import TypedRows

Chunk: TypeAlias = "Bytes | TypedRows"  # some encoded rows: TypedRows for Parquet, and otherwise bytes

WIDEST_PARQUET = 100_000  # columns; Polars takes 14 kB for each


class Encoder:
    """Encodes a table's rows, each followed by its cells of some result columns.

    `layout` describes the input table, and is None if only results are written. `added` names the result
    columns. `format` is csv, tsv, json, parquet or table, or None to keep the input's own dialect; a table
    for people is encoded as CSV, and laid out later. `featured` lists the input columns that a narrow
    terminal must still show.
    """

    def __init__(
        self,
        layout: Layout | None,
        added: Sequence[str],
        format: str | None = None,
        header: bool = True,
        featured: Sequence[int] = (),
    ) -> None:
        if layout and layout.json:
            format = format or "json"
        self.layout = layout
        self.format = format
        self.with_header = header
        self.featured = featured
        self.input_names = layout.names if layout else ()
        self.added = distinct_names(added, taken=self.input_names)
        self.names = [*self.input_names, *self.added]
        if format == "parquet" and len(self.names) > WIDEST_PARQUET:
            raise HyptoolError(f"Parquet output may have {WIDEST_PARQUET:,} columns. Write CSV instead.")
        if layout and not format:
            self.dialect = layout.dialect
        else:
            self.dialect = Dialect(b"\t" if format == "tsv" else b",")

    def header(self) -> bytes:
        """Returns all that comes before the rows. In the input's dialect, that includes its comment lines."""
        if not self.with_header or self.format in ("json", "parquet"):
            return b""
        if self.layout and not self.format:
            line = self._header_line(self._original_header(self.layout))
            return self.layout.preamble + line + self.layout.annotations
        return self._header_line([self._quoted(name) for name in self.input_names])

    def _header_line(self, input_cells: Sequence[bytes]) -> bytes:
        cells = [*input_cells, *map(self._safe_word, self.added)]
        return self.dialect.separator.join(cells) + self.dialect.newline

    def _original_header(self, layout: Layout) -> list[bytes]:
        """Returns the input's header as it came where possible, in parts to be joined by the separator."""
        single_column = self.dialect.delimiter == NO_DELIMITER
        would_split = single_column and self.dialect.separator in layout.header
        if not layout.header or would_split:
            return [self._quoted(name) for name in layout.names]
        if not self.dialect.aligned:
            return [layout.header]
        cells = layout.header.split()
        if b'"' not in layout.header and len(cells) <= len(layout.names):
            return cells
        return [quoted_cell(name.encode(), b"\t") for name in layout.names]

    def encode(
        self, batch: RowBatch | None, columns: Sequence[ColumnLike], keep: Mask | None = None
    ) -> Chunk:
        """Returns the rows of `batch`, or only those to `keep`, each followed by its cells of `columns`.

        `columns` has a column for each added name, with a value for every row of the batch, or just for
        each row to keep.
        """
        results = [as_column(column) for column in columns]
        if self.format == "parquet":
            from hyptool.tables.write.parquet_writer import typed_rows

            return typed_rows(batch, results, keep)
        rows = slice(None) if keep is None else np.flatnonzero(keep)
        if self.format == "json":
            return self._json_lines(batch, results, rows)
        return self._delimited(batch, results, rows)

    def _delimited(self, batch: RowBatch | None, results: list[Column], rows: Indices | slice) -> Bytes:
        separator = self.dialect.separator
        style = CellStyle(
            missing=b"" if separator in b",;" else b"NA",
            point=b"," if self.dialect.decimal_comma and separator != b"," else b".",
            word=self._safe_word,
            input_word=self._quoted,
        )
        pieces: list[Piece] = []
        if batch is not None:
            pieces += [redelimited(batch, rows, separator, plain=self.format is not None), separator]
        for column in results:
            pieces += [_kept_cells(column, style, rows), separator]
        pieces[-1] = self.dialect.newline
        return join(pieces)

    def _safe_word(self, text: str) -> bytes:
        """Returns a name or label, which may come from a spec, as a cell that no spreadsheet will run."""
        harmless = text in ("-inf", "+", "-") or _is_number(text)
        return self._quoted(text if harmless else inert_cell(text))

    def _quoted(self, text: str) -> bytes:
        return quoted_cell(text.encode(), self.dialect.separator)

    def _json_lines(self, batch: RowBatch | None, results: list[Column], rows: Indices | slice) -> Bytes:
        # What comes before each value: {"name": for the first, and ,"name": for the others.
        keys = [b",%b:" % _json_string(name) for name in distinct_names(self.names)]
        keys[0] = b"{" + keys[0].removeprefix(b",")
        first_result = len(keys) - len(results)
        pieces: list[Piece] = []
        if batch is not None and batch.layout.json:
            from hyptool.tables.read.json_batch import JsonBatch

            assert isinstance(batch, JsonBatch)
            pieces += batch.open_objects(rows, self.added)  # these end with a comma where one is needed
            keys[first_result] = keys[first_result].removeprefix(b",")
        elif batch is not None:
            from hyptool.tables.write.json_members import json_members

            pieces += json_members(batch, rows, keys[:first_result])
        style = CellStyle(missing=b"null", point=b".", word=_json_string)
        for key, column in zip(keys[first_result:], results, strict=True):
            pieces += [key, _kept_cells(column, style, rows)]
        return join([*pieces, b"}\n"])


def _kept_cells(column: Column, style: CellStyle, rows: Indices | slice) -> Cells:
    cells = column.cells(style)
    has_only_those = not isinstance(rows, slice) and len(column) == len(rows)
    return cells if has_only_those else cells[rows]


def distinct_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """Returns the names, with a suffix as in `reject_2` on each that is `taken` or has come before."""
    used = set(taken)
    result = []
    suffixes: defaultdict[str, count[int]] = defaultdict(lambda: count(2))
    for name in names:
        free = name
        while free in used:
            free = f"{name}_{next(suffixes[name])}"
        used.add(free)
        result.append(free)
    return result


def _is_number(text: str) -> bool:
    return text.lstrip("+-").replace(".", "", 1).isdigit()


def _json_string(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False).encode()
