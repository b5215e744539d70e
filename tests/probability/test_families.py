"""One suite for every family."""

from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.numerics.exact import as_batch
from hyptool.probability.family import family, family_names
from hyptool.spec.laws import parse_law
from tests.support.accuracy import BUDGETS, LAWS, measurements
from tests.support.formulas import truth

OTHERS = [
    "table({-1.5: 0.2, 0: 0.5, 4: 0.3})",
    "mixture([normal(0, 1), gamma(2, 1)], [0.3, 0.7])",
    "mixture([table({0: 1}), poisson(4)], [0.3, 0.7])",
    "scipy.logistic(1, 2)",
    "scipy.nbinom(5, 0.4)",
]
EVERY_LAW = [f"{name}({arguments})" for name in LAWS for arguments in LAWS[name][:3]] + OTHERS


def test_every_family_with_a_formula_is_measured():
    assert set(family_names()) - set(LAWS) <= {"table", "mixture", "moments", "mvnormal"}


@pytest.mark.parametrize("name", LAWS)
def test_tails_and_density_match_mpmath_out_to_1e_minus_1000(name):
    measured = list(measurements(name))
    assert measured
    for text, law, x, upper, log_tail, log_density in measured:
        point = np.array([x])
        assert abs(law.log_tails(point)[upper][0] - log_tail) < BUDGETS.get(name, BUDGETS["any other"]), (
            text,
            x,
        )
        assert abs(law.log_density(point)[0] - log_density) <= 2 * law.density_error(np.array(log_density)), (
            text,
            x,
        )


@pytest.mark.parametrize("text", EVERY_LAW)
def test_draws_follow_the_tails_and_the_moments(text):
    law = parse_law(text, "law")
    draws = law.draw(np.random.default_rng(1), 20_000)
    points = np.quantile(draws, [0.05, 0.3, 0.6, 0.95], method="lower")
    lower, upper = np.exp(law.log_tails(points))
    assert lower + upper == pytest.approx(1, abs=1e-14)
    assert lower == pytest.approx([np.mean(draws <= x) for x in points], abs=0.015)
    mean, variance = law.moments()
    if variance is not None and stats.kurtosis(draws / max(np.abs(draws).max(), 1e-300)) < 30:
        assert draws.mean() == pytest.approx(float(mean), abs=5 * (float(variance) / len(draws)) ** 0.5)
        assert draws.var() == pytest.approx(float(variance), rel=0.2, abs=0)


@pytest.mark.parametrize("text", EVERY_LAW)
def test_the_ends_of_the_line_are_certain(text):
    law = parse_law(text, "law")
    lower, upper = law.log_tails(np.array([-np.inf, np.inf]))
    assert [*lower, *upper] == [-np.inf, 0, 0, -np.inf]
    assert law.log_between(np.array([-np.inf]), np.array([np.inf])) == pytest.approx(0, abs=1e-15)


@pytest.mark.parametrize(
    "text", [text for text in EVERY_LAW if parse_law(text, "law").sampling_distribution(3)]
)
def test_a_sampling_distribution_is_that_of_the_sum_or_mean(text):
    law = parse_law(text, "law")
    draws = law.draw(np.random.default_rng(2), (20_000, 3))
    statistics = draws.sum(axis=1) if law.discrete else draws.mean(axis=1)
    points = np.quantile(statistics, [0.1, 0.5, 0.9], method="lower")
    expected = [np.mean(statistics <= x) for x in points]
    assert np.exp(law.sampling_distribution(3).log_tails(points)[0]) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("name", LAWS)
def test_a_batch_agrees_with_one_value_at_a_time(name):
    laws = [parse_law(f"{name}({arguments})", "law") for arguments in LAWS[name]]
    parameters = family(name).parameters
    given = [[float(value) for value in _arguments(arguments, parameters)] for arguments in LAWS[name]]
    together = family(name).build(*map(as_batch, np.transpose(given)))
    x = np.array([np.floor(law.center) if law.discrete else law.center + law.spread / 3 for law in laws])
    alone = [law.log_tails(x[[index]])[1][0] for index, law in enumerate(laws)]
    assert together.log_tails(x)[1] == pytest.approx(alone, rel=1e-7)


def _arguments(text, parameters):
    values = [Fraction(part) for part in text.split(",")]
    return values + [parameter.default for parameter in parameters[len(values) :]]


def test_a_narrow_interval_is_not_a_difference_of_tails():
    low, width = 0.5, 2.0**-40
    log_p = parse_law("normal(0, 1)", "law").log_between(np.array([low]), np.array([low + width]))
    assert np.exp(log_p[0]) == pytest.approx(stats.norm.pdf(low) * width, rel=1e-11, abs=0)


