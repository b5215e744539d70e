import itertools
import re

import numpy as np
import pytest
from scipy import optimize, stats

import hyptool
from hyptool import HyptoolError
from hyptool.report.vary import sweep
from tests.support.reports import report

SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05}
RULE_ROW = re.compile(r"^(\S+|  no coin) +(?:llr|score) (>=?) (\S+) ", re.MULTILINE)


def beyond(values, sign, threshold):
    return values >= float(threshold) if sign == ">=" else values > float(threshold)


def test_the_power_is_shown_and_without_priors_the_lookalikes_take_one_line():
    text = report(SHIFT, "neyman-pearson")
    assert re.search(r"P_Miss +Power", text)
    assert f"{stats.norm.sf(stats.norm.isf(0.05) - 1):.5g}" in text
    assert len([line for line in text.splitlines() if "P[" in line]) == 1
    assert "sound alike" in report(SHIFT | {"priors": {"h1": 0.1}}, "neyman-pearson")


@pytest.mark.parametrize("seed", range(4))
def test_a_short_threshold_on_a_lattice_alarms_on_the_same_cells(seed):
    chances = np.random.default_rng(seed).integers(5, 95, (10, 2)) / 100
    features = {
        f"f{k}": {"h0": f"bernoulli({p})", "h1": f"bernoulli({q})"} for k, (p, q) in enumerate(chances)
    }
    spec = {"features": features, "alpha": 0.03, "randomize": False, "rule": ["neyman-pearson", "minimax"]}
    cells = np.array(list(itertools.product((0, 1), repeat=10)))
    p0, p1 = (stats.bernoulli(chances[:, h]).pmf(cells).prod(axis=1) for h in (0, 1))
    rows, designs = RULE_ROW.findall(report(spec)), hyptool.design(spec)
    assert len(rows) == 2
    for rule, sign, threshold in rows:
        assert len(threshold) <= 11
        assert p0[beyond(np.log(p1 / p0), sign, threshold)].sum() == pytest.approx(
            designs[rule].p_fa, rel=1e-9
        )


@pytest.mark.parametrize(("origin", "spread"), [(0, 1), (1, 1e-9), (-1e6, 1e-3)])
def test_a_short_threshold_on_a_file_alarms_on_the_same_rows(origin, spread):
    random = np.random.default_rng(0)
    labels = random.random(2000) < 0.2
    scores = origin + spread * (random.normal(size=2000) + 2 * labels)
    spec = {"data": {"score": scores, "label": labels}, "alpha": 0.05, "recall": 0.8}
    spec["costs"] = {"false_alarm": 1, "miss": 7}
    text, designs = report(spec), hyptool.design(spec)
    rows = RULE_ROW.findall(text)
    assert len(rows) == len(designs.designs)  # so no region wrapped
    for rule, sign, threshold in rows:
        assert (beyond(scores, sign, threshold) == designs[rule].decider.rejects(scores)).all()
    assert spread < 1 or "no score of the file changes sides" in text


def normal_risk(p1, false_alarm, miss):
    x, step = np.linspace(-30, 30, 60_001, retstep=True)
    return (
        step
        * np.minimum((1 - p1) * false_alarm * stats.norm.pdf(x), p1 * miss * stats.norm(1, 2).pdf(x)).sum()
    )


def poisson_risk(p1, false_alarm, miss):
    x = np.arange(100)
    return np.minimum(
        (1 - p1) * false_alarm * stats.poisson(3).pmf(x), p1 * miss * stats.poisson(6).pmf(x)
    ).sum()


def uniform_risk(p1, false_alarm, miss):
    return min((1 - p1) * false_alarm, p1 * miss / 2)


