"""Walks of discrete steps, against Markov chains in fractions and plain enumeration."""

import math
from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from hyptool.probability.walks.cusum_solver import CusumSolver
from hyptool.probability.walks.ewma_solver import EwmaSolver
from hyptool.probability.walks.shiryaev_roberts_solver import ShiryaevRobertsSolver
from hyptool.probability.walks.sprt import sprt_figures
from hyptool.probability.walks.step import TwoSided
from hyptool.probability.walks.step_laws import linear_step
from tests.support.walks import law, ratio_steps


def binomial(n, p):
    return {x: math.comb(n, x) * p**x * (1 - p) ** (n - x) for x in range(n + 1)}


def exact_chain(pmf, update, start):
    """The moves between the states that `update` reaches, in fractions. It gives None for an alarm."""
    states, rows = [start], []
    for state in states:
        rows.append(defaultdict(Fraction))
        for x, chance in pmf.items():
            if (arrival := update(state, x)) is not None:
                if arrival not in states:
                    states.append(arrival)
                rows[-1][states.index(arrival)] += chance
    return np.array([[row[column] for column in range(len(states))] for row in rows])


def exact_lengths(moves):
    """The solution of (I - moves) L = 1, by Gauss-Jordan elimination in fractions."""
    size = len(moves)
    table = np.column_stack([np.eye(size, dtype=int) - moves, [Fraction(1)] * size])
    for pivot in range(size):
        row = table[pivot] / table[pivot, pivot]
        table -= np.outer(table[:, pivot], row)
        table[pivot] = row
    return table[:, -1].astype(float)


def exact_figures(pmfs, update, start, horizon):
    before, after = (exact_chain(pmf, update, start) for pmf in pmfs)
    delays = exact_lengths(after)
    settled = np.linalg.matrix_power(before.astype(float), 1000)[0]
    p_fa = 1 - np.linalg.matrix_power(before, horizon)[0].sum()
    return exact_lengths(before)[0], delays[0], settled @ delays / settled.sum(), float(p_fa)


def cusum_update(k, h):
    return lambda s, x: None if s + x - k >= h else max(0, s + x - k)


@pytest.mark.parametrize(("k", "h"), [("2", "4"), ("1.7", "2.9"), ("2.5", "14")])
def test_cusum_on_a_lattice_is_exact(k, h):
    k, h = Fraction(k), Fraction(h)
    pmfs = binomial(5, Fraction(1, 5)), binomial(5, Fraction(1, 2))
    steps = [linear_step(law(text), k) for text in ("binomial(5, 0.2)", "binomial(5, 0.5)")]
    found = CusumSolver().figures(float(h), *steps, horizon=8)
    assert found[:4] == pytest.approx(exact_figures(pmfs, cusum_update(k, h), 0, 8), rel=1e-8, abs=0)


def test_a_two_sided_cusum_matches_the_chain_on_pairs_of_states():
    def update(state, x):
        arrival = max(0, state[0] + x - Fraction(7, 2)), max(0, state[1] + Fraction(5, 2) - x)
        return None if max(arrival) >= 4 else arrival

    pmfs = binomial(6, Fraction(1, 2)), binomial(6, Fraction(3, 5))
    laws = law("binomial(6, 0.5)"), law("binomial(6, 0.6)")
    steps = [
        TwoSided(linear_step(each, Fraction(7, 2)), linear_step(each, Fraction(5, 2), -1)) for each in laws
    ]
    found = CusumSolver().figures(4, *steps, horizon=8)
    assert found[:4] == pytest.approx(exact_figures(pmfs, update, (0, 0), 8), rel=1e-8)


@pytest.mark.parametrize("run_length", [2, 30, 1000, 1e12])
def test_the_lowest_limit_on_a_lattice_is_a_value_that_the_sum_can_take(run_length):
    k, pmf = Fraction(5, 2), binomial(5, Fraction(1, 5))
    limit = Fraction(CusumSolver().lowest_limit(linear_step(law("binomial(5, 0.2)"), k), run_length))
    assert limit % Fraction(1, 2) == 0
    lengths = [
        exact_lengths(exact_chain(pmf, cusum_update(k, h), 0))[0] for h in (limit - Fraction(1, 2), limit)
    ]
    assert lengths[1] >= run_length
    assert lengths[0] < run_length or limit == Fraction(1, 2)


def followed(values, weights, lower, upper, steps=None):
    """The chances of leaving above and below, and the mean steps, by following every sum."""
    sums, chances = np.zeros(1), np.ones(1)
    above = below = length = 0.0
    while chances.sum() > 1e-13 * min(above, below) and steps != 0:
        length += chances.sum()
        sums, chances = np.add.outer(sums, values).ravel(), np.outer(chances, weights).ravel()
        above += chances[sums >= upper].sum()
        below += chances[sums <= lower].sum()
        kept = (sums > lower) & (sums < upper) & (chances > 1e-26)
        _, first, group = np.unique(sums[kept].round(9), return_index=True, return_inverse=True)
        sums, chances = sums[kept][first], np.bincount(group, chances[kept])
        steps = steps and steps - 1
    return above + chances[sums > 0].sum(), below + chances[sums <= 0].sum(), length


