"""Carries a Parquet time zone that Polars does not know, such as +05:30, through Polars.

Polars cannot open such a file. So arro3 copies it, with those times in UTC and in an Arrow extension type
that holds their zone. Parquet output is copied likewise, to give them their zone back.
"""

import os
from collections.abc import Callable

import polars as pl
from arro3.core import DataType, Field, RecordBatch, RecordBatchReader, Schema
from arro3.io import read_parquet, write_parquet

ZONED = "hyptool.zoned"  # the extension type's name
BATCH_ROWS = 1 << 13  # arro3 reads every column, so few rows at a time
ROW_GROUP = 1 << 16  # arro3 holds a whole group in memory
_NAME, _METADATA = "ARROW:extension:name", "ARROW:extension:metadata"

Change = Callable[[Field], Field]


def zone_set_aside(field: Field) -> Field:
    """Returns the field in a type that Polars can read."""
    if not DataType.is_timestamp(field.type) or not field.type.tz or _is_known(field.type.tz):
        return field
    return _in_zone(field, "UTC").with_metadata({_NAME: ZONED, _METADATA: field.type.tz})


def zone_restored(field: Field) -> Field:
    if field.metadata_str.get(_NAME) != ZONED:
        return field
    return _in_zone(field, field.metadata_str[_METADATA]).remove_metadata()


def _is_known(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.ComputeError:
        return False
    return True


def _in_zone(field: Field, zone: str) -> Field:
    assert field.type.time_unit
    return field.with_type(DataType.timestamp(field.type.time_unit, tz=zone))


def changes_any(schema: Schema, change: Change) -> bool:
    return any(_changed(field, change) != field for field in _fields(schema))


def file_has_unknown_zone(path: str) -> bool:
    # Parquet itself has no zones: only the Arrow schema in a file's footer can name one.
    return b"ARROW:schema" in _footer(path) and changes_any(read_parquet(path).schema, zone_set_aside)


def _footer(path: str) -> bytes:
    """Returns a Parquet file's footer, or nothing if the file is cut short, on which arro3 would panic."""
    with open(path, "rb") as file:
        end = file.seek(max(os.path.getsize(path) - 8, 0))
        length = int.from_bytes(file.read(4), "little")
        if file.read() != b"PAR1" or length > end:
            return b""
        file.seek(end - length)
        return file.read(length)


def copy_changed(path: str, target: str, change: Change) -> None:
    """Copies a Parquet file, with the change made to each field at any depth."""
    batches = read_parquet(path, batch_size=BATCH_ROWS)
    fields = [_changed(field, change) for field in _fields(batches.schema)]
    schema = Schema(fields)
    cast = (
        RecordBatch([batch.column(index).cast(field) for index, field in enumerate(fields)], schema=schema)
        for batch in batches
    )
    write_parquet(
        RecordBatchReader.from_batches(schema, cast),
        target,
        compression="zstd(1)",
        max_row_group_size=ROW_GROUP,
    )


def _fields(schema: Schema) -> list[Field]:
    return [schema.field(index) for index in range(len(schema))]


def _changed(field: Field, change: Change) -> Field:
    dtype = field.type
    if DataType.is_struct(dtype):
        return field.with_type(DataType.struct([_changed(inner, change) for inner in dtype.fields]))
    if DataType.is_large_list(dtype) and dtype.value_field:
        return field.with_type(DataType.large_list(_changed(dtype.value_field, change)))
    if (DataType.is_list(dtype) or DataType.is_fixed_size_list(dtype)) and dtype.value_field:
        return field.with_type(DataType.list(_changed(dtype.value_field, change), dtype.list_size))
    return change(field)
