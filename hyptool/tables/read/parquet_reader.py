"""Reads Parquet, a slice of rows and only the columns needed at a time."""

import io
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

from hyptool.errors import HyptoolError, quoted
from hyptool.tables.bytes.cells import Cells, Floats, Indices, Rows
from hyptool.tables.bytes.fields import Fields, split
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.parts import Extent, Part, Store, version_of
from hyptool.tables.read.printable import as_csv
from hyptool.tables.read.source import ByteSource
from hyptool.tables.read.table import Table, format_suffix

BYTES_PER_CELL = 4  # slices are longer than blocks of text, since each costs a look at the file's index
SAMPLE_ROWS, SLICE_BLOCKS = 1000, 3  # judged by its first rows, a slice fills at most so many blocks
OUT_OF_RANGE = 2**63 - 1  # what Polars makes of an INT96 time that nanoseconds cannot hold
# Valid types that Polars cannot read, by a part of its message.
_UNREADABLE = {
    "_interval` type": "SQL intervals",
    "precision must be between": "decimals of over 38 digits",
    "LogicalType union": "a recent type, such as VARIANT",
}

# Without this, Polars panics on a zone such as +05:30. Its own message names the variable.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        for sign, kind in _UNREADABLE.items():
            if sign in reason:
                raise HyptoolError(
                    f"{name} has a column of {kind}, which hyptool cannot read. Save that column as text."
                ) from None
        raise HyptoolError(f"{name} is damaged or cut short ({reason}). Copy it again.") from None


def _scan(path: str, schema: pl.Schema | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, schema=schema)


def _schema_for_far_times(name: str, path: str) -> pl.Schema | None:
    """The file's schema with microseconds for INT96 times outside 1677 to 2262. None if there are none."""
    schema = _scan(path).collect_schema()
    changed = False
    for index, (column, dtype) in enumerate(list(schema.items())):
        coarser, times = _in_microseconds(dtype, pl.nth(index))
        if not times:
            continue
        try:
            _scan(path, pl.Schema({**schema, column: coarser})).select(pl.nth(index)).head(1).collect()
        except pl.exceptions.SchemaError:  # only INT96 can be read in another unit
            continue
        far = pl.any_horizontal((ticks == OUT_OF_RANGE).any() for ticks in times)
        fine = pl.any_horizontal(((ticks != OUT_OF_RANGE) & (ticks % 1000 != 0)).any() for ticks in times)
        has_far, has_fine = _scan(path).select(far=far, fine=fine).collect(engine="streaming").row(0)
        if has_far and has_fine:
            raise HyptoolError(
                f"{name}: column {quoted(column)} has both nanoseconds and years outside 1677 to 2262, "
                "which no type of time can hold. Save it as text."
            )
        if has_far:
            schema[column], changed = coarser, True
    return schema if changed else None


def _in_microseconds(dtype: Any, values: pl.Expr) -> tuple[Any, list[pl.Expr]]:
    """The type with microseconds for nanoseconds at any depth, and the ticks of each such part."""
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":
        return pl.Datetime("us", dtype.time_zone), [values.to_physical()]
    if isinstance(dtype, pl.List):
        inner, times = _in_microseconds(dtype.inner, values.explode())
        return pl.List(inner), times
    if isinstance(dtype, pl.Map):  # Polars changes the unit only if it is read as a list of entries
        entries = pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))
        coarser, times = _in_microseconds(entries, values.map.entries())
        return coarser if times else dtype, times
    if isinstance(dtype, pl.Struct):
        fields, times = {}, []
        for index, field in enumerate(dtype.fields):
            fields[field.name], own = _in_microseconds(field.dtype, values.struct[index])
            times += own
        return pl.Struct(fields), times
    return dtype, []


@contextmanager
def open_parquet(source: ByteSource, head: bytes, temp_dir: Path | None) -> Iterator[Table]:
    """The index is at the end of the file, so a pipe is copied to a temporary file first."""
    with ExitStack() as stack:
        path = source.name
        if not source.verbatim:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hyptool-", dir=temp_dir))
            path = os.path.join(folder, "input.parquet")
            with open(path, "wb") as copy:  # closed first, or Windows would not let Polars open it
                while head:
                    copy.write(head)
                    head = source.read()
        yield ParquetTable(source, os.path.abspath(path))


class ParquetTable(Table):
    def __init__(self, source: ByteSource, path: str) -> None:
        self._source, self._path, self._status = source, path, os.stat(path)
        with _reading(source.name):
            self._schema = _schema_for_far_times(source.name, path)
            scan = _scan(path, self._schema)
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
            size = self._status.st_size * count // (self._rows or 1)
            part = ParquetPart(self.layout, file, self._schema, start, count, size)
            if store and not self._source.verbatim:
                part.load().frame().write_ipc(kept := io.BytesIO(), compression="lz4")
                part = replace(part, copy=store.keep(kept.getvalue()))
            yield part


@dataclass(frozen=True)
class ParquetPart:
    layout: Layout
    file: Extent
    schema: pl.Schema | None
    start: int
    count: int
    size: int
    copy: bytes | Extent | None = None  # of these rows, where the file itself will not last

    def load(self) -> "FrameBatch":
        if self.copy is None:
            self.file.read()  # only to see that it is unchanged
            rows = _scan(self.file.path, self.schema).slice(self.start, self.count)
        else:
            rows = pl.read_ipc(self.copy.read() if isinstance(self.copy, Extent) else self.copy).lazy()
        return FrameBatch(self.layout, rows, self.start + 1, self.count)


class FrameBatch(RowBatch):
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
        self._block = self._block or as_csv(self.frame())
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
        return split(as_csv(self._column(column).to_frame()), Dialect(), 1).column(0, rows)

    def holds_text(self, column: int) -> bool:
        dtype = self._rows.collect_schema()[self.layout.names[column]]
        return not dtype.is_numeric() and dtype != pl.Boolean

    def in_utf8(self) -> RowBatch:
        return self

    def lines(self) -> Indices:
        return np.arange(self.first_line, self.first_line + len(self))

    def numbers(self, column: int, words: Mapping[str, int] = {}) -> Floats:
        series = self._column(column)
        if series.dtype == pl.Float64 or series.dtype.is_integer():
            return series.cast(pl.Float64).to_numpy(writable=True)
        return super().numbers(column, words)  # a Float32 means the decimal that it prints as
