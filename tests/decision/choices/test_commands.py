"""Specs with hypotheses or actions, through each command and its Python function."""

import pickle

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

LAWS = {"clear": "normal(0, 3)", "steam": "normal(4, 3)", "smoke": "normal(8, 3)"}
PRIORS = np.array([0.85, 0.1, 0.05])
SENSOR = {
    "hypotheses": LAWS,
    "priors": {"clear": 0.85, "steam": 0.1},
    "actions": {
        "ignore": {"smoke": 50},
        "check": {"clear": 0.2, "steam": 0.2, "smoke": 2},
        "alarm": {"clear": 1, "steam": 1},
    },
    "rule": "min-cost",
}
MIXED = {"hypotheses": {"a": "normal(0, 1)", "b": "laplace(1, 1)", "c": "normal(0, 2)"}, "samples": 3}
BAND = {"priors": {"h1": 0.02}, "rule": "min-cost"}
BAND["actions"] = {"approve": {"h1": 100}, "review": {"h0": 2, "h1": 2}, "block": {"h0": 20}}


def test_the_design_says_what_the_rule_is_worth():
    spec = SENSOR | {
        "rate": "2/h",
        "actions": SENSOR["actions"] | {"flee": {"clear": 9, "steam": 9, "smoke": 1}},
    }
    result = hyptool.design(spec)
    design = result["min-cost"]
    assert (design.best_fixed_action, design.best_fixed_cost) == ("check", 0.29)
    assert design.never_chosen == ("flee",)
    assert design.rate_unit == "hour"
    assert design.counts_per_unit == pytest.approx({name: 2 * share for name, share in design.shares.items()})
    assert pickle.loads(pickle.dumps(result)) == result


def test_decide_gives_posteriors_by_bayes_rule():
    x = np.array([-3, 5, np.nan, 11, 1e30])
    decided = pickle.loads(pickle.dumps(hyptool.decide(SENSOR, x)))
    assert decided.decision.tolist() == ["ignore", "check", None, "alarm", "alarm"]
    joint = PRIORS * stats.norm.pdf(x[:2, None], [0, 4, 8], 3)
    assert decided.posterior_steam[:2] == pytest.approx(joint[:, 1] / joint.sum(axis=1))
    assert decided.posteriors["smoke"][-1] == 1


def test_decide_on_samples_multiplies_the_likelihoods():
    x, groups = np.array([0.1, -0.2, 1.0, 1.1, 0.9, -5]), list("ppqqqr")
    decided = hyptool.decide(MIXED, x, by=groups)
    assert decided.decision.tolist() == ["a", "b", "c"]
    likelihoods = [law.pdf(x[2:5]).prod() for law in (stats.norm(), stats.laplace(1), stats.norm(0, 2))]
    assert decided.posterior_b[1] == pytest.approx(likelihoods[1] / sum(likelihoods))
    by_mean = hyptool.decide(SENSOR | {"samples": 3}, [1.0], rows="statistic")
    assert hyptool.decide(SENSOR, x[2:5], rows="raw").posterior_smoke == pytest.approx(
        by_mean.posterior_smoke
    )


def test_an_impossible_value_is_refused():
    spec = {"hypotheses": {"a": "poisson(1)", "b": "poisson(2)", "c": "poisson(4)"}}
    with pytest.raises(HyptoolError, match="no hypothesis"):
        hyptool.decide(spec, [1, -1])


@pytest.mark.parametrize(
    "spec",
    [
        SENSOR | {"samples": 4},
        MIXED,
        {"hypotheses": {"a": "scipy.logistic(0, 1)", "b": "t(3)", "c": "normal(normal(2, 1), 1)"}},
        {"hypotheses": {"a": "normal(0, 1)", "b": "laplace(1, 1)"}, "samples": 3},
        BAND | {"h0": "normal(0, 1)", "h1": "normal(s, 1)", "unknown": {"s": "normal(2, 1)"}, "samples": 3},
        BAND | {"features": {name: {"h0": "poisson(1)", "h1": "poisson(3)"} for name in "ab"}},
    ],
)
def test_simulate_confirms_the_confusion_matrix(spec):
    (simulated,) = hyptool.simulate(spec, 20_000).designs
    assert all(check.agrees for row in simulated.confusion.values() for check in row.values())


