import datetime
import gzip
import io
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from hyptool import HyptoolError
from hyptool.numerics.numbers import Probability
from hyptool.tables.bytes import cells
from hyptool.tables.dialect import Dialect, Layout
from hyptool.tables.read.reader import Store, open_table
from hyptool.tables.write.columns import Flags, Numbers, Words
from hyptool.tables.write.writer import choose_format, write_table


@pytest.mark.parametrize(
    ("content", "own", "plain"),
    [
        (
            'id;p\n007;1,0E-02\n"a;b";\n',
            'id;p;q\n007;1,0E-02;0,02\n"a;b";;\n',
            'id,p,q\n007,"1,0E-02",0.02\n"a;b",,\n',
        ),
        (
            "Title\r\n\r\nid\tp\r\n=A1\tNA\r\n",
            "Title\r\n\r\nid\tp\tq\r\n=A1\tNA\tNA\r\n",
            "id,p,q\n=A1,NA,\n",
        ),
        (" id    p\n a,b  0.5 \n", "id\tp\tq\na,b\t0.5\t1\n", 'id,p,q\n"a,b",0.5,1\n'),
        ("t p\nrow 1 0.5\n", "t p q\nrow 1 0.5 1\n", ",t,p,q\nrow,1,0.5,1\n"),
        ("0.1\n0.2", "p,q\n0.1,0.2\n0.2,0.4\n", "p,q\n0.1,0.2\n0.2,0.4\n"),
        ("0,1\n0,2", "p;q\n0,1;0,2\n0,2;0,4\n", 'p,q\n"0,1",0.2\n"0,2",0.4\n'),
        ("\ufeffp,q\n0.5,a\n", "\ufeffp,q,q_2\n0.5,a,1\n", "p,q,q_2\n0.5,a,1\n"),
        ('a\tp\n""x,y\t1\n', 'a\tp\tq\n""x,y\t1\t2\n', 'a,p,q\n"x,y",1,2\n'),
        ("a,p\rx\ny,1\r", "a,p,q\rx\ny,1,2\r", 'a,p,q\n"x\ny",1,2\n'),
        ("id,p\n", "id,p,q\n", "id,p,q\n"),
    ],
)
def test_output_keeps_the_dialect_unless_csv_is_asked_for(doubled, content, own, plain):
    assert (doubled(content).decode(), doubled(content, "csv").decode()) == (own, plain)


def test_legacy_bytes_pass_through_and_convert(doubled):
    content = "gène,p\nMüller,0.5\n".encode("cp1252")
    assert doubled(content).decode("cp1252") == doubled(content, "csv").decode() == "gène,p,q\nMüller,0.5,1\n"


def test_no_header_drops_the_titles_too(doubled):
    assert doubled("Title\nid,p\na,0.5\n", header=False) == b"a,0.5,1\n"


def test_compression_follows_the_name(doubled):
    assert gzip.decompress(doubled("0.5\n", name="out.csv.gz")) == b"p,q\n0.5,1\n"
    for name in ("a.zst", "a.bz2", "a.xz"):
        assert doubled(doubled("0.5\n", name=name)) == b"p,q,q_2\n0.5,1,1\n"


def test_json_keeps_identifiers_and_digits(doubled):
    assert doubled('id;ok;p\n007;TRUE;1,50E-400\n"a\\""";x;NA\n', "json").decode().splitlines() == [
        '{"id":"007","ok":true,"p":1.50E-400,"q":0}',
        '{"id":"a\\\\\\"","ok":"x","p":null,"q":null}',
    ]


