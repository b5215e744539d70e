"""SciPy's random variables, infinite parameters, and histograms read through their public methods."""

import math

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.probability.histogram import bin_edges

NORMAL = stats.Normal()
GAMMA, POISSON, CAUCHY = map(stats.make_distribution, (stats.gamma, stats.poisson, stats.cauchy))
PAIRS = [
    (stats.Normal(mu=1, sigma=2), "normal(1, 2)", "normal(3, 1)"),
    (stats.Uniform(a=0, b=2), "uniform(0, 2)", "normal(3, 1)"),
    (stats.Logistic(), "scipy.logistic()", "normal(3, 1)"),
    (stats.Binomial(n=10, p=0.3), "binomial(10, 0.3)", "binomial(10, 0.6)"),
    (POISSON(mu=3), "poisson(3)", "poisson(7)"),
    (2 * GAMMA(a=3), "gamma(3, 0.5)", "gamma(5, 0.5)"),
    (-2 * NORMAL + 1, "normal(1, 2)", "normal(3, 1)"),
    (stats.exp(NORMAL), "lognormal(0, 1)", "lognormal(1, 1)"),
    (stats.truncate(NORMAL, lb=0), "scipy.halfnorm()", "exponential(0.5)"),
    (stats.abs(NORMAL), "scipy.halfnorm()", "exponential(0.5)"),
    (
        stats.Mixture([NORMAL, GAMMA(a=2) * 2], weights=[0.3, 0.7]),
        {"dist": "mixture", "of": ["normal(0, 1)", "gamma(2, 0.5)"], "weights": [0.3, 0.7]},
        "normal(6, 1)",
    ),
]


@pytest.mark.parametrize(("variable", "same", "h1"), PAIRS, ids=[str(pair[1])[:20] for pair in PAIRS])
def test_a_random_variable_gives_what_its_family_gives(variable, same, h1):
    found, expected = (
        hyptool.design({"h0": h0, "h1": h1, "alpha": 1e-3}, "ml")["ml"] for h0 in (variable, same)
    )
    assert (found.p_fa, found.p_miss) == pytest.approx((expected.p_fa, expected.p_miss), rel=1e-8)
    x = [1, 2, 9, 30]
    for tail in ("left", "right"):
        found, expected = (hyptool.pvalue(x, h0, tail=tail).pvalue for h0 in (variable, same))
        assert found == pytest.approx(expected, rel=1e-8, abs=0)
    draws = (hyptool.sample({"h0": h0, "h1": h1}, 1000).values["x"] for h0 in (variable, same))
    assert stats.ks_2samp(*draws, method="asymp").pvalue > 1e-3


def test_a_variable_without_a_mean_is_not_given_one():
    with pytest.raises(hyptool.HyptoolError, match="has no mean"):
        hyptool.pvalue([3], stats.truncate(CAUCHY(), lb=0), tail="two-distance")


def test_only_a_variable_with_a_name_can_be_varied():
    spec = {"h0": NORMAL, "h1": stats.Normal(mu=1, sigma=1)}
    assert hyptool.design(spec, "ml", set={"h1.mean": 2})["ml"].p_fa == pytest.approx(stats.norm.sf(1))
    with pytest.raises(hyptool.HyptoolError, match="cannot be saved or varied"):
        hyptool.design(spec | {"h1": GAMMA(a=2)}, "ml", set={"h1.a": 3})


@pytest.mark.parametrize("variable", [stats.Normal(mu=[0, 1], sigma=1), GAMMA(a=[1, 2]), GAMMA(a=-1)])
def test_an_array_of_laws_or_a_bad_parameter_is_refused(variable):
    with pytest.raises(hyptool.HyptoolError):
        hyptool.pvalue([1], variable, tail="left")


@pytest.mark.parametrize(
    ("law", "p"),
    [
        ("scipy.truncnorm(a=0, b=inf)", 2 * stats.norm.sf(7)),
        ("{dist: scipy.truncnorm, a: -.inf, b: .Inf}", stats.norm.sf(7)),
        (stats.truncnorm(0, np.inf), 2 * stats.norm.sf(7)),
        ({"dist": "scipy.t", "df": math.inf}, stats.norm.sf(7)),
    ],
)
def test_a_shape_may_be_infinite(law, p):
    assert hyptool.pvalue([7], law, tail="right").pvalue == pytest.approx([p], rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "law", ["gamma(inf)", "gennorm(inf)", "poisson(inf)", "t(3, loc=inf)", "vonmises(inf)"]
)
def test_an_infinity_that_gives_no_law_is_refused(law):
    with pytest.raises(hyptool.HyptoolError):
        hyptool.pvalue([1], f"scipy.{law}", tail="right")


@pytest.mark.parametrize("bins", [1, 40, 5000])
def test_every_jump_of_a_histogram_is_found(bins):
    random = np.random.default_rng(bins)
    edges = np.cumsum(random.lognormal(0, 3, bins + 1)) - 50
    heights = np.append(1, random.integers(0, 4, bins - 1))
    jumps = np.flatnonzero(np.diff(heights, prepend=-1, append=-1))
    assert bin_edges(stats.rv_histogram((heights, edges), density=True)).tolist() == edges[jumps].tolist()


class Spiked(stats.rv_continuous):
    def _pdf(self, x, share, width):
        return (1 - share) * stats.norm.pdf(x) + share * stats.norm.pdf(x, 1.2345, width)


class SpikedWithCdf(Spiked):
    def _cdf(self, x, share, width):
        return (1 - share) * stats.norm.cdf(x) + share * stats.norm.cdf(x, 1.2345, width)


def ml_errors(h1):
    (design,) = hyptool.design({"h0": "normal(0.3, 1)", "h1": h1}, rule="ml").designs
    return design.p_fa, design.p_miss


@pytest.mark.parametrize(("share", "width"), [(0.05, 1e-3), (0.05, 1e-8), (1e-4, 1e-6)])
def test_a_narrow_peak_of_a_users_density_is_found(share, width):
    parts = ["normal(0, 1)", f"normal(1.2345, {width})"]
    mixture = {"dist": "mixture", "of": parts, "weights": [1 - share, share]}
    assert ml_errors(SpikedWithCdf()(share, width)) == pytest.approx(ml_errors(mixture), rel=1e-8)


@pytest.mark.parametrize("share", [0.05, 0.001])
def test_a_peak_that_scipy_cannot_integrate_is_refused(share):
    with pytest.raises(hyptool.HyptoolError, match="give the class a _cdf"):
        ml_errors(Spiked()(share, 1e-4))


def test_a_density_that_does_not_add_up_to_1_is_refused():
    class TooHigh(stats.rv_continuous):
        def _pdf(self, x):
            return 1.2 * stats.norm.pdf(x)

    with pytest.raises(hyptool.HyptoolError, match="is not 1"):
        ml_errors(TooHigh()())
