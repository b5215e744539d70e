import json

import numpy as np
import pytest
from scipy import stats

import hyptool
from tests.support.shipped import each_binary_spec

NOTHING_TO_DRAW = ("voltage", "scores")  # only moments, and only data
LABELS = {"h0": "table({low: 0.5, mid: 0.3, high: 0.2})", "h1": "table({low: 0.2, mid: 0.3, high: 0.5})"}
NORMALS = {"h0": "normal(0, 1)", "h1": "normal(1, 2)"}


def assert_agrees(spec, **options):
    result = hyptool.simulate(spec, 50_000, **options)
    for simulated, design in zip(result.designs, hyptool.design(spec, **options).designs, strict=True):
        for name in ("p_fa", "p_miss"):
            if (exact := getattr(design, name)) is not None:
                check = getattr(simulated, name)
                assert check.exact == exact
                assert stats.binomtest(check.errors, result.trials, exact).pvalue > 1e-4, (design.rule, name)


@each_binary_spec("spec")
def test_simulation_agrees_with_every_shipped_design(spec):
    if spec.stem in NOTHING_TO_DRAW:
        with pytest.raises(hyptool.HyptoolError, match="nothing can be drawn"):
            hyptool.simulate(spec)
        return
    assert_agrees(spec)
    if 0 < hyptool.design(spec).designs[0].p_fa < 1e-4:  # so few false alarms would prove nothing
        assert_agrees(spec, set={"alpha": 0.01})


@pytest.mark.parametrize(
    "spec",
    [
        LABELS | {"alpha": 0.1},
        LABELS | {"alpha": 0.1, "samples": 4},
        NORMALS | {"alpha": 0.05, "samples": 3, "tail": "two"},
        {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "alpha": 0.05},
        {"h0": "binomial(3, 0.5)", "h1": "poisson(3)", "alpha": 0.05, "tail": "two"},
        {"h0": "uniform(0, 1)", "h1": "normal(1, 1)", "alpha": 0.05, "tail": "left"},
        {"h0": "poisson(2)", "alpha": 0.05, "tail": "two", "randomize": True, "samples": 3},
    ],
)
def test_coins_flats_and_sums_agree(spec):
    assert_agrees(spec)


def test_simulation_exposes_an_approximation():
    spec = {"h0": "exponential(1)", "samples": 3, "alpha": 0.001, "tail": "right", "approximation": "clt"}
    check = hyptool.simulate(spec).designs[0].p_fa
    assert not check.agrees
    assert check.low < stats.gamma.sf(3 + stats.norm.isf(0.001) * 3**0.5, 3) < check.high
    interval = stats.binomtest(check.errors, 100_000).proportion_ci(0.999)
    assert (check.low, check.high) == pytest.approx(interval)


def test_seeds():
    first, again, other = (hyptool.simulate(NORMALS, 1000, seed=seed).designs for seed in (0, 0, 1))
    assert first == again != other
    short, longer = hyptool.sample(NORMALS, 5, 5), hyptool.sample(NORMALS, 9, 5)
    assert (short.values["x"][5:] == longer.values["x"][9:]).all()


def test_samples_follow_their_laws():
    rows = hyptool.sample(NORMALS, 70_000, 3000)
    x = rows.values["x"]
    assert len(set(x)) == 73_000
    assert stats.kstest(x[rows.truth == "h0"], stats.norm(0, 1).cdf).pvalue > 1e-3
    assert stats.kstest(x[rows.truth == "h1"], stats.norm(1, 2).cdf).pvalue > 1e-3
    means = hyptool.sample({"h0": "normal(5, 1)", "samples": 10**12}, 3000).values["mean"]
    assert stats.kstest(means, stats.norm(5, 1e-6).cdf).pvalue > 1e-3
    llr = hyptool.sample({"h0": "normal(0, 1)", "h1": "normal(0, 2)", "samples": 4}, 3000).values["llr"]
    assert stats.kstest((llr + 4 * np.log(2)) * 8 / 3, stats.chi2(4).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        (LABELS, ["truth", "x"]),
        (LABELS | {"samples": 2}, ["truth", "llr"]),
        ({"h0": "poisson(1)", "h1": "poisson(2)", "samples": 2}, ["truth", "sum"]),
        (NORMALS | {"samples": 2, "tail": "two"}, ["truth", "mean", "llr"]),
        ({"features": {"colour": LABELS, "truth": NORMALS}}, ["truth_2", "colour", "truth"]),
    ],
)
def test_the_columns_of_a_sample(spec, names):
    assert list(hyptool.sample(spec, 2, 2).columns()) == names


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: hyptool.sample(NORMALS), "h0=900"),
        (lambda: hyptool.sample(NORMALS, -1), "^h0: "),
        (lambda: hyptool.sample({"h0": "normal(0, 1)"}, 1, 1), "under H1"),
        (lambda: hyptool.sample({"data": {"score": [1, 2]}}, 1), "data"),
        (lambda: hyptool.simulate(NORMALS, 0), "^trials: "),
        (lambda: hyptool.simulate(NORMALS, "1e15"), "limit"),
        (lambda: hyptool.simulate({"h0": "normal(0, 1)", "reject": "mean > 0", "samples": 1e9}, 1), "limit"),
    ],
)
def test_refusals(call, reason):
    with pytest.raises(hyptool.HyptoolError, match=reason):
        call()


def test_the_commands(shell, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"features": {"colour": LABELS, "price": NORMALS}}))
    rows = shell("hyptool sample s.json --h0 2000 | hyptool decide s.json --rule ml").stdout.splitlines()
    assert rows[0].startswith("truth,colour,price,decision")
    document = json.loads(shell("hyptool simulate s.json --rule ml --trials 1e4 --format json").stdout)
    alarms = sum(",h1," in row for row in rows)
    assert stats.binomtest(alarms, 2000, document["designs"][0]["p_fa"]["exact"]).pvalue > 1e-3
    assert "99.9% interval" in shell("hyptool simulate s.json --rule ml --trials 100").stdout
    endless = shell("hyptool sample s.json --h0 1e10 | head -n 2")
    assert (endless.returncode, len(endless.stdout.splitlines()), endless.stderr) == (0, 2, "")


def test_a_draw_just_below_one_is_not_rounded_to_it(shell):
    drawn = hyptool.sample({"h0": "beta(1, 0.05)"}, h0=2000).values["x"]
    result = shell("hyptool sample - --h0 2000 --no-header", "h0: beta(1, 0.05)")
    assert ((drawn < 1) & (drawn > 1 - 4e-16)).any()
    assert [float(row[3:]) < 1 for row in result.stdout.split()] == (drawn < 1).tolist()
