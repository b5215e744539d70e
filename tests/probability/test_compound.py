"""Laws with a random parameter, against mpmath and against the laws that they are known to equal."""

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.spec.laws import parse_law
from hyptool.spec.reader import load


def law(text):
    return parse_law(text, "law")


def shared(mixing, conditional, samples=1):
    return load({"unknown": {"s": mixing}, "h0": conditional, "samples": samples}).model.statistic.laws[0]


def assert_same(found, expected, points):
    x = np.array(points, float)

    def logs(each):
        return np.concatenate([each.log_density(x), *each.log_tails(x), each.log_between(x[:-1], x[1:])])

    assert logs(found) == pytest.approx(logs(expected), abs=1e-9, rel=1e-13)
    for moment, truth in zip(found.moments(), expected.moments(), strict=True):
        assert moment is None if truth is None else float(moment) == pytest.approx(float(truth), rel=1e-9)


@pytest.mark.parametrize(
    ("mixing", "conditional", "samples", "points"),
    [
        ("normal(0, 1)", "normal(#, 1)", 1, [-1e4, -9, 0, 1e-6, 12]),
        ("normal(3, 1000)", "normal(#, 1)", 10**6, [-8000, 0, 1e-3, 777]),
        ("gamma(0.01, 1)", "poisson(#)", 1, [0, 1, 40, 1e5]),
        ("gamma(2, 0.5)", "poisson(#)", 10**6, [0, 5, 4e6, 1e8]),
        ("gamma(0.5, 2)", "gamma(3, #)", 7, [1e-20, 1, 40, 1e30]),
        ("gamma(2, 0.5)", "chi2(2, nc=2 * #)", 10, [1e-3, 5, 40, 1e5]),
        ("exponential(100)", "chi2(2, nc=#)", 10**6, [1.99, 2, 2.01, 3]),
        ("exponential(0.1)", "chi2(2, nc=#)", 1, [1e-3, 5, 400]),
        ("exponential(0.1)", "f(2, 32, nc=2 * #)", 1, [1e-3, 5, 400]),
        ("gamma(2, 0.1)", "f(2, 32, nc=2 * #)", 1, [1e-3, 5, 400]),
        ("gamma(5.5, 2)", "f(3, 7, nc=#)", 1, [1e-3, 5, 400]),
        ("beta(0.1, 0.1)", "bernoulli(#)", 1000, [0, 1, 500, 999, 1000]),
        ("beta(0.5, 0.5)", "bernoulli(#)", 10**6, [0, 5e5, 1e6 - 1]),
    ],
)
def test_quadrature_agrees_with_each_closed_form(mixing, conditional, samples, points):
    integrated = shared(mixing, conditional.replace("#", "max(s, s)"), samples)
    closed_form = shared(mixing, conditional.replace("#", "s"), samples)
    assert integrated.is_numerical
    assert type(closed_form) is not type(integrated)
    assert_same(integrated, closed_form, points)


@pytest.mark.parametrize(
    ("compound", "equal", "points"),
    [
        ("cauchy(cauchy(0, 1), 1e-4)", "cauchy(0, 1.0001)", [-1e12, -1e6, 0, 1e-3, 77, 1e40]),
        ("normal(0, var=exponential(mean=2))", "laplace(0, 1)", [-500, 0, 1e-9, 77]),
        ("binomial(poisson(3), 0.25)", "poisson(0.75)", [0, 1, 50]),
        ("binomial(poisson(1e6), 0.25)", "poisson(250000)", [241000, 250000, 250001, 280000]),
        ("gamma(geometric(1e-6), 1)", "exponential(1e-6)", [1e-3, 1e3, 3e7]),
        ("uniform(0, gamma(2, 1))", "exponential(1)", [1e-9, 1, 500]),
        ("rice(rayleigh(3), 4)", "rayleigh(5)", [1e-3, 1, 500]),
        ("normal(scipy.gennorm(2), 1)", "normal(0, var=1.5)", [-9, 0, 12]),
        ("exponential(gamma(3, 3))", "f(2, 6)", [1e-9, 1, 1e9]),
    ],
)
def test_known_identities(compound, equal, points):
    assert_same(law(compound), law(equal), points)


def test_a_parameter_that_is_not_monotone():
    assert_same(shared("normal(0, 3)", "chi2(1, nc=s^2)"), law("gamma(0.5, scale=20)"), [1e-6, 12, 1e4])
    assert_same(shared("gamma(1.5, 1.5)", "normal(0, 1 / sqrt(s))"), law("t(3)"), [-1e12, 0, 77])


def test_a_far_tail_against_mpmath():
    def integrand(u):  # u is the log of the sd
        return mp.npdf(u, 0, 0.5) * mp.ncdf(-60 / mp.exp(u))

    _, upper = law("normal(0, lognormal(0, 0.5))").log_tails(np.array([60.0]))
    assert upper[0] == pytest.approx(float(mp.log(mp.quad(integrand, mp.linspace(0, 7, 29)))), abs=1e-9)


def test_closed_forms_against_scipy():
    k = np.arange(30.0)
    assert law("poisson(gamma(2.5, 0.5))").log_density(k) == pytest.approx(stats.nbinom(2.5, 1 / 3).logpmf(k))
    assert law("binomial(30, beta(6, 2))").log_tails(k)[0] == pytest.approx(
        stats.betabinom(30, 6, 2).logcdf(k)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("poisson(normal(10, 1))", "rate can then be -"),
        ("normal(0, poisson(100))", "sd can then be 0"),
        ("binomial(gamma(2, 1), 0.5)", "a whole number"),
        ("bernoulli(gamma(2, 100))", "between 0 and 1"),
        ("normal(2 * gamma(2, 1), 1)", "cannot be part of an expression"),
        ("normal(gama(2, 1), 1)", "Did you mean 'gamma'"),
        ("normal(laplace(0, 1), gamma(2, 1))", "one numerical integral inside another"),
        ("normal(table({a: 0.5, b: 0.5}), 1)", "law of one number"),
        ("normal(" * 20 + "0, 1" + "), 1" * 19 + ")", "limit of 8"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        law(text)
