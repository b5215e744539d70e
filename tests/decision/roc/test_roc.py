import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hyptool

SMOKE = {"h0": "normal(0, 3)", "h1": "normal(8, 3)"}


def area_of_masses(f0, f1):
    """P(L under H1 > L under H0), with half the ties."""
    pairs = list(zip(f0, f1, strict=True))
    return sum(
        a0 * b1 * (1 if b1 * a0 > a1 * b0 else Fraction(1, 2) if b1 * a0 == a1 * b0 else 0)
        for (a0, a1), (b0, b1) in itertools.product(pairs, pairs)
    )


@pytest.mark.parametrize(
    ("h0", "h1", "auc"),
    [
        ("normal(0, 3)", "normal(8, 3)", stats.norm.cdf(8 / 3 / math.sqrt(2))),
        ("normal(0, 1e-12)", "normal(-1e-12, 1e-12)", stats.norm.cdf(1 / math.sqrt(2))),
        ("normal(0, 1)", "normal(1e-7, 1)", stats.norm.cdf(1e-7 / math.sqrt(2))),
        ("normal(0, 1)", "normal(0, 1)", 0.5),
        ("normal(0, 1)", "normal(0, 2)", 2 / math.pi * math.atan(2)),
        ("laplace(0, 1)", "laplace(1, 1)", 1 - 0.75 / math.e),
        ("uniform(0, 1)", "uniform(0.5, 2)", 11 / 12),
        ("uniform(0, 1)", "uniform(2, 3)", 1),
        ("uniform(0, 1)", "beta(1, 0.1)", 1 / 1.1),
        ("exponential(1)", "exponential(2)", 2 / 3),
        ("rayleigh(1)", "rice(3, 1)", 1 - math.exp(-9 / 4) / 2),
        ("geometric(0.001)", "geometric(0.002)", (0.002 * 0.999 + 0.000001) / (1 - 0.999 * 0.998)),
    ],
)
def test_the_area_is_the_known_one(h0, h1, auc):
    result = hyptool.roc({"h0": h0, "h1": h1})
    assert abs(result.auc - auc) <= result.auc_error + 1e-15 < 3e-8
    assert result.auc == pytest.approx(auc, abs=1e-9)
    curve = result.curve
    assert (curve.p_fa[[0, -1]] == [0, 1]).all()
    assert (curve.p_detect[[0, -1]] == [0, 1]).all()
    assert (np.diff([curve.p_fa, curve.p_detect]) >= 0).all()
    assert (curve.threshold[1:] <= curve.threshold[:-1]).all()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=8))
def test_tables_with_ties_and_zeros(counts):
    f0, f1 = ([Fraction(n, sum(side)) for n in side] for side in zip(*counts, (1, 2), strict=True))
    laws = [{"dist": "table", "pmf": {f"k{i}": str(p) for i, p in enumerate(f)}} for f in (f0, f1)]
    result = hyptool.roc({"h0": laws[0], "h1": laws[1]})
    assert result.auc == pytest.approx(float(area_of_masses(f0, f1)), abs=1e-13)
    levels = {b / a if a else math.inf for a, b in zip(f0, f1, strict=True) if a or b}
    assert len(result.points) == len(levels) + 1


@pytest.mark.parametrize("with_a_count", [False, True])
def test_tables_of_many_outcomes(with_a_count):
    size = 300 if with_a_count else 3000
    counts = np.random.default_rng(0).integers(1, 1000, (2, size))
    masses = counts / counts.sum(axis=1, keepdims=True)
    laws = [{"dist": "table", "pmf": {x: f"{n}/{row.sum()}" for x, n in enumerate(row)}} for row in counts]
    if with_a_count:
        laws[1] = {"dist": "mixture", "of": [laws[1], "poisson(40)"], "weights": [0.5, 0.5]}
        masses[1] = (masses[1] + stats.poisson.pmf(np.arange(size), 40)) / 2
    f0, f1 = masses[:, np.argsort(masses[1] / masses[0])]
    result = hyptool.roc({"h0": laws[0], "h1": laws[1]})
    assert result.auc == pytest.approx(f1 @ (np.cumsum(f0) - f0 / 2), abs=result.auc_error + 1e-12)