@pytest.mark.parametrize(
    ("h0", "h1", "bayes_risk"),
    [
        ("normal(0, 1)", "normal(1, 2)", normal_risk),
        ("poisson(3)", "poisson(6)", poisson_risk),
        ("uniform(0, 1)", "uniform(0, 2)", uniform_risk),
    ],
)
@pytest.mark.parametrize(("rule", "costs"), [("minimax", (1, 1)), ("minimax-cost", (2, 7))])
@pytest.mark.parametrize("randomize", [True, False])
def test_the_least_favourable_prior_has_the_highest_bayes_risk(h0, h1, bayes_risk, rule, costs, randomize):
    spec = {"h0": h0, "h1": h1, "costs": {"false_alarm": 2, "miss": 7}, "randomize": randomize}
    prior = hyptool.design(spec, rule)[rule].least_favourable_prior
    worst = optimize.minimize_scalar(lambda p1: -bayes_risk(p1, *costs), bounds=(0, 1), method="bounded")
    assert (prior.h0, prior.h1) == pytest.approx((1 - worst.x, worst.x), abs=5e-4)
    assert f"least favourable prior of {rule}: P(H0) = {prior.h0:.5g}," in report(spec, rule)
    assert hyptool.design(spec, "ml")["ml"].least_favourable_prior is None


def test_rates_keep_their_units():
    spec = SHIFT | {"rate": "3/h", "alpha": "2/year", "capacity": "5/day", "priors": {"h1": 0.1}}
    text = report(spec)
    for words in ("3 decisions an hour", "2 false alarms a year, or 7.6051e-5", "at most 5 alarms a day"):
        assert words in text
    assert "neyman-pearson  2 false alarms a year" in text
    assert "2 false alarms a year;" in report(spec, "shewhart")


def test_false_alarms_are_counted_in_the_unit_of_the_rate_if_it_holds_several():
    assert "100 false alarms a day" in report(SHIFT | {"rate": "2000/day"}, "neyman-pearson")
    assert "a false alarm every 2 seconds" in report(SHIFT | {"rate": "10/s"}, "neyman-pearson")
    weekly = report(SHIFT | {"rate": "1/week", "run_length": 20}, "shewhart")
    delay = 1 / stats.norm.sf(stats.norm.isf(1 / 20) - 1)
    assert f"every 20 weeks; a change noticed after {delay:.5g} weeks" in weekly


def test_an_ewma_gives_its_control_limits_in_the_units_of_the_readings():
    text = " ".join(report({"h0": "normal(50, 2)", "weight": 0.2, "limit": 3}, "ewma").split())
    assert "alarms at 48 or 52" in text  # 3 * 2 * sqrt(0.2 / 1.8) = 2


def test_an_sprt_on_readings_says_what_to_add_up():
    assert re.search(r"log L = +x - 0.5", report(SHIFT | {"beta": 0.1}, "sprt"))


def test_skipped_rules_are_named_once_beside_actions():
    spec = SHIFT | {"priors": {"h1": 0.1}, "actions": {"go": {"h1": 9}, "stop": {"h0": 1}}}
    assert report(spec).count("Skipped") == 1


def test_a_shared_covariance_is_given_once():
    def spec(variance):
        laws = {"a": ([0, 0], 2), "b": ([1, 0], 2), "c": ([0, 1], variance)}
        normals = {k: {"dist": "mvnormal", "mean": m, "cov": [[v, 0], [0, 1]]} for k, (m, v) in laws.items()}
        return {"hypotheses": normals}

    assert report(spec(2)).count("[[2, 0], [0, 1]]") == 1
    assert report(spec(3)).count("cov=") == 3


@pytest.mark.parametrize(("values", "noted"), [("10:14:3", True), ("10,12", True), ("10dB,12dB", False)])
def test_a_sweep_says_when_its_values_are_ratios_though_the_spec_has_decibels(values, noted):
    spec = SHIFT | {"let": {"snr": "10dB"}, "h1": "normal(sqrt(snr), 1)"}
    assert ("ratios, not dB" in " ".join(sweep.notes(hyptool.sweep(spec, {"snr": values})))) == noted


