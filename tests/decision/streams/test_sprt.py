import math
import random
from itertools import product

import numpy as np
import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.decision.streams.limit_text import limit_text


def sprt(h0, h1, **keys):
    return hyptool.design({"h0": h0, "h1": h1, "rule": "sprt", **keys})["sprt"]


def coin_sums(p0, p1, n):
    k = np.arange(n + 1)
    return k * math.log(p1 / p0) + (n - k) * math.log((1 - p1) / (1 - p0))


def by_counts(p0, p1, lower, upper, most):
    """P_FA, P_Miss and the two mean samples, from the chance of every count after every step."""
    going, alarms, means = np.ones((2, 1)), np.zeros(2), np.zeros(2)
    p, none = np.array([[p0], [p1]]), np.zeros((2, 1))
    for n in range(1, most + 1):
        means += going.sum(axis=1)
        going = np.hstack([going * (1 - p), none]) + np.hstack([none, going * p])
        llr = coin_sums(p0, p1, n)
        alarms += going @ (llr >= upper if n < most else llr > 1e-12)
        going *= (llr > lower) & (llr < upper)
    return alarms[0], 1 - alarms[1], *means


def figures(design):
    return design.p_fa, design.p_miss, design.expected_samples_h0, design.expected_samples_h1


@pytest.mark.parametrize("seed", range(5))
def test_limits_on_counts_are_the_best_of_all_pairs(seed):
    rng = random.Random(seed)
    p0 = rng.randint(5, 35) / 100
    p0, p1 = rng.sample([p0, round(p0 + 0.5, 2)], 2)
    design = sprt(f"bernoulli({p0})", f"bernoulli({p1})", alpha=0.08, beta=0.1, max_samples=12)
    assert figures(design) == pytest.approx(by_counts(p0, p1, *design.limit, 12))

    sums = np.unique(np.concatenate([[0], *(coin_sums(p0, p1, n).round(10) for n in range(1, 13))]))
    assert np.abs(np.subtract.outer(sums, design.limit)).min() > 1e-4
    gaps = (sums[1:] + sums[:-1]) / 2
    pairs = product(gaps[(gaps < 0) & (gaps > -4)], gaps[(gaps > 0) & (gaps < 4)])
    tried = (by_counts(p0, p1, lower, upper, 12) for lower, upper in pairs)
    least = min(mean0 + mean1 for p_fa, p_miss, mean0, mean1 in tried if p_fa <= 0.08 and p_miss <= 0.1)
    assert design.expected_samples_h0 + design.expected_samples_h1 == pytest.approx(least)


def test_on_a_lattice_the_errors_are_those_of_the_gamblers_ruin():
    design = sprt("bernoulli(0.4)", "bernoulli(0.6)", alpha=0.05, beta=0.05)
    assert [math.ceil(abs(limit) / math.log(1.5)) for limit in design.limit] == [8, 8]
    assert design.p_fa == pytest.approx(1 / (1 + 1.5**8))


@pytest.mark.parametrize(("p0", "p1"), [(0.1, 0.3), (0.9, 0.7)])
def test_the_lines_are_the_limits(p0, p1):
    design = sprt(f"bernoulli({p0})", f"bernoulli({p1})", limit=[-2, 3])
    for height, limit in ((design.lines.accept, -2), (design.lines.reject, 3)):
        k = height + 20 * design.lines.slope
        assert k * math.log(p1 / p0) + (20 - k) * math.log((1 - p1) / (1 - p0)) == pytest.approx(limit)


@pytest.mark.parametrize(
    ("h0", "h1", "keys"),
    [
        ("normal(0, 1)", "normal(0.3, 1)", {}),
        ("normal(0, 1)", "normal(0.5, 1)", {"samples": 4, "max_samples": 20}),
        ("exponential(1)", "exponential(2)", {}),
    ],
)
def test_smooth_steps_spend_both_errors(h0, h1, keys):
    design = sprt(h0, h1, alpha=0.01, beta=0.1, **keys)
    assert (design.p_fa, design.p_miss) == pytest.approx((0.01, 0.1), rel=1e-6)
    assert design.p_fa <= 0.01
    assert design.p_miss <= 0.1
    observations = hyptool.size({"h0": h0, "h1": h1, "alpha": 0.01}, power=0.9).samples
    assert design.fixed_samples == math.ceil(observations / keys.get("samples", 1))


def test_a_limit_stays_on_its_side_of_zero_where_one_step_is_enough():
    design = sprt("normal(0, 1)", "normal(6, 1)", alpha=0.05, beta=0.1)
    assert -1e-5 < design.limit[0] < 0 < design.limit[1] < 1e-5
    assert (design.expected_samples_h0, design.fixed_samples) == pytest.approx((1, 1))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"alpha": 0.05}, "alpha and beta"),
        ({"alpha": "1/day", "rate": "1/s", "beta": 0.1}, "decides once"),
        ({"alpha": 0.05, "beta": 0.1, "max_samples": 8}, "fixed test needs 9"),
        ({"limit": 3}, "two limits"),
        ({"limit": [0.1, 20]}, "below 0"),
        ({"limit": [-1, 1000]}, "not on L"),
        ({"limit": [-1, 1], "h1": "normal(0, 1)"}, "same distribution"),
        ({"limit": [-1, 1], "h1": None}, "needs h1"),
        ({"limit": [-1, 1], "max_samples": 0}, "whole number"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.design({"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "sprt"} | keys)


def test_limits_beside_an_atom_keep_their_errors_as_they_are_printed():
    laws = "laplace(0, 1)", "laplace(2, 1)"
    design = sprt(*laws, alpha=0.05, beta=0.05)
    typed = sprt(*laws, limit=[limit_text(limit) for limit in design.limit])
    assert typed.p_fa == pytest.approx(design.p_fa, rel=1e-4)
    assert typed.p_miss == pytest.approx(design.p_miss, rel=1e-4)


@pytest.mark.parametrize("sd", [0.5, 2])
def test_the_tightest_limits_spend_both_errors_where_log_l_has_a_pole(sd):
    design = sprt("normal(0, 1)", f"normal(0, {sd})", alpha=0.05, beta=0.1)
    assert 0.05 * (1 - 3e-6) < design.p_fa <= 0.05
    assert 0.1 * (1 - 3e-6) < design.p_miss <= 0.1


def test_a_cap_that_is_never_reached_changes_nothing():
    free, capped = (
        sprt("bernoulli(0.1)", "bernoulli(0.2)", limit=[-2.2, 2.6], **keys)
        for keys in ({}, {"max_samples": 1e12})
    )
    for name in ("p_fa", "p_miss", "expected_samples_h0", "expected_samples_h1"):
        assert getattr(capped, name) == pytest.approx(getattr(free, name), rel=1e-10)
