"""A saved rule decides as the original does, in this release and every later one."""

import csv
import io
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hyptool
from hyptool.api.save_rule import save_rule
from hyptool.decision.detector import Detector
from hyptool.spec.reader import load
from tests.support.shipped import SPECS, each_binary_spec

SAVED = Path(__file__).parents[1] / "fixtures" / "saved"
GAPPED = {"dist": "table", "pmf": {1: 0.01, 3: 0.01, 5: 0.9, 8: 0.08}}
COUNTS, LINE = np.arange(-3.0, 26), np.linspace(-4, 12, 65)


def decisions(spec, values, **options):
    return list(hyptool.decide(spec, values, **options).decision)


def around(design):
    ends = np.array([end for piece in design.reject for end in (piece.low, piece.high) if end is not None])
    ends = ends[np.abs(ends) < 1e300]
    return [*ends, *np.nextafter(ends, -np.inf), *np.nextafter(ends, np.inf)]


@pytest.mark.parametrize(
    "spec",
    [
        {"h0": "normal(0, 3)", "h1": "normal(8, 1)", "rule": "minimax"},
        {"h0": stats.laplace(0, 2), "h1": stats.t(3, loc=1), "rule": "ml"},
        {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "priors": {"h1": 0}, "rule": "map"},
        {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "priors": {"h1": 1}, "rule": "map"},
        {"h0": "normal(1e-20, 1e-22)", "alpha": Fraction(1, 7), "tail": "two"},
        {"h0": "moments(2, 1)", "alpha": 0.05, "tail": "two"},
        {"h0": "normal(0, 1)", "reject": "|x - 1/3| >= 2"},
        {"h0": "normal(0, 1)", "samples": 7, "alpha": "1/year", "rate": "1/day", "tail": "left"},
        {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "samples": 4, "rule": "ml"},
        {"data": {"score": LINE / 3}, "alpha": 0.2, "tail": "two"},
        {"data": {"score": [-np.inf, -np.inf, 1, 2], "label": [0, 0, 1, 1]}, "rule": "ml"},
    ],
)
def test_values_at_the_very_boundary(spec, tmp_path):
    designs = hyptool.design(spec)
    save_rule(designs, tmp_path / "rule.yaml")
    values = [value for value in [*LINE, *around(designs.designs[0])] if 1e-300 < abs(value) < 1e300]
    options = {"rows": "statistic"} if "samples" in spec else {}
    assert decisions(tmp_path / "rule.yaml", values, **options) == decisions(spec, values, **options)


@pytest.mark.parametrize("tail", ["left", "right", "two", "two-distance", "two-likelihood"])
@pytest.mark.parametrize("h0", ["poisson(1)", "binomial(3, 0.3)", "exponential(1)", "uniform(0, 1)", GAPPED])
def test_values_that_h0_cannot_produce(h0, tail, tmp_path):
    spec = {"h0": h0, "alpha": 0.05, "tail": tail}
    save_rule(hyptool.design(spec), tmp_path / "rule.yaml")
    expected = ["h1" if p <= 0.05 else "h0" for p in hyptool.pvalue(COUNTS, spec=spec).pvalue]
    assert decisions(tmp_path / "rule.yaml", COUNTS) == decisions(spec, COUNTS) == expected


def test_features(tmp_path):
    features = {
        "P.O. box: yes": {"h0": "bernoulli(0.02)", "h1": "bernoulli(0.3)"},
        "dist": {"h0": "poisson(1)", "h1": "poisson(2)"},
    }
    spec = {"features": features, "alpha": 0.05, "rule": "neyman-pearson", "randomize": False}
    save_rule(hyptool.design(spec), tmp_path / "rule.yaml")
    rows = dict(zip(features, np.indices((2, 12)).reshape(2, -1), strict=True))
    assert decisions(tmp_path / "rule.yaml", rows) == decisions(spec, rows)
    assert set(decisions(spec, rows)) == {"h0", "h1"}


@each_binary_spec("path")
def test_every_shipped_spec(path, tmp_path):
    settings, random = {"randomize": False}, np.random.default_rng(4)
    designs = hyptool.design(path, set=settings)
    for design in designs.designs[-2:]:
        save_rule(designs, tmp_path / "rule.yaml", design.rule)
        again = Detector(load(tmp_path / "rule.yaml"), "given")
        assert again.rule[:4] == Detector(designs.problem, design.rule).rule[:4]
        if design.method not in ("empirical", "bound", "clt"):
            draws = designs.problem.model.draw(0, random, 50)
            saved_model = load(tmp_path / "rule.yaml").model
            np.testing.assert_equal(saved_model.log_ratio(draws), designs.problem.model.log_ratio(draws))


def test_a_rule_that_alarms_wherever_h1_is_possible(tmp_path):
    features = {
        "a": {"h0": "normal(0, 1)", "h1": "lognormal(0, 1)"},
        "b": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"},
    }
    spec = {"features": features, "alpha": 0.6, "rule": "neyman-pearson"}
    save_rule(hyptool.design(spec), tmp_path / "rule.yaml")
    rows = {"a": [-1, 1e-9, 1], "b": [3, -3, 0]}
    assert decisions(tmp_path / "rule.yaml", rows) == decisions(spec, rows) == ["h0", "h1", "h1"]


