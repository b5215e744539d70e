"""The MAP rule for normal(0, 1) against normal(3.5, 1) with a prior of 2%: IN OUT [GROUP]."""

import sys

import numpy as np
import polars as pl
from scipy.special import expit
from scipy.stats import norm

source, target, *group = sys.argv[1:]
table = pl.read_csv(source)
z = table["z"].to_numpy()
table = table.with_columns(llr=norm.logpdf(z, 3.5) - norm.logpdf(z))
if group:
    table = table.group_by(group, maintain_order=True).agg(pl.len(), pl.mean("z"), pl.sum("llr"))
log_odds = table["llr"].to_numpy() + np.log(0.02 / 0.98)
table = table.with_columns(posterior_h1=expit(log_odds))
decision = pl.when(pl.col("posterior_h1") > 0.5).then(pl.lit("h1")).otherwise(pl.lit("h0"))
table.with_columns(decision=decision).write_csv(target)