@pytest.mark.parametrize("block_bytes", [8, 4000])
def test_parquet_gets_the_types_that_lose_nothing(doubled, block_bytes):
    content = "id,chr,n,ok,tiny,p\n007,1,1,true,0.5,0.5\n8,2,NA,false,0.5,\n9,X,3,,1e-400,1\n"
    assert pl.read_parquet(doubled(content, "parquet", block_bytes=block_bytes)).rows() == [
        ("007", "1", 1, True, "0.5", 0.5, 1.0),
        ("8", "2", None, False, "0.5", None, None),
        ("9", "X", 3, None, "1e-400", 1.0, 2.0),
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n\n"])
@pytest.mark.parametrize("cell", ["a b", " a", "a ", "a\rb", "#a", "\ufeffa"])
def test_unquoted_text_reaches_parquet_without_its_outer_spaces(doubled, cell, newline):
    content = newline.join(["a,p,b", *["x,0.5,y"] * 20, f"{cell},0.25,{cell}", "x,1,", ""])
    rows = pl.read_parquet(doubled(content, "parquet")).rows()
    assert rows[20:] == [(cell.strip(), 0.25, cell.strip(), 0.5), ("x", 1, None, 2)]


def parquet_of(frame):
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_parquet_keeps_its_columns(doubled):
    frame = pl.DataFrame(
        {
            "id": ["1", None, 'a,"b"'],
            "day": [datetime.date(2020, 1, 2), None, None],
            "list": [[1, 2], None, []],
            "p": pl.Series([0.05, None, 0.25], dtype=pl.Float32),
        }
    )
    written = pl.read_parquet(doubled(parquet_of(frame), "parquet", block_bytes=16))
    assert written.equals(frame.with_columns(q=pl.Series([0.1, None, 0.5])))
    assert doubled(parquet_of(frame)) == (
        b'id,day,list,p,q\n1,2020-01-02,"[1, 2]",0.05,0.1\n,,,,\n"a,""b""",,[],0.25,0.5\n'
    )
    assert json.loads(doubled(parquet_of(frame), "json").splitlines()[0])["id"] == "1"
    assert pl.read_parquet(doubled(parquet_of(frame.clear()), "parquet")).columns == [*frame.columns, "q"]


def test_parquet_that_cannot_be_read_twice_is_kept(saved, tmp_path):
    with open_table(
        saved(gzip.compress(parquet_of(pl.DataFrame({"p": [0.5, 1, 7]})))), block_bytes=16
    ) as table:
        parts = list(table.parts(Store(tmp_path, 0)))
    assert [value for part in parts for value in part.load().numbers(0)] == [0.5, 1, 7]
    with pytest.raises(HyptoolError, match=r"row 3: found '7\.0', no"):
        parts[-1].load().refuse(np.array([True]), 0, "no")


FRESH = {
    "n": np.array([10**15 + 1, -3]),
    "x": [math.inf, None],
    "p": [Probability.from_log(-1000), 0.1 + 0.2],
    "q": Numbers(np.array([0.0, 0.1 + 0.2]), np.array([-1000, 0.0]), digits=None),
    "ok": Flags(np.array([True, False]), np.array([False, True])),
    "rule": Words(np.array([1, -1]), ["ml", "=a,b"]),
}


def test_fresh_tables(tmp_path):
    tiny = "5.07595889755e-435"
    for name in ("t.csv", "t.json", "t.parquet"):
        write_table(FRESH, None, tmp_path / name)
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "n,x,p,q,ok,rule",
        f'1000000000000001,inf,{tiny},{tiny},true,"\'=a,b"',
        "-3,,0.3,0.30000000000000004,,",
    ]
    assert (tmp_path / "t.json").read_text().splitlines()[0] == (
        f'{{"n":1000000000000001,"x":"inf","p":{tiny},"q":{tiny},"ok":true,"rule":"=a,b"}}'
    )
    assert pl.read_parquet(tmp_path / "t.parquet").row(0) == (10**15 + 1, math.inf, tiny, tiny, True, "=a,b")


