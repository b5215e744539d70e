"""Sums and logs against exact arithmetic, with nothing wider than a double."""

import math
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest

import hyptool
from hyptool.decision.totals import sum_or_mean, totals_by_group, totals_by_row
from hyptool.numerics.double_double import LN_10, LOG10_E


def terms_of(x):
    return {"count": np.ones(x.shape), "sum": x, "size": np.abs(x), "llr": x}


def test_no_arithmetic_depends_on_the_width_of_a_long_double():
    sources = Path(hyptool.__file__).parent.rglob("*.py")
    assert not [path for path in sources if ".longdouble" in path.read_text(encoding="utf-8")]


@pytest.mark.parametrize("exponent", [-200, -25, -9, -3, -1, 0, 7, 30, 200])
@pytest.mark.parametrize("samples", [3, 7, 100, 4999])
def test_the_mean_of_short_decimals_is_the_nearest_double(exponent, samples):
    digits = np.random.default_rng(samples).integers(-300, 999, (8, samples))
    digits[0] = 1
    x = np.array([[float(f"{digit}e{exponent}") for digit in row] for row in digits.tolist()])
    expected = [float(Fraction(sum(row), samples) * Fraction(10) ** exponent) for row in digits.tolist()]
    grouped = totals_by_group(terms_of(x.T.ravel()), np.tile(np.arange(8), samples), 8)
    assert sum_or_mean("mean", grouped).tolist() == expected
    assert sum_or_mean("mean", totals_by_row(terms_of(x))).tolist() == expected


def test_totals_of_parts_add_up_without_loss():
    random = np.random.default_rng(1)
    large = random.normal(0, 1e9, 5000)
    x = random.permutation(np.concatenate([large, -large, random.normal(size=5000)]))
    parts = totals_by_row(terms_of(x.reshape(50, -1)))
    merged = totals_by_group(parts, np.zeros(50, np.intp), 1)
    assert merged["llr"][0] == pytest.approx(math.fsum(x), rel=1e-15)


def test_infinite_terms_stay_in_their_own_sample():
    x = np.array([[1, np.inf], [1, 2], [-np.inf, 1], [np.inf, -np.inf], [0, 0]])
    totals = totals_by_row(terms_of(x))
    for found in (totals["llr"], sum_or_mean("sum", totals)):
        np.testing.assert_array_equal(found, [np.inf, 3, -np.inf, np.nan, 0])


def test_a_sum_beyond_the_doubles_is_refused():
    with pytest.raises(hyptool.HyptoolError, match="over 1e308"):
        totals_by_group(terms_of(np.array([1e308, 1e308, -1e308])), np.zeros(3, np.intp), 1)


@pytest.mark.parametrize("factor", [-745.3, -123456789.0, -9.87654321e13])
def test_logs_change_base_with_thirty_digits(factor):
    with mpmath.workdps(50):
        for constant, exact in ((LN_10, mpmath.log(10)), (LOG10_E, 1 / mpmath.log(10))):
            rounded, rest = map(float, constant.times(factor))
            assert abs((mpmath.mpf(rounded) + rest) / (exact * factor) - 1) < 1e-30
