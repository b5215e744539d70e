import csv
import gzip
import io
import pickle
from datetime import datetime, time

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.tables.read.reader import open_table
from hyptool.tables.write.parquet_writer import typed_rows

FAR = [datetime(9999, 12, 31, 1, 2, 3, 456789), datetime(1, 1, 1)]
TIME, DAY = pa.time64("us"), 86_400_000_000
INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}


def beside_p(column, **options):
    pq.write_table(pa.table({"c": column, "p": [0.5] * len(column)}), file := io.BytesIO(), **options)
    return file.getvalue()


def first_column(text):
    return [row[0] for row in csv.reader(text.decode().splitlines()[1:])]


def test_int96_times_keep_their_years(doubled):
    content = beside_p(FAR, **INT96)
    assert first_column(doubled(content)) == ["9999-12-31T01:02:03.456789", "0001-01-01T00:00:00.000000"]
    assert b'"9999-12-31T01:02:03.456789"' in doubled(content, "json")
    in_a_map = pa.array([[("a", FAR[0])]], pa.map_(pa.string(), pa.timestamp("us")))
    assert b"9999-12-31T01:02:03.456789" in doubled(beside_p(in_a_map, **INT96))


@pytest.mark.parametrize(
    "column",
    [
        pa.array(FAR),
        pa.array([{"at": FAR}, None]),
        pa.array([1_700_000_000_123_456_789], pa.timestamp("ns")),
    ],
)
def test_int96_times_reach_parquet_unchanged(doubled, column):
    written = doubled(beside_p(column, **INT96), "parquet")
    assert pq.read_table(io.BytesIO(written))["c"].to_pylist() == column.to_pylist()


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pa.array([0], pa.timestamp("ms", "+05:30")), "1970-01-01T05:30:00.000+0530"),
        (pa.array([[0]], pa.list_(pa.timestamp("ms", "-03:30"))), '["1969-12-31T20:30:00.000-0330"]'),
        (pa.array([0], pa.timestamp("ms", "Mars/Base")), "1970-01-01T00:00:00.000+0000"),
        (pa.array([2**63 - 1], pa.timestamp("ns")), "2262-04-11T23:47:16.854775807"),
        (pa.array([1 - 2**63], pa.timestamp("us")), "-infinity"),
        (pa.array([2**31 - 1], pa.date32()), "infinity"),
        (pa.array([1_825_492_973], pa.date32()), "+5000000-01-02"),
        (pa.array([{"d": 2**31 - 1}], pa.struct({"d": pa.date32()})), '{"d": "infinity"}'),
        (pa.array([[[], None, [b"x"]]]), '[[], null, ["78"]]'),
        (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), '{"a": 1}'),
        (pa.array(['{"a":1}'], pa.json_()), '{"a":1}'),
        (pa.array([time(1, 2, 3, 4)]), "01:02:03.000004"),
        (pa.array(["a"]).dictionary_encode(), "a"),
        (pa.nulls(1), ""),
        (pa.array(pd.period_range("2024-01", periods=1, freq="M").array), "2024-01"),
        (pa.array(pd.period_range("2024-04", periods=1, freq="Q").array), "2024Q2"),
        (pa.array(pd.interval_range(0, 1).array), '{"left": 0, "right": 1}'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_columns_pass_through(doubled, column, text):
    content = beside_p(column)
    assert first_column(doubled(content)) == [text]
    assert first_column(doubled(doubled(gzip.compress(content), "parquet"))) == [text]


@pytest.mark.parametrize(
    "times",
    [
        lambda day: pa.array([day * 86_400_000, None], pa.time32("ms")),
        lambda day: pa.array([day * DAY, None], TIME),
        lambda day: pa.array([day * DAY * 1000, None], pa.time64("ns")),
        lambda day: pa.array([None] * 20_000 + [day * DAY], TIME),
        lambda day: pa.array([day * DAY, None], TIME).dictionary_encode(),
        lambda day: pa.array([[day * DAY, None], [], None], pa.list_(TIME)),
        lambda day: pa.array([[day * DAY, None]], pa.list_(TIME, 2)),
        lambda day: pa.array([("a", day * DAY), None], pa.struct({"name": pa.string(), "end": TIME})),
        lambda day: pa.array([[("a", day * DAY), ("b", None)], None], pa.map_(pa.string(), TIME)),
    ],
)
def test_the_time_24_00_is_refused_but_missing_times_pass(doubled, read, times):
    assert b"00:00:00" in doubled(beside_p(times(0)))
    end_of_day = beside_p(times(1))
    for format in ("csv", "json", "parquet"):
        with pytest.raises(HyptoolError, match=r"column 'c' has the time 24:00:00"):
            doubled(end_of_day, format)
    assert set(read(end_of_day)) == {0.5}  # the column does no harm where it is not used


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_offset_zone_passes(tmp_path, output, pack):
    zoned = pa.array([0], pa.timestamp("ms", "+05:30"))
    (source := tmp_path / "in.parquet").write_bytes(pack(beside_p(zoned)))
    hyptool.adjust_files(source, output=tmp_path / output)
    if output.endswith("parquet"):
        assert pq.read_table(tmp_path / output)["c"].chunk(0) == zoned
    else:
        assert "1970-01-01T05:30:00.000+0530" in (tmp_path / output).read_text()


def test_an_offset_zone_passes_inside_lists_and_structs(doubled):
    zoned = pa.array([[{"at": 0}, None], None], pa.list_(pa.struct([("at", pa.timestamp("us", "-03:30"))])))
    assert b"1969-12-31T20:30:00.000000-0330" in doubled(beside_p(zoned))
    written = pq.read_table(io.BytesIO(doubled(beside_p(zoned), "parquet")))["c"].chunk(0)
    assert written.type.value_type == zoned.type.value_type
    assert written.cast(zoned.type) == zoned


def test_an_offset_zone_in_a_map_is_refused(doubled):
    zoned = pa.array([[("a", 0)]], pa.map_(pa.string(), pa.timestamp("us", "+05:30")))
    with pytest.raises(HyptoolError, match="maps of times"):
        doubled(beside_p(zoned))


def test_rows_with_an_offset_zone_can_be_sent_to_another_process(saved):
    with open_table(saved(beside_p(pa.array([7], pa.timestamp("ms", "+05:30"))))) as table:
        (part,) = table.parts()
        batch = pickle.loads(pickle.dumps(part)).load()
        times = pickle.loads(pickle.dumps(typed_rows(batch, [], None))).frame["0"]
    assert (times.dtype.ext_metadata(), times.ext.storage().to_physical().item()) == ("+05:30", 7)


def test_a_type_that_cannot_be_read_is_named(read):
    with pytest.raises(HyptoolError, match="decimals of over 38 digits"):
        read(beside_p(pa.array([1], pa.decimal256(60, 2))))


def test_ordinary_times_are_spelt_as_polars_spells_them(doubled):
    moments = pl.Series([datetime(2024, 7, 1, 2, 3, 4, 5), None])
    frame = pl.DataFrame(
        {
            "day": moments.cast(pl.Date),
            **{unit: moments.cast(pl.Datetime(unit)) for unit in ("ms", "us", "ns")},
            "zoned": moments.dt.replace_time_zone("Europe/Paris"),
            "p": [0.5, 0.5],
        }
    )
    frame.write_parquet(file := io.BytesIO())
    assert doubled(file.getvalue()).decode() == frame.with_columns(q=1).write_csv()