def test_a_failure_leaves_the_old_file(tmp_path):
    def blocks():
        yield {"x": [1.0]}
        raise HyptoolError("stop")

    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(HyptoolError, match="stop"):
        write_table(blocks(), None, path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_the_format_follows_the_extension_unless_that_is_the_inputs():
    layout = Layout("in.csv", ("p",), Dialect(b";"), suffix="csv")
    names = ("a.csv", "a.CSV.gz", "a.txt", "a.tsv.gz", "a.jsonl", "a.parquet")
    assert [choose_format(None, Path(n), layout) for n in names] == [
        None,
        None,
        None,
        "tsv",
        "json",
        "parquet",
    ]
    assert choose_format("csv", Path("a.csv"), layout) == "csv"
    with pytest.raises(HyptoolError, match="only reads"):
        choose_format(None, Path("a.xlsx"))


def test_the_table_for_people_is_bounded_and_inert(doubled, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    row = f"\x1b[31m[b],{'w' * 99},0.123456789012345678\n"
    lines = doubled("id,note,p\n" + row * 50, "table", block_bytes=300).decode().splitlines()
    assert lines[2].split() == ["\\x1b[31m[b]", "0.123456789012345678", "0.246914"]
    assert lines[22].startswith("30 more rows and 1 more column")


def test_a_file_never_gets_only_the_first_rows(doubled):
    with pytest.raises(HyptoolError, match="would drop 5 more rows"):
        doubled("0.5\n" * 25, "table", name="out.txt")


def test_lists_of_counts_are_not_decimal_commas(doubled):
    assert doubled("AD\tDP\tp\n10,5\t0,15\t0.25\n").endswith(b"\t0.25\t0.5\n")


def test_json_is_the_same_column_by_column_as_in_groups_of_columns(doubled, monkeypatch):
    content = 'id,n,p,note\na,1,0.5,"x""y"\nb,NA,0.25,7\nc,true,1,\n'
    expected = (
        b'{"id":"a","n":1,"p":0.5,"note":"x\\"y","q":1}\n'
        b'{"id":"b","n":null,"p":0.25,"note":7,"q":0.5}\n'
        b'{"id":"c","n":true,"p":1,"note":null,"q":2}\n'
    )
    for count in (1, 9, 99):
        monkeypatch.setattr("hyptool.tables.write.kinds._CELLS_AT_ONCE", count)
        assert doubled(content, "json") == expected


@pytest.mark.parametrize(("shortest", "longest"), [(0, 0), (0, 3), (1, 70), (5, 5), (9, 20)])
def test_joining_rows_does_not_depend_on_the_order_in_which_numpy_assigns(monkeypatch, shortest, longest):
    assignments = []

    class AssignsBackwards(np.ndarray):
        def __setitem__(self, places, items):
            assignments.append(places)
            np.asarray(self)[places[::-1].copy()] = np.broadcast_to(items, places.shape)[::-1].copy()

    windows = cells.sliding_windows
    monkeypatch.setattr(cells, "sliding_windows", lambda *given: windows(*given).view(AssignsBackwards))
    random = np.random.default_rng(longest)
    left, right = ([random.bytes(n) for n in random.integers(shortest, longest + 1, 300)] for _ in range(2))
    for between in (b"", b", "):
        found = cells.joined([cells.Cells.of(left), between, cells.Cells.of(right)])
        assert found.tolist() == [a + between + b for a, b in zip(left, right, strict=True)]
    assert assignments


def test_a_wide_table_becomes_parquet_column_by_column(doubled):
    cells = ["7", "1e-150", "1e-400", "0e-999", "x", "", "true"] * 300
    header = ",".join(["p", *(f"c{index}" for index in range(len(cells)))])
    content = "\n".join([header, *[",".join(["0.5", *cells])] * 40]) + "\n"
    rows = pl.read_parquet(doubled(content, "parquet")).rows()
    assert rows == [(0.5, *[7, 1e-150, "1e-400", 0.0, "x", None, True] * 300, 1.0)] * 40


def test_parquet_of_too_many_columns_is_refused(doubled):
    with pytest.raises(HyptoolError, match="100,000 columns"):
        doubled("p" + ",x" * 10**5 + "\n0.5" + ",1" * 10**5 + "\n", "parquet")
