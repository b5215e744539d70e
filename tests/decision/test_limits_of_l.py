"""A reading exactly on the edge of a support takes the limit of L there."""

import math

import pytest

import hyptool

INF = math.inf
RADAR = {"h0": "rayleigh(1)", "h1": "rice(4, 1)"}


@pytest.mark.parametrize(
    ("h0", "h1", "x", "llr"),
    [
        ("rayleigh(1)", "rice(4, 1)", 0, -8),
        ("rayleigh(1)", "scipy.rayleigh(scale=0.5)", 0, math.log(4)),
        ("chi2(4)", "chi2(4, 6)", 0, -3),
        ("chi2(1)", "chi2(1, 6)", 0, -3),
        ("gamma(2, 1)", "gamma(3, 1)", 0, -INF),
        ("gamma(2.001, 1)", "gamma(2, 1)", 0, INF),
        ("gamma(0.5, 1)", "weibull(0.5, 1)", 0, math.log(math.sqrt(math.pi) / 2)),
        ("lognormal(0, 1)", "lognormal(1, 1)", 0, -INF),
        ("lognormal(0, 1)", "lognormal(1, 2)", 0, INF),
        ("lognormal(0, 1)", "gamma(9, 1)", 0, INF),
        ("beta(2, 3)", "beta(4, 3)", 1, math.log(5)),
        ("beta(2, 3)", "beta(4, 2)", 1, INF),
        ("scipy.beta(2, 3, 100, 7)", "scipy.beta(4, 3, 100, 7)", 107, math.log(5)),
        ("exponential(2)", "scipy.fisk(1)", 0, -math.log(2)),
        ("scipy.levy()", "scipy.levy(scale=2)", 0, -INF),
        ("beta(2, 2)", "scipy.beta(2, 2, loc=2)", 2, INF),
        ("beta(2, 2)", "scipy.beta(2, 2, loc=2)", 1, -INF),
        ("scipy.dweibull(2)", "scipy.dweibull(2, scale=2)", 0, -math.log(4)),
    ],
)
def test_the_limit_and_its_decision(h0, h1, x, llr):
    found = hyptool.decide({"h0": h0, "h1": h1}, [x], rule="ml")
    assert found.llr == pytest.approx([llr], rel=1e-10)
    assert found.alarm.tolist() == [llr > 0]


def test_the_limit_counts_in_posteriors_samples_features_and_streams():
    posterior = hyptool.decide(RADAR | {"priors": {"h1": 0.5}}, [0], rule="map").posterior_h1
    assert posterior == pytest.approx([1 / (1 + math.exp(8))])
    assert hyptool.decide(RADAR | {"samples": 2}, [0, 0], rule="ml", rows="raw").llr == pytest.approx([-16])
    both = {"features": {"a": RADAR, "b": {"h0": "normal(0, 1)", "h1": "normal(2, 1)"}}}
    assert hyptool.decide(both, {"a": [0], "b": [2]}, rule="ml").llr == pytest.approx([-6])
    assert hyptool.monitor(RADAR | {"alpha": 0.01, "beta": 0.01}, [0]).decision == "h0"


@pytest.mark.parametrize(
    ("spec", "x"),
    [
        (RADAR, -1e-300),
        ({"h0": "beta(2, 2)", "h1": "scipy.beta(2, 2, loc=2)"}, 1.5),
        ({"h0": "beta(2, 2)", "h1": "scipy.beta(2, 2, loc=1)"}, 1),  # the two sides have opposite limits
        ({"h0": "binomial(3, 0.2)", "h1": "binomial(3, 0.7)"}, 4),
    ],
)
def test_an_impossible_reading_is_still_an_error(spec, x):
    with pytest.raises(hyptool.HyptoolError, match="neither hypothesis"):
        hyptool.decide(spec, [x], rule="ml")
