"""Specs with arms, through the public functions and the commands."""

import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import hyptool
from hyptool.comparison.inference import Level
from hyptool.decision.arms.count_power import BinomialArm, log_count_chances


def spec_of(control, treatment, **keys):
    return {"arms": {"control": control, "treatment": treatment}, "alpha": 0.05} | keys


RATES = spec_of("bernoulli(0.1)", "bernoulli(0.15)", samples=700)
MEANS = spec_of("normal(0, 1)", "normal(0.5, 1)", samples=30, test="student")


def test_size_and_solve_agree_with_rs_power_t_test():
    found = hyptool.size(MEANS, power=0.8)
    assert (found.samples, found.stable_samples) == (64, 64)
    assert "each arm" in found.understood["Counts"]
    assert hyptool.size(MEANS | {"let": {"n": 5}, "samples": "2 * n"}, power=0.8, for_="n").samples == 32
    assert hyptool.solve(MEANS, for_="arms.treatment.mean", power=0.9).value == pytest.approx(
        0.85117, rel=1e-5
    )


@pytest.mark.parametrize(
    ("rates", "ratio", "test"),
    [((0.45, 0.55), 1, "fisher"), ((0.48, 0.52), 1, "z"), ((0.2, 0.35), 1.5, "fisher")],
)
def test_size_finds_both_ends_of_the_saw_tooth(rates, ratio, test):
    found = hyptool.size(spec_of(*(f"bernoulli({p})" for p in rates), ratio=ratio, test=test), power=0.85)
    sizes = np.arange(found.samples - 60, found.stable_samples + 60)
    arms = ((BinomialArm(n, rates[0]), BinomialArm(math.ceil(n * ratio), rates[1])) for n in sizes.tolist())
    enough = np.array([log_count_chances(test, *each, Level())[0] >= math.log(0.85) for each in arms])
    assert (found.samples, found.stable_samples) == (sizes[enough][0], sizes[~enough][-1] + 1)


@pytest.mark.parametrize("key", ["arms.treatment.p", "ratio", "samples"])
def test_solve_meets_the_power_with_any_key(key):
    assert 0.85 - 1e-9 <= hyptool.solve(RATES, for_=key, power=0.85).design.power < 0.852


def test_a_one_group_size_for_a_rate_points_to_arms():
    found = hyptool.size({"h0": "bernoulli(0.2)", "h1": "bernoulli(0.4)", "alpha": 0.05}, power=0.8)
    assert "arms" in found.understood["A/B"]


@pytest.mark.parametrize(
    "spec",
    [
        RATES | {"ratio": "1/9", "tail": "right"},
        RATES | {"test": "welch"},
        spec_of("normal(1e9, 1)", "normal(1e9 - 2, 3)", samples=6, ratio=0.5, tail="left"),
        spec_of("normal(0, 1)", "normal(1, 3)", samples=12, ratio=0.5, test="student"),
        spec_of("uniform(0, 1)", "uniform(0.1, 1.1)", samples=100),
    ],
)
def test_simulation_agrees_with_the_design(spec):
    (checked,) = hyptool.simulate(spec, trials=20_000).designs
    assert checked.p_fa.agrees
    assert checked.p_miss.agrees
    assert (checked.method == "clt") == ("uniform" in spec["arms"]["control"])


def test_a_sweep_holds_the_test_or_designs_it_again():
    vary = {"alpha": [0.01, 0.05]}
    power = hyptool.design(RATES)["significance"].power
    assert hyptool.sweep(RATES, vary, hold=True).power == pytest.approx([power, power])
    first, second = hyptool.sweep(RATES, vary).power
    assert first < second == pytest.approx(power)


def test_a_saved_plan_names_its_test(tmp_path):
    hyptool.save_rule(hyptool.design(RATES), tmp_path / "plan.yaml")
    assert "test: fisher" in (tmp_path / "plan.yaml").read_text()
    assert hyptool.design(tmp_path / "plan.yaml").designs == hyptool.design(RATES).designs


