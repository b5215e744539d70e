import io

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool

SHEET = {"sample": [str(number) for number in range(1, 13)], "arm": ["control", "b", "a"] * 4}


@pytest.fixture
def genes():
    values = np.random.default_rng(2).normal(8, 1, (6, 12)).round(3)
    values[1], values[2], values[3, 0] = 0, np.arange(12) % 2, np.nan
    table = pl.DataFrame(values, SHEET["sample"]).fill_nan(None).select(reversed(SHEET["sample"]))
    return table.insert_column(0, pl.Series("gene", list("uvwxyz"))), values


def test_each_row_has_its_own_test_for_each_treatment(genes):
    table, values = genes
    found = hyptool.compare(table, arms=SHEET, arm="arm")
    assert list(zip(found.column, found.treatment, strict=True)) == [(g, t) for g in "uvwxyz" for t in "ab"]
    assert list(found.test[4:8]) == ["fisher", "fisher", "welch", "welch"]
    assert np.isnan(found.pvalue[2:4]).all()
    truth = stats.ttest_ind(values[3:, 2::3], values[3:, ::3], axis=1, equal_var=False, nan_policy="omit")
    assert found.pvalue[6::2] == pytest.approx(truth.pvalue)


@pytest.mark.parametrize("test", [None, "student", "mann-whitney"])
def test_rows_do_not_affect_each_other(genes, test):
    table, _ = genes
    together = hyptool.compare(table, arms=SHEET, arm="arm", test=test).log_pvalue
    alone = [
        hyptool.compare(row, arms=SHEET, arm="arm", test=test).log_pvalue for row in table.iter_slices(1)
    ]
    assert np.array_equal(together, np.concatenate(alone), equal_nan=True)


def test_groups_come_from_the_sheet(genes):
    table, values = genes
    found = hyptool.compare(table[:1], arms=SHEET | {"sex": list("ffffffmmmmmm")}, arm="arm", by="sex")
    assert list(found.groups["sex"]) == list("fmfm")
    assert found.pvalue[3] == pytest.approx(
        stats.ttest_ind(values[0, 7::3], values[0, 6::3], equal_var=False).pvalue
    )


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson"])
def test_rows_pass_through_once_for_each_treatment(genes, writer, shell, tmp_path):
    table, _ = genes
    getattr(table, writer)(tmp_path / "matrix")
    pl.DataFrame(SHEET).write_csv(tmp_path / "sheet.csv")
    result = shell("hyptool compare matrix --arms sheet.csv --arm arm --where gene!=z --format csv")
    written = pl.read_csv(io.StringIO(result.stdout))
    assert written.select(table.columns).equals(table[np.repeat(np.arange(6), 2)])
    truth = hyptool.compare(table[:5], arms=SHEET, arm="arm").pvalue
    assert written["pvalue"].to_numpy() == pytest.approx([*truth, np.nan, np.nan], nan_ok=True)
    assert "2 of 10 comparisons" in result.stderr


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ("s1 s2 s3 s9", {}, "names the sample 's9', but .* has no such column"),
        ("s1 s2 s3 2", {}, "names the sample '2'"),
        ("s1 s2 s3 s3", {}, "an earlier row names too"),
        ("s1 s2 s3 s4", {}, "line 3, column 's2': found 'high'"),
        ("s1 s2 s3 s4", {"where": "s1>0"}, "biases the test"),
        ("s1 s2 s3 s4", {"where": "gene=g", "test": "z"}, "line 2, column 's2': found '2'"),
    ],
)
def test_mistakes(samples, options, message, tmp_path):
    (tmp_path / "m.csv").write_text("gene,s1,s2,s3,s4\ng,1,2,3,4\nh,1,high,3,4\n")
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.compare(
            tmp_path / "m.csv", arms={"id": samples.split(), "arm": list("aabb")}, arm="arm", **options
        )


def test_a_sheet_may_start_with_the_arm(genes):
    usual, swapped = (
        hyptool.compare(genes[0], arms=sheet, arm="arm") for sheet in (SHEET, dict(reversed(SHEET.items())))
    )
    assert np.array_equal(usual.pvalue, swapped.pvalue, equal_nan=True)


@pytest.mark.parametrize("where", [None, "gene!=g"])
def test_a_row_of_totals_is_not_tested(where, tmp_path):
    (tmp_path / "m.csv").write_text("gene,s1,s2,s3,s4\ng,1,2,3,4\nh,1,5,3,7\nTotal,2,7,6,11\n")
    sheet = {"id": ["s1", "s2", "s3", "s4"], "arm": list("aabb")}
    with pytest.raises(hyptool.HyptoolError, match=r"line 4, .* the total of the rows above"):
        hyptool.compare(tmp_path / "m.csv", arms=sheet, arm="arm", where=where)
