"""P-values and decisions that use several columns, with Polars and scipy.special, each on a LazyFrame."""

import numpy as np
import polars as pl

LLR = 3.5 * pl.col("z") - 3.5**2 / 2  # of normal(3.5, 1) against normal(0, 1)
POSTERIOR = 1 / (1 + 49 * (-LLR).exp())  # with a prior of 2%


def own_nulls(rows):
    from scipy.special import stdtr

    table = rows.collect()
    return table.with_columns(pvalue=2 * stdtr(table["chr"].to_numpy(), -np.abs(table["z"].to_numpy())))


def filtered(rows):
    from scipy.special import ndtr

    table = rows.collect()
    p = pl.Series(2 * ndtr(-np.abs(table["z"].to_numpy())))
    return table.with_columns(pvalue=pl.when(pl.col("chr") <= 11).then(p))


def actions(rows):
    h0, h1 = pl.col("posterior_h0"), pl.col("posterior_h1")
    decision = pl.when(60 * h1 <= 3).then(pl.lit("ignore")).when(15 * h0 >= 3).then(pl.lit("review"))
    rows = rows.with_columns(llr=LLR, posterior_h0=1 - POSTERIOR, posterior_h1=POSTERIOR)
    return rows.with_columns(decision=decision.otherwise(pl.lit("alarm"))).collect()


def own_costs(rows):
    h1 = pl.col("posterior_h1")
    decision = pl.when(h1 * (20 + 100 * pl.col("p")) > 1 - h1).then(pl.lit("h1")).otherwise(pl.lit("h0"))
    return rows.with_columns(llr=LLR, posterior_h1=POSTERIOR).with_columns(decision=decision).collect()
