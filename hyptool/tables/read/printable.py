"""Typed columns as text, for every value that Parquet can hold."""

import io
import json
import re
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from hyptool.tables.read.time_zones import ZONED

# The Gregorian calendar repeats every 400 years, which brings any date within the range that Polars prints.
CYCLE_YEARS, CYCLE_DAYS = 400, 146_097
FARTHEST_CYCLE = 500  # dates within so many cycles of 1970 are left to Polars
_TICKS_PER_MILLISECOND = {"ms": 1, "us": 1000, "ns": 1_000_000}
_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)")
_PERIOD_UNITS = {"Y-DEC": "Y", "A-DEC": "Y", "M": "M", "D": "D", "h": "h", "H": "h", "min": "m", "s": "s"}


def as_csv(frame: pl.DataFrame) -> bytes:
    """Returns the rows as CSV, without a header."""
    columns = [_printable(series).alias(series.name) for series in frame]
    pl.DataFrame(columns).write_csv(text := io.BytesIO(), include_header=False)
    return text.getvalue()


def _printable(series: pl.Series) -> pl.Series:
    """Returns the column as numbers, booleans or text. Nested values become JSON."""
    dtype = series.dtype
    if isinstance(dtype, pl.BaseExtension):
        storage = series.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _periods(storage, json.loads(dtype.ext_metadata() or "{}").get("freq", ""))
        if dtype.ext_name() == ZONED:
            return _moments(storage, dtype.ext_metadata())
        return _printable(storage)
    if dtype.is_nested():
        texts = [None if item is None else json.dumps(item, default=str) for item in _items(series)]
        return pl.Series(texts, dtype=pl.String)
    if dtype in (pl.Date, pl.Datetime):
        return _moments(series)
    if dtype == pl.Binary:
        return series.bin.encode("hex")
    return series.dt.to_string() if dtype in (pl.Duration, pl.Time) else series


def _items(series: pl.Series) -> list[Any]:
    """Returns the values as Python lists and dicts of printable ones."""
    dtype = series.dtype
    if not dtype.is_nested():
        return _printable(series).to_list()
    if dtype == pl.Struct:
        fields = {field.name: _items(field) for field in series.struct.unnest()}
        return [
            {name: values[row] for name, values in fields.items()} if present else None
            for row, present in enumerate(series.is_not_null())
        ]
    if isinstance(dtype, pl.Map):
        if dtype.key.is_nested():  # JSON has no such keys
            return _items(series.map.entries())
        return [
            None if entries is None else {entry["key"]: entry["value"] for entry in entries}
            for entries in _items(series.map.entries())
        ]
    lists = series.arr.to_list() if dtype == pl.Array else series
    lengths = lists.list.len()
    elements = iter(_items(lists.filter(lengths > 0).explode()))
    return [None if length is None else list(islice(elements, length)) for length in lengths]


def _moments(series: pl.Series, zone: str | None = None) -> pl.Series:
    """Returns dates and times in ISO 8601. The largest value means infinity, as in DuckDB and PostgreSQL.

    `zone` is the true zone of times in UTC, if Polars does not know it.
    """
    dtype, ticks = series.dtype, series.to_physical()
    if isinstance(dtype, pl.Datetime):
        if dtype.time_unit == "ns":  # these all lie within one cycle of 1970
            return _near_moments(ticks, dtype, zone)
        cycle, largest = CYCLE_DAYS * 86_400_000 * _TICKS_PER_MILLISECOND[dtype.time_unit], 2**63 - 1
    else:
        cycle, largest = CYCLE_DAYS, 2**31 - 1
    near = ticks.clip(-FARTHEST_CYCLE * cycle, FARTHEST_CYCLE * cycle)
    texts, far = _near_moments(near, dtype, zone), (near != ticks).arg_true()
    if far.is_empty():
        return texts
    spelt = []
    for value, moved in zip(ticks[far], _near_moments(ticks[far] % cycle, dtype, zone), strict=True):
        if abs(value) >= largest:
            spelt.append("infinity" if value > 0 else "-infinity")
        else:
            spelt.append(f"{int(moved[:4]) + value // cycle * CYCLE_YEARS:+d}{moved[4:]}")
    return texts.scatter(far, spelt)


def _near_moments(ticks: pl.Series, dtype: pl.DataType, zone: str | None) -> pl.Series:
    """Returns the text of dates or times that Polars can print. `ticks` counts their units since 1970."""
    if not isinstance(dtype, pl.Datetime):
        return ticks.cast(pl.Date).dt.to_string()
    unit, per_millisecond = dtype.time_unit, _TICKS_PER_MILLISECOND[dtype.time_unit]
    form = f"%Y-%m-%dT%H:%M:%S%.{2 + len(str(per_millisecond))}f"
    if offset := _OFFSET.fullmatch(zone or ""):  # Polars knows only named zones
        sign, hours, minutes = offset.groups()
        shift = (int(sign + hours) * 60 + int(sign + minutes)) * 60_000 * per_millisecond
        return (ticks + shift).cast(pl.Datetime(unit)).dt.to_string(form + sign + hours + minutes)
    return ticks.cast(dtype).dt.to_string(form + "%z" if dtype.time_zone else form)


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Returns periods as pandas shows them (2024-01, 2024Q1), but rarer kinds as their count since 1970."""
    if frequency.startswith("Q"):
        return (1970 + ordinals // 4).cast(pl.String) + "Q" + (1 + ordinals % 4).cast(pl.String)
    if frequency not in _PERIOD_UNITS:
        return ordinals
    moments = ordinals.fill_null(0).to_numpy().astype(f"datetime64[{_PERIOD_UNITS[frequency]}]")
    return pl.Series(np.datetime_as_string(moments), dtype=pl.String).set(ordinals.is_null(), None)
