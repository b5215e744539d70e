import math
import os
import select
import signal
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.decision.vocabulary import Tail

NORMAL = "--null 'normal(0, 1)' --tail two"
LAWS = [
    *("normal(1, 2)", "lognormal(0, 1)", "exponential(2)", "gamma(3, 2)", "chi2(4)", "t(5)", "beta(2, 5)"),
    *("uniform(0, 3)", "laplace(0, 1)", "cauchy(0, 1)", "rayleigh(1)", "rice(2, 1)", "weibull(2, 1)"),
    *("bernoulli(0.05)", "binomial(20, 0.3)", "poisson(4)", "geometric(0.2)", "hypergeometric(50, 20, 12)"),
    "{dist: table, pmf: {1: 0.025, 2: 0.9, 4: 0.05, 9: 0.025}}",
    "{dist: mixture, of: [normal(0, 1), normal(6, 1)], weights: [0.7, 0.3]}",
    "moments(0, 1)",
]


@pytest.mark.parametrize("law", LAWS)
def test_p_is_at_most_alpha_exactly_on_the_region(law):
    checked = 0
    for tail in Tail:
        if (law[:6], tail) in (("cauchy", "two-distance"), ("moment", "two-likelihood")):
            continue
        spec = {"h0": law, "tail": str(tail), "alpha": 0.05}
        designs = hyptool.design({}, set=spec)
        model, (design,) = designs.problem.model, designs.designs
        ends = np.array([end for piece in design.reject for end in piece.ends() if math.isfinite(end)])
        if law.startswith("moments"):
            x = np.linspace(-9, 9, 100)
        else:
            x = model.draw(0, np.random.default_rng(1), 400)["x"]
        if not model.h0.discrete:
            x = np.concatenate([x, ends, np.nextafter(ends, np.inf), np.nextafter(ends, -np.inf)])
        result, inside = hyptool.pvalue(x, law, tail=tail, alpha=0.05), design.decider.rejects(x)
        unaided = hyptool.pvalue(x, law, tail=tail).pvalue
        assert np.array_equal(result.significant, inside | (unaided == 0)), tail
        assert np.array_equal(result.pvalue <= 0.05, result.significant), tail
        assert result.pvalue == pytest.approx(unaided, rel=1e-9)
        checked += 1
    assert checked >= 4


def test_rounding_never_carries_p_across_alpha(shell):
    cut = stats.norm.isf(1 / 30)
    values = " ".join(repr(float(cut + step)) for step in (-1e-13, 1e-13))
    rows = shell(
        f"hyptool pvalue {values} --null 'normal(0, 1)' --tail right --alpha 1/30 --no-header"
    ).stdout
    verdicts = [(Fraction(p) <= Fraction(1, 30), flag) for _, p, flag in (r.split(",") for r in rows.split())]
    assert verdicts == [(False, "false"), (True, "true")]


def test_an_exact_tie_is_significant():
    assert hyptool.pvalue([2, 3], "binomial(3, 0.1)", tail="right", alpha=0.028).significant.all()
    assert not hyptool.pvalue(2, "binomial(3, 0.1)", tail="right", alpha="0.02799999999999999999").significant


def test_arguments_may_be_negative_fractions_or_far_out(shell):
    result = shell(f"hyptool pvalue -1.5 -.5e1 1/4 50% 40 NA {NORMAL} --no-header")
    *found, missing = [row.split(",")[1] for row in result.stdout.split()]
    for text, z in zip(found, (1.5, 5, 0.25, 0.5, 40), strict=True):
        assert abs(mpmath.mpf(text) / (2 * mpmath.ncdf(-z)) - 1) < 1e-11
    assert missing == ""
    assert "twice the smaller tail" in result.stderr


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        tuple,
        lambda values: np.array(values, float),
        lambda values: pd.Series(values, dtype="Float64"),
        lambda values: pl.Series(values, dtype=pl.Float32),
        lambda values: pl.DataFrame({"id": ["a", "b", "c"], "x": values}),
        lambda values: {"z": [None if value is None else Decimal(str(value)) for value in values]},
    ],
)
def test_python_takes_any_column(wrap):
    result = hyptool.pvalue(wrap([0.1, None, 2.5]), stats.gamma(2), tail="right", alpha=0.3)
    assert result.pvalue == pytest.approx(stats.gamma.sf([0.1, np.nan, 2.5], 2), rel=1e-13, nan_ok=True)
    assert result.significant.tolist() == [False, False, True]


