"""A null whose parameters are columns."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool

RANDOM = np.random.default_rng(0)
ROWS = 8
TABLE = {
    "a": np.round(RANDOM.uniform(2.5, 9, ROWS), 2),
    "b": np.round(RANDOM.uniform(0.5, 2, ROWS), 2),
    "n": RANDOM.integers(9, 30, ROWS),
    "p": np.array([0.5, 0.5, 0.1, 0.25, 0.3, 0.9, 0.05, 0.6]),
    "x": np.array([0, 1, 2, 3, 5, 8, 1, 4]),
}
NULLS = [
    "normal({a}, var={b})",
    "normal(0, {b})",
    "t({a})",
    "t(9, nc={b})",
    "t({a}, nc=1)",
    "f({a}, {n})",
    "f(3, {n})",
    "f(3, 9, {a})",
    "chi2({n} - 1)",
    "chi2(4, {a})",
    "gamma({a}, {b})",
    "lognormal(0, {b})",
    "weibull({a}, 4)",
    "exponential({b})",
    "rice(2, {b})",
    "uniform(-{b}, {a})",
    "laplace({b}, 1)",
    "beta({a}, 2)",
    "rayleigh({b})",
    "binomial({n}, {p})",
    "poisson({a} * {b})",
    "geometric({p})",
    "hypergeometric(60, {n}, 20)",
    "bernoulli({p})",
    "mixture([normal(0, 1), normal({a}, 1)], [0.3, 0.7])",
    "scipy.nbinom({n}, {p})",
    "mixture([poisson(1), poisson(5)], [{p}, 1 - {p}])",
]


@pytest.mark.parametrize("null", NULLS)
@pytest.mark.parametrize("tail", ["right", "two", "two-distance", "two-likelihood"])
def test_each_row_gets_what_its_null_gives_alone(null, tail):
    together = hyptool.pvalue(TABLE, null.format(**{name: name for name in TABLE}), tail=tail).pvalue
    for row in (0, 4, 7):
        own = null.format(**{name: column[row] for name, column in TABLE.items()})
        alone = hyptool.pvalue(TABLE["x"][row], own, tail=tail).pvalue
        assert together[row] == pytest.approx(alone, rel=1e-9, abs=0)


def test_a_data_frame_with_missing_parameters():
    frame = pl.DataFrame({"stat": [2.1, 2.1, None, -40], "df": [3, None, 5, 300]})
    expected = [2 * stats.t.sf(2.1, 3), np.nan, np.nan, 2 * stats.t.sf(40, 300)]
    found = hyptool.pvalue(frame, "t(df)", tail="two").pvalue
    assert found == pytest.approx(expected, rel=1e-11, abs=0, nan_ok=True)


def test_a_tie_with_alpha_is_exact():
    table = {"k": [2, 2, 2], "p": [0.1, 0.1000000001, 0.09]}
    found = hyptool.pvalue(table, "binomial(2, p)", tail="right", alpha=0.01)
    assert found.significant.tolist() == [True, False, True]


def test_the_first_invalid_parameter_is_an_error_with_its_line(tmp_path):
    df = np.arange(1.0, 3001)
    df[[1700, 2500]] = 0, -1
    path = tmp_path / "t.csv"
    pl.DataFrame({"stat": np.ones(3000), "df": df}).write_csv(path)
    with pytest.raises(hyptool.HyptoolError, match=r"line 1,?702.*must be above 0"):
        hyptool.pvalue(path, "t(df)", tail="two")


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {}, "Give a table"),
        ({"x": [1], "dof": [3]}, {}, "Did you mean 'dof'"),
        ({"x": [1], "df": [3]}, {"rows": "raw"}, "cannot be pooled"),
        ({"x": [1], "df": [np.inf]}, {}, "must be finite"),
    ],
)
def test_mistakes_are_named(values, options, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.pvalue(values, "t(df)", tail="two", **options)
