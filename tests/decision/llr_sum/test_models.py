"""Features and mvnormal as users meet them, and the promise that the errors are those of `decide`."""

import math
import re
from functools import reduce

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.decision.applied import applied_rule
from hyptool.errors import HyptoolError
from hyptool.spec.reader import load

COV = [[1, 0.8], [0.8, 1]]


def mvnormal(mean, cov, **more):
    return {"dist": "mvnormal", "mean": mean, "cov": cov, **more}


FLAG = {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.6)"}
SIMULATED = [
    {"h0": "laplace(0, 1)", "h1": "laplace(0.3, 1)", "samples": 4},  # an atom at the threshold of ml
    {"h0": "laplace(0, 1)", "h1": "laplace(0.3, 1)", "samples": 4, "reject": "llr > 0"},
    {"h0": "laplace(0, 1)", "h1": "laplace(0.3, 1)", "samples": 4, "reject": "0 <= llr < 1.2"},
    {"h0": "scipy.vonmises(2)", "h1": "scipy.vonmises(3)", "samples": 3},
    {"h0": "uniform(0, 1)", "h1": "uniform(0.1, 1.25)", "samples": 4},
    {"h0": "uniform(0, 1)", "h1": "uniform(2, 3)", "samples": 2},
    {"h0": "t(3)", "h1": "t(3)", "samples": 3},
    {"h0": "normal(0, 1)", "h1": "exponential(1)", "samples": 6},
    {"h0": "rayleigh(1)", "h1": "rayleigh(1.3)", "samples": 7},
    {"h0": "lognormal(0, 1)", "h1": "lognormal(0.5, 0.6)", "samples": 5},
    {"h0": "t(3)", "h1": "t(3, 1)", "samples": 5, "tail": "two"},
    {"h0": "gamma(2, 1)", "h1": "weibull(2, 3)", "samples": 4, "reject": "-1 < llr <= 2"},
    {"h0": "weibull(2, 1)", "h1": "weibull(2, 1.4)", "samples": 4, "tail": "two-likelihood"},
    {"h0": "table({a: 0.5, b: 0.3, c: 0.2})", "h1": "table({a: 0.2, b: 0.3, c: 0.5})", "samples": 9},
    {"features": {"a": FLAG, "b": FLAG, "c": {"h0": "poisson(2)", "h1": "poisson(3)"}}, "samples": 2},
    {"features": {"a": FLAG, "b": {"h0": "normal(0, 1)", "h1": "normal(1, 2)"}}, "tail": "right"},
    {"h0": mvnormal([0, 0], COV), "h1": mvnormal([1, 0], [[2, -0.5], [-0.5, 0.7]]), "samples": 2},
]


@pytest.mark.parametrize("spec", SIMULATED)
def test_the_errors_are_those_of_decide(spec):
    result, random, trials = hyptool.design(spec | {"alpha": 0.05}), np.random.default_rng(1), 50_000
    model = result.problem.model
    for hypothesis in (0, 1):
        observations = model.draw(hypothesis, random, (trials, int(model.samples)))
        for design in result.designs:
            p = (design.p_fa, design.power)[hypothesis]
            rule = applied_rule(result.problem, design.rule, design)
            share = rule.alarms(
                model.statistic_named(rule.statistic).of_samples(observations), random.random
            ).mean()
            assert abs(share - p) <= 4.5 * math.sqrt(p * (1 - p) / trials), design.rule


