"""Adds p-values to a table, as a Polars user would: IN OUT [FORMULA of x]. By default, two-sided normal."""

import sys

import polars as pl
from scipy import stats

source, target, *formula = sys.argv[1:]
if source.endswith(".parquet"):
    table = pl.read_parquet(source)
elif source.endswith(".xlsx"):
    table = pl.read_excel(source)
else:
    table = pl.read_csv(sys.stdin.buffer if source == "-" else source)

if formula:
    p = eval(formula[0], {"stats": stats, "x": table["x"].to_numpy()})
else:
    p = 2 * stats.norm.sf(table["z"].abs().to_numpy())
table = table.with_columns(pvalue=p)

writers = {"parquet": table.write_parquet, "json": table.write_ndjson, "csv": table.write_csv}
writers[target.rpartition(".")[2]](target)
