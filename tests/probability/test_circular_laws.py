"""Angles wrap around the circle, as SciPy's draws do."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import hyptool


def test_the_errors_of_a_turned_law_are_those_of_its_draws():
    ml = hyptool.design({"h0": "scipy.vonmises(2)", "h1": "scipy.vonmises(2, loc=3)"}, "ml")["ml"]
    expected = 1 - mpmath.quad(lambda t: mpmath.exp(2 * mpmath.cos(t)), [1.5 - mpmath.pi, 1.5]) / (
        2 * mpmath.pi * mpmath.besseli(0, 2)
    )
    assert (ml.p_fa, ml.p_miss) == pytest.approx([float(expected)] * 2, rel=1e-11)


@pytest.mark.parametrize("loc", [0, 3, -7.5])
@pytest.mark.parametrize("kappa", [0, 0.5, 12, 60, 300])
def test_von_mises_tails_keep_their_digits(kappa, loc):
    x = [-3.14159, -1, 0.3, 3.1]
    found = hyptool.pvalue(x, stats.vonmises(kappa, loc), tail="right").pvalue
    with mpmath.workdps(20):
        total = 2 * mpmath.pi * mpmath.besseli(0, kappa)
        for value, p in zip(x, found, strict=True):
            steps = mpmath.linspace(value, mpmath.pi, 12)
            top = max(mpmath.cos(t - loc) for t in steps)
            area = mpmath.quad(lambda t: mpmath.exp(kappa * (mpmath.cos(t - loc) - top)), steps)  # noqa: B023
            assert p == pytest.approx(float(area * mpmath.exp(kappa * top) / total), rel=1e-11, abs=0)


@pytest.mark.parametrize(
    "law",
    [stats.vonmises(3, 2.5), stats.vonmises(1, 0.5, 0.5), stats.wrapcauchy(0.6), stats.wrapcauchy(0.8, -2)],
)
def test_tails_moments_and_draws_agree_with_scipys_draws(law):
    theirs = law.rvs(5000, random_state=1)
    assert stats.kstest(hyptool.pvalue(theirs, law, tail="left").pvalue, "uniform").pvalue > 1e-3
    assert (
        stats.ks_2samp(theirs, hyptool.sample({"h0": law, "reject": "x > 0"}, 5000).values["x"]).pvalue > 1e-3
    )
    z = hyptool.pvalue(theirs, spec={"h0": law, "approximation": "clt", "tail": "left"}).pvalue
    assert (stats.norm.ppf(z).mean(), stats.norm.ppf(z).std()) == pytest.approx((0, 1), abs=0.07)


def test_the_mean_of_angles_that_straddle_the_cut():
    law = stats.vonmises(8, 3)
    given = hyptool.design({"h0": law, "samples": 3, "reject": "mean > 1"})["given"]
    means = law.rvs((200_000, 3), random_state=2).mean(axis=1)
    assert given.p_fa == pytest.approx(np.mean(means > 1), abs=0.004)


def test_the_law_on_a_line_is_shifted_and_so_are_its_draws():
    law = stats.vonmises_line(2, 10, 3)
    assert hyptool.pvalue([8, 14], law, tail="left").pvalue == pytest.approx(law.cdf([8, 14]), rel=1e-9)
    draws = hyptool.sample({"h0": law, "reject": "x > 0"}, 2000).values["x"]
    assert stats.kstest(draws, law.cdf).pvalue > 1e-3


@pytest.mark.parametrize("law", ["scipy.vonmises(2, scale=57.3)", "scipy.wrapcauchy(0.5, 6, 0.5)"])
def test_a_scale_that_would_wrap_is_refused(law):
    with pytest.raises(hyptool.HyptoolError, match="radians"):
        hyptool.pvalue([1], law, tail="left")
