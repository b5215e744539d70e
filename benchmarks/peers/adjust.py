"""Corrections as scripts do them: python adjust.py JOB [ARGUMENT...]"""

import sys
import time

STATSMODELS = {"bh": "fdr_bh", "by": "fdr_by", "hochberg": "simes-hochberg"}


def read(source):
    import polars as pl

    if source.endswith(".parquet"):
        return pl.read_parquet(source)
    if source.endswith(".xlsx"):
        return pl.read_excel(source)
    if "semicolons" in source:
        return pl.read_csv(source, separator=";", decimal_comma=True)
    return pl.read_csv(
        sys.stdin.buffer if source == "-" else source, null_values="NA" if "15-digit" in source else None
    )


def write(table, adjusted, target):
    table = table.with_columns(p_adjusted=adjusted, reject=adjusted <= 0.05)
    {"parquet": table.write_parquet, "json": table.write_ndjson}.get(
        target.rpartition(".")[2], table.write_csv
    )(target)


def with_scipy(source, target):
    from scipy.stats import false_discovery_control

    table = read(source)
    write(table, false_discovery_control(table["p"].to_numpy()), target)


def tuned(source, target):
    """The least that a script can do: it checks nothing, and loses missing and tiny p."""
    import numpy as np

    table = read(source)
    p = table["p"]
    rows = p.arg_sort().to_numpy()
    scaled = p.to_numpy()[rows] * (len(p) / np.arange(1, len(p) + 1))
    adjusted = np.empty(len(p))
    adjusted[rows] = np.minimum.accumulate(scaled[::-1])[::-1]
    write(table, adjusted, target)


def with_statsmodels(source, target, method):
    from statsmodels.stats.multitest import multipletests

    table = read(source)
    write(table, multipletests(table["p"].to_numpy(), method=STATSMODELS.get(method, method))[1], target)


def grouped(source, target):
    import polars as pl

    scaled = pl.col("p") * pl.len() / pl.int_range(1, pl.len() + 1)
    write(read(source), scaled.cum_min(reverse=True).over("gene", order_by="p"), target)


def function(library, method, count):
    """Prints the seconds that one call takes, after a small one has loaded what it needs."""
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
    call(p[:10])
    start = time.perf_counter()
    call(p)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
