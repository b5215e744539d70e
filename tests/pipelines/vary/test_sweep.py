import csv
import io
from contextlib import suppress
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import hyptool
from hyptool.spec.axes import read_axes

RULES = ["given", "significance", "ml", "map", "min-cost", "neyman-pearson", "minimax", "minimax-cost"]
INPUTS = {
    "alpha": 0.05,
    "tail": "two",
    "priors": {"h1": 0.25},
    "costs": {"false_alarm": 1, "miss": 3},
    "reject": "sum > 1",
}
NORMALS = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}


@pytest.mark.parametrize(
    ("h0", "h1", "vary"),
    [
        ("normal(0, 1)", "normal(0, 2)", "h1.sd=0.5,1,2,3"),
        ("lognormal(0, 1)", "lognormal(1, 1)", "h1.sigma=0.5:2:4"),
        ("exponential(1)", "gamma(3, 1)", "h1.shape=0.5:2:4"),
        ("chi2(3)", "chi2(3, 2)", "h1.nc=0:3:4"),
        ("t(3)", "t(3, 1)", "h0.df=1:4:4"),
        ("uniform(0, 1)", "beta(3, 1)", "h1.a=0.5:2:4"),
        ("uniform(0, 1)", "uniform(0, 3)", "costs.miss=0,1,9,21"),
        ("laplace(0, 1)", "laplace(1, 1)", "h1.loc=-1:2:4"),
        ("cauchy(0, 1)", "weibull(2, 1)", "h1.shape=0.5:2:4"),
        ("rayleigh(1)", "rice(2, 1)", "h1.nu=0:3:4"),
        ("bernoulli(0.5)", "bernoulli(0.2)", "h1.p=0:1:5"),
        ("bernoulli(0.4)", "bernoulli(0.6)", "samples=1:6:6"),
        ("binomial(5, 0.5)", "binomial(5, 0.8)", "alpha=1/32,1/16,3/8,0.9"),
        ("binomial(100, 0.9)", "binomial(100, 0.99)", "h0.p=0.99999999999:0.999999999999:4"),
        ("poisson(3)", "geometric(0.2)", "h0.rate=1:4:4"),
        ("hypergeometric(50, 5, 10)", "hypergeometric(50, 15, 10)", "h1.successes=0:45:4"),
        ("table({0: .5, 1: .3, 3: .2})", "table({0: .2, 1: .3, 3: .5})", "priors.h1=0,2/7,1/2,5/7,1"),
        ("normal(0, 1)", "mixture([normal(0, 1), normal(3, 1)], [.5, .5])", "priors.h1=1/3,1/2,2/3,0.1"),
        ("normal(0, 1)", "normal(1, 1)", "alpha=1e-400,1e-40,0.5,0.999999999999"),
        ("normal(1e5, 0.01)", "normal(0, 0.01)", "h1.mean=100000.01:100000.04:4"),
        ("normal(0, 1)", "normal(1, 1)", "tail=left,right,two-likelihood"),
    ],
)
def test_every_row_is_what_design_gives(h0, h1, vary):
    spec = INPUTS | {"h0": h0, "h1": h1}
    swept, (axis,) = hyptool.sweep(spec, vary, RULES), read_axes(vary)
    points = (hyptool.design(spec, RULES, {axis.key: axis.text(row)}) for row in range(len(axis.values)))
    designs = [design for point in points for design in point.designs]
    assert swept.rule.tolist() == [design.rule for design in designs]
    for name in ("p_fa", "p_miss", "power", "expected_cost"):
        expected = [getattr(design, name).log for design in designs]
        assert swept.logs[name] == pytest.approx(expected, rel=1e-12, abs=1e-9), name


def test_the_last_key_changes_fastest():
    result = hyptool.sweep(
        NORMALS, {"h1.mean": np.linspace(1, 3, 5000), "alpha": [0.01, "5%"]}, "neyman-pearson"
    )
    mean, alpha = result.varied.values()
    assert alpha[:4].tolist() == [0.01, 0.05, 0.01, 0.05]
    assert result.p_miss == pytest.approx(stats.norm.cdf(stats.norm.isf(alpha) - mean), rel=1e-11)
    assert result.expected_cost is None


