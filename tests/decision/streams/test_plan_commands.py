import csv
import json
import math
import pickle

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

SPRT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "sprt", "limit": [-2, 3]}
STAGES = [{"samples": 3, "accept": 0, "reject": 3}, {"samples": 3, "accept": 2, "reject": 3}]
DOUBLE = {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.6)", "rule": "staged", "stages": STAGES}
SIMON_LEFT = DOUBLE | {"h0": "bernoulli(0.8)", "stages": 2, "alpha": 0.1, "beta": 0.2}
LOT = DOUBLE | {"h0": "hypergeometric(12, 3, 1)", "h1": "hypergeometric(12, 7, 1)"}
FOUND = {"rule": "sprt", "alpha": 0.1, "beta": 0.15}
FEATURES = {
    "a": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"},
    "b": {"h0": "bernoulli(0.2)", "h1": "bernoulli(0.5)"},
}
SPECS = {
    "groups": SPRT | {"h1": "normal(0.5, 1)", "samples": 3, "max_samples": 6},
    "lattice": SPRT
    | {"h0": "bernoulli(0.25)", "h1": "bernoulli(0.75)", "limit": ["-log(9)", "log(27)"], "max_samples": 4},
    "poisson": FOUND | {"h0": "poisson(5)", "h1": "poisson(3)"},
    "atoms": FOUND | {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)"},
    "disjoint": FOUND | {"h0": "uniform(0, 1)", "h1": "uniform(0.2, 1.3)"},
    "features": {"rule": "sprt", "limit": [-2, 2], "features": FEATURES},
    "double": DOUBLE,
    "simon": SIMON_LEFT,
    "lot": LOT,
    "readings": DOUBLE
    | {"h0": "exponential(1)", "h1": "exponential(2)", "tail": "left"}
    | {"stages": [{"samples": 4, "accept": 4, "reject": 1.5}, {"samples": 5, "accept": 6, "reject": 6}]},
}


@pytest.mark.parametrize("name", SPECS)
def test_simulation_agrees(name):
    (simulated,) = hyptool.simulate(SPECS[name], trials=20_000).designs
    checks = simulated.p_fa, simulated.p_miss, simulated.expected_samples_h0, simulated.expected_samples_h1
    assert all(check.agrees for check in checks), simulated


@pytest.mark.parametrize("name", ["groups", "poisson", "simon", "lot", "readings"])
def test_a_saved_plan_is_the_same_plan_and_pickles(name, tmp_path):
    designs = hyptool.design(SPECS[name])
    hyptool.save_rule(pickle.loads(pickle.dumps(designs)), tmp_path / "plan.yaml")
    (design,), (again,) = designs, hyptool.design(tmp_path / "plan.yaml")
    for field in ("limit", "stages", "tail", "max_samples", "p_fa", "p_miss", "expected_samples_h1"):
        assert getattr(again, field) == getattr(design, field)


@pytest.mark.parametrize("seed", range(20))
def test_monitor_stops_the_sprt_where_a_loop_does_however_the_rows_arrive(seed):
    x = np.random.default_rng(seed).normal(0.25, 1, 40)
    llr = 0
    for step in range(1, 7):
        llr += sum(0.5 * value - 0.125 for value in x[3 * step - 3 : 3 * step])
        if not -2 < llr < 3:
            break
    for data in (x, iter(x.tolist())):
        result = hyptool.monitor(SPECS["groups"], data, trace=True)
        assert (result.decision, result.samples, result.p_value) == ("h1" if llr > 0 else "h0", step, None)
        assert result.trace.statistic[-1] == result.llr == pytest.approx(llr)


@pytest.mark.parametrize(
    ("x", "outcome"),
    [
        ([0, 0, 0, 1, 1, 1], ("h0", 3, 1)),
        ([1, 1, math.nan, 1, 0], ("h1", 3, 1)),
        ([1, 0, 1, 0, 0, 0, 1], ("h0", 6, 2)),
        ([1, 0, 1, 1, 0, 0], ("h1", 6, 2)),
        ([1, 0, 1], ("undecided", 3, 2)),
        ([], ("undecided", 0, 1)),
    ],
)
def test_monitor_decides_only_at_the_end_of_a_stage(x, outcome):
    for spec in (DOUBLE, LOT):
        result = hyptool.monitor(spec, iter(x))
        assert (result.decision, result.samples, result.stage) == outcome


def test_a_sum_of_readings_on_a_cut_stops_despite_rounding():
    stages = [{"samples": 2, "accept": 0.3}, {"samples": 1, "accept": 1, "reject": 1}]
    assert (
        hyptool.monitor({"h0": "normal(0, 1)", "rule": "staged", "stages": stages}, [0.1, 0.2]).decision
        == "h0"
    )


def test_a_row_of_a_lot_is_one_item():
    with pytest.raises(HyptoolError, match="one item"):
        hyptool.monitor(LOT, [0, 2])


def test_holding_a_plan_gives_its_operating_characteristic():
    p = np.linspace(0, 1, 6)
    found = hyptool.sweep(DOUBLE, {"h1.p": p.tolist()}, hold=True)
    first = stats.binom(3, p)
    assert found.power == pytest.approx(
        first.pmf(3) + first.pmf(2) * first.sf(0) + first.pmf(1) * first.sf(1)
    )
    assert found.expected_samples_h1 == pytest.approx(3 + 3 * (first.pmf(1) + first.pmf(2)))


def test_a_held_sprt_is_even_halfway_between_the_hypotheses():
    found = hyptool.sweep(SPRT | {"limit": [-3, 3]}, {"h1.mean": [0, 0.5]}, hold=True)
    assert found.power == pytest.approx([found.p_fa[0], 0.5])


def test_size_refuses_a_plan():
    with pytest.raises(HyptoolError, match="sprt has no fixed sample"):
        hyptool.size(SPRT, power=0.9)


def test_the_command_line(shell, tmp_path):
    spec = DOUBLE | FOUND | {"rule": ["sprt", "staged"]}
    (tmp_path / "s.yaml").write_text(json.dumps(spec))
    report = shell("hyptool design s.yaml --explain --plot plans.png").stdout
    assert "Wald's limits" in report
    assert "P_Miss of staged is above beta" in report
    sprt, staged = csv.DictReader(shell("hyptool design s.yaml --format csv").stdout.splitlines())
    assert float(sprt["lower"]) < 0 < float(sprt["lines.reject"])
    assert staged["stages"] == "[{samples: 3, accept: 0, reject: 3}, {samples: 3, accept: 2, reject: 3}]"
    traced = shell(
        "hyptool monitor s.yaml --rule staged --trace --exit-code --plot run.png", "x\n1\n1\n1\n0\n"
    )
    assert (traced.returncode, traced.stdout.splitlines()[-1]) == (1, "1,3,3,h1")
    assert (tmp_path / "plans.png").stat().st_size
    assert (tmp_path / "run.png").stat().st_size


def test_an_sprt_on_a_lot_says_that_the_lot_is_not_drawn_down(shell, tmp_path):
    (tmp_path / "lot.yaml").write_text("h0: hypergeometric(50, 5, 1)\nh1: hypergeometric(50, 20, 1)\n")
    result = shell("hyptool design lot.yaml --rule sprt --set 'limit=[-2, 2]'")
    assert "from a fresh lot" in result.stdout
