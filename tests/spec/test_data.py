"""Scores and labels as users bring them."""

import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hyptool
from hyptool.spec.reader import load, open_spec, read_problem

SCORES = [1.0, 2.0, 3.0, 4.0]


@pytest.fixture
def model(tmp_path):
    def read(text, **data):
        (tmp_path / "d.csv").write_text(text, "utf-8")
        return load({"data": {"file": tmp_path / "d.csv", **data}}).model

    return read


def classes(model):
    return model.scores(0).tolist(), model.scores(1).tolist()


@pytest.mark.parametrize(
    ("labels", "h1"),
    [
        ("0 1 0 1", None),
        ("0.0 1.0 0 1", 1),
        ("FALSE TRUE false True", True),
        ("False True False True", 1),
        ("-1 1 -1 1", None),
        ("no yes No YES", None),
        ("h0 h1 h0 h1", None),
        ("ok Fraud OK fraud", "fraud"),
        ("ok vol\xe9 ok vole\u0301", "vol\xe9"),
        ("1 0 1 0", 0),
    ],
)
def test_labels(model, labels, h1):
    rows = "".join(f"{score},{label}\n" for score, label in zip(SCORES, labels.split(), strict=True))
    assert classes(model("risk,y\n" + rows, label="y", h1=h1)) == ([1, 3], [2, 4])


