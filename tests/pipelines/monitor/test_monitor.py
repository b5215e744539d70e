import csv
import itertools
import json
import math
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 0.01, "beta": 0.05}
COIN = {"h0": "bernoulli(1/4)", "h1": "bernoulli(3/4)", "alpha": "1/27", "beta": "1/243"}
MIXTURE = {"h0": "poisson(2)", "alpha": 0.05, "tail": "right"}


@pytest.fixture
def spec(tmp_path):
    (tmp_path / "s.yaml").write_text(json.dumps(SHIFT))
    return tmp_path / "s.yaml"


@pytest.mark.parametrize(
    ("h0", "h1"),
    [
        (stats.norm(0, 1), stats.norm(0.3, 1.2)),
        (stats.laplace(0, 1), stats.t(4, 0, 0.7)),
        (stats.poisson(3), stats.binom(30, 0.12)),
        (stats.gumbel_r(), stats.logistic(0.5, 0.7)),
    ],
)
@pytest.mark.parametrize("truth", [0, 1])
def test_the_sprt_agrees_with_a_plain_loop(h0, h1, truth):
    x = (h0, h1)[truth].rvs(2000, random_state=7)
    log = "logpmf" if hasattr(h0, "pmf") else "logpdf"
    llr = np.cumsum(getattr(h1, log)(x) - getattr(h0, log)(x))
    n = next(n for n, value in enumerate(llr, 1) if not math.log(0.05) < value < math.log(100))
    result = hyptool.monitor(SHIFT | {"h0": h0, "h1": h1}, x, trace=True)
    assert (result.decision, result.samples) == ("h1" if llr[n - 1] > 0 else "h0", n)
    assert result.p_value == pytest.approx(min(1, math.exp(-llr[:n].max())), rel=1e-10)
    assert result.trace.llr == pytest.approx(llr[:n], abs=1e-10)
    assert result.trace.decision.tolist() == ["undecided"] * (n - 1) + [result.decision]


def test_the_sprt_keeps_both_error_rates():
    random, loose = np.random.default_rng(8), SHIFT | {"alpha": 0.2, "beta": 0.1}
    for mean, wrong, limit in [(0, "h1", 0.2), (1, "h0", 0.1)]:
        decisions = [hyptool.monitor(loose, random.normal(mean, 1, 200)).decision for _ in range(400)]
        assert "undecided" not in decisions
        assert limit / 4 < decisions.count(wrong) / 400 <= limit


def test_a_ratio_that_equals_a_limit_has_reached_it():
    result = hyptool.monitor(COIN, [1, 0] * 50_000 + [1] * 9)
    assert (result.decision, result.samples, result.p_value) == ("h1", 100_003, 1 / 27)
    lopsided = COIN | {"h0": "bernoulli(3/7)", "h1": "bernoulli(6/7)", "alpha": 1 / 8}  # L is 2 or 1/4
    assert hyptool.monitor(lopsided, [1, 1, 0] * 30_000 + [1] * 9).samples == 90_003
    assert hyptool.monitor(COIN, [0] * 9).samples == 5
    assert hyptool.monitor(COIN | {"alpha": 1 / 27 - 1e-10}, [1] * 9).samples == 4


def test_values_that_one_or_both_hypotheses_rule_out():
    uniforms = {"h0": "uniform(0, 2)", "h1": "uniform(1, 3)", "alpha": 0.01}
    result = hyptool.monitor(uniforms, [1.5, 2.5, 0.5])
    assert (result.decision, result.samples, result.p_value) == ("h1", 2, 0)
    assert hyptool.monitor(uniforms, [0.5, 1.5]).decision == "undecided"
    assert hyptool.monitor(uniforms | {"beta": 0.1}, [0.5, 2.5]).decision == "h0"
    with pytest.raises(HyptoolError, match="neither"):
        hyptool.monitor(uniforms, [1.5, 7])
    with pytest.raises(HyptoolError, match="earlier value ruled out H1"):
        hyptool.monitor(uniforms, [0.5, 2.5])


