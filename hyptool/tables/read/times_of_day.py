"""Finds the columns of a Parquet file that hold the time of day 24:00:00, as PostgreSQL and DuckDB allow.

Polars reads such a time as missing, and leaves no other trace of it. So where it finds missing times, the
file is read again with arro3, with the times as plain integers, and the counts of missing ones are compared.
"""

from typing import Any

import polars as pl
from arro3.core import Schema
from arro3.io import read_parquet

BATCH_ROWS = 1 << 13  # arro3 reads every column, so few rows at a time


def columns_with_lost_times(path: str, rows: pl.LazyFrame) -> frozenset[int]:
    """Returns the indices of the columns in which Polars loses a time. `rows` is its scan of the file."""
    missing: dict[int, int] = {}  # by column, how many times Polars finds missing
    checks = {}
    for index, (name, dtype) in enumerate(rows.collect_schema().items()):
        integer_type, times = _as_integers(dtype, pl.first())
        if not times:
            continue
        count_missing = pl.sum_horizontal(time.null_count() for time in times)
        if count := rows.select(pl.nth(index)).select(count_missing).collect(engine="streaming").item():
            missing[index] = count
            checks[index] = Schema.from_arrow(pl.Schema({name: integer_type})).field(0), count_missing
    if not missing:
        return frozenset()

    truly_missing = dict.fromkeys(missing, 0)
    for batch in read_parquet(path, batch_size=BATCH_ROWS):
        for index, (integer_field, count_missing) in checks.items():
            column = pl.Series(batch.column(index).cast(integer_field))
            truly_missing[index] += column.to_frame().select(count_missing).item()
    return frozenset(index for index in missing if missing[index] != truly_missing[index])


def _as_integers(dtype: Any, values: pl.Expr) -> tuple[Any, list[pl.Expr]]:
    """Returns the type with integers in place of times of day, also inside lists, maps and structs.

    It also returns, for each such time, an expression that takes it out of `values`.
    """
    if dtype == pl.Time:
        return pl.Int64, [values]
    if isinstance(dtype, pl.List | pl.Array):
        inner, times = _as_integers(dtype.inner, values.explode())
        return pl.List(inner), times
    if isinstance(dtype, pl.Map):
        entries = values.map.entries().explode()
        key, key_times = _as_integers(dtype.key, entries.struct[0])
        value, value_times = _as_integers(dtype.value, entries.struct[1])
        return pl.Map(key, value), key_times + value_times
    if isinstance(dtype, pl.Struct):
        fields, times = {}, []
        for index, field in enumerate(dtype.fields):
            fields[field.name], own_times = _as_integers(field.dtype, values.struct[index])
            times += own_times
        return pl.Struct(fields), times
    return dtype, []
