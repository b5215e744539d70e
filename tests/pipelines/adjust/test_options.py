"""Filters, combined groups, bounds and log scales in corrections."""

import math

import mpmath
import numpy as np
import polars as pl
import pytest
from statsmodels.stats.multitest import multipletests

import hyptool
from hyptool import HyptoolError
from hyptool.multiple.corrections import CORRECTIONS
from hyptool.pipelines.adjust.effects import is_effect
from tests.pipelines.adjust.test_beyond_memory import tiny_plan

PEERS = {"bh": "fdr_bh", "by": "fdr_by", "holm": "holm", "hommel": "hommel", "holm-sidak": "holm-sidak"}


@pytest.fixture
def run(tmp_path):
    def run(text, method="bh", **options):
        (tmp_path / "in.csv").write_text(text, encoding="utf-8")
        found = hyptool.adjust_files(tmp_path / "in.csv", method, output=tmp_path / "out.csv", **options)
        return pl.read_csv(tmp_path / "out.csv", infer_schema_length=None), found

    return run


def screen():
    """A table with every kind of cell, and the p that each row counts as."""
    random, rows = np.random.default_rng(1), 300
    p = random.random(rows) ** 6
    cells = np.where(p < 0.001, "<.001", np.where(p > 0.7, "> 0.7", p.astype(str)))
    status = random.choice(["OK", "OK", "FAIL"], rows)
    # Joined without a separator, ("a", "bc") and ("ab", "c") would be one group.
    table = pl.DataFrame(
        {
            "g": random.choice(["a", "ab", ""], rows),
            "h": random.choice(["bc", "c", ""], rows),
            "status": status,
            "p": np.where(status == "OK", cells, "oops"),
        }
    )
    return table, np.where(status == "OK", np.where(p > 0.7, 1, p.clip(0.001)), np.nan)


def expected(table, p, method, tests):
    adjusted = np.full(len(p), np.nan)
    for _, group in table.with_row_index().filter(status="OK").group_by("g", "h"):
        rows = group["index"].to_numpy()
        padded = np.append(p[rows], np.ones((tests or len(rows)) - len(rows)))
        with np.errstate(divide="ignore"):
            adjusted[rows] = multipletests(padded, method=PEERS[method])[1][: len(rows)]
    return adjusted


@pytest.mark.parametrize("tests", [None, 60])
@pytest.mark.parametrize("method", PEERS)
def test_each_combination_is_a_family_of_the_rows_that_count(run, method, tests):
    table, p = screen()
    truth = expected(table, p, method, tests)
    out, found = run(table.write_csv(), method, by=["g", "h"], where="status=OK", tests=tests)
    assert out["p_adjusted"].to_numpy() == pytest.approx(truth, rel=1e-10, abs=0, nan_ok=True)
    assert (found.families, found.left_out, found.missing) == (9, np.isnan(p).sum(), 0)
    assert found.tests == (9 * tests if tests else found.listed)
    assert (found.bounded_below, found.bounded_above) == ((p == 0.001).sum(), (p == 1).sum())
    assert found.bounded_below_not_rejected == (truth[p == 0.001] > 0.05 + 1e-12).sum()

    cells = table["p"].replace("oops", None)
    for by in (table["g", "h"], [table["g"], table["h"].to_list()]):
        in_memory = hyptool.adjust(cells, method, by=by, tests=tests)
        assert in_memory.p_adjusted == pytest.approx(truth, rel=1e-10, abs=0, nan_ok=True)
        assert in_memory.bounded_below_not_rejected == found.bounded_below_not_rejected


@pytest.mark.parametrize("cluster", [None, "local"])
def test_spilling_and_clusters_change_nothing(run, cluster):
    text, options = screen()[0].write_csv(), {"by": ["g", "h"], "where": "status=OK", "tests": 50}
    whole, summary = run(text, **options)
    with tiny_plan(40, 600):
        out, found = run(text, cluster=cluster, **options)
    assert out.equals(whole)
    assert found == summary


def test_parquet_is_filtered_like_text(run, tmp_path):
    table, options = screen()[0], {"by": ["g", "h"], "where": "status=OK"}
    table.write_parquet(tmp_path / "in.parquet")
    assert hyptool.adjust_files(tmp_path / "in.parquet", **options) == run(table.write_csv(), **options)[1]


