"""Each test and interval beside SciPy, statsmodels, mpmath or exact fractions."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint, proportions_ztest

from hyptool.comparison.fisher import fisher
from hyptool.comparison.inference import Level
from hyptool.comparison.mann_whitney import Ranks, mann_whitney
from hyptool.comparison.moments import Moments
from hyptool.comparison.one_sample import one_sample, paired
from hyptool.comparison.poisson import poisson
from hyptool.comparison.student import student
from hyptool.comparison.welch import difference_skewness, welch
from hyptool.comparison.z_test import z_test

ALTERNATIVES = {"two": "two-sided", "left": "less", "right": "greater"}
each_tail = pytest.mark.parametrize("tail", ALTERNATIVES)


def close(values, rel=1e-10):
    return pytest.approx(np.asarray(values, float), rel=rel, abs=0)


def samples(*sizes):
    random = np.random.default_rng(sizes)
    return [random.normal(10 + index, 1 + index, (25, size)) for index, size in enumerate(sizes)]


def assert_same_t_test(found, truth, alpha):
    assert np.exp(found.log_pvalue) == close(truth.pvalue)
    assert np.array([found.statistic, found.df]) == close([truth.statistic, truth.df])
    assert np.array([found.low, found.high]) == close(truth.confidence_interval(1 - alpha))


@each_tail
@pytest.mark.parametrize("test", [welch, student])
def test_two_means(test, tail):
    x, y = samples(14, 5)
    found = test(Moments.of_rows(x), Moments.of_rows(y), Level(0.01, tail))
    truth = stats.ttest_ind(y, x, axis=1, equal_var=test is student, alternative=ALTERNATIVES[tail])
    assert_same_t_test(found, truth, 0.01)


@each_tail
def test_one_mean_and_pairs(tail):
    x, y = samples(9, 9)
    level, options = Level(0.1, tail), {"axis": 1, "alternative": ALTERNATIVES[tail]}
    found = one_sample(Moments.of_rows(np.full((25, 1), 10.5)), Moments.of_rows(y), level)
    assert_same_t_test(found, stats.ttest_1samp(y - 10.5, 0, **options), 0.1)
    found = paired(*map(Moments.of_rows, (x, y, y - x)), level)
    assert_same_t_test(found, stats.ttest_rel(y, x, **options), 0.1)


def test_the_lifts_limits_are_where_the_scaled_control_is_just_rejected():
    x, y = samples(12, 12)
    arms = Moments.of_rows(x), Moments.of_rows(y)
    unpaired, in_pairs = welch(*arms, Level()), paired(*arms, Moments.of_rows(y - x), Level())
    for name, sign in (("lift_low", 1), ("lift_high", -1)):
        t = stats.ttest_ind(y, x * (1 + getattr(unpaired, name)[:, None]), axis=1, equal_var=False).statistic
        assert t == close(sign * stats.t.isf(0.025, unpaired.df))
        t = stats.ttest_rel(y, x * (1 + getattr(in_pairs, name)[:, None]), axis=1).statistic
        assert t == close(np.full(25, sign * stats.t.isf(0.025, 11)))


def test_the_lift_over_a_negative_or_uncertain_mean():
    x, y = samples(12, 12)
    positive = welch(Moments.of_rows(x), Moments.of_rows(y), Level(tail="right"))
    negative = welch(Moments.of_rows(-x), Moments.of_rows(-y), Level(tail="left"))
    assert np.array([negative.lift_low, negative.lift_high]) == close([positive.lift_low, positive.lift_high])
    uncertain = welch(Moments.of_rows(np.array([[-1.0, 0, 2]])), Moments.of_rows(y[:1]), Level())
    assert (uncertain.lift_low, uncertain.lift_high) == (-math.inf, math.inf)


def test_a_t_test_far_below_the_smallest_double():
    x, y = samples(500, 500)
    found = welch(Moments.of_rows(x[:1]), Moments.of_rows(y[:1] + 40), Level())
    t, df = mpmath.mpf(found.statistic[0]), mpmath.mpf(found.df[0])
    truth = mpmath.log(mpmath.betainc(df / 2, 0.5, 0, df / (df + t * t), regularized=True))
    assert truth < -1000
    assert found.log_pvalue == close([truth], 1e-12)


def test_the_guard_takes_the_larger_variance_only_on_skewed_unequal_arms():
    random = np.random.default_rng(5)
    x, y = random.lognormal(size=(200, 450)), random.lognormal(size=(200, 50))
    arms = Moments.of_rows(x), Moments.of_rows(y)
    residuals = np.hstack([x - x.mean(axis=1)[:, None], y - y.mean(axis=1)[:, None]])
    weights = np.repeat([-1 / 450, 1 / 50], [450, 50])
    skewness = stats.skew(residuals, axis=1) * (weights**3).sum() / (weights**2).sum() ** 1.5
    assert difference_skewness(*arms) == close(skewness)
    found = welch(*arms, Level(), guard=True)
    assert set(found.test) == {"welch-guarded"}
    both = [np.abs(stats.ttest_ind(y, x, axis=1, equal_var=each).statistic) for each in (True, False)]
    assert np.abs(found.statistic) == close(np.minimum(*both))
    assert set(welch(Moments.of_rows(x[:, :50]), arms[1], Level(), guard=True).test) == {"welch"}


@each_tail
@pytest.mark.parametrize(("m", "n"), [(1, 1), (8, 8), (3, 17), (12, 9)])
def test_fisher_on_every_table(m, n, tail):
    a, b = np.indices((m + 1, n + 1)).reshape(2, -1)
    found = fisher(Moments.of_counts(a, a * 0 + m), Moments.of_counts(b, b * 0 + n), Level(tail=tail))
    for total, seen, log_p in zip((a + b).tolist(), b.tolist(), found.log_pvalue, strict=True):
        ways = [math.comb(n, k) * math.comb(m, total - k) for k in range(total + 1)]
        extreme = {
            "left": ways[: seen + 1],
            "right": ways[seen:],
            "two": [w for w in ways if w <= ways[seen]],
        }
        truth = Fraction(sum(extreme[tail]), sum(ways)) if 0 < total < m + n else math.nan
        assert math.exp(log_p) == pytest.approx(truth, rel=1e-12, abs=0, nan_ok=True)


def test_fisher_far_below_the_smallest_double():
    found = fisher(Moments.of_counts([1000], [1020]), Moments.of_counts([20], [1020]), Level())
    ways = 2 * sum(math.comb(1020, k) ** 2 for k in range(21))
    assert found.log_pvalue == close([math.log(ways) - math.log(math.comb(2040, 1020))], 1e-13)


@pytest.mark.parametrize(
    ("a", "m", "b", "n"), [(7, 18, 8, 12), (850, 4470, 827, 4548), (1, 900, 2, 100), (9, 9, 4, 7)]
)
def test_z_and_the_intervals_of_proportions(a, m, b, n):
    found = z_test(Moments.of_counts([a], [m]), Moments.of_counts([b], [n]), Level())
    assert np.append(found.statistic, np.exp(found.log_pvalue)) == close(proportions_ztest([b, a], [n, m]))
    assert np.append(found.low, found.high) == close(confint_proportions_2indep(b, n, a, m, method="newcomb"))
    (low0, high0), (low1, high1) = (proportion_confint(*arm, method="wilson") for arm in ((a, m), (b, n)))
    p0, p1, least, most = a / m, b / n, 1 + found.lift_low[0], 1 + found.lift_high[0]
    assert p1 - least * p0 == pytest.approx(math.hypot(p1 - low1, least * (high0 - p0)))
    assert most * p0 - p1 == pytest.approx(math.hypot(high1 - p1, most * (p0 - low0)))


@each_tail
@pytest.mark.parametrize(
    ("a", "s", "b", "t"), [(60, 514.7, 30, 543.1), (0, 1, 4, 2), (5, 3, 0, 1), (6, 2, 6, 2)]
)
def test_poisson_rates(a, s, b, t, tail):
    found = poisson(tuple(np.array([[a], [b]], float)), tuple(np.array([[s], [t]], float)), Level(tail=tail))
    truth = stats.binomtest(b, a + b, t / (s + t), ALTERNATIVES[tail])
    assert np.exp(found.log_pvalue) == close([truth.pvalue])
    ratios = [p / (1 - p) * s / t if p < 1 else math.inf for p in truth.proportion_ci()]
    assert 1 + np.append(found.lift_low, found.lift_high) == close(ratios, 1e-8)


@each_tail
@pytest.mark.parametrize("sizes", [(1, 4), (14, 9), (49, 20), (50, 20)])
def test_mann_whitney_treats_each_row_by_itself(sizes, tail):
    x, y = samples(*sizes)
    x[::2], y[::2] = x[::2].round(), y[::2].round()
    y[3, 0] = np.nan
    found = mann_whitney(Ranks.of_rows(x, y), Level(tail=tail))
    values = np.hstack([x, y])
    rows, places = np.indices(values.shape).reshape(2, -1)
    grouped = mann_whitney(Ranks.of_groups(values.ravel(), places >= sizes[0], rows, 25), Level(tail=tail))
    assert np.array_equal(grouped.log_pvalue, found.log_pvalue)
    for row in range(25):
        treated = y[row][~np.isnan(y[row])]
        is_exact = sizes[0] < 50 and len({*x[row], *treated}) == sizes[0] + len(treated)
        method = "exact" if is_exact else "asymptotic"
        truth = stats.mannwhitneyu(treated, x[row], alternative=ALTERNATIVES[tail], method=method)
        assert np.array([found.statistic[row], math.exp(found.log_pvalue[row])]) == close(truth)
