"""Walks whose steps have a density, against closed forms, high precision and plain fine grids."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from hyptool.decision.llr_sum.llr_laws import SummedLaws
from hyptool.errors import HyptoolError
from hyptool.probability.walks.cusum_solver import CusumSolver
from hyptool.probability.walks.ewma_solver import EwmaSolver, best_weight
from hyptool.probability.walks.shiryaev_roberts_solver import ShiryaevRobertsSolver
from hyptool.probability.walks.sprt import sprt_figures
from hyptool.probability.walks.step import TwoSided
from hyptool.probability.walks.step_laws import Pair, linear_step, log_ratio_step, mirrored_log_ratio_step
from tests.support.walks import law, ratio_steps


def exponential_cusum(k, h):
    """The run length of max(0, S + x - k) for x exponential(1), as a finite sum.

    With L(s) = L(0) + 1 - g(s), the integral equation becomes g'(s) = g(s) - g(s - k) + 1, with g = 1 up to
    0, and L(0) = g(h + k). The Laplace transform solves it.
    """
    with mpmath.workdps(120):
        g = 1
        for j in range(int(h / k) + 2):
            t = mpmath.mpf(h) + k - j * k
            g += mpmath.exp(t) * sum((-t) ** i / mpmath.factorial(i) for i in range(j + 1)) - 1
        return float(g)


@pytest.mark.parametrize(("k", "h"), [(2, 1.5), (1.5, 4.25), (1.25, 12.3), (2, 33.1), (0.75, 5.1)])
def test_cusum_of_exponential_steps_matches_its_closed_form(k, h):
    found = CusumSolver().run_length(h, linear_step(law("exponential(1)"), Fraction(k)))
    assert found.relative_error < 1e-5
    assert found.value == pytest.approx(exponential_cusum(k, h), rel=found.relative_error + 1e-9)


@pytest.mark.parametrize("run_length", [50, 1e6, 1e12])
def test_shiryaev_roberts_with_exponential_overshoot_has_run_length_twice_its_limit(run_length):
    # R less the number of steps is a martingale, and R at the alarm is Pareto with mean 2 * limit.
    before, _ = ratio_steps("exponential(2)", "exponential(1)")
    assert ShiryaevRobertsSolver().lowest_limit(before, run_length) == pytest.approx(run_length / 2, rel=1e-5)


def midpoint_chain(cdf, low, high, cells, carried):
    """Brook and Evans' chain: the moves from the start and from each cell's middle, and the mass below."""
    edges = np.linspace(low, high, cells + 1)
    cumulative = cdf(edges - np.append(0, carried((edges[1:] + edges[:-1]) / 2))[:, None])
    return np.column_stack([np.zeros(cells + 1), np.diff(cumulative)]), cumulative[:, 0]


def brute_figures(laws, low, high, carried, restarts, horizon):
    """The run length, delay, steady delay and P_FA on two plain grids, extrapolated to cells of no width."""

    def on_grid(cells):
        matrices = []
        for each in laws:
            moves, below = midpoint_chain(each.cdf, low, high, cells, carried)
            moves[:, 0] = below * restarts
            matrices.append(moves)
        lengths = [np.linalg.solve(np.eye(cells + 1) - moves, np.ones(cells + 1)) for moves in matrices]
        settled = np.linalg.matrix_power(matrices[0], 512)[0]
        alive = np.linalg.matrix_power(matrices[0], horizon)[0].sum()
        return np.array([lengths[0][0], lengths[1][0], settled @ lengths[1] / settled.sum(), 1 - alive])

    return (4 * on_grid(400) - on_grid(200)) / 3


def test_charts_of_normal_steps_match_plain_grids():
    steps = ratio_steps("normal(0, 1)", "normal(1, 1)")
    laws = stats.norm(-0.5), stats.norm(0.5)
    expected = brute_figures(laws, 0, 4, lambda s: s, True, 30)
    assert CusumSolver().figures(4, *steps, horizon=30)[:4] == pytest.approx(expected, rel=1e-7)
    expected = brute_figures(laws, -9, math.log(200), lambda s: np.logaddexp(0, s), True, 3000)
    assert ShiryaevRobertsSolver().figures(200, *steps, horizon=3000)[:4] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(
    ("family", "frozen"), [("normal({}, 1)", stats.norm), ("t(9, {}, 1)", lambda at: stats.t(9, at))]
)
def test_ewma_matches_plain_grids(two_sided, family, frozen):
    steps = [linear_step(law(family.format(at)), Fraction(0)) for at in (0, 1)]
    upper = 2.5 / math.sqrt(0.2 * 1.8)
    lower = -upper if two_sided else -25
    expected = brute_figures([frozen(0), frozen(1)], lower, upper, lambda s: 0.8 * s, not two_sided, 20)
    assert EwmaSolver(0.2, 1, two_sided).figures(2.5, *steps, horizon=20)[:4] == pytest.approx(
        expected, rel=2e-5
    )


@pytest.mark.parametrize("shift", [0.05, 0.5, 3])
@pytest.mark.parametrize("run_length", [1e4, 1e12])
def test_the_two_methods_agree_on_long_runs_and_small_shifts(shift, run_length):
    # log L of lognormals is normal too, but goes through the table of tails and the panels.
    normal = ratio_steps("normal(0, 1)", f"normal({shift}, 1)")
    tabulated = ratio_steps("lognormal(0, 1)", f"lognormal({shift}, 1)")
    limit = CusumSolver().lowest_limit(normal[0], run_length)
    found = CusumSolver().figures(limit, *tabulated)
    assert found.relative_error < 1e-5
    assert found.run_length == pytest.approx(run_length, rel=1e-5)
    assert found[:3] == pytest.approx(CusumSolver().figures(limit, *normal)[:3], rel=1e-5)


def test_a_long_cusum_of_a_small_shift_matches_the_corrected_diffusion():
    height = 20 + 0.05 * 2 * 0.5825971579  # Siegmund's constant; what it leaves out is of order shift^3
    expected = (math.expm1(height) - height) / (0.05**2 / 2)
    before, _ = ratio_steps("normal(0, 1)", "normal(0.05, 1)")
    assert CusumSolver().run_length(20, before).value == pytest.approx(expected, rel=1e-5)


def test_an_ewma_of_weight_1_is_a_shewhart_chart_also_for_rare_alarms():
    found = EwmaSolver(1, 1, True).figures(7, linear_step(law("normal(0, 1)"), Fraction(0)), horizon=10**11)
    chance = 2 * stats.norm.sf(7)
    assert found.run_length == pytest.approx(1 / chance, rel=1e-9)
    assert found.p_fa == pytest.approx(-math.expm1(10**11 * math.log1p(-chance)), rel=1e-8)


def test_the_best_weight_beats_its_neighbours():
    steps = [linear_step(law(f"normal({at}, 1)"), Fraction(0)) for at in (0, 1)]

    def steady_delay(weight):
        chart = EwmaSolver(weight, 1, True)
        return chart.figures(chart.lowest_limit(steps[0], 500), *steps).steady_delay

    weight = best_weight(1, True, *steps, run_length=500)
    assert steady_delay(weight) < min(map(steady_delay, [0.02, weight / 1.05, weight * 1.05, 1]))


def test_the_rates_of_alarms_of_two_sides_add_up():
    pair = Pair(law("laplace(0, 1)"), law("laplace(1, 1)"), 1)
    truth = law("normal(0.1, 1)")
    sides = TwoSided(log_ratio_step([pair], [truth]), mirrored_log_ratio_step(pair, truth))
    rates = [1 / CusumSolver().run_length(3.3, side).value for side in sides]
    assert rates[0] > 2 * rates[1]
    assert 1 / CusumSolver().run_length(3.3, sides).value == pytest.approx(sum(rates), rel=1e-6)


@pytest.mark.parametrize(
    ("h0", "h1", "samples"),
    [
        ("normal(0, 1)", "normal(0, 1.5)", 1),
        ("laplace(0, 1)", "laplace(1, 1)", 1),
        ("laplace(0, 1)", "laplace(1, 1)", 2),
    ],
)
def test_a_truncated_sprt_with_far_limits_is_the_fixed_test(h0, h1, samples):
    expected = math.exp(SummedLaws.of([Pair(law(h0), law(h1), 3 * samples)]).laws[0].at(1e-8).upper[0])
    before, _ = ratio_steps(h0, h1, samples)
    found = sprt_figures(before, -7, 14, max_samples=3)  # the limits are all but out of reach
    assert found.p_upper == pytest.approx(expected, rel=1e-5)


def test_the_sprt_with_exponential_overshoot_obeys_walds_identity_exactly():
    # Under H1, L at the upper limit is exp(upper) times a Pareto variable whose inverse has mean 1/2.
    under_h0, under_h1 = (
        sprt_figures(step, -3, 25) for step in ratio_steps("exponential(2)", "exponential(1)")
    )
    assert under_h0.p_upper == pytest.approx(under_h1.p_upper * math.exp(-25) / 2, rel=1e-6, abs=0)


def test_a_run_length_that_every_limit_reaches_gets_a_tiny_limit():
    before, _ = ratio_steps("normal(0, 1)", "normal(8, 1)")
    limit = CusumSolver().lowest_limit(before, 500)
    assert 0 < limit < 1e-4
    assert CusumSolver().run_length(limit, before).value == pytest.approx(1 / stats.norm.sf(4), rel=1e-4)


def test_what_cannot_be_computed_is_refused():
    before, _ = ratio_steps("normal(0, 1)", "normal(1, 1)")
    with pytest.raises(HyptoolError, match="at most 1e15"):
        CusumSolver().lowest_limit(before, 1e20)
    with pytest.raises(HyptoolError, match="both sides"):
        mirrored_log_ratio_step(Pair(law("normal(0, 1)"), law("normal(0, 2)"), 1), 0)
    with pytest.raises(HyptoolError, match="neither h0 nor h1"):
        log_ratio_step([Pair(law("exponential(1)"), law("exponential(2)"), 1)], [law("normal(1, 1)")])
    with pytest.raises(HyptoolError, match="2 digits"):
        CusumSolver().run_length(70, ratio_steps("exponential(1)", "exponential(2)")[0])
    with pytest.raises(HyptoolError, match="never ends"):
        sprt_figures(ratio_steps("poisson(1)", "poisson(1)")[0], -1, 1)


def test_a_one_sided_ewma_that_settles_far_from_its_limit_alarms_as_rarely_as_its_law_says():
    # So rare a value of z never comes twice in a row, and z is normal in the long run.
    chance = stats.norm.sf(2.7 + 5 / math.sqrt(0.1 / 1.9))
    found = EwmaSolver(0.1, 1, False).run_length(2.7, linear_step(law("normal(-5, 1)"), Fraction(0)))
    assert found.value == pytest.approx(1 / chance, rel=1e-6)


def test_a_far_location_costs_only_the_digits_that_the_error_states():
    near = CusumSolver().run_length(1.9, linear_step(law("uniform(0, 1)"), Fraction("0.6")))
    far = CusumSolver().run_length(
        1.9, linear_step(law("uniform(1e9, 1000000001)"), Fraction("1000000000.6"))
    )
    assert far.value == pytest.approx(near.value, rel=far.relative_error)


def test_log_ratio_that_tends_to_a_bound_has_five_digits():
    before, _ = ratio_steps("scipy.logistic(0, 1)", "scipy.logistic(1, 1)")
    assert CusumSolver().run_length(6.8, before).relative_error < 1e-5


def test_mixtures_of_far_components_walk_like_the_count_of_each():
    mixture = "mixture(of=[normal(0, 1), normal(11, 1)], weights=[{}, {}])".format
    found = CusumSolver().figures(4.85, *ratio_steps(mixture(0.99, 0.01), mixture(0.95, 0.05)))
    counted = CusumSolver().figures(4.85, *ratio_steps("bernoulli(0.01)", "bernoulli(0.05)"))
    assert found[:3] == pytest.approx(counted[:3], rel=found.relative_error)


def test_cusum_for_a_rise_in_spread_matches_collocation_in_r():
    # spc::scusum.arl with r = 200, which is within 5e-8 of its result with r = 100.
    found = CusumSolver().figures(4, *ratio_steps("normal(0, 1)", "normal(0, 1.5)"))
    assert (found.run_length, found.delay) == pytest.approx((959.269537, 19.1166846), rel=1e-7)


def test_the_tails_of_a_bounded_sum_have_no_error_past_its_bounds():
    assert log_ratio_step([Pair(law("t(3, 1, 1)"), law("t(3, 2, 1)"), 2)], 0).error < 1e-8


def test_a_sum_with_few_cells_keeps_all_its_digits():
    texts = [("gamma(1, 1)", "gamma(2, 1)"), ("bernoulli(0.1)", "bernoulli(0.3)")]
    assert log_ratio_step([Pair(law(h0), law(h1), 1) for h0, h1 in texts], 0).error < 1e-10
