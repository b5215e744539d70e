"""Writes Parquet. A column's type is known only once all its cells have been seen."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from hyptool.errors import HyptoolError
from hyptool.tables.batch import Batch
from hyptool.tables.cells import Cells, Mask, join
from hyptool.tables.columns import Column, Flags, Numbers, Spelling, Words
from hyptool.tables.digits import SMALLEST
from hyptool.tables.fields import contents
from hyptool.tables.kinds import Kind, kinds_of
from hyptool.tables.parquet import FrameBatch
from hyptool.tables.values import plain_numbers

ROW_GROUP, ROW_GROUP_BYTES = 1 << 17, 1 << 23
ZSTD_LEVEL = 1  # half the time of level 3, for a file that is a fifth larger
_AS_TEXT = Spelling(b"", b".", str.encode)


@dataclass(frozen=True)
class TypedRows:
    """Columns are named by their position. `kinds` says what those that may yet change their type hold."""

    frame: pl.DataFrame
    kinds: dict[str, set[Kind]]


def typed_rows(batch: Batch | None, results: Sequence[Column], keep: Mask | None) -> TypedRows:
    columns: list[tuple[pl.Series, set[Kind] | None]] = []
    if isinstance(batch, FrameBatch):
        columns = [(series, None) for series in batch.frame()]
    elif batch is not None:
        batch = batch.in_utf8()
        columns = [_passed_through(batch, index) for index in range(len(batch.layout.names))]
    columns += map(_result, results)
    frame = pl.DataFrame({str(index): series for index, (series, _) in enumerate(columns)})
    kinds = {str(index): found for index, (_, found) in enumerate(columns) if found is not None}
    return TypedRows(frame if keep is None else frame.filter(keep), kinds)


def _strings(cells: Cells) -> pl.Series:
    text = join([cells, b"\0"]).tobytes().replace(b'""', b'"').decode()
    return pl.Series([text]).str.split("\0")[0][:-1]  # type: ignore[no-any-return]


def _passed_through(batch: Batch, column: int) -> tuple[pl.Series, set[Kind]]:
    cells, decimal_comma = contents(batch.cells(column)), batch.layout.dialect.decimal_comma
    kinds = kinds_of(cells, decimal_comma)
    found = {kind for kind in Kind if kind and (kinds == kind).any()}
    if Kind.DECIMAL in found and found <= {Kind.INTEGER, Kind.DECIMAL}:
        values = np.abs(plain_numbers(cells, decimal_comma, batch.many)[0])
        small = np.flatnonzero(values < SMALLEST)
        if np.isinf(values).any() or any(batch.decimals(column, small)):  # no double holds such a number
            found.add(Kind.TEXT)
    return _strings(cells), found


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
        tiny[row] = text != "0" and not SMALLEST <= abs(values[row]) < np.inf and "e" in text.lower()
    texts = pl.repeat(None, len(values), dtype=pl.String, eager=True)
    if tiny.any():
        texts = texts.scatter(np.flatnonzero(tiny), _strings(column.cells(_AS_TEXT)[tiny]))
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
    return pl.when(column != "").then(column)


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
