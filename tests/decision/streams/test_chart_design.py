"""Charts as rules of `design`, against Markov chains, closed forms and simulation."""

import io
import math
import pickle

import numpy as np
import pytest
import yaml
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.report.designs.kinds import design_rows, plot_designs, render_designs
from hyptool.report.terminal import show

RULES = ["cusum", "shiryaev-roberts", "ewma", "shewhart"]
SHIFT = {"h0": "normal(50, 2)", "h1": "normal(52, 2)", "run_length": 200}
FEATURES = {"a": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}, "b": {"h0": "poisson(2)", "h1": "poisson(3)"}}


def designed(spec, rule, **keys):
    return hyptool.design(spec | keys, rule)[rule]


def poisson_run_length(rate, k, h):
    """Of the CUSUM of x - k, from its Markov chain on 0 to h - 1."""
    states = np.arange(h)
    moves = stats.poisson.pmf(states - states[:, None] + k, rate)
    moves[:, 0] = stats.poisson.cdf(k - states, rate)
    return np.linalg.solve(np.eye(h) - moves, np.ones(h))[0]


def test_counts_get_the_lowest_limit_that_reaches_the_run_length():
    design = designed({"h0": "poisson(2)", "h1": "poisson(4)"}, "cusum", reference=3, run_length=1000)
    limit = round(design.limit)
    assert design.limit == limit
    assert poisson_run_length(2, 3, limit - 1) < 1000 < design.run_length
    assert design.run_length == pytest.approx(poisson_run_length(2, 3, limit), rel=1e-9)
    assert design.delay == pytest.approx(poisson_run_length(4, 3, limit), rel=1e-9)


@pytest.mark.parametrize(
    "laws",
    [
        {"h0": "normal(50, 2)", "h1": "normal(48, 2)", "samples": 3},
        {"h0": "poisson(3)", "h1": "poisson(5)", "samples": 2},
        {"h0": "exponential(1)", "h1": "exponential(0.5)"},
    ],
)
def test_the_handbook_form_is_the_same_chart(laws):
    on_ratio = designed(laws, "cusum", limit=3.3)
    handbook = designed(laws, "cusum", limit=on_ratio.h, reference=on_ratio.k)
    assert handbook.run_length == pytest.approx(on_ratio.run_length, rel=1e-5)
    assert handbook.delay == pytest.approx(on_ratio.delay, rel=1e-5)


def test_three_sigma_limits():
    design = designed(SHIFT, "shewhart", limit=3, tail="two", horizon=10, rate="2/s")
    p_fa = 2 * stats.norm.sf(3)
    assert design.run_length == pytest.approx(1 / p_fa)
    assert design.seconds_between_false_alarms == pytest.approx(0.5 / p_fa)
    assert design.p_fa == pytest.approx(1 - (1 - p_fa) ** 10)
    assert design.steady_delay == pytest.approx(1 / (stats.norm.sf(2) + stats.norm.sf(4)))
    assert designed(SHIFT, "ewma", limit=3, weight=1).run_length == pytest.approx(1 / p_fa)


@pytest.mark.parametrize(
    "spec",
    [
        {"h0": "uniform(0, 4.82)", "h1": "uniform(0, 3.14)", "samples": 3},
        {"h0": "laplace(0, 0.3)", "h1": "laplace(1, 0.3)", "samples": 2},
        {"features": {"a": {"h0": "poisson(1)", "h1": "poisson(3)"}, "b": FEATURES["b"]}},
    ],
)
def test_the_printed_region_of_shewhart_leaves_each_atom_on_its_side(spec):
    design = designed(spec, "shewhart", run_length=5000)
    copied = designed(spec, "shewhart", reject=design.alarm)
    assert (copied.run_length, copied.delay) == pytest.approx((design.run_length, design.delay), rel=1e-4)


def test_a_printed_limit_is_reached_by_a_log_ratio_that_is_flat():
    spec = {"h0": "uniform(0, 3.14)", "h1": "uniform(0, 2.28)"}
    design = designed(spec, "cusum", run_length=31)
    copied = designed(spec, "cusum", limit=design.alarm.split()[-1])
    assert copied.run_length == pytest.approx(design.run_length)


def test_a_limit_on_counts_reads_back():
    design = designed({"h0": "poisson(3)", "tail": "right"}, "shewhart", run_length=500)
    assert design.run_length == pytest.approx(1 / stats.poisson.sf(9, 3))
    again = designed({"h0": "poisson(3)", "tail": "right"}, "shewhart", limit=design.limit)
    assert again.run_length == pytest.approx(design.run_length)


def test_the_defaults_of_ewma():
    alone = designed({"h0": "normal(0, 1)"}, "ewma", run_length=200)
    assert (alone.weight, alone.tail, alone.delay) == (0.2, "two", None)
    best = designed(SHIFT, "ewma")
    for factor in (0.7, 1.4):
        assert designed(SHIFT, "ewma", weight=best.weight * factor).steady_delay > best.steady_delay
    assert (
        designed({"h0": "exponential(1)", "h1": "exponential(2)"}, "ewma", limit=1, weight=0.2).tail == "left"
    )


