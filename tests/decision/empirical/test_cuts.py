"""The best cut against brute force, and the ROC curve against scikit-learn."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import hyptool
from hyptool.decision.criteria import CRITERIA
from hyptool.numerics.exact import as_batch
from hyptool.spec.reader import load

SCORES = st.lists(
    st.sampled_from([-math.inf, -2.5, -0.0, 0.0, 0.1, 0.3, 1, 2, 7, math.inf]), min_size=1, max_size=12
)


def spec_of(h0, h1, **keys):
    labels = np.repeat([0, 1], [len(h0), len(h1)])
    return {"data": {"score": np.concatenate([h0, h1]), "label": labels}, **keys}


@settings(max_examples=120)
@given(SCORES, SCORES, st.integers(0, 4), st.integers(1, 4), st.integers(0, 4), st.sampled_from([1, -1]))
def test_each_rule_is_the_best_cut_with_the_fewest_alarms(h0, h1, false_alarm, miss, quarters, way):
    h0, h1, p1 = np.array(h0, float), np.array(h1, float), Fraction(quarters, 4)
    losses = {
        "ml": lambda fa, missed: fa + missed,
        "map": lambda fa, missed: (1 - p1) * fa + p1 * missed,
        "min-cost": lambda fa, missed: (1 - p1) * false_alarm * fa + p1 * miss * missed,
        "minimax": max,
        "minimax-cost": lambda fa, missed: max(false_alarm * fa, miss * missed),
    }
    cuts = [(int((way * h0 > way * cut).sum()), int((way * h1 > way * cut).sum())) for cut in {*h0, *h1}]
    keys = {"priors": {"h1": p1}, "costs": {"false_alarm": false_alarm, "miss": miss}}
    for design in hyptool.design(
        spec_of(h0, h1, tail="right" if way > 0 else "left", **keys), losses
    ).designs:
        loss = losses[design.rule]
        *_, best = min(
            (loss(Fraction(fa, len(h0)), 1 - Fraction(hits, len(h1))), fa + hits, (fa, hits))
            for fa, hits in cuts
        )
        assert (design.counts.false_alarms, len(h1) - design.counts.misses) == best
        assert (design.decider.rejects(h0).sum(), design.decider.rejects(h1).sum()) == best
        assert design.p_fa == pytest.approx(best[0] / len(h0), rel=design.relative_error)


def test_a_given_region_is_counted_with_its_intervals():
    spec = spec_of(np.arange(100.0), np.arange(80.0, 120), reject="score >= 95 or x < 2", confidence=0.9)
    design = hyptool.design(spec, "given")["given"]
    assert (design.counts.false_alarms, design.counts.misses, design.method) == (7, 15, "empirical")
    assert design.p_fa_interval == pytest.approx(stats.binomtest(7, 100).proportion_ci(0.9), rel=1e-9)
    assert design.p_miss_interval == pytest.approx(stats.binomtest(15, 40).proportion_ci(0.9), rel=1e-9)
    assert design.p_err == pytest.approx(22 / 140)


@pytest.mark.parametrize("digits", [0, 1, 12])
@pytest.mark.parametrize("way", [1, -1])
def test_the_curve_is_that_of_scikit_learn(digits, way):
    random = np.random.default_rng(digits)
    spec = spec_of(*(random.normal(mean, 1, size).round(digits) for mean, size in ((0, 700), (1, 90))))
    labels, scores = spec["data"]["label"], way * spec["data"]["score"]
    curve = load(spec | {"tail": "right" if way > 0 else "left"}).model.roc()
    p_fa, p_detect, at_least = roc_curve(labels, scores, drop_intermediate=False)
    np.testing.assert_allclose([curve.p_fa, curve.p_detect], [p_fa, p_detect], rtol=1e-15)
    assert (way * curve.threshold).tolist() == [*at_least[1:], -math.inf]
    assert curve.auc == pytest.approx(roc_auc_score(labels, scores), rel=1e-14)


def test_a_long_curve_is_thinned_but_stays_exact():
    random = np.random.default_rng(5)
    h0, h1 = random.normal(0, 1, 60_000), random.normal(2, 1, 15_000)
    spec = spec_of(h0, h1)
    curve = load(spec).model.roc()
    assert len(curve.p_fa) < 4000
    assert curve.auc == pytest.approx(roc_auc_score(spec["data"]["label"], spec["data"]["score"]), rel=1e-14)
    assert max(np.diff(curve.p_fa).max(), np.diff(curve.p_detect).max()) < 0.0011
    assert set(range(40)) <= set((curve.p_fa * len(h0)).round())
    for place in range(0, len(curve.p_fa), 50):
        cut = curve.threshold[place]
        assert (curve.p_fa[place], curve.p_detect[place]) == ((h0 > cut).mean(), (h1 > cut).mean())


@pytest.mark.parametrize(
    ("rule", "key", "values"),
    [
        ("neyman-pearson", "alpha", [0.02, 0.1, 0.5]),
        ("significance", "confidence", [0.5, 0.9, 0.99]),
        ("map", "priors.h1", [0, 0.1, 0.25, 0.5, 1]),
        ("min-cost", "costs.miss", [0, 0.3, 1, 2, 7, 1000]),
        ("minimax-cost", "costs.false_alarm", [0, 0.3, 1, 2, 7, 1000]),
    ],
)
def test_many_values_at_once_agree_with_each_alone(rule, key, values):
    random = np.random.default_rng(8)
    spec = spec_of(
        random.poisson(5, 300), random.poisson(9, 100), alpha=0.05, costs={"false_alarm": 1, "miss": 3}
    )
    together = CRITERIA[rule].solve(load(spec, {key: as_batch(values)}))
    designs = [hyptool.design(spec, rule, {key: value})[rule] for value in values]
    alone, cuts = zip(*((each.p_fa, each.reject[0].ends()[0]) for each in designs), strict=True)
    sure = ~np.broadcast_to(together.near_tie, len(values))
    assert together.threshold[sure].tolist() == np.array(cuts)[sure].tolist()
    assert sure.sum() >= len(values) - 2
    np.testing.assert_allclose(np.exp(together.rates.log_fa)[sure], np.array(alone)[sure], rtol=1e-12)


def test_a_cut_lies_at_a_score_even_where_alarming_on_all_is_cheaper():
    spec = spec_of([0, 0, 1, 2], [0, 2, 3], costs={"false_alarm": 1, "miss": 100})
    result = hyptool.design(spec, ["ml", "min-cost"])
    assert result["min-cost"].reject[0].low == 1
    assert [note[:12] for note in result.notes if "alarm on every row" in note] == ["For min-cost"]


def test_a_score_that_never_varies_raises_no_alarm():
    for design in hyptool.design(spec_of([4, 4], [4, 4, 4])).designs:
        assert (design.reject[0].low, design.power) == (4, 0)


def test_a_small_miss_rate_on_the_curve_keeps_its_digits():
    points = hyptool.roc(spec_of([0.5], np.arange(300_007.0))).points
    assert points[-2]["p_miss"] == 1 / 300_007
