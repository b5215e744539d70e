import csv
import io
import json
import pickle
import re

import numpy as np
import pytest
from scipy import stats

import hyptool

SHIFT = {"let": {"snr": 4}, "h0": "normal(0, 1)", "h1": "normal(sqrt(snr), 1)", "priors": {"h1": 0.1}}


@pytest.fixture
def roc(shell, tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(SHIFT))
    return lambda options, **environment: shell(f"hyptool roc s.yaml {options}", **environment)


def test_each_curve_is_that_of_its_values():
    family = pickle.loads(pickle.dumps(hyptool.roc(SHIFT, vary={"snr": "0dB:10dB:2", "samples": [1, 4]})))
    table = {name: np.array(column) for name, column in family.columns().items()}
    assert family.varied["snr_db"].tolist() == [0, 0, 10, 10]
    shift = np.sqrt(table["snr"] * table["samples"])
    assert table["p_detect"] == pytest.approx(stats.norm.sf(stats.norm.isf(table["p_fa"]) - shift), rel=1e-7)
    assert table["auc"] == pytest.approx(stats.norm.cdf(shift / np.sqrt(2)))
    for each in family.curves:
        decades = np.log10(each.curve.p_fa[1:])
        assert decades[0] < -14
        assert np.diff(decades[decades > -14]).max() < 0.5


def test_the_varied_columns_follow_those_of_one_curve(roc):
    single = list(csv.reader(io.StringIO(roc("--set snr=10").stdout)))
    family = list(csv.reader(io.StringIO(roc("--vary snr=0dB,10dB").stdout)))
    assert family[0] == [*single[0], "snr", "snr_db", "auc"]
    assert [row[:5] for row in family if row[5:7] == ["10", "10"]] == single[1:]


def test_json_has_a_list_of_curves(roc):
    curves = json.loads(roc("--vary snr=1,9 --format json").stdout)["curves"]
    assert curves[1] == {"varied": {"snr": 9}} | json.loads(roc("--set snr=9 --format json").stdout)


@pytest.mark.parametrize("columns", [50, 80])
def test_a_terminal_compares_the_curves_at_round_rates(roc, columns):
    text = roc("--vary snr=4,25 --format table", COLUMNS=str(columns)).stdout
    chart = text.partition("└")[0].partition("p_detect")[2]
    assert sorted(re.findall("[A-Z]", chart)) == ["A", "B"]
    assert max(map(len, text.splitlines())) <= columns
    assert f"{stats.norm.sf(stats.norm.isf(1e-6) - 5):.5g}" in text


def test_the_chart_crosses_one_half_where_the_curve_does(roc):
    lines = roc("--set snr=22.595 --format table", COLUMNS="80").stdout.splitlines()  # 4.7534 sd: at 1e-6
    middle = next(line for line in lines if line.startswith(" 0.5"))
    labels = next(line for line in lines if "1e-8" in line)
    assert middle[labels.index("1e-6") + 2] != " "


def test_scores_give_no_detection_below_their_first_false_alarm(shell, tmp_path):
    rows = "".join(f"{i},{-i},0\n{i + 50.5},{-i},1\n" for i in range(100))
    (tmp_path / "d.csv").write_text(f"good,blind,label\n{rows}")
    (tmp_path / "d.yaml").write_text("data: {file: d.csv, score: good, label: label}")
    text = shell("hyptool roc d.yaml --vary data.score=good,blind --format table", COLUMNS="80").stdout
    assert "1e-4" not in text
    assert re.search(r"good +0.8775 +0.52 +0.61\n.*blind +0.5 +0.01 +0.1\n", text)


def test_a_name_that_is_also_a_column_is_set_apart():
    spec = {"let": {"auc": 1}, "h0": "normal(0, 1)", "h1": "normal(auc, 1)"}
    assert list(hyptool.roc(spec, vary="auc=1,2").columns())[-2:] == ["let.auc", "auc"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary alpha=0.01,0.1", "--vary alpha: the curve does not depend on it"),
        ("--vary snr=1:2:1001", "1,001 curves, and the limit is 1,000"),
        ("--vary snr=1,1e18", "at snr=1e18"),
        ("--vary sn=1,2", "Did you mean 'snr'"),
        ("--rule ml", "Add --plot"),
    ],
)
def test_refusals(roc, options, message):
    result = roc(options)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