def test_a_null_that_never_fails_is_rejected_at_the_first_failure():
    result = hyptool.monitor(MIXTURE | {"h0": "bernoulli(0)"}, [0] * 1000 + [1, 0])
    assert (result.decision, result.samples, result.p_value) == ("h1", 1001, 0)


def test_labels():
    colours = {
        f"h{i}": {"dist": "table", "pmf": {"red": p, "blue": 1 - p}} for i, p in enumerate([0.25, 0.5])
    }
    assert hyptool.monitor(colours | {"alpha": 1 / 8}, ["red"] * 5).samples == 3


def test_features_from_a_file_a_frame_and_an_iterator(tmp_path):
    features = {
        "a": {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.4)"},
        "b": {"h0": SHIFT["h0"], "h1": SHIFT["h1"]},
    }
    frame = pl.DataFrame({"b": [1.0, None, 2.0, 0.0], "a": [1, 1, 1, 0]})
    frame.write_csv(tmp_path / "x.csv")
    for data in (tmp_path / "x.csv", frame, frame.iter_rows(named=True)):
        result = hyptool.monitor({"features": features, "alpha": 0.05}, data)
        assert (result.samples, result.missing, result.llr) == (2, 1, pytest.approx(math.log(16) + 2))


def test_correlated_normals():
    laws = [{"mean": [0, 0], "cov": [[1, 0.5], [0.5, 1]]}, {"mean": [0.2, 0], "cov": [[1, 0], [0, 2]]}]
    spec = {f"h{i}": {"dist": "mvnormal", "names": ["u", "v"], **law} for i, law in enumerate(laws)}
    x = np.random.default_rng(10).standard_normal((20, 2))
    h0, h1 = (stats.multivariate_normal(**law).logpdf(x).sum() for law in laws)
    assert hyptool.monitor(spec | {"alpha": 1e-20}, x).llr == pytest.approx(h1 - h0, rel=1e-12)


def test_a_spec_of_scores_is_refused():
    with pytest.raises(HyptoolError, match="needs a likelihood"):
        hyptool.monitor({"data": {"file": "scores.csv", "score": "s"}, "alpha": 0.1}, [1])


def test_an_iterator_is_read_no_further_than_the_decision():
    counter = itertools.count()
    assert hyptool.monitor(SHIFT, counter).samples == 5
    assert next(counter) == 5


def test_missing_values_are_counted_up_to_the_decision():
    result = hyptool.monitor(SHIFT, [None, 3, math.nan, 3, None, 3])
    assert (result.samples, result.missing) == (2, 2)


