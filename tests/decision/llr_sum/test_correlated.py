"""The errors of rules on mvnormal columns, against mpmath, where doubles find them hard."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.spec.reader import load


def spec_of(cov0, cov1, mean1, **more):
    h0 = {"dist": "mvnormal", "mean": [0] * len(mean1), "cov": cov0}
    return {"h0": h0, "h1": {"dist": "mvnormal", "mean": mean1, "cov": cov1}, **more}


def correlated(r, sd=1):
    return [[sd * sd, Fraction(r) * sd], [Fraction(r) * sd, 1]]


def exactly(rows):
    fractions = [[Fraction(str(value)) for value in row] for row in rows]
    return mpmath.matrix([[mpmath.mpf(x.numerator) / x.denominator for x in row] for row in fractions])


def parabolas(spec, hypothesis):
    """log L is the sum of a (w - vertex)^2 + c over independent standard normals w: each (a, vertex, c)."""
    whitening = mpmath.cholesky(exactly(spec["h0"]["cov"])) ** -1
    ratios, axes = mpmath.eigsy(whitening * exactly(spec["h1"]["cov"]) * whitening.T)
    shifts = axes.T * whitening * exactly([spec["h1"]["mean"]]).T
    for ratio, shift in zip(ratios, shifts, strict=True):
        a, vertex = (1 - 1 / ratio) / 2, shift / (1 - ratio)
        c = -mpmath.log(ratio) / 2 - shift**2 / (2 * ratio) - a * vertex**2
        yield (a * ratio, (vertex - shift) / mpmath.sqrt(ratio), c) if hypothesis else (a, vertex, c)


def true_tail(spec, hypothesis, t):
    """For two columns: P(log L > t) under H0, or P(log L <= t) under H1, integrating over one coordinate."""
    with mpmath.workdps(30):
        (a, vertex, c), (a2, vertex2, c2) = sorted(parabolas(spec, hypothesis), key=lambda each: abs(each[0]))
        room = t - c - c2

        def given(w):
            reach = mpmath.sqrt(max((room - a * (w - vertex) ** 2) / a2, 0))
            if (a2 > 0) != bool(hypothesis):
                return mpmath.npdf(w) * (mpmath.ncdf(vertex2 - reach) + mpmath.ncdf(-vertex2 - reach))
            return mpmath.npdf(w) * (mpmath.ncdf(reach - abs(vertex2)) - mpmath.ncdf(-reach - abs(vertex2)))

        kinks = [vertex + side * mpmath.sqrt(abs(room / a)) for side in (-1, 0, 1)]
        return float(mpmath.quad(given, sorted([-14, -5, 0, 5, 14, *(w for w in kinks if abs(w) < 14)])))


def check(spec, design, worst):
    t = design.reject[0].low
    assert design.relative_error < worst
    for hypothesis, rate in enumerate((design.p_fa, design.p_miss)):
        assert rate == pytest.approx(true_tail(spec, hypothesis, t), rel=design.relative_error + 1e-11, abs=0)


@pytest.mark.parametrize(
    ("r", "rule"),
    [("0.999", "ml"), ("0.999", "minimax"), ("0.9999", "neyman-pearson"), ("0.999999", "map")],
)
def test_closely_correlated_columns(r, rule):
    spec = spec_of(correlated(r), correlated(r, 2), [0, 0.5], alpha=1e-6, priors={"h1": 0.01})
    check(spec, hyptool.design(spec, rule)[rule], 1e-6)


@pytest.mark.parametrize("ratio", [4e-5, 1e-8])
@pytest.mark.parametrize("mean", [[0, 0], [0.7, -1]])
def test_a_region_at_the_very_edge_of_llr(ratio, mean):
    spec = spec_of(correlated("0.3"), [[ratio, 0], [0, 0.5]], mean)
    with mpmath.workdps(30):
        edge = float(sum(c for *_, c in parabolas(spec, 0)))
    check(spec, hyptool.design(spec | {"reject": f"llr > {edge - 1e-6!r}"}, "given")["given"], 1e-6)


def test_a_threshold_at_the_pole_of_the_density():
    spec = spec_of(correlated(0), [[2, 0], [0, 0.5]], [0, 0])
    design = hyptool.design(spec, "ml")["ml"]
    assert design.p_fa == pytest.approx(2 / np.pi * np.arctan(0.5**0.5), rel=1e-12)


@pytest.mark.parametrize(("columns", "samples"), [(1, 1), (3, 7), (101, 2)])
def test_proportional_covariances_give_a_chi_square(columns, samples):
    cov = np.where(np.eye(columns), 1000, 999 if columns < 100 else 500)
    spec = spec_of(cov.tolist(), (2 * cov).tolist(), [0] * columns, samples=samples, alpha=1e-30)
    design, df = hyptool.design(spec, "neyman-pearson")["neyman-pearson"], columns * samples
    assert design.power == pytest.approx(stats.chi2.sf(stats.chi2.isf(1e-30, df) / 2, df), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_random_covariances_agree_with_simulation(seed):
    random = np.random.default_rng(seed)
    columns = int(random.integers(2, 7))
    root = random.normal(size=(columns, columns)) + 10.0 ** (seed % 3)
    other = root @ (np.eye(columns) + random.normal(size=root.shape) * 10.0 ** -(seed % 4))
    mean = (root @ random.normal(size=columns) / 3).tolist()
    spec = spec_of(
        (root @ root.T).tolist(), (other @ other.T).tolist(), mean, samples=1 + seed // 4, alpha=0.1
    )
    result = hyptool.simulate(spec, 50_000, level=0.99999)
    assert len(result.designs) == 3
    assert all(design.p_fa.agrees and design.p_miss.agrees for design in result.designs)


def test_many_p_values_at_once_are_those_of_a_few():
    summed = load(spec_of(correlated("0.9"), correlated("-0.2", 2), [1, 0])).model.statistic.rules
    llr = np.random.default_rng(0).normal(2, 1, 10_000)
    assert summed.log_pvalue(llr)[:300] == pytest.approx(summed.log_pvalue(llr[:300]), rel=1e-7)


def test_a_change_along_one_direction_leaves_llr_bounded():
    cov = np.array([[10, 3, 1], [3, 10, 2], [1, 2, 10]])
    spec = spec_of(
        cov.tolist(), (cov - np.outer([1, 2, 1], [1, 2, 1])).tolist(), [0] * 3, priors={"h1": 0.01}
    )
    design = hyptool.design(spec, "map")["map"]
    assert (design.p_fa, design.p_miss) == (0, 1)
