"""The running charts against their recursions, written out step by step."""

import math
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from hyptool.sequential.chart_results import ChartCourse
from hyptool.sequential.charts import (
    RunningCusum,
    RunningEwma,
    RunningShiryaevRoberts,
    RunningTwoSidedCusum,
)

BLOCK = 1 << 14
CHARTS = {
    "cusum": (lambda: RunningCusum(5, True), lambda s, x: max(0, s + x), lambda s: s >= 5),
    "shiryaev-roberts": (
        lambda: RunningShiryaevRoberts(600, True),
        lambda r, x: (1 + r) * math.exp(x),
        lambda r: r >= 600,
    ),
    "ewma": (lambda: RunningEwma(7, 0.2, 0, True), lambda z, x: 0.8 * z + x, lambda z: abs(z) >= 7),
    "low ewma": (lambda: RunningEwma(7, 0.2, -1, True), lambda z, x: 0.8 * z + x, lambda z: z <= -7),
}


@pytest.fixture(autouse=True)
def short_blocks(monkeypatch):
    monkeypatch.setattr("hyptool.sequential.charts.BLOCK", BLOCK)


def stream(seed):
    """Quiet, then with frequent alarms, then quiet again, so that both ways of computing a block are used."""
    means = np.repeat([-0.5, 1.5, -0.5], [2 * BLOCK + 100, 2 * BLOCK, 2 * BLOCK])
    return np.random.default_rng(seed).normal(means)


@pytest.mark.parametrize("name", CHARTS)
def test_against_the_recursion(name):
    make, update, alarms = CHARTS[name]
    steps, expected, state = stream(1), [], 0
    for step in steps.tolist():
        expected.append(state := update(state, step))
        state = 0 if alarms(state) else state
    chart = make()
    states = chart.observe(steps)
    np.testing.assert_allclose(states, expected, rtol=1e-11, atol=1e-11)
    assert chart.alarms(states).tolist() == list(map(alarms, expected))
    assert chart.alarms(states).sum() > 50


@pytest.mark.parametrize("name", CHARTS)
def test_batches_change_no_bit(name):
    make, steps = CHARTS[name][0], stream(2)
    cuts = [0, *np.random.default_rng(3).integers(len(steps), size=300), *range(BLOCK - 5, BLOCK + 500)]
    chart = make()
    parts = [chart.observe(steps[a:b]) for a, b in pairwise([*sorted(cuts), len(steps)])]
    np.testing.assert_array_equal(np.concatenate(parts), make().observe(steps))


def test_two_sides_restart_together_and_name_their_change_points():
    x = np.random.default_rng(4).normal(np.repeat([0, 1, -1], 10_000))
    sums, starts, expected = [0, 0], [1, 1], []
    for number, value in enumerate(x.tolist(), 1):
        sums = [max(0, sums[0] + value - 0.3), max(0, sums[1] - value - 0.3)]
        if max(sums) >= 4:
            expected.append((number, starts[sums.index(max(sums))]))
            sums = [0, 0]
        starts = [number + 1 if total == 0 else start for total, start in zip(sums, starts, strict=True)]
    chart, found = RunningTwoSidedCusum(4, True), []
    for part in np.array_split(np.column_stack([x - 0.3, -x - 0.3]), 777):
        before = chart.samples
        alarmed = np.flatnonzero(chart.alarms(chart.observe(part)))
        found += zip(before + 1 + alarmed, chart.change_points(alarmed), strict=True)
    assert found == expected


def test_sums_of_decimals_reach_the_limit_and_zero_as_fractions_do():
    counts = np.random.default_rng(5).poisson(0.25, 3 * BLOCK)
    total, start, expected = Fraction(0), 1, []
    for number, count in enumerate(counts.tolist(), 1):
        total = max(Fraction(0), total + count - Fraction("0.3"))
        if total >= Fraction("4.1"):
            expected.append((number, start))
            total = Fraction(0)
        start = number + 1 if total == 0 else start
    chart = RunningCusum(4.1, True)
    alarmed = np.flatnonzero(chart.alarms(chart.observe(counts - 0.3)))
    assert list(zip(alarmed + 1, chart.change_points(alarmed), strict=True)) == expected


@pytest.mark.parametrize("quiet", [0, 2 * BLOCK])
def test_wild_steps_cost_no_digits(quiet):
    steps = np.append(np.full(quiet, -1.0), [1, -1e300, 0.25, -np.inf, 0.5, np.inf, 0.125, 70])
    assert RunningCusum(5, True).observe(steps)[quiet:].tolist() == [
        1,
        0,
        0.25,
        0,
        0.5,
        np.inf,
        0.125,
        70.125,
    ]
    steps = np.append(np.full(quiet, -1.0), [-np.inf, np.inf, 0, 0])
    assert RunningShiryaevRoberts(5, True).observe(steps)[quiet:].tolist() == [0, np.inf, 1, 2]


def test_a_thinned_course_keeps_every_extreme_and_alarm():
    states, course = np.random.default_rng(6).normal(size=64 * 1500), ChartCourse()
    for part in np.array_split(states, 41):
        course.record(part, part > 3)
    stretches = states.reshape(-1, course.stride)
    highest = stretches.max(axis=1)
    np.testing.assert_array_equal(course.low, stretches.min(axis=1))
    np.testing.assert_array_equal(course.high, highest)
    np.testing.assert_array_equal(course.alarm, np.where(highest > 3, highest, np.nan))
