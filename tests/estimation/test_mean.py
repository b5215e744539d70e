import json
from collections import Counter
from fractions import Fraction
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.estimation import means


@pytest.mark.parametrize(("level", "blocks"), [(0.5, 7), (0.9, 19), (0.95, 25), (0.99, 37)])
def test_default_blocks(level, blocks):
    assert hyptool.estimate_mean(range(100), level=level).blocks == blocks


def test_few_rows_lower_the_default_but_not_a_request():
    result = hyptool.estimate_mean(range(10))
    assert (result.blocks, "usual 25 blocks" in result.notes[0]) == (9, True)
    with pytest.raises(HyptoolError, match=r"^blocks: "):
        hyptool.estimate_mean(range(10), blocks=11)


@pytest.mark.parametrize("blocks", [1, 2, 6, 25, 1001])
def test_the_interval_spends_exactly_its_binomial_tail(blocks):
    result = hyptool.estimate_mean(np.zeros(5003), sd=3, blocks=blocks, level=0.9)
    cantelli = 1 / (1 + 5003 // blocks * (result.interval[1] / 3) ** 2)
    assert 2 * stats.binom.sf(np.ceil(blocks / 2) - 1, blocks, cantelli) == pytest.approx(0.1, rel=1e-10)
    assert result.interval[0] == -result.interval[1]


@pytest.mark.parametrize("law", [stats.pareto(2.1), stats.t(2.2), stats.lognorm(2), stats.bernoulli(0.02)])
def test_the_interval_covers_for_sorted_heavy_tailed_data(law):
    samples = np.sort(law.rvs((1000, 200), random_state=np.random.default_rng(3)))
    estimates = np.array([means.ScaledValues(sample).median_of_means(25, seed=0) for sample in samples])
    reach = means.half_width(law.std(), 200, 25, Fraction(95, 100))
    assert np.mean(abs(estimates - law.mean()) <= reach) >= 0.95


def test_outliers_move_the_mean_but_not_the_median_of_means():
    result = hyptool.estimate_mean(np.append(np.linspace(0, 2, 200_000), [1e15] * 3))
    assert result.mean == pytest.approx((200_000 + 3e15) / 200_003, rel=1e-15)
    assert result.median_of_means == pytest.approx(1, abs=0.01)


def test_the_ends_of_the_range_of_blocks():
    values = np.random.default_rng(1).standard_cauchy(300)
    assert hyptool.estimate_mean(values, blocks=1).median_of_means == pytest.approx(values.mean(), rel=1e-12)
    assert hyptool.estimate_mean(values, blocks=300).median_of_means == np.median(values)


@pytest.mark.parametrize("value", [0, 0.1, -1.7e308, 1e-310])
def test_a_constant_is_its_own_mean(value):
    result = hyptool.estimate_mean(np.full(100_000, value), sd=1)
    assert (result.mean, result.median_of_means) == (value, value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no values"),
        ([np.nan], "no values"),
        ([1, np.inf], r"\[1\].*finite"),
        ([[1, 2]], "shape"),
        (["a"], "not a number"),
        (3, "shape"),
    ],
)
def test_refused_data(data, message):
    with pytest.raises(HyptoolError, match=message):
        hyptool.estimate_mean(data)


@pytest.mark.parametrize(
    ("text", "message"), [("X,cost\n1,20\n2,30\n", "`column="), ("1e-400\n3e-400\n", "close to 0")]
)
def test_row_numbers_and_underflows_are_not_averaged(tmp_path, text, message):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(HyptoolError, match=message):
        hyptool.estimate_mean(tmp_path / "x.csv")


def test_a_column_of_a_data_frame():
    result = hyptool.estimate_mean(pl.DataFrame({"x": [1, 2, 3], "cost": [20, None, 30]}), column="cost")
    assert (result.column, result.mean, result.missing) == ("cost", 25, 1)


@pytest.mark.parametrize("held_back_sds", [0.5, means.HELD_BACK_SDS])
def test_every_deal_is_equally_likely(monkeypatch, held_back_sds):
    monkeypatch.setattr(means, "HELD_BACK_SDS", held_back_sds)
    random, sizes = np.random.default_rng(4), np.array([2, 2, 1])
    deals = Counter(tuple(means._deal(sizes, random).tolist()) for _ in range(3000))
    assert set(deals) == set(permutations([0, 0, 1, 1, 2]))
    assert stats.chisquare(list(deals.values())).pvalue > 0.001


@pytest.mark.parametrize("blocks", [1, 25, 255, 256, 70_000])
def test_a_large_deal_fills_every_block(blocks):
    sizes = 300_007 // blocks + (np.arange(blocks) < 300_007 % blocks)
    assert (np.bincount(means._deal(sizes, np.random.default_rng(5))) == sizes).all()


def test_a_pipe_gives_what_the_function_gives(shell):
    values = np.random.default_rng(2).integers(1000, size=500)
    rows = "id,cost\n" + "".join(f"a,{value}\n" for value in values) + "b,NA\n"
    report = json.loads(shell("hyptool estimate mean --column cost --sd 300 --format json", rows).stdout)
    result = hyptool.estimate_mean(values, sd=300)
    assert (report["samples"], report["missing"], report["interval"]) == (500, 1, list(result.interval))
    assert "--sd too small" in shell("hyptool estimate mean --column 2 --sd 3", rows).stdout
    assert "line 2" in shell("hyptool estimate mean", "1\ninf\n").stderr


def test_csv_keeps_its_columns_when_there_are_notes(shell):
    result = shell("seq 3 | hyptool estimate mean --format csv")
    assert ("notes" in result.stdout, "too few values" in result.stderr) == (False, True)


def test_an_empty_file_name_is_not_stdin(shell):
    result = shell('hyptool estimate mean ""', "1\n2\n")
    assert (result.returncode, result.stdout) == (2, "")


@pytest.mark.parametrize(
    ("events", "blocks"), [(0, 1), (9, 1), (29, 1), (30, 3), (49, 3), (50, 5), (249, 23), (250, 25)]
)
def test_rare_events_get_at_most_a_tenth_as_many_blocks(events, blocks):
    values = [-1] * events + [0] * (1000 - events)
    result = hyptool.estimate_mean(values)
    assert (result.blocks, bool(result.notes)) == (blocks, blocks < 25)
    assert result.median_of_means == pytest.approx(-events / 1000, rel=0.25 if blocks > 1 else 1e-15)
    assert hyptool.estimate_mean(values, sd=1).blocks == hyptool.estimate_mean(values, blocks=25).blocks == 25


def test_revenue_from_few_buyers_is_estimated_without_much_bias():
    random = np.random.default_rng(0)
    revenues = (random.random((300, 5000)) < 0.01) * random.exponential(100, (300, 5000))
    estimates = [hyptool.estimate_mean(revenue).median_of_means for revenue in revenues]
    assert np.mean(estimates) == pytest.approx(1, rel=0.07)


def test_a_median_of_means_that_ignores_the_rare_values_says_so():
    assert "use the mean" in hyptool.estimate_mean([0] * 9 + [1] * 991).notes[0]
    assert "use the mean" in hyptool.estimate_mean([1] * 9 + [0] * 991, blocks=25).notes[0]