@pytest.mark.parametrize(
    ("keys", "rule", "unused"),
    [
        ({}, None, []),
        ({"beta": 0.1, "effect": 1}, None, ["beta", "effect"]),
        ({"tail": "right", "approximation": "clt", "randomize": True}, "significance", []),
        (
            {"tail": "right", "approximation": "clt", "randomize": True},
            "ml",
            ["tail", "randomize", "approximation", "alpha"],
        ),
        ({"h1": None, "tail": "two", "costs": {"false_alarm": 1, "miss": 2}}, None, ["costs"]),
        ({"recall": 0.9, "weight": 0.1}, "neyman-pearson", ["recall", "weight"]),
        ({"run_length": 100, "priors": {"h1": 0.1}}, "shewhart", ["priors", "alpha"]),
        ({"run_length": 100}, ["shewhart", "neyman-pearson"], []),
        ({"beta": 0.1, "limit": [-2, 2], "rate": "1/s"}, "sprt", ["rate"]),
    ],
)
def test_a_key_that_played_no_part_is_named(keys, rule, unused):
    said = hyptool.design(SHIFT | keys, rule).understood.get("Not used", "")
    assert [part.split()[0] for part in said.split("; ") if part] == unused


def test_beta_plays_a_part_only_where_it_sets_the_target():
    spec = SHIFT | {"beta": 0.2}
    assert "Not used" not in hyptool.size(spec).understood
    assert "Not used" not in hyptool.solve(spec, "h1.mean").understood
    assert hyptool.size(spec, power=0.9).understood["Not used"].startswith("beta")


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        (SHIFT, None),
        (SHIFT | {"run_length": 100}, "shewhart"),
        (
            {"arms": {"control": "normal(0, 1)", "treatment": "normal(1, 1)"}, "samples": 9, "alpha": 0.05},
            None,
        ),
    ],
)
def test_a_tail_that_points_away_from_h1_is_pointed_out(spec, rule):
    assert "Did you mean right?" in hyptool.design(spec | {"tail": "left"}, rule).understood["Warning"]
    assert "Warning" not in hyptool.design(spec | {"tail": "right"}, rule).understood


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("pfa", "is alpha"),
        ("P_FA", "is alpha"),
        ("Pd", "recall: 0.9"),
        ("power", "size or solve"),
        ("pmiss", "is beta"),
        ("fdr", "precision"),
        ("sigma", "h1.sd"),
        ("threshold", "reject: x > 3"),
    ],
)
def test_another_fields_word_for_a_key_gets_a_hint(key, hint):
    with pytest.raises(HyptoolError, match=hint):
        hyptool.design(SHIFT | {key: 0.1})


@pytest.mark.parametrize(
    ("method", "hint"), [("bky", "storey"), ("fdr_tsbky", "storey"), ("qvalue", "storey"), ("FWER", "holm")]
)
def test_another_tools_name_for_a_method_gets_a_hint(method, hint):
    with pytest.raises(HyptoolError, match=hint):
        hyptool.adjust([0.1], method)


def test_size_and_sweep_point_out_the_tail_too():
    spec = SHIFT | {"tail": "left", "beta": 0.1}
    with pytest.raises(HyptoolError, match="points away from H1"):
        hyptool.size(spec)
    notes = " ".join(sweep.notes(hyptool.sweep(spec, {"h1.mean": [-1, 1, 2]}, "significance")))
    assert "at 2 of the points" in notes
    assert "Not used: beta" in notes


def test_a_sweep_on_a_terminal_marks_a_rounded_threshold_on_scores():
    scores = np.random.default_rng(0).normal(size=500)
    result = hyptool.sweep(
        {"data": {"score": scores, "label": scores > 1}}, {"alpha": [0.1]}, "neyman-pearson"
    )
    (block,) = sweep.blocks(result, 80)
    assert "power" in block
    assert block["reject"].words[0].startswith("score > ~")


def test_a_sweep_on_a_terminal_prefers_the_figures_that_move():
    plan = {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.3)", "rule": "sprt", "limit": [-2, 2]}
    (block,) = sweep.blocks(hyptool.sweep(plan, {"h1.p": [0.2, 0.3]}, hold=True), 60)
    assert "expected_samples_h1" in block
    assert "expected_samples_h0" not in block
