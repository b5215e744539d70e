import json

import polars as pl
import pytest

import hyptool
from hyptool.cli.comparisons import ROWS_AT_ONCE

HEADER = (
    "column,control,treatment,n_control,n_treatment,mean_control,mean_treatment,difference,low,high,"
    "lift,lift_low,lift_high,test,statistic,df,pvalue"
)
ROWS = "arm,y,z\ncontrol,1,3\ncontrol,2,1\ncontrol,2,4\n$new$,5,2\n$new$,7,6\n$new$,6,1\n"


def test_rows_keep_a_p_below_the_smallest_double_through_bh(shell):
    header, row = shell("hyptool compare --counts 5000/5100 100/5100 | hyptool bh").stdout.splitlines()
    assert header == f"{HEADER},p_adjusted,reject"
    assert row.split(",")[-2].startswith("4.198243363")
    assert row.endswith("e-2644,true")


def test_formats_and_exit_code(shell, tmp_path):
    result = shell("hyptool compare --arm arm --column y --format json --exit-code", ROWS)
    assert (",".join(json.loads(result.stdout)), result.returncode) == (HEADER, 1)
    assert shell("hyptool compare --arm arm --column z -o out.parquet --exit-code", ROWS).returncode == 0
    assert pl.read_parquet(tmp_path / "out.parquet")["treatment"].to_list() == ["$new$"]


def test_the_report_leads_with_a_bad_split_and_says_that_p_decides(shell):
    report = " ".join(shell("hyptool compare --counts 1/10 6/10 --split 90:10 --format table").stdout.split())
    assert report.startswith("Warning: the arms' sizes do not fit the planned split")
    assert "treatment is ahead of control by 0.5 (+500%). That could be chance" in report
    assert "The p decides." in report


def test_several_comparisons_point_to_bh_and_are_drawn(shell, tmp_path):
    result = shell("hyptool compare --arm arm --column y --column z --format table --plot p.svg", ROWS)
    assert "hyptool bh" in result.stdout
    assert "$new$ against control" in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize("name", ["difference", "low", "lift", "lift_high", "statistic"])
def test_bh_refuses_a_filter_on_a_comparisons_result(name, tmp_path):
    (tmp_path / "t.csv").write_text(f"{HEADER}\n{','.join(['1'] * 17)}\n")
    with pytest.raises(hyptool.HyptoolError, match="picks rows by their results"):
        hyptool.adjust_files(tmp_path / "t.csv", "bh", output=tmp_path / "out.csv", where=f"{name}>0")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_more_comparisons_than_are_written_at_once(shell, tmp_path, name):
    groups = range(ROWS_AT_ONCE + 5)
    rows = "".join(f"g{group},a,0\ng{group},b,{group}\n" for group in groups)
    shell(f"hyptool compare --arm arm --by g --test welch -o {name}", "g,arm,y\n" + rows)
    written = (pl.read_csv if name.endswith("csv") else pl.read_parquet)(tmp_path / name)
    assert written["g"].to_list() == [f"g{group}" for group in groups]
    assert written["difference"].to_list() == list(groups)
