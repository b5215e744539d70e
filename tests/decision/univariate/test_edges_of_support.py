"""P-values at, near and beyond the ends of a law's support."""

import numpy as np
import pytest

import hyptool

GAPPED = {"dist": "mixture", "of": ["uniform(-5, -4)", "weibull(2, 1)"], "weights": [0.5, 0.5]}


@pytest.mark.parametrize("null", ["weibull(2, 1)", "rice(2, 1)", "rayleigh(1)", "gamma(3, 1)", GAPPED])
def test_nothing_is_as_unlikely_as_an_impossible_value(null):
    found = hyptool.pvalue([-3, 0, 1e-3], null, tail="two-likelihood").pvalue
    assert list(found > 0) == [False, False, True]


def test_two_distance_keeps_the_digits_of_a_value_near_zero():
    x = np.array([1e-30, 1e-12, 0.4])
    assert hyptool.pvalue(x, "beta(3, 1)", tail="two-distance").pvalue == pytest.approx(
        x**3, rel=1e-12, abs=0
    )


def test_a_scipy_tail_close_to_a_finite_end_is_not_zero():
    x = 1 - np.geomspace(1e-13, 1e-6, 30)
    found = hyptool.pvalue(x, "scipy.triang(c=0.3)", tail="right").pvalue
    rounding = 2.3e-16 / (1 - x)  # of x itself, in p
    assert (np.abs(found / ((1 - x) ** 2 / 0.7) - 1) < rounding).all()
