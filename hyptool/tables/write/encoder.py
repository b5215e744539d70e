"""Rows with their results, as the bytes of an output format."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.report.text import inert_cell
from hyptool.tables.bytes.cells import Bytes, Cells, Indices, Mask, join
from hyptool.tables.dialect import NO_DELIMITER, Dialect, Layout, quoted_cell
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.write.columns import Column, ColumnLike, Spelling, as_column
from hyptool.tables.write.convert import redelimited

if TYPE_CHECKING:
    from hyptool.tables.write.parquet_writer import TypedRows

Chunk: TypeAlias = "Bytes | TypedRows"

WIDEST_PARQUET = 100_000  # Polars takes 14 kB for each column
_PLAIN = {"csv": Dialect(b","), "tsv": Dialect(b"\t"), "table": Dialect(b",")}


class Encoder:
    """Appends the `added` columns to a table's rows. Without a format, it keeps the table's dialect."""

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
        self.featured = featured  # the columns that a narrow terminal must still show
        self.layout, self.format, self.with_header = layout, format, header
        kept = layout.names if layout else ()
        self.added = distinct_names(added, taken=kept)
        self.names = [*kept, *self.added]
        if format == "parquet" and len(self.names) > WIDEST_PARQUET:
            raise HyptoolError(f"Parquet output may have {WIDEST_PARQUET:,} columns. Write CSV instead.")
        self.dialect = layout.dialect if layout and not format else _PLAIN.get(format or "", Dialect())

    def header(self) -> bytes:
        if not self.with_header or self.format in ("json", "parquet"):
            return b""
        layout, separator = self.layout, self.dialect.separator
        kept = [quoted_cell(name.encode(), separator) for name in (layout.names if layout else ())]
        own = layout if not self.format else None
        if own and own.header and (self.dialect.delimiter != NO_DELIMITER or separator not in own.header):
            kept = _header_cells(own) if self.dialect.aligned else [own.header]
        line = separator.join([*kept, *map(self._word, self.added)])
        line += self.dialect.newline
        return own.preamble + line + own.annotations if own else line

    def encode(
        self, batch: RowBatch | None, columns: Sequence[ColumnLike], keep: Mask | None = None
    ) -> Chunk:
        """The batch's rows, or those to `keep`, each with its cell of every column."""
        results = [as_column(column) for column in columns]
        if self.format == "parquet":
            from hyptool.tables.write.parquet_writer import typed_rows

            return typed_rows(batch, results, keep)
        rows = slice(None) if keep is None else np.flatnonzero(keep)
        if self.format == "json":
            return self._json(batch, results, rows)
        separator = self.dialect.separator
        point = b"," if self.dialect.decimal_comma and separator != b"," else b"."
        spelling = Spelling(b"" if separator in b",;" else b"NA", point, self._word, self._own_word)
        cells = [column.cells(spelling)[rows] for column in results]
        if batch is not None:
            cells.insert(0, redelimited(batch, rows, separator, plain=self.format is not None))
        pieces: list[Cells | bytes] = [piece for column in cells for piece in (column, separator)]
        return join([*pieces[:-1], self.dialect.newline])

    def _word(self, text: str) -> bytes:
        """Names and labels may come from a spec, and must not turn into formulas."""
        safe = text if text in ("-inf", "+", "-") or _is_number(text) else inert_cell(text)
        return self._own_word(safe)

    def _own_word(self, text: str) -> bytes:
        return quoted_cell(text.encode(), self.dialect.separator)

    def _json(self, batch: RowBatch | None, results: list[Column], rows: Indices | slice) -> Bytes:
        dump = partial(json.dumps, ensure_ascii=False)
        spelling = Spelling(b"null", b".", lambda text: dump(text).encode())
        keys = [
            f"{',' if at else '{'}{dump(name)}:".encode()
            for at, name in enumerate(distinct_names(self.names))
        ]
        own = len(keys) - len(results)
        pieces: list[Cells | bytes] = []
        if batch is not None and batch.layout.json:
            from hyptool.tables.read.json_batch import JsonBatch

            assert isinstance(batch, JsonBatch)
            pieces += batch.open_objects(rows, self.added)
            keys[own] = keys[own].removeprefix(b",")
        elif batch is not None:
            from hyptool.tables.write.kinds import json_members

            pieces += json_members(batch, rows, keys[:own])
        for key, column in zip(keys[own:], results, strict=True):
            pieces += [key, column.cells(spelling)[rows]]
        return join([*pieces, b"}\n"])


def distinct_names(names: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """A name that is taken gets a suffix, as in `reject_2`."""
    used, result = set(taken), []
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


def _header_cells(layout: Layout) -> list[bytes]:
    if b'"' not in layout.header and len(cells := layout.header.split()) <= len(layout.names):
        return cells
    return [quoted_cell(name.encode(), b"\t") for name in layout.names]
