"""Laws that a grid or a short series would get wrong."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import hyptool
from hyptool.report.designs.boundaries import region_lines
from tests.support import brute


@pytest.mark.parametrize("x", [100, 10**4, 10**8, 10**11])
@pytest.mark.parametrize("a", [1.5, 3.5, 6])
def test_a_power_law_of_counts_keeps_its_far_tail(a, x):
    p = hyptool.pvalue(x, f"scipy.zipf({a})", tail="right").pvalue
    assert p == pytest.approx(special.zeta(a, x) / special.zeta(a), rel=1e-10, abs=0)


@pytest.mark.parametrize(("x", "tail"), [(10**6, "right"), (-(10**6), "left")])
def test_a_wide_count_keeps_its_far_tails(x, tail):
    p = hyptool.pvalue(x, "scipy.dlaplace(1e-4)", tail=tail).pvalue
    assert p == pytest.approx(np.exp(-100) / (1 + np.exp(-1e-4)), rel=1e-10, abs=0)


@pytest.mark.parametrize("samples", [1, 2])
@pytest.mark.parametrize("least", [0, 1])
def test_every_bin_of_two_histograms_counts(least, samples):
    counts = np.random.default_rng(0).integers(least, 12, (2, 120))
    h0, h1 = (stats.rv_histogram((each, np.linspace(0, 10, 121))) for each in counts)
    p0, p1 = (np.outer(p, p if samples == 2 else 1) for p in counts / counts.sum(axis=1, keepdims=True))
    ml = hyptool.design({"h0": h0(1, 0.3), "h1": h1(loc=1, scale=0.3), "samples": samples}, "ml")["ml"]
    assert ml.p_fa + ml.p_miss == pytest.approx(np.minimum(p0, p1).sum(), rel=1e-9)
    x = [0.013, 4.4, 9.9]
    assert hyptool.pvalue(x, h0, tail="right").pvalue == pytest.approx(h0.sf(x), rel=1e-9)


def test_listed_outcomes_need_not_be_whole_and_two_lists_differ():
    first, second = (stats.rv_discrete(values=([0, 1, 2.5], p)) for p in ([0.3, 0.4, 0.3], [0.2, 0.3, 0.5]))
    ml = hyptool.design({"h0": first, "h1": second()}, "ml")["ml"]
    assert (ml.p_fa, ml.p_miss) == pytest.approx((0.3, 0.5))
    both = {"dist": "mixture", "of": [first(loc=1), second(1)], "weights": [0.5, 0.5]}
    assert hyptool.design({"h0": both, "reject": "x > 3"})["given"].p_fa == pytest.approx(0.4)


def test_two_laws_of_one_class_differ():
    class Flat(stats.rv_continuous):
        def _pdf(self, x):
            return np.ones_like(x) / self.b

        def _cdf(self, x):
            return x / self.b

    both = {"dist": "mixture", "of": [Flat(a=0, b=1)(), Flat(a=0, b=2)()], "weights": [0.5, 0.5]}
    assert hyptool.design({"h0": both, "reject": "x > 0.5"})["given"].p_fa == pytest.approx(0.625)


def test_a_zero_in_the_middle_of_a_density_hides_nothing():
    h0, h1 = stats.genpareto(0.65, -1), stats.dweibull(2.3, 1.5)
    p0, p1, _ = brute.cells([(1, h0)], [(1, h1)], False)
    order = np.argsort(np.arctan2(p0, p1))
    area = np.trapezoid(np.cumsum([0, *p1[order]]), np.cumsum([0, *p0[order]]))
    assert hyptool.roc({"h0": h0, "h1": h1}).auc == pytest.approx(area, abs=1e-5)


def test_values_further_from_a_peak_on_a_background_are_less_likely():
    null = "mixture([uniform(0, 100), normal(50, 1)], [0.1, 0.9])"
    p = hyptool.pvalue([1, 10, 30, 90], null, tail="two-likelihood").pvalue
    assert p == pytest.approx([0.002, 0.02, 0.06, 0.02], rel=1e-9)


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.2, 0.5])
@pytest.mark.parametrize(
    "null",
    [
        "mixture([uniform(0, 100), normal(30, 1), uniform(60, 70)], [0.1, 0.7, 0.2])",
        "scipy.trapezoid(0.2, 0.8, 0, 100)",
    ],
)
def test_a_flat_density_is_rejected_where_its_p_value_says(null, alpha):
    spec, x = {"h0": null, "alpha": alpha, "tail": "two-likelihood"}, np.arange(0.37, 100)
    rule = hyptool.design(spec)["significance"].decider
    assert (rule.rejects(x) == (hyptool.pvalue(x, spec=spec).pvalue <= alpha)).all()


def test_the_rule_without_a_coin_may_stop_within_any_shared_component():
    laws = "[poisson(1), poisson(100), poisson(300)]"
    spec = {"h0": f"mixture({laws}, [0.5, 0.3, 0.2])", "h1": f"mixture({laws}, [0.2, 0.6, 0.2])"}
    (design,) = hyptool.design(spec | {"alpha": 0.05, "randomize": False}, "neyman-pearson")
    within = stats.poisson(100).cdf(89) - stats.poisson(100).cdf(43)
    assert (design.p_fa, design.power) == pytest.approx((0.3 * within, 0.6 * within))


def test_a_sweep_may_pass_through_a_shared_component():
    spec = {"h0": "mixture([poisson(1), poisson(60)], [0.8, 0.2])", "h1": "poisson(4)", "alpha": 0.05}
    spec |= {"randomize": False, "rule": "neyman-pearson"}
    swept = hyptool.sweep(spec, {"h1.rate": [4, 60, 100]})
    assert swept.power[1] == pytest.approx(stats.poisson(60).sf(65))


def test_a_boundary_near_zero_leaves_the_other_short():
    (design,) = hyptool.design({"h0": "gamma(2, 1)", "alpha": 1e-20, "tail": "two"})
    assert region_lines(design.reject, design) == ["x <= 1e-10", "or x >= 50.6901"]


@pytest.mark.parametrize(("law", "h0", "h1"), [("bernoulli", 0.05, 0.025), ("poisson", 0.01, 0.005)])
def test_size_finds_the_one_tooth_of_a_tail_that_points_away(law, h0, h1):
    spec = {"h0": f"{law}({h0})", "h1": f"{law}({h1})", "alpha": 0.6, "tail": "right"}
    powers = hyptool.sweep(spec, {"samples": "1:500:500"}, "significance").power
    found = hyptool.size(spec, power=powers.max() - 1e-4)
    assert (found.samples, found.stable_samples) == (powers.argmax() + 1, None)


@pytest.mark.parametrize("x", [22_676, 36_350, 81_601])
def test_a_long_bounded_tail_is_summed_to_its_end(x):
    law = stats.betabinom(100_000, 0.5, 40)
    p = hyptool.pvalue(x, law, tail="right").pvalue
    assert p == pytest.approx(law.pmf(np.arange(x, 100_001)).sum(), rel=1e-9, abs=0)


@pytest.mark.parametrize("skew", [-2, -1, 1.5, 2.5])
def test_a_density_that_stops_short_of_its_stated_support(skew):
    h0, h1 = stats.pearson3(skew), stats.pearson3(skew, 0.4, 1.25)
    p0, p1, _ = brute.cells([(1, h0)], [(1, h1)], False)
    ml = hyptool.design({"h0": h0, "h1": h1}, "ml")["ml"]
    assert ml.p_fa + ml.p_miss == pytest.approx(np.minimum(p0, p1).sum(), abs=1e-3)


def test_a_wide_scipy_count_is_within_its_stated_error():
    n, a, b = 100_000, 2, 30
    spec = {"h0": f"scipy.betabinom({n}, {a}, {b})", "alpha": 2e-4, "tail": "right"}
    (design,) = hyptool.design(spec).designs
    region = design.reject[0]
    with mpmath.workdps(30):
        mass, kept = mpmath.beta(a, n + b) / mpmath.beta(a, b), 0
        for k in range(int(region.low) + (not region.low_closed)):
            kept += mass
            mass *= mpmath.mpf((n - k) * (k + a)) / ((k + 1) * (n - k - 1 + b))
        assert abs(float(design.p_fa) / (1 - kept) - 1) <= design.relative_error < 1e-8