OFF_LATTICE = {
    ("bernoulli(0.05)", "bernoulli(0.15)"): ([0.95, 0.05], [0.85, 0.15]),
    ("poisson(3)", "poisson(5)"): [stats.poisson.pmf(np.arange(40), mean) for mean in (3, 5)],
    ("poisson(200)", "poisson(215)"): [stats.poisson.pmf(np.arange(90, 350), mean) for mean in (200, 215)],
    ("table({1: 0.7, 2: 0.2, 3: 0.1})", "table({1: 0.3, 2: 0.33, 3: 0.37})"): (
        [0.7, 0.2, 0.1],
        [0.3, 0.33, 0.37],
    ),
}


@pytest.mark.parametrize("pair", OFF_LATTICE)
def test_counts_off_a_lattice_match_enumeration(pair):
    pmfs = np.array(OFF_LATTICE[pair])
    values = np.log(pmfs[1] / pmfs[0])
    for step, pmf in zip(ratio_steps(*pair), pmfs, strict=True):
        found = CusumSolver().run_length(3.9, step)
        above, _, length = followed(values, pmf, 0, 3.9)
        assert found.relative_error < 1e-5
        assert found.value == pytest.approx(length / above, rel=found.relative_error + 1e-9)
        for most in (None, 7):
            test = sprt_figures(step, -2.2, 2.9, most)
            assert test[:3] == pytest.approx(
                followed(values, pmf, -2.2, 2.9, most), rel=test.relative_error + 1e-9
            )


@pytest.mark.parametrize("pair", OFF_LATTICE)
def test_the_lowest_limit_off_a_lattice_just_reaches_the_run_length(pair):
    before, _ = ratio_steps(*pair)
    limit = CusumSolver().lowest_limit(before, 300)
    assert (
        CusumSolver().run_length(limit - 1e-3, before).value
        < 300
        <= CusumSolver().run_length(limit, before).value
    )


def test_layers_and_matrices_agree_on_the_steady_delay_and_the_horizon(monkeypatch):
    steps = ratio_steps("poisson(30)", "poisson(35)")
    layered = CusumSolver().figures(3.1, *steps, horizon=50)
    monkeypatch.setattr("hyptool.probability.walks.grids.MOST_LAYERS", 0)
    assert CusumSolver().figures(3.1, *steps, horizon=50)[:4] == pytest.approx(layered[:4], rel=1e-6)


def test_rare_events_match_their_limit_in_continuous_time():
    # Just before each event, S is a CUSUM of log 5 less 4 exponential waits; Wald's identity gives the time.
    jump = math.log(5)
    between_events = linear_step(law("exponential(0.25)"), Fraction(jump), -1)
    events = 1 + CusumSolver().run_length(6 - jump, between_events).value
    found = CusumSolver().run_length(6, ratio_steps("bernoulli(1e-7)", "bernoulli(5e-7)")[0])
    assert found.relative_error < 1e-4
    assert found.value == pytest.approx(1e7 * events, rel=2e-5)


def test_infinite_steps_restart_or_alarm_at_once():
    before, after = ratio_steps("uniform(0, 1)", "uniform(0.1, 1.1)")
    found = CusumSolver().figures(3, before, after)
    assert found.run_length == math.inf
    assert found.delay == pytest.approx(10)
    # R counts the steps since log L was last -inf, so it needs a run of 5.
    assert ShiryaevRobertsSolver().run_length(4.5, before).value == pytest.approx((0.9**-5 - 1) / 0.1)


@pytest.mark.parametrize("weight", [0.1, 0.3, 0.6])
def test_an_ewma_of_counts_is_within_its_stated_error_of_a_far_finer_grid(weight):
    x = np.arange(25)
    pmf, cells = stats.poisson.pmf(x, 4), 1 << 15
    upper = 2 * 2 * math.sqrt(weight / (2 - weight))
    edges = np.linspace(-upper, upper, cells + 1)
    # Follow the distribution function of z, which the update only shifts and shrinks.
    sources = [(edges - weight * (count - 4)) / (1 - weight) for count in x]
    first = weight * (x - 4)
    cdf = (first <= edges[:, None]) @ pmf
    length = 1.0
    for _ in range(60):
        cdf -= cdf[0]
        alive = cdf[-1]
        length += alive
        cdf = sum(chance * np.interp(source, edges, cdf) for chance, source in zip(pmf, sources, strict=True))
    survival = (cdf[-1] - cdf[0]) / alive
    length += alive * survival / (1 - survival)
    found = EwmaSolver(weight, 2, True).run_length(2, linear_step(law("poisson(4)"), Fraction(4)))
    assert found.relative_error < 2e-3
    assert found.value == pytest.approx(length, rel=found.relative_error + 2e-5)
