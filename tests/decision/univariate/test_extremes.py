"""Nine digits where scripts lose them, against mpmath."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.probability.region import Interval, Label
from tests.support.formulas import DIGITS, number, truth


def only(**spec):
    (design,) = hyptool.design(spec).designs
    return design


def log_probability(law, ends):
    """Of the intervals between consecutive pairs of ends."""
    pieces = [(low, high) for low, high in zip(ends[::2], ends[1::2], strict=False) if low < high]

    def between(low, high):
        if low == -mp.inf or high == mp.inf:
            return law.lower(high) if high < mp.inf else law.upper(low)
        return law.upper(low) - law.upper(high) if law.upper(low) < 0.5 else law.lower(high) - law.lower(low)

    return float(mp.log(sum(between(*piece) for piece in pieces)))


@pytest.mark.parametrize(
    ("h0", "h1", "prior"),
    [
        ("normal(0, 1)", "normal(200, 1.5)", "0.5"),
        ("normal(0, 1)", "normal(1e-9, 1)", "0.5"),
        ("normal(0, 1e-12)", "normal(3e-12, 1e-14)", "0.01"),
        ("normal(10000000.1, 1)", "normal(10000001.3, 2)", "0.5"),
        ("laplace(1e7, 1)", "cauchy(10000001, 2)", "0.5"),
        ("lognormal(0, 1)", "lognormal(1, 0.2)", "0.3"),
        ("lognormal(0, 50)", "gamma(2, 1)", "0.5"),
        ("exponential(1)", "exponential(1.000000001)", "0.5"),
        ("gamma(2, 1)", "gamma(2.000001, 1)", "0.5"),
        ("gamma(1e9, 1)", "gamma(1.0001e9, 1)", "0.5"),
        ("weibull(50, 1)", "weibull(0.1, 1)", "0.5"),
        ("rayleigh(1e-12)", "rice(1e-10, 1e-12)", "0.5"),
        ("chi2(4)", "chi2(4, 3000)", "1e-30"),
        ("t(3)", "normal(0, 1)", "0.5"),
        ("beta(0.5, 0.5)", "beta(2000, 5000)", "0.1"),
    ],
)
def test_map_errors_are_those_of_the_true_boundaries(h0, h1, prior):
    design = only(h0=h0, h1=h1, priors={"h1": prior}, rule="map")
    with mp.workdps(DIGITS):
        law0, law1, odds = truth(h0), truth(h1), number(prior) / (1 - number(prior))

        def margin(x):
            return mp.log(odds * law1.density(x) / law0.density(x))

        def true_end(x):
            step = mp.mpf(design.decider.scale) / 1e6
            return mp.findroot(margin, (x - step, x + step), solver="anderson") if math.isfinite(x) else x

        ends = [true_end(end) for piece in design.reject for end in piece.ends()]
        errors = (
            design.p_fa.log - log_probability(law0, ends),
            design.p_miss.log - log_probability(law1, [-mp.inf, *ends, mp.inf]),
        )
    assert max(map(abs, errors)) < min(1e-9, design.relative_error)


@pytest.mark.parametrize("alpha", ["1e-6", "1e-40", "1e-400"])
@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        ("normal(0, 1)", "normal(60, 1)"),
        ("normal(0, 1)", "normal(1, 3)"),
        ("laplace(0, 1)", "laplace(-1, 1)"),
        ("laplace(0, 1e-12)", "laplace(1e-12, 1e-12)"),
        ("gamma(2, 1)", "gamma(3, 1)"),
        ("rayleigh(1)", "rice(50, 1)"),
    ],
)
def test_neyman_pearson_spends_exactly_a_tiny_alpha(h0, h1, alpha):
    design = only(h0=h0, h1=h1, alpha=alpha, rule="neyman-pearson")
    with mp.workdps(DIGITS):
        ends = [mp.mpf(end) for piece in design.reject for end in piece.ends()]
        assert log_probability(truth(h0), ends) == pytest.approx(float(mp.log(number(alpha))), abs=1e-10)
        assert design.p_miss.log == pytest.approx(
            log_probability(truth(h1), [-mp.inf, *ends, mp.inf]), abs=1e-10
        )
    assert str(design.p_fa) == alpha
    assert len(design.reject) == (2 if h1 == "normal(1, 3)" else 1)


@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        ("binomial(1e9, 0.5)", "binomial(1e9, 0.5003)"),
        ("binomial(1e9, 3e-9)", "binomial(1e9, 6e-8)"),
        ("poisson(1e9)", "poisson(1.001e9)"),
        ("geometric(2e-9)", "geometric(1e-9)"),
        ("hypergeometric(1e9, 1e7, 3000)", "hypergeometric(1e9, 3e7, 3000)"),
    ],
)
@pytest.mark.parametrize("alpha", ["0.3", "1e-40"])
def test_a_billion_trials_and_a_coin(h0, h1, alpha):
    design = only(h0=h0, h1=h1, alpha=alpha, rule="neyman-pearson")
    (coin,) = design.randomize
    with mp.workdps(DIGITS):
        law0, law1, k = truth(h0), truth(h1), mp.mpf(coin.low)
        gamma = (number(alpha) - law0.upper(k)) / law0.density(k)
        log_miss = mp.log(law1.lower(k) - gamma * law1.density(k))
        assert abs(coin.probability - gamma) * law0.density(k) / number(alpha) < min(
            1e-9, design.relative_error
        )
    assert design.reject == (Interval(coin.low + 1, None, True),)
    assert design.p_miss.log == pytest.approx(float(log_miss), abs=min(1e-9, design.relative_error))


@pytest.mark.parametrize(
    ("alpha", "first"), [("0.1875", 4), ("0.18749999999999999999", 5), ("0.18750000000000000001", 4)]
)
def test_a_tail_of_exactly_alpha_rejects_and_a_hair_more_does_not(alpha, first):
    assert only(h0="binomial(5, 1/2)", alpha=alpha, tail="right").reject[0].low == first


@pytest.mark.parametrize(("prior", "first"), [("0.5", 6), ("0.49999999999999999999", 5)])
@pytest.mark.parametrize("h1", ["binomial(10, 0.7)", "mixture([binomial(10, 0.7)], [1])"])
def test_a_tie_in_l_goes_to_h0_and_a_hair_more_does_not(prior, first, h1):
    assert only(h0="binomial(10, 0.3)", h1=h1, priors={"h0": prior}, rule="map").reject[0].low == first


def test_a_shared_component_does_not_hide_the_sign_of_log_l():
    near, far = (f"mixture([normal(0, 1), normal({at}, 0.3)], [0.9, 0.1])" for at in (5, 6))
    assert only(h0=far, h1=near, rule="ml").reject == (Interval(None, 5.5),)


def test_a_ratio_that_only_tends_to_the_threshold_has_no_second_boundary():
    assert only(h0="cauchy(0, 1)", h1="cauchy(2, 1)", rule="ml").reject == (Interval(1, None),)


def test_a_region_around_the_peak_stays_symmetric():
    ((low, high),) = (
        each.ends()
        for each in only(h0="normal(0, 2)", h1="normal(0, 1)", alpha="1e-40", rule="neyman-pearson").reject
    )
    assert (low, high) == pytest.approx(
        (-1e-40 * math.sqrt(2 * math.pi), 1e-40 * math.sqrt(2 * math.pi)), rel=1e-12, abs=0
    )


def test_one_coin_covers_an_endless_flat():
    design = only(h0="poisson(3)", h1="poisson(3)", alpha=0.05, rule="neyman-pearson")
    (coin,) = design.randomize
    assert (coin.low, coin.high, coin.probability, design.log_threshold) == (0, None, 0.05, 0)
    assert design.without_coin.p_fa == 0


def test_one_outcome_can_hold_the_coins_of_both_tails():
    design = only(h0="bernoulli(0.99)", alpha=0.5, tail="two", randomize=True)
    assert design.randomize[0].probability == pytest.approx(0.49 / 0.99)


def test_an_edge_that_only_h1_reaches_is_in_the_region():
    assert only(h0="uniform(0, 1)", h1="uniform(2, 3)", rule="ml").reject == (Interval(2, None, True),)


def test_the_least_likely_labels():
    design = only(h0="table({a: 0.9, b: 0.04, c: 0.03, d: 0.03})", alpha=0.07, tail="two-likelihood")
    assert (design.reject, design.p_fa) == ((Label("c"), Label("d")), 0.06)


@pytest.mark.parametrize(
    "spec",
    [
        {"h0": "uniform(0, 1)", "alpha": "1e-40", "tail": "right"},
        {"h0": "cauchy(0, 1)", "h1": "cauchy(2, 1)", "alpha": "1e-40", "rule": "neyman-pearson"},
        {"h0": "beta(0.01, 0.01)", "h1": "beta(0.02, 0.02)"},
        {"h0": "normal(0, 1e-12)", "h1": "normal(10, 1e-12)"},
    ],
)
def test_what_doubles_cannot_hold_is_refused(spec):
    with pytest.raises(HyptoolError, match=r"more than 16 digits|too small to compute"):
        hyptool.design(spec)


def test_a_refusal_says_how_to_get_the_other_rules():
    spec = {"h0": "cauchy(0, 1)", "h1": "cauchy(2, 1)", "alpha": "1e-40"}
    with pytest.raises(HyptoolError, match=r"rule neyman-pearson .* larger alpha.* rule='ml,minimax'$"):
        hyptool.design(spec, "ml,neyman-pearson,minimax")
    assert [each.rule for each in hyptool.design(spec, "ml,minimax")] == ["ml", "minimax"]


@pytest.mark.parametrize(
    ("shared", "own0", "own1", "weight", "p_miss"),
    [
        ("poisson(0)", "geometric(0.5)", "geometric(0.2)", 0.3, 0.3 + 0.7 * 0.36),
        ("uniform(2, 3)", "uniform(0, 1)", "uniform(4, 5)", 0.5, 0.5),
        (
            "normal(0, 1)",
            "beta(2, 5)",
            "beta(5, 2)",
            0.8,
            0.8 * float(1 - mp.ncdf(1) + mp.ncdf(0.5)) + 0.2 * 7 / 64,
        ),
        ("poisson(5)", "bernoulli(0.2)", "bernoulli(0.8)", 0.5, 0.5 * (1 - 5 * math.exp(-5)) + 0.1),
    ],
)
def test_what_only_a_shared_component_produces_is_a_tie(shared, own0, own1, weight, p_miss):
    h0, h1 = (f"mixture([{shared}, {own}], [{weight}, {1 - weight:.1f}])" for own in (own0, own1))
    assert only(h0=h0, h1=h1, rule="ml").p_miss == pytest.approx(p_miss, rel=1e-12)


def test_contamination_keeps_its_order_where_l_rounds_to_a_constant():
    spec = {"alpha": 0.05, "rule": "neyman-pearson"}
    counts = only(h0="poisson(2)", h1="mixture([poisson(2), poisson(50)], [0.9, 0.1])", **spec)
    assert (counts.reject[0].low, counts.randomize[0].ends()) == (6, (5, 5))
    assert counts.log_threshold == pytest.approx(math.log(0.9 + 0.1 * math.exp(-48) * 25**5), rel=1e-13)
    (bump,) = only(h0="normal(0, 1)", h1="mixture([normal(0, 1), normal(3, 0.1)], [0.9, 0.1])", **spec).reject
    assert sum(bump.ends()) / 2 == pytest.approx(3 / 0.99, rel=1e-12)


@pytest.mark.parametrize(
    ("h0", "h1", "alpha", "edge"),
    [
        ("cauchy(0, 2)", "cauchy(0, 1)", 1e-40, math.pi * 1e-40),
        ("uniform(-5, 5)", "normal(0, 1)", 1e-9, 5e-9),
        ("cauchy(0, 1)", "cauchy(0, 2)", 1e-6, 1 / math.tan(math.pi * 5e-7)),
        ("cauchy(0, 1)", "cauchy(0, 2)", 1e-40, 2e40 / math.pi),
    ],
)
def test_a_common_centre_gives_a_symmetric_region(h0, h1, alpha, edge):
    region = only(h0=h0, h1=h1, alpha=alpha, rule="neyman-pearson").reject
    ends = [end for piece in region for end in piece.ends() if abs(end) not in (5, math.inf)]
    assert ends == pytest.approx([-edge, edge], rel=1e-11, abs=0)


def test_a_tiny_region_sits_on_the_peak_of_l():
    (piece,) = only(h0="cauchy(0, 1)", h1="cauchy(2, 1)", alpha=1e-9, rule="neyman-pearson").reject
    assert sum(piece.ends()) / 2 == pytest.approx(1 + math.sqrt(2), rel=5e-10)


def test_a_python_float_that_is_a_simple_fraction_keeps_its_tie():
    die = {"dist": "table", "pmf": dict.fromkeys(range(1, 7), 1 / 6)}
    assert only(h0=die, alpha=1 / 6, tail="right").reject[0].low == 6


def test_a_table_of_zeros_and_ones_has_a_sum():
    design = only(h0="table({0: 0.7, 1: 0.3})", h1="table({0: 0.3, 1: 0.7})", samples=10, rule="ml")
    assert (design.statistic, design.reject[0].low) == ("sum", 6)


def test_p_fa_stays_under_alpha_at_the_largest_size():
    assert only(h0="binomial(1e15, 0.5)", alpha=0.05, tail="two").rates.log_fa <= math.log(0.05) + 1e-10


@pytest.mark.parametrize(
    ("h1", "edge"), [("uniform(7.5, 9)", 7.5), ("uniform(10, 11)", 10), ("uniform(-31, -30)", 30)]
)
@pytest.mark.parametrize("swapped", [False, True])
def test_minimax_a_hair_inside_the_edge_of_a_support(h1, edge, swapped):
    h0, h1 = (h1, "normal(0, 1)") if swapped else ("normal(0, 1)", h1)
    design = only(h0=h0, h1=h1, rule="minimax")
    far = 9 if edge == 7.5 else edge + 1
    expected = float(mp.ncdf(-edge) - mp.ncdf(-far))
    assert (design.p_fa, design.p_miss) == pytest.approx((expected, expected), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("law", "own0", "own1", "weight"),
    [
        ("norm", (2.56, 1), (3.7, 1), 0.8),
        ("norm", (-2.93, 1), (2.78, 1), 0.5),
        ("norm", (1.95, 2), (3.16, 2), 0.8),
        ("rice", (0, 1), (0.53, 1), 0.5),
    ],
)
def test_densities_that_round_alike_far_out_are_no_tie(law, own0, own1, weight):
    name, x = law.replace("norm", "normal"), np.linspace(-25, 25, 500_001)
    h0, h1 = (f"mixture([{name}(0, 1), {name}{own}], [{weight}, {1 - weight:.1f}])" for own in (own0, own1))
    common, *parts = (getattr(stats, law)(first, scale=scale).pdf(x) for first, scale in [(0, 1), own0, own1])
    f0, f1 = (weight * common + (1 - weight) * part for part in parts)
    for design in hyptool.design({"h0": h0, "h1": h1, "alpha": 0.05}):
        eta = math.exp(design.log_threshold)
        least_risk = np.trapezoid(np.minimum(eta * f0, f1), x)
        assert eta * design.p_fa + design.p_miss == pytest.approx(least_risk, rel=1e-7)
        assert design.reject[-1].high is None