@pytest.mark.parametrize(
    ("spec", "rule"),
    [
        *((SHIFT | {"samples": 2, "horizon": 50}, rule) for rule in RULES),
        (SHIFT | {"tail": "two", "h1": "normal(48, 2)"}, "cusum"),
        (SHIFT | {"tail": "two", "reference": 49}, "cusum"),
        ({"h0": "bernoulli(0.1)", "h1": "bernoulli(0.3)", "run_length": 100}, "cusum"),
        ({"h0": "exponential(1)", "h1": "exponential(2)", "run_length": 100, "weight": 0.3}, "ewma"),
        ({"features": FEATURES, "run_length": 100}, "cusum"),
        ({"features": FEATURES, "run_length": 100}, "shewhart"),
    ],
)
def test_a_saved_rule_is_the_same_and_simulation_agrees(spec, rule):
    designs = pickle.loads(pickle.dumps(hyptool.design(spec, rule)))
    saved = yaml.safe_load(hyptool.save_rule(designs))
    assert "run_length" not in saved
    (simulated,) = hyptool.simulate(saved, 3000).designs
    for name in ("run_length", "delay", "p_fa"):
        if check := getattr(simulated, name):
            assert check.exact == pytest.approx(getattr(designs[rule], name), rel=1e-6)
            assert check.agrees
            assert check.high < 1.3 * check.low


def test_a_held_chart_meets_other_shifts():
    means = [50, 51, 54]
    held = hyptool.sweep(SHIFT, {"h1.mean": means}, "cusum", hold=True)
    design = designed(SHIFT, "cusum")
    fixed = [designed(SHIFT, "cusum", reference=51, limit=design.h, h1=f"normal({m}, 2)") for m in means]
    assert held.delay == pytest.approx([each.delay for each in fixed])
    assert held.delay[0] == pytest.approx(200)
    with pytest.raises(HyptoolError, match="keeps a chart's settings"):
        hyptool.sweep(SHIFT, "run_length=100,200", "cusum", hold=True)


def test_a_sweep_shows_the_run_length_that_counts_reach():
    table = hyptool.sweep({"h0": "poisson(2)", "reference": 3}, "run_length=100,1000", "cusum").columns()
    assert table["run_length"].tolist() == [100, 1000]
    assert table["true_run_length"] == pytest.approx(
        [poisson_run_length(2, 3, int(h)) for h in table["limit"]]
    )


@pytest.mark.parametrize("rule", RULES)
def test_solve_finds_the_shift_noticed_in_a_delay(rule):
    mean = hyptool.solve(SHIFT, "h1.mean", target="delay=30", rule=rule, set="weight=0.2").value
    assert designed(SHIFT, rule, h1=f"normal({mean}, 2)", weight=0.2).delay == pytest.approx(30, rel=1e-6)


def test_the_report_the_rows_and_the_plot(tmp_path):
    designs = hyptool.design(SHIFT | {"priors": {"h1": 0.1}}, RULES)
    show(render_designs(designs, explain=True), text := io.StringIO())
    words = " ".join(text.getvalue().split())
    assert "k = 51 and h = 7.00407" in words
    assert "shiryaev-roberts notices H1 soonest" in words
    assert "Not used priors" in words
    assert [row["run_length"] for row in design_rows(designs)] == [200] * 4
    plot_designs(designs, tmp_path / "charts.svg")
    assert "shiryaev-roberts" in (tmp_path / "charts.svg").read_text()


def test_a_change_that_one_step_shows_is_noticed_at_once():
    design = designed({"h0": "exponential(1)", "h1": "exponential(1e6)"}, "cusum", run_length=500)
    assert design.limit < 1e-3
    assert design.delay == pytest.approx(1, abs=1e-4)
    assert design.run_length == pytest.approx(1e6 / math.log(1e6), rel=1e-3)


def test_a_chart_that_cannot_alarm_says_so():
    spec = {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.3)", "run_length": 100}
    assert designed(spec, "shewhart").delay == math.inf
    with pytest.raises(HyptoolError, match="never alarms"):
        hyptool.simulate(spec, rule="shewhart")


@pytest.mark.parametrize(
    ("rule", "keys", "message"),
    [
        ("cusum", {"run_length": None, "alpha": 0.05}, "needs run_length"),
        ("cusum", {"h1": None}, "needs h1, or else reference"),
        ("cusum", {"h1": "normal(50, 2)"}, "the same"),
        ("cusum", {"limit": [-1, 1]}, "one number"),
        ("cusum", {"limit": 0}, "above 0"),
        ("cusum", {"run_length": 1}, "above 1"),
        ("cusum", {"reference": 49, "tail": "right"}, "not to the right"),
        ("cusum", {"h0": "exponential(1)", "tail": "two"}, "symmetric"),
        ("cusum", {"unknown": {"a": "normal(0, 1)"}}, "not independent"),
        ("cusum", {"h0": None, "h1": None, "data": {"score": [1, 2], "label": [0, 1]}}, "needs laws"),
        ("shiryaev-roberts", {"h1": None}, "needs h1"),
        ("ewma", {"weight": 1.5}, "at most 1"),
        ("ewma", {"h0": "cauchy(0, 1)"}, "finite sd"),
        ("ewma", {"h0": "poisson(3)", "h1": None}, "needs a side"),
        ("ewma", {"h0": None, "h1": None, "features": FEATURES}, "one numeric variable"),
        ("shewhart", {"h1": None}, "needs tail or h1"),
    ],
)
def test_refusals(rule, keys, message):
    with pytest.raises(HyptoolError, match=message):
        designed(SHIFT, rule, **keys)


