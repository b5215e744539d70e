"""Tests of two arms as users of Polars, SciPy and tea-tasting run them, each on a LazyFrame."""

import math

import polars as pl


def _moments(rows, column, *groups):
    values = pl.col(column)
    summary = rows.group_by("arm", *groups).agg(mean=values.mean(), sd=values.std(), n=values.count())
    return summary.sort("arm", *groups).collect().partition_by("arm")


def welch(rows, column="spent", *groups):
    from scipy.stats import ttest_ind_from_stats

    arms = _moments(rows, column, *groups)
    summaries = (arm[name].to_numpy() for arm in arms for name in ("mean", "sd", "n"))
    return ttest_ind_from_stats(*summaries, equal_var=False).pvalue


def by_country(rows):
    return welch(rows, "after", "country")


def units(rows):
    return welch(rows.group_by("user").agg(pl.first("arm"), pl.sum("after")), "after")


def with_tea_tasting(rows):
    import tea_tasting

    experiment = tea_tasting.Experiment({"spent": tea_tasting.Mean("spent")}, variant="arm")
    return experiment.analyze(rows)["spent"].pvalue


def anytime(rows, planned=10_000_000):
    """The normal mixture of the t statistic's likelihood ratio."""
    a, b = (arm.row(0, named=True) for arm in _moments(rows, "spent"))
    t2 = (a["mean"] - b["mean"]) ** 2 / (a["sd"] ** 2 / a["n"] + b["sd"] ** 2 / b["n"])
    n = a["n"] + b["n"]
    share = 1 / (1 + 8.2 * n / planned)
    log_ratio = math.log(share) / 2 + (n - 1) / 2 * math.log1p((1 - share) * t2 / (n - 2 + share * t2))
    return min(1, math.exp(-log_ratio))


def fisher(rows):
    from scipy.stats import fisher_exact

    counts = rows.group_by("arm").agg(yes=pl.sum("bought"), no=pl.len() - pl.sum("bought"))
    return fisher_exact(counts.drop("arm").collect().rows()).pvalue


def rates(rows):
    from scipy.stats import binomtest

    totals = rows.group_by("arm").agg(pl.sum("errors"), pl.sum("hours")).collect()
    errors, hours = totals["errors"], totals["hours"]
    return binomtest(errors[0], errors.sum(), hours[0] / hours.sum()).pvalue


def ranks(rows):
    from scipy.stats import mannwhitneyu

    arms = rows.select("arm", "after").collect().partition_by("arm")
    return mannwhitneyu(*(arm["after"].to_numpy() for arm in arms)).pvalue


def pairs(rows):
    from scipy.stats import ttest_rel

    return ttest_rel(*(column.to_numpy() for column in rows.select("after", "before").collect())).pvalue


def by_row(rows):
    from scipy.stats import ttest_ind

    matrix = rows.collect()
    control, treated = (matrix.select(f"^{arm}.*$").to_numpy() for arm in ("control", "treated"))
    test = ttest_ind(treated, control, axis=1, equal_var=False)
    return matrix.with_columns(statistic=test.statistic, pvalue=test.pvalue)