def test_whole_laws_and_convolutions_vary():
    laws = ["normal(1, 1)", "normal(0, 2)"]
    result = hyptool.sweep(
        NORMALS | {"alpha": 0.05}, [f"h1={','.join(laws)}", "samples=2:5:4"], "neyman-pearson"
    )
    n = np.arange(2, 6)
    expected = [
        stats.norm.cdf(stats.norm.isf(0.05) - np.sqrt(n)),
        stats.chi2.cdf(stats.chi2.isf(0.05, n) / 4, n),
    ]
    assert result.p_miss == pytest.approx(np.ravel(expected), rel=1e-5)


def test_scores_from_data():
    scores, labels = np.arange(400.0), np.arange(400) % 7 < np.arange(400) / 100
    spec = {"data": {"score": scores, "label": labels, "h1": True}}
    result = hyptool.sweep(spec, "alpha=0.05:0.25:5", "neyman-pearson")
    designs = [hyptool.design(spec | {"alpha": a / 20}, "neyman-pearson").designs[0] for a in range(1, 6)]
    assert result.p_miss == pytest.approx([design.p_miss for design in designs])


def test_ranges_hit_their_decimals():
    assert read_axes("a=0:1:11")[0].values.tolist() == [k / 10 for k in range(11)]
    assert read_axes("a=0:1:4")[0].text(1) == "1/3"
    assert read_axes("a=1e-9:0.1:9:log")[0].values.tolist() == [float(f"1e-{k}") for k in range(9, 0, -1)]
    assert read_axes("samples=1:10:7:log")[0].values.tolist() == [1, 2, 3, 5, 7, 10]


@pytest.mark.parametrize(
    ("vary", "reason"),
    [
        ([], "`vary` is missing"),
        ("h1.mean", "a value is missing"),
        ("h1.mean=1:2", "from:to:count"),
        ("h1.mean=1:2:1", "at least 2"),
        ("h1.mean=0:1:5:log", "above 0"),
        ("h1.mean=1:2:1e12", "limit"),
        (["h1.mean=1:2:2000", "h1.sd=1:2:2000"], "limit"),
        (["alpha=0.1", "Alpha=0.2"], "twice"),
        ("rule=ml,map", "`rule`"),
        ("h1.maen=1,2", "Did you mean 'mean'"),
        ("h1.sd=3:-3:601", "vary, h1.sd: found '0'"),
        ("h0=normal(0, 1),moments(0, 1)", "needs h1"),
        ("samples=1:2:5", "found '1.25'"),
    ],
)
def test_refusals(vary, reason):
    with pytest.raises(hyptool.HyptoolError, match=reason):
        hyptool.sweep(NORMALS, vary, "ml")


def test_any_values_give_rows_or_a_refusal():
    accepted = []

    @settings(max_examples=150)
    @given(
        st.sampled_from(["h1.mean", "alpha", "h1", "samples", "priors", "name", "reject", "h1.sd.x", ""]),
        st.lists(st.sampled_from([*"0145:,-/%(", "log", "1e-400", "1e300", ".5", "1:4:4", " "]), max_size=6),
    )
    def check(key, pieces):
        with suppress(hyptool.HyptoolError):
            result = hyptool.sweep(NORMALS, f"{key}={''.join(pieces)}", "ml")
            assert ((result.p_fa >= 0) & (result.p_fa <= 1)).all()
            accepted.append(key)

    check()
    assert len(accepted) >= 5  # most of these texts are no values


def test_the_command(shell, tmp_path):
    (tmp_path / "s.yaml").write_text("h0: normal(0, 1)\nh1: normal(1, 1)\n")
    result = shell("hyptool sweep s.yaml --rule ml --vary h1.mean=2,80 --vary name==1+1,b")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert rows[0]["p_fa"] == "0.158655253931"
    assert abs(Decimal(rows[2]["p_fa"]) / Decimal("3.655893540915e-350") - 1) < 3e-12
    assert rows[0]["name"] == "'=1+1"
    assert "equal" in result.stderr
    extreme = shell("hyptool sweep s.yaml --rule ml --vary alpha=1e-400,.99999999999999999999 | cut -d, -f1")
    assert extreme.stdout.split() == ["alpha", "1e-400", "0.99999999999999999999"]
    refused = shell("hyptool sweep s.yaml --vary h1.sd=1:0:50")
    assert (refused.returncode, refused.stdout) == (2, "")
