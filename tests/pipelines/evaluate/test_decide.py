import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError

SHIFT = {"h0": "normal(0, 3)", "h1": "normal(8, 3)", "priors": {"h1": 0.05}}
COUNTS = {"h0": "poisson(5)", "h1": "poisson(10)", "alpha": 0.05, "rule": "neyman-pearson"}
COLOURS = {
    "h0": {"dist": "table", "pmf": {"red": 0.1, "null": 0.3, "green": 0.6}},
    "h1": {"dist": "table", "pmf": {"red": 0.8, "null": 0.1, "green": 0.1}},
    "rule": "ml",
}
FEATURES = {
    "features": {
        "flag": {"h0": "bernoulli(0.1)", "h1": "bernoulli(0.4)"},
        "size": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"},
    },
    "rule": "ml",
}


@pytest.fixture
def decide(shell, tmp_path):
    def run(spec, rows, options=""):
        (tmp_path / "s.yaml").write_text(str(spec))
        return shell(f"hyptool decide s.yaml {options}", rows)

    return run


def test_decisions_follow_bayes_rule():
    x = np.linspace(-30, 30, 999)
    f0, f1 = stats.norm.pdf(x, 0, 3), stats.norm.pdf(x, 8, 3)
    result = hyptool.decide(SHIFT, x, "map")
    assert result.llr == pytest.approx(np.log(f1 / f0), abs=1e-12)
    assert result.posterior_h1 == pytest.approx(0.05 * f1 / (0.05 * f1 + 0.95 * f0), rel=1e-12, abs=0)
    assert np.array_equal(result.alarm, 0.05 * f1 > 0.95 * f0)


def test_rows_keep_their_cells_and_missing_values(decide):
    result = decide(SHIFT, "id\tx\n007\t4.0\nb\tNA\nc\t-896\n", "--rule ml --exit-code")
    assert result.stdout.splitlines() == [
        "id\tx\tdecision\tllr\tposterior_h1",
        "007\t4.0\th0\t0\t0.05",
        "b\tNA\tNA\tNA\tNA",
        "c\t-896\th0\t-800\t1.93046030746e-349",
    ]
    assert result.returncode == 0
    assert "x > 4" in result.stderr


def test_a_tie_in_a_mean_of_decimals_goes_to_h0():
    tenths = np.random.default_rng(1).integers(-999, 999, (500, 7))
    tenths[:, -1] = 7 * 3 - tenths[:, :-1].sum(axis=1)
    spec = {"h0": "normal(0, 1)", "h1": "normal(0.6, 1)", "rule": "ml"}
    result = hyptool.decide(spec, tenths / 10, by=np.repeat(np.arange(500), 7))
    assert (result.mean == 0.3).all()
    assert not result.alarm.any()


def test_raw_rows_and_their_statistic_agree():
    x = np.random.default_rng(2).normal(4, 3, (50, 4))
    raw = hyptool.decide(SHIFT, x, "map", by=np.repeat(np.arange(50), 4))
    means = hyptool.decide(SHIFT | {"samples": 4}, x.mean(axis=1), "map", rows="statistic")
    assert raw.llr == pytest.approx((stats.norm.logpdf(x, 8, 3) - stats.norm.logpdf(x, 0, 3)).sum(axis=1))
    assert means.llr == pytest.approx(raw.llr)
    assert raw.decision.tolist() == means.decision.tolist()


def test_the_coin_has_its_rate_and_its_seed_repeats_it(decide):
    chance = (0.05 - stats.poisson.sf(9, 5)) / stats.poisson.pmf(9, 5)
    nines = np.full(200_000, 9)
    first, second = hyptool.decide(COUNTS, nines), hyptool.decide(COUNTS, nines)
    assert hyptool.decide(COUNTS, nines, seed=1).alarm.mean() == pytest.approx(chance, abs=0.005)
    assert not np.array_equal(first.alarm, second.alarm)
    piped = decide(COUNTS, "9\n" * len(nines), f"--seed {first.seed} --no-header")
    assert [row[2:4] for row in piped.stdout.split()] == first.decision.tolist()
    assert f"--seed {first.seed}" in piped.stderr


