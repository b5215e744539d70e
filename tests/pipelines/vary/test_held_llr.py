"""The power curve of one rule on llr: its L stays as designed, while the true laws change."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

DRAWS = 200_000


def held(spec, key, value):
    """Return the threshold of the spec's neyman-pearson rule, and its row at this value of the key."""
    table = hyptool.sweep({"alpha": 0.05} | spec, {key: [value]}, rule="neyman-pearson", hold=True)
    assert table.reject[0].startswith("llr")
    return table.log_threshold[0], table


def assert_near_share(probability, alarms):
    assert abs(alarms.mean() - probability) <= 4.5 * np.sqrt(probability * (1 - probability) / DRAWS) + 1e-9


@pytest.mark.parametrize(
    ("h0", "h1", "true", "laws"),
    [
        (
            "scipy.logistic(0, 1)",
            "scipy.logistic(1, 1)",
            "scipy.logistic(-0.5, 1)",
            (stats.logistic(m) for m in (0, 1, -0.5)),
        ),
        (
            "cauchy(0, 1)",
            "cauchy(2, 1)",
            "normal(9, 0.1)",
            (stats.cauchy(), stats.cauchy(2), stats.norm(9, 0.1)),
        ),
        (
            "normal(0, 1)",
            "normal(0, 2)",
            "normal(1, 1.3)",
            (stats.norm(), stats.norm(0, 2), stats.norm(1, 1.3)),
        ),
        (
            "beta(2, 2)",
            "beta(4, 3)",
            "uniform(0.3, 0.8)",
            (stats.beta(2, 2), stats.beta(4, 3), stats.uniform(0.3, 0.5)),
        ),
        (
            "normal(0, 1)",
            "uniform(0, 2)",
            "normal(1, 0.6)",
            (stats.norm(), stats.uniform(0, 2), stats.norm(1, 0.6)),
        ),
    ],
)
def test_a_sum_that_is_not_sufficient_agrees_with_simulation(h0, h1, true, laws):
    threshold, row = held({"h0": h0, "h1": h1, "samples": 4, "alpha": 0.02}, "h1", true)
    under_h0, under_h1, truth = laws
    x = truth.rvs((DRAWS, 4), random_state=1)
    assert_near_share(row.power[0], (under_h1.logpdf(x) - under_h0.logpdf(x)).sum(axis=1) > threshold)
    assert row.p_fa[0] == pytest.approx(0.02, rel=1e-6)


@pytest.mark.parametrize(("key", "value", "sd", "samples"), [("h1.sd", 30, 30, 5), ("samples", 1, 2, 1)])
def test_an_energy_detector_has_chi_square_tails(key, value, sd, samples):
    spec = {"h0": "normal(0, 1)", "h1": "normal(0, 2)", "samples": 5, "alpha": 1e-9}
    threshold, row = held(spec, key, value)
    energy = (threshold + samples * np.log(2)) * 8 / 3
    assert row.p_miss[0] == pytest.approx(stats.chi2.cdf(energy / sd**2, samples), rel=1e-6)
    assert row.p_fa[0] == pytest.approx(stats.chi2.sf(energy, samples), rel=1e-6, abs=0)


def test_counted_features_keep_their_coin():
    features = {
        "a": {"h0": "poisson(1)", "h1": "poisson(3)"},
        "b": {"h0": "bernoulli(0.2)", "h1": "bernoulli(0.7)"},
    }
    threshold, row = held({"features": features}, "features.a.h1", "binomial(40, 0.05)")
    a, b = np.array(list(product(range(41), (0, 1)))).T
    llr = a * np.log(3) - 2 + np.where(b, np.log(3.5), np.log(3 / 8))
    on = np.isclose(llr, threshold)
    above = (llr > threshold) & ~on
    under_h0 = stats.poisson.pmf(a, 1) * stats.bernoulli.pmf(b, 0.2)
    coin = (0.05 - under_h0[above].sum()) / under_h0[on].sum()
    truth = stats.binom.pmf(a, 40, 0.05) * stats.bernoulli.pmf(b, 0.7)
    assert row.power[0] == pytest.approx(truth[above].sum() + coin * truth[on].sum(), rel=1e-9)


@pytest.mark.parametrize("cov", [[[1, 0.5], [0.5, 2]], [[3, -0.2], [-0.2, 0.5]]])
def test_correlated_normals_agree_with_simulation(cov):
    h0 = {"dist": "mvnormal", "mean": [1, 0], "cov": [[1, 0.5], [0.5, 2]]}
    h1 = {"dist": "mvnormal", "mean": [2, 1], "cov": cov}
    true = {"dist": "mvnormal", "mean": [3, -1], "cov": [[2, 0.9], [0.9, 1]]}
    threshold, row = held({"h0": h0, "h1": h1, "samples": 2}, "h1", true)
    under_h0, under_h1, truth = (stats.multivariate_normal(law["mean"], law["cov"]) for law in (h0, h1, true))
    x = truth.rvs((DRAWS, 2), random_state=2)
    assert_near_share(row.power[0], (under_h1.logpdf(x) - under_h0.logpdf(x)).sum(axis=1) > threshold)
    assert row.p_fa[0] == pytest.approx(0.05, rel=1e-9)


def test_a_matched_filter_has_normal_tails():
    h0, h1 = ({"dist": "mvnormal", "mean": mean, "cov": [[1, 0], [0, 1]]} for mean in ([0, 0], [3, 4]))
    _, row = held({"h0": h0, "h1": h1}, "h1.mean.0", 20)
    assert row.p_miss[0] == pytest.approx(stats.norm.cdf(stats.norm.isf(0.05) - 76 / 5), rel=1e-9, abs=0)


def test_a_log_ratio_that_is_infinite_with_either_sign_is_refused():
    spec = {"h0": "uniform(0, 1)", "h1": "uniform(0.5, 1.5)", "samples": 2}
    with pytest.raises(HyptoolError, match="either sign"):
        held(spec, "h1", "uniform(0.2, 1.2)")


def test_a_shewhart_chart_on_log_l_is_held():
    shift = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}
    spec = {"features": {"a": shift, "b": shift}, "rule": "shewhart", "run_length": 50}
    swept = hyptool.sweep(spec, {"features.a.h1.mean": [0.5, 2]}, hold=True)
    cut = stats.norm.isf(1 / 50, scale=2**0.5)  # on a + b
    delays = 1 / stats.norm.sf(cut, [1.5, 3], 2**0.5)
    assert swept.columns()["delay"] == pytest.approx(delays, rel=1e-8)
