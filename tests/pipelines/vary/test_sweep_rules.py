"""Sweeps over names and decibels, the regions on their rows, and held rules."""

import pickle
import re

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.pipelines.vary.point_figures import Reporter
from hyptool.probability.region import region_text
from hyptool.report.vary.sweep import notes

NUMBER = re.compile(r"-?[0-9.]+(?:e-?[0-9]+)?")
SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05}
RADAR = {
    "let": {"snr": "0dB", "nc": "2 * snr"},
    "h0": "chi2(2)",
    "h1": "chi2(2, nc=nc)",
    "alpha": 1e-6,
    "tail": "right",
}
SCORES = {"score": np.arange(400) % 97 + np.arange(400) // 300 * 40.5, "label": np.arange(400) // 300}


@pytest.mark.parametrize(
    ("spec", "key", "values"),
    [
        (SHIFT | {"tail": "two"}, "h1.mean", [-2, -0.5, 0.25, 1, 3]),
        (SHIFT | {"reject": "x > 2"}, "h1.sd", [0.5, 0.9, 1, 2, 3]),
        (SHIFT, "samples", [1, 2, 3, 4, 5]),
        (
            {"h0": "poisson(3)", "h1": "poisson(9)", "alpha": 0.01, "tail": "two"},
            "h0.rate",
            [1, 2.5, 4, 12, 20],
        ),
        ({"h0": "uniform(0, 1)", "h1": "uniform(0.5, 2)", "alpha": 0.1}, "h1.low", [0, 0.25, 0.5, 1, 1.5]),
        ({"h0": "exponential(1)", "h1": "gamma(2, 1)", "alpha": 0.1}, "h1.shape", [0.5, 1.5, 2, 3, 4]),
        (
            {"h0": "table({a: .7, b: .2, c: .1})", "h1": "table({a: .1, b: .3, c: .6})"},
            "alpha",
            [0.05, 0.1, 0.2, 0.5],
        ),
        ({"h0": "moments(0, 1)", "tail": "two"}, "alpha", [0.01, 0.04, 0.1, 0.25]),
        ({"data": SCORES, "tail": "two", "rule": "significance"}, "alpha", [0.1, 0.2, 0.3, 0.4]),
        ({"data": SCORES, "alpha": 0.1}, "priors.h1", [0.1, 0.3, 0.6, 0.9]),
    ],
)
def test_each_row_has_the_region_of_its_design(spec, key, values):
    table = hyptool.sweep(spec, {key: values})
    designs = [design for value in values for design in hyptool.design(spec, set={key: value})]
    for row, design in zip(range(len(table.rule)), designs, strict=True):
        text = region_text(design.reject, design.statistic)
        assert NUMBER.sub("", table.reject[row]) == NUMBER.sub("", text)
        ends = [float(end) for end in NUMBER.findall(text)]
        assert [float(end) for end in NUMBER.findall(table.reject[row])] == pytest.approx(ends, rel=1e-9)
        assert table.threshold[row] == pytest.approx(
            ends[0] if len(ends) == 1 and " = " not in text else np.nan, nan_ok=True
        )
        assert bool(table.randomize is not None and table.randomize[row]) == bool(design.randomize)


def test_released_columns_keep_their_places():
    assert list(hyptool.sweep(SHIFT, "alpha=0.1,0.2").columns())[-4:] == [
        "log_threshold",
        "method",
        "threshold",
        "reject",
    ]
    columns = list(hyptool.sweep({"data": SCORES}, "alpha=0.1,0.2").columns())
    assert columns[columns.index("threshold") :][:3] == ["threshold", "method", "reject"]


@pytest.mark.parametrize("values", ["-5dB:15dB:5", "-5dB,0dB,5dB,10dB,15dB"])
def test_decibels_go_in_even_steps_and_in_one_batch(values, monkeypatch):
    monkeypatch.delattr(Reporter, "exact_figures")
    table = hyptool.sweep(RADAR, {"snr": values}, rule="significance")
    assert table.varied["snr_db"].tolist() == [-5, 0, 5, 10, 15]
    truth = stats.ncx2.sf(stats.chi2.isf(1e-6, 2), 2, 2 * 10 ** (np.arange(-5, 16, 5) / 10))
    np.testing.assert_allclose(table.power, truth, rtol=1e-9)


@pytest.mark.parametrize("values", ["0:20dB:3", "0dB:4000dB:3", "0dB:1dB"])
def test_unclear_ranges_are_refused(values):
    with pytest.raises(HyptoolError):
        hyptool.sweep(RADAR, {"snr": values})


def test_a_point_where_doubles_cancel_is_done_exactly():
    spec = {
        "let": {"m": 1, "kept": "(1 - 1e-12)^(1 / m)"},
        "h0": "normal(0, 1)",
        "alpha": "1 - kept",
        "tail": "right",
    }
    np.testing.assert_allclose(hyptool.sweep(spec, "m=1:8:8").p_fa, 1e-12 / np.arange(1, 9), rtol=1e-10)


def test_names_in_a_table_a_region_and_another_setting():
    spec = {"let": {"q": 0.5, "threshold": 0}, "h0": "table({0: 1 - q, 1: q})", "reject": "x > threshold"}
    table = hyptool.sweep(spec, ["threshold=0,1", "q=0.1:0.4:4"])
    np.testing.assert_allclose(table.p_fa, [0.1, 0.2, 0.3, 0.4, 0, 0, 0, 0])
    assert list(table.varied) == ["let.threshold", "q"]
    table = hyptool.sweep(SHIFT | {"let": {"d": 1}}, ["h1.mean=d,2*d", "d=1:4:4"], rule="ml")
    np.testing.assert_allclose(table.threshold, [0.5, 1, 1.5, 2, 1, 2, 3, 4])


def test_a_held_rule_does_not_flip_sides():
    means = np.linspace(-3, 3, 13)
    table = hyptool.sweep(SHIFT, {"h1.mean": means}, rule="neyman-pearson", hold=True)
    np.testing.assert_allclose(table.power, stats.norm.sf(stats.norm.isf(0.05) - means), rtol=1e-11)
    assert len(set(pickle.loads(pickle.dumps(table)).reject)) == 1
    assert "designed once" in " ".join(notes(table))
    assert "designed again" in " ".join(notes(hyptool.sweep(SHIFT, {"h1.mean": means})))


@pytest.mark.parametrize("rates", [[2.0], [1, 2, 6, 9, 15]])
def test_a_held_rule_keeps_both_its_coins(rates):
    spec = {"h0": "poisson(6)", "h1": "poisson(9)", "alpha": 0.1, "tail": "two", "randomize": True}
    table = hyptool.sweep(spec, {"h1.rate": rates}, rule="significance", hold=True)
    h0, h1 = stats.poisson(6), stats.poisson(rates)
    left = h1.cdf(1) + h1.pmf(2) * (0.05 - h0.cdf(1)) / h0.pmf(2)
    right = h1.sf(10) + h1.pmf(10) * (0.05 - h0.sf(10)) / h0.pmf(10)
    np.testing.assert_allclose(table.power, left + right, rtol=1e-10)
    np.testing.assert_allclose(table.p_miss, 1 - left - right, rtol=1e-10)
    np.testing.assert_allclose(table.p_fa, 0.1, rtol=1e-10)


@pytest.mark.parametrize(
    "spec",
    [
        {"h0": "table({a: .7, b: .2, c: .1})", "h1": "table({a: .1, b: .3, c: .6})", "alpha": 0.2},
        {
            "h0": "bernoulli(0.2)",
            "h1": "bernoulli(0.4)",
            "samples": 30,
            "alpha": 0.05,
            "tail": "right",
            "approximation": "clt",
        },
        {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "samples": 3, "alpha": 0.01},
        {"data": SCORES, "alpha": 0.1},
    ],
)
def test_at_its_own_laws_a_held_rule_has_its_designs_errors(spec):
    table, designs = hyptool.sweep(spec, "priors.h1=0.1:0.9:5", hold=True), hyptool.design(spec)
    for name in ("p_fa", "p_miss"):
        np.testing.assert_allclose(
            getattr(table, name), [getattr(each, name) for each in designs] * 5, rtol=1e-6
        )


def test_what_cannot_be_held_is_refused_or_left_out():
    spec = {"h0": "beta(1, 1)", "h1": "beta(2, 3)", "samples": 3, "alpha": 0.01, "tail": "right"}
    wider = {"h1": ["beta(2, 3)", "uniform(0, 2)"]}
    with pytest.raises(HyptoolError, match="log L is undefined"):
        hyptool.sweep(spec, wider, rule="ml", hold=True)
    table = hyptool.sweep(spec, wider, hold=True)
    assert table.rules == ["significance"]
    assert "ml" in table.left_out
    with pytest.raises(HyptoolError, match="not the statistic"):
        hyptool.sweep(SHIFT, "samples=1:9:9", hold=True)