def test_labels(decide):
    rows = decide(COLOURS, "RED\nnull\nNA\n", "--no-header").stdout.split()
    assert [row.split(",")[1] for row in rows] == ["h1", "h0", ""]
    assert hyptool.decide(COLOURS, ["green", None, "red"]).decision.tolist() == ["h0", None, "h1"]
    assert "line 2: found 'gren', which is no outcome" in decide(COLOURS, "red\ngren\n").stderr


def test_features_are_found_by_name(decide):
    llr = [np.log(4) - 0.5, np.log(6 / 9) - 0.25]
    rows = decide(FEATURES, "size,id,flag\n0,a,TRUE\n0.25,b,no\n,c,1\n", "--no-header").stdout.split()
    assert [float(row.split(",")[-1]) for row in rows[:2]] == pytest.approx(llr)
    assert [row.split(",")[3] for row in rows] == ["h1", "h0", ""]
    for data in (pd.DataFrame({"size": [0, 0.25], "flag": [True, False]}), [[1, 0], [0, 0.25]]):
        assert hyptool.decide(FEATURES, data).llr == pytest.approx(llr)
    assert "no column 'flag'" in decide(FEATURES, "size,id\n0,a\n").stderr


def test_what_h0_cannot_produce_is_significant():
    spec = {"h0": "binomial(5, 0.5)", "tail": "right", "alpha": 0.01}
    assert hyptool.decide(spec, [5, 7]).alarm.tolist() == [False, True]


@pytest.mark.parametrize(
    ("spec", "data", "options", "message"),
    [
        (SHIFT, [1], {}, "`rule`: ml, map, minimax"),
        (COUNTS, [1, None, -2], {}, r"x\[2\]: found '-2', which neither hypothesis"),
        (COUNTS, [1, 2.5], {}, "whole number"),
        (COUNTS | {"samples": 3}, [1], {}, "`rows='raw'` or `rows='statistic'`"),
        (COUNTS, [1], {"seed": -1}, "seed: "),
        (COUNTS, [1, 2], {"by": ["a"]}, "1 labels for 2 values"),
        ({"h0": "poisson(5)", "samples": 3, "reject": "sum > 20"}, [1, 2], {"rows": "raw"}, "samples of 3"),
        (
            {"h0": "uniform(0, 2)", "h1": "uniform(1, 3)", "rule": "ml"},
            [0.5],
            {"rows": "sums"},
            "raw or statistic",
        ),
    ],
)
def test_bad_input_is_refused(spec, data, options, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.decide(spec, data, **options)


def test_the_spec_is_never_overwritten(decide):
    assert "would be overwritten" in decide(COUNTS, "1\n", "-o s.yaml").stderr


def test_a_data_spec_reads_its_own_column(decide, tmp_path):
    (tmp_path / "normal.csv").write_text("risk\n" + "".join(f"{value}\n" for value in range(99)))
    spec = {"data": {"file": "normal.csv", "score": "risk"}, "alpha": 0.1}
    assert decide(spec, "x,Risk\n0,500\n500,0\n").stdout == "x,Risk,decision\n0,500,h1\n500,0,h0\n"
    assert "--column" in decide(spec, "score,y\n1,2\n").stderr


def test_a_spec_s_scores_are_never_replaced_by_other_rows(shell, tmp_path):
    scores = "risk\n" + "".join(f"{value}\n" for value in range(99))
    (tmp_path / "r.csv").write_text(scores)
    (tmp_path / "s.yaml").write_text("{data: {file: r.csv, score: risk}, alpha: 0.1}")
    for command in ("decide s.yaml", "pvalue 5 --spec s.yaml"):
        assert "would be overwritten" in shell(f"hyptool {command} -o r.csv", "5\n").stderr
    assert (tmp_path / "r.csv").read_text() == scores
    assert shell("hyptool decide s.yaml r.csv -o r.csv && head -2 r.csv").stdout == "risk,decision\n0,h0\n"
