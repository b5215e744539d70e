"""Results cross to other processes, whatever the kind of spec."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import stats

import hyptool
from hyptool.decision.design import design_rule
from hyptool.report.serial import to_json

COUNTS = {"h0": "poisson(2)", "h1": "poisson(4)", "tail": "right"}
SPECS = {
    "normals": {"h0": "normal(0, 1)", "h1": "normal(1, 2)", "tail": "two-likelihood"},
    "counts": COUNTS,
    "searched": {"h0": "t(3)", "h1": "normal(1, 1)"},
    "convolved": {"h0": "laplace(0, 1)", "h1": "laplace(1, 1)", "samples": 3, "tail": "right"},
    "scipy": {"h0": "scipy.logistic()", "h1": stats.logistic(2)},
    "histogram": {"h0": "uniform(0, 2)", "h1": stats.rv_histogram(([1, 3], [0, 1, 2]), density=True)()},
    "labels": {
        "h0": {"dist": "table", "pmf": {"a": 0.9, "b": 0.1}},
        "h1": {"dist": "table", "pmf": {"a": 0.2, "b": 0.8}},
    },
    "mixture": {
        "h0": "normal(0, 1)",
        "h1": {"dist": "mixture", "of": ["normal(0, 1)", "normal(3, 1)"], "weights": [0.5, 0.5]},
    },
    "moments": {"h0": {"dist": "moments", "mean": 0, "sd": 1}, "tail": "two"},
    "features": {"features": {"a": {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.5)"}}},
    "mvnormal": {
        "h0": {"dist": "mvnormal", "mean": [0, 0], "cov": [[1, 0.5], [0.5, 1]]},
        "h1": {"dist": "mvnormal", "mean": [1, 0], "cov": [[2, 0], [0, 1]]},
    },
    "data": {"data": {"score": np.arange(200.0), "label": np.arange(200) % 7 // 6}},
}


def round_trip(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize("kind", SPECS)
def test_a_design_keeps_its_figures_and_its_rules(kind):
    result = hyptool.design(SPECS[kind] | {"alpha": 0.1, "randomize": False})
    copy = round_trip(result)
    assert to_json(copy) == to_json(result)
    for before, after in zip(result, copy, strict=True):
        assert (after.decider, after.p_fa.log) == (before.decider, before.p_fa.log)
        assert design_rule(copy.problem, after.rule) == before
        if kind != "histogram":  # which no spec can spell
            assert hyptool.save_rule(copy, rule=after.rule) == hyptool.save_rule(result, rule=after.rule)


@pytest.mark.parametrize("kind", ["counts", "scipy", "features", "mvnormal"])
def test_a_size_can_still_be_traced(kind):
    result = hyptool.size(SPECS[kind] | {"alpha": 0.2}, power=0.5)
    copy = round_trip(result)
    assert to_json(copy) == to_json(result)
    sizes, log_misses = copy.trace()
    assert np.exp(log_misses[sizes == copy.samples]) == pytest.approx([result.design.p_miss], rel=1e-6)


def test_other_results():
    spec = COUNTS | {"alpha": 0.1}
    for result in (
        hyptool.roc(SPECS["searched"]),
        hyptool.sweep(spec, {"alpha": "0.1:0.3:3", "samples": np.array([1.0, 2]), "tail": "left,right"}),
        hyptool.simulate(spec, 100),
        hyptool.sample(spec, 10),
        hyptool.decide(spec, [1, 5], rule="ml"),
        hyptool.monitor(spec, [1, 5], trace=True),
        hyptool.pvalue([1, 50], null="normal(0, 1)", tail="two"),
        hyptool.adjust([0.1, 0.2]),
        hyptool.peek(3, tail="two"),
        hyptool.estimate_proportion(successes=3, failures=4, expect="theta**2"),
        hyptool.estimate_mean([1, 2]),
    ):
        assert repr(round_trip(result)) == repr(result)


def test_a_pool_of_processes_returns_results_and_refusals():
    spec = SPECS["convolved"] | {"alpha": 0.1}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(hyptool.design, spec, "ml").result() == hyptool.design(spec, "ml")
        with pytest.raises(hyptool.HyptoolError, match="h0 is missing"):
            pool.submit(hyptool.design, {"alpha": 0.1}).result()
