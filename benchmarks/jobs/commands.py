"""Exploring a spec: sweep, roc, size and simulate, as commands and as Python functions."""

from benchmarks.jobs.design import SMOKE_SPEC, both_ways

SPREADS = {"h0": "normal(0, 1)", "h1": "normal(1, 2)", "alpha": 0.05, "rule": "neyman-pearson"}
NAMED = {"let": {"shift": 1, "spread": "sqrt(4)"}, **SPREADS, "h1": "normal(shift, spread)"}
BILLION = {"h0": "binomial(1e9, 0.5)", "h1": "binomial(1e9, 0.50003)"}


def rates(p0, p1, **others):
    return {"h0": f"bernoulli({p0})", "h1": f"bernoulli({p1})", "alpha": 0.05, **others}


JOBS = [
    *both_ways("sweep", "20 points", SPREADS, "commands", "sweep(20)", vary="h1.mean=0.1:5:20"),
    *both_ways("sweep", "4,000 points", SPREADS, "commands", "sweep(4000)", vary="h1.mean=0.1:5:4000"),
    *both_ways("sweep", "4,000 values of a name", NAMED, "commands", "sweep(4000)", vary="shift=0.1:5:4000"),
    *both_ways("roc", "smoke", SMOKE_SPEC, "commands", "roc()"),
    *both_ways("roc", "a billion trials", BILLION, "commands", "roc_of_counts(10**9, 0.5, 0.50003)"),
    *both_ways("size", "0.2 against 0.25", rates(0.2, 0.25), "commands", "size(0.2, 0.25, 1200)", power=0.8),
    *both_ways(
        "size", "0.001 against 0.002", rates(0.001, 0.002), "commands", "size(0.001, 0.002, 25000)", power=0.8
    ),
    *both_ways(
        "size",
        "two-likelihood",
        rates(0.001, 0.002, tail="two-likelihood"),
        "commands",
        "size_by_likelihood(0.001, 0.002, 59000)",
        power=0.8,
    ),
    *both_ways("simulate", "20,000 trials", SMOKE_SPEC, "commands", "simulate(20_000)", trials=20_000),
    *both_ways(
        "simulate", "20,000,000 trials", SMOKE_SPEC, "commands", "simulate(20_000_000)", trials=20_000_000
    ),
]