def test_other_commands_refuse_a_chart_by_name():
    spec = SHIFT | {"rule": "cusum"}
    for command in (
        lambda: hyptool.decide(spec, [1.0]),
        lambda: hyptool.size(spec, power=0.9),
        lambda: hyptool.simulate(spec, set="run_length=1e9"),
    ):
        with pytest.raises(HyptoolError, match="cusum"):
            command()


@pytest.mark.parametrize(
    ("h0", "h1", "rule", "run_length"),
    [
        ("poisson(3)", "poisson(6)", "cusum", 100),
        ("poisson(3.5)", "poisson(5.25)", "cusum", 50),
        ("binomial(10, 0.265)", "binomial(10, 0.795)", "cusum", 100),
        ("bernoulli(0.25)", "bernoulli(0.75)", "cusum", 500),
        ("laplace(0, 1)", "laplace(1.5, 1)", "cusum", 370),
        ("laplace(0, 1)", "laplace(1.5, 1)", "cusum", 500),
        ("uniform(0, 2)", "uniform(0, 1)", "shiryaev-roberts", 100),
        ("binomial(10, 0.23)", "binomial(10, 0.092)", "shiryaev-roberts", 100),
    ],
)
def test_the_limit_reaches_the_run_length_also_as_it_is_printed(h0, h1, rule, run_length):
    laws = {"h0": h0, "h1": h1}
    design = designed(laws, rule, run_length=run_length)
    assert design.run_length >= run_length
    typed = designed(laws, rule, limit=design.alarm.split()[-1])
    assert typed.run_length == pytest.approx(design.run_length, rel=1e-3)


def test_a_statistic_that_only_rises_has_a_run_length_but_no_steady_delay():
    spec = {"h0": "bernoulli(0.001)", "h1": "bernoulli(0.003)", "run_length": 500}
    design = designed(spec, "shiryaev-roberts")
    assert design.steady_delay is None
    rng, r, steps = np.random.default_rng(1), np.zeros(100_000), 0
    while len(r):
        steps += len(r)
        r = (1 + r) * np.where(rng.random(len(r)) < 0.001, 3, 0.997 / 0.999)
        r = r[r < design.limit]
    assert design.run_length == pytest.approx(steps / 100_000, rel=5e-3)


def test_the_best_weight_for_a_large_count_is_that_of_its_normal_limit():
    counts = designed({"h0": "poisson(1e4)", "h1": "poisson(10100)", "run_length": 500}, "ewma", tail="right")
    normal = designed(SHIFT, "ewma", tail="right", run_length=500)
    assert counts.weight == pytest.approx(normal.weight, rel=0.05)


def test_a_change_of_spread_is_its_own_mirror_image():
    spread = {"h0": "normal(5, 1)", "h1": "normal(5, 1.5)", "rule": "cusum", "limit": 4}
    design = designed(spread, "cusum", tail="two")
    assert design.run_length == designed(spread, "cusum").run_length
    alarms = hyptool.monitor(spread | {"tail": "two"}, [10, 5, 0], restart=True).trace.samples
    assert alarms.tolist() == [1, 3]


def test_a_chart_that_never_alarms_does_not_stop_the_plot_of_the_others(tmp_path):
    rare = {"h0": "bernoulli(0.05)", "h1": "bernoulli(0.2)", "run_length": 100}
    plot_designs(hyptool.design(rare, ["shewhart", "cusum"]), tmp_path / "charts.svg")
    assert "shewhart: no finite figures" in (tmp_path / "charts.svg").read_text()
    with pytest.raises(HyptoolError, match="shewhart lacks"):
        plot_designs(hyptool.design(rare, "shewhart"), tmp_path / "charts.svg")


@pytest.mark.parametrize("shift", [0.05, 0.16])
def test_a_small_shift_at_a_very_long_run_length(shift):
    """The limit tends to the run length times the mean of exp(-overshoot), which has Siegmund's series."""
    terms = (math.erfc(shift * math.sqrt(n / 8)) / n for n in range(1, 200_000))
    overshoot = 2 / shift**2 * math.exp(-math.fsum(terms))
    spec = {"h0": "normal(0, 1)", "h1": f"normal({shift}, 1)", "run_length": 1e12}
    assert designed(spec, "shiryaev-roberts").limit == pytest.approx(1e12 * overshoot, rel=1e-5)
