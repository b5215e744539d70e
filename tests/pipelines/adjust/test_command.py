"""`hyptool adjust` and `hyptool bh`, as users type them."""

import csv
import gzip
import io
import json
import os
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.pipelines.adjust.names import holds_p
from hyptool.pipelines.adjust.p_column import scale_of


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Corrects a table's text without starting a process, and gives the output and the summary."""
    monkeypatch.chdir(tmp_path)

    def correct(text, method="bh", **options):
        (tmp_path / "in.txt").write_text(text)
        found = hyptool.adjust_files("in.txt", method, output="out.txt", **options)
        return (tmp_path / "out.txt").read_text(), found

    return correct


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


def test_a_pipe_gets_rows_and_stderr_the_summary(shell):
    result = shell("hyptool bh", "id,pval\n007,0.010\nb,NA\nc,3%\nd,0.9\n")
    assert (
        result.stdout
        == "id,pval,p_adjusted,reject\n007,0.010,0.03,true\nb,NA,,\nc,3%,0.045,true\nd,0.9,0.9,false\n"
    )
    summary = " ".join(result.stderr.split())
    for words in ("2 of 3 tests rejected", "p <= 0.03", "column pval", "false discovery rate", "about 0.15"):
        assert words in summary
    assert max(map(len, result.stderr.splitlines())) <= 80


@pytest.mark.parametrize(("p", "status"), [("0.05", 1), ("0.06", 0)])
def test_exit_code(shell, p, status):
    assert shell("hyptool adjust --method holm --exit-code", p).returncode == status


def test_adjust_asks_for_a_method(shell):
    result = shell("hyptool adjust", "0.1")
    assert (result.returncode, result.stdout) == (2, "")
    assert "--method" in result.stderr


def test_the_summary_can_go_to_stdout(shell):
    assert json.loads(shell("hyptool bh -o out.csv --summary -", "0.01\n0.9").stdout)["rejected"] == 1


def test_a_closed_pipe_still_leaves_the_summary(shell, tmp_path):
    result = shell("yes 0.25 2>/dev/null | head -n 99999 > p; hyptool bh p --summary s.json | head -n 1")
    assert (result.returncode, result.stdout) == (0, "p,p_adjusted,reject\n")
    assert json.loads((tmp_path / "s.json").read_text())["tests"] == 99999


def test_a_small_run_loads_no_heavy_library(shell):
    imports = shell("hyptool bh", "0.1\n0.2", PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"scipy", "polars", "dask", "distributed", "matplotlib", "mpmath", "rich"}


def test_a_column_name_cannot_drive_the_terminal(shell):
    assert "\x1b" not in shell("hyptool bh --column 2", "id,\x1b[2Jx\na,0.1\n").stderr


@pytest.mark.parametrize(
    ("cells", "method", "adjusted", "rejected"),
    [
        (["0.01"] * 3 + ["0.05"], "bh", ["0.0133333333333"] * 3 + ["0.05"], 4),
        (["0.025000000000000000001", "0.9"], "bh", ["0.0500000000001", "0.9"], 0),
        (["0.02500000000001", "0.9"], "holm", ["0.0500000000001", "0.9"], 0),
        (["0.05", "5.000000000000000278e-02", "5%"], "none", ["0.05", "0.0500000000001", "0.05"], 2),
        (["2e-400", "1e-320", "0", "1"], "bonferroni", ["8e-400", "4e-320", "0", "1"], 3),
        (["9e-50000", "3e-1200"], "sidak", ["1.8e-49999", "6e-1200"], 2),
    ],
)
def test_what_is_written_is_exact(run, cells, method, adjusted, rejected):
    text, found = run("\n".join(["p", *cells]), method)
    assert column(text, "p_adjusted") == adjusted
    assert column(text, "reject") == [str(Decimal(q) <= Decimal("0.05")).lower() for q in adjusted]
    assert found.rejected == rejected


def test_the_summary_file(run, tmp_path):
    run("t,p\nH1,1e-400\nh0,2e-400\n,NA\n0,0.04\n1,0.8\n", truth="t", summary="s.json")
    summary = json.loads((tmp_path / "s.json").read_text(), parse_float=Decimal)
    assert summary["cutoff"] == Decimal("2e-400")
    assert (summary["tests"], summary["missing"], summary["rejected"]) == (4, 1, 2)
    assert (summary["false_discoveries"], summary["false_discoveries_uncorrected"]) == (1, 2)
    assert summary["expected_false_uncorrected"] == Decimal("0.2")


@pytest.mark.parametrize(
    ("rows", "options", "named"), [(20, {}, True), (19, {}, False), (20, {"tests": 99}, False)]
)
def test_a_filtered_list_is_pointed_out(run, rows, options, named):
    assert ("`tests`" in "".join(run("0.5\n" * rows, **options)[1].notes)) == named


def test_storey_says_where_it_falls_back(run):
    assert "1 of 2 families" in run("g,p\na,0.1\nb,0.1\nb,0.7\n", "storey", by="g")[1].notes[0]
    assert "`tests`" in run("0.1\n0.7\n", "storey", tests=9)[1].notes[0]


def test_every_group_label_is_its_own_family(run):
    text, found = run("region,p\nNA,0.01\nEU,0.01\n,0.01\nNA,0.5\n01,0.01\n1,0.01\n", "bonferroni", by=1)
    assert column(text, "p_adjusted") == ["0.02", "0.01", "0.01", "1", "0.01", "0.01"]
    assert (found.families, found.cutoff) == (5, None)


