"""Steps of many components or many counts, whose tables must be found with bounded work."""

import numpy as np
import pytest
from scipy import stats

from hyptool.errors import HyptoolError
from hyptool.probability.walks import statistic_steps
from hyptool.probability.walks.step_laws import Pair, log_ratio_step
from tests.support.walks import law


def combs(teeth):
    """Return two mixtures whose components alternate."""

    def comb(offset):
        parts = ", ".join(f"normal({2 * i + offset}, {0.4 + i * 7 % 11 / 20:.2f})" for i in range(teeth))
        return law(f"mixture([{parts}], [{', '.join([f'1/{teeth}'] * teeth)}])")

    return [Pair(comb(0), comb(0.5), 1)]


def test_a_log_ratio_that_turns_very_often_is_refused():
    with pytest.raises(HyptoolError, match="rises and falls too often"):
        log_ratio_step(combs(50), 0)


def test_tails_are_the_same_in_small_blocks(monkeypatch):
    y = np.linspace(-2, 2, 41)
    at_once = log_ratio_step(combs(2), 0).above(y)
    monkeypatch.setattr(statistic_steps, "MOST_AT_ONCE", 1000)
    assert log_ratio_step(combs(2), 0).above(y) == pytest.approx(at_once, rel=1e-12)


def test_large_counts_beside_a_turning_point_match_a_sum_over_the_counts():
    rates = [(1000, 1003), (2000, 2007)]
    pairs = [Pair(law(f"poisson({low})"), law(f"poisson({high})"), 1) for low, high in rates]
    step = log_ratio_step([*pairs, Pair(law("normal(0, 1)"), law("normal(0, 2)"), 1)], 0)

    shifts, weights = np.zeros(1), np.ones(1)
    for low, high in rates:
        counts = np.arange(low - 400, low + 400)
        shifts = np.add.outer(shifts, counts * np.log(high / low) - (high - low)).ravel()
        weights = np.outer(weights, stats.poisson.pmf(counts, low)).ravel()
    assert step.error < 1e-3
    for y in (-1.6, -1.0, -0.6, 0.0, 5.0):
        x = np.sqrt(np.maximum(y - shifts + np.log(2), 0) * 8 / 3)  # log L is 3 x^2 / 8 - log 2
        lower, upper = step.tails(np.array([y]))
        assert lower == pytest.approx(weights @ (1 - 2 * stats.norm.sf(x)), rel=step.error)
        assert upper == pytest.approx(weights @ (2 * stats.norm.sf(x)), rel=step.error)