def test_many_samples_and_features():
    spread = hyptool.roc({"h0": "normal(0, 1)", "h1": "normal(0, 1.5)", "samples": 5})
    assert spread.auc == pytest.approx(stats.f.cdf(2.25, 5, 5), abs=1e-8)
    chances = [(Fraction(k, 10), Fraction(k + 3, 11)) for k in range(1, 6)]
    features = {
        f"f{i}": {"h0": f"bernoulli({p})", "h1": f"bernoulli({q})"} for i, (p, q) in enumerate(chances)
    }
    f0, f1 = (
        [math.prod(each) for each in itertools.product(*((p, 1 - p) for p in side))]
        for side in zip(*chances, strict=True)
    )
    assert hyptool.roc({"features": features}).auc == pytest.approx(float(area_of_masses(f0, f1)), abs=1e-8)


def test_a_sum_of_labels_has_one_row_for_each_corner():
    h0, h1 = "table({a: 0.5, b: 0.3, c: 0.2})", "table({a: 0.1, b: 0.3, c: 0.4, d: 0.2})"
    curve = hyptool.roc({"h0": h0, "h1": h1, "samples": 4}).curve
    assert len(curve.p_fa) == math.comb(6, 2) + 2  # the counts of a, b and c; any d; and the origin


def test_each_row_is_the_rule_at_its_threshold():
    curve = hyptool.roc(SMOKE).curve
    x = 4 + 9 / 8 * curve.threshold
    assert curve.p_fa == pytest.approx(stats.norm.sf(x, 0, 3), rel=1e-11, abs=0)
    assert np.exp(curve.log_miss) == pytest.approx(stats.norm.cdf(x, 8, 3), rel=1e-11, abs=0)


@pytest.mark.parametrize("pair", [SMOKE, {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)"}])
def test_the_rows_are_dense_on_both_axes(pair):
    curve = hyptool.roc(pair).curve
    assert curve.p_fa[1] < 1e-14
    assert np.diff(np.log10(curve.p_fa[1:])).max() < 0.25
    assert np.diff([curve.p_fa, curve.p_detect]).max() < 0.02


def test_the_command(shell, tmp_path):
    (tmp_path / "s.yaml").write_text("h0: normal(0, 1)\nh1: normal(90, 1)\n")
    rows = shell("hyptool roc s.yaml").stdout.splitlines()
    assert rows[:2] == ["p_fa,p_detect,log_threshold,p_miss", "0,0,inf,1"]
    assert int(rows[2].split(",")[0].partition("e")[2]) < -2000
    document = json.loads(
        shell("hyptool roc s.yaml --set h1.mean=1 -o r.json.gz && gunzip < r.json.gz").stdout
    )
    assert document["auc"] == pytest.approx(stats.norm.cdf(math.sqrt(0.5)))
    assert document["points"][-1] == {"p_fa": 1, "p_detect": 1, "log_threshold": "-inf", "p_miss": 0}
    chart = shell("hyptool roc s.yaml --format table", PYTHONIOENCODING="ascii").stdout
    assert "AUC 1" in chart
    assert "****" in chart


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"h0": "normal(0, 1)"}, "needs h1"),
        ({"h0": "normal(1e15, 1e-3)", "h1": "normal(1000000000000000.002, 1e-3)"}, "nearer origin"),
        ({"h0": "normal(0, 1)", "h1": "normal(1e9, 1)"}, "less extreme"),
    ],
)
def test_refusals(spec, reason):
    with pytest.raises(hyptool.HyptoolError, match=reason):
        hyptool.roc(spec)
