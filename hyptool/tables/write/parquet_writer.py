"""Writes Parquet with Polars. A column's type is known only once all its cells have been seen.

1. Each batch becomes a data frame, in which the columns whose type is still open keep their text.
2. The frames go to temporary files, while the kinds of value seen in each column are collected.
3. At the end, each open column is cast to a type that holds all those kinds, and the Parquet is written.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl
from arro3.core import Schema

from hyptool.errors import HyptoolError
from hyptool.tables.bytes.cells import (
    CR,
    LF,
    QUOTE,
    SPACE,
    Bytes,
    Cells,
    Mask,
    cells_containing,
    join,
    joined,
)
from hyptool.tables.bytes.digits import SMALLEST
from hyptool.tables.bytes.fields import Fields
from hyptool.tables.dialect import quoted_cell
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.parquet_reader import FrameBatch
from hyptool.tables.read.time_zones import changes_any, copy_changed, zone_restored
from hyptool.tables.write.columns import CellStyle, Column, Flags, Numbers, Words
from hyptool.tables.write.kinds import Kind, classified_columns

ROW_GROUP = 1 << 17  # the most rows in a row group
ROW_GROUP_BYTES = 1 << 23  # its largest average size, since Polars holds several groups in memory
ZSTD_LEVEL = 1  # half the time of level 3, for a file that is a fifth larger
_PLAIN_TEXT = CellStyle(missing=b"", point=b".", word=str.encode)


class _TypedColumn(NamedTuple):
    series: pl.Series
    kinds: set[Kind] | None = None  # of its values, if its type is still open


@dataclass(frozen=True)
class TypedRows:
    """A batch of rows, whose columns are named by their position: "0", "1" and so on."""

    frame: pl.DataFrame
    kinds: dict[str, set[Kind]]  # for each column whose type is still open, the kinds of value in it
    decimal_comma: bool  # in the text of those columns


def typed_rows(batch: RowBatch | None, results: Sequence[Column], keep: Mask | None) -> TypedRows:
    """Returns the rows of `batch`, or only those to `keep`, each followed by its results."""
    columns: list[_TypedColumn] = []
    if isinstance(batch, FrameBatch):  # Parquet input keeps its types
        columns += map(_TypedColumn, batch.frame())
    elif batch is not None:
        columns += _input_columns(batch.in_utf8())
    columns += map(_result_column, results)
    # A result may have values for the kept rows alone.
    series = [
        each.filter(keep) if keep is not None and len(each) == len(keep) else each
        for each in (column.series for column in columns)
    ]
    frame = pl.DataFrame({str(index): each for index, each in enumerate(series)})
    kinds = {str(index): column.kinds for index, column in enumerate(columns) if column.kinds is not None}
    return TypedRows(frame, kinds, batch is not None and batch.layout.dialect.decimal_comma)


def _string_series(cells: Cells, width: int = 1) -> list[pl.Series]:
    """Returns `width` columns of strings, from cells that come row after row."""
    if not len(cells):
        return [pl.Series(dtype=pl.String)] * width
    text = joined([cells, b"\0"])
    to_quote = np.flatnonzero(
        cells_containing(text, (text.data == QUOTE) | (text.data == LF) | (text.data == CR))
    )
    if len(to_quote):
        quoted = [quoted_cell(cell.replace(b'""', b'"'), b"\0") + b"\0" for cell in cells[to_quote].tolist()]
        text = joined([text.replaced(to_quote, Cells.of(quoted))])
    row_ends = (text.starts + text.lengths)[width - 1 :: width]
    text.data[row_ends - 1] = LF
    return _read_strings(text.data[: row_ends[-1]], width)


def _strings_of_bare_cells(fields: Fields) -> list[pl.Series] | None:
    """Returns every column as strings, or None if any cell has a quote, a line end or an outer space.

    This copies whole rows, which takes half the time of copying each cell.
    """
    if fields.starts is not None or (fields.data == QUOTE).any():
        return None
    data = fields.data.copy()
    data[fields.ends] = 0
    rows = join([Fields(data, fields.firsts, fields.ends).records(), b"\n"])
    spaces = np.flatnonzero(rows == SPACE)
    beside_spaces = rows[[spaces - 1, spaces + 1]]  # before the first byte comes the last, a line end
    if np.isin(beside_spaces, [0, LF]).any() or np.count_nonzero((rows == LF) | (rows == CR)) > len(fields):
        return None
    return _read_strings(rows, fields.ends.shape[1])


def _read_strings(rows: Bytes, width: int) -> list[pl.Series]:
    """Returns the columns of CSV with zero bytes as delimiters. This way no cell becomes a Python object."""
    header = b"\0".join(b"%d" % index for index in range(width)) + b"\n"
    return pl.read_csv(b"".join([header, rows.data]), separator="\0", infer_schema=False).get_columns()


def _input_columns(batch: RowBatch) -> Iterator[_TypedColumn]:
    """Yields each column of a text table as strings, with the kinds of value that they spell."""
    bare = _strings_of_bare_cells(batch.fields)
    for columns, cells, kinds in classified_columns(batch.fields, batch.layout.dialect.decimal_comma):
        width = columns.stop - columns.start
        unsure = np.flatnonzero(kinds == Kind.LONG_EXPONENT)
        fits = [_fits_a_double(cell) for cell in cells[unsure].tolist()]
        kinds[unsure] = np.where(fits, Kind.DECIMAL, Kind.TEXT)
        for column in range(width):
            if batch.holds_text(columns.start + column):
                kinds[column::width] = Kind.TEXT
        kind_bits = np.bitwise_or.reduce(1 << kinds.reshape(-1, width)).tolist()
        strings = bare[columns] if bare else _string_series(cells, width)
        for series, bits in zip(strings, kind_bits, strict=True):
            yield _TypedColumn(series, _kinds_in(bits))


@cache
def _kinds_in(bits: int) -> set[Kind]:
    """Returns the kinds whose bit is set. Missing values are left out, since every type allows them."""
    return {kind for kind in Kind if kind != Kind.MISSING and bits & (1 << kind)}


def _fits_a_double(number: bytes) -> bool:
    """Returns whether the number is zero, or within the range in which doubles have all their digits."""
    mantissa, _, _ = number.lower().partition(b"e")
    is_zero = not mantissa.strip(b"-0.,")
    return is_zero or SMALLEST <= abs(float(number.replace(b",", b"."))) < np.inf


def _result_column(column: Column) -> _TypedColumn:
    if isinstance(column, Flags):
        flags = pl.Series(column.values)
        return _TypedColumn(flags if column.missing is None else flags.set(pl.Series(column.missing), None))
    if isinstance(column, Words):
        words = pl.Series([*column.words, None], dtype=pl.String)
        return _TypedColumn(words.gather(column.codes.astype(np.intp)))
    if column.values.dtype.kind != "f":
        return _TypedColumn(pl.Series(column.values))
    return _doubles_and_text(column)


def _doubles_and_text(column: Numbers) -> _TypedColumn:
    """Returns a struct column of each number's "value" and, only where no double holds it, its "text"."""
    values = column.values.astype(np.float64)
    out_of_range = column.beyond_doubles()
    for row, text in column.exact.items():
        values[row] = float(text)
        out_of_range[row] = "e" in text.lower() and not _fits_a_double(text.encode())
    texts = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    if out_of_range.any():
        (strings,) = _string_series(column.cells(_PLAIN_TEXT)[out_of_range])
        texts = texts.scatter(np.flatnonzero(out_of_range), strings)
    both = pl.DataFrame({"value": pl.Series(values, nan_to_null=True), "text": texts}).to_struct()
    return _TypedColumn(both, {Kind.TEXT if out_of_range.any() else Kind.DECIMAL})


