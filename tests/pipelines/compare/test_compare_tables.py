import math
import pickle
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool
from hyptool.pipelines.compare import sources, summaries


@pytest.fixture
def log():
    random, rows = np.random.default_rng(1), 3000
    user = random.integers(900, size=rows)
    return pl.DataFrame(
        {
            "user": user,
            "arm": np.array(["new", "Control", "b"])[user % 3],
            "site": random.choice(["uk", "de"], rows),
            "y": random.normal(10, 2, rows).round(3),
            "bought": random.random(rows) < 0.2,
            "events": random.poisson(1, rows),
            "years": random.uniform(1, 2, rows).round(2),
        }
    ).with_columns(y=pl.when(pl.col("years") > 1.05).then("y"))


def values(log, column, **cells):
    return log.filter(**cells)[column].drop_nulls().to_numpy()


def welch_p(treatment, control):
    return stats.ttest_ind(treatment, control, equal_var=False).pvalue


def test_a_row_for_each_column_treatment_and_group(log):
    found = hyptool.compare(log, arm="arm", column=["y", "bought"], by="site")
    sites = log["site"].unique(maintain_order=True).to_list()
    rows = [(column, arm, site) for column in ("y", "bought") for arm in ("b", "new") for site in sites]
    assert list(zip(found.column, found.treatment, found.groups["site"], strict=True)) == rows
    assert list(found.test) == ["welch"] * 4 + ["fisher"] * 4
    for (column, arm, site), p in zip(rows, found.pvalue, strict=True):
        y, x = (values(log, column, arm=each, site=site) for each in (arm, "Control"))
        table = [[each.sum(), len(each) - each.sum()] for each in (y, x)]
        assert p == pytest.approx(welch_p(y, x) if column == "y" else stats.fisher_exact(table).pvalue)
    assert repr(pickle.loads(pickle.dumps(found))) == repr(found)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"test": "mann-whitney"},
        {"unit": "user"},
        {"where": "years<1.5"},
        {"exposure": "years", "column": "events"},
    ],
    ids=str,
)
def test_files_batches_and_formats_change_nothing(log, options, tmp_path, monkeypatch):
    options = {"arm": "arm", "column": "y", "by": "site"} | options
    whole = hyptool.compare({name: log[name].to_list() for name in log.columns}, **options)
    monkeypatch.setattr(sources, "open_table", partial(sources.open_table, block_bytes=2000))
    monkeypatch.setattr(summaries, "MOST_WAITING", 3)
    paths = [tmp_path / name for name in ("a.csv", "b.parquet", "c.jsonl", "d.csv")]
    log[:1500].write_csv(paths[0], separator=";", decimal_comma=True, quote_style="non_numeric")
    log[1500:2000].write_parquet(paths[1])
    log[2000:2500].write_ndjson(paths[2])
    log[2500:].select(reversed(log.columns)).write_csv(paths[3])
    parts = hyptool.compare(paths, **options)
    for name in ("n_control", "n_treatment", "difference", "lift", "pvalue"):
        assert getattr(parts, name) == pytest.approx(getattr(whole, name), rel=1e-10)


def test_units_are_added_up_within_each_group(log):
    found = hyptool.compare(log, arm="arm", column="y", unit="user", by="site", where="arm!=b")
    totals = log.drop_nulls().group_by("user", "arm", "site").agg(pl.sum("y"))
    for site, p in zip(found.groups["site"], found.pvalue, strict=True):
        assert p == pytest.approx(
            welch_p(*(values(totals, "y", arm=arm, site=site) for arm in ("new", "Control")))
        )


def test_exposure_and_split(log):
    found = hyptool.compare(log, arm="arm", column="events", exposure="years", test="poisson", split="2:1:3")
    (a, s), (b, t) = (log.filter(arm=arm)["events", "years"].sum().row(0) for arm in ("Control", "new"))
    assert (found.mean_control[1], found.mean_treatment[1]) == pytest.approx((a / s, b / t))
    assert found.pvalue[1] == pytest.approx(stats.binomtest(b, a + b, t / (s + t)).pvalue)
    m, n = (len(log.filter(arm=arm)) for arm in ("Control", "new"))
    assert found.p_split[1] == pytest.approx(stats.binomtest(n, m + n, 0.6).pvalue, abs=0, rel=1e-9)
    assert next(iter(found.understood)) == "Warning"