def test_a_round_atom_is_written_as_in_the_textbook():
    result = hyptool.design({"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "samples": 4, "alpha": 0.001})
    (coin,) = result["neyman-pearson"].randomize
    assert (result["ml"].reject[0].low, coin.low, coin.high) == (0, 4, 4)
    assert coin.probability == pytest.approx(0.001 / (math.exp(-1) / 2) ** 4, rel=1e-9)


def test_a_flag_and_a_normal_are_exact():
    features = {"flag": FLAG, "size": {"h0": "normal(0, 1)", "h1": "normal(2, 1)"}}
    design = hyptool.design({"features": features})["ml"]
    cuts = 1 - np.log([0.4 / 0.9, 6]) / 2
    assert design.p_fa == pytest.approx(stats.norm.sf(cuts) @ [0.9, 0.1], rel=1e-11)
    assert design.p_miss == pytest.approx(stats.norm.cdf(cuts - 2) @ [0.4, 0.6], rel=1e-11)
    assert design.method == "exact"


def test_unequal_normals_are_an_exact_chi_square():
    spec = {
        "h0": "normal(0, 1)",
        "h1": "normal(1, 2)",
        "samples": 8,
        "alpha": 1e-10,
        "rule": "neyman-pearson",
    }
    (design,) = hyptool.design(spec).designs
    cut = stats.ncx2.isf(1e-10, 8, 8 / 9)  # of the sum of (x + 1/3)^2
    assert design.p_miss == pytest.approx(stats.ncx2.cdf(cut / 4, 8, 32 / 9), rel=1e-9)
    assert design.method == "exact"


def test_equal_covariances_give_mahalanobis_distance():
    design = hyptool.design({"h0": mvnormal([0, 0], COV), "h1": mvnormal([1, -1], COV), "samples": 30})["ml"]
    assert design.p_fa == pytest.approx(stats.norm.sf(math.sqrt(30 * 10) / 2), rel=1e-10, abs=0)


def test_log_ratio_of_mvnormals():
    other = [[2, -0.5], [-0.5, 0.7]]
    model = load({"h0": mvnormal([0, 3], COV, names=["u", "v"]), "h1": mvnormal([1, 0], other)}).model
    x = np.array([[0.3, 2], [-4, 1]])
    truth = stats.multivariate_normal.logpdf(x, [1, 0], other) - stats.multivariate_normal.logpdf(
        x, [0, 3], COV
    )
    assert model.log_ratio({"u": x[:, 0], "v": x[:, 1]}) == pytest.approx(truth, rel=1e-12)


def test_p_values_of_a_mean():
    x = np.array([-1, 0.01, 0.3, 0.5, 0.9, 2])
    found = hyptool.pvalue(x, spec={"h0": "uniform(0, 1)", "samples": 5, "tail": "left"}, rows="statistic")
    assert found.pvalue == pytest.approx(stats.irwinhall.cdf(5 * x, 5), rel=1e-7, abs=0)


def test_the_area_under_the_curve():
    """The area is the chance that the faster of two exponential waits ends first."""
    features = {"wait": {"h0": "exponential(1)", "h1": "exponential(3)"}}
    assert hyptool.roc({"features": features}).auc == pytest.approx(0.75, rel=1e-6)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"features": {"a": {"h0": "normal(0, 1)"}}}, "features.a: h1 is missing"),
        ({"features": {"a": {"h0": "poisson(1)", "h1": "normal(0, 1)"}}}, "features.a: .* is discrete"),
        ({"features": {"a": {"h0": "moments(0, 1)", "h1": "normal(0, 1)"}}}, "fully known law"),
        ({"features": {"a": FLAG}, "h0": "normal(0, 1)"}, "one or the other"),
        ({"features": {"a": FLAG}, "tail": "left"}, "Use right"),
        ({"features": {}}, "0 entries"),
        ({"h0": mvnormal([0, 0], COV)}, "needs an mvnormal h1"),
        ({"h0": "normal(0, 1)", "h1": mvnormal([0, 0], COV)}, "Make both so"),
        ({"h0": mvnormal([0], [[1]]), "h1": mvnormal([0, 0], COV)}, "as many"),
        ({"h0": mvnormal([0, 0], [[1, 0]])}, "2 rows of 2"),
        ({"h0": mvnormal([0, 0], [[1, 0.5], [0.4, 1]])}, "symmetric"),
        ({"h0": mvnormal([0, 0], [[1, 2], [2, 1]])}, "not a covariance"),
        ({"h0": mvnormal([0, 0], [[1, 1], [1, 1]])}, "singular"),
        ({"h0": mvnormal([0, 0], COV, names=["a", "a"])}, "twice"),
    ],
)
def test_mistakes(spec, words):
    with pytest.raises(HyptoolError, match=words):
        hyptool.design(spec)


@pytest.mark.parametrize(
    ("null", "tail", "value", "bound"),
    [
        ("lognormal(0, 1)", "left", 1e-300, "1e-300"),  # past every point of the sum, yet possible
        ("lognormal(0, 1)", "right", 1e200, "1e-300"),
        ("lognormal(0, 1)", "two-likelihood", 1e6, "1e-39"),
    ],
)
def test_a_value_out_of_reach_is_refused_with_a_bound_on_its_p(null, tail, value, bound):
    with pytest.raises(HyptoolError, match=re.escape(f"{value:.12g} is below about {bound}")):
        hyptool.pvalue([1, value], null, samples=10, tail=tail)


def test_too_many_components_among_features_are_refused():
    law = {"dist": "mixture", "of": [f"normal({k}, 1)" for k in range(50)], "weights": ["1/50"] * 50}
    features = {f"f{k}": {"h0": law, "h1": "normal(0, 1)"} for k in range(200)}
    with pytest.raises(HyptoolError, match="10,200 components"):
        hyptool.design({"features": features})


