"""Corrections as scripts do them: python adjust.py JOB [ARGUMENT...]"""

import sys

import tables
from warm import print_seconds

STATSMODELS = {"bh": "fdr_bh", "by": "fdr_by", "hochberg": "simes-hochberg"}


def write(table, adjusted, target):
    tables.write(table.with_columns(p_adjusted=adjusted, reject=adjusted <= 0.05), target)


def with_scipy(source, target):
    from scipy.stats import false_discovery_control

    table = tables.read(source)
    write(table, false_discovery_control(table["p"].to_numpy()), target)


def tuned(source, target):
    """The least that a script can do: it checks nothing, and loses missing and tiny p."""
    import numpy as np

    table = tables.read(source)
    p = table["p"]
    rows = p.arg_sort().to_numpy()
    scaled = p.to_numpy()[rows] * (len(p) / np.arange(1, len(p) + 1))
    adjusted = np.empty(len(p))
    adjusted[rows] = np.minimum.accumulate(scaled[::-1])[::-1]
    write(table, adjusted, target)


def with_statsmodels(source, target, method):
    from statsmodels.stats.multitest import multipletests

    table = tables.read(source)
    write(table, multipletests(table["p"].to_numpy(), method=STATSMODELS.get(method, method))[1], target)


def grouped(source, target):
    import polars as pl

    scaled = pl.col("p") * pl.len() / pl.int_range(1, pl.len() + 1)
    write(tables.read(source), scaled.cum_min(reverse=True).over("gene", order_by="p"), target)


def filtered(source, target):
    import polars as pl

    p = pl.when(pl.col("chr") <= 11).then("p")
    scaled = p * p.count() / p.cum_count()
    write(tables.read(source), scaled.cum_min(reverse=True).over(order_by="p"), target)


def function(library, method, count):
    import numpy as np

    if library == "hyptool":
        import hyptool

        def call(p):
            return hyptool.adjust(p, method).p_adjusted
    elif library == "scipy":
        from scipy.stats import false_discovery_control

        def call(p):
            return false_discovery_control(p, method=method)
    else:
        from statsmodels.stats.multitest import multipletests

        def call(p):
            return multipletests(p, method=STATSMODELS.get(method, method))

    random = np.random.default_rng(5)
    p = random.random(int(count)) ** np.where(random.random(int(count)) < 0.02, 8, 1)
    print_seconds(lambda: call(p))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
