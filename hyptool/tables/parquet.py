"""Reads Parquet, a slice of rows and only the columns needed at a time."""

import io
import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hyptool.errors import HyptoolError
from hyptool.tables.batch import Batch
from hyptool.tables.cells import Cells, Floats, Indices, Rows
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.fields import Fields, split
from hyptool.tables.parts import Extent, Part, Store, version_of
from hyptool.tables.source import Source
from hyptool.tables.table import Table, format_suffix

BYTES_PER_CELL = 4  # slices are longer than blocks of text, since each costs a look at the file's index
SAMPLE_ROWS, SLICE_BLOCKS = 1000, 3  # judged by its first rows, a slice fills at most so many blocks


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise HyptoolError(f"{name} is damaged or cut short ({reason}). Copy it again.") from None


@contextmanager
def open_parquet(source: Source, head: bytes, temp_dir: Path | None) -> Iterator[Table]:
    """The index is at the end of the file, so a pipe is copied to a temporary file first."""
    with ExitStack() as stack:
        path = source.name
        if not source.verbatim:
            copy = stack.enter_context(tempfile.NamedTemporaryFile(suffix=".parquet", dir=temp_dir))
            while head:
                copy.write(head)
                head = source.read()
            copy.flush()
            path = copy.name
        yield ParquetTable(source, os.path.abspath(path))


class ParquetTable(Table):
    def __init__(self, source: Source, path: str) -> None:
        self._source, self._path, self._status = source, path, os.stat(path)
        with _reading(source.name):
            scan = pl.scan_parquet(path, glob=False)
            names, self._rows = tuple(scan.collect_schema()), scan.select(pl.len()).collect().item()
            sample = scan.head(SAMPLE_ROWS).collect()
        self._row_bytes = sample.estimated_size() / max(1, len(sample))
        if not names:
            raise HyptoolError(f"{source.name} has no columns.")
        suffix = format_suffix(source.name)
        self.layout = Layout(source.name, names, Dialect(), line_word="row", suffix=suffix, parquet=True)
        self.size, self.regular = self._status.st_size, source.regular

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        width = max(BYTES_PER_CELL * max(4, len(self.names)), self._row_bytes / SLICE_BLOCKS)
        step = max(1, int(self._source.block_bytes / width))
        file = Extent(self._path, 0, 0, version_of(self._status))
        for start in range(0, max(self._rows, 1), step):
            count = min(step, self._rows - start)
            part = ParquetPart(
                self.layout, file, start, count, self._status.st_size * count // (self._rows or 1)
            )
            if store and not self._source.verbatim:
                part.load().frame().write_ipc(kept := io.BytesIO(), compression="lz4")
                part = replace(part, copy=store.keep(kept.getvalue()))
            yield part


@dataclass(frozen=True)
class ParquetPart:
    layout: Layout
    file: Extent
    start: int
    count: int
    size: int
    copy: bytes | Extent | None = None  # of these rows, where the file itself will not last

    def load(self) -> "FrameBatch":
        if self.copy is None:
            self.file.read()  # only to see that it is unchanged
            rows = pl.scan_parquet(self.file.path, glob=False).slice(self.start, self.count)
        else:
            rows = pl.read_ipc(self.copy.read() if isinstance(self.copy, Extent) else self.copy).lazy()
        return FrameBatch(self.layout, rows, self.start + 1, self.count)


class FrameBatch(Batch):
    """Typed columns, which turn into CSV only where their text is needed."""

    def __init__(self, layout: Layout, rows: pl.LazyFrame, first_row: int, count: int) -> None:
        super().__init__(layout, b"", first_row)
        self._rows, self._count = rows, count
        self._columns: dict[int, pl.Series] = {}

    def __len__(self) -> int:
        return self._count

    def frame(self) -> pl.DataFrame:
        with _reading(self.layout.name):
            return self._rows.collect()

    @property
    def block(self) -> bytes:
        self._block = self._block or _as_csv(self.frame())
        return self._block

    def _split(self) -> Fields:
        return split(self.block, Dialect(), len(self.layout.names))

    def outline(self) -> NDArray[Any]:
        return np.zeros(0, np.uint8)

    def recall(self, outline: NDArray[Any]) -> None:
        pass

    def _column(self, column: int) -> pl.Series:
        if column not in self._columns:
            with _reading(self.layout.name):
                self._columns[column] = self._rows.select(pl.nth(column)).collect().to_series()
        return self._columns[column]

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        return split(_as_csv(self._column(column).to_frame()), Dialect(), 1).column(0, rows)

    def holds_text(self, column: int) -> bool:
        dtype = self._rows.collect_schema()[self.layout.names[column]]
        return not dtype.is_numeric() and dtype != pl.Boolean

    def in_utf8(self) -> Batch:
        return self

    def lines(self) -> Indices:
        return np.arange(self.first_line, self.first_line + len(self))

    def numbers(self, column: int, words: Mapping[str, int] = {}) -> Floats:
        series = self._column(column)
        if series.dtype == pl.Float64 or series.dtype.is_integer():
            return series.cast(pl.Float64).to_numpy(writable=True)
        return super().numbers(column, words)  # a Float32 means the decimal that it prints as


def _as_csv(frame: pl.DataFrame) -> bytes:
    columns = [_printable(series) for series in frame]
    pl.DataFrame(columns).write_csv(text := io.BytesIO(), include_header=False)
    return text.getvalue()


def _printable(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested():
        texts = [None if item is None else json.dumps(item, default=str) for item in series.to_list()]
        return pl.Series(series.name, texts, pl.String)
    if series.dtype == pl.Binary:
        return series.bin.encode("hex")
    return series.dt.to_string() if series.dtype == pl.Duration else series
