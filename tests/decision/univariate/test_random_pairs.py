import os

import numpy as np
import pytest
from scipy.optimize import linprog

import hyptool
from tests.support import brute

PAIRS = int(os.environ.get("HYPTOOL_RANDOM_PAIRS", 60))


def solved(seed, discrete, related=False):
    random = np.random.default_rng([seed, discrete])
    draw = brute.discrete_law if discrete else brute.continuous_law
    (text0, h0), (text1, h1) = (
        brute.related_laws(random, discrete) if related else (draw(random), draw(random))
    )
    spec = {
        "h0": text0,
        "h1": text1,
        "priors": {"h1": brute.short(random, 0.02, 0.9)},
        "costs": {"false_alarm": 1, "miss": brute.short(random, 0.2, 30)},
        "alpha": random.choice([0.001, 0.05, 0.3, 0.8]),
        "tail": random.choice(["left", "right", "two", "two-likelihood"]),
    }
    return spec, hyptool.design(spec), h0, h1


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize("seed", range(PAIRS + PAIRS // 4))
def test_errors_are_those_of_the_printed_rule_and_no_rule_does_better(seed, discrete):
    spec, result, h0, h1 = solved(seed, discrete, related=seed >= PAIRS)
    for design in result.designs:
        assert design.p_fa == pytest.approx(brute.alarm_probability(design, h0, discrete), abs=1e-9), spec
        assert design.power == pytest.approx(brute.alarm_probability(design, h1, discrete), abs=1e-9), spec
        assert design.p_err >= result["map"].p_err * (1 - 1e-11), spec
        assert design.expected_cost >= result["min-cost"].expected_cost * (1 - 1e-11), spec
        assert max(design.p_fa, design.p_miss) >= result["minimax"].p_fa * (1 - 1e-11), spec
        assert discrete or not design.randomize

    # Any union of cells is a rule, so the optimum is at least as good, and fine cells come close.
    p0, p1, _ = brute.cells(h0, h1, discrete)
    slack = 1e-9 if discrete else 1e-3
    prior, miss, alpha = spec["priors"]["h1"], spec["costs"]["miss"], spec["alpha"]
    shortfalls = [
        np.minimum(p0, p1).sum() - result["ml"].p_fa - result["ml"].p_miss,
        np.minimum((1 - prior) * p0, prior * p1).sum() - result["map"].p_err,
        np.minimum((1 - prior) * p0, prior * miss * p1).sum() - result["min-cost"].expected_cost,
        result["neyman-pearson"].power - brute.best_power(p0, p1, alpha),
    ]
    assert min(shortfalls) > -1e-8, spec
    assert max(shortfalls) < slack * max(miss, 1), spec
    assert result["minimax"].p_fa == pytest.approx(result["minimax"].p_miss, rel=1e-9, abs=0), spec
    assert max(result["neyman-pearson"].p_fa, result["significance"].p_fa) <= alpha, spec


@pytest.mark.parametrize("seed", range(25))
def test_neyman_pearson_matches_a_linear_program(seed):
    spec, result, h0, h1 = solved(1000 + seed, True)
    p0, p1, _ = brute.cells(h0, h1, True)
    best = linprog(-p1, A_ub=[p0], b_ub=[spec["alpha"]], bounds=(0, 1))
    assert result["neyman-pearson"].power == pytest.approx(-best.fun, abs=1e-6), spec
