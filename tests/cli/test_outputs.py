"""No output costs the user a file."""

import os
import stat

import polars as pl
import pytest
import xlsxwriter

import hyptool

ROWS = "lot,x,p\na,9,0.001\na,8,0.90\nb,9,0.7\nb,1,0.6\n"
NULL = "--null 'normal(0, 1)' --tail two"


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text(ROWS)
    (tmp_path / "titled.csv").write_text(f"# Run 7\n{ROWS}")
    (tmp_path / "annotated.csv").write_text("id,p\n#!{Type}T,N\na,0.01\nb,0.5\n")
    (tmp_path / "flips.txt").write_text("1\n0\n1\n")
    (tmp_path / "a.jsonl").write_text('{"id":"1","tags":["x"],"p":0.01}\n{"id":"2","tags":[],"p":0.5}\n')
    (tmp_path / "s.yaml").write_text("{h0: 'normal(0, 3)', h1: 'normal(8, 3)', alpha: 0.05, rule: ml}")
    pl.read_csv("a.csv").write_parquet("a.parquet")
    with xlsxwriter.Workbook("book.dat") as book:
        book.add_worksheet().write_column(0, 0, ["p", 0.01, 0.5])
    (tmp_path / "link.png").symlink_to("a.csv")
    (tmp_path / "link.json").symlink_to("a.csv")
    os.link("a.csv", "hard.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        "estimate mean a.csv --column x -o a.csv",
        "estimate mean --column x -o hard.csv < a.csv",
        "estimate proportion flips.txt -o flips.txt",
        "monitor s.yaml a.csv --plot new.png -o a.csv",
        "monitor s.yaml a.csv --trace -o a.csv",
        "monitor s.yaml a.csv --plot link.png",
        f"pvalue --input a.csv {NULL} --by lot -o a.csv",
        f"pvalue --input a.csv {NULL} --no-header -o a.csv",
        f"pvalue {NULL} -o titled.csv < titled.csv",
        "decide s.yaml a.csv --rows raw -o a.csv",
        "decide s.yaml a.csv --format table -o a.csv",
        "decide s.yaml a.csv -o link.json",
        "design - --save s.yaml < s.yaml",
        "sample s.yaml --h0 3 -o s.yaml",
        "bh a.csv --only-rejected -o a.csv",
        "bh --only-rejected -o a.csv < a.csv",
        "bh a.csv --only-rejected --output-dir .",
        "bh a.csv --plot link.png -o new.csv",
        "bh a.csv --summary a.csv -o /dev/null",
        "bh a.csv --format parquet -o a.csv",
        "bh titled.csv --format csv -o titled.csv",
        "bh annotated.csv --format csv -o annotated.csv",
        "bh a.parquet --format csv -o a.parquet",
        "bh a.jsonl --format csv -o a.jsonl",
        "bh book.dat -o book.dat",
        "bh book.dat --output-dir .",
    ],
)
def test_an_input_is_not_replaced_by_less(shell, tmp_path, command):
    before = contents(tmp_path)
    result = shell(f"hyptool {command}")
    assert (result.returncode, result.stdout) == (2, "")
    assert "would be lost" in result.stderr or "would be overwritten" in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("bh titled.csv -o titled.csv", "titled.csv"),
        ("bh -o a.csv < a.csv", "a.csv"),
        ("bh a.csv titled.csv --output-dir .", "titled.csv"),
        ("decide s.yaml a.csv --format csv -o a.csv", "a.csv"),
        (f"pvalue --input flips.txt {NULL} --no-header -o flips.txt", "flips.txt"),
    ],
)
def test_columns_are_added_in_place(shell, tmp_path, command, name):
    before = (tmp_path / name).read_text()
    assert shell(f"hyptool {command}").returncode == 0
    after = (tmp_path / name).read_text()
    assert len(after) > len(before)
    assert all(new.startswith(old) for old, new in zip(before.splitlines(), after.splitlines(), strict=True))


def test_the_python_functions_keep_their_inputs(tmp_path):
    before = contents(tmp_path)
    with pytest.raises(hyptool.HyptoolError, match="would be lost"):
        hyptool.adjust_files("a.csv", output="a.csv", only_rejected=True)
    with pytest.raises(hyptool.HyptoolError, match="would be overwritten"):
        hyptool.save_rule(hyptool.design("s.yaml"), "s.yaml")
    assert contents(tmp_path) == before


def test_what_one_call_read_a_later_one_may_replace():
    hyptool.adjust_files("a.parquet", output="a.parquet")
    assert pl.read_parquet("a.parquet").columns == ["lot", "x", "p", "p_adjusted", "reject"]
    hyptool.adjust_files("a.csv", output="a.parquet", only_rejected=True)
    assert len(pl.read_parquet("a.parquet")) == 1


@pytest.mark.parametrize(
    "command", ["bh a.csv -o a.csv", "bh a.csv --output-dir .", "example smoke -o a.csv"]
)
def test_a_read_only_file_is_never_replaced(shell, tmp_path, command):
    os.chmod("a.csv", 0o444)
    assert "read-only" in shell(f"hyptool {command}").stderr
    assert (tmp_path / "a.csv").read_text() == ROWS


@pytest.mark.parametrize("place", ["-o a.csv", "--output-dir ."])
def test_a_replaced_file_keeps_its_owner_and_mode(shell, place):
    owner = (1234, 5678) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown("a.csv", *owner)
    os.chmod("a.csv", 0o640)
    assert shell(f"hyptool bh a.csv {place}").returncode == 0
    status = os.stat("a.csv")
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o640)


@pytest.mark.parametrize(
    "command",
    [
        "bh a.csv -o /dev/stdout >> log",
        "bh a.csv -o /dev/stderr 2>> log",
        "decide s.yaml a.csv -o /dev/fd/3 3>> log",
        "design s.yaml -o to-stdout >> log",
    ],
)
def test_a_log_is_added_to(shell, tmp_path, command):
    assert shell(f"ln -s /dev/stdout to-stdout; echo first > log; hyptool {command}").returncode == 0
    first, *others = (tmp_path / "log").read_text().splitlines()
    assert first == "first"
    assert len(others) >= 5