def test_python_keeps_shapes_logs_and_places():
    z = np.random.default_rng(2).normal(size=(400, 500)) * 20
    result = hyptool.pvalue(z, "normal(0, 1)", tail="right")
    np.testing.assert_allclose(result.log_pvalue, stats.norm.logsf(z), rtol=1e-11, atol=1e-300)
    z[0, 0], z[-1, -1] = np.nan, 1e12
    with pytest.raises(HyptoolError, match=r"x\[199999\]: found '1000000000000.0', whose p-value"):
        hyptool.pvalue(z, "normal(0, 1)", tail="right")


def test_raw_rows_form_samples_of_their_own_size(tmp_path):
    generator = np.random.default_rng(3)
    frame = pl.DataFrame({"g": generator.integers(0, 5000, 300_000), "x": generator.poisson(2, 300_000)})
    frame.write_csv(tmp_path / "t.csv")
    groups = frame.group_by("g", maintain_order=True).agg(pl.len(), pl.sum("x"))
    for data in (frame, tmp_path / "t.csv"):
        result = hyptool.pvalue(data, "poisson(2)", tail="right", by="g")
        assert list(map(int, result.groups)) == groups["g"].to_list()
        assert result.pvalue == pytest.approx(stats.poisson.sf(groups["x"] - 1, 2 * groups["len"]), rel=1e-10)


def test_samples_keep_the_dialect_and_their_names(shell):
    result = shell(f"hyptool pvalue {NORMAL} --by g", "g;x\n-a;0,5\nb;\n-a;-0,5\nNA;0\n")
    assert result.stdout == "g;samples;mean;pvalue\n-a;2;0;1\nb;0;;\nNA;1;0;1\n"
    assert "1 missing and left out" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("1 --null 'normal(0, 1)'", "", "--tail is needed"),
        ("1 --tail two", "", "--null"),
        (f"1 {NORMAL} --alhpa 0.1", "", "Did you mean '--alpha'"),
        (f"1 {NORMAL} --exit-code", "", "Add --alpha"),
        (f"{NORMAL} --samples 4", "1\n", "--rows raw or --rows statistic"),
        (f"{NORMAL} --rows statistic --by g", "g,x\na,1\n", "drop --by"),
        (f"{NORMAL} --rows raw", "x\nNA\n", "no values"),
        (NORMAL, "oops\n", "line 1: found 'oops'"),
        (NORMAL, "X,z\n1,2\n", "--column"),
        (NORMAL, "1\n1e-400\n", "line 2: found '1e-400', which is too close to 0"),
        ("--null 'poisson(3)' --tail left", "x\n1\n2.5\n", "line 3: found '2.5', but the law counts"),
        ("--spec - --tail left", "", "cannot both come from stdin"),
    ],
)
def test_bad_input_is_refused(shell, arguments, stdin, message):
    result = shell(f"hyptool pvalue {arguments}", stdin)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_a_file_is_checked_before_any_output(shell):
    command = f"hyptool pvalue --input t.txt {NORMAL}"
    result = shell(f"(seq 400000; echo oops) > t.txt; {command}")
    assert (result.returncode, result.stdout) == (2, "")
    assert "t.txt, line 400001" in result.stderr
    assert shell(f"{command} > out 2>&1; cat out").stdout == result.stderr
    assert shell(f"echo old > out; {command} >> out; cat out").stdout == "old\n"


