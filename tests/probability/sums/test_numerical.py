"""The numerical path against closed forms that it is not told of, and against quadrature."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

import hyptool
from hyptool.errors import HyptoolError
from hyptool.probability.llr.log_ratio import log_ratio
from hyptool.probability.sums.convolved_law import ConvolvedLaw
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.term import Term
from hyptool.spec.laws import parse_law
from tests.support.sums import two_term_error

LEVELS = [0.3, 1e-3, 1e-9, 1e-15]


def law(text):
    return parse_law(text, "law")


def assert_honest(found, upper, truth):
    """Five digits, and within the error claimed."""
    error = abs(math.exp((found.upper if upper else found.lower)[0]) / truth - 1)
    assert error <= found.relative_error()[0] < 1e-5


@pytest.mark.parametrize("samples", [2, 3, 30, 10**6])
@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("normal(1, 2)", lambda n: stats.norm(1, 2 / math.sqrt(n))),
        ("exponential(3)", lambda n: stats.gamma(n, scale=1 / (3 * n))),
        ("gamma(0.1, 1)", lambda n: stats.gamma(n / 10, scale=1 / n)),
    ],
)
def test_means_with_closed_forms(text, mean, samples):
    one = law(text)
    pooled, closed = ConvolvedLaw(one, samples), one.sampling_distribution(Fraction(samples))
    for p in LEVELS:
        for upper, x in ((True, mean(samples).isf(p)), (False, mean(samples).ppf(p))):
            assert_honest(pooled.at(x), upper, math.exp(closed.log_tails(np.array([x]))[upper][0]))


@pytest.mark.parametrize("samples", [2, 50, 10**6])
@pytest.mark.parametrize("p", [0.4, 0.01, 3e-5, 1e-15])
def test_a_mean_of_cauchys(samples, p):
    assert_honest(ConvolvedLaw(law("cauchy(0, 1)"), samples).at(stats.cauchy.isf(p)), True, p)


@pytest.mark.parametrize("samples", [2, 3, 12, 1000])
def test_unequal_normals_without_their_chi_square(samples):
    laws = law("normal(0, 1)"), law("normal(0, 1.5)")
    for hypothesis, variance in enumerate((1, 2.25)):
        total = SumDistribution([Term(log_ratio(*laws), laws[hypothesis], samples)])
        for p in LEVELS:
            for upper, squares in ((True, stats.chi2.isf(p, samples)), (False, stats.chi2.ppf(p, samples))):
                t = variance * squares * (1 - 1 / 2.25) / 2 - samples * math.log(1.5)
                if squares > 1e-6:  # nearer to the end, a double cannot hold t
                    assert_honest(total.at(t), upper, p)


@pytest.mark.parametrize(("samples", "alpha"), [(2, 1e-15), (3, 0.2), (6, 1e-3), (40, 1e-15)])
def test_irwin_hall(samples, alpha):
    spec = {"h0": "uniform(0, 1)", "samples": samples, "alpha": alpha, "tail": "left"}
    (design,) = hyptool.design(spec).designs
    total = Fraction(design.reject[0].high) * samples
    terms = ((-1) ** k * math.comb(samples, k) * (total - k) ** samples for k in range(int(total) + 1))
    assert abs(sum(terms) / math.factorial(samples) / alpha - 1) <= design.relative_error < 1e-5
    assert design.method == "numerical"


@pytest.mark.parametrize("x", [3, 300, 30_000])
def test_two_lognormals(x):
    one = stats.lognorm(1)
    below, _ = integrate.quad(
        lambda u: stats.norm.pdf(u) * one.sf(2 * x - math.exp(u)), -12, math.log(x), epsabs=0, epsrel=1e-12
    )
    assert_honest(ConvolvedLaw(law("lognormal(0, 1)"), 2).at(x), True, 2 * below + one.sf(x) ** 2)


@pytest.mark.parametrize(
    ("first", "second", "alpha"),
    [
        (("cauchy(0, 1)", "cauchy(1, 2)"), None, 1e-3),
        (("normal(0, 1)", "cauchy(0.5, 1)"), None, 1e-15),
        (("t(3)", "normal(1, 1)"), None, 1e-6),
        (("t(3)", "t(3, 1)"), None, 0.99999),  # next to the least log L
        (("laplace(0, 1)", "laplace(1, 1)"), None, 0.1),
        (("gamma(0.3, 1)", "weibull(2, 1)"), None, 1e-6),
        (("exponential(0.64)", "lognormal(0.84, 0.38)"), None, 1e-3),  # at a singularity
        (("uniform(0, 2)", "laplace(1, 1)"), None, 0.05),
        (("rayleigh(1)", "rice(2, 1)"), ("normal(0, 1)", "normal(1, 2)"), 1e-12),
    ],
)
def test_two_terms_against_quadrature(first, second, alpha):
    second = second or first
    features = {name: {"h0": h0, "h1": h1} for name, (h0, h1) in (("a", first), ("b", second))}
    spec = {"features": features, "alpha": alpha, "randomize": False, "rule": "neyman-pearson"}
    (design,) = hyptool.design(spec).designs
    pairs = [[law(text) for text in pair] for pair in (first, second)]
    for hypothesis, claimed in enumerate((design.p_fa, design.p_miss)):
        truth = two_term_error(*pairs, design.reject[0].low, hypothesis)
        assert claimed == pytest.approx(truth, rel=design.relative_error + 1e-8, abs=0)
    assert design.relative_error < 1e-5


def test_a_threshold_on_a_saddle():
    """log L is x^2 / 4 - y^2 / 2, whose density is infinite at 0. The ratio x / y is Cauchy."""
    h0, h1 = ({"dist": "mvnormal", "mean": [0, 0], "cov": [[a, 0], [0, 1 / a]]} for a in (1, 2))
    design = hyptool.design({"h0": h0, "h1": h1}, "ml")["ml"]
    assert abs(design.p_fa / (2 * stats.cauchy.sf(math.sqrt(2))) - 1) <= design.relative_error < 1e-6


def test_contamination_heaps_log_l_near_its_least_value():
    h1 = "mixture([normal(0, 1), normal(4, 1)], [0.9, 0.1])"
    design = hyptool.design({"h0": "normal(0, 1)", "h1": h1, "samples": 2, "alpha": 0.05})["neyman-pearson"]
    eta = math.exp(design.reject[0].low)

    def where(ratio):
        return (math.log((ratio - 0.9) / 0.1) + 8) / 4

    def density(x):  # of the smaller observation, with an alarm
        return 2 * stats.norm.pdf(x) * stats.norm.sf(where(eta / (0.9 + 0.1 * math.exp(4 * x - 8))))

    even = where(math.sqrt(eta))
    truth = integrate.quad(density, -12, even, epsabs=0, epsrel=1e-12)[0] + stats.norm.sf(even) ** 2
    assert truth == pytest.approx(0.05, rel=design.relative_error)


@pytest.mark.parametrize("samples", [2, 5])
def test_mass_nearer_to_1_than_any_double(samples):
    """-log(1 - x) is exponential, of rate b."""
    spec = {"h0": "beta(1, 0.05)", "h1": "beta(1, 0.1)", "samples": samples, "rule": "ml"}
    (design,) = hyptool.design(spec).designs
    cut = samples * math.log(2) / 0.05
    assert design.p_fa == pytest.approx(stats.gamma.cdf(cut, samples, scale=20), rel=1e-7)
    assert design.p_miss == pytest.approx(stats.gamma.sf(cut, samples, scale=10), rel=1e-7)


def test_a_thousand_laplaces_against_their_transform():
    n, d = 1000, mpmath.mpf("0.1")

    def mgf(s):  # of log L under H0: two atoms, and a density between them
        between = mpmath.exp(-d / 2) * mpmath.sinh((s - 0.5) * d) / (2 * s - 1)
        return mpmath.exp(-s * d) / 2 + mpmath.exp((s - 1) * d) / 2 + between

    truth = (
        mpmath.quad(lambda w: (mgf(0.6 + 1j * w) ** n / (0.6 + 1j * w)).real, [0, 0.5, 1, 2, 4]) / mpmath.pi
    )
    (design,) = hyptool.design(
        {"h0": "laplace(0, 1)", "h1": "laplace(0.1, 1)", "samples": n, "rule": "ml"}
    ).designs
    assert design.p_fa == pytest.approx(float(truth), rel=design.relative_error)
    assert design.relative_error < 1e-8


def test_a_threshold_at_the_very_end_is_a_tie():
    (design,) = hyptool.design(
        {"h0": "uniform(0, 2)", "h1": "laplace(1, 1)", "samples": 3, "rule": "ml"}
    ).designs
    assert design.p_fa == 0
    assert design.p_miss == pytest.approx((1 - math.exp(-1)) ** 3, rel=1e-12)


def test_a_given_cut_at_the_very_end():
    spec = {"h0": "exponential(1)", "h1": "uniform(0, 1)", "samples": 10, "reject": "llr > 0"}
    design = hyptool.design(spec, "given")["given"]
    assert (design.p_fa, design.p_miss) == (pytest.approx((1 - math.exp(-1)) ** 10, rel=1e-12), 0)


@pytest.mark.parametrize("pair", [("normal(1, 2)", "cauchy(0, 1)"), ("rayleigh(1)", "rice(2, 1)")])
def test_absurd_thresholds_spoil_no_others(pair):
    laws = [law(text) for text in pair]
    fresh, used = (SumDistribution([Term(log_ratio(*laws), laws[0], 3)]) for _ in range(2))
    far = used.tails(np.array([-1e307, -1e30, 1e7, 1e30, 1e200]), rough=True)
    assert (far.upper[2:] < -1e3).all()
    assert used.at(20).upper == pytest.approx(fresh.at(20).upper, abs=1e-6)


def test_a_far_origin_costs_no_digits():
    near, far = (
        hyptool.design({"h0": f"laplace({x}, 1e-3)", "h1": f"laplace({x}.001, 2e-3)", "samples": 5})["ml"]
        for x in (0, 10**9)
    )
    assert far.p_fa == pytest.approx(near.p_fa, rel=1e-9)


def test_what_cannot_be_vouched_for_is_refused():
    with pytest.raises(HyptoolError, match="fewer samples"):
        hyptool.design({"h0": "gamma(2, 1)", "h1": "gamma(2.000001, 1)", "samples": 1e14, "rule": "ml"})
