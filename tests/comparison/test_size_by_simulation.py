"""The default test keeps alpha where the arms do not differ in mean."""

import math

import numpy as np
import pytest

from hyptool.comparison.inference import TAILS, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import infer

RUNS = 4000
MOST_SIZE = 0.05 + 3 * math.sqrt(0.05 * 0.95 / RUNS)  # alpha, and three standard errors of the simulation
OUTCOMES = {
    "normal": lambda random, shape, arm: random.normal(size=shape),
    "wider treatment": lambda random, shape, arm: random.normal(0, 3**arm, shape),
    "narrower treatment": lambda random, shape, arm: random.normal(0, 3.0**-arm, shape),
    "lognormal": lambda random, shape, arm: random.lognormal(3, 1, shape),
    "2% buyers": lambda random, shape, arm: (random.random(shape) < 0.02) * random.lognormal(3, 1, shape),
}


def simulated_arms(outcome, sizes):
    random = np.random.default_rng(16)
    return [Moments.of_rows(OUTCOMES[outcome](random, (RUNS, size), arm)) for arm, size in enumerate(sizes)]


def size_of(test, arms, tail="two", binary=False):
    level = Level(0.05, tail)
    return level.rejects(infer(test, *arms, np.array(binary), level).log_pvalue).mean()


@pytest.mark.parametrize("sizes", [(500, 500), (900, 100)], ids=["50:50", "90:10"])
@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_default_keeps_alpha_on_numbers(outcome, sizes):
    arms = simulated_arms(outcome, sizes)
    assert max(size_of(None, arms, tail) for tail in TAILS) <= MOST_SIZE
    if sizes[0] == sizes[1] or outcome not in ("lognormal", "2% buyers"):
        assert size_of(None, arms) > 0.03  # so it does not keep alpha by never rejecting


@pytest.mark.parametrize("sizes", [(10_000, 10_000), (18_000, 2000), (900_000, 100_000)])
def test_the_default_keeps_alpha_on_rates_of_one_in_a_thousand(sizes):
    random = np.random.default_rng(16)
    arms = [Moments.of_counts(random.binomial(size, 0.001, RUNS), np.full(RUNS, size)) for size in sizes]
    assert 0.015 < max(size_of(None, arms, tail, binary=True) for tail in TAILS) <= MOST_SIZE


def test_plain_welch_does_not_on_a_small_arm_with_few_buyers():
    assert size_of("welch", simulated_arms("2% buyers", (900, 100))) > 0.14