def test_tests_must_cover_the_largest_group(run):
    with pytest.raises(HyptoolError, match="2 p-values are listed in one group"):
        run("g,p\na,0.1\na,0.2\nb,0.3\n", by="g", tests=1)


@pytest.mark.parametrize("name", ["p", "padj", "logFC", "avg_log2FC", "t", "OR", "Pr(>|t|)", "mine"])
def test_a_filter_on_a_result_points_to_tests(run, name):
    with pytest.raises(HyptoolError, match="`tests`"):
        run(
            f"{name}{',mine' * (name != 'mine')}\n0.1{',0.2' * (name != 'mine')}\n",
            column="mine",
            where=f"{name}<1",
        )


def test_effects_are_told_from_other_columns():
    effects = "log2FoldChange logFC.liver beta BETA z Z-score t.value stat F chisq Estimate odds_ratio NES"
    others = "status baseMean AveExpr logCPM effect_allele MAF INFO n chr tissue t_start state lfcSE"
    assert all(map(is_effect, effects.split()))
    assert not any(map(is_effect, others.split()))


@pytest.mark.parametrize(
    ("cell", "scale", "counted"),
    [
        *((cell, "p", 0.001) for cell in ("<.001", "< 0.001", "<=1e-3", "\u22640.001", '"<0,001"')),
        *((cell, "p", 1) for cell in (">0.99", ">.05", "\u2265 0.5")),
        (">16", "neglog10", 16),
        ("<1", "neglog10", 0),
        ("<-16", "log10", -16),
        (">-1", "ln", 0),
    ],
)
def test_a_bound_counts_as_the_largest_p_it_allows(run, cell, scale, counted):
    out, found = run(f"id,p\na,{cell}\nb,<NA>\n", "none", scale=scale)
    assert out[0, 2] == counted
    assert (found.bounded_below + found.bounded_above, found.missing) == (1, 1)


@pytest.mark.parametrize("cell", ["<0.000", "<-1", ">2", "<2", "<", "<<.1", "<.1x"])
def test_impossible_bounds_are_refused(run, cell):
    with pytest.raises(HyptoolError, match="line 3"):
        run(f"id,p\na,<.1\nb,{cell}\n")
    with pytest.raises(HyptoolError, match=r"p\[1\]"):
        hyptool.adjust(["<.1", cell])


def test_a_bound_on_the_line_is_decided_exactly(run):
    out, _ = run("n,p\n1,<.025\n0,oops\n1,<0.05000000000000000001\n", where="n=1")
    assert out["reject"].to_list() == [True, None, False]


@pytest.mark.parametrize(("scale", "log"), [("ln", np.log), ("log10", np.log10)])
@pytest.mark.parametrize("method", CORRECTIONS)
def test_log_scales_agree_with_p(method, scale, log):
    p = np.append(np.random.default_rng(2).random(200) ** 5, [1, 1e-300])
    plain, logged = hyptool.adjust(p, method), hyptool.adjust(log(p), method, scale=scale)
    assert logged.p_adjusted == pytest.approx(plain.p_adjusted, rel=1e-11, abs=0)
    assert getattr(logged, f"{scale}_p_adjusted") == pytest.approx(log(plain.p_adjusted), abs=1e-11)
    assert (logged.reject == plain.reject).all()


def test_natural_logs_keep_their_digits_and_their_side(run):
    out, _ = run("v\n-2000\n-inf\n0\n", "bonferroni", scale="ln")
    assert out["ln_p_adjusted"].to_list() == pytest.approx([-2000 + math.log(3), -math.inf, 0], rel=1e-11)
    with mpmath.workdps(30):
        cells = [str(mpmath.log("0.05") + step) for step in (-1e-25, 1e-25)]
    assert hyptool.adjust(cells, "none", scale="ln").reject.tolist() == [True, False]


def test_a_log_scale_finds_the_only_column_of_logs(run):
    assert run("id,ln_p\na,-30\n", scale="ln")[0]["ln_p_adjusted"].to_list() == [-30]
    with pytest.raises(HyptoolError, match="`scale`"):
        run("id,ln_p\na,-30\n")


@pytest.mark.parametrize("header", ["b,n,p", "gain,SE,p", "gain,p,gain_se"])
def test_a_filter_on_an_estimate_is_refused_whatever_its_name(run, header):
    with pytest.raises(HyptoolError, match="picks rows by their results"):
        run(f"{header}\n0.3,0.2,0.1\n", where=f"{header.split(',')[0]}>0")
