"""Reads Parquet with Polars, one slice of rows at a time, and only the columns that are asked for."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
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
from hyptool.tables.dialect import Dialect, Layout, quoted_cell
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.int96 import scan, schema_for_far_times
from hyptool.tables.read.labels import FEW_LABELS, LONGEST_LABEL, PROBED_CELLS, Labels, codes_of_matches
from hyptool.tables.read.parts import Extent, Part, Store, bytes_of, version_of
from hyptool.tables.read.printable import as_csv
from hyptool.tables.read.source import ByteSource
from hyptool.tables.read.table import Table, format_suffix
from hyptool.tables.read.time_zones import copy_changed, file_has_unknown_zone, zone_set_aside
from hyptool.tables.read.times_of_day import columns_with_lost_times

# A slice has more rows than a block of text would, since each slice costs a look at the file's index.
BYTES_PER_CELL = 4  # what a cell counts for, against the size of a block
FEWEST_COLUMNS = 4  # a narrower table counts as this wide, since its results take memory too
SLICE_BLOCKS = 3  # where cells are long, a slice takes at most the memory of so many blocks
SAMPLE_ROWS = 1000  # the first rows, from which the memory of a row is estimated
FEW_CODES = 1000  # far fewer than a slice has rows
# Valid types that Polars cannot read, by a part of its message.
_UNREADABLE = {
    "_interval` type": "SQL intervals",
    "precision must be between": "decimals of over 38 digits",
    "LogicalType union": "a recent type, such as VARIANT",
    "unable to parse time zone": "maps of times in a zone such as +05:30",
}


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Turns Polars' errors into messages about the file."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        for phrase, kind in _UNREADABLE.items():
            if phrase in reason:
                raise HyptoolError(
                    f"{name} has a column of {kind}, which hyptool cannot read. Save that column as text."
                ) from None
        raise HyptoolError(f"{name} is damaged or cut short ({reason}). Copy it again.") from None


@contextmanager
def open_parquet(source: ByteSource, head: bytes, temp_dir: Path | None) -> Iterator[Table]:
    """Yields the table in a source, of which `head` has been read already.

    Parquet's index is at its end, so a pipe or a compressed file is first copied to a temporary file.
    """
    with ExitStack() as stack:

        def temporary_path() -> str:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hyptool-", dir=temp_dir))
            return os.path.join(folder, "input.parquet")

        path = source.name
        if not source.rereadable:
            path = temporary_path()
            with open(path, "wb") as copy:  # closed first, or Windows would not let Polars open it
                while head:
                    copy.write(head)
                    head = source.read()
        try:
            if file_has_unknown_zone(path):
                original, path = path, temporary_path()
                copy_changed(original, path, zone_set_aside)
        except BaseException as error:  # arro3 has no class of errors, and its panics are no Exception
            if not (isinstance(error, Exception) or type(error).__name__ == "PanicException"):
                raise
            reason = str(error).partition("\n")[0]
            raise HyptoolError(
                f"{source.name} is damaged, or its temporary copy could not be written ({reason})."
            ) from None
        yield ParquetTable(source, os.path.abspath(path), is_temporary=path != source.name)


class ParquetTable(Table):
    """The table in the Parquet file at `path`, which is the source or a copy of it."""

    def __init__(self, source: ByteSource, path: str, is_temporary: bool) -> None:
        self._source = source
        self._is_temporary = is_temporary
        self._path = path
        self._status = os.stat(path)
        with _reading(source.name):
            self._schema = schema_for_far_times(source.name, path)
            rows = scan(path, self._schema)
            names = tuple(rows.collect_schema())
            self._row_count = rows.select(pl.len()).collect().item()
            sample = rows.head(SAMPLE_ROWS).collect()
            self._lossy = columns_with_lost_times(path, rows)
        self._row_bytes = sample.estimated_size() / max(1, len(sample))
        if not names:
            raise HyptoolError(f"{source.name} has no columns.")
        suffix = format_suffix(source.name)
        self.layout = Layout(source.name, names, Dialect(), line_word="row", suffix=suffix, parquet=True)
        self.size = self._status.st_size
        self.regular = source.regular

    def parts(self, store: Store | None = None) -> Iterator[Part]:
        row_cost = max(BYTES_PER_CELL * max(FEWEST_COLUMNS, len(self.names)), self._row_bytes / SLICE_BLOCKS)
        slice_rows = max(1, int(self._source.block_bytes / row_cost))
        file = Extent(self._path, 0, 0, version_of(self._status))
        row_count = max(self._row_count, 1)  # a file without rows gives one empty part, which has its types
        for start in range(0, row_count, slice_rows):
            count = min(slice_rows, self._row_count - start)
            size = self._status.st_size * count // row_count
            part = ParquetPart(self.layout, file, self._schema, self._lossy, start, count, size)
            if store and self._is_temporary:
                copy = io.BytesIO()
                part.load().frame().write_ipc(copy, compression="lz4")
                part = replace(part, copy=store.keep(copy.getvalue()))
            yield part


@dataclass(frozen=True)
class ParquetPart:
    """The `count` rows of a Parquet file from row `start`, counting from 0."""

    layout: Layout
    file: Extent  # of no bytes: only the path and the version
    schema: pl.Schema | None  # None for the file's own
    lossy: frozenset[int]  # the columns in which Polars would lose a time of day
    start: int
    count: int
    size: int
    copy: bytes | Extent | None = None  # these rows in Arrow format, if the file is only temporary

    def load(self) -> "FrameBatch":
        if self.copy is None:
            self.file.read()  # only to see that it is unchanged
            rows = scan(self.file.path, self.schema).slice(self.start, self.count)
        else:
            rows = pl.read_ipc(bytes_of(self.copy)).lazy()
        return FrameBatch(self.layout, rows, self.start + 1, self.count, self.lossy)


class FrameBatch(RowBatch):
    """A batch of typed columns, which are turned into CSV only where their text is needed."""

    def __init__(
        self, layout: Layout, rows: pl.LazyFrame, first_row: int, count: int, lossy: frozenset[int]
    ) -> None:
        super().__init__(layout, b"", first_row)
        self._rows = rows
        self._count = count
        self._lossy = lossy
        self._columns: dict[int, pl.Series] = {}

    def __len__(self) -> int:
        return self._count

    def frame(self) -> pl.DataFrame:
        """Reads and returns all the columns."""
        self._refuse_lossy(range(len(self.layout.names)))
        with _reading(self.layout.name):
            return self._rows.collect()

    def _refuse_lossy(self, columns: Iterable[int]) -> None:
        """Raises an error if Polars would lose a time in one of these columns. Unused columns do no harm."""
        if lossy := self._lossy.intersection(columns):
            raise HyptoolError(
                f"{self.layout.name}: column {quoted(self.layout.names[min(lossy)])} has the time 24:00:00, "
                "or another outside the day, which hyptool cannot read. Save that column as text."
            )

    @property
    def block(self) -> bytes:
        if not self._block:
            self._block = as_csv(self.frame())
        return self._block

    def _split(self) -> Fields:
        return split(self.block, Dialect(), len(self.layout.names))

    def repeated(self, times: int) -> RowBatch:
        rows = self.frame()[np.repeat(np.arange(len(self)), times)]
        return FrameBatch(self.layout, rows.lazy(), self.first_line, len(rows), self._lossy)

    def positions(self) -> NDArray[Any]:
        """Returns no positions, since the rows lie in no text."""
        return np.zeros(0, np.uint8)

    def reuse_positions(self, positions: NDArray[Any]) -> None:
        pass

    def _column(self, column: int) -> pl.Series:
        if column not in self._columns:
            self._refuse_lossy([column])
            with _reading(self.layout.name):
                self._columns[column] = self._rows.select(pl.nth(column)).collect().to_series()
        return self._columns[column]

    def cells(self, column: int, rows: Rows = slice(None)) -> Cells:
        return _as_cells(self._column(column))[rows]

    def spellings(self, column: int) -> Labels:
        return _few_spellings(self._column(column)) or super().spellings(column)

    def holds_text(self, column: int) -> bool:
        with _reading(self.layout.name):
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


def _few_spellings(series: pl.Series) -> Labels | None:
    """Returns the values as labels, without printing each, if the first rows show them all to be few."""
    if not (_is_coded(series) or series.dtype == pl.String):
        return None
    few = series.head(PROBED_CELLS).unique(maintain_order=True)
    if not 0 < len(few) <= FEW_LABELS:
        return None
    cells = [quoted_cell((text or "").encode(), b",") for text in few.cast(pl.String)]
    if max(map(len, cells)) > LONGEST_LABEL:
        return None
    codes = codes_of_matches([series.eq_missing(value).to_numpy() for value in few])
    return None if codes is None else Labels(codes, np.array(cells))


def _is_coded(series: pl.Series) -> bool:
    """Whether an integer stands for each value."""
    return series.dtype.is_integer() or series.dtype in (pl.Boolean, pl.Categorical, pl.Enum)


def _as_cells(series: pl.Series) -> Cells:
    """Returns the text of each value. Where there are few, as in a column of arms, each is printed once."""
    codes = _small_codes(series)
    if codes is not None:
        some_row = np.zeros(codes.max() + 1, np.intp)  # any row that has the code will do
        some_row[codes] = np.arange(len(codes))
        series = series.gather(some_row)
    cells = split(as_csv(series.to_frame()), Dialect(), 1).column(0)
    return cells if codes is None else cells[codes]


def _small_codes(series: pl.Series) -> Indices | None:
    """Returns a code under FEW_CODES for each value, if integers in so narrow a range stand for them all."""
    if not _is_coded(series):
        return None
    integers = series.to_physical().cast(pl.Int64, strict=False)
    if integers.is_empty() or integers.has_nulls():
        return None
    codes = integers.to_numpy()
    lowest = int(codes.min())
    return codes - lowest if int(codes.max()) - lowest < FEW_CODES else None