@pytest.mark.parametrize(
    ("change", "data", "message"),
    [
        ({"h0": "gamma(2, 1)"}, [1], "gamma.*no mixture"),
        ({"h0": "moments(0, 1)"}, [1], "no mixture"),
        ({"h0": "poisson(0)"}, [0], "rate above 0"),
        ({"h0": "bernoulli(1)"}, [1], "other tail"),
        ({"alpha": None}, [1], "needs alpha"),
        ({"tail": None}, [1], "tail: left"),
        ({}, [1.5], "whole number"),
        ({}, [-1], "neither"),
        ({"h0": "bernoulli(0.5)"}, [2], "neither"),
        ({"h0": "normal(0, 1)"}, [-1e200], "too large"),
        ({}, [[1, 2]], "shape"),
    ],
)
def test_refusals(change, data, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.monitor({key: value for key, value in (MIXTURE | change).items() if value}, data)


@pytest.mark.parametrize("bad", ["oops", "1,2,3", "inf"])
def test_a_file_is_checked_past_the_decision_but_a_stream_is_not(shell, spec, bad):
    spec.with_name("x.csv").write_text(f"x\n3\n3\n{bad}\n3\n")
    with pytest.raises(HyptoolError, match="line 4"):
        hyptool.monitor(SHIFT, spec.with_name("x.csv"))
    assert json.loads(shell("cat x.csv | hyptool monitor s.yaml --format json").stdout)["samples"] == 2


def test_a_bad_row_far_past_the_decision_holds_back_the_trace(shell, spec):
    spec.with_name("x.csv").write_text("3\n" * 1_500_000 + "oops\n")
    result = shell("hyptool monitor s.yaml x.csv --trace")
    assert (result.returncode, result.stdout) == (2, "")
    assert "line 1500001" in result.stderr.replace(",", "")


def test_a_stream_that_goes_bad_leaves_its_evidence(shell, spec):
    result = shell("hyptool monitor s.yaml", "x\n3\noops\n3\nworse\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert "n = 1   L = 12.18" in result.stderr
    assert "line 3" in result.stderr


def test_the_normal_tests_start_without_scipy(shell, spec):
    np.savetxt(spec.with_name("x.txt"), np.random.default_rng(11).standard_normal(20_000), "%.3f")
    spec.with_name("m.yaml").write_text("{h0: 'normal(0, 1)', alpha: 1e-6, tail: left}")
    for name in ("s.yaml", "m.yaml"):
        result = shell(f"PYTHONPROFILEIMPORTTIME=1 hyptool monitor {name} x.txt")
        assert (result.returncode, " scipy" in result.stderr) == (0, False)


def test_a_long_file_gives_what_its_array_gives(tmp_path):
    x = np.random.default_rng(9).poisson(np.repeat([2, 2.1], [250_000, 50_000]))
    pl.DataFrame({"x": x}).write_csv(tmp_path / "x.csv")
    pl.DataFrame({"x": x}).write_parquet(tmp_path / "x.parquet")
    expected = hyptool.monitor(MIXTURE, x)
    assert 250_000 < expected.samples < 300_000
    for name in ("x.csv", "x.parquet"):
        result = hyptool.monitor(MIXTURE, tmp_path / name)
        assert (result.samples, result.p_value) == (expected.samples, expected.p_value)


def test_exit_codes_and_an_endless_pipe(shell, spec):
    commands = ["{ yes 2 || true; }", "{ yes 0 || true; }", "echo 1"]
    codes = [shell(f"{command} | hyptool monitor s.yaml --exit-code").returncode for command in commands]
    assert codes == [1, 0, 3]


def test_the_trace_and_the_plot(shell, spec):
    result = shell("hyptool monitor s.yaml --trace --plot p.svg", "id,x\na,1.5\nb,\nc,-0.5\nd,1000.5\ne,0\n")
    assert list(csv.reader(result.stdout.splitlines())) == [
        ["id", "x", "samples", "llr", "p_value", "decision"],
        ["a", "1.5", "1", "1", "0.367879441171", "undecided"],
        ["c", "-0.5", "2", "0", "0.367879441171", "undecided"],
        ["d", "1000.5", "3", "1000", "5.07595889755e-435", "h1"],
    ]
    assert "Decided for H1 after 3" in result.stderr
    assert spec.with_name("p.svg").stat().st_size


def test_rows_come_live_and_ctrl_c_reports_the_state(spec):
    command = [sys.executable, "-m", "hyptool", "monitor", spec, "--trace", "--no-header"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        command, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        for count in (1, 2):
            print(1, file=process.stdin, flush=True)
            assert process.stdout.readline().startswith(f"1,{count},")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stderr.read().startswith("Undecided after 2 observations")


@pytest.mark.parametrize("null", ["normal(0, 1)", "bernoulli(0.5)", "poisson(2)"])
def test_a_long_array_with_gaps_keeps_its_row_numbers(null):
    spec, values = {"h0": null, "alpha": 1e-6, "tail": "right"}, np.full(200_000, np.nan)
    values[150_000:] = 3 if "poisson" in null else 1
    result, short = (
        hyptool.monitor(spec, values, trace=True),
        hyptool.monitor(spec, values[-900:], trace=True),
    )
    assert (result.decision, result.samples, result.missing) == ("h1", short.samples, 150_000)
    assert result.trace.llr.tolist() == short.trace.llr.tolist()
    values[199_999] = np.inf
    with pytest.raises(HyptoolError, match=r"x\[199999\]"):
        hyptool.monitor(spec, values)
