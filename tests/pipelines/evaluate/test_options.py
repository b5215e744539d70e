"""Filters, combined groups and the ways to name a file, in the commands that read observations."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

SPEC = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.01}
TABLE = "a,b,ok,x\nw,1,no,oops\nu,1,yes,1\nu,,yes,0\nu,1,no,9\nu,1,yes,\nu,1,yes,1\n"
NULL = "--null 'normal(0, 1)' --tail right"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "x.csv").write_text(TABLE)
    return tmp_path / "x.csv"


@pytest.fixture(params=["file", "frame"])
def data(request, path):
    return path if request.param == "file" else pl.read_csv(path, infer_schema=False).fill_null("")


def test_rows_that_do_not_count_get_missing_results(data):
    found = hyptool.pvalue(data, "normal(0, 1)", tail="right", where="ok=yes")
    assert found.pvalue == pytest.approx(stats.norm.sf([np.nan, 1, 0, np.nan, np.nan, 1]), nan_ok=True)
    decided = hyptool.decide(SPEC, data, "ml", where=["ok=yes", "b=1"])
    assert decided.decision.tolist() == [None, "h1", None, None, None, "h1"]


def test_each_combination_of_the_rows_that_count_is_a_sample(data):
    found = hyptool.pvalue(data, "normal(0, 1)", tail="right", by=["a", "b"], where="ok=yes")
    assert found.groups == [("u", "1"), ("u", "")]
    assert found.pvalue == pytest.approx(stats.norm.sf([2**0.5, 0]))


def test_reports_tell_left_out_from_missing(data, path):
    watched = hyptool.monitor(SPEC, data, where="ok=yes")
    assert (watched.samples, watched.missing, watched.llr) == (3, 1, pytest.approx(0.5))
    assert watched.understood["Where"] == "4 of 6 rows have ok=yes"
    mean = hyptool.estimate_mean(data, where="ok=yes")
    assert (mean.samples, mean.missing, mean.mean) == (3, 1, pytest.approx(2 / 3))
    share = hyptool.estimate_proportion(path, where="ok=yes")
    assert (share.successes, share.failures, share.missing) == (2, 1, 1)


def test_a_filter_that_no_row_meets_is_an_error(data, path):
    for call in (
        lambda **where: hyptool.pvalue(data, "normal(0, 1)", tail="right", **where),
        lambda **where: hyptool.decide(SPEC, data, "ml", by="a", **where),
        lambda **where: hyptool.monitor(SPEC, data, **where),
        lambda **where: hyptool.estimate_mean(data, **where),
        lambda **where: hyptool.estimate_proportion(path, **where),
        lambda **where: hyptool.adjust_files(path, column="x", **where),
    ):
        with pytest.raises(HyptoolError, match="no row of 6 has ok=YES"):
            call(where="ok=YES")


def test_a_filter_needs_a_table():
    with pytest.raises(HyptoolError, match="where"):
        hyptool.pvalue([1, 2], "normal(0, 1)", tail="right", where="x>1")


def test_pvalue_takes_its_file_as_an_argument(shell, path):
    result = shell(f"hyptool pvalue x.csv {NULL} --where ok=yes --by a --by b")
    assert result.stdout == "a,b,samples,mean,pvalue\nu,1,2,1,0.0786496035251\nu,,1,0,0.5\n"
    assert "Give one file" in shell(f"hyptool pvalue 1 x.csv {NULL}").stderr
    assert "cannot read y.csv" in shell(f"hyptool pvalue y.csv {NULL}").stderr


def test_a_number_is_a_value_even_if_a_file_has_that_name(shell):
    assert shell(f"echo 5 > 0; hyptool pvalue 0 {NULL}").stdout == "x,pvalue\n0,0.5\n"


def test_decide_takes_input(shell, path):
    path.with_name("s.yaml").write_text("h0: normal(0, 1)\nh1: normal(1, 1)\n")
    command = "hyptool decide s.yaml --rule ml --input x.csv --where ok=yes --where b="
    assert "u,,yes,0,h0,-0.5\n" in shell(command).stdout
    assert "Drop one" in shell(f"{command} x.csv").stderr
