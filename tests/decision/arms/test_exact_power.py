"""The size and power of a test of two arms, against enumeration and SciPy."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from hyptool.comparison.inference import TAILS, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import TESTS_OF_MOMENTS
from hyptool.decision.arms import count_power, t_power
from hyptool.decision.arms.count_power import BinomialArm, log_count_chances
from hyptool.decision.arms.critical_counts import critical_counts


def rejected(test, counts, sizes, level):
    arms = [Moments.of_counts(x, np.full(x.shape, n)) for x, n in zip(counts, sizes, strict=True)]
    return level.rejects(TESTS_OF_MOMENTS[test](*arms, level).log_pvalue)


def enumerated(test, control, treatment, level):
    x0, x1 = np.indices([control.size + 1, treatment.size + 1]).reshape(2, -1)
    rejects = rejected(test, (x0, x1), (control.size, treatment.size), level)
    logs = stats.binom.logpmf(x0, *control) + stats.binom.logpmf(x1, *treatment)
    return [np.logaddexp.reduce(logs[side], initial=-np.inf) for side in (rejects, ~rejects)]


@pytest.mark.parametrize("test", TESTS_OF_MOMENTS)
@pytest.mark.parametrize("seed", range(12))
def test_rates_agree_with_every_pair_of_counts_put_to_the_test(test, seed):
    random = np.random.default_rng(seed)
    sizes = random.choice([2, 5, 12, 31, 40, 77, 150], 2).tolist()
    rates = random.choice([0, 0.001, 0.03, 0.2, 0.5, 0.6, 0.97, 1], 2).tolist()
    level = Level(random.choice([0.5, 0.05, 0.05, 0.001, 1e-9]), TAILS[seed % 3])
    arms = list(map(BinomialArm, sizes, rates))
    assert log_count_chances(test, *arms, level) == pytest.approx(enumerated(test, *arms, level), abs=1e-9)


def test_fisher_agrees_with_scipy():
    power = sum(
        stats.binom.pmf(x0, 12, 0.2) * stats.binom.pmf(x1, 18, 0.7)
        for x0 in range(13)
        for x1 in range(19)
        if stats.fisher_exact([[x0, 12 - x0], [x1, 18 - x1]]).pvalue <= 0.05
    )
    assert math.exp(
        log_count_chances("fisher", BinomialArm(12, 0.2), BinomialArm(18, 0.7), Level())[0]
    ) == pytest.approx(power)


@pytest.mark.parametrize("sizes", [(24_000, 24_000), (5000, 45_000), (45_000, 5001), (700, 900)])
@pytest.mark.parametrize("level", [Level(), Level(0.01, "left"), Level(1e-12)])
def test_critical_counts_by_recurrence_are_those_of_fishers_test(sizes, level):
    first = sum(sizes) // 5
    totals = np.arange(first, first + 1200.0)
    critical = critical_counts("fisher", *sizes, totals[0], totals[-1], level)
    for step, expected in enumerate([True, False]):
        counts = critical + step
        assert (rejected("fisher", (totals - counts, counts), sizes[::-1], level) == expected).all()


def test_a_miss_far_below_the_first_range_keeps_its_digits():
    arms = BinomialArm(300, 0.05), BinomialArm(400, 0.9)
    found = log_count_chances("z", *arms, Level())[1]
    assert found < -200
    assert found == pytest.approx(enumerated("z", *arms, Level())[1], abs=1e-9)


def test_too_long_a_sum_is_refused(monkeypatch):
    monkeypatch.setattr(count_power, "MOST_COUNTS", 100)
    with pytest.raises(ValueError, match="fewer samples"):
        log_count_chances("z", BinomialArm(5000, 0.5), BinomialArm(5000, 0.5), Level())


@pytest.mark.parametrize("size", [2, 30, 10**6])
def test_student_with_equal_sds_is_noncentral_t(size):
    df, shift = 2 * size - 2, 2.5
    arm = t_power.NormalArm(size, 1.0)
    log_power, _ = t_power.log_t_chances(
        "student", arm, arm, -shift * math.sqrt(2 / size), Level(0.01, "left")
    )
    assert math.exp(log_power) == pytest.approx(stats.nct.sf(stats.t.isf(0.01, df), df, shift), rel=1e-8)


@pytest.mark.parametrize(("n0", "n1", "sd1", "difference"), [(2, 2, 1, 0), (3, 40, 0.2, 2), (25, 4, 5, -6)])
def test_welch_agrees_with_an_integral_over_the_ratio_of_the_variances(n0, n1, sd1, difference):
    df, error = n0 + n1 - 2, math.sqrt(1 / n0 + sd1**2 / n1)

    def power_at(quantile):
        share = stats.beta.ppf(quantile, (n0 - 1) / 2, (n1 - 1) / 2)
        v0, v1 = share / (n0 - 1) / n0, sd1**2 * (1 - share) / (n1 - 1) / n1
        welch_df = (v0 + v1) ** 2 / (v0**2 / (n0 - 1) + v1**2 / (n1 - 1))
        critical = stats.t.isf(0.025, welch_df) * math.sqrt((v0 + v1) * df) / error
        return stats.ncf.sf(critical**2, 1, df, (difference / error) ** 2 + 1e-300)

    expected = integrate.tanhsinh(np.vectorize(power_at), 0, 1, rtol=1e-9).integral
    found = t_power.log_t_chances(
        "welch", t_power.NormalArm(n0, 1), t_power.NormalArm(n1, sd1), difference, Level()
    )
    assert np.exp(found) == pytest.approx([expected, 1 - expected], rel=1e-7)