def test_correlated_normals_given_as_arrays(tmp_path):
    h0, h1 = (
        {
            "dist": "mvnormal",
            "mean": np.array([m, 0.1]),
            "cov": np.array([[1, 1 / 3], [1 / 3, v]]),
            "names": ["a b", "no"],
        }
        for m, v in ((0, 1), (1, 2))
    )
    spec = {"h0": h0, "h1": h1, "alpha": 0.1, "rule": "neyman-pearson"}
    save_rule(hyptool.design(spec), tmp_path / "rule.yaml")
    rows = np.random.default_rng(1).normal(size=(200, 2))
    saved, original = (hyptool.decide(each, rows) for each in (tmp_path / "rule.yaml", spec))
    np.testing.assert_equal((saved.alarm, saved.llr), (original.alarm, original.llr))
    assert 0 < saved.alarm.sum() < 200


def test_settings_displace_what_they_replace(tmp_path):
    designs = hyptool.design(SPECS / "smoke.yaml", "map", {"h1.var": 4, "priors.h1": 0.1})
    save_rule(designs, tmp_path / "rule.yaml")
    again = hyptool.design(tmp_path / "rule.yaml")["given"]
    assert again.reject == designs["map"].reject
    assert again.expected_cost == pytest.approx(designs["map"].expected_cost, rel=1e-12)


NAMES = st.text(
    st.sampled_from([*"ab1 ,:#'\"\\(){}[]|*&!%-\t\n", "é", "\xa0", "\u2028", "😀"]), min_size=1, max_size=6
)


@settings(max_examples=100)
@given(
    st.one_of(NAMES.map(str.strip).filter(bool), st.sampled_from(["null", "no", "never", "x in {a}", "a  b"]))
)
def test_awkward_labels_and_titles(tmp_path_factory, name):
    path = tmp_path_factory.getbasetemp() / "rule.yaml"
    h0, h1 = ({"dist": "table", "pmf": {name: p, "other": 1 - p}} for p in (0.25, 0.75))
    spec = {"name": f"{name}!", "h0": h0, "h1": h1, "rule": "ml"}
    save_rule(hyptool.design(spec), path)
    assert decisions(path, [name, "other"]) == ["h1", "h0"]
    assert hyptool.design(path).name == spec["name"]


@pytest.mark.parametrize("column", ["P(fraud | x), %", "two  spaces", "2", "yes", "Größe: #1"])
def test_awkward_columns_without_the_training_file(column, shell, tmp_path):
    rows = "".join(f"{row},{row / 7},{'ok' if row < 60 else 'bad'}\n" for row in range(80))
    (tmp_path / "d.csv").write_text(f'id,"{column}",kind\n{rows}', "utf-8")
    (tmp_path / "s.yaml").write_text("data: {file: d.csv, score: 2, label: kind, h1: bad}\nrule: ml\n")
    result = shell(
        "hyptool design s.yaml --save r.yaml >report && mv d.csv new.csv && hyptool decide r.yaml new.csv"
    )
    assert [row["decision"] for row in csv.DictReader(io.StringIO(result.stdout))] == ["h0"] * 60 + [
        "h1"
    ] * 20


def test_a_saved_data_rule_can_be_measured_on_a_later_file(tmp_path):
    designs = hyptool.design(SPECS / "scores.yaml")
    save_rule(designs, tmp_path / "rule.yaml", "neyman-pearson")
    with pytest.raises(hyptool.HyptoolError, match=r"set='data\.file"):
        hyptool.design(tmp_path / "rule.yaml")
    again = hyptool.design(tmp_path / "rule.yaml", set={"data.file": SPECS / "scores.csv"})
    assert again["given"].counts == designs["neyman-pearson"].counts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("coin.yaml --save r.yaml", "from: ml, neyman-pearson, minimax"),
        ("coin.yaml --rule minimax --save r.yaml", "randomize: false"),
        ("coin.yaml --rule ml --save coin.yaml", "is the spec"),
        ("coin.yaml --rule ml --save r.yaml -o ./r.yaml", "two outputs"),
        ("coin.yaml --rule ml --save no/r.yaml", "cannot write"),
        ("data.yaml --save d.txt", "is an input"),
    ],
)
def test_refusals_lose_nothing(arguments, message, shell, tmp_path):
    files = {
        "coin.yaml": "h0: poisson(1)\nh1: poisson(3)\nalpha: 0.05\n",
        "data.yaml": "data: {file: d.txt}\nreject: x > 1\n",
        "d.txt": "1\n2\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = shell(f"hyptool design {arguments}")
    assert (result.returncode, result.stdout) == (2, "")
    assert message in " ".join(result.stderr.split())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


# Files that released versions wrote. Add to them, but never change one.
@pytest.mark.parametrize(
    ("name", "quiet", "alarm"),
    [
        ("0.1-data", {"score": [0.465]}, {"score": [0.46500000000000008]}),
        ("0.1-normal", [2.91], [2.92]),
        ("0.1-labels", ["green", "no"], ["dark  red"]),
        ("0.1-sum", [0, 1, 5], [1, 1, 5]),
        ("0.1-features", {"box": [1, 0], "copies": [0, 1]}, {"box": [1, 0], "copies": [1, 2]}),
    ],
)
def test_rules_saved_by_earlier_releases(name, quiet, alarm):
    for values, expected in ((quiet, "h0"), (alarm, "h1")):
        options = {"rows": "raw"} if name.endswith("sum") else {}
        assert set(np.ravel(hyptool.decide(SAVED / f"{name}.yaml", values, **options).decision)) == {expected}
