import math

import numpy as np
import pytest
from scipy import special

from hyptool.numerics.interpolation import Interpolant
from hyptool.numerics.quadrature import Panels, WholePanels, log_integrals


def log_integral(kind, log_f, low, high, origin):
    panels = kind(np.array([0]), *(np.array([float(value)]) for value in (low, high, origin, 0)))
    (log_value,), (log_error,) = log_integrals(lambda _, x: log_f(x), panels, np.array([-np.inf]))
    return log_value, math.exp(log_error - log_value)


@pytest.mark.parametrize("second", [3.7, 10.001, 999.99])
def test_a_second_narrow_peak_is_found(second):
    def log_f(x):
        distance = np.minimum(np.abs(x - 50), np.abs(x - second))
        return -((distance / 1e-3) ** 2) / 2 - 5000

    log_value, error = log_integral(Panels, log_f, 1, 1000, 0)
    assert log_value + 5000 == pytest.approx(math.log(2e-3 * math.sqrt(2 * math.pi)), abs=1e-9)
    assert error < 1e-9


@pytest.mark.parametrize("stop", [2, 26, 27, 40, 1000, 10**14])
def test_sums_of_any_length(stop):
    log_value, _ = log_integral(WholePanels, lambda k: -np.log(k), 1, stop, 0)
    assert math.exp(log_value) == pytest.approx(special.digamma(stop) + np.euler_gamma, rel=1e-11)


@pytest.mark.parametrize("whole", [False, True])
def test_an_interpolant_is_accurate_and_saves_work(whole):
    asked = []

    def function(x):
        asked.extend(x)
        return np.log1p(x) + np.abs(x - 777) / 1000

    x = np.random.default_rng(0).uniform(0, 1e5, 50_000)
    x = np.floor(x) if whole else x
    values = Interpolant(function, 10, 5, np.array([0, np.inf]), 1e-11, whole)(x)
    assert len(asked) < 2000
    assert np.abs(values - function(x)).max() < 1e-10
