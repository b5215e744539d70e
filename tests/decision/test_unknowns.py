"""Specs with an `unknown`, or with a law in place of a parameter."""

import pickle

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import hyptool

SIGN = "table({-1: 0.5, 1: 0.5})"
SHIFT = {"h0": "normal(0, 1)", "h1": "normal(s, 1)", "samples": 10, "alpha": 0.05}
RADAR = {"h0": "chi2(2)", "h1": "chi2(2, nc=2 * s)", "samples": 10, "alpha": 0.01, "tail": "right"}
COIN = {"unknown": {"s": "uniform(0, 1)"}, "h0": "bernoulli(0.5)", "h1": "bernoulli(s)", "alpha": 0.05}


def with_unknown(law, spec, **keys):
    return spec | {"unknown": {"s": law}} | keys


def test_shared_and_redrawn_differ_and_say_so():
    once = hyptool.design(with_unknown(SIGN, SHIFT, rule="neyman-pearson"))
    anew = hyptool.design(SHIFT | {"h1": f"normal({SIGN}, 1)", "rule": "neyman-pearson"})
    z = stats.norm.isf(0.025)
    assert once.designs[0].p_miss == pytest.approx(np.diff(stats.norm.cdf([-z, z], 10**0.5))[0], rel=1e-12)
    assert anew.designs[0].p_miss == pytest.approx(0.445, abs=1e-3)
    assert "shared by all its 10 observations" in once.understood["Unknown"]
    assert "anew for each observation" in anew.understood["H1"]


def test_a_million_samples_under_a_heavy_tail_at_a_tiny_alpha():
    spec = with_unknown("cauchy(0, 1)", SHIFT, samples=10**6, alpha=1e-12, rule="neyman-pearson")
    (design,) = hyptool.design(spec)
    z = stats.norm.isf(0.5e-12)

    def integrand(noise):
        return mp.npdf(noise) * (mp.atan((z - noise) / 1000) + mp.atan((z + noise) / 1000)) / mp.pi

    assert design.method == "numerical"
    assert design.relative_error < 1e-7
    truth = float(mp.quad(integrand, [-15, -5, 0, 5, 15]))
    assert design.p_miss == pytest.approx(truth, rel=design.relative_error)


def test_swerling_1_against_its_formula():
    (design,) = hyptool.design(with_unknown("exponential(mean=20)", RADAR, alpha=1e-12))
    z, mean = stats.gamma.isf(1e-12, 10), 200
    echo = (1 + 1 / mean) ** 9 * np.exp(-z / (1 + mean)) * stats.gamma.cdf(z / (1 + 1 / mean), 9)
    assert design.power == pytest.approx(stats.gamma.sf(z, 9) + echo, rel=1e-11)


@pytest.mark.parametrize(
    "spec",
    [
        with_unknown(SIGN, SHIFT),
        with_unknown("exponential(mean=1)", SHIFT, h1="normal(sqrt(s), 1)"),
        with_unknown("gamma(2, scale=0.5)", RADAR),
        with_unknown("lognormal(0, 1)", RADAR, h1="chi2(2, nc=gamma(2, scale=s))"),
        with_unknown("gamma(3, 1)", SHIFT, h0="poisson(s)", h1="poisson(2 * s)"),
        with_unknown("poisson(2)", SHIFT, h0="binomial(4, 0.5)", h1="binomial(4, 1 / (1 + s))"),
        with_unknown("beta(2, 3)", SHIFT, h0="geometric(0.5)", h1="geometric(0.1 + s / 2)", rule="ml"),
        with_unknown("t(3)", SHIFT, h1="mixture([normal(s, 1), normal(0, 1)], [0.5, 0.5])", samples=1),
        COIN | {"samples": 19},
        SHIFT | {"h1": "normal(uniform(0, 1), 1)", "tail": "right"},
        {"features": {"n": {"h0": "poisson(2)", "h1": "poisson(gamma(2, 0.5))"}}, "samples": 2, "rule": "ml"},
    ],
)
def test_simulation_confirms_the_errors(spec):
    result = hyptool.simulate(spec, trials=30_000, seed=1)
    assert result.designs
    assert all(each.p_fa.agrees and each.p_miss.agrees for each in result.designs)


def test_the_clt_is_applied_given_the_unknown():
    spec = with_unknown(
        SIGN, SHIFT, h0="laplace(0, 1)", h1="laplace(s, 1)", tail="right", rule="significance"
    )
    with pytest.raises(hyptool.HyptoolError, match="approximation: clt"):
        hyptool.design(spec)
    (design,) = hyptool.design(spec | {"approximation": "clt"})
    shift = 5**0.5
    assert design.p_miss == pytest.approx(stats.norm.cdf(stats.norm.isf(0.05), [-shift, shift]).mean())


def test_the_l_of_a_sample_is_that_of_its_sum():
    spec = with_unknown("normal(0, 2)", SHIFT, rule="ml")
    decided = hyptool.decide(spec, [1.0, 2.0, 0.5, 0.5], rows="raw")
    assert decided.llr == pytest.approx(stats.norm.logpdf(1, 0, 4.25**0.5) - stats.norm.logpdf(1, 0, 0.5))


def test_rules_on_l_need_a_sufficient_sum():
    spec = with_unknown("uniform(1, 2)", SHIFT, h0="normal(0, s)", h1="normal(1, s)", tail="right")
    result = hyptool.design(spec)
    assert [design.rule for design in result] == ["significance"]
    assert "not sufficient" in result.left_out["ml"]


def test_size_does_not_take_single_observations_for_independent():
    # One flip of a coin of uniform bias is fair. The number of heads is uniform, so P_Miss is a count.
    def p_miss(n):
        return 1 - 2 * np.count_nonzero(stats.binom.cdf(np.arange(n), n, 0.5) <= 0.025) / (n + 1)

    found = hyptool.size(COIN | {"tail": "two", "rule": "significance"}, power=0.51)
    assert found.samples == next(n for n in range(1, 100) if p_miss(n) <= 0.49)


def test_results_pickle():
    result = hyptool.design(with_unknown("lognormal(0, 1)", SHIFT, h1="normal(0, var=s)", tail="two"))
    again = pickle.loads(pickle.dumps(result))
    assert again.designs[0].p_miss == result.designs[0].p_miss
    assert again.problem.model.facts() == result.problem.model.facts()


def test_monitor_refuses_an_unknown():
    with pytest.raises(hyptool.HyptoolError, match="unknown: monitor cannot take it"):
        hyptool.monitor(with_unknown(SIGN, SHIFT), [1.0, 2.0])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"unknown": {"s": SIGN, "t": SIGN}}, "takes one"),
        ({"h1": "normal(1, 1)"}, "neither h0 nor h1 uses it"),
        ({"h1": "normal(0, s)"}, "sd can then be -1"),
        ({"unknown": {"s": "normal(0, 1)"}, "h1": "normal(sqrt(s), 1)"}, "undefined"),
        ({"unknown": {"s": "poisson(2)"}, "h1": "normal(1 / s, 1)"}, "divides by zero"),
        ({"h1": "mixture([normal(0, 1), normal(1, 1)], [s, 1 - s])"}, "cannot be random"),
        ({"let": {"s": 1}}, "already a name"),
        ({"features": {"a": {"h0": "normal(0, 1)", "h1": "normal(s, 1)"}}}, "cannot be used with features"),
        (
            {"unknown": {"s": "poisson(1e4)"}, "h1": "normal(s, 0.1)", "samples": 1, "rule": "ml"},
            "separate peaks",
        ),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.design(with_unknown(SIGN, SHIFT) | keys)
