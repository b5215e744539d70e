"""Welch's test as users of Polars, SciPy and tea-tasting run it: python compare.py JOB FILE..."""

import sys

import polars as pl


def with_polars(source):
    from scipy.stats import ttest_ind_from_stats

    spent = pl.col("spent")
    summary = spent.mean().alias("mean"), spent.std().alias("sd"), spent.count().alias("n")
    first, second = pl.scan_csv(source).group_by("arm").agg(*summary).drop("arm").collect().rows()
    print(ttest_ind_from_stats(*first, *second, equal_var=False).pvalue)


def with_tea_tasting(source):
    import tea_tasting

    experiment = tea_tasting.Experiment({"spent": tea_tasting.Mean("spent")}, variant="arm")
    print(experiment.analyze(pl.scan_csv(source))["spent"].pvalue)


def by_row(source, target):
    from scipy.stats import ttest_ind

    matrix = pl.read_csv(source)
    control, treated = (matrix.select(f"^{arm}.*$").to_numpy() for arm in ("control", "treated"))
    test = ttest_ind(treated, control, axis=1, equal_var=False)
    matrix.with_columns(statistic=test.statistic, pvalue=test.pvalue).write_csv(target)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