def test_sample_draws_by_name():
    drawn = hyptool.sample(SENSOR, count=["2", "smoke=1000"])
    assert drawn.truth.tolist() == ["clear"] * 2 + ["steam"] * 2 + ["smoke"] * 1000
    assert drawn.values["x"][4:].mean() == pytest.approx(8, abs=0.4)
    with pytest.raises(HyptoolError, match="names of their own"):
        hyptool.sample(SENSOR, h0=5)


def test_a_saved_rule_decides_alike(tmp_path):
    hyptool.save_rule(hyptool.design(SENSOR, "map"), tmp_path / "rule.yaml")
    x = np.linspace(0, 10, 50)
    assert (
        hyptool.decide(tmp_path / "rule.yaml", x).decision == hyptool.decide(SENSOR, x, "map").decision
    ).all()


def test_size_solve_and_a_held_sweep():
    levels = {"let": {"sd": 3}, "hypotheses": {f"s{k}": f"normal({4 * k}, sd)" for k in range(3)}}
    needed = stats.norm.isf(0.75 * 0.001)  # P_ERR is 4/3 of one tail
    assert hyptool.size(levels, p_err=0.001).samples == np.ceil((1.5 * needed) ** 2)
    assert hyptool.solve(levels, "sd", p_err=0.001).value == pytest.approx(2 / needed)
    held = hyptool.sweep(levels, {"hypotheses.s2.mean": [8, 9]}, hold=True)
    assert held.p_err == pytest.approx((3 * stats.norm.sf(2 / 3) + stats.norm.sf([2 / 3, 1])) / 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": {"go": {"smoek": 1}, "stop": {}}}, "Did you mean 'smoke'"),
        ({"actions": {"go": {"smoke": -1}, "stop": None}}, "found '-1'"),
        ({"actions": {f"a{k}": {"smoke": k} for k in range(257)}}, "2 to 256"),
        ({"hypotheses": {f"s{k}": "normal(0, 1)" for k in range(257)}}, "2 to 256"),
        ({"hypotheses": LAWS | {"smoke": "poisson(3)"}}, "laws of one kind"),
        ({"priors": {"clear": 0.9}}, "Only one may be left out"),
        ({"h0": "normal(0, 1)"}, "in place of h0"),
        ({"alpha": 0.05}, "does not apply to hypotheses"),
        ({"rule": "minimax"}, "minimax needs an h0 and an h1"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.design(SENSOR | change)


@pytest.mark.parametrize("command", ["roc -", "pvalue x.csv --spec -", "monitor - x.csv"])
def test_commands_on_one_h0_refuse(shell, command):
    refused = shell(f"echo 1 > x.csv; hyptool example sensor | hyptool {command} 2>&1 || true")
    assert "this spec has hypotheses" in str(refused)


@pytest.mark.parametrize("name", ["sensor", "psk"])
def test_the_report_fits_80_columns_and_the_plot_names_the_choices(shell, tmp_path, name):
    shell(f"hyptool example {name} | hyptool design - --explain --plot p.svg > report.txt")
    report = (tmp_path / "report.txt").read_text("utf-8")
    assert "P[choice | truth]" in report
    assert max(map(len, report.splitlines())) <= 80
    assert f"choose {'check' if name == 'sensor' else 's7'}" in (tmp_path / "p.svg").read_text("utf-8")


def test_held_actions_keep_their_llr_while_the_features_change():
    feature = {"h0": "normal(0, 1)", "h1": "normal(d, 1)"}
    spec = {
        "let": {"d": 1},
        "features": {"a": feature, "b": feature},
        "priors": {"h1": 0.5},
        "actions": {"pass": {"h1": 4}, "check": {"h0": 1, "h1": 1}, "stop": {"h0": 4}},
        "rule": "min-cost",
    }
    held = hyptool.sweep(spec, {"d": [0.5, 1, 3]}, hold=True)
    # The held llr is a + b - 1, and stop is the cheapest above log 3.
    expected = stats.norm.sf(np.log(3), 2 * np.array([0.5, 1, 3]) - 1, np.sqrt(2))
    assert held.others["confusion.h1.stop"] == pytest.approx(expected)


def test_two_held_hypotheses_keep_their_llr():
    laws = "t(3)", "t(3, d)"
    keys = {"let": {"d": 1}, "samples": 3, "rule": "ml"}
    named, binary = (
        hyptool.sweep(keys | model, {"d": [0.5, 2]}, hold=True)
        for model in ({"hypotheses": dict(zip("ab", laws, strict=True))}, {"h0": laws[0], "h1": laws[1]})
    )
    assert named.p_err == pytest.approx(binary.p_err)