def test_minus_log10(run):
    text, found = run("id,LOG10P\na,1000.5\nb,0\nc,inf\n", "bonferroni", tests=10)
    assert column(text, "neglog10_p_adjusted") == ["999.5", "0", "inf"]
    assert str(found.cutoff) == "3.16227766017e-1001"
    assert "neglog10_p_adjusted" in run("3\n", scale="neglog10")[0]


def test_only_rejected_without_header(run):
    assert (
        run("id\tp\na\t0.5\nb\t0.001\nc\tNA\n", only_rejected=True, header=False)[0]
        == "b\t0.001\t0.002\ttrue\n"
    )


@pytest.mark.parametrize("text", ["p\n", "g,p\n", "g,p\na,NA\n"])
def test_no_tests_at_all(run, text):
    output, found = run(text, "hommel", by="g" if "g" in text else None, plot="p.png")
    assert (found.tests, found.rejected) == (0, 0)
    assert output.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "name",
    [
        "P",
        "p.value",
        "p-value",
        "P.Value",
        "PValue",
        "p_val",
        "pvalue_2",
        "Pr(>|t|)",
        "Pr(>F)",
        "P>|z|",
        "neg|p-value",
    ],
)
def test_names_of_p(name):
    assert holds_p(name)
    assert scale_of(name).name == "p"


@pytest.mark.parametrize(
    "name",
    [
        "LOG10P",
        "LOG10_P",
        "NEG_LOG10_P",
        "neg_log_10_p_value",
        "minus_log10_pvalue",
        "mlogp",
        "-log10(P)",
        "log10p_2",
    ],
)
def test_names_of_minus_log10_p(name):
    assert holds_p(name)
    assert scale_of(name).name == "neglog10"


@pytest.mark.parametrize(
    "name", ["padj", "adj.P.Val", "FDR", "p_adjusted", "neglog10_p_adjusted", "pos", "logp", "BP", "ps"]
)
def test_other_names(name):
    assert not holds_p(name)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("p\n0.1\n7.3\n", {}, ["line 3", "7.3", "scale='neglog10'"]),
        ("p\n0.1\n-1e-400\n", {}, ["line 3", "-1e-400"]),
        ("padj\n0.1\n", {}, ["padj", "`column`"]),
        ("LOG10P\n-2\n", {}, ["line 2", "at least 0"]),
        ("t,p\nmaybe,0.1\n", {"truth": "t"}, ["line 2", "maybe", "h0"]),
        ("g,p\na,0.1\n", {"by": "p"}, ["`by`"]),
        ("0.1\n0.2\n", {"tests": 1}, ["tests: ", "2 p-values"]),
        ("0.1\n", {"alpha": 5}, ["alpha: ", "5%"]),
        ("0.1\n", {"method": "holms"}, ["method: ", "'holm'"]),
        ("0.1\n", {"max_memory": "lots"}, ["max_memory: ", "4GB"]),
        ("0.1\n", {"temp_dir": "absent"}, ["absent"]),
        ("0.1\n", {"summary": "in.txt"}, ["in.txt is an input"]),
        ("0.1\n", {"summary": "absent/s.json"}, ["absent/s.json"]),
        ("0.1\n", {"plot": "p.jpg"}, ["plot: "]),
        ("0.1\n", {"output_dir": "out"}, ["`output_dir`"]),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(run, text, options, words):
    with pytest.raises(HyptoolError) as refusal:
        run(text, **options)
    assert [word for word in words if word not in str(refusal.value)] == []
    assert os.listdir() == ["in.txt"]


def test_files_of_any_kind_form_one_family(run, tmp_path):
    (tmp_path / "a.csv").write_text("id;p\na;0,01\n")
    (tmp_path / "b.tsv.gz").write_bytes(gzip.compress(b"P\tid\n0.02\tb\n"))
    pl.DataFrame({"pval": [0.03, None]}).write_parquet("c.parquet")
    pl.DataFrame({"p": [0.8]}).write_excel("d.xlsx")
    found = hyptool.adjust_files(["a.csv", "b.tsv.gz", "c.parquet", "d.xlsx"], output_dir="new/out")
    out = tmp_path / "new/out"
    assert sorted(os.listdir(out)) == ["a.csv", "b.tsv.gz", "c.parquet", "d.csv"]
    assert (found.tests, found.missing) == (4, 1)
    assert (out / "a.csv").read_text().endswith("a;0,01;0,04;true\n")
    assert gzip.decompress((out / "b.tsv.gz").read_bytes()).endswith(b"0.02\tb\t0.04\ttrue\n")
    assert pl.read_parquet(out / "c.parquet")["p_adjusted"].to_list() == [
        pytest.approx(0.04, rel=1e-15),
        None,
    ]


@pytest.mark.parametrize(
    ("second", "text", "words"),
    [("sub/a.csv", "0.1", "same name"), ("b.csv", "LOG10P\n3", "one scale"), ("link.csv", None, "same file")],
)
def test_files_that_make_no_family(run, tmp_path, second, text, words):
    (tmp_path / "sub").mkdir()
    (tmp_path / "a.csv").write_text("0.2")
    (tmp_path / second).write_text(text) if text else (tmp_path / second).symlink_to("a.csv")
    with pytest.raises(HyptoolError, match=words):
        hyptool.adjust_files(["a.csv", second], output_dir="new/out")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("method", "by"), [("bh", None), ("holm-sidak", None), ("storey", "g")])
def test_the_plot(run, tmp_path, method, by):
    rows = [f"{index % 2},{p}" for index, p in enumerate(np.random.default_rng(0).random(50) ** 3)]
    _, found = run("\n".join(["g,$a$", *rows, "0,0", "1,1e-999"]), method, column=2, by=by, plot="p.svg")
    assert f"{found.rejected} of 52 rejected (column $a$)" in (tmp_path / "p.svg").read_text()