@pytest.mark.parametrize("unit", [None, "user"])
def test_clustered_events_get_a_t_test_of_the_rates(log, unit):
    log = log.filter(pl.col("arm") != "b").with_columns(pl.col("events") ** 3)
    found = hyptool.compare(log, arm="arm", column="events", exposure="years", unit=unit)
    if unit:
        log = log.group_by("user", "arm").agg(pl.sum("events", "years"))
    rates, variances, sizes = [], [], []
    for arm in ("Control", "new"):
        y, t = values(log, "events", arm=arm), values(log, "years", arm=arm)
        rates.append(y.sum() / t.sum())
        variances.append(((y - rates[-1] * t) ** 2).sum() / (t.sum() ** 2 - (t**2).sum()))
        sizes.append(len(y))
    n = np.array(sizes)
    pooled = np.average(n * variances, weights=n - 1) * (1 / n).sum()
    assert found.test.tolist() == ["poisson-guarded"]
    assert found.statistic == pytest.approx([(rates[1] - rates[0]) / math.sqrt(max(sum(variances), pooled))])


@pytest.mark.parametrize(("shape", "guarded"), [(1e9, 0.02), (1, 1), (0.2, 1)])
def test_rates_keep_alpha_whether_or_not_events_cluster(shape, guarded):
    random, rows = np.random.default_rng(2), np.arange(2000 * 200)
    years = random.lognormal(0, 0.7, len(rows))
    events = random.poisson(2 * years * random.gamma(shape, 1 / shape, len(rows)))
    table = {"trial": rows // 200, "arm": rows % 2, "events": events, "years": years}
    found = hyptool.compare(table, arm="arm", exposure="years", by="trial")
    assert np.mean(found.test == "poisson-guarded") == pytest.approx(guarded, abs=0.015)
    assert 0.025 < np.mean(found.pvalue <= 0.05) < 0.065  # an exact test of counts stays below alpha


def test_against_a_number_and_a_column(log):
    complete = log.drop_nulls()
    found = hyptool.compare(log, column="y", against=9.9)
    assert found.pvalue == pytest.approx([stats.ttest_1samp(complete["y"], 9.9).pvalue])
    found = hyptool.compare(log.with_columns(pl.col("years") + 8.5), column=["events", "y"], against="years")
    assert found.pvalue[1] == pytest.approx(stats.ttest_rel(complete["y"], complete["years"] + 8.5).pvalue)
    assert list(found.n_control) == [len(log), len(complete)]


def test_a_large_offset_changes_nothing():
    y = np.arange(40) % 7 / 8
    plain, shifted = (hyptool.compare({"arm": list("ab") * 20, "y": y + x}, arm="arm") for x in (0, 1e9))
    for name in ("difference", "low", "high", "pvalue"):
        assert getattr(shifted, name) == pytest.approx(getattr(plain, name), rel=1e-12)


def test_too_few_values_or_no_spread_give_missing_results():
    data = {"g": list("ffffccccsss"), "arm": list("aabbaabbaab"), "y": [1, 2, 3, 5, 4, 4, 6, 6, 1, 2, 3]}
    found = hyptool.compare(data, arm="arm", by="g")
    assert list(np.isnan(found.pvalue)) == [False, True, True]
    assert found.understood["Missing"].startswith("2 of 3")
    rounding_only = {"before": [1.1, 2.2, 33.3, 4.7], "after": [1.2, 2.3, 33.4, 4.8]}
    assert math.isnan(hyptool.compare(rounding_only, column="after", against="before").pvalue[0])


@pytest.mark.parametrize(
    ("labels", "named", "order"),
    [("b CONTROL a", None, "CONTROL a b"), ("10 5 20", None, "5 10 20"), ("x control B", "b", "B control x")],
)
def test_the_control_and_the_order_of_treatments(labels, named, order):
    found = hyptool.compare({"arm": labels.split() * 2, "y": range(6)}, arm="arm", control=named)
    assert [found.control[0], *found.treatment] == order.split()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,1,u|A,2,v|b,3,w", {}, "'A' and 'a', which differ only in case or spaces"),
        ("a,1,u|a ,2,v|b,3,w", {}, "'a' and 'a ', which differ"),
        ("a b,1,u|ab,2,v", {}, "differ only in case or spaces"),
        ("caf\xe9,1,u|cafe\u0301,2,v", {}, "Spell each arm in one way"),
        ("1,1,u|1.0,2,v", {}, "the same number"),
        ("a,1,u|a,2,v|,3,w", {}, "only the arm 'a'"),
        ("a,1,u|b,2,v", {"control": "c"}, "there is no arm 'c'"),
        ("a,1,u|b,2,v", {"tail": "left"}, "Name it with `control`"),
        ("a,1,u|b,2,u", {"unit": "id"}, "the unit 'u' is in two arms"),
        ("a,1,u|a,1,u|b,0,v", {"unit": "id", "test": "z"}, "add up to more"),
        ("a,1,u|b,2,v", {"test": "fisher"}, "line 3, column 'y': found '2'"),
        ("a,1,u|b,2.5,v", {"test": "poisson"}, "whole number"),
        ("a,1,u|b,inf,v", {}, "must be finite"),
        ("a,1,u|b,2,v", {"where": "y>0"}, "biases the test"),
        ("a,1,u|b,2,v", {"where": "id=x"}, "no row of 2"),
        ("a,1,u|b,2,v", {"by": "arm"}, "both name 'arm'"),
        ("a,1,u|b,2,v", {"split": "1:1:1"}, "3 shares, but there are 2 arms"),
        ("a,1,u|b,2,v", {"against": 1}, "does not go with"),
        ("a,1,u|b,2,v", {"alpha": 0.95}, "0.05 for a 95% interval"),
        ("a,1,u|b,2,v", {"test": "welsh"}, "Did you mean 'welch'"),
        ("a,1,u|b,2,v", {"column": None}, "from: y, id"),
        ("|".join(f"{arm},1,u" for arm in range(1001)), {}, "over 1,000 labels"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_mistakes(rows, options, message, tmp_path):
    (tmp_path / "t.csv").write_text("arm,y,id\n" + rows.replace("|", "\n"), "utf-8")
    with pytest.raises(hyptool.HyptoolError, match=re.escape(message)):
        hyptool.compare(tmp_path / "t.csv", **{"arm": "arm", "column": "y"} | options)


@pytest.mark.parametrize("test", [None, "z", "welch", "student", "poisson"])
def test_counts_stand_for_their_rows(test):
    rows = {"arm": ["a"] * 18 + ["b"] * 12, "y": ["yes"] * 7 + ["no"] * 11 + ["TRUE"] * 8 + ["false"] * 4}
    listed, counted = (
        hyptool.compare(rows, arm="arm", test=test),
        hyptool.compare(counts=["7/18", (8, 12)], test=test),
    )
    for name in ("difference", "lift_low", "lift_high", "pvalue"):
        assert getattr(counted, name) == pytest.approx(getattr(listed, name))


@pytest.mark.parametrize("counts", [["3/2", "1/2"], ["0/0", "1/2"], ["1.5/2", "1/2"], ["1", "2"], ["1/2"]])
def test_bad_counts(counts):
    with pytest.raises(hyptool.HyptoolError, match=r"^counts: "):
        hyptool.compare(counts=counts)


def test_an_arm_that_may_be_named_na_is_never_skipped():
    rows = {"region": ["EU", "NA", "APAC"] * 3, "y": [1, 5, 2, 2, 7, 4, 3, 6, 3]}
    with pytest.raises(hyptool.HyptoolError, match="North America"):
        hyptool.compare(rows, arm="region")
    assert hyptool.compare(rows, arm="region", control="NA").difference.tolist() == [-3, -4]
    assert hyptool.compare(rows, arm="region", where="region!=NA").difference.tolist() == [-1]
    for labels in (["control", "NA", "new"], ["0", "NA", "10"]):
        assert hyptool.compare(rows | {"region": labels * 3}, arm="region").difference.tolist() == [1]


def test_a_unit_may_change_arms_between_groups_since_each_is_tested_alone():
    rows = {"trial": [1] * 4 + [2] * 4, "user": [*"abcd"] * 2, "arm": [*"xxyyxyxy"], "y": [1, 2, 4, 7] * 2}
    options = {"arm": "arm", "column": "y", "unit": "user"}
    alone = [hyptool.compare(rows, where=f"trial={trial}", **options).pvalue[0] for trial in (1, 2)]
    assert hyptool.compare(rows, by="trial", **options).pvalue.tolist() == alone


def test_an_arm_may_have_both_bare_quotes_and_an_outer_space(tmp_path):
    (path := tmp_path / "pipes.csv").write_text('arm,x\n5"" ,1\n5"" ,2.5\n"b",3\nb,4.2\n')
    (pvalue,) = hyptool.compare(path, arm="arm").pvalue
    assert pvalue == pytest.approx(welch_p([3, 4.2], [1, 2.5]))


def test_too_many_groups_are_refused_before_the_last_row(tmp_path, monkeypatch):
    monkeypatch.setattr("hyptool.pipelines.compare.summaries.MOST_COMPARISONS", 1000)
    rows = "".join(f"{group},a,1\n{group},b,2\n" for group in range(150_000))
    (path := tmp_path / "t.csv").write_text(f"g,arm,y\n{rows}last,a,oops\n")
    with pytest.raises(hyptool.HyptoolError, match="over 1,000 comparisons"):
        hyptool.compare(path, arm="arm", by="g")