def test_a_sample_is_one_experiment_that_compare_reads():
    spec = MEANS | {"samples": 9000, "ratio": "1/9"}
    found = hyptool.compare(hyptool.sample(spec).columns(), arm="arm", column="x").first()
    assert (found["n_control"], found["n_treatment"]) == (9000, 1000)
    assert found["low"] < 0.5 < found["high"]
    null = hyptool.compare(hyptool.sample(spec, h0=5000).columns(), arm="arm", column="x").first()
    assert null["n_treatment"] == 500
    assert null["low"] < 0 < null["high"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"h0": "normal(0, 1)"}, "h0: it does not go with arms"),
        ({"priors": {"h1": 0.5}}, "priors: it does not go with arms"),
        ({"rule": "ml"}, "ml does not go with arms"),
        ({"test": "fisher"}, "needs two bernoulli arms"),
        ({"test": "mann-whitney"}, "cannot plan"),
        ({"tail": "two-distance"}, "no tail"),
        ({"samples": None}, "samples is missing"),
        ({"samples": 1}, "2 samples or more"),
        ({"ratio": 0}, "ratio"),
        ({"alpha": 0.7}, "1e-12 to 0.5"),
        ({"arms": {"control": "normal(0, 1)"}}, "treatment is missing"),
        ({"arms": {"control": "cauchy(0, 1)", "treatment": "normal(0, 1)"}}, "finite variance"),
        ({"arms": None, "h0": "normal(0, 1)"}, "only for a spec with arms"),
    ],
)
def test_mistakes_in_the_spec_are_refused(keys, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.design(MEANS | keys)


@pytest.mark.parametrize("command", ["roc s.json", "decide s.json 1", "pvalue --spec s.json 1"])
def test_commands_without_a_meaning_refuse_arms_by_name(command, shell, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(RATES))
    result = shell(f"hyptool {command}")
    assert result.returncode == 2
    assert "a spec with arms" in result.stderr


def rows_of(spec, **counts):
    return hyptool.sample(spec, seed=3, **counts).values


@pytest.mark.parametrize(
    "spec", [RATES, spec_of("normal(1e9, 1)", "normal(1e9 - 0.3, 2)", samples=500, tail="left")]
)
def test_monitor_stops_where_compare_would_first_reject(spec):
    rows = rows_of(spec, h1=9000)
    found = hyptool.monitor(spec, rows, arm="arm", trace=True)
    assert found.decision == "h1"
    assert found.trace.decision[-2:].tolist() == ["undecided", "h1"]
    for length in (found.samples // 2, found.samples - 1, found.samples):
        start = {name: column[:length] for name, column in rows.items()}
        row = hyptool.compare(
            start, arm="arm", anytime=True, planned=found.planned, tail=spec.get("tail", "two")
        ).first()
        assert (row["pvalue"] <= 0.05) == (length == found.samples)
        assert found.trace.high[length - 1] == pytest.approx(row["high"], rel=1e-9, nan_ok=True)
    for name in ("n_control", "mean_treatment", "difference", "low", "high", "lift_high"):
        assert getattr(found, name) == pytest.approx(row[name], rel=1e-9, abs=0)
    assert found.p_value == pytest.approx(row["pvalue"])
    assert pickle.loads(pickle.dumps(found)) == found


def test_rows_one_by_one_give_the_same_as_a_table_whichever_arm_comes_first():
    values = np.random.default_rng(0).normal(size=90)
    labels = ["new"] * 3 + ["old", "new", "old"] * 29
    options = {"arm": "arm", "control": "old", "column": "y"}
    whole = hyptool.monitor(MEANS, {"arm": labels, "y": values}, **options)
    singly = hyptool.monitor(
        MEANS, ({"arm": a, "y": y} for a, y in zip(labels, values, strict=True)), **options
    )
    assert (singly.control, singly.n_control, singly.n_treatment) == ("old", 58, 32)
    assert (singly.low, singly.high) == pytest.approx((whole.low, whole.high))


def test_monitor_keeps_little_of_a_long_stream():
    found = hyptool.monitor(RATES, rows_of(RATES, h0=200_000), arm="arm")
    assert (found.decision, found.samples) == ("undecided", 200_000)
    assert len(found.path.samples) < 2000


def test_monitor_skips_and_counts_rows_and_refuses_a_third_arm():
    rows = {"arm": ["a", "b", None, "a", "c", "b"], "y": [1, 2, 3, None, 5, 6]}
    found = hyptool.monitor(MEANS, rows, arm="arm", column="y", where="arm!=c")
    assert (found.samples, found.mean_treatment) == (3, 4)
    with pytest.raises(hyptool.HyptoolError, match="a third arm beside 'a' and 'b'"):
        hyptool.monitor(MEANS, rows, arm="arm")
    with pytest.raises(hyptool.HyptoolError, match="differ only in case"):
        hyptool.monitor(MEANS, {"arm": ["a", "A"], "y": [1, 2]}, arm="arm")


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        (["a", "b", "A"], "differ only in case or spaces"),
        (["a", "b", "b "], "differ only in case or spaces"),
        (["a", "a", None], "only the arm 'a'"),
    ],
)
def test_monitor_refuses_the_labels_that_compare_refuses(arms, message):
    with pytest.raises(hyptool.HyptoolError, match=message):
        hyptool.monitor(MEANS, {"arm": arms, "y": [1, 2, 3]}, arm="arm")


@pytest.mark.parametrize("order", [1, -1])
def test_monitor_takes_labels_that_are_always_padded(order):
    found = hyptool.monitor(
        MEANS, {"arm": [" a", " b"][::order], "y": [1, 5][::order]}, arm="arm", control="b"
    )
    assert (found.control, found.treatment, found.difference) == ("b", "a", -4)


def test_monitor_decides_while_its_pipe_is_still_open(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(RATES))
    command = [sys.executable, "-m", "hyptool", "monitor", tmp_path / "s.json", "--arm", "arm", "--exit-code"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"arm,y\n" + b"a,0\nb,1\na,0\nb,1\na,1\nb,0\na,0\nb,1\n" * 100)
        process.stdin.flush()
        assert process.wait(60) == 1
        assert b"b is ahead" in process.stdout.read()


def test_the_commands_report_and_plot(shell, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(RATES))
    result = shell(
        "hyptool design s.json --explain --plot power.svg && hyptool sample s.json --h1 9000 "
        "| hyptool monitor s.json --arm arm --column x --plot run.svg --exit-code"
    )
    assert result.returncode in (1, 141)  # a decision for H1, which may close the pipe early
    assert "pairs of counts" in result.stdout
    assert "treatment is ahead" in result.stdout
    assert "valid at any time" in (tmp_path / "run.svg").read_text()
    assert "true difference" in (tmp_path / "power.svg").read_text()
