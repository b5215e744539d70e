import mpmath
import numpy as np
import pytest

from hyptool.numerics.special import stirling_error


@pytest.mark.parametrize("n", [1e-320, 1e-5, 0.5, 1, 2, 3.7, 10, 10.999, 11, 400])
def test_stirling_error_on_both_sides_of_its_series(n):
    with mpmath.workdps(40):
        x = mpmath.mpf(n)
        true = mpmath.loggamma(x + 1) - (x + 0.5) * mpmath.log(x) + x - mpmath.log(2 * mpmath.pi) / 2
    assert stirling_error(np.array([float(n)]))[0] == pytest.approx(float(true), rel=1e-15, abs=5e-15)
