"""P-values and decisions as a user of Polars and SciPy gets them: python rows.py JOB IN OUT [ARGUMENT]"""

import sys

import numpy as np
from scipy import stats
from scipy.special import expit
from tables import read, write


def two_sided(z):
    return 2 * stats.norm.sf(np.abs(z))


def log_ratio(z):
    return stats.norm.logpdf(z, 3.5) - stats.norm.logpdf(z)


def posterior(llr):
    return expit(llr + np.log(0.02 / 0.98))


def pvalue(source, target, formula=None):
    """The formula is of the column x."""
    table = read(source)
    p = (
        eval(formula, {"stats": stats, "x": table["x"].to_numpy()})
        if formula
        else two_sided(table["z"].to_numpy())
    )
    write(table.with_columns(pvalue=p), target)


def decide(source, target, *group):
    """The MAP rule for normal(0, 1) against normal(3.5, 1), with a prior of 2%."""
    import polars as pl

    table = read(source)
    table = table.with_columns(llr=log_ratio(table["z"].to_numpy()))
    if group:
        table = table.group_by(group, maintain_order=True).agg(pl.len(), pl.mean("z"), pl.sum("llr"))
    table = table.with_columns(posterior_h1=posterior(table["llr"].to_numpy()))
    decision = pl.when(pl.col("posterior_h1") > 0.5).then(pl.lit("h1")).otherwise(pl.lit("h0"))
    write(table.with_columns(decision=decision), target)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