@pytest.mark.parametrize(("rate0", "rate1", "samples"), [(296, 306, 1), (4721, 4912, 1), (22, 23, 100)])
def test_the_steps_of_a_wide_count_show_through_weak_features(rate0, rate1, samples):
    """To a coarse grid the count looks smooth, which puts P_FA out by up to 2%."""
    shift, rate = 0.002 / samples**0.5, 1 - 0.002 / samples**0.5
    features = {
        "count": {"h0": f"poisson({rate0})", "h1": f"poisson({rate1})"},
        "level": {"h0": "normal(0, 1)", "h1": f"normal({shift}, 1)"},
        "wait": {"h0": "exponential(1)", "h1": f"exponential({rate})"},
    }
    design = hyptool.design({"features": features, "samples": samples}, "ml")["ml"]
    counts = np.arange(2 * rate0 * samples)
    rest = samples * (rate1 - rate0 - np.log(rate)) - counts * np.log(rate1 / rate0)
    level, chances = stats.norm(-samples * shift**2 / 2, 0.002), stats.poisson.pmf(counts, rate0 * samples)
    truth = stats.gamma(samples).expect(
        lambda wait: chances @ level.sf(rest - (1 - rate) * wait), ub=2 * samples + 40, epsabs=0, epsrel=1e-11
    )
    assert abs(design.p_fa / truth - 1) <= design.relative_error < 1e-5


def test_two_counts_whose_steps_nearly_share_a_divisor():
    """log(44 / 34) is nearly 2.7 times log 1.1, so the sum has steps ten times finer than either."""
    features = {
        "few": {"h0": "poisson(34)", "h1": "poisson(44)"},
        "many": {"h0": "poisson(400)", "h1": "poisson(440)"},
        "level": {"h0": "normal(0, 1)", "h1": "normal(0.001, 1)"},
        "wait": {"h0": "exponential(1)", "h1": "exponential(0.999)"},
    }
    design = hyptool.design({"features": features}, "ml")["ml"]
    few, many = np.arange(120)[:, None], np.arange(200, 650)
    rest = 50 - few * np.log(44 / 34) - many * np.log(1.1) - np.log(0.999)
    above = stats.exponnorm.sf(rest.clip(-0.1, 0.1), 1, -5e-7, 0.001)
    truth = (stats.poisson.pmf(few, 34) * stats.poisson.pmf(many, 400) * above).sum()
    assert abs(design.p_fa / truth - 1) <= design.relative_error < 1e-5


def mixture(laws, weights):
    return {"dist": "mixture", "of": laws, "weights": list(weights)}


def test_many_draws_of_three_outcomes_that_are_nearly_on_a_lattice():
    """The transform revives between the harmonics of either gap."""
    n, p, q = 3000, np.array([0.5, 0.3, 0.2]), np.array([0.496905, 0.298595, 0.2045])
    h0, h1 = ({"dist": "table", "pmf": dict(enumerate(each.tolist()))} for each in (p, q))
    features = {
        "grade": {"h0": h0, "h1": h1},
        "level": {"h0": "normal(0, 1)", "h1": "normal(3e-6, 1)"},
        "wait": {"h0": "exponential(1)", "h1": "exponential(0.9999999999)"},  # too weak to matter
    }
    design = hyptool.design({"features": features, "samples": n}, "ml")["ml"]
    second, third = np.meshgrid(np.arange(700, 1100), np.arange(400, 800))
    counts, sd = np.stack([n - second - third, second, third], axis=-1), 3e-6 * n**0.5
    truth = (
        stats.multinomial.pmf(counts, n, p) * stats.norm.cdf(counts @ np.log(q / p), sd**2 / 2, sd)
    ).sum()
    assert abs(design.p_fa / truth - 1) <= design.relative_error < 1e-5


def test_the_mean_of_a_comb_of_narrow_peaks_has_steps():
    peaks, n, sd, cut = 30, 20, 0.01, 15.0123
    h0 = mixture([f"normal({k}, {sd})" for k in range(peaks)], [f"1/{peaks}"] * peaks)
    design = hyptool.design({"h0": h0, "samples": n, "reject": f"mean > {cut}"})["given"]
    chances = np.polynomial.polynomial.polypow(np.full(peaks, 1 / peaks), n)
    truth = chances @ stats.norm.sf(n * cut, np.arange(len(chances)), sd * n**0.5)
    assert abs(design.p_fa / truth - 1) <= design.relative_error < 1e-5


@pytest.mark.parametrize("samples", [2, 3])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_heavy_atom_with_next_to_nothing_beyond_it(samples, swapped):
    """L peaks at x = 1, and passes that peak again only from x = 22 on."""
    laws, counts = ["poisson(1)", "geometric(0.9)"], np.arange(1, 70)
    log_w = stats.poisson.logpmf(counts, 1)
    llr = stats.geom.logpmf(counts, 0.9) - log_w
    cut = samples * float(llr[0]) + 1e-6
    sums, log_chances = (reduce(np.add.outer, [each] * samples) for each in (llr, log_w))
    if swapped:
        spec = {"h0": laws[1], "h1": laws[0], "reject": f"llr > {-cut}", "rule": "given"}
    else:
        spec = {"h0": laws[0], "h1": laws[1], "alpha": 0.01, "randomize": False, "rule": "neyman-pearson"}
    (design,) = hyptool.design({**spec, "samples": samples}).designs
    found = design.p_miss if swapped else design.p_fa
    assert abs(found / np.exp(log_chances[sums > cut]).sum() - 1) <= design.relative_error < 1e-9