@pytest.mark.parametrize(
    ("text", "data", "message"),
    [
        ("s,y\n1,0\n2,1\n3,2\n", {"label": "y"}, "line 4, column 'y': found '2', but .* '0', '1', '2'"),
        ("s,y\n1,0\n2,1\nNA,2\n", {"label": "y"}, "line 4"),
        (
            "s,y\n1,0\n2,1\n",
            {"label": "y", "h1": "maybe"},
            "'maybe' never occurs in 'y', which holds '0', '1'",
        ),
        ("s,y\n1,a\n2,b\n", {"label": "y"}, "holds 'a', 'b'. Add h1"),
        ("s,y\n1,1\n2,1\n", {"label": "y"}, "no H0 row"),
        ("s,y\n1,0\nNA,1\n", {"label": "y"}, "no H1 row of .* has a score"),
        ("s,y\n1,\n2,\n", {"label": "y"}, "no row has a value in 'y'"),
        ("s,y\n1,0\nhigh,1\n", {"label": "y", "score": "s"}, "line 3, column 's': found 'high'"),
        ("s,y\n1,0\n", {"score": "risk"}, "data.score: .* no column 'risk'"),
        ("s,y\n1,0\n", {}, "score is missing.* 's', 'y'"),
        ("s,y\n1,0\n", {"score": "s", "label": "s"}, "is the column of scores"),
        ("s,y\n1,0\n", {"score": "s", "h1": 1}, "label is missing"),
        ("score\n", {}, "no H0 row"),
    ],
)
def test_bad_files_are_refused(model, text, data, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        model(text, **data)


def test_a_third_label_is_found_in_a_later_block(model):
    with pytest.raises(hyptool.HyptoolError, match="line 200002"):
        model("s,y\n" + "1,0\n2,1\n" * 100_000 + "3,x\n", label="y")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"h0": "normal(0, 1)"}, "has no h0"),
        ({"h1": 1}, "inside data"),
        ({"samples": 3}, "one score"),
        ({"tail": "two-distance"}, "right, left or two"),
        ({"confidence": 95}, "95%"),
        ({"rule": "ml"}, "data.label"),
        ({"data": {"score": "s"}}, "file is missing"),
        ({"data": {"score": np.zeros((4, 2))}}, r"shape \(4, 2\)"),
        ({"data": {"score": SCORES, "label": [0, 1]}}, "2 values for 4 scores"),
        ({"data": {"score": SCORES, "label": "y"}}, "must be an array"),
        ({"data": {"score": SCORES, "label": [0, 1, 1, 2]}}, "found '2' at index 3"),
        ({"data": {"score": [1, "high"]}}, r"score\[1\].*'high'"),
    ],
)
def test_bad_specs_are_refused(keys, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        load({"data": {"score": SCORES}} | keys)


@pytest.mark.parametrize(
    "kind", [list, np.array, pd.Series, pl.Series, lambda values: pd.Series(values).convert_dtypes()]
)
@pytest.mark.parametrize(("h0", "h1"), [(0, 1), (False, True), ("ok", "fraud"), (0.0, 1.0)])
def test_arrays_with_missing_values(kind, h0, h1):
    data = {"score": kind([1.5, 2.5, None, 4.5, 5.5]), "label": kind([h0, h1, h0, None, h0]), "h1": h1}
    problem = load({"data": data})
    assert classes(problem.model) == ([1.5, 5.5], [2.5])
    assert "1 row with a missing score and 1 row with a missing label" in problem.model.notes(problem, [])[0]


def test_the_callers_array_is_untouched_and_decided_as_it_was_counted():
    scores = np.random.default_rng(1).random(200).astype(np.float32)
    for given_scores in (scores, scores.astype(float)):
        before, spec = given_scores.copy(), {"data": {"score": given_scores}, "alpha": 0.1}
        (design,) = hyptool.design(spec).designs
        assert (given_scores == before).all()
        assert (
            np.asarray(hyptool.decide(spec, given_scores).decision) == "h1"
        ).sum() == design.counts.false_alarms


def test_one_source_reads_its_file_once(tmp_path):
    (tmp_path / "d.txt").write_text("1\n2\n")
    source = open_spec({"data": {"file": tmp_path / "d.txt"}})
    read_problem(source)
    (tmp_path / "d.txt").unlink()
    assert classes(read_problem(source).model) == ([1, 2], [])


VALUES = st.recursive(
    st.sampled_from([None, "", 0, 1, 2.5, "a", "NA", True, "inf", "1e999"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("a"), inner),
    max_leaves=5,
)


SOME_SCORES = st.lists(st.sampled_from([0, 1, 2.5, "NA"]), min_size=4, max_size=4)
SOME_LABELS = st.lists(st.sampled_from([0, 1]), min_size=4, max_size=4)
ANY_DATA = st.dictionaries(st.sampled_from(["file", "score", "label", "h1"]), VALUES)
LIKELY_DATA = st.fixed_dictionaries({"score": SOME_SCORES, "label": SOME_LABELS})


def test_any_data_key_gives_a_result_or_a_refusal():
    accepted = []

    @settings(max_examples=300)
    @given(ANY_DATA | LIKELY_DATA)
    def check(data):
        with suppress(hyptool.HyptoolError):
            result = hyptool.design({"data": data, "reject": "score > 1"})
            assert 0 <= result.designs[0].p_fa <= 1
            accepted.append(data)

    check()
    assert len(accepted) >= 60


def test_the_report_says_what_was_done(shell, tmp_path):
    rows = "".join(f"{score},{int(score < 20)}\n" for score in range(100))
    (tmp_path / "in").mkdir()
    (tmp_path / "in/d.csv").write_text(f"risk,y\n{rows}NA,0\n5,\n6,\n")
    (tmp_path / "in/s.yaml").write_text("data: {file: d.csv, label: y}\nalpha: 5%\n")
    report = " ".join(shell("hyptool design in/s.yaml").stdout.split())
    assert "with 95% confidence, the true false-alarm rate is at most 5%" in report
    assert "1 row with a missing score and 2 rows with a missing label" in report
    assert "points the wrong way" in report
    roc = shell("hyptool roc in/s.yaml --format json")
    assert json.loads(roc.stdout)["auc"] == 0
    assert re.search(r"wrong\s+way", roc.stdout + roc.stderr)
    assert "1/81" in shell("hyptool pvalue 3 --spec in/s.yaml").stderr


def test_decide_takes_the_specs_own_column_and_no_other_models(shell, tmp_path):
    (tmp_path / "rule.yaml").write_text("data: {score: risk}\nreject: score > 5\n")
    assert shell("hyptool decide rule.yaml", "x,Risk,score\n1,9,1\n").stdout.endswith(",h1\n")
    assert shell("hyptool decide rule.yaml", "id,score\n1,9\n").returncode == 2
