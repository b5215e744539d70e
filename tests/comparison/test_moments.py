from fractions import Fraction

import numpy as np
import pytest

from hyptool.comparison.moments import Moments


def exact_moments(values):
    values = [Fraction(value) for value in values[~np.isnan(values)]]
    mean = sum(values) / len(values)
    return len(values), mean, *(sum((value - mean) ** power for value in values) for power in (2, 3))


@pytest.mark.parametrize("arms", [2, 7])
@pytest.mark.parametrize("offset", [0, 1e9, -1e12])
def test_pooled_batches_match_exact_fractions(arms, offset):
    random = np.random.default_rng(arms)
    values, groups = offset + random.lognormal(size=600), random.integers(arms, size=600)
    values[::17] = np.nan
    batches = np.split(np.arange(600), [1, 1, 3, 250])
    parts = [Moments.of_groups(values[rows], groups[rows], arms) for rows in batches]
    found = Moments.concatenated(parts).pooled(np.tile(np.arange(arms), len(parts)), arms)
    truths = [exact_moments(values[groups == arm]) for arm in range(arms)]
    assert np.column_stack([found.count, found.mean, found.squares, found.cubes]) == pytest.approx(
        np.array(truths, float), rel=1e-12
    )
    assert found[[1]].mean_minus(found[[0]]) == pytest.approx([truths[1][1] - truths[0][1]], rel=1e-12)


@pytest.mark.parametrize("arms", [2, 7])
@pytest.mark.parametrize("values", [[0, 1, 1], [1, 0, 2], [5, 4, 1], [9.99, 5, 30], [0, -3, 8], [2, 3, 3]])
def test_values_away_from_the_commonest_are_counted(arms, values):
    random = np.random.default_rng(arms)
    for size in range(3 * arms, 160 * arms, 9 * arms):
        rows, groups = random.choice([*values, np.nan], size, p=[0.7, 0.1, 0.1, 0.1]), np.arange(size) % arms
        batches = np.split(np.arange(size), [3, 20, size * 2 // 3 + 20])
        parts = [Moments.of_groups(rows[each], groups[each], arms, extremes=True) for each in batches]
        found = Moments.concatenated(parts).pooled(np.tile(np.arange(arms), 4), arms)
        for arm in np.flatnonzero(found.count > 3):
            counts = np.unique(rows[(groups == arm) & ~np.isnan(rows)], return_counts=True)[1]
            assert min(found.uncommon[arm], 20) == min(counts.sum() - counts.max(), 20)


def test_equal_values_have_no_variance_at_all():
    assert not Moments.of_groups(np.full(700, 0.1), np.arange(700) % 7, 7).squares.any()
    assert not Moments.of_rows(np.full((2, 77), 0.1)).squares.any()


def test_counts_give_the_moments_of_their_rows():
    counted, listed = Moments.of_counts([3], [10]), Moments.of_rows(np.array([[1.0] * 3 + [0.0] * 7]))
    for name, value in vars(listed).items():
        assert getattr(counted, name) == pytest.approx(value)
