"""`monitor` with a control chart."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import hyptool
from hyptool import HyptoolError

SPEC = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "cusum", "limit": 3}
READINGS = [1.0, -2.0, 1.5, None, 2.5, 0.0, 4.0, 1.0]  # log L is x - 0.5
MONITOR = [sys.executable, "-m", "hyptool", "monitor"]


@pytest.fixture
def spec_file(tmp_path):
    (path := tmp_path / "spec.yaml").write_text(json.dumps(SPEC))
    return str(path)


def test_the_first_alarm_and_each_alarm():
    first = hyptool.monitor(SPEC, READINGS)
    assert (first.decision, first.samples, first.change_point, first.missing) == ("h1", 4, 3, 1)
    every = hyptool.monitor(SPEC, READINGS, restart=True)
    assert (every.alarms, every.samples, every.statistic) == (2, 7, 0.5)
    assert every.trace.samples.tolist() == [4, 6]
    assert every.trace.change_point.tolist() == [3, 6]
    quiet = hyptool.monitor(SPEC, READINGS[:3], trace=True)
    assert (quiet.decision, quiet.change_point) == ("undecided", None)
    assert quiet.trace.statistic.tolist() == [0.5, 0, 1]


@pytest.mark.parametrize("rule", ["cusum", "shiryaev-roberts", "ewma", "shewhart"])
def test_groups_are_their_means_however_the_rows_arrive(rule):
    x = np.random.default_rng(1).normal(0.4, 1, 902)
    spec = {"rule": rule, "run_length": 50, "weight": 0.3, "tail": "two"}
    means = spec | {"h0": "normal(0, 0.5)", "h1": "normal(1, 0.5)"}
    expected = hyptool.monitor(means, x[:900].reshape(-1, 4).mean(axis=1), restart=True, trace=True).trace
    grouped = spec | {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "samples": 4}
    with_gaps = np.insert(x, [0, 5, 5, 700], np.nan)
    whole, singly = (
        hyptool.monitor(grouped, data, restart=True, trace=True) for data in (with_gaps, iter(with_gaps))
    )
    assert (whole.samples, whole.observations, whole.missing) == (225, 900, 4)
    assert whole == singly
    np.testing.assert_array_equal(whole.trace.statistic, singly.trace.statistic)
    np.testing.assert_allclose(whole.trace.statistic, expected.statistic, rtol=1e-7, atol=1e-9)
    np.testing.assert_array_equal(whole.trace.alarm, expected.alarm)
    assert expected.alarm.sum() > 5


def test_features_add_their_evidence():
    feature = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}
    spec = {"features": {"a": feature, "b": feature}, "rule": "cusum", "limit": 3}
    result = hyptool.monitor(spec, {"a": [0, 1, 2, 9], "b": [0, 1, 1, 9]})
    assert (result.samples, result.change_point, result.statistic) == (3, 2, 3)


def test_a_contradiction_counts_only_once_it_is_reached():
    spec = {"h0": "uniform(0, 1)", "h1": "uniform(0.5, 1.5)", "samples": 2, "rule": "cusum", "limit": 1}
    assert hyptool.monitor(spec, [0.7, 1.2, 0.1, 1.2]).samples == 1
    with pytest.raises(HyptoolError, match=r"x\[3\].*rules out both"):
        hyptool.monitor(spec, [0.7, 0.7, 0.1, 1.2])


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({"rule": "ml"}, [1], "use decide"),
        ({"set": "rule=[cusum, ewma]"}, [1], "one rule"),
        ({"set": ["rule=", "alpha=0.01"], "restart": True}, [1], "for a control chart"),
        ({"rule": "ewma"}, [1, -np.inf], "too large"),
    ],
)
def test_refusals(options, data, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.monitor(SPEC, data, **options)


def test_a_live_pipe_is_answered_row_by_row(spec_file):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([*MONITOR, spec_file, "--restart", "--exit-code"], **pipes) as run:
        print("time,x\n10,0\n11,4", file=run.stdin, flush=True)
        assert run.stdout.readline() == "time,x,samples,statistic,change_point\n"
        assert run.stdout.readline() == "11,4,2,3.5,2\n"
        print("12,\n13,5", file=run.stdin, flush=True)
        assert run.stdout.readline() == "13,5,3,4.5,3\n"
        run.stdin.close()
    assert run.returncode == 1


def test_alarms_as_parquet_with_a_plot(spec_file, tmp_path):
    pl.DataFrame({"id": list("abcdefgh"), "x": READINGS}).write_csv(rows := tmp_path / "rows.csv")
    alarms, plot = tmp_path / "alarms.parquet", tmp_path / "chart.svg"
    subprocess.run([*MONITOR, spec_file, rows, "--restart", "-o", alarms, "--plot", plot], check=True)
    assert pl.read_parquet(alarms).select("id", "samples", "change_point").rows() == [
        ("e", 4, 3),
        ("g", 6, 6),
    ]
    assert "2 alarms in 7 steps" in plot.read_text()