def test_a_closed_pipe_ends_quietly(shell):
    result = shell(f"(yes 0 || true) | hyptool pvalue {NORMAL} | head -n 2")
    assert (result.returncode, result.stdout, result.stderr) == (0, "x,pvalue\n0,1\n", "")


def test_exit_code_and_output_in_place(shell):
    result = shell(f"echo 0 > t.csv; hyptool pvalue --input t.csv -o t.csv {NORMAL} --alpha 5% --exit-code")
    assert (result.returncode, shell("cat t.csv").stdout) == (0, "x,pvalue,significant\n0,1,false\n")
    assert shell(f"hyptool pvalue 9 {NORMAL} --alpha 5% --exit-code").returncode == 1


@pytest.mark.parametrize(
    ("opening", "answer"),
    [(b"0\n", b"x,pvalue\n0,1\n"), (b"id\tx\r\na\t0\r\n", b"id\tx\tpvalue\r\na\t0\t1\r\n")],
)
def test_a_live_pipe_is_answered_row_by_row(opening, answer):
    command = [sys.executable, "-m", "hyptool", "pvalue", "--null", "normal(0, 1)", "--tail", "two"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        command, bufsize=0, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **pipes
    ) as process:
        for sent, expected in (
            (opening, answer),
            (opening.splitlines(True)[-1], answer.splitlines(True)[-1]),
        ):
            process.stdin.write(sent)
            received = b""
            while len(received) < len(expected) and select.select([process.stdout], [], [], 60)[0]:
                received += os.read(process.stdout.fileno(), 100) or b"?"
            assert received == expected
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert b"Traceback" not in process.stderr.read()


def test_small_jobs_load_neither_polars_nor_scipy(shell):
    loaded = shell(f"seq 9 | python -X importtime -m hyptool pvalue {NORMAL} --format json").stderr
    assert " numpy\n" in loaded
    assert not any(f" {name}\n" in loaded for name in ("polars", "scipy", "rich"))


def test_features_are_tested_on_their_llr():
    pair = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}
    spec = {"features": {"a": pair, "b": pair}, "tail": "right"}
    result = hyptool.pvalue({"a": [0, 2], "b": [1, 3]}, spec=spec)
    assert result.pvalue == pytest.approx(stats.norm.sf(np.array([1, 5]) / np.sqrt(2)), rel=1e-5)
    assert hyptool.pvalue([0, 4], spec=spec).pvalue == pytest.approx(result.pvalue)


def test_a_convolved_null_says_so():
    means = np.linspace(0.01, 1 / 6, 140_000)
    result = hyptool.pvalue(means, "uniform(0, 1)", tail="left", samples=6)
    np.testing.assert_allclose(result.pvalue, (6 * means) ** 6 / 720, rtol=1e-5)
    assert "convolution" in result.understood["Method"]


def test_two_values_joined_by_a_comma_are_not_one(shell):
    result = shell(f"hyptool pvalue 1,2 {NORMAL}")
    assert (result.returncode, result.stdout) == (2, "")
    assert "'1,2'" in result.stderr


@pytest.mark.parametrize(
    ("x", "null", "tail"),
    [
        (-1e200, "normal(0, 1)", "two"),
        (1e200, "normal(0, 1)", "two-likelihood"),
        (1e10, "weibull(50, 1)", "right"),
        (1e307, "poisson(3)", "right"),
    ],
)
def test_a_log_that_overflows_is_not_a_p_of_zero(x, null, tail):
    with pytest.raises(hyptool.HyptoolError, match="too small to compute"):
        hyptool.pvalue([1, x], null, tail=tail)


def test_an_impossible_sum_has_a_p_of_zero():
    assert hyptool.pvalue(5, "geometric(0.9)", tail="left", samples=10).pvalue == 0
