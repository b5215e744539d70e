import gzip
import io
import json
import random
import subprocess
import sys

import polars as pl
import pytest

from hyptool import HyptoolError

ROWS = '{"id":"007","p":0.25}\n{"p":null,"id":"a,b"}\n{"id":"c"}\n{"p":"0.5"}\n'


@pytest.mark.parametrize("block_bytes", [16, 1 << 21])
@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS.rstrip(),
        "\ufeff" + ROWS.replace("\n", "\r\n"),
        "\n" + ROWS.replace("\n", " \n\n"),
        ROWS.replace("\n", "\t\r\r\n \r\n\t"),
        ROWS.replace("null", "NaN"),
        ROWS.encode("utf-16"),
        gzip.compress(ROWS.encode()),
        json.dumps([json.loads(line) for line in ROWS.splitlines()], indent=2),
    ],
)
def test_records_as_they_are_saved(read, doubled, content, block_bytes):
    assert read(content, block_bytes=block_bytes) == [0.25, None, None, 0.5]
    written = doubled(content, "csv", block_bytes=block_bytes)
    assert written == b'id,p,q\n007,0.25,0.5\n"a,b",,\nc,,\n,0.5,1\n'


def test_each_line_comes_back_as_it_was_with_its_results(doubled):
    lines = ['{"p": 0.50, "tiny": 1e-442, "n": "12", "a": [1.10, {"b": null}]}', "{}", '{ "late":true }']
    assert doubled("\n".join(lines)).decode().splitlines() == [
        '{"p": 0.50, "tiny": 1e-442, "n": "12", "a": [1.10, {"b": null}],"q":1}',
        '{"q":null}',
        '{ "late":true ,"q":null}',
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_key_of_the_last_row_gets_its_column(doubled, pack):
    content = pack(b'{"p":1e-442}\n' * 500 + b'{"q":[1,"x"]}\n')
    lines = doubled(content, "csv", block_bytes=256).splitlines()
    assert (lines[0], lines[1], lines[-1]) == (b"p,q,q_2", b"1e-442,,0", b',"[1,""x""]",')


def test_rows_that_share_out_many_keys(doubled):
    content = "".join(f'{{"p":0.5,"k{row}":{row}}}\n' for row in range(1100))
    frame = pl.read_csv(io.BytesIO(doubled(content, "csv")), infer_schema=False)
    assert [frame[row, f"k{row}"] for row in range(1100)] == list(map(str, range(1100)))
    assert doubled('{"p":1}\n{ \t}\n') == b'{"p":1,"q":2}\n{ \t"q":null}\n'


def test_types_reach_parquet(doubled):
    content = '{"p":0.5,"id":"1","n":1,"ok":true}\n{"p":1,"id":"2","n":null,"ok":false}\n'
    assert pl.read_parquet(doubled(content, "parquet")).rows() == [
        (0.5, "1", 1, True, 1.0),
        (1.0, "2", None, False, 2.0),
    ]


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_any_text_reads_back(doubled, format, separator):
    chance = random.Random(1)
    pieces = ["a", " ", ",", '"', "\\", "\t", "\n", "\r", "é", "\N{GRINNING FACE}", "}", "NaN", "null"]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(300)]
    lines = [json.dumps({'a "b"': text, "p": 0.5}, ensure_ascii=chance.random() < 0.5) for text in texts]
    written = doubled("\n".join(lines), format, block_bytes=2000)
    frame = pl.read_csv(io.BytesIO(written), separator=separator, infer_schema=False)
    assert frame.to_series().to_list() == texts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"p":0.5}\n\n{"p":0.', "line 3: .* not a whole JSON object"),
        ('{"p":0.5}\n[1]\n', "line 2: .* not a whole JSON object"),
        ('{"p":0.5}{"p":0.5}\n', "line 1: .* not a whole JSON object"),
        ('{"p":0.5}\n{"p":0.5}{"p":0.5}\n{"p":\n0.5}\n', "line 2: .* not a whole JSON object"),
        ('{"p":0.5}\n{"p":0.5}{"p":"}\n{"}\n', "line 2: .* not a whole JSON object"),
        ('{\n  "p": 0.5\n}\n', "line 1: .*jq -c"),
        ('{"a":1,"p":0.5}\n\n{"p":"low"}\n', "line 3, column 'p': found 'low'"),
        ('{"p":[0.5]}\n', "line 1: .* not a number"),
        ('[{"p":0.5},{"p":"low"}]', "record 2: found 'low'"),
        ('[{"p":0.5},', "not one whole JSON array"),
        ("[]", "has no keys"),
        ('{"p":' + "[" * 10**6 + "\n", "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_their_place(read, content, message):
    with pytest.raises(HyptoolError, match=message):
        read(content)


@pytest.mark.parametrize("format", ["json", "csv"])
def test_a_live_pipe_is_answered_at_once_and_loses_no_late_key(format):
    command = [sys.executable, "-m", "hyptool", "pvalue", "--null", "normal(0,1)", "--tail", "right"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--format", format, "--no-header"], bufsize=0, **pipes) as process:
        process.stdin.write(b'{"x":0}\n')
        assert b"0.5" in process.stdout.readline()
        rest, errors = process.communicate(b'{"x":0,"note":"hot"}\n', timeout=60)
    if format == "json":
        assert rest == b'{"x":0,"note":"hot","pvalue":0.5}\n'
    else:
        assert process.returncode
        assert b"line 2: found the key 'note'" in errors