def test_a_rare_outcome_between_common_ones_keeps_its_digits():
    law = parse_law("table({0: 0.5, 1: 1e-30, 2: 2e-30, 3: 0.5})", "law")
    assert np.exp(law.log_between(np.array([0.0]), np.array([2.0]))[0]) == pytest.approx(
        3e-30, rel=1e-13, abs=0
    )


@pytest.mark.parametrize(
    ("theirs", "ours", "x"),
    [
        ("scipy.chi2(7)", "chi2(7)", 1400),
        ("scipy.chi(2)", "rayleigh(1)", 60),
        ("scipy.laplace()", "laplace(0, 1)", 600),
    ],
)
def test_scipy_laws_get_far_tails_that_scipy_loses(theirs, ours, x):
    got, want = (parse_law(text, "law").log_tails(np.array([float(x)]))[1][0] for text in (theirs, ours))
    assert got == pytest.approx(want, abs=1e-10)


@pytest.mark.parametrize(
    "pattern", ["normal({}, 2)", "exponential({})", "rice({}, 1)", "poisson({})", "bernoulli(1/{})"]
)
def test_many_components_of_one_family_add_up(pattern):
    texts = [pattern.format(index) for index in range(1, 9)]
    law = parse_law(f"mixture([{', '.join(texts)}], [{', '.join(['1/8'] * 8)}])", "law")
    x = np.array([[0.0], [1], [7], [30]])
    for ask in (
        lambda law: law.log_density(x),
        lambda law: law.log_tails(x)[1],
        lambda law: law.log_between(x - 1, x),
    ):
        expected = np.mean([np.exp(ask(parse_law(text, "law"))) for text in texts], axis=0)
        assert np.exp(ask(law)) == pytest.approx(expected, rel=1e-12, abs=0)


def test_beta_draws_never_round_to_an_end():
    law = parse_law("beta(0.002, 0.02)", "law")
    assert np.isfinite(law.log_density(law.draw(np.random.default_rng(3), 1000))).all()


@pytest.mark.parametrize(
    ("df", "nc", "x"), [(540, 15, 714), (4200, 34, 2350), (1e-5, 2e-4, 0.02), (3, 50, 53), (2, 12, 26)]
)
def test_a_noncentral_law_is_its_poisson_mixture(df, nc, x):
    with mp.workdps(40):
        weights = [truth(f"poisson({nc / 2})").density(j) for j in range(120)]
        parts = [truth(f"chi2({df + 2 * j})") for j in range(120)]
        a, z = mp.mpf(df) / 2, mp.mpf(x) / 2
        lower = mp.fdot(weights, [mp.gammainc(a + j, 0, z, regularized=True) for j in range(120)])
        upper = mp.fdot(weights, [mp.gammainc(a + j, z, regularized=True) for j in range(120)])
        density = mp.fdot(weights, [part.density(mp.mpf(x)) for part in parts])
        expected = [float(mp.log(each)) for each in (lower, upper, density)]
    law, point = parse_law(f"chi2({df}, {nc})", "law"), np.array(float(x))
    assert [*law.log_tails(point), law.log_density(point)] == pytest.approx(expected, rel=1e-14, abs=1e-14)


def test_a_crossing_within_one_double_of_an_edge_leaves_the_printed_region_its_own_errors():
    """The densities cross 1e-23 short of 1. To stop a whole double short would miss 4e-32, not 5e-46."""
    design = hyptool.design({"h0": "normal(11, 1)", "h1": "beta(2, 2)"}, "ml")["ml"]
    ((low, high),) = [piece.ends() for piece in design.reject]
    assert (low, high) == pytest.approx((stats.norm.pdf(11) / 6, 1), rel=1e-12, abs=0)
    expected = stats.norm.sf(10) - stats.norm.sf(11), 3 * low**2
    assert (design.p_fa, design.p_miss) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(("n", "p", "k"), [(10**9, "3e-9", 9), (10**15, "4e-14", 30), (10**6, "1e-7", 0)])
def test_rare_events_keep_their_digits(n, p, k):
    with mp.workdps(50):
        expected = mp.log(sum(truth(f"binomial({n}, {p})").density(j) for j in range(k + 1)))
    lower, _ = parse_law(f"binomial({n}, {p})", "law").log_tails(np.array([float(k)]))
    assert lower[0] == pytest.approx(float(expected), rel=1e-13)
