"""The umbrella rule against exact binomial sums, and its promise against simulation."""

from fractions import Fraction
from math import comb

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.decision.empirical.umbrella import rows_needed, safe_rank
from hyptool.spec.reader import load

LAWS = {
    "continuous": stats.norm(),
    "heavy-tailed": stats.cauchy(),
    "heavily tied": stats.poisson(3),
    "mostly zero": stats.binom(3, 0.02),
}


def broken(rank, rows, alpha):
    return sum(comb(rows, j) * alpha**j * (1 - alpha) ** (rows - j) for j in range(rank))


@pytest.mark.parametrize("alpha", ["1/2", "1/10", "1/20", "9/10"])
@pytest.mark.parametrize("confidence", ["1/2", "19/100", "3/4", "19/20", "999999/1000000"])
def test_the_rank_is_the_largest_that_keeps_the_confidence(alpha, confidence):
    alpha, confidence = Fraction(alpha), Fraction(confidence)
    for rows in (1, 2, 3, 7, 58, 59, 101):  # several of these meet the confidence exactly
        rank = int(safe_rank(rows, alpha, confidence)[0].item())
        assert broken(rank, rows, alpha) <= 1 - confidence < broken(rank + 1, rows, alpha)
    for rank in (1, 2):
        needed = rows_needed(rank, alpha, confidence)
        assert broken(rank, needed, alpha) <= 1 - confidence < broken(rank, needed - 1, alpha)


@pytest.mark.parametrize(("rows", "alpha"), [(10**7, 1e-3), (10**7, 1e-6), (10**9, 0.05)])
def test_the_rank_among_many_rows(rows, alpha):
    rank = safe_rank(rows, Fraction(str(alpha)), Fraction(19, 20))[0].item()
    assert stats.binom.cdf(rank - 1, rows, alpha) <= 0.05 < stats.binom.cdf(rank, rows, alpha)


def true_p_fa(law, region):
    return sum(
        law.sf(piece.low) if piece.high is None else law.cdf(np.nextafter(piece.high, -np.inf))
        for piece in region
    )


@pytest.mark.parametrize(
    ("name", "tail"), [*((name, "right") for name in LAWS), ("heavy-tailed", "two"), ("heavily tied", "left")]
)
def test_alpha_is_kept_with_the_stated_confidence(name, tail):
    law, random, trials = LAWS[name], np.random.default_rng(11), 250
    exceeded = 0
    for scores in law.rvs((trials, 200), random_state=random):
        problem = load({"data": {"score": scores}, "tail": tail, "confidence": 0.8})
        rule = problem.model.significance_rule(problem.tail, Fraction(1, 20), False).rule()
        exceeded += true_p_fa(law, rule.reject) > 0.05
    assert exceeded <= stats.binom.isf(1e-3, trials, 0.2)
    if name in ("continuous", "heavy-tailed"):  # and it is no stricter than it must be
        rank = 6 if tail == "two" else 7
        assert stats.binomtest(int(exceeded), trials, stats.binom.cdf(rank - 1, 200, 0.05)).pvalue > 1e-3


def test_too_few_rows_name_the_number_needed():
    spec = {"data": {"score": np.arange(58)}, "alpha": 0.05}
    with pytest.raises(hyptool.HyptoolError, match=r"at least 59 H0 rows, but data has 58"):
        hyptool.design(spec)
    with pytest.raises(hyptool.HyptoolError, match="at least 93 H0 rows"):
        hyptool.design(spec | {"tail": "two"})
    with pytest.raises(hyptool.HyptoolError, match="over 1e15 H0 rows"):
        hyptool.design(spec | {"alpha": "1e-400"})


@pytest.mark.parametrize("tail", ["right", "left", "two"])
def test_conformal_pvalues_count_the_scores_at_least_as_extreme(tail):
    reference = np.random.default_rng(2).integers(0, 30, 99).astype(float)
    values = np.array([-np.inf, *np.arange(-1, 31, 0.5), np.inf])
    right, left = (
        (1 + compare(reference, values[:, None]).sum(axis=1)) for compare in (np.greater_equal, np.less_equal)
    )
    expected = {"right": right, "left": left, "two": np.minimum(2 * np.minimum(left, right), 100)}[tail]
    result = hyptool.pvalue(values, spec={"data": {"score": reference}, "tail": tail, "alpha": 0.02})
    np.testing.assert_allclose(result.pvalue, expected / 100, rtol=1e-14)
    assert result.significant.tolist() == (expected <= 2).tolist()