def _in_final_type(
    position: str, dtype: pl.DataType, kinds: set[Kind] | None, decimal_comma: bool
) -> pl.Expr:
    """Returns the expression that casts a column to a type that holds all these `kinds` of value."""
    column = pl.col(position)
    if kinds is None:
        return column
    if dtype == pl.Struct:  # from _doubles_and_text
        value, text = column.struct.field("value"), column.struct.field("text")
        return pl.coalesce(text, value.cast(pl.String)) if Kind.TEXT in kinds else value
    if kinds == {Kind.INTEGER}:
        return column.cast(pl.Int64, strict=False)
    if kinds == {Kind.BOOLEAN}:
        return column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if kinds <= {Kind.INTEGER, Kind.DECIMAL}:
        with_point = column.str.replace(",", ".", literal=True) if decimal_comma else column
        return with_point.cast(pl.Float64, strict=False).fill_nan(None)
    return column


def _row_group_size(rows: int, total_bytes: float) -> int:
    """Returns ROW_GROUP, halved until so many rows of the average size fit ROW_GROUP_BYTES."""
    size = ROW_GROUP
    while size > 1 and size * total_bytes > ROW_GROUP_BYTES * max(rows, 1):
        size //= 2
    return size


@contextmanager
def writing_parquet(
    names: Sequence[str], file: IO[bytes], temp_dir: Path | None
) -> Iterator[Callable[[Any], None]]:
    """Yields a function to call with each TypedRows in turn. The file is written when the context ends."""
    kinds: dict[str, set[Kind]] = {}
    paths: list[Path] = []
    total_rows = 0
    total_bytes = 0.0
    decimal_comma = False

    def write(rows: TypedRows) -> None:
        nonlocal total_rows, total_bytes, decimal_comma
        paths.append(Path(folder, f"{len(paths)}.arrow"))
        with paths[-1].open("wb") as part:
            rows.frame.write_ipc(part)
        total_rows += len(rows.frame)
        total_bytes += rows.frame.estimated_size()
        decimal_comma |= rows.decimal_comma
        for position, found in rows.kinds.items():
            kinds.setdefault(position, set()).update(found)

    with tempfile.TemporaryDirectory(prefix="hyptool-", dir=temp_dir) as folder:
        yield write
        if paths:
            table = pl.scan_ipc(paths, glob=False)
        else:
            table = pl.LazyFrame(schema={str(index): pl.String for index in range(len(names))})
        typed = table.select(
            _in_final_type(position, dtype, kinds.get(position), decimal_comma).alias(name)
            for name, (position, dtype) in zip(names, table.collect_schema().items(), strict=True)
        )
        group_size = _row_group_size(total_rows, total_bytes)
        has_zones = changes_any(Schema.from_arrow(typed.collect_schema()), zone_restored)
        in_utc, zoned = Path(folder, "utc.parquet"), Path(folder, "zoned.parquet")
        try:
            typed.sink_parquet(
                in_utc if has_zones else file, compression_level=ZSTD_LEVEL, row_group_size=group_size
            )
        except pl.exceptions.PolarsError as error:
            if "Broken pipe" in str(error):
                raise BrokenPipeError from None
            raise HyptoolError(f"cannot write Parquet: {error}") from None
        if has_zones:
            copy_changed(str(in_utc), str(zoned), zone_restored)
            with zoned.open("rb") as copy:
                shutil.copyfileobj(copy, file)
