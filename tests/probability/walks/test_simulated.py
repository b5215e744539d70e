"""Run lengths and SPRT errors against seeded simulation, over random pairs of laws."""

import math
from fractions import Fraction

import numpy as np
import pytest

from hyptool.probability.llr.log_ratio import LogRatio
from hyptool.probability.quadratic_form import QuadraticForm
from hyptool.probability.quadratic_tail import QuadraticTerms
from hyptool.probability.walks.cusum_solver import CusumSolver
from hyptool.probability.walks.ewma_solver import EwmaSolver
from hyptool.probability.walks.shiryaev_roberts_solver import ShiryaevRobertsSolver
from hyptool.probability.walks.sprt import sprt_figures
from hyptool.probability.walks.step import TwoSided
from hyptool.probability.walks.step_laws import (
    Pair,
    linear_step,
    log_ratio_step,
    mirrored_log_ratio_step,
    quadratic_step,
)
from tests.support.walks import assert_is_mean, law, simulated_lengths

RUNS = 20_000
FAMILIES = [
    "normal({}, 1)", "normal(0, {})", "laplace({}, 1)", "t(4, {}, 1)", "gamma({}, 1)", "exponential({})",
    "beta({}, 2)", "uniform(0, {})", "poisson({})", "geometric({:.3f})", "binomial(6, {:.3f})",
    "mixture(of=[normal(0, 1), normal({}, 0.5)], weights=[0.7, 0.3])",
]  # fmt: skip


def random_laws(family, random):
    """H0, H1, and a true law between them."""
    low = random.uniform(0.8, 1.2)
    parameters = low * np.array([1, 2.2, random.uniform(1.4, 1.9)])
    if ":.3f" in family:  # a probability
        parameters /= 4
    if random.random() < 0.5:
        parameters[:2] = parameters[1::-1].copy()
    return [law(family.format(round(value, 3))) for value in parameters]


def check_charts(step, draw):
    """Compare a CUSUM, a Shiryaev-Roberts chart and a truncated SPRT with runs on steps from `draw`."""
    start = np.zeros(RUNS)
    lengths = simulated_lengths(lambda s: np.maximum(0, s + draw(len(s))), lambda s: s >= 1.7, start)
    found = CusumSolver().figures(1.7, step, horizon=5)
    assert_is_mean(found.run_length, lengths)
    assert_is_mean(found.p_fa, lengths <= 5)

    lengths = simulated_lengths(lambda r: (1 + r) * np.exp(draw(len(r))), lambda r: r >= 14.3, start)
    assert_is_mean(ShiryaevRobertsSolver().run_length(14.3, step).value, lengths)

    sums = np.cumsum([draw(RUNS) for _ in range(9)], axis=0)
    stopped = (sums <= -1.3) | (sums >= 1.9)
    stopped[-1] = True
    last = stopped.argmax(axis=0)
    test = sprt_figures(step, -1.3, 1.9, max_samples=9)
    assert_is_mean(test.p_upper, sums[last, np.arange(RUNS)] > 0)
    assert_is_mean(test.expected_samples, last + 1)
    assert test.p_upper + test.p_lower == pytest.approx(1, abs=1e-6)


def ratio_draws(pairs, truths, random):
    def draw(size):
        return sum(
            LogRatio(h0, h1)(truth.draw(random, (copies, size)).astype(float)).sum(axis=0)
            for (h0, h1, copies), truth in zip(pairs, truths, strict=True)
        )

    return draw


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))
def test_log_ratio_under_a_third_law(seed, family):
    random = np.random.default_rng(seed)
    h0, h1, truth = random_laws(family, random)
    pairs = [Pair(h0, h1, 1)]
    check_charts(log_ratio_step(pairs, [truth]), ratio_draws(pairs, [truth], random))


@pytest.mark.parametrize(
    "features",
    [
        [("laplace({}, 1)", 2)],
        [("normal(0, {})", 3)],
        [("poisson({})", 3)],
        [("normal({}, 1)", 1), ("binomial(6, {:.3f})", 1)],
        [("geometric({:.3f})", 1), ("poisson({})", 1)],
    ],
)
def test_groups_and_features(features):
    random = np.random.default_rng(20)
    laws = [random_laws(family, random) for family, _ in features]
    pairs = [Pair(h0, h1, copies) for (h0, h1, _), (_, copies) in zip(laws, features, strict=True)]
    truths = [truth for _, _, truth in laws]
    check_charts(log_ratio_step(pairs, truths), ratio_draws(pairs, truths, random))


def test_a_quadratic_form():
    random = np.random.default_rng(21)
    a, b, c = np.array([0.3, -0.2]), np.array([0.5, 0.1]), np.array([-0.1, 0.0])
    form = QuadraticForm(QuadraticTerms(a, np.zeros(2), b, c, np.ones(2)), error=0.0)

    def draw(size):
        w = random.standard_normal((size, 2))
        return (a * w**2 + b * w + c).sum(axis=1)

    check_charts(quadratic_step(form), draw)


@pytest.mark.parametrize(("seed", "family"), list(enumerate(FAMILIES)))
def test_ewma(seed, family):
    random = np.random.default_rng(100 + seed)
    h0, _, truth = random_laws(family, random)
    mean, variance = h0.moments()
    chart = EwmaSolver(round(random.uniform(0.1, 0.5), 2), math.sqrt(variance), two_sided=seed % 2 == 0)
    sign = 1 if truth.moments()[0] >= mean else -1
    barrier = 1.3 * chart.sd * math.sqrt(chart.weight / (2 - chart.weight))
    lengths = simulated_lengths(
        lambda z: (1 - chart.weight) * z + chart.weight * sign * (truth.draw(random, len(z)) - float(mean)),
        lambda z: (np.abs(z) if chart.two_sided else z) >= barrier,
        np.zeros(RUNS),
    )
    assert_is_mean(chart.run_length(1.3, linear_step(truth, Fraction(mean), sign)).value, lengths)


@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        ("normal(2, 1)", "normal(2.7, 1)"),
        ("laplace(2, 1)", "laplace(2.7, 1)"),
        ("binomial(4, 0.5)", "binomial(4, 0.65)"),
    ],
)
def test_the_steady_delay_of_a_two_sided_cusum(h0, h1):
    random = np.random.default_rng(22)
    pair = Pair(law(h0), law(h1), 1)
    steps = [TwoSided(log_ratio_step([pair], each), mirrored_log_ratio_step(pair, each)) for each in (0, 1)]

    def update(states, truth):
        x = truth.draw(random, len(states)).astype(float)
        return np.maximum(0, states + LogRatio(pair.h0, pair.h1)(np.column_stack([x, 4 - x])))

    states = np.zeros((2 * RUNS, 2))
    for _ in range(40):
        states = update(states, pair.h0)
        states = states[states.max(axis=1) < 2.6]
    lengths = simulated_lengths(lambda s: update(s, pair.h1), lambda s: s.max(axis=1) >= 2.6, states)
    assert_is_mean(CusumSolver().figures(2.6, *steps).steady_delay, lengths)
