"""Writes Parquet. A column's type is known only once all its cells have been seen."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from hyptool.errors import HyptoolError
from hyptool.tables.bytes.cells import CR, LF, QUOTE, Cells, Mask, joined
from hyptool.tables.bytes.digits import SMALLEST
from hyptool.tables.dialect import quoted_cell
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.parquet_reader import FrameBatch
from hyptool.tables.write.columns import Column, Flags, Numbers, Spelling, Words
from hyptool.tables.write.convert import holding
from hyptool.tables.write.kinds import Kind, in_strips

ROW_GROUP, ROW_GROUP_BYTES = 1 << 17, 1 << 23
ZSTD_LEVEL = 1  # half the time of level 3, for a file that is a fifth larger
_AS_TEXT = Spelling(b"", b".", str.encode)


@dataclass(frozen=True)
class TypedRows:
    """Columns are named by their position. `kinds` says what those that may yet change their type hold."""

    frame: pl.DataFrame
    kinds: dict[str, set[Kind]]


def typed_rows(batch: RowBatch | None, results: Sequence[Column], keep: Mask | None) -> TypedRows:
    columns: list[tuple[pl.Series, set[Kind] | None]] = []
    if isinstance(batch, FrameBatch):
        columns = [(series, None) for series in batch.frame()]
    elif batch is not None:
        columns += _passed_through(batch.in_utf8())
    columns += map(_result, results)
    frame = pl.DataFrame({str(index): series for index, (series, _) in enumerate(columns)})
    kinds = {str(index): found for index, (_, found) in enumerate(columns) if found is not None}
    return TypedRows(frame if keep is None else frame.filter(keep), kinds)


def _strings(cells: Cells, width: int = 1) -> list[pl.Series]:
    """The columns of cells that come row after row. Polars reads them as CSV, with zero bytes for commas."""
    if not len(cells):
        return [pl.Series(dtype=pl.String)] * width
    text = joined([cells, b"\0"])
    special = np.flatnonzero(holding(text, (text.data == QUOTE) | (text.data == LF) | (text.data == CR)))
    requoted = [quoted_cell(cell.replace(b'""', b'"'), b"\0") + b"\0" for cell in cells[special].tolist()]
    text = joined([text.replaced(special, Cells.of(requoted))]) if requoted else text
    ends = (text.starts + text.lengths)[width - 1 :: width]
    text.data[ends - 1] = LF
    header = b"\0".join(b"%d" % index for index in range(width)) + b"\n"
    csv = b"".join([header, text.data[: ends[-1]].data])
    return pl.read_csv(csv, separator="\0", infer_schema=False).get_columns()


def _passed_through(batch: RowBatch) -> Iterator[tuple[pl.Series, set[Kind]]]:
    decimal_comma = batch.layout.dialect.decimal_comma
    for columns, cells, kinds in in_strips(batch.fields, decimal_comma):
        extreme, width = np.flatnonzero(kinds == Kind.EXTREME), columns.stop - columns.start
        kinds[extreme] = [Kind.DECIMAL if _is_double(cell) else Kind.TEXT for cell in cells[extreme].tolist()]
        for at in range(width):
            if batch.holds_text(columns.start + at):
                kinds[at::width] = Kind.TEXT
        seen = np.bitwise_or.reduce(1 << kinds.reshape(-1, width)).tolist()
        yield from zip(_strings(cells, width), map(_kinds_among, seen), strict=True)


@cache
def _kinds_among(bits: int) -> set[Kind]:
    return {kind for kind in Kind if kind and bits >> kind & 1}


def _is_double(number: bytes) -> bool:
    zero = not number.lower().partition(b"e")[0].strip(b"-0.,")
    return zero or SMALLEST <= abs(float(number.replace(b",", b"."))) < np.inf


def _result(column: Column) -> tuple[pl.Series, set[Kind] | None]:
    if isinstance(column, Flags):
        flags = pl.Series(column.values)
        return flags if column.missing is None else flags.set(pl.Series(column.missing), None), None
    if isinstance(column, Words):
        return pl.Series([*column.words, None], dtype=pl.String).gather(column.codes.astype(np.intp)), None
    if column.values.dtype.kind != "f":
        return pl.Series(column.values), None
    return _with_tiny(column)


def _with_tiny(column: Numbers) -> tuple[pl.Series, set[Kind]]:
    """Doubles, beside the text of the numbers that no double holds."""
    values, tiny = column.values.astype(np.float64), column.beyond_doubles()
    for row, text in column.exact.items():
        values[row] = float(text)
        tiny[row] = "e" in text.lower() and not _is_double(text.encode())
    texts = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    if tiny.any():
        texts = texts.scatter(np.flatnonzero(tiny), *_strings(column.cells(_AS_TEXT)[tiny]))
    both = pl.DataFrame({"value": pl.Series(values, nan_to_null=True), "text": texts}).to_struct()
    return both, {Kind.TEXT if tiny.any() else Kind.DECIMAL}


def _final(position: str, dtype: pl.DataType, kinds: set[Kind] | None) -> pl.Expr:
    column = pl.col(position)
    if kinds is None:
        return column
    if dtype == pl.Struct:
        value, text = column.struct.field("value"), column.struct.field("text")
        return pl.coalesce(text, value.cast(pl.String)) if Kind.TEXT in kinds else value
    if kinds == {Kind.INTEGER}:
        return column.cast(pl.Int64, strict=False)
    if kinds == {Kind.BOOLEAN}:
        return column.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    if kinds <= {Kind.INTEGER, Kind.DECIMAL}:
        return column.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None)
    return column


def _group_rows(sizes: Sequence[tuple[int, float]]) -> int:
    """Fewer for wide rows, since Polars holds several groups. A size is some rows and their bytes."""
    rows, total, group = sum(rows for rows, _ in sizes), sum(size for _, size in sizes), ROW_GROUP
    while group > 1 and group * total > ROW_GROUP_BYTES * max(rows, 1):
        group //= 2
    return group


@contextmanager
def writing_parquet(
    names: Sequence[str], file: IO[bytes], temp_dir: Path | None
) -> Iterator[Callable[[Any], None]]:
    kinds: dict[str, set[Kind]] = {}
    paths: list[Path] = []
    sizes: list[tuple[int, float]] = []

    def write(rows: TypedRows) -> None:
        paths.append(Path(folder, f"{len(paths)}.arrow"))
        with paths[-1].open("wb") as part:
            rows.frame.write_ipc(part)
        sizes.append((len(rows.frame), rows.frame.estimated_size()))
        for position, found in rows.kinds.items():
            kinds.setdefault(position, set()).update(found)

    with tempfile.TemporaryDirectory(prefix="hyptool-", dir=temp_dir) as folder:
        yield write
        empty = pl.LazyFrame(schema={str(index): pl.String for index in range(len(names))})
        parts = pl.scan_ipc(paths, glob=False) if paths else empty
        columns = zip(names, parts.collect_schema().items(), strict=True)
        typed = parts.select(_final(at, dtype, kinds.get(at)).alias(name) for name, (at, dtype) in columns)
        try:
            typed.sink_parquet(file, compression_level=ZSTD_LEVEL, row_group_size=_group_rows(sizes))
        except pl.exceptions.PolarsError as error:
            if "Broken pipe" in str(error):
                raise BrokenPipeError from None
            raise HyptoolError(f"cannot write Parquet: {error}") from None
