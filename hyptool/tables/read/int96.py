"""Keeps the years of Parquet's INT96 timestamps, which Spark and Hive write.

Polars reads them in nanoseconds, and 64 bits of those span only the years 1677 to 2262. A column with a time
outside that span, such as 9999-12-31, must be read in microseconds instead.
"""

from typing import Any

import polars as pl

from hyptool.errors import HyptoolError, quoted

OUT_OF_RANGE = 2**63 - 1  # what Polars makes of an INT96 time that nanoseconds cannot hold


def scan(path: str, schema: pl.Schema | None = None) -> pl.LazyFrame:
    """Returns the rows of one Parquet file, not yet read. A `*` in its path is no wildcard."""
    return pl.scan_parquet(path, glob=False, schema=schema)


def schema_for_far_times(name: str, path: str) -> pl.Schema | None:
    """Returns the file's schema with microseconds for the columns that need them, or None if none does."""
    schema = scan(path).collect_schema()
    changed = False
    for index, (column, dtype) in enumerate(list(schema.items())):
        coarser, times = _in_microseconds(dtype, pl.nth(index))
        if not times:
            continue
        try:
            scan(path, pl.Schema({**schema, column: coarser})).select(pl.nth(index)).head(1).collect()
        except pl.exceptions.SchemaError:  # only INT96 can be read in another unit
            continue
        far = pl.any_horizontal((ticks == OUT_OF_RANGE).any() for ticks in times)
        nanoseconds = pl.any_horizontal(
            ((ticks != OUT_OF_RANGE) & (ticks % 1000 != 0)).any() for ticks in times
        )
        has_far, has_nanoseconds = (
            scan(path).select(far=far, nanoseconds=nanoseconds).collect(engine="streaming").row(0)
        )
        if has_far and has_nanoseconds:
            raise HyptoolError(
                f"{name}: column {quoted(column)} has both nanoseconds and years outside 1677 to 2262, "
                "which no type of time can hold. Save it as text."
            )
        if has_far:
            schema[column], changed = coarser, True
    return schema if changed else None


def _in_microseconds(dtype: Any, values: pl.Expr) -> tuple[Any, list[pl.Expr]]:
    """Returns the type with microseconds in place of nanoseconds, also inside lists, maps and structs.

    It also returns, for each such timestamp, an expression on `values` for its nanoseconds since 1970.
    """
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
