"""The rules recall, precision and capacity, from a spec to their figures."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.errors import HyptoolError

SHIFT = {"h0": "normal(0, 1)", "h1": "normal(2, 1)", "priors": {"h1": 0.02}}
COINS = {
    "a": {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.5)"},
    "b": {"h0": "bernoulli(0.2)", "h1": "bernoulli(0.6)"},
}


def only(spec, rule, **keys):
    return hyptool.design(spec | keys, rule)[rule]


@pytest.mark.parametrize("miss", ["0.7", "0.1", "1e-20"])
def test_recall_keeps_its_digits_near_one(miss):
    design = only(SHIFT, "recall", recall=1 - Fraction(miss))
    assert design.reject[0].low == pytest.approx(stats.norm.ppf(float(miss), 2), rel=1e-10)


def test_a_capacity_may_be_a_frequency():
    cut = only(SHIFT, "capacity", rate="10000/day", capacity="50/day").reject[0].low
    assert 0.98 * stats.norm.sf(cut) + 0.02 * stats.norm.sf(cut, 2) == pytest.approx(0.005, rel=1e-10)


@pytest.mark.parametrize(
    ("model", "highest_ratio"),
    [
        ({"h0": "binomial(3, 0.2)", "h1": "binomial(3, 0.4)"}, 8),
        ({"h0": "normal(0, 2)", "h1": "normal(0, 1)"}, 2),
        ({"h0": "laplace(0, 1)", "h1": "laplace(1, 1)"}, np.e),
        ({"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "samples": 2}, np.e**2),
        ({"h0": "exponential(mean=3)", "h1": "exponential(mean=1)"}, 3),
        ({"features": COINS}, 15),
    ],
)
def test_a_precision_out_of_reach_gives_the_best(model, highest_ratio):
    spec = model | {"priors": {"h1": 0.1}}
    best = highest_ratio / (highest_ratio + 9)
    with pytest.raises(HyptoolError, match=f"best reachable is {best:.6g}"):
        only(spec, "precision", precision=0.9)
    assert only(spec, "precision", precision=best - 0.01).precision == pytest.approx(best - 0.01, rel=1e-5)


def test_the_best_precision_itself_is_reached():
    assert only({"features": COINS}, "precision", priors={"h1": 0.1}, precision="5/8").power == pytest.approx(
        0.3
    )
    counts = {"h0": "binomial(3, 0.2)", "h1": "binomial(3, 0.4)", "priors": {"h1": 0.1}}
    assert only(counts, "precision", precision="8/17").power == pytest.approx(0.064)


@pytest.mark.parametrize("rule", ["recall", "precision", "capacity"])
@pytest.mark.parametrize("laws", [{}, {"h0": "poisson(3)", "h1": "poisson(8)"}])
def test_a_sweep_meets_each_constraint(rule, laws):
    targets = np.linspace(0.1, 0.9, 9)
    swept = hyptool.sweep(SHIFT | laws | {rule: 0.5}, {rule: "0.1:0.9:9"}, rule)
    figure = {"recall": swept.power, "precision": swept.precision, "capacity": swept.p_alarm}[rule]
    assert figure == pytest.approx(targets, rel=1e-8)


def test_a_constraint_out_of_reach_is_an_error_even_if_its_rule_is_not_named():
    with pytest.raises(HyptoolError, match="best reachable"):
        hyptool.design({"features": COINS, "priors": {"h1": 0.1}, "precision": 0.9})


def test_size_passes_over_samples_too_few_for_the_precision():
    def power(n):
        fa, hit = (stats.binom.sf(np.arange(n), n, p) for p in (0.2, 0.4))
        return hit[0.1 * hit >= 9 * 0.9 * fa].max(initial=0)

    spec = {"h0": "bernoulli(0.2)", "h1": "bernoulli(0.4)", "priors": {"h1": 0.1}, "precision": 0.9}
    found = hyptool.size(spec, power=0.8, rule="precision")
    assert found.samples == next(n for n in range(1, 200) if power(n) >= 0.8)


def test_a_recall_that_infinite_llr_alone_meets(tmp_path):
    features = {
        "a": {"h0": "uniform(0, 2)", "h1": "uniform(1, 3)"},
        "b": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"},
    }
    designs = hyptool.design({"features": features, "recall": 0.3}, "recall")
    hyptool.save_rule(designs, tmp_path / "rule.yaml")
    for design in (*designs, *hyptool.design(tmp_path / "rule.yaml")):
        assert (design.p_fa, design.power) == (0, pytest.approx(0.5))
    assert hyptool.decide(tmp_path / "rule.yaml", [[1.5, 9], [2.5, 0]]).alarm.tolist() == [False, True]


def test_roc_has_precision_only_with_priors():
    point = hyptool.roc(SHIFT).points[40]
    assert point["precision"] == pytest.approx(1 / (1 + 49 * point["p_fa"] / point["p_detect"]))
    assert "precision" not in hyptool.roc(SHIFT | {"priors": None}).columns()


@pytest.mark.parametrize("seed", range(20))
def test_constraints_on_a_file_agree_with_trying_every_cut(seed):
    random = np.random.default_rng(seed)
    label = np.arange(60) % 3 == 0
    score = np.round(random.normal(2.0 * label), 1)
    sign = (-1) ** seed
    spec = {"data": {"score": sign * score, "label": label}, "tail": "right" if sign > 0 else "left"}
    cuts = [(int((score >= cut).sum()), int(label[score >= cut].sum())) for cut in np.unique(score)]
    tenths = int(random.integers(2, 9))
    allowed = {
        "precision": [hits for alarms, hits in cuts if 10 * hits >= tenths * alarms],
        "capacity": [hits for alarms, hits in cuts if alarms <= 6 * tenths],
    }
    for rule, hits in allowed.items():
        design = only(spec, rule, **{rule: tenths / 10})
        assert design.counts.misses == 20 - max(hits)
        assert design.decider.rejects(sign * score).sum() == max(hits) + design.counts.false_alarms


def test_recall_on_a_file_takes_the_highest_safe_rank():
    spec = {"data": {"score": np.arange(400.0), "label": np.arange(400) % 2}}
    rank = max(k for k in range(1, 200) if stats.binom.cdf(k - 1, 200, 0.1) <= 0.05)
    design = only(spec, "recall", recall=0.9)
    assert (design.counts.misses, design.reject[0].low) == (rank - 1, 2 * rank - 1)
    with pytest.raises(HyptoolError, match="at least 299 H1 rows"):
        only(spec, "recall", recall=0.99)
